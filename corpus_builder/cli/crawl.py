"""The `crawl` command."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annotation.files.options import AS_FOUND, ReadOptions
from corpus_builder.cli.common import (
    HERE,
    CaptionColumn,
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
    from corpus_builder.crawl.run import CrawlReport
    from corpus_builder.workspace.funnel import Funnel

app = new_app()

_REASONS_SHOWN = 8
_HINTS = {
    "private_address": "Some images are on a private or loopback address. If it is yours, add --allow-private-hosts.",
    "missing_file": "Some files of the index are not there. `corpus-builder review {where} --reason missing_file` "
    "names them. A relative path counts from the table's folder.",
    "tls_error": "Some hosts' certificates were refused. For an authority of your own, set REQUESTS_CA_BUNDLE.",
    "dns_error": "Some host names were not resolved. If the network is up, lower connections under [crawl].",
    "unmeasurable": "Some pictures could not be measured. `corpus-builder review {where} --reason unmeasurable` "
    "shows the errors. If a plug-in or the model is at fault, mend it and run `corpus-builder filter {where}`.",
}


def _option(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


@app.command()
@table_flags
def crawl(
    source: Annotated[
        Path | None, typer.Argument(help="A file of sentences. Leave it out to resume.", show_default=False)
    ] = None,
    folder: WorkspaceOption = HERE,
    headlines: Annotated[Path | None, _option("The line-aligned headlines, if not found by name.", "FILE")] = None,
    limit: Annotated[int | None, _option("Take the first N lines.", "N")] = None,
    sample: Annotated[int | None, _option("Take a seeded sample of N lines.", "N")] = None,
    sentence_column: Annotated[str | None, _option("The column of sentences.", "NAME")] = None,
    headline_column: Annotated[str | None, _option("The column of headlines.", "NAME")] = None,
    article_column: Annotated[
        str | None, _option("The column of whole articles: take the first sentence.", "NAME")
    ] = None,
    image_column: Annotated[str | None, _option("The column of an article's own image URLs.", "NAME")] = None,
    language: Annotated[str | None, _option("The text's language, such as de. It is remembered.", "CODE")] = None,
    index: Annotated[Path | None, _option("Search this table, folder or shard of pictures, offline.", "PATH")] = None,
    caption_column: CaptionColumn = None,
    index_image_column: Annotated[str | None, _option("The index's column of pictures.", "NAME")] = None,
    image_folder: ImageFolder = None,
    match: Annotated[
        str | None, _option("Any of words (default), meaning and pictures, with commas between.", "WAYS")
    ] = None,
    min_score: Annotated[float | None, _option("Leave out results with a lower score, such as 0.4.", "X")] = None,
    meaning_model: Annotated[str | None, _option("The model for meaning, by name or folder.", "MODEL")] = None,
    picture_model: Annotated[str | None, _option("The model for pictures, by name or folder.", "MODEL")] = None,
    provider: Annotated[
        str | None, _option("commons (default), openverse, searxng, brave, yahoo, article or a plug-in.", "NAME")
    ] = None,
    endpoint: Annotated[str | None, _option("The provider's address, if not its usual one.", "URL")] = None,
    have_permission: Annotated[
        bool, _option("Confirm that the provider permits this use (yahoo, brave).", None, "--have-permission")
    ] = False,
    top: Annotated[int | None, _option("Images to keep for each sentence (default 5).", "N")] = None,
    refill: Annotated[
        bool | None, _option("Go deeper until enough images survive (default).", None, "--refill/--no-refill")
    ] = None,
    no_filter: Annotated[bool, _option("Keep every image that decodes.", None, "--no-filter")] = False,
    model: Annotated[bool, _option("Filter with an image-text model (an extra).", None, "--model")] = False,
    contact: Annotated[
        str | None, _option("Your e-mail address or URL, which Wikimedia requires. It is remembered.", "ADDRESS")
    ] = None,
    allow_private_hosts: Annotated[
        bool, _option("Also fetch from private and loopback addresses.", None, "--allow-private-hosts")
    ] = False,
    per_host: Annotated[int | None, _option("The most requests at a time to one host (default 2).", "N")] = None,
    host_delay: Annotated[float | None, _option("Pause between requests to a host (default 0.25).", "SECONDS")] = None,
    timeout: Annotated[float | None, _option("Deadline of a whole download (default 30).", "SECONDS")] = None,
    workers: Annotated[int | None, _option("Processes that decode images (default: one a core).", "N")] = None,
    scheduler: Annotated[str | None, _option("Download and embed on this Dask cluster (an extra).", "ADDRESS")] = None,
    as_json: JsonOption = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Search, download and filter candidate images for sentences. Run it again to resume."""
    from corpus_builder.campaign.tasks import in_place_of
    from corpus_builder.crawl.run import run_crawl
    from corpus_builder.sources import Columns, PictureColumns
    from corpus_builder.workspace import Workspace
    from corpus_builder.workspace.folder import started

    with Workspace(folder) if source is None else started(folder) as workspace, progress_bars() as progress:
        report = run_crawl(
            workspace,
            source,
            headlines=headlines,
            limit=limit,
            sample=sample,
            columns=Columns(sentence_column, headline_column, article_column, image_column),
            language=language,
            reading=reading,
            index=index,
            index_columns=PictureColumns(caption_column, index_image_column, image_folder),
            match=match,
            min_score=min_score,
            meaning_model=meaning_model,
            picture_model=picture_model,
            provider=provider,
            endpoint=endpoint,
            have_permission=have_permission,
            top=top,
            refill=refill,
            filter=not no_filter,
            model=model or None,
            contact=contact,
            allow_private_hosts=allow_private_hosts or None,
            per_host=per_host,
            host_delay=host_delay,
            timeout=timeout,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
        task = in_place_of(workspace, "best-match")
    if as_json:
        say_json({**asdict(report), "finished": report.finished})
    else:
        say_funnel(report.funnel)
        if report.weak_matches:
            say(f"Sentences of this run with only weak matches: {report.weak_matches:,}")
    warn_of_reasons(report.funnel, folder)
    next_step(_advice(report, task, f"-w {quoted(folder)}"), as_json=as_json)
    if not report.finished:
        raise typer.Exit(1)


def warn_of_reasons(funnel: "Funnel", workspace: Path) -> None:
    """Point out the failures that the user can mend."""
    for reason, hint in _HINTS.items():
        if any(reason in reasons for reasons in funnel.reasons.values()):
            warn(hint.format(where=f"-w {quoted(workspace)}"))


def say_funnel(funnel: "Funnel") -> None:
    """Print the crawl's counts, leaving out those that are zero."""
    rows: list[tuple[str, int]] = [("Input lines", funnel.lines)]
    rows += [(f"  {status}", count) for status, count in funnel.sentences.items() if count]
    rows.append(("Candidates", sum(funnel.candidates.values())))
    for status, count in funnel.candidates.items():
        reasons = list(funnel.reasons.get(status, {}).items())
        if len(reasons) > _REASONS_SHOWN + 1:
            reasons[_REASONS_SHOWN:] = [("other reasons", sum(count for _, count in reasons[_REASONS_SHOWN:]))]
        if count:
            rows += [(f"  {status}", count), *((f"    {reason}", share) for reason, share in reasons)]
    rows.append((f"Images stored ({funnel.image_bytes / 1e6:,.1f} MB)", funnel.images))
    say()
    say_table(None, rows)


def _advice(report: "CrawlReport", task: str, where: str) -> str:
    ready = report.funnel.sentences["ready"]
    export = f"`corpus-builder export-labelstudio {where} --task {task} --annotators ann1,ann2`"
    serve = f"start `corpus-builder studio {where}`"
    if not report.finished:
        again = "run the same command again later: some downloads or searches failed for a temporary reason."
        return again + (f" The ready sentences need not wait: {serve} and run {export}." if ready else "")
    if ready:
        return f"look at the pictures with `corpus-builder review {where}`. To hand them out, {serve} and run {export}."
    return f"no sentence has enough images. See why with `corpus-builder review {where}`, or search elsewhere."
