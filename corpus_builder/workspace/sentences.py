"""The tables of sources and sentences."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from corpus_builder.workspace.folder import Workspace

SENTENCE_COLUMNS: dict[str, type] = {
    "sentence_id": str,
    "source": str,
    "line": int,
    "sentence": str,
    "headline": str,
    "status": str,
    "reason": str,
    "duplicate_of": str,
    "extra": str,
}
_LOADING_CACHE_KIB = 160 * 1024


class StoredSource(NamedTuple):
    """A row of `sources`."""

    name: str
    file_name: str
    lines: int
    complete: bool
    sentences: str
    headlines: str | None
    has_extra: bool
    has_images: bool


class NewSentence(NamedTuple):
    """A row of `sentences`, before it has a position."""

    sentence_id: str
    source: str
    line: int
    sentence: str
    headline: str | None
    extra: str | None
    image_urls: str | None
    status: str
    reason: str | None
    duplicate_of: str | None


def stored_sources(workspace: Workspace) -> list[StoredSource]:
    rows = workspace._db.execute(f"SELECT {', '.join(StoredSource._fields)} FROM sources ORDER BY name")
    return [StoredSource(*row) for row in rows]


def save_source(workspace: Workspace, source: StoredSource) -> None:
    workspace._db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?)", source)


def stored_lines(workspace: Workspace, source: str, last: int) -> Iterator[int]:
    """The lines of a source, up to `last`, that have their row."""
    rows = workspace._db.execute("SELECT line FROM sentences WHERE source = ? AND line <= ?", (source, last))
    return (row[0] for row in rows)


def first_occurrences(workspace: Workspace, sentence_ids: Iterable[str]) -> dict[str, str]:
    """The "source:line" of each of these sentences that is already stored."""
    rows = workspace._db.execute(
        """SELECT sentence_id, source || ':' || line FROM json_each(?) CROSS JOIN sentences
           WHERE sentence_id = value AND duplicate_of IS NULL""",
        (json.dumps(sorted(sentence_ids)),),
    )
    return {row[0]: row[1] for row in rows}


def insert_sentences(workspace: Workspace, rows: Sequence[NewSentence]) -> None:
    marks = ", ".join("?" * len(NewSentence._fields))
    workspace._db.executemany(f"INSERT INTO sentences ({', '.join(NewSentence._fields)}) VALUES ({marks})", rows)


def fill_sentences(workspace: Workspace, rows: Sequence[NewSentence]) -> None:
    """Give stored rows the headline, other columns and images that they lack."""
    workspace._db.executemany(
        """UPDATE sentences
           SET headline = coalesce(headline, ?), extra = coalesce(extra, ?), image_urls = coalesce(image_urls, ?)
           WHERE source = ? AND line = ?""",
        ((row.headline, row.extra, row.image_urls, row.source, row.line) for row in rows),
    )


@contextmanager
def loading_cache(workspace: Workspace) -> Iterator[None]:
    """Ids are hashes, so loading writes all over their index: keep it in memory meanwhile."""
    usual = workspace._db.execute("PRAGMA cache_size").fetchone()[0]
    workspace._db.execute(f"PRAGMA cache_size = -{_LOADING_CACHE_KIB}")
    try:
        yield
    finally:
        workspace._db.execute(f"PRAGMA cache_size = {usual}")


def sentence_rows(workspace: Workspace) -> Iterator[tuple[Any, ...]]:
    """A row of `SENTENCE_COLUMNS` for each input line, in reading order."""
    return map(tuple, workspace._db.execute(f"SELECT {', '.join(SENTENCE_COLUMNS)} FROM sentences ORDER BY position"))
