"""What the votes on each item come to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import orjson

from annotation.kinds.settling import Settled
from annotation.protocols import Protocol
from annotation.protocols.base import Answers, View
from annotation.protocols.deciding import ItemLabels, confirms, decide, explain
from annotation.protocols.declared import lacks_kinds
from annotation.protocols.roles import Role
from annotation.protocols.voting import VoteRule, Voting
from corpus_builder.campaign.estimates import estimated_labels, needs_estimates
from corpus_builder.campaign.tasks import load_protocol, started_tasks
from corpus_builder.campaign.voting import voting_of
from corpus_builder.records import DecisionStatus, Withdrawal
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.batches import task_record
from corpus_builder.workspace.decisions import Ballot, JudgedItem, judged_items
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.views import view_of
from corpus_builder.workspace.withdrawals import withdrawn_images

_SEAT = attrgetter("seat")
_AGREED = (DecisionStatus.KEPT, DecisionStatus.NO_SAMPLE)
_SETTLED = (*_AGREED, DecisionStatus.DISPUTED, DecisionStatus.FLAGGED)


@dataclass(slots=True)
class DecidedItem:
    position: int
    item_id: str
    content: dict[str, Any]
    wanted: int  # the votes that its label needs
    vacant: bool  # a seat waits to be handed out
    ballots: list[Ballot]  # the votes, by seat
    labels: dict[str, Any]  # None where open
    origins: set[str]
    status: DecisionStatus = DecisionStatus.INCOMPLETE
    before_ruling: dict[str, Any] | None = None  # the labels that an adjudicator completed, if one did
    by_model: bool = False  # it rests on one person, with whom the model agrees
    audit: bool | None = None  # whether an auditor confirmed its labels
    stored_wanted: int | None = None
    withheld: str | None = None  # why verifying keeps it out of a release; only `verified` sets it
    is_accepted: bool = False  # verifiers have accepted work in it; only `verified` sets it
    held_seats: int = 0

    @property
    def adjudicated(self) -> bool:
        return self.before_ruling is not None


def decisions(workspace: Workspace, task: str) -> Iterator[DecidedItem]:
    """A fresh decision for each live item that is judged for the corpus, in the order of intake."""
    return Decider(workspace, task).decisions() if task in started_tasks(workspace) else iter(())


class Decider:
    """Decides the items of one task, under its settings and the votes as they are now."""

    def __init__(self, workspace: Workspace, task: str, *, estimate: bool = True) -> None:
        """Without `estimate`, each item's own votes stand in for the labels that rest on all of the task's."""
        self._workspace, self.withdrawn = workspace, withdrawn_images(workspace)
        self.protocol, self.voting = load_protocol(workspace, task), voting_of(workspace, task)
        if self.voting.misfit(self.protocol):  # an export refuses it, and meanwhile no label is cut short
            self.voting = Voting(VoteRule.ALL, self.voting.raters)
        needed = needs_estimates(self.protocol, self.voting)
        self._estimated, self.lacks_estimates = needed and estimate, needed and not estimate
        self.estimates = estimated_labels(workspace, task) if self._estimated else {}
        record = task_record(workspace, task)
        self._keeps_cached = not self.protocol.installed and record is not None and record.raters == self.voting.raters
        self._lacks_rule = lacks_kinds(self.protocol) or (self.protocol.has_own_rule and not self.protocol.installed)
        self._open_labels = dict.fromkeys(question.name for question in self.protocol.questions)

    def estimate_of(self, item_id: str) -> str | None:
        """JSON of the labels that all of the task's votes give an item. None unless such estimates were made."""
        if not self._estimated:
            return None
        return dump({name: each.label for name, each in self.estimates.get(item_id, {}).items()})

    def decisions(self, positions: Sequence[int] | None = None) -> Iterator[DecidedItem]:
        """Of all live items, or only of those at these positions."""
        model = self.voting.model if self.voting.rule is VoteRule.MODEL_CONFIRMS else None
        return map(self._decision, judged_items(self._workspace, self.protocol.name, model, positions))

    def _decision(self, item: JudgedItem) -> DecidedItem:
        protocol, voting, ballots = self.protocol, self.voting, _by_role(item.ballots())
        votes = ballots.get(Role.VOTE, [])
        answers, wanted, by_model = [vote.answers for vote in votes], voting.raters, False
        if item.rule and voting.saves:
            predicted, inside = item.predicted and orjson.loads(item.predicted), bool(item.overlap)
            wanted = voting.wanted(
                protocol, answers, in_overlap=inside, held=item.held_seats, predicted=predicted or None
            )
            by_model = not inside and voting.is_confirmed(answers, predicted or None)
        content, origins = orjson.loads(item.content), {vote.origin for vote in votes}
        vacant, labels = item.held_seats < wanted, self._open_labels.copy()
        decision = DecidedItem(item.position, item.item_id, content, wanted, vacant, votes, labels, origins)
        decision.by_model, decision.stored_wanted, decision.held_seats = by_model, item.wanted, item.held_seats
        if votes:
            self._settle(decision, answers, ballots.get(Role.ADJUDICATION))
        if self._keeps_cached and item.cached_status in _SETTLED:
            _take_cached(decision, item, ballots.get(Role.ADJUDICATION))
        elif self._lacks_rule:
            decision.status, decision.labels, decision.before_ruling = DecisionStatus.INCOMPLETE, labels, None
        if Role.AUDIT in ballots:
            audit = ballots[Role.AUDIT][0]
            decision.audit = _confirms(protocol, audit.answers, view_of(audit.shown or "[]", content), decision.labels)
        # A settled item on the takedown list keeps its labels, and a release withholds it under that reason.
        is_out = item.withdrawn and (item.withdrawn == Withdrawal.MANAGER or decision.status not in _AGREED)
        if is_out or (self.withdrawn and protocol.is_withdrawn(content, decision.labels, self.withdrawn)):
            decision.status, decision.vacant = DecisionStatus.WITHDRAWN, False
        return decision

    def _settle(self, decision: DecidedItem, answers: list[Answers], rulings: list[Ballot] | None) -> None:
        if self.protocol.has_problems and self._flag_problems(decision.ballots, answers):
            decision.status = DecisionStatus.FLAGGED
            return
        ruling = rulings[0].answers if rulings else None
        decided = decide(self.protocol, answers, decision.wanted, ruling, self.estimates.get(decision.item_id))
        decision.labels, decision.before_ruling = decided.labels, decided.before_ruling
        if rulings and decided.adjudicated:
            decision.origins.add(rulings[0].origin)
        if decided.settled:
            gives_sample = self.protocol.gives_sample(decision.labels)
            decision.status = DecisionStatus.KEPT if gives_sample else DecisionStatus.NO_SAMPLE
        elif decided.complete:  # even after a ruling, if its own answers did not lead to the question
            decision.status = DecisionStatus.DISPUTED

    def _flag_problems(self, ballots: list[Ballot], answers: list[Answers]) -> bool:
        """Give the ballots those of their problems that were not waived. True if any has one."""
        for ballot, problems in zip(ballots, self.protocol.problems(answers), strict=True):
            if not ballot.accepted:
                ballot.problems = problems
        return any(ballot.problems for ballot in ballots)

    def explained(self, decision: DecidedItem) -> dict[str, Settled]:
        """A decision's labels, each with how it came about or why it is open."""
        complete = len(decision.ballots) >= decision.wanted and decision.status is not DecisionStatus.INCOMPLETE
        decided = ItemLabels(decision.labels, complete, decision.before_ruling)
        answers = [ballot.answers for ballot in decision.ballots]
        return explain(self.protocol, decided, answers, self.estimates.get(decision.item_id))


def _take_cached(decision: DecidedItem, item: JudgedItem, rulings: list[Ballot] | None) -> None:
    """What a missing plug-in last decided. A ruling that it needed is taken to have given the labels like it."""
    decision.status, decision.labels = DecisionStatus(item.cached_status or ""), orjson.loads(item.cached_labels)
    decision.origins = {vote.origin for vote in decision.ballots}
    if not (rulings and item.cached_adjudicated):
        decision.before_ruling = None
        return
    ruled = rulings[0].answers
    decision.origins.add(rulings[0].origin)
    if decision.before_ruling is None:
        decision.before_ruling = {
            name: None if one == ruled.get(name) else one for name, one in decision.labels.items()
        }


def _by_role(ballots: list[Ballot]) -> dict[str, list[Ballot]]:
    """Each role's in the order of their seats."""
    found: dict[str, list[Ballot]] = {}
    for ballot in sorted(ballots, key=_SEAT):
        found.setdefault(ballot.role, []).append(ballot)
    return found


def _confirms(protocol: Protocol, audit: Answers, view: View, labels: Answers) -> bool | None:
    """None if the audit says nothing of these labels, as when it showed a picture that is no longer the kept one."""
    marks = []
    for question in protocol.questions:
        name = question.name
        if question.kind.has_label(question) and labels.get(name) is not None and name in audit:
            options, shown = protocol.options_of(name, view) or ((), ())
            marks.append(confirms(question, audit[name], labels[name], options, shown))
    return None if not marks or None in marks else all(marks)
