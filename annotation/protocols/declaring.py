"""From the keys that a user writes to a task's questions. Every mistake is refused with its key and its fix."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from annotation.errors import InputError, suggest
from annotation.fields import FieldType
from annotation.kinds.base import (
    GROUP,
    KINDS,
    Declaring,
    Entry,
    Kind,
    Mistake,
    Question,
    kind_named,
    plain_line,
)
from annotation.kinds.settling import ConsensusRule
from annotation.plugins import plugin_names
from annotation.protocols.base import Protocol
from annotation.protocols.page import PAGE_NAMES

MAX_QUESTIONS = 50
_NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
_NAME_FIX = "Use up to 40 letters, digits, - and _, and start with a letter."
_COMMON = ("name", "kind", "prompt", "when", "consensus")
_WRITTEN = ("description", "parsed-description", "pair")  # the built-in sets that are made of typed texts


def prepare(keys: Mapping[str, Any], options: Mapping[str, str], folder: Path) -> dict[str, Any]:
    """What the kinds of a task's questions read from its options and files."""
    prepared: dict[str, Any] = {}
    for entry in keys.get("questions", ()):
        with _in_question(entry):
            prepared |= _kind(entry).prepare(options, folder)
    return prepared


def check_keys(keys: Mapping[str, Any]) -> None:
    """Refuse a key that a question's kind does not take, or a value of the wrong type."""
    from pydantic import TypeAdapter, ValidationError

    for entry in keys.get("questions", ()):
        with _in_question(entry):
            own = _kind(entry).keys
            for key, value in entry.items():
                if key in _COMMON or (key, value) == ("required", True):
                    continue
                if key not in own:
                    fix = f"Remove it. This kind takes: {', '.join(own) or 'no keys of its own'}."
                    raise Mistake(key, f"a {entry['kind']} question has no {key}", fix)
                try:
                    TypeAdapter(own[key]).validate_python(value, strict=True)
                except ValidationError as error:
                    raise Mistake(key, f"{key} cannot be {value!r}", f"{error.errors()[0]['msg']}.") from None


def declare(
    name: str,
    keys: Mapping[str, Any],
    fields_of: Callable[[str], Mapping[str, FieldType]],
    setup: Mapping[str, Any],
    judged: Callable[[str], Sequence[Question]] = lambda _: (),
) -> dict[str, Any]:
    """A task's declaration as it is frozen with each batch.

    `fields_of` gives the fields of a set of items, and `judged` the questions whose answers are among those.
    """
    if not _NAME.fullmatch(name):
        raise Mistake("", f"{name!r} cannot name a task", _NAME_FIX)
    entries, unit, show = keys.get("questions", ()), keys.get("items", "items"), keys.get("show", [])
    if not 0 < len(entries) <= MAX_QUESTIONS:
        fix = f"Give it 1 to {MAX_QUESTIONS}, each under a line [[tasks.{name}.questions]]."
        raise Mistake("questions", f"the task has {len(entries) or 'no'} questions", fix)
    try:
        fields = fields_of(unit)
    except InputError as error:
        raise Mistake("items", str(error), "") from None
    questions: list[Question] = []
    task = Declaring(unit, fields, show, questions, len(entries), setup)
    task.check_fields("show", show)
    if lists := [column for column in show if fields[column] is FieldType.TEXTS]:
        raise Mistake("show", f"{lists[0]!r} holds a list of texts", "Take it out.")
    for entry in entries:
        with _in_question(entry):
            questions += _questions(entry, task, keys.get("consensus"))
    marks = [column for column in show if fields[column] is FieldType.MARKS]
    drawn = {question.name: question for question in (judged(unit) if marks else ()) if question.name in marks}
    read = (column for question in (*questions, *drawn.values()) for column in question.kind.fields(question))
    used = dict.fromkeys([*show, *read])
    task.check_fields("show", list(used))
    if not used:
        raise Mistake("show", "annotators would see nothing of an item", f"List some of: {', '.join(fields)}.")
    _check_makes(keys.get("makes", ()), unit, questions[0])
    declaration = {
        "items": unit,
        "show": show,
        "pictures": [column for column in used if fields[column] is FieldType.PICTURE],
        "lists": {column: fields[column].value for column in used if fields[column].is_list},
        "questions": [question.as_json() for question in questions],
    }
    if drawn:
        declaration["drawn"] = {name: question.as_json() for name, question in drawn.items()}
    return declaration | {key: list(keys[key]) for key in ("makes", "writes_for") if keys.get(key)}


@contextmanager
def _in_question(entry: Entry) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise replace(mistake, key=f"questions.{entry.get('name') or entry['kind']}.{mistake.key}") from None


def _kind(entry: Entry) -> Kind:
    name = entry["kind"]
    if name not in KINDS and name not in (known := plugin_names(GROUP, KINDS)):
        fix = f"{suggest(name, known)} If a package provides it, install that."
        raise Mistake("kind", f"there is no kind of question named {name!r}", fix)
    return kind_named(name)


def _questions(entry: Entry, task: Declaring, shared_rule: ConsensusRule | None) -> list[Question]:
    name, earlier = entry.get("name", ""), {question.name: question for question in task.earlier}
    if name and not _NAME.fullmatch(name):
        raise Mistake("name", f"{name!r} cannot name a question", _NAME_FIX)
    common = Question(
        name,
        plain_line("prompt", entry["prompt"]) if entry.get("prompt") else name,
        required=entry.get("required", True),
        when={parent: _condition("when", parent, wanted, earlier) for parent, wanted in entry.get("when", {}).items()},
        kind_name=entry["kind"],
    )
    questions = common.kind.declare(common, entry, task)
    for question in questions:
        if not question.name:
            raise Mistake("name", "the question has no name", _NAME_FIX)
        if PAGE_NAMES.fullmatch(question.name) or question.name.casefold() in map(str.casefold, earlier):
            cause = f"{question.name!r} is taken, by the page or by an earlier question"
            raise Mistake("name", cause, "Choose another name.")
    return [ruled(question, entry.get("consensus"), shared_rule) for question in questions]


def _condition(key: str, parent: str, wanted: Any, earlier: Mapping[str, Question]) -> list[Any]:
    asked = earlier.get(parent)
    if asked and not asked.kind.installed:
        return wanted if isinstance(wanted, list) else [wanted]
    offered = {str(choice): choice for choice in asked.choices} if asked and asked.kind.scale(asked) else {}
    if not offered:
        fix = "Name a question that has choices, or a pick that allows none or equal."
        raise Mistake(key, f"{parent!r} is no earlier question with fixed answers", fix)
    values = [plain_line(key, str(value)) for value in (wanted if isinstance(wanted, list) else [wanted])]
    for value in values or [""]:
        if value not in offered:
            raise Mistake(key, f"{parent} has no answer {value!r}", suggest(value, offered))
    return [offered[value] for value in values]


def _check_makes(makes: Sequence[str], unit: str, first: Question) -> None:
    if first.kind.makes_samples:
        possible: Sequence[str] = ("sample",)
    elif unit == "image" and first.kind.typed and first.required and first.consensus == "all":
        possible = _WRITTEN
    else:
        possible = ()
    if wrong := [made for made in makes if made not in possible]:
        fix = (
            'A pick among the candidates of items = "sentence" makes "sample", and a text about items = "image" makes '
            f"{', '.join(_WRITTEN)}. To judge other answers, name this task as the `items` of another."
        )
        raise Mistake("makes", f"the answers to {first.name} cannot make items of {wrong[0]!r}", fix)


def ruled(question: Question, own: ConsensusRule | None, shared: ConsensusRule | None) -> Question:
    """The question under its own rule, else the task's, else that of its kind. The task's rule passes over texts."""
    fitting = question.kind.rules(question)
    rule = own or (None if question.kind.typed else shared) or fitting[0]
    if rule not in fitting:
        fix = f"Give it a consensus from: {', '.join(fitting)}."
        raise Mistake("consensus", f"the answers to {question.name} cannot be settled by {rule}", fix)
    return replace(question, consensus=rule)


def set_own_rules(protocol: Protocol, entries: Sequence[Entry], shared: ConsensusRule | None) -> None:
    """Put a declared task's questions under the rules that its settings give today."""
    own = {entry.get("name", ""): entry.get("consensus") for entry in entries}
    questions = []
    for question in protocol.questions:
        name = question.name if question.name in own else ""  # an entry without a name stands for several questions
        questions.append(ruled(question, own[name], shared) if name in own else question)
    protocol.questions = questions


def set_keep(protocol: Protocol, keep: Mapping[str, Any]) -> None:
    """Give a verifying task the labels that accept work, as its settings name them today."""
    questions = {question.name: question for question in protocol.questions}
    if unknown := keep.keys() - questions.keys():
        name = min(unknown)
        raise Mistake("keep", f"the task has no question {name!r}", suggest(name, questions))
    protocol.keep = {name: _condition("keep", name, wanted, questions) for name, wanted in keep.items()}


def set_shared_rule(protocol: Protocol, shared: ConsensusRule) -> None:
    """Put an installed task's questions under another rule than their own."""
    fixed = (question.kind.typed or len(question.kind.rules(question)) == 1 for question in protocol.questions)
    if protocol.has_own_rule or all(fixed):
        raise Mistake("consensus", f"{protocol.name} settles its answers in its own way", "Remove this setting.")
    protocol.questions = [one if one.kind.typed else ruled(one, None, shared) for one in protocol.questions]


def asking_only(protocol: Protocol, question: Question) -> Protocol:
    """A copy of a task with one question, whose answer can then be read without the others'."""
    alone = copy(protocol)
    alone.questions = [replace(question, when={})]
    return alone


def check_change(began: Protocol, now: Protocol) -> None:
    """Refuse what would give earlier answers another meaning.

    Prompts, captions, keys and consensus rules may change, and choices that have no order may be added to.
    """

    def meaning(protocol: Protocol) -> dict[str, Any]:
        found: dict[str, Any] = {"items": protocol.unit, "show": [*protocol.texts, *protocol.pictures, *protocol.drawn]}
        found |= {"makes": list(protocol.makes), "questions": [question.name for question in protocol.questions]}
        for question in protocol.questions:
            for key, value in {"kind": question.kind.name, **question.as_json(), "details": question.details}.items():
                if key not in ("prompt", "keys", "consensus", "kind_name"):
                    found[f"questions.{question.name}.{key}"] = list(question.choices) if key == "choices" else value
        return found

    before, after = meaning(began), meaning(now)
    unordered = {f"questions.{one.name}.choices" for one in began.questions if one.level in ("nominal", "masi")}
    for key, value in before.items():
        if after.get(key) != value and not (key in unordered and set(value) <= set(after.get(key, ()))):
            fix = "Restore it, or declare the changed task under a new name."
            if key in unordered:
                fix += ' You can add choices, and mend a caption with choices = {"stored answer" = "caption"}.'
            cause = f"work has gone out with {value!s:.200}, and the settings now give {after.get(key)!s:.200}"
            raise Mistake(key.removesuffix(".details"), cause, fix)
    for old, new in zip(began.questions, now.questions, strict=True):
        _check_captions(old, new)


def _check_captions(old: Question, new: Question) -> None:
    """A caption that moves to another answer is no mending: swapping a rating's ends turns its scale round."""

    def names(question: Question) -> dict[Any, str]:
        return {value: caption.removeprefix(f"{value} ").casefold() for value, caption in question.choices.items()}

    before = names(old)
    for value, name in names(new).items():
        if name != before.get(value) and name in before.values():
            cause = f"work has gone out with the caption {new.choices[value]!r} on another answer than {value!r}"
            fix = "Restore it, or declare the changed task under a new name."
            raise Mistake(f"questions.{new.name}.choices", cause, fix)


class ChoiceChange(NamedTuple):
    question: str
    choice: Any
    before: str | None  # its caption; None if it is new
    after: str


def choice_changes(began: Protocol, now: Protocol) -> list[ChoiceChange]:
    """The choices that were added, or given another caption."""
    return [
        ChoiceChange(new.name, choice, old.choices.get(choice), caption)
        for old, new in zip(began.questions, now.questions, strict=False)
        for choice, caption in new.choices.items()
        if old.choices.get(choice) != caption
    ]
