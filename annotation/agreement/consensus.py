"""One label for each item."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from annotation.agreement.model import NotScored
from annotation.agreement.reading.answers import Answers, Collection
from annotation.agreement.reading.inputs import as_paths, collect_votes, questions_of, read_files
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.reading.numbers import looks_numeric, number_text
from annotation.agreement.stats.dawid_skene import dawid_skene
from annotation.agreement.stats.pairs import count_teams
from annotation.agreement.stats.ratings import Ratings
from annotation.agreement.votes import NONE, FileOptions, LabelOptions, Method, Vote, check_choice, check_options
from annotation.agreement.wording import natural, origin_notice, some
from annotation.errors import InputError
from annotation.files.writers import write_table
from annotation.trees import looks_like_conll

Outcome = tuple[str | None, str, float | None]  # label, status and confidence


class Decision(NamedTuple):
    """An item's label, or None where the judgements leave it open.

    The status is unanimous, majority, plurality, tie, disputed, single, mean or estimated. The confidence is the
    leading answer's share of the votes, or for Dawid-Skene its posterior probability.
    """

    item: str
    question: str
    label: str | None
    status: str
    confidence: float | None
    origin: str = "human"


@dataclass(frozen=True)
class Consensus:
    decisions: list[Decision]
    not_scored: list[NotScored]
    notes: list[str]

    @property
    def statuses(self) -> Counter[str]:
        return Counter(decision.status for decision in self.decisions)

    def write(self, path: str | Path) -> int:
        """Write a .csv, .tsv, .jsonl or .parquet table. It has an `origin` column unless all votes are people's."""
        width = 6 if any(decision.origin != "human" for decision in self.decisions) else 5
        columns = {name: float if name == "confidence" else str for name in Decision._fields[:width]}
        return write_table(path, columns, (decision[:width] for decision in self.decisions))


def consensus_votes(
    votes: Iterable[Vote | Sequence[object]], *, method: str = "majority", **options: Unpack[LabelOptions]
) -> Consensus:
    """Decide each item of `Vote`s, or of plain (item, annotator, label) rows."""
    check_choice(method, Method, "method")
    check_options(options, LabelOptions)
    return _consensus(collect_votes(votes), method, options)


def consensus_files(
    paths: str | Path | Iterable[str | Path], *, method: str = "majority", **options: Unpack[FileOptions]
) -> Consensus:
    """Decide each item of tables and Label Studio exports. The options are the flags of `agreement consensus`."""
    check_choice(method, Method, "method")
    check_options(options, FileOptions)
    files = as_paths(paths)
    for path in filter(looks_like_conll, files):
        raise InputError("trees have no consensus by vote", file=path, fix="Have a third linguist unify them.")
    return _consensus(read_files(files, options), method, options)


def _consensus(collection: Collection, method: str, options: LabelOptions) -> Consensus:
    decisions: list[Decision] = []
    tasks_with = Counter(name for _, name in collection.questions)
    for part in questions_of(collection, options):
        if reason := _obstacle(part, method):
            collection.pass_over(part.task, part.name, reason)
        elif isinstance(part, Judgements):
            name = f"{part.task}/{part.name}" if tasks_with[part.name] > 1 else part.name
            decisions += _decide(part, name, method)
            for note in (*part.notes, *_warnings(part, method)):
                collection.note(f"{name}: {note}" if len(collection.questions) > 1 else note)
    if collection.not_scored and not decisions:
        reasons = some((f"{entry.name}: {entry.reason}" for entry in collection.not_scored), quote=False)
        raise InputError(f"no question can be decided ({reasons})")
    return Consensus(decisions, collection.not_scored, collection.notes)


def _obstacle(part: Judgements | Answers, method: str) -> str | None:
    if isinstance(part, Answers):
        return "trees are unified by adjudication"
    scale = part.ratings.scale
    if method == "mean" and scale.numbers is None:
        words = sorted(scale.labels, key=looks_numeric)
        return f"a mean needs numbers, and the labels are {some(words, 4)}; see --missing, --order and --method"
    if method == "dawid-skene" and part.anonymous:
        return "Dawid-Skene needs to know who gave each answer"
    return None


def _warnings(judgements: Judgements, method: str) -> Iterator[str]:
    if notice := origin_notice(judgements.origins):
        yield notice
    if method != "dawid-skene":
        return
    if judgements.choices:
        yield "On best-match positions, Dawid-Skene learns habits of position, not of content. Prefer unanimous."
    if judgements.ratings.peers.max() == 1:
        yield "With two judgements an item, Dawid-Skene mostly breaks ties, and its confidence is too high."
    if (teams := count_teams(judgements.ratings)) > 1:
        yield f"The annotators form {teams} groups with no item in common, so their skills cannot be compared."


def _decide(judgements: Judgements, name: str, method: str) -> Iterator[Decision]:
    ratings, choices = judgements.ratings, judgements.choices
    # Where no two people meet, there is nothing to learn their confusions from, and each answer stands.
    learns = method == "dawid-skene" and ratings.peers.any()
    outcomes, of_item = _estimate(ratings) if learns else _count(ratings, method)
    origins = np.full(len(ratings.items), "human", object)
    for origin in ("model", "simulated"):
        origins[ratings.item[judgements.origin.where(origin.__eq__)]] = origin
    for item in sorted(range(len(ratings.items)), key=lambda item: natural(ratings.items[item])):
        label, status, confidence = outcomes[of_item[item]]
        if choices and label not in (None, NONE):
            images, position = choices.candidates[item], int(label or 0)
            label, status = (images[position - 1], status) if position <= len(images) else (None, "disputed")
        yield Decision(ratings.items[item], name, label, status, confidence, origins[item])


def _estimate(ratings: Ratings) -> tuple[list[Outcome], Any]:
    posterior, of_item = dawid_skene(ratings)
    best = posterior.max(axis=1)
    tied = (posterior > best[:, None] - 1e-6).sum(axis=1) > 1
    outcomes: list[Outcome] = [
        (None if tie else ratings.scale.labels[code], "tie" if tie else "estimated", round(probability, 6))
        for code, tie, probability in zip(posterior.argmax(axis=1), tied, best.tolist(), strict=True)
    ]
    return outcomes, of_item


def _count(ratings: Ratings, method: str) -> tuple[list[Outcome], Any]:
    patterns, scale = ratings.patterns, ratings.scale
    if method == "mean":
        means = (patterns.counts @ scale.numbers / patterns.sizes).tolist()
        outcomes: list[Outcome] = [
            (number_text(float(f"{mean:.12g}")), "mean" if size > 1 else "single", None)
            for mean, size in zip(means, patterns.sizes, strict=True)
        ]
        return outcomes, patterns.of_item
    starts, counts, codes = (
        a.tolist() for a in (patterns.counts.indptr, patterns.counts.data, patterns.counts.indices)
    )
    outcomes = []
    for row in map(slice, starts, starts[1:]):
        label, status, share = _vote(dict(zip(codes[row], counts[row], strict=True)), ratings, method)
        outcomes.append((label, status, round(share, 6)))
    return outcomes, patterns.of_item


def _vote(votes: dict[int, float], ratings: Ratings, method: str) -> tuple[str | None, str, float]:
    leader, total = max(votes, key=votes.__getitem__), sum(votes.values())
    label, share = ratings.scale.labels[leader], votes[leader] / total
    if total == 1:
        return None if method == "unanimous" else label, "single", share
    if share == 1:
        return label, "unanimous", share
    if method == "unanimous":
        return None, "disputed", share
    if ratings.scale.level == "masi":
        return _vote_by_member(votes, ratings, total)
    if list(votes.values()).count(votes[leader]) > 1:
        return None, "tie", share
    return label, "majority" if share > 0.5 else "plurality", share


def _vote_by_member(votes: dict[int, float], ratings: Ratings, total: float) -> tuple[str | None, str, float]:
    """Each label of a set is put to the vote on its own, and the closest of those votes is the confidence."""
    support = Counter(name for code, number in votes.items() for name in [*ratings.scale.sets[code]] * int(number))
    closest = min(max(number, total - number) for number in support.values()) / total
    if closest == 0.5:
        return None, "tie", closest
    chosen = sorted((name for name, number in support.items() if 2 * number > total), key=natural)
    return "; ".join(chosen) or "(no label)", "majority", closest
