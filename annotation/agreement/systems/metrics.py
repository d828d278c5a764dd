"""How well automatic metrics follow people, and how well anything could."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import stdtr, stdtrit

from annotation.agreement.stats.arrays import Floats, Ints, Mask, defined, divide, sum_by
from annotation.agreement.stats.crossed import LEVEL, holm
from annotation.agreement.subsets import Bootstrap, Resamples
from annotation.agreement.systems.model import Compared, Correlations, MetricCorrelations, MetricPair, People
from annotation.agreement.systems.scores import Scores
from annotation.kinds.measures import WIN_RATE
from annotation.wording import count

COEFFICIENTS: tuple[Literal["pearson", "spearman", "kendall"], ...] = ("pearson", "spearman", "kendall")
_FEW_SYSTEMS = 10
_GROUPS = 10, 100  # the fewest and the most in a jackknife; the more rows, the fewer
_ROWS_IN_ALL = 2_000_000
_ALMOST_ONE = 1 - 1e-12


class _Rows(NamedTuple):
    """A row for each output."""

    system: Ints
    input: Ints
    people: Floats  # their mean


def add_metrics(
    compared: Compared, scores: Scores, metrics: Mapping[str, Floats], item: Ints, bootstrap: Bootstrap
) -> None:
    """`metrics` hold a value or NaN for each item, and `item` is that of each observation."""
    if scores.measure == WIN_RATE and len(np.unique(scores.rows)) < len(scores.rows):
        compared.notes.append("A metric has one value for an item, so it cannot be set against a choice within it.")
        return
    seen, size = scores.seen, len(scores.systems)
    cells, output = np.unique(seen.input.astype(np.int64) * size + seen.system, return_inverse=True)
    rows = _Rows(cells % size, cells // size, _means(output, seen.value))
    values = {name: _means(output, by_item[item]) for name, by_item in metrics.items()}
    groups = _groups(rows.input, len(output), bootstrap.seed)
    left_out = {name: _jackknife(own, rows.people, groups, np.isfinite(own)) for name, own in values.items()}
    for name, own in values.items():
        known = np.isfinite(own)
        figures = _with_intervals(left_out[name], int(known.sum()))
        compared.metrics.append(
            MetricCorrelations(name=name, over_systems=_over_systems(rows, own, bootstrap), **figures)
        )
        if not known.all():
            compared.disclosures.append(f"{name} has no value for {count(int((~known).sum()), 'output')}.")
    compared.metric_pairs = list(_pairs(values, left_out, rows.people, groups))
    compared.people = _people(compared, seen.value, output, rows, groups)
    if 3 <= size < _FEW_SYSTEMS:
        compared.caveats.append(f"A correlation over only {size} systems says little, and so does its interval.")


def _means(output: Ints, values: Floats) -> Floats:
    """Rounded, so that equal means tie whatever the order in which they were summed."""
    known, size = np.isfinite(values), int(output.max()) + 1
    means = divide(sum_by(output[known], values[known], size), np.bincount(output[known], minlength=size))
    return _rounded(means)


def _rounded(values: Floats) -> Floats:
    """To about twelve digits, however small they are."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(fractions.round(12), exponents))


def _groups(inputs: Ints, rows: int, seed: int) -> Ints:
    """Inputs are dealt into groups, since leaving out each by itself would take too long."""
    size = np.clip(_ROWS_IN_ALL // rows, *_GROUPS)
    return np.asarray(np.random.default_rng(seed).permutation(inputs.max() + 1)[inputs] % size)


def _pearson(x: Floats, y: Floats) -> Floats:
    """Along the last axis. NaN if either is constant."""
    varies = (np.ptp(x, axis=-1) > 0) & (np.ptp(y, axis=-1) > 0)
    x, y = x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True)
    return divide((x * y).sum(axis=-1), varies * np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))).clip(-1, 1)


def _jackknife(x: Floats, y: Floats, groups: Ints, kept: Mask) -> Floats:
    """The three coefficients: in the first row of all the data, and in each other one without a group."""
    from scipy.stats import kendalltau, rankdata

    def correlations(x: Floats, y: Floats) -> list[Any]:
        if len(x) < 3 or np.isnan(linear := _pearson(x, y)):
            return [np.nan] * len(COEFFICIENTS)
        return [linear, _pearson(rankdata(x), rankdata(y)), kendalltau(x, y, method="asymptotic").statistic]

    order = np.flatnonzero(kept)[np.argsort(x[kept])]  # which makes the later sorts quick
    x, y, groups = x[order], y[order], groups[order]
    parts = (groups != group for group in np.unique(groups))
    return np.array([correlations(x, y), *(correlations(x[part], y[part]) for part in parts)])


def _error(jackknife: Floats) -> tuple[Floats, float]:
    """Each column's standard error, and their degrees of freedom."""
    df = len(jackknife) - 2
    return (np.sqrt(df * jackknife[1:].var(axis=0)), df) if df > 0 else (np.full(jackknife.shape[1], np.nan), np.nan)


def _with_intervals(jackknife: Floats, size: int) -> dict[str, Any]:
    """The fields of `Correlations`. The intervals are symmetric in Fisher's z."""
    z = np.arctanh(jackknife.clip(-_ALMOST_ONE, _ALMOST_ONE))
    error, df = _error(z)
    margin, fields = stdtrit(df, 1 - LEVEL / 2) * error, dict[str, Any](size=size)
    bounds = np.tanh([z[0] - margin, z[0] + margin]).round(9).T
    for name, value, (low, high) in zip(COEFFICIENTS, jackknife[0], bounds, strict=True):
        fields |= {name: defined(value), f"{name}_ci": (low, high) if np.isfinite(low) else None}
    return fields


def _pairs(
    values: Mapping[str, Floats], left_out: Mapping[str, Floats], people: Floats, groups: Ints
) -> Iterator[MetricPair]:
    """A metric may run the other way, as an error rate does, so signs do not count."""
    names, found = list(combinations(values, 2)), []
    for pair in names:
        both = np.isfinite(values[pair[0]]) & np.isfinite(values[pair[1]])
        first, second = (
            left_out[name]
            if both.sum() == np.isfinite(values[name]).sum()
            else _jackknife(values[name], people, groups, both)
            for name in pair
        )
        gaps = (first * np.sign(first[0]) - second * np.sign(second[0])).round(12)
        error, df = _error(gaps)
        p = 2 * stdtr(df, -divide(np.abs(gaps[0]), np.maximum(error, 1e-12)))
        found.append((gaps[0], stdtrit(df, 1 - LEVEL / 2) * error, p))
    for at, coefficient in enumerate(COEFFICIENTS if found else ()):
        gap, margin, p = np.array(found)[:, :, at].T
        for (a, b), *figures in zip(names, gap, gap - margin, gap + margin, p, holm(p), strict=True):
            fields = zip(("difference", "low", "high", "p", "p_adjusted"), map(defined, figures), strict=True)
            yield MetricPair(a=a, b=b, coefficient=coefficient, **dict(fields))


def _over_systems(rows: _Rows, metric: Floats, bootstrap: Bootstrap) -> Correlations | None:
    """The intervals resample both the inputs and the systems (Deutsch, Dror and Roth 2021)."""
    from scipy.stats import rankdata

    known = np.isfinite(metric)
    systems, system = np.unique(rows.system[known], return_inverse=True)
    if (size := len(systems)) < 3:
        return None
    cells = np.unique(rows.input[known], return_inverse=True)[1], system
    columns = (metric[known], rows.people[known], np.ones(len(system)))
    table = hstack([csr_array((column, cells)) for column in columns], format="csr")
    drawn = Resamples(table, bootstrap)
    sums = np.vstack([table.sum(axis=0), drawn.sums]).reshape(-1, len(columns), size)
    chosen = np.random.default_rng(bootstrap.seed).integers(size, size=(len(sums), size))
    chosen[0] = np.arange(size)
    x, y = (np.take_along_axis(_rounded(divide(sums[:, at], sums[:, 2])), chosen, axis=1) for at in (0, 1))
    first, second = np.triu_indices(size, 1)
    by_x, by_y = np.sign(x[:, first] - x[:, second]), np.sign(y[:, first] - y[:, second])
    kendall = divide((by_x * by_y).sum(axis=1), np.sqrt(np.abs(by_x).sum(axis=1) * np.abs(by_y).sum(axis=1)))
    found = _pearson(x, y), _pearson(rankdata(x, axis=1), rankdata(y, axis=1)), kendall
    fields = dict[str, Any](size=size)
    enough = np.count_nonzero(np.diff(np.sort(chosen[1:])), axis=1) >= 2  # two systems would always correlate fully
    for name, each in zip(COEFFICIENTS, found, strict=True):
        fields |= {name: defined(each[0]), f"{name}_ci": drawn.bounds(each[0], each[1:][enough])}
    return Correlations(**fields)


def _people(compared: Compared, value: Floats, output: Ints, rows: _Rows, groups: Ints) -> People | None:
    """None unless some outputs have two judgements."""
    sizes = np.bincount(output)
    if np.count_nonzero(sizes > 1) < 3:
        return None
    others = _rounded(divide(sum_by(output, value, len(sizes))[output] - value, sizes[output] - 1))
    figures = _with_intervals(_jackknife(value, others, groups[output], sizes[output] > 1), int((sizes > 1).sum()))
    disagreement = ((value - rows.people[output]) ** 2).sum() / (sizes - 1).sum()
    noise = disagreement / sizes  # the variance that it leaves in each output's mean
    systems, outputs = len(compared.systems), np.bincount(rows.system)
    means = sum_by(rows.system, rows.people, systems) / outputs
    over_systems = _ceiling(means, sum_by(rows.system, noise, systems) / outputs**2) if systems >= 3 else None
    return People(ceiling=_ceiling(rows.people, noise), ceiling_over_systems=over_systems, **figures)


def _ceiling(means: Floats, noise: Floats) -> float | None:
    """The root of the means' reliability, which is their correlation with those of endlessly many people."""
    return defined(np.sqrt((1 - divide(noise.mean(), means.var(ddof=1))).clip(min=0)))
