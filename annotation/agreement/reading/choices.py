"""Best-match answers as positions among each item's candidates."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.agreement.reading.answers import Answers
from annotation.agreement.reading.scales import as_set
from annotation.agreement.stats.arrays import Ints
from annotation.agreement.votes import NONE
from annotation.agreement.wording import count

Images = tuple[str, ...]
View = tuple[Images, Images]  # the options in search order, and what was shown


@dataclass(frozen=True)
class Choices:
    """What best-match has beyond labels. Positions and slots count from 1, and 0 is "none"."""

    candidates: list[Images]  # for each item, in search order
    slot: Ints  # for each judgement, where on screen its choice was
    offered: Ints  # how many images were on screen
    first: Ints  # the position of the image that was shown first
    reordered: Ints  # whether the screen's order differed from the search's


def _image_list(raw: Any) -> Images:
    members = as_set(raw)
    if members is None:
        members = tuple(raw.split()) if isinstance(raw, str) else ()
    return tuple(sys.intern(member) for member in members if member != NONE)


def take_views(answers: Answers, rows: Ints) -> list[View]:
    """What each of these rows chose from; nothing, if this is no best-match question."""
    columns = [(codes, list(map(_image_list, cells))) for codes, cells in map(answers.take, ("options", "shown"))]
    if not any(any(lists) for _, lists in columns):
        return []
    options, shown = ([lists[code] for code in codes[rows].tolist()] for codes, lists in columns)
    return list(zip(options, shown, strict=True))


def _candidates(views: list[View]) -> tuple[Images, bool]:
    """The images that anybody was shown, in search order, and whether that order is known."""
    ranked = {tuple(image for image in options if image in shown) if shown else options for options, shown in views}
    known = any(ranked)
    if not known:
        ranked = {shown for _, shown in views}
        ranked = ranked if len(ranked) == 1 else {tuple(sorted(shown)) for shown in ranked}
    longest_first = sorted(ranked, key=lambda images: (-len(images), images))
    return tuple(dict.fromkeys(image for images in longest_first for image in images)), known


def read_choices(
    answers: Answers, rows: Ints, item: Ints, labels: Sequence[str], views: Sequence[View]
) -> tuple[Ints, Choices]:
    """Each judgement's position."""
    by_item: list[list[View]] = [[] for _ in range(item.max() + 1)]
    for code, view in zip(item.tolist(), views, strict=True):
        by_item[code].append(view)
    candidates, known = zip(*map(_candidates, by_item), strict=True)
    if unknown := known.count(False):
        answers.notes.append(
            f"The search order of {count(unknown, 'item')} is not in the file. The order on screen stands in for it, "
            "or the order of the names where screens differed."
        )
    found = []
    for row, code, label, (_, shown) in zip(rows, item.tolist(), labels, views, strict=True):
        images = candidates[code]
        shown = shown or images
        if not images or (label not in shown and label.casefold() != NONE):
            cause = f"the answer {label[:70]!r} is not among the {len(shown)} options of its item"
            raise answers.error(row, cause, "Mend the row, or export the judgements again.")
        position, slot = (images.index(label) + 1, shown.index(label) + 1) if label in shown else (0, 0)
        reordered = shown != tuple(image for image in images if image in shown)
        found.append((position, slot, len(shown), images.index(shown[0]) + 1, reordered))
    positions, *rest = np.array(found, int).T
    return positions, Choices(list(candidates), *rest)
