"""The table of all tasks' votes, under their authors' pseudonyms, and what it says of each task."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import orjson

from annotation.protocols import Protocol
from corpus_builder.campaign.status import task_status
from corpus_builder.campaign.votes import CORPUS_ROLES, VOTE_COLUMNS, vote_row, votes
from corpus_builder.records import MANAGER, ColumnType, DecisionStatus
from corpus_builder.release.manifest import VOTES, Row, TaskEffort, TaskSummary, Withholding
from corpus_builder.release.writing.columns import column
from corpus_builder.release.writing.drafts import Draft, Drafts
from corpus_builder.release.writing.scaled import public_subject, scaled_set
from corpus_builder.release.writing.tables import may_quote_source, part_of
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.workloads import usual_accounts

_KINDS: dict[type, ColumnType] = {bool: "bool", str: "string", int: "int64", float: "float64"}
_MEANINGS = {
    "task": "The task.",
    "item_id": "The item judged.",
    "question": "The question answered.",
    "annotator": "A pseudonym that stays the same in every release of the workspace, or (manager) for a ruling.",
    "answer": "The answer: text as it is, and anything else as JSON.",
    "seconds": "Time taken, if recorded.",
    "batch": "The batch in which it was handed out.",
    "role": "vote, adjudication or audit. Only votes enter the agreement figures.",
    "origin": "human, simulated or model.",
    "options": "For a pick or an order: its columns, or its candidates' SHA-256s in search order, as JSON.",
    "shown": "Those options in the order in which this person saw them, as JSON.",
    "level": "The question's level of measurement.",
    "guidelines": "The version of the guidelines in force.",
    "raters": "How many votes complete the item.",
    "consensus_rule": "The rule by which the question's votes become a label. After own+, a package overrules it.",
    "asked_when": "For a question that depends on earlier ones: the answers that lead to it, as JSON.",
    "overlap": "Whether it is one of the random overlap's fixed votes, which alone give alpha. Null if none is saved.",
    "weighed": "Under a budget: whether the item's label is the likeliest given all the task's votes.",
    "prior": "Under a budget: each class with its probability before any vote, as JSON. A model gave any uneven ones.",
    "subject": "As JSON: spans' number of words, boxes' picture size, an order's options, a pick's list or a scale.",
}
VOTES_DESCRIPTION = "One current, valid judgement, also of an item that is not released. The table is not split."
VOTES_COLUMNS = [column(name, _MEANINGS[name], _KINDS[kind]) for name, kind in VOTE_COLUMNS.items()]


def draft_votes(drafts: Drafts, names: Mapping[str, str], *, standoff: bool) -> dict[str, TaskSummary]:
    """Draft the table, and sum up each task that has votes."""
    tasks: dict[str, TaskSummary] = {}
    rows = drafts.spool(
        row for protocol in drafts.protocols.values() for row in _rows(drafts, protocol, names, tasks, standoff)
    )
    drafts.tables[VOTES] = Draft(VOTES, VOTES_DESCRIPTION, f"data/{VOTES}", "", VOTES_COLUMNS, VOTES_COLUMNS, rows)
    return tasks


def _rows(
    drafts: Drafts, protocol: Protocol, names: Mapping[str, str], tasks: dict[str, TaskSummary], standoff: bool
) -> Iterator[Row]:
    workspace, screen, questions = drafts.workspace, drafts.screen, protocol.questions
    part, removed = part_of(workspace, protocol.unit), _removed_items(drafts, protocol)
    # A description or its tree tells what a picture shows, so it leaves with the picture.
    telling = {one.name for one in questions if one.kind.typed or one.kind.quotes_item}
    typed = {one.name for one in questions if one.kind.typed}
    omitted = {one.name for one in questions if screen.omits(one.name)}
    restricted = {one.name for one in questions if standoff and may_quote_source(workspace, protocol, one)}
    # Offsets quote nothing, so such an answer stays without its quotes.
    unquoted = {
        one.name
        for one in questions
        if one.kind.quotes_by_offset and (one.name in restricted or screen.omits(*one.kind.fields(one)))
    }
    scaled = scaled_set(workspace, protocol)
    public = {**names, MANAGER: MANAGER}
    origins, people, humans = Counter[str](), set(), set()
    for vote in votes(workspace, protocol.name, CORPUS_ROLES):
        row = dict(zip(VOTE_COLUMNS, vote_row(vote, protocol), strict=True))
        row["annotator"], row["item_id"] = public[vote.annotator], screen.public_id(part, vote.item)
        if vote.asked and vote.subject:  # the text of an item that is not released has passed no check
            row["subject"] = dump(
                public_subject(screen, scaled, vote.asked.kind.requoted(orjson.loads(vote.subject), None))
            )
        if vote.question in omitted or (vote.question in telling and vote.item in removed):
            row["answer"] = None
        drafts.content.update(orjson.dumps(row))
        if vote.asked and vote.question in unquoted:
            row["answer"] = row["answer"] and dump(vote.asked.kind.requoted(vote.label, None))
        elif vote.question in restricted:
            row["answer"] = None
        if vote.question in typed and row["answer"]:
            screen.check_answer(vote.question, vote.label, vote.annotator, vote.item)
        origins[vote.origin] += 1
        people.add(vote.annotator)
        if vote.origin == "human":
            humans.add(vote.annotator)
        yield row
    if origins:
        tasks[protocol.name] = TaskSummary(
            votes=origins.total(),
            annotators=len(people - {MANAGER}),
            origins=dict(sorted(origins.items())),
            chooses_candidate=protocol.chooses_candidate,
            disclosures=list(_shared_accounts(workspace, humans)),
            work=_work(workspace, protocol.name),
        )


def _removed_items(drafts: Drafts, protocol: Protocol) -> set[str]:
    """The task's items that are taken down or withdrawn, be they settled or not."""
    table = drafts.tables.get(drafts.table_of.get(protocol.name, ""))
    gone = (Withholding.TAKEDOWN, Withholding.WITHDRAWN)
    removed = {id for id, reason in table.withheld.items() if reason in gone} if table else set()
    for decision in drafts.decisions(protocol.name):
        if decision.status == DecisionStatus.WITHDRAWN:
            removed.add(decision.item_id)
        if drafts.is_taken_down(protocol.name, decision):
            removed.add(decision.item_id)
            drafts.screen.forget_id(decision.item_id)
    return removed


def _shared_accounts(workspace: Workspace, people: Collection[str]) -> Iterator[str]:
    accounts = Counter(account for name, account in usual_accounts(workspace).items() if name in people)
    for count in sorted((count for count in accounts.values() if count > 1), reverse=True):
        yield (
            f"The answers of {count:,} annotators were imported from one Label Studio account. Unless each had a "
            "server of their own, they could see each other's answers, or were one person."
        )


def _work(workspace: Workspace, task: str) -> TaskEffort:
    state = task_status(workspace, task)
    return TaskEffort(
        hours=round(sum(one.hours_worked for one in state.annotators), 4),
        checks=sum(one.checks for one in state.annotators),
        checks_right=sum(round(one.checks * (one.check_accuracy or 0)) for one in state.annotators),
        adjudicated=state.adjudicated,
    )
