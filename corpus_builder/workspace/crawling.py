"""What the crawl still has to do, and what one run leaves for the next. Resuming is these queries."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from more_itertools import chunked
from pydantic import BaseModel

from annotation.files.options import AS_FOUND, ReadOptions
from corpus_builder.records import USUAL_PICTURE_COLUMNS, PictureColumns, SentenceStatus
from corpus_builder.workspace.candidates import RECHECK, Result
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.sentences import paged

_REOPEN_STEP = 20_000
_NOT_HANDED_OUT = "NOT EXISTS (SELECT 1 FROM handed_out WHERE sentence_id = s.sentence_id)"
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
    status: SentenceStatus


@dataclass
class Search:
    """How far a sentence's ranking has been read."""

    ranking: str
    cursor: str | None = None
    exhausted: bool = False
    seen: int = 0
    spare: list[Result] = field(default_factory=list)
    searched_at: float | None = None
    run: int = 0


class Pause(NamedTuple):
    """A host's wish to be left alone."""

    host: str
    until: float  # Unix time
    reason: str


@dataclass(frozen=True)
class SearchFlags:
    index: str | None = None
    provider: str | None = None
    endpoint: str | None = None
    have_permission: bool = False
    reading: ReadOptions = AS_FOUND
    columns: PictureColumns = USUAL_PICTURE_COLUMNS


class LastSearch(BaseModel):
    flags: SearchFlags
    settings: list[str | None]  # the index, provider and endpoint that [search] had at the time
    matching: dict[str, Any] = {}  # the flags among `settings.search.MATCHING` that were given
    matching_settings: dict[str, Any] = {}  # what [search] had for those at the time


class CrawlOptions(BaseModel):
    """The options that shape the corpus."""

    top: int
    min_candidates: int
    refill: bool
    depth: int
    max_bytes: int
    max_pixels: int
    max_redirects: int
    filters: dict[str, Any] | None  # the [filters] table, or None for --no-filter
    search: str  # a fingerprint of the ranking
    matching: dict[str, Any] = {}  # those of `MATCHING` that applied and are not the default; models with revisions


class CrawlState(BaseModel):
    """What earlier crawls have left. Each field is a row of `crawl_state`."""

    search: LastSearch | None = None
    options: CrawlOptions | None = None
    flags: dict[str, Any] = {}  # those that the last crawl was given, and that hold until its work is done
    runs: int = 0  # begun
    last_whole_run: int = 0  # the last that was not cut short
    complete_runs: int = 0  # that went through every sentence and left downloads to try again


def get_sentence(workspace: Workspace, position: int) -> Sentence:
    query = "SELECT sentence_id, sentence, image_urls, status FROM sentences WHERE position = ?"
    sentence_id, text, image_urls, status = workspace._db.execute(query, (position,)).fetchone()
    urls = tuple(json.loads(image_urls)) if image_urls else ()
    return Sentence(position, sentence_id, text, urls, SentenceStatus(status))


def set_status(workspace: Workspace, position: int, status: SentenceStatus, reason: str | None = None) -> None:
    workspace._db.execute("UPDATE sentences SET status = ?, reason = ? WHERE position = ?", (status, reason, position))


def positions_with_status(workspace: Workspace, status: SentenceStatus) -> Iterator[int]:
    """In the order of the input. The caller may write meanwhile."""
    query = "SELECT position FROM sentences WHERE status = :status AND position > :after ORDER BY position"
    return (position for (position,) in paged(workspace, query, -1, status=status))


def positions_to_recheck(workspace: Workspace) -> Iterator[int]:
    """Sentences with a candidate to try again. The caller may write meanwhile."""
    query = f"""
        SELECT sentence_id, (SELECT position FROM sentences WHERE sentence_id = c.sentence_id AND duplicate_of IS NULL)
        FROM candidates AS c INDEXED BY candidates_to_recheck WHERE {RECHECK} AND sentence_id > :after
        GROUP BY sentence_id ORDER BY sentence_id
    """
    return (position for _, position in paged(workspace, query))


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


def forget_searches(workspace: Workspace) -> None:
    """Drop the search results of the sentences that annotators do not have, and in which the user has not overruled.

    Their pictures stay, and are not fetched again.
    """
    query = f"""
        SELECT sentence_id FROM searches AS s WHERE sentence_id > :after AND {_NOT_HANDED_OUT}
        AND sentence_id NOT IN (SELECT sentence_id FROM own_sentences)
        AND NOT EXISTS (SELECT 1 FROM overrules WHERE target > s.sentence_id || ':' AND target < s.sentence_id || ';')
        ORDER BY sentence_id
    """
    for some in chunked(map(tuple, paged(workspace, query)), _REOPEN_STEP):
        with workspace.transaction():
            workspace._db.executemany("DELETE FROM candidates WHERE sentence_id = ?", some)
            workspace._db.executemany("DELETE FROM searches WHERE sentence_id = ?", some)


def open_texts(workspace: Workspace) -> Iterator[str]:
    """The sentences that wait for a search."""
    query = "SELECT sentence FROM sentences WHERE status IN ('pending', 'retry') ORDER BY position"
    return (text for (text,) in workspace._db.execute(query))


def set_finished_status(workspace: Workspace, sentence_id: str, status: SentenceStatus) -> None:
    """Move a sentence between ready and too_few. One that a crawl has not finished is left to the crawl."""
    workspace._db.execute(
        """
        UPDATE sentences SET status = :status, reason = NULL
        WHERE sentence_id = :id AND duplicate_of IS NULL AND status IN ('ready', 'too_few') AND status != :status
        """,
        {"id": sentence_id, "status": status},
    )


def reopen(workspace: Workspace, sentence_id: str) -> bool:
    """Give a finished sentence back to the crawl."""
    query = """
        UPDATE sentences SET status = 'pending', reason = NULL
        WHERE sentence_id = ? AND duplicate_of IS NULL AND status IN ('ready', 'too_few')
    """
    return workspace._db.execute(query, (sentence_id,)).rowcount > 0


def mark_stale(workspace: Workspace, sentence_id: str) -> None:
    workspace._db.execute("INSERT OR IGNORE INTO stale_sentences VALUES (?)", (sentence_id,))


def mark_image_stale(workspace: Workspace, sha256: str) -> None:
    query = "INSERT OR IGNORE INTO stale_sentences SELECT sentence_id FROM candidates WHERE sha256 = ?"
    workspace._db.execute(query, (sha256,))


def clear_stale(workspace: Workspace, sentence_id: str) -> None:
    workspace._db.execute("DELETE FROM stale_sentences WHERE sentence_id = ?", (sentence_id,))


def stale_sentences(workspace: Workspace) -> Iterator[str]:
    """Those whose evidence has changed since they were decided, or that are short of pictures."""
    query = "SELECT sentence_id FROM stale_sentences WHERE sentence_id > :after ORDER BY sentence_id"
    return (sentence_id for (sentence_id,) in paged(workspace, query))


def is_untouched(workspace: Workspace, sentence_id: str) -> bool:
    """Whether nothing has been searched for, added to, or said of a sentence."""
    query = """SELECT 1 FROM searches WHERE sentence_id = ?1 UNION ALL SELECT 1 FROM candidates WHERE sentence_id = ?1
               UNION ALL SELECT 1 FROM own_sentences WHERE sentence_id = ?1
               UNION ALL SELECT 1 FROM handed_out WHERE sentence_id = ?1
               UNION ALL SELECT 1 FROM overrules WHERE target > ?1 || ':' AND target < ?1 || ';'"""
    return workspace._db.execute(query, (sentence_id,)).fetchone() is None


def get_search(workspace: Workspace, sentence_id: str) -> Search | None:
    query = "SELECT ranking, cursor, exhausted, seen, spare, searched_at, run FROM searches WHERE sentence_id = ?"
    row = workspace._db.execute(query, (sentence_id,)).fetchone()
    if row is None:
        return None
    ranking, cursor, exhausted, seen, spare, searched_at, run = row
    results = [Result(*fields) for fields in json.loads(spare)] if spare else []
    return Search(ranking, cursor, bool(exhausted), seen, results, searched_at, run)


def put_search(workspace: Workspace, sentence_id: str, search: Search) -> None:
    spare = json.dumps(search.spare, separators=(",", ":")) if search.spare else None
    reached = search.ranking, search.cursor, search.exhausted, search.seen
    workspace._db.execute(
        """INSERT INTO searches VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (sentence_id) DO UPDATE
           SET ranking = ?2, cursor = ?3, exhausted = ?4, seen = ?5, spare = ?6, searched_at = ?7, run = ?8""",
        (sentence_id, *reached, spare, search.searched_at, search.run),
    )


def record_download(
    workspace: Workspace,
    location: str,
    *,
    sha256: str | None,
    reason: str | None,
    temporary: bool,
    attempts: int,
    run: int,
    complete_runs: int,
) -> None:
    workspace._db.execute(
        """INSERT INTO downloads VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (location) DO UPDATE
           SET sha256 = ?2, reason = ?3, temporary = ?4, attempts = attempts + ?5, fetched_at = ?6, run = ?7""",
        (location, sha256, reason, temporary, attempts, time.time(), run, complete_runs),
    )


def forget_failures(workspace: Workspace, reason: str) -> None:
    """Make failures that a limit caused retryable, since the limit has been raised."""
    with workspace.transaction():
        workspace._db.execute("DELETE FROM downloads WHERE reason = ?", (reason,))
        workspace._db.execute(
            f"UPDATE candidates AS s SET status = 'retry' WHERE status = 'failed' AND reason = ? AND {_NOT_HANDED_OUT}",
            (reason,),
        )


def any_host_answered(workspace: Workspace) -> bool:
    """Whether any URL has ever had a final outcome. Until then, the fault may be on our side."""
    query = "SELECT 1 FROM downloads WHERE location >= 'http:' AND location < 'httpt' AND NOT temporary"
    return workspace._db.execute(query).fetchone() is not None


def save_pauses(workspace: Workspace, pauses: Mapping[str, tuple[float, str]]) -> None:
    rows = [(host, until, reason) for host, (until, reason) in pauses.items()]
    workspace._db.executemany("INSERT OR REPLACE INTO host_pauses VALUES (?, ?, ?)", rows)


def current_pauses(workspace: Workspace) -> list[Pause]:
    """The pauses that are not over, the longest first."""
    query = "SELECT host, until, reason FROM host_pauses WHERE until > ? ORDER BY until DESC"
    return list(map(Pause._make, workspace._db.execute(query, (time.time(),))))


def crawl_state(workspace: Workspace) -> CrawlState:
    rows = workspace._db.execute("SELECT name, value FROM crawl_state")
    return CrawlState.model_validate({name: json.loads(value) for name, value in rows})


@contextmanager
def changing_state(workspace: Workspace) -> Iterator[CrawlState]:
    """Store what the block makes of the state, in one transaction."""
    with workspace.transaction():
        state = crawl_state(workspace)
        yield state
        rows = [(name, json.dumps(value)) for name, value in state.model_dump().items() if value]
        workspace._db.execute("DELETE FROM crawl_state")
        workspace._db.executemany("INSERT INTO crawl_state VALUES (?, ?)", rows)
