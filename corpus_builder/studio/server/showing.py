"""An item and the answers to it, made ready for the manager's pages. Only the kinds know what an answer looks like."""

import html
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from more_itertools import always_iterable

from annotation.fields import FieldType
from annotation.files.tables import cell_text
from annotation.kinds.base import Question
from annotation.kinds.showing import Answers, View
from annotation.protocols import Protocol
from annotation.protocols.roles import Role
from annotation.wording import clip
from corpus_builder.campaign.outcomes import as_cached, status_name
from corpus_builder.campaign.tasks import load_protocol, plain_context
from corpus_builder.campaign.verifying import verifiers_of
from corpus_builder.records import DecisionStatus, WorkOutcome
from corpus_builder.studio.server.manager_pages import PICTURES
from corpus_builder.studio.server.pictures import HIDDEN_PICTURE
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.browsing import ItemWork, ListedItem, found_at, submissions
from corpus_builder.workspace.items import built_on, dump, find_item, position_of
from corpus_builder.workspace.verdicts import cached_verdict
from corpus_builder.workspace.views import view_of
from corpus_builder.workspace.withdrawals import flags, unsubmitted_flags

_BRIEF = 120  # characters
_ROLES = (Role.VOTE, Role.ADJUDICATION, Role.AUDIT, Role.CHECK, Role.TRAINING)


class Said(NamedTuple):
    """One answer or label."""

    question: str  # its name, if the task has several
    words: str
    picture: str = ""  # the SHA-256 of one that was picked
    drawing: str = ""  # HTML, where it is drawn in full
    caption: str = ""  # the names of the options, where a drawing shows the options themselves


class ShownField(NamedTuple):
    name: str
    texts: list[str]
    pictures: list[str]
    drawing: str = ""


class Offer(NamedTuple):
    """The answers that the manager can choose among for one question, each under its cell's text."""

    question: Question
    options: dict[str, Said]
    several: bool
    chosen: list[str]
    steps: range | None = None  # in place of the options, for a long scale


class Related(NamedTuple):
    """Another task's item, to link to."""

    what: str
    task: str
    item_id: str
    status: str | None


@dataclass
class Shown:
    """An item with everybody's work on it. Its `covered` pictures are shown only on a click."""

    workspace: Workspace
    protocol: Protocol
    item: ListedItem
    work: list[ItemWork]
    covered: set[str]
    outcome: WorkOutcome | None = None  # if its votes keep it, and other tasks verify it

    @property
    def status(self) -> str | None:
        """Its decision's, as people call it."""
        return self.outcome or (self.item.status and status_name(self.protocol, self.item.status))

    @property
    def is_withheld(self) -> bool:
        """Whether verifiers have rejected its labels, or have yet to accept them."""
        return self.outcome in (WorkOutcome.REJECTED, WorkOutcome.UNVERIFIED)

    def is_displaced(self, one: ItemWork) -> bool:
        """Whether this is an adjudication without which the votes have come to settle the item."""
        is_settled = self.item.status in (DecisionStatus.KEPT, DecisionStatus.NO_SAMPLE)
        return one.role == Role.ADJUDICATION and one.counts and is_settled and not self.item.adjudicated

    def related(self) -> Iterator[Related]:
        """The work that it is a verdict on, and the verdicts on it."""
        workspace, task = self.workspace, self.protocol.name
        if self.protocol.keep and (item := find_item(workspace, task, self.item.item_id)) and item.parent:
            yield Related("The work", *item.parent, None)
        verifiers = {name: load_protocol(workspace, name) for name in verifiers_of(workspace, task)}
        present = {one.item_id for each in as_cached(workspace, task, [self.item.position]) for one in each.pieces}
        for name, item_id, _ in built_on(workspace, task, self.item.item_id):
            if name in verifiers and (verdict := cached_verdict(workspace, name, item_id)):
                what = "Verdict" if item_id in present else "Verdict on an earlier answer"
                yield Related(what, name, item_id, status_name(verifiers[name], verdict))

    @cached_property
    def _view(self) -> View:
        """The item as it is now, with what the kinds add for showing it."""
        content, context = self.item.content, plain_context(self.workspace)
        seen = view_of(self.work[0].shown, content) if self.work else self.protocol.view(content, context)
        return (seen or {}) | content

    def view_of(self, one: ItemWork) -> View:
        return self._view | view_of(one.shown, self.item.content)

    def _address(self, sha256: str) -> str:
        return HIDDEN_PICTURE if sha256 in self.covered else PICTURES["large"](sha256)

    @property
    def text(self) -> str:
        return clip(" / ".join(str(self.item.content.get(name) or "") for name in self.protocol.texts), 2 * _BRIEF)

    @property
    def picture(self) -> str | None:
        return next(iter(self.protocol.pictures_of(self.item.content)), None)

    def fields(self) -> Iterator[ShownField]:
        """All that the task shows of the item, or has people choose among."""
        for name, held in self.protocol.fields.items():
            if (value := self.item.content.get(name)) in (None, ""):
                continue
            values = [str(member) for member in (value if held.is_list else [value])]
            if question := self.protocol.drawn.get(name):
                yield ShownField(
                    name, [], [], self.protocol.draw(question, json.loads(value), self._view, self._address)
                )
            else:
                yield ShownField(name, [], values) if held.holds_pictures else ShownField(name, values, [])

    def _said(self, question: Question, answer: Any, view: View | None = None) -> Said:
        """With a `view`, it is drawn on that. A pick of a picture is shown by that picture."""
        kind, content = question.kind, self.item.content
        name = question.name if len(self.protocol.questions) > 1 else ""
        if answer is None:
            return Said(name, "(open)")
        picks_picture = kind.field_type(question, self.protocol.fields) is FieldType.PICTURE
        picture = kind.as_field(question, answer, content) if picks_picture else ""
        if answer in (candidates := kind.candidates(question, content) or []):
            return Said(name, f"picture {candidates.index(answer) + 1}", picture)
        drawing = self.protocol.draw(question, answer, view, self._address) if view else ""
        words = kind.in_words(question, answer)
        if quoting := kind.quoting_subject(question, content, self.protocol.fields):
            names = kind.in_words_on(question, answer, kind.subject(question, content) or {})
            return Said(name, kind.in_words_on(question, answer, quoting), drawing=drawing, caption=names)
        if drawing and question.among and words not in html.unescape(drawing):
            return Said(name, clip(words, _BRIEF), drawing=drawing, caption=words)
        return Said(name, clip(words, _BRIEF) or "(nothing)", picture, drawing)

    def said(self, answers: Answers, view: View | None = None) -> list[Said]:
        return [self._said(one, answers[one.name], view) for one in self.protocol.questions if one.name in answers]

    def labelled(self, labels: Answers, *, drawn: bool = False) -> list[Said]:
        """As `said`. A label that keeps every answer gives each."""
        found = []
        for question in self.protocol.questions:
            if question.name in labels:
                label = labels[question.name]
                members = label if question.consensus == "all" and label is not None else [label]
                found += [self._said(question, member, self._view if drawn else None) for member in members]
        return found

    def known(self) -> list[Said]:
        return self.said(self.item.known or {}, self._view)

    def answered(self) -> list[tuple[list[Said], str, list[str]]]:
        """The answers that count, each once for each role, with those who gave it."""
        alike = defaultdict(list)
        for one in self.in_order():
            if one.counts and one.answers is not None and not self.is_displaced(one):
                alike[one.role, dump(one.answers)].append(one)
        return [
            (self.said(group[0].answers or {}), role, [one.annotator for one in group])
            for (role, _), group in alike.items()
        ]

    def in_order(self) -> list[ItemWork]:
        """By role, with the answers that count first."""
        return sorted(self.work, key=lambda one: (_ROLES.index(Role(one.role)), not one.counts))

    def orders_shown(self, one: ItemWork) -> Iterator[str]:
        """For each question that shuffles the item's own options: the order in which this person had them."""
        for question in self.protocol.questions:
            if offer := self.protocol.options_of(question.name, self.view_of(one)):
                candidates = question.kind.candidates(question, self.item.content)
                yield ", ".join(str(candidates.index(each) + 1) if candidates else each for each in offer[1])

    def offers(self) -> Iterator[Offer]:
        """For the questions whose answers can be listed."""
        for question in self.protocol.questions:
            kind, label = question.kind, None if self.is_withheld else self.item.labels.get(question.name)
            if not kind.scale(question):
                continue
            if steps := kind.slider_range(question):
                yield Offer(question, {}, False, [cell_text(label)] if label in steps else [], steps)
                continue
            answers = [*(kind.candidates(question, self.item.content) or ()), *kind.classes(question)]
            several = kind.scale(question) == "masi"
            options = {
                cell_text(each): self._said(question, [each] if several else each)
                for each in (*answers, *question.choices)
            }
            if options:
                yield Offer(question, options, several, list(map(cell_text, always_iterable(label))))


def shown_items(workspace: Workspace, protocol: Protocol, positions: Sequence[int]) -> list[Shown]:
    work = submissions(workspace, positions)
    covered = {flag.sha256 for flag in flags(workspace) if flag.is_raised}
    covered |= {flag.sha256 for flag in unsubmitted_flags(workspace)}
    outcomes = {one: each.outcome for each in as_cached(workspace, protocol.name, positions) for one in each.positions}
    return [
        Shown(workspace, protocol, item, work[item.position], covered, outcomes.get(item.position))
        for item in found_at(workspace, positions)
    ]


def said_about(workspace: Workspace, task: str, item_id: str, labels: Answers) -> list[Said]:
    (shown,) = shown_items(workspace, load_protocol(workspace, task), [position_of(workspace, task, item_id)])
    return [one._replace(picture="") if one.picture in shown.covered else one for one in shown.said(labels)]
