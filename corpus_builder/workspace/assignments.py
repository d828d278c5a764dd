"""Who was shown what."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from corpus_builder.records import AssignmentState
from corpus_builder.workspace.database import insert_rows, tuples
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.views import view_of


class Assignment(NamedTuple):
    """A row of `assignments`, whose schema explains the fields, with its item's id and content."""

    number: int
    assignment_id: str
    task: str
    position: int
    item_id: str
    annotator: str
    batch: int
    role: str
    seat: int
    state: str
    reason: str | None
    void: str | None
    shown: str  # JSON
    content: str  # JSON

    @property
    def view(self) -> dict[str, Any]:
        return view_of(self.shown, orjson.loads(self.content))

    @property
    def holds_seat(self) -> bool:
        return self.state in (AssignmentState.OPEN, AssignmentState.DONE) and self.void is None


class NewAssignment(NamedTuple):
    assignment_id: str
    position: int
    task: str
    annotator: str
    batch: int
    place: int
    role: str
    seat: int
    shown: str  # JSON


_COLUMNS = """assignment, assignment_id, a.task, position, item_id, annotator, batch, role, seat, state, reason, void,
    shown, content"""
_LISTED = "IN (SELECT value FROM json_each(?))"


def _select(workspace: Workspace, clause: str, *values: Any, source: str = "assignments") -> Iterator[Assignment]:
    query = f"SELECT {_COLUMNS} FROM {source} AS a CROSS JOIN items USING (position) {clause}"
    return map(Assignment._make, tuples(workspace._db, query, values))


def add_assignments(workspace: Workspace, new: Sequence[NewAssignment]) -> None:
    db = workspace._db
    last = db.execute("SELECT ifnull(max(assignment), 0) FROM assignments").fetchone()[0]
    insert_rows(db, "INSERT OR FAIL INTO assignments", NewAssignment._fields, new)
    db.execute(
        """UPDATE assignments SET refilled = 1 WHERE assignment IN (
               SELECT earlier.assignment FROM assignments AS later CROSS JOIN assignments AS earlier
               ON earlier.position = later.position AND earlier.assignment <= :last
               WHERE later.assignment > :last AND later.role NOT IN ('check', 'training')
                 AND earlier.role = later.role AND earlier.seat = later.seat)""",
        {"last": last},
    )


def find_assignment(workspace: Workspace, assignment_id: str) -> Assignment | None:
    return find_assignments(workspace, [assignment_id]).get(assignment_id)


def find_assignments(workspace: Workspace, ids: Iterable[str]) -> dict[str, Assignment]:
    return {one.assignment_id: one for one in _select(workspace, f"WHERE assignment_id {_LISTED}", dump(list(ids)))}


def holders_of(workspace: Workspace, ids: Iterable[str]) -> list[tuple[int, str] | tuple[None, None]]:
    """The number and the annotator of each of these assignments in turn, or None twice if there is no such one."""
    query = "SELECT assignment, annotator FROM json_each(?) LEFT JOIN assignments ON assignment_id = value"
    return tuples(workspace._db, query, (dump(list(ids)),)).fetchall()


def numbered(workspace: Workspace, numbers: Iterable[int]) -> list[Assignment]:
    return list(_select(workspace, f"WHERE assignment {_LISTED}", dump(list(numbers))))


def with_views(workspace: Workspace, numbers: Iterable[int]) -> Iterator[tuple[Assignment, dict[str, Any]]]:
    """As `numbered`, each with its view. Neighbours share their item's content, so a view must not be changed."""
    content_of = lru_cache(maxsize=1)(orjson.loads)
    return ((one, view_of(one.shown, content_of(one.content))) for one in numbered(workspace, numbers))


def of_item(workspace: Workspace, task: str, item_id: str) -> list[Assignment]:
    clause = """WHERE position = (SELECT position FROM items WHERE task = ? AND item_id = ?)
                ORDER BY role, seat, batch, annotator"""
    return list(_select(workspace, clause, task, item_id))


def of_person(workspace: Workspace, task: str, annotator: str) -> list[Assignment]:
    return list(_select(workspace, "WHERE a.task = ? AND annotator = ? ORDER BY batch, place", task, annotator))


def owed_in(workspace: Workspace, task: str, batch: int, annotator: str) -> Iterator[Assignment]:
    """What one person should still answer of one batch, in the order to show it."""
    clause = "WHERE a.task = ? AND batch = ? AND annotator = ? ORDER BY place"
    return _select(workspace, clause, task, batch, annotator, source="owed")


def shown_in(workspace: Workspace, task: str, batch: int, annotator: str) -> Iterator[tuple[str, str, str, str]]:
    """As `owed_in`, but only `assignment_id`, `item_id`, `shown` and `content`, which is faster."""
    query = """SELECT assignment_id, item_id, shown, content FROM owed AS a CROSS JOIN items USING (position)
               WHERE a.task = ? AND batch = ? AND annotator = ? ORDER BY place"""
    return tuples(workspace._db, query, (task, batch, annotator))


def next_owed(workspace: Workspace, annotator: str, *, limit: int = -1, task: str | None = None) -> list[Assignment]:
    """What a person should answer next, of one task or of any, in the order to show it."""
    if task is None:
        clause = "WHERE annotator = ? ORDER BY a.task, batch, place LIMIT ?"
        return list(_select(workspace, clause, annotator, limit, source="owed"))
    clause = "WHERE annotator = ? AND a.task = ? ORDER BY batch, place LIMIT ?"
    return list(_select(workspace, clause, annotator, task, limit, source="owed"))


def owed_on(workspace: Workspace, positions: Iterable[int]) -> list[Assignment]:
    """What anybody should still answer about these items."""
    return list(_select(workspace, f"WHERE a.position {_LISTED}", dump(list(positions)), source="owed"))


def sent_back(workspace: Workspace, task: str) -> list[Assignment]:
    return list(_select(workspace, "WHERE a.task = ? AND state = 'sent_back' AND void IS NULL", task))


def all_assignments(workspace: Workspace) -> Iterator[Assignment]:
    return _select(workspace, "ORDER BY a.task, batch, annotator, place")


def closed_ids(workspace: Workspace, task: str, batch: int, annotator: str) -> set[str]:
    """One person's assignments of one batch that have no answer and are not owed."""
    query = """SELECT assignment_id FROM assignments INDEXED BY closed_assignments
               WHERE task = :task AND batch = :batch AND annotator = :annotator
                 AND (state = 'handed_over' OR state = 'recalled' OR (state = 'open' AND void IS NOT NULL))
               UNION SELECT assignment_id FROM items AS i INDEXED BY retired_items
               CROSS JOIN assignments INDEXED BY assignments_by_item USING (position)
               WHERE retired AND i.task = :task AND batch = :batch AND annotator = :annotator AND state = 'open'"""
    return {row[0] for row in workspace._db.execute(query, {"task": task, "batch": batch, "annotator": annotator})}


def loads(workspace: Workspace, task: str, role: str) -> Counter[str]:
    query = "SELECT annotator, count(*) FROM assignments WHERE task = ? AND role = ? AND void IS NULL GROUP BY 1"
    return Counter(dict(workspace._db.execute(query, (task, role)).fetchall()))


def held_seats(workspace: Workspace, task: str, role: str) -> Iterator[tuple[str, str]]:
    """The item and the annotator of each assignment that is open or done."""
    query = """SELECT item_id, annotator FROM assignments AS a CROSS JOIN items USING (position)
               WHERE a.task = ? AND role = ? AND state IN ('open', 'done') AND void IS NULL"""
    return tuples(workspace._db, query, (task, role))


def last_and_own(workspace: Workspace, task: str, batch: int, name: str) -> tuple[str | None, list[tuple[int, str]]]:
    """The item that ends a person's work before a batch, and the number and item of all that they have in it."""
    own = "FROM assignments AS a CROSS JOIN items USING (position) WHERE a.task = ? AND annotator = ? AND batch"
    values = task, name, batch
    query = f"SELECT item_id {own} < ? AND state IN ('open', 'done') ORDER BY batch DESC, place DESC LIMIT 1"
    (last,) = workspace._db.execute(query, values).fetchone() or [None]
    return last, list(tuples(workspace._db, f"SELECT assignment, item_id {own} = ? ORDER BY item_id", values))


def set_order(workspace: Workspace, numbers: Sequence[int]) -> None:
    """Of one person's part of a batch."""
    workspace._db.executemany("UPDATE assignments SET place = ? WHERE assignment = ?", enumerate(numbers))


def overlaps(workspace: Workspace, task: str) -> defaultdict[str, Counter[str]]:
    """How many items each annotator shares with each other one."""
    rows = workspace._db.execute(
        """SELECT a.annotator, b.annotator, count(*)
           FROM assignments AS a CROSS JOIN assignments AS b USING (position, role)
           WHERE a.task = ? AND role = 'vote' AND a.annotator != b.annotator AND a.void IS NULL AND b.void IS NULL
           GROUP BY 1, 2""",
        (task,),
    )
    shared: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for first, second, count in rows:
        shared[first][second] = count
    return shared


def positions_in_role(workspace: Workspace, task: str, role: str) -> set[int]:
    query = "SELECT position FROM assignments WHERE role = ? AND +task = ?"
    return {position for (position,) in workspace._db.execute(query, (role, task))}


def mark_done(workspace: Workspace, numbers: Iterable[int]) -> None:
    query = f"UPDATE OR FAIL assignments SET state = 'done', reason = NULL WHERE assignment {_LISTED}"
    workspace._db.execute(query, (dump(list(numbers)),))


def set_state(workspace: Workspace, assignment_id: str, state: AssignmentState, reason: str | None = None) -> None:
    query = "UPDATE assignments SET state = ?, reason = ? WHERE assignment_id = ?"
    workspace._db.execute(query, (state, reason, assignment_id))


def open_numbers(workspace: Workspace, annotator: str) -> list[int]:
    query = "SELECT assignment FROM assignments WHERE annotator = ? AND state = 'open' AND void IS NULL"
    return [number for (number,) in tuples(workspace._db, query, (annotator,))]


def hand_over_open(workspace: Workspace, annotator: str, reason: str) -> int:
    query = "UPDATE assignments SET state = 'handed_over', reason = ? WHERE annotator = ? AND state = 'open'"
    return workspace._db.execute(query, (reason, annotator)).rowcount


def delete_assignments(workspace: Workspace, numbers: Iterable[int]) -> None:
    """Remove assignments, with all that was entered for them."""
    listed = (dump(list(numbers)),)
    for table in ("entries", "drafts", "flags", "voided"):
        ids = f"SELECT assignment_id FROM assignments WHERE assignment {_LISTED}"
        workspace._db.execute(f"DELETE FROM {table} WHERE assignment_id IN ({ids})", listed)
    for table in ("outdated_assignments", "returned_answers", "judgements", "assignments"):
        workspace._db.execute(f"DELETE FROM {table} WHERE assignment {_LISTED}", listed)


def move_open_work(workspace: Workspace, task: str, batch: int) -> int:
    """Put named annotators' open work into a later batch, whose page it then has. Returns how much."""
    query = """UPDATE assignments SET batch = ?2, state = state  -- naming the state keeps the totals in step
               WHERE task = ?1 AND batch < ?2 AND state = 'open' AND void IS NULL
                 AND annotator NOT IN (SELECT name FROM participants)"""
    return workspace._db.execute(query, (task, batch)).rowcount
