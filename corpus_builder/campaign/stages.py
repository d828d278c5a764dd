"""How far each added image has come through the tasks."""

from collections import defaultdict

from annotation.protocols.registry import BUILT_IN, protocol_class
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.tasks import started_tasks
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.added_images import added_images


def image_stages(workspace: Workspace) -> dict[str, tuple[str, dict[str, str]]]:
    """By image name: the last task that it has finished, or else "added", and its status in each task."""
    progress: dict[str, dict[str, str]] = {
        image.name: {} for image in added_images(workspace) if image.status == "ready"
    }
    started = started_tasks(workspace) if progress else []
    for task in dict.fromkeys([*(name for name in BUILT_IN if name in started), *started]):
        unit = protocol_class(task).unit
        if unit in ("sentence", "sample"):
            continue
        statuses = defaultdict(list)
        for decision in decisions(workspace, task):
            statuses[decision.item_id if unit == "image" else decision.content.get("image_id")].append(decision.status)
        for name in progress.keys() & statuses.keys():
            progress[name][task] = next((status for status in statuses[name] if status != "kept"), "kept")
    return {
        name: (next((task for task in reversed(tasks) if tasks[task] == "kept"), "added"), tasks)
        for name, tasks in progress.items()
    }
