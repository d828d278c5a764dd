"""Correcting a cell of an item that has gone out. Its earlier assignments keep what they showed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from corpus_builder.workspace.assignments import Assignment
from corpus_builder.workspace.decisions import mark_stale
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump, position_of
from corpus_builder.workspace.views import shown_part

CORRECTED = "the item was corrected"  # the reason of work that is voided or recalled for that
# Of an assignment `a`. Work that the manager had voided before the correction keeps that cause.
IS_ASKED_AGAIN = f"""(a.void IS '{CORRECTED}'
    AND EXISTS (SELECT 1 FROM outdated_assignments AS o WHERE o.assignment = a.assignment AND o.asked_again))"""


class Corrections(NamedTuple):
    """What became of a task's votes that were given before their item was corrected."""

    kept_votes: int
    kept_items: int
    asked_again: int  # items


def correct_content(
    workspace: Workspace, task: str, item_id: str, content: dict[str, Any], earlier: Sequence[Assignment], void: bool
) -> None:
    """Give an item new content. `void` tells whether its `earlier` assignments are voided for that."""
    db = workspace._db
    position = position_of(workspace, task, item_id)
    db.execute("UPDATE items SET content = ? WHERE position = ?", (dump(content), position))
    mark_stale(workspace, [position])
    for one in earlier:
        db.execute("UPDATE assignments SET shown = ? WHERE assignment = ?", (shown_part(one.view, content), one.number))
        query = """INSERT INTO outdated_assignments VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET asked_again = max(asked_again, ?2)"""
        db.execute(query, (one.number, void))


def forget_answers_about(workspace: Workspace, task: str, ids: Sequence[str]) -> None:
    """Drop what models said of these items, and the known answers of those that are voted on."""
    chosen, values = "task = ? AND item_id IN (SELECT value FROM json_each(?))", (task, dump(ids))
    workspace._db.execute(f"DELETE FROM predictions WHERE {chosen}", values)
    workspace._db.execute(f"UPDATE items SET known = NULL WHERE {chosen} AND purpose = 'vote'", values)


def asked_again(workspace: Workspace, task: str) -> Counter[str]:
    """How many of each person's assignments are void only because their item was corrected."""
    query = f"""SELECT annotator, count(*) FROM outdated_assignments CROSS JOIN assignments AS a USING (assignment)
                WHERE task = ? AND {IS_ASKED_AGAIN} GROUP BY 1"""
    return Counter(dict(workspace._db.execute(query, (task,)).fetchall()))


def count_corrections(workspace: Workspace, task: str) -> Corrections:
    row = workspace._db.execute(
        """SELECT count(*) FILTER (WHERE counts), count(DISTINCT position) FILTER (WHERE counts),
                  count(DISTINCT position) FILTER (WHERE asked_again AND NOT counts)
           FROM (SELECT position, asked_again, EXISTS (SELECT 1 FROM counted WHERE assignment = a.assignment) AS counts
                 FROM outdated_assignments CROSS JOIN assignments AS a USING (assignment)
                 CROSS JOIN items USING (position)
                 WHERE a.task = ? AND role = 'vote' AND state = 'done' AND NOT retired)""",
        (task,),
    ).fetchone()
    return Corrections(*row)
