"""Which items the setting `release.takedown` covers, so that they are neither handed out nor released."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

from annotation.fields import pictures_in
from annotation.files.tables import fold
from annotation.protocols import Protocol
from annotation.tuples import members_of
from corpus_builder.campaign.decisions import DecidedItem
from corpus_builder.campaign.items import descriptions, fields_of, items_of
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.records import Item
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.added_items import added_item
from corpus_builder.workspace.items import find_item, taken_items
from corpus_builder.workspace.provenance import first_occurrence
from corpus_builder.workspace.takedown import Takedown, is_web


class Covered(NamedTuple):
    ids_by_set: dict[str, set[str]]
    candidates: set[str]  # pictures of sentences, each of which has others left to choose from


def covered(workspace: Workspace, protocols: Sequence[Protocol]) -> Covered:
    """What the list covers, of all that these tasks have taken up or are offered."""
    listed, found = ListedItems(workspace), Covered({}, set())
    if not listed.takedown:
        return found

    def all_items(protocol: Protocol) -> Iterator[Item]:
        taken = (item._replace(set=protocol.unit) for item in taken_items(workspace, protocol.name))
        return chain(taken, items_of(workspace, protocol.unit, protocol.columns))

    listed.list_answers_behind(chain(descriptions(workspace), *map(all_items, protocols)))
    for protocol in protocols:
        ids = found.ids_by_set.setdefault(protocol.unit, set())
        for item in all_items(protocol):
            candidates = set(item.content["candidates"] if item.set == "sentence" else ())
            gone = {sha256 for sha256 in candidates if listed.takedown.covers([sha256])}
            found.candidates.update(gone)
            if (gone and gone == candidates) or listed.is_taken_down(item):
                ids.add(item.id)
    return found


class ListedItems:
    """Tells whether the list covers an item."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.takedown = workspace, Takedown(workspace)
        self.unused = set(self.takedown.entries)  # those that have matched nothing so far
        self.pictures_of_listed: set[str] = set()  # those of the items that were found to be listed
        self._answers: dict[str, set[str]] = {}  # that listed items were built from, by the id of the first item
        self._unit_of = cache(lambda task: load_protocol(workspace, task).unit)
        self._fields = cache(partial(fields_of, workspace))

    def list_answers_behind(self, items: Iterable[Item]) -> None:
        """A listed item that was built from answers, as a description is, takes those answers with it."""
        for item in items:
            if item.parent and self.takedown.covers([item.id]):
                first = self._lineage(item)[-1]
                given = {first.id, *_strings(first.content.values()), *_strings(self._source_cells(first).values())}
                self._answers.setdefault(first.id, set()).update(set(_strings(item.content.values())) - given)

    def is_taken_down(self, item: Item, decided: Iterable[DecidedItem] = ()) -> bool:
        """Whether the list names an item, one that it was built from, their pictures or URLs, or an answer in it."""
        if not self.takedown:
            return False
        lineage = self._lineage(item)
        first, names = lineage[-1], [one.id for one in lineage]
        pictures: list[str] = []
        for one in lineage:
            # Of a sentence's candidates, only the one that is chosen is released.
            fields = {name: kind for name, kind in self._fields(one.set).items() if not kind.is_list}
            pictures += pictures_in(one.content, fields)
        cells = self._source_cells(first)
        names += members_of(cells)
        for heading, cell in cells.items():
            if fold(heading) in ("id", "pairid") or (isinstance(cell, str) and is_web(cell)):
                names.append(str(cell))
        if first.set != "sentence":
            stored = added_item(self._workspace, first.set or "", first.id).pictures
            pictures += [sha256 for one in stored.values() for sha256 in ([one] if isinstance(one, str) else one)]
        if self._lists([*names, *pictures]):
            self.pictures_of_listed.update(pictures)
            return True
        answers = (answer for one in decided for ballot in one.ballots for answer in ballot.answers.values())
        return not self._answers.get(first.id, set()).isdisjoint(_strings([*item.content.values(), *answers]))

    def _lists(self, names: Iterable[str | None]) -> bool:
        entries = self.takedown.naming(names)
        self.unused -= entries
        return bool(entries)

    def _lineage(self, item: Item) -> list[Item]:
        """The item, the one that it was built from, and so on to one that the user added."""
        lineage = [item]
        while parent := lineage[-1].parent:
            found = find_item(self._workspace, *parent)
            assert found  # items are never deleted
            lineage.append(found._replace(set=self._unit_of(parent.task)))
        return lineage

    def _source_cells(self, item: Item) -> dict[str, Any]:
        """All that the user gave with an item, shown or not."""
        if item.set == "sentence":
            return first_occurrence(self._workspace, item.id).extra
        cells = added_item(self._workspace, item.set or "", item.id).cells
        return dict(cells["extra"] if item.set == "pair" else cells)


def _strings(values: Iterable[Any]) -> Iterator[str]:
    return (value for value in values if isinstance(value, str))
