"""The manager's voids. Each is a record of its own, so that undoing one leaves the others standing."""

from collections.abc import Sequence
from typing import NamedTuple

from corpus_builder.records import MANAGER
from corpus_builder.workspace.database import tuples
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.withdrawals import follow_voids


class Scope(NamedTuple):
    """The work that a void names. None stands for all."""

    task: str | None
    batch: int | None
    annotator: str | None

    def covers(self, other: "Scope") -> bool:
        return all(mine in (None, theirs) for mine, theirs in zip(self, other, strict=True))


class Void(NamedTuple):
    scope: Scope
    reason: str
    standing: bool

    @property
    def can_be_undone(self) -> bool:
        return self.scope.batch is not None or self.scope.annotator is not None


_IN_SCOPE = f"""annotator != '{MANAGER}' AND task = coalesce(:task, task) AND batch = coalesce(:batch, batch)
    AND annotator = coalesce(:annotator, annotator)"""


def voids(workspace: Workspace) -> dict[int, Void]:
    """Every void by its id, oldest first."""
    rows = workspace._db.execute("SELECT void_id, reason, standing, task, batch, annotator FROM voids ORDER BY 1")
    return {number: Void(Scope(*scope), reason, bool(standing)) for number, reason, standing, *scope in rows}


def _in_scope(workspace: Workspace, scope: Scope, condition: str, **values: str) -> list[int]:
    packets = f"SELECT task, annotator, batch FROM assignment_totals WHERE {_IN_SCOPE}"
    query = f"SELECT assignment FROM assignments AS a WHERE (task, annotator, batch) IN ({packets}) AND {condition}"
    return [number for (number,) in tuples(workspace._db, query, scope._asdict() | values)]


def would_void(workspace: Workspace, scope: Scope) -> list[int]:
    """The assignments in a scope that are not void yet."""
    return _in_scope(workspace, scope, "void IS NULL")


def would_lift(workspace: Workspace, scope: Scope) -> list[int]:
    """The assignments that `lift_void` would leave without a void."""
    other = """SELECT 1 FROM voided AS v
               WHERE v.assignment_id = a.assignment_id AND +void_id NOT IN (SELECT value FROM json_each(:lifted))"""
    lifted = dump(list(_to_lift(workspace, scope)))
    return _in_scope(workspace, scope, f"void IS NOT NULL AND NOT EXISTS ({other})", lifted=lifted)


def record_void(workspace: Workspace, scope: Scope, reason: str) -> int | None:
    """Store a void that covers no assignment yet, and return its id. The person's flags follow it."""
    made = workspace._db.execute("INSERT INTO voids VALUES (NULL, ?, ?, ?, ?, 1, 1)", (*scope, reason)).lastrowid
    if scope.annotator:
        follow_voids(workspace, scope.annotator)
    return made


def add_void(workspace: Workspace, scope: Scope, reason: str) -> int:
    """Void the assignments that are in the scope now. Returns how many of them were not void before."""
    db, values = workspace._db, {**scope._asdict(), "reason": reason, "id": record_void(workspace, scope, reason)}
    db.execute(f"INSERT INTO voided SELECT assignment_id, :id FROM assignments WHERE {_IN_SCOPE}", values)
    return db.execute(f"UPDATE assignments SET void = :reason WHERE void IS NULL AND {_IN_SCOPE}", values).rowcount


def void_for_good(workspace: Workspace, task: str, assignment_ids: Sequence[str], reason: str) -> None:
    """Void single assignments of a task. No scope names them, so no undoing reaches them."""
    db, listed = workspace._db, dump(assignment_ids)
    made = record_void(workspace, Scope(task, None, None), reason)
    db.execute("INSERT INTO voided SELECT value, ? FROM json_each(?)", (made, listed))
    query = "UPDATE assignments SET void = ? WHERE void IS NULL AND assignment_id IN (SELECT value FROM json_each(?))"
    db.execute(query, (reason, listed))


def _to_lift(workspace: Workspace, scope: Scope) -> dict[int, Void]:
    """The voids that were made with this very scope. If none ever was, those that lie within it or around it."""
    known = {number: void for number, void in voids(workspace).items() if void.can_be_undone}
    return {number: void for number, void in known.items() if void.scope == scope} or {
        number: void for number, void in known.items() if scope.covers(void.scope) or void.scope.covers(scope)
    }


def end_voids(workspace: Workspace, scope: Scope) -> None:
    """Note which voids no longer stand, once this scope is lifted. The person's flags follow, but no assignment."""
    ended = [(number,) for number, void in _to_lift(workspace, scope).items() if scope.covers(void.scope)]
    workspace._db.executemany("UPDATE voids SET standing = 0 WHERE void_id = ?", ended)
    if scope.annotator:
        follow_voids(workspace, scope.annotator)


def lift_void(workspace: Workspace, scope: Scope) -> int:
    """Undo the voids of this scope. Returns how many assignments count again.

    Work that others have redone meanwhile stays excluded, and so stays disclosed.
    """
    db, values = workspace._db, scope._asdict()
    for number in _to_lift(workspace, scope):
        db.execute(
            f"""DELETE FROM voided WHERE void_id = :id
                AND assignment_id IN (SELECT assignment_id FROM assignments WHERE {_IN_SCOPE})""",
            {**values, "id": number},
        )
    end_voids(workspace, scope)
    oldest = """(SELECT reason FROM voided AS v JOIN voids USING (void_id)
                 WHERE v.assignment_id = assignments.assignment_id ORDER BY void_id)"""
    changed = db.execute(
        f"""UPDATE assignments SET void = {oldest}, lifted_void = void
            WHERE void IS NOT NULL AND void IS NOT {oldest} AND {_IN_SCOPE} RETURNING assignment""",
        values,
    ).fetchall()
    counts = """SELECT EXISTS (SELECT 1 FROM counted WHERE assignment = ?1)
                    OR EXISTS (SELECT 1 FROM owed WHERE assignment = ?1)"""
    return sum(db.execute(counts, (assignment,)).fetchone()[0] for (assignment,) in changed)


def count_redone(workspace: Workspace) -> int:
    """How many answered assignments are void no longer, and yet do not count, since others have their seats."""
    query = """SELECT count(*) FROM assignments AS a
               WHERE lifted_void IS NOT NULL AND void IS NULL AND state = 'done'
                 AND NOT EXISTS (SELECT 1 FROM counted WHERE assignment = a.assignment)"""
    return int(workspace._db.execute(query).fetchone()[0])
