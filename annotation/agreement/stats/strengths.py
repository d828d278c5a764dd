"""Strengths under Luce's rule: each option is chosen in proportion to its strength, of a pair or of a larger set."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from annotation.agreement.stats.arrays import Floats, Ints

_RIDGE = 1e-9  # fixes the mean at 0, and keeps a resample finite in which a system never lost
_STEPS = 40


def has_strengths(wins: Floats) -> bool:
    """Whether every system beat every other, if only by way of others. If not, the likelihood has no maximum."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    return bool(connected_components(wins > 0, connection="strong")[0] == 1)


def bradley_terry(wins: Floats) -> Floats:
    """Maximum-likelihood log-strengths with a mean of 0, for each of a stack of tables.

    A table says how often its row's system beat its column's.
    """
    games = wins + wins.swapaxes(1, 2)

    def derivatives(now: Floats, tables: Ints) -> tuple[Floats, Floats]:
        chance = expit(now[:, :, None] - now[:, None, :])
        return (wins[tables] - games[tables] * chance).sum(axis=2), games[tables] * chance * (1 - chance)

    return _newton(derivatives, *wins.shape[:2])


def plackett_luce(offered: csr_array, made: csr_array, chosen: csr_array) -> tuple[Floats, Floats]:
    """Maximum-likelihood log-strengths with a mean of 0, and how far each item pulls them.

    `offered` has a row of ones for each set of systems. For each item, `made` counts the choices from each set, and
    `chosen` those of each system. To first order, a resample of the items moves the strengths by the sum of its pulls.
    """
    times, wins = made.sum(axis=0), chosen.sum(axis=0)

    def chances(now: Floats) -> csr_array:
        weights = np.exp(now - now.max())
        return csr_array(offered * weights / (offered @ weights)[:, None])

    def derivatives(now: Floats, _: object = None) -> tuple[Floats, Floats]:
        chance = chances(now[0])
        return (wins - times @ chance)[None], ((chance * times[:, None]).T @ chance).toarray()[None]

    strengths = _newton(derivatives, 1, len(wins))
    slopes = (chosen - made @ chances(strengths[0])).toarray()
    return strengths[0], np.linalg.solve(_curve(derivatives(strengths)[1])[0], slopes.T).T


def _newton(derivatives: Callable[[Floats, Ints], tuple[Floats, Floats]], fits: int, systems: int) -> Floats:
    """Maximise several likelihoods at once. `derivatives` gives some fits' slopes, and how closely two systems vie."""
    strengths, moving = np.zeros((fits, systems)), np.arange(fits)
    for _ in range(_STEPS):
        now = strengths[moving]
        slope, spread = derivatives(now, moving)
        step = np.linalg.solve(_curve(spread), (slope - _RIDGE * now)[:, :, None])[:, :, 0]
        longest = np.abs(step).max(axis=1)
        strengths[moving] += step / longest.clip(min=1)[:, None]
        if not len(moving := moving[longest > 1e-9]):
            break
    return strengths


def _curve(spread: Floats) -> Floats:
    return np.asarray(np.eye(spread.shape[1]) * (spread.sum(axis=2, keepdims=True) + _RIDGE) - spread + 1)
