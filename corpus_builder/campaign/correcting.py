"""Passing corrected cells on to the tasks that have taken their items up."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, Literal

from annotation.errors import InputError
from annotation.protocols import Protocol
from annotation.protocols.declared import require_kinds
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.records import AssignmentState, Item
from corpus_builder.workspace import Workspace, assignments, corrections, items
from corpus_builder.workspace.added_items import predicted_tasks
from corpus_builder.workspace.voids import void_for_good

Earlier = Literal["keep", "ask-again"]  # what becomes of the answers that were given before a correction


class Corrector:
    """Works within the caller's transaction, which a refusal rolls back."""

    def __init__(self, workspace: Workspace, item_set: str, earlier: Earlier | None) -> None:
        self._workspace, self._earlier = workspace, earlier
        self._protocol = cache(partial(load_protocol, workspace))
        tasks = dict.fromkeys([*items.tasks_with_items(workspace), *predicted_tasks(workspace)])
        self._tasks = [task for task in tasks if self._protocol(task).unit == item_set]
        self._voided: dict[str, list[str]] = defaultdict(list)  # assignments, by task
        self._made_anew: dict[str, list[str]] = defaultdict(list)  # items of which no answer is kept, by task
        self.handed_out: set[str] = set()  # the set's items of which a task shows a corrected cell
        self.answered: set[str] = set()  # those of them that had an answer

    def correct(self, item_id: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
        """Follow the change of one item of the set."""
        changed = {name for name in before if before[name] != after[name]}
        for first in self._tasks:
            if changed.intersection(self._protocol(first).columns) and not items.has_item(
                self._workspace, first, item_id
            ):
                self._made_anew[first].append(item_id)
            for task, item in self._resting_on(first, item_id):
                # A field of that name with another value is an earlier task's label.
                if shown := {name: after[name] for name in changed if item.content.get(name) == before[name]}:
                    self.handed_out.add(item_id)
                    if self._correct_in(self._protocol(task), item, shown):
                        self.answered.add(item_id)

    def finish(self) -> None:
        if self.answered and self._earlier is None:
            cause = (
                f"this changes what annotators saw, in items that have answers: {len(self.answered):,}, "
                f"such as {min(self.answered)!r}"
            )
            fix = "Add --keep-votes to let those answers stand, which the report and the card will say, or --ask-again."
            raise InputError(cause, fix=fix)
        for task, voided in self._voided.items():
            void_for_good(self._workspace, task, voided, corrections.CORRECTED)
        for task, ids in self._made_anew.items():
            corrections.forget_answers_about(self._workspace, task, ids)

    def _resting_on(self, task: str, item_id: str) -> Iterator[tuple[str, Item]]:
        """A task's copy of an item, and all that were built on it."""
        if item := items.find_item(self._workspace, task, item_id):
            yield task, item
            for later, built, _ in items.built_on(self._workspace, task, item_id):
                yield from self._resting_on(later, built)

    def _correct_in(self, protocol: Protocol, item: Item, cells: dict[str, Any]) -> bool:
        """Returns whether the item has an answer in this task."""
        require_kinds(protocol)  # only they know whether an answer still holds
        workspace, task, content = self._workspace, protocol.name, item.content | cells
        history = assignments.of_item(workspace, task, item.id)
        is_answered = any(one.state == AssignmentState.DONE and not one.void for one in history)
        marked = _marked(protocol).intersection(cells)
        self._check(protocol, item, cells, marked if is_answered else set())
        # An answer may still come from a page that is out. It is kept, unless it would point into another text.
        void = self._earlier == "ask-again" or bool(marked)
        corrections.correct_content(workspace, task, item.id, content, history, void)
        for one in history:
            if void:
                self._voided[task].append(one.assignment_id)
            elif one.state in (AssignmentState.OPEN, AssignmentState.ABANDONED):
                assignments.set_state(workspace, one.assignment_id, AssignmentState.RECALLED, corrections.CORRECTED)
        if void or not is_answered:
            self._made_anew[task].append(item.id)
        return is_answered

    def _check(self, protocol: Protocol, item: Item, cells: dict[str, Any], answered_in: set[str]) -> None:
        about = f"the item {item.id!r} has gone out in {protocol.name}"
        if lists := [name for name, cell in cells.items() if isinstance(cell, list)]:
            fix = "Take it out with `withdraw --item`, and add the corrected row under a new id."
            raise InputError(f"{about}, so its list of pictures in {lists[0]} cannot change", fix=fix)
        if reason := protocol.unfit(item.content | cells):
            fix = "Mend its row, or take it out with `withdraw --item`."
            raise InputError(f"{about}, and could not be shown any more, since {reason}", fix=fix)
        if answered_in and self._earlier == "keep":
            cause = f"{about}, and its answers point into {min(answered_in)}, so they cannot be kept"
            raise InputError(cause, fix="Give --ask-again in place of --keep-votes.")


def _marked(protocol: Protocol) -> set[str]:
    """The fields that answers point into."""
    pointing = (question for question in protocol.questions if question.kind.points_into_item)
    return {name for question in pointing for name in question.kind.fields(question)}
