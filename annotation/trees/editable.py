"""A form of a tree that can be edited in a browser's text box, where tabs cannot be typed.

Columns are aligned with spaces, and those that change most come first. A word's id may be any label, so a word can be
split (3 into 3 and 3a) without renumbering the rest.
"""

import unicodedata

from annotation.errors import InputError
from annotation.trees.conll import parse_tree
from annotation.trees.tree import EMPTY, MAX_WORDS, Multiword, Tree, Word
from annotation.wording import count

_HEADER = ("#", "word", "head", "relation", "lemma", "POS", "tag", "features")
_SPACE = "␣"


def to_editable(tree: Tree) -> str:
    multiwords = {multiword.first: multiword for multiword in tree.multiwords}
    rows: list[tuple[str, ...]] = [_HEADER]
    for number, word in enumerate(tree.words, 1):
        if multiword := multiwords.get(number):
            rows.append((f"{number}-{multiword.last}", multiword.form))
        rows.append((str(number), word.form, str(word.head), word.deprel, word.lemma, word.upos, word.xpos, word.feats))
    rows = [tuple(_SPACE.join(cell.split()) for cell in row) for row in rows]
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(_HEADER))]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def read_entered(text: str) -> Tree:
    """The tree in a text box, into which CoNLL-U may have been pasted. The editable form has fewer columns."""
    return parse_tree(text) if any(line.count("\t") >= 9 for line in text.splitlines()) else from_editable(text)


def from_editable(text: str) -> Tree:
    """The tree that a text describes, with its words numbered anew. `tree_fault` says whether it is valid."""
    rows = [line.split() for line in unicodedata.normalize("NFC", text).splitlines()]
    rows = [[cell.replace(_SPACE, " ") for cell in row] for row in rows if row and not row[0].startswith("#")]
    ranges = [row for row in rows if "-" in row[0] and len(row) == 2]
    lines = [row for row in rows if "-" not in row[0] or len(row) != 2]
    if not 0 < len(lines) <= MAX_WORDS:
        raise InputError(f"a tree has from 1 to {MAX_WORDS:,} words, and this has {len(lines):,}")
    numbers = {"0": 0}
    for label, *cells in lines:
        if len(cells) + 1 != len(_HEADER):
            raise InputError(f"the line of word {label[:20]} has {count(len(cells) + 1, 'column')}, not {len(_HEADER)}")
        if label in numbers:
            raise InputError(f"the id {label[:20]} is already taken")
        numbers[label] = len(numbers)
    words = []
    for _, form, head, deprel, lemma, upos, xpos, feats in lines:
        if head not in numbers:
            raise InputError(f"the head of {form[:30]!r} is {head[:20]!r}, and no word has this id")
        words.append(Word(form, lemma, upos, xpos, feats, numbers[head], deprel))
    return Tree(tuple(words), _multiwords(ranges, numbers))


def _multiwords(ranges: list[list[str]], numbers: dict[str, int]) -> tuple[Multiword, ...]:
    multiwords: list[Multiword] = []
    for span, form in ranges:
        first, last = (numbers.get(label, 0) for label in span.split("-", 1))
        if not (multiwords[-1].last if multiwords else 0) < first < last:
            raise InputError(
                f"the range {span[:20]} of {form[:30]!r} does not run from one of its words to a later one"
            )
        multiwords.append(Multiword(first, last, form, EMPTY))
    return tuple(multiwords)
