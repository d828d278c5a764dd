"""Array types and the few idioms that the statistics share."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Ints = NDArray[Any]
Floats = NDArray[Any]
Mask = NDArray[Any]


def tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    """How often each (row, column) occurs. The columns of each row are in order."""
    counts = csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
    counts.sum_duplicates()
    return counts


def cell_rows(counts: csr_array) -> Ints:
    """The row of each stored cell."""
    return np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))


def sum_by(groups: Ints, values: Floats, size: int) -> Floats:
    return np.bincount(groups, weights=values, minlength=size).astype(float, copy=False)


def divide(numerator: Any, denominator: Any, otherwise: float = np.nan) -> Floats:
    """The quotient where the denominator is positive. Within the statistics, NaN stands for undefined."""
    result = np.full(np.broadcast(numerator, denominator).shape, otherwise, float)
    np.divide(numerator, denominator, out=result, where=np.asarray(denominator) > 0)
    return result


def defined(value: Any) -> float | None:
    """A number as the report holds it: None for NaN, and without the last digits, which follow the order of rows."""
    if not np.isfinite(value):
        return None
    return float(f"{value:.12g}") if abs(value) > 1e-13 else 0.0


def expand(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Spell out ranges: for each member, which range it belongs to, and the member itself."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]


def chunks(costs: Floats, budget: int = 500_000) -> Iterator[slice]:
    """Consecutive slices whose costs add up to about `budget`, which bounds the memory of a vectorised step."""
    cuts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // budget)) + 1
    return (slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(costs)]))
