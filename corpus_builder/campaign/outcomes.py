"""What has become of a task's items once its verifiers are heard, as `status`, the pages and the card count it.

The cache says which items stand alike with their verifiers. The release's own rule is then applied to one of each
kind, so the counts are those of a release, and cost no deciding of every item.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from annotation.protocols import Protocol
from annotation.protocols.roles import Role
from annotation.wording import count, inflect
from corpus_builder.campaign.decisions import DecidedItem, Decider, decisions
from corpus_builder.campaign.reconciling import is_reconciled
from corpus_builder.campaign.tasks import task_settings
from corpus_builder.campaign.verifying import Piece, TaskVerification, verifiers_of
from corpus_builder.records import DecisionStatus, WorkOutcome
from corpus_builder.workspace import Workspace, items, returned, verdicts

CAPTIONS: dict[str, str] = {
    WorkOutcome.ACCEPTED: "accepted",
    WorkOutcome.UNCHECKED: "kept without a verdict",
    WorkOutcome.REJECTED: "rejected",
    WorkOutcome.UNVERIFIED: "awaiting a verdict",
}


class Verified(NamedTuple):
    """Items that their own votes keep, and that stand alike with their verifiers."""

    positions: list[int]
    outcome: WorkOutcome
    left_out: int  # answers of each that a release drops, while it keeps the others'
    pieces: list[Piece]  # of the first


def verified_items(workspace: Workspace, task: str) -> list[Verified]:
    """From the cache if that is up to date, else derived afresh. There are none unless the task is verified."""
    if not verifiers_of(workspace, task):
        return []
    if is_reconciled(workspace):
        return list(as_cached(workspace, task))
    verification = TaskVerification(workspace, task)
    kept = (each for each in decisions(workspace, task) if each.status is DecisionStatus.KEPT)
    return [_verified(verification, each, [each.position]) for each in kept]


def as_cached(workspace: Workspace, task: str, positions: Sequence[int] | None = None) -> Iterator[Verified]:
    """By the cache as it is: of all the task's items, or of those at these positions."""
    if not (names := verifiers_of(workspace, task)):
        return
    verification = TaskVerification(workspace, task, partial(verdicts.cached_verdict, workspace))
    shown = {name for verifier in verification.verifiers for name in verifier.columns}
    asked = [question for question in verification.maker.questions if question.name in shown]
    groups = {group.positions[0]: group for group in verdicts.alike(workspace, task, names, asked, positions)}
    decider = Decider(workspace, task, estimate=False)
    for decision in decider.decisions(list(groups)):
        group = groups[decision.position]
        if decider.lacks_estimates:
            decision = replace(decision, status=DecisionStatus.KEPT, labels=group.labels)
        yield _verified(verification, decision, group.positions)


def _verified(verification: TaskVerification, decision: DecidedItem, positions: list[int]) -> Verified:
    pieces = verification.pieces(decision)
    after = verification.released(decision, pieces)
    outcome = WorkOutcome(after.withheld or (WorkOutcome.ACCEPTED if after.is_accepted else WorkOutcome.UNCHECKED))
    return Verified(positions, outcome, len(decision.ballots) - len(after.ballots), pieces)


def count_outcomes(found: Sequence[Verified]) -> Counter[str]:
    counts = Counter[str]()
    for each in found:
        counts[each.outcome] += len(each.positions)
    return counts


def status_name(protocol: Protocol, status: str) -> str:
    """What people call a decision's status. A verifying task accepts and rejects."""
    own = {DecisionStatus.KEPT.value: WorkOutcome.ACCEPTED, DecisionStatus.NO_SAMPLE.value: WorkOutcome.REJECTED}
    return str(own.get(status, status)) if protocol.keep else str(status)


def named_counts(protocol: Protocol, statuses: Mapping[str, int], found: Sequence[Verified]) -> dict[str, int]:
    """A task's items by what people call their status, with the kept ones divided by their verifiers' verdicts."""
    counts = count_outcomes(found)
    for status, number in statuses.items():
        if not (found and status == DecisionStatus.KEPT):
            counts[status_name(protocol, status)] += number
    order = [DecisionStatus.KEPT, *WorkOutcome, *DecisionStatus]
    return {name.value: counts[name] for name in order if counts[name]}


def verification_notices(workspace: Workspace, task: str, found: Sequence[Verified]) -> list[str]:
    """What verifying has done to a task's work, which `verified_items` has `found`."""
    names = verifiers_of(workspace, task)
    if not names:
        return []
    scopes = ((name, "a sample of the work" if task_settings(workspace, name).sample else "the work") for name in names)
    sentences = [f"The task {name} verifies {scope} of {task}." for name, scope in scopes]
    counts, captions = count_outcomes(found), CAPTIONS | {WorkOutcome.REJECTED: "rejected for good"}
    parts = [f"{counts[outcome]:,} {caption}" for outcome, caption in captions.items() if counts[outcome]]
    if away := returned.count_with_authors(workspace, task):
        parts.append(f"{away:,} back with {inflect(away, 'its author', 'their authors')}")
    if parts:
        sentences.append(f"Items: {', '.join(parts)}.")
    sentences.append("A release withholds what is rejected or awaits a verdict.")
    if left_out := sum(each.left_out * len(each.positions) for each in found):
        sentences.append(f"So it also leaves {count(left_out, 'answer')} out of the items that it holds.")
    if went := sum(returned.count_returned(workspace, name) for name in names):
        sentences.append(f"On the way, {count(went, 'answer')} went back to be mended.")
    return [" ".join(sentences)]


def may_come_back(workspace: Workspace, task: str, annotator: str) -> bool:
    """Whether a verdict that has yet to be given could send one of this person's answers back to them."""
    for verifier in verifiers_of(workspace, task):
        settings = task_settings(workspace, verifier)
        positions = returned.returnable(workspace, task, annotator, settings.send_back)
        if verdicts.any_incomplete(workspace, positions):  # it is verified once the other authors have answered
            return True
        has_room = items.count_items(workspace, verifier, Role.VOTE) < (settings.sample or math.inf)
        for each in as_cached(workspace, task, positions):
            for piece in each.pieces:
                is_open = piece.outcome is WorkOutcome.UNVERIFIED if piece.is_handed_out else has_room
                if is_open and piece.verifier == verifier and len(piece.ballots) == 1:
                    return True
    return False
