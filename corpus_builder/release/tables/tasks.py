"""Any other task, a user's own among them: the item, and a column for each question."""

import re
from collections.abc import Iterable
from typing import Any

from annotation.protocols import Protocol, Question
from corpus_builder.campaign.decisions import Decision, decisions
from corpus_builder.campaign.votes import answer_text
from corpus_builder.release.columns import Column, Kind
from corpus_builder.release.shards import Row
from corpus_builder.release.tables import shared
from corpus_builder.release.tables.draft import Draft, Drafts, Unit
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.provenance import first_occurrence, found_as

FREE_TEXT = ("text", "tree")  # the levels whose answers are not labels
_NAMES = {"classify": "classes", "tree": "trees"}
_RESERVED = ("default", "mmss", "pairs", "images", "descriptions", "votes", *_NAMES.values())
_SENTENCE = [
    Column(name="sentence_id", type="string", description="The sentence's `id` in mmss.", key="sentence_id"),
    shared.SENTENCE,
    *shared.SOURCE_COLUMNS,
]
_ITEM_COLUMNS = {
    "sentence": _SENTENCE,
    "sample": [*_SENTENCE, *shared.PICTURE_COLUMNS],
    "image": [shared.IMAGE_ID],
    "description": shared.DESCRIPTION_COLUMNS,
    "parsed-description": shared.DESCRIPTION_COLUMNS,
    "pair": shared.pair_columns(restricted=True),
}


def file_name(task: str) -> str:
    return re.sub(r"[^\w-]+", "_", task).lstrip("-")


def may_quote_source(protocol: Protocol, question: Question) -> bool:
    """Whether an answer is free text about somebody else's sentence, and so may repeat it."""
    return question.level in FREE_TEXT and protocol.unit in ("sentence", "sample", "pair")


def draft_task(drafts: Drafts, protocol: Protocol) -> None:
    workspace, task = drafts.workspace, protocol.name
    name = _NAMES.get(task) or (f"task-{task}" if task.casefold() in _RESERVED else file_name(task))
    columns = [shared.ID, *_ITEM_COLUMNS[protocol.unit]]
    if protocol.unit == "pair" and all("image_id" in decision.content for decision in decisions(workspace, task)):
        columns = [shared.ID, shared.IMAGE_ID, *shared.pair_columns(restricted=False)]
    taken = {column.name for column in (*columns, *shared.JUDGEMENT_COLUMNS)}
    labels = {
        question.name: Column(
            name=f"label_{question.name}" if question.name.casefold() in taken else question.name,
            type=_kind(decision.labels.get(question.name) for decision in decisions(workspace, task)),
            description=f"{question.prompt} The label by the rule `{question.consensus}`; null if open.".strip(),
            restricted=may_quote_source(protocol, question),
        )
        for question in protocol.questions
    }
    description = f"An item of the task {task}, and its labels."
    draft = Draft(drafts, name, description, [*columns, *labels.values(), *shared.JUDGEMENT_COLUMNS])
    for decision in decisions(workspace, task):
        if not shared.has_labels(decision):
            draft.withheld[decision.item_id] = decision.status
            continue
        unit, item = _item(workspace, protocol.unit, decision)
        cells = {column.name: _cell(decision.labels.get(question), column.type) for question, column in labels.items()}
        extra = decision.content.get("extra")
        draft.add(unit, {"id": decision.item_id, **item, **cells, **shared.judgement_cells([decision])}, extra)


def _item(workspace: Workspace, unit: str, decision: Decision) -> tuple[Unit, Row]:
    id, content = decision.item_id, decision.content
    if unit == "pair":
        return shared.pair_unit(id, content), {"image_id": content.get("image_id"), **shared.pair_cells(content)}
    if unit == "image":
        return Unit("aide", id), {"image_id": id}
    if unit not in ("sentence", "sample"):
        return Unit("aide", content["image_id"]), shared.description_cells(content)
    sentence_id = content.get("sentence_id", id)
    row = {"sentence_id": sentence_id, **shared.sentence_cells(first_occurrence(workspace, sentence_id))}
    if unit == "sample":
        row |= shared.picture_cells(workspace, content["image"], found_as(workspace, sentence_id, content["image"]))
    return Unit("mmss", sentence_id), row


def _kind(labels: Iterable[Any]) -> Kind:
    """The type that holds all labels. It follows from them, since a protocol's own `decide` may return anything."""
    types = {type(label) for label in labels if label is not None}
    fitting: dict[Kind, set[type]] = {"bool": {bool}, "int64": {int}, "float64": {int, float}, "strings": {list, tuple}}
    return next((kind for kind, members in fitting.items() if types and types <= members), "string")


def _cell(label: Any, kind: Kind) -> Any:
    if label is None or kind not in ("string", "strings"):
        return label
    return answer_text(label) if kind == "string" else [answer_text(member) for member in label]
