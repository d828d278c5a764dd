"""A task as it is put to a model, and the reading of its reply."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from annotation.errors import InputError
from annotation.files.tables import cell_text
from annotation.kinds.base import InvalidAnswer, Posed, Question
from annotation.kinds.showing import Answers, View
from annotation.protocols.base import Protocol

_OPENING = "You are an annotator. Read the guidelines, and answer the questions about the item."
_CLOSING = "Reply with one JSON object and nothing else. Its keys are the questions' names: {names}."
_MOST_BRACES = 1000  # of a reply, at which its object may begin


class PicturePart(NamedTuple):
    sha256: str


Part = str | PicturePart


class Posing:
    """A model gets what a person would see, and so no id, no hidden column and no name of a column that is picked."""

    def __init__(self, protocol: Protocol, model: str, guidelines: Sequence[Part]) -> None:
        self._protocol, self._guidelines = protocol, guidelines
        posed = {question.name: question.kind.pose(question, model) for question in protocol.questions}
        self._posed = {name: one for name, one in posed.items() if isinstance(one, Posed)}
        self.left_out = {name: reason for name, reason in posed.items() if isinstance(reason, str)}
        self.questions = [question for question in protocol.questions if question.name in self._posed]
        reasons = [f"for {name}, {reason}" for name, reason in self.left_out.items()]
        if protocol.drawn or not self.questions:
            why = "it shows marks that only the editor can draw" if protocol.drawn else "; ".join(reasons)
            raise InputError(f"{protocol.name} cannot be put to a model: {why}", fix="Check --task.")

    @property
    def template(self) -> str:
        """The prompt, with a word in braces for each part that differs from item to item."""
        return "\n\n".join(part if isinstance(part, str) else "{picture}" for part in self._parts(None))

    def prompt(self, view: View) -> list[Part]:
        return list(self._parts(view))

    def _parts(self, view: View | None) -> Iterator[Part]:
        yield from (_OPENING, "# Guidelines", *self._guidelines, "# The item")
        yield from ["{item}"] if view is None else self._item(view)
        yield "# Questions"
        for question in self.questions:
            yield f"## {question.name}"
            lines = (question.prompt, self._condition(question), self._posed[question.name].wanted)
            yield "\n".join(filter(None, lines))
            if question.among:
                yield from ["{options}"] if view is None else self._options(question, view)
        yield _CLOSING.format(names=", ".join(map(json.dumps, self._posed)))

    def _item(self, view: View) -> Iterator[Part]:
        """As on the page, texts have headings only if there are several."""
        protocol = self._protocol
        for name in protocol.pictures:
            yield from map(PicturePart, _listed(view.get(name)))
        for name in protocol.texts:
            heading = f"{name.replace('_', ' ').title()}:\n" if protocol.texts[1:] else ""
            yield heading + fenced("\n".join(map(str, _listed(view.get(name)))))

    def _options(self, question: Question, view: View) -> Iterator[Part]:
        are_pictures = question.kind.field_type(question, self._protocol.fields).holds_pictures
        for number, option in enumerate(_shown(question, view), 1):
            content = question.kind.as_field(question, option, view)
            yield f"Option {number}:"
            yield PicturePart(content) if are_pictures else fenced(content)

    def _condition(self, question: Question) -> str:
        """One on a pick is not told, since it would name a column. An answer that was not called for is dropped."""
        picks = {one.name for one in self.questions if one.among}
        told = [
            f"{name} is {' or '.join(json.dumps(answer, ensure_ascii=False) for answer in wanted)}"
            for name, wanted in question.when.items()
            if name not in picks
        ]
        return f"Answer this only if {' and '.join(told)}. Otherwise give null." if told else ""

    def schema(self, view: View) -> dict[str, Any]:
        """The JSON Schema of a reply, for servers that can hold a model to it."""
        properties = {}
        for question in self.questions:
            posed = self._posed[question.name]
            values = [*map(str, range(1, len(_shown(question, view)) + 1)), *posed.values]
            are_numbers = values and all(type(value) in (int, float) for value in values)
            one: dict[str, Any] = {"type": "number" if are_numbers else "string"}
            if values:
                one["enum"] = values if are_numbers else list(map(str, values))
            if posed.several:
                one = {"type": "array", "items": one}
            properties[question.name] = {"anyOf": [one, {"type": "null"}]} if question.when else one
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    def read(self, reply: str, view: View) -> Answers:
        """The answers as they are stored, or raise `InvalidAnswer`."""
        given, answers = self._object_in(reply), dict[str, Any]()
        for question in self.questions:
            if question.is_asked(answers):
                if (value := given.get(question.name.casefold())) is None:
                    raise InvalidAnswer(f"{question.name} has no answer")
                place = self._protocol.place_of(question)
                answers[question.name] = question.kind.read_reply(question, value, view, place)
        return answers

    def _object_in(self, reply: str) -> Mapping[str, Any]:
        """Models put their object in a code block, or after their reasoning. Two that differ are no answer."""
        text, names = reply.rpartition("</think>")[2], {name.casefold() for name in self._posed}
        decoder, found = json.JSONDecoder(strict=False), list[dict[str, Any]]()
        for start in list(re.finditer(r'\{\s*"', text))[:_MOST_BRACES]:
            with suppress(ValueError, RecursionError):
                whole = decoder.raw_decode(text, start.start())[0]
                own = {key.casefold(): value for key, value in whole.items() if key.casefold() in names}
                if own and own not in found:
                    found.append(own)
        if len(found) != 1:
            raise InvalidAnswer("it gives several answers" if found else "it holds no JSON object with the answers")
        return found[0]

    def slots(self, answers: Answers, view: View) -> dict[str, tuple[int, int]]:
        """For each question whose answer is an option: its place as shown, from 1, and the number of options."""
        offers = ((one.name, _shown(one, view)) for one in self.questions if one.name in answers)
        return {name: (shown.index(answers[name]) + 1, len(shown)) for name, shown in offers if answers[name] in shown}


def _shown(question: Question, view: View) -> list[str]:
    options = question.kind.options(question, view)
    return options[1] if options else []


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if cell_text(value) else []


def fenced(text: str) -> str:
    """A text as a block of Markdown that nothing in it can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
