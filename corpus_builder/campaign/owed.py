"""Which task the next export should hand out."""

from annotation.protocols.registry import protocol_class
from corpus_builder.campaign.intake import has_new_items
from corpus_builder.campaign.tasks import raters_of, started_tasks
from corpus_builder.workspace import Workspace, items

_STAGES = ("classify", "describe", "relatedness", "entailment")


def short_task(workspace: Workspace) -> str | None:
    """The first task with a vacated seat."""
    for task in started_tasks(workspace):
        if any(items.short_of_raters(workspace, task, "vote", raters_of(workspace, task))):
            return task
    return None


def task_with_new_items(workspace: Workspace) -> str | None:
    """The first task with items that it has not taken up. A stage that the user has passed over is left out."""
    started = started_tasks(workspace)
    reached = max((_STAGES.index(task) for task in started if task in _STAGES), default=0)
    for task in dict.fromkeys([*started, "best-match", *_STAGES[reached:]]):
        if raters_of(workspace, task) and has_new_items(workspace, protocol_class(task)):
            return task
    return None
