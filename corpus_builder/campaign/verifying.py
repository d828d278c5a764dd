"""Tasks with `keep`, which verify another task's work: what they send back, and what they let into a release."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from more_itertools import unique_everseen

from annotation.protocols import Protocol
from corpus_builder.campaign.decisions import DecidedItem, Decider, decisions
from corpus_builder.campaign.items import judged_work
from corpus_builder.campaign.tasks import load_protocol, task_settings
from corpus_builder.records import AssignmentState, DecisionStatus
from corpus_builder.workspace import Workspace, assignments, items, returned
from corpus_builder.workspace.decisions import Ballot, cached_tallies

REJECTED, UNVERIFIED = "rejected", "unverified"
_LONGEST_REASON = 1000  # characters of each verifier's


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
    """All that the verifiers who rejected the work have answered, without their names."""

    def in_words(ballot: Ballot) -> str:
        said = ((one, ballot.answers.get(one.name)) for one in verifier.questions)
        parts = [
            f"{one.prompt} {one.kind.in_words(one, answer)}" for one, answer in said if answer not in (None, "", [])
        ]
        return " · ".join(parts)[:_LONGEST_REASON]

    against = [ballot for ballot in verdict.ballots if not verifier.gives_sample(ballot.answers)]
    return "\n".join(unique_everseen(map(in_words, against or verdict.ballots)))


def verifiers_of(workspace: Workspace, task: str) -> list[Protocol]:
    """The tasks whose `keep` decides on this one's work, also those that have not begun."""
    named = [name for name, own in workspace.settings.tasks.items() if own.keep and own.items == task]
    return [load_protocol(workspace, name) for name in named if task_settings(workspace, name).raters != 0]


def verified(workspace: Workspace, task: str, found: Iterator[DecidedItem]) -> Iterator[DecidedItem]:
    """A task's decisions as a release has them: less the work that its verifiers rejected, or have yet to accept."""
    for verifier in verifiers_of(workspace, task):
        found = _sifted(workspace, verifier, found)
    return found


def _sifted(workspace: Workspace, verifier: Protocol, made: Iterable[DecidedItem]) -> Iterator[DecidedItem]:
    maker = load_protocol(workspace, verifier.unit)
    verdicts = {verdict.item_id: verdict.status for verdict in decisions(workspace, verifier.name)}
    for decision in made:
        if decision.status is DecisionStatus.DISPUTED:  # its settled labels would give a row, which nobody verifies
            yield replace(decision, withheld=decision.status.value)
        elif decision.withheld:
            yield decision
        else:
            yield _without(maker, decision, _failed(workspace, verifier, maker, decision, verdicts))


def _failed(
    workspace: Workspace,
    verifier: Protocol,
    maker: Protocol,
    decision: DecidedItem,
    verdicts: Mapping[str, DecisionStatus],
) -> dict[str, str]:
    """Why each answer that has not passed has not, by its assignment's id."""
    is_sample = bool(task_settings(workspace, verifier.name).sample)
    failed: dict[str, str] = {}
    for item_id, ballots in judged_work(workspace, verifier, maker, decision).items():
        verdict = verdicts.get(item_id)
        was_rejected = any(returned.returned_of_seat(workspace, decision.position, one.seat) for one in ballots)
        if verdict is DecisionStatus.KEPT or (verdict is None and is_sample and not was_rejected):
            continue
        why = REJECTED if verdict is DecisionStatus.NO_SAMPLE else UNVERIFIED
        failed |= {ballot.assignment_id: why for ballot in ballots}
    return failed


def _without(maker: Protocol, decision: DecidedItem, failed: Mapping[str, str]) -> DecidedItem:
    """Where every person's text is kept, the others' remain. An item with nothing left is withheld."""
    if not failed:
        return decision
    left = [ballot for ballot in decision.ballots if ballot.assignment_id not in failed]
    if not left:
        return replace(decision, withheld=UNVERIFIED if UNVERIFIED in failed.values() else REJECTED)
    again = maker.decide([ballot.answers for ballot in left])
    lists = [one.name for one in maker.questions if one.consensus == "all" and one.name in decision.labels]
    return replace(decision, ballots=left, labels=decision.labels | {name: again.get(name) for name in lists})


def verification_notices(workspace: Workspace, task: str) -> list[str]:
    """What verifying has done to a task's work."""
    notices = []
    for verifier in verifiers_of(workspace, task):
        name, counts = verifier.name, Counter[DecisionStatus]()
        for tally in cached_tallies(workspace, name):
            counts[tally.status] += tally.items
        scope = "a sample of the work" if task_settings(workspace, name).sample else "the work"
        notices.append(
            f"The task {name} verifies {scope} of {task}, and a release withholds what it rejects or has yet to "
            f"settle. It accepted {counts[DecisionStatus.KEPT]:,} and rejected {counts[DecisionStatus.NO_SAMPLE]:,}, "
            f"and sent {returned.count_returned(workspace, name):,} of those back to their authors."
        )
    return notices
