"""Keeping two commands from writing to one folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from annotation.errors import InputError, UnfinishedError


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and hold it for the length of the block."""
    if folder.is_file():
        raise InputError("this is a file", file=folder, fix="Name a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise UnfinishedError(f"{folder}: another command is writing here. Wait for it to end.") from None
    with held:
        for leftover in folder.glob(".*.safetensors.*.partial"):  # a killed run's half-written checkpoint
            leftover.unlink()
        yield
