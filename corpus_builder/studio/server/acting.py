"""Taking one of the manager's actions: a page says what it will change, and a confirmation does it, once."""

import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, abort, current_app, redirect, request
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue

from annotation.errors import InputError, ToolkitError
from annotation.files.paths import quoted
from corpus_builder.campaign.advice import export_command
from corpus_builder.campaign.assigning import Handout
from corpus_builder.campaign.effects import Change, Effect, carry_out, rehearse
from corpus_builder.campaign.raters import spell_names
from corpus_builder.studio.accounts import links
from corpus_builder.studio.routing import send
from corpus_builder.studio.server.actions import ACTIONS, SHOWN_BY_FIGURES, Action, Asked
from corpus_builder.studio.server.manager_pages import for_page, manager_page, refuse
from corpus_builder.studio.server.showing import Said, said_about
from corpus_builder.studio.server.state import server
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.controls import last_output
from corpus_builder.workspace.served import served_tasks
from corpus_builder.workspace.studio_projects import last_server

routes = Blueprint("acting", __name__, url_prefix="/manager/actions")
routes.register_error_handler(InputError, refuse)

_REMEMBERED = 200  # actions
_SCOPE = ("task", "person", "item")  # the fields that an undoing needs
_one_at_a_time = threading.Lock()


@dataclass
class ActionReport:
    """What an action would do, or has done, as a page tells it."""

    name: str
    title: str
    changes: list[Change]
    disclosures: list[str]
    notes: list[str]
    answers: list[Said]  # the labels after a ruling, or a check's known answers
    undo: dict[str, str] | None = None  # the fields of the form that undoes it
    links: dict[str, str] = field(default_factory=dict)
    command: str = ""  # that takes new work to people, if this server does not


@routes.record
def _set_up(state: BlueprintSetupState) -> None:
    state.app.extensions["outcomes"] = OrderedDict[str, ActionReport]()  # by the token of their confirmation


@routes.get("/<name>")
def question(name: str) -> str:
    with Workspace(server().root) as opened:
        asked = Asked(opened, request.args, rehearsed=True)
        action = (ACTIONS.get(name) or abort(404))(asked)
        if action.forecast:
            forecast = action.forecast(opened)
            outcome = ActionReport(name, action.title, forecast.changes, [], list(map(for_page, forecast.notes)), [])
            idle = forecast.is_idle
        else:
            outcome = _outcome(name, action, asked, rehearse(opened, action.call))
            idle = name in SHOWN_BY_FIGURES and not (outcome.changes or outcome.disclosures)
    fields = [*request.args.items(multi=True), *action.fixed.items(), ("token", secrets.token_hex(8))]
    return manager_page("confirm.html", action=action, outcome=outcome, fields=fields, undoing=asked.undo, idle=idle)


@routes.post("/<name>")
def confirmation(name: str) -> ResponseReturnValue:
    """A repeat of a confirmation waits for the first, and is then shown its outcome."""
    outcomes, token = current_app.extensions["outcomes"], request.form["token"]
    with _one_at_a_time:
        if token not in outcomes:
            outcomes[token] = _take(name)
            current_app.extensions["survey"].expire()
        if len(outcomes) > _REMEMBERED:
            outcomes.popitem(last=False)
    back = way_back()
    return redirect(f"{back}{'&' if '?' in back else '?'}{urlencode({'done': token})}", 303)


@routes.app_template_global()
def way_back() -> str:
    """The manager's page on which an action was begun."""
    back = request.values.get("back", "")
    return back if back.startswith("/manager/") and back.isprintable() else "/manager/"


def _take(name: str) -> ActionReport:
    with Workspace(server().root) as opened:
        asked = Asked(opened, request.form, rehearsed=False)
        action = (ACTIONS.get(name) or abort(404))(asked)
        effect = carry_out(opened, action.call, in_steps=bool(action.forecast))
        outcome = _outcome(name, action, asked, effect)
        if action.can_be_undone:
            outcome.undo = {key: request.form[key] for key in _SCOPE if key in request.form}
        try:
            if isinstance(effect.result, Handout):
                _deliver(opened, effect.result.task, action.flags, outcome)
            if action.invites and not outcome.command:
                (person,) = spell_names(opened, [asked.person])
                outcome.links[person] = links(opened, [person])[person]
        except (ToolkitError, OSError) as error:  # the change itself stands
            outcome.notes.append(f"The work could not be sent: {error}")
    return outcome


def _outcome(name: str, action: Action, asked: Asked, effect: Effect[Any]) -> ActionReport:
    result = effect.result
    told = [result.new_choices, *result.notes] if isinstance(result, Handout) else []
    notes = [for_page(note) for note in told if note]
    answers = said_about(asked.workspace, asked.task or "", asked.item, result) if isinstance(result, dict) else []
    return ActionReport(name, action.title, effect.changes, effect.disclosures, notes, answers)


def _deliver(opened: Workspace, task: str, flags: str, outcome: ActionReport) -> None:
    """Send new work as an export does. Where people work from files or on another server, give that export."""
    export = export_command(opened, task, f"-w {quoted(opened.root)}", flags)
    other = opened.settings.studio.url or (task not in served_tasks(opened) and last_server(opened))
    if last_output(opened):
        outcome.command = export
    elif other and "://" in other and other != server().people.access.url:
        outcome.command = f"{export} --url {quoted(other)}"
    else:
        outcome.notes += send(opened, task=task, url=server().people.access.url).warnings
