"""An order of all of an item's options. An answer lists their columns, the best first.

In other people's files, options may share a place. They then stand in a list of their own within the answer.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, combinations
from statistics import fmean
from typing import Any, ClassVar

from annotation.files.tables import cell_text
from annotation.kinds.base import InvalidAnswer, LabelType, Question
from annotation.kinds.in_files import Cells, FileForm, Given, Read, Sides, Subject
from annotation.kinds.order import Order, apart, kendall_tau
from annotation.kinds.order_or_class import are_no_paths, are_no_ratings, are_no_sets, names_an_order
from annotation.kinds.ordering import Ordering, names_in
from annotation.kinds.rank_columns import NO_RANK, columns_of_options, find_sides, place_of, rank_in
from annotation.kinds.settling import Settled, Standing, settle
from annotation.kinds.showing import View
from annotation.pages.markup import Say

PASSING_DISTANCE = 1 / 5  # the share of pairs that an answer may reverse, and yet pass a check or confirm a label
MAX_RANKED = 200  # options of one answer in a file
_MOSTLY = 0.8  # the share of a column's answers that must be orders, for it to be taken for them unasked
_WRITTEN = re.compile(r"[^<>\n]{1,200}(?:>[^<>\n]{1,200})+")  # b > a = d > c
_ALL_TIED = re.compile(r"[^<>=\n]{1,200}(?:=[^<>=\n]{1,200})+")  # a = b = c
_UNSORTED = "_"  # the bucket of a Ranker from which options are dragged


class RankForm(FileForm):
    """A list or "b > a > c" in a cell, a row for each option, or columns for each option or each place."""

    columns: ClassVar[Mapping[str, Sequence[str]]] = {
        "option": ("option", "system", "system_id", "model", "candidate", "output", "alternative", "method"),
        "rank": ("rank", "place", "ranking", "position"),
    }
    written: ClassVar[Mapping[str, type]] = {"option": str, "rank": int}
    beside = ("options", "shown", "candidates", "systems", "models", "choices")
    called = "rankings"
    usual = (
        'Give each answer as a list or as "b > a > c", or in rows with `option` and `rank`. '
        "If a row names its options beside their ranks, add --label OPTION,RANK,OPTION,RANK with those columns."
    )
    names_items = True
    lacking_in = ("doccano",)

    def spread(self, sample: Mapping[str, Sequence[Any]]) -> list[str]:
        """Columns that are headed by places, or else those of each row's ranks from 1."""
        places = [name for name in sample if place_of(name)]
        return places if len(places) > 1 else columns_of_options(sample)

    def sides(self, sample: Mapping[str, Sequence[Any]], chosen: Sequence[str] = ()) -> Sides | None:
        return find_sides(sample, chosen)

    def recognises(self, parts: list[Any]) -> bool:
        if not parts or not all(isinstance(part, dict) for part in parts):
            return len(parts) > 1 or any(isinstance(part, str) and _WRITTEN.fullmatch(part) for part in parts)
        if all("rank" in part and ("option" in part or "value" in part) for part in parts):
            return True
        record, filled = parts[0], [cell for cell in parts[0].values() if cell_text(cell)]
        is_spread = len(record) > 1 and (all(map(place_of, record)) or all(map(rank_in, filled)))
        return len(parts) == 1 and bool(is_spread or _buckets(record))

    def accepts(self, parts: list[Any]) -> bool:
        is_tied = len(parts) == 1 and isinstance(parts[0], str) and _ALL_TIED.fullmatch(parts[0])
        return bool(is_tied) or self.recognises(parts)

    def are_no_labels(self, by_item: Mapping[str, Sequence[list[Any]]], heading: str) -> bool:
        answers = [parts for own in by_item.values() for parts in own]
        orders = {item: list(filter(None, map(self._order_in, own))) for item, own in by_item.items()}
        if sum(map(len, orders.values())) < _MOSTLY * len(answers):
            return False
        first, *others = next(filter(self._order_in, answers), [None])
        if names_an_order(heading):
            return True
        if not isinstance(first, dict):
            is_nested = any(isinstance(part, list | tuple) for parts in answers for part in parts)
            return are_no_sets(orders) if others or is_nested else are_no_paths(orders)
        if others or _buckets(first) or all(map(place_of, first)):
            return True
        rows = (parts[0].values() for parts in answers if self._order_in(parts) and isinstance(parts[0], dict))
        return are_no_ratings([list(filter(None, map(rank_in, row))) or [0] for row in rows])

    def _order_in(self, parts: list[Any]) -> Order | None:
        """None for what cannot be read as one. A comparison such as "age >= 50" is none."""
        if not self.accepts(parts) or (isinstance(parts[0], str) and ">=" in parts[0]):
            return None
        try:
            answer = self.read(Given(parts, {})).answer
        except InvalidAnswer:
            return None
        return Order(tuple(map(tuple, _tiers(answer))), tied=True) if answer else None

    def read(self, given: Given) -> Read:
        parts = [part for part in given.parts if not (given.in_one_row and cell_text(part["rank"]) == NO_RANK)]
        tiers = [sorted(map(given.spelt, tier)) for tier in _tiers_in(parts) if tier] if parts else []
        names = list(chain.from_iterable(tiers))
        if repeated := [name for name, times in Counter(names).items() if times > 1]:
            raise InvalidAnswer(f"{repeated[0][:60]!r} has two places in one person's order of one item")
        if len(names) > MAX_RANKED:
            raise InvalidAnswer(f"this order has {len(names):,} options, and the limit is {MAX_RANKED}")
        if len(names) < 2:
            return Read(None)
        answer = [tier[0] if len(tier) == 1 else tier for tier in tiers]
        return Read(answer, note=_doubt(given, names), item=" | ".join(sorted(names)))

    def rows(self, label: Any | None, subject: Subject) -> Iterable[Sequence[Any]]:
        rows: list[tuple[str | None, int | None]] = []
        for tier in _tiers(label or []):
            rank = len(rows) + 1
            rows += [(name, rank) for name in tier]
        return rows or [(None, None)]


def _tiers(answer: Sequence[Any]) -> list[list[str]]:
    return [tier if isinstance(tier, list) else [tier] for tier in answer]


def _buckets(record: Mapping[str, Any]) -> Mapping[str, list[Any]]:
    """The lists of a Label Studio Ranker, if this is its result."""
    inner = record.get("ranker", record)
    return inner if isinstance(inner, dict) and all(isinstance(one, list) for one in inner.values()) else {}


def _tiers_in(parts: list[Any]) -> Iterable[list[str]]:
    first = parts[0]
    if not isinstance(first, dict):
        if len(parts) == 1:
            return (list(filter(None, map(str.strip, tier.split("=")))) for tier in first.split(">"))
        members = (part if isinstance(part, list | tuple) else [part] for part in parts)
        return (list(filter(None, map(cell_text, tier))) for tier in members)
    if "rank" in first and ("option" in first or "value" in first):
        return _by_rank((part.get("option", part.get("value")), part["rank"]) for part in parts)
    if buckets := _buckets(first):
        filled = [ids for name, ids in buckets.items() if ids and name != _UNSORTED]
        if len(filled) > 1:
            raise InvalidAnswer("this Ranker sorts options into buckets, which is no order")
        return ([cell_text(id)] for ids in filled for id in ids)
    if all(map(place_of, first)):
        return _by_rank((name, place_of(heading)) for heading, name in first.items() if cell_text(name))
    return _by_rank(first.items())


def _by_rank(ranked: Iterable[tuple[Any, Any]]) -> list[list[str]]:
    """An option without a rank was left out."""
    tiers = defaultdict(list)
    for name, rank in ((cell_text(name), rank) for name, rank in ranked if cell_text(rank)):
        if (number := rank_in(rank)) is None or not name:
            raise InvalidAnswer(f"{cell_text(rank)[:40]!r} is no rank" if name else "a rank has no option")
        tiers[number].append(name)
    return [tiers[number] for number in sorted(tiers)]


def _doubt(given: Given, names: Sequence[str]) -> str:
    if len(given.parts) > 1 and all(map(rank_in, given.parts)):
        return "A list of numbers was read as options, the best first. If they are ranks, give each option a column."
    if isinstance(given.parts[0], dict) and _buckets(given.parts[0]) and _is_as_offered(names, given.cells):
        return (
            "Some orders are as the task listed the options. A Ranker submits that if nobody touches it, and the file "
            "cannot tell, so they were counted, and may raise agreement."
        )
    return ""


def _is_as_offered(names: Sequence[str], cells: Cells) -> bool:
    lists = (cell for cell in cells.values() if isinstance(cell, list))
    return any([cell_text(one.get("id")) for one in each if isinstance(one, dict)] == names for each in lists)


class Rank(Ordering):
    name = "rank"
    has_ties = shows_numbers = True
    in_files = RankForm()
    alpha_metric = "the interval distance between the places that people gave each option"
    released_as = "The options' columns, the best first."

    def captions(self, question: Question, options: int, say: Say) -> Sequence[str]:
        return [f"{place}." for place in range(1, options + 1)]

    def needed(self, options: int) -> int:
        """The last place goes to the option that is left."""
        return options - 1

    def instruction(self, question: Question, say: Say) -> str:
        return say("Choose them in order, the best first.")

    def unfinished(self, question: Question, say: Say) -> str:
        return say("Give every option a place: {prompt}", prompt=question.prompt or question.name)

    def answer_of(self, placed: Sequence[str], options: Sequence[str]) -> Any:
        return [*placed, *(option for option in options if option not in placed)]

    def placed(self, answer: Any) -> Sequence[str]:
        return list(answer)

    def entered(self, question: Question, cell: str, view: View) -> list[Any]:
        """A cell has "b > a > c", the same with bars, or the list in JSON."""
        return self.tokens_of(question, names_in(cell), view)

    def tiers(self, answer: Any, options: Sequence[str]) -> Sequence[Sequence[str]]:
        return _tiers(answer)

    def tallies(self, question: Question, answers: Sequence[Order]) -> dict[str, float]:
        taus = [tau for pair in combinations(answers, 2) if (tau := kendall_tau(*pair)) is not None]
        return super().tallies(question, answers) | {"tau": fmean(taus) if taus else 0, "with tau": bool(taus)}

    def figures(self, question: Question, sums: Mapping[str, Any]) -> dict[str, Any]:
        return {"Kendall's tau between people": sums["tau"] / sums["with tau"], **super().figures(question, sums)}

    def settle(self, question: Question, answers: Sequence[Any]) -> Settled:
        """Options go by how many others a majority puts below them, and then by their mean place."""
        if question.consensus != "majority" or answers.count(answers[0]) == len(answers):
            return settle(answers, "all" if question.consensus == "all" else "unanimous")
        orders = [self.compared(question, answer, {}) for answer in answers]
        votes = Counter(pair for order in orders for pair in order.pairs())
        names = sorted({name for order in orders for name in order.worth})

        def standing(name: str) -> tuple[int, float]:
            margins = [votes[name, other] - votes[other, name] for other in names]
            worth = fmean(order.worth[name] for order in orders if name in order.worth)
            return sum((margin > 0) - (margin < 0) for margin in margins), round(worth, 9)

        standings = {name: standing(name) for name in names}
        label = sorted(names, key=standings.__getitem__, reverse=True)
        closest = min(votes[pair] for pair in combinations(label, 2)) / len(answers)
        if len(set(standings.values())) < len(names):
            return Settled(None, Standing.TIE, closest)
        return Settled(label, Standing.MAJORITY if closest > 0.5 else Standing.PLURALITY, closest)

    def matches(self, question: Question, answer: Any, known: Any) -> bool:
        return apart(self.compared(question, answer, {}), self.compared(question, known, {})) <= PASSING_DISTANCE

    def answer_type(self, question: Question) -> LabelType:
        return ["string"]

    def in_words(self, question: Question, answer: Any) -> str:
        if question.consensus == "all" and answer and isinstance(answer[0], list):
            return "; ".join(map(" > ".join, answer))
        return " > ".join(map(" = ".join, _tiers(answer)))
