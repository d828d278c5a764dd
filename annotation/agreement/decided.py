"""The decider, applied to all the items of a table of votes. Items with the same votes are decided once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np

from annotation.agreement.estimates import estimate
from annotation.agreement.reading.declared import with_own_rule
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.stats.arrays import Ints
from annotation.agreement.stats.ratings import collapse
from annotation.errors import InputError
from annotation.kinds.settling import ConsensusRule, Settled
from annotation.protocols.base import Answers, Protocol
from annotation.protocols.deciding import ItemLabels, decide, explain
from annotation.protocols.roles import Origin
from annotation.wording import some

_ORIGINS = (Origin.HUMAN.value, Origin.MODEL.value, Origin.SIMULATED.value)  # an item has the last of its votes'


class LabelledItem(NamedTuple):
    item: str
    decided: ItemLabels
    labels: dict[str, Settled]  # the same labels, each with how it came about
    wanted: int  # 0 where the votes do not say
    origin: str
    is_kept: bool  # it is settled, and belongs in the corpus


def by_task(parts: Sequence[Judgements]) -> list[list[Judgements]]:
    """The questions that are decided together. Those of no task are each decided alone."""
    groups = defaultdict(list)
    for part in parts:
        groups[part.task, "" if part.task else part.name].append(part)
    return list(groups.values())


def decide_items(parts: Sequence[Judgements], method: ConsensusRule | None = None) -> Iterator[LabelledItem]:
    """Decide each item of one task, as its workspace does.

    A `method` takes the place of the task's rules: of its consensus, its number of raters and its adjudicators.
    """
    protocol = _protocol(parts, method)
    table = _Ballots(parts, protocol)
    wanted = table.wanted()
    rulings, ruled_by = ({}, {}) if method else table.rulings()
    estimates = table.estimates(method)
    known: dict[Any, tuple[ItemLabels, dict[str, Settled], bool]] = {}
    rows = zip(table.items, table.pattern.tolist(), wanted.tolist(), table.origins().tolist(), strict=True)
    for at, (item, pattern, needed, origin) in enumerate(rows):
        ruling, estimated = rulings.get(item), estimates.get(item)
        key = (pattern, needed, ruling and item, estimated and repr(estimated))
        if key not in known:
            votes = table.votes(at)
            decided = decide(protocol, votes, 1 if method else needed, ruling, estimated)
            is_kept = decided.settled and protocol.gives_sample(decided.labels)
            known[key] = decided, explain(protocol, decided, votes, estimated), is_kept
        decided, labels, is_kept = known[key]
        if decided.adjudicated:
            origin = max(origin, ruled_by[item])
        yield LabelledItem(item, decided, labels, needed, _ORIGINS[origin], is_kept)


def _protocol(parts: Sequence[Judgements], method: ConsensusRule | None) -> Protocol:
    """The task as its votes tell it, with each question after those on which it depends."""
    by_name, questions = {part.name: part for part in parts}, {}
    for name, part in by_name.items():
        known = {earlier: wanted for earlier, wanted in part.asked.when.items() if earlier in by_name}
        when = {earlier: _conditions(by_name[earlier], wanted, method) for earlier, wanted in known.items()}
        questions[name] = replace(part.asked, when=when, consensus=method or part.asked.consensus)
    try:
        order = list(TopologicalSorter({name: each.when for name, each in questions.items()}).static_order())
    except CycleError as error:
        cause = f"in the column 'asked_when', {some(dict.fromkeys(error.args[1]))} each wait for the other"
        raise InputError(cause, fix="Export the judgements again.") from None
    own = None if method else with_own_rule(parts[0].task)
    protocol = copy(own) if own and {each.name for each in own.questions} <= questions.keys() else Protocol()
    protocol.questions = [questions[name] for name in order]
    return protocol


def _conditions(earlier: Judgements, wanted: Sequence[Any], method: ConsensusRule | None) -> list[Any]:
    """The answers that lead on from an earlier question, in the form that its labels will have."""
    if earlier.ratings.scale.sets:
        return list(earlier.stored(list(wanted)))
    if (method or earlier.asked.consensus) == "mean":
        return [step for step in map(earlier.number, wanted) if isinstance(step, float)]
    return list(map(earlier.stored, wanted))


class _Ballots:
    """The votes on a task's questions, joined by item and by person."""

    def __init__(self, parts: Sequence[Judgements], protocol: Protocol) -> None:
        by_name = {part.name: part for part in parts}
        self._parts = [by_name[question.name] for question in protocol.questions]
        self._questions = {question.name: question for question in protocol.questions}
        self.items, self._item_codes = _joined([part.ratings.items for part in self._parts])
        people, person_codes = _joined([part.ratings.annotators for part in self._parts])
        self._answers: list[tuple[str, Any]] = []  # the question and the answer of each code
        columns = []
        for part, items, persons in zip(self._parts, self._item_codes, person_codes, strict=True):
            numbers = part.ratings.scale.numbers
            if self._averages(part) and numbers is not None:
                codes, answers = part.ratings.value, numbers.tolist()
            else:
                codes, answers = part.answers()
            columns.append([items[part.ratings.item], persons[part.ratings.annotator], codes + len(self._answers)])
            self._answers += [(part.name, answer) for answer in answers]
        item, person, answer = map(np.concatenate, zip(*columns, strict=True))
        self._arrange(item, person.astype(np.int64), answer.astype(np.int64), len(people))

    def _averages(self, part: Judgements) -> bool:
        return self._questions[part.name].consensus == "mean"

    def _arrange(self, item: Ints, person: Ints, answer: Ints, people: int) -> None:
        """Put each item's votes together, each person's in one seat, and find the items that have the same."""
        _, first, ballot = np.unique(item.astype(np.int64) * people + person, return_index=True, return_inverse=True)
        order = np.lexsort((first[ballot], item))
        item, ballot, self._answer = item[order], ballot[order], answer[order]
        self._starts = np.searchsorted(item, np.arange(len(self.items) + 1))
        numbers = np.cumsum(np.r_[0, ballot[1:] != ballot[:-1]])
        self._seat = numbers - numbers[self._starts[item]]
        cast = self._answer
        # Who gave which answer matters only where one has several, or where the label lists them all.
        if len(self._parts) > 1 or self._questions[self._parts[0].name].consensus == "all":
            cast = np.unique(self._seat * len(self._answers) + cast, return_inverse=True)[1]
        self.pattern = collapse(item, cast, (len(self.items), int(cast.max()) + 1)).of_item

    def votes(self, item: int) -> list[Answers]:
        """Each person's answers, in the order of the table."""
        start, end = self._starts[item : item + 2].tolist()
        seats, codes = self._seat[start:end].tolist(), self._answer[start:end].tolist()
        ballots: list[Answers] = [{} for _ in range(seats[-1] + 1)]
        for seat, code in zip(seats, codes, strict=True):
            name, answer = self._answers[code]
            ballots[seat][name] = answer
        return ballots

    def wanted(self) -> Ints:
        """The votes that each item needs. A question that depends on another is not put to everybody."""
        wanted = np.zeros(len(self.items), int)
        for part, items in zip(self._parts, self._item_codes, strict=True):
            if not part.asked.when:
                np.maximum.at(wanted, items, part.raters)
        return wanted

    def origins(self) -> Ints:
        origins = np.zeros(len(self.items), int)
        for part, items in zip(self._parts, self._item_codes, strict=True):
            ranks = np.array(list(map(_ORIGINS.index, part.origin.texts)))[part.origin.codes]
            np.maximum.at(origins, items[part.ratings.item], ranks)
        return origins

    def rulings(self) -> tuple[Mapping[str, Answers], Mapping[str, int]]:
        """By item, the answers of its first adjudicator, and their origin."""
        answers: defaultdict[str, Answers] = defaultdict(dict)
        origins: dict[str, int] = {}
        for part in self._parts:
            for ruling in part.rulings:
                answer = part.number(ruling.answer) if self._averages(part) else part.stored(ruling.answer)
                answers[ruling.item].setdefault(part.name, answer)
                origins.setdefault(ruling.item, _ORIGINS.index(ruling.origin))
        return answers, origins

    def estimates(self, method: ConsensusRule | None) -> Mapping[str, dict[str, Settled]]:
        found: defaultdict[str, dict[str, Settled]] = defaultdict(dict)
        for part in self._parts:
            if method in (None, "dawid-skene"):
                for item, settled in estimate(part, self._questions[part.name].consensus).items():
                    found[item][part.name] = settled
        return found


def _joined(lists: Sequence[Sequence[str]]) -> tuple[Sequence[str], list[Ints]]:
    """The names that any of the lists has, and for each list the place of its own among them."""
    if len(lists) == 1:
        return lists[0], [np.arange(len(lists[0]))]
    places: dict[str, int] = {}
    codes = [np.array([places.setdefault(name, len(places)) for name in names], int) for names in lists]
    return list(places), codes
