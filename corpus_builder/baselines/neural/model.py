"""The summariser of Li et al. (2018). Numbers in brackets are the paper's equations."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from corpus_builder.baselines.neural.layers import (
    Attention,
    FirstState,
    ImageFilter,
    Modality,
    ModalityGate,
    Standardise,
)
from corpus_builder.baselines.settings import BaselineSettings
from corpus_builder.baselines.tokens import PAD, START


class Sizes(NamedTuple):
    """The sizes that follow from the corpus and from the image network."""

    source_words: int
    target_words: int
    patch: int
    whole: int


class Inputs(NamedTuple):
    """A batch. For a text-only model, the image tensors have no columns."""

    source: Tensor  # batch, word
    patches: Tensor  # batch, patch, size
    whole: Tensor  # batch, size


class Memory(NamedTuple):
    """What the decoder consults at every step."""

    text: Modality
    image: Modality | None
    image_filter: Tensor | None

    def repeat(self, times: int) -> "Memory":
        """Each row `times` times over, for the hypotheses of a beam."""

        def modality(parts: Modality) -> Modality:
            return Modality(*(part.repeat_interleave(times, 0) for part in parts))

        return Memory(
            modality(self.text),
            None if self.image is None else modality(self.image),
            None if self.image_filter is None else self.image_filter.repeat_interleave(times, 0),
        )


class State(NamedTuple):
    """The decoder after a step. Each tensor has a row for each sample."""

    hidden: Tensor
    text_coverage: Tensor
    image_coverage: Tensor
    coverage_loss: Tensor  # of this step alone
    image_attention: Tensor  # the image's share of the two modality weights, summed over the steps


class Summariser(nn.Module):
    """Text-only or multi-modal, as the settings say."""

    def __init__(self, settings: BaselineSettings, sizes: Sizes) -> None:
        super().__init__()
        self.settings = settings
        embedding, hidden = settings.embedding_size, settings.hidden_size
        self.dropout = nn.Dropout(settings.dropout)
        self.source_embedding = nn.Embedding(sizes.source_words, embedding, padding_idx=PAD)
        self.target_embedding = nn.Embedding(sizes.target_words, embedding, padding_idx=PAD)
        self.encoder = nn.GRU(embedding, hidden, batch_first=True, bidirectional=True)
        self.first_state = FirstState(settings.init, hidden, sizes.patch, sizes.whole)
        self.text_attention = Attention(2 * hidden, hidden)
        self.text_gate = ModalityGate(2 * hidden, hidden)
        self.decoder = nn.GRUCell(embedding + hidden, hidden)
        self.readout = nn.Linear(hidden + embedding, embedding)
        self.output = nn.Linear(embedding, sizes.target_words)
        if settings.images:
            self.standard_patches, self.standard_whole = Standardise(sizes.patch), Standardise(sizes.whole)
            self.image_attention = Attention(sizes.patch, hidden)
            self.image_gate = ModalityGate(sizes.patch, hidden)
        if settings.image_filter != "none":
            size = sizes.patch if settings.image_filter == "context" else 1
            self.image_filter = ImageFilter(size, hidden, sizes.whole)

    def train_coverage(self) -> None:
        """Let training change the weights through which coverage steers attention (25, 26)."""
        self.text_attention.coverage.requires_grad_(self.settings.covers("text"))
        if self.settings.images:
            self.image_attention.coverage.requires_grad_(self.settings.covers("image"))

    def encode(self, inputs: Inputs) -> tuple[Memory, State]:
        """Read the sentence (5, 6) and the image, and start the decoder (8-12)."""
        source, patches, whole = inputs
        padding = source == PAD
        embedded = self.dropout(self.source_embedding(source))
        packed = pack_padded_sequence(embedded, (~padding).sum(1).cpu(), batch_first=True, enforce_sorted=False)
        states, (forward, backward) = self.encoder(packed)
        words, _ = pad_packed_sequence(states, batch_first=True, total_length=source.size(1))
        image = image_filter = None
        if self.settings.images:
            patches, whole = self.standard_patches(patches), self.standard_whole(whole)
            image = self.image_attention.prepare(patches, padding.new_zeros(patches.shape[:2]))
        hidden = self.first_state(torch.cat([forward, backward], -1), patches, whole)
        if self.settings.image_filter != "none":
            image_filter = self.image_filter.prepare(hidden, whole)
        zeros = (hidden.new_zeros(shape) for shape in (source.shape, patches.shape[:2], len(source), len(source)))
        return Memory(self.text_attention.prepare(words, padding), image, image_filter), State(hidden, *zeros)

    def step(self, memory: Memory, state: State, previous: Tensor) -> State:
        """Attend to words, patches and modalities (13-21, 31-34), then advance (7). `previous` is embedded."""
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
        return State(hidden, text.coverage, image_coverage, loss, image_attention)

    def _filtered(self, memory: Memory, hidden: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        if self.settings.image_filter == "context":
            context = self.image_filter(memory.image_filter, hidden) * context
        weight, projected = self.image_gate(hidden, context)
        if self.settings.image_filter == "attention":
            weight = self.image_filter(memory.image_filter, hidden) * weight
        return weight, projected

    def log_probabilities(self, hidden: Tensor, previous: Tensor) -> Tensor:
        """The distribution of the next word (22)."""
        readout = self.readout(torch.cat([hidden, previous], -1)).tanh()
        return torch.log_softmax(self.output(self.dropout(readout)), -1)

    def forward(self, inputs: Inputs, target: Tensor) -> tuple[Tensor, Tensor]:
        """The word loss (4) and the coverage loss (27, 28), each summed over the target's words."""
        memory, state = self.encode(inputs)
        shifted = nn.functional.pad(target[:, :-1], (1, 0), value=START)
        previous = self.dropout(self.target_embedding(shifted))
        states = []
        for embedded in previous.unbind(1):
            state = self.step(memory, state, embedded)
            states.append(state)
        real = target != PAD
        hidden = torch.stack([state.hidden for state in states], 1)
        predicted = self.log_probabilities(hidden[real], previous[real])
        coverage_loss = torch.stack([state.coverage_loss for state in states], 1)[real].sum()
        return nn.functional.nll_loss(predicted, target[real], reduction="sum"), coverage_loss
