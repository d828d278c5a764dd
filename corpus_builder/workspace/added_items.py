"""The one store of what users add: sets of items, with a row for each row that was offered.

A set from `add-items` has the columns of its table, and every cell is text. The built-in sets `pair` and `image` have
fixed cells. Tasks freeze only the fields that they show, so the others are always read from here.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any, Literal, NamedTuple

import orjson

from annotation.fields import FieldType
from annotation.files.paths import quoted
from annotation.files.tables import cell_text
from corpus_builder.records import AddedState, ColumnType, Item
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.sentences import paged

CellType = ColumnType | Literal["images"]  # a list of pictures is released as a column for each
Staged = tuple[str, int, dict[str, Any], dict[str, str]]  # a row's id, line and cells, and those given otherwise
PICTURE_NAMES = "looks like pictures, but is stored as text"
ITEM_COLUMNS: dict[str, type] = {
    "set": str,
    "item_id": str,
    "source": str,
    "line": int,
    "status": str,
    "reason": str,
    "cells": str,
    "pictures": str,
}
_ROW = "item_id, cells, pictures, status, reason, source, line"
_ONE_ROW = f"SELECT {_ROW} FROM added_items WHERE item_set = ? AND item_id = ? AND copy = 0"
_TASKS_ON_SET = "SELECT task FROM tasks WHERE json_extract(declaration, '$.unit') = :name"
_FIELD_TYPES: dict[CellType | None, FieldType] = {"image": FieldType.PICTURE, "images": FieldType.PICTURES}
# The ways in which a column of each type may be written.
_SPELLINGS: dict[CellType | None, list[Callable[[Any], str]]] = {
    "int64": [str],
    "float64": [repr, cell_text],
    "bool": [str, lambda value: str(value).lower(), lambda value: str(value).upper()],
}


class ItemSet(NamedTuple):
    """A set from `add-items`, and what its columns are for."""

    name: str
    columns: dict[str, CellType | None]  # None while all of a column's cells are empty
    id_columns: list[str]  # none if an id is a hash of the whole row
    group_column: str | None
    system_column: str | None  # names the system whose output an item is
    picture_names: dict[str, bool]  # columns of text that look like pictures, and whether a task may show them
    input_column: str | None = None  # names what the systems were given

    @property
    def id_column(self) -> str | None:
        """The column whose cells are the ids. Several columns give a hash."""
        return self.id_columns[0] if len(self.id_columns) == 1 else None

    @property
    def fields(self) -> dict[str, FieldType]:
        return {name: _FIELD_TYPES.get(kind, FieldType.TEXT) for name, kind in self.columns.items()}

    @property
    def pictures(self) -> list[str]:
        return [name for name, kind in self.fields.items() if kind.holds_pictures]


class Slot(NamedTuple):
    """The place of one picture in a set's rows."""

    name: str  # the column's, with a number from 1 for a place in a list
    column: str
    place: int = 0


class ItemRow(NamedTuple):
    """A row that was offered to a set, and what became of it."""

    id: str
    cells: dict[str, Any]  # for a picture, where it was; for a list of them, that as JSON
    pictures: dict[str, Any]  # by column: the SHA-256, or a list of them, once all of the cell's are stored
    status: AddedState
    reason: str | None = None
    source: str = ""
    line: int = 0

    @property
    def content(self) -> dict[str, Any]:
        return self.cells | self.pictures

    def picture(self, slot: Slot) -> tuple[str, str] | None:
        """Where a picture was, and its SHA-256. None if the row's list is shorter."""
        stored = self.pictures[slot.column]
        if isinstance(stored, str):
            return self.cells[slot.column], stored
        if slot.place >= len(stored):
            return None
        return orjson.loads(self.cells[slot.column])[slot.place], stored[slot.place]


class Clash(NamedTuple):
    """A staged row whose id another row has, with other cells."""

    cells: dict[str, str]
    line: int
    other_source: str | None  # None for the same table
    other_line: int


# Sets


def item_sets(workspace: Workspace) -> dict[str, ItemSet]:
    """The user's own sets. See `exact_set` for the types of their columns."""
    rows = workspace._db.execute(f"SELECT {', '.join(ItemSet._fields)} FROM item_sets ORDER BY rowid")
    return {
        name: ItemSet(name, orjson.loads(columns), orjson.loads(ids), group, system, orjson.loads(names), input)
        for name, columns, ids, group, system, names, input in rows
    }


def put_item_set(workspace: Workspace, one: ItemSet) -> None:
    row = (
        one.name,
        dump(one.columns),
        dump(one.id_columns),
        one.group_column,
        one.system_column,
        dump(one.picture_names),
        one.input_column,
    )
    workspace._db.execute("REPLACE INTO item_sets VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def picture_names_fix(column: str) -> str:
    """The two things that a user can do about a column of `picture_names`."""
    return (
        f"For pictures, run add-items again with --replace --picture {quoted(column)} (one for each such column), "
        f"and --image-folder DIR if the files lie elsewhere. For text, run it again with --text {quoted(column)}."
    )


def picture_slots(workspace: Workspace, one: ItemSet) -> list[Slot]:
    """A slot for each column of single pictures, and for each place in a column's longest list."""
    query = """SELECT max(json_array_length(value)) FROM added_items, json_each(pictures)
               WHERE item_set = ? AND status = 'ready' AND key = ?"""
    slots = []
    for column in one.pictures:
        if one.fields[column].is_list:
            (longest,) = workspace._db.execute(query, (one.name, column)).fetchone()
            slots += [Slot(f"{column}_{place + 1}", column, place) for place in range(longest or 1)]
        else:
            slots.append(Slot(column, column))
    return slots


def typed_cell(text: str, kind: CellType) -> Any:
    """The value of a stored cell, in its column's type."""
    if not text or kind in ("string", "image"):
        return text or None
    if kind == "bool":
        return text.lower() == "true"
    if kind in ("strings", "images"):
        return json.loads(text)
    return int(text) if kind == "int64" else float(text)


def exact_set(workspace: Workspace, name: str) -> ItemSet:
    """A set whose columns keep their types only where one way of writing the values gives back every cell.

    So `3.10` is never released as 3.1, and a long id beside a decimal is never rounded.
    """
    one = item_sets(workspace)[name]
    fitting = {column: (kind, _SPELLINGS[kind]) for column, kind in one.columns.items() if kind and kind in _SPELLINGS}
    if not fitting:
        return one
    for (stored,) in workspace._db.execute("SELECT cells FROM added_items WHERE item_set = ?", (name,)):
        cells = orjson.loads(stored)
        for column, (kind, spellings) in fitting.items():
            if text := cells[column]:
                value = typed_cell(text, kind)
                fitting[column] = kind, [spell for spell in spellings if spell(value) == text]
    one.columns.update({column: "string" for column, (_, spellings) in fitting.items() if not spellings})
    return one


def set_counts(workspace: Workspace, name: str) -> dict[str, int]:
    """A set's rows by status."""
    query = "SELECT status, count(*) FROM added_items WHERE item_set = ? GROUP BY 1"
    return dict(workspace._db.execute(query, (name,)).fetchall())


def item_counts(workspace: Workspace) -> dict[str, dict[str, int]]:
    """The rows of the user's own sets, by set and status."""
    return {name: set_counts(workspace, name) for name in sorted(item_sets(workspace))}


def has_added_items(workspace: Workspace) -> bool:
    return workspace._db.execute("SELECT 1 FROM added_items").fetchone() is not None


def is_in_use(workspace: Workspace, name: str) -> bool:
    return workspace._db.execute(_TASKS_ON_SET, {"name": name}).fetchone() is not None


# Rows


def _row(item_id: str, cells: str, pictures: str | None, status: str, *origin: Any) -> ItemRow:
    return ItemRow(item_id, orjson.loads(cells), orjson.loads(pictures or "{}"), AddedState(status), *origin)


def set_rows(workspace: Workspace, name: str) -> Iterator[ItemRow]:
    """All of a set's rows, in the order of adding."""
    query = f"SELECT {_ROW} FROM added_items WHERE item_set = ? ORDER BY position"
    return (_row(*row) for row in workspace._db.execute(query, (name,)))


def ready_items(
    workspace: Workspace, name: str, fields: Sequence[str], group: str | None = None, *, new_to: str | None = None
) -> Iterator[Item]:
    """A set's items with these fields, in the order of adding, less those that the task `new_to` has taken up.

    The caller may write meanwhile.
    """
    query = """SELECT position, item_id, cells, pictures FROM added_items AS a
               WHERE item_set = :name AND status = 'ready' AND position > :after
                 AND NOT EXISTS (SELECT 1 FROM items WHERE task = :task AND item_id = a.item_id)
               ORDER BY position"""
    for _, item_id, cells, pictures in paged(workspace, query, 0, name=name, task=new_to):
        content = orjson.loads(cells) | orjson.loads(pictures or "{}")
        yield Item(item_id, {field: content[field] for field in fields}, name, content.get(group) or None)


def added_item(workspace: Workspace, name: str, item_id: str) -> ItemRow:
    return _row(*workspace._db.execute(_ONE_ROW, (name, item_id)).fetchone())


def cells_as_given(workspace: Workspace, name: str, item_id: str) -> dict[str, str]:
    """Those of an item's cells that its table wrote with spaces around, other line ends or another Unicode form."""
    query = "SELECT as_given FROM added_items WHERE item_set = ? AND item_id = ? AND copy = 0"
    return dict(orjson.loads(workspace._db.execute(query, (name, item_id)).fetchone()[0] or "{}"))


def find_content(workspace: Workspace, name: str, item_id: str) -> dict[str, Any] | None:
    """All of an item's columns, if the set has it."""
    row = workspace._db.execute(_ONE_ROW, (name, item_id)).fetchone()
    return _row(*row).content if row else None


def put_row(workspace: Workspace, name: str, row: ItemRow) -> None:
    """Add an item, or change it in its place."""
    workspace._db.execute(
        f"""INSERT INTO added_items (item_set, copy, {_ROW}) VALUES (?1, 0, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
            ON CONFLICT (item_set, item_id, copy) DO UPDATE
            SET cells = ?3, pictures = ?4, status = ?5, reason = ?6, source = ?7, line = ?8,
                as_given = iif(cells = ?3, as_given, NULL)""",
        (name, row.id, dump(row.cells), dump(row.pictures), row.status, row.reason, row.source, row.line),
    )


def set_as_given(workspace: Workspace, name: str, item_id: str, cells: dict[str, str]) -> None:
    query = "UPDATE added_items SET as_given = ? WHERE item_set = ? AND item_id = ? AND copy = 0"
    workspace._db.execute(query, (dump(cells) if cells else None, name, item_id))


def add_columns(workspace: Workspace, name: str, columns: Sequence[str]) -> None:
    """Give every row of a set an empty cell in each."""
    query = "UPDATE added_items SET cells = json_patch(cells, ?) WHERE item_set = ?"
    workspace._db.execute(query, (dump(dict.fromkeys(columns, "")), name))


def item_rows(workspace: Workspace) -> Iterator[tuple[Any, ...]]:
    """Every row of the user's own sets, as ITEM_COLUMNS."""
    query = """SELECT item_set, item_id, source, line, status, reason, cells, pictures FROM added_items
                WHERE +item_set IN (SELECT name FROM item_sets) ORDER BY position"""
    return map(tuple, workspace._db.execute(query))


def forget_items(workspace: Workspace, name: str) -> None:
    """Remove a set's rows, but for the items that tasks have taken up."""
    workspace._db.execute(
        f"""DELETE FROM added_items AS a WHERE item_set = :name AND (copy OR NOT EXISTS (
                SELECT 1 FROM items AS i WHERE i.task IN ({_TASKS_ON_SET}) AND i.item_id = a.item_id))""",
        {"name": name},
    )


def predicted_tasks(workspace: Workspace) -> list[str]:
    return [task for (task,) in workspace._db.execute("SELECT DISTINCT task FROM predictions")]


def forget_predictions(workspace: Workspace, name: str, task: str, item_ids: Collection[str]) -> int:
    """Remove all models' answers about those of these items that have left the set, and return how many."""
    query = """DELETE FROM predictions WHERE task = ? AND item_id IN (
                   SELECT value FROM json_each(?) EXCEPT SELECT item_id FROM added_items WHERE item_set = ?)"""
    return workspace._db.execute(query, (task, dump(list(item_ids)), name)).rowcount


# A table's rows on their way into a set


@contextmanager
def staged(workspace: Workspace, rows: Iterable[Staged]) -> Iterator[int]:
    """Hold the rows in a temporary file, which keeps no other writer waiting. Yields how many."""
    db = workspace._db
    db.execute("CREATE TEMP TABLE staged (item_id TEXT, line INTEGER, cells TEXT, as_given TEXT)")
    values = ((id, line, dump(cells), dump(as_given) if as_given else None) for id, line, cells, as_given in rows)
    try:
        with workspace.snapshot():
            count = db.executemany("INSERT INTO staged VALUES (?, ?, ?, ?)", values)
            db.execute("CREATE INDEX temp.staged_by_id ON staged (item_id)")
        yield count.rowcount
    finally:
        db.execute("DROP TABLE temp.staged")


def first_clash(workspace: Workspace, name: str) -> Clash | None:
    """The first staged row that contradicts another. An item that lacks a picture is no obstacle: the row mends it."""
    row = workspace._db.execute(
        """SELECT s.cells, s.line, NULL, first.line
           FROM (SELECT item_id, min(rowid) AS at FROM staged GROUP BY item_id HAVING count(*) > 1) AS repeated
           CROSS JOIN staged AS first ON first.rowid = at
           CROSS JOIN staged AS s ON s.item_id = repeated.item_id WHERE s.cells != first.cells
           UNION ALL
           SELECT s.cells, s.line, a.source, a.line FROM added_items AS a CROSS JOIN staged AS s USING (item_id)
           WHERE a.item_set = ? AND a.status = 'ready' AND a.cells != s.cells LIMIT 1""",
        (name,),
    ).fetchone()
    return Clash(orjson.loads(row[0]), *row[1:]) if row else None


def repeated_staged(workspace: Workspace) -> Iterator[list[dict[str, str]]]:
    """The different cells that the staged rows have under each repeated id."""
    rows = workspace._db.execute(
        """SELECT DISTINCT item_id, cells FROM staged
           WHERE item_id IN (SELECT item_id FROM staged GROUP BY item_id HAVING count(*) > 1) ORDER BY item_id"""
    )
    for _, group in groupby(rows, lambda row: row[0]):
        yield [orjson.loads(cells) for _, cells in group]


def new_staged(workspace: Workspace, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The line and cells of each staged row whose id the set lacks."""
    rows = workspace._db.execute(
        """SELECT line, cells FROM staged AS s
           WHERE NOT EXISTS (SELECT 1 FROM added_items WHERE item_set = ? AND item_id = s.item_id)""",
        (name,),
    )
    return ((line, orjson.loads(cells)) for line, cells in rows)


def taken_but_not_staged(workspace: Workspace, name: str) -> Iterator[tuple[ItemRow, tuple[str, ...]]]:
    """The set's items that the staged table lacks, once for each task that has them, with the columns that it shows."""
    rows = workspace._db.execute(
        f"""SELECT (SELECT content FROM items WHERE task = t.task AND item_id = a.item_id) AS shown, {_ROW}
            FROM ({_TASKS_ON_SET}) AS t CROSS JOIN added_items AS a
            WHERE item_set = :name AND copy = 0 AND item_id NOT IN (SELECT item_id FROM staged)
              AND shown IS NOT NULL""",
        {"name": name},
    )
    return ((_row(*row), tuple(orjson.loads(shown))) for shown, *row in rows)


def add_staged(workspace: Workspace, name: str, source: str, status: AddedState) -> None:
    """Give each staged row that has none yet its row in the set. A row is known by its id."""
    workspace._db.execute(
        """INSERT INTO added_items (item_set, item_id, copy, source, line, cells, as_given, status)
           SELECT ?1, item_id, ifnull(copy, 0), ?2, line, cells, as_given, iif(copy, 'duplicate', ?3)
           FROM staged LEFT JOIN (
               SELECT rowid AS at, row_number() OVER (PARTITION BY item_id ORDER BY rowid) - 1 AS copy FROM staged
               WHERE item_id IN (SELECT item_id FROM staged GROUP BY item_id HAVING count(*) > 1)
           ) ON at = staged.rowid WHERE true ORDER BY staged.rowid
           ON CONFLICT (item_set, item_id, copy) DO UPDATE
           SET cells = excluded.cells, as_given = excluded.as_given, source = ?2, line = excluded.line, pictures = NULL
           WHERE cells != excluded.cells""",
        (name, source, status),
    )


def append_staged(workspace: Workspace, name: str, source: str) -> None:
    """As `add_staged`, where a row is known by its file and line too, so that another file's repeat is a duplicate."""
    workspace._db.execute(
        """INSERT INTO added_items (item_set, item_id, copy, source, line, cells, status)
           SELECT ?1, item_id, copy, ?2, line, cells, iif(copy, 'duplicate', 'ready') FROM (
               SELECT rowid AS at, *, row_number() OVER (PARTITION BY item_id ORDER BY rowid) + ifnull(
                   (SELECT max(copy) FROM added_items WHERE item_set = ?1 AND item_id = s.item_id), -1) AS copy
               FROM staged AS s
               WHERE line || ' ' || item_id NOT IN (
                   SELECT line || ' ' || item_id FROM added_items WHERE item_set = ?1 AND source = ?2)
           ) ORDER BY at""",
        (name, source),
    )
