"""What stands in for a kind of question whose package is not installed, so that stored answers can still be read."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

from annotation.errors import InputError
from annotation.kinds.base import Kind, Question, kind_named
from annotation.kinds.settling import ConsensusRule, Settled, Standing


class MissingKind(Kind):
    """It knows nothing of the answers, and so never gives a label."""

    installed = False

    def __init__(self, name: str) -> None:
        vars(self)["name"] = name

    def rules(self, question: Question) -> tuple[ConsensusRule, ...]:
        """Only the real kind can say that one does not fit."""
        return question.consensus, *get_args(ConsensusRule)

    def has_label(self, question: Question) -> bool:
        return False

    def settle(self, question: Question, answers: Sequence[Any]) -> Settled:
        return Settled(None, Standing.INCOMPLETE)


class _OfMissingKind(Question):
    @cached_property
    def kind(self) -> Kind:
        return MissingKind(self.kind_name)


def why_missing(data: Mapping[str, Any]) -> InputError | None:
    """Why the kind of a question, as `Question.as_json` gave it, cannot be loaded. None if it can."""
    try:
        if name := data.get("kind_name"):
            kind_named(name)
    except InputError as error:
        return error
    return None


def remembered_question(data: Mapping[str, Any]) -> Question:
    """A question from `Question.as_json`, whether or not its kind is installed."""
    return (_OfMissingKind if why_missing(data) else Question).from_json(data)
