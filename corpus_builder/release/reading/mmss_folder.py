"""The layout in which the MMSS corpus was published: line-aligned text files, and a folder of JPEGs for each split."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from annotation.errors import InputError
from annotation.files.text import read_lines
from annotation.wording import count
from corpus_builder.release.manifest import SPLITS, Column, arrow_schema

MMSS = "mmss"  # the name of its table
LAYOUT_FOLDER = "corpus"
LAYOUT_COLUMNS = (
    Column(name="id", type="string", description="The split and the line number."),
    Column(name="sentence", type="string", description="The source sentence."),
    Column(name="headline", type="string", description="Its headline."),
    Column(name="image", type="image", description="Its picture; null if the file is absent."),
    Column(name="image_sha256", type="string", description="SHA-256 of the picture's file."),
)
_BATCH_ROWS = 100
_EXIF_ORIENTATION = 0x0112


def find_layout(directory: Path) -> Path | None:
    """The folder that holds the text files: this one, or `corpus` inside it."""
    folders = (directory, directory / LAYOUT_FOLDER)
    return next((folder for folder in folders if any(_text(folder, s, "sent").is_file() for s in SPLITS)), None)


def _text(folder: Path, split: str, kind: str) -> Path:
    plain, packed = (folder / f"{split}_{kind}{suffix}" for suffix in (".txt", ".txt.gz"))
    return packed if packed.exists() and not plain.exists() else plain


class LayoutReader:
    """One split of the layout. The text is read at once, and a picture when it is asked for."""

    def __init__(self, folder: Path, split: str) -> None:
        self._split, self._images = split, folder / f"images_{split}"
        sentences, titles = _text(folder, split, "sent"), _text(folder, split, "title")
        absent = not sentences.exists() and not titles.exists()
        self._sentences, self._titles = ([], []) if absent else (_lines(sentences), _lines(titles))
        # Blank lines at the end are an editor's doing, or the empty headlines of the last sentences.
        while self._sentences and not self._sentences[-1]:
            self._sentences.pop()
        while len(self._titles) > len(self._sentences) and not self._titles[-1]:
            self._titles.pop()
        if len(self._sentences) != len(self._titles):
            cause = f"it has {count(len(self._titles), 'line')}, and {sentences.name} has {len(self._sentences):,}"
            raise InputError(cause, file=titles, fix="Each sentence needs its headline on the same line.")

    def __len__(self) -> int:
        return len(self._sentences)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        known = {column.name: column for column in LAYOUT_COLUMNS}
        schema = arrow_schema([known[name] for name in columns])
        for start in range(0, len(self), _BATCH_ROWS):
            numbers = range(start, min(start + _BATCH_ROWS, len(self)))
            yield pa.Table.from_pylist([self.row(index, columns) for index in numbers], schema)

    def row(self, index: int, columns: list[str]) -> dict[str, Any]:
        row: dict[str, Any] = {
            "id": f"{self._split}-{index + 1}",
            "sentence": self._sentences[index],
            "headline": self._titles[index] or None,
        }
        if {"image", "image_sha256"} & set(columns) and (path := self._images / f"{index + 1}.jpg").is_file():
            content = path.read_bytes()
            row["image"] = {"bytes": content, "path": f"{self._images.name}/{path.name}"}
            row["image_sha256"] = hashlib.sha256(content).hexdigest()
        return {name: row.get(name) for name in columns}


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_lines(path)]


def write_layout(folder: Path, split: str, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write one split, from rows with a sentence, a headline and a stored picture."""
    images = folder / f"images_{split}"
    images.mkdir(parents=True)
    with (
        (folder / f"{split}_sent.txt").open("w", encoding="utf-8", newline="\n") as sentences,
        (folder / f"{split}_title.txt").open("w", encoding="utf-8", newline="\n") as titles,
    ):
        for number, row in enumerate(rows, 1):
            sentences.write(" ".join(row["sentence"].splitlines()) + "\n")
            titles.write(" ".join((row["headline"] or "").splitlines()) + "\n")
            (images / f"{number}.jpg").write_bytes(_as_jpeg(row["image"]))


def _as_jpeg(stored: Mapping[str, Any]) -> bytes:
    """The layout's readers expect an RGB JPEG and ignore EXIF. Any other picture is converted."""
    from PIL import Image

    from corpus_builder.release.pictures import open_picture

    with Image.open(io.BytesIO(stored["bytes"])) as image:
        if image.format == "JPEG" and image.mode == "RGB" and image.getexif().get(_EXIF_ORIENTATION, 1) == 1:
            return bytes(stored["bytes"])
    converted = io.BytesIO()
    open_picture(stored["bytes"], stored["path"]).save(converted, "JPEG", quality=95)
    return converted.getvalue()
