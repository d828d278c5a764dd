"""Tables in which each row names two or more systems, and the one that won."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from annotation.agreement.reading.choices import Choices, choice_values
from annotation.agreement.reading.judgements import Judgements
from annotation.errors import InputError
from annotation.files.tables import fold
from annotation.kinds.base import Question
from annotation.wording import clip, some

_NOBODY = dict.fromkeys(("none", "neither"), 0)
_TIES = dict.fromkeys(("tie", "equal", "same", "draw", "both", "tiebothbad", "bothbad", "bothgood", "nopreference"), -1)


def as_pick(
    judgements: Judgements, headings: Sequence[str], offered: list[tuple[str, ...]], file: Path | None
) -> Judgements:
    """The judgements as picks among the systems that each item `offered`, in the columns with these `headings`.

    A label names a system, its column, or the end by which that column's heading differs, as "a" does for model_a.
    """
    ratings, folded = judgements.ratings, list(map(fold, headings))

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
