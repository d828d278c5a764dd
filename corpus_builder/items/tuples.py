"""Making a set of tuples from a set of items, so that many texts or pictures can be put on one scale."""

import random
from dataclasses import dataclass

from annotation.errors import InputError, suggest
from annotation.kinds.columns import MAX_AMONG
from annotation.tuples import TUPLE_COLUMN, TUPLE_OF, balanced_tuples, members_of, option_columns, options_in
from annotation.wording import count
from corpus_builder.items.tables import check_set_name
from corpus_builder.records import AddedState
from corpus_builder.workspace import Workspace
from corpus_builder.workspace import added_items as store
from corpus_builder.workspace.added_items import CellType, ItemRow, ItemSet
from corpus_builder.workspace.withdrawn_items import withdrawn_ids

MAX_TIMES = 200


@dataclass(frozen=True)
class AddedTuples:
    """What `add_tuples` did."""

    set: str
    added: int
    tuples: int  # that the set has now
    members: int
    left_out: int  # items that are withdrawn, lack a picture, or have nothing in the column


def add_tuples(
    workspace: Workspace,
    column: str,
    *,
    items: str = "items",
    set: str = "tuples",
    size: int = 4,
    times: int = 8,
    seed: int = 0,
) -> AddedTuples:
    """Deal the texts or pictures in one column of the set `items` into tuples of `size`, each into `times` of them.

    The tuples are the items of `set`, for a best-worst or a rank question. Call it again with more `times` to add some.
    """
    check_set_name(set)
    if not 2 <= size <= MAX_AMONG or not 1 <= times <= MAX_TIMES:
        cause = f"--size runs from 2 to {MAX_AMONG}, and --times from 1 to {MAX_TIMES}"
        raise InputError(cause, fix="4 and 8 are customary.")
    with workspace.lock("add-items"):
        sets = store.item_sets(workspace)
        made = _tuple_set(sets, items, column, set, size)
        rows, gone = list(store.set_rows(workspace, items)), withdrawn_ids(workspace, items)
        rows = [row for row in rows if row.status is not AddedState.DUPLICATE]
        usable = {r.id: r for r in rows if r.status is AddedState.READY and r.content[column] and r.id not in gone}
        if len(usable) <= size:
            have = count(len(usable), "has", "have")
            cause = f"tuples of {size} need more items than that, and {have} something in {column!r}"
            raise InputError(cause, fix="Add items, or lower --size.")
        earlier = list(store.set_rows(workspace, set))
        _check_earlier(earlier, usable, items, column, set)
        rng = random.Random(f"{seed} {len(earlier)}")
        dealt = list(balanced_tuples(sorted(usable), size, times, rng, [members_of(row.cells) for row in earlier]))
        with workspace.transaction():
            store.put_item_set(workspace, made)
            for number, ids in enumerate(dealt, len(earlier) + 1):
                store.put_row(workspace, set, _row(f"{set}-{number}", [usable[id] for id in ids], items, column))
    return AddedTuples(set, len(dealt), len(earlier) + len(dealt), len(usable), len(rows) - len(usable))


def _tuple_set(sets: dict[str, ItemSet], items: str, column: str, name: str, size: int) -> ItemSet:
    if items not in sets:
        raise InputError(f"there is no set of items named {items!r}", fix=f"See `add-items`. {suggest(items, sets)}")
    source = sets[items]
    if options_in(source.columns):
        raise InputError(f"{items!r} is a set of tuples itself", fix="Name the set of their members with --items.")
    if column not in source.columns:
        raise InputError(f"the set {items!r} has no column {column!r}", fix=suggest(column, source.columns))
    if source.columns[column] in ("images", "strings"):
        raise InputError(f"{column!r} holds lists", fix="Name a column with one text or one picture for each item.")
    if source.picture_names.get(column) is False:
        raise InputError(f"{column!r} {store.PICTURE_NAMES}", fix=store.picture_names_fix(column))
    columns: dict[str, CellType | None] = {TUPLE_OF: "string", TUPLE_COLUMN: "string"}
    for option, id in map(option_columns, range(1, size + 1)):
        columns |= {option: "image" if column in source.pictures else "string", id: "string"}
    if name in sets and sets[name].columns != columns:
        raise InputError(f"the set {name!r} has other items than such tuples of {size}", fix="Name another --set.")
    return ItemSet(name, columns, [], None, None, {})


def _check_earlier(earlier: list[ItemRow], usable: dict[str, ItemRow], items: str, column: str, name: str) -> None:
    """Newcomers would meet only each other, and a score is worth only as much as the company in which it was won."""
    if not earlier:
        return
    cells = earlier[0].cells
    if (cells[TUPLE_OF], cells[TUPLE_COLUMN]) != (items, column):
        cause = f"the set {name!r} has tuples of {cells[TUPLE_COLUMN]!r} in {cells[TUPLE_OF]!r}"
        raise InputError(cause, fix="Name another --set.")
    if new := usable.keys() - {id for row in earlier for id in members_of(row.cells)}:
        cause = f"items that came after the tuples of {name!r} were dealt ({len(new):,}) would get a scale of their own"
        raise InputError(cause, fix="Deal all the items anew, into another --set.")


def _row(id: str, members: list[ItemRow], items: str, column: str) -> ItemRow:
    cells, pictures = {TUPLE_OF: items, TUPLE_COLUMN: column}, {}
    for number, member in enumerate(members, 1):
        option, member_id = option_columns(number)
        cells |= {option: member.cells[column], member_id: member.id}
        if column in member.pictures:
            pictures[option] = member.pictures[column]
    return ItemRow(id, cells, pictures, AddedState.READY, source=items)
