"""The crawl's reading and writing of candidates and of each sentence's place in its ranking."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from corpus_builder.workspace.folder import Workspace

CANDIDATE_COLUMNS: dict[str, type] = {
    "sentence_id": str,
    "rank": int,
    "url": str,
    "sha256": str,
    "status": str,
    "reason": str,
    "provider": str,
    "query": str,
    "page_url": str,
    "title": str,
    "licence": str,
    "author": str,
    "format": str,
    "width": int,
    "height": int,
    "bytes": int,
    "phash": str,
}
# Failures that the user can mend, and that cost little to check on every run. RECHECK is candidates_to_recheck's.
MENDABLE = ("missing_file", "unreadable_file", "private_address", "tls_error")
RECHECK = f"(status = 'retry' OR reason IN {MENDABLE})"


class Result(NamedTuple):
    """A search result. `location` is what to fetch, and None for a URL that cannot be fetched."""

    url: str
    location: str | None
    provider: str
    query: str | None
    page_url: str | None
    title: str | None
    licence: str | None
    author: str | None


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
    workspace._db.execute(
        """INSERT INTO searches VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (sentence_id) DO UPDATE
           SET ranking = ?2, cursor = ?3, exhausted = ?4, seen = ?5, spare = ?6, searched_at = ?7, run = ?8""",
        (
            sentence_id,
            search.ranking,
            search.cursor,
            search.exhausted,
            search.seen,
            spare,
            search.searched_at,
            search.run,
        ),
    )


def locations_of(workspace: Workspace, sentence_id: str) -> list[tuple[str, str]]:
    """Each candidate's URL and location, in rank order."""
    query = "SELECT url, ifnull(location, url) FROM candidates WHERE sentence_id = ? ORDER BY rank"
    return [(url, location) for url, location in workspace._db.execute(query, (sentence_id,))]


def add_candidates(workspace: Workspace, sentence_id: str, first_rank: int, results: Iterable[Result]) -> None:
    workspace._db.executemany(
        """INSERT INTO candidates
               (sentence_id, rank, url, location, provider, query, page_url, title, licence, author, status, reason)
           VALUES (?1, ?2, ?3, nullif(?4, ?3), ?5, ?6, ?7, ?8, ?9, ?10,
               iif(?4 IS NULL, 'failed', 'pending'), iif(?4 IS NULL, 'bad_url', NULL))""",
        [(sentence_id, rank, *result) for rank, result in enumerate(results, first_rank)],
    )


def needs_recheck(workspace: Workspace, sentence_id: str) -> bool:
    query = f"SELECT 1 FROM candidates INDEXED BY candidates_to_recheck WHERE sentence_id = ? AND {RECHECK}"
    return workspace._db.execute(query, (sentence_id,)).fetchone() is not None


def take_back_candidates(workspace: Workspace, sentence_id: str) -> list[Result]:
    """Turn a sentence's candidates back into search results."""
    rows = workspace._db.execute(
        """SELECT url, iif(reason = 'bad_url', NULL, ifnull(location, url)),
               provider, query, page_url, title, licence, author
           FROM candidates WHERE sentence_id = ? ORDER BY rank""",
        (sentence_id,),
    ).fetchall()
    workspace._db.execute("DELETE FROM candidates WHERE sentence_id = ?", (sentence_id,))
    return [Result(*row) for row in rows]


def pending_downloads(workspace: Workspace, sentence_id: str, run: int) -> list[sqlite3.Row]:
    """The pending candidates with their downloads. `known` says that the download's outcome holds for this run."""
    return workspace._db.execute(
        f"""SELECT c.rank, ifnull(c.location, c.url) AS location, d.sha256, d.reason, d.temporary, d.attempts,
                d.run = ? OR d.sha256 IS NOT NULL OR NOT (d.temporary OR d.reason IN {MENDABLE}) AS known
            FROM candidates AS c LEFT JOIN downloads AS d ON d.location = ifnull(c.location, c.url)
            WHERE c.sentence_id = ? AND c.status = 'pending' AND c.sha256 IS NULL ORDER BY c.rank""",
        (run, sentence_id),
    ).fetchall()


def copy_outcomes(workspace: Workspace, sentence_id: str, downloads: Iterable[sqlite3.Row]) -> None:
    """Settle the rows of `pending_downloads`. One with an image counts as kept until the filters decide."""
    workspace._db.executemany(
        "UPDATE candidates SET sha256 = ?, status = ?, reason = ? WHERE sentence_id = ? AND rank = ?",
        [(row["sha256"], _status(row), row["reason"], sentence_id, row["rank"]) for row in downloads],
    )


def _status(download: sqlite3.Row) -> str:
    return "kept" if download["sha256"] else "retry" if download["temporary"] else "failed"


def candidate_rows(workspace: Workspace) -> Iterator[tuple[Any, ...]]:
    """Every candidate as CANDIDATE_COLUMNS, in the order of the input and then of rank."""
    names = ", ".join(
        f"c.{name}" if name in ("sentence_id", "status", "reason") else name for name in CANDIDATE_COLUMNS
    )
    query = f"""
        SELECT {names} FROM sentences AS s CROSS JOIN candidates AS c USING (sentence_id)
        LEFT JOIN images USING (sha256) WHERE s.duplicate_of IS NULL ORDER BY s.position, c.rank
    """
    return map(tuple, workspace._db.execute(query))
