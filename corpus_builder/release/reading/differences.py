"""How two releases differ, row by row."""

import csv
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from annotation.errors import InputError
from annotation.files.paths import expand_home
from annotation.files.writers import spreadsheet_safe
from corpus_builder.progress import SILENT, Progress
from corpus_builder.release.manifest import (
    VOTES,
    WITHHELD_FILE,
    ChangedRows,
    ChangeKind,
    Column,
    Manifest,
    Revision,
    read_manifest,
)
from corpus_builder.release.reading.loading import rows_of

_VOTE_ID = ("task", "item_id", "question", "annotator", "role")
_DIGITS = 8  # of a cell's hash


@dataclass
class TableHashes:
    """Enough of a table to tell which cells another one changes. A picture is known by its SHA-256 column."""

    declared: list[str]  # the columns of its full form
    columns: list[str]  # those that are hashed
    rows: dict[str, Sequence[str]] = field(default_factory=dict)  # by id: the split, and the cells' hashes in a row
    withheld: dict[str, str] = field(default_factory=dict)  # the reason, by the id as withheld.csv has it
    held_out: list[str] = field(default_factory=list)  # the workspace's ids of all rows that dev or test ever had

    @classmethod
    def of(cls, declared: Sequence[Column], present: Sequence[Column]) -> "TableHashes":
        return cls([one.name for one in declared], [one.name for one in present if one.type != "image"])

    def add(self, id: str, split: str, row: Mapping[str, Any]) -> list[bytes]:
        """Take a row, and return its cells as they were hashed."""
        cells = [_canonical(row.get(name)) for name in self.columns]
        self.rows[id] = split, "".join([f"{zlib.crc32(cell):08x}" for cell in cells])
        return cells

    def pack(self) -> bytes:
        return zlib.compress(orjson.dumps(self, option=orjson.OPT_NON_STR_KEYS), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> "TableHashes":
        return cls(**orjson.loads(zlib.decompress(packed)))


def _canonical(cell: Any) -> bytes:
    """The same before and after Parquet, which gives a whole number in a column of decimals back as a decimal."""
    return orjson.dumps(cell, option=orjson.OPT_SERIALIZE_NUMPY).removesuffix(b".0")


class RowChange(NamedTuple):
    config: str
    split: str  # the new one, unless the row was removed
    id: str
    kind: ChangeKind
    reason: str


@dataclass(frozen=True)
class Diff:
    """What a newer release changes. `added`, `removed` and `changed` count the rows of its default table."""

    added: int
    removed: int
    changed: int
    old_version: str
    new_version: str
    changes: list[ChangedRows]  # of every table, by split and reason
    notes: list[str]  # on tables and columns that only one release has
    warnings: list[str]
    rows: list[RowChange] = field(repr=False)


def diff(old: str | Path, new: str | Path, *, progress: Progress = SILENT) -> Diff:
    """Compare two releases of any form or format, in the columns that both have."""
    roots = expand_home(old), expand_home(new)
    before, after = manifests = [read_manifest(root) for root in roots]
    hashed = [hash_tables(root, one, one.configs, progress) for root, one in zip(roots, manifests, strict=True)]
    if before.standoff != after.standoff:  # the stand-off form has blanked some answers
        _align_blank_answers(*(tables[VOTES] for tables in hashed))
    revision, rows = compare(before.version, after.version, *hashed)
    warnings = list(filter(None, [revision.warning]))
    if rows and before.version == after.version:
        warnings.append(f"both releases say version {after.version}, and their rows differ")
    counts = Counter(row.kind for row in rows if row.config == after.default_config)
    added, removed, changed = (counts[kind] for kind in ChangeKind)
    return Diff(
        added, removed, changed, before.version, after.version, revision.changes, revision.notes, warnings, rows
    )


def _align_blank_answers(old: TableHashes, new: TableHashes) -> None:
    """Give a vote whose answer is blank on either side a blank answer on both."""
    blank = f"{zlib.crc32(_canonical(None)):08x}"
    places = [(table.rows, table.columns.index("answer") * _DIGITS) for table in (old, new)]
    for id in old.rows.keys() & new.rows.keys():
        if any(rows[id][1].startswith(blank, at) for rows, at in places):
            for rows, at in places:
                split, cells = rows[id]
                rows[id] = split, cells[:at] + blank + cells[at + _DIGITS :]


def hash_tables(root: Path, manifest: Manifest, names: Iterable[str], progress: Progress) -> dict[str, TableHashes]:
    """Read some tables of a release, without their pictures."""
    tables = {}
    for name in names:
        config = manifest.configs[name]
        table = tables[name] = TableHashes.of(config.columns, config.present(manifest.standoff))
        progress.start(f"Reading {name}", sum(config.sizes().values()))
        for split, row in rows_of(root, manifest, name, table.columns):
            table.add(" ".join(row[part] for part in _VOTE_ID) if name == VOTES else row["id"], split, row)
            progress.advance()
    for name, id, reason in read_withheld(root):
        if name in tables:
            tables[name].withheld[id] = reason
    return tables


def read_withheld(root: Path) -> Iterator[tuple[str, str, str]]:
    """The table, id and reason of each row that a release withholds. Ids are as a spreadsheet may show them."""
    try:
        with (root / WITHHELD_FILE).open(encoding="utf-8-sig", newline="") as file:
            yield from ((line["config"], line["id"], line["reason"]) for line in csv.DictReader(file))
    except (FileNotFoundError, KeyError, UnicodeDecodeError, csv.Error):
        cause = "this file is missing or damaged"
        raise InputError(cause, file=root / WITHHELD_FILE, fix="Copy the release again.") from None


def compare(
    previous: str, version: str, old: Mapping[str, TableHashes], new: Mapping[str, TableHashes]
) -> tuple[Revision, list[RowChange]]:
    """What changed between two versions: in sum, and for each row."""
    rows, notes, held_out = [], [], set()
    absent = TableHashes([], [])
    for name in {**new, **old}:
        before, after = old.get(name, absent), new.get(name, absent)
        for row in _row_changes(name, before, after):
            rows.append(row)
            if name in old:
                held_out |= {(name, row.split), (name, before.rows.get(row.id, [row.split])[0])}
        if name not in old or name not in new:
            notes.append(f"The table {name} is {'new' if name in new else 'gone'}.")
            continue
        for verb, first, second in (("gained", after, before), ("lost", before, after)):
            if columns := [column for column in first.declared if column not in second.declared]:
                notes.append(f"The table {name} {verb} columns: {', '.join(columns)}.")
    counts = Counter((row.config, row.split, row.kind, row.reason) for row in rows)
    order = [*{**new, **old}]
    changes = [
        ChangedRows(config=config, split=split, kind=kind, reason=reason, rows=counts[config, split, kind, reason])
        for config, split, kind, reason in sorted(counts, key=lambda key: (order.index(key[0]), key[1] != "train", key))
    ]
    touched = [f"{name}/{split}" for name, split in sorted(held_out) if split != "train"]
    return Revision(version=version, previous=previous, changes=changes, notes=notes, held_out=touched), rows


def _row_changes(name: str, old: TableHashes, new: TableHashes) -> Iterator[RowChange]:
    shared = [
        (column, old.columns.index(column) * _DIGITS, place * _DIGITS)
        for place, column in enumerate(new.columns)
        if column in old.columns
    ]
    alike = old.columns == new.columns
    for id, (split, cells) in new.rows.items():
        if id not in old.rows:
            held = old.withheld.get(spreadsheet_safe(id))
            yield RowChange(name, split, id, ChangeKind.ADDED, f"was withheld as {held}" if held else "new")
            continue
        home, earlier = old.rows[id]
        reasons = [f"moved from {home}"] if home != split else []
        if not (alike and earlier == cells):
            differing = [column for column, a, b in shared if earlier[a : a + _DIGITS] != cells[b : b + _DIGITS]]
            reasons += [f"differs in {', '.join(differing)}"] if differing else []
        if reasons:
            yield RowChange(name, split, id, ChangeKind.CHANGED, "; ".join(reasons))
    for id, (split, _) in old.rows.items():
        if id not in new.rows:
            held = new.withheld.get(spreadsheet_safe(id))
            gone = "no longer counts" if name == VOTES else "no longer an item"
            yield RowChange(name, split, id, ChangeKind.REMOVED, f"withheld as {held}" if held else gone)
