"""The one long table of a task's current, valid judgements, which agreement, consensus, tables and releases read."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, count, groupby
from operator import itemgetter
from typing import Any

import orjson
from more_itertools import chunked

from annotation.kinds.base import Question
from annotation.kinds.showing import Answers, Content
from annotation.protocols import Protocol
from annotation.protocols.deciding import OWN_RULE, ByItem, Vote, VotePage, outline_of
from annotation.protocols.roles import Role
from annotation.protocols.voting import VoteRule, Voting, model_row
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.campaign.voting import voting_of
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.batches import batches, task_record
from corpus_builder.workspace.items import dump
from corpus_builder.workspace.views import view_of
from corpus_builder.workspace.votes import UNDER_NO_RULE, Cause, CountedRows, counted_judgements
from corpus_builder.workspace.voting import Prediction, predictions, rule_counts

Order = tuple[int, ...]  # the indices of a question's options, as they were shown
_PAGE_ROWS = 256
# All that bears on a label or on its audit. Checks and training say nothing of the corpus.
CORPUS_ROLES = (Role.VOTE, Role.ADJUDICATION, Role.AUDIT)
VOTE_COLUMNS: dict[str, type] = {
    "task": str,
    "item_id": str,
    "question": str,
    "annotator": str,
    "answer": str,
    "seconds": float,
    "batch": int,
    "role": str,
    "origin": str,
    "options": str,
    "shown": str,
    "level": str,
    "guidelines": int,
    "raters": int,
    "overlap": bool,
    "consensus_rule": str,
    "asked_when": str,
    "weighed": bool,
    "prior": str,
    "subject": str,
}


def votes(workspace: Workspace, task: str, roles: Sequence[str] = (Role.VOTE,)) -> Iterator[Vote]:
    """The judgements in these roles, item by item and seat by seat."""
    for answers, pages in _Table(workspace, task).pages(roles):
        by_question = {page.asked.name: page.votes() for page in pages}
        for given in answers:
            for name in sorted(given):
                yield next(by_question[name])


def vote_pages(
    workspace: Workspace, task: str, roles: Sequence[str] = (Role.VOTE,), *, despite: Cause | None = None
) -> Iterator[VotePage]:
    """The same table a page of columns at a time, which is several times faster to read."""
    for _, pages in _Table(workspace, task).pages(roles, despite):
        yield from pages


class _Table:
    """Turns what the workspace stores of one task into the columns of `Vote`."""

    def __init__(self, workspace: Workspace, task: str) -> None:
        self._workspace, self._task = workspace, task
        self._guidelines = {batch.number: batch.guidelines for batch in batches(workspace, task)}
        self._orders: dict[str, Order] = {}  # of a pick among a list, by what the workspace stores of the view

    def pages(
        self, roles: Sequence[str], despite: Cause | None = None
    ) -> Iterator[tuple[list[Answers], list[VotePage]]]:
        """Some people's answers, and a page for each question that is among them."""
        if not self._guidelines:
            return
        rows = counted_judgements(self._workspace, self._task, roles, despite=despite)
        for page in chunked(_first_of_each_person(rows) if despite else rows, _PAGE_ROWS):
            stored = CountedRows(*zip(*page, strict=True))
            answers = list(map(orjson.loads, stored.answers))
            contents = _contents(stored)
            shared, pages = self._shared_columns(stored, contents), []
            for question in self._protocol.questions:
                columns = shared | self._own_columns(question, stored, contents)
                columns["label"] = [given.get(question.name) for given in answers]
                asked = [question.name in given for given in answers]
                if not all(asked):
                    columns = {name: _only(cells, asked) for name, cells in columns.items()}
                if any(asked):
                    pages.append(VotePage(self._task, question, columns))
            yield answers, pages

    @cached_property
    def _protocol(self) -> Protocol:
        return load_protocol(self._workspace, self._task)

    @cached_property
    def _voting(self) -> Voting:
        return voting_of(self._workspace, self._task)

    @cached_property
    def _saves_votes(self) -> bool:
        return bool(rule_counts(self._workspace, self._task))

    @cached_property
    def _by_budget(self) -> bool:
        return self._voting.rule is VoteRule.BUDGET and not self._voting.misfit(self._protocol)

    @cached_property
    def _raters_in_step(self) -> bool:
        """Whether the setting has reached the items."""
        record = task_record(self._workspace, self._task)
        return record is not None and record.raters == self._voting.raters

    @cached_property
    def _predictions(self) -> dict[str, Prediction]:
        model = self._voting.model
        return {each.item_id: each for each in predictions(self._workspace, self._task, model)} if model else {}

    def _shared_columns(self, stored: CountedRows, contents: ByItem) -> dict[str, Sequence[Any]]:
        """Those that are the same for all of a person's answers about an item."""
        fields, voting = self._protocol.texts, self._voting
        texts = [" / ".join([each[name] for name in fields if name in each]) for each in contents.values]
        columns: dict[str, Sequence[Any]] = {
            "item": stored.item_id,
            "annotator": stored.annotator,
            "seconds": stored.seconds,
            "batch": stored.batch,
            "text": ByItem(texts, contents.places),
            "raters": stored.wanted,
            "guidelines": [self._guidelines[batch] for batch in stored.batch],
        }
        for name, cells in (("origin", stored.origin), ("role", stored.role)):
            if cells.count(Vote._field_defaults[name]) < len(cells):
                columns[name] = cells
        if any(images := [each.get("image") for each in contents.values]):
            columns["image"] = ByItem(images, contents.places)
        if not self._raters_in_step:
            columns["raters"] = [voting.raters] * len(stored.wanted)
        elif None in stored.wanted:
            columns["raters"] = [voting.raters if wanted is None else wanted for wanted in stored.wanted]
        if self._saves_votes:
            columns["overlap"] = [seat is not None and seat < voting.fixed_votes for seat in stored.overlap_seat]
        if self._by_budget:
            columns["weighed"] = [seat != UNDER_NO_RULE for seat in stored.overlap_seat]
        return columns

    def _own_columns(self, question: Question, stored: CountedRows, contents: ByItem) -> dict[str, Sequence[Any]]:
        """Those that depend on the question: what it offered or marked, and a budget's prior."""
        columns: dict[str, Sequence[Any]] = {}
        kind, places = question.kind, contents.places
        if self._by_budget:
            columns["prior"] = [_prior(question, self._predictions.get(item)) for item in stored.item_id]
        if kind.subject(question, view_of(stored.shown[0], contents[0])) is not None:
            rows = list(zip(stored.shown, places, strict=True))
            subjects = {row: kind.subject(question, view_of(row[0], contents.values[row[1]])) for row in set(rows)}
            columns["subject"] = [dump(subjects[row]) for row in rows]
        elif outlines := {role: dump(one) for role in set(stored.role) if (one := outline_of(question, role))}:
            columns["subject"] = list(map(outlines.get, stored.role))
        if canvas := kind.canvas(question):
            columns["image"] = ByItem([each[canvas] for each in contents.values], places)
        if self._offer(question, stored.shown[0], contents[0]) is None:
            return columns
        lists = [kind.candidates(question, each) for each in contents.values]
        if None in lists or _shows_in_its_own_way(self._protocol):
            offers = [self._offer(question, *row) or ((), ()) for row in zip(stored.shown, contents, strict=True)]
            columns["options"], columns["order"] = zip(*offers, strict=True)
            return columns
        # The item holds the list, and a view only its order, of which there are few.
        for shown in set(stored.shown).difference(self._orders):
            self._orders[shown] = (self._offer(question, shown, contents[stored.shown.index(shown)]) or ((), ()))[1]
        columns["options"] = ByItem([tuple(map(sys.intern, pictures or ())) for pictures in lists], places)
        columns["order"] = [self._orders[shown] for shown in stored.shown]
        return columns

    def _offer(self, question: Question, shown: str, content: Content) -> tuple[tuple[str, ...], Order] | None:
        """The options of one person's question, and the order in which they were shown."""
        if (offer := self._protocol.options_of(question.name, view_of(shown, content))) is None:
            return None
        options, on_screen = offer
        return tuple(options), tuple(map(options.index, on_screen))


def _contents(stored: CountedRows) -> ByItem:
    texts = dict(zip(stored.item_id, stored.content, strict=True))
    places = dict(zip(texts, count()))
    return ByItem(list(map(orjson.loads, texts.values())), [places[item] for item in stored.item_id])


def _only(cells: Sequence[Any], kept: list[bool]) -> Sequence[Any]:
    if isinstance(cells, ByItem):
        return ByItem(cells.values, list(compress(cells.places, kept)))
    return list(compress(cells, kept))


def _shows_in_its_own_way(protocol: Protocol) -> bool:
    return any(getattr(type(protocol), name) is not getattr(Protocol, name) for name in ("view", "options"))


def _first_of_each_person(rows: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """Whoever judged an item again after a void has one vote, the earlier, as if nothing had been voided."""
    item, annotator, batch = (itemgetter(CountedRows._fields.index(name)) for name in ("item_id", "annotator", "batch"))
    for _, group in groupby(rows, key=item):
        yield from {annotator(row): row for row in sorted(group, key=batch, reverse=True)}.values()


def _prior(question: Question, prediction: Prediction | None) -> str:
    """Each class with the model's probability of it, as JSON. Without a prediction, all are equally likely."""
    classes, answer, stated = list(question.kind.classes(question)), None, None
    if prediction:
        answer = orjson.loads(prediction.answers).get(question.name)
        stated = orjson.loads(prediction.probabilities).get(question.name)
    chances = model_row(classes, answer, stated)
    return dump([[each, round(chance, 6)] for each, chance in zip(classes, chances, strict=True)])


def answer_text(answer: Any) -> str:
    """An answer as a file's cell: text as it is, and anything else as JSON."""
    return answer if isinstance(answer, str) else dump(answer)


def vote_row(vote: Vote, protocol: Protocol, as_cell: Callable[[Any], str] = answer_text) -> tuple[Any, ...]:
    """A vote's cells, for `VOTE_COLUMNS`."""
    asked = vote.asked
    own_rule = OWN_RULE if protocol.has_own_rule or (asked and asked.kind.has_own_rule) else ""
    return (
        vote.task,
        vote.item,
        vote.question,
        vote.annotator,
        as_cell(vote.label),
        vote.seconds,
        vote.batch,
        vote.role,
        vote.origin,
        dump(vote.options) if vote.options else None,
        dump(vote.shown) if vote.options else None,
        vote.level,
        vote.guidelines,
        vote.raters,
        vote.overlap,
        own_rule + asked.consensus if asked else None,
        dump(dict(asked.when)) if asked and asked.when else None,
        vote.weighed,
        vote.prior,
        vote.subject,
    )
