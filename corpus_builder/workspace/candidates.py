"""The table of candidates: what the crawl puts in, what the filters read, and their verdicts."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from corpus_builder.records import Candidate, CandidateStatus, Evidence, Failure
from corpus_builder.workspace.database import tuples
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.sentences import paged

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
    "score": float,
    "system": str,
}
# Failures that the user can mend, and that cost little to check on every run. RECHECK is candidates_to_recheck's.
MENDABLE = tuple(map(str, (Failure.MISSING_FILE, Failure.UNREADABLE_FILE, Failure.PRIVATE_ADDRESS, Failure.TLS_ERROR)))
RECHECK = f"(status = 'retry' OR reason IN {MENDABLE})"
# What is known of the picture `i` of a candidate or download `c`.
_OVERRULE = "(SELECT keep FROM overrules WHERE target = c.sha256)"
_PICTURE = """
    (SELECT json_group_object(host, paths) FROM repeated_images WHERE sha256 = c.sha256),
    i.sha256, i.width, i.height, i.bytes, i.phash, i.measurements,
    (SELECT opinion FROM model_images WHERE sha256 = c.sha256 AND model = :model)
"""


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
    score: float | None = None


class JudgedPicture(NamedTuple):
    """A stored picture, with its verdict before a sentence's other candidates are considered."""

    sha256: str
    phash: int
    status: CandidateStatus
    reason: str | None


class Awaited(NamedTuple):
    """A pending candidate, with the last attempt at its location if there was one."""

    rank: int
    location: str
    sha256: str | None
    reason: str | None
    temporary: bool
    tried: bool
    known: bool  # the outcome holds for this run

    @property
    def status(self) -> CandidateStatus:
        """One with a picture counts as kept until the filters decide."""
        if self.sha256:
            return CandidateStatus.KEPT
        return CandidateStatus.RETRY if self.temporary else CandidateStatus.FAILED


def locations_of(workspace: Workspace, sentence_id: str) -> list[tuple[str, str]]:
    """Each candidate's URL and location, in rank order."""
    query = "SELECT url, ifnull(location, url) FROM candidates WHERE sentence_id = ? ORDER BY rank"
    return [(url, location) for url, location in workspace._db.execute(query, (sentence_id,))]


def stored_candidate(workspace: Workspace, url: str, location: str | None, model: str) -> Candidate | None:
    """The picture that a location gave before, as a candidate of no sentence in particular."""
    query = f"""
        SELECT 1, :url, 'kept', NULL, NULL, NULL, {_OVERRULE}, {_PICTURE}
        FROM downloads AS c JOIN images AS i USING (sha256) WHERE c.location = :location
    """
    row = tuples(workspace._db, query, {"url": url, "location": location, "model": model}).fetchone()
    return _candidate(row) if row else None


def outside_changes(workspace: Workspace) -> int:
    """A number that changes whenever another command or thread has written to the workspace."""
    return int(workspace._db.execute("PRAGMA data_version").fetchone()[0])


def add_candidates(
    workspace: Workspace, sentence_id: str, first_rank: int, results: Sequence[Result], judged: Sequence[JudgedPicture]
) -> None:
    """Add results with their stored pictures, or else, if `judged` is empty, to be downloaded."""
    pending, failed = (None, CandidateStatus.PENDING, None), (None, CandidateStatus.FAILED, Failure.BAD_URL)
    stored = [(one.sha256, one.status, one.reason) for one in judged]
    outcomes: Sequence[tuple[str | None, ...]] = stored or [
        failed if one.location is None else pending for one in results
    ]
    workspace._db.executemany(
        """INSERT OR FAIL INTO candidates
               (sentence_id, rank, url, location, provider, query, page_url, title, licence, author, score,
                sha256, status, reason)
           VALUES (?1, ?2, ?3, nullif(?4, ?3), ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)""",
        [
            (sentence_id, rank, *result, *outcome)
            for rank, (result, outcome) in enumerate(zip(results, outcomes, strict=True), first_rank)
        ],
    )


def needs_recheck(workspace: Workspace, sentence_id: str) -> bool:
    query = f"SELECT 1 FROM candidates INDEXED BY candidates_to_recheck WHERE sentence_id = ? AND {RECHECK}"
    return workspace._db.execute(query, (sentence_id,)).fetchone() is not None


def take_back_candidates(workspace: Workspace, sentence_id: str) -> list[Result]:
    """Turn a sentence's candidates back into search results."""
    rows = workspace._db.execute(
        """SELECT url, iif(reason = 'bad_url', NULL, ifnull(location, url)),
               provider, query, page_url, title, licence, author, score
           FROM candidates WHERE sentence_id = ? ORDER BY rank""",
        (sentence_id,),
    ).fetchall()
    workspace._db.execute("DELETE FROM candidates WHERE sentence_id = ?", (sentence_id,))
    return [Result(*row) for row in rows]


def pending_downloads(workspace: Workspace, sentence_id: str, run: int) -> list[Awaited]:
    rows = workspace._db.execute(
        f"""SELECT c.rank, ifnull(c.location, c.url), d.sha256, d.reason, d.temporary IS 1, d.attempts IS NOT NULL,
                (d.run = ? OR d.sha256 IS NOT NULL OR NOT (d.temporary OR d.reason IN {MENDABLE})) IS 1
            FROM candidates AS c LEFT JOIN downloads AS d ON d.location = ifnull(c.location, c.url)
            WHERE c.sentence_id = ? AND c.status = 'pending' AND c.sha256 IS NULL ORDER BY c.rank""",
        (run, sentence_id),
    )
    return list(map(Awaited._make, rows))


def copy_outcomes(workspace: Workspace, sentence_id: str, wave: Iterable[Awaited]) -> None:
    workspace._db.executemany(
        "UPDATE OR FAIL candidates SET sha256 = ?, status = ?, reason = ? WHERE sentence_id = ? AND rank = ?",
        [(one.sha256, one.status, one.reason, sentence_id, one.rank) for one in wave],
    )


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


def has_systems(workspace: Workspace) -> bool:
    query = "SELECT 1 FROM own_sentences CROSS JOIN candidates USING (sentence_id) WHERE system IS NOT NULL"
    return workspace._db.execute(query).fetchone() is not None


def candidate_systems(workspace: Workspace, sentence_id: str) -> dict[str, list[str]]:
    """The systems that gave each of a sentence's pictures."""
    query = """SELECT sha256, json_group_array(DISTINCT system) FROM candidates
               WHERE sentence_id = ? AND sha256 IS NOT NULL AND system IS NOT NULL GROUP BY sha256"""
    return {sha256: sorted(json.loads(systems)) for sha256, systems in workspace._db.execute(query, (sentence_id,))}


def candidates_of(workspace: Workspace, sentence_id: str, model: str) -> list[Candidate]:
    """A sentence's candidates in rank order, each with all that is known of it."""
    rows = tuples(
        workspace._db,
        f"""
        SELECT c.rank, c.url, c.status, c.reason, c.score,
            (SELECT fit FROM model_fits WHERE sentence_id = :id AND sha256 = c.sha256 AND model = :model),
            coalesce((SELECT keep FROM overrules WHERE target = :id || ':' || c.rank), {_OVERRULE}),
            {_PICTURE}
        FROM candidates AS c LEFT JOIN images AS i USING (sha256)
        WHERE c.sentence_id = :id ORDER BY c.rank
        """,
        {"id": sentence_id, "model": model},
    )
    return [_candidate(row) for row in rows]


def _candidate(row: tuple[Any, ...]) -> Candidate:
    rank, url, status, reason, score, fit, overrule, repeats, *picture = row
    return Candidate(
        rank,
        url,
        CandidateStatus(status),
        reason,
        evidence_of(*picture) if picture[0] else None,
        None if overrule is None else bool(overrule),
        json.loads(repeats) if repeats != "{}" else {},
        fit,
        score,
    )


def evidence_of(
    sha256: str, width: int, height: int, size: int, phash: str, measurements: str | None, opinion: str | None
) -> Evidence:
    """From the stored values, the last two of which are JSON."""
    measured = orjson.loads(measurements) if measurements else None
    return Evidence(sha256, width, height, size, phash, measured, json.loads(opinion) if opinion else None)


def is_handed_out(workspace: Workspace, sentence_id: str) -> bool:
    query = "SELECT 1 FROM handed_out WHERE sentence_id = ?"
    return workspace._db.execute(query, (sentence_id,)).fetchone() is not None


def set_verdict(workspace: Workspace, sentence_id: str, rank: int, status: CandidateStatus, reason: str | None) -> None:
    query = "UPDATE OR FAIL candidates SET status = ?, reason = ? WHERE sentence_id = ? AND rank = ?"
    workspace._db.execute(query, (status, reason, sentence_id, rank))


def searched_sentences(workspace: Workspace) -> Iterator[str]:
    """The ids of all sentences that have candidates."""
    query = "SELECT DISTINCT sentence_id FROM candidates WHERE sentence_id > :after ORDER BY sentence_id"
    return (sentence_id for (sentence_id,) in paged(workspace, query))


def sentence_urls(workspace: Workspace) -> Iterator[tuple[str, list[str]]]:
    query = """
        SELECT sentence_id, json_group_array(url) FROM candidates
        WHERE sentence_id > :after GROUP BY sentence_id ORDER BY sentence_id
    """
    return ((sentence_id, json.loads(urls)) for sentence_id, urls in paged(workspace, query))


def sentences_with_image(workspace: Workspace, sha256: str) -> list[str]:
    query = "SELECT DISTINCT sentence_id FROM candidates WHERE sha256 = ?"
    return [sentence_id for (sentence_id,) in workspace._db.execute(query, (sha256,))]


def count_kept(workspace: Workspace, sha256: str) -> int:
    """In how many sentences a picture is kept."""
    query = "SELECT count(DISTINCT sentence_id) FROM candidates WHERE sha256 = ? AND status = 'kept'"
    return int(workspace._db.execute(query, (sha256,)).fetchone()[0])


def set_overrule(workspace: Workspace, target: str, keep: bool | None) -> None:
    workspace._db.execute("DELETE FROM overrules WHERE target = ?", (target,))
    if keep is not None:
        workspace._db.execute("INSERT INTO overrules VALUES (?, ?)", (target, keep))


def has_overrules(workspace: Workspace, sentence_id: str) -> bool:
    """Whether the user has overruled any of a sentence's ranks."""
    query = "SELECT 1 FROM overrules WHERE target > ?1 || ':' AND target < ?1 || ';'"
    return workspace._db.execute(query, (sentence_id,)).fetchone() is not None


def overrules(workspace: Workspace) -> dict[str, bool]:
    return {target: bool(keep) for target, keep in workspace._db.execute("SELECT * FROM overrules ORDER BY target")}
