"""Consistent copies of a workspace, made while it is in use.

A backup is a folder. `state/` holds the databases and every other file that changes, with their checksums, and is
replaced whole. Pictures never change, so they lie beside it and a later backup adds only the new ones.
"""

import hashlib
import os
import re
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from annotation.errors import InputError, UnfinishedError
from annotation.files.atomic import atomic_file, atomic_folder, write_text
from corpus_builder.paths import expand_home
from corpus_builder.progress import SILENT, Progress
from corpus_builder.workspace.database import BUSY_SECONDS
from corpus_builder.workspace.folder import DATABASE_FILE, Workspace
from corpus_builder.workspace.studio_projects import EXCHANGE_LOCK

FORMAT_VERSION = 1
_MARK = "corpus-builder-backup.txt"
_MANIFEST = "backup-manifest.json"
_STATE = "state"
_PICTURES = ("images", "display")
_DATABASES = (DATABASE_FILE, "studio/label_studio.sqlite3")  # in this order, so that the server is never behind
_LEFT_OUT = (
    *_PICTURES,
    *(database + suffix for database in _DATABASES for suffix in ("", "-wal", "-shm", "-journal")),
    *("review", "studio/export"),  # made again when they are needed
)
# A workspace can be the user's own folder, where `index/` and `images/` hold files of theirs as well.
_SEARCH_INDEX = re.compile(r"index/[0-9a-f]{16}/")
_STORED_IMAGE = re.compile(r"images/[0-9a-f]{2}/[0-9a-f]{64}")
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".7z", ".xz", ".zst", ".bz2")


class _Manifest(BaseModel):
    format: int
    workspace: str
    made: str
    pictures: int
    files: dict[str, str]  # the SHA-256 of each file in state/


@dataclass
class Copy:
    """A backup or a restored workspace: where it is, the moment that it shows, and what was copied to it."""

    path: Path
    made: str
    files: int = 0
    bytes: int = 0
    warnings: list[str] = field(default_factory=list)

    def _count(self, file: Path) -> None:
        self.files += 1
        self.bytes += file.stat().st_size


def backup(workspace: Workspace, output: str | Path, *, progress: Progress = SILENT) -> Copy:
    """Copy the workspace, with its own server's data, to a new folder or over an earlier backup of it."""
    copy = Copy(expand_home(output).resolve(), datetime.now(UTC).isoformat(timespec="seconds"))
    _claim(copy.path, workspace)
    try:
        with FileLock(copy.path / ".lock", timeout=0), atomic_folder(copy.path / _STATE) as state:
            progress.start("Copying the databases")
            with workspace.lock(EXCHANGE_LOCK, wait=BUSY_SECONDS):
                for name in _DATABASES:
                    _copy_database(workspace.root / name, state / name)
            # Files come after the databases, so that each one that a row names is already there.
            for name in _walk(workspace.root, skip=_LEFT_OUT):
                if not _SEARCH_INDEX.match(name):
                    with suppress(FileNotFoundError):
                        _copy_file(workspace.root / name, state / name)
            files = {name: _sha256(state / name) for name in _walk(state)}
            for name in files:
                copy._count(state / name)
            pictures = _add_pictures(workspace.root, copy, progress)
            manifest = _Manifest(
                format=FORMAT_VERSION, workspace=str(workspace.root), made=copy.made, pictures=pictures, files=files
            )
            write_text(state / _MANIFEST, manifest.model_dump_json(indent=2))
    except Timeout:
        raise UnfinishedError(f"another backup is being written to {copy.path}. Wait for it to end.") from None
    if workspace.settings.studio.postgresql:
        copy.warnings.append("The server's PostgreSQL database is not in this backup: copy it with pg_dump.")
    return copy


def _claim(folder: Path, workspace: Workspace) -> None:
    """Make sure that writing to the folder destroys nothing but an earlier backup of this workspace."""
    if (folder / _MARK).exists():
        if (folder / _STATE / _MANIFEST).exists():
            origin = _read_manifest(folder / _STATE).workspace
            if origin != str(workspace.root):
                raise InputError(
                    f"this is a backup of another workspace, {origin}", file=folder, fix="Name a new folder."
                )
        return
    if folder.suffix.lower() in _ARCHIVES:
        raise InputError("a backup is a folder, not an archive", file=folder, fix="Leave the ending out.")
    if _is_taken(folder):
        raise InputError("this exists, and is not a backup", file=folder, fix="Name a new or an empty folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_text(folder / _MARK, "A backup of a workspace. Open it with: corpus-builder restore FOLDER -w WORKSPACE\n")


def _add_pictures(root: Path, copy: Copy, progress: Progress) -> int:
    """Copy the pictures that the backup lacks, and return how many the workspace has."""
    progress.start("Copying pictures")
    count = 0
    for name in _pictures(root):
        source, target = root / name, copy.path / name
        with suppress(FileNotFoundError):
            if not target.exists() or target.stat().st_size < source.stat().st_size:
                _copy_file(source, target, durable=False)
                copy._count(target)
            count += 1
        progress.advance()
    return count


def restore(source: str | Path, folder: str | Path, *, progress: Progress = SILENT) -> Copy:
    """Make a new workspace from a backup, checking its files. Nothing that exists is overwritten."""
    source, folder = expand_home(source).resolve(), expand_home(folder).resolve()
    # The second place is where a backup that was killed at its very end leaves the earlier state.
    state = next((source / name for name in (_STATE, f".{_STATE}.previous") if (source / name).is_dir()), None)
    if state is None or not (source / _MARK).exists():
        raise InputError(
            "there is no finished backup here", file=source, fix="Name a folder that `backup` has written."
        )
    if _is_taken(folder) or folder == Path.cwd() or folder.is_relative_to(source):
        raise InputError("`restore` makes a workspace, and overwrites nothing", file=folder, fix="Name a new folder.")
    manifest = _read_manifest(state)
    copy = Copy(folder, manifest.made)
    with atomic_folder(folder) as partial:
        progress.start("Restoring the databases")
        present = set(_walk(state))
        for name, sha256 in manifest.files.items():
            if name in present:  # which also keeps a name such as ../x from being followed
                _copy_file(state / name, partial / name)
            if name not in present or _sha256(partial / name) != sha256:
                raise InputError("this file is missing or damaged", file=state / name, fix="Use another backup.")
            copy._count(partial / name)
        if (partial / "studio").exists():
            for path in (partial / "studio").iterdir():  # a backup on a memory stick has lost its permissions
                path.chmod(0o700 if path.is_dir() else 0o600)
            (partial / "studio").chmod(0o700)
        _restore_pictures(source, partial, copy, manifest.pictures, progress)
        Workspace(partial).close()  # refuses a newer format
    return copy


def _restore_pictures(source: Path, target: Path, copy: Copy, expected: int, progress: Progress) -> None:
    """A damaged picture is reported and left out, so that it does not cost the user every judgement."""
    progress.start("Restoring pictures", expected)
    found, damaged = 0, []
    for name in _pictures(source):
        found += 1
        _copy_file(source / name, target / name, durable=False)
        if _STORED_IMAGE.fullmatch(name) and _sha256(target / name) != (target / name).name:
            (target / name).unlink()
            damaged.append(name)
        else:
            copy._count(target / name)
        progress.advance()
    if damaged:
        copy.warnings.append(f"Damaged pictures were left out: {len(damaged):,}, such as {damaged[0]}.")
    if found < expected:
        copy.warnings.append(f"Pictures are missing from the backup: {expected - found:,} of {expected:,}.")


def _read_manifest(state: Path) -> _Manifest:
    try:
        manifest = _Manifest.model_validate_json((state / _MANIFEST).read_bytes())
    except (ValidationError, FileNotFoundError):
        raise InputError("this file is missing or damaged", file=state / _MANIFEST, fix="Use another backup.") from None
    if manifest.format > FORMAT_VERSION:
        raise InputError(
            f"the backup has the newer format {manifest.format}", file=state, fix="Upgrade corpus-builder."
        )
    return manifest


def _is_taken(folder: Path) -> bool:
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def _walk(root: Path, start: str = "", skip: Collection[str] = ()) -> Iterator[str]:
    """Paths of the files below `start`, but for hidden ones (locks, unfinished writes) and other backups."""
    if not (root / start).is_dir():
        return
    with os.scandir(root / start) as entries:
        for entry in entries:
            name = start + entry.name
            if entry.name.startswith(".") or name in skip:
                continue
            if entry.is_file():
                yield name
            elif entry.is_dir(follow_symlinks=False) and not Path(entry.path, _MARK).exists():
                yield from _walk(root, f"{name}/", skip)


def _pictures(root: Path) -> Iterator[str]:
    for folder in _PICTURES:
        yield from _walk(root, f"{folder}/")


def _copy_file(source: Path, target: Path, *, durable: bool = True) -> None:
    with atomic_file(target, private=not source.stat().st_mode & 0o077, durable=durable) as partial:
        shutil.copyfile(source, partial)


def _copy_database(source: Path, target: Path) -> None:
    """SQLite's own copy, which shows one moment while others go on writing."""
    if source.exists():
        with (
            atomic_file(target, private=not source.stat().st_mode & 0o077) as partial,
            closing(sqlite3.connect(source, timeout=BUSY_SECONDS)) as original,
            closing(sqlite3.connect(partial)) as copy,
        ):
            original.backup(copy)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
