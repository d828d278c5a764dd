"""An item in the editor, just as one person had it, with what they entered there. The manager can change nothing."""

from typing import Any

from flask import Blueprint, Response, abort, url_for
from flask.typing import ResponseReturnValue

from annotation.protocols.roles import Role
from corpus_builder.records import AssignmentState
from corpus_builder.studio.server.pages import labelling_page
from corpus_builder.studio.server.pictures import addresses
from corpus_builder.studio.server.screens import Screen
from corpus_builder.studio.server.state import person, server, workspace
from corpus_builder.workspace.assignments import Assignment, find_assignment
from corpus_builder.workspace.entries import find_entry
from corpus_builder.workspace.withdrawals import withdrawn_images

routes = Blueprint("seen", __name__, url_prefix="/manager/seen")


def _given(key: str) -> tuple[Assignment, Screen]:
    given = find_assignment(workspace(), key) or abort(404)
    screen = server().screens.of(workspace(), given.task, given.batch, audit=given.role == Role.AUDIT)
    return (given, screen) if screen.protocol.installed else abort(404, "The task's package is not installed.")


@routes.get("/<key>")
def item_page(key: str) -> str:
    given, screen = _given(key)
    address, entry = addresses(person().account, withdrawn_images(workspace())), find_entry(workspace(), given)
    told = f"This is the page that {given.annotator} had. You can only look."
    if not entry and given.state == AssignmentState.DONE:
        told += " They answered elsewhere, so their answer is not filled in."
    item: dict[str, Any] = {
        "key": key,
        "task": given.task,
        "screen": screen.digest,
        "data": screen.data(given.view, address),
        "status": "seen",
        "result": entry.result if entry else None,
        "locked": told,
        "done": 0,
        "left": 0,
        "ahead": [],
        "hidden": [],
    }
    back = url_for("browsing.item_page", task=given.task, id=given.item_id)
    return labelling_page(screen, item, address, home=back, items_at="/manager/seen/", api="/manager/seen/api")


@routes.get("/api/items/<key>/script.js")
def task_script(key: str) -> Response:
    return Response(_given(key)[1].script, mimetype="text/javascript")


@routes.get("/api/items/<key>/state")
def unchanged(key: str) -> ResponseReturnValue:
    return {}
