"""Each pair of annotators: overlap, agreement and Cohen's kappa."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import triu

from annotation.agreement.model import AnnotatorPair
from annotation.agreement.stats.arrays import Floats, Ints, chunks, defined, divide, expand, sum_by, tally
from annotation.agreement.stats.coefficients import ONE_LABEL, weightings
from annotation.agreement.stats.metrics import Metric
from annotation.agreement.stats.ratings import Ratings

MAX_PAIRS = 20_000
MAX_ANNOTATORS = 2000  # pairs are sought among this many of the busiest
EVERY_PAIR_ANNOTATORS = 30  # in a team this small, a pair with nothing in common is worth a row


@dataclass(frozen=True)
class Overlaps:
    """The pairs to report, and the shape of the graph that shared items make."""

    keys: Ints  # first * annotators + second, ascending
    complete: bool
    partners: Ints  # for each annotator
    teams: int  # groups of annotators with no item in common


def count_teams(ratings: Ratings) -> int:
    """Linking each annotator to one other of the item is enough to tell who is connected to whom."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    anchor, size = np.zeros(len(ratings.items), int), len(ratings.annotators)
    anchor[ratings.item] = ratings.annotator
    return int(connected_components(tally(ratings.annotator, anchor[ratings.item], (size, size)), directed=False)[0])


def find_overlaps(ratings: Ratings) -> Overlaps:
    size, items = len(ratings.annotators), len(ratings.items)
    workloads = np.bincount(ratings.annotator, minlength=size)
    busy = np.isin(ratings.annotator, np.argsort(-workloads, kind="stable")[:MAX_ANNOTATORS])
    judged = tally(ratings.annotator[busy], ratings.item[busy], (size, items))
    shared = triu(judged @ judged.T, k=1, format="coo")
    keys = shared.row.astype(np.int64) * size + shared.col
    if size <= EVERY_PAIR_ANNOTATORS:
        first, second = np.triu_indices(size, 1)
        chosen = first * size + second
    else:
        chosen = np.sort(keys[np.lexsort((keys, -shared.data))[:MAX_PAIRS]])
    partners = np.bincount(np.r_[shared.row, shared.col], minlength=size)
    teams = 1 if size - 1 in partners else count_teams(ratings)
    return Overlaps(chosen, len(keys) <= MAX_PAIRS and size <= MAX_ANNOTATORS, partners, teams)


def _meetings(ratings: Ratings, keys: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
    """The pair's number and its two judgements, for each item that a pair shares. A pair is never split."""
    size = len(ratings.annotators)
    order = np.argsort(ratings.item.astype(np.int64) * size + ratings.annotator)
    item, annotator = ratings.item[order], ratings.annotator[order]
    later = np.cumsum(np.bincount(item))[item] - np.arange(len(item)) - 1
    later[~np.isin(annotator, keys // size)] = 0
    for part in chunks(sum_by(annotator, later, size)):
        left = np.flatnonzero((annotator >= part.start) & (annotator < part.stop) & (later > 0))
        owner, right = expand(left + 1, later[left])
        found = annotator[left[owner]].astype(np.int64) * size + annotator[right]
        pair = np.searchsorted(keys, found).clip(max=len(keys) - 1)
        wanted = keys[pair] == found
        if wanted.any():
            yield pair[wanted], order[left[owner[wanted]]], order[right[wanted]]


def _kappa_terms(ratings: Ratings, metric: Metric, meetings: tuple[Ints, Ints, Ints], pairs: int) -> Floats:
    """Each pair's observed and expected disagreement, with chance taken within strata."""
    pair, left, right = meetings
    stratum = np.zeros_like(pair) if ratings.stratum is None else ratings.stratum[ratings.item[left]]
    strata = int(stratum.max()) + 1
    row, shape = pair * strata + stratum, (pairs * strata, len(ratings.scale.labels))
    first, second = ratings.value[left], ratings.value[right]
    a, b = tally(row, first, shape), tally(row, second, shape)
    across = (metric.within(a + b) - metric.within(a) - metric.within(b)) / 2
    expected = divide(across, a.sum(axis=1), 0).reshape(pairs, strata).sum(axis=1)
    return np.array([sum_by(pair, metric.distance(first, second), pairs), expected])


def compare_pairs(ratings: Ratings, keys: Ints, *, none: int | None = None) -> list[AnnotatorPair]:
    """`none` is the code of best-match's "none", on which a pair agrees without keeping the item."""
    metrics, size = weightings(ratings.scale), len(keys)
    terms = {suffix: np.zeros((2, size)) for suffix in metrics}
    overlap, kept = np.zeros(size, int), np.zeros(size)
    for meetings in _meetings(ratings, keys):
        pair, left, right = meetings
        overlap += np.bincount(pair, minlength=size)
        kept += sum_by(pair, (ratings.value[left] == ratings.value[right]) & (ratings.value[left] != none), size)
        for suffix, metric in metrics.items():
            terms[suffix] += _kappa_terms(ratings, metric, meetings, size)
    kappas = {f"cohen_kappa{suffix}": 1 - divide(*totals) for suffix, totals in terms.items()}
    agreement, kept = 100 - 100 * divide(terms[""][0], overlap), 100 * divide(kept, overlap)

    def describe(number: int, key: int) -> AnnotatorPair:
        first, second = divmod(key, len(ratings.annotators))
        reason = ONE_LABEL if overlap[number] else "they have no item in common"
        return AnnotatorPair(
            annotators=(ratings.annotators[first], ratings.annotators[second]),
            overlap=int(overlap[number]),
            percent_agreement=defined(agreement[number]),
            percent_kept=None if none is None else defined(kept[number]),
            coefficients={name: defined(values[number]) for name, values in kappas.items()},
            undefined=reason if np.isnan(kappas["cohen_kappa"][number]) else None,
        )

    return [describe(number, key) for number, key in enumerate(keys.tolist())]
