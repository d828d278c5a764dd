"""`corpus-builder baseline`: the systems of the MMSS paper, their scores, and the test of whether images help."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from annotation.errors import InputError
from annotation.files.options import AS_FOUND, ReadOptions
from annotation.wording import count
from corpus_builder.cli.baseline_reports import say_comparison, say_evaluation, say_results
from corpus_builder.cli.common import (
    JsonOption,
    new_app,
    next_step,
    progress_bars,
    quoted,
    same_reading,
    say,
    say_json,
    table_flags,
)

if TYPE_CHECKING:
    from corpus_builder.baselines import BaselineSettings

app = new_app("Train and score the systems of the MMSS paper.")

_COMMAND = "corpus-builder baseline"
_FEATURES = Path("features")
_CORPUS_HELP = "A release, or a folder in the original MMSS layout."
_SYSTEM_HELP = "A seed's prediction file (repeat the option), or a folder of them."

Corpus = Annotated[Path, Argument(help=_CORPUS_HELP)]
Features = Annotated[Path, Option(help="The folder that `baseline features` filled.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps. Default: a GPU when there is one.")]
Split = Annotated[str, Option(help="The split to use, where a corpus is named: train, dev or test.")]
Language = Annotated[str | None, Option(help="ISO 639 code, for stemming. Default: the release's, or else en.")]
Preset = Annotated[str, Option(help="paper, or small for a CPU.")]
Init = Annotated[str | None, Option(help="The decoder's first state: text, fc, aconv or wconv (default).")]
Filter = Annotated[str | None, Option("--filter", help="The image filter: none, attention (default) or context.")]
Coverage = Annotated[str | None, Option(help="none, text (default with images), image or both.")]
Seed = Annotated[int | None, Option(help="The seed; for `compare` and `table`, the first one. Default: 0.")]
Parser = Annotated[str | None, Option(help="For Compress: spacy:MODEL, udpipe:FILE, or a CoNLL file of the sentences.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other setting; see docs/baselines.md.")
]


def _settings(preset: str, changes: list[str] | None, **flags: Any) -> "BaselineSettings":
    from corpus_builder.baselines import BaselineSettings

    values = {name: value for name, value in flags.items() if value is not None}
    for change in changes or []:
        name, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set {change} has no value", fix="Write it like --set epochs=5.")
        values[name.strip().replace("-", "_")] = value.strip()
    return BaselineSettings.preset(preset, **values)


def _features_flag(folder: Path) -> str:
    return "" if folder == _FEATURES else f" --features {quoted(folder)}"


def _scored_alike(references: Path, split: str, language: str | None, reading: ReadOptions) -> str:
    """The flags with which another command scores against the same headlines, in the same way."""
    flags = f"--references {quoted(references)}" + ("" if split == "test" else f" --split {quoted(split)}")
    return flags + (f" --language {quoted(language)}" if language else "") + same_reading(reading)


@app.command()
def features(
    corpus: Corpus,
    output: Annotated[Path, Option(help="The folder that keeps the features.")] = _FEATURES,
    network: Annotated[str, Option(help="vgg19 as in the paper, or the lighter resnet18.")] = "vgg19",
    weights: Annotated[str | None, Option(help="A safetensors file or a hub name. Default: ImageNet's.")] = None,
    device: Device = None,
    as_json: JsonOption = False,
) -> None:
    """Compute each image's features, once."""
    from corpus_builder import baselines

    with progress_bars() as progress:
        result = baselines.extract_features(
            corpus, output, network=network, weights=weights, device=device, progress=progress
        )
    if as_json:
        say_json(asdict(result))
    else:
        images = count(result.images, "image")
        say(f"{output} has {network} features of the corpus's {images} ({result.computed:,} new).")
    next_step(f"{_COMMAND} compare {quoted(corpus)}{_features_flag(output)} --output comparison", as_json=as_json)


@app.command()
def train(
    corpus: Corpus,
    output: Annotated[Path, Option(help="The run's folder. An unfinished run there is resumed.")],
    system: Annotated[
        str | None, Option(help="mmss (the paper's own, default), abs, seass, multi-source or doubly-attentive.")
    ] = None,
    preset: Preset = "paper",
    text_only: Annotated[bool, Option("--text-only", help="Use no images.")] = False,
    init: Init = None,
    image_filter: Filter = None,
    coverage: Coverage = None,
    seed: Seed = None,
    language: Language = None,
    changes: Changes = None,
    features: Features = _FEATURES,
    device: Device = None,
    as_json: JsonOption = False,
) -> None:
    """Train one model. The default is the paper's best."""
    from corpus_builder import baselines

    if (system := system and system.lower()) in ("lead-8", "compress"):
        raise InputError(f"{system} needs no training", fix=f"Run `{_COMMAND} predict` with --model {system}.")
    model = {"images": False if text_only else None, "init": init, "image_filter": image_filter, "coverage": coverage}
    settings = _settings(preset, changes, **model, system=system, seed=seed, language=language)
    with progress_bars() as progress:
        run = baselines.train(corpus, output, settings=settings, features=features, device=device, progress=progress)
    if as_json:
        say_json({**asdict(run), "settings": run.settings.model_dump()})
    else:
        best = run.best
        say(f"Trained for {run.seconds / 60:.1f} minutes on {run.device}.")
        say(f"Kept the model after {count(best.batches, 'batch', 'batches')} of the {best.phase} phase, in {output}.")
        say(f"Its dev ROUGE-1 / -2 / -L: {best.rouge1:.2f} / {best.rouge2:.2f} / {best.rougeL:.2f}")
    options = f"--model {quoted(output)}{_features_flag(features)} --output {quoted(output / 'test.jsonl')}"
    next_step(f"{_COMMAND} predict {quoted(corpus)} {options}", as_json=as_json)


@app.command()
@table_flags
def predict(
    source: Annotated[Path, Argument(help="A corpus, or a file of sentences.")],
    model: Annotated[str, Option(help="lead-8, compress, or the folder of a training run.")],
    output: Annotated[Path, Option(help="A headline a line (.txt), or a table (.jsonl, .csv, .parquet).")],
    split: Split = "test",
    beam: Annotated[int | None, Option(help="Beam width. Default: the run's, usually 10.")] = None,
    parser: Parser = None,
    features: Features = _FEATURES,
    device: Device = None,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Write a headline for each sentence."""
    from corpus_builder import baselines

    with progress_bars() as progress:
        result = baselines.predict(
            source,
            output,
            model=model,
            split=split,
            features=features,
            beam=beam,
            device=device,
            progress=progress,
            parser=parser,
            reading=reading,
        )
    say(f"Wrote {count(len(result.headlines), 'headline')} to {output}.")
    if source.is_dir():
        references = _scored_alike(source, split, None, AS_FOUND)
    else:
        references = f"--references HEADLINES --sources {quoted(source)}{same_reading(reading)}"
    next_step(f"{_COMMAND} evaluate --predictions {quoted(output)} {references}")


@app.command()
@table_flags
def evaluate(
    predictions: Annotated[Path, Option(help="A headline a line, or a table with a `prediction` column.")],
    references: Annotated[Path, Option(help="A corpus, a headline a line, or a table with a `headline` column.")],
    sources: Annotated[
        Path | None, Option(help="The sentences, for novel n-grams, if the references lack them.")
    ] = None,
    split: Split = "test",
    language: Language = None,
    stem: Annotated[bool, Option(help="Compare stems instead of word forms.")] = True,
    as_json: JsonOption = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Score any file of predictions."""
    from corpus_builder import baselines

    result = baselines.evaluate(
        predictions, references, split=split, sources=sources, language=language, stem=stem, reading=reading
    )
    if as_json:
        say_json(asdict(result))
    else:
        say_evaluation(result)
    systems = "--text-only TEXT_ONLY --multi-modal MULTI_MODAL --shuffled SHUFFLED"
    command = f"{_COMMAND} compare {_scored_alike(references, split, language, reading)} {systems}"
    next_step(f"to test whether images help, give three systems' predictions to {command}", as_json=as_json)


@app.command()
@table_flags
def compare(
    corpus: Annotated[Path | None, Argument(help=f"{_CORPUS_HELP} Leave it out to compare prediction files.")] = None,
    output: Annotated[Path | None, Option(help="The folder for the runs. Unfinished ones are resumed.")] = None,
    seeds: Annotated[int, Option(min=1, help="Runs of each system.")] = 3,
    preset: Preset = "paper",
    init: Init = None,
    image_filter: Filter = None,
    coverage: Coverage = None,
    seed: Seed = None,
    changes: Changes = None,
    features: Features = _FEATURES,
    device: Device = None,
    text_only: Annotated[list[Path] | None, Option(help=_SYSTEM_HELP)] = None,
    multi_modal: Annotated[list[Path] | None, Option(help=_SYSTEM_HELP)] = None,
    shuffled: Annotated[list[Path] | None, Option(help=_SYSTEM_HELP)] = None,
    references: Annotated[Path | None, Option(help="For prediction files: a corpus, or a file of headlines.")] = None,
    split: Annotated[str, Option(help="For prediction files: the split that they are of.")] = "test",
    metric: Annotated[str, Option(help="The score that decides: rouge1, rouge2 or rougeL.")] = "rouge1",
    language: Language = None,
    as_json: JsonOption = False,
    reading: ReadOptions = AS_FOUND,
) -> None:
    """Test whether images help: multi-modal against text-only, and against shuffled images."""
    from corpus_builder import baselines

    if corpus and output and split == "test" and not (text_only or multi_modal or shuffled or references):
        model = {"init": init, "image_filter": image_filter, "coverage": coverage}
        settings = _settings(preset, changes, **model, seed=seed, language=language)
        with progress_bars() as progress:
            result = baselines.compare(
                corpus,
                output,
                settings=settings,
                features=features,
                seeds=seeds,
                metric=metric,
                device=device,
                progress=progress,
            )
    elif references and not (corpus or output):
        result = baselines.compare_predictions(
            text_only=text_only or [],
            multi_modal=multi_modal or [],
            shuffled=shuffled or [],
            references=references,
            split=split,
            metric=metric,
            language=language,
            reading=reading,
        )
    else:
        raise InputError(
            "`compare` either trains on a corpus or reads prediction files",
            fix="Give CORPUS and --output, or else --references with --text-only, --multi-modal and --shuffled.",
        )
    if as_json:
        say_json(asdict(result))
    else:
        say_comparison(result)
    file = quoted(output / "predictions" / "multi-modal" / f"seed-{settings.seed}.jsonl") if output else "FILE"
    scoring = _scored_alike(corpus or references or Path(), split, language, AS_FOUND if corpus else reading)
    command = f"{_COMMAND} evaluate --predictions {file} {scoring}"
    next_step(f"for one run's details, {command}", as_json=as_json)


@app.command()
def table(
    corpus: Corpus,
    output: Annotated[Path, Option(help="The folder for the table and its runs, which are resumed.")] = Path("table"),
    rows: Annotated[
        str | None, Option(help="Only these, such as lead-8,seass,attention-wconv; see docs/baselines.md.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Runs of each neural system.")] = 1,
    preset: Preset = "paper",
    seed: Seed = None,
    language: Language = None,
    changes: Changes = None,
    parser: Parser = None,
    features: Features = _FEATURES,
    device: Device = None,
    as_json: JsonOption = False,
) -> None:
    """Train what is missing, and write the paper's table 1 for this corpus in Markdown and LaTeX."""
    from corpus_builder import baselines

    with progress_bars() as progress:
        result = baselines.table(
            corpus,
            output,
            settings=_settings(preset, changes, seed=seed, language=language),
            rows=None if rows is None else rows.replace(",", " ").split(),
            seeds=seeds,
            parser=parser,
            features=features,
            device=device,
            progress=progress,
        )
    if as_json:
        say_json(asdict(result))
    else:
        say_results(result)
    next_step(f"read {quoted(output / 'table.md')}, or put {quoted(output / 'table.tex')} in a paper", as_json=as_json)
