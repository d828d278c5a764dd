"""A tree as SVG: arcs at levels that keep their labels apart, over each word's lemma, tags and features."""

import re
from html import escape
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from annotation.trees.comparison import compare
from annotation.trees.tree import EMPTY, Tree, Word

_INK, _FAINT, _ARC, _MARK, _MARK_FILL = "#111827", "#4b5563", "#1d4ed8", "#9a3412", "#ffedd5"
_FORM_SIZE, _LABEL_SIZE, _NOTE_SIZE = 16, 12, 11
_LEVEL, _ROW, _GAP, _MARGIN = 26, 15, 14, 8
_TAG_LINE = re.compile(r".{1,14}$|.{1,13}:|.+")  # a long tag is broken after a colon, to keep columns narrow
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class _Note(NamedTuple):
    text: str
    marked: bool


def draw_tree(tree: Tree, other: Tree | None = None) -> str:
    """An SVG picture. Whatever differs from `other` is bold on orange, and its arc is dashed if the head differs."""
    pairs = compare(tree, other or tree)
    twins = [other.words[pair.other - 1] if other and pair.other else None for pair in pairs]
    marks = [pair.differing if other else frozenset[str]() for pair in pairs]
    notes = [_notes(*entry) for entry in zip(tree.words, twins, marks, strict=True)]
    centres, width = _centres(tree, notes)
    levels = _levels(tree)
    top = max(levels.values(), default=0) + 1
    base = _MARGIN * 2 + _LEVEL * top
    arcs, texts = [], []
    for number, word in enumerate(tree.words, 1):
        x, marked = centres[number - 1], marks[number - 1]
        if word.head is not None:
            y = base - _LEVEL * levels.get(number, top)
            start = x
            if word.head:  # longer arcs leave nearer the head's middle, so that they do not cross shorter ones
                start = centres[word.head - 1] + (1 if number > word.head else -1) * max(4, 16 - 3 * levels[number])
            arcs.append(_arc(start, x, y, base, dashed="head" in marked))
            differs = not marked.isdisjoint(("head", "deprel"))
            texts.append(_text(word.deprel, (start + x) / 2, y + 4, _LABEL_SIZE, _ARC, differs, backed=True))
        texts.append(_text(word.form, x, base + 18, _FORM_SIZE, _INK, pairs[number - 1].other is None))
        for row, note in enumerate([_Note(str(number), False), *notes[number - 1]]):
            texts.append(_text(note.text, x, base + 36 + row * _ROW, _NOTE_SIZE, _FAINT, note.marked))
    height = base + 36 + _ROW * max(map(len, notes), default=0) + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        f'viewBox="0 0 {width:.0f} {height}" role="img" font-family="Helvetica, Arial, sans-serif" '
        f'text-anchor="middle" aria-label="{_escape(tree.text)}"><rect width="100%" height="100%" fill="#fff"/>'
        f"{''.join(arcs)}{''.join(texts)}</svg>"
    )


def _notes(word: Word, twin: Word | None, marked: frozenset[str]) -> list[_Note]:
    """The lines under a word. An empty column shows only where the other tree fills it."""
    notes = [_Note(word.lemma, "lemma" in marked), _Note(word.upos, "upos" in marked)]
    if word.xpos not in (EMPTY, word.upos) or (twin and "xpos" in marked and word.xpos != word.upos):
        notes += [_Note(line, "xpos" in marked) for line in _TAG_LINE.findall(word.xpos)]
    features = [] if word.feats == EMPTY else word.feats.split("|")
    theirs = features if twin is None else [] if twin.feats == EMPTY else twin.feats.split("|")
    notes += [_Note(feature, feature not in theirs) for feature in features]
    names = {feature.partition("=")[0] for feature in features}
    missing = [feature.partition("=")[0] for feature in theirs if feature.partition("=")[0] not in names]
    if any("=" in feature for feature in theirs) or len(theirs) > len(features):
        notes += [_Note(f"no {name}", True) for name in missing]
    return notes


def _width(text: str, size: int) -> float:
    """A generous estimate, since the reader's font is not known."""
    ems = sum(1.05 if east_asian_width(c) in "WF" else 0.72 if c.isupper() else 0.58 for c in text if not combining(c))
    return ems * size


def _centres(tree: Tree, notes: list[list[_Note]]) -> tuple[list[float], float]:
    """Each word's place, far enough from the last for its notes and for the labels of arcs that end there."""
    room: dict[int, list[tuple[int, float]]] = {}
    for number, word in enumerate(tree.words, 1):
        if word.head:
            left, right = sorted((number, word.head))
            room.setdefault(right, []).append((left, _width(word.deprel, _LABEL_SIZE) + 30))
    centres: list[float] = []
    edge = float(_MARGIN)
    for number, word in enumerate(tree.words, 1):
        widths = [_width(note.text, _NOTE_SIZE) for note in notes[number - 1]]
        half = max(_width(word.form, _FORM_SIZE), *widths, 30) / 2
        centres.append(max([edge + half, *(centres[left - 1] + need for left, need in room.get(number, []))]))
        edge = centres[-1] + half + _GAP
    return centres, edge


def _levels(tree: Tree) -> dict[int, int]:
    """Each arc's level by its dependent: one above every shorter arc that it overlaps."""
    spans = [(*sorted((number, word.head)), number) for number, word in enumerate(tree.words, 1) if word.head]
    heights, levels = [0] * (len(tree.words) + 1), {}
    for left, right, number in sorted(spans, key=lambda span: span[1] - span[0]):
        levels[number] = max(heights[left:right]) + 1
        heights[left:right] = [levels[number]] * (right - left)
    return levels


def _arc(start: float, end: float, top: float, base: float, *, dashed: bool) -> str:
    colour = _MARK if dashed else _ARC
    if start == end:
        path = f"M{end:.0f} {top}V{base - 6}"
    else:
        turn = 7 if end > start else -7
        path = f"M{start:.0f} {base}V{top + 7}q0 -7 {turn} -7H{end - turn:.0f}q{turn} 0 {turn} 7V{base - 6}"
    style = 'stroke-width="2.2" stroke-dasharray="6 3"' if dashed else 'stroke-width="1.2"'
    arrow = f'<path d="M{end:.0f} {base}l-4 -8h8z" fill="{colour}"/>'
    return f'<path d="{path}" fill="none" stroke="{colour}" {style}/>{arrow}'


def _text(text: str, x: float, y: float, size: int, colour: str, marked: bool, *, backed: bool = False) -> str:
    box = ""
    if marked or backed:
        width = _width(text, size) + 6
        place = f'x="{x - width / 2:.0f}" y="{y - size}" width="{width:.0f}" height="{size + 4}"'
        box = f'<rect {place} rx="3" fill="{_MARK_FILL if marked else "#fff"}"/>'
    style = f'fill="{_MARK}" font-weight="bold" class="differs"' if marked else f'fill="{colour}"'
    return f'{box}<text x="{x:.0f}" y="{y}" font-size="{size}" {style}>{_escape(text)}</text>'


def _escape(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))
