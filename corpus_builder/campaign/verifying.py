"""Tasks with `keep`, which verify another task's work: what they send back, and what they let into a release."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from more_itertools import unique_everseen

from annotation.protocols import Protocol
from annotation.protocols.page import FROM_VERIFIERS
from annotation.wording import clip
from corpus_builder.campaign.decisions import DecidedItem, Decider, decisions
from corpus_builder.campaign.items import judged_work
from corpus_builder.campaign.tasks import load_protocol, task_settings
from corpus_builder.records import AssignmentState, DecisionStatus, WorkOutcome
from corpus_builder.workspace import Workspace, assignments, items, returned
from corpus_builder.workspace.decisions import Ballot

_LONGEST_REASON = 1000  # characters of each answer of a verifier's
_VERDICTS = {DecisionStatus.KEPT: WorkOutcome.ACCEPTED, DecisionStatus.NO_SAMPLE: WorkOutcome.REJECTED}

VerdictOf = Callable[[str, str], DecisionStatus | None]  # by a verifying task and its item, if it has that item


class Piece(NamedTuple):
    """What a verifying task judges as one item: a person's answer, or a label."""

    verifier: str
    item_id: str
    ballots: Sequence[Ballot]  # the votes that it stands for
    is_handed_out: bool
    outcome: WorkOutcome


def send_back_rejected(workspace: Workspace, verifier: Protocol, verdicts: Iterable[DecidedItem]) -> bool:
    """Return rejected answers to their authors, as often as `send_back` allows. True if any went back.

    A label on which several people agreed has no one author, and stays where it is.
    """
    most, any_went = task_settings(workspace, verifier.name).send_back, False
    rejected = [
        verdict
        for verdict in verdicts
        if verdict.status is DecisionStatus.NO_SAMPLE
        and not returned.returned_for(workspace, verifier.name, verdict.item_id)
    ]
    if not (rejected and most):
        return False
    decider = Decider(workspace, verifier.unit, estimate=False)
    # All are found before any goes back, since that leaves its item without a label.
    found = [(verdict, _authors_answer(workspace, verifier, decider, verdict)) for verdict in rejected]
    for verdict, answer in found:
        if answer and answer.state == AssignmentState.DONE:
            before = returned.returned_of_seat(workspace, answer.position, answer.seat)
            if len(before) < most and answer.number not in before:
                returned.add_returned(workspace, answer.number, verifier.name, verdict.item_id)
                reasons = _reasons(verifier, verdict)
                assignments.set_state(workspace, answer.assignment_id, AssignmentState.SENT_BACK, reasons)
                any_went = True
    return any_went


def _authors_answer(
    workspace: Workspace, verifier: Protocol, decider: Decider, verdict: DecidedItem
) -> assignments.Assignment | None:
    """The one person's assignment that a verdict is about, if it is about one."""
    item = items.find_item(workspace, verifier.name, verdict.item_id)
    assert item and item.parent
    for decision in decider.decisions([items.position_of(workspace, *item.parent)]):
        ballots = judged_work(workspace, verifier, decider.protocol, decision).get(item.id, ())
        if len(ballots) == 1:
            return assignments.find_assignment(workspace, ballots[0].assignment_id)
    return None


def _reasons(verifier: Protocol, verdict: DecidedItem) -> str:
    """What the verifiers who rejected the work have answered, without their names. Each answer has a line."""
    against = [ballot for ballot in verdict.ballots if not verifier.gives_sample(ballot.answers)]
    lines = (
        f"• {one.prompt} — {clip(one.kind.in_words(one, answer), _LONGEST_REASON)}"
        for one in verifier.questions
        for ballot in against or verdict.ballots
        if (answer := ballot.answers.get(one.name)) not in (None, "", [])
    )
    return "\n".join([FROM_VERIFIERS, *unique_everseen(lines)])


def verifiers_of(workspace: Workspace, task: str) -> list[str]:
    """The tasks whose `keep` decides on this one's work, also those that have not begun."""
    named = [name for name, own in workspace.settings.tasks.items() if own.keep and own.items == task]
    return [name for name in named if task_settings(workspace, name).raters != 0]


def verified(workspace: Workspace, task: str, found: Iterator[DecidedItem]) -> Iterator[DecidedItem]:
    """A task's decisions as a release has them: less the work that its verifiers rejected, or have yet to accept."""
    if not verifiers_of(workspace, task):
        return found
    verification = TaskVerification(workspace, task)
    return (verification.released(decision, verification.pieces(decision)) for decision in found)


class TaskVerification:
    """The one rule for what verdicts make of a task's decisions. Without `verdict_of`, they are derived afresh."""

    def __init__(self, workspace: Workspace, task: str, verdict_of: VerdictOf | None = None) -> None:
        fresh = cache(lambda name: {verdict.item_id: verdict.status for verdict in decisions(workspace, name)})
        self._workspace, self._verdict_of = workspace, verdict_of or (lambda name, item_id: fresh(name).get(item_id))
        self.maker = load_protocol(workspace, task)
        self.verifiers = [load_protocol(workspace, name) for name in verifiers_of(workspace, task)]
        self._sampling = {one.name for one in self.verifiers if task_settings(workspace, one.name).sample}

    def pieces(self, decision: DecidedItem) -> list[Piece]:
        """All that the verifiers have to judge of a decision, and how each piece stands."""
        found = []
        for verifier in self.verifiers:
            for item_id, ballots in judged_work(self._workspace, verifier, self.maker, decision).items():
                if verdict := self._verdict_of(verifier.name, item_id):
                    outcome = _VERDICTS.get(verdict, WorkOutcome.UNVERIFIED)
                elif verifier.name in self._sampling and not self._went_back(decision, ballots):
                    outcome = WorkOutcome.UNCHECKED
                else:
                    outcome = WorkOutcome.UNVERIFIED
                found.append(Piece(verifier.name, item_id, ballots, verdict is not None, outcome))
        return found

    def _went_back(self, decision: DecidedItem, ballots: Sequence[Ballot]) -> bool:
        return any(returned.returned_of_seat(self._workspace, decision.position, one.seat) for one in ballots)

    def released(self, decision: DecidedItem, pieces: Sequence[Piece]) -> DecidedItem:
        """Where every person's text is kept, the others' remain. An item with nothing left is withheld."""
        if decision.status is DecisionStatus.DISPUTED:  # its settled labels would give a row, which nobody verifies
            return replace(decision, withheld=decision.status.value)
        if not pieces:
            return decision
        accepted, rejected, waiting = (
            {ballot.assignment_id for piece in pieces if piece.outcome is outcome for ballot in piece.ballots}
            for outcome in (WorkOutcome.ACCEPTED, WorkOutcome.REJECTED, WorkOutcome.UNVERIFIED)
        )
        failed = rejected | waiting
        left = [ballot for ballot in decision.ballots if ballot.assignment_id not in failed]
        if not left:
            return replace(
                decision, withheld=(WorkOutcome.UNVERIFIED if waiting - rejected else WorkOutcome.REJECTED).value
            )
        labels = decision.labels
        if failed:
            again = self.maker.decide([ballot.answers for ballot in left])
            lists = [one.name for one in self.maker.questions if one.consensus == "all" and one.name in labels]
            labels = labels | {name: again.get(name) for name in lists}
        return replace(decision, ballots=left, labels=labels, is_accepted=bool(accepted - failed))
