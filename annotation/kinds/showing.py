"""What passes between a kind and a page: what a person is shown, in which control, and what they enter."""

import random
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from annotation.fields import FieldType
from annotation.pages.markup import Say

Content = dict[str, Any]  # an item's fields
View = dict[str, Any]  # what one person is shown of an item, frozen at assignment
Values = Mapping[str, list[Any]]  # what was entered, by control
Answers = dict[str, Any]  # by question


def _unknown_size(sha256: str) -> tuple[int, int]:
    raise LookupError(f"this context does not know the size of the picture {sha256}")


@dataclass(frozen=True)
class Context:
    """The circumstances in which an item is shown to one person."""

    rng: random.Random
    role: str = "vote"
    seat: int = 0  # which of the item's raters this is, from 0
    earlier: Sequence[Answers] = ()  # the votes, for adjudication and audit; the person's own, if sent back
    note: str = ""  # why it was sent back
    withdrawn: Collection[str] = ()  # images that nobody may be shown
    entered: Values = field(default_factory=dict)  # the person's own submission, if it was invalid and `note` says why
    predicted: Mapping[str, Answers] = field(default_factory=dict)  # by model, for questions that are `drafted_by` one
    size_of: Callable[[str], tuple[int, int]] = _unknown_size  # the width and the height of an upright original


class Place(NamedTuple):
    """Where a question stands on its page."""

    number: int  # from 1
    anchor: str  # the tag that a control is attached to
    item: Sequence[str]  # the tags that show the item, for a control that lays out the whole page
    alone: bool  # it is the only question, and only texts are shown
    fields: Mapping[str, FieldType]
    say: Say
    setup: Mapping[str, Any]
    tags: Mapping[str, str] = {}  # the tag that shows each text, and each `canvas`
    leads_on: bool = False  # its answer decides whether another question is shown


class Control(NamedTuple):
    """A question's part of the labelling config."""

    xml: str
    style: str = ""
    hint: str = ""  # for the line of help under the page
    pictures: int = 0  # the most that it shows
    is_page: bool = False  # it shows the item, the flags and the help by itself
