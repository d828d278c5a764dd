"""What the judgements of each item come to. Decisions are derived afresh and never stored."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from sqlite3 import Row
from typing import Any

import orjson

from annotation.protocols import Protocol
from corpus_builder.campaign.tasks import load_protocol, raters_of, started_tasks
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.judgements import ballots_by_item
from corpus_builder.workspace.withdrawals import withdrawn_images

STATUSES = ("kept", "no_sample", "disputed", "incomplete", "flagged", "withdrawn")


@dataclass(slots=True)
class Ballot:
    """One person's answers about one item."""

    assignment_id: str
    annotator: str
    seat: int
    answers: dict[str, Any]
    origin: str
    accepted: bool  # its problems, if any, were waived
    problems: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Decision:
    item_id: str
    content: dict[str, Any]
    ballots: list[Ballot]  # the votes, by seat
    labels: dict[str, Any]  # None where open
    origins: set[str]
    status: str = "incomplete"
    adjudicated: bool = False


def decisions(workspace: Workspace, task: str) -> Iterator[Decision]:
    """A decision for each live item that is judged for the corpus, in the order of intake."""
    if task not in started_tasks(workspace):
        return
    protocol, raters = load_protocol(workspace, task), max(raters_of(workspace, task), 1)
    withdrawn = withdrawn_images(workspace)
    for item_id, group in groupby(ballots_by_item(workspace, task), key=lambda row: row["item_id"]):
        rows = list(group)
        votes = _ballots(rows, "vote")
        labels = dict.fromkeys(question.name for question in protocol.questions)
        decision = Decision(item_id, orjson.loads(rows[0]["content"]), votes, labels, {vote.origin for vote in votes})
        _decide(decision, protocol, raters, _ballots(rows, "adjudication"))
        if withdrawn and _rests_on(decision, withdrawn):
            decision.status = "withdrawn"
        yield decision


def _ballots(rows: list[Row], role: str) -> list[Ballot]:
    ballots: dict[str, Ballot] = {}
    for _, _, assignment_id, annotator, row_role, seat, question, answer, origin, accepted in rows:
        if row_role == role:
            if assignment_id not in ballots:
                ballots[assignment_id] = Ballot(assignment_id, annotator, seat, {}, origin, bool(accepted))
            ballots[assignment_id].answers[question] = orjson.loads(answer)
    return list(ballots.values())


def _decide(decision: Decision, protocol: Protocol, raters: int, rulings: list[Ballot]) -> None:
    answers = [ballot.answers for ballot in decision.ballots]
    for ballot, problems in zip(decision.ballots, protocol.problems(answers), strict=True):
        ballot.problems = [] if ballot.accepted else problems
    if any(ballot.problems for ballot in decision.ballots):
        decision.status = "flagged"
        return
    if len(answers) < raters:
        return
    decision.labels = protocol.decide(answers)
    open_questions = [name for name, label in decision.labels.items() if label is None]
    if open_questions and not rulings:
        decision.status = "disputed"
        return
    if open_questions:
        decision.labels.update({name: rulings[0].answers[name] for name in open_questions})
        decision.origins.add(rulings[0].origin)
        decision.adjudicated = True
    decision.status = "kept" if protocol.gives_sample(decision.labels) else "no_sample"


def _rests_on(decision: Decision, withdrawn: Collection[str]) -> bool:
    candidates = decision.content.get("candidates")
    if candidates and all(image in withdrawn for image in candidates):
        return True
    used = [decision.content.get("image"), *decision.labels.values()]
    return any(isinstance(value, str) and value in withdrawn for value in used)
