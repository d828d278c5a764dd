"""Keeping a task's items in step with their sources."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import islice

from annotation.protocols import Protocol
from annotation.protocols.registry import protocol_class
from corpus_builder.campaign.tasks import batch_protocols, started_tasks, task_settings
from corpus_builder.campaign.units import items_of, unit_named
from corpus_builder.language import text_id
from corpus_builder.workspace import Workspace, assignments, items
from corpus_builder.workspace.items import Item
from corpus_builder.workspace.withdrawals import withdrawn_images


def draw(workspace: Workspace, purpose: str, item_id: str) -> str:
    """An item's lot: the lowest N are a seeded sample, which a larger N extends."""
    return text_id(str(workspace.settings.seed), purpose, item_id)


def _new_items(workspace: Workspace, task: str, unit: str) -> Iterator[Item]:
    return (item for item in items_of(workspace, unit) if not items.has_item(workspace, task, item.id))


def _sample_size(workspace: Workspace, protocol: Protocol | type[Protocol]) -> int | None:
    return task_settings(workspace, protocol.name).sample or protocol.sample


def has_new_items(workspace: Workspace, protocol: type[Protocol]) -> bool:
    """Whether an export without a limit would take up more items."""
    task = protocol.name
    sample = _sample_size(workspace, protocol)
    room = not sample or items.count_items(workspace, task, "vote") < sample
    return room and any(_new_items(workspace, task, protocol.unit))


def take_up(workspace: Workspace, protocol: Protocol, purpose: str, limit: int | None) -> None:
    """Add new items to a task, until it has `limit` or its sample for this purpose."""
    task = protocol.name
    new: Iterable[Item] = _new_items(workspace, task, protocol.unit)
    sample = _sample_size(workspace, protocol) if purpose == "vote" else None
    if bounds := [bound for bound in (limit, sample) if bound is not None]:
        room = max(min(bounds) - items.count_items(workspace, task, purpose), 0)
        new = _sample(workspace, task, new, room) if sample else islice(new, room)
    items.add_items(workspace, task, new, purpose)


def _sample(workspace: Workspace, task: str, candidates: Iterable[Item], size: int) -> list[Item]:
    """Samples of a released test split come first, since results by match score are reported on it."""
    from corpus_builder.workspace.splits import stored_split

    test = stored_split(workspace, "test")
    return heapq.nsmallest(
        size, candidates, key=lambda item: (item.content.get("sentence_id") not in test, draw(workspace, task, item.id))
    )


def reconcile(workspace: Workspace) -> int:
    """Retire items whose ground has changed, and recall open work that shows a withdrawn image.

    Returns how many items were retired.
    """
    retired, started = 0, started_tasks(workspace)
    with workspace.transaction():
        for task in started:
            unit = unit_named(protocol_class(task).unit)
            if unit.built_on in started:
                retired += items.retire_all_but(workspace, task, {item.id for item in unit.items(workspace)})
        if withdrawn := withdrawn_images(workspace):
            protocols = batch_protocols(workspace)
            recalled = [
                owed.assignment_id
                for owed in assignments.all_owed(workspace)
                if not withdrawn.isdisjoint(protocols[owed.task, owed.batch].images(owed.view))
            ]
            for assignment_id in recalled:
                assignments.set_state(workspace, assignment_id, "recalled", "it shows a withdrawn image")
    return retired
