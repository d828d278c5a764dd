"""Merging exported tasks into the workspace, in the light of what was imported before."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from more_itertools import chunked

from annotation.labelstudio.accounts import OwnAccount
from annotation.labelstudio.exports import Submission
from annotation.labelstudio.screening import SECOND_ANSWER, Fault, Screened, screen
from annotation.protocols import Protocol
from annotation.protocols.base import Answers, View
from annotation.protocols.roles import Origin
from annotation.wording import count
from corpus_builder.campaign.arrivals import Arrival
from corpus_builder.campaign.reconciling import reconcile
from corpus_builder.campaign.recording import (
    WHY_UNCOUNTED,
    Revisions,
    answer_row,
    entered_in,
    fingerprint,
    save,
    submit_flags,
)
from corpus_builder.campaign.tasks import batch_protocols, started_tasks
from corpus_builder.records import AssignmentState
from corpus_builder.workspace import Workspace, assignments, judgements, withdrawals
from corpus_builder.workspace.judgements import CURRENT, SUPERSEDED, Judgement
from corpus_builder.workspace.votes import displaced_adjudications

UNVERIFIED = "unverified"  # the reason on an answer from JSON_MIN or CSV
_HIDDEN = (Fault.OVERWRITTEN, Fault.PREDICTION, Fault.SKIPPED)  # JSON_MIN and CSV can show these as sound answers
_OPEN = AssignmentState.OPEN
_NOT_HUMAN = (Origin.SIMULATED, Origin.MODEL)
_OTHERS = (Fault.FOREIGN, Fault.OVERWRITTEN)  # nothing in these is the annotator's word
_OWN = (Fault.SKIPPED, Fault.PREDICTION, Fault.INVALID)  # what its author can turn an answer into
_MOST_LISTED, _MOST_NAMED = 1000, 10


class Trust(NamedTuple):
    """What can be relied on in one file."""

    verified: bool  # it is a full export, which hides no fault
    owners: Mapping[str, OwnAccount]  # by annotator


class SetAside(NamedTuple):
    task: str
    item_id: str
    annotator: str
    reason: str  # the value of a `Fault` or an `Uncounted`
    detail: str


@dataclass
class ImportResult:
    """What an import changed."""

    new: int = 0
    edited: int = 0
    unchanged: int = 0
    flags: int = 0  # images newly flagged
    vacated: int = 0  # assignments that the next export hands out again
    retired: int = 0  # items that were built on answers which have changed
    set_aside: Counter[str] = field(default_factory=Counter)  # new submissions that are no vote, by reason
    listed: list[SetAside] = field(default_factory=list)  # the first thousand of those
    notes: list[str] = field(default_factory=list)

    def put_aside(self, entry: SetAside) -> None:
        self.set_aside[entry.reason] += 1
        if len(self.listed) < _MOST_LISTED:
            self.listed.append(entry)

    def summary(self) -> str:
        aside = ", ".join(f"{count:,} {reason}" for reason, count in sorted(self.set_aside.items()))
        counts = f"{count(self.new, 'new answer')}, {self.edited:,} edited, {self.unchanged:,} already imported"
        return counts + (f"; not counted: {aside}." if aside else ".")


class Import:
    """Merges the tasks of one import, a transaction at a time."""

    def __init__(self, workspace: Workspace, origin: Origin) -> None:
        self._workspace, self._origin, self._result = workspace, origin.value, ImportResult()
        self._answered: dict[int, bool] = {}  # the assignments with a fresh answer, and whether it is an edit
        self._unread: set[str] = set()
        self._displaced = {task: set(displaced_adjudications(workspace, task)) for task in started_tasks(workspace)}

    @cached_property
    def _protocols(self) -> Mapping[tuple[str, int], Protocol]:
        """Taken once the files are read, and so of every batch that they name."""
        return batch_protocols(self._workspace)

    def put_aside_unknown(self, task_id: str) -> None:
        self._result.put_aside(SetAside("", "", "", Fault.UNKNOWN.value, f"task {task_id} is not from this workspace"))

    def merge(self, page: Mapping[int, Arrival], files: Sequence[Trust]) -> None:
        """Screen and store what has arrived for these assignments.

        Most of it is one sound answer to open work. Only the rest has to be weighed against anything.
        """
        workspace, result, first_answers, changes = self._workspace, self._result, [], []
        with workspace.transaction():
            earlier, flagging = judgements.of_assignments(workspace, page), withdrawals.flagging_assignments(workspace)
            for assignment, view in assignments.with_views(workspace, page):
                number, protocol = assignment.number, self._protocols[assignment.task, assignment.batch]
                if not protocol.installed:
                    self._unread.add(assignment.task)
                    continue
                arrival = page[number]
                verified, owners = files[arrival.file]
                own = owners.get(assignment.annotator) or OwnAccount()
                origin = arrival.origin if arrival.origin in _NOT_HUMAN else self._origin
                doubt = None if verified else UNVERIFIED
                screened = [screen(submission, protocol, view, own=own) for submission in arrival.submissions]
                has_flags = assignment.assignment_id in flagging
                is_untouched = assignment.state == _OPEN and number not in earlier and not has_flags
                if is_untouched and (answers := _lone_answer(arrival, screened, protocol, view)):
                    first_answers.append(answer_row(assignment, 1, arrival.submissions[0], answers, origin, doubt))
                    self._answered.setdefault(number, False)
                else:
                    changes.append(Revisions(assignment, earlier[number], origin, doubt))
                    task = _TaskMerge(workspace, changes[-1], protocol, own, result)
                    task.take(arrival, screened, view, has_flags=has_flags)
            result.vacated += save(workspace, changes, first_answers)
        for each in changes:
            if each.answered and each.current:
                self._answered.setdefault(each.assignment.number, each.is_edit)

    def finish(self) -> ImportResult:
        """Only now is it known which fresh answers count: a later file may hold the one that replaces them."""
        result = self._result
        result.retired = reconcile(self._workspace)
        for numbers in chunked(self._answered, 10_000):
            causes = judgements.uncounted(self._workspace, numbers)
            lost = set()
            for key, where in assignments.find_assignments(self._workspace, causes).items():
                cause = causes[key]
                result.put_aside(
                    SetAside(where.task, where.item_id, where.annotator, cause.value, WHY_UNCOUNTED[cause])
                )
                lost.add(where.number)
            edits = [self._answered[number] for number in numbers if number not in lost]
            result.edited += sum(edits)
            result.new += len(edits) - sum(edits)
        result.notes += self._displacement_notes()
        for task in sorted(self._unread):
            result.notes.append(f"The task {task} is not installed. Install it, and import its answers again.")
        return result

    def _displacement_notes(self) -> Iterator[str]:
        for task, before in self._displaced.items():
            if ids := [item_id for item_id in displaced_adjudications(self._workspace, task) if item_id not in before]:
                more = " and others, which `status --json` lists" if ids[_MOST_NAMED:] else ""
                yield (
                    f"Adjudications in {task} that no longer count, since changed votes now settle their items: "
                    f"{len(ids):,} ({', '.join(ids[:_MOST_NAMED])}{more})."
                )


def _lone_answer(arrival: Arrival, screened: list[Screened], protocol: Protocol, view: View) -> Answers | None:
    """The answers, if a task has one submission, which is sound and flags nothing, and no prediction."""
    if len(screened) != 1 or arrival.predictions or protocol.flags(arrival.submissions[0].values, view):
        return None
    return screened[0].answers


def _made_as(row: Judgement, submission: Submission) -> bool:
    return (row.annotation, row.account) == (submission.id, submission.account)


def _same_version(row: Judgement, submission: Submission) -> bool:
    return bool(submission.id) and (row.annotation, row.time or "") == (submission.id, submission.updated)


class _TaskMerge:
    """Works out what one exported task changes in its assignment's judgements."""

    def __init__(
        self, workspace: Workspace, revisions: Revisions, protocol: Protocol, own: OwnAccount, result: ImportResult
    ) -> None:
        self._workspace, self._revisions, self._protocol = workspace, revisions, protocol
        self._own, self._result, self._verified = own, result, revisions.doubt is None

    def take(self, task: Arrival, found: list[Screened], view: View, *, has_flags: bool) -> None:
        """The annotator's first valid answer counts. What was imported earlier yields only to an edit or to proof."""
        revisions, sound = self._revisions, []
        for submission, screened in zip(task.submissions, found, strict=True):
            if screened.fault not in _OTHERS:
                if revisions.rows:
                    screened = self._known_fault(submission) or screened
                if screened.fault not in _OTHERS:
                    self._take_flags(submission, view, has_flags and self._verified and len(task.submissions) == 1)
            if screened.fault:
                self._reject(submission, screened.fault, screened.detail)
            else:
                sound.append((submission, screened.answers or {}))
        first = None
        if current := revisions.current:
            sound_first = [*(submission for submission, _ in sound), *task.submissions]
            first = next((each for each in sound_first if each.id == current.annotation), None)
        for submission, answers in sound:
            if first and not submission.is_version_of(first):
                self._reject(submission, Fault.DOUBLE, SECOND_ANSWER)
            else:
                first = submission
                self._accept(submission, answers)
        if not task.submissions:
            for number in task.drafts:
                self._set_aside(Submission(id=number), Fault.DRAFT, "a draft is not a submitted answer")
        for number in task.predictions:
            self._set_aside(Submission(id=number), Fault.PREDICTION, "a prediction is not a submitted answer")

    def _take_flags(self, submission: Submission, view: View, replaces: bool) -> None:
        """A submission's latest version says what is flagged. If it `replaces` earlier flags, it can take them back."""
        flags = self._protocol.flags(submission.values, view)
        if not flags and not replaces:
            return
        assignment, rows = self._revisions.assignment, self._revisions.rows
        known = max((row.time or "" for row in rows if row.annotation == submission.id), default="")
        if replaces and submission.updated > known:
            withdrawals.take_back_flags(self._workspace, assignment.assignment_id, but=dict(flags))
        if not submission.updated or submission.updated >= known:
            self._result.flags += submit_flags(self._workspace, assignment, dict(flags))

    def _known_fault(self, submission: Submission) -> Screened | None:
        """What a better informed import has found in this submission, and this file cannot show."""
        for row in self._revisions.rows:
            if row.answers is not None:
                continue
            if row.state == Fault.FOREIGN and row.own_account and not self._own.certain and _made_as(row, submission):
                return Screened(Fault.FOREIGN, row.reason or "")
            if row.state in _HIDDEN and not self._verified and _same_version(row, submission):
                return Screened(Fault(row.state), row.reason or "")
        return None

    def _accept(self, submission: Submission, answers: Answers) -> None:
        revisions = self._revisions
        current, mark = revisions.current, fingerprint(submission, answers)
        older = bool(current and submission.updated and submission.updated < (current.time or ""))
        if revisions.says(answers):
            self._result.unchanged += 1
            if not older:
                revisions.refresh(submission)
        elif any(row.fingerprint == mark and row.state != Fault.FOREIGN for row in revisions.rows):
            self._result.unchanged += 1
        elif older or self._taken_back(submission.id, submission.updated):
            revisions.add_answer(submission, answers, outdated=True)
            self._result.unchanged += 1
        else:
            revisions.add_answer(submission, answers)

    def _reject(self, submission: Submission, fault: Fault, detail: str) -> None:
        revisions = self._revisions
        revisions.faults.append(fault)
        is_new = self._set_aside(submission, fault, detail)
        self._retract(submission, fault)
        if fault in _OWN and revisions.current and self._takes_back(submission, revisions.current, is_new):
            revisions.supersede()

    def _takes_back(self, submission: Submission, answer: Judgement, is_new: bool) -> bool:
        """Whether this is a later version of an answer. Where a file has no times, the order of imports decides."""
        if not self._verified or not submission.id or submission.id != answer.annotation:
            return False
        return submission.updated > (answer.time or "") or (is_new and not submission.updated and not answer.time)

    def _taken_back(self, annotation: str, time: str | None) -> bool:
        """Whether an author has since turned this version of a submission into something that is no answer."""
        later = (row for row in self._revisions.rows if row.state in _OWN and row.annotation == annotation)
        return bool(annotation and time) and any((row.time or "") > (time or "") for row in later)

    def _retract(self, submission: Submission, fault: Fault) -> None:
        """An answer that was taken on trust proves to be none. The one before it counts again."""
        revisions = self._revisions
        answers = [row for row in revisions.rows if row.state in (CURRENT, SUPERSEDED)]
        if fault is Fault.FOREIGN:
            wrong = [row for row in answers if self._own.certain and _made_as(row, submission)]
        else:
            wrong = [row for row in answers if fault in _HIDDEN and row.reason and _same_version(row, submission)]
        for row in wrong:
            revisions.update(row._replace(state=fault.value))
        if wrong and not revisions.current:
            superseded = (row for row in revisions.rows if row.state == SUPERSEDED)
            if earlier := [row for row in superseded if not self._taken_back(row.annotation, row.time)]:
                latest = max(earlier, key=lambda row: (row.time or "", row.revision))
                revisions.update(latest._replace(state=CURRENT))

    def _set_aside(self, submission: Submission, fault: Fault, detail: str) -> bool:
        """Store and list a submission that is no answer, unless that was done before. Returns whether it is new."""
        revisions, entered, own = self._revisions, entered_in(submission, self._protocol), self._own.account
        known = [row for row in revisions.rows if (row.state, row.annotation) == (fault, submission.id)]
        if fault is Fault.FOREIGN:
            held = own == submission.account  # by an earlier import's word alone
            known = [row for row in known if _made_as(row, submission) and (held or row.own_account == own)]
        elif fault in (*_OWN, *_HIDDEN):
            known = [row for row in known if (row.time or "") >= submission.updated]
        if any(row.entered == entered for row in known):
            return False
        revisions.add_fault(submission, entered, fault, detail, own if fault is Fault.FOREIGN else None)
        where = revisions.assignment
        self._result.put_aside(SetAside(where.task, where.item_id, where.annotator, fault.value, detail))
        return True
