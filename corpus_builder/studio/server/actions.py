"""What the manager can do from a page. Each action is the library call that its command makes, with words for it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from werkzeug.datastructures import MultiDict

from annotation.errors import InputError
from annotation.files.paths import quoted
from annotation.kinds.several import MEMBERS_APART
from annotation.protocols.roles import Role
from annotation.wording import count
from corpus_builder.campaign import interventions, rulings
from corpus_builder.campaign.assigning import assign
from corpus_builder.campaign.forecasts import Forecast, forecast_hand_over, forecast_handout, forecast_void
from corpus_builder.campaign.raters import team_member
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.items import count_items

_ANSWER = "answer:"  # before a question's name, in a form
_MOST_DIGITS = 9


@dataclass(frozen=True)
class Action:
    title: str
    meaning: str
    call: Callable[[Workspace], Any]
    forecast: Callable[[Workspace], Forecast] | None = None  # of one that is too large to rehearse, and goes in steps
    can_be_undone: bool = False
    asks: str = ""  # the label of a text that is typed on confirming
    needs_text: bool = False
    invites: bool = False  # its person will need their link
    flags: str = "--refill"  # of the export that would send its work, and hand out no other
    fixed: Mapping[str, object] = field(default_factory=dict)  # form fields that make a repeat harmless


class Asked:
    """The fields of an action's form. While it is only `rehearsed`, something stands in for the typed text."""

    def __init__(self, workspace: Workspace, form: MultiDict[str, str], *, rehearsed: bool) -> None:
        self.workspace, self._form, self.undo = workspace, form, "undo" in form
        self.task, self.item, self.like = form.get("task") or None, form.get("item", ""), form.get("like") or None
        self.person, self.text = form.get("person", "").strip(), "…" if rehearsed else form.get("text", "").strip()

    def number(self, name: str = "number") -> int:
        given = self._form.get(name, "").strip()
        if not (given.isdecimal() and len(given) <= _MOST_DIGITS and int(given)):
            raise InputError(f"{given!r} is no number of items", fix="Give a whole number from 1, such as 20.")
        return int(given)

    def has(self, name: str) -> bool:
        return bool(self._form.get(name))

    @property
    def answers(self) -> dict[str, str]:
        cells = {key: MEMBERS_APART.join(given) for key, given in self._form.lists() if key.startswith(_ANSWER)}
        return {key.removeprefix(_ANSWER): cell for key, cell in cells.items() if cell}


def _handing_out(asked: Asked, **what: Any) -> tuple[Callable[[Workspace], Any], Callable[[Workspace], Forecast]]:
    """An action's call and its forecast."""
    return partial(assign, task=asked.task, **what), partial(forecast_handout, task=asked.task, **what)


def _void(asked: Asked) -> Action:
    batch = asked.number("batch") if asked.has("batch") else None
    scope: dict[str, Any] = {"task": asked.task, "batch": batch, "annotator": asked.person, "undo": asked.undo}
    call = partial(interventions.void, reason=asked.text, **scope)
    forecast = partial(forecast_void, reason=asked.text, **scope)
    if asked.undo:
        meaning = "Their answers count again, except where others have redone the work, and they can be given more."
        return Action(f"Undo the void of {asked.person}", meaning, call, forecast)
    title = f"Void {asked.person}'s work in {asked.task}" if asked.task else f"Remove {asked.person} from all tasks"
    meaning = (
        "Their answers stop counting, their seats fall vacant, and they get no more work. Nothing is deleted. "
        "The report and the card give agreement with and without these answers."
    )
    return Action(
        title, meaning, call, forecast, can_be_undone=True, asks="Your reason, for the history", needs_text=True
    )


def _hand_over(asked: Asked) -> Action:
    call = partial(interventions.hand_over, annotator=asked.person, undo=asked.undo)
    forecast = partial(forecast_hand_over, annotator=asked.person, undo=asked.undo)
    if asked.undo:
        meaning = "They can be given work again, vacant seats included."
        return Action(f"Let {asked.person} come back", meaning, call, forecast)
    meaning = "Their open work in all tasks falls vacant, and they get no more. What they have answered still counts."
    return Action(f"Hand over the work of {asked.person}", meaning, call, forecast, can_be_undone=True)


def _admit(asked: Asked) -> Action:
    call = partial(interventions.admit, annotator=asked.person, task=asked.task)
    if member := team_member(asked.workspace, asked.task or "", asked.person):
        meaning = f"{member} is on the team already. Capitals do not tell names apart, so give a newcomer another name."
        return Action(f"Show the link of {member}", meaning, call, invites=True)
    meaning = "They get a link, and a share of the work that is handed out from now on. Voided answers stay void."
    return Action(f"Add {asked.person} to {asked.task}", meaning, call, invites=True)


def _pause(asked: Asked) -> Action:
    call = partial(interventions.pause, task=asked.task, undo=asked.undo)
    if asked.undo:
        return Action(f"Resume {asked.task}", "People can answer again, and work can be handed out.", call)
    meaning = "Nothing is handed out, and this server takes no answers and tells people why. Their work waits."
    return Action(f"Pause {asked.task}", meaning, call, can_be_undone=True)


def _refill(asked: Asked) -> Action:
    calls = _handing_out(asked, refill=True)
    meaning = "They go to those of the team who have not met the items. No new item is taken up."
    return Action(f"Fill the vacant seats of {asked.task}", meaning, *calls)


def _more(asked: Asked) -> Action:
    more, out = asked.number(), count_items(asked.workspace, asked.task or "", Role.VOTE)
    limit = asked.number("limit") if asked.has("limit") else out + more
    meaning = f"The limit becomes {count(limit, 'item')}, and holds until you raise it. Vacant seats are filled too."
    calls = _handing_out(asked, limit=limit)
    return Action(f"Hand out {more:,} more of {asked.task}", meaning, *calls, fixed={"limit": limit})


def _adjudicate(asked: Asked) -> Action:
    calls = _handing_out(asked, annotators=[asked.person], role=Role.ADJUDICATION)
    meaning = "They get each disputed item that they have not met. Their answer settles what the votes leave open."
    flags = f"--adjudicate --annotators {quoted(asked.person)}"
    return Action(f"Send the disputes of {asked.task} to {asked.person}", meaning, *calls, invites=True, flags=flags)


def _audit(asked: Asked) -> Action:
    calls = _handing_out(asked, annotators=[asked.person], role=Role.AUDIT, limit=asked.number())
    meaning = f"The audit grows to {count(asked.number(), 'random label')} in all. It gives their error rate."
    flags = f"--audit --annotators {quoted(asked.person)} --limit {asked.number()}"
    return Action(f"Have {asked.person} audit {asked.task}", meaning, *calls, invites=True, flags=flags)


def _on_item(call: Callable[..., Any], asked: Asked) -> Callable[[Workspace], Any]:
    return partial(call, item_id=asked.item, answers=asked.answers, like=asked.like, task=asked.task, undo=asked.undo)


def _rule(asked: Asked) -> Action:
    call = _on_item(rulings.rule, asked)
    if asked.undo:
        return Action(f"Take back your ruling on {asked.item}", "Its votes and any adjudicator decide again.", call)
    if not asked.answers and not asked.like:
        raise InputError("no answer is chosen", fix="Choose one first.")
    meaning = "Your ruling settles what the votes leave open. You have seen them, so it is disclosed as yours."
    return Action(f"Rule on {asked.item}", meaning, call, can_be_undone=True)


def _check(asked: Asked) -> Action:
    call = _on_item(rulings.make_check, asked)
    if asked.undo:
        return Action(f"Stop using {asked.item} as a check", "Open checks on it are taken back.", call)
    meaning = "Later batches mix it in, unmarked, for people who have not met it. Its own labels do not change."
    return Action(f"Make {asked.item} a check", meaning, call, can_be_undone=True)


def _withdraw(asked: Asked) -> Action:
    unit = load_protocol(asked.workspace, asked.task or "").unit
    call = partial(interventions.withdraw_items, ids=asked.item, set=unit, reason=asked.text, undo=asked.undo)
    if asked.undo:
        return Action(f"Restore {asked.item}", "It can be handed out and released again.", call)
    meaning = "It stays out of tasks and releases, and open work on it is taken back. Its votes still enter agreement."
    return Action(f"Withdraw {asked.item}", meaning, call, can_be_undone=True, asks="Your reason, if you like")


def _answer_of(workspace: Workspace, asked: Asked) -> list[interventions.Flagged]:
    return interventions.flagged_answers(workspace, asked.task, items=[asked.item], annotator=asked.person)


def _send_back(asked: Asked) -> Action:
    if asked.undo:
        call = partial(interventions.undo_send_back, task=asked.task, items=[asked.item], annotator=asked.person)
        return Action(f"Let the answer of {asked.person} count again", "It does, unless they have corrected it.", call)
    return Action(
        f"Send {asked.item} back to {asked.person}",
        "Their answer stops counting. They get the item again, with your note, when vacant seats are next filled.",
        lambda workspace: interventions.send_back(workspace, _answer_of(workspace, asked), note=asked.text),
        can_be_undone=True,
        asks="Your note to them",
    )


def _accept(asked: Asked) -> Action:
    return Action(
        f"Accept the answer of {asked.person} to {asked.item}",
        "It counts, although it breaks the task's rules.",
        lambda workspace: interventions.accept_answers(workspace, _answer_of(workspace, asked)),
    )


ACTIONS: dict[str, Callable[[Asked], Action]] = {
    "void": _void,
    "hand-over": _hand_over,
    "admit": _admit,
    "pause": _pause,
    "refill": _refill,
    "more": _more,
    "adjudicate": _adjudicate,
    "audit": _audit,
    "rule": _rule,
    "check": _check,
    "withdraw": _withdraw,
    "send-back": _send_back,
    "accept": _accept,
}
# Whatever these do moves a figure or is disclosed. Another may matter without that, as a changed ruling does.
SHOWN_BY_FIGURES = {"pause", "send-back"}
