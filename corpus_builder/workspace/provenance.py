"""Where a released sample came from."""

import json
from collections.abc import Collection
from typing import Any

from corpus_builder.workspace.folder import Workspace


def first_occurrence(workspace: Workspace, sentence_id: str) -> dict[str, Any]:
    """A sentence as given, with its headline, source, line and extra columns."""
    row = workspace._db.execute(
        "SELECT sentence, headline, source, line, extra FROM sentences WHERE sentence_id = ? AND duplicate_of IS NULL",
        (sentence_id,),
    ).fetchone()
    return {**row, "extra": json.loads(row["extra"] or "{}")}


def found_as(workspace: Workspace, sentence_id: str, sha256: str) -> dict[str, Any]:
    """The search result through which a sentence got a picture."""
    row = workspace._db.execute(
        "SELECT url, page_url, provider, rank, licence, author FROM candidates WHERE sentence_id = ? AND sha256 = ?"
        " ORDER BY status != 'kept', rank",
        (sentence_id, sha256),
    ).fetchone()
    return dict(row or {})


def images_from(workspace: Workspace, urls: Collection[str]) -> set[tuple[str, str]]:
    """Each picture that was found at one of these addresses, or on one of these pages, with that address."""
    if not urls:
        return set()
    rows = workspace._db.execute(
        "WITH wanted AS (SELECT value FROM json_each(?))"
        " SELECT sha256, url, page_url FROM candidates"
        " WHERE sha256 IS NOT NULL AND (url IN wanted OR page_url IN wanted)",
        (json.dumps(list(urls)),),
    )
    return {(sha256, url) for sha256, *found in rows for url in found if url in urls}


def latest_judgement_day(workspace: Workspace) -> str | None:
    """In UTC, as YYYY-MM-DD."""
    day: str | None = workspace._db.execute(
        "SELECT max(date(time)) FROM judgements WHERE state = 'current'"
    ).fetchone()[0]
    return day
