"""One choice among fixed answers."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, cast

from annotation.kinds.base import Declaring, Entry, Kind, LabelType, Mistake, Question, Scale, asked, one_of, plain_line
from annotation.kinds.settling import ConsensusRule
from annotation.kinds.showing import Control, Place, Values, View
from annotation.pages import markup
from annotation.wording import count

MAX_CHOICES = 500
ChoiceLevel = Literal["nominal", "ordinal", "interval", "ratio"]
_FREE_KEYS = set("".join(markup.KEY_ROWS))
_TYPES = {bool: "bool", int: "int64", float: "float64"}


class Choice(Kind):
    name = "choice"
    keys: ClassVar[Mapping[str, Any]] = {"choices": Any, "level": ChoiceLevel, "keys": str}

    def declare(self, question: Question, entry: Entry, task: Declaring) -> list[Question]:
        """No kind is named, since numbers on a scale are a rating however they were declared."""
        choices = declared_choices(entry.get("choices"))
        keys = declared_keys(entry, choices, task)
        return [replace(question, choices=choices, keys=keys, level=entry.get("level", "nominal"), kind_name="")]

    def rules(self, question: Question) -> tuple[ConsensusRule, ...]:
        return "majority", "unanimous", "dawid-skene"

    def slots(self, question: Question) -> int:
        return len(question.choices)

    def control(self, question: Question, place: Place) -> Control:
        return Control(asked(question, place, "Choices", 'choice="single-radio"', choice_tags(question)))

    def parse(self, question: Question, values: Values, view: View, place: Place) -> Any:
        return one_of(values, question.name, question.choices)

    def entered(self, question: Question, cell: str, view: View) -> list[Any]:
        return [spelt(cell, question.choices)]

    def simulate(self, question: Question, data: Mapping[str, Any], place: Place, rng: random.Random) -> list[Any]:
        return [str(rng.choice(list(question.choices)))]

    def scale(self, question: Question) -> Scale | None:
        return cast(Scale, question.level)

    def classes(self, question: Question) -> Sequence[Any]:
        return list(question.choices)

    def answer_type(self, question: Question) -> LabelType:
        types = set(map(type, question.choices))
        if types == {int, float}:
            return "float64"
        return _TYPES.get(types.pop(), "string") if len(types) == 1 else "string"

    def in_words(self, question: Question, answer: Any) -> str:
        return question.choices.get(answer) or super().in_words(question, answer)


def declared_choices(given: Any, least: int = 2) -> dict[Any, str]:
    """Each stored answer with its caption, from a list of answers or a table of both."""
    pairs: list[tuple[Any, Any]] = []
    if isinstance(given, dict):
        pairs = list(given.items())
    elif isinstance(given, list):
        pairs = [(value, value) for value in given]
    types = {type(part) for pair in pairs for part in pair}
    if not least <= len(pairs) <= MAX_CHOICES or types not in ({str}, {int}):
        fix = 'Write choices = ["yes", "no"], or with captions, choices = {yes = "It is", no = "It is not"}.'
        raise Mistake("choices", f"{least} to {MAX_CHOICES} choices are needed, all texts or all whole numbers", fix)
    choices = {}
    for value, caption in pairs:
        stored = value if types == {int} else plain_line("choices", value)
        choices[stored] = plain_line("choices", str(caption))
    if len({markup.twin(value).casefold() for value in choices}) < len(pairs):
        raise Mistake("choices", "a choice is listed twice, in the same or another case", "Remove one.")
    return choices


def declared_keys(entry: Entry, choices: Mapping[Any, str], task: Declaring) -> str:
    """The keyboard keys that the user gave the choices, if any."""
    keys: str = entry.get("keys", "")
    free = _FREE_KEYS - {key for question in task.earlier for key in question.keys}
    if keys and (len(keys) != len(choices) or len(set(keys)) < len(keys) or not free.issuperset(keys)):
        fix = f"Give {count(len(choices), 'different key')} out of {''.join(sorted(free))}, or none."
        raise Mistake("keys", f"{keys!r} is not one free key for each choice", fix)
    for key, value in zip(keys, choices, strict=False):
        if key.isdigit() and markup.is_number(value) and key != str(value):
            raise Mistake("keys", f"the key {key} would give the answer {value}", "Give that answer a letter.")
    return keys


def choice_tags(question: Question) -> str:
    """The options of a control, each with its key. A key that is the answer's own number is not written twice."""
    tags = []
    for index, (value, caption) in enumerate(question.choices.items()):
        key = question.keys[index : index + 1]
        shown = caption.removeprefix(f"{key} ") if key == str(value) else caption
        tags.append(f"\n    {markup.choice(str(value), '' if shown == key else shown, key)}")
    return "".join(tags)


def spelt(cell: str, choices: Mapping[Any, str]) -> Any:
    """The choice that a cell names in any letter case, or else the cell."""
    return next((choice for choice in choices if str(choice).casefold() == cell.casefold()), cell)
