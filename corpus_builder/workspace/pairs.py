"""Sentence pairs that the user has added."""

import json
from collections.abc import Iterator
from sqlite3 import Row

from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import Item


def add_pair(
    workspace: Workspace, pair_id: str, source: str, line: int, a: str, b: str, extra: dict[str, str]
) -> str | None:
    """Add a row and return its status, or None if this very row is already there."""
    known = workspace._db.execute("SELECT 1 FROM pairs WHERE pair_id = ?", (pair_id,)).fetchone()
    status = "duplicate" if known else "ready"
    added = workspace._db.execute(
        "INSERT OR IGNORE INTO pairs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (pair_id, source, line, a, b, json.dumps(extra, ensure_ascii=False), status),
    )
    return status if added.rowcount else None


def pair_rows(workspace: Workspace) -> Iterator[Row]:
    query = "SELECT pair_id, source, line, sentence_a, sentence_b, extra, status FROM pairs ORDER BY position"
    return workspace._db.execute(query)


def count_pairs(workspace: Workspace) -> int:
    return int(workspace._db.execute("SELECT count(*) FROM pairs WHERE status = 'ready'").fetchone()[0])


def added_pairs(workspace: Workspace) -> Iterator[Item]:
    for row in pair_rows(workspace):
        if row["status"] == "ready":
            content = {"sentence_a": row["sentence_a"], "sentence_b": row["sentence_b"]}
            yield Item(row["pair_id"], {**content, "extra": json.loads(row["extra"])})
