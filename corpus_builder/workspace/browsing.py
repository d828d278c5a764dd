"""Finding a task's items by what became of them, and all that people did with each. It reads the cached decisions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from corpus_builder.records import DecisionStatus
from corpus_builder.workspace.corrections import IS_ASKED_AGAIN
from corpus_builder.workspace.database import tuples
from corpus_builder.workspace.folder import Workspace
from corpus_builder.workspace.items import dump

_LISTED = "IN (SELECT value FROM json_each(:positions))"
_OWED_RULINGS = """SELECT position FROM assignments INDEXED BY rulings
    WHERE task = :task AND role = 'adjudication' AND state = 'open' AND void IS NULL"""
_INVALID = """SELECT position FROM judgements AS j INDEXED BY invalid_judgements
    CROSS JOIN assignments USING (assignment) WHERE j.state = 'invalid' AND void IS NULL"""
# The conditions on `decisions`, and then those on `items`, by the name under which they are asked for.
_BY_DECISION = {
    **{status.value: f"status = '{status.value}'" for status in DecisionStatus},
    "with_adjudicator": f"status = 'disputed' AND position IN ({_OWED_RULINGS})",
    "adjudicated": "adjudicated",
    "vacant": "vacant",
    "confirmed": "audit = 1",
    "failed_audit": "audit = 0",
}
_BY_ITEM = {
    "invalid": f"position IN ({_INVALID})",
    "check": "known IS NOT NULL",
    "training": "purpose = 'training'",
    "retired": "retired",
}


class WantedLabel(NamedTuple):
    """A label to look for, or a member of one. A mean counts as the step nearest to it."""

    question: str
    value: Any
    is_mean: bool = False


@dataclass(frozen=True)
class ItemFilter:
    """Those of a task's items that meet all of these conditions."""

    task: str
    status: str = ""
    label: WantedLabel | None = None
    person: str = ""  # who was given it
    differ: bool = False
    text: str = ""  # part of its id, of one of its `fields`, or with `in_labels` of a label
    fields: Sequence[str] = ()
    in_labels: bool = False
    among: Sequence[int] | None = None  # positions


class ListedItem(NamedTuple):
    """An item with its cached decision, if it has one."""

    position: int
    item_id: str
    content: dict[str, Any]
    purpose: str
    known: dict[str, Any] | None
    retired: bool
    withdrawn: str | None
    status: str | None
    labels: dict[str, Any]
    adjudicated: bool
    differ: bool
    audit: bool | None


class ItemWork(NamedTuple):
    """One person's work on an item: their answer, or else the last thing that they sent."""

    assignment_id: str
    annotator: str
    role: str
    batch: int
    state: str  # the assignment's
    reason: str | None
    void: str | None
    counts: bool
    outdated: bool  # the item has been corrected since
    asked_again: bool  # it is void for that
    shown: str  # JSON
    fault: str | None  # why what they sent is no answer
    origin: str | None
    time: str | None
    seconds: float | None
    answers: dict[str, Any] | None


def selected(workspace: Workspace, chosen: ItemFilter, *, after: int = 0, most: int = -1) -> list[int]:
    """The positions of the first items that pass a filter, in the order of intake."""
    values: dict[str, Any] = {"task": chosen.task, "person": chosen.person, "after": after, "most": most}
    on_decisions = [_BY_DECISION[chosen.status]] if chosen.status in _BY_DECISION else []
    on_decisions += ["differ"] if chosen.differ else []
    on_decisions += [_label_condition(chosen.label, values)] if chosen.label else []
    on_items = [_BY_ITEM[chosen.status]] if chosen.status in _BY_ITEM else []
    on_items += [_text_condition(chosen, values)] if chosen.text else []
    conditions = ["own.task = :task", "position > :after", *on_decisions, *on_items]
    if chosen.among is not None:
        values["positions"] = dump(chosen.among)
        conditions.append(f"position {_LISTED}")
    if chosen.person:
        conditions.append("position IN (SELECT position FROM assignments WHERE task = :task AND annotator = :person)")
    source = "decisions AS own" if on_decisions else "items AS own"
    source += " CROSS JOIN items USING (position)" if on_decisions and on_items else ""
    query = f"SELECT position FROM {source} WHERE {' AND '.join(conditions)} ORDER BY position LIMIT :most"
    (listed,) = workspace._db.execute(f"SELECT json_group_array(position) FROM ({query})", values).fetchone()
    return sorted(orjson.loads(listed))


def _label_condition(label: WantedLabel, values: dict[str, Any]) -> str:
    values |= {"path": f'$."{label.question}"', "label": label.value, "spelt": dump(label.value)}
    if label.is_mean:
        return "json_extract(labels, :path) >= :label - 0.5 AND json_extract(labels, :path) < :label + 0.5"
    return "instr(labels, :spelt) AND EXISTS (SELECT 1 FROM json_each(labels, :path) WHERE value = :label)"


def _text_condition(chosen: ItemFilter, values: dict[str, Any]) -> str:
    """LIKE ignores the case of A to Z alone, so other letters are tried as typed, small, and with capitals."""
    text = chosen.text
    spellings = {each.encode().lower().decode() for each in (text, text.lower(), text.capitalize(), text.title())}
    paths = {f"field{number}": f'$."{name}"' for number, name in enumerate(chosen.fields)}
    values |= paths | {"id": _pattern(text)}
    tests = ["item_id LIKE :id ESCAPE '^'"]
    for number, spelling in enumerate(spellings):
        values |= {f"text{number}": _pattern(spelling), f"json{number}": _pattern(dump(spelling)[1:-1])}
        as_text, as_json = (f"LIKE :{form}{number} ESCAPE '^'" for form in ("text", "json"))
        in_fields = " OR ".join(f"json_extract(content, :{path}) {as_text}" for path in paths)
        tests += [f"content {as_json} AND ({in_fields})"] if in_fields else []  # the first test spares most parsing
        if chosen.in_labels:
            in_labels = f"labels {as_json} AND EXISTS (SELECT 1 FROM json_tree(labels) WHERE atom {as_text})"
            tests.append(f"position IN (SELECT position FROM decisions WHERE {in_labels})")
    return f"({' OR '.join(tests)})"


def _pattern(text: str) -> str:
    return "%" + text.replace("^", "^^").replace("%", "^%").replace("_", "^_") + "%"


def found_at(workspace: Workspace, positions: Sequence[int]) -> list[ListedItem]:
    """In the order of these positions."""
    rows = tuples(
        workspace._db,
        f"""SELECT position, item_id, json_array(json(content), purpose, json(known), retired, withdrawn, status,
                json(ifnull(labels, '{{}}')), adjudicated, differ, audit)
            FROM items LEFT JOIN decisions USING (position) WHERE position {_LISTED}""",
        {"positions": dump(list(positions))},
    )
    found = {position: ListedItem(position, item_id, *orjson.loads(rest)) for position, item_id, rest in rows}
    return [found[position] for position in positions]


def submissions(workspace: Workspace, positions: Sequence[int]) -> dict[int, list[ItemWork]]:
    """For each of these items, everybody's work in the order in which it was handed out."""
    rows = tuples(
        workspace._db,
        f"""SELECT position, assignment_id, a.annotator, role, batch, a.state, a.reason, void,
                EXISTS (SELECT 1 FROM counted AS c WHERE c.assignment = a.assignment),
                a.assignment IN (SELECT assignment FROM outdated_assignments), {IS_ASKED_AGAIN}, shown,
                iif(j.state = 'current', NULL, j.reason), origin, time, seconds, iif(j.state = 'current', answers, NULL)
            FROM assignments AS a LEFT JOIN judgements AS j ON j.assignment = a.assignment AND j.revision = (
                SELECT revision FROM judgements WHERE assignment = a.assignment
                ORDER BY state = 'current' DESC, revision DESC LIMIT 1)
            WHERE position {_LISTED} ORDER BY a.assignment""",
        {"positions": dump(list(positions))},
    )
    found = defaultdict(list)
    for position, *cells, answers in rows:
        found[position].append(ItemWork._make([*cells, answers and orjson.loads(answers)]))
    return found
