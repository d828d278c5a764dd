"""What a manager does when things go wrong. No answer is deleted, and each step can be undone."""

import time
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from more_itertools import always_iterable

from annotation.errors import InputError
from corpus_builder.campaign.decisions import Decider, decisions
from corpus_builder.campaign.raters import choose_pool, known_annotator, spell_names
from corpus_builder.campaign.reconciling import reconcile
from corpus_builder.campaign.tasks import load_protocol, meant_task, own_tasks
from corpus_builder.campaign.votes import answer_text
from corpus_builder.language import nfc
from corpus_builder.records import AssignmentState, Withdrawal
from corpus_builder.workspace import Workspace, assignments, controls, judgements, people, withdrawals, withdrawn_items
from corpus_builder.workspace.batches import batches
from corpus_builder.workspace.items import has_item, position_of, tasks_with_items
from corpus_builder.workspace.participants import renew_claims
from corpus_builder.workspace.voids import Scope, add_void, lift_void


def void(
    workspace: Workspace,
    *,
    reason: str = "",
    task: str | None = None,
    batch: int | None = None,
    annotator: str | None = None,
    undo: bool = False,
) -> int:
    """Stop counting a batch, an annotator, or one person's part of a batch. Returns how many assignments changed.

    The next export hands their items out again. A person who is named gets no more work there, until `admit`.
    With `undo`, the void that named the same task, batch and annotator is lifted, and any other stays.
    The number is then of the assignments that count again: those that others have redone meanwhile do not.
    """
    scope = void_scope(workspace, reason, task, batch, annotator, undo)
    with workspace.transaction():
        changed = lift_void(workspace, scope) if undo else add_void(workspace, scope, reason)
    reconcile(workspace)
    return changed


def void_scope(
    workspace: Workspace, reason: str, task: str | None, batch: int | None, annotator: str | None, undo: bool
) -> Scope:
    """The work that the arguments of `void` name, once they are checked."""
    if batch is None and annotator is None:
        raise InputError("nothing is named to void", fix="Give --batch N, --annotator NAME, or both.")
    if not undo and not reason.strip():
        raise InputError("voiding needs a reason, which stays in the history", fix='Give it with --reason "...".')
    name = None if annotator is None else known_annotator(workspace, annotator)
    found = [each for each in batches(workspace, task) if batch in (None, each.number)]
    if not found:
        raise InputError("there is no such task or batch", fix="`corpus-builder status` lists them.")
    if batch is not None and len(found) > 1:
        raise InputError(f"{len(found)} tasks have a batch {batch}", fix="Name one with --task.")
    return Scope(task if batch is None else found[0].task, batch, name)


def hand_over(workspace: Workspace, annotator: str, *, undo: bool = False) -> int:
    """Free a leaver's open work for the next export, and return how much. What they have answered still counts.

    With `undo`, the person can be given work again.
    """
    name = known_annotator(workspace, annotator)
    with workspace.transaction():
        record_leaving(workspace, name, undo=undo)
        freed = 0 if undo else assignments.hand_over_open(workspace, name, "the annotator left")
    reconcile(workspace)
    return freed


def record_leaving(workspace: Workspace, name: str, *, undo: bool) -> None:
    """Note that a person has left, or with `undo` is back. Their work stays as it is."""
    people.set_left(workspace, name, None if undo else "left")


def admit(workspace: Workspace, annotator: str, *, task: str | None = None) -> str:
    """Add a person to a task, also one who has left or was voided. Returns their name. Voided answers stay void."""
    task = load_protocol(workspace, meant_task(workspace, task)).name
    choose_pool(workspace, task, [annotator])  # refuses a participant
    (name,) = spell_names(workspace, [annotator])
    with workspace.transaction():
        people.admit(workspace, task, name)
    return name


def pause(workspace: Workspace, *, task: str | None = None, undo: bool = False) -> list[str]:
    """Stop a task, or all tasks, or with `undo` let them go on. Returns those that this changed.

    Nothing is handed out, and the workspace's own server takes no answers and tells people why. Their work waits.
    """
    paused = controls.paused_tasks(workspace)
    if task is None:
        named = sorted(paused) if undo else own_tasks(workspace)
    else:
        named = [task if task in paused else load_protocol(workspace, task).name]
    changed = [name for name in named if (name in paused) == undo]
    with workspace.transaction():
        for name in changed:
            controls.set_paused(workspace, name, not undo)
            renew_claims(workspace, name, time.time())  # a pause is no idleness of theirs
    return changed


def withdraw_items(
    workspace: Workspace, ids: Iterable[str] | str, *, set: str | None = None, reason: str = "", undo: bool = False
) -> int:
    """Keep items out of all tasks and releases, and take back the open work on them. Returns how many that changed.

    Their votes stay, and still enter agreement. `set` is needed only if several sets have an item with that id.
    """
    units = {task: load_protocol(workspace, task).unit for task in tasks_with_items(workspace)}
    changed = 0
    with workspace.transaction():
        for item_id in dict.fromkeys(nfc(one.strip()) for one in always_iterable(ids)):
            holding = _sets_of(workspace, item_id, units, set)
            if undo:
                changed += max(withdrawn_items.remove(workspace, one, [item_id], Withdrawal.MANAGER) for one in holding)
            else:
                changed += max(
                    withdrawn_items.add(workspace, one, [item_id], Withdrawal.MANAGER, reason) for one in holding
                )
        withdrawn_items.pass_to_tuples(workspace)
        for task, unit in units.items():
            withdrawn_items.pass_on(workspace, task, unit)
    reconcile(workspace)
    return changed


def _sets_of(workspace: Workspace, item_id: str, units: Mapping[str, str], named: str | None) -> list[str]:
    """The sets that hold an item: one that the user added, or those that are built from the same answers."""
    added = withdrawn_items.sets_holding(workspace, item_id)
    found = sorted(added | {unit for task, unit in units.items() if has_item(workspace, task, item_id)})
    if named in found:
        return [named]
    if named or not found:
        where = f"the set {named!r}" if named else "this workspace"
        raise InputError(f"{where} has no item {item_id!r}", fix="`corpus-builder table decisions` lists the ids.")
    if len(added) > 1:
        raise InputError(f"{len(added)} sets have an item {item_id!r}", fix=f"Name one with --set: {', '.join(found)}.")
    return found


def withdraw_image(workspace: Workspace, image: str, *, reason: str = "withdrawn", undo: bool = False) -> str:
    """Keep an image, named by the start of its SHA-256, out of new tasks and releases. Returns its SHA-256."""
    found = withdrawals.images_starting(workspace, image.lower().removesuffix(".jpg")) if len(image) >= 6 else []
    if len(found) != 1:
        raise InputError(
            f"{image!r} names {'several images' if found else 'no image'} of this workspace",
            fix="Give at least six characters of its SHA-256, as `corpus-builder table flags` lists it.",
        )
    with workspace.transaction():
        if undo:
            withdrawals.restore(workspace, found[0])
        else:
            withdrawals.withdraw(workspace, found[0], reason)
    reconcile(workspace)
    return found[0]


class Flagged(NamedTuple):
    item_id: str
    annotator: str
    problems: list[str]
    answer: str
    assignment_id: str


def flagged_answers(
    workspace: Workspace, task: str | None = None, *, items: Collection[str] = (), annotator: str | None = None
) -> list[Flagged]:
    """The answers with problems, or all the answers to the named `items`."""
    task = load_protocol(workspace, meant_task(workspace, task)).name
    name = None if annotator is None else known_annotator(workspace, annotator)
    chosen = [position_of(workspace, task, one) for one in items if has_item(workspace, task, one)]
    found = [
        Flagged(
            decision.item_id,
            ballot.annotator,
            ballot.problems,
            " | ".join(map(answer_text, ballot.answers.values())),
            ballot.assignment_id,
        )
        for decision in (Decider(workspace, task).decisions(chosen) if items else decisions(workspace, task))
        for ballot in decision.ballots
        if (decision.item_id in items if items else ballot.problems) and name in (None, ballot.annotator)
    ]
    if lacking := set(items) - {answer.item_id for answer in found}:
        raise InputError(f"{min(lacking)!r} has no such answer in {task}", fix="`table judgements` lists the answers.")
    return found


def send_back(workspace: Workspace, answers: Collection[Flagged], *, note: str = "") -> int:
    """Have the next export return these answers to their authors. Returns how many items built on them are retired."""
    with workspace.transaction():
        for answer in answers:
            reason = note or ", ".join(answer.problems) or "please look again"
            assignments.set_state(workspace, answer.assignment_id, AssignmentState.SENT_BACK, reason)
    return reconcile(workspace)


def undo_send_back(
    workspace: Workspace, task: str | None = None, *, items: Collection[str] = (), annotator: str | None = None
) -> int:
    """Let answers that were sent back count again, unless they have been corrected. Returns how many."""
    name = None if annotator is None else known_annotator(workspace, annotator)
    task, restored = meant_task(workspace, task), 0
    with workspace.transaction():
        for old in sorted(assignments.sent_back(workspace, task), key=lambda old: -old.batch):
            if (items and old.item_id not in items) or name not in (None, old.annotator):
                continue
            others = assignments.of_item(workspace, task, old.item_id)
            later = [each for each in others if (each.role, each.seat) == (old.role, old.seat) and each.holds_seat]
            if all(each.state == AssignmentState.OPEN for each in later):
                for each in later:
                    assignments.set_state(
                        workspace, each.assignment_id, AssignmentState.RECALLED, "no longer sent back"
                    )
                assignments.set_state(workspace, old.assignment_id, AssignmentState.DONE)
                restored += 1
    reconcile(workspace)
    return restored


def accept_answers(workspace: Workspace, answers: Collection[Flagged]) -> int:
    """Let answers stand in spite of their problems, and return how many. An empty one cannot."""
    standing = [answer for answer in answers if answer.answer]
    with workspace.transaction():
        for answer in standing:
            judgements.waive(workspace, answer.assignment_id)
    reconcile(workspace)
    return len(standing)
