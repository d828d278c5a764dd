"""Reading an `--index` table: captions, and where each image is."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from annotation.errors import InputError
from annotation.files.tables import open_table
from corpus_builder.sources.tabular import cell_texts

_COLUMNS = {
    "caption": ("caption", "captions", "text", "description", "alt", "sentence", "headline", "title"),
    "url": ("image_url", "url", "img_url"),
    "path": ("path", "file", "image_path", "file_path", "file_name", "image"),
    "page_url": ("page_url", "page", "landing_url", "article_url", "source_url"),
    "title": ("title",),
    "licence": ("licence", "license"),
    "author": ("author", "creator", "photographer", "artist"),
}
_WEB_ADDRESS = re.compile("https?://", re.IGNORECASE)


class IndexRow(NamedTuple):
    """What one row says about an image. Whatever it leaves out is ""."""

    caption: str
    url: str
    path: str
    page_url: str
    title: str
    licence: str
    author: str

    @property
    def image(self) -> str:
        """The same for all rows that describe one image."""
        return "path " + posixpath.normpath(self.path.replace("\\", "/")) if self.path else f"url {self.url}"

    def file(self, table: Path) -> Path:
        """Where the row's path leads, whichever system wrote it."""
        return table.parent / self.path.replace("\\", "/")


def is_there(file: Path) -> bool:
    try:
        return file.is_file()
    except OSError:  # a name too long to be a file's
        return False


class IndexTable:
    """An index table whose columns have been found."""

    def __init__(self, path: Path) -> None:
        self._table = table = open_table(path, expect=[name for names in _COLUMNS.values() for name in names])
        table.require(*_COLUMNS["caption"])
        columns = {field: table.find(*names) for field, names in _COLUMNS.items()}
        if not columns["url"] and not columns["path"]:
            cause = f"no column says where the images are, among {', '.join(map(repr, table.columns[:20]))}"
            raise InputError(cause, file=path, fix="Head it url for web addresses, or path or file for local files.")
        if not columns["page_url"] and columns["url"] != table.find("url"):
            columns["page_url"] = table.find("url")  # beside `image_url`, `url` is the page
        self._positions = [table.columns.index(column) if column else None for column in columns.values()]
        self.path, self.notes = path, table.notes

    def rows(self) -> Iterator[IndexRow]:
        """The rows that name an image. The others are counted in a note."""
        unplaced, first = 0, 0
        for number, cells in self._table.records():
            row = IndexRow(*["" if position is None else _text(cells[position]) for position in self._positions])
            if _WEB_ADDRESS.match(row.path):
                row = row._replace(url=row.url or row.path, path="")
            if row.url or row.path:
                yield row
            else:
                unplaced, first = unplaced + 1, first or number
        if unplaced:
            place = self._table.place(first)
            self.notes.append(f"{self._table.path.name}: rows that name no image: {unplaced:,}, the first at {place}")


def _text(cell: Any) -> str:
    return cell.strip() if type(cell) is str and cell.isascii() else " ".join(cell_texts(cell))
