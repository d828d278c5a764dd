"""The `Workspace` handle."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from annotation.errors import InputError, UnfinishedError
from annotation.files.atomic import write_text
from corpus_builder.settings import Settings
from corpus_builder.settings.file import change_settings, read_settings, render_settings
from corpus_builder.workspace import database
from corpus_builder.workspace.image_store import ImageStore

SETTINGS_FILE = "corpus.toml"
DATABASE_FILE = "corpus.sqlite"


class Workspace:
    """One folder that holds a corpus in the making. Use it in a `with` block, from one thread."""

    def __init__(self, path: str | Path = ".", *, create: bool = False) -> None:
        """Open the workspace at `path`. With `create`, make it first if it is not there."""
        self.root = Path(path).expanduser().resolve()
        settings_file = self.root / SETTINGS_FILE
        if self.root.is_file():
            raise InputError("this is a file, and a workspace is a folder", file=path, fix="Name a folder with -w.")
        if not create and not settings_file.exists() and not (self.root / DATABASE_FILE).exists():
            raise InputError(
                "there is no workspace here",
                file=self.root,
                fix="Name one with -w, or start one with `corpus-builder crawl`, `add-pairs` or `add-images`.",
            )
        if not settings_file.exists():
            write_text(settings_file, render_settings(Settings()))
        self.settings = read_settings(settings_file)
        self.images = ImageStore(self.root)
        self._db = database.connect(self.root / DATABASE_FILE)

    def configure(self, changes: dict[str, Any]) -> None:
        """Change settings in `corpus.toml`, by dotted name: `{"language": "pl", "crawl.top": 3}`."""
        self.settings = change_settings(self.root / SETTINGS_FILE, changes)

    def transaction(self) -> AbstractContextManager[None]:
        """Commit all of a block's writes, or none. Other writers wait, so keep it short."""
        return database.transaction(self._db)

    def snapshot(self) -> AbstractContextManager[None]:
        """Let all of a block's reads see one state, while other processes go on writing."""
        return database.transaction(self._db, "BEGIN")

    @contextmanager
    def lock(self, activity: str, *, wait: float = 0) -> Iterator[None]:
        """Allow one process at a time to do `activity`. The system frees the lock of a killed process."""
        folder = self.root / ".locks"
        folder.mkdir(exist_ok=True)
        lock = FileLock(folder / re.sub(r"\W", "-", activity))
        try:
            lock.acquire(timeout=wait)
        except Timeout:
            message = f"another {activity} is already running in {self.root}. Wait for it to end, or stop it."
            raise UnfinishedError(message) from None
        try:
            yield
        finally:
            lock.release()

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
