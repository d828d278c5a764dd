"""A packet's tasks as JSON, for a file.

Most pages differ only in the item's texts and pictures, and in one of a few orders. Each order is therefore rendered
once, with placeholders for those fields, and filled in for every task that has it.
"""

import re
import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from corpus_builder.campaign.packets import Packet, task_of
from corpus_builder.workspace import Workspace, assignments
from corpus_builder.workspace.views import view_of

_MOST_TEMPLATES = 1000  # beyond six pictures, orders hardly repeat
_MARK = secrets.token_hex(16)  # which nobody's text holds
_PLACEHOLDER = re.compile(rf"{_MARK}(\d+)-".encode())


class _Template(NamedTuple):
    """Its numbers are places among a task's values, which are its two ids and then its item's fields."""

    text: bytes  # with %b for each gap
    gaps: Callable[[Sequence[bytes]], tuple[bytes, ...]]
    pictures: list[int]  # those that it shows


class TaskTexts:
    """Writes what `packet_tasks` gives, with each picture at the address `base` plus its file's name."""

    def __init__(self, workspace: Workspace, packet: Packet, base: str) -> None:
        self._workspace, self._packet, self._base = workspace, packet, base
        self._fields = packet.protocol.verbatim_fields
        self._templates: dict[tuple[Any, ...], _Template | None] = {}  # by what is shown, and the lengths of lists
        self.pictures: set[str] = set()  # that the tasks so far have shown

    def all_but(self, without: Collection[str]) -> Iterator[bytes]:
        packet = self._packet
        owed = assignments.shown_in(self._workspace, packet.task, packet.batch, packet.annotator)
        for key, item_id, shown, stored in owed:
            if key not in without:
                content = orjson.loads(stored)
                text = self._filled_in(key, item_id, shown, content)
                yield text or self._rendered(key, item_id, view_of(shown, content), self.pictures)

    def _rendered(self, key: str, item_id: str, view: dict[str, Any], pictures: set[str]) -> bytes:
        """Adds to `pictures` those that the task shows."""

        def address(sha256: str) -> str:
            pictures.add(sha256)
            return picture_address(self._base, sha256)

        return orjson.dumps(task_of(self._packet, key, item_id, view, address))

    def _filled_in(self, key: str, item_id: str, shown: str, content: dict[str, Any]) -> bytes | None:
        """None if no template fits. A page leaves out a picture that is missing or repeated, so none fits those."""
        if not self._fields:
            return None
        values: list[Any] = [key, item_id]
        shape: tuple[Any, ...] = (shown,)
        for name in self._fields:
            cell = content.get(name)
            if isinstance(cell, list):
                values += cell
                shape += name, len(cell)
            else:
                values.append(cell)
        if len({value for value in values if value and isinstance(value, str)}) < len(values):
            return None
        if shape not in self._templates and len(self._templates) < _MOST_TEMPLATES:
            self._templates[shape] = self._template(shown, content)
        if not (template := self._templates.get(shape)):
            return None
        self.pictures.update(map(values.__getitem__, template.pictures))
        return template.text % template.gaps([orjson.dumps(value)[1:-1] for value in values])

    def _template(self, shown: str, content: dict[str, Any]) -> _Template | None:
        """None unless the view takes just these fields from the item, which a later correction can change."""
        if {field for field in orjson.loads(shown) if isinstance(field, str)} != set(self._fields):
            return None
        placeholders = (f"{_MARK}{number}-" for number in count())
        key, item_id = next(placeholders), next(placeholders)
        blank = {
            name: [next(placeholders) for _ in content[name]] if isinstance(content[name], list) else next(placeholders)
            for name in self._fields
        }
        pictures: set[str] = set()
        text = self._rendered(key, item_id, view_of(shown, blank), pictures)
        return _Template(
            _PLACEHOLDER.sub(b"%b", text.replace(b"%", b"%%")),
            itemgetter(*map(int, _PLACEHOLDER.findall(text))),
            list(map(int, _PLACEHOLDER.findall("".join(pictures).encode()))),
        )


def picture_address(base: str, sha256: str) -> str:
    return f"{base}{sha256}.jpg"
