"""The paper's table 1 for any corpus: running each row's system, and writing the table."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import always_iterable

from annotation.agreement.render.paper import LATEX_NEEDS, as_latex, latex_table
from annotation.errors import InputError, suggest
from annotation.files.atomic import write_text
from annotation.files.paths import expand_home
from annotation.wording import count
from corpus_builder.baselines.comparison import FEW_ITEMS, MeanScore, estimates
from corpus_builder.baselines.compress import GIVE_PARSER, Compressor, parse_samples
from corpus_builder.baselines.corpus import (
    PredictedHeadline,
    Sample,
    digest,
    has_headlines,
    language_of,
    read_headed_split,
)
from corpus_builder.baselines.feature_cache import FEATURES_FOLDER, FeatureCache
from corpus_builder.baselines.locks import exclusive
from corpus_builder.baselines.prediction import lead
from corpus_builder.baselines.rouge import METRICS, RESAMPLES, has_stemmer, resampled_means, rouge
from corpus_builder.baselines.settings import BaselineSettings, System
from corpus_builder.baselines.text_files import TextFile, read_predictions, write_predictions
from corpus_builder.progress import SILENT, Progress

LEAD, COMPRESS = "lead-8", "compress"
_MOST_HELD_OUT = 2000  # the size of the paper's dev split
_HEADER = ("Model", "R-1", "R-2", "R-L")
_PLAIN = {"system": System.MMSS, "images": True, "init": "text", "image_filter": "none", "coverage": "none"}
_VARIANTS: dict[str, tuple[str, dict[str, str]]] = {
    **{init: (f"{init} initialisation", {"init": init}) for init in ("text", "fc", "aconv", "wconv")},
    **{
        f"{modality}-coverage": (f"wconv + {modality} coverage", {"init": "wconv", "coverage": modality})
        for modality in ("text", "image")
    },
}
# By name, each row's title and how its network differs from `_PLAIN`.
ROWS: dict[str, tuple[str, dict[str, Any]]] = {
    LEAD: ("Lead-8", {}),
    COMPRESS: ("Compress (Clarke and Lapata, 2008)", {}),
    "abs": ("ABS (Rush et al., 2015)", {"system": System.ABS, "images": False}),
    "seass": ("SEASS (Zhou et al., 2017)", {"system": System.SEASS, "images": False}),
    "multi-source": ("Multi-Source (Libovický and Helcl, 2017)", {"system": System.MULTI_SOURCE}),
    "doubly-attentive": ("Doubly-Attentive (Calixto et al., 2017)", {"system": System.DOUBLY_ATTENTIVE}),
    "text-only": ("Text only (Li et al., 2018)", {"images": False}),
    "no-filter": ("Multi-modal without image filter", {}),
    **{
        f"{kind}-{name}": (f"{kind.capitalize()} filter, {title}", {"image_filter": kind, **choices})
        for kind in ("attention", "context")
        for name, (title, choices) in _VARIANTS.items()
    },
}


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    scores: dict[str, MeanScore] | None  # by metric; None if the row could not be run
    not_run: str | None  # the cause, and its fix

    def cells(self) -> list[str]:
        if not self.scores:
            return ["not run"] * len(METRICS)
        return [f"{each.mean:.2f} ({each.ci[0]:.2f} to {each.ci[1]:.2f})" for each in self.scores.values()]


@dataclass(frozen=True)
class Results:
    """Table 1. The caption discloses whatever bears on the figures, and the notes say how to get the missing rows."""

    items: int
    rows: list[Row]
    caption: str
    notes: list[str]

    def markdown(self) -> str:
        lines = [_HEADER, ("---", *["---:"] * len(METRICS)), *((row.title, *row.cells()) for row in self.rows)]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{self.caption}\n"

    def latex(self) -> str:
        rows = [list(_HEADER), *([row.title, *row.cells()] for row in self.rows)]
        return f"{LATEX_NEEDS}\n{latex_table(rows, 1, as_latex(self.caption), 'tab:baselines')}\n"


def table(
    corpus: str | Path,
    output: str | Path,
    *,
    settings: BaselineSettings | None = None,
    rows: Sequence[str] | None = None,
    seeds: int = 1,
    parser: str | Path | None = None,
    features: str | Path = FEATURES_FOLDER,
    device: str | None = None,
    progress: Progress = SILENT,
) -> Results:
    """Run what `output` lacks, and write table.md, table.tex and table.json there.

    `settings` give every network its sizes and training. A row that lacks a parser, features or PyTorch is marked.
    """
    corpus, output, settings = expand_home(corpus), expand_home(output), settings or BaselineSettings()
    wanted = list(ROWS) if rows is None else [name.lower() for name in always_iterable(rows)]
    if unknown := [name for name in wanted if name not in ROWS]:
        raise InputError(f"there is no row {unknown[0]!r}", fix=suggest(unknown[0], ROWS))
    if not wanted or seeds < 1:
        raise InputError("a table needs a row and a seed or more", fix="Check --rows and --seeds.")
    language = settings.language or language_of(corpus)
    runner = _Runner(corpus, output, settings.override(language=language), seeds, progress)
    names = [name for name in ROWS if name in wanted]
    lacking = runner.prepare(names, parser, expand_home(features), device)
    notes = [
        f"Not run ({', '.join(name for name in lacking if lacking[name] == cause)}): {cause}"
        for cause in dict.fromkeys(lacking.values())
    ]
    headlines = [sample.headline for sample in runner.test]
    scores: dict[str, dict[str, MeanScore]] = {}
    with exclusive(output):
        for name in (name for name in names if name not in lacking):
            progress.note(f"Row {len(scores) + 1} of {len(names) - len(lacking)}: {ROWS[name][0]}")
            found = np.stack([rouge([each.text for each in run], headlines, language) for run in runner.run(name)])
            scores[name] = estimates(found.mean((0, 1)), resampled_means([found])[0])
        lines = [Row(name, ROWS[name][0], scores.get(name), lacking.get(name)) for name in names]
        results = Results(len(headlines), lines, runner.caption(bool(scores.keys() - {LEAD, COMPRESS})), notes)
        record = {**asdict(results), "settings": runner.settings.model_dump(exclude=set(_PLAIN)), "seeds": seeds}
        write_text(output / "table.json", json.dumps(record, indent=2) + "\n")
        write_text(output / "table.md", results.markdown())
        write_text(output / "table.tex", results.latex())
    return results


class _Runner:
    """Gives each row's predictions for the test split, and keeps them in the output folder."""

    def __init__(self, corpus: Path, output: Path, settings: BaselineSettings, seeds: int, progress: Progress) -> None:
        self._corpus, self._output, self._seeds, self._progress = corpus, output, seeds, progress
        self.settings = settings
        self.test = read_headed_split(corpus, "test", progress, images=False)
        has_train, self._has_dev = has_headlines(corpus, "train"), has_headlines(corpus, "dev")
        self._train = read_headed_split(corpus, "train", progress, images=False) if has_train else []
        self._splits: dict[bool, list[list[Sample]]] = {}  # train, dev and test, by whether they name their images
        self._cache: FeatureCache | None = None

    def prepare(
        self, names: Sequence[str], parser: str | Path | None, features: Path, device: str | None
    ) -> dict[str, str]:
        """Load what these rows need, so that a mistake shows before any training. Gives why a row cannot be run."""
        if len(self._train) < 2:
            cause = "the corpus has too few training samples with a headline. Release it with smaller --dev and --test."
            return {name: cause for name in names if name != LEAD}
        lacking = {}
        if COMPRESS in names and parser:
            self._trees = parse_samples(self.test, parser, self._progress)
        elif COMPRESS in names:
            lacking[COMPRESS] = f"there is no parser. {GIVE_PARSER}"
        if neural := [name for name in names if name not in (LEAD, COMPRESS)]:
            try:
                from corpus_builder.baselines.neural.devices import choose_device
            except InputError as no_extra:
                return lacking | dict.fromkeys(neural, str(no_extra))
            self._device, self._splits[False] = choose_device(device), self._read_splits(images=False)
        if multi_modal := [name for name in neural if self._settings_of(name).images]:
            try:
                self._splits[True], self._cache = self._read_splits(images=True), FeatureCache(features)
                self._cache.require([sample.image_sha256 for split in self._splits[True] for sample in split])
            except InputError as no_images:
                lacking |= dict.fromkeys(multi_modal, str(no_images))
        return lacking

    def _read_splits(self, *, images: bool) -> list[list[Sample]]:
        """Without a dev split, training samples at equal distances stand in for it. Test samples never do."""
        train, test = (read_headed_split(self._corpus, split, SILENT, images=images) for split in ("train", "test"))
        if self._has_dev:
            return [train, read_headed_split(self._corpus, "dev", SILENT, images=images), test]
        distance = max(10, -(-len(train) // _MOST_HELD_OUT))
        return [[sample for index, sample in enumerate(train) if index % distance], train[::distance], test]

    def _settings_of(self, name: str) -> BaselineSettings:
        return self.settings.override(**{**_PLAIN, **ROWS[name][1]})

    def run(self, name: str) -> list[list[PredictedHeadline]]:
        """The predictions of each seed."""
        if name == LEAD:
            return [self._kept(name, "test", digest(self.test), lambda: lead(self.test))]
        if name == COMPRESS:
            inputs = [digest(self._train, self.test), [tree.words for tree in self._trees]]
            return [self._kept(name, "test", inputs, self._compress)]
        seeds = range(self.settings.seed, self.settings.seed + self._seeds)
        return [self._train_and_predict(name, self._settings_of(name).override(seed=seed)) for seed in seeds]

    def _compress(self) -> list[PredictedHeadline]:
        return Compressor(self._train).predict(self.test, self._trees, self._progress)

    def _train_and_predict(self, name: str, settings: BaselineSettings) -> list[PredictedHeadline]:
        from corpus_builder.baselines.neural.headline_writer import HeadlineWriter
        from corpus_builder.baselines.neural.trainer import fit

        run, cache = self._output / "runs" / f"{name}-seed-{settings.seed}", self._cache if settings.images else None
        train, dev, test = self._splits[settings.images]
        schedule = fit(run, settings, train, dev, cache, self._device, self._progress)

        def predict() -> list[PredictedHeadline]:
            self._progress.start("Predicting", len(test))
            return HeadlineWriter.load(run, self._device).predict(test, cache, settings.beam, self._progress)

        inputs = [digest(train, dev, test), settings.model_dump(), asdict(schedule)]
        return self._kept(name, f"seed-{settings.seed}", inputs, predict)

    def _kept(
        self, name: str, stem: str, inputs: object, predict: Callable[[], list[PredictedHeadline]]
    ) -> list[PredictedHeadline]:
        """The predictions on disk, which are made anew unless the hidden file beside them shows the same inputs."""
        file = self._output / "predictions" / name / f"{stem}.jsonl"
        mark = file.with_name(f".{stem}.inputs")
        summed = hashlib.sha256(json.dumps([inputs, [sample.id for sample in self.test]]).encode()).hexdigest()
        if not (file.exists() and mark.exists() and mark.read_bytes() == summed.encode()):
            mark.unlink(missing_ok=True)
            write_predictions(file, predict())
            write_text(mark, summed)
        if len(found := read_predictions(TextFile(file))) != len(self.test):
            raise InputError("this file was changed", file=file, fix="Delete it, and run this again.")
        return found

    def caption(self, neural: bool) -> str:
        settings = self.settings
        stemmed = "stemmed" if has_stemmer(settings.language or "en") else "not stemmed"
        drawn = "the samples and the seeds" if neural and self._seeds > 1 else "the samples"
        sentences = [
            f"ROUGE F1 ({stemmed}) on {count(len(self.test), 'test sample')}, "
            f"with 95% intervals from {RESAMPLES:,} resamples of {drawn}."
        ]
        if neural:
            train, dev, _ = self._splits[False]
            runs = (
                f"the mean of {self._seeds} seeds" if self._seeds > 1 else "one run, whose luck the interval leaves out"
            )
            sentences.append(
                f"The networks have embeddings of {settings.embedding_size} and states of {settings.hidden_size}, "
                f"and were trained on {count(len(train), 'sample')}. Each of their rows is {runs}."
            )
            if not self._has_dev:
                more = count(len(dev), "more was", "more were")
                sentences.append(f"There is no dev split, so {more} held out of training as one.")
        if len(self.test) < FEW_ITEMS:
            sentences.append(f"With fewer than {FEW_ITEMS} test samples, the figures and intervals mean little.")
        return " ".join(sentences)
