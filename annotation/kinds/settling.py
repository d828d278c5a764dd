"""The consensus rules, and the one way that an item's votes settle on a label, in workspaces and in files alike."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum, auto
from statistics import fmean
from typing import Any, Literal, NamedTuple

CountingRule = Literal["majority", "unanimous", "mean"]  # gives one label, from an item's own votes
LabelRule = Literal[CountingRule, "dawid-skene"]  # gives one label
ConsensusRule = Literal[LabelRule, "all"]


class Standing(StrEnum):
    """How a label came about, or why there is none."""

    UNANIMOUS = auto()
    MAJORITY = auto()
    PLURALITY = auto()
    SINGLE = auto()
    MEAN = auto()
    ALL = auto()
    TIE = auto()
    DISPUTED = auto()
    # These rest on more than one question's votes on one item, so `settle` never gives them.
    OWN_RULE = auto()
    ESTIMATED = auto()
    ADJUDICATED = auto()
    INCOMPLETE = auto()


class Settled(NamedTuple):
    label: Any | None  # None where the votes leave it open
    standing: Standing = Standing.OWN_RULE
    confidence: float | None = None  # the leading answer's share of the votes


def settle(answers: Sequence[Any], rule: ConsensusRule, *, sets: bool = False) -> Settled:
    """What one or more answers come to. Whether they are enough is for the caller to say.

    With `sets`, each answer is a collection, and the label is a sorted list.
    Dawid-Skene needs every item's votes, so from one item's it gives their majority.
    """
    total = len(answers)
    if rule == "all":
        return Settled(list(answers), Standing.ALL)
    if rule == "mean":
        return Settled(fmean(answers), Standing.MEAN if total > 1 else Standing.SINGLE)
    if sets:
        answers = [sorted(set(answer)) for answer in answers]
    if answers.count(answers[0]) == total:
        return Settled(answers[0], Standing.UNANIMOUS if total > 1 else Standing.SINGLE, 1.0)
    # Answers may be lists, which no dict takes, so each is counted under the place where it first occurs.
    counts = [0] * total
    for answer in answers:
        counts[answers.index(answer)] += 1
    most = max(counts)
    if rule == "unanimous":
        return Settled(None, Standing.DISPUTED, most / total)
    if sets:
        return _by_member(answers)
    if counts.count(most) > 1:
        return Settled(None, Standing.TIE, most / total)
    standing = Standing.MAJORITY if 2 * most > total else Standing.PLURALITY
    return Settled(answers[counts.index(most)], standing, most / total)


def _by_member(answers: Sequence[list[Any]]) -> Settled:
    """The members that more than half chose. Each is a vote of its own, and the closest is the confidence.

    The empty set is a label only where more than half gave it.
    """
    total, support = len(answers), Counter(member for answer in answers for member in answer)
    closest = min(max(number, total - number) for number in support.values()) / total
    chosen = sorted(member for member, number in support.items() if 2 * number > total)
    if chosen or 2 * answers.count([]) > total:
        return Settled(chosen, Standing.MAJORITY, closest)
    return Settled(None, Standing.TIE, max(map(answers.count, answers)) / total)
