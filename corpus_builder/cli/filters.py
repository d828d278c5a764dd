"""`inspect`, `filter`, `review` and `overrule`."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotation.errors import InputError
from annotation.wording import count
from corpus_builder.cli.common import (
    HERE,
    JsonOption,
    WorkspaceOption,
    new_app,
    next_step,
    progress_bars,
    quoted,
    say,
    say_json,
    say_table,
)
from corpus_builder.cli.crawl import warn_of_reasons

if TYPE_CHECKING:
    from corpus_builder.filters.applying import FilterResult
    from corpus_builder.filters.inspection import Inspection

app = new_app()


@app.command()
def inspect(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Picture files, or folders of them.")],
    model: Annotated[
        bool | None, typer.Option("--model/--no-model", help="Judge with the image-text model (the `model` extra).")
    ] = None,
    sentence: Annotated[str | None, typer.Option(help="With --model: score each picture against this text.")] = None,
    workspace: Annotated[
        Path | None,
        typer.Option(
            "--workspace", "-w", help="Use this workspace's thresholds. [default: the current folder's, if any]"
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each file.")] = False,
) -> None:
    """Judge picture files by the filters, and say why."""
    from corpus_builder.filters.inspection import inspect_images
    from corpus_builder.workspace.folder import SETTINGS_FILE, Workspace

    settings = None
    if workspace or (HERE / SETTINGS_FILE).exists():
        with Workspace(workspace or HERE) as opened:
            settings = opened.settings.filters
    kept = total = 0
    for found in inspect_images(images, settings=settings, model=model, sentence=sentence):
        say(json.dumps(asdict(found), default=str) if as_json else _line(found))
        kept, total = kept + found.keep, total + 1
    advice = "To change a verdict, set its threshold under [filters] in "
    if settings:
        advice += f"corpus.toml and run `corpus-builder filter -w {quoted(workspace or HERE)}`."
    else:
        advice += "a workspace's corpus.toml, and name that workspace with -w."
    next_step(f"{kept:,} of {total:,} kept. {advice}", as_json=as_json)


def _line(found: "Inspection") -> str:
    why = [f"{check.reason}: {check}" for check in found.checks if check.failed] or found.reasons
    fit = [] if found.fit is None else [f"fit {found.fit:.3f}"]
    return "  ".join(["keep" if found.keep else "drop", str(found.path), "; ".join(why + fit)]).rstrip()


@app.command("filter")
def filter_command(
    workspace: WorkspaceOption = HERE,
    model: Annotated[
        bool | None,
        typer.Option("--model/--no-model", help="Judge with the image-text model, or stop. Saved in corpus.toml."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Decide again from stored measurements, with no download."""
    from corpus_builder.filters.applying import filter_candidates
    from corpus_builder.workspace import Workspace
    from corpus_builder.workspace.funnel import crawl_funnel

    with Workspace(workspace) as opened:
        with progress_bars() as progress:
            result = filter_candidates(opened, model=model, progress=progress)
        funnel = crawl_funnel(opened)
    if not as_json:
        dropped = funnel.reasons.get("dropped", {}).items()
        say_table(None, [("kept", funnel.candidates.get("kept", 0)), *((f"dropped: {why}", n) for why, n in dropped)])
        say()
    warn_of_reasons(funnel, workspace)
    _report(result, workspace, as_json, {"funnel": asdict(funnel)})


def _report(result: "FilterResult", workspace: Path, as_json: bool, more: dict[str, object]) -> None:
    if as_json:
        say_json(asdict(result) | more)
    else:
        say(f"Sentences decided again: {result.sentences:,}. Verdicts changed: {result.changed:,}.")
        if result.handed_out:
            say(f"Left as they are, because annotators have been given them: {result.handed_out:,}.")
    where = f"-w {quoted(workspace)}"
    advice = f"`corpus-builder review {where}` shows the verdicts."
    if result.short:
        advice += f" Sentences short of pictures: {result.short:,}; `corpus-builder crawl {where}` looks for more."
    next_step(advice, as_json=as_json)


class _Action(StrEnum):
    keep = "keep"
    drop = "drop"
    undo = "undo"
    block = "block"
    unblock = "unblock"
    list = "list"


@app.command()
def overrule(
    action: Annotated[_Action, typer.Argument(help="keep, drop or undo a verdict; block or unblock a host; list.")],
    targets: Annotated[
        list[str] | None,
        typer.Argument(help="SENTENCE_ID:RANK for one candidate, the start of a SHA-256 for an image, or a host."),
    ] = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Overrule single verdicts, or block hosts."""
    from corpus_builder.filters import applying
    from corpus_builder.workspace import Workspace, candidates

    if bool(targets) == (action is _Action.list):
        cause = "`overrule list` takes no names" if targets else f"nothing is named to {action}"
        raise InputError(cause, fix="Each picture in `corpus-builder review` has its commands.")
    with Workspace(workspace) as opened:
        if not targets:
            _list(candidates.overrules(opened), opened.settings.filters.blocked_hosts, as_json)
            where = f"-w {quoted(workspace)}"
            undoing = f"`corpus-builder overrule undo TARGET {where}` or `corpus-builder overrule unblock HOST {where}`"
            next_step(f"{undoing} takes one back.", as_json=as_json)
            return
        if action in (_Action.block, _Action.unblock):
            result = applying.block_hosts(opened, targets, blocked=action is _Action.block)
        else:
            result = applying.overrule(opened, targets, keep=None if action is _Action.undo else action is _Action.keep)
    _report(result, workspace, as_json, {})


def _list(given: dict[str, bool], hosts: list[str], as_json: bool) -> None:
    lists = {
        "keep": [target for target, keep in given.items() if keep],
        "drop": [target for target, keep in given.items() if not keep],
        "block": hosts,
    }
    if as_json:
        say_json(lists)
    else:
        say("\n".join(f"{word:5} {name}" for word, names in lists.items() for name in names) or "Nothing is overruled.")


@app.command()
def review(
    workspace: WorkspaceOption = HERE,
    output: Annotated[Path | None, typer.Option(help="The folder to write. [default: review in the workspace]")] = None,
    limit: Annotated[int, typer.Option(min=0, help="Show this many sentences; 0 shows all.")] = 1000,
    skip: Annotated[int, typer.Option(min=0, help="Leave out this many sentences first.")] = 0,
    reason: Annotated[str | None, typer.Option(help="Only sentences with a candidate that has this reason.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write an HTML gallery of kept and dropped candidates."""
    from corpus_builder.crawl.gallery.pages import write_review
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened, progress_bars() as progress:
        written = write_review(opened, output=output, limit=limit or None, skip=skip, reason=reason, progress=progress)
    if as_json:
        say_json(asdict(written))
    else:
        say(f"Wrote {written.index}, with {written.sentences:,} of {count(written.total, 'sentence')}.")
    where = f"-w {quoted(workspace)}"
    advice = (
        f"open it in a browser. To change a threshold, set it under a heading [filters] in corpus.toml, and run "
        f"`corpus-builder filter {where}`. Or go on to `corpus-builder studio {where}`."
    )
    next_step(advice, as_json=as_json)
