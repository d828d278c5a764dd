"""Bootstrap intervals over items, and over seeds."""

from collections.abc import Sequence

import numpy as np

from corpus_builder.baselines.rouge import Scores

RESAMPLES = 2000
Interval = tuple[float, float]


def resampled_means(systems: Sequence[Scores], resamples: int = RESAMPLES) -> Scores:
    """Mean scores by system, resample and metric, from each system's scores by seed, item and metric.

    All systems get the same items, so their differences are paired. Each draws its own seeds, and one fewer than it
    has: drawing n of n would understate the variance between three seeds by a third.
    """
    random = np.random.default_rng(0)
    _, items, metrics = systems[0].shape
    means = np.empty((len(systems), resamples, metrics))
    for resample in range(resamples):
        weights = np.bincount(random.integers(items, size=items), minlength=items) / items
        for number, scores in enumerate(systems):
            seeds = random.integers(len(scores), size=max(len(scores) - 1, 1))
            means[number, resample] = (weights @ scores)[seeds].mean(0)
    return means


def intervals(resampled: Scores) -> list[Interval]:
    """The central 95% of each column."""
    # Rounded, so that two equal systems never differ by an error of floating point.
    return [(low, high) for low, high in np.percentile(resampled, [2.5, 97.5], axis=0).T.round(9).tolist()]
