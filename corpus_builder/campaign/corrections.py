"""Answers that a protocol finds fault with, such as a description of two sentences."""

from collections.abc import Collection
from typing import NamedTuple

from annotation.errors import InputError
from annotation.protocols.registry import protocol_class
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.intake import reconcile
from corpus_builder.campaign.staffing import known_annotator
from corpus_builder.campaign.votes import answer_text
from corpus_builder.workspace import Workspace, assignments, judgements


class Flagged(NamedTuple):
    item_id: str
    annotator: str
    problems: list[str]
    answer: str
    assignment_id: str


def flagged_answers(
    workspace: Workspace, task: str = "describe", *, items: Collection[str] = (), annotator: str | None = None
) -> list[Flagged]:
    """The answers with problems, or all the answers to the named `items`."""
    protocol_class(task)  # refuses an unknown task
    name = known_annotator(workspace, annotator) if annotator else None
    found = [
        Flagged(
            decision.item_id,
            ballot.annotator,
            ballot.problems,
            " | ".join(map(answer_text, ballot.answers.values())),
            ballot.assignment_id,
        )
        for decision in decisions(workspace, task)
        for ballot in decision.ballots
        if (decision.item_id in items if items else ballot.problems) and name in (None, ballot.annotator)
    ]
    for item_id in sorted(set(items) - {answer.item_id for answer in found}):
        raise InputError(f"{item_id!r} has no such answer in {task}", fix="`table judgements` lists the answers.")
    return found


def send_back(workspace: Workspace, answers: Collection[Flagged], *, note: str = "") -> int:
    """Have the next export return these answers to their authors. Returns how many items built on them are retired."""
    with workspace.transaction():
        for answer in answers:
            reason = note or ", ".join(answer.problems) or "please look again"
            assignments.set_state(workspace, answer.assignment_id, "sent_back", reason)
        return reconcile(workspace)


def accept_answers(workspace: Workspace, answers: Collection[Flagged]) -> int:
    """Let answers stand in spite of their problems, and return how many. An empty one cannot."""
    standing = [answer for answer in answers if answer.answer]
    with workspace.transaction():
        for answer in standing:
            judgements.accept_problems(workspace, answer.assignment_id)
        reconcile(workspace)
    return len(standing)
