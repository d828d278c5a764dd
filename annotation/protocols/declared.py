"""Tasks that are data: the user's own, the papers', and what a workspace remembers of a missing plug-in."""

import json
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, NoReturn, Self

from annotation.errors import InputError
from annotation.fields import UNIT_FIELDS, FieldType
from annotation.kinds.base import Question
from annotation.kinds.missing import remembered_question, why_missing
from annotation.kinds.showing import View
from annotation.protocols import declaring
from annotation.protocols.base import Protocol

DECLARATION = "declaration"  # the key of a setup under which `declaring.declare` is frozen
LONGEST_SETUP = 20_000  # characters that a task may carry of its setup, so that an export can be checked alone
# The built-in tasks that `status` suggests, each once the user has reached the stage before it.
_STAGES = {"best-match": 0, "classify": 1, "describe": 2, "relatedness": 3, "entailment": 4}
_TRAITS = ("unit", "raters", "sample", "chooses_candidate", "makes", "has_own_rule")


class _FromDeclaration(Protocol):
    """Its traits follow from a declaration, as `declaring.declare` gives it, unless a subclass states them."""

    _question = staticmethod(Question.from_json)

    def __init__(self, declaration: Mapping[str, Any], setup: Mapping[str, Any]) -> None:
        self._declaration = declaration
        questions = list(map(self._question, declaration["questions"]))
        first, kinds = questions[0], [question.kind for question in questions]
        traits = {
            "unit": declaration["items"],
            "questions": questions,
            "drawn": {name: self._question(one) for name, one in declaration.get("drawn", {}).items()},
            "makes": tuple(declaration.get("makes", ())),
            "writes_for": tuple(declaration.get("writes_for", ())),
            "can_flag": any(held.holds_pictures for held in self._item_fields.values()),
            "chooses_candidate": first.kind.makes_samples,
            "returns_invalid": any(kind.returns_invalid for kind in kinds),
            "live_options": tuple(option for kind in kinds for option in kind.live_options),
        }
        if len(kinds) == 1:
            traits |= {"offline_suffix": first.kind.offline_suffix, "audit_guidelines": first.kind.audit_guidelines}
        stated = {name for subclass in type(self).mro() if subclass is not Protocol for name in vars(subclass)}
        vars(self).update({name: value for name, value in traits.items() if name not in stated})
        super().__init__(setup)

    @cached_property
    def script(self) -> str:  # type: ignore[override]
        return "".join(question.kind.script(question, self.place_of(question)) for question in self.questions)

    @cached_property
    def _item_fields(self) -> Mapping[str, FieldType]:
        lists = {name: FieldType(held) for name, held in self._declaration.get("lists", {}).items()}
        return dict.fromkeys(self.picture_columns, FieldType.PICTURE) | lists

    @property
    def _shown(self) -> Sequence[str]:
        return list(self._declaration["show"])

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(column for column in self._shown if column not in (*self.pictures, *self.drawn))

    @cached_property
    def pictures(self) -> tuple[str, ...]:
        return tuple(column for column in self._shown if self._item_fields.get(column, FieldType.TEXT).holds_pictures)

    @cached_property
    def picture_columns(self) -> Collection[str]:
        return tuple(self._declaration["pictures"])


class Declared(_FromDeclaration):
    """A task from `corpus.toml`. Everything about it is in its `setup`, so each batch is read as it was asked."""

    shows_notes = True

    def __init__(self, name: str, setup: Mapping[str, Any]) -> None:
        self.name = name
        super().__init__(setup[DECLARATION], setup)

    @cached_property
    def guidelines(self) -> str:  # type: ignore[override]
        """Those of the papers' task whose questions it has copied, or else a list of its prompts."""
        for name, keys in paper_tasks().items():
            if keys["items"] == self.unit and _wording(original := _paper_task(name, self.setup)) == _wording(self):
                return original.guidelines
        prompts = "".join(f"- {_as_markdown(question.prompt)}\n" for question in self.questions)
        return f"# {_as_markdown(self.name)}\n\n{self.say('Answer these questions about each item:')}\n\n{prompts}"

    def _worded(self, question: Question) -> Question:
        """The user's own words are left as they are."""
        return question.kind.worded(question, self.say)

    def task_data(self, view: View, image_url: Callable[[str], str]) -> dict[str, Any]:
        return {**super().task_data(view, image_url), "setup": self._outline}

    @cached_property
    def _outline(self) -> str:
        """What an export needs to check and score its answers. A pick's columns go by their numbers."""
        questions = []
        for question in self.questions:
            among = [str(number) for number, _ in enumerate(question.among, 1)]
            bare = replace(question, prompt="", choices=dict.fromkeys(question.choices, ""), among=among).as_json()
            questions.append({key: value for key, value in bare.items() if value or key == "required"})
        return _carried({DECLARATION: questions})

    @classmethod
    def from_outline(cls, name: str, outline: Mapping[str, Any]) -> Self:
        """The task as an exported `setup` tells it."""
        return cls(name, {DECLARATION: {"items": "", "show": [], "pictures": [], "questions": outline[DECLARATION]}})


class BuiltIn(_FromDeclaration):
    """A task of `papers.toml`. Its declaration comes with the toolkit, so a batch freezes only what was prepared."""

    keys: ClassVar[Mapping[str, Any]]

    def __init__(self, setup: Mapping[str, Any] | None = None) -> None:
        setup = setup or {}
        super().__init__(self._declaration_under(json.dumps(dict(setup))), setup)

    @classmethod
    @lru_cache(maxsize=32)
    def _declaration_under(cls, setup: str) -> Mapping[str, Any]:
        """Kept, since the task is rebuilt for every answer that is saved."""
        return declaring.declare("task", cls.keys, UNIT_FIELDS.__getitem__, json.loads(setup))

    @classmethod
    def prepare(cls, options: Mapping[str, str], folder: Path, language: str) -> dict[str, Any]:
        return {**declaring.prepare(cls.keys, options, folder), "language": language}

    def task_data(self, view: View, image_url: Callable[[str], str]) -> dict[str, Any]:
        data = super().task_data(view, image_url)
        if self._outline is not None:
            data["setup"] = self._outline
        return data

    @cached_property
    def _outline(self) -> str | None:
        """What an export needs to tell its questions, if they depend on the user's files."""
        if _has_fixed_questions(self.keys):
            return None
        usual = declaring.prepare(self.keys, {}, Path())
        return _carried({key: self.setup[key] for key in usual if self.setup.get(key, usual[key]) != usual[key]})


@cache
def paper_tasks() -> dict[str, dict[str, Any]]:
    """The keys of each built-in task."""
    return dict(tomllib.loads((files(__package__) / "papers.toml").read_text(encoding="utf-8"))["tasks"])


@cache
def built_in(name: str) -> type[BuiltIn]:
    keys = paper_tasks()[name]
    traits = {"name": name, "keys": keys, "unit": keys["items"], "raters": keys["raters"], "sample": keys.get("sample")}
    traits |= {"stage": _STAGES.get(name), "guidelines": _shipped_guidelines(name), "__module__": __name__}
    if _has_fixed_questions(keys):
        declaration = declaring.declare(name, keys, UNIT_FIELDS.__getitem__, {})
        traits["questions"] = tuple(map(Question.from_json, declaration["questions"]))
    return type(name.title().replace("-", ""), (BuiltIn,), traits)


def _paper_task(name: str, setup: Mapping[str, Any]) -> BuiltIn:
    """A built-in task as it would be under the options that another task has prepared."""
    kind = built_in(name)
    usual = kind.prepare({}, Path(), setup.get("language", "en"))
    return kind({key: setup.get(key, value) for key, value in usual.items()})


def _wording(protocol: Protocol) -> list[Question]:
    """What annotators see of a task's questions."""
    return [replace(question, consensus="all") for question in protocol.questions]


def _has_fixed_questions(keys: Mapping[str, Any]) -> bool:
    """Whether a task's questions are known without its setup."""
    return all("name" in entry for entry in keys["questions"])


def _shipped_guidelines(name: str) -> str:
    return (files(__package__) / "guidelines" / f"{name}.md").read_text(encoding="utf-8")


def translated_guidelines(text: str, language: str) -> str:
    """Shipped guidelines in another language, if they have been translated. Any other text stays as it is."""
    for file in (files(__package__) / "guidelines").iterdir():
        name = file.name.removesuffix(f".{language}.md")
        if name != file.name and _shipped_guidelines(name) == text:
            return file.read_text(encoding="utf-8")
    return text


def traits_of(protocol: Protocol) -> dict[str, Any]:
    """What a workspace remembers of a task, for its `StandIn`."""
    questions = [question.as_json() for question in protocol.questions]
    return {**{trait: getattr(protocol, trait) for trait in _TRAITS}, "questions": questions}


class StandIn(Protocol):
    """A task whose plug-in is not installed. Its stored answers can be counted, but it shows and parses nothing."""

    installed = False

    def __init__(self, name: str, traits: Mapping[str, Any], setup: Mapping[str, Any], cause: InputError) -> None:
        vars(self).update({trait: traits[trait] for trait in _TRAITS if trait in traits})
        self.name, self._cause = name, cause
        self.questions = list(map(remembered_question, traits["questions"]))
        super().__init__(setup)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise self._cause

    config = view = task_data = parse = known_answers = _refuse


class DeclaredStandIn(StandIn, Declared):
    """A declared task with a kind of question whose plug-in is not installed."""

    _question = staticmethod(remembered_question)

    def __init__(self, name: str, setup: Mapping[str, Any], cause: InputError) -> None:
        self._cause = cause
        Declared.__init__(self, name, setup)


def load_kinds(declaration: Mapping[str, Any]) -> None:
    """Raises `InputError` if a declaration has a kind of question that is not installed."""
    for stored in (*declaration["questions"], *declaration.get("drawn", {}).values()):
        if error := why_missing(stored):
            raise error


def lacks_kinds(protocol: Protocol) -> bool:
    """Whether a task's labels cannot be worked out or told, since the kind of one of its questions is missing."""
    return not all(question.kind.installed for question in protocol.questions)


def require_kinds(protocol: Protocol) -> None:
    """Refuse a task that `lacks_kinds`, with the cause and the fix."""
    if isinstance(protocol, StandIn) and lacks_kinds(protocol):
        protocol._refuse()


def _carried(setup: Mapping[str, Any]) -> str:
    text = json.dumps(setup, ensure_ascii=False, separators=(",", ":"))
    return text if len(text) <= LONGEST_SETUP else ""


def _as_markdown(text: str) -> str:
    return "".join(f"\\{character}" if character in "\\`*_[]<>&#" else character for character in text)
