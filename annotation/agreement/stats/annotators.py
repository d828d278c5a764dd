"""Each annotator against the others who judged the same items."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array, diags_array

from annotation.agreement.model import AnnotatorFlag, AnnotatorSummary, LabelHabit
from annotation.agreement.stats.alpha import Alpha
from annotation.agreement.stats.arrays import Floats, Ints, cell_rows, chunks, defined, divide, sum_by, tally
from annotation.agreement.stats.labels import has_categories
from annotation.agreement.stats.ratings import NUMERIC

MIN_JUDGEMENTS_TO_FLAG = 20
_CLEAR_GAIN = 0.2  # of alpha, when one person is left out
_BEYOND_LUCK = 2.5  # standard errors; tests/benchmarks/careless.py shows what these two catch
_RERANK_BUDGET = 30_000_000  # annotators times judgements


def medians(groups: Ints, values: Floats, size: int) -> Floats:
    """Each group's median, leaving out NaN."""
    known = np.isfinite(values)
    groups, values = groups[known], values[known]
    ordered = np.r_[values[np.lexsort((values, groups))], np.nan]
    counts = np.bincount(groups, minlength=size)
    starts = np.cumsum(counts) - counts
    return np.where(counts > 0, (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2, np.nan)


class _Whole:
    """What every annotator is compared with."""

    def __init__(self, alpha: Alpha) -> None:
        self.alpha = alpha
        patterns, counts = alpha.patterns, alpha.patterns.counts
        self.to_peers = alpha.metric.to_row(counts)  # for each stored cell of the patterns
        self.to_all = [alpha.to_all(stratum) for stratum in patterns.strata]
        rows = cell_rows(counts)
        self.cell_keys = rows * np.int64(counts.shape[1]) + counts.indices

        # The mean and the spread, over judgements, of the mean distance to the others' answers.
        distance, weights = divide(self.to_peers, patterns.sizes[rows] - 1, 0), counts.data * patterns.paired[rows]
        self.observed = weights @ distance
        self.mean = divide(self.observed, weights.sum())
        self.spread = np.sqrt(divide(weights @ (distance - self.mean) ** 2, weights.sum()))

        # The same within each item.
        by_pattern = partial(sum_by, rows, size=len(patterns.sizes))
        self.item_mean = divide(by_pattern(counts.data * distance), patterns.sizes, 0)
        self.item_variance = divide(by_pattern(counts.data * (distance - self.item_mean[rows]) ** 2), patterns.sizes, 0)


class _Comparison:
    """Arrays with a figure for each of some annotators, from their judgements that have a peer."""

    def __init__(self, whole: _Whole, annotators: slice) -> None:
        self.whole, self.alpha, self.patterns = whole, whole.alpha, whole.alpha.patterns
        self.first, self.size = annotators.start, annotators.stop - annotators.start
        self.ratings = ratings = self.alpha.ratings
        rows = (ratings.peers > 0) & (ratings.annotator >= annotators.start) & (ratings.annotator < annotators.stop)
        self.who, self.value, self.peers = (
            ratings.annotator[rows] - self.first,
            ratings.value[rows],
            ratings.peers[rows],
        )
        self.counts = np.bincount(self.who, minlength=self.size)
        self.pattern = self.patterns.of_item[ratings.item[rows]]
        cell = np.searchsorted(whole.cell_keys, self.pattern * np.int64(len(ratings.scale.labels)) + self.value)
        self.to_peers = whole.to_peers[cell]
        self.agreement = self.mean((self.patterns.counts.data[cell] - 1) / self.peers)

    def mean(self, values: Floats) -> Floats:
        return divide(sum_by(self.who, values, self.size), self.counts)

    @cached_property
    def bias(self) -> Floats:
        """The mean of a rating less the others' mean rating."""
        numbers = self.ratings.scale.numbers
        if self.ratings.scale.level not in NUMERIC or numbers is None:
            return np.full(self.size, np.nan)
        own = numbers[self.value]
        return self.mean(own - ((self.patterns.counts @ numbers)[self.pattern] - own) / self.peers)

    @cached_property
    def habits(self) -> list[LabelHabit | None]:
        """The label that each annotator uses most in excess of the others."""
        habits: list[LabelHabit | None] = [None] * self.size
        if not has_categories(self.ratings):
            return habits
        names, members = self.ratings.scale.members
        shape = (self.size, members.shape[0])
        own = tally(self.who, self.value, shape) @ members
        met = csr_array((1 / self.peers, (self.who, self.pattern)), shape=(self.size, len(self.patterns.weights)))
        themselves = csr_array((1 / self.peers, (self.who, self.value)), shape=shape)
        others = (met @ self.patterns.counts - themselves) @ members
        excess = diags_array(divide(1, self.counts, 0)) @ (own - others)
        for annotator in range(self.size):
            row = slice(excess.indptr[annotator], excess.indptr[annotator + 1])
            gaps = excess.data[row].round(9)
            if gaps.size and gaps.max() > 0 and self.counts[annotator] >= MIN_JUDGEMENTS_TO_FLAG:
                label = excess.indices[row][gaps == gaps.max()].min()
                share = own[annotator, label] / self.counts[annotator]
                percent, usual = round(100 * share, 4), round(100 * (share - gaps.max()), 4) + 0.0
                habits[annotator] = LabelHabit(label=names[label], percent=percent, percent_others=usual)
        return habits

    @cached_property
    def alpha_without(self) -> Floats:
        """Leave-one-out alpha, by taking each annotator's part out of the sums."""
        ratings, patterns = self.ratings, self.patterns
        cost = len(ratings.annotators) * max(len(ratings.item), 10_000)
        if ratings.scale.level == "ordinal" and cost <= _RERANK_BUDGET:  # the ranks change too
            codes = range(self.first, self.first + self.size)
            return np.array([Alpha(ratings.only(ratings.annotator != code)).value for code in codes])
        within = self.alpha.within[self.pattern]
        change = within / self.peers - divide(within - 2 * self.to_peers, self.peers - 1, 0)
        observed = (self.whole.observed - sum_by(self.who, change, self.size)).clip(min=0)

        # An item with two judgements loses both, since the one that is left has nothing to be compared with.
        lone = self.peers == 1
        partner = (patterns.counts @ np.arange(patterns.counts.shape[1]))[self.pattern[lone]] - self.value[lone]
        who, lost = np.r_[self.who, self.who[lone]], np.r_[self.value, partner.astype(np.int32)]
        expected = np.zeros(self.size)
        for stratum, (totals, distances) in zip(patterns.strata, self.whole.to_all, strict=True):
            inside = np.r_[stratum[self.pattern], stratum[self.pattern[lone]]]
            removed = tally(who[inside], lost[inside], (self.size, len(totals)))
            gone = sum_by(cell_rows(removed), removed.data == totals[removed.indices], self.size)
            left = totals @ distances - 2 * (removed @ distances) + self.alpha.metric.within(removed)
            varied = np.count_nonzero(totals) - gone > 1
            expected += varied * divide(left, totals.sum() - removed.sum(axis=1) - 1, 0)
        return np.asarray(1 - divide(observed, expected))

    @cached_property
    def outliers(self) -> Floats:
        """Each annotator's own alpha, where it is below half the whole's and by more than noise; NaN elsewhere."""
        whole, alpha, distance = self.whole, self.alpha.value, self.mean(self.to_peers / self.peers)
        own = 1 - divide(distance, whole.mean) * (1 - alpha)
        clear = distance - whole.mean > 3.5 * divide(whole.spread, np.sqrt(self.counts))
        return np.where(clear & (own < alpha / 2) & (alpha > 0), own, np.nan)

    @cached_property
    def standing_out(self) -> Floats:
        """By how many standard errors each annotator lies farther from the others than luck would put them.

        Luck makes theirs any of an item's judgements, so hard items count against nobody. Two judgements are equally
        far from each other, so for those who mostly have one peer, luck instead deals them any of the items.
        """
        whole, distance = self.whole, self.to_peers / self.peers
        excess = sum_by(self.who, distance - whole.item_mean[self.pattern], self.size)
        variance = sum_by(self.who, whole.item_variance[self.pattern], self.size).round(12)
        error = whole.spread * np.sqrt(divide(1 - divide(self.counts, self.alpha.items), self.counts))
        among_items = divide(self.mean(distance) - whole.mean, error)
        return np.where(self.mean(self.peers == 1) > 0.5, among_items, divide(excess, np.sqrt(variance)))

    def _low_agreement(self, row: int) -> str | None:
        alpha, without = self.alpha.value, self.alpha_without[row]
        if without - alpha > _CLEAR_GAIN and self.standing_out[row] > _BEYOND_LUCK:
            return f"alpha is {alpha:z.2f} with them, and {without:z.2f} without"
        if self.counts[row] >= MIN_JUDGEMENTS_TO_FLAG and np.isfinite(own := self.outliers[row]):
            return f"own alpha {own:z.2f}"
        return None

    def flags(self, row: int, partners: int, seconds: float, usual: float) -> Iterator[AnnotatorFlag]:
        if (habit := self.habits[row]) and habit.percent >= 95 and habit.percent_others <= 65:
            text = f"answers {habit.label!r} {habit.percent:.0f}% of the time (others: {habit.percent_others:.0f}%)"
            yield AnnotatorFlag(code="one_label", text=text)
        # With a single partner, there is no telling which of the two is at fault.
        if partners > 1 and (figures := self._low_agreement(row)):
            yield AnnotatorFlag(code="low_agreement", text=f"agrees far less than the others do ({figures})")
        if self.counts[row] >= MIN_JUDGEMENTS_TO_FLAG:
            yield from haste(seconds, usual)


def usual_seconds(speeds: Floats) -> float:
    """The median of the annotators' medians."""
    return float(np.median(speeds[np.isfinite(speeds)])) if np.isfinite(speeds).any() else np.nan


def haste(seconds: float, usual: float) -> Iterator[AnnotatorFlag]:
    if seconds < usual / 4:
        yield AnnotatorFlag(code="fast", text=f"takes {seconds:.1f} s an item, where {usual:.1f} s is usual")


def summarise_annotators(alpha: Alpha, seconds: Floats | None, partners: Ints) -> Iterator[AnnotatorSummary]:
    ratings, whole = alpha.ratings, _Whole(alpha)
    workloads = np.bincount(ratings.annotator)
    speeds = np.full(len(workloads), np.nan) if seconds is None else medians(ratings.annotator, seconds, len(workloads))
    usual_speed = usual_seconds(speeds)
    for part in chunks(workloads):
        compared = _Comparison(whole, part)
        for row, code in enumerate(range(part.start, part.stop)):
            without = defined(compared.alpha_without[row])
            yield AnnotatorSummary(
                name=ratings.annotators[code],
                judgements=int(workloads[code]),
                percent_agreement=defined(100 * compared.agreement[row]),
                bias=defined(compared.bias[row]),
                habit=compared.habits[row],
                median_seconds=defined(speeds[code]),
                alpha_without=without,
                undefined="without them, no two judgements or labels are left" if without is None else None,
                flags=list(compared.flags(row, partners[code], speeds[code], usual_speed)),
            )
