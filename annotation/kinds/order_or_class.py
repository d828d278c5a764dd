"""Telling orders from what is written like them: paths such as "animal > dog", sets of labels, and ratings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from annotation.kinds.order import Order

ByItem = Mapping[str, Sequence[Order]]

_HEADING = re.compile(r"(?<![a-z])(rank(s|ed|ings?)?|ordering)(?![a-z])", re.IGNORECASE)
_FEWEST_ROWS = 3  # fewer ratings may all differ by chance


def names_an_order(heading: str) -> bool:
    return bool(_HEADING.search(heading))


def are_no_paths(by_item: ByItem) -> bool:
    """In paths, a step always stands on the same side of another. In orders, it is on just that that people differ."""
    distinct = {order for orders in by_item.values() for order in orders}
    disputed = [orders for orders in map(set, by_item.values()) if len(orders) > 1]
    return _most(_contested(distinct)) or _most(any(_contested(orders)) for orders in disputed)


def are_no_sets(by_item: ByItem) -> bool:
    """Whether people mostly list the same things where their lists differ. If none do, all items must have the same."""
    groups = [set(orders) for orders in by_item.values()]
    disputed = [orders for orders in groups if len(orders) > 1] or [set().union(*groups)]
    return _most(len({frozenset(order.worth) for order in orders}) == 1 < len(orders) for orders in disputed)


def are_no_ratings(rows: Sequence[Sequence[float]]) -> bool:
    """Whether rows of numbers are mostly each of 1 to n once, and otherwise start at the top with shared places."""
    once_each = (sorted(row) == list(range(1, len(row) + 1)) for row in rows)
    from_top = all(min(row) == 1 or sum(row) == len(row) * (len(row) + 1) / 2 for row in rows)
    return len(rows) >= _FEWEST_ROWS and from_top and _most(once_each)


def _contested(orders: Iterable[Order]) -> Iterator[bool]:
    """For each order: whether it has two options in one place, or two that another order has the other way round."""
    orders, below = list(orders), defaultdict(set)
    for order in orders:
        for better, worse in combinations(order.worth, 2):
            below[better].add(worse)
    for order in orders:
        yield any(order.ties()) or any(better in below[worse] for better, worse in order.pairs())


def _most(facts: Iterable[bool]) -> bool:
    listed = list(facts)
    return 2 * sum(listed) > len(listed)
