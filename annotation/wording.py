"""Small pieces of English that messages, reports and pages share."""

import re
from collections.abc import Iterable, Mapping
from typing import Any


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {inflect(number, noun, plural or noun + 's')}"


def inflect(number: int, singular: str, plural: str) -> str:
    """The form of a verb or a pronoun that goes with a number."""
    return singular if number == 1 else plural


def part_of(number: int, total: int, noun: str) -> str:
    """Such as "All 12 items" or "3 of the 12 items", to begin a sentence."""
    if number == total:
        return f"{inflect(total, 'The', 'All')} {count(total, noun)}"
    return f"{number:,} of the {count(total, noun)}"


def annotators_in_words(number: int, *, named: bool) -> str:
    """Answers without names tell how many people judged an item, and not how many took part."""
    people = count(number, "annotator")
    return people if named else f"{'up to ' if number > 1 else ''}{people} per item"


def clip(text: str, length: int = 60) -> str:
    """One line of text. Half of an emoji, which JSON can hold and UTF-8 cannot, becomes "?"."""
    text = " ".join(text.split()).encode(errors="replace").decode()
    return text if len(text) <= length else f"{text[: length - 1]}…"


def some(names: Iterable[str], limit: int = 5, *, quote: bool = True) -> str:
    """A few names, and how many more there are."""
    listed = list(names)
    shown = [repr(clip(name)) if quote else name for name in listed[:limit]]
    shown += [f"{len(listed) - limit:,} more"] if len(listed) > limit else []
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def natural(name: str) -> tuple[list[Any], str]:
    """A sort key that puts ann2 before ann10."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [part.rjust(20, "0") if position % 2 else part for position, part in enumerate(parts)], name


def set_text(members: Iterable[str]) -> str:
    return "; ".join(sorted(members, key=natural)) or "(no label)"


def origin_notice(origins: Mapping[str, int]) -> str | None:
    """A sentence for every output, unless all the judgements are people's."""
    kinds = {"simulated": "simulated", "model": "model-labelled"}
    total = sum(origins.values())
    parts = [
        f"{part_of(number, total, 'judgement')} {inflect(number, 'is', 'are')} {kinds.get(origin, origin)}"
        for origin, number in origins.items()
        if origin != "human" and number
    ]
    return f"{' and '.join(parts)}, so this does not measure agreement between people." if parts else None
