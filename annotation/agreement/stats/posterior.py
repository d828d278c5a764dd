"""The probability of each label of items whose votes were chosen for their uncertainty.

Dawid-Skene can collapse on such votes. Here the pooled accuracy and the prior come from votes that nothing has
selected, and are never refitted, and a person's habits are judged by their other items alone.

A label's probability is its prior times the chance of each vote given that label. The prior is the square root of one
plus the label's count among first votes, and the pooled accuracy follows from pairwise agreement in the overlap. A
model's probabilities multiply the prior, raised to the power that best explains the people's votes.
"""

from typing import NamedTuple

import numpy as np

from annotation.agreement.stats.arrays import Floats, Ints, Mask, tally

_STEPS = 6
_IMAGINED = 10  # votes that pull a person towards the pooled accuracy
_BEST = 0.98
_UNMEASURED = 0.8  # the pooled accuracy until two people have met
_MODEL_WEIGHTS = np.arange(0, 2.25, 0.25)


class Cast(NamedTuple):
    """One question's votes as codes, a row for each."""

    item: Ints
    annotator: Ints
    label: Ints
    first: Mask  # its item's first vote
    fixed: Mask  # one of the overlap's fixed votes


def posterior(cast: Cast, items: int, labels: int, model: Floats | None = None) -> Floats:
    """Items by labels. `model` holds a model's probabilities likewise, which weigh as much as they explain votes."""
    if labels < 2:
        return np.ones((items, 1))
    rows, chance = np.arange(len(cast.item)), 1 / labels
    given = cast.label[:, None] == np.arange(labels)
    by_item = tally(cast.item, rows, (items, len(rows)))
    pair = np.unique(cast.annotator.astype(np.int64) * labels + cast.label, return_inverse=True)[1]
    by_person, by_pair = (tally(key, rows, (key.max(initial=0) + 1, len(rows))) for key in (cast.annotator, pair))

    def spread(accuracy: Floats | float) -> Floats:
        return np.asarray(np.where(given, accuracy, (1 - accuracy) / (labels - 1)))

    pooled = _pooled_accuracy(cast, items, labels)
    evidence = by_item @ np.log(spread(pooled))
    prior = _normalised(np.log1p(np.bincount(cast.label[cast.first], minlength=labels))[None] / 2)
    if model is not None:
        likelihood = _normalised(evidence)
        priors = (_normalised(np.log(prior) + weight * np.log(model + 0.01)) for weight in _MODEL_WEIGHTS)
        prior = max(priors, key=lambda each: np.log((each * likelihood).sum(axis=1)).sum())
    log_prior, others = np.log(prior), np.bincount(cast.annotator)[cast.annotator] - 1
    estimate = _normalised(log_prior + evidence)
    for _ in range(_STEPS):
        truth = estimate[cast.item]
        totals, alike = (by_person @ truth)[cast.annotator] - truth, (by_pair @ truth)[pair] - truth
        own = truth[rows, cast.label]
        right = (by_person @ own)[cast.annotator] - own
        accuracy = np.clip((right + _IMAGINED * pooled) / (others + _IMAGINED), chance + 0.01, _BEST)
        chances = (alike + _IMAGINED * spread(accuracy[:, None])) / (totals + _IMAGINED)
        estimate = _normalised(log_prior + by_item @ np.log(chances))
    return estimate


def least_certain_first(certainty: Floats, seed: int) -> Ints:
    """The order in which items get a further vote. Equally certain ones come in a seeded random order."""
    shuffled = np.random.default_rng(seed).permutation(len(certainty))
    return np.asarray(shuffled[np.argsort(certainty[shuffled].round(9), kind="stable")])


def _pooled_accuracy(cast: Cast, items: int, labels: int) -> float:
    counts = tally(cast.item[cast.fixed], cast.label[cast.fixed], (items, labels))
    sizes = counts.sum(axis=1)
    if not (pairs := (sizes * (sizes - 1)).sum()):
        return _UNMEASURED
    agreement = (counts.data * (counts.data - 1)).sum() / pairs
    return float(min(1 / labels + np.sqrt(max(agreement - 1 / labels, 0.01) * (labels - 1) / labels), _BEST))


def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
