"""Tables in which each row names two or more systems, and the one that won."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from annotation.agreement.reading.choices import Choices, choice_values
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.reading.numbers import looks_numeric
from annotation.agreement.systems.columns import LONG_TABLE
from annotation.errors import InputError
from annotation.files.tables import fold
from annotation.kinds.base import Question
from annotation.wording import clip, some

_WORD = re.compile(r"[0-9]+|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_MEASURE = re.compile(r"rank|place|score|rating", re.IGNORECASE)
_NOBODY = dict.fromkeys(("none", "neither"), 0)
_TIES = dict.fromkeys(("tie", "equal", "same", "draw", "both", "tiebothbad", "bothbad", "bothgood", "nopreference"), -1)


def _words(heading: str) -> set[str]:
    return {word.casefold() for word in _WORD.findall(heading)}


def _is_about_one_side(judgements: Judgements, headings: Sequence[str]) -> bool:
    """As rank1 or score_a are, whose 1 and 2 must not pass for the first and the second system."""
    words, people = list(map(_words, headings)), judgements.ratings.annotators
    own = _words(people[0] if all(map(_MEASURE.search, people)) else judgements.name)  # columns may be read as people
    sides = set[str]().union(*words) - set.intersection(*words)
    is_marked = bool(own & sides) and not own & {"q", "question"}
    return is_marked and all(map(looks_numeric, judgements.ratings.scale.labels))


def as_pick(
    judgements: Judgements, headings: Sequence[str], offered: list[tuple[str, ...]], file: Path | None
) -> Judgements:
    """The judgements as picks among the systems that each item `offered`, in the columns with these `headings`.

    A label names a system, its column, or the end by which that column's heading differs, as "a" does for model_a.
    """
    ratings, folded = judgements.ratings, list(map(fold, headings))
    if _is_about_one_side(judgements, headings):
        cause = f"{judgements.name!r} seems to hold numbers about one of {some(headings)}, and not the winner"
        fix = f"For ranks, add --kind rank. {LONG_TABLE} If it does name the winner, give it another heading."
        raise InputError(cause, file=file, fix=fix)

    @cache
    def position(systems: tuple[str, ...], label: str) -> int:
        name, names = fold(label), list(map(fold, systems))
        ends = [at for at, heading in enumerate(folded, 1) if heading.endswith(name) or heading.startswith(name)]
        if label in systems or names.count(name) == 1:
            return 1 + (systems.index(label) if label in systems else names.index(name))
        if name in _TIES | _NOBODY:
            return (_TIES | _NOBODY)[name]
        if len(ends) == 1:
            return ends[0]
        cause = f"the answer {clip(label)!r} to {judgements.name!r} names none of {some(systems)}"
        raise InputError(cause, file=file, fix=f"Write a system's name, {' or '.join(headings)}, tie or none.")

    pairs = zip(ratings.item.tolist(), ratings.value.tolist(), strict=True)
    positions = np.array([position(offered[item], ratings.scale.labels[value]) for item, value in pairs])
    names, screen = tuple(sorted({name for each in offered for name in each})), np.arange(1, len(headings) + 1)
    choices = Choices(offered, positions, np.zeros_like(positions), screen[None], names, searched=False)
    value, scale, _ = choice_values(choices, ratings.item)
    return replace(
        judgements,
        ratings=replace(ratings, value=value, scale=scale),
        choices=choices,
        asked=Question(judgements.name, among=names),
        notes=[note for note in judgements.notes if not note.startswith("The level")],
    )
