"""Handing out what a task is owed, as one new batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from annotation.errors import InputError
from annotation.protocols import Protocol
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.guidelines import current_version
from corpus_builder.campaign.intake import draw, reconcile, take_up
from corpus_builder.campaign.planner import Planner
from corpus_builder.campaign.staffing import check_staffing, choose_pool
from corpus_builder.campaign.tasks import configured_protocol, load_protocol, raters_of, started_tasks, task_settings
from corpus_builder.campaign.units import unit_named
from corpus_builder.workspace import Workspace, assignments, items, people
from corpus_builder.workspace.batches import Batch, add_batch, batches
from corpus_builder.workspace.items import Item

Round = Literal["vote", "training", "adjudication", "audit"]


@dataclass(frozen=True)
class Handout:
    """What one call of `assign` added."""

    task: str
    batch: int | None  # None if nothing was owed
    items: int
    loads: dict[str, int]  # check items included
    checks: int
    unstaffed: int  # items that nobody in the pool may take
    notes: list[str] = field(default_factory=list)


def assign(
    workspace: Workspace,
    task: str = "best-match",
    annotators: Sequence[str] | None = None,
    *,
    limit: int | None = None,
    role: Round = "vote",
) -> Handout:
    """Assign new items and vacated seats. A second call finds nothing to add.

    `limit` is the number of items that the task has in this `role` in all, earlier batches included.
    """
    protocol = configured_protocol(workspace, task)
    if isinstance(annotators, str):
        annotators = annotators.split(",")
    if role in ("training", "audit") and limit is None:
        raise InputError(f"a batch for {role} needs a size", fix="Give it with --limit, such as --limit 20.")
    with workspace.bulk(), workspace.transaction():
        pool, gone = choose_pool(workspace, task, annotators)
        _check(workspace, protocol, pool, role)
        reconcile(workspace)
        number = len(batches(workspace, task)) + 1
        planner = Planner(workspace, protocol, pool, number, role)
        _ROUNDS[role](workspace, protocol, planner, limit)
        people.add_annotators(workspace, pool)
        if role in ("vote", "training"):
            people.add_to_pool(workspace, task, pool)
        if planner.loads:
            version = current_version(workspace, protocol)
            add_batch(workspace, Batch(task, number, version, protocol.setup, protocol.config()))
        elif number == 1:
            raise _nothing_to_start(protocol, planner)
    notes = [f"{name} has left or was voided, and gets no work." for name in gone]
    if planner.unstaffed:
        notes.append(
            f"{planner.unstaffed:,} items still need somebody who has not seen or written them. "
            "Add a person with --annotators."
        )
    loads = dict(sorted(planner.loads.items()))
    return Handout(task, number if loads else None, planner.items, loads, planner.checks, planner.unstaffed, notes)


def _check(workspace: Workspace, protocol: Protocol, pool: list[str], role: str) -> None:
    task, started = protocol.name, protocol.name in started_tasks(workspace)
    if role in ("adjudication", "audit") and not started:
        raise InputError(f"{task} has no votes yet, so there is nothing for {role}", fix="Export and import it first.")
    if not pool:
        raise InputError(
            f"{task} has no annotators", fix="Name them with --annotators, such as --annotators ann1,ann2."
        )
    if role == "vote" and not _stands_in(workspace, protocol, pool):
        check_staffing(workspace, protocol, pool)
    asked, asks = ([q.name for q in version.questions] for version in (load_protocol(workspace, task), protocol))
    if asked != asks:
        raise InputError(
            f"{task} began with the questions {asked}, and its settings now give {asks}",
            fix="Restore the settings, or begin again in another workspace.",
        )


def _stands_in(workspace: Workspace, protocol: Protocol, pool: list[str]) -> bool:
    """Whether a pool too small for a new item is only needed for vacated seats."""
    task, raters = protocol.name, raters_of(workspace, protocol.name)
    return (
        len(pool) < raters
        and any(items.short_of_raters(workspace, task, "vote", raters))
        and all(items.has_item(workspace, task, item.id) for item in unit_named(protocol.unit).items(workspace))
    )


def _nothing_to_start(protocol: Protocol, planner: Planner) -> InputError:
    if planner.unstaffed:
        return InputError(f"the annotators wrote all the items of {protocol.name}", fix="Name other people.")
    return InputError(f"there is nothing for {protocol.name} to judge yet", fix=unit_named(protocol.unit).supply)


def _votes(workspace: Workspace, protocol: Protocol, planner: Planner, limit: int | None) -> None:
    take_up(workspace, protocol, "vote", limit)
    raters = raters_of(workspace, protocol.name)
    for item in items.short_of_raters(workspace, protocol.name, "vote", raters):
        planner.fill(item, raters)
    planner.mix_in_checks(task_settings(workspace, protocol.name).check_share)


def _training(workspace: Workspace, protocol: Protocol, planner: Planner, limit: int | None) -> None:
    take_up(workspace, protocol, "training", limit)
    # Training items have a single seat that everybody shares, so all of them are short of two.
    for item in items.short_of_raters(workspace, protocol.name, "training", 2):
        planner.give_everyone(item)


def _adjudication(workspace: Workspace, protocol: Protocol, planner: Planner, limit: int | None) -> None:
    disputed = [
        decision
        for decision in decisions(workspace, protocol.name)
        if decision.status == "disputed" or decision.adjudicated
    ]
    for decision in disputed[:limit]:
        planner.fill(Item(decision.item_id, decision.content), 1, [ballot.answers for ballot in decision.ballots])


def _audit(workspace: Workspace, protocol: Protocol, planner: Planner, limit: int | None) -> None:
    begun = assignments.items_in_role(workspace, protocol.name, "audit")
    kept = [
        (decision.item_id not in begun, draw(workspace, "audit", decision.item_id), decision.item_id, decision.labels)
        for decision in decisions(workspace, protocol.name)
        if decision.status == "kept"
    ]
    for _, _, item_id, labels in sorted(kept)[:limit]:
        if item := items.find_item(workspace, protocol.name, item_id):
            planner.fill(item, 1, [labels])


_ROUNDS = {"vote": _votes, "training": _training, "adjudication": _adjudication, "audit": _audit}
