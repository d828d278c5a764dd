"""Whether people's items can correct a model's answers, and those answers in the form of votes."""

import random
from collections.abc import Collection

import orjson

from annotation.agreement.judges import Sampling
from annotation.agreement.reading.inputs import collect_checked
from annotation.agreement.reading.judgements import Judgements, clean
from annotation.kinds.base import Question
from annotation.kinds.showing import Context
from annotation.protocols import Protocol
from annotation.protocols.deciding import VotePage
from annotation.protocols.roles import Role
from corpus_builder.campaign.design import balanced_design
from corpus_builder.campaign.items import lots_of
from corpus_builder.campaign.predictions import task_items
from corpus_builder.records import Item
from corpus_builder.workspace import Workspace, items, scores
from corpus_builder.workspace.batches import batches
from corpus_builder.workspace.voting import count_judged, predictions
from corpus_builder.workspace.withdrawn_items import withdrawn_ids

_NEARLY_ALL = 0.9  # of the items that were handed out


def sampling_of(workspace: Workspace, protocol: Protocol, model: str) -> Sampling:
    """A sample is random if no item with a lower lot was passed over."""
    task = protocol.name
    if any(question.kind.drafted_by(question) == model for question in protocol.questions):
        return Sampling("people started from its drafts")
    withdrawn = withdrawn_ids(workspace, protocol.unit)
    taken = [item for item in items.live_items(workspace, task, Role.VOTE) if item.id not in withdrawn]
    ids = {item.id for item in taken}
    undrawn = frozenset((items.taken_ids(workspace, task) - ids) | set(withdrawn))
    others = {row.item_id for row in predictions(workspace, task, model)} - ids - undrawn
    design, lot = balanced_design(workspace, protocol), lots_of(workspace, protocol)
    if design:
        passed_over = [lot(item) for item in task_items(workspace, protocol) if item.id in others]
    else:
        passed_over = [lot(Item(item_id, {})) for item_id in others]
    lots, objection = list(map(lot, taken)), None
    if lots and passed_over and min(passed_over) < max(lots):
        objection = (
            "people's items were not drawn at random from all that it answered "
            "(set the task's `sample` before handing out, once all the items are there)"
        )
    elif (
        count_judged(workspace, task) < _NEARLY_ALL * len(taken)
        and lots != sorted(lots)
        and not _is_one_shuffle(workspace, task)
    ):
        objection = "people's items were not drawn at random, as long as only a part of those handed out is judged"
    return Sampling(objection, undrawn, (lambda item: design.output(item).input) if design else None)


def _is_one_shuffle(workspace: Workspace, task: str) -> bool:
    """A batch is worked through in a random order, unless the best come first."""
    return len(batches(workspace, task)) == 1 and not scores.selections(workspace, task)


def model_judgements(
    workspace: Workspace, protocol: Protocol, model: str, question: Question, without: Collection[str]
) -> Judgements | None:
    said = {
        row.item_id: answer
        for row in predictions(workspace, protocol.name, model)
        if row.item_id not in without and (answer := orjson.loads(row.answers).get(question.name)) is not None
    }
    rows, context = [], Context(random.Random(0))
    for item in task_items(workspace, protocol):
        view = dict(item.content)
        if item.id in said and question.kind.show(question, view, context):
            rows.append({"item": item.id, "annotator": model, "label": said[item.id]})
            if offer := question.kind.options(question, view):
                rows[-1] |= {"options": tuple(offer[0]), "order": tuple(map(offer[0].index, offer[1]))}
    if not rows:
        return None
    page = VotePage(protocol.name, question, {name: [row[name] for row in rows] for name in rows[0]})
    return clean(collect_checked([page]).questions[protocol.name, question.name], {}, alone=False)
