"""Opening the SQLite file: its format version, its creation, its migrations, and telling when it is damaged."""

import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from importlib.resources import files
from itertools import compress, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from more_itertools import chunked, flatten

from annotation.errors import InputError
from corpus_builder.workspace.views import shown_part

FORMAT_VERSION = 3
APPLICATION_ID = 0x43425753  # "CBWS"
BUSY_SECONDS = 600
RESTORE = "Bring back a copy with `corpus-builder restore BACKUP -w NEW_FOLDER`."
_ROWS_AT_ONCE = 500
_CACHE_KIB = 32 * 1024
# SQLite's own check cannot see that the last page of a long text was zeroed. These are the columns of any format.
_LONG_TEXTS = {
    "judgements": {"answer", "answers", "entered"},
    "items": {"content"},
    "added_items": {"cells"},
    "assignments": {"view", "shown"},
    "batches": {"config"},
    "guidelines": {"text"},
    "tasks": {"declaration"},
    "batch_settings": {"settings"},
}


class _Reader(sqlite3.Connection):
    """A read-only connection, with the temporary folder that holds its file if that is a copy."""

    scratch: TemporaryDirectory[str] | None = None

    def close(self) -> None:
        super().close()
        if self.scratch:
            self.scratch.cleanup()


def connect(path: Path, *, read_only: bool = False) -> sqlite3.Connection:
    """Open the database in autocommit mode, creating it if it is new.

    One of an older format is left for `migrate`. If it is read-only, a temporary copy is migrated and opened.
    """
    db = reader(path) if read_only else sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    try:
        db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        version = _version(db, path)
        if not read_only:
            _use_log(db)
            db.execute("PRAGMA synchronous = NORMAL")
            if not version:
                migrate(db, path)
        elif version < FORMAT_VERSION:
            db.close()
            db = _reader_of_copy(path, migrated=True)
    except BaseException as error:
        db.close()
        _blame_damage(error, path)
        raise
    db.row_factory = sqlite3.Row
    return db


def migrate(db: sqlite3.Connection, path: Path) -> int | None:
    """Bring a database to today's format. Returns the format that it had, or None if this call changed nothing.

    It is one transaction: a killed one leaves the old format whole, and a second process waits for the first.
    """
    try:
        if _version(db, path) == FORMAT_VERSION:
            return None
        with transaction(db):
            version = _version(db, path)
            _upgrade(db, version)
    except sqlite3.DatabaseError as error:
        _blame_damage(error, path)
        raise
    return version if version < FORMAT_VERSION else None


def _blame_damage(error: BaseException, path: Path) -> None:
    if is_damage(error):
        raise InputError(f"the database is damaged ({error})", file=path, fix=RESTORE) from None


def _use_log(db: sqlite3.Connection, tries: int = 100) -> None:
    """Let readers and one writer work side by side. SQLite does not wait if two processes ask for that at once."""
    try:
        db.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not tries:
            raise
        time.sleep(0.05)
        _use_log(db, tries - 1)


def reader(path: Path) -> _Reader:
    """Open a database as it is. Nothing is written to it or beside it."""
    logged = Path(f"{path}-wal").exists()
    if logged and not Path(f"{path}-shm").exists():  # SQLite would have to write the log's index
        return _reader_of_copy(path)
    address = f"{path.resolve().as_uri()}?{'mode=ro' if logged else 'immutable=1'}"
    return sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, isolation_level=None, factory=_Reader)


def _reader_of_copy(path: Path, *, migrated: bool = False) -> _Reader:
    scratch = TemporaryDirectory(prefix="corpus-builder-")
    copy = Path(scratch.name, path.name)
    for suffix in ("", "-wal"):
        if Path(f"{path}{suffix}").exists():
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
    with closing(connect(copy) if migrated else sqlite3.connect(copy)) as writer:
        if migrated:
            migrate(writer, copy)
        writer.execute("PRAGMA wal_checkpoint")
    db = reader(copy)
    db.scratch = scratch
    return db


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def find_damage(db: sqlite3.Connection) -> str | None:
    """Read the whole database, and describe its first fault if it has one."""
    try:
        verdict: str = db.execute("PRAGMA integrity_check(1)").fetchone()[0]
        if verdict != "ok":
            return verdict.splitlines()[-1]
        for table in _LONG_TEXTS.keys() & tables(db):
            columns = _LONG_TEXTS[table] & {row[1] for row in db.execute(f"PRAGMA table_info({table})")}
            zeroed = " OR ".join(f"instr(CAST({column} AS BLOB), x'00')" for column in columns)
            if db.execute(f"SELECT 1 FROM {table} WHERE {zeroed}").fetchone():
                return f"part of the table {table} is zeroed"
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return None


def tables(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    empty = db.execute("SELECT 1 FROM sqlite_master").fetchone() is None
    if not empty and db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError("this database belongs to another program", file=path, fix="Choose another workspace folder.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"the workspace has format {version}, which is newer than the format {FORMAT_VERSION} this version reads",
            file=path,
            fix="Upgrade corpus-builder.",
        )
    return version


def tuples(db: sqlite3.Connection, query: str, values: Sequence[Any] | dict[str, Any]) -> sqlite3.Cursor:
    """A query's rows without their columns' names, which is faster where there are many."""
    rows = db.cursor()
    rows.row_factory = None
    return rows.execute(query, values)


def insert_rows(db: sqlite3.Connection, insert: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert many rows a statement, which takes half as long as a statement for each.

    `INSERT OR FAIL` spares SQLite a journal for the statement. A failure rolls the whole transaction back anyway.
    """
    for some in chunked(rows, _ROWS_AT_ONCE):
        is_null = [all(row[column] is None for row in some) for column in range(len(columns))]
        marks = f"({', '.join('NULL' if null else '?' for null in is_null)})"  # None is slow to bind
        statement, given = f"{insert} ({', '.join(columns)}) VALUES {marks}", [not null for null in is_null]
        if len(some) == _ROWS_AT_ONCE:
            db.execute(statement + f", {marks}" * (len(some) - 1), list(compress(flatten(some), cycle(given))))
        else:
            db.executemany(statement, (list(compress(row, given)) for row in some))


def count_rows(db: sqlite3.Connection) -> int:
    return sum(db.execute(f'SELECT count(*) FROM "{table}"').fetchall()[0][0] for table in tables(db))


def _upgrade(db: sqlite3.Connection, version: int) -> None:
    """The scripts in `schema/N/` turn format N - 1 into format N, for a new database as for an old one."""
    db.create_function("shown_part", 2, lambda view, content: shown_part(orjson.loads(view), orjson.loads(content)))
    for step in range(version + 1, FORMAT_VERSION + 1):
        for statement in _statements(step):
            db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _statements(version: int) -> Iterator[str]:
    """Statement by statement, because `executescript` would commit the transaction."""
    for script in sorted((files(__package__) / "schema" / str(version)).iterdir(), key=lambda file: file.name):
        if script.name.startswith(".") or not script.name.endswith(".sql"):
            continue
        statement = ""
        for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield statement
                statement = ""
        yield statement  # a last one without its semicolon, or nothing


@contextmanager
def transaction(
    db: sqlite3.Connection, begin: str = "BEGIN IMMEDIATE", queue: AbstractContextManager[Any] | None = None
) -> Iterator[None]:
    """All of the block's writes, or none. Inside another transaction, the block is part of that one.

    `queue` is a lock that a writer holds while it waits. Whoever has just committed cannot then begin again ahead of
    it, as SQLite alone would allow.
    """
    if db.in_transaction:
        yield
        return
    with queue or nullcontext():
        db.execute(begin)
    try:
        yield
        db.commit()
    except BaseException:
        db.rollback()
        raise


@contextmanager
def journals_in_memory(db: sqlite3.Connection) -> Iterator[None]:
    """For statements of a bounded size: SQLite copies each page that one changes, in case a trigger fails.

    Begin it outside a transaction. It drops temporary tables.
    """
    db.execute("PRAGMA temp_store = MEMORY")
    try:
        yield
    finally:
        db.execute("PRAGMA temp_store = DEFAULT")


@contextmanager
def bulk(db: sqlite3.Connection, megabytes: int) -> Iterator[None]:
    """Cache more pages and checkpoint less often, for work that visits many rows out of order."""
    db.execute(f"PRAGMA cache_size = -{megabytes * 1024}")
    db.execute("PRAGMA wal_autocheckpoint = 20000")
    try:
        yield
    finally:
        db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        db.execute("PRAGMA wal_autocheckpoint = 1000")
