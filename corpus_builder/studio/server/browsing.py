"""The manager's lists of items and of people, and the page of each."""

import math
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from flask import Blueprint, current_app, request

from annotation.errors import InputError, suggest
from annotation.fields import FieldType
from annotation.files.tables import cell_text
from annotation.protocols import Protocol
from corpus_builder.campaign.decisions import Decider
from corpus_builder.campaign.outcomes import CAPTIONS, as_cached, status_name
from corpus_builder.campaign.raters import known_annotator
from corpus_builder.campaign.tasks import load_protocol, started_tasks
from corpus_builder.campaign.verifying import verifiers_of
from corpus_builder.language import nfc
from corpus_builder.records import DecisionStatus
from corpus_builder.studio.server.concerns import concerns_by_task
from corpus_builder.studio.server.manager_pages import manager_page, refuse
from corpus_builder.studio.server.showing import shown_items
from corpus_builder.studio.server.state import server, workspace
from corpus_builder.workspace import items, people
from corpus_builder.workspace.browsing import ItemFilter, WantedLabel, found_at, selected
from corpus_builder.workspace.participants import participant_names
from corpus_builder.workspace.voids import voids
from corpus_builder.workspace.workloads import progress_by_task

routes = Blueprint("browsing", __name__, url_prefix="/manager")
routes.register_error_handler(InputError, refuse)

_Member = TypeVar("_Member")
_ITEMS, _ANSWERS, _PEOPLE = 25, 48, 100  # on a page
_COUNTED = 1000  # matches of a search beyond the page's own
_LONGEST_SEARCH = 200  # characters
STATUSES = {
    "kept": "kept",
    **CAPTIONS,
    "no_sample": "agreed on none",
    "disputed": "disputed",
    "flagged": "with flagged answers",
    "withdrawn": "withdrawn",
    "incomplete": "waiting for votes",
    "vacant": "with a vacant seat",
    "with_adjudicator": "with an adjudicator",
    "adjudicated": "adjudicated",
    "confirmed": "confirmed by the audit",
    "failed_audit": "rejected by the audit",
    "invalid": "with an invalid answer",
    "check": "used as a check",
    "training": "used in training",
    "retired": "retired",
}
routes.record(lambda state: state.app.jinja_env.globals.update(STATUSES=STATUSES))


class ListPage(NamedTuple, Generic[_Member]):
    members: Sequence[_Member]
    number: int
    last: int
    total: int


def _page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), 10**9)


def _paged(members: Sequence[_Member], size: int) -> ListPage[_Member]:
    last = max(math.ceil(len(members) / size), 1)
    number = min(_page_number(), last)
    return ListPage(members[(number - 1) * size : number * size], number, last, len(members))


def _protocol(tasks: Sequence[str]) -> Protocol:
    """Of the task that the address names, or else of the first."""
    task, started = request.args.get("task") or next(iter(tasks), ""), started_tasks(workspace())
    if task not in started:
        raise InputError(f"no work of {task!r} has been handed out", fix=suggest(task, started) if started else "")
    return load_protocol(workspace(), task)


def _labels(protocol: Protocol) -> dict[str, tuple[str, WantedLabel]]:
    """The labels that a list can be filtered by, each with its caption, under its name in an address."""
    found = {}
    for question in protocol.questions:
        if not question.kind.scale(question):
            continue
        prefix = f"{question.name}: " if len(protocol.questions) > 1 else ""
        for value in (*question.kind.classes(question), *question.choices):
            label = WantedLabel(question.name, value, question.consensus == "mean")
            found[f"{question.name}={cell_text(value)}"] = f"{prefix}{question.choices.get(value) or value}", label
    return found


def _statuses(protocol: Protocol) -> dict[str, str]:
    """Those that a task's items can have, with their captions."""
    names = {status_name(protocol, name) for name in STATUSES.keys() - CAPTIONS.keys()}
    if verifiers_of(workspace(), protocol.name):
        names = (names - {DecisionStatus.KEPT}) | CAPTIONS.keys()
    return {name: caption for name, caption in STATUSES.items() if name in names}


def _with_outcome(protocol: Protocol, outcome: str) -> list[int]:
    """The positions of the items that have this outcome: by their verifiers' verdicts, or as verdicts themselves."""
    verified = list(as_cached(workspace(), protocol.name))
    found = [position for each in verified if each.outcome == outcome for position in each.positions]
    for status in DecisionStatus:
        if status_name(protocol, status) == outcome and not (verified and status is DecisionStatus.KEPT):
            found += selected(workspace(), ItemFilter(protocol.name, status))
    return found


def _selection(protocol: Protocol, person: str = "") -> ItemFilter:
    asked, status = request.args, request.args.get("status", "")
    return ItemFilter(
        task=protocol.name,
        status=status,
        label=_labels(protocol).get(asked.get("label", ""), ("", None))[1],
        person=person or asked.get("person", ""),
        differ=bool(asked.get("differ")),
        text=nfc(asked.get("q", "").strip())[:_LONGEST_SEARCH],
        fields=[name for name, held in protocol.fields.items() if held is FieldType.TEXT],
        in_labels=any(question.kind.typed for question in protocol.questions),
        among=_with_outcome(protocol, status) if status in CAPTIONS else None,
    )


def _listing(tasks: Sequence[str], person: str = "") -> dict[str, Any]:
    """The values of item_list.html. A search stops counting soon after the page that it shows."""
    if not tasks:
        return {"chosen": None}
    protocol = _protocol(tasks)
    chosen = _selection(protocol, person)
    most = _page_number() * _ITEMS + _COUNTED if chosen.text else -1
    with workspace().snapshot():
        listed = _paged(selected(workspace(), chosen, most=most), _ITEMS)
        rows = shown_items(workspace(), protocol, listed.members)
    values = {"tasks": tasks, "labels": _labels(protocol), "names": people.annotators(workspace())}
    values |= {"statuses": _statuses(protocol)}
    return values | {"chosen": chosen, "listed": listed, "rows": rows, "has_more": listed.total == most}


@routes.get("/items")
def item_list() -> str:
    return manager_page("items.html", **_listing(started_tasks(workspace())))


@routes.get("/item")
def item_page() -> str:
    """The address keeps the filters of the list that led here, so that "Next" goes on in that list."""
    opened, protocol, item_id = workspace(), _protocol(()), request.args.get("id", "")
    with opened.snapshot():
        if not items.has_item(opened, protocol.name, item_id):
            raise InputError(f"{protocol.name} has handed out no item {item_id!r}", fix="Search for it under Items.")
        position = items.position_of(opened, protocol.name, item_id)
        (shown,) = shown_items(opened, protocol, [position])
        decision = next(Decider(opened, protocol.name, estimate=False).decisions([position]), None)
        related = list(shown.related())
        following = found_at(opened, selected(opened, _selection(protocol), after=position, most=1))
    return manager_page(
        "item.html",
        task=protocol.name,
        shown=shown,
        related=related,
        work=_paged(shown.in_order(), _ANSWERS),
        problems={ballot.assignment_id: ballot.problems for ballot in decision.ballots} if decision else {},
        following=next(iter(following), None),
    )


@routes.get("/people")
def person_list() -> str:
    survey = current_app.extensions["survey"].read()
    return manager_page(
        "people.html",
        survey=survey,
        listed=_paged(list(people.annotators(workspace())), _PEOPLE),
        barred={task: people.annotators(workspace(), task) for task in started_tasks(workspace())},
        worries=concerns_by_task(survey.value),
    )


@routes.get("/people/<name>")
def person_page(name: str) -> str:
    opened, survey, access = workspace(), current_app.extensions["survey"].read(), server().people.access
    name = known_annotator(opened, name)
    progress, is_participant = progress_by_task(opened, name), name in participant_names(opened)
    return manager_page(
        "person.html",
        name=name,
        survey=survey,
        worries=concerns_by_task(survey.value),
        link=access.link(name) if name in access.annotators and not is_participant else None,
        is_participant=is_participant,
        has_left=people.has_left(opened, name),
        barred={task: people.annotators(opened, task)[name] for task in progress},
        voids=[one for one in voids(opened).values() if one.standing and one.scope.annotator == name],
        **_listing(list(progress), name),
    )
