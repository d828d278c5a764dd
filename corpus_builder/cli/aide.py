"""Commands that start a corpus of described images."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from annotation.errors import InputError
from annotation.files.options import AS_FOUND, ReadOptions
from annotation.wording import inflect
from corpus_builder.cli.common import (
    HERE,
    CaptionColumn,
    ImageFolder,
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
from corpus_builder.cli.items import PrivateHosts, end_unfinished

app = new_app()


@app.command("add-images")
@table_flags
def add_images(
    source: Annotated[Path, typer.Argument(help="A folder (subfolders are groups), shards, or a table of pictures.")],
    workspace: WorkspaceOption = HERE,
    per_group: Annotated[int | None, typer.Option(min=1, help="Take a seeded sample of N from each group.")] = None,
    captions: Annotated[Path | None, typer.Option(help="Existing captions: Flickr8k, COCO or a table.")] = None,
    caption_column: CaptionColumn = None,
    image_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of the pictures.")] = None,
    image_folder: ImageFolder = None,
    allow_private_hosts: PrivateHosts = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Add pictures to classify and describe."""
    from corpus_builder.campaign.advice import handing_out_step
    from corpus_builder.campaign.tasks import in_place_of
    from corpus_builder.items import images
    from corpus_builder.sources import PictureColumns
    from corpus_builder.workspace.folder import started

    with started(workspace) as opened, progress_bars() as progress:
        added = images.add_images(
            opened,
            source,
            per_group=per_group,
            captions=captions,
            columns=PictureColumns(caption_column, image_column, image_folder),
            reading=reading,
            allow_private_hosts=allow_private_hosts or None,
            progress=progress,
        )
        step = handing_out_step(opened, in_place_of(opened, "classify"), f"-w {quoted(workspace)}")
    say("Pictures: " + ", ".join(f"{number:,} {status}" for status, number in sorted(added.statuses.items())))
    say_table(None, added.groups.items())
    if added.captioned:
        say(f"{added.captioned:,} of them {inflect(added.captioned, 'has a caption', 'have captions')}.")
    for name, reason in islice(added.failures.items(), 10):
        warn(f"Warning: {name}: {reason}")
    if len(added.failures) > 10:
        warn("`corpus-builder table images` lists all the failures.")
    end_unfinished(added.to_retry)
    if added.failures and not added.statuses.get("ready"):
        fix = "In a table, a relative path counts from the table's folder, or from --image-folder."
        raise InputError("no picture could be added", file=source, fix=fix)
    next_step(step)


@app.command()
def taxonomy(
    file: Annotated[Path | None, typer.Argument(help="Your taxonomy. Default: AIDe's.")] = None,
    check: Annotated[bool, typer.Option("--check", help="List classes that WordNet does not place so.")] = False,
    derive: Annotated[bool, typer.Option("--derive", help="Nest each group's classes as WordNet does.")] = False,
    wordnet: Annotated[Path | None, typer.Option(help="The folder of WordNet's data.noun and data.verb.")] = None,
    output: Annotated[Path | None, typer.Option(help="Write the outline to this file.")] = None,
) -> None:
    """Print the classes of the classify task; check or derive their hierarchy."""
    from annotation.files.atomic import write_text
    from annotation.kinds.taxonomy import outline, read_taxonomy
    from corpus_builder.linguistics.wordnet import WordNet, check_taxonomy, derive_taxonomy

    if check and (derive or output):
        raise InputError("--check only reports", fix="Run it apart from --derive and --output.")
    classes = read_taxonomy(file)
    if derive:
        classes = derive_taxonomy(classes, WordNet(wordnet))
    if check:
        doubts = [f"{path}: {reason}" for path, reason in check_taxonomy(classes, WordNet(wordnet))]
        say("\n".join(doubts) or "WordNet agrees with every class.")
    elif output:
        write_text(output, outline(classes))
    else:
        say(outline(classes).rstrip())
    next_step('to use a file, set options = {taxonomy = "FILE"} under [tasks.classify] in corpus.toml', as_json=True)
