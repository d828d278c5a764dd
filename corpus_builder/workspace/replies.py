"""The prompts that models were given, and their replies."""

import json
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.voting import Prediction, put_predictions

REPLY_COLUMNS: dict[str, type] = dict.fromkeys(("task", "model", "item_id", "day", "state", "reason", "reply"), str)


class ReplyState(StrEnum):
    ANSWERED = auto()
    INVALID = auto()
    REFUSED = auto()
    FAILED = auto()  # no reply came, so the next run asks again


class StoredReply(NamedTuple):
    """A row of `replies`, whose schema explains the fields."""

    item_id: str
    content: str
    prompt: int
    day: str
    state: str
    reason: str = ""
    reply: str = ""
    served_by: str = ""
    answers: str = "{}"
    slots: str = "{}"


class PromptUse(NamedTuple):
    """The replies that one model gave to one prompt of a task."""

    model: str
    text: str
    parameters: str  # JSON
    first_day: str
    last_day: str
    served_by: str  # a JSON list
    answered: int
    invalid: int
    refused: int


def prompt_number(workspace: Workspace, text: str, parameters: str) -> int:
    """It is stored if it is new."""
    workspace._db.execute("INSERT OR IGNORE INTO prompts (text, parameters) VALUES (?, ?)", (text, parameters))
    query = "SELECT prompt FROM prompts WHERE text = ? AND parameters = ?"
    return int(workspace._db.execute(query, (text, parameters)).fetchone()[0])


def prompts_with(workspace: Workspace, text: str, parameters: Mapping[str, Any]) -> set[int]:
    """The prompts with this text that were sent with these parameters, and perhaps others. None means without."""
    rows = workspace._db.execute("SELECT prompt, parameters FROM prompts WHERE text = ?", (text,))
    return {
        prompt for prompt, sent in rows if all(json.loads(sent).get(name) == one for name, one in parameters.items())
    }


def find_reply(workspace: Workspace, task: str, model: str, item_id: str) -> StoredReply | None:
    query = f"SELECT {', '.join(StoredReply._fields)} FROM replies WHERE task = ? AND model = ? AND item_id = ?"
    row = workspace._db.execute(query, (task, model, item_id)).fetchone()
    return StoredReply(*row) if row else None


def put_reply(workspace: Workspace, task: str, model: str, reply: StoredReply) -> None:
    """Store it with its prediction, in place of the earlier ones."""
    key = (task, model, reply.item_id)
    workspace._db.execute(f"REPLACE INTO replies VALUES (?, ?{', ?' * len(reply)})", (task, model, *reply))
    if reply.state == ReplyState.ANSWERED:
        put_predictions(workspace, task, [Prediction(model, reply.item_id, reply.answers, "{}")])
    else:
        workspace._db.execute("DELETE FROM predictions WHERE task = ? AND model = ? AND item_id = ?", key)


def forget_replies(workspace: Workspace, task: str, model: str, item_ids: Sequence[str]) -> None:
    query = "DELETE FROM replies WHERE task = ? AND model = ? AND item_id IN (SELECT value FROM json_each(?))"
    workspace._db.execute(query, (task, model, dump(item_ids)))


# An answer whose item has since changed or gone has lost its prediction.
_STANDS = """(state IN ('invalid', 'refused') OR state = 'answered' AND EXISTS (
                 SELECT 1 FROM predictions AS p WHERE (p.task, p.model, p.item_id) = (r.task, r.model, r.item_id)))"""


def prompt_uses(workspace: Workspace, task: str) -> list[PromptUse]:
    query = f"""SELECT model, text, parameters, min(day), max(day), json_group_array(DISTINCT served_by),
                       sum(state = 'answered'), sum(state = 'invalid'), sum(state = 'refused')
                FROM replies AS r JOIN prompts USING (prompt) WHERE task = ? AND {_STANDS}
                GROUP BY model, prompt ORDER BY model, prompt"""
    return list(map(PromptUse._make, workspace._db.execute(query, (task,))))


def chosen_slots(workspace: Workspace, task: str, model: str) -> list[tuple[str, int, int, int]]:
    """A question, a place on the screen, a number of options, and how often the model chose so."""
    query = f"""SELECT key, json_extract(value, '$[0]'), json_extract(value, '$[1]'), count(*)
                FROM replies AS r, json_each(slots) WHERE task = ? AND model = ? AND {_STANDS} GROUP BY 1, 2, 3"""
    return [tuple(row) for row in workspace._db.execute(query, (task, model))]


def reply_rows(workspace: Workspace) -> Iterator[Sequence[Any]]:
    return map(tuple, workspace._db.execute(f"SELECT {', '.join(REPLY_COLUMNS)} FROM replies ORDER BY 1, 2, 3"))
