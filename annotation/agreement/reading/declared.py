"""What the toolkit's own tasks declare, so that their files give the same figures as their workspace."""

from collections.abc import Mapping
from functools import cache

from annotation.errors import InputError
from annotation.protocols import Question
from annotation.protocols.registry import protocol_class


@cache
def declared_questions(task: str) -> Mapping[str, Question]:
    """Empty for an unknown task, and for one whose questions depend on its settings."""
    try:
        questions = getattr(protocol_class(task), "questions", ()) if task else ()
    except InputError:
        return {}
    return {question.name: question for question in questions} if isinstance(questions, tuple | list) else {}


def declared_level(task: str, name: str) -> str | None:
    question = declared_questions(task).get(name)
    return question.level if question else None


def is_best_match(task: str, name: str) -> bool:
    return name == "best" and task in ("", "best-match")
