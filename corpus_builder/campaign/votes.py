"""The current, valid judgements of a task, as one long table."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.batches import batches
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.judgements import counted_judgements


class Vote(NamedTuple):
    task: str
    item_id: str
    question: str
    annotator: str
    answer: Any
    seconds: float | None
    batch: int
    role: str
    origin: str
    options: list[str] | None  # an item's own candidates, in search order
    shown: list[str] | None  # those that this person saw, in the order shown
    level: str
    guidelines: int


VOTE_COLUMNS: dict[str, type] = {**dict.fromkeys(Vote._fields, str), "seconds": float, "batch": int, "guidelines": int}


def votes(workspace: Workspace, task: str, roles: Sequence[str] = ("vote",)) -> Iterator[Vote]:
    """The judgements in these roles, item by item."""
    versions = {batch.number: batch.guidelines for batch in batches(workspace, task)}
    if not versions:
        return
    protocol = load_protocol(workspace, task)
    levels = {question.name: question.level for question in protocol.questions}
    for item_id, question, annotator, answer, seconds, batch, role, origin, view in counted_judgements(
        workspace, task, roles
    ):
        options, shown = protocol.options(orjson.loads(view)) or (None, None)
        given = (task, item_id, question, annotator, orjson.loads(answer), seconds, batch, role, origin)
        yield Vote(*given, options, shown, levels[question], versions[batch])


def answer_text(answer: Any) -> str:
    """An answer as a table's cell: text as it is, and anything else as JSON."""
    return answer if isinstance(answer, str) else dump(answer)


def vote_row(vote: Vote) -> tuple[Any, ...]:
    """A vote's cells, for `VOTE_COLUMNS`."""
    options, shown = (None if images is None else dump(images) for images in (vote.options, vote.shown))
    return (*vote[:4], answer_text(vote.answer), *vote[5:9], options, shown, *vote[11:])
