"""What a released table is, as data, and the ways of choosing which items become its rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from corpus_builder.campaign.decisions import DecidedItem
from corpus_builder.campaign.outcomes import status_name
from corpus_builder.records import DecisionStatus, Item
from corpus_builder.release.manifest import Column, Row
from corpus_builder.release.writing.columns import OPEN
from corpus_builder.release.writing.drafts import Drafts
from corpus_builder.release.writing.sets import SetLayout

_SETTLED = (DecisionStatus.KEPT, DecisionStatus.DISPUTED)


class OfferedItem(NamedTuple):
    """An item that is offered to a table."""

    item: Item
    decisions: Mapping[str, DecidedItem] = {}  # those whose labels the row has, by task
    cells: Row = {}  # noqa: RUF012  # for the layout's own columns, and an `id` if an item gives several rows
    withheld: str | None = None  # why it is not settled


class Labels(NamedTuple):
    """A task whose labels a table has."""

    task: str
    columns: Sequence[Column] | None = None  # named as its questions are; None to ask the questions' kinds
    votes: Column | None = None  # for the number of its votes


@dataclass(frozen=True)
class Layout:
    """A released table.

    A row has its item's columns, the labels of `tasks` with the marks that tell who judged it, those of `later`, and
    then `columns`. Rights, privacy, splits and the stand-off form follow from the columns, so a new table needs only
    a layout, and perhaps its own `entries`.
    """

    name: str
    description: str
    items: str  # a set, or a task for the items that are built from its labels
    entries: Callable[[Drafts, "Layout"], Iterator[OfferedItem]]
    tasks: Sequence[Labels] = ()  # that judge these items
    later: Sequence[Labels] = ()  # that judge what a row's decision makes, such as a sentence with its picture
    columns: Sequence[Column] = ()
    item_layout: SetLayout | None = None  # if not the set's usual one
    folder: str | None = None  # of its shards, if not data/NAME
    shown: Sequence[str] = ()  # the fields that people saw of these items, other than in `tasks`
    shows: str | None = None  # a task whose items it has, without people's labels
    binding: bool = False  # what it withholds, the tables after it withhold too, by split key


def has_labels(decision: DecidedItem) -> bool:
    """Whether a decision gives a row: it is kept, or is disputed in some questions only."""
    some = any(label not in (None, []) for label in decision.labels.values())
    return decision.status == DecisionStatus.KEPT or (some and decision.status == DecisionStatus.DISPUTED)


def judged(drafts: Drafts, layout: Layout) -> Iterator[OfferedItem]:
    """Each item of the layout's one task."""
    task = layout.tasks[0].task
    for decision in drafts.decisions(task):
        withheld = decision.withheld if has_labels(decision) else status_name(drafts.protocols[task], decision.status)
        yield OfferedItem(drafts.judged_item(task, decision), {task: decision}, withheld=withheld)


def illustrated(drafts: Drafts, layout: Layout) -> Iterator[OfferedItem]:
    """Each sentence of a task that chooses its picture, with that picture, and what later tasks kept of the two."""
    chooser = drafts.protocols[layout.tasks[0].task]
    for item, decided, _, withheld in judged(drafts, layout):
        decision, decisions = decided[chooser.name], dict(decided)
        picture = chooser.picture_of(decision.content, decision.labels)
        if withheld or not picture:
            yield OfferedItem(item, withheld=decision.status)
            continue
        for sample in drafts.built("sample", chooser, decision):
            for task, *_ in layout.later:
                if (found := drafts.decision(task, sample.id)) and found.status == DecisionStatus.KEPT:
                    decisions[task] = found
        yield OfferedItem(item._replace(content={**item.content, "image": picture}), decisions)


def settled_or_written(drafts: Drafts, layout: Layout) -> Iterator[OfferedItem]:
    """Each item of a set that one of the tasks has settled, and each that annotators wrote, judged or not."""
    for item in drafts.items(layout.items):
        found = [(task, one) for task, *_ in layout.tasks if (one := drafts.decision(task, item.id))]
        settled = {task: one for task, one in found if one.status in _SETTLED}
        if settled or item.parent:
            yield OfferedItem(item, settled, {OPEN: True} if len(settled) < len(found) else {})
        elif found:
            yield OfferedItem(item, withheld=found[-1][1].status)


def known(drafts: Drafts, layout: Layout) -> Iterator[OfferedItem]:
    """Each item of a set of which any task has given a label, or built another item."""
    protocols = [protocol for protocol in drafts.protocols.values() if protocol.unit == layout.items]
    for item in drafts.items(layout.items):
        found = [(protocol, one) for protocol in protocols if (one := drafts.decision(protocol.name, item.id))]
        built = (made for maker, one in found for name in maker.makes[:1] for made in drafts.built(name, maker, one))
        if any(has_labels(one) for _, one in found) or any(built):
            yield OfferedItem(item)
        elif found:
            yield OfferedItem(item, withheld=found[-1][1].status)


def written(drafts: Drafts, layout: Layout) -> Iterator[OfferedItem]:
    """Each item of a set that is one person's answer. What is not written yet is withheld under its subject's id."""
    for maker in drafts.makers(layout.items):
        for decision in drafts.decisions(maker.name):
            if decision.status != DecisionStatus.KEPT:
                yield OfferedItem(drafts.judged_item(maker.name, decision), withheld=decision.status)
            origins = {ballot.seat: ballot.origin for ballot in decision.ballots}
            for item in drafts.built(layout.items, maker, decision):
                yield OfferedItem(item, cells={"origin": origins[item.content["seat"]], "votes": 1})
