"""Which sentences the crawl still has to work on. Resuming is these queries."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from corpus_builder.workspace.candidates import RECHECK
from corpus_builder.workspace.folder import Workspace

_PAGE = 500
_REOPEN_STEP = 20_000
_NOT_HANDED_OUT = "NOT EXISTS (SELECT 1 FROM items WHERE task = 'best-match' AND item_id = s.sentence_id)"
_TO_RECHECK = f"SELECT DISTINCT sentence_id FROM candidates INDEXED BY candidates_to_recheck WHERE {RECHECK}"
# Temporary failures that have not yet outlasted `retry_runs`.
_FRESH_RETRIES = f"""
    FROM (SELECT * FROM candidates INDEXED BY candidates_to_recheck WHERE {RECHECK}) AS s
    JOIN downloads AS d ON d.location = ifnull(s.location, s.url)
    WHERE s.status = 'retry' AND d.failing_since > :given_up
"""


class Sentence(NamedTuple):
    position: int
    sentence_id: str
    text: str
    image_urls: tuple[str, ...]
    status: str


def get_sentence(workspace: Workspace, position: int) -> Sentence:
    query = "SELECT sentence_id, sentence, image_urls, status FROM sentences WHERE position = ?"
    sentence_id, text, image_urls, status = workspace._db.execute(query, (position,)).fetchone()
    return Sentence(position, sentence_id, text, tuple(json.loads(image_urls)) if image_urls else (), status)


def set_status(workspace: Workspace, position: int, status: str, reason: str | None = None) -> None:
    workspace._db.execute("UPDATE sentences SET status = ?, reason = ? WHERE position = ?", (status, reason, position))


def positions_with_status(workspace: Workspace, status: str) -> Iterator[int]:
    """In the order of the input. The caller may write meanwhile."""
    query = f"SELECT position FROM sentences WHERE status = ? AND position > ? ORDER BY position LIMIT {_PAGE}"
    after = -1
    while rows := workspace._db.execute(query, (status, after)).fetchall():
        yield from (row[0] for row in rows)
        after = rows[-1][0]


def positions_to_recheck(workspace: Workspace) -> Iterator[int]:
    """Sentences with a candidate to try again. The caller may write meanwhile."""
    query = f"""
        SELECT s.sentence_id, s.position
        FROM ({_TO_RECHECK} AND sentence_id > ? ORDER BY sentence_id LIMIT {_PAGE}) AS c
        CROSS JOIN sentences AS s ON s.sentence_id = c.sentence_id AND s.duplicate_of IS NULL ORDER BY s.sentence_id
    """
    after = ""
    while rows := workspace._db.execute(query, (after,)).fetchall():
        yield from (row[1] for row in rows)
        after = rows[-1][0]


def count_open(workspace: Workspace) -> int:
    """How many sentences a run will work on."""
    query = f"""
        SELECT (SELECT count(*) FROM sentences WHERE status IN ('pending', 'retry')) + count(*)
        FROM ({_TO_RECHECK}) AS c CROSS JOIN sentences AS s ON s.sentence_id = c.sentence_id AND s.duplicate_of IS NULL
        WHERE s.status NOT IN ('pending', 'retry') AND {_NOT_HANDED_OUT}
    """
    return int(workspace._db.execute(query).fetchone()[0])


def has_fresh_retries(workspace: Workspace, sentence_id: str, given_up: int) -> bool:
    """`given_up` is the latest `failing_since` of the URLs that no sentence waits for any more."""
    query = f"SELECT 1 {_FRESH_RETRIES} AND s.sentence_id = :id"
    return workspace._db.execute(query, {"given_up": given_up, "id": sentence_id}).fetchone() is not None


def count_fresh_retries(workspace: Workspace, given_up: int) -> int:
    query = f"SELECT count(*) {_FRESH_RETRIES} AND {_NOT_HANDED_OUT}"
    return int(workspace._db.execute(query, {"given_up": given_up}).fetchone()[0])


def reopen_all(workspace: Workspace) -> None:
    """Give back to the crawl every finished sentence that annotators do not have, in short transactions."""
    last = workspace._db.execute("SELECT ifnull(max(position), 0) FROM sentences").fetchone()[0]
    for start in range(0, last + 1, _REOPEN_STEP):
        workspace._db.execute(
            f"""UPDATE sentences AS s SET status = 'pending', reason = NULL
                WHERE position >= ? AND position < ? AND +status IN ('ready', 'too_few', 'no_results')
                AND {_NOT_HANDED_OUT}""",
            (start, start + _REOPEN_STEP),
        )
