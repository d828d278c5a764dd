"""Removing a person from the database for good, and remembering which copies of it hold them."""

import json
import re
import sqlite3
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import orjson

from annotation.errors import UnfinishedError
from corpus_builder.language import text_id
from corpus_builder.workspace.assignments import delete_assignments
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump, position_of

ERASED = "(erased)"  # stands where a name stood
CopyKind = Literal["backup", "release"]
_NAMED_IN = {
    "annotators": "name",
    "participants": "name",
    **dict.fromkeys(("pools", "voids", "copies", "studio_projects", "answer_totals", "assignment_totals"), "annotator"),
}
_REASONS = {
    "voids": ("reason",),
    "assignments": ("reason", "void", "lifted_void"),
    "judgements": ("reason",),
    "withdrawn_images": ("reason",),
    "withdrawn_items": ("reason",),
    "study_troubles": ("cause",),
}


def as_words(words: Collection[str]) -> re.Pattern[str]:
    """Finds any of these, in any letter case, but not within a longer word."""
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, words))})(?!\w)", re.IGNORECASE)


def record_copy(workspace: Workspace, kind: CopyKind, path: Path) -> None:
    """Note whom a new backup or release holds. One that was made is never called a failure for want of this.

    A database of an older format has no place for the note.
    """
    held = "name FROM annotators" if kind == "backup" else "DISTINCT annotator FROM answer_totals WHERE answers"
    if not workspace.read_only:
        with suppress(sqlite3.OperationalError, UnicodeError), workspace.transaction():
            workspace._db.execute("DELETE FROM copies WHERE path = ?", (str(path),))
            workspace._db.execute(f"INSERT INTO copies SELECT *, ?, ? FROM (SELECT {held})", (kind, str(path)))


def copies_holding(workspace: Workspace, name: str, kind: CopyKind) -> list[str]:
    query = "SELECT path FROM copies WHERE annotator = ? AND kind = ?"
    return [path for (path,) in workspace._db.execute(query, (name, kind))]


def projects_of(workspace: Workspace, name: str) -> list[str]:
    """The address of each project of theirs on a Label Studio server."""
    query = """SELECT server || '/projects/' || project_id FROM studio_projects
               WHERE annotator = ? AND server LIKE '%://%' AND project_id IS NOT NULL"""
    return [url for (url,) in workspace._db.execute(query, (name,))]


def delete_item(workspace: Workspace, task: str, item_id: str) -> None:
    """Remove an item that a task has taken up, with all work on it."""
    db, position = workspace._db, position_of(workspace, task, item_id)
    numbers = db.execute("SELECT assignment FROM assignments WHERE position = ?", (position,)).fetchall()
    delete_assignments(workspace, [number for (number,) in numbers])
    db.execute("DELETE FROM items WHERE position = ?", (position,))


def tasks_with_models(workspace: Workspace) -> list[str]:
    return [task for (task,) in workspace._db.execute("SELECT task FROM predictions UNION SELECT task FROM replies")]


def forget_models_answers(workspace: Workspace, task: str, but: Collection[str]) -> None:
    """Remove those about any other item than these, the ones that the task has taken up, and those that were added."""
    for table in ("predictions", "replies"):
        workspace._db.execute(
            f"""DELETE FROM {table} WHERE task = :task AND item_id NOT IN (
                    SELECT value FROM json_each(:kept) UNION ALL SELECT item_id FROM items WHERE task = :task
                    UNION ALL SELECT item_id FROM added_items
                ) AND NOT EXISTS (SELECT 1 FROM sentences WHERE sentence_id = item_id AND duplicate_of IS NULL)""",
            {"task": task, "kept": dump(list(but))},
        )


def replace_view(workspace: Workspace, assignment: int, shown: str) -> None:
    workspace._db.execute("UPDATE assignments SET shown = ? WHERE assignment = ?", (shown, assignment))


def forget_texts(workspace: Workspace, texts: Collection[str]) -> None:
    """Remove what was derived from typed answers: their parses, and their place among released samples' ties."""

    def without(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without(one) for key, one in value.items()}
        if isinstance(value, list):
            return [without(one) for one in value if not (isinstance(one, str) and one in texts)]
        return value

    db = workspace._db
    db.executemany("DELETE FROM parses WHERE sentence_id = ?", ((text_id(text),) for text in texts))
    if texts:
        for row, ties in db.execute("SELECT rowid, ties FROM splits").fetchall():
            if (left := without(before := json.loads(ties))) != before:
                db.execute("UPDATE splits SET ties = ? WHERE rowid = ?", (json.dumps(left, ensure_ascii=False), row))


def forget_person(workspace: Workspace, name: str, words: Collection[str]) -> None:
    """Remove a person whose assignments are gone. `words` are their name and their ids, which reasons may quote."""
    db = workspace._db
    db.execute(
        """DELETE FROM judgements WHERE state = 'foreign' AND account IN (
               SELECT account FROM answer_totals WHERE annotator = ?1
               EXCEPT SELECT account FROM answer_totals WHERE annotator != ?1)""",
        (name,),
    )
    for table, column in _NAMED_IN.items():
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", (name,))
    # A flag goes on protecting whoever is in its picture, and a pseudonym is never given to somebody else.
    db.execute("UPDATE OR REPLACE withdrawn_images SET annotator = ? WHERE annotator = ?", (ERASED, name))
    db.execute("UPDATE pseudonyms SET annotator = ' ' || pseudonym WHERE annotator = ?", (name,))
    pattern = as_words(words)
    db.create_function("erased", 1, lambda text: pattern.sub(ERASED, text), deterministic=True)
    for table, columns in _REASONS.items():
        for column in columns:
            quoting = f"CASE WHEN {column} IS NOT NULL THEN erased({column}) != {column} END"
            db.execute(f"UPDATE OR REPLACE {table} SET {column} = erased({column}) WHERE {quoting}")
    _forget_author(workspace, name)
    _forget_in_settings(workspace, name)


def _forget_author(workspace: Workspace, name: str) -> None:
    query = "SELECT position, content FROM items WHERE ground_task IS NOT NULL AND instr(content, ?)"
    for position, stored in workspace._db.execute(query, (dump(name),)).fetchall():
        content = orjson.loads(stored)
        if isinstance(content.get("authors"), list):
            content["authors"] = [author for author in content["authors"] if author != name]
            workspace._db.execute("UPDATE items SET content = ? WHERE position = ?", (dump(content), position))


def team_without(settings: dict[str, Any], name: str) -> dict[str, Any]:
    """Those of a task's settings that name a person, as they are without them."""

    def is_other(one: str) -> bool:
        return one.strip().casefold() != name.casefold()

    team = {
        "annotators": list(filter(is_other, settings.get("annotators", ()))),
        "shares": {one: share for one, share in settings.get("shares", {}).items() if is_other(one)},
    }
    return {key: left for key, left in team.items() if len(left) < len(settings.get(key, ()))}


def _forget_in_settings(workspace: Workspace, name: str) -> None:
    for task, batch, stored in workspace._db.execute("SELECT * FROM batch_settings").fetchall():
        settings = json.loads(stored)
        if changed := team_without(settings.get("task", {}), name):
            settings["task"] |= changed
            query = "UPDATE batch_settings SET settings = ? WHERE task = ? AND batch = ?"
            workspace._db.execute(query, (json.dumps(settings), task, batch))


def add_erasure(workspace: Workspace, tasks: Collection[str]) -> None:
    workspace._db.execute("INSERT INTO erasures VALUES (?, 0)", (dump(sorted(tasks)),))


def count_erased(workspace: Workspace, task: str | None = None) -> int:
    """How many people were erased: all, or those whose erasure took answers from a task."""
    query = "SELECT count(*) FROM erasures WHERE ?1 IS NULL OR ?1 IN (SELECT value FROM json_each(tasks))"
    return int(workspace._db.execute(query, (task,)).fetchone()[0])


def is_unfinished(workspace: Workspace) -> bool:
    return workspace._db.execute("SELECT 1 FROM erasures WHERE NOT finished").fetchone() is not None


def write_afresh(workspace: Workspace) -> None:
    """Rewrite the database and empty its log, since deleted rows linger in both."""
    db = workspace._db
    with workspace.next_to_write():
        db.execute("VACUUM")
        is_busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise UnfinishedError("another command is still reading what was erased. Run this again once it has ended.")
    with workspace.transaction():
        db.execute("UPDATE erasures SET finished = 1")
