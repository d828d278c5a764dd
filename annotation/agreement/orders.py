"""What orders say of their options: the strengths of a few systems, or the counted scores of many texts or pictures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from annotation.agreement import model
from annotation.agreement.picks import MAX_SYSTEMS, listed_systems
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.stats.arrays import Floats, Ints, defined, divide, tally
from annotation.agreement.stats.strengths import has_strengths, plackett_luce
from annotation.agreement.subsets import Bootstrap, Resamples
from annotation.kinds.order import Counts, Order
from annotation.wording import natural

SPLITS = 100  # random halvings, over which the reliability is averaged


def add_options(question: model.QuestionReport, judgements: Judgements, bootstrap: Bootstrap) -> None:
    """Give a question whose answers are orders its options' strengths, and their scores if it `has_scores`."""
    ratings = judgements.ratings
    codes, orders = judgements.compared()
    counts = Counts()
    for code in codes.tolist():
        counts.add(orders[code])
    names = sorted(counts, key=natural)
    place = {name: number for number, name in enumerate(names)}
    if not _is_of_tuples(judgements) and 1 < len(names) <= MAX_SYSTEMS:
        question.systems = _systems(
            place, orders, tally(ratings.item, codes, (len(ratings.items), len(orders))), bootstrap
        )
    if _is_of_tuples(judgements) or _offers_differ(ratings.item, codes, orders):
        for name in sorted(names, key=lambda name: -counts[name].score):
            one = counts[name]
            question.scores.append(
                model.OptionScore(name=name, score=one.score, best=one.best, worst=one.worst, shown=one.shown)
            )
        question.notes.append("Alpha is that of single answers. Judge the scores by their split-half reliability.")
        worths = _table([[(place[name], worth) for name, worth in order.worths()] for order in orders], len(names))
        shown = _table([[(place[name], 1) for name, _ in order.worths()] for order in orders], len(names))
        # So that the order of a file's rows plays no part.
        rows = np.lexsort((_ranks([repr(order) for order in orders])[codes], _ranks(ratings.items)[ratings.item]))
        question.coefficients |= _split_half(worths, shown, ratings.item[rows], codes[rows], bootstrap.seed)


def has_scores(judgements: Judgements) -> bool:
    """Whether the orders make a scale: they are of a set of tuples, or no item offers all their options."""
    return _is_of_tuples(judgements) or _offers_differ(judgements.ratings.item, *judgements.compared())


def _is_of_tuples(judgements: Judgements) -> bool:
    return "members" in judgements.subject_of([0])


def _offers_differ(items: Ints, codes: Ints, orders: Sequence[Order]) -> bool:
    offered = defaultdict[int, set[str]](set)
    for item, code in zip(items.tolist(), codes.tolist(), strict=True):
        offered[item].update(orders[code].worth)
    return len(set().union(*offered.values())) > max(map(len, offered.values()))


def _ranks(texts: Sequence[str]) -> Ints:
    return np.argsort(sorted(range(len(texts)), key=texts.__getitem__))


def _table(rows: Sequence[Iterable[tuple[int, float]]], columns: int) -> csr_array:
    """From each row's columns and values, which are added up where a column repeats."""
    cells = np.array([(at, *cell) for at, row in enumerate(rows) for cell in row], float).reshape(-1, 3)
    return csr_array((cells[:, 2], cells[:, :2].T.astype(int)), shape=(len(rows), columns))


def _systems(
    place: Mapping[str, int], orders: Sequence[Order], given: csr_array, bootstrap: Bootstrap
) -> list[model.SystemStrength]:
    """`given` says how often each item got each of the orders."""
    size = len(place)

    def wins_in(order: Order) -> Iterable[tuple[int, float]]:
        yield from ((place[a] * size + place[b], 1) for a, b in order.pairs())
        yield from ((place[a] * size + place[b], 0.5) for tie in order.ties() for a, b in (tie, tie[::-1]))

    by_item = given @ _table([list(wins_in(order)) for order in orders], size**2)
    drawn = Resamples(by_item, bootstrap)
    tables = np.vstack([by_item.sum(axis=0), drawn.sums]).reshape(-1, size, size)
    return listed_systems(list(place), tables, _strengths(place, orders, given, bootstrap), drawn)


def _strengths(place: Mapping[str, int], orders: Sequence[Order], given: csr_array, bootstrap: Bootstrap) -> Floats:
    """The strengths, and below them those of each resample of the items, to first order."""
    size = len(place)
    sets: defaultdict[frozenset[str], int] = defaultdict(count().__next__)
    choices = [list(order.choices()) for order in orders]
    made = [[(sets[offered], 1) for _, offered in each] for each in choices]
    chosen = given @ _table([[(place[name], 1) for name, _ in each] for each in choices], size)
    beats = _table([[(place[a] * size + place[b], 1) for order in orders for a, b in order.pairs()]], size**2)
    if not has_strengths(beats.toarray().reshape(size, size)):
        return np.full((1, size), np.nan)
    offered = _table([[(place[name], 1) for name in names] for names in sets], size)
    strengths, pulls = plackett_luce(offered, given @ _table(made, len(sets)), chosen)
    return np.vstack([strengths, strengths + Resamples(csr_array(pulls), bootstrap).sums])


def _split_half(
    worths: csr_array, shown: csr_array, item: Ints, order: Ints, seed: int
) -> dict[str, model.Coefficient]:
    """How well the scores of two random halves of each item's answers correlate. An odd answer goes to either half.

    `worths` and `shown` have a row for each distinct order. `item` and `order` have the judgements, item by item.
    """
    from scipy.stats import rankdata  # its import would slow every other report

    generator, found = np.random.default_rng(seed), []
    item = np.cumsum(np.r_[0, item[1:] != item[:-1]])
    for _ in range(SPLITS):
        sides = (np.arange(len(item)) + generator.integers(2, size=item[-1] + 1)[item]) % 2
        shuffled = order[np.argsort(item + generator.random(len(item)))]
        halves = [np.bincount(shuffled[sides == side], minlength=worths.shape[0]) for side in (0, 1)]
        scores = np.array([divide(half @ worths, half @ shown) for half in halves]).round(12)
        scores = scores[:, np.isfinite(scores).all(axis=0)]
        if scores.shape[1] >= 3 and np.ptp(scores, axis=1).all():
            found.append([np.corrcoef(each)[0, 1] for each in (scores, rankdata(scores, axis=1))])
    values = np.mean(found, axis=0) if found else (np.nan, np.nan)
    undefined = None if found else "too few options have answers in both halves"
    return {
        f"Split-half reliability ({name})": model.Coefficient(value=defined(value), undefined=undefined)
        for name, value in zip(("Pearson", "Spearman"), values, strict=True)
    }
