"""`release`, `verify`, `diff` and `rehydrate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotation.errors import ToolkitError, UnfinishedError
from annotation.files.options import AS_FOUND, ReadOptions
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
    table_flags,
    warn,
)

if TYPE_CHECKING:
    from corpus_builder.release.manifest import Leakage
    from corpus_builder.release.writing.build import ReleaseResult

app = new_app()

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The release's folder.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder, or an earlier release.")]
_SHOWN_PROBLEMS = 20


def show_release(result: ReleaseResult) -> None:
    """Print what a release holds, what it withholds, and its warnings."""
    manifest = result.manifest
    form = "stand-off " if manifest.standoff else "mixed " if manifest.mixed else ""
    say(f"Wrote a {form}release to {result.path}")
    say(f"Version {manifest.version}{f', after {manifest.history[0].previous}' if manifest.history else ''}")
    split = {name: config.sizes() for name, config in manifest.configs.items() if config.is_split}
    say_table(["config", "train", "dev", "test"], [[name, *sizes.values()] for name, sizes in split.items()])
    say(f"Raw votes: {result.configs['votes']['train']:,}, under pseudonyms.")
    for name, config in manifest.configs.items():
        if config.withheld:
            say(f"Withheld from {name}: {', '.join(f'{n:,} {why}' for why, n in config.withheld.items())}.")
    if leakages := {name: config.leakage for name, config in manifest.configs.items() if config.leakage}:
        largest = max(one.largest_group for one in leakages.values())
        leaked = sum(one.leaked_samples for one in leakages.values())
        say(f"Largest group of tied samples: {largest:,}. Leaked samples: {leaked:,}.")
        _say_scopes(leakages)
    for warning in result.warnings:
        warn(f"Warning: {warning.rstrip('.')}.")


def _say_scopes(leakages: dict[str, Leakage]) -> None:
    for name, leakage in leakages.items():
        say(f"  {name}: {leakage.scope}")


@app.command()
def release(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder, an earlier release, or a git clone.")
    ],
    workspace: WorkspaceOption = HERE,
    dev: Annotated[int | None, typer.Option(help="Samples in dev. [default: 2,000, or a tenth if less]")] = None,
    test: Annotated[int | None, typer.Option(help="Samples in test. [default: as for dev]")] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the split.")] = None,
    split_method: Annotated[
        str | None, typer.Option(help="grouped (no leakage; the default), random (as in the paper), or test (all).")
    ] = None,
    resplit: Annotated[bool, typer.Option("--resplit", help="Forget the splits of earlier releases.")] = False,
    grow: Annotated[bool, typer.Option("--grow", help="Let new samples into the released dev and test sets.")] = False,
    published: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Take up the splits and versions of this, the latest release; or `none`."),
    ] = None,
    standoff: Annotated[bool, typer.Option("--standoff", help="Ids, hashes, URLs and labels only.")] = False,
    mixed: Annotated[
        bool, typer.Option("--mixed", help="Embed pictures under release.allowed_licences; give the others as URLs.")
    ] = False,
    forget_versions: Annotated[
        bool, typer.Option("--forget-versions", help="Start again at release.version, if nothing is published yet.")
    ] = False,
    corpus: Annotated[
        str | None, typer.Option(help="mmss, aide or a set of items. [default: all that was judged]")
    ] = None,
    mmss_layout: Annotated[bool, typer.Option("--mmss-layout", help="Also write the original MMSS layout.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Write the corpus as Parquet, with its votes, agreement report, card and checksums."""
    from corpus_builder.release.writing import build
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened, progress_bars() as progress:
        result = build.write_release(
            opened,
            output,
            dev=dev,
            test=test,
            seed=seed,
            split_method=split_method,
            resplit=resplit,
            grow=grow,
            published=published,
            standoff=standoff,
            corpus=corpus,
            mmss_layout=mmss_layout,
            mixed=mixed,
            forget_versions=forget_versions,
            progress=progress,
        )
    if as_json:
        leakage = result.manifest.configs[result.manifest.default_config].leakage
        summary = {"path": result.path, "configs": result.configs, "withheld": result.withheld}
        summary["version"] = result.manifest.version
        say_json({**summary, "leakage": leakage and leakage.model_dump(), "warnings": result.warnings})
    else:
        show_release(result)
    card = quoted(output / "README.md")
    next_step(f"read the card, {card}, and check the folder: corpus-builder verify {quoted(output)}", as_json=as_json)


@app.command()
def verify(directory: Directory, as_json: JsonOption = False) -> None:
    """Check a release's checksums, schema, counts and leakage."""
    from corpus_builder.release.reading import verification

    with progress_bars() as progress:
        result = verification.verify(directory, progress=progress)
    if as_json:
        leakage = {name: counts.model_dump() for name, counts in result.leakage.items()}
        say_json({"ok": result.ok, **vars(result), "leakage": leakage})
    elif result.ok:
        checked = f"{count(result.files, 'file')} and {count(result.rows, 'row')}"
        say(f"The release is sound: {checked} match their checksums and manifest.")
        rows = [[name, n.groups, n.largest_group, n.leaked_samples] for name, n in result.leakage.items()]
        say_table(["config", "groups", "largest", "leaked samples"], rows)
        _say_scopes(result.leakage)
    else:
        for problem in result.problems[:_SHOWN_PROBLEMS]:
            say(problem)
    if not result.ok:
        more = "; --json lists all" if len(result.problems) > _SHOWN_PROBLEMS and not as_json else ""
        raise ToolkitError(
            f"{directory} fails its check (problems: {len(result.problems):,}{more}). Copy or release it again."
        )
    next_step(f"read it in Python: corpus_builder.load({str(directory)!r}, {'train'!r})", as_json=as_json)


@app.command()
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier release's folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later release's folder.")],
    as_json: JsonOption = False,
) -> None:
    """List the rows that were added, removed or changed between two releases, with reasons."""
    from corpus_builder.release.reading import differences

    with progress_bars() as progress:
        result = differences.diff(old, new, progress=progress)
    if as_json:
        changes, rows = [one.model_dump() for one in result.changes], [row._asdict() for row in result.rows]
        say_json({**vars(result), "changes": changes, "rows": rows})
    else:
        say(f"Version {result.old_version} to {result.new_version}{'' if result.rows else ': the rows are the same'}.")
        if result.rows:
            lines = [[one.config, one.split, one.kind, one.reason, one.rows] for one in result.changes]
            say_table(["config", "split", "change", "reason", "rows"], lines)
        for note in result.notes:
            say(note)
    for warning in result.warnings:
        warn(f"Warning: {warning}.")
    if result.rows:
        next_step(f"for each row's id: corpus-builder diff {quoted(old)} {quoted(new)} --json", as_json=as_json)


@app.command()
@table_flags
def rehydrate(
    directory: Directory,
    output: Output,
    source: Annotated[
        list[Path] | None,
        typer.Option(help="Your copy of the sentences, pairs, captions or items. Repeat it for several files."),
    ] = None,
    headlines: Annotated[Path | None, typer.Option(help="Line-aligned headlines, if not beside the source.")] = None,
    pairs: Annotated[Path | None, typer.Option(help="The table of pairs, if --source holds sentences.")] = None,
    images: Annotated[Path | None, typer.Option(help="A folder with the pictures that you already have.")] = None,
    sentence_column: Annotated[str | None, typer.Option(help="As for crawl.")] = None,
    headline_column: Annotated[str | None, typer.Option(help="As for crawl.")] = None,
    article_column: Annotated[str | None, typer.Option(help="As for crawl.")] = None,
    contact: Annotated[str | None, typer.Option(help="Your e-mail address or URL, which Wikimedia requires.")] = None,
    allow_private_hosts: Annotated[
        bool, typer.Option("--allow-private-hosts", help="Also fetch from private and loopback addresses.")
    ] = False,
    per_host: Annotated[int | None, typer.Option(help="The most requests at a time to one host.")] = None,
    host_delay: Annotated[float | None, typer.Option(help="Seconds between requests to one host.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for one download.")] = None,
    as_json: JsonOption = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Rebuild a corpus from a stand-off or mixed release, your own text, and the pictures' URLs."""
    from corpus_builder.release.standoff import rehydration
    from corpus_builder.sources import Columns

    with progress_bars() as progress:
        result = rehydration.rehydrate(
            directory,
            source,
            output,
            headlines=headlines,
            pairs=pairs,
            images=images,
            reading=reading,
            columns=Columns(sentence=sentence_column, headline=headline_column, article=article_column),
            contact=contact,
            allow_private_hosts=allow_private_hosts,
            per_host=per_host,
            host_delay=host_delay,
            timeout=timeout,
            progress=progress,
        )
    if as_json:
        say_json(vars(result))
    else:
        say(f"Wrote the matched items to {result.path}; {result.report.name} there lists every item.")
        counts: list[list[object]] = [
            ["matched", result.matched],
            ["changed", result.changed],
            ["missing", result.missing],
        ]
        say_table(None, [*counts, *([f"  {reason}", number] for reason, number in result.reasons.items())])
    if result.advice:
        raise UnfinishedError(" ".join(result.advice))
    next_step(f"corpus-builder verify {quoted(output)}", as_json=as_json)
