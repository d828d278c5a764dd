"""What a dependency tree says about which words may be dropped. It reads UD's relations and spaCy's English ones.

A compression must keep:

- the head of each kept modifier, determiner or auxiliary;
- both or neither of a head and its subject, object, copula, negation or possessive;
- a preposition or subordinator if and only if it keeps something of the phrase;
- a conjunction if and only if it keeps both conjuncts;
- a verb if there is one, every personal pronoun, and nothing in round brackets unless the other rules need it.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from annotation.trees import Tree, Word
from annotation.trees.tree import letters_of

_MODIFIERS = {
    *("acl", "advmod", "agent", "amod", "appos", "aux", "auxpass", "clf", "compound", "det", "flat", "nmod"),
    *("npadvmod", "nummod", "obl", "predet", "prep", "prt", "quantmod", "relcl"),
}
_ARGUMENTS = {"nsubj", "nsubjpass", "csubj", "csubjpass", "obj", "dobj", "iobj", "dative", "attr", "acomp", "cop"}
_CLAUSES = {"root", "acl", "advcl", "ccomp", "csubj", "csubjpass", "parataxis", "pcomp", "relcl", "xcomp"}
_OPENING, _CLOSING = {"(", "-lrb-"}, {")", "-rrb-"}


class Constraint(NamedTuple):
    """If all of `given` are kept, then so is one of `needed`."""

    given: tuple[int, ...]
    needed: tuple[int, ...]


class Grammar(NamedTuple):
    """What one sentence's tree lets a compression drop. Numbers are positions among the tokens."""

    rules: list[Constraint]
    bracketed: set[int]
    depth: dict[int, float]  # for each noun and verb, its clause's depth as a share of the deepest


def has_known_relations(tree: Tree) -> bool:
    return any(_relation(word) in _MODIFIERS | _ARGUMENTS for word in tree.words)


def read_grammar(tree: Tree, tokens: Sequence[str]) -> Grammar:
    """The parser may split the sentence otherwise than `tokens` does. A word then counts as the token it starts in."""
    place = _places(tree, tokens)
    above = [list(_ancestors(tree, index)) for index in range(len(tree.words))]
    rules = [Constraint(*(tuple(place[index] for index in side) for side in rule)) for rule in _rules(tree, above)]
    for position in set(range(1, len(tokens))) - set(place):  # the later parts of one word
        rules += _together(position - 1, position)
    clauses = [sum(_relation(tree.words[index]) in _CLAUSES for index in path) or 1 for path in above]
    topics = (index for index, word in enumerate(tree.words) if word.upos in ("NOUN", "PROPN", "VERB"))
    return Grammar(rules, _bracketed(tokens), {place[index]: clauses[index] / max(clauses) for index in topics})


def _relation(word: Word) -> str:
    return word.deprel.lower().partition(":")[0]


def _ancestors(tree: Tree, index: int) -> Iterator[int]:
    """The word itself, its head, and so on."""
    while index >= 0:
        yield index
        index = (tree.words[index].head or 0) - 1


def _together(first: int, second: int) -> list[Constraint]:
    return [Constraint((first,), (second,)), Constraint((second,), (first,))]


def _rules(tree: Tree, above: list[list[int]]) -> Iterator[Constraint]:
    words = tree.words
    spoken = tuple(index for index, word in enumerate(words) if word.upos != "PUNCT")
    verbs = tuple(index for index, word in enumerate(words) if word.upos in ("VERB", "AUX"))
    if verbs or spoken:
        yield Constraint((), verbs or spoken)
    for index, word in enumerate(words):
        relation, features = _relation(word), set(word.feats.split("|"))
        kinds, head = set(word.deprel.lower().split(":")), (word.head or 0) - 1
        if word.upos == "PRON" and "PronType=Prs" in features and not features & {"Poss=Yes", "Reflex=Yes"}:
            yield Constraint((), (index,))
        if head < 0:
            continue
        negates = "neg" in kinds or (relation == "advmod" and "Polarity=Neg" in features)
        if negates or "poss" in kinds or relation in _ARGUMENTS or relation == "fixed":
            yield from _together(index, head)
        elif relation in _MODIFIERS:
            yield Constraint((index,), (head,))
        elif relation == "cc":
            yield from _coordination(words, index, head)
        # A preposition or subordinator stays if and only if something of its phrase does. In spaCy, `prep` heads it.
        if (top := {"case": head, "mark": head, "prep": index, "agent": index}.get(relation)) is not None:
            phrase = tuple(other for other in spoken if other != index and top in above[other])
            yield from (Constraint((other,), (index,)) for other in phrase)
            yield from [Constraint((index,), phrase)] if phrase else []


def _coordination(words: Sequence[Word], conjunction: int, head: int) -> list[Constraint]:
    """A conjunction stays if and only if both conjuncts do. UD hangs it on the later one, and spaCy on the earlier."""
    later = [
        index
        for index, word in enumerate(words)
        if index > conjunction and word.head and _relation(word) == "conj" and head in (index, word.head - 1)
    ]
    if not later:
        return [Constraint((conjunction,), (head,))]
    conjuncts = (words[later[0]].head or 0) - 1, later[0]
    return [Constraint(conjuncts, (conjunction,)), *(Constraint((conjunction,), (conjunct,)) for conjunct in conjuncts)]


def _places(tree: Tree, tokens: Sequence[str]) -> list[int]:
    written = list(tree.tokens())
    forms = [letters_of(token.form).casefold() for token in written]
    letters, starts, end = "".join(forms), [], 0
    for token in map(str.casefold, tokens):
        starts.append(max(letters.find(token, end), end))
        end = starts[-1] + len(token)
    offsets = accumulate(map(len, forms), initial=0)
    return [
        max(bisect_right(starts, offset) - 1, 0)
        for token, offset in zip(written, offsets, strict=False)
        for _ in range(token.first, token.last + 1)
    ]


def _bracketed(tokens: Sequence[str]) -> set[int]:
    inside: set[int] = set()
    opened = []
    for position, token in enumerate(tokens):
        if token in _OPENING:
            opened.append(position)
        elif token in _CLOSING and opened:
            inside.update(range(opened.pop(), position + 1))
    return inside
