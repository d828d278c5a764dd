"""Deleting a person's work from a campaign, with all that repeats what they wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import orjson

from annotation.errors import InputError
from annotation.files.tables import cell_text
from annotation.protocols import Protocol
from annotation.protocols.page import SENT_BACK
from annotation.protocols.roles import Role
from corpus_builder.campaign.items import items_of
from corpus_builder.campaign.raters import known_annotator
from corpus_builder.campaign.reconciling import reconcile
from corpus_builder.campaign.tasks import load_protocol, plain_context, started_tasks
from corpus_builder.records import MANAGER, AssignmentState
from corpus_builder.workspace import Workspace, assignments, erasure, items, judgements
from corpus_builder.workspace.assignments import Assignment
from corpus_builder.workspace.participants import participants
from corpus_builder.workspace.returned import returned_for
from corpus_builder.workspace.views import shown_part


@dataclass
class ErasedWork:
    answers: int = 0
    built_items: int = 0  # made of texts that they typed, and deleted with others' answers about them
    rulings: list[str] = field(default_factory=list)  # the items that they voted on, and that lose the manager's ruling
    texts: set[str] = field(default_factory=set)  # that they typed
    quoting: set[str] = field(default_factory=set)  # the ids of others' assignments that showed their answers
    tasks: set[str] = field(default_factory=set)  # that lose answers


def names_of(workspace: Workspace, who: str) -> list[str]:
    """The names of a person, who is given by one of them or by their Prolific id. A participant has one a study."""
    if not (joined := participants(workspace, participant_id=who.strip().lower())):
        name = known_annotator(workspace, who)
        ids = [one.participant_id for one in participants(workspace, name=name)]
        return names_of(workspace, ids[0]) if ids else [name]
    return [one.name for one in joined]


def words_for(workspace: Workspace, names: Sequence[str]) -> list[str]:
    """These names, and the ids that go with them."""
    joined = [one for name in names for one in participants(workspace, name=name)]
    return [*names, *(id for one in joined for id in (one.participant_id, one.session_id))]


def erase_work(workspace: Workspace, names: Sequence[str]) -> ErasedWork:
    """Delete every row that holds a person's name, ids, answers or times. Their seats fall vacant."""
    protocol_of, erased = cache(partial(load_protocol, workspace)), ErasedWork()
    with workspace.transaction():
        words = words_for(workspace, names)
        own = [
            one
            for task in started_tasks(workspace)
            for name in names
            for one in assignments.of_person(workspace, task, name)
        ]
        given, answered = judgements.of_assignments(workspace, [one.number for one in own]), []
        for one in own:
            if versions := [orjson.loads(row.answers) for row in given.get(one.number, ()) if row.answers]:
                answered.append(one)
                typed = [question.name for question in protocol_of(one.task).questions if question.kind.typed]
                erased.texts.update(filter(None, (cell_text(each.get(name)) for each in versions for name in typed)))
        erased.answers, erased.tasks = len(answered), {one.task for one in answered}
        with_models = erasure.tasks_with_models(workspace) if erased.texts else []
        of_others = {task: _built_without(workspace, task, erased.texts) for task in with_models}
        assignments.delete_assignments(workspace, [one.number for one in own])
        for one in answered:
            if one.role == Role.VOTE:
                erased.rulings += _drop_ruling(workspace, one)
                erased.quoting.update(_clear_views(workspace, one, protocol_of(one.task)))
            erased.quoting.update(_clear_reasons(workspace, one))
        reconcile(workspace)
        if erased.texts:
            for one in answered:
                for task, item_id in list(_built_of_texts(workspace, one.task, one.item_id, erased.texts)):
                    erasure.delete_item(workspace, task, item_id)
                    erased.built_items += 1
                    erased.tasks.add(task)
            for task, kept in of_others.items():
                erasure.forget_models_answers(workspace, task, but=kept)
        erasure.forget_texts(workspace, erased.texts)
        for name in names:
            erasure.forget_person(workspace, name, words)
        erasure.add_erasure(workspace, erased.tasks)
        reconcile(workspace)
    return erased


def _built_without(workspace: Workspace, task: str, texts: set[str]) -> list[str]:
    """The built items that a task is offered now, and that hold none of these texts.

    Of any other built item that has not gone out, only a hash is left, so a model's answer to it may quote anybody.
    """
    try:
        protocol = load_protocol(workspace, task)
        built = [item for item in items_of(workspace, protocol.unit, protocol.columns) if item.parent]
    except InputError:  # the task is no longer declared
        return []
    return [
        item.id for item in built if not any(isinstance(one, str) and one in texts for one in item.content.values())
    ]


def _drop_ruling(workspace: Workspace, vote: Assignment) -> list[str]:
    """The manager's ruling may be a copy of the vote. Returns the item's id, if it had one."""
    own = [one.number for one in assignments.of_item(workspace, vote.task, vote.item_id) if one.annotator == MANAGER]
    assignments.delete_assignments(workspace, own)
    return [vote.item_id] if own else []


def _clear_views(workspace: Workspace, vote: Assignment, protocol: Protocol) -> list[str]:
    """Take the vote out of adjudicators' views."""
    cleared = []
    for one in assignments.of_item(workspace, vote.task, vote.item_id):
        if one.role == Role.ADJUDICATION and any(asked.kind.points_into_item for asked in protocol.questions):
            content = orjson.loads(one.content)
            plain = protocol.view(content, plain_context(workspace)) or {}
            erasure.replace_view(workspace, one.number, shown_part(plain, content))
            if one.state == AssignmentState.OPEN:
                assignments.set_state(workspace, one.assignment_id, AssignmentState.RECALLED, "a vote was erased")
            cleared.append(one.assignment_id)
    return cleared


def _clear_reasons(workspace: Workspace, verdict: Assignment) -> list[str]:
    """Take a verifier's words out of the note with which an answer went back to its author."""
    cleared = []
    for answer in assignments.numbered(workspace, returned_for(workspace, verdict.task, verdict.item_id)):
        if answer.state == AssignmentState.SENT_BACK:
            assignments.set_state(workspace, answer.assignment_id, AssignmentState.SENT_BACK, erasure.ERASED)
        for later in assignments.of_item(workspace, answer.task, answer.item_id):
            if later.seat == answer.seat and SENT_BACK in later.view:
                view = later.view | {SENT_BACK: erasure.ERASED}
                erasure.replace_view(workspace, later.number, shown_part(view, orjson.loads(later.content)))
                cleared.append(later.assignment_id)
    return cleared


def _built_of_texts(workspace: Workspace, task: str, item_id: str, texts: set[str] | None) -> Iterator[tuple[str, str]]:
    """The retired items that rest on one and hold one of these texts, and all that rest on those. None takes all."""
    for later, built, is_live in items.built_on(workspace, task, item_id):
        item = items.find_item(workspace, later, built)
        cells = (cell for cell in (item.content.values() if item else ()) if isinstance(cell, str))
        goes = texts is None or (not is_live and not texts.isdisjoint(cells))
        yield from _built_of_texts(workspace, later, built, None if goes else texts)
        if goes:
            yield later, built
