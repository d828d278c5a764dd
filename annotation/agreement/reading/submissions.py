"""Label Studio's exports, full or flat, as one list of submissions."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from annotation.agreement.reading.answers import Source
from annotation.agreement.reading.declared import declared_questions
from annotation.agreement.reading.numbers import read_numbers
from annotation.agreement.votes import NONE
from annotation.files.tables import Table, cell_text, fold
from annotation.labelstudio.exports import Annotation, flat_values, read_full_export

_BOOKKEEPING = {"annotationid", "annotator", "createdat", "updatedat", "leadtime", "id", "agreement", "state"}
_ANSWER_KINDS = ("choices", "taxonomy", "rating", "number")
_REGION_KEYS = {"start", "x", "points", "labels", "rle", "from_id"}


@dataclass(slots=True)
class Submission:
    """One annotation with its task's data. In a flat export, a column is in both until its role is known."""

    source: Source
    number: int
    task_id: str
    data: dict[str, str]
    annotation: Annotation
    options: tuple[str, ...] = ()  # best-match's candidates in search order, if the task tells it
    shown: tuple[str, ...] = ()


@dataclass
class Export:
    """The submissions of all the files, and what the flat ones reveal about their columns."""

    submissions: list[Submission] = field(default_factory=list)
    controls: set[str] = field(default_factory=set)  # known to be controls
    data: set[str] = field(default_factory=set)  # known to be task data
    flat: bool = False
    unused: Counter[str] = field(default_factory=Counter)  # drafts and predictions


def is_flat_export(table: Table) -> bool:
    return all(table.find(name) for name in ("annotation_id", "annotator", "id")) and bool(
        table.find("lead_time", "created_at")
    )


def _json(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    return cell


def _candidates(cell: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    options = _json(cell)
    if not isinstance(options, list) or not all(isinstance(option, dict) and "value" in option for option in options):
        return (), ()
    images = [(option.get("position"), sys.intern(cell_text(option["value"]))) for option in options]
    images = [image for image in images if image[1] != NONE]
    ranked = sorted(images) if all(isinstance(position, int) for position, _ in images) else []
    return tuple(name for _, name in ranked), tuple(name for _, name in images)


def _texts(data: dict[str, Any]) -> dict[str, str]:
    return {name: sys.intern(cell_text(value)) for name, value in data.items() if name != "options"}


def add_full(path: Path, export: Export) -> None:
    source = Source(path, "record")
    for number, task in enumerate(read_full_export(path), 1):
        export.unused.update(draft=len(task.drafts), prediction=len(task.predictions))
        data, candidates = _texts(task.data), _candidates(task.data.get("options"))
        for annotation in task.annotations:
            export.controls.update(annotation.types)
            export.submissions.append(Submission(source, number, task.id, data, annotation, *candidates))


def _kind(cell: Any) -> str:
    """The type of control that a flat cell comes from. Plain text could be a choice, typed text or task data."""
    parsed = _json(cell)
    first = parsed[0] if isinstance(parsed, list) and parsed else parsed
    if not isinstance(first, dict):
        return "plain"
    if _REGION_KEYS & first.keys():
        return "region"
    return next((kind for kind in _ANSWER_KINDS if kind in first), "textarea" if "text" in first else "other")


def _rows(table: Table) -> Iterator[tuple[int, dict[str, Any], dict[str, Any]]]:
    own = {name: fold(name) for name in table.columns if fold(name) in _BOOKKEEPING}
    for number, row in table.rows():
        yield number, {key: row.pop(name) for name, key in own.items()}, row


def add_flat(table: Table, source: Source, export: Export) -> None:
    export.flat = True
    names = [fold(name) for name in table.columns]
    # JSON_MIN writes the task's data, then "id", then the controls, then "annotator". CSV sorts its columns.
    if table.format == "json" and 0 < names.index("id") < names.index("annotator"):
        export.data.update(table.columns[: names.index("id")])
        export.controls.update(table.columns[names.index("id") + 1 : names.index("annotator")])
    for number, meta, row in _rows(table):
        if not cell_text(meta["annotationid"]):
            if cell_text(meta["id"]):  # a task that nobody has answered shows which columns are its data
                export.data.update(name for name, cell in row.items() if cell_text(cell))
                export.controls.update(name for name, cell in row.items() if not cell_text(cell))
            continue
        author, (seconds,) = meta["annotator"], read_numbers([cell_text(meta.get("leadtime"))])[0]
        wanted = declared_questions(cell_text(row.get("task"))) or row.keys() - {"options"}
        kinds = {name: _kind(cell) for name, cell in row.items() if name in wanted and cell_text(cell)}
        export.controls.update(name for name, kind in kinds.items() if kind in (*_ANSWER_KINDS, "region"))
        annotation = Annotation(
            id=cell_text(meta["annotationid"]),
            account=cell_text(author.get("id") if isinstance(author, dict) else author),
            values={name: flat_values(row[name]) for name in kinds},
            types=kinds,
            seconds=seconds if seconds >= 0 else None,
            created=cell_text(meta.get("createdat")),
            updated=cell_text(meta.get("updatedat")),
        )
        task_id, candidates = cell_text(meta["id"]), _candidates(row.get("options"))
        export.submissions.append(Submission(source, number, task_id, _texts(row), annotation, *candidates))
