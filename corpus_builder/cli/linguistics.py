"""`parse`, `convert-trees` and `stats`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotation.errors import InputError, UnfinishedError
from annotation.files.options import AS_FOUND, ReadOptions
from annotation.wording import count, inflect
from corpus_builder.cli.common import (
    HERE,
    JsonOption,
    WorkspaceOption,
    new_app,
    next_step,
    progress_bars,
    quoted,
    same_reading,
    say,
    say_json,
    say_table,
    table_flags,
    warn,
)

if TYPE_CHECKING:
    from corpus_builder.linguistics.parsing import ParseResult
    from corpus_builder.linguistics.statistics import ClassStatistics, PairStatistics

app = new_app()
stats = new_app("Statistics of a workspace's classes and pairs, of a file of pairs, or of a release.")
app.add_typer(stats, name="stats", no_args_is_help=False)

_PARSER_HELP = "spacy:MODEL, udpipe:FILE, or a CoNLL file from another tool. Give two for a workspace."
_OUTPUT_HELP = (
    "The CoNLL-U to write for SOURCE. Without SOURCE and --parser: the descriptions, as text for another tool."
)


@app.command()
def parse(
    source: Annotated[Path | None, typer.Argument(help="Parse this file, a sentence a line, not a workspace.")] = None,
    workspace: WorkspaceOption = HERE,
    parsers: Annotated[list[str] | None, typer.Option("--parser", help=_PARSER_HELP)] = None,
    morfeusz: Annotated[bool, typer.Option("--morfeusz", help="Give Polish words full NKJP tags.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Replace the trees that are stored.")] = False,
    output: Annotated[Path | None, typer.Option(help=_OUTPUT_HELP)] = None,
) -> None:
    """Tokenise, tag and parse the descriptions, or a text file."""
    from corpus_builder.campaign.advice import export_command
    from corpus_builder.campaign.tasks import in_place_of
    from corpus_builder.linguistics.parsing import parse_descriptions, parse_file, write_descriptions
    from corpus_builder.workspace import Workspace

    here = f"-w {quoted(workspace)}"
    if source:
        if not output or not parsers or len(parsers) > 1:
            raise InputError("a text file needs one --parser and an --output", fix="Run it once for each parser.")
        with progress_bars() as progress:
            parsed = parse_file(source, output, parsers[0], morfeusz=morfeusz, progress=progress)
        say(f"Parsed {count(parsed, 'sentence')} into {output}.")
        next_step(f"compare it with another analysis: agreement report {quoted(output)} OTHER.conllu")
    elif output and not parsers:
        with Workspace(workspace) as opened:
            say(f"Wrote {count(write_descriptions(opened, output), 'description')} to {output}.")
        next_step(f"parse them with your tools, then: corpus-builder parse {here} --parser A.conll --parser B.conll")
    elif output or not parsers:
        fix = "Give --parser twice to store trees, or --output alone to write the descriptions for another tool."
        raise InputError("a workspace takes either --parser or --output", fix=fix)
    else:
        with Workspace(workspace) as opened, progress_bars() as progress:
            result = parse_descriptions(opened, parsers, morfeusz=morfeusz, again=again, progress=progress)
            export = export_command(opened, in_place_of(opened, "tree"), here, "--annotators A,B,C")
        _show_parsing(result, len(parsers))
        next_step(export)


def _show_parsing(result: "ParseResult", parsers: int) -> None:
    say(f"Parsed {count(result.parsed, 'description')}.")
    if result.already_parsed:
        had = count(result.already_parsed, "had its tree", "had their trees")
        say(f"{had} already; --again replaces {inflect(result.already_parsed, 'it', 'those')}.")
    if result.parsed:
        alone = "With one parser, both linguists will verify the same tree."
        say(f"The parsers agree throughout on {result.alike:,}." if parsers > 1 else alone)
    if result.converted:
        say(
            f"{count(result.converted, 'PDB tree was', 'PDB trees were')} converted to UD, to match the other parser's."
        )
    for parser, sentence in result.missing[:10]:
        warn(f"{parser} has no valid tree for: {sentence}")
    if missing := len({sentence for _, sentence in result.missing}):
        raise UnfinishedError(
            f"{count(missing, 'description is', 'descriptions are')} left unparsed. "
            "A file's tokens must spell the description exactly. "
            "Supply the missing trees, or name another parser, and run the command again."
        )


@app.command("convert-trees")
def convert_trees(
    source: Annotated[Path, typer.Argument(help="CoNLL trees of the Polish Dependency Bank, with NKJP tags.")],
    output: Annotated[Path, typer.Option(help="The CoNLL-U file to write.")],
    as_json: JsonOption = False,
) -> None:
    """Convert Polish Dependency Bank trees to Universal Dependencies."""
    from corpus_builder.linguistics.conversion import convert_trees

    with progress_bars() as progress:
        result = convert_trees(source, output, progress=progress)
    if as_json:
        say_json(vars(result))
    else:
        say(f"Converted {count(result.sentences, 'sentence')} ({count(result.words, 'word')}) into {output}.")
    if result.tags_only:
        have, their = (
            count(result.tags_only, "sentence has", "sentences have"),
            inflect(result.tags_only, "its", "their"),
        )
        warn(f"{have} no PDB relations, so only {their} tags and features were converted.")
    if result.roots_joined:
        warn(f"{count(result.roots_joined, 'sentence')} had several roots, which were attached to the main one.")
    if result.unknown_tags:
        warn(f"These tags are not NKJP's and became X: {_listed(result.unknown_tags)}.")
    if result.unknown_relations:
        warn(f"These relations are not PDB's and became dep: {_listed(result.unknown_relations)}.")
    next_step(f"compare it with verified trees: agreement report {quoted(output)} VERIFIED.conllu", as_json=as_json)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name[:30]} ({times:,})" for name, times in counts.most_common(10))


@stats.callback(invoke_without_command=True)
def workspace_stats(context: typer.Context, workspace: WorkspaceOption = HERE, as_json: JsonOption = False) -> None:
    if context.invoked_subcommand:
        context.obj = as_json  # `stats --json pairs FILE` means the same as `stats pairs FILE --json`
        return
    from corpus_builder.linguistics.statistics import workspace_statistics
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened:
        result = workspace_statistics(opened)
    if as_json:
        say_json(asdict(result))
    elif not result.classes.images and not result.pairs.pairs:
        say("There are no classified images and no pairs here. For a released corpus, use `stats release DIR`.")
    else:
        if others := [origin for origin in result.origins if origin != "human"]:
            say(f"These figures include {' and '.join(others)} judgements.\n")
        _show_classes(result.classes)
        _show_pairs(result.pairs)
    next_step(f"corpus-builder status -w {quoted(workspace)}", as_json=as_json)


@stats.command("pairs")
@table_flags
def pair_stats(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A table of sentence pairs, with or without labels.")],
    a_column: Annotated[str | None, typer.Option(help="The column of the first sentences.")] = None,
    b_column: Annotated[str | None, typer.Option(help="The column of the second sentences.")] = None,
    as_json: JsonOption = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Lengths, textual similarity and label counts of sentence pairs."""
    from corpus_builder.linguistics.pair_file import read_pairs
    from corpus_builder.linguistics.statistics import pair_statistics

    with progress_bars() as progress:
        result = pair_statistics(
            read_pairs(file, a_column=a_column, b_column=b_column, reading=reading, progress=progress)
        )
    if as_json := as_json or context.obj:
        say_json(asdict(result))
    else:
        _show_pairs(result)
    flags = "".join(f" --{side}-column {quoted(name)}" for side, name in (("a", a_column), ("b", b_column)) if name)
    flags += same_reading(reading)
    next_step(f"to have them judged: corpus-builder add-pairs {quoted(file)}{flags} -w WORKSPACE", as_json=as_json)


@stats.command("release")
def release_stats(
    context: typer.Context,
    directory: Annotated[Path, typer.Argument(help="A release, or a corpus in the original MMSS layout.")],
    config: Annotated[str | None, typer.Option(help="The table to describe, if not the default one.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a paper's dataset section.")] = None,
    latex: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the same in LaTeX.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Sizes, lengths and vocabulary of each split of a release, or a paper's whole section on it."""
    from corpus_builder.release.manifest import MANIFEST_FILE
    from corpus_builder.release.reading.stats import release_stats

    if markdown or latex:
        from corpus_builder.release.reading.paper import write_dataset_section

        with progress_bars() as progress:
            files = write_dataset_section(directory, markdown=markdown, latex=latex, config=config, progress=progress)
        if as_json or context.obj:
            say_json({"files": files})
        else:
            say(f"Wrote {', '.join(map(str, files))}")
        return
    with progress_bars() as progress:
        result = release_stats(directory, config=config, progress=progress)
    if as_json := as_json or context.obj:
        say_json(asdict(result))
    else:
        say_table(*result.table())
    if (directory.expanduser() / MANIFEST_FILE).exists():
        next_step(f"corpus-builder verify {quoted(directory)}", as_json=as_json)
    else:
        next_step(f"read it in Python: corpus_builder.load({str(directory)!r}, 'train')", as_json=as_json)


def _show_classes(classes: "ClassStatistics") -> None:
    if not classes.images:
        return
    say(f"{count(classes.images, 'classified image')}, by the number of classes in each group")
    folds = max(map(len, classes.folds.values()))
    header = ["", *(f"{fold}-fold" for fold in range(1, folds + 1))]
    say_table(header, ([group, *counts] for group, counts in classes.folds.items()))
    say("\nImages in each class")
    say_table(None, classes.classes.items())
    say()


def _show_pairs(pairs: "PairStatistics") -> None:
    say(count(pairs.pairs, "pair"))
    if not pairs.pairs:
        return
    rows = []
    for name, label, digits in (
        ("tokens_a", "Tokens in A", 2),
        ("tokens_b", "Tokens in B", 2),
        ("monge_elkan_ab", "Monge-Elkan, A to B", 3),
        ("monge_elkan_ba", "Monge-Elkan, B to A", 3),
        ("token_sort", "Token sort ratio", 3),
    ):
        values = getattr(pairs, name), pairs.standard_deviations.get(name)
        rows.append([label, *(None if value is None else f"{value:.{digits}f}" for value in values)])
    say_table(["", "mean", "SD"], rows)
    if any(pairs.relatedness):
        say()
        say_table(["Relatedness", "pairs"], enumerate(pairs.relatedness))
    if pairs.entailment:
        say()
        say_table(["Entailment", "pairs"], pairs.entailment.items())
