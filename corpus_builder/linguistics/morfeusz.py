"""Full NKJP tags from Morfeusz. It lists every reading of a word; the parser's own analysis chooses among them."""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from annotation.errors import import_extra
from annotation.trees import Tree, Word
from annotation.trees.tree import EMPTY, Multiword, letters_of
from corpus_builder.linguistics.conversion import is_pdb, to_ud
from corpus_builder.linguistics.nkjp import Tag, read_tag, universal_features, universal_tag
from corpus_builder.linguistics.parsers import EXTRA

_UNANALYSED = {"ign", "dig", "romandig"}  # the parser's guess says more than these tags do
_ENDINGS = {"aglt": "aux:clitic", "part": "aux:cnd"}  # as in "widział-by-m"
_RARE = ("arch", "daw", "przest", "rzad", "gwar", "niepopr")


class _Reading(NamedTuple):
    form: str
    lemma: str
    tag: Tag
    rare: bool


_Readings = dict[tuple[int, int], list[_Reading]]  # by the span of letters that they cover


class Morfeusz:
    def __init__(self) -> None:
        self._analyser = import_extra("morfeusz2", EXTRA).Morfeusz(generate=False)

    def retag(self, tree: Tree) -> Tree:
        """A UD tree with Morfeusz's lemmas and tags, and the features that follow from them.

        Verb endings become words of their own, as in the Polish treebanks. A tree in the PDB scheme has full tags
        already, and stays as it is.
        """
        if is_pdb(tree):
            return tree
        readings = self._readings(tree.text)
        groups: list[list[Word]] = []  # what becomes of each word
        start = 0
        for token in tree.tokens():
            position = start
            for word in tree.words[token.first - 1 : token.last]:
                end = position + len(letters_of(word.form))
                groups.append(_retag(_with_governed_case(word, tree), len(groups) + 1, readings, position, end))
                position = end
            start += len(letters_of(token.form))
        joined = _join(tree, groups)
        return replace(joined, words=tuple(map(_merge, joined.words, to_ud(joined).words)))

    def _readings(self, text: str) -> _Readings:
        readings: _Readings = defaultdict(list)
        letters, offsets = letters_of(text), {0: 0}
        for start, end, (form, lemma, tags, _, labels) in self._analyser.analyse(text):
            first = max(letters.find(form, offsets[start]), offsets[start])  # Morfeusz drops zero-width spaces
            offsets[end] = first + len(form)
            rare = any(label.startswith(_RARE) for label in labels)
            for kind, *values in product(*(options.split(".") for options in tags.split(":"))):
                reading = _Reading(form, lemma.partition(":")[0] or lemma, Tag(kind, tuple(values)), rare)
                readings[first, offsets[end]].append(reading)
        return readings


def _with_governed_case(word: Word, tree: Tree) -> Word:
    """UD gives a preposition no case, and NKJP gives it that of its noun."""
    if word.upos != "ADP" or not word.head:
        return word
    cases = [feature for feature in tree.words[word.head - 1].feats.split("|") if feature.startswith("Case=")]
    return word._replace(feats=cases[0]) if cases else word


def _merge(parsed: Word, converted: Word) -> Word:
    """The parser knows better where the tag says little: of unknown words, and of whether być is an auxiliary."""
    tag = read_tag(parsed)
    if tag is None or tag.kind in _UNANALYSED:
        return parsed
    return converted._replace(upos=parsed.upos) if {parsed.upos, converted.upos} == {"AUX", "VERB"} else converted


def _retag(word: Word, number: int, readings: _Readings, start: int, end: int) -> list[Word]:
    """The word, or a verb followed by its endings."""
    options = [[reading] for reading in readings[start, end] if reading.form == word.form]
    for middle in range(start + 1, end):
        if endings := _endings(readings, middle, end):
            options += [
                [stem, *endings] for stem in readings[start, middle] if stem.tag.kind in ("praet", "winien", "comp")
            ]
    options = [option for option in options if "".join(part.form for part in option) == word.form]
    if not options:
        return [word._replace(xpos="ign")] if ":" not in word.xpos else [word]
    best, *endings = max(options, key=lambda option: _fit(option[0], word))
    if best.tag.kind in _UNANALYSED:
        return [word if ":" in word.xpos else word._replace(xpos=best.tag.kind)]
    host = word.head if best.tag.kind == "comp" and word.head else number  # "gdybym" lends its ending to the verb
    return [
        word._replace(form=best.form, lemma=best.lemma, xpos=str(best.tag)),
        *(Word(form, lemma, xpos=str(tag), head=host, deprel=_ENDINGS[tag.kind]) for form, lemma, tag, _ in endings),
    ]


def _endings(readings: _Readings, start: int, end: int) -> list[_Reading]:
    """The conditional particle, a personal ending, or both, if they fill the span."""
    particle = [
        reading for reading in readings[start, start + 2] if (reading.lemma, reading.tag.kind) == ("by", "part")
    ]
    rest = start + 2 if particle else start
    person = [reading for reading in readings[rest, end] if reading.tag.kind == "aglt"]
    return particle[:1] + person[:1] if person or rest == end else []


def _fit(reading: _Reading, word: Word) -> float:
    """How well a reading matches what the parser said. The part of speech and the case weigh most."""
    upos = universal_tag(reading.form, reading.lemma, reading.tag)
    theirs = {name: value for feature in word.feats.split("|") for name, _, value in [feature.partition("=")]}
    ours = universal_features(reading.lemma, reading.tag, upos)
    features = sum(
        (2 if name == "Case" else 1) * (1 if theirs[name] == ours[name] else -1) for name in ours.keys() & theirs
    )
    same_class = upos == word.upos or {upos, word.upos} == {"AUX", "VERB"}
    same_lemma = reading.lemma == word.lemma
    return 6 * same_class + 2 * same_lemma + features + (str(reading.tag) == word.xpos) - 1.5 * reading.rare


def _join(tree: Tree, groups: list[list[Word]]) -> Tree:
    """Renumber the words, and record each one that was split as a multiword token."""
    firsts = [0, 1]
    for group in groups:
        firsts.append(firsts[-1] + len(group))
    words = [word._replace(head=firsts[word.head or 0], deps=EMPTY) for group in groups for word in group]
    spans = [Multiword(firsts[token.first], firsts[token.last + 1] - 1, token.form) for token in tree.tokens()]
    multiwords = tuple(span for span in spans if span.last > span.first)
    inner = {number for span in multiwords for number in range(span.first, span.last + 1)}
    words = [word._replace(misc=EMPTY) if number in inner else word for number, word in enumerate(words, 1)]
    return Tree(tuple(words), multiwords).with_text(tree.text)
