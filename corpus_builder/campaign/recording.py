"""Storing answers: one as it is given, and the revisions that an import makes. Both end in `save`."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson

from annotation.labelstudio.exports import Submission, read_submission
from annotation.labelstudio.screening import Fault
from annotation.protocols import InvalidAnswer, Protocol
from annotation.protocols.base import Answers
from annotation.protocols.roles import Origin
from corpus_builder.campaign.reconciling import reconcile_item
from corpus_builder.language import text_id
from corpus_builder.records import AssignmentState
from corpus_builder.workspace import Workspace, assignments, judgements, withdrawals
from corpus_builder.workspace.assignments import Assignment
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.judgements import CURRENT, SUPERSEDED, Judgement, Uncounted
from corpus_builder.workspace.withdrawals import Flag

WHY_UNCOUNTED = {
    Uncounted.VOID: "this work was voided",
    Uncounted.RETIRED: "the answers that its item was built on have changed",
    Uncounted.SENT_BACK: "it was sent back and done again; edit the newer task",
    Uncounted.SURPLUS: "it was handed out again, and the newer task's answer counts",
}
_VACATED_BY_A_FAULT = (AssignmentState.OPEN, AssignmentState.DONE, AssignmentState.SENT_BACK)


class Receipt(NamedTuple):
    """Whether an answer counts, and else why not."""

    counts: bool
    reason: str | None = None  # "invalid", "skipped", or the value of an `Uncounted`
    detail: str = ""
    question: str | None = None  # whose answer is invalid


def record_answer(
    workspace: Workspace,
    protocol: Protocol,
    assignment: Assignment,
    result: list[Any],
    *,
    skipped: bool = False,
    seconds: float | None = None,
) -> Receipt:
    """Store what an assignment's own annotator has just submitted, as a `result` in Label Studio's format.

    It takes the place of their earlier answer. Nothing is stored of an invalid one. `protocol` is that of its batch.
    """
    view = assignment.view
    submission = read_submission({"result": result, "lead_time": seconds, "updated_at": datetime.now(UTC)})
    try:
        answers = None if skipped else protocol.parse(submission.values, view)
    except InvalidAnswer as error:
        return Receipt(False, Fault.INVALID.value, str(error), error.question)
    with workspace.transaction():
        assignment = assignments.find_assignment(workspace, assignment.assignment_id) or assignment  # as it is now
        revisions = Revisions(assignment, judgements.of_assignment(workspace, assignment.number))
        flags = dict(protocol.flags(submission.values, view))
        withdrawals.take_back_flags(workspace, assignment.assignment_id, but=flags)
        submit_flags(workspace, assignment, flags)
        if answers is None:
            revisions.supersede()
            revisions.faults.append(Fault.SKIPPED)
            revisions.add_fault(submission, entered_in(submission, protocol), Fault.SKIPPED, "skipped by the annotator")
        elif revisions.says(answers):
            revisions.refresh(submission)
        else:
            revisions.add_answer(submission, answers)
        save(workspace, [revisions])
        reconcile_item(workspace, assignment.task, assignment.position)
        if skipped:
            return Receipt(False, Fault.SKIPPED.value)
        if cause := judgements.uncounted(workspace, [assignment.number]).get(assignment.assignment_id):
            return Receipt(False, cause.value, WHY_UNCOUNTED[cause])
    return Receipt(True)


def submit_flags(workspace: Workspace, assignment: Assignment, flags: Mapping[str, str]) -> int:
    """Let the flags of one submission count, each a picture with a reason. Returns how many are new."""
    key, annotator = assignment.assignment_id, assignment.annotator
    return sum(withdrawals.submit_flag(workspace, Flag(key, picture, annotator, why)) for picture, why in flags.items())


def entered_in(submission: Submission, protocol: Protocol) -> str:
    """What a submission that is no answer holds for a task's questions, as JSON."""
    asked = {question.name for question in protocol.questions}
    return dump({name: values for name, values in submission.values.items() if name in asked})


def fingerprint(submission: Submission, answers: Answers) -> str:
    """Recognises this version of an answer when it is imported again."""
    return text_id(submission.id, submission.updated, *map(dump, answers.values()))


def answer_row(
    where: Assignment, revision: int, source: Submission, answers: Answers, origin: str, reason: str | None
) -> Judgement:
    """A submission as an assignment's current answer."""
    return Judgement(
        where.number,
        revision,
        where.task,
        where.annotator,
        dump(answers),
        None,
        CURRENT,
        reason,
        origin,
        source.updated or None,
        source.seconds,
        source.account or None,
        source.id,
        fingerprint(source, answers),
    )


class Revisions:
    """One assignment's judgements, the oldest first, with changes that wait for `save`.

    `origin` says who made what is added. `doubt` is stored with an answer whose source can hide faults.
    """

    def __init__(
        self, assignment: Assignment, rows: list[Judgement], origin: str = Origin.HUMAN.value, doubt: str | None = None
    ) -> None:
        self.assignment, self.rows, self.stored = assignment, rows.copy(), rows
        self.origin, self.doubt = origin, doubt
        self.current = _current(rows)
        self.is_edit = self.current is not None
        self.answered = False  # a new answer has become the current one
        self.faults: list[Fault] = []  # of the submissions that came now

    def says(self, answers: Answers) -> bool:
        """Whether these are the current answers."""
        if self.current is None:
            return False
        return _as_json(orjson.loads(self.current.answers or "{}")) == _as_json(answers)

    def add_answer(self, source: Submission, answers: Answers, *, outdated: bool = False) -> None:
        """Add a version of the answer. Unless it is `outdated`, it becomes the current one."""
        row = answer_row(self.assignment, self._next_revision, source, answers, self.origin, self.doubt)
        if outdated:
            self.rows.append(row._replace(state=SUPERSEDED))
        else:
            self.supersede()
            self.rows.append(row)
            self.current, self.answered = row, True

    def add_fault(
        self, source: Submission, entered: str, fault: Fault, detail: str, own_account: str | None = None
    ) -> None:
        row = answer_row(self.assignment, self._next_revision, source, {}, self.origin, detail)
        mark = text_id(fault, source.id, entered)
        self.rows.append(
            row._replace(answers=None, entered=entered, state=fault.value, fingerprint=mark, own_account=own_account)
        )

    def supersede(self) -> None:
        if self.current:
            self.update(self.current._replace(state=SUPERSEDED))

    def refresh(self, source: Submission) -> None:
        """The same answer again may bring a later time, verification, or the news that no human made it."""
        if row := self.current:
            self.update(
                row._replace(
                    time=source.updated or row.time,
                    seconds=row.seconds if source.seconds is None else source.seconds,
                    reason=self.doubt if row.reason else None,
                    origin=row.origin if self.origin == Origin.HUMAN else self.origin,
                )
            )

    def update(self, changed: Judgement) -> None:
        self.rows = [changed if row.revision == changed.revision else row for row in self.rows]
        self.current = _current(self.rows)

    @property
    def _next_revision(self) -> int:
        return self.rows[-1].revision + 1 if self.rows else 1


def _current(rows: list[Judgement]) -> Judgement | None:
    for row in rows:
        if row.state == CURRENT:
            return row
    return None


def _as_json(answers: Answers) -> dict[str, str]:
    return {question: dump(answer) for question, answer in answers.items()}


def save(workspace: Workspace, changes: Iterable[Revisions], first_answers: Sequence[Judgement] = ()) -> int:
    """Write changed judgements, and the states that they give their assignments. Returns how many were vacated.

    `first_answers` are those of open assignments that have no other judgement.
    """
    added, updated = list(first_answers), list[Judgement]()
    done, vacated = [row.assignment for row in first_answers], 0
    for each in changes:
        assignment = each.assignment
        added += each.rows[len(each.stored) :]
        if each.stored:
            updated += [now for before, now in zip(each.stored, each.rows, strict=False) if now != before]
        if assignment.state == AssignmentState.SENT_BACK and _is_redone(workspace, assignment):
            continue
        if each.answered and each.current:
            done.append(assignment.number)
        elif each.faults and not each.current and assignment.state in _VACATED_BY_A_FAULT:
            state = AssignmentState.SKIPPED if Fault.SKIPPED in each.faults else AssignmentState.REJECTED
            assignments.set_state(workspace, assignment.assignment_id, state, each.faults[0])
            vacated += 1
    judgements.update_judgements(workspace, updated)
    judgements.add_judgements(workspace, added)
    assignments.mark_done(workspace, done)
    return vacated


def _is_redone(workspace: Workspace, first: Assignment) -> bool:
    """Whether work that was sent back has been answered as a newer assignment."""
    return any(
        (later.role, later.seat) == (first.role, first.seat)
        and later.number > first.number
        and later.state in (AssignmentState.DONE, AssignmentState.SENT_BACK)
        and later.void is None
        for later in assignments.of_item(workspace, first.task, first.item_id)
    )
