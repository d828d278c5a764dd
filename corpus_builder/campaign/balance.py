"""Choosing who judges an item, so that loads stay level and every pair of people overlaps about equally."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence


class Balancer:
    """Picks the least loaded person, and among those the one who has met the item's other raters least."""

    def __init__(
        self,
        shares: Mapping[str, float],
        earlier_loads: Mapping[str, int],
        overlaps: Counter[tuple[str, str]],
        rng: random.Random,
    ) -> None:
        self._shares, self._overlaps, self._rng = shares, overlaps, rng
        # Only an earlier batch's odd item carries over: a newcomer gets an equal part, not everything.
        least = min(earlier_loads.get(name, 0) for name in shares)
        ahead = {name: earlier_loads.get(name, 0) - least for name in shares}
        level = len(set(shares.values())) == 1 and max(ahead.values()) <= 1
        self._loads = ahead if level else dict.fromkeys(shares, 0)

    def choose(self, eligible: Sequence[str], partners: Sequence[str]) -> str:
        """Give one more item to one of `eligible`, who joins `partners` on it."""
        due = [(self._loads[name] + 1) / self._shares[name] for name in eligible]
        least = min(due)
        level = [name for name, load in zip(eligible, due, strict=True) if load == least]
        self._rng.shuffle(level)
        chosen = min(level, key=lambda name: sum(self._overlaps[name, partner] for partner in partners))
        self._loads[chosen] += 1
        for partner in partners:
            self._overlaps[chosen, partner] += 1
            self._overlaps[partner, chosen] += 1
        return chosen
