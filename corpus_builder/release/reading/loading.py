"""Reading a release, lazily."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, overload

import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import chunked

from annotation.errors import InputError, suggest
from annotation.files.paths import expand_home
from annotation.wording import count
from corpus_builder.release.manifest import (
    MANIFEST_FILE,
    SPLITS,
    Column,
    Manifest,
    Row,
    Shard,
    arrow_schema,
    read_manifest,
)
from corpus_builder.release.reading.mmss_folder import LAYOUT_COLUMNS, MMSS, LayoutReader, find_layout

if TYPE_CHECKING:
    import pandas as pd

_RECOPY = "Copy the release again; `corpus-builder verify` checks a copy."
_SLICED = re.compile(r"(\w+)\[ *(-?\d+%?)? *: *(-?\d+%?)? *\]")
_SLICE_ROWS = 100  # read at a time


class _RowReader(Protocol):
    def __len__(self) -> int: ...
    def tables(self, columns: list[str]) -> Iterator[pa.Table]: ...
    def row(self, index: int, columns: list[str]) -> dict[str, Any]: ...


@dataclass(frozen=True, repr=False)
class Split:
    """One split of one table. Nothing is read until it is asked for, and then only the selected columns."""

    config: str
    name: str
    language: str | None  # the original MMSS layout does not state it
    _reader: _RowReader
    _selected: tuple[Column, ...]
    _omitted: tuple[str, ...] = ()  # what a stand-off release leaves out

    @property
    def columns(self) -> list[str]:
        """The names of the selected columns."""
        return [column.name for column in self._selected]

    @property
    def _shown_texts(self) -> list[str]:
        return [column.name for column in self._selected if column.shown and column.type == "string"]

    def select(self, *columns: str) -> Split:
        """The same rows with these columns alone."""
        known = {column.name: column for column in self._selected}
        for name in columns:
            if name in self._omitted:
                cause = f"a stand-off release has no {name!r} column"
                raise InputError(cause, fix="Rebuild the corpus with `corpus-builder rehydrate`.")
            if name not in known:
                raise InputError(f"{self.config} has no column {name!r}", fix=suggest(name, known))
        return replace(self, _selected=tuple(known[name] for name in dict.fromkeys(columns)))

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each row as it is stored: a picture is `{"bytes", "path"}`."""
        for table in self._reader.tables(self.columns):
            yield from table.to_pylist()

    def column(self, name: str) -> list[Any]:
        """Every value of one column, as it is stored."""
        return [row[name] for row in self.select(name).rows()]

    def to_arrow(self) -> pa.Table:
        """The whole split in memory."""
        schema = arrow_schema(self._selected)
        return pa.concat_tables([schema.empty_table(), *self._reader.tables(self.columns)])

    def to_pandas(self) -> pd.DataFrame:
        """The whole split in memory, with pictures as `{"bytes", "path"}`."""
        frame: pd.DataFrame = self.to_arrow().to_pandas()
        return frame

    def __len__(self) -> int:
        return len(self._reader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row, with its picture as an upright RGB image."""
        return map(self._decoded, self.rows())

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> Split: ...
    def __getitem__(self, index: int | slice) -> dict[str, Any] | Split:
        """A row, or for a slice a split of those rows."""
        if isinstance(index, slice):
            return replace(self, _reader=_SliceReader(self._reader, range(len(self))[index], self._selected))
        if isinstance(index, str):
            raise TypeError("a split is indexed by row number; use .column(name) for a column")
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.name} has {count(len(self), 'row')}, and no row {index}")
        return self._decoded(self._reader.row(index % len(self), self.columns))

    def __repr__(self) -> str:
        return f"Split({self.config}/{self.name}: {count(len(self), 'row')} of {', '.join(self.columns)})"

    def _decoded(self, row: dict[str, Any]) -> dict[str, Any]:
        for column in self._selected:
            if column.type == "image" and (stored := row[column.name]):
                from corpus_builder.release.pictures import open_picture

                row[column.name] = open_picture(stored["bytes"], stored["path"])
        return row


@dataclass
class _SliceReader:
    whole: _RowReader
    numbers: range
    known: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.numbers)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        known = {column.name: column for column in self.known}
        schema = arrow_schema([known[name] for name in columns])
        for numbers in chunked(self.numbers, _SLICE_ROWS):
            yield pa.Table.from_pylist([self.whole.row(number, columns) for number in numbers], schema)

    def row(self, index: int, columns: list[str]) -> dict[str, Any]:
        return self.whole.row(self.numbers[index], columns)


@dataclass
class _ShardReader:
    root: Path
    shards: list[Shard]
    _last: tuple[int, list[str], pa.Table] | None = None  # the row group last indexed, for rows asked for in order

    def __len__(self) -> int:
        return sum(shard.rows for shard in self.shards)

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        for shard in self.shards:
            with self._open(shard) as file:
                for group in range(file.num_row_groups):
                    yield file.read_row_group(group, columns, use_threads=False).select(columns)

    def row(self, index: int, columns: list[str]) -> dict[str, Any]:
        groups, starts = self._groups
        position = bisect_right(starts, index) - 1
        last = self._last
        if last is None or last[:2] != (position, columns):
            shard, group = groups[position]
            with self._open(shard) as file:
                table = file.read_row_group(group, columns, use_threads=False).select(columns)
            last = self._last = position, columns, table
        return dict(last[2].slice(index - starts[position], 1).to_pylist()[0])

    @cached_property
    def _groups(self) -> tuple[list[tuple[Shard, int]], list[int]]:
        """Each row group, and the number of its first row."""
        groups, sizes = [], []
        for shard in self.shards:
            with self._open(shard) as file:
                groups += [(shard, group) for group in range(file.num_row_groups)]
                sizes += [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        return groups, [0, *accumulate(sizes)]

    @contextmanager
    def _open(self, shard: Shard) -> Iterator[pq.ParquetFile]:
        path = self.root / shard.path
        if not path.is_file():
            raise InputError("this shard is missing", file=path, fix=_RECOPY)
        try:
            with pq.ParquetFile(path) as file:
                if file.metadata.num_rows != shard.rows:
                    rows = count(file.metadata.num_rows, "row")
                    cause = f"the shard has {rows}, and the manifest says {shard.rows:,}"
                    raise InputError(cause, file=path, fix=_RECOPY)
                yield file
        except (pa.ArrowException, OSError, KeyError, UnicodeDecodeError) as error:
            raise InputError(f"the shard is damaged ({error})", file=path, fix=_RECOPY) from None


def load(
    directory: str | Path, split: str | None = None, *, config: str | None = None, columns: Sequence[str] | None = None
) -> Split:
    """Open `train`, `dev` (or `validation`) or `test` of a release, or of a folder in the original MMSS layout.

    `config` names a table other than the main one, such as `votes`. With `columns`, only those are read.
    `split` may be a slice, as `train[:100]` or `test[50%:]`, and is not needed where all rows are in one split.
    """
    root = expand_home(directory).absolute()
    sliced = _SLICED.fullmatch(split) if isinstance(split, str) else None
    name = sliced[1] if sliced else split
    if name is None:
        name = _only_split(root, config)
    name = "dev" if name == "validation" else name
    if name not in SPLITS:
        raise InputError(f"there is no split {split!r}", fix=suggest(str(split), [*SPLITS, "validation"]))
    if not (root / MANIFEST_FILE).exists() and (layout := find_layout(root)):
        if config not in (None, "default", MMSS):
            raise InputError(f"the original MMSS layout has no config {config!r}", file=root, fix="Leave it out.")
        opened = Split(MMSS, name, None, LayoutReader(layout, name), LAYOUT_COLUMNS)
    else:
        opened = open_split(root, read_manifest(root), name, config)
    if sliced:
        opened = opened[_row_number(sliced[2], len(opened)) : _row_number(sliced[3], len(opened))]
    if columns is None:
        return opened
    return opened.select(columns) if isinstance(columns, str) else opened.select(*columns)


def _only_split(root: Path, config: str | None) -> str:
    filled = [split for split in SPLITS if _size(root, split, config)]
    if len(filled) > 1:
        raise InputError("this table is divided into splits", file=root, fix=f"Name one of: {', '.join(filled)}.")
    return filled[0] if filled else SPLITS[0]


def _size(root: Path, split: str, config: str | None) -> int:
    if not (root / MANIFEST_FILE).exists():
        return len(load(root, split, config=config))
    manifest = read_manifest(root)
    return manifest.configs[manifest.config_name(config, root)].sizes().get(split, 0)


def _row_number(bound: str | None, rows: int) -> int | None:
    if bound and bound.endswith("%"):
        percent = int(bound[:-1])
        return round(rows * max(0, percent + 100 * (percent < 0)) / 100)
    return int(bound) if bound else None


def open_split(root: Path, manifest: Manifest, split: str, wanted: str | None) -> Split:
    """A split of the release that this manifest describes."""
    name = manifest.config_name(wanted, root)
    config = manifest.configs[name]
    shards = next((shards for known, shards in config.splits.items() if known == split), None)
    if shards is None:
        raise InputError(f"{name} is not divided into splits", file=root, fix='All its rows are under "train".')
    present = tuple(config.present(manifest.standoff))
    omitted = tuple(column.name for column in config.columns if column not in present)
    return Split(name, split, manifest.language, _ShardReader(root, shards), present, omitted)


def rows_of(
    root: Path, manifest: Manifest, name: str, columns: Sequence[str] | None = None
) -> Iterator[tuple[str, Row]]:
    """Each row of a table with its split: whole, or only in these columns."""
    for split in manifest.configs[name].splits:
        opened = open_split(root, manifest, split, name)
        for row in (opened if columns is None else opened.select(*columns)).rows():
            yield split, row
