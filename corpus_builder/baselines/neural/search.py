"""Beam search over a whole batch at once."""

from typing import NamedTuple

import torch

from corpus_builder.baselines.neural.model import Inputs, State, Summariser
from corpus_builder.baselines.tokens import END, PAD, START, UNKNOWN


class Hypothesis(NamedTuple):
    words: list[int]
    image_attention: float  # the mean over its steps


@torch.inference_mode()
def beam_search(model: Summariser, inputs: Inputs, width: int, max_words: int) -> list[Hypothesis]:
    """Each sample's headline with the best log probability per word. It is never empty and has no unknown word."""
    samples, device = len(inputs.source), inputs.source.device
    memory, state = model.encode(inputs)
    memory = memory.repeat(width)
    state = State(*(part.repeat_interleave(width, 0) for part in state))
    first_rows = torch.arange(samples, device=device) * width
    words = torch.full((samples * width, 1), START, device=device)
    ended = torch.zeros(samples * width, dtype=torch.bool, device=device)
    scores = torch.full((samples, width), -torch.inf, device=device)
    scores[:, 0] = 0  # the copies start alike, so only one may branch
    for position in range(max_words):
        previous = model.target_embedding(words[:, -1])
        following = model.step(memory, state, previous)
        attention = torch.where(ended, state.image_attention, following.image_attention)
        options = model.log_probabilities(following.hidden, previous)
        options[:, [PAD, UNKNOWN, START] if position else [PAD, UNKNOWN, START, END]] = -torch.inf
        # An ended hypothesis keeps its place and its score, by taking padding for free.
        options[ended] = -torch.inf
        options[ended, PAD] = 0
        scores, choices = (scores.view(-1, 1) + options).view(samples, -1).topk(width)
        parents = (first_rows[:, None] + choices // options.size(1)).flatten()
        chosen = (choices % options.size(1)).flatten()
        words = torch.cat([words[parents], chosen[:, None]], 1)
        state = State(*(part[parents] for part in following._replace(image_attention=attention)))
        ended = ended[parents] | (chosen == END) | scores.flatten().isinf()
        if ended.all():
            break
    lengths = (words[:, 1:] != PAD).sum(1).clamp(min=1)
    best = first_rows + (scores / lengths.view(samples, width)).argmax(1)
    attentions = (state.image_attention / lengths)[best].tolist()
    return [
        Hypothesis([word for word in row if word not in (PAD, END)], attention)
        for row, attention in zip(words[best, 1:].tolist(), attentions, strict=True)
    ]
