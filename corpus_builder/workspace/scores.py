"""A sentence's score, which is that of its best kept candidate, and the batches that were chosen by it."""

from collections.abc import Iterator
from typing import NamedTuple

from corpus_builder.workspace.database import tuples
from corpus_builder.workspace.folder import Workspace

_BEST = "(SELECT max(score) FROM candidates WHERE sentence_id = {} AND status = 'kept')"
_WAITING = """sentences AS s WHERE status = 'ready' AND duplicate_of IS NULL
              AND NOT EXISTS (SELECT 1 FROM items WHERE task = ? AND item_id = s.sentence_id)"""


class BestFirstBatch(NamedTuple):
    """A row of `best_first`, whose schema explains the fields."""

    task: str
    batch: int
    taken: int
    lowest: float


def best_sentences(workspace: Workspace, task: str) -> Iterator[tuple[int, float | None]]:
    """The position and score of each ready sentence that a task has not taken up, the best first."""
    query = f"""
        SELECT position, {_BEST.format("s.sentence_id")} AS score FROM {_WAITING} ORDER BY score DESC, position
    """
    return ((position, score) for position, score in workspace._db.execute(query, (task,)))


def count_waiting(workspace: Workspace, task: str) -> int:
    return int(workspace._db.execute(f"SELECT count(*) FROM {_WAITING}", (task,)).fetchone()[0])


def judged_scores(workspace: Workspace, task: str) -> list[tuple[float, bool]]:
    """The score that each item with all its votes had when it was taken up, and whether it gave a sample."""
    query = """SELECT score, status = 'kept' FROM item_scores CROSS JOIN decisions USING (position)
               WHERE task = ? AND status != 'incomplete'"""
    return [(score, bool(kept)) for score, kept in tuples(workspace._db, query, (task,))]


def count_weak(workspace: Workspace, run: int, weak: float) -> tuple[int, int]:
    """Of the sentences with a score that a run of the crawl worked on: those below `weak`, and all."""
    query = f"""
        SELECT count(*) FILTER (WHERE score < ?), count(score)
        FROM (SELECT {_BEST.format("s.sentence_id")} AS score FROM searches AS s WHERE run = ?)
    """
    below, scored = workspace._db.execute(query, (weak, run)).fetchone()
    return below, scored


def crawl_cut_offs(workspace: Workspace, task: str) -> list[float]:
    """Each `search.min_score` under which a batch's candidates were found."""
    query = """SELECT DISTINCT json_extract(settings, '$.search.min_score') AS least FROM batch_settings
               WHERE task = ? AND least IS NOT NULL ORDER BY least"""
    return [least for (least,) in workspace._db.execute(query, (task,))]


def add_selection(workspace: Workspace, selection: BestFirstBatch) -> None:
    workspace._db.execute("REPLACE INTO best_first VALUES (?, ?, ?, ?)", selection)


def selections(workspace: Workspace, task: str) -> list[BestFirstBatch]:
    query = "SELECT * FROM best_first WHERE task = ? ORDER BY batch"
    return list(map(BestFirstBatch._make, workspace._db.execute(query, (task,))))
