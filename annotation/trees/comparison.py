"""Where two analyses of one sentence differ, even if they cut it into different words."""

from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import Indel

from annotation.trees.tree import EMPTY, Tree

_ASPECTS = {"head": "head", "deprel": "relation", "lemma": "lemma", "upos": "POS", "xpos": "tag", "feats": "features"}
COLUMNS = tuple(_ASPECTS)


class WordPair(NamedTuple):
    """A word of one tree, and the same word in the other."""

    number: int
    other: int | None  # None: the other tree cuts this stretch of text differently
    differing: frozenset[str]  # among COLUMNS


def align(tree: Tree, other: Tree) -> dict[int, int]:
    """For each word that both trees have, its number in `other` by its number in `tree`."""
    blocks = Indel.opcodes([word.form for word in tree.words], [word.form for word in other.words])
    return {
        block.src_start + offset + 1: block.dest_start + offset + 1
        for block in blocks
        if block.tag == "equal"
        for offset in range(block.src_end - block.src_start)
    }


def compare(tree: Tree, other: Tree) -> list[WordPair]:
    """An entry for each word of `tree`. The order of features makes no difference."""
    numbers = {0: 0, **align(tree, other)}
    pairs = []
    for number, word in enumerate(tree.words, 1):
        if number not in numbers:
            pairs.append(WordPair(number, None, frozenset(COLUMNS)))
            continue
        twin = other.words[numbers[number] - 1]
        same = {column: getattr(word, column) == getattr(twin, column) for column in COLUMNS}
        same["feats"] = sorted(word.feats.split("|")) == sorted(twin.feats.split("|"))
        same["head"] = word.head is not None and numbers.get(word.head, -1) == twin.head
        pairs.append(WordPair(number, numbers[number], frozenset(column for column in COLUMNS if not same[column])))
    return pairs


def same_analysis(tree: Tree, other: Tree) -> bool:
    """Whether the words, lemmas, tags, features, heads and relations are all alike."""
    return len(tree.words) == len(other.words) and not any(pair.differing for pair in compare(tree, other))


class TreeDifference(NamedTuple):
    """One disagreement, in words."""

    word: str
    aspect: str
    here: str
    there: str


def differences(tree: Tree, other: Tree) -> list[TreeDifference]:
    """All disagreements, from left to right. Of features, only those that differ are named."""
    pairs = compare(tree, other)
    found = []
    for number, twin, differing in pairs:
        if twin is None:
            continue
        name, word, theirs = _numbered(tree, number), tree.words[number - 1], other.words[twin - 1]
        for column in filter(differing.__contains__, COLUMNS):
            here, there = getattr(word, column), getattr(theirs, column)
            if column == "head":
                here, there = _numbered(tree, here), _head_in(tree, other, there, pairs)
            elif column == "feats":
                here, there = _features_beyond(here, there), _features_beyond(there, here)
            found.append((number, TreeDifference(name, _ASPECTS[column], here, there)))
    return [difference for _, difference in sorted([*found, *_cuts(tree, other)], key=lambda entry: entry[0])]


def _numbered(tree: Tree, number: int | None) -> str:
    return f"{number} {tree.words[number - 1].form}" if number else "0 (root)"


def _head_in(tree: Tree, other: Tree, head: int | None, pairs: list[WordPair]) -> str:
    """A head in `other`, by the number that it has in `tree`, since that is the one to type."""
    number = next((pair.number for pair in pairs if pair.other == head), None)
    return other.words[head - 1].form if head and not number else _numbered(tree, number if head else 0)


def _features_beyond(features: str, others: str) -> str:
    return "|".join(feature for feature in features.split("|") if feature not in others.split("|")) or EMPTY


def _cuts(tree: Tree, other: Tree) -> Iterator[tuple[int, TreeDifference]]:
    """The stretches of text that are cut into different words."""
    start, other_start = 0, 0
    for end, other_end in [*align(tree, other).items(), (len(tree.words) + 1, len(other.words) + 1)]:
        here, there = tree.words[start : end - 1], other.words[other_start : other_end - 1]
        if here or there:
            forms = (" + ".join(word.form for word in words) or EMPTY for words in (here, there))
            yield start + 1, TreeDifference(_numbered(tree, min(start + 1, len(tree.words))), "tokens", *forms)
        start, other_start = end, other_end
