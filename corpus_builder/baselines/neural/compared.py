"""The neural systems that Li et al. (2018) compare their model with, each with its departures from its paper.

All four have the vocabularies, sizes, dropout, Adam schedule and beam search of Li et al., in place of their own.
Their sums have biases, and they have no coverage phase. Tests hold each equal to a second implementation in NumPy.
"""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from corpus_builder.baselines.neural.layers import Attention, Modality, read_both_ways
from corpus_builder.baselines.neural.network import Memory, Network, NetworkInputs, Sizes, State
from corpus_builder.baselines.settings import BaselineSettings
from corpus_builder.baselines.tokens import PAD, START

_WINDOW, _SMOOTHING = 5, 2  # ABS's C and Q


class Abs(Network):
    """Rush et al. (2015): a feed-forward language model beside attention over smoothed word embeddings.

    Its state is the last C words. Each has two embeddings, side by side: E for the language model, G for attention.

    The authors' code (facebookarchive/NAMAS) learns the smoothing's scale and adds a linear layer; here the sum is
    divided by 2. Embeddings start near unit length and are not renormalised. The headline's length is not fixed, and
    there is no extractive tuning (ABS+).
    """

    def __init__(self, settings: BaselineSettings, sizes: Sizes) -> None:
        embedding, hidden = settings.embedding_size, settings.hidden_size
        super().__init__(settings, sizes, hidden, 2 * embedding)
        self.language_model = nn.Linear(_WINDOW * embedding, hidden)  # U
        self.query = nn.Linear(_WINDOW * embedding, hidden)  # P
        self.output = nn.Linear(2 * hidden, sizes.target_words)  # V and W
        with torch.no_grad():  # vectors of about unit length, or the dot products would saturate the attention
            self.source_embedding.weight.mul_(hidden**-0.5)
            self.target_embedding.weight.mul_(embedding**-0.5)

    def encode(self, inputs: NetworkInputs) -> tuple[Memory, State]:
        padding = inputs.source == PAD
        words = self.dropout(self.source_embedding(inputs.source)).masked_fill(padding[..., None], 0)
        around = nn.functional.pad(words, (0, 0, _SMOOTHING, _SMOOTHING)).unfold(1, 2 * _SMOOTHING + 1, 1)
        window = self.target_embedding(inputs.source.new_full((len(words), _WINDOW), START))
        return Memory(Modality(around.sum(-1) / _SMOOTHING, words, padding)), State.first(inputs, window)

    def step(self, memory: Memory, state: State, previous: Tensor) -> State:
        window = torch.cat([state.hidden[:, 1:], previous[:, None]], 1)
        query = self.query(window.chunk(2, -1)[1].flatten(1))
        context, _ = memory.text.attend(torch.bmm(memory.text.keys, query[..., None]))
        return state._replace(hidden=window, context=context)

    def read_out(self, state: State, previous: Tensor) -> Tensor:
        return torch.cat([self.language_model(state.hidden.chunk(2, -1)[0].flatten(1)).tanh(), state.context], -1)


class Seass(Network):
    """Zhou et al. (2017): the whole sentence gates each word's encoding, and a maxout layer reads out.

    Attention uses the new decoder state, as in the authors' code (magic282/SEASS). That code's encoder directions and
    maxout output are half as wide as here.
    """

    def __init__(self, settings: BaselineSettings, sizes: Sizes) -> None:
        embedding, hidden = settings.embedding_size, settings.hidden_size
        super().__init__(settings, sizes, embedding, embedding)
        self.encoder = nn.GRU(embedding, hidden, batch_first=True, bidirectional=True)
        self.gate_word = nn.Linear(2 * hidden, 2 * hidden, bias=False)
        self.gate_sentence = nn.Linear(2 * hidden, 2 * hidden)
        self.first_state = nn.Linear(hidden, hidden)
        self.text_attention = Attention(2 * hidden, hidden)
        self.decoder = nn.GRUCell(embedding + 2 * hidden, hidden)
        self.readout = nn.Linear(embedding + 3 * hidden, 2 * hidden)
        self.output = nn.Linear(hidden, sizes.target_words)

    def encode(self, inputs: NetworkInputs) -> tuple[Memory, State]:
        padding = inputs.source == PAD
        words, ends = read_both_ways(self.encoder, self.dropout(self.source_embedding(inputs.source)), padding)
        selected = words * torch.sigmoid(self.gate_word(words) + self.gate_sentence(ends)[:, None])
        hidden = self.first_state(ends.chunk(2, -1)[1]).tanh()
        return Memory(self.text_attention.prepare(selected, padding)), State.first(inputs, hidden, words.size(-1))

    def step(self, memory: Memory, state: State, previous: Tensor) -> State:
        hidden = self.decoder(torch.cat([previous, state.context], -1), state.hidden)
        return state._replace(hidden=hidden, context=self.text_attention.context(memory.text, hidden))

    def read_out(self, state: State, previous: Tensor) -> Tensor:
        readout: Tensor = self.readout(torch.cat([previous, state.context, state.hidden], -1))
        return torch.maximum(readout[:, 0::2], readout[:, 1::2])


class _TwoAttentions(Network):
    """A conditional GRU: one cell proposes a state, which attends to words and to patches, and a second corrects it."""

    def __init__(self, settings: BaselineSettings, sizes: Sizes, context_size: int) -> None:
        embedding, hidden = settings.embedding_size, settings.hidden_size
        super().__init__(settings, sizes, embedding, embedding)
        self.encoder = nn.GRU(embedding, hidden, batch_first=True, bidirectional=True)
        self.first_state = nn.Linear(2 * hidden, hidden)
        self.text_attention, self.image_attention = Attention(2 * hidden, hidden), Attention(sizes.patch, hidden)
        self.proposer, self.decoder = nn.GRUCell(embedding, hidden), nn.GRUCell(context_size, hidden)
        self.readout = nn.Linear(embedding + context_size + hidden, embedding)
        self.output = nn.Linear(embedding, sizes.target_words)

    @abstractmethod
    def combine(self, earlier: Tensor, proposed: Tensor, text: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
        """One context from the two, and the image's share of their weights."""

    def encode(self, inputs: NetworkInputs) -> tuple[Memory, State]:
        padding = inputs.source == PAD
        words, ends = read_both_ways(self.encoder, self.dropout(self.source_embedding(inputs.source)), padding)
        image = self.image_attention.prepare(self.standard_patches(inputs.patches))
        memory = Memory(self.text_attention.prepare(words, padding), image)
        return memory, State.first(inputs, self.first_state(ends).tanh())

    def step(self, memory: Memory, state: State, previous: Tensor) -> State:
        assert memory.image is not None
        proposed = self.proposer(previous, state.hidden)
        text = self.text_attention.context(memory.text, proposed)
        image = self.image_attention.context(memory.image, proposed)
        context, share = self.combine(state.hidden, proposed, text, image)
        attention = state.image_attention + share.detach().squeeze(-1)
        return state._replace(hidden=self.decoder(context, proposed), context=context, image_attention=attention)

    def read_out(self, state: State, previous: Tensor) -> Tensor:
        return torch.tanh(self.readout(torch.cat([previous, state.context, state.hidden], -1)))


class MultiSource(_TwoAttentions):
    """Libovický and Helcl (2017), hierarchical: a second attention chooses between the two contexts.

    It has no sentinel or shared projections. It attends to patches, although Li et al. say that it does not. The
    combination was checked against the authors' code (ufal/neuralmonkey), and the decoder against nothing.
    """

    def __init__(self, settings: BaselineSettings, sizes: Sizes) -> None:
        hidden = settings.hidden_size
        super().__init__(settings, sizes, hidden)
        self.query, self.score = nn.Linear(hidden, hidden, bias=False), nn.Linear(hidden, 1, bias=False)  # W_b, v_b
        self.text_key, self.image_key = nn.Linear(2 * hidden, hidden), nn.Linear(sizes.patch, hidden)  # U_b
        self.text_value, self.image_value = nn.Linear(2 * hidden, hidden), nn.Linear(sizes.patch, hidden)  # U_c

    def combine(self, earlier: Tensor, proposed: Tensor, text: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
        keys = torch.stack([self.text_key(text), self.image_key(image)])
        text_weight, image_weight = self.score(torch.tanh(keys + self.query(proposed))).softmax(0)
        return text_weight * self.text_value(text) + image_weight * self.image_value(image), image_weight


class DoublyAttentive(_TwoAttentions):
    """Calixto et al. (2017): the decoder takes both contexts, the image's scaled by a gate on the state before.

    It was checked only against Li et al.'s description of the two attentions and the gate. It has 49 patches of VGG19
    or ResNet-18, not ResNet-50's, and ordinary dropout. The image's share of the weights is gate / (1 + gate).
    """

    def __init__(self, settings: BaselineSettings, sizes: Sizes) -> None:
        super().__init__(settings, sizes, 2 * settings.hidden_size + sizes.patch)
        self.gate = nn.Linear(settings.hidden_size, 1)

    def combine(self, earlier: Tensor, proposed: Tensor, text: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
        weight = self.gate(earlier).sigmoid()
        return torch.cat([text, weight * image], -1), weight / (1 + weight)
