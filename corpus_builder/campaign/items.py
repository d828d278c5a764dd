"""Where a task's items come from, and taking them up."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from annotation.errors import InputError, suggest
from annotation.fields import UNIT_FIELDS, FieldType
from annotation.protocols import Protocol
from annotation.protocols.base import Content
from annotation.protocols.declared import require_kinds
from annotation.protocols.registry import BUILT_IN, protocol_class
from annotation.protocols.roles import Role
from corpus_builder.campaign import units
from corpus_builder.campaign.decisions import DecidedItem, decisions
from corpus_builder.campaign.design import balanced_design
from corpus_builder.campaign.tasks import (
    declared_tasks,
    in_place_of,
    load_protocol,
    started_tasks,
    task_settings,
    tasks_making,
)
from corpus_builder.language import text_id
from corpus_builder.records import DecisionStatus, Item, Parent
from corpus_builder.workspace import Workspace, items
from corpus_builder.workspace.added_items import PICTURE_NAMES, added_item, item_sets, picture_names_fix, ready_items
from corpus_builder.workspace.decisions import Ballot
from corpus_builder.workspace.items import draw, ready_sentences
from corpus_builder.workspace.parses import stored_parses
from corpus_builder.workspace.splits import stored_split
from corpus_builder.workspace.withdrawn_items import withdrawn_ids

_LISTED_IDS = 5

Made = tuple[Sequence[str], Content]  # what an item's id covers besides its parent's id, and its content
Giving = Callable[[Workspace, str | None], Iterator[Item]]
Making = Callable[[Workspace, Protocol, DecidedItem], Iterator[Made]]


class ItemSource(NamedTuple):
    """Where a set's items come from: the user adds them, or they are built on each decision of another task."""

    set: str
    supply: str  # how a user gets some
    added: Giving | None = None
    making: Making | None = None
    added_picture: str | None = None  # the field of the content that names the added picture behind an item

    def given(self, workspace: Workspace, new_to: str | None = None) -> Iterator[Item]:
        """The items that the user has added, less those that the task `new_to` has taken up."""
        if self.added:
            yield from self.added(workspace, new_to)

    def built(self, workspace: Workspace, maker: Protocol, decision: DecidedItem) -> Iterator[Item]:
        """The items that a decision makes. An id covers the answers shown, so a changed one makes a new item."""
        if self.making:
            parent = Parent(maker.name, decision.item_id)
            for answers, content in self.making(workspace, maker, decision):
                yield Item(text_id(parent.item_id, *answers), content, self.set, parent=parent)


def sentence_items(workspace: Workspace, new_to: str | None = None, *, position: int | None = None) -> Iterator[Item]:
    from corpus_builder.sources import clean_text

    language = workspace.settings.language
    for sentence_id, sentence, candidates in ready_sentences(workspace, position, new_to=new_to):
        yield Item(sentence_id, {"sentence": clean_text(sentence, language), "candidates": candidates}, "sentence")


def _sample(_: Workspace, maker: Protocol, decision: DecidedItem) -> Iterator[Made]:
    """A sentence with the picture that was chosen for it."""
    if decision.status is DecisionStatus.KEPT and (image := maker.picture_of(decision.content, decision.labels)):
        yield [image], {"sentence_id": decision.item_id, "sentence": decision.content["sentence"], "image": image}


def _descriptions(_: Workspace, maker: Protocol, decision: DecidedItem) -> Iterator[Made]:
    """Each sound description of a picture, without waiting for the others."""
    for ballot in decision.ballots:
        if not ballot.problems and decision.status is not DecisionStatus.WITHDRAWN:
            text, image = ballot.answers[maker.questions[0].name], decision.content["image"]
            content = {"sentence": text, "image": image, "image_id": decision.item_id, "seat": ballot.seat}
            yield [str(ballot.seat), text], content


def _parsed_descriptions(workspace: Workspace, maker: Protocol, decision: DecidedItem) -> Iterator[Made]:
    """The descriptions that have been parsed, each with its two `parses` as CoNLL-U."""
    for answers, content in _descriptions(workspace, maker, decision):
        if parses := stored_parses(workspace, content["sentence"]):
            yield answers, {**content, "parses": [parses.tree_a, parses.tree_b]}


def _pair(_: Workspace, maker: Protocol, decision: DecidedItem) -> Iterator[Made]:
    """A picture's first two descriptions."""
    if decision.status is DecisionStatus.KEPT and len(decision.ballots) >= 2:
        a, b = decision.labels[maker.questions[0].name][:2]
        authors = [ballot.annotator for ballot in decision.ballots[:2]]
        yield [a, b], {"sentence_a": a, "sentence_b": b, "extra": {}, "image_id": decision.item_id, "authors": authors}


def _work(
    needed: Sequence[str], workspace: Workspace, maker: Protocol, decision: DecidedItem
) -> Iterator[tuple[Made, Sequence[Ballot]]]:
    """A settled item with its labels as fields; an item for each vote, if a field is one that keeps all answers.

    Each comes with the votes that it stands for.
    """
    if decision.status is not DecisionStatus.KEPT:
        return
    asked = [question for question in maker.questions if question.name in needed]
    written = [question.name for question in asked if question.consensus == "all"]
    known = _root_content(workspace, maker, decision.item_id) | decision.content
    ballots = decision.ballots if written else decision.ballots[:1]
    for ballot in ballots:
        answers = decision.labels | {name: ballot.answers.get(name) for name in written}
        cells = {one.name: one.kind.as_field(one, answers.get(one.name), known) for one in asked}
        if all(cells.values()):
            authors = set(Item(decision.item_id, known).authors)
            if len(written) < len(asked):  # a label is the work of all who voted
                authors.update(one.annotator for one in decision.ballots)
            elif written:
                authors.add(ballot.annotator)
            content = {name: (known | cells)[name] for name in needed} | {"authors": sorted(authors)}
            made = [str(ballot.seat) if written else "", *cells.values()], content
            yield made, [ballot] if written else decision.ballots


def _labelled(needed: Sequence[str], workspace: Workspace, maker: Protocol, decision: DecidedItem) -> Iterator[Made]:
    return (made for made, _ in _work(needed, workspace, maker, decision))


def judged_work(
    workspace: Workspace, judge: Protocol, maker: Protocol, decision: DecidedItem
) -> dict[str, Sequence[Ballot]]:
    """The id of each item that a decision gives a task which judges its maker, with the votes that it stands for."""
    work = _work(judge.columns, workspace, maker, decision)
    return {text_id(decision.item_id, *answers): ballots for (answers, _), ballots in work}


def _stored(name: str, fields: Sequence[str], group: str | None = None) -> Giving:
    return lambda workspace, new_to: ready_items(workspace, name, fields, group, new_to=new_to)


_BUILT_IN_SOURCES = {
    source.set: source
    for source in (
        ItemSource("sentence", "Find images with `corpus-builder crawl`, or use `add-candidates`.", sentence_items),
        ItemSource("sample", "Have some of the task best-match answered first.", making=_sample),
        ItemSource(
            "image",
            "Add pictures with `corpus-builder add-images`.",
            _stored("image", ("image", "name", "group"), "group"),
            added_picture="name",
        ),
        ItemSource(
            "description",
            "Have some of the task describe answered first.",
            making=_descriptions,
            added_picture="image_id",
        ),
        ItemSource(
            "parsed-description",
            "Import descriptions, then run `corpus-builder parse`.",
            making=_parsed_descriptions,
            added_picture="image_id",
        ),
        ItemSource(
            "pair",
            "Add some with `corpus-builder add-pairs`, or finish the describe task.",
            _stored("pair", ("sentence_a", "sentence_b", "extra")),
            _pair,
            "image_id",
        ),
    )
}


def resolve_unit(workspace: Workspace, unit: str) -> tuple[str, list[Protocol]]:
    return units.resolve(workspace, unit, load_protocol)


def root_item(workspace: Workspace, task: str, item_id: str, between: Sequence[Protocol]) -> Item:
    """The item of a set on which a task's item rests, as the first task took it up."""
    item = items.find_item(workspace, task, item_id)
    for maker in between:
        assert item and item.parent
        item = items.find_item(workspace, maker.name, item.parent.item_id)
    assert item is not None  # items are never deleted
    return item


def _root_content(workspace: Workspace, protocol: Protocol, item_id: str) -> Content:
    """All columns of that item, hidden ones included."""
    unit, between = resolve_unit(workspace, protocol.unit)
    item = root_item(workspace, protocol.name, item_id, between)
    return item.content if unit in UNIT_FIELDS else added_item(workspace, unit, item.id).content


def source_of(workspace: Workspace, unit: str, needed: Sequence[str] = ()) -> ItemSource:
    """A built-in set, a set from `add-items`, or what a task makes. The last two give only the `needed` fields."""
    root, between = resolve_unit(workspace, unit)
    if between:
        supply = f"Have some of the task {between[0].name} answered first."
        return ItemSource(unit, supply, making=partial(_labelled, needed))
    if root in UNIT_FIELDS:
        return _BUILT_IN_SOURCES[root]
    own = item_sets(workspace)[root]
    if unknown := next((name for name in needed if name not in own.columns), None):
        raise InputError(f"the set {root!r} has no column {unknown!r}", fix=suggest(unknown, own.columns))
    supply = "Add some with `corpus-builder add-items`; `corpus-builder table items` shows those that failed."
    return ItemSource(root, supply, _stored(root, needed, own.group_column))


def fields_of(workspace: Workspace, unit: str) -> dict[str, FieldType]:
    """The fields that a task may show of a set, or of what another task makes."""
    return units.fields(workspace, unit, load_protocol)


def items_of(
    workspace: Workspace, unit: str, needed: Sequence[str] = (), *, new_to: str | None = None
) -> Iterator[Item]:
    """All that the unit's source offers now, less what the task `new_to` has taken up."""
    source, (root, between) = source_of(workspace, unit, needed), resolve_unit(workspace, unit)
    yield from source.given(workspace, new_to)
    makers = [unit] if between else tasks_making(workspace, root)
    for task in makers:
        maker = load_protocol(workspace, task)
        for decision in decisions(workspace, task):
            for item in source.built(workspace, maker, decision):
                if not (new_to and items.has_item(workspace, new_to, item.id)):
                    yield item


def offered_to(workspace: Workspace, protocol: Protocol, *, only_new: bool = False) -> Iterator[Item]:
    """The items of a task's source that are not withdrawn, and about which its questions can be asked."""
    offered = items_of(workspace, protocol.unit, protocol.columns, new_to=protocol.name if only_new else None)
    withdrawn = withdrawn_ids(workspace, protocol.unit)
    return (item for item in offered if item.id not in withdrawn and not protocol.unfit(item.content))


def built_for(workspace: Workspace, protocol: Protocol, maker: Protocol, decision: DecidedItem) -> Iterator[Item]:
    """The items that one decision of another task gives this one."""
    unit = maker.makes[0] if maker.makes and protocol.unit == maker.name else protocol.unit
    source = _BUILT_IN_SOURCES.get(unit) or ItemSource(unit, "", making=partial(_labelled, protocol.columns))
    return source.built(workspace, maker, decision)


def descriptions(workspace: Workspace) -> Iterator[Item]:
    return items_of(workspace, "description")


def pairs(workspace: Workspace) -> Iterator[Item]:
    return items_of(workspace, "pair")


def has_new_items(workspace: Workspace, protocol: Protocol) -> bool:
    """Whether the task's source offers any that the task has not taken up."""
    return any(offered_to(workspace, protocol, only_new=True))


def _sample_size(workspace: Workspace, protocol: Protocol) -> int | None:
    return task_settings(workspace, protocol.name).sample or protocol.sample


def items_to_take_up(
    workspace: Workspace,
    protocol: Protocol,
    purpose: Role,
    limit: int | None,
    notes: list[str],
    ranked: Iterator[Item] | None = None,
) -> Iterator[Item]:
    """New items for a task, until it has `limit` or its sample for this purpose. If `ranked`, the first of those.

    At the end, `notes` are added on the items that were passed over, since the questions cannot be asked about them.
    """
    check_picture_names(workspace, protocol)
    task, taken = protocol.name, set[str]()  # two tasks can make the same item
    withdrawn, (_, judged) = withdrawn_ids(workspace, protocol.unit), resolve_unit(workspace, protocol.unit)
    unfit: dict[str, list[str]] = defaultdict(list)  # ids, by the reason

    def fitting() -> Iterator[Item]:
        for item in ranked or items_of(workspace, protocol.unit, protocol.columns, new_to=task):
            if item.id in taken or item.id in withdrawn:
                continue
            for maker in judged:
                require_kinds(maker)  # they put its labels into words
            if reason := protocol.unfit(item.content):
                unfit[reason].append(item.id)
            else:
                taken.add(item.id)
                yield item

    design = balanced_design(workspace, protocol)
    new: Iterable[Item] = sorted(fitting(), key=design.lot) if design else fitting()
    sample = _sample_size(workspace, protocol) if purpose is Role.VOTE else None
    if bounds := [bound for bound in (limit, sample) if bound is not None]:
        room = max(min(bounds) - items.count_items(workspace, task, purpose), 0)
        new = _draw_sample(workspace, task, new, room) if sample and not (ranked or design) else islice(new, room)
    yield from new
    for reason, ids in unfit.items():
        more = " and others" if len(ids) > _LISTED_IDS else ""
        notes.append(f"Items not handed out, since {reason}: {len(ids):,} ({', '.join(ids[:_LISTED_IDS])}{more}).")


def lots_of(workspace: Workspace, protocol: Protocol) -> Callable[[Item], tuple[str, ...]]:
    """Gives each item its lot. A random sample of the task's items is those with the lowest."""
    design = balanced_design(workspace, protocol)
    return design.lot if design else lambda item: (draw(workspace, protocol.name, item.id),)


def check_picture_names(workspace: Workspace, protocol: Protocol) -> None:
    """Refuse to send annotators the names of pictures in place of the pictures, unless the user has asked for that."""
    root, _ = resolve_unit(workspace, protocol.unit)
    if own := item_sets(workspace).get(root):
        for column in protocol.columns:
            if not own.picture_names.get(column, True):
                cause = f"the task {protocol.name} shows {column!r}, which {PICTURE_NAMES}"
                raise InputError(cause, fix=picture_names_fix(column))


def _draw_sample(workspace: Workspace, task: str, offered: Iterable[Item], size: int) -> list[Item]:
    """Items built on a released test split come first, since results by match score are reported on it."""
    test = stored_split(workspace, "test")

    def place(item: Item) -> tuple[bool, str]:
        return not (item.parent and item.parent.item_id in test), draw(workspace, task, item.id)

    return heapq.nsmallest(size, offered, key=place)


def task_with_new_items(workspace: Workspace, but: Container[str] = ()) -> str | None:
    """The first other task with items that it has not taken up. A stage that the user has passed over is left out."""
    started = [load_protocol(workspace, task) for task in started_tasks(workspace)]
    reached = max((protocol.stage or 0 for protocol in started), default=0)
    staged = [kind() for kind in map(protocol_class, BUILT_IN) if kind.stage is not None]
    ahead = [protocol for protocol in staged if not protocol.stage or protocol.stage >= reached]
    ahead = [protocol for protocol in ahead if in_place_of(workspace, protocol.name) == protocol.name]
    for task in declared_tasks(workspace):
        with suppress(InputError):  # its items have yet to be added, or an export will name its mistake
            started.append(load_protocol(workspace, task))
    for task, protocol in {protocol.name: protocol for protocol in [*started, *ahead]}.items():
        sample = _sample_size(workspace, protocol)
        has_room = not sample or items.count_items(workspace, task, Role.VOTE) < sample
        is_dropped = task_settings(workspace, task).raters == 0
        if (
            protocol.installed
            and has_room
            and not is_dropped
            and task not in but
            and has_new_items(workspace, protocol)
        ):
            return task
    return None
