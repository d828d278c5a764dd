"""What the review gallery reads."""

import sqlite3
from collections.abc import Iterator

from corpus_builder.workspace.folder import Workspace

_SEARCHED = """
    FROM sentences AS s WHERE duplicate_of IS NULL AND status != 'unusable' AND (
        (:reason IS NULL AND status != 'pending')
        OR EXISTS (
            SELECT 1 FROM candidates WHERE sentence_id = s.sentence_id AND (:reason IS NULL OR reason = :reason)))
"""


def count_searched(workspace: Workspace, reason: str | None) -> int:
    count: int = workspace._db.execute(f"SELECT count(*) {_SEARCHED}", {"reason": reason}).fetchone()[0]
    return count


def searched(workspace: Workspace, reason: str | None, skip: int, count: int) -> Iterator[sqlite3.Row]:
    """Searched sentences in reading order; with a reason, those where a candidate has it."""
    query = f"SELECT sentence_id, sentence, headline, status, source, line {_SEARCHED} ORDER BY position"
    return workspace._db.execute(f"{query} LIMIT :count OFFSET :skip", {"reason": reason, "skip": skip, "count": count})
