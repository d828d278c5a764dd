"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from corpus_builder.cli.common import new_app, next_step, progress_bars, say

app = new_app()

_OWN_DATA = {
    "mmss": """do this with your own data.
  corpus-builder crawl sentences.csv --index captions.csv -w my-corpus
  corpus-builder studio -w my-corpus                  (leave it running)
  corpus-builder export-labelstudio -w my-corpus --annotators ann1,ann2,ann3
  corpus-builder import-labelstudio -w my-corpus
  agreement report -w my-corpus
  corpus-builder release -w my-corpus --output my-release""",
    "aide": """do this with your own pictures.
  corpus-builder add-images pictures/ -w my-corpus
  corpus-builder studio -w my-corpus                  (leave it running)
  corpus-builder export-labelstudio -w my-corpus --task classify --annotators ann1,ann2
  corpus-builder import-labelstudio -w my-corpus      (likewise describe, relatedness, entailment, tree)
  corpus-builder release -w my-corpus --corpus aide --output my-release""",
}


@app.command()
def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Default: corpus-builder-demo.")] = None,
    corpus: Annotated[str, typer.Option(help="mmss (sentence, image, headline) or aide (described images).")] = "mmss",
) -> None:
    """Run the whole pipeline offline, with simulated annotators."""
    from corpus_builder.cli.release import show_release
    from corpus_builder.cli.workspace import show_status
    from corpus_builder.demo.run import run_demo

    folder = folder or Path("corpus-builder-demo" + ("" if corpus == "mmss" else "-aide"))
    with progress_bars() as progress:
        done = run_demo(folder, corpus=corpus, progress=progress)
    say("\nThe sentences are invented and the annotators are SIMULATED, so these figures say nothing about people.\n")
    show_status(done.status)
    say()
    for question in done.report.questions:
        if question.alpha is not None:
            say(f"Simulated agreement on {question.name}: Krippendorff's alpha {question.alpha:.2f}")
    say()
    show_release(done.release)
    say(f"\nRelease           {folder / 'release'}")
    say(f"Agreement report  {folder / 'release' / 'agreement.html'}")
    if done.gallery:
        say(f"Filter gallery    {folder / 'workspace' / 'review' / done.gallery.name}")
    say(f"Workspace         {folder / 'workspace'}")
    next_step(_OWN_DATA[corpus])
