"""The answers from which decisions are derived, and the cache of what they came to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from corpus_builder.records import DecisionStatus
from corpus_builder.workspace.database import tuples
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import HELD_SEATS, dump


class Ballot(msgspec.Struct, array_like=True):
    """One person's answers about one item."""

    assignment_id: str
    annotator: str
    role: str
    seat: int
    answers: dict[str, Any]
    origin: str
    accepted: bool  # its problems, if any, were waived
    shown: str | None  # JSON, of an audit alone
    problems: list[str] = msgspec.field(default_factory=list)


_read_ballots = msgspec.json.Decoder(list[Ballot], strict=False).decode


class JudgedItem(NamedTuple):
    """An item with the answers that count."""

    position: int
    item_id: str
    content: str  # JSON
    wanted: int | None
    held_seats: int
    rule: str | None
    overlap: int
    withdrawn: str | None  # a `Withdrawal`
    predicted: str | None  # JSON
    cached_status: str | None
    cached_labels: str  # JSON
    cached_adjudicated: bool | None
    counted: str  # JSON, for `ballots`

    def ballots(self) -> list[Ballot]:
        return _read_ballots(self.counted)


class Cached(NamedTuple):
    """What `decisions` holds of an item. Its schema explains the fields."""

    status: str
    labels: str  # JSON
    adjudicated: bool
    by_model: bool
    vacant: bool
    differ: bool
    audit: bool | None
    estimate: str | None  # JSON


class Tally(NamedTuple):
    """So many items with one status, of which so many were adjudicated, or have a vacant seat."""

    status: DecisionStatus
    items: int
    adjudicated: int
    vacant: int


_LISTED = "IN (SELECT value FROM json_each(:positions))"


def judged_items(
    workspace: Workspace, task: str, model: str | None, positions: Sequence[int] | None
) -> Iterator[JudgedItem]:
    """The live items of the corpus in the order of intake, or only those at these positions."""
    predicted = """(SELECT answers FROM predictions AS p
        WHERE p.task = :task AND model = :model AND p.item_id = i.item_id)"""
    ballots = """(
        SELECT json_group_array(json_array(
            assignment_id, a.annotator, role, seat, json(answers), origin, accepted, iif(role = 'audit', shown, NULL)))
        FROM counted AS a CROSS JOIN judgements AS j ON j.assignment = a.assignment AND j.state = 'current'
        WHERE a.position = d.position AND role != 'check' AND role != 'training')"""
    rows = tuples(
        workspace._db,
        f"""SELECT d.position, item_id, content, wanted, {HELD_SEATS}, rule, overlap, withdrawn,
                {predicted if model else "NULL"}, d.status, d.labels, d.adjudicated, {ballots}
            FROM decisions AS d CROSS JOIN items AS i ON i.position = d.position
            WHERE {"d.task = :task" if positions is None else f"d.position {_LISTED}"} ORDER BY d.position""",
        {"task": task, "positions": dump(positions), "model": model},
    )
    return map(JudgedItem._make, rows)


def stale_positions(workspace: Workspace, task: str, *, after: int = 0, limit: int = 1) -> list[int]:
    """The first items that must be decided again, since something that bears on them has changed."""
    query = """SELECT position FROM decisions INDEXED BY stale_decisions
               WHERE task = ? AND status IS NULL AND position > ? ORDER BY position LIMIT ?"""
    return [position for (position,) in tuples(workspace._db, query, (task, after, limit))]


def mark_stale(workspace: Workspace, positions: Sequence[int]) -> None:
    query = f"UPDATE decisions SET status = NULL WHERE position {_LISTED}"
    workspace._db.execute(query, {"positions": dump(positions)})


def mark_task_stale(workspace: Workspace, task: str) -> None:
    workspace._db.execute("UPDATE decisions SET status = NULL WHERE task = ? AND status IS NOT NULL", (task,))


def cache(workspace: Workspace, rows: Iterable[tuple[int, Cached]]) -> None:
    """Each comes with its item's position. Most are like many others, and one statement stores all that are alike."""
    positions = defaultdict(list)
    for position, row in rows:
        positions[row].append(position)
    query = """UPDATE OR FAIL decisions SET status = ?, labels = ?, adjudicated = ?, by_model = ?, vacant = ?,
               differ = ?, audit = ?, estimate = ? WHERE position IN (SELECT value FROM json_each(?))"""
    workspace._db.executemany(query, [(*row, dump(alike)) for row, alike in positions.items()])


def cache_unanswered(workspace: Workspace, positions: Sequence[int]) -> list[int]:
    """Items that nobody has answered are incomplete, which needs no deciding. Returns the other positions."""
    done = workspace._db.execute(
        f"""UPDATE decisions SET status = 'incomplete', labels = NULL, adjudicated = 0, by_model = 0, estimate = NULL,
                differ = 0, audit = NULL,
                vacant = (SELECT wanted > {HELD_SEATS} FROM items AS i WHERE i.position = decisions.position)
            WHERE position {_LISTED} AND NOT EXISTS (
                SELECT 1 FROM assignments AS a WHERE a.position = decisions.position AND state = 'done')
              AND (SELECT withdrawn FROM items AS i WHERE i.position = decisions.position) IS NULL
            RETURNING position""",
        {"positions": dump(positions)},
    )
    return sorted(set(positions) - {position for (position,) in done})


def cached_estimates(workspace: Workspace, task: str) -> Iterator[tuple[int, str, str | None]]:
    """The position and id of each item that was decided from answers, and the JSON estimate that went into that."""
    query = """SELECT position, item_id, estimate FROM decisions AS d CROSS JOIN items USING (position)
               WHERE d.task = ? AND status IS NOT NULL AND labels IS NOT NULL"""
    return tuples(workspace._db, query, (task,))


def due_estimates(workspace: Workspace, task: str) -> int:
    """How often a task's votes have changed since its labels were estimated."""
    row = workspace._db.execute("SELECT changes FROM due_estimates WHERE task = ?", (task,)).fetchone()
    return int(row[0]) if row else 0


def add_due_estimates(workspace: Workspace, task: str) -> None:
    query = "INSERT INTO due_estimates (task) VALUES (?) ON CONFLICT DO UPDATE SET changes = changes + 1"
    workspace._db.execute(query, (task,))


def clear_due_estimates(workspace: Workspace, task: str, changes: int) -> None:
    """Note that a task's estimates cover so many changes. If more have come meanwhile, they stay due."""
    workspace._db.execute("DELETE FROM due_estimates WHERE task = ? AND changes = ?", (task, changes))


def cached_decisions(workspace: Workspace, task: str) -> Iterator[tuple[str, str, str | None]]:
    """Each live item's id, its status, and its labels as JSON. Disputed items are only counted, and get no id."""
    query = """SELECT iif(status = 'disputed', '', (SELECT item_id FROM items WHERE position = d.position)),
                   status, labels
               FROM decisions AS d WHERE task = ? ORDER BY position"""
    return tuples(workspace._db, query, (task,))


def labelled_positions(workspace: Workspace, task: str) -> set[int]:
    """Of the items that are kept, or that are disputed and have a label for some question."""
    query = """SELECT json_group_array(position) FROM decisions WHERE task = ? AND (status = 'kept'
                   OR status = 'disputed' AND EXISTS (SELECT 1 FROM json_each(labels) WHERE type != 'null'))"""
    return set(msgspec.json.decode(workspace._db.execute(query, (task,)).fetchone()[0]))


def cached_tallies(workspace: Workspace, task: str) -> list[Tally]:
    query = "SELECT status, count(*), sum(adjudicated), sum(vacant) FROM decisions WHERE task = ? GROUP BY status"
    return [Tally(DecisionStatus(status), *counts) for status, *counts in workspace._db.execute(query, (task,))]
