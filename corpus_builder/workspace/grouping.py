"""Grouping more rows than memory holds."""

import sqlite3
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import groupby
from pathlib import Path


def group_on_disk(pairs: Iterable[tuple[str, str]], scratch: Path) -> Generator[list[str], None, None]:
    """The values of each key, all in order of first appearance. The file `scratch` is made and removed."""
    try:
        with closing(sqlite3.connect(scratch)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE pairs (key TEXT, value TEXT)")
            db.executemany("INSERT INTO pairs VALUES (?, ?)", pairs)
            db.commit()
            rows = db.execute("SELECT min(rowid) OVER (PARTITION BY key), value FROM pairs ORDER BY 1, rowid")
            for _, group in groupby(rows, key=lambda row: row[0]):
                yield [value for _, value in group]
    finally:
        scratch.unlink(missing_ok=True)
