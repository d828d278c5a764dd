"""What each task has taken up."""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

import orjson

from annotation.protocols.roles import Role
from corpus_builder.language import text_id
from corpus_builder.records import Item, Parent
from corpus_builder.workspace.database import insert_rows, tuples
from corpus_builder.workspace.folder import Workspace

_PAGE = 250
_FEW_TEXTS = 10

# How many seats of the item `i` are taken. Two assignments can hold one seat, when a void is undone.
HELD_SEATS = """(SELECT count(*) FROM assignments AS held
    WHERE held.position = i.position AND held.role = i.purpose
      AND (held.state = 'open' OR held.state = 'done') AND held.void IS NULL AND NOT (held.refilled AND EXISTS (
          SELECT 1 FROM assignments AS later
          WHERE later.position = held.position AND later.role = held.role AND later.seat = held.seat
            AND later.assignment > held.assignment AND later.state IN ('open', 'done') AND later.void IS NULL)))"""


class Intake(NamedTuple):
    """How an item is to be voted on, as the schema of `items` explains."""

    wanted: int | None = None
    began_with: int | None = None
    rule: str | None = None
    overlap: int = 0


class Waiting(NamedTuple):
    """An item with fewer seats taken than it wants."""

    position: int
    item: Item
    wanted: int
    began_with: int
    overlap: bool | None  # None if it was taken up to get all its votes


class Retired(NamedTuple):
    items: int
    votes: int


def dump(value: Any) -> str:
    """JSON as the campaign's tables store it."""
    try:
        return orjson.dumps(value).decode()
    except TypeError:  # a submission nested deeper than orjson goes, or a number beyond 64 bits
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def draw(workspace: Workspace, purpose: str, item_id: str) -> str:
    """An item's lot: the lowest N are a seeded sample, which a larger N extends."""
    return text_id(str(workspace.settings.seed), purpose, item_id)


def ready_sentences(
    workspace: Workspace, position: int | None = None, *, new_to: str | None = None
) -> Iterator[tuple[str, str, list[str]]]:
    """Id, text and kept images, in search order, of each sentence that the crawl has finished, or of one.

    Those that the task `new_to` has taken up are left out.
    """
    rows = tuples(
        workspace._db,
        f"""SELECT sentence_id, sentence, (SELECT group_concat(sha256) FROM (
               SELECT sha256 FROM candidates WHERE sentence_id = s.sentence_id AND status = 'kept' ORDER BY rank))
           FROM sentences AS s WHERE status = 'ready' AND duplicate_of IS NULL
             AND NOT EXISTS (SELECT 1 FROM items WHERE task = :task AND item_id = s.sentence_id)
           {"ORDER BY position" if position is None else "AND position = :position"}""",
        {"position": position, "task": new_to},
    )
    return ((sentence_id, sentence, kept.split(",")) for sentence_id, sentence, kept in rows if kept)


def find_item(workspace: Workspace, task: str, item_id: str) -> Item | None:
    query = "SELECT content, ground_task, ground_item FROM items WHERE task = ? AND item_id = ?"
    row = workspace._db.execute(query, (task, item_id)).fetchone()
    return Item(item_id, orjson.loads(row[0]), parent=row[1] and Parent(*row[1:])) if row else None


def position_of(workspace: Workspace, task: str, item_id: str) -> int:
    query = "SELECT position FROM items WHERE task = ? AND item_id = ?"
    return int(workspace._db.execute(query, (task, item_id)).fetchone()[0])


def has_item(workspace: Workspace, task: str, item_id: str) -> bool:
    query = "SELECT 1 FROM items WHERE task = ? AND item_id = ?"
    return workspace._db.execute(query, (task, item_id)).fetchone() is not None


def tasks_with_items(workspace: Workspace) -> list[str]:
    """The started tasks, and those that have only checks so far."""
    query = "SELECT task FROM tasks AS t WHERE EXISTS (SELECT 1 FROM items WHERE task = t.task)"
    return [task for (task,) in workspace._db.execute(query)]


def taken_items(workspace: Workspace, task: str) -> Iterator[Item]:
    """All that a task has taken up, for any purpose."""
    rows = tuples(workspace._db, "SELECT item_id, content, ground_task, ground_item FROM items WHERE task = ?", (task,))
    for item_id, content, *parent in rows:
        yield Item(item_id, orjson.loads(content), parent=Parent(*parent) if parent[0] else None)


def taken_ids(workspace: Workspace, task: str) -> set[str]:
    return {item_id for (item_id,) in tuples(workspace._db, "SELECT item_id FROM items WHERE task = ?", (task,))}


def ids_by_position(workspace: Workspace, task: str) -> dict[int, str]:
    return dict(tuples(workspace._db, "SELECT position, item_id FROM items WHERE task = ?", (task,)))


def add_items(
    workspace: Workspace, task: str, items: Iterable[Item], purpose: Role, intakes: Iterable[Intake] | None = None
) -> dict[str, int]:
    """Add items, each with its intake if they are for votes. Returns the positions of those that the task lacked."""
    db, role = workspace._db, purpose.value
    last = db.execute("SELECT ifnull(max(position), 0) FROM items").fetchone()[0]
    columns = ("task", "item_id", "content", "purpose", *Intake._fields, "ground_task", "ground_item")
    rows = (
        (task, item.id, dump(item.content), role, *intake, *(item.parent or (None, None)))
        for item, intake in zip(items, intakes or repeat(Intake()), strict=False)
    )
    insert_rows(db, "INSERT OR IGNORE INTO items", columns, rows)
    return dict(tuples(db, "SELECT item_id, position FROM items WHERE position > ?", (last,)))


def forget_items(workspace: Workspace, task: str) -> None:
    """Give up what a task without a batch has taken up, but for its checks."""
    workspace._db.execute("DELETE FROM items WHERE task = ? AND purpose != 'check'", (task,))


def count_items(workspace: Workspace, task: str, purpose: Role) -> int:
    """The live ones."""
    if purpose == Role.VOTE:  # each has a row there, which is far shorter than its own
        return int(workspace._db.execute("SELECT count(*) FROM decisions WHERE task = ?", (task,)).fetchone()[0])
    query = "SELECT count(*) FROM items WHERE task = ? AND purpose = ? AND NOT retired"
    return int(workspace._db.execute(query, (task, purpose)).fetchone()[0])


def live_items(workspace: Workspace, task: str, purpose: Role, limit: int | None = None) -> list[Item]:
    """The first items that a task has taken up for a purpose."""
    query = (
        "SELECT item_id, content FROM items WHERE task = ? AND purpose = ? AND NOT retired ORDER BY position LIMIT ?"
    )
    rows = workspace._db.execute(query, (task, purpose, -1 if limit is None else limit))
    return [Item(item_id, orjson.loads(content)) for item_id, content in rows]


def waiting_items(workspace: Workspace, task: str, after: int = 0) -> Iterator[Waiting]:
    """Live items with a vacant seat, after a position. Read page by page, so that the caller may assign meanwhile."""
    query = f"""SELECT position, item_id, content, wanted, ifnull(began_with, wanted), iif(rule IS NULL, NULL, overlap)
                FROM decisions AS d CROSS JOIN items AS i USING (position)
                WHERE position > ? AND d.task = ? AND (vacant OR status IS NULL) AND wanted > {HELD_SEATS}
                ORDER BY position LIMIT {_PAGE}"""
    while rows := workspace._db.execute(query, (after, task)).fetchall():
        for position, item_id, content, wanted, began_with, overlap in rows:
            inside = None if overlap is None else bool(overlap)
            yield Waiting(position, Item(item_id, orjson.loads(content)), wanted, began_with, inside)
        after = rows[-1]["position"]


def wanting_other(workspace: Workspace, task: str, wanted: int) -> list[int]:
    """The positions of a task's items that want another number of votes."""
    query = "SELECT position FROM items WHERE task = ? AND purpose = 'vote' AND wanted IS NOT ?"
    return [position for (position,) in workspace._db.execute(query, (task, wanted))]


def store_wanted(workspace: Workspace, changes: Iterable[tuple[int, int]]) -> None:
    """Pairs of the votes wanted and an item's position."""
    workspace._db.executemany("UPDATE items SET wanted = ? WHERE position = ?", changes)


def begun_with_other_raters(workspace: Workspace, task: str, raters: int) -> list[tuple[int, int, int]]:
    """Each other number of raters, its live items, and those whose votes suffice for one of the two numbers only."""
    rows = workspace._db.execute(
        """SELECT began_with, count(*), sum((
               SELECT count(*) BETWEEN min(began_with, :raters) AND max(began_with, :raters) - 1 FROM counted AS c
               WHERE c.position = i.position AND role = 'vote'))
           FROM items AS i WHERE position IN (
               SELECT position FROM items WHERE task = :task AND began_with < :raters
               UNION ALL SELECT position FROM items WHERE task = :task AND began_with > :raters
           ) AND NOT retired GROUP BY 1""",
        {"task": task, "raters": raters},
    )
    return [(began_with, count, between) for began_with, count, between in rows]


def perhaps_naming(workspace: Workspace, task: str, texts: Collection[str]) -> Iterator[tuple[int, str]]:
    """The position and JSON content of a task's items. If the texts are few, only of those that hold one of them."""
    few = list(texts) if len(texts) <= _FEW_TEXTS else []
    naming = " OR ".join("instr(content, ?)" for _ in few) or "1"
    return workspace._db.execute(f"SELECT position, content FROM items WHERE task = ? AND ({naming})", (task, *few))


def set_known(workspace: Workspace, task: str, item_id: str, answers: dict[str, Any] | None) -> None:
    known = None if answers is None else dump(answers)
    workspace._db.execute("UPDATE items SET known = ? WHERE task = ? AND item_id = ?", (known, task, item_id))


def check_items(workspace: Workspace, task: str) -> list[tuple[Item, dict[str, Any]]]:
    """The live items with known answers, and those answers."""
    query = """SELECT item_id, content, known FROM items INDEXED BY check_items
               WHERE task = ? AND known IS NOT NULL AND NOT retired AND withdrawn IS NULL"""
    rows = workspace._db.execute(query, (task,))
    return [(Item(item_id, orjson.loads(content)), orjson.loads(known)) for item_id, content, known in rows]


def built_on(workspace: Workspace, task: str, item_id: str) -> list[tuple[str, str, bool]]:
    """The task and id of each item that was built on this one's answers, and whether it is live."""
    query = "SELECT task, item_id, retired FROM items WHERE ground_task = ? AND ground_item = ?"
    return [(other, built, not retired) for other, built, retired in workspace._db.execute(query, (task, item_id))]


def is_built_on(workspace: Workspace, task: str) -> bool:
    """Whether another task has items that were built on this one's answers."""
    return workspace._db.execute("SELECT 1 FROM items WHERE ground_task = ?", (task,)).fetchone() is not None


def set_live(workspace: Workspace, task: str, item_id: str, live: bool) -> None:
    workspace._db.execute("UPDATE items SET retired = ? WHERE task = ? AND item_id = ?", (not live, task, item_id))


def retired_work(workspace: Workspace) -> dict[str, Retired]:
    """By task: its retired items, and the votes that they had."""
    rows = workspace._db.execute(
        """SELECT task, count(*), sum((
               SELECT count(*) FROM counted AS c WHERE c.position = i.position AND role = 'vote'))
           FROM items AS i INDEXED BY retired_items WHERE retired GROUP BY task"""
    )
    return {task: Retired(count, votes) for task, count, votes in rows}


def unvoted_items(workspace: Workspace) -> list[int]:
    """The positions of the items that serve only as a check or for training."""
    return [position for (position,) in workspace._db.execute("SELECT position FROM items WHERE purpose != 'vote'")]
