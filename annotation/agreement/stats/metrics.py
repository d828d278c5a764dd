"""Distances between answers, summed without ever building an items-by-answers-by-answers array."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from annotation.agreement.stats.arrays import Floats, Ints, cell_rows, chunks, divide, expand, sum_by
from annotation.agreement.stats.ratings import Scale

MATRIX_ANSWERS = 2000  # up to this many distinct answers, a table of all distances is cheap


class Metric(ABC):
    """A distance between answers. In `counts`, each row holds how often each answer was given."""

    resamples_cheaply = True

    @abstractmethod
    def distance(self, first: Ints, second: Ints) -> Floats:
        """The distance between answers, position by position."""

    @abstractmethod
    def to_row(self, counts: csr_array) -> Floats:
        """For each stored cell, the summed distance from its answer to all the judgements of its row."""

    def within(self, counts: csr_array) -> Floats:
        """For each row, the summed distance over all ordered pairs of its judgements."""
        return sum_by(cell_rows(counts), counts.data * self.to_row(counts), counts.shape[0])

    def within_dense(self, counts: Floats) -> Floats:
        return self.within(csr_array(counts))


class Nominal(Metric):
    def distance(self, first: Ints, second: Ints) -> Floats:
        return np.asarray(first != second, float)

    def to_row(self, counts: csr_array) -> Floats:
        return np.asarray(counts.sum(axis=1)[cell_rows(counts)] - counts.data)

    def within_dense(self, counts: Floats) -> Floats:
        return np.asarray(counts.sum(axis=1) ** 2 - (counts**2).sum(axis=1))


class _OnALine(Metric):
    """Numbers are scaled to run from 0 to 1, so that the greatest distance is 1 and squares cannot overflow."""

    def __init__(self, numbers: Floats) -> None:
        self.numbers = divide(numbers - numbers[0], numbers[-1] - numbers[0], 0)

    def _offsets(self, counts: csr_array) -> tuple[Ints, Floats]:
        """Each cell's row, and its number less the row's first, so that a unanimous row sums to exactly 0."""
        rows, numbers = cell_rows(counts), self.numbers[counts.indices]
        return rows, numbers - numbers[counts.indptr[rows]]


class Squared(_OnALine):
    def distance(self, first: Ints, second: Ints) -> Floats:
        return np.asarray((self.numbers[first] - self.numbers[second]) ** 2)

    def to_row(self, counts: csr_array) -> Floats:
        rows, x = self._offsets(counts)
        size, total, squares = (sum_by(rows, counts.data * x**power, counts.shape[0])[rows] for power in range(3))
        return np.asarray(size * x**2 - 2 * x * total + squares)


class Absolute(_OnALine):
    def distance(self, first: Ints, second: Ints) -> Floats:
        return np.asarray(np.abs(self.numbers[first] - self.numbers[second]))

    def to_row(self, counts: csr_array) -> Floats:
        rows, x = self._offsets(counts)

        def below_less_above(values: Floats) -> Floats:
            running = np.r_[0, np.cumsum(values)]
            return np.asarray(2 * running[1:] - running[counts.indptr[rows]] - running[counts.indptr[rows + 1]])

        return np.asarray(x * below_less_above(counts.data) - below_less_above(counts.data * x))


class _PairByPair(Metric):
    """A distance with no closed form for its sums."""

    def __init__(self, answers: int) -> None:
        self.answers = answers
        self.resamples_cheaply = answers <= MATRIX_ANSWERS

    def to_row(self, counts: csr_array) -> Floats:
        rows = cell_rows(counts)
        starts, lengths = counts.indptr[rows], np.diff(counts.indptr)[rows]
        sums = np.zeros(len(rows))
        for part in chunks(lengths):
            cell, other = expand(starts[part], lengths[part])
            distances = self.distance(counts.indices[part][cell], counts.indices[other])
            sums[part] = sum_by(cell, distances * counts.data[other], len(sums[part]))
        return sums

    @cached_property
    def _matrix(self) -> Floats:
        codes = np.arange(self.answers)
        return np.array([self.distance(np.full_like(codes, code), codes) for code in codes])

    def within_dense(self, counts: Floats) -> Floats:
        if self.answers > MATRIX_ANSWERS:
            return super().within_dense(counts)
        return np.asarray(((counts @ self._matrix) * counts).sum(axis=1))


class Ratio(_PairByPair):
    _STEP = 0.3  # of the trapezoid rule below, whose error is then about 1e-11

    def __init__(self, numbers: Floats) -> None:
        super().__init__(len(numbers))
        self.numbers = numbers

    def distance(self, first: Ints, second: Ints) -> Floats:
        a, b = self.numbers[first], self.numbers[second]
        return divide(a - b, a + b, 0) ** 2

    def to_row(self, counts: csr_array) -> Floats:
        if (np.diff(counts.indptr).astype(float) ** 2).sum() <= max(MATRIX_ANSWERS**2, 50 * counts.nnz):
            return super().to_row(counts)
        # Continuous ratings. The distance is 1 - 4ab/(a+b)², and ab/(a+b)² = ∫ f(ta) f(tb) d(log t) for
        # f(x) = x exp(-x), which separates a from b: about 100 passes take the place of all the pairs.
        rows, size = cell_rows(counts), counts.shape[0]
        positive = self.numbers[self.numbers > 0]
        likeness = np.zeros(len(rows))
        for t in np.exp(np.arange(np.log(1e-7 / positive[-1]), np.log(40 / positive[0]), self._STEP)):
            f = (t * self.numbers * np.exp(-t * self.numbers))[counts.indices]
            likeness += 4 * self._STEP * f * sum_by(rows, counts.data * f, size)[rows]
        zeros = counts.data * (self.numbers[counts.indices] == 0)
        return np.asarray(counts.sum(axis=1)[rows] - likeness - zeros)


class Masi(_PairByPair):
    """1 - Jaccard * M, where M is 1 for equal sets, 2/3 for a subset, and 1/3 for other overlaps."""

    def __init__(self, members: csr_array) -> None:
        super().__init__(members.shape[0])
        self.sizes = np.diff(members.indptr)
        self.words = np.zeros((members.shape[1] // 64 + 1, members.shape[0]), np.uint64)
        bits = np.uint64(1) << (members.indices % 64).astype(np.uint64)
        np.bitwise_or.at(self.words, (members.indices // 64, cell_rows(members)), bits)

    def distance(self, first: Ints, second: Ints) -> Floats:
        shared = np.zeros(len(first))
        for word in self.words:
            shared += np.bitwise_count(word[first] & word[second])
        a, b = self.sizes[first], self.sizes[second]
        thirds = 1.0 + (shared == a) + (shared == b)
        return np.asarray(1 - divide(shared, a + b - shared, 1) * thirds / 3)


def midranks(totals: Floats) -> Floats:
    """Krippendorff's ordinal distance is the squared difference of these, along the last axis."""
    return np.asarray(np.cumsum(totals, axis=-1) - totals / 2)


def metric_for(scale: Scale, totals: Floats) -> Metric:
    """The distance of a scale's level, given how often each answer occurs in items with two judgements or more."""
    if scale.level == "masi":
        return Masi(scale.members[1])
    if scale.level == "nominal" or scale.numbers is None:
        return Nominal()
    if scale.level == "ratio":
        return Ratio(scale.numbers)
    return Squared(midranks(totals) if scale.level == "ordinal" else scale.numbers)
