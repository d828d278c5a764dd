"""What a manager's action changes, found by comparing the campaign's figures before and after it.

An action is any library call that writes only to the workspace's database, with its other arguments bound:

    effect = rehearse(workspace, partial(void, annotator="ann3", reason="careless"))
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from corpus_builder.campaign.disclosures import disclosed_changes
from corpus_builder.campaign.raters import choose_pool
from corpus_builder.campaign.reconciling import catch_up, tallies
from corpus_builder.campaign.tasks import own_tasks, task_settings
from corpus_builder.campaign.verifying import verifiers_of
from corpus_builder.records import DecisionStatus
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.controls import item_limit, paused_tasks
from corpus_builder.workspace.corrections import count_corrections
from corpus_builder.workspace.items import check_items
from corpus_builder.workspace.participants import vacant_seats
from corpus_builder.workspace.withdrawals import withdrawn_images
from corpus_builder.workspace.workloads import workloads

_Result = TypeVar("_Result")
_ITEM_FIGURES = {
    DecisionStatus.KEPT: "items kept",
    DecisionStatus.NO_SAMPLE: "items agreed to give no sample",
    DecisionStatus.DISPUTED: "items disputed",
    DecisionStatus.INCOMPLETE: "items that wait for votes",
    DecisionStatus.FLAGGED: "items with flagged answers",
    DecisionStatus.WITHDRAWN: "items withdrawn",
}
Figures = dict[tuple[str, str], int | str]  # by task and name
_AT_FIRST = {"team": "nobody", "limit of items": "none", "state": "running"}  # and any other figure is 0


class Change(NamedTuple):
    """One figure, as `status` counts it. The task is empty for a figure of the whole workspace."""

    task: str
    what: str
    before: int | str
    after: int | str

    def __str__(self) -> str:
        before, after = (f"{value:,}" if isinstance(value, int) else value for value in self[2:])
        return f"{f'{self.task}: ' if self.task else ''}{self.what}: {before} → {after}"


@dataclass(frozen=True)
class Effect(Generic[_Result]):
    """What an action returned, and what it changed."""

    result: _Result
    changes: list[Change]
    disclosures: list[str]  # the sentences that status, report and card gain

    def lines(self) -> list[str]:
        return [*map(str, self.changes), *(f"Disclosed: {sentence}" for sentence in self.disclosures)]


def rehearse(workspace: Workspace, action: Callable[[Workspace], _Result]) -> Effect[_Result]:
    """What an action would do. It is done and then rolled back, and other writers wait for as long as that takes."""
    catch_up(workspace)
    with workspace.rehearsal():
        return carry_out(workspace, action)


def carry_out(
    workspace: Workspace, action: Callable[[Workspace], _Result], *, in_steps: bool = False
) -> Effect[_Result]:
    """Do an action, whole or not at all, and tell what it did.

    `in_steps` lets a long one commit as it goes, so that answers are saved meanwhile. The figures then include those.
    """
    catch_up(workspace)
    with nullcontext() if in_steps else workspace.transaction():
        before, said = figures(workspace), set(_disclosures(workspace))
        result = action(workspace)
        catch_up(workspace)
        after, disclosures = figures(workspace), [one for one in _disclosures(workspace) if one not in said]
    return Effect(result, changes_between(before, after), disclosures)


def changes_between(before: Figures, after: Figures) -> list[Change]:
    changes = []
    for task, name in after | before:
        usual = _AT_FIRST.get(name, 0)
        changes.append(Change(task, name, before.get((task, name), usual), after.get((task, name), usual)))
    return [change for change in changes if change.before != change.after]


def _disclosures(workspace: Workspace) -> list[str]:
    return [sentence for task in own_tasks(workspace) for sentence in disclosed_changes(workspace, task)]


def figures(workspace: Workspace) -> Figures:
    with workspace.snapshot():
        found: Figures = {(task, name): value for task in own_tasks(workspace) for name, value in _of(workspace, task)}
        return found | standing_figures(workspace)


def standing_figures(workspace: Workspace) -> Figures:
    """Those that take no counting of work."""
    found: Figures = {}
    for task in own_tasks(workspace):
        found[task, "team"] = ", ".join(choose_pool(workspace, task, None)[0]) or _AT_FIRST["team"]
        found[task, "limit of items"] = item_limit(workspace, task) or _AT_FIRST["limit of items"]
        found[task, "state"] = "paused" if task in paused_tasks(workspace) else _AT_FIRST["state"]
    return found | {("", "pictures withdrawn"): len(withdrawn_images(workspace))}


def item_figures(workspace: Workspace, task: str) -> dict[DecisionStatus, str]:
    """What the count of a task's items with each status is called. Where verifiers have the last word, none is kept."""
    names = _ITEM_FIGURES.copy()
    if task_settings(workspace, task).keep:
        names |= {DecisionStatus.KEPT: "items accepted", DecisionStatus.NO_SAMPLE: "items rejected"}
    if verifiers_of(workspace, task):
        names[DecisionStatus.KEPT] = "items answered, whatever their verdict"
    return names


def void_figure(workspace: Workspace, task: str) -> str:
    """What the count of a task's void assignments is called. It holds those that a correction has set aside."""
    return "assignments void or set aside" if count_corrections(workspace, task).asked_again else "assignments void"


def _of(workspace: Workspace, task: str) -> Iterator[tuple[str, int]]:
    counted, loads, owed = tallies(workspace, task), workloads(workspace, task), Counter[str]()
    for status, name in item_figures(workspace, task).items():
        yield name, sum(tally.items for tally in counted if tally.status is status)
    yield "items adjudicated", sum(tally.adjudicated for tally in counted)
    yield "items that serve as checks", len(check_items(workspace, task))
    yield "answers done", sum(load.done for load in loads)
    yield void_figure(workspace, task), sum(load.void for load in loads)
    yield "vacant seats", vacant_seats(workspace, task)
    for load in loads:
        owed[load.annotator] += load.open
    yield from ((f"open work of {name}", count) for name, count in sorted(owed.items()))
