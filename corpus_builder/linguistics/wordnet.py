"""Checking and deriving a taxonomy's hierarchy with WordNet's hypernyms."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from annotation.errors import InputError
from annotation.files.paths import expand_home
from annotation.files.text import read_lines
from annotation.kinds.taxonomy import SEPARATOR, Taxonomy, class_paths

_USUAL_FOLDERS = ("/usr/share/wordnet", "/usr/local/WordNet-3.0/dict", "~/nltk_data/corpora/wordnet")
_PARTS = ("noun", "verb")


class WordNet:
    """The nouns and verbs of a database in Princeton's format. NLTK cannot read Debian's copy, which lacks a file."""

    def __init__(self, folder: Path | None = None) -> None:
        places = [folder] if folder else [os.getenv("WNSEARCHDIR"), *_USUAL_FOLDERS]
        options = [expand_home(place) for place in places if place]
        found = next(
            (path for base in options for path in (base, base / "dict") if (path / "data.noun").exists()), None
        )
        if found is None:
            fix = "Install it (Debian: wordnet-base), and name the folder that holds data.noun with --wordnet."
            raise InputError("WordNet was not found", file=folder, fix=fix)
        self._senses: dict[str, set[str]] = {}
        self._hypernyms: dict[str, list[str]] = {}
        for part in _PARTS:
            self._read(found / f"data.{part}")
            if not self._senses:
                raise InputError("there is no synset in this file", file=found / f"data.{part}", fix="Reinstall it.")

    def _read(self, path: Path) -> None:
        for number, line in enumerate(read_lines(path), 1):
            if line.startswith(" ") or not line:  # the licence
                continue
            fields = line.partition("|")[0].split()
            try:
                synset, end = fields[2] + fields[0], 4 + 2 * int(fields[3], 16)
                pointers = range(end + 1, end + 1 + 4 * int(fields[end]), 4)
                self._hypernyms[synset] = [fields[i + 2] + fields[i + 1] for i in pointers if fields[i] in ("@", "@i")]
            except (IndexError, ValueError):
                raise InputError("this is no synset", file=path, place=f"line {number}", fix="Reinstall it.") from None
            for word in fields[4:end:2]:
                self._senses.setdefault(word.lower().replace("_", " "), set()).add(synset)

    def knows(self, word: str) -> bool:
        return word.lower() in self._senses

    def distance(self, word: str, hypernym: str) -> int | None:
        """The fewest steps from a sense of `word` up to a sense of `hypernym`, or None if there is no way."""
        level, goal = self._senses.get(word.lower(), set()), self._senses.get(hypernym.lower(), set())
        seen, steps = set(level), 0
        while level := {above for synset in level for above in self._hypernyms.get(synset, [])} - seen:
            steps += 1
            if level & goal:
                return steps
            seen |= level
        return None


class Doubt(NamedTuple):
    path: str
    reason: str


def check_taxonomy(taxonomy: Taxonomy, wordnet: WordNet) -> Iterator[Doubt]:
    """The classes that WordNet does not know, or does not place below their parent. Groups are not words."""
    for path in class_paths(taxonomy):
        _, *names = path.split(SEPARATOR)
        if names and not wordnet.knows(names[-1]):
            yield Doubt(path, "not in WordNet")
        elif len(names) > 1 and wordnet.knows(names[-2]) and wordnet.distance(names[-1], names[-2]) is None:
            yield Doubt(path, f"no sense of it is a kind of {names[-2]}")


def derive_taxonomy(taxonomy: Taxonomy, wordnet: WordNet) -> Taxonomy:
    """Each group's classes again, with each class below its nearest hypernym among them."""
    return {group: _nest(classes, wordnet) for group, classes in taxonomy.items()}


def _nest(classes: Taxonomy, wordnet: WordNet) -> Taxonomy:
    members: dict[str, Taxonomy] = {path.rpartition(SEPARATOR)[2]: {} for path in class_paths(classes)}
    links = [
        (steps, name, other)
        for name in members
        for other in members
        if name != other and (steps := wordnet.distance(name, other))
    ]
    parents: dict[str, str] = {}
    for _, name, other in sorted(links):
        top = other
        while top in parents:
            top = parents[top]
        if name not in parents and top != name:  # different senses can each lie below the other
            parents[name] = other
    for name in filter(parents.__contains__, members):
        members[parents[name]][name] = members[name]
    return {name: below for name, below in members.items() if name not in parents}
