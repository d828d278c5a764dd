"""Commands that add the user's own items and candidates."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotation.errors import InputError, UnfinishedError
from annotation.files.options import AS_FOUND, ReadOptions
from annotation.wording import count
from corpus_builder.cli.common import (
    HERE,
    ImageFolder,
    JsonOption,
    WorkspaceOption,
    new_app,
    next_step,
    progress_bars,
    quoted,
    say,
    say_json,
    say_table,
    table_flags,
    warn,
)

if TYPE_CHECKING:
    from corpus_builder.items.updating import Updated

app = new_app()

PrivateHosts = Annotated[
    bool, typer.Option("--allow-private-hosts", help="Allow URLs on private and loopback addresses.")
]
_PATHS = "A relative path counts from the table's folder, or from --image-folder."


@app.command("add-items")
@table_flags
def add_items(
    table: Annotated[Path, typer.Argument(help="Any table, with an item on each row.")],
    workspace: WorkspaceOption = HERE,
    set: Annotated[str, typer.Option(help="The set's name, which a task gives as its `items`.")] = "items",
    id: Annotated[
        list[str] | None,
        typer.Option(help="The column of ids; repeat it for several. Default: id, or else a hash of the row."),
    ] = None,
    picture: Annotated[
        list[str] | None, typer.Option(help="A column of paths, URLs or embedded pictures. Repeat it for several.")
    ] = None,
    image_folder: ImageFolder = None,
    text: Annotated[list[str] | None, typer.Option(help="A column that stays text, though it names pictures.")] = None,
    group: Annotated[str | None, typer.Option(help="Items that are equal in this column share a split.")] = None,
    system: Annotated[
        str | None, typer.Option(help="The column that names each item's system. People get the systems evenly.")
    ] = None,
    input: Annotated[
        str | None, typer.Option(help="The column of what the systems were given. Default: the one that they share.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="First remove the set's items that were never handed out.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Change the items that have these ids, and add new columns.")
    ] = False,
    keep_votes: Annotated[
        bool, typer.Option("--keep-votes", help="With --update: answers to a changed item stand, which is disclosed.")
    ] = False,
    ask_again: Annotated[
        bool, typer.Option("--ask-again", help="With --update: answers to a changed item are set aside.")
    ] = False,
    allow_private_hosts: PrivateHosts = False,
    as_json: JsonOption = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Add a table's rows as items, for a task of your own."""
    from corpus_builder.campaign.advice import refill_step
    from corpus_builder.campaign.tasks import started_tasks
    from corpus_builder.items import tables
    from corpus_builder.workspace.folder import started

    if keep_votes and ask_again:
        raise InputError("answers are kept or asked again, not both", fix="Give one of --keep-votes and --ask-again.")
    where = f"-w {quoted(workspace)}"
    with started(workspace) as opened, progress_bars() as progress:
        added = tables.add_items(
            opened,
            table,
            set=set,
            id=id,
            pictures=picture or (),
            image_folder=image_folder,
            texts=text or (),
            group=group,
            system=system,
            input=input,
            replace=replace,
            update=update,
            earlier_votes="keep" if keep_votes else "ask-again" if ask_again else None,
            allow_private_hosts=allow_private_hosts or None,
            reading=reading,
            progress=progress,
        )
        declared = opened.settings.tasks.items()
        tasks = [name for name, task in declared if task.questions and (task.items or "items") == set]
        is_running = any(task in tasks for task in started_tasks(opened))
        step = is_running and (refill_step(opened, where) or f"corpus-builder status {where}")
    if as_json:
        say_json(asdict(added))
    else:
        if added.updated:
            _show_update(added.updated, ask_again)
        statuses = ", ".join(f"{count:,} {status}" for status, count in added.statuses.items())
        say(f"New rows: {added.added:,} of {added.rows:,}. The set {set} now has {statuses}, with these columns:")
        say_table(None, added.columns.items())
    for failure, number in added.failures.items():
        listing = f"`corpus-builder table items {where} --output status.csv` lists every row with its status."
        warn(f"Warning: items without a picture in {failure}: {number:,}. {listing}")
    end_unfinished(added.to_retry)
    if not added.statuses.get("ready"):
        raise InputError("no item has all its pictures", file=table, fix=_PATHS)
    preview = f"start corpus-builder studio {where}, and see the page with corpus-builder preview {where} --task"
    declare = f"declare a task under [tasks.NAME] in {workspace / 'corpus.toml'}. Then {preview} NAME"
    next_step(step or (f"{preview} {tasks[0]}" if tasks else declare), as_json=as_json)


def _show_update(updated: "Updated", ask_again: bool) -> None:
    say(f"Items changed: {updated.items:,}. New columns: {', '.join(updated.new_columns) or 'none'}.")
    if updated.handed_out:
        say(f"Changed items that people were given: {updated.handed_out:,}. Their open work is taken back.")
    if updated.answered:
        fate = "are set aside" if ask_again else "still count, and status, report and card say so"
        say(f"Items that had answers: {updated.answered:,}. Those {fate}.")


@app.command("add-tuples")
def add_tuples(
    column: Annotated[str, typer.Argument(help="The items' column with the texts or pictures to put on a scale.")],
    workspace: WorkspaceOption = HERE,
    items: Annotated[str, typer.Option(help="The set of those items.")] = "items",
    set: Annotated[str, typer.Option(help="The new set's name, which a task gives as its `items`.")] = "tuples",
    size: Annotated[int, typer.Option(help="Options in a tuple.")] = 4,
    times: Annotated[int, typer.Option(help="Tuples that each item is in. Raise it later to add some.")] = 8,
    seed: Annotated[int, typer.Option(help="The seed of the deal.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Deal a set's texts or pictures into balanced tuples, for best-worst scaling."""
    from corpus_builder.items import tuples
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened:
        added = tuples.add_tuples(opened, column, items=items, set=set, size=size, times=times, seed=seed)
        tasks = [name for name, task in opened.settings.tasks.items() if task.questions and task.items == set]
    if as_json:
        say_json(asdict(added))
    else:
        say(f"New tuples: {added.added:,}. The set {set} now has {added.tuples:,}, of {added.members:,} items.")
    if added.left_out:
        warn(f"Warning: items left out, as they are withdrawn or have nothing in {column}: {added.left_out:,}.")
    declare = (
        f'declare a task with items = "{set}" and a question of kind = "best-worst" in {workspace / "corpus.toml"}'
    )
    preview = f"start corpus-builder studio -w {quoted(workspace)}, and see the page with corpus-builder preview"
    next_step(f"{preview} -w {quoted(workspace)} --task {tasks[0]}" if tasks else declare, as_json=as_json)


@app.command("add-candidates")
@table_flags
def add_candidates(
    table: Annotated[
        Path, typer.Argument(help="A row for each candidate: sentence, image, and optional headline, system, score.")
    ],
    workspace: WorkspaceOption = HERE,
    sentence_column: Annotated[str | None, typer.Option(help="The column of sentences.")] = None,
    picture: Annotated[str | None, typer.Option(help="The column of paths, URLs or embedded pictures.")] = None,
    image_folder: ImageFolder = None,
    filter: Annotated[bool, typer.Option("--filter", help="Apply the crawl's filters to them.")] = False,
    allow_private_hosts: PrivateHosts = False,
    as_json: JsonOption = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Add your own pictures for each sentence, from retrieval or generators, for best-match."""
    from corpus_builder.campaign.advice import handing_out_step
    from corpus_builder.campaign.tasks import in_place_of
    from corpus_builder.cli.crawl import say_funnel
    from corpus_builder.items import candidates
    from corpus_builder.workspace.folder import started

    with started(workspace) as opened, progress_bars() as progress:
        added = candidates.add_candidates(
            opened,
            table,
            sentence_column=sentence_column,
            picture=picture,
            image_folder=image_folder,
            filter=filter,
            allow_private_hosts=allow_private_hosts or None,
            reading=reading,
            progress=progress,
        )
        step = handing_out_step(opened, in_place_of(opened, "best-match"), f"-w {quoted(workspace)}")
    if as_json:
        say_json(asdict(added))
    else:
        say(f"New rows: {added.added:,} of {added.rows:,}.")
        say_funnel(added.funnel)
    if added.left_out:
        warn(
            f"Warning: rows left out, as their sentence is unusable, handed out or crawled: {added.left_out:,}. "
            "`corpus-builder table sentences` has each one's status."
        )
    end_unfinished(added.to_retry)
    if not added.funnel.sentences["ready"]:
        fix = f"{_PATHS} `corpus-builder table candidates` has the reasons; see also crawl.min_candidates."
        raise InputError("no sentence has enough pictures to choose from", file=table, fix=fix)
    next_step(step, as_json=as_json)


def end_unfinished(to_retry: int) -> None:
    if to_retry:
        raise UnfinishedError(f"{count(to_retry, 'download')} failed for now. Run the same command again later.")
