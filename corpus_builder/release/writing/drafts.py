"""Tables on their way into a release. Their rows wait in files, so that memory does not grow with them."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from annotation.protocols import Protocol
from corpus_builder.campaign.decisions import DecidedItem, decisions
from corpus_builder.campaign.items import source_of
from corpus_builder.campaign.verifying import verified
from corpus_builder.records import Item
from corpus_builder.release.manifest import Column, Row, SplitKey
from corpus_builder.release.writing.rights import Rights
from corpus_builder.release.writing.screening import PrivacyCheck
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.items import find_item
from corpus_builder.workspace.spool import Spool

T = TypeVar("T")


@dataclass
class Draft:
    """A table's rows that may be released, before they have their splits and their pictures' bytes."""

    name: str
    description: str
    folder: str  # of its shards
    part: str  # the value of `--corpus` that selects it
    columns: list[Column]  # they say whether it is split, what ties its rows, and which hold pictures
    public_columns: list[Column]  # less those that the user leaves out
    rows: Spool[Row]
    withheld: dict[str, str] = field(default_factory=dict)  # the reason, by id
    side_of: str | None = None  # the table with whose cells and votes it is filled, which have been screened
    bases: dict[str, str] = field(default_factory=dict)  # the `base_id` of each item that has one, by id

    @property
    def is_split(self) -> bool:
        return any(column.split_key for column in self.columns)

    def kept_rows(self) -> Iterator[Row]:
        """The rows that have not been withheld since they were drafted."""
        return (row for row in self.rows if row.get("id") not in self.withheld)


class Drafts(ExitStack):
    """The tables of one release, the decisions behind them, and their temporary files."""

    def __init__(self, workspace: Workspace, protocols: Sequence[Protocol], *, mixed: bool) -> None:
        super().__init__()
        self.workspace = workspace
        self.protocols = {protocol.name: protocol for protocol in protocols}
        self.rights, self.screen = Rights(workspace, mixed=mixed), PrivacyCheck(workspace, protocols)
        self.content = hashlib.sha256()  # of what the release says, before any form leaves something out
        self.tables: dict[str, Draft] = {}
        self.table_of: dict[str, str] = {}  # the table whose rows are a task's items
        self.barred: dict[SplitKey | None, str] = {}  # what binding tables withhold, and why
        self._decisions: dict[str, Spool[DecidedItem]] = {}
        self._places: dict[str, dict[str, int]] = {}

    def spool(self, values: Iterable[T]) -> Spool[T]:
        return Spool(self.enter_context(tempfile.TemporaryFile(dir=self.workspace.root)), values)

    def decisions(self, task: str) -> Spool[DecidedItem]:
        """A task's decisions, which are derived once, however many tables rest on them."""
        if task not in self._decisions:
            self._decisions[task] = self.spool(verified(self.workspace, task, decisions(self.workspace, task)))
        return self._decisions[task]

    def decision(self, task: str, item_id: str) -> DecidedItem | None:
        """One of those, for a table that joins tasks."""
        if task not in self._places:
            self._places[task] = {one.item_id: place for place, one in self.decisions(task).with_places()}
        place = self._places[task].get(item_id)
        return None if place is None else self.decisions(task).at(place)

    def judged_item(self, task: str, decision: DecidedItem) -> Item:
        """The item that a decision is about, with its set and its parent."""
        item = find_item(self.workspace, task, decision.item_id)
        assert item  # items are never deleted
        return item._replace(set=self.protocols[task].unit)

    def is_taken_down(self, task: str, decision: DecidedItem) -> bool:
        return bool(self.rights.takedown) and self.rights.is_taken_down(self.judged_item(task, decision), [decision])

    def makers(self, name: str) -> list[Protocol]:
        """The tasks from whose answers a set's items are built."""
        return [protocol for protocol in self.protocols.values() if name in protocol.makes]

    def built(self, name: str, maker: Protocol, decision: DecidedItem) -> Iterator[Item]:
        """The items of a built-in set that one decision gives."""
        return source_of(self.workspace, name).built(self.workspace, maker, decision)

    def items(self, name: str) -> Iterator[Item]:
        """The items of a built-in set, as the campaign offers them, from those same decisions."""
        yield from source_of(self.workspace, name).given(self.workspace)
        for maker in self.makers(name):
            for decision in self.decisions(maker.name):
                yield from self.built(name, maker, decision)
