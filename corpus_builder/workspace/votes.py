"""The judgements that count, and those that a void keeps from counting."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from corpus_builder.records import MANAGER
from corpus_builder.workspace.corrections import IS_ASKED_AGAIN
from corpus_builder.workspace.database import tuples
from corpus_builder.workspace.folder import Workspace

Cause = Literal["void", "correction", "either"]  # why an answer is excluded
UNDER_NO_RULE = -1  # the `overlap_seat` of an item that was taken up to get all its votes


class CountedRows(NamedTuple):
    """The columns of some rows of `counted_judgements`."""

    item_id: Sequence[str]
    annotator: Sequence[str]
    answers: Sequence[str]  # JSON, by question
    seconds: Sequence[float | None]
    batch: Sequence[int]
    role: Sequence[str]
    origin: Sequence[str]
    shown: Sequence[str]  # JSON, for `view_of`
    wanted: Sequence[int | None]  # the votes that the item needs
    overlap_seat: Sequence[int | None]  # None beyond the overlap
    content: Sequence[str]  # JSON


class Voided(NamedTuple):
    question: str
    role: str
    annotators: int
    judgements: int


# A void that is undone leaves an answer excluded, if its seat has been answered again meanwhile.
_IS_COUNTED = "EXISTS (SELECT 1 FROM counted AS c WHERE c.assignment = a.assignment)"
_WAS_VOIDED = "coalesce(void, lifted_void) IS NOT NULL"
_EXCLUDED_BY = {"void": f"{_WAS_VOIDED} AND NOT {IS_ASKED_AGAIN}", "correction": IS_ASKED_AGAIN, "either": _WAS_VOIDED}


def counted_judgements(
    workspace: Workspace, task: str, roles: Sequence[str], *, despite: Cause | None = None
) -> Iterator[tuple[Any, ...]]:
    """Current answers that count, or would but for one cause, for live items, item by item."""
    source = "counted"
    if despite:
        source = f"(SELECT * FROM assignments AS a WHERE state = 'done' AND ({_EXCLUDED_BY[despite]} OR {_IS_COUNTED}))"
    return tuples(
        workspace._db,
        f"""SELECT i.item_id, a.annotator, answers, seconds, batch, role, origin, shown, wanted,
                CASE WHEN rule IS NULL THEN {UNDER_NO_RULE} WHEN overlap THEN seat END, content
            FROM items AS i CROSS JOIN {source} AS a
              ON a.position = i.position
            CROSS JOIN judgements AS j ON j.assignment = a.assignment AND j.state = 'current'
            WHERE i.task = ? AND NOT retired AND +role IN ({", ".join("?" * len(roles))})
            ORDER BY i.position, role DESC, seat, a.annotator""",
        (task, *roles),
    )


def voided_judgements(workspace: Workspace, task: str, cause: Cause) -> list[Voided]:
    """How many current answers about live items this cause has excluded, and how many people gave them."""
    rows = workspace._db.execute(
        f"""SELECT key, role, count(DISTINCT a.annotator), count(*) FROM assignments AS a INDEXED BY voided_assignments
            CROSS JOIN items USING (position)
            CROSS JOIN judgements AS j ON j.assignment = a.assignment AND j.state = 'current'
            CROSS JOIN json_each(answers)
            WHERE a.task = ? AND a.state = 'done' AND {_WAS_VOIDED} AND {_EXCLUDED_BY[cause]}
              AND NOT {_IS_COUNTED} AND NOT retired
            GROUP BY 1, 2""",
        (task,),
    )
    return list(map(Voided._make, rows))


def votes_by_batch(workspace: Workspace, task: str) -> dict[int, int]:
    """How many votes on live items each batch has given."""
    query = """SELECT batch, count(*) FROM items AS i CROSS JOIN counted AS a USING (position)
               WHERE i.task = ? AND role = 'vote' AND NOT retired GROUP BY batch"""
    return dict(workspace._db.execute(query, (task,)).fetchall())


def count_own_rulings(workspace: Workspace, task: str) -> int:
    """How many items have a label that the manager settled. The decisions must be reconciled."""
    query = """SELECT count(*) FROM assignments AS a CROSS JOIN decisions USING (position)
               WHERE a.task = ? AND annotator = ? AND adjudicated"""
    return int(workspace._db.execute(query, (task, MANAGER)).fetchone()[0])


def displaced_adjudications(workspace: Workspace, task: str) -> list[str]:
    """The items that have an adjudication, and that their votes have come to settle without it."""
    query = f"""SELECT item_id FROM assignments AS a INDEXED BY rulings
                CROSS JOIN decisions USING (position) CROSS JOIN items USING (position)
                WHERE a.task = ? AND role = 'adjudication' AND status IN ('kept', 'no_sample') AND NOT adjudicated
                  AND {_IS_COUNTED} ORDER BY position"""
    return [item_id for (item_id,) in workspace._db.execute(query, (task,))]
