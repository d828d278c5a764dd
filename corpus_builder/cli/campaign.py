"""Commands that hand out work and take answers back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotation.errors import InputError
from annotation.files.options import AS_FOUND, ReadOptions
from annotation.wording import count
from corpus_builder.cli.common import (
    HERE,
    MOST,
    WorkspaceOption,
    new_app,
    next_step,
    progress_bars,
    quoted,
    say,
    say_table,
    table_flags,
    warn,
)

if TYPE_CHECKING:
    from corpus_builder.campaign.assigning import Handout
    from corpus_builder.campaign.merging import ImportResult
    from corpus_builder.workspace import Workspace

app = new_app()

TaskOption = Annotated[
    str | None,
    typer.Option(
        help="Your own task, or best-match, match-score, classify, describe, relatedness, entailment or tree. "
        "Default: the workspace's only task."
    ),
]
UrlOption = Annotated[
    str | None, typer.Option(help="A Label Studio server; its token is read from LABEL_STUDIO_API_KEY.")
]
_MOST_SHOWN = 15


@app.command("export-labelstudio")
def export_labelstudio(
    workspace: WorkspaceOption = HERE,
    task: TaskOption = None,
    annotators: Annotated[
        list[str] | None, typer.Option(help="Names with commas between. Default: the task's setting, else as before.")
    ] = None,
    url: UrlOption = None,
    output: Annotated[Path | None, typer.Option(help="Write files to this folder, and use no server.")] = None,
    images: Annotated[
        str | None, typer.Option(help="How pictures reach the server: auto, upload, or the URL of their folder.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=MOST, help="Stop at this many items in all, earlier batches included.")
    ] = None,
    more: Annotated[
        int | None, typer.Option(min=1, max=MOST, help="Move the limit, to hand out this many new items.")
    ] = None,
    no_limit: Annotated[
        bool, typer.Option("--no-limit", help="Lift the limit that an earlier export set, and hand out all.")
    ] = False,
    refill: Annotated[bool, typer.Option("--refill", help="Fill vacant seats, and take no new item.")] = False,
    training: Annotated[
        bool, typer.Option("--training", help="The same --limit items for all; never counted.")
    ] = False,
    adjudicate: Annotated[bool, typer.Option("--adjudicate", help="Send disagreements to a third person.")] = False,
    audit: Annotated[bool, typer.Option("--audit", help="Send --limit kept items to a third person.")] = False,
    best_first: Annotated[
        bool, typer.Option("--best-first", help="Take the sentences with the best search scores first.")
    ] = False,
    min_score: Annotated[float | None, typer.Option(help="As --best-first, and stop at this score.")] = None,
) -> None:
    """Hand out new and vacated work, to a server or as files."""
    from corpus_builder import studio
    from corpus_builder.campaign.assigning import assign
    from corpus_builder.campaign.files import check_destination, export_files
    from corpus_builder.campaign.tasks import meant_task
    from corpus_builder.cli.studio import show_links, show_sent, show_study_links
    from corpus_builder.workspace import Workspace

    rounds = {"training": training, "adjudication": adjudicate, "audit": audit}
    chosen = [role for role, wanted in rounds.items() if wanted]
    if len(chosen) > 1:
        raise InputError("a batch has one purpose", fix="Give only one of --training, --adjudicate and --audit.")
    if url and output:
        raise InputError("tasks go to a server or to files, not both", fix="Give either --url or --output.")
    names = [name for listed in annotators or [] for name in listed.split(",") if name.strip()]
    with Workspace(workspace) as opened, progress_bars() as progress:
        task = meant_task(opened, task)
        if output:
            check_destination(opened, output, images)
        elif url or studio.remembered_url(opened):
            studio.check_server(opened, url=url)
        else:
            raise InputError(
                "there is nowhere to send the tasks",
                fix=f"Start `corpus-builder studio -w {quoted(workspace)}`, or give --url URL or --output DIR.",
            )
        role, linked = chosen[0] if chosen else "vote", _with_work_on_own_server(opened)
        handout = assign(
            opened,
            task,
            names,
            limit=limit,
            more=more,
            no_limit=no_limit,
            refill=refill,
            role=role,
            best_first=best_first,
            min_score=min_score,
        )
        _show_handout(handout)
        if handout.for_crowd is not None:
            studio.links(opened)  # settles the address, if the server has never run
            show_study_links(opened, {task: studio.study_links(opened)[task]})
            if not names:
                return next_step(f"keep `corpus-builder studio -w {quoted(workspace)}` running while people take part")
        if output:
            folders = export_files(opened, task, output, image_base_url=images, progress=progress)
            for packet, folder in folders:
                say(f"  {folder}  ({packet.open:,} open)")
            if not folders:
                return next_step(f"corpus-builder status -w {quoted(workspace)}")
            step = f"load each folder into Label Studio as {output / 'README.txt'} explains, then "
        else:
            show_sent(sent := studio.send(opened, task=task, url=url, images=images, progress=progress))
            if not sent.links:
                return next_step(f"corpus-builder status -w {quoted(workspace)}")
            if sent.managed:
                working = {link.annotator for link in sent.links}
                links = {name: link for name, link in studio.links(opened).items() if name in working}
                return show_links(links, known=linked)
            step = "send each person their link, then "
    return next_step(f"{step}corpus-builder import-labelstudio -w {quoted(workspace)}{' FILE...' if output else ''}")


def _with_work_on_own_server(opened: "Workspace") -> set[str]:
    from corpus_builder.workspace.served import served_tasks
    from corpus_builder.workspace.workloads import workloads

    return {load.annotator for task in served_tasks(opened) for load in workloads(opened, task)}


def _show_handout(handout: "Handout") -> None:
    if handout.for_crowd is not None:
        say(f"{handout.task}: {count(handout.for_crowd, 'vote waits', 'votes wait')} for participants.")
    elif handout.batch is None and not handout.new_choices:
        say(f"{handout.task}: nothing new to hand out.")
    if handout.batch is not None:
        checks = f", with {count(handout.checks, 'check task')} mixed in" if handout.checks else ""
        items = count(handout.items, "item")
        say(f"{handout.task}, batch {handout.batch}: {items}{checks}.")
        say_table(["annotator", "tasks"], handout.loads.items())
    if handout.new_choices:
        say(f"{handout.task}: {handout.new_choices}")
    if handout.limit is not None:
        say(f"The limit of {count(handout.limit, 'item')} holds until you move it with --limit, --more or --no-limit.")
    for note in handout.notes:
        warn(f"Warning: {note}")


@app.command("import-labelstudio")
@table_flags
def import_labelstudio(
    files: Annotated[list[Path] | None, typer.Argument(help="JSON exports, or a folder of them.")] = None,
    workspace: WorkspaceOption = HERE,
    url: UrlOption = None,
    account: Annotated[
        list[str] | None, typer.Option(help="NAME=ID: an annotator's user id in these files, if it cannot be inferred.")
    ] = None,
    origin: Annotated[
        str, typer.Option(help="Who made the answers in these files: human, simulated or model.")
    ] = "human",
    accept_unverified: Annotated[
        bool, typer.Option("--accept-unverified", help="Read JSON_MIN and CSV, which hide skips and overwrites.")
    ] = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Record annotators' answers, from a server or from exported files."""
    from corpus_builder import studio
    from corpus_builder.campaign.advice import export_command
    from corpus_builder.campaign.raters import known_annotator
    from corpus_builder.campaign.receiving import import_answers
    from corpus_builder.cli.studio import show_fetched
    from corpus_builder.workspace import Workspace

    if files and url:
        raise InputError("answers come from a server or from files, not both", fix="Give either --url or FILE...")
    if not files and (account or origin != "human" or accept_unverified):
        raise InputError("--account, --origin and --accept-unverified apply to files", fix="Name the exported files.")
    lost: list[str] = []
    with Workspace(workspace) as opened, progress_bars() as progress:
        if files:
            stated = [pair.rpartition("=") for pair in account or []]
            if not all(name and number for name, _, number in stated):
                raise InputError("--account needs a name and a user id", fix="Write it as --account ann1=7.")
            accounts = {known_annotator(opened, name): number.strip() for name, _, number in stated} or None
            result = import_answers(
                opened,
                files,
                accounts=accounts,
                origin=origin,
                accept_unverified=accept_unverified,
                reading=reading,
                progress=progress,
            )
        elif _saves_as_given(opened, url):
            say("The workspace's own server saves answers as they are given, so there is nothing to import.")
            next_step(f"corpus-builder status -w {quoted(workspace)}")
            return
        elif url or studio.remembered_url(opened):
            fetched = studio.fetch(opened, url=url, progress=progress)
            show_fetched(fetched)
            result, lost = fetched.result, fetched.deleted
        else:
            raise InputError("there is nothing to import from", fix="Name the exported files, or give --url URL.")
        _show_import(result)
        if files and result.set_aside["foreign"]:
            say("If an annotator's account was misjudged, import again with --account NAME=ID.")
        if lost:
            again = export_command(opened, "TASK", f"-w {quoted(workspace)}", "--refill")
            next_step(f"{again} (sends the lost work again)")
        elif result.vacated or result.retired or result.flags:
            export_next(opened, workspace)
        elif result.new or result.edited or result.unchanged:
            next_step(f"agreement report -w {quoted(workspace)}")
        else:
            next_step(f"corpus-builder status -w {quoted(workspace)}")


def export_next(opened: "Workspace", workspace: Path) -> None:
    """Name the export that hands out what is owed, if anything is."""
    from corpus_builder.campaign.advice import refill_step

    where = f"-w {quoted(workspace)}"
    next_step(refill_step(opened, where) or f"corpus-builder status {where}")


def _saves_as_given(workspace: "Workspace", url: str | None) -> bool:
    from corpus_builder.studio.routing import own_server
    from corpus_builder.workspace.studio_projects import old_server_records

    return bool(own_server(workspace, url)) and not old_server_records(workspace)


def _show_import(result: "ImportResult") -> None:
    say(result.summary())
    for entry in result.listed[:_MOST_SHOWN]:
        say(f"  {entry.reason}: {' '.join(filter(None, entry[:3]))} ({entry.detail})")
    if result.set_aside.total() > _MOST_SHOWN:
        say("  `corpus-builder table judgements --history` lists them all.")
    if result.flags:
        say(f"Withdrew {count(result.flags, 'flagged image')}; see `corpus-builder table flags`.")
    if result.retired:
        say(f"{count(result.retired, 'item')} built on answers that have changed had to be reopened.")
    for note in result.notes:
        warn(f"Warning: {note}")


@app.command("add-pairs")
@table_flags
def add_pairs(
    table: Annotated[Path, typer.Argument(help="A table with the columns sentence_a and sentence_b.")],
    workspace: WorkspaceOption = HERE,
    a_column: Annotated[str | None, typer.Option(help="The column of the first sentence.")] = None,
    b_column: Annotated[str | None, typer.Option(help="The column of the second sentence.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Take only the first N rows.")] = None,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Add sentence pairs for the relatedness and entailment tasks."""
    from corpus_builder.campaign.advice import handing_out_step
    from corpus_builder.campaign.tasks import in_place_of
    from corpus_builder.items import pairs
    from corpus_builder.workspace.folder import started

    with started(workspace) as opened, progress_bars() as progress:
        added = pairs.add_pairs(
            opened, table, a_column=a_column, b_column=b_column, limit=limit, reading=reading, progress=progress
        )
        step = handing_out_step(opened, in_place_of(opened, "relatedness"), f"-w {quoted(workspace)}")
    repeats, there = count(added.duplicates, "repeat"), count(added.already_there, "row")
    say(f"{count(added.added, 'pair')} added, {repeats}, {there} already there.")
    next_step(step)
