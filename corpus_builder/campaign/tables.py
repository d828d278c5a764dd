"""The workspace's tables, as files and as DataFrames."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotation.errors import InputError, suggest
from annotation.files.writers import as_frame, write_table
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.own_columns import with_own_columns
from corpus_builder.campaign.payments import PAYMENT_COLUMNS, payment_rows
from corpus_builder.campaign.reconciling import catch_up
from corpus_builder.campaign.status import image_stages
from corpus_builder.campaign.tasks import load_protocol, started_tasks
from corpus_builder.campaign.verifying import verified
from corpus_builder.campaign.votes import CORPUS_ROLES, VOTE_COLUMNS, answer_text, vote_row, votes
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.added_items import ITEM_COLUMNS, item_rows, set_rows
from corpus_builder.workspace.assignments import all_assignments
from corpus_builder.workspace.candidates import CANDIDATE_COLUMNS, candidate_rows
from corpus_builder.workspace.history import HistoryRow, history
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.replies import REPLY_COLUMNS, reply_rows
from corpus_builder.workspace.sentences import SENTENCE_COLUMNS, sentence_rows
from corpus_builder.workspace.voids import voids
from corpus_builder.workspace.withdrawals import FlagState, flags
from corpus_builder.workspace.withdrawn_items import all_withdrawn

if TYPE_CHECKING:
    import pandas as pd

Day = date | str | None
Rows = Callable[..., Iterable[Sequence[Any]]]  # of a workspace; those with answers also take an `AsCell`
AsCell = Callable[[Any], str]
_ANSWER_COLUMNS = {"judgements": "answer", "decisions": "label"}


def _columns(names: str, **types: type) -> dict[str, type]:
    return {name: types.get(name, str) for name in names.split()}


def _judgements(workspace: Workspace, as_cell: AsCell = answer_text) -> Iterator[Sequence[Any]]:
    for task in started_tasks(workspace):
        protocol = load_protocol(workspace, task)
        for vote in votes(workspace, task, CORPUS_ROLES):
            yield vote_row(vote, protocol, as_cell)


def _history(workspace: Workspace, as_cell: AsCell = answer_text) -> Iterator[Sequence[Any]]:
    return (row._replace(answer=as_cell(json.loads(row.answer))) for row in history(workspace))


def _assignments(workspace: Workspace) -> Iterator[Sequence[Any]]:
    for each in all_assignments(workspace):
        who = (each.assignment_id, each.task, each.item_id, each.annotator, each.batch, each.role, each.seat)
        yield (*who, "void" if each.void else each.state, each.void or each.reason, dump(each.view))


def _decisions(workspace: Workspace, as_cell: AsCell = answer_text) -> Iterator[Sequence[Any]]:
    for task in started_tasks(workspace):
        for decision in verified(workspace, task, decisions(workspace, task)):
            outcome = (
                decision.withheld or decision.status.value,
                len(decision.ballots),
                decision.adjudicated,
                " ".join(sorted(decision.origins)),
            )
            for question, label in decision.labels.items():
                yield (task, decision.item_id, question, None if label is None else as_cell(label), *outcome)


def _pairs(workspace: Workspace) -> Iterator[Sequence[Any]]:
    for row in set_rows(workspace, "pair"):
        extra = json.dumps(row.cells["extra"], ensure_ascii=False)
        yield row.id, row.source, row.line, row.cells["sentence_a"], row.cells["sentence_b"], extra, row.status.value


def _images(workspace: Workspace) -> Iterator[Sequence[Any]]:
    stages = image_stages(workspace)
    for row in set_rows(workspace, "image"):
        stage, tasks = stages.get(row.id, (None, {}))
        yield row.id, row.cells["group"], row.pictures.get("image"), row.status, row.reason, stage, dump(tasks)


def _flags(workspace: Workspace) -> Iterator[Sequence[Any]]:
    for sha256, annotator, reason, state in flags(workspace):
        yield (sha256, annotator, reason, state not in (FlagState.IN_FORCE, FlagState.WAITING), state.name.lower())


def _voids(workspace: Workspace) -> Iterator[Sequence[Any]]:
    return ((*void.scope, void.reason, void.standing) for void in voids(workspace).values())


TABLES: dict[str, tuple[dict[str, type], Rows]] = {
    "sentences": (dict(SENTENCE_COLUMNS), sentence_rows),
    "candidates": (dict(CANDIDATE_COLUMNS), candidate_rows),
    "pairs": (_columns("pair_id source line sentence_a sentence_b extra status", line=int), _pairs),
    "items": (ITEM_COLUMNS, item_rows),
    "images": (_columns("name group sha256 status reason stage tasks"), _images),
    "assignments": (
        _columns("assignment_id task item_id annotator batch role seat state reason shown", batch=int, seat=int),
        _assignments,
    ),
    "judgements": (VOTE_COLUMNS, _judgements),
    "decisions": (
        _columns("task item_id question label status votes adjudicated origins", votes=int, adjudicated=bool),
        _decisions,
    ),
    "flags": (_columns("sha256 annotator reason restored state", restored=bool), _flags),
    "voids": (_columns("task batch annotator reason standing", batch=int, standing=bool), _voids),
    "withdrawals": (_columns("set item_id cause reason"), all_withdrawn),
    "replies": (REPLY_COLUMNS, reply_rows),
    "payments": (PAYMENT_COLUMNS, payment_rows),
}
_HISTORY_COLUMNS = _columns(" ".join(HistoryRow._fields), revision=int, batch=int, seconds=float)


def _table(name: str, history: bool, since: Day, until: Day) -> tuple[dict[str, type], Rows]:
    if name not in TABLES:
        raise InputError(f"there is no table {name!r}", fix=suggest(name, TABLES))
    if history and name != "judgements":
        raise InputError("only the judgements have a history", fix="Leave out --history.")
    if since or until:
        if name != "payments":
            raise InputError("only the payments have a period", fix="Leave out --since and --until.")
        return PAYMENT_COLUMNS, partial(payment_rows, since=since, until=until)
    return (_HISTORY_COLUMNS, _history) if history else TABLES[name]


def _reading(workspace: Workspace, name: str) -> AbstractContextManager[object]:
    if name == "judgements":  # they say how many votes each item needs, which follows the settings
        catch_up(workspace)
    return workspace.snapshot()


def read_table(
    workspace: Workspace, name: str, *, history: bool = False, since: Day = None, until: Day = None
) -> "pd.DataFrame":
    """One of the workspace's tables as a DataFrame.

    Answers and labels have their own types: a rating is a number, and several choices are a list. The table of
    `items` also has the user's own columns, typed.
    """
    columns, rows = _table(name, history, since, until)
    with _reading(workspace, name):
        if answers := _ANSWER_COLUMNS.get(name):
            frame = as_frame(columns, rows(workspace, dump))
            frame[answers] = frame[answers].map(json.loads, na_action="ignore")
            return frame
        frame = as_frame(columns, rows(workspace))
        return with_own_columns(workspace, frame) if name == "items" else frame


def export_table(
    workspace: Workspace, name: str, output: str | Path, *, history: bool = False, since: Day = None, until: Day = None
) -> int:
    """Write a table in the format that the extension names, and return its number of rows."""
    columns, rows = _table(name, history, since, until)
    with _reading(workspace, name):
        return write_table(output, columns, rows(workspace))
