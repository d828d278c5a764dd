"""Where two analyses of one sentence differ, even if they cut it into different words."""

from typing import NamedTuple

from rapidfuzz.distance import Indel

from annotation.trees.tree import Tree

COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel")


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
