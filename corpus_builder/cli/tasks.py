"""Commands that prepare a task's pages."""

from typing import Annotated

import typer

from annotation.wording import count
from corpus_builder.cli.campaign import TaskOption, UrlOption
from corpus_builder.cli.common import HERE, WorkspaceOption, new_app, next_step, progress_bars, quoted, say

app = new_app()


@app.command()
def preview(
    workspace: WorkspaceOption = HERE,
    task: TaskOption = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many items to show.")] = 5,
    url: UrlOption = None,
) -> None:
    """Check a task, and show its real page on a few items. Nothing is assigned."""
    from corpus_builder import studio
    from corpus_builder.campaign.advice import handing_out_step
    from corpus_builder.campaign.tasks import meant_task
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened, progress_bars() as progress:
        task = meant_task(opened, task)
        shown = studio.preview(opened, task, limit=limit, url=url, progress=progress)
        step = handing_out_step(opened, task, f"-w {quoted(workspace)}")
    say(f"{task} on {count(shown.items, 'item')}, for the manager's login. Answers there do not count.\n  {shown.url}")
    say(f"Its guidelines are in {shown.guidelines}. Edit them or the task, and preview again.")
    next_step(step)


@app.command()
def translate(workspace: WorkspaceOption = HERE) -> None:
    """Write the phrases of annotators' pages to a file, for you to translate or reword."""
    from corpus_builder.campaign.tasks import write_translations
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened:
        path = write_translations(opened)
    say(f"The phrases are in {path}. The setting page_language chooses the language.")
    next_step(f"edit that file, then corpus-builder preview -w {quoted(workspace)} --task TASK")
