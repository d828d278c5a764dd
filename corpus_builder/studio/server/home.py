"""An annotator's home page, and the list of their own answers."""

from contextlib import suppress
from typing import NamedTuple

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue

from annotation.errors import InputError
from corpus_builder.campaign.outcomes import may_come_back
from corpus_builder.campaign.voting import voting_of
from corpus_builder.studio.server.pages import page
from corpus_builder.studio.server.pictures import addresses
from corpus_builder.studio.server.state import Audience, open_to, person, server, workspace
from corpus_builder.studio.server.work import work
from corpus_builder.workspace import entries, people, served
from corpus_builder.workspace.returned import is_on_its_way_back
from corpus_builder.workspace.workloads import progress_by_task

routes = Blueprint("home", __name__)

_PAGE_ENTRIES = 50


class OwnShare(NamedTuple):
    """One person's part of a task."""

    task: str
    title: str
    done: int
    left: int
    has_answers: bool  # that can be opened again
    paused: bool


class Listed(NamedTuple):
    """An answered or skipped item, with enough of it to be recognised."""

    key: str
    number: int
    text: str
    picture: str | None
    skipped: bool


def _shares() -> list[OwnShare]:
    mine, found = work(), []
    for task, (done, left) in progress_by_task(workspace(), mine.name).items():
        if done or left or entries.key_beside(workspace(), mine.name, task, None):
            has_answers = bool(entries.latest_entries(workspace(), mine.name, task, skip=0, limit=1))
            found.append(OwnShare(task, mine.title(task), done, left, has_answers, task in mine.paused))
    return found


def _more_may_come(task: str) -> bool:
    """Whether the server may yet hand this person a vacant seat, or a further vote on an item that others are at."""
    opened, name = workspace(), work().name
    if not opened.settings.studio.hand_out_minutes or people.annotators(opened, task).get(name):
        return False
    saves_votes = voting_of(opened, task).saves
    return name in people.pool_of(opened, task) and served.has_item_for(opened, task, name, unsettled=saves_votes)


def _may_come_back(shares: list[OwnShare]) -> bool:
    """Whether an answer of this person's has been sent back and is not here yet, or verifiers may still send one."""
    opened, name = workspace(), work().name
    tasks = [share.task for share in shares if not people.annotators(opened, share.task).get(name)]
    with suppress(InputError):  # a mistake in a verifying task's settings is for the manager to see
        return any(is_on_its_way_back(opened, task, name) or may_come_back(opened, task, name) for task in tasks)
    return False


@routes.get("/")
@open_to(Audience.LOGGED_IN)
def home() -> ResponseReturnValue:
    if person().name is None:
        return redirect("/manager/")
    if work().participant:
        return redirect("/study")
    shares, upcoming = _shares(), work().upcoming(None)
    ready, first = bool(upcoming), upcoming[0].task if upcoming else None
    checked = not ready and _may_come_back(shares)
    coming = not ready and any(_more_may_come(share.task) for share in shares)
    if coming:
        server().somebody_finished.set()
    return page("home.html", name=work().name, shares=shares, ready=ready, first=first, coming=coming, checked=checked)


@routes.get("/projects/")
@routes.get("/projects/<path:_rest>")
@open_to(Audience.LOGGED_IN)
def project(_rest: str = "") -> ResponseReturnValue:
    """People have links to Label Studio's projects from a workspace of format 2."""
    return redirect("/")


@routes.get("/answers")
@open_to(Audience.ANNOTATORS)
def answers() -> ResponseReturnValue:
    """A person's entries of a `task`, the latest first, less the `skip` latest."""
    mine, task = work(), request.args.get("task", "")
    total = entries.count_entries(workspace(), mine.name, task)
    if not total:
        return redirect("/")
    skip = min(max(request.args.get("skip", 0, type=int), 0), total - 1)
    latest = entries.latest_entries(workspace(), mine.name, task, skip, _PAGE_ENTRIES)
    listed = [_listed(key, total - skip - index, skipped) for index, (key, skipped) in enumerate(latest)]
    newer = max(skip - _PAGE_ENTRIES, 0) if skip else None
    older = skip + _PAGE_ENTRIES if skip + _PAGE_ENTRIES < total else None
    return page("answers.html", task=task, title=mine.title(task), listed=listed, newer=newer, older=older)


def _listed(key: str, number: int, skipped: bool) -> Listed:
    mine = work()
    assignment = mine.assignment(key)
    view, first = assignment.view, mine.pictures(assignment)[:1]
    text = " / ".join(str(view[name]) for name in mine.screen(assignment).protocol.texts if view.get(name))
    picture = addresses(mine.account, mine.hidden(first))(first[0]) if first else None
    return Listed(key, number, text, picture, skipped)
