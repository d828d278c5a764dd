"""The long table of everything that came back from annotators."""

from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Row
from typing import NamedTuple

from corpus_builder.workspace.folder import Workspace


class Judgement(NamedTuple):
    assignment_id: str
    revision: int
    question: str
    answer: str  # JSON
    state: str
    reason: str | None
    origin: str
    time: str | None
    seconds: float | None
    account: str | None
    annotation: str
    fingerprint: str
    accepted: int = 0


def of_assignment(workspace: Workspace, assignment_id: str) -> list[Judgement]:
    rows = workspace._db.execute("SELECT * FROM judgements WHERE assignment_id = ?", (assignment_id,))
    return list(map(Judgement._make, rows))


def put_judgements(workspace: Workspace, judgements: Iterable[Judgement]) -> None:
    """Add rows, or bring those with the same assignment, revision and question up to date."""
    query = "INSERT OR REPLACE INTO judgements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    workspace._db.executemany(query, judgements)


def accept_problems(workspace: Workspace, assignment_id: str) -> None:
    query = "UPDATE judgements SET accepted = 1 WHERE assignment_id = ? AND state = 'current'"
    workspace._db.execute(query, (assignment_id,))


def usual_accounts(workspace: Workspace) -> dict[str, str]:
    """The account from which most of each annotator's imported answers came."""
    rows = workspace._db.execute(
        """SELECT annotator, account FROM judgements JOIN assignments USING (assignment_id)
           WHERE judgements.state = 'current' AND account IS NOT NULL GROUP BY 1, 2 ORDER BY count(*), 2"""
    )
    return dict(rows.fetchall())


def counted_judgements(workspace: Workspace, task: str, roles: Sequence[str]) -> Iterator[Row]:
    """Current answers that count, for live items, item by item."""
    return workspace._db.execute(
        f"""SELECT i.item_id, question, annotator, answer, seconds, batch, role, origin, view
            FROM items AS i CROSS JOIN counted AS a ON a.task = i.task AND a.item_id = i.item_id
            CROSS JOIN judgements AS j ON j.assignment_id = a.assignment_id AND j.state = 'current'
            WHERE i.task = ? AND NOT retired AND role IN ({", ".join("?" * len(roles))})
            ORDER BY position, role DESC, seat, annotator, question""",
        (task, *roles),
    )


def ballots_by_item(workspace: Workspace, task: str) -> Iterator[Row]:
    """Each live item of the corpus, with a row for each answer of a vote or an adjudication, or else one of nulls."""
    return workspace._db.execute(
        """SELECT i.item_id, content, a.assignment_id, annotator, role, seat, question, answer, origin, accepted
           FROM items AS i
           LEFT JOIN counted AS a ON a.task = i.task AND a.item_id = i.item_id AND role IN ('vote', 'adjudication')
           LEFT JOIN judgements AS j ON j.assignment_id = a.assignment_id AND j.state = 'current'
           WHERE i.task = ? AND purpose = 'vote' AND NOT retired ORDER BY position, role, seat""",
        (task,),
    )


def working_times(workspace: Workspace, task: str) -> Iterator[Row]:
    """Annotator, seconds and origin of each answered assignment, whether or not it still counts."""
    return workspace._db.execute(
        """SELECT annotator, max(seconds), origin FROM assignments JOIN judgements USING (assignment_id)
           WHERE task = ? AND judgements.state = 'current' GROUP BY assignment_id""",
        (task,),
    )


def history(workspace: Workspace) -> Iterator[Row]:
    """Every row, with the one word that says whether it counts."""
    return workspace._db.execute(
        """SELECT a.task, a.item_id, question, annotator, answer, a.assignment_id, revision,
                  CASE WHEN j.state != 'current' THEN j.state WHEN void IS NOT NULL THEN 'void'
                       WHEN retired THEN 'retired' WHEN a.state != 'done' THEN a.state
                       WHEN EXISTS (SELECT 1 FROM counted AS c WHERE c.assignment_id = a.assignment_id) THEN 'current'
                       ELSE 'surplus' END AS state,
                  coalesce(j.reason, void, a.reason) AS reason, role, origin, batch, time, seconds, account
           FROM items AS i CROSS JOIN assignments AS a ON a.task = i.task AND a.item_id = i.item_id
           CROSS JOIN judgements AS j ON j.assignment_id = a.assignment_id
           ORDER BY i.task, position, batch, annotator, revision, question"""
    )
