"""The `Workspace` handle."""

import errno
import logging
import os
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from copy import copy as shallow_copy
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, Timeout

from annotation.errors import InputError, ToolkitError, UnfinishedError
from annotation.files.atomic import write_text
from annotation.files.paths import expand_home
from annotation.files.text import read_text
from corpus_builder.pictures.store import ImageStore
from corpus_builder.settings import Settings
from corpus_builder.settings.file import NEW_SETTINGS, change_settings, read_settings
from corpus_builder.workspace import database

SETTINGS_FILE = "corpus.toml"
DATABASE_FILE = "corpus.sqlite"
_SETTINGS_COPY = ".corpus.toml.copy"  # the settings as last read
_STEPS_AT_ONCE = 16  # of a long write: the most that a kill undoes
_SIGNS_OF_USE = (_SETTINGS_COPY, ".locks", f"imports/{'[0-9a-f]' * 16}*.gz")


class Workspace:
    """One folder that holds a corpus in the making. Use it in a `with` block, from one thread."""

    def __init__(self, path: str | Path = ".", *, create: bool = False) -> None:
        """Open the workspace at `path`. With `create`, make it first if it is not there.

        One of an older format is migrated once its settings have been read, and a warning is logged.
        """
        self.root = expand_home(path).resolve()
        settings_file, database_file = self.root / SETTINGS_FILE, self.root / DATABASE_FILE
        if self.root.is_file():
            raise InputError("this is a file, and a workspace is a folder", file=path, fix="Name a folder with -w.")
        new = _is_new(self.root, create)
        self.read_only = not new and not (os.access(self.root, os.W_OK) and os.access(database_file, os.W_OK))
        if new and _is_blank(settings_file):
            write_text(settings_file, NEW_SETTINGS)
        self.images = ImageStore(self.root)
        self._write_queue = self._lock_for("write")
        self._written = None if new else database_file.stat().st_mtime_ns
        self._db = database.connect(database_file, read_only=self.read_only)
        try:
            self.settings = self._read_settings()
            self.was_migrated = self._migrate()
        except BaseException:
            self.close()
            raise

    def _migrate(self) -> bool:
        if earlier := database.migrate(self._db, self.root / DATABASE_FILE):
            logging.getLogger(__name__).warning(
                f"The workspace was migrated from format {earlier} to format {database.FORMAT_VERSION}. "
                "Earlier versions of corpus-builder can no longer open it."
            )
        return bool(earlier)

    def _read_settings(self) -> Settings:
        """Lost settings are never replaced by defaults, which would, for one, release what was taken down."""
        file, copy = self.root / SETTINGS_FILE, self.root / _SETTINGS_COPY
        if _is_blank(file):
            fix = (
                f"Copy {copy} to it, which holds them as they were last read."
                if copy.exists()
                else f"Copy state/{SETTINGS_FILE} from a backup. If you have none, make a file of defaults with "
                "`corpus-builder init -w NEW_FOLDER`, copy it here and make your changes again, take-downs included."
            )
            raise InputError("the workspace's settings are missing or empty", file=file, fix=fix)
        settings, text = read_settings(file), read_text(file)
        with suppress(OSError):  # a full disk must not stop a backup
            if not self.read_only and not (copy.exists() and copy.read_bytes() == text.encode()):
                write_text(copy, text, private=not file.stat().st_mode & 0o077)
        return settings

    def _check_writable(self) -> None:
        if self.read_only:
            fix = "Ask for permission to write to it, or work in a copy made by `corpus-builder backup` and `restore`."
            raise InputError("the workspace is read-only, and this would change it", file=self.root, fix=fix)

    def configure(self, changes: dict[str, Any]) -> None:
        """Change settings in `corpus.toml`, by dotted name: `{"language": "pl", "crawl.top": 3}`."""
        self._check_writable()
        change_settings(self.root / SETTINGS_FILE, changes)
        self.settings = self._read_settings()

    def transaction(self) -> AbstractContextManager[None]:
        """Commit all of a block's writes, or none. Other writers wait their turn, so keep it short."""
        self._check_writable()
        if self.in_transaction:
            return nullcontext()
        return database.transaction(self._db, queue=self.next_to_write())

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Throw away all of a block's writes. Other writers wait meanwhile."""
        assert not self.in_transaction, "a rehearsal cannot begin in the middle of a write"
        with self.transaction():
            yield
            self._db.rollback()

    def next_to_write(self) -> AbstractContextManager[None]:
        """Let no other process or thread begin a transaction during a block. The calling thread can."""
        return self._holding(self._write_queue, "write", database.BUSY_SECONDS)

    @property
    def in_transaction(self) -> bool:
        return self._db.in_transaction

    @contextmanager
    def in_steps(self) -> Iterator[Callable[[], None]]:
        """A long write, whose block calls the yielded function wherever the work so far could be committed.

        It is committed there if another writer waits, who then gets their turn, and otherwise only now and then,
        since each commit writes most pages of a large index again. Inside a transaction, all is part of that one.
        """
        if self.in_transaction:
            yield lambda: None
            return
        steps = count(1)
        with database.journals_in_memory(self._db), ExitStack() as writing:

            def give_way() -> None:
                if next(steps) % _STEPS_AT_ONCE == 0 or self._somebody_waits():
                    writing.close()
                    writing.enter_context(self.transaction())

            writing.enter_context(self.transaction())
            yield give_way

    def _somebody_waits(self) -> bool:
        try:
            with self._write_queue.acquire(blocking=False):
                return False
        except Timeout:
            return True

    def snapshot(self) -> AbstractContextManager[None]:
        """Let all of a block's reads see one state, while other processes go on writing."""
        return database.transaction(self._db, "BEGIN")

    def bulk(self, megabytes: int = 256) -> AbstractContextManager[None]:
        """Spend up to this much memory on speed while a block goes through a whole campaign or crawl."""
        return database.bulk(self._db, megabytes)

    def lock(self, activity: str, *, wait: float = 0, writes: bool = True) -> AbstractContextManager[None]:
        """Allow one process at a time to do `activity`. The system frees the lock of a killed process.

        In a read-only workspace, an activity that `writes` is refused, and any other goes ahead without a lock.
        """
        if self.read_only and not writes:
            return nullcontext()
        self._check_writable()
        return self._holding(self._lock_for(activity), activity, wait)

    def _lock_for(self, activity: str) -> BaseFileLock:
        return FileLock(self.root / ".locks" / re.sub(r"\W", "-", activity))

    @contextmanager
    def _holding(self, lock: BaseFileLock, activity: str, wait: float) -> Iterator[None]:
        try:
            lock.acquire(timeout=wait, poll_interval=0.005)
        except Timeout:
            message = f"another {activity} is already running in {self.root}. Wait for it to end, or stop it."
            raise UnfinishedError(message) from None
        try:
            yield
        finally:
            lock.release()

    def reopened(self) -> Self:
        """A handle for the calling thread, with the same settings."""
        twin = shallow_copy(self)
        twin._db = database.connect(self.root / DATABASE_FILE, read_only=self.read_only)
        return twin

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Close the workspace. Damage can surface as almost any error, so an unforeseen one has it checked."""
        self.close()
        file = self.root / DATABASE_FILE
        refused = error.filename if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS) else ""
        if Path(str(refused)).parent == self.root:
            self._check_writable()
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY:
            self._check_writable()
        if self.read_only and file.stat().st_mtime_ns != self._written:  # such a reader can hold no lock
            raise UnfinishedError(f"{file} was changed while it was being read. Run the command again.")
        if isinstance(error, Exception) and not isinstance(error, ToolkitError | OSError) and file.exists():
            with closing(database.reader(file)) as db:
                if damage := database.find_damage(db):
                    raise InputError(f"the database is damaged ({damage})", file=file, fix=database.RESTORE) from error


class Unmigrated(Workspace):
    """A workspace that keeps the format that it has. It serves only for making a backup."""

    def _migrate(self) -> bool:
        return False


def _is_blank(file: Path) -> bool:
    return not file.exists() or not file.read_bytes().strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")  # or a bare BOM


def _is_new(root: Path, create: bool) -> bool:
    """Whether the database has yet to be made. One that was lost or emptied is never made again."""
    used = any(next(root.glob(sign), None) for sign in _SIGNS_OF_USE)
    file = root / DATABASE_FILE
    if file.exists() and file.stat().st_size:
        return False
    if used or (file.exists() and not create):
        fix = f"{database.RESTORE} To start afresh, name a new folder."
        raise InputError(f"the workspace's database is {'empty' if file.exists() else 'missing'}", file=file, fix=fix)
    if not create and not (root / SETTINGS_FILE).exists():
        fix = "Name one with -w, or start one with `corpus-builder init`, `crawl` or `add-items`."
        raise InputError("there is no workspace here", file=root, fix=fix)
    return True


@contextmanager
def started(path: Path) -> Iterator[Workspace]:
    """Open a workspace, making it if need be. If bad input then stores nothing in a new one, it is removed again."""
    root = expand_home(path).resolve()
    new_folders = [folder for folder in (root, *root.parents) if not folder.exists()]
    new_files = [root / name for name in (SETTINGS_FILE, _SETTINGS_COPY, DATABASE_FILE) if not (root / name).exists()]
    with Workspace(path, create=True) as workspace:
        rows_when_new = database.count_rows(workspace._db) if root / DATABASE_FILE in new_files else None
        try:
            yield workspace
        except InputError:
            if rows_when_new is not None and database.count_rows(workspace._db) == rows_when_new:
                workspace.close()
                shutil.rmtree(root / ".locks", ignore_errors=True)
                with suppress(OSError):  # a folder that holds anything else stays
                    for file in new_files:
                        file.unlink(missing_ok=True)
                    for folder in new_folders:
                        folder.rmdir()
            raise
