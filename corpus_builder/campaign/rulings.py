"""The manager's own word on one item: settling its dispute, or making it a check."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from annotation.errors import InputError, suggest
from annotation.labelstudio.exports import read_submission
from annotation.protocols import Context, InvalidAnswer, Protocol
from annotation.protocols.base import Answers
from annotation.protocols.deciding import decide
from annotation.protocols.declaring import asking_only
from annotation.protocols.roles import DIGEST_LENGTH, Role, mark_role
from corpus_builder.campaign.decisions import DecidedItem, Decider
from corpus_builder.campaign.outcomes import CAPTIONS, as_cached
from corpus_builder.campaign.reconciling import reconcile
from corpus_builder.campaign.recording import Revisions, save
from corpus_builder.campaign.tasks import chosen_tasks, meant_task, plain_context
from corpus_builder.language import text_id
from corpus_builder.records import MANAGER, AssignmentState, DecisionStatus, WorkOutcome
from corpus_builder.workspace import Workspace, assignments, items
from corpus_builder.workspace.assignments import NewAssignment
from corpus_builder.workspace.batches import next_batch_number
from corpus_builder.workspace.views import shown_part

Cells = Mapping[str, object]  # answers by question, as a table of checks writes them
_NOT_DISPUTED = {
    DecisionStatus.INCOMPLETE: "still waits for votes",
    DecisionStatus.FLAGGED: "has a flagged answer",
    DecisionStatus.WITHDRAWN: "is withdrawn",
}


def rule(
    workspace: Workspace,
    item_id: str,
    answers: Cells | None = None,
    *,
    like: str | None = None,
    task: str | None = None,
    undo: bool = False,
) -> Answers:
    """Settle a disputed item with these `answers`, or with those of the voter named by `like`. Returns its labels.

    The ruling takes an adjudicator's place, so it settles only what the votes leave open, and is disclosed.
    """
    with workspace.transaction():
        decider, decision = _decided(workspace, task, item_id)
        protocol = decider.protocol
        earlier = [
            one for one in assignments.of_item(workspace, protocol.name, item_id) if one.role == Role.ADJUDICATION
        ]
        assignments.delete_assignments(workspace, [one.number for one in earlier if one.annotator == MANAGER])
        if not undo:
            ruling = _ruling(
                decider, decision, _stated(workspace, protocol, decision, answers, like), strict=like is None
            )
            for one in earlier:
                if one.state == AssignmentState.OPEN:
                    assignments.set_state(workspace, one.assignment_id, AssignmentState.RECALLED, "the manager ruled")
            _store(workspace, decider, decision, ruling)
        reconcile(workspace)
        return next(decider.decisions([decision.position])).labels


def make_check(
    workspace: Workspace,
    item_id: str,
    answers: Cells | None = None,
    *,
    like: str | None = None,
    task: str | None = None,
    undo: bool = False,
) -> Answers:
    """Let an item also serve as a check, for people who have not met it. Returns its known answers.

    They are these `answers`, those of the voter named by `like`, or else the item's labels. Its labels do not change.
    """
    with workspace.transaction():
        decider, decision = _decided(workspace, task, item_id)
        protocol = decider.protocol
        if undo:
            items.set_known(workspace, protocol.name, item_id, None)
            for one in assignments.owed_on(workspace, [decision.position]):
                if one.role == Role.CHECK:
                    assignments.set_state(workspace, one.assignment_id, AssignmentState.RECALLED, "no longer a check")
            reconcile(workspace)
            return {}
        if decision.status is DecisionStatus.WITHDRAWN:
            raise InputError(f"the item {item_id!r} is withdrawn", fix="Choose another.")
        if not (answers or like):
            _require_passed(workspace, protocol.name, decision)
        given = _stated(workspace, protocol, decision, answers, like) if answers or like else decision.labels
        known = protocol.checkable({name: answer for name, answer in given.items() if answer is not None})
        if not known:
            fix = "Give the right answer with --answer QUESTION=ANSWER, or --like NAME. Free text has none."
            raise InputError(f"the item {item_id!r} has no label that could be checked", fix=fix)
        items.set_known(workspace, protocol.name, item_id, known)
        return known


def _require_passed(workspace: Workspace, task: str, decision: DecidedItem) -> None:
    """A label that a release withholds is no known answer."""
    for each in as_cached(workspace, task, [decision.position]):
        if each.outcome in (WorkOutcome.REJECTED, WorkOutcome.UNVERIFIED):
            fix = "Choose an item that its verifiers have accepted, or give the right answer with --answer."
            raise InputError(f"the item {decision.item_id!r} is {CAPTIONS[each.outcome]}", fix=fix)


def _decided(workspace: Workspace, task: str | None, item_id: str) -> tuple[Decider, DecidedItem]:
    (task,) = chosen_tasks(workspace, meant_task(workspace, task))
    reconcile(workspace)
    decider = Decider(workspace, task)
    positions = [items.position_of(workspace, task, item_id)] if items.has_item(workspace, task, item_id) else []
    if (decision := next(decider.decisions(positions), None)) is None:
        fix = "`corpus-builder table decisions` lists the ids."
        raise InputError(f"{task} has handed out no item {item_id!r} for votes", fix=fix)
    return decider, decision


def _context(workspace: Workspace, decision: DecidedItem) -> Context:
    votes = [ballot.answers for ballot in decision.ballots]
    return replace(plain_context(workspace), role=Role.ADJUDICATION, earlier=votes)


def _stated(
    workspace: Workspace, protocol: Protocol, decision: DecidedItem, cells: Cells | None, like: str | None
) -> Answers:
    if bool(cells) == bool(like):
        raise InputError("one answer is needed", fix="Give either --answer QUESTION=ANSWER or --like NAME.")
    if like:
        votes = {ballot.annotator.casefold(): ballot.answers for ballot in decision.ballots}
        if like.casefold() not in votes:
            voters = [ballot.annotator for ballot in decision.ballots]
            raise InputError(f"{like!r} has no vote on {decision.item_id!r}", fix=suggest(like, voters))
        return votes[like.casefold()]
    questions, answers = {question.name: question for question in protocol.questions}, Answers()
    for name, cell in (cells or {}).items():
        if name not in questions:
            raise InputError(f"{protocol.name} has no question {name!r}", fix=suggest(name, questions))
        alone = asking_only(protocol, questions[name])
        try:
            answers |= alone.entered_answers({name: str(cell)}, decision.content, _context(workspace, decision))
        except InvalidAnswer as error:
            offered = [*questions[name].among, *map(str, questions[name].choices)]
            raise InputError(str(error), fix=suggest(str(cell), offered) if offered else "") from None
    return answers


def _ruling(decider: Decider, decision: DecidedItem, answers: Answers, *, strict: bool) -> Answers:
    """Those of the answers that settle an open label. If `strict`, no other may contradict the votes."""
    item = f"the item {decision.item_id!r}"
    if decision.status in _NOT_DISPUTED or not (decision.status is DecisionStatus.DISPUTED or decision.adjudicated):
        fix = "A ruling settles a dispute. To doubt votes, send them back with `flagged`, or withdraw the item."
        raise InputError(f"{item} {_NOT_DISPUTED.get(decision.status, 'is settled by its votes')}", fix=fix)
    voted = decision.before_ruling or decision.labels
    for name, answer in answers.items():
        if strict and voted.get(name) not in (None, answer):
            raise InputError(f"the votes on {item} have settled {name}", fix="Rule only on what they leave open.")
    ruling = {name: answer for name, answer in answers.items() if voted.get(name) is None}
    votes, estimates = [ballot.answers for ballot in decision.ballots], decider.estimates.get(decision.item_id)
    labels = decide(decider.protocol, votes, decision.wanted, ruling, estimates).labels
    if still_open := [name for name, label in labels.items() if label is None]:
        raise InputError(f"that leaves {', '.join(still_open)} of {item} open", fix="Give an answer to each.")
    return ruling


def _store(workspace: Workspace, decider: Decider, decision: DecidedItem, ruling: Answers) -> None:
    """As an adjudication in the latest batch, so that tables, releases and their readers need nothing new."""
    task, role = decider.protocol.name, Role.ADJUDICATION
    shown = shown_part(decider.protocol.view(decision.content, _context(workspace, decision)) or {}, decision.content)
    digest = text_id(MANAGER, task) + text_id(task, decision.item_id)
    key, batch = mark_role(digest[-DIGEST_LENGTH:], role), next_batch_number(workspace, task) - 1
    assignments.add_assignments(
        workspace, [NewAssignment(key, decision.position, task, MANAGER, batch, 0, role, 0, shown)]
    )
    revisions = Revisions(assignments.find_assignments(workspace, [key])[key], [])
    revisions.add_answer(read_submission({"result": [], "updated_at": datetime.now(UTC)}), ruling)
    save(workspace, [revisions])
