"""Text files: gzip, byte-order marks, UTF-16 and line ends are settled here, for every reader."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO, cast

from annotation.errors import InputError

MAX_LINE_CHARACTERS = 64 * 2**20
_SAMPLE_BYTES = 2**16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading, unpacking it if its content is gzip, whatever its name."""
    try:
        raw = path.open("rb")
    except (FileNotFoundError, ValueError):  # no name holds a NUL
        raise InputError("there is no such file", file=path, fix="Check the path.") from None
    except OSError as error:
        if path.is_dir():
            raise InputError("this is a folder", file=path, fix="Name a file in it.") from None
        raise InputError(f"cannot be read ({error.strerror})", file=path, fix="Check its permissions.") from None
    with raw:
        if not raw.seekable():
            raise InputError("this is a pipe, and it must be read twice", file=path, fix="Save it as a file first.")
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=raw)) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(
                f"the gzip data is damaged or cut short ({error})", file=path, fix="Copy it again."
            ) from None


def _encoding(sample: bytes, path: Path) -> str:
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    if b"\0" not in sample.rstrip(b"\0"):
        return "utf-8-sig"
    # UTF-16 without a mark: the zero halves of spaces and Latin letters all fall on one side.
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > max(len(sample) / 20, 10 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    raise InputError("this is a binary file, not text", file=path, fix="Unpack it, or save it as UTF-8 text.")


def _first_undecodable_line(path: Path, encoding: str) -> int:
    with open_bytes(path) as raw:
        lines = io.TextIOWrapper(raw, encoding=encoding, errors="replace")
        return next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), 1)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a text file. Line ends are left as they are; a lone CR ends a line only in a file without LF."""
    with open_bytes(path) as raw:
        sample = raw.read(_SAMPLE_BYTES)
        raw.seek(0)
        encoding = _encoding(sample, path)
        start = sample.decode(encoding, errors="ignore")
        newline = "\r" if "\r" in start and "\n" not in start else "\n"
        try:
            yield io.TextIOWrapper(raw, encoding=encoding, newline=newline)
        except UnicodeDecodeError:
            raise InputError(
                f"the text is not {encoding[:6].rstrip('-').upper()}, and an older encoding such as Windows-1252 "
                "cannot be told from its bytes",
                file=path,
                place=f"line {_first_undecodable_line(path, encoding)}",
                fix='Save the file as UTF-8 (in Excel: "CSV UTF-8").',
            ) from None


def read_lines(path: Path, *, keep_ends: bool = False) -> Iterator[str]:
    """Stream a file's lines, blank ones included, so that line numbers hold."""
    with open_text(path) as text:
        number = 0
        while line := text.readline(MAX_LINE_CHARACTERS):
            number += 1
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(
                    f"the line is longer than {MAX_LINE_CHARACTERS:,} characters",
                    file=path,
                    place=f"line {number}",
                    fix="Put one record on each line.",
                )
            line = line.removeprefix("\ufeff")  # files joined with `cat` carry a mark in the middle
            if line == "\x1a":  # the end-of-file mark of old Windows tools
                return
            yield line if keep_ends else line.rstrip("\r\n")


def read_text(path: Path) -> str:
    """A small file's whole text, with LF line ends."""
    return "".join(f"{line}\n" for line in read_lines(path))
