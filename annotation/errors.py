"""The errors that users are meant to read. The command line prints them without a traceback."""

import difflib
import importlib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType


class ToolkitError(Exception):
    """An expected failure, with the exit status that it gives a command."""

    exit_code = 1


class UnfinishedError(ToolkitError):
    """Work is left undone, and running the command again continues it."""


class InputError(ToolkitError):
    """Bad input. The message names the file, the place, the cause and the fix, as far as they are known."""

    exit_code = 2

    def __init__(self, cause: str, *, file: str | Path | None = None, place: str | None = None, fix: str = "") -> None:
        self.cause = cause
        where = ", ".join(str(part) for part in (file, place) if part)
        message = f"{where}: {cause}" if where else cause
        super().__init__(f"{message.rstrip('.')}. {fix}" if fix else message)


class PictureError(Exception):
    """One picture cannot be had, for a `reason` that is stored or shown. The work on other pictures goes on."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = str(reason)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists them."""
    names = list(known)
    close = difflib.get_close_matches(word.casefold(), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an optional extra installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs the {extra!r} extra, and {error.name} is not installed",
            fix=f'In the checkout, run `uv sync --inexact --extra {extra}` or `pip install ".[{extra}]"`.',
        ) from error
