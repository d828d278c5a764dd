"""What the cached decisions say of work that other tasks verify."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from annotation.kinds.base import Question
from corpus_builder.records import DecisionStatus
from corpus_builder.workspace.database import tuples
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump

_LISTED = "IN (SELECT value FROM json_each(:positions))"
_RETURNED = "SELECT position FROM returned_answers CROSS JOIN assignments USING (assignment)"
_VOTES = "(SELECT count(*) FROM counted AS c WHERE c.position = d.position AND role = 'vote')"
# The live items that verifiers have of the item `i`. One that has sent work back stays live whatever is answered next.
_VERDICTS = """FROM items AS v INDEXED BY items_by_ground CROSS JOIN decisions AS w ON w.position = v.position
    WHERE v.ground_task = :task AND v.ground_item = i.item_id AND w.task IN (SELECT value FROM json_each(:verifiers))
      AND v.position NOT IN spent"""


class Alike(NamedTuple):
    positions: list[int]
    labels: dict[str, Any]  # of the first


def cached_verdict(workspace: Workspace, verifier: str, item_id: str) -> DecisionStatus | None:
    """None if the verifying task has no such live item. One that waits to be decided again is incomplete."""
    query = """SELECT ifnull(status, 'incomplete') FROM items AS i CROSS JOIN decisions USING (position)
               WHERE i.task = ? AND item_id = ?"""
    row = workspace._db.execute(query, (verifier, item_id)).fetchone()
    return DecisionStatus(row[0]) if row else None


def alike(
    workspace: Workspace,
    task: str,
    verifiers: Sequence[str],
    shown: Sequence[Question],
    positions: Sequence[int] | None,
) -> Iterator[Alike]:
    """A task's kept items, in groups that have the same verdicts and give their verifiers as much to judge.

    Verifiers are `shown` the labels of some questions. Any class may leave them nothing to see, and of other labels
    it only matters which members are blank. An item stands alone where it matters which answer a verdict is about:
    if the one that was sent back may be the present one again, or if it has several and its labels do not tell.
    """
    paths = {f"path{number}": f'$."{question.name}"' for number, question in enumerate(shown)}
    filled = "(SELECT group_concat(ifnull(value != '', 0)) FROM json_each(d.labels, :{}))"
    forms = ("json_extract(d.labels, :{})" if question.kind.scale(question) else filled for question in shown)
    shapes = "".join(f", {form.format(path)}" for form, path in zip(forms, paths, strict=True))
    has_gaps = any(one.consensus == "all" and (one.when or not one.required) for one in shown)
    values = {"task": task, "verifiers": dump(verifiers), "positions": dump(positions), **paths}
    rows = tuples(
        workspace._db,
        f"""WITH spent AS MATERIALIZED (
                SELECT position FROM returned_answers AS r
                CROSS JOIN items AS v ON v.task = r.verifier AND v.item_id = r.item_id)
            SELECT min(d.position), json_group_array(d.position)
            FROM items AS i CROSS JOIN decisions AS d ON d.position = i.position
            WHERE {"i.task = :task" if positions is None else f"i.position {_LISTED}"} AND d.status = 'kept'
            GROUP BY (SELECT group_concat(w.task || ' ' || ifnull(w.status, '')) {_VERDICTS}), CASE
                WHEN :unclear AND {_VOTES} > 1 THEN d.position
                WHEN d.position IN ({_RETURNED}) AND (:unclear OR (SELECT count(*) {_VERDICTS}) < {_VOTES})
                THEN d.position END, d.adjudicated{shapes}""",
        values | {"unclear": has_gaps or len(verifiers) > 1},
    )
    for first, members in rows.fetchall():
        (labels,) = workspace._db.execute("SELECT labels FROM decisions WHERE position = ?", (first,)).fetchone()
        yield Alike(sorted(orjson.loads(members)), orjson.loads(labels))


def any_incomplete(workspace: Workspace, positions: Sequence[int]) -> bool:
    query = f"SELECT 1 FROM decisions WHERE position {_LISTED} AND ifnull(status, 'incomplete') = 'incomplete'"
    return workspace._db.execute(query, {"positions": dump(positions)}).fetchone() is not None
