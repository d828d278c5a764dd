"""Studies, the people who join them, and the work that they claim."""

import secrets
import sqlite3
from enum import StrEnum, auto
from typing import NamedTuple

from corpus_builder.workspace.assignments import Assignment, next_owed, of_person
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import HELD_SEATS


class Stage(StrEnum):
    TRAINING = auto()
    WORKING = auto()
    FINISHED = auto()
    SCREENED_OUT = auto()
    STOPPED = auto()  # having flagged more items than they answered
    RETURNED = auto()  # their submission on Prolific
    REMOVED = auto()  # by the manager's void or hand-over, or by a rejection on Prolific


class SubmissionStatus(StrEnum):
    """Where a submission stands on Prolific."""

    RESERVED = auto()
    ACTIVE = auto()
    TIMED_OUT = auto()
    AWAITING_REVIEW = auto()
    APPROVED = auto()
    PARTIALLY_APPROVED = auto()
    SCREENED_OUT = auto()
    RETURNED = auto()
    REJECTED = auto()


# The statuses that void a participant's work, and the reasons of those voids.
UNPAID_REASONS = {
    SubmissionStatus.RETURNED: "returned the submission on Prolific",
    SubmissionStatus.REJECTED: "was rejected on Prolific",
}
_PLACE_FREED = (*UNPAID_REASONS, SubmissionStatus.TIMED_OUT, SubmissionStatus.SCREENED_OUT)


class Participant(NamedTuple):
    """A row of `participants`, whose schema explains the fields."""

    name: str
    task: str
    participant_id: str
    session_id: str
    stage: Stage
    away: bool
    claimed_at: float
    consented_at: str
    study_id: str | None = None
    status: SubmissionStatus | None = None
    browser: str | None = None

    @property
    def stage_shown(self) -> str:
        return "away" if self.away else self.stage.value

    @property
    def has_ended(self) -> bool:
        return self.stage not in (Stage.TRAINING, Stage.WORKING)

    @property
    def is_present(self) -> bool:
        return not (self.has_ended or self.away)


class Occupancy(NamedTuple):
    """How many of a study's participants hold a place, are present, and are present in training."""

    places: int
    present: int
    training: int


class Trouble(NamedTuple):
    """A row of `study_troubles`, whose schema explains the fields."""

    task: str
    step: str
    cause: str
    since: str
    times: int


_PRESENT = "stage IN ('training', 'working') AND NOT away"
_REMOVED = """(name IN (SELECT annotator FROM voids WHERE standing AND annotator IS NOT NULL)
    OR name IN (SELECT name FROM annotators WHERE left_reason IS NOT NULL))"""
_COLUMNS = ", ".join(Participant._fields)


def studies(workspace: Workspace) -> dict[str, str]:
    """Each study's key, by its task."""
    return dict(workspace._db.execute("SELECT task, key FROM studies").fetchall())


def add_study(workspace: Workspace, task: str) -> None:
    workspace._db.execute("INSERT OR IGNORE INTO studies VALUES (?, ?)", (task, secrets.token_hex(16)))


def participants(workspace: Workspace, **having: str) -> list[Participant]:
    """Everybody with these values, such as a `task`, in the order of joining."""
    wanted = "".join(f" AND {column} = :{column}" for column in Participant._fields if column in having)
    rows = workspace._db.execute(f"SELECT {_COLUMNS} FROM participants WHERE 1{wanted} ORDER BY rowid", having)
    return list(map(_participant, rows))


def _participant(row: sqlite3.Row) -> Participant:
    status = SubmissionStatus(row["status"]) if row["status"] else None
    return Participant._make(row)._replace(stage=Stage(row["stage"]), away=bool(row["away"]), status=status)


def present(workspace: Workspace, task: str, claimed_before: float) -> list[Participant]:
    """Those at work who last got some before this Unix time, or whom the manager has since voided or handed over."""
    query = f"""SELECT {_COLUMNS} FROM participants WHERE task = ? AND {_PRESENT} AND (claimed_at < ? OR {_REMOVED})"""
    return list(map(_participant, workspace._db.execute(query, (task, claimed_before))))


def is_removed(workspace: Workspace, person: Participant) -> bool:
    """Whether the manager has voided any of their work, or handed it over."""
    query = f"SELECT {_REMOVED} FROM participants WHERE name = ?"
    return bool(workspace._db.execute(query, (person.name,)).fetchone()[0])


def occupancy(workspace: Workspace, task: str) -> Occupancy:
    """A place is free again when Prolific offers it to somebody else."""
    query = f"""SELECT total(status IS NULL OR status NOT IN ({", ".join("?" * len(_PLACE_FREED))})),
                       total({_PRESENT}), total(stage = 'training' AND NOT away) FROM participants WHERE task = ?"""
    return Occupancy._make(map(int, workspace._db.execute(query, (*_PLACE_FREED, task)).fetchone()))


def free_name(workspace: Workspace) -> str:
    """The next name of the form crowd-0007 that nobody has, in any letter case."""
    number = workspace._db.execute(
        "SELECT count(*) + (SELECT count(*) FROM erasures) + 1 FROM participants"
    ).fetchone()[0]
    taken = "SELECT 1 FROM annotators WHERE name = ? COLLATE NOCASE"
    while workspace._db.execute(taken, (name := f"crowd-{number:04d}",)).fetchone():
        number += 1
    return name


def find_participant(workspace: Workspace, **having: str) -> Participant | None:
    return next(iter(participants(workspace, **having)), None)


def participant_names(workspace: Workspace) -> set[str]:
    return {name for (name,) in workspace._db.execute("SELECT name FROM participants")}


def add_participant(workspace: Workspace, person: Participant, consent: str) -> None:
    marks = ", ".join("?" * len(person))
    workspace._db.execute(f"INSERT INTO participants ({_COLUMNS}, consent) VALUES ({marks}, ?)", (*person, consent))


def save_participant(workspace: Workspace, person: Participant) -> Participant:
    query = """UPDATE participants SET stage = :stage, away = :away, claimed_at = :claimed_at, study_id = :study_id,
               status = :status WHERE name = :name"""
    workspace._db.execute(query, person._asdict())
    return person


def renew_claims(workspace: Workspace, task: str, now: float) -> None:
    workspace._db.execute(f"UPDATE participants SET claimed_at = ? WHERE task = ? AND {_PRESENT}", (now, task))


def work_of(workspace: Workspace, person: Participant) -> list[Assignment]:
    return of_person(workspace, person.task, person.name)


def owed_by(workspace: Workspace, person: Participant) -> list[Assignment]:
    return next_owed(workspace, person.name, task=person.task)


def last_active(workspace: Workspace, person: Participant) -> float:
    """The Unix time of their last claim or answer."""
    query = """SELECT (max(julianday(time)) - julianday('1970-01-01')) * 86400
               FROM judgements WHERE task = :task AND annotator = :name"""
    return max(workspace._db.execute(query, person._asdict()).fetchone()[0] or 0.0, person.claimed_at)


def take_back(workspace: Workspace, person: Participant) -> None:
    """Open their abandoned work again, except for seats that have gone to others or are no longer wanted."""
    workspace._db.execute(
        f"""UPDATE assignments SET state = 'open' WHERE assignment IN (
                SELECT assignment FROM assignments AS a CROSS JOIN items AS i USING (position)
                WHERE a.task = :task AND annotator = :name AND state = 'abandoned'
                  AND (role != 'vote' OR wanted > {HELD_SEATS} AND NOT EXISTS (
                    SELECT 1 FROM assignments AS o WHERE o.position = a.position AND o.role = 'vote'
                        AND o.seat = a.seat AND o.state IN ('open', 'done') AND o.void IS NULL)))""",
        person._asdict(),
    )


def vacant_seats(workspace: Workspace, task: str, most_items: int = -1) -> int:
    """The votes that wait to be handed out, on no more than so many items. The decisions must be reconciled."""
    wanted = """iif(EXISTS (SELECT 1 FROM items WHERE task = ?1 AND rule IS NOT NULL),  -- else no item's row is read
        (SELECT wanted FROM items WHERE position = i.position), (SELECT raters FROM tasks WHERE task = ?1))"""
    query = f"""SELECT total({wanted} - {HELD_SEATS})
                FROM (SELECT position, 'vote' AS purpose FROM decisions WHERE task = ?1 AND vacant LIMIT ?2) AS i"""
    return int(workspace._db.execute(query, (task, most_items)).fetchone()[0])


def has_open_votes(workspace: Workspace, task: str) -> bool:
    """Whether anybody still owes a vote, whose seat may come free or call for another."""
    return workspace._db.execute("SELECT 1 FROM owed WHERE task = ? AND role = 'vote'", (task,)).fetchone() is not None


def known_but_unfinished(workspace: Workspace, task: str) -> set[str]:
    """The items with known answers that still lack votes of their own."""
    query = """SELECT item_id FROM items AS i INDEXED BY check_items CROSS JOIN decisions USING (position)
               WHERE i.task = ? AND known IS NOT NULL AND ifnull(status, 'incomplete') = 'incomplete'"""
    return {item_id for (item_id,) in workspace._db.execute(query, (task,))}


def troubles(workspace: Workspace, task: str) -> list[Trouble]:
    query = f"SELECT {', '.join(Trouble._fields)} FROM study_troubles WHERE task = ? ORDER BY since"
    return list(map(Trouble._make, workspace._db.execute(query, (task,))))


def add_trouble(workspace: Workspace, task: str, step: str, cause: str) -> bool:
    """Count one more failure, and tell whether it is the first of its kind."""
    query = """INSERT INTO study_troubles VALUES (?, ?, ?, strftime('%Y-%m-%d %H:%M', 'now'), 1)
               ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"""
    return bool(workspace._db.execute(query, (task, step, cause)).fetchall()[0][0] == 1)


def clear_troubles(workspace: Workspace, task: str, step: str) -> None:
    workspace._db.execute("DELETE FROM study_troubles WHERE task = ? AND step = ?", (task, step))
