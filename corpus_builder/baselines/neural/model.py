"""The summariser of Li et al. (2018). Numbers in brackets are the paper's equations.

The paper leaves two things open. Here its sums have a bias, and the text-only model is (13) without its image term.
"""

import torch
from torch import Tensor, nn

from corpus_builder.baselines.neural.layers import (
    CoverageAttention,
    FirstState,
    ImageFilter,
    ModalityGate,
    read_both_ways,
)
from corpus_builder.baselines.neural.network import Memory, Network, NetworkInputs, Sizes, State
from corpus_builder.baselines.settings import BaselineSettings
from corpus_builder.baselines.tokens import PAD


class Summariser(Network):
    """Text-only or multi-modal, as the settings say."""

    def __init__(self, settings: BaselineSettings, sizes: Sizes) -> None:
        embedding, hidden = settings.embedding_size, settings.hidden_size
        super().__init__(settings, sizes, embedding, embedding)
        # A checkpoint numbers Adam's moments in the order in which these layers are made.
        self.encoder = nn.GRU(embedding, hidden, batch_first=True, bidirectional=True)
        self.first_state = FirstState(settings.init, hidden, sizes.patch, sizes.whole)
        self.text_attention = CoverageAttention(2 * hidden, hidden)
        self.text_gate = ModalityGate(2 * hidden, hidden)
        self.decoder = nn.GRUCell(embedding + hidden, hidden)
        self.readout = nn.Linear(hidden + embedding, embedding)
        self.output = nn.Linear(embedding, sizes.target_words)
        if settings.images:
            self.image_attention = CoverageAttention(sizes.patch, hidden)
            self.image_gate = ModalityGate(sizes.patch, hidden)
        if settings.image_filter != "none":
            size = sizes.patch if settings.image_filter == "context" else 1
            self.image_filter = ImageFilter(size, hidden, sizes.whole)

    def train_coverage(self) -> None:
        """Let training change the weights through which coverage steers attention (25, 26)."""
        self.text_attention.coverage.requires_grad_(self.settings.covers("text"))
        if self.settings.images:
            self.image_attention.coverage.requires_grad_(self.settings.covers("image"))

    def encode(self, inputs: NetworkInputs) -> tuple[Memory, State]:
        """Read the sentence (5, 6) and the image, and start the decoder (8-12)."""
        source, patches, whole = inputs
        padding = source == PAD
        words, ends = read_both_ways(self.encoder, self.dropout(self.source_embedding(source)), padding)
        image = image_filter = None
        if self.settings.images:
            patches, whole = self.standard_patches(patches), self.standard_whole(whole)
            image = self.image_attention.prepare(patches)
        hidden = self.first_state(ends, patches, whole)
        if self.settings.image_filter != "none":
            image_filter = self.image_filter.prepare(hidden, whole)
        memory = Memory(self.text_attention.prepare(words, padding), image, image_filter)
        return memory, State.first(inputs, hidden, hidden.size(1))

    def step(self, memory: Memory, state: State, previous: Tensor) -> State:
        """Attend to words, patches and modalities (13-21, 31-34), then advance (7)."""
        hidden, image_coverage, image_attention = state.hidden, state.image_coverage, state.image_attention
        text = self.text_attention(memory.text, hidden, state.text_coverage)
        text_weight, projected = self.text_gate(hidden, text.context)
        context = text_weight * projected
        loss = text.coverage_loss * self.settings.covers("text")
        if memory.image is not None:
            image = self.image_attention(memory.image, hidden, image_coverage)
            image_weight, projected = self._filtered(memory, hidden, image.context)
            context = context + image_weight * projected
            loss = loss + image.coverage_loss * self.settings.covers("image")
            image_coverage = image.coverage
            share = image_weight / (image_weight + text_weight).clamp(min=1e-30)
            image_attention = image_attention + share.detach().squeeze(-1)
        hidden = self.decoder(torch.cat([previous, context], -1), hidden)
        return State(hidden, context, text.coverage, image_coverage, loss, image_attention)

    def _filtered(self, memory: Memory, hidden: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        if self.settings.image_filter == "context":
            context = self.image_filter(memory.image_filter, hidden) * context
        weight, projected = self.image_gate(hidden, context)
        if self.settings.image_filter == "attention":
            weight = self.image_filter(memory.image_filter, hidden) * weight
        return weight, projected

    def read_out(self, state: State, previous: Tensor) -> Tensor:
        """The inner part of (22)."""
        return torch.tanh(self.readout(torch.cat([state.hidden, previous], -1)))
