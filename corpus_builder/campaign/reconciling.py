"""Carrying a change through: to the votes that items want, the cached decisions, built items and open work.

The database marks the items that a change touches, so the cost follows the change and not the campaign's size. The one
exception is estimating labels from all of a task's votes, which therefore waits until somebody reads them.
Outside a transaction, the work is committed page by page, so that other writers get their turn.
"""

import sys
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import orjson
from more_itertools import chunked

from annotation.fields import pictures_in
from annotation.protocols import Protocol
from annotation.protocols.deciding import agreed_answers
from annotation.protocols.declared import traits_of
from corpus_builder.campaign.decisions import DecidedItem, Decider, decisions
from corpus_builder.campaign.estimates import needs_estimates
from corpus_builder.campaign.items import built_for, fields_of
from corpus_builder.campaign.takedown import covered
from corpus_builder.campaign.tasks import batch_protocols, load_protocol, raters_of, started_tasks, task_settings
from corpus_builder.campaign.verifying import send_back_rejected
from corpus_builder.campaign.voting import voting_of
from corpus_builder.language import text_id
from corpus_builder.records import AssignmentState
from corpus_builder.workspace import Workspace, assignments, items, withdrawals, withdrawn_items
from corpus_builder.workspace import decisions as stored
from corpus_builder.workspace.batches import TaskRecord, put_task_record, task_record
from corpus_builder.workspace.decisions import Cached, Tally
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.participants import vacant_seats
from corpus_builder.workspace.returned import returned_for
from corpus_builder.workspace.takedown import takedown_entries

_PAGE = 2000  # items a transaction


def reconcile(workspace: Workspace, task: str | None = None, *, estimate: bool = False) -> int:
    """Bring what is derived up to date, for all tasks or for one. Returns how many items were retired.

    Without `estimate`, labels are estimated only where another task's items are built on them.
    """
    started = started_tasks(workspace)
    waiting = [name for name in started if task in (None, name)]
    for name in waiting:
        register(workspace, load_protocol(workspace, name))
    _apply_flags(workspace)
    if takedown_has_changed(workspace):
        apply_takedown(workspace)
    retired = 0
    while waiting:
        changed = _decide_stale(workspace, waiting.pop(0), estimate)
        retired += sum(not is_live for _, is_live in changed)
        waiting += [name for name in {name for name, _ in changed} if name in started and name not in waiting]
    if withdrawals.withdrawn_images(workspace):
        with workspace.transaction():
            _recall(workspace, items.unvoted_items(workspace))  # no decision of theirs goes stale
    return retired


def reconcile_item(workspace: Workspace, task: str, position: int) -> None:
    """Carry through the change of one item's answers, at a cost that does not depend on the campaign's size."""
    with workspace.transaction():
        _apply_flags(workspace)
        decider = Decider(workspace, task, estimate=False)
        record, due = _records(workspace, decider.protocol)
        if record == due:  # else the whole task waits to be decided under its new settings
            changed = _decide_page(workspace, decider, [position])
            if decider.protocol.keep and changed:  # the author's item is open again
                _decide_stale(workspace, decider.protocol.unit, estimate=False)


def catch_up(workspace: Workspace) -> None:
    """For a reader of the cache: make the estimates that are due, and do what a killed command has left undone."""
    if not workspace.read_only and not is_reconciled(workspace):
        with workspace.bulk():
            reconcile(workspace, estimate=True)


def is_reconciled(workspace: Workspace) -> bool:
    """Whether the cache holds what deciding afresh would give."""
    for task in started_tasks(workspace):
        record, due = _records(workspace, load_protocol(workspace, task))
        if record != due or stored.stale_positions(workspace, task) or stored.due_estimates(workspace, task):
            return False
    return not withdrawals.unapplied(workspace) and not takedown_has_changed(workspace)


def tallies(workspace: Workspace, task: str) -> list[Tally]:
    """A task's items by status: from the cache if that is up to date, else derived afresh."""
    if is_reconciled(workspace):
        return stored.cached_tallies(workspace, task)
    counts = Counter((each.status, each.adjudicated, each.vacant) for each in decisions(workspace, task))
    return [
        Tally(status, count, count if adjudicated else 0, count if vacant else 0)
        for (status, adjudicated, vacant), count in counts.items()
    ]


def seats_to_fill(workspace: Workspace, task: str) -> int:
    """The votes that wait to be handed out: from the cache if that is up to date, else derived afresh."""
    if is_reconciled(workspace):
        return vacant_seats(workspace, task)
    return sum(each.wanted - each.held_seats for each in decisions(workspace, task) if each.vacant)


def register(workspace: Workspace, protocol: Protocol) -> None:
    """Store a task's declaration, and pass a change of its raters or its rules on to its items."""
    record, due = _records(workspace, protocol)
    if record == due:
        return
    task = protocol.name
    if record:
        with workspace.transaction():  # whatever the settings become, a killed run is then done again
            put_task_record(workspace, record._replace(decided_under=None))
    if not voting_of(workspace, task).saves:
        wanted = due.raters or 0
        for page in chunked(items.wanting_other(workspace, task, wanted), _PAGE):
            with workspace.transaction():
                items.store_wanted(workspace, [(wanted, position) for position in page])
    with workspace.transaction():
        put_task_record(workspace, due)
        if protocol.installed:
            stored.mark_task_stale(workspace, task)


def _records(workspace: Workspace, protocol: Protocol) -> tuple[TaskRecord | None, TaskRecord]:
    """The task's record as it is stored, and as it should be."""
    record, raters = task_record(workspace, protocol.name), raters_of(workspace, protocol.name)
    if record and not protocol.installed:  # once it is back, it decides anew whatever was decided without it
        return record, record._replace(raters=raters, decided_under="")
    declaration, voting = dump(traits_of(protocol)), repr(voting_of(workspace, protocol.name))
    classes: list[type] = [type(protocol), *(type(question.kind) for question in protocol.questions)]
    code = _code_digest(*classes)
    keeping = dump([protocol.keep, task_settings(workspace, protocol.name).send_back])
    digest = text_id(declaration, dump(protocol.setup), voting, keeping, code)
    return record, TaskRecord(protocol.name, protocol.chooses_candidate, declaration, raters, digest)


@cache
def _code_digest(*classes: type) -> str:
    """Stands for a task's own rule, which a plug-in can change in any line."""
    modules = dict.fromkeys(base.__module__ for each in classes for base in each.mro())
    files = [getattr(sys.modules.get(name), "__file__", None) for name in modules]
    return text_id(*(Path(file).read_bytes().hex() for file in files if file and Path(file).is_file()))


def _apply_flags(workspace: Workspace) -> None:
    """Take note of the pictures that were withdrawn or restored, in the decisions and the open work that hold them."""
    if not withdrawals.unapplied(workspace):
        return
    with workspace.transaction():
        pictures = withdrawals.unapplied(workspace)
        for task in started_tasks(workspace):
            fields = fields_of(workspace, load_protocol(workspace, task).unit)
            holding = [
                position
                for position, content in items.perhaps_naming(workspace, task, pictures)
                if not pictures.isdisjoint(pictures_in(orjson.loads(content), fields))
            ]
            stored.mark_stale(workspace, holding)
            _recall(workspace, holding)
        withdrawals.set_applied(workspace)


def takedown_has_changed(workspace: Workspace) -> bool:
    return takedown_entries(workspace) != withdrawn_items.applied_takedown(workspace)


def apply_takedown(workspace: Workspace, *beginning: Protocol) -> None:
    """Withdraw what the takedown list covers now, from the started tasks and from those that are `beginning`."""
    if not (entries := takedown_entries(workspace)) and not takedown_has_changed(workspace):
        return
    started = [load_protocol(workspace, task) for task in started_tasks(workspace)]
    protocols = list({protocol.name: protocol for protocol in (*started, *beginning)}.values())
    with workspace.snapshot():
        found = covered(workspace, protocols)
    with workspace.transaction():
        withdrawn_items.replace_takedown(workspace, entries, *found)
        for protocol in protocols:
            withdrawn_items.pass_on(workspace, protocol.name, protocol.unit)
            if found.candidates:
                holding = [position for position, _ in items.perhaps_naming(workspace, protocol.name, found.candidates)]
                _recall(workspace, holding, found.candidates)


def _decide_stale(workspace: Workspace, task: str, estimate: bool) -> list[tuple[str, bool]]:
    """Decide the items of a task that need it. Returns what `_follow` does."""
    has_stale = bool(stored.stale_positions(workspace, task))
    if not has_stale and not stored.due_estimates(workspace, task):
        return []
    protocol = load_protocol(workspace, task)
    estimated = needs_estimates(protocol, voting_of(workspace, task))
    estimate = estimate or not estimated or items.is_built_on(workspace, task) or bool(protocol.keep)
    if estimated and has_stale:
        with workspace.transaction():
            stored.add_due_estimates(workspace, task)
    with workspace.snapshot():
        changes, decider = stored.due_estimates(workspace, task), Decider(workspace, task, estimate=estimate)
        cached = stored.cached_estimates(workspace, task) if estimated and estimate else ()
        moved = [position for position, item_id, then in cached if then != decider.estimate_of(item_id)]
    with workspace.transaction():
        stored.mark_stale(workspace, moved)
    changed, page = [], [0]
    with workspace.in_steps() as give_way:
        while page:
            page = stored.stale_positions(workspace, task, after=page[-1], limit=_PAGE)
            changed += _decide_page(workspace, decider, page)
            if estimate and not page:
                stored.clear_due_estimates(workspace, task, changes)
            give_way()
    return changed


def _decide_page(workspace: Workspace, decider: Decider, positions: Sequence[int]) -> list[tuple[str, bool]]:
    """Cache fresh decisions about these items, and act on them.

    Returns what `_follow` does, and the task to which work was sent back, if any was.
    """
    task, is_built_on = decider.protocol.name, items.is_built_on(workspace, decider.protocol.name)
    decider.withdrawn = withdrawals.withdrawn_images(workspace)
    if decider.withdrawn:
        _recall(workspace, positions)
    elif not is_built_on and not decider.voting.saves:
        positions = stored.cache_unanswered(workspace, positions)
    page = list(decider.decisions(positions))
    items.store_wanted(workspace, [(each.wanted, each.position) for each in page if each.wanted != each.stored_wanted])
    stored.cache(workspace, [(each.position, _cached(decider, each)) for each in page])
    if decider.lacks_estimates:
        stored.add_due_estimates(workspace, task)
        return []
    changed = _follow(workspace, decider.protocol, page) if is_built_on else []
    if decider.protocol.keep and send_back_rejected(workspace, decider.protocol, page):
        changed.append((decider.protocol.unit, True))
    return changed


def _cached(decider: Decider, decision: DecidedItem) -> Cached:
    votes = [ballot.answers for ballot in decision.ballots]
    differ = bool(votes) and votes.count(votes[0]) < len(votes) and agreed_answers(decider.protocol, votes) is None
    flags = decision.adjudicated, decision.by_model, decision.vacant, differ, decision.audit
    return Cached(decision.status, dump(decision.labels), *flags, decider.estimate_of(decision.item_id))


def _follow(workspace: Workspace, maker: Protocol, page: list[DecidedItem]) -> list[tuple[str, bool]]:
    """Retire the items that these decisions no longer make, and revive those that they make again.

    Returns the task of each such item, and whether the item is now live.
    """
    changed, protocol_of = [], cache(lambda task: load_protocol(workspace, task))
    for decision in page:
        for task, item_id, was_live in items.built_on(workspace, maker.name, decision.item_id):
            is_live = any(item.id == item_id for item in built_for(workspace, protocol_of(task), maker, decision))
            is_live = is_live or bool(returned_for(workspace, task, item_id))  # a verdict outlives what it sent back
            if is_live != was_live:
                items.set_live(workspace, task, item_id, is_live)
                changed.append((task, is_live))
    return changed


def _recall(workspace: Workspace, positions: Sequence[int], listed: Collection[str] = ()) -> None:
    """Take back the open work on these items that shows a withdrawn picture, or a `listed` one."""
    owed, withdrawn = assignments.owed_on(workspace, positions), withdrawals.withdrawn_images(workspace).union(listed)
    protocols = batch_protocols(workspace) if owed else {}
    for each in owed:
        if not withdrawn.isdisjoint(protocols[each.task, each.batch].images(each.view)):
            assignments.set_state(workspace, each.assignment_id, AssignmentState.RECALLED, "it shows a withdrawn image")
