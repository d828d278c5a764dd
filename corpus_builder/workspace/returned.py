"""The answers that verifiers have sent back."""

from corpus_builder.workspace.folder import Workspace


def add_returned(workspace: Workspace, assignment: int, verifier: str, item_id: str) -> None:
    workspace._db.execute("INSERT INTO returned_answers VALUES (?, ?, ?)", (assignment, verifier, item_id))


def returned_of_seat(workspace: Workspace, position: int, seat: int) -> list[int]:
    """The assignments of one seat whose answers were sent back, and have not been voided since."""
    query = """SELECT assignment FROM assignments CROSS JOIN returned_answers USING (assignment)
               WHERE position = ? AND seat = ? AND void IS NULL"""
    return [number for (number,) in workspace._db.execute(query, (position, seat))]


def returned_for(workspace: Workspace, verifier: str, item_id: str) -> list[int]:
    """The assignments that the verdict on one item has sent back."""
    query = "SELECT assignment FROM returned_answers WHERE verifier = ? AND item_id = ?"
    return [number for (number,) in workspace._db.execute(query, (verifier, item_id))]


def count_returned(workspace: Workspace, verifier: str) -> int:
    return int(
        workspace._db.execute("SELECT count(*) FROM returned_answers WHERE verifier = ?", (verifier,)).fetchone()[0]
    )


def count_with_authors(workspace: Workspace, task: str) -> int:
    """A task's items of which an answer went back, and whose seat has no new one yet."""
    query = """SELECT count(DISTINCT position) FROM returned_answers CROSS JOIN assignments AS a USING (assignment)
               CROSS JOIN decisions AS d USING (position)
               WHERE a.task = ? AND state = 'sent_back' AND void IS NULL AND status IS NOT 'withdrawn' AND NOT EXISTS (
                   SELECT 1 FROM counted AS c WHERE c.position = a.position AND c.role = a.role AND c.seat = a.seat)"""
    return int(workspace._db.execute(query, (task,)).fetchone()[0])


def returnable(workspace: Workspace, task: str, annotator: str, most: int) -> list[int]:
    """The positions of the items on which a person has a vote whose seat has gone back fewer than `most` times."""
    query = """SELECT position FROM counted AS c WHERE task = ? AND annotator = ? AND role = 'vote' AND ? > (
                   SELECT count(*) FROM assignments AS a CROSS JOIN returned_answers USING (assignment)
                   WHERE a.position = c.position AND a.seat = c.seat AND a.void IS NULL)"""
    return [position for (position,) in workspace._db.execute(query, (task, annotator, most))]


def is_on_its_way_back(workspace: Workspace, task: str, annotator: str) -> bool:
    """Whether an answer of this person's was sent back, by anybody, and has yet to be handed out again."""
    query = """SELECT 1 FROM assignment_totals AS t CROSS JOIN assignments AS a USING (task, annotator, batch)
               CROSS JOIN decisions USING (position)
               WHERE t.annotator = ? AND t.task = ? AND t.state = 'sent_back' AND t.assignments
                 AND a.state = 'sent_back' AND void IS NULL AND NOT refilled AND vacant"""
    return workspace._db.execute(query, (annotator, task)).fetchone() is not None
