"""Reading Label Studio's exports as a stream of tasks."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from annotation.errors import InputError
from annotation.files.json_records import read_json_records
from annotation.files.tables import cell_text, open_table, table_format

_WHOLE_TASK_CONTROLS = ("choices", "rating", "number", "taxonomy")


@dataclass
class Annotation:
    """One submission. Accounts are Label Studio's user ids as text, or addresses where a file has no ids."""

    id: str = ""
    account: str = ""
    email: str = ""  # only some kinds of export have it
    updated_by: str = ""
    skipped: bool = False
    from_prediction: bool = False
    values: dict[str, list[Any]] = field(default_factory=dict)  # by control
    types: dict[str, str] = field(default_factory=dict)  # of each control, such as "choices"
    seconds: float | None = None
    created: str = ""  # UTC in ISO 8601, so that times sort as text
    updated: str = ""

    @property
    def overwritten(self) -> bool:
        comparable = self.updated_by and self.account and self.updated_by.isdigit() == self.account.isdigit()
        return bool(comparable and self.updated_by != self.account)

    @property
    def age(self) -> tuple[str, str]:
        """Sorts submissions from the oldest."""
        return self.created, self.id.zfill(12)


@dataclass
class ExportedTask:
    id: str
    data: dict[str, Any]
    annotations: list[Annotation]  # oldest first
    drafts: list[str] = field(default_factory=list)  # ids
    predictions: list[str] = field(default_factory=list)


def is_full_export(path: Path) -> bool:
    """Whether a file is a full JSON export, as opposed to JSON_MIN, CSV or any other table."""
    if table_format(path) != "json":
        return False
    _, first = next(read_json_records(path), (0, {"data": {}, "annotations": []}))
    return isinstance(first, dict) and isinstance(first.get("data"), dict)


def read_full_export(path: Path) -> Iterator[ExportedTask]:
    """The tasks of a full JSON export, from the web page, the API, a snapshot or the command line."""
    for number, task in read_json_records(path):
        try:
            annotations = [_annotation(raw) for raw in task.get("annotations") or task.get("completions") or []]
            annotations.sort(key=lambda annotation: annotation.age)
            drafts, predictions = ([_id(raw) for raw in task.get(key) or []] for key in ("drafts", "predictions"))
            exported = ExportedTask(_id(task), dict(task["data"]), annotations, drafts, predictions)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"this is not a Label Studio task ({type(error).__name__}: {error})",
                file=path,
                place=f"record {number}",
                fix="Export the project again, as JSON.",
            ) from None
        yield exported


def _id(value: Any) -> str:
    """Users, drafts and predictions are bare ids in some exports and objects in others."""
    return (
        (cell_text(value.get("id")) or cell_text(value.get("email"))) if isinstance(value, dict) else cell_text(value)
    )


def _time(value: Any) -> str:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return ""
    return moment.isoformat(timespec="microseconds")


def _seconds(value: Any) -> float | None:
    try:
        seconds = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 <= seconds < float("inf") else None


def _annotation(raw: dict[str, Any]) -> Annotation:
    author = raw.get("completed_by")
    annotation = Annotation(
        id=_id(raw),
        account=_id(author),
        email=str(author.get("email") or "") if isinstance(author, dict) else "",
        updated_by=_id(raw.get("updated_by")),
        skipped=bool(raw.get("was_cancelled") or raw.get("skipped")),
        from_prediction=raw.get("parent_prediction") is not None,
        seconds=_seconds(raw.get("lead_time")),
        created=_time(raw.get("created_at")),
        updated=_time(raw.get("updated_at") or raw.get("created_at")),
    )
    # The server stores any JSON as a result. A malformed one is an empty answer, not a broken file.
    results = raw.get("result")
    for result in results if isinstance(results, list) else []:
        if not isinstance(result, dict):
            continue
        kind, value = str(result.get("type", "")).lower(), result.get("value")
        control = str(result.get("from_name") or kind)
        in_region = isinstance(value, dict) and not value.keys().isdisjoint(("start", "x", "points"))
        annotation.types[control] = f"per-region {kind}" if in_region and kind in _WHOLE_TASK_CONTROLS else kind
        annotation.from_prediction |= str(result.get("origin")).startswith("prediction")
        if isinstance(value, dict):
            entered = value.get("text" if kind == "textarea" else kind or "choices", value)
            annotation.values.setdefault(control, []).extend(entered if isinstance(entered, list) else [entered])
    return annotation


def read_flat_export(path: Path, controls: Collection[str] = ()) -> Iterator[ExportedTask]:
    """The tasks of a JSON_MIN or CSV export. These do not tell data from answers, so each column is both.

    A row is a submission if it has an `annotation_id`, or a value for one of the `controls`.
    """
    usual = ("id", "assignment_id", "annotation_id", "annotator", "lead_time", "created_at", "updated_at", *controls)
    table = open_table(path, expect=usual)
    spelling = {table.find(name): name for name in usual}
    names = [spelling.get(column, column.strip().lower()) for column in table.columns]
    rows = (dict(zip(names, cells, strict=True)) for _, cells in table.records())
    for (task_id, _), group in groupby(rows, key=lambda row: (cell_text(row.get("id")), row.get("assignment_id"))):
        task_rows = list(group)
        answered = [row for row in task_rows if any(cell_text(row.get(name)) for name in ("annotation_id", *controls))]
        annotations = sorted(map(_flat_annotation, answered), key=lambda annotation: annotation.age)
        yield ExportedTask(task_id, task_rows[0], annotations)


def _flat_annotation(row: dict[str, Any]) -> Annotation:
    return Annotation(
        id=cell_text(row.get("annotation_id")),
        account=_id(row.get("annotator")),
        values={name: flat_values(cell) for name, cell in row.items()},
        seconds=_seconds(row.get("lead_time")),
        created=_time(row.get("created_at")),
        updated=_time(row.get("updated_at")) or _time(row.get("created_at")),
    )


def flat_values(cell: Any) -> list[Any]:
    """What was entered in a control, from its cell in JSON_MIN or CSV."""
    if isinstance(cell, str) and cell.lstrip().startswith(('{"', '[{"', '["')):
        try:
            cell = json.loads(cell)
        except (ValueError, RecursionError):
            return [cell]
    if isinstance(cell, list):
        return [value for member in cell for value in flat_values(member)]
    if isinstance(cell, dict):
        entered = next((cell[key] for key in ("choices", "taxonomy", "text", "rating", "number") if key in cell), cell)
        return entered if isinstance(entered, list) else [entered]
    return [cell_text(cell)] if cell_text(cell) else []
