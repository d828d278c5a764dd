"""The figures by which a kind lets systems be compared."""

from typing import Any, NamedTuple


class Measure(NamedTuple):
    """A figure by which systems are compared."""

    name: str  # as it stands in a sentence
    is_share: bool = True  # it runs from 0 to 1
    answer: Any = None  # the one that is counted, in a share of answers
    lower_is_better: bool = False


MEAN_RATING = Measure("mean rating", is_share=False)
WIN_RATE = Measure("win rate")  # of an item's own options, which are then the systems
