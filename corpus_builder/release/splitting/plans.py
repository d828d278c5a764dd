"""Splitting a workspace's tables, in keeping with its earlier releases."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from annotation.errors import InputError, PictureError
from corpus_builder.release.splitting.division import HELD_OUT, Corpus, Division, Plan, check_sizes, divide
from corpus_builder.release.splitting.ties import TiedSample
from corpus_builder.settings.release import ReleaseSettings
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.splits import store_splits, stored_corpora, stored_plan, stored_samples


@dataclass(frozen=True)
class Earlier:
    """What earlier releases have fixed of one corpus."""

    plan: Plan | None = None
    samples: Mapping[str, tuple[TiedSample, str]] = field(default_factory=dict)  # each with its split


@dataclass(frozen=True)
class SplitCorpus:
    """The split of one corpus, which all its tables share."""

    name: str
    corpus: Corpus
    division: Division

    def is_new(self, id: str) -> bool:
        return id not in self.corpus.earlier

    def store(self, workspace: Workspace) -> None:
        splits = self.division.splits
        gone = ((sample, split) for id, (sample, split) in self.corpus.earlier.items() if id not in splits)
        placed = ((sample, splits[sample.id]) for sample in self.corpus.samples if sample.id in splits)
        rows = ((one.id, split, (one.sentences, one.images)) for some in (gone, placed) for one, split in some)
        store_splits(workspace, self.name, asdict(self.corpus.plan), rows)


def stored_earlier(workspace: Workspace) -> dict[str, Earlier]:
    """By corpus."""
    found = {}
    for name in stored_corpora(workspace):
        samples = {
            id: (TiedSample(id, tuple(sentences), tuple((sha256, phash) for sha256, phash in images)), split)
            for id, split, (sentences, images) in stored_samples(workspace, name)
        }
        found[name] = Earlier(Plan(**stored_plan(workspace, name)), samples)
    return found


def split_corpora(
    workspace: Workspace,
    samples: Mapping[str, Mapping[str, TiedSample]],
    earlier: Mapping[str, Earlier],
    settings: ReleaseSettings,
    *,
    grow: bool,
) -> dict[str, SplitCorpus]:
    """Split each corpus. The sizes in `settings` are for the first. One that has no samples now still makes ties."""

    def pictures(wanted: set[str]) -> Iterator[tuple[str, bytes]]:
        for sha256 in wanted:
            # One that was taken down may be gone. If it is to be released, the writer will say so.
            with suppress(PictureError):
                yield sha256, workspace.images.read(sha256)

    corpora: dict[str, Corpus] = {}
    for name, current in samples.items():
        asked = settings.model_copy(update={"dev": None, "test": None}) if corpora else settings
        before = earlier.get(name, Earlier())
        plan, closed = _plan(name, current, before, asked, workspace.settings.seed)
        corpora[name] = Corpus(list(current.values()), plan, before.samples, () if grow else closed)
    for name, before in earlier.items():
        corpora.setdefault(name, Corpus([], before.plan or Plan(), before.samples))
    divisions = divide(list(corpora.values()), pictures)
    return {name: SplitCorpus(name, corpora[name], one) for name, one in zip(corpora, divisions, strict=True)}


def _plan(
    name: str, ids: Collection[str], earlier: Earlier, settings: ReleaseSettings, seed: int
) -> tuple[Plan, set[str]]:
    """What was asked for, and else what was done before. With those of dev and test that stay as they are."""
    given = {"method": settings.split_method, "seed": settings.seed, "dev": settings.dev, "test": settings.test}
    asked: dict[str, Any] = {option: value for option, value in given.items() if value is not None}
    if earlier.plan is None:
        plan = replace(Plan(seed=seed), **asked)
        if plan.method == "test" and (plan.dev or plan.test is not None):
            raise InputError("the split method `test` puts every sample in test", fix="Leave out --dev and --test.")
        check_sizes(name, len(ids), plan.dev, plan.test)
        return plan, set()
    sizes = Counter(split for _, split in earlier.samples.values())
    closed, new = {side for side in HELD_OUT if sizes[side]}, sum(id not in earlier.samples for id in ids)
    for option, value in asked.items():
        before = sizes[option] if option in HELD_OUT else getattr(earlier.plan, option)
        if value in (before, getattr(earlier.plan, option)):
            continue
        if option not in HELD_OUT or not before < value <= before + new:
            is_larger = option in HELD_OUT and value > before
            why = f": only samples that were never released can join {option}, and it has {new:,}" if is_larger else ""
            raise InputError(
                f"{name} was released with {option} {before}, and {value} would change its splits{why}",
                fix=f"Keep to {before}, or add --resplit. Results on earlier releases are then not comparable.",
            )
        closed.discard(option)  # a larger size asks for growth
    return replace(earlier.plan, **asked), closed
