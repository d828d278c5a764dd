"""Spellings that differ only in case or spaces."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from difflib import get_close_matches

import numpy as np

from annotation.agreement.reading.numbers import TO_ASCII
from annotation.agreement.stats.arrays import Ints
from annotation.wording import some

_BLANKS = re.compile(r"[\s\u200b\ufeff]+")
_FULL_STOP = re.compile(r"(?<=\w)[.。]\s*$")
_WHOLE = re.compile(r"(?<!\S)(-?[0-9]+)\.0(?!\S)")  # also as a part of an id
_MAX_LABELS_TO_COMPARE = 200


def loose(text: str) -> str:
    """A label or an annotator's name without its case, its spaces and a full stop at its end."""
    return loose_id(_BLANKS.sub("", _FULL_STOP.sub("", text.translate(TO_ASCII))))


def loose_id(text: str) -> str:
    """An item's id without its case, its runs of spaces, or the ".0" that pandas gives a whole number."""
    if text.isascii() and text.isalnum():  # most are, and there may be millions
        return text.lower()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(TO_ASCII))
    return " ".join((_WHOLE.sub(r"\1", text) if ".0" in text else text).casefold().split())


def missing_test(codes: Sequence[str]) -> Callable[[str], bool]:
    """Whether a label is empty, or one of the user's codes for "no answer" in any spelling."""
    absent = set(map(loose, codes))
    return lambda text: not text or (bool(absent) and loose(text) in absent)


def unify(texts: Sequence[str], uses: Ints, key: Callable[[str], Hashable]) -> tuple[Ints, list[list[str]]]:
    """For each text, the position of its commonest spelling; and the groups of spellings that were joined."""
    hashes = np.fromiter(map(hash, map(key, texts)), np.int64, len(texts))
    ordered = np.sort(hashes)
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for position in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]) & (uses > 0)).tolist():
        groups[key(texts[position])].append(position)
    target, joined = np.arange(len(texts)), []
    for positions in groups.values():
        positions.sort(key=lambda position: (-uses[position], texts[position]))
        target[positions] = positions[0]
        if len(spellings := list(dict.fromkeys(texts[position] for position in positions))) > 1:
            joined.append(spellings)
    return target, sorted(joined)


def likely_slips(uses: Counter[str]) -> list[tuple[str, str]]:
    """Each rare label that is nearly a common one, and that label. Only their author can say if they are the same."""
    if len(uses) > _MAX_LABELS_TO_COMPARE:
        return []
    forms = {label: loose(label) for label in sorted(uses)}
    slips = []
    for label, form in forms.items():
        common = {forms[other]: other for other in forms if uses[other] >= 5 * uses[label]}
        slips += [(label, common[near]) for near in get_close_matches(form, common, 1, 0.85)]
    return slips


def spelling_note(kind: str, groups: list[list[str]], *, joined: bool, reason: str = "") -> str:
    examples = some((" = ".join(map(repr, group[:4])) if joined else some(group) for group in groups), 3, quote=False)
    if joined:
        return f"{kind} that differ only in case, spaces or form were merged: {examples}. --exact keeps them apart."
    return f"{kind} that differ only in case, spaces or form were kept apart{reason}: {examples}."
