"""Each annotator against the others who judged the same items."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from annotation.agreement.model import AnnotatorSummary, Flag, LabelHabit
from annotation.agreement.stats.alpha import Alpha
from annotation.agreement.stats.arrays import Floats, Ints, cell_rows, defined, divide, sum_by, tally
from annotation.agreement.stats.labels import has_categories
from annotation.agreement.stats.ratings import NUMERIC

MIN_JUDGEMENTS_TO_FLAG = 20
_RERANK_BUDGET = 30_000_000  # annotators times judgements


def _cells(counts: csr_array, rows: Ints, columns: Ints) -> Ints:
    """Where the given cells are stored."""
    width = np.int64(counts.shape[1])
    return np.searchsorted(cell_rows(counts) * width + counts.indices, rows * width + columns)


def medians(groups: Ints, values: Floats, size: int) -> Floats:
    """Each group's median, leaving out NaN."""
    known = np.isfinite(values)
    groups, values = groups[known], values[known]
    ordered = np.r_[values[np.lexsort((values, groups))], np.nan]
    counts = np.bincount(groups, minlength=size)
    starts = np.cumsum(counts) - counts
    return np.where(counts > 0, (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2, np.nan)


class Comparison:
    """Arrays with a figure for each annotator, from the judgements that have a peer."""

    def __init__(self, alpha: Alpha) -> None:
        self.alpha, self.patterns = alpha, alpha.patterns
        ratings = alpha.ratings
        self.paired = ratings.only(ratings.peers > 0)
        self.peers = ratings.peers[ratings.peers > 0]
        self.size = len(ratings.annotators)
        self.counts = np.bincount(self.paired.annotator, minlength=self.size)
        self.pattern = self.patterns.of_item[self.paired.item]
        cell = _cells(self.patterns.counts, self.pattern, self.paired.value)
        self.to_peers = alpha.metric.to_row(self.patterns.counts)[cell]
        self.agreement = self.mean((self.patterns.counts.data[cell] - 1) / self.peers)

    def mean(self, values: Floats) -> Floats:
        return divide(sum_by(self.paired.annotator, values, self.size), self.counts)

    @cached_property
    def bias(self) -> Floats:
        """The mean of a rating less the others' mean rating."""
        numbers = self.paired.scale.numbers
        if self.paired.scale.level not in NUMERIC or numbers is None:
            return np.full(self.size, np.nan)
        own = numbers[self.paired.value]
        return self.mean(own - ((self.patterns.counts @ numbers)[self.pattern] - own) / self.peers)

    def habits(self) -> list[LabelHabit | None]:
        """The label that each annotator uses most in excess of the others."""
        habits: list[LabelHabit | None] = [None] * self.size
        if not has_categories(self.paired):
            return habits
        names, members = self.paired.scale.members
        who, answers = self.paired.annotator, (self.size, len(self.paired.scale.labels))
        own = tally(who, self.paired.value, answers) @ members
        met = csr_array((1 / self.peers, (who, self.pattern)), shape=(self.size, len(self.patterns.weights)))
        themselves = csr_array((1 / self.peers, (who, self.paired.value)), shape=answers)
        others = (met @ self.patterns.counts - themselves) @ members
        excess = diags_array(divide(1, self.counts, 0)) @ (own - others)
        for annotator in range(self.size):
            row = slice(excess.indptr[annotator], excess.indptr[annotator + 1])
            gaps = excess.data[row].round(9)
            if gaps.size and gaps.max() > 0:
                label = excess.indices[row][gaps == gaps.max()].min()
                share = own[annotator, label] / self.counts[annotator]
                habits[annotator] = LabelHabit(
                    label=names[label],
                    percent=round(100 * share, 4),
                    percent_others=round(100 * (share - gaps.max()), 4),
                )
        return habits

    def alpha_without(self) -> Floats:
        """Leave-one-out alpha, by taking each annotator's part out of the sums."""
        alpha, paired, patterns = self.alpha, self.paired, self.patterns
        if paired.scale.level == "ordinal" and self.size * max(len(paired.item), 10_000) <= _RERANK_BUDGET:
            return np.array([Alpha(paired.only(paired.annotator != code)).value for code in range(self.size)])
        within = alpha.within[self.pattern]
        before = within / self.peers
        after = divide(within - 2 * self.to_peers, self.peers - 1, 0)
        observed = patterns.paired @ divide(alpha.within, patterns.sizes - 1, 0)
        observed = (observed - sum_by(paired.annotator, before - after, self.size)).clip(min=0)

        # An item with two judgements loses both, since the one that is left has nothing to be compared with.
        lone = self.peers == 1
        partner = (patterns.counts @ np.arange(patterns.counts.shape[1]))[self.pattern[lone]] - paired.value[lone]
        who, lost = np.r_[paired.annotator, paired.annotator[lone]], np.r_[paired.value, partner.astype(np.int32)]
        expected = np.zeros(self.size)
        for stratum in patterns.strata:
            inside = np.r_[stratum[self.pattern], stratum[self.pattern[lone]]]
            totals, distances = alpha.to_all(stratum)
            removed = tally(who[inside], lost[inside], (self.size, len(totals)))
            gone = sum_by(cell_rows(removed), removed.data == totals[removed.indices], self.size)
            left = totals @ distances - 2 * (removed @ distances) + alpha.metric.within(removed)
            varied = np.count_nonzero(totals) - gone > 1
            expected += varied * divide(left, totals.sum() - removed.sum(axis=1) - 1, 0)
        return np.asarray(1 - divide(observed, expected))

    def outliers(self) -> Floats:
        """Each annotator's own alpha, where it is below half the whole's and by more than noise; NaN elsewhere."""
        if not self.alpha.value > 0:
            return np.full(self.size, np.nan)
        distance = self.to_peers / self.peers
        scores = 1 - distance / distance.mean() * (1 - self.alpha.value) if distance.any() else distance + 1
        own = self.mean(scores)
        clear = self.alpha.value - own > 3.5 * divide(scores.std(), np.sqrt(self.counts))
        return np.where(clear & (own < self.alpha.value / 2), own, np.nan)


def summarise_annotators(alpha: Alpha, seconds: Floats | None, partners: Ints) -> list[AnnotatorSummary]:
    ratings, compared = alpha.ratings, Comparison(alpha)
    workloads = np.bincount(ratings.annotator, minlength=compared.size)
    speeds = np.full(compared.size, np.nan) if seconds is None else medians(ratings.annotator, seconds, compared.size)
    usual_speed = np.median(speeds[np.isfinite(speeds)]) if np.isfinite(speeds).any() else np.nan
    without, habits, outliers = compared.alpha_without(), compared.habits(), compared.outliers()

    def flags(code: int) -> list[Flag]:
        found: list[Flag] = []
        if compared.counts[code] < MIN_JUDGEMENTS_TO_FLAG:
            return found
        if (habit := habits[code]) and habit.percent >= 95 and habit.percent_others <= 65:
            text = f"answers {habit.label!r} {habit.percent:.0f}% of the time (others: {habit.percent_others:.0f}%)"
            found.append(Flag(code="one_label", text=text))
        # With a single partner, there is no telling which of the two is at fault.
        if np.isfinite(outliers[code]) and partners[code] > 1:
            text = f"agrees far less than the others do (own alpha {outliers[code]:z.2f})"
            found.append(Flag(code="low_agreement", text=text))
        if speeds[code] < usual_speed / 4:
            text = f"takes {speeds[code]:.1f} s an item, where {usual_speed:.1f} s is usual"
            found.append(Flag(code="fast", text=text))
        return found

    return [
        AnnotatorSummary(
            name=name,
            judgements=int(workloads[code]),
            percent_agreement=defined(100 * compared.agreement[code]),
            bias=defined(compared.bias[code]),
            habit=habits[code],
            median_seconds=defined(speeds[code]),
            alpha_without=defined(without[code]),
            undefined=None if np.isfinite(without[code]) else "without them, no two judgements or labels are left",
            flags=flags(code),
        )
        for code, name in enumerate(ratings.annotators)
    ]
