"""Agreement on trees: attachment scores and tagging accuracies, with a bootstrap over sentences.

Every two annotators of a sentence are compared. A score is the share of their words that have an agreeing twin, which
is the plain accuracy where tokenisations match, and the F1 of the CoNLL 2018 shared task where they do not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from annotation.errors import InputError
from annotation.files.paths import expand_home
from annotation.trees.comparison import WordPair, compare
from annotation.trees.conll import read_trees
from annotation.trees.tree import EMPTY, Tree, tree_fault

TreeVote = tuple[str, str, Tree]  # item, annotator, tree

# Each measure's name in reports, and the columns that must match.
MEASURES = {
    "uas": ("UAS", {"head"}),
    "las": ("LAS", {"head", "deprel"}),
    "lemma": ("Lemmas", {"lemma"}),
    "upos": ("Parts of speech", {"upos"}),
    "xpos": ("Language-specific tags", {"xpos"}),
    "feats": ("Features", {"feats"}),
    "tokens": ("Tokens", set[str]()),
}
_CONFUSIONS_SHOWN = 15


@dataclass(frozen=True)
class Share:
    """A share from 0 to 1. It has no interval if there is only one sentence."""

    label: str
    value: float
    ci: tuple[float, float] | None


@dataclass(frozen=True)
class PairScores:
    annotators: tuple[str, str]
    items: int
    uas: float
    las: float


@dataclass(frozen=True)
class RelationConfusion:
    """Two relations that were given to the same word with the same head."""

    relations: tuple[str, str]
    count: int


@dataclass(frozen=True)
class TreeAgreement:
    items: int  # sentences with at least two trees; the counts and scores below are about these
    annotators: int
    judgements: int
    identical: float | None  # the share of compared pairs of trees that are alike in every column
    scores: dict[str, Share]  # by the keys of MEASURES, less the columns that nobody filled
    pairs: list[PairScores]
    confusions: list[RelationConfusion]
    tokenisation_mismatches: list[str]  # items that two annotators cut into different words
    unpaired: list[str]  # items with one tree only
    differing: dict[str, float] = field(default_factory=dict)  # by item, the share of words in its worst measure
    broken: list[str] = field(default_factory=list)  # each analysis that is no tree, and why; its words still count

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def tree_agreement(votes: Iterable[TreeVote], *, resamples: int = 2000, seed: int = 0) -> TreeAgreement:
    """Compare the trees of each item. Of an annotator's several trees for an item, the last counts."""
    by_item: dict[str, dict[str, Tree]] = defaultdict(dict)
    for item, annotator, tree in votes:
        by_item[item][annotator] = tree
    paired = {item: trees for item, trees in sorted(by_item.items()) if len(trees) > 1}
    counts = np.zeros((len(paired), len(MEASURES) + 1))
    by_pair: dict[tuple[str, str], list[list[int]]] = defaultdict(list)
    confusions: Counter[tuple[str, str]] = Counter()
    for row, trees in enumerate(paired.values()):
        for first, second in combinations(sorted(trees), 2):
            words = compare(trees[first], trees[second])
            tally = _tally(words, len(trees[first].words) + len(trees[second].words))
            counts[row] += tally
            by_pair[first, second].append(tally)
            confusions.update(_confused(words, trees[first], trees[second]))
    tallies = [tally for rows in by_pair.values() for tally in rows]
    return TreeAgreement(
        items=len(paired),
        annotators=len({name for pair in by_pair for name in pair}),
        judgements=sum(map(len, paired.values())),
        identical=sum(len(set(tally)) == 1 for tally in tallies) / len(tallies) if tallies else None,
        scores=_scores(counts, _unfilled(paired.values()), resamples, seed),
        pairs=[_pair_scores(pair, rows) for pair, rows in sorted(by_pair.items())],
        confusions=[RelationConfusion(*entry) for entry in confusions.most_common(_CONFUSIONS_SHOWN)],
        tokenisation_mismatches=[item for item, row in zip(paired, counts, strict=True) if row[-2] < row[-1]],
        unpaired=sorted(by_item.keys() - paired.keys()),
        differing={
            item: float(1 - row.min() / row[-1])
            for item, row in zip(paired, counts, strict=True)
            if row.min() < row[-1]
        },
        broken=[
            f"{item!r} by {annotator} ({fault})"
            for item, trees in paired.items()
            for annotator, tree in sorted(trees.items())
            if (fault := tree_fault(tree, several_roots=True))
        ],
    )


def _tally(words: list[WordPair], total: int) -> list[int]:
    """The words of both trees that agree in each measure, and then all of their words."""
    twins = [word.differing for word in words if word.other]
    return [*(2 * sum(map(columns.isdisjoint, twins)) for _, columns in MEASURES.values()), total]


def _confused(words: list[WordPair], tree: Tree, other: Tree) -> Iterable[tuple[str, str]]:
    for number, twin, differing in words:
        if twin and "deprel" in differing and "head" not in differing:
            first, second = sorted((tree.words[number - 1].deprel, other.words[twin - 1].deprel))
            yield first, second


def _unfilled(items: Iterable[dict[str, Tree]]) -> set[str]:
    """Columns that are empty throughout, on which agreement would be perfect and mean nothing."""
    words = [word for trees in items for tree in trees.values() for word in tree.words]
    return {name for name in ("lemma", "upos", "xpos", "feats") if all(getattr(word, name) == EMPTY for word in words)}


def _scores(counts: np.ndarray, unfilled: set[str], resamples: int, seed: int) -> dict[str, Share]:
    if not len(counts):
        return {}
    values = counts.sum(axis=0)[:-1] / counts[:, -1].sum()
    intervals: list[tuple[float, float] | None] = [None] * len(MEASURES)
    if len(counts) > 1 and resamples:
        random, size = np.random.default_rng(seed), len(counts)
        sums = np.array(
            [np.bincount(random.integers(size, size=size), minlength=size) @ counts for _ in range(resamples)]
        )
        bounds = np.percentile(sums[:, :-1] / sums[:, -1:], [2.5, 97.5], axis=0)
        intervals = [(float(low), float(high)) for low, high in bounds.T]
    return {
        name: Share(label, float(value), interval)
        for (name, (label, _)), value, interval in zip(MEASURES.items(), values, intervals, strict=True)
        if name not in unfilled
    }


def _pair_scores(pair: tuple[str, str], tallies: list[list[int]]) -> PairScores:
    uas, las, *_, total = map(sum, zip(*tallies, strict=True))
    return PairScores(pair, len(tallies), uas / total, las / total)


def read_tree_votes(paths: Sequence[str | Path]) -> list[TreeVote]:
    """The trees of CoNLL files. A tree's annotator is its `# annotator =` comment, or else its file's name.

    Sentences are matched by their text, so the files may differ in order, ids and tokenisation. A sentence in which no
    word has a head was not analysed, and is no vote. Any other is one, even if its heads form no tree.
    """
    votes: list[TreeVote] = []
    items: dict[tuple[str, int], str] = {}
    repeats: Counter[tuple[str, str]] = Counter()
    uses: Counter[str] = Counter()
    for path, name in zip(paths, _file_names([expand_home(path) for path in paths]), strict=True):
        before = len(votes)
        for tree in read_trees(path, validate=False):
            annotator, letters = tree.meta("annotator") or name, tree.letters
            repeats[annotator, letters] += 1
            key = letters, repeats[annotator, letters]
            if key not in items:
                label = tree.meta("sent_id") or tree.text[:80]
                uses[label] += 1
                items[key] = label if uses[label] == 1 else f"{label} ({uses[label]})"
            if any(word.head is not None for word in tree.words):
                votes.append((items[key], annotator, tree))
        if len(votes) == before:
            raise InputError("no word has a head", file=path, fix="Give files whose HEAD column is filled in.")
    return votes


def _file_names(paths: list[Path]) -> list[str]:
    """The shortest kind of name that tells the files apart."""
    whole = [path.resolve() for path in paths]
    if twice := [path for path, count in Counter(whole).items() if count > 1]:
        raise InputError("this file is named twice", file=twice[0], fix="Give one file for each annotator.")
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    kinds = (stems, [path.name for path in paths], [path.parent.name for path in whole], list(map(str, paths)))
    return next(names for names in kinds if len(set(names)) == len(paths))
