"""Systems' means and their differences, with an uncertainty that covers both the inputs and the raters.

The variance is clustered in two ways (Cameron, Gelbach and Miller 2011). It is that between inputs, plus that between
raters as far as it exceeds what the choice of inputs explains. Each answer has a pull: its weight in its
system's mean, times its distance from that mean.

I   The pulls are summed for each input, squared and added up, times N / (N - 1) for N inputs.
R   The same for each rater. A rater with the share w of a system's weight has the factor 1 / (1 - 2w + sum of w²).
S   What R would be if raters were alike: the variance, between inputs, of each rater's sum.

The variance is I + max(R - S, 0). With three or more systems, a pair's R - S is drawn towards that of the other pairs,
in proportion to I and with the weight of up to three raters. The difference of just two systems is instead never
surer than if its variance were I + S / d, for the raters' d degrees of freedom.

The interval takes the mean of two t quantiles, weighted by the part of the variance that R makes up if it exceeds S.
One has the inputs' degrees of freedom and the other the raters', who count as exp(entropy) of their squared weights.
p comes from the t distribution that gives the same interval, or from the sign test if every input gives the same
difference. A share has Wilson's interval for the sample size that has its variance.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr, stdtr, stdtridf, stdtrit

from annotation.agreement.stats.arrays import Floats, Ints, divide, sum_by

LEVEL = 0.05
_UPPER = 1 - LEVEL / 2
_BORROWED = 3  # degrees of freedom that a pair takes from the other pairs, for how much raters differ
_ROUNDING = 1e-9  # of the largest value: a smaller standard error or difference is none


class Observations(NamedTuple):
    """What each answer gave a system. An output is one system on one input."""

    system: Ints
    input: Ints
    rater: Ints
    value: Floats
    weight: Floats  # 1, but for a win rate the number of comparisons behind the value


@dataclass(frozen=True)
class Spread:
    """The parts of some estimates' variances, as arrays of one shape."""

    by_inputs: Floats
    by_raters: Floats
    shared: Floats  # the part of `by_raters` that would be there if all raters were alike
    input_df: Floats
    rater_df: Floats
    unseen: Floats  # an excess of `by_raters` that so few raters could hide, and that an interval still allows for

    @cached_property
    def variance(self) -> Floats:
        return np.asarray(self.by_inputs + np.maximum(self.by_raters - self.shared, 0))

    def quantile(self, probability: float) -> Floats:
        """Of the t statistic: the inputs' and the raters' quantiles, weighted by their variances (Cochran 1964)."""
        raters = np.minimum(divide(self.by_raters, self.variance, 0), 1) * (self.by_raters > self.shared)
        of_inputs, of_raters = stdtrit(self.input_df, probability), stdtrit(self.rater_df, probability)
        least = of_inputs * np.sqrt(divide(self.by_inputs + self.unseen, self.variance, 1))
        return np.asarray(np.maximum((1 - raters) * of_inputs + raters * of_raters, least))

    @cached_property
    def critical(self) -> Floats:
        return self.quantile(_UPPER)

    @cached_property
    def margin(self) -> Floats:
        """Half the width of a 95% interval. NaN with a single input."""
        return np.asarray(self.critical * np.sqrt(self.variance))

    @cached_property
    def df(self) -> Floats:
        """Those of the t distribution that gives the same interval."""
        return np.asarray(stdtridf(_UPPER, self.critical))


class Estimates(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    spread: Spread


class SystemMeans:
    """Every system must have an observation. A mean that `is_share` runs from 0 to 1."""

    def __init__(self, seen: Observations, *, is_share: bool = False) -> None:
        self._is_share, self._tiny = is_share, _ROUNDING * np.abs(seen.value).max()
        system, size = seen.system, int(seen.system.max()) + 1
        output, by_input = _cells(seen.input, system, size)
        weight = seen.weight / np.bincount(output)[output]
        weight /= sum_by(system, weight, size)[system]
        self.mean = sum_by(system, weight * seen.value, size)
        self.outputs = np.count_nonzero(np.bincount(output, minlength=np.prod(by_input)).reshape(by_input), axis=0)

        # How far each observation moves its system's mean. The root makes up for that mean's being an estimate.
        pull = weight * (seen.value - self.mean[system])
        few_inputs = np.sqrt(divide(self.outputs, self.outputs - 1, 0))
        of_inputs = _sums(output, pull, by_input) * few_inputs
        self._by_inputs = of_inputs.T @ of_inputs

        cell, by_rater = _cells(seen.rater, system, size)
        self._loads = loads = _sums(cell, weight, by_rater)
        few_raters = np.sqrt(divide(1, (1 - 2 * loads + (loads**2).sum(axis=0)).round(12), 0))
        pull *= few_raters[seen.rater, system]
        of_raters = _sums(cell, pull, by_rater)
        self._by_raters = of_raters.T @ of_raters
        self._shared = _between_inputs(seen, pull * few_inputs[system], of_inputs, loads * few_raters)

    def correct(self, mean: Floats, pulls: Floats) -> None:
        """Take means that rest on further inputs too, with how far each input moves each. The raters' part stays."""
        self.mean = mean.clip(0, 1) if self._is_share else mean
        of_inputs = pulls * np.sqrt(divide(self.outputs, self.outputs - 2, 0))  # a mean and a weight were estimated
        self._by_inputs = of_inputs.T @ of_inputs

    @cached_property
    def means(self) -> Estimates:
        spread = self._spread(np.eye(len(self.mean)))
        if self._is_share:
            return Estimates(self.mean, *_wilson(self.mean, spread, self.outputs), spread)
        return Estimates(self.mean, self.mean - spread.margin, self.mean + spread.margin, spread)

    def differences(self, a: Ints, b: Ints) -> tuple[Estimates, Floats]:
        """The first systems' means less the second ones', and the p of each. Give every pair, in either order."""
        one = np.eye(len(self.mean))
        spread, value = _moderated(self._spread(one[a] - one[b]), len(one)), self.mean[a] - self.mean[b]
        value[np.abs(value) <= self._tiny] = 0
        low, high, error = value - spread.margin, value + spread.margin, np.sqrt(spread.variance)
        # Where all inputs gave the same difference, there is no variance to go by, and their number decides.
        constant = (error <= self._tiny) & np.isfinite(spread.input_df)
        by_signs = np.where(value == 0, 1, 0.5**spread.input_df)
        p = np.where(constant, by_signs, 2 * stdtr(spread.df, -divide(np.abs(value), error)))
        if self._is_share:
            each = self.means
            low = np.where(constant, each.low[a] - each.high[b], low).clip(min=-1)
            high = np.where(constant, each.high[a] - each.low[b], high).clip(max=1)
        return Estimates(value, low, high, spread), p

    def _spread(self, contrasts: Floats) -> Spread:
        """Of sums of the means, with the factors in each row."""

        def variances(covariance: Floats) -> Floats:
            return np.asarray(((contrasts @ covariance) * contrasts).sum(axis=1).clip(min=0))

        used, squared = contrasts != 0, self._loads.T**2
        inputs = np.where(used, self.outputs, np.inf).min(axis=1)
        raters = np.array([_effective_number(squared[row].sum(axis=0)) for row in used])
        by_inputs, by_raters, shared = map(variances, (self._by_inputs, self._by_raters, self._shared))
        input_df, rater_df = np.where(inputs > 1, inputs - 1, np.nan), np.maximum(raters - 1, 1)
        return Spread(by_inputs, by_raters, shared, input_df, rater_df, np.zeros(len(contrasts)))


def _cells(rows: Ints, columns: Ints, width: int) -> tuple[Ints, tuple[int, int]]:
    """Each observation's place in a flattened table, and the table's shape."""
    return rows.astype(np.int64) * width + columns, (int(rows.max()) + 1, width)


def _sums(cells: Ints, values: Floats, shape: tuple[int, int]) -> Floats:
    return sum_by(cells, values, shape[0] * shape[1]).reshape(shape)


def _between_inputs(seen: Observations, pull: Floats, of_inputs: Floats, loads: Floats) -> Floats:
    """The covariance of raters' sums that comes from the inputs which they met.

    It is the square of (the rater's pull on an input - their load * the whole input's pull), summed over all raters
    and inputs. That is multiplied out here, since most raters never met most inputs.
    """
    size = loads.shape[1]
    _, meeting = np.unique(_cells(seen.input, seen.rater, len(loads))[0], return_inverse=True)
    own = csr_array((pull, (meeting, seen.system)))
    mixed = np.array(
        [sum_by(seen.system, pull * loads[seen.rater, at] * of_inputs[seen.input, at], size) for at in range(size)]
    )
    return np.asarray((own.T @ own).toarray() - mixed - mixed.T + (loads.T @ loads) * (of_inputs.T @ of_inputs))


def _moderated(pairs: Spread, systems: int) -> Spread:
    """A few raters may happen to agree on one pair, so its raters' excess is drawn towards that of the other pairs.

    A lone pair has no others, and allows for an excess that is too small for its raters to show.
    """
    if systems < 3:
        return replace(pairs, unseen=pairs.shared / pairs.rater_df)
    excess = pairs.by_raters - pairs.shared
    others, their_inputs = ((systems - 1) * each.mean() - each for each in (excess, pairs.by_inputs))
    borrowed = np.minimum(_BORROWED, (systems - 2) * pairs.rater_df) * (their_inputs > _ROUNDING * pairs.by_inputs)
    df = pairs.rater_df + borrowed
    excess = (pairs.rater_df * excess + borrowed * divide(others, their_inputs, 0) * pairs.by_inputs) / df
    return replace(pairs, by_raters=pairs.shared + excess, rater_df=df)


def _effective_number(parts: Floats) -> float:
    """How many equal parts would be as diverse as these."""
    return float(np.exp(entr(parts / parts.sum()).sum()))


def _wilson(share: Floats, spread: Spread, outputs: Ints) -> tuple[Floats, Floats]:
    """The interval of as many coin tosses as have this variance, which keeps a width at 0 and 1."""
    binomial = (share * (1 - share)).round(12)
    tosses = np.where((binomial > 0) & (spread.variance > _ROUNDING**2), divide(binomial, spread.variance), outputs)
    pull = spread.critical**2 / tosses
    middle, margin = share + pull / 2, np.sqrt(pull * binomial + pull**2 / 4)
    return ((middle - margin) / (1 + pull)).clip(0, 1), ((middle + margin) / (1 + pull)).clip(0, 1)


def holm(p: Floats) -> Floats:
    """P values corrected for their number (Holm 1979). An undefined one stays so, and does not count."""
    order = np.argsort(p)[: np.count_nonzero(np.isfinite(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
