"""A sentence with its morphosyntactic analysis, and what makes one valid."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from annotation.wording import count, inflect

EMPTY = "_"
MAX_WORDS = 2000
NO_SPACE = "SpaceAfter=No"


class Word(NamedTuple):
    """A line of CoNLL-U. From CoNLL-X, `upos` holds the coarse tag and `xpos` the fine one."""

    form: str
    lemma: str = EMPTY
    upos: str = EMPTY
    xpos: str = EMPTY
    feats: str = EMPTY
    head: int | None = None  # a word's number, counted from 1; 0 for the root; None before parsing
    deprel: str = EMPTY
    deps: str = EMPTY
    misc: str = EMPTY


class Multiword(NamedTuple):
    """One written token that stands for the words `first` to `last`, like French "du"."""

    first: int
    last: int
    form: str
    misc: str = EMPTY


@dataclass(frozen=True)
class Tree:
    """Two trees are equal when their words are, whatever their comments."""

    words: tuple[Word, ...]
    multiwords: tuple[Multiword, ...] = ()
    comments: tuple[str, ...] = field(default=(), compare=False)  # without the "#"
    empty_nodes: tuple[str, ...] = field(default=(), compare=False)  # whole lines, such as that of word 8.1
    line: int = field(default=0, compare=False)  # where the sentence starts in its file

    def meta(self, key: str) -> str | None:
        """The value of a `# key = value` comment."""
        for comment in self.comments:
            name, equals, value = comment.partition("=")
            if equals and name.strip() == key:
                return value.strip()
        return None

    def with_meta(self, **values: str) -> Self:
        """A copy with these `# key = value` comments added or replaced."""
        kept = [comment for comment in self.comments if comment.partition("=")[0].strip() not in values]
        return replace(self, comments=(*kept, *(f"{key} = {' '.join(value.split())}" for key, value in values.items())))

    def tokens(self) -> Iterator[Multiword]:
        """The tokens as written: multiword tokens, and the words outside them."""
        starts = {multiword.first: multiword for multiword in self.multiwords}
        number = 1
        while number <= len(self.words):
            word = self.words[number - 1]
            token = starts.get(number) or Multiword(number, number, word.form, word.misc)
            yield token
            number = token.last + 1

    @property
    def text(self) -> str:
        """The `text` comment, or else the tokens joined."""
        spaced = (token.form + ("" if NO_SPACE in token.misc else " ") for token in self.tokens())
        return self.meta("text") or "".join(spaced).rstrip()

    @property
    def letters(self) -> str:
        """What all tokenisations of one sentence share."""
        return letters_of("".join(token.form for token in self.tokens()))

    def with_text(self, text: str) -> Self:
        """A copy with this text, which the tokens must spell, and with `SpaceAfter=No` where it has no space."""
        text = " ".join(unicodedata.normalize("NFC", text).split())
        gaps, position = {len(letters_of(text))}, 0
        for chunk in text.split():
            position += len(chunk)
            gaps.add(position)
        words, multiwords, position = list(self.words), [], 0
        for token in self.tokens():
            position += len(letters_of(token.form))
            notes = [note for note in token.misc.split("|") if note != EMPTY and not note.startswith("Space")]
            misc = "|".join(notes if position in gaps else [*notes, NO_SPACE]) or EMPTY
            if token.first == token.last:
                words[token.first - 1] = words[token.first - 1]._replace(misc=misc)
            else:
                multiwords.append(token._replace(misc=misc))
        return replace(self, words=tuple(words), multiwords=tuple(multiwords)).with_meta(text=text)


def letters_of(text: str) -> str:
    """A text in NFC, without its white space."""
    return "".join(unicodedata.normalize("NFC", text).split())


def join_roots(tree: Tree) -> Tree:
    """Attach further roots to the main one. Parsers such as MaltParser leave fragments unattached."""
    roots = [number for number, word in enumerate(tree.words, 1) if word.head == 0]
    if len(roots) < 2:
        return tree
    heads = [word.head for word in tree.words]
    main = max(roots, key=heads.count)
    words = list(tree.words)
    for number in roots:
        word = words[number - 1]
        if number != main:
            words[number - 1] = word._replace(head=main, deprel="dep" if word.deprel.lower() == "root" else word.deprel)
    return replace(tree, words=tuple(words))


def tree_fault(tree: Tree, text: str | None = None, *, several_roots: bool = False) -> str | None:
    """Why this is no tree, or None. A tree has one root and no cycle, and its tokens spell `text`, if that is given."""
    roots = []
    for number, word in enumerate(tree.words, 1):
        if word.head is None:
            return f"{_name(tree, number)} has no head"
        if not 0 <= word.head <= len(tree.words):
            there_are = f"there {inflect(len(tree.words), 'is', 'are')} only {count(len(tree.words), 'word')}"
            return f"{_name(tree, number)} has the head {word.head}, but {there_are}"
        if word.head == 0:
            roots.append(_name(tree, number))
    if not roots or (len(roots) > 1 and not several_roots):
        return f"there are several roots: {', '.join(roots[:5])}" if roots else "there is no root (a word with head 0)"
    if cycle := _cycle(tree):
        return f"the heads form a cycle: {', '.join(_name(tree, number) for number in cycle[:10])}"
    return None if text is None else _spelling_fault(tree, text)


def _name(tree: Tree, number: int) -> str:
    return f"word {number} ({tree.words[number - 1].form!r})"


def _cycle(tree: Tree) -> list[int]:
    rooted = {0}
    for start in range(1, len(tree.words) + 1):
        path: dict[int, int] = {}
        number = start
        while number not in rooted:
            if number in path:
                return list(path)[path[number] :]
            path[number] = len(path)
            number = tree.words[number - 1].head or 0
        rooted.update(path)
    return []


def _spelling_fault(tree: Tree, text: str) -> str | None:
    expected, position = letters_of(text), 0
    for token in tree.tokens():
        form = letters_of(token.form)
        if not expected.startswith(form, position):
            rest = expected[position : position + len(form) + 10]
            found = f"goes on with {rest!r}" if rest else "has ended"
            return f"the tokens do not spell the sentence: token {token.first} is {token.form!r}, but the text {found}"
        position += len(form)
    if position < len(expected):
        return f"the tokens do not spell the sentence: its end, {expected[position : position + 20]!r}, is missing"
    return None
