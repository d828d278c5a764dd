"""Batches, and the versions of the guidelines under which they went out."""

import json
from typing import Any, NamedTuple

from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump


class Batch(NamedTuple):
    task: str
    number: int
    guidelines: int
    setup: dict[str, Any]
    config: str


def batches(workspace: Workspace, task: str | None = None) -> list[Batch]:
    """Batches in the order in which they were made."""
    rows = workspace._db.execute("SELECT * FROM batches WHERE task = coalesce(?, task) ORDER BY rowid", (task,))
    return [Batch(row[0], row[1], row[2], json.loads(row[3]), row[4]) for row in rows]


def add_batch(workspace: Workspace, batch: Batch) -> None:
    row = (batch.task, batch.number, batch.guidelines, dump(batch.setup), batch.config)
    workspace._db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?)", row)


def guideline_versions(workspace: Workspace, task: str) -> list[tuple[int, str]]:
    query = "SELECT version, text FROM guidelines WHERE task = ? ORDER BY version"
    return [(row[0], row[1]) for row in workspace._db.execute(query, (task,))]


def add_guidelines(workspace: Workspace, task: str, version: int, text: str) -> None:
    workspace._db.execute("INSERT INTO guidelines VALUES (?, ?, ?)", (task, version, text))
