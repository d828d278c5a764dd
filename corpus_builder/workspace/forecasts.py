"""Counting what a large action would reach. Items that it would treat alike are counted together."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from corpus_builder.records import DecisionStatus
from corpus_builder.workspace.database import tuples
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump

_LISTED = "(SELECT value FROM json_each(:listed))"
_WITHDRAWN = "SELECT position FROM items INDEXED BY items_withdrawn WHERE withdrawn IS NOT NULL"


class ReachedWork(NamedTuple):
    task: str
    annotator: str
    state: str
    is_retired: bool
    assignments: int


class Seated(NamedTuple):
    """An open or answered assignment."""

    role: str
    seat: int
    is_done: bool
    stands: bool  # it is not void
    changes: bool


class ReachedItems(NamedTuple):
    """So many items that are decided alike now, and that have alike work, in the order in which it went out."""

    task: str
    status: DecisionStatus
    adjudicated: bool
    withdrawn: bool
    work: list[Seated]
    items: int


class AlikeItems(NamedTuple):
    """So many items that a pool's people have met in the same way, of which one is named."""

    item_id: str
    seats: int
    items: int


def reached_work(workspace: Workspace, numbers: Sequence[int]) -> list[ReachedWork]:
    query = f"""SELECT task, annotator, state,
                    position IN (SELECT position FROM items INDEXED BY retired_items WHERE retired), count(*)
                FROM assignments WHERE assignment IN {_LISTED} GROUP BY 1, 2, 3, 4"""
    return list(map(ReachedWork._make, tuples(workspace._db, query, {"listed": dump(numbers)})))


def reached_items(workspace: Workspace, numbers: Sequence[int]) -> list[ReachedItems]:
    """The decided items of these assignments. One that was answered a moment ago counts as incomplete."""
    work = f"""SELECT json_group_array(json_array(role, seat, state = 'done', void IS NULL, +assignment IN {_LISTED}))
               FROM assignments WHERE position = d.position AND state IN ('open', 'done')"""
    query = f"""SELECT task, ifnull(status, 'incomplete'), adjudicated, position IN ({_WITHDRAWN}), ({work}), count(*)
                FROM decisions AS d WHERE position IN (SELECT position FROM assignments WHERE assignment IN {_LISTED})
                GROUP BY 1, 2, 3, 4, 5"""
    rows = tuples(workspace._db, query, {"listed": dump(numbers)})
    return [
        ReachedItems(task, DecisionStatus(status), bool(ruled), out, list(map(Seated._make, orjson.loads(work))), size)
        for task, status, ruled, out, work, size in rows
    ]


def alike_items(
    workspace: Workspace,
    task: str,
    positions: Sequence[int],
    role: str,
    pool: Sequence[str],
    *,
    in_full: int | None,
    has_authors: bool,
) -> list[AlikeItems]:
    """Those of these items that are not withdrawn, grouped by all that decides whether the pool can fill their seats.

    Beyond the first `in_full` items, the seats that a raised number of raters has added are left out.
    A person's name matters only where they have met an item twice, or may have written it.
    """
    own = "FROM items WHERE position = chosen.value"
    first = "SELECT position FROM items WHERE task = :task AND purpose = 'vote' AND NOT retired ORDER BY 1 LIMIT :first"
    began_with = "min(wanted, ifnull(began_with, wanted))"
    wanted = "wanted" if in_full is None else f"iif(position IN ({first}), wanted, {began_with})"
    seats = f"(SELECT {wanted} {own})" if role == "vote" else "1"
    authors = f"(SELECT json_extract(content, '$.authors') {own})" if has_authors else "NULL"
    history = """(
        SELECT json_group_array(json_array(
            role, seat, state, void IS NULL, state = 'rejected' AND reason = 'invalid',
            CASE WHEN annotator NOT IN pool THEN 0 WHEN :has_authors OR EXISTS (
                SELECT 1 FROM assignments AS again INDEXED BY assignments_by_item
                WHERE again.position = a.position AND again.assignment != a.assignment AND again.annotator = a.annotator
            ) THEN annotator END))
        FROM assignments AS a INDEXED BY assignments_by_item
        WHERE position = chosen.value AND (role = :role OR annotator IN pool))"""
    rows = tuples(
        workspace._db,
        f"""WITH pool AS MATERIALIZED (SELECT value FROM json_each(:pool)), alike AS (
                SELECT min(value) AS position, {seats} AS seats, {authors}, {history}, count(*) AS size
                FROM json_each(:listed) AS chosen
                WHERE value NOT IN ({_WITHDRAWN})
                GROUP BY 2, 3, 4)
            SELECT item_id, seats, size FROM alike CROSS JOIN items USING (position)""",
        {
            "listed": dump(positions),
            "pool": dump(pool),
            "task": task,
            "role": role,
            "first": in_full,
            "has_authors": has_authors,
        },
    )
    return list(map(AlikeItems._make, rows))


def count_untaken(workspace: Workspace, task: str, item_set: str) -> int:
    """How many ready sentences or added items are neither withdrawn nor taken up by a task."""
    ready = "sentences WHERE" if item_set == "sentence" else "added_items WHERE item_set = :set AND"
    query = f"""SELECT (SELECT count(*) FROM {ready} status = 'ready')
                  - (SELECT count(*) FROM items WHERE task = :task) - (
                    SELECT count(DISTINCT item_id) FROM withdrawn_items AS w WHERE item_set = :set
                      AND NOT EXISTS (SELECT 1 FROM items WHERE task = :task AND item_id = w.item_id))"""
    return max(int(workspace._db.execute(query, {"task": task, "set": item_set}).fetchone()[0]), 0)


def barred_from(workspace: Workspace, task: str, name: str, *, has_authors: bool) -> set[int]:
    """The positions of the items that are withdrawn, or that a person has met or written."""
    query = f"SELECT position FROM assignments WHERE task = :task AND annotator = :name UNION ALL {_WITHDRAWN}"
    if has_authors:
        query += """ UNION ALL SELECT position FROM items WHERE task = :task AND instr(content, json_quote(:name))
                     AND :name IN (SELECT value FROM json_each(content, '$.authors'))"""
    return {position for (position,) in tuples(workspace._db, query, {"task": task, "name": name})}
