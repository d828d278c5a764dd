"""What the kinds share that offer some of an item's columns, in an order of each person's own."""

import hashlib
import html
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from annotation.fields import FieldType
from annotation.kinds.base import EQUAL, NONE, Declaring, Kind, Mistake, Question
from annotation.kinds.preferences import preference_table
from annotation.kinds.showing import Content, Context, Place, View
from annotation.kinds.side_tables import SideTable

MAX_AMONG = 20
_ORDER = "_order"  # in a view: for each question, its columns as shown
_TOKENS = "_tokens"  # in a view that was rebuilt from an export: what `tokens` gave


class AmongColumns(Kind):
    """The page never names a column, so that nobody can tell which system an option is from."""

    view_keys: ClassVar[tuple[str, ...]] = (_ORDER,)

    def declared_columns(self, among: Sequence[str], task: Declaring) -> tuple[str, ...]:
        task.check_fields("among", among)
        if not 2 <= len(among) <= MAX_AMONG:
            fix = f"List some of: {', '.join(task.fields)}."
            raise Mistake("among", f"a {self.name} needs 2 to {MAX_AMONG} columns", fix)
        for column in among:
            if task.fields[column].is_list:
                raise Mistake("among", f"{column!r} holds a list", "Name it alone, or take it out.")
            if column in task.show:
                raise Mistake("among", f"{column!r} is also shown, which would give it away", "Take it out of `show`.")
            if column.casefold() in (NONE, EQUAL):
                raise Mistake("among", f"{column!r} is also an answer of its own", "Rename the column.")
        if len({task.fields[column] for column in among}) > 1:
            raise Mistake("among", "these are partly pictures and partly texts", "Add pictures with --picture COLUMN.")
        return tuple(among)

    def fields(self, question: Question) -> Sequence[str]:
        return question.among

    def unfit(self, question: Question, content: Content) -> str | None:
        filled = _filled(question, content)
        if len(filled) >= 2:
            return None
        return f"{question.name} would offer {'only ' + filled[0] if filled else 'nothing'}"

    def show(self, question: Question, view: View, context: Context) -> bool:
        """Questions among the same columns show them in the same order."""
        filled, orders = _filled(question, view), view.setdefault(_ORDER, {})
        same = next((order for order in orders.values() if set(order) == set(filled)), None)
        orders[question.name] = same or context.rng.sample(filled, len(filled))
        return True

    def shows_pictures(self, question: Question, place: Place) -> bool:
        return place.fields.get(question.among[0], FieldType.TEXT).holds_pictures

    def grid(self, question: Question, place: Place) -> str:
        """The classes that say whether the options are pictures, and how many of those stand in a row."""
        size = len(question.among)
        across = {2: 2, 5: 3}.get(size, 3 if size % 3 == 0 else 4)
        return f"pictures across-{across}" if self.shows_pictures(question, place) else "texts"

    def offered(self, question: Question, view: View) -> list[str]:
        """The columns that an item offers, in the order of `among`."""
        if exported := view.get(f"{_TOKENS} {question.name}"):
            return [column for column in question.among if column in exported.values()]
        return _filled(question, view)

    def images(self, question: Question, view: View, place: Place) -> list[str]:
        if not self.shows_pictures(question, place):
            return []
        return [view[column] for column in view[_ORDER][question.name]]

    def tokens(self, question: Question, view: View) -> dict[str, str]:
        """The column behind each option's value, in the order shown.

        A value differs from item to item and from slot to slot. Its last two digits let `exported_view` find the
        column's number, so that an exported file gives the workspace's agreement.
        """
        if (key := f"{_TOKENS} {question.name}") in view:
            return dict(view[key])
        found = {}
        for slot, column in enumerate(view[_ORDER][question.name]):
            digest = hashlib.sha256(f"{slot} {view[column]}".encode()).hexdigest()[:8]
            found[f"o{digest}{(int(digest, 16) + question.among.index(column)) % 256:02x}"] = column
        return found

    def contents(self, question: Question, view: View, place: Place, tags: Mapping[str, str]) -> dict[str, str]:
        """Each option's value and HTML, in the order shown."""
        render = tags.__getitem__ if self.shows_pictures(question, place) else as_html
        return {token: render(view[column]) for token, column in self.tokens(question, view).items()}

    def exported_view(self, question: Question, data: Mapping[str, Any], place: Place) -> View | None:
        values = [option["value"] for option in data[f"options_{place.number}"]]
        numbers = {v: (int(v[-2:], 16) - int(v[1:-2], 16)) % 256 for v in values if v not in question.choices}
        return {f"{_TOKENS} {question.name}": {value: question.among[number] for value, number in numbers.items()}}

    def field_type(self, question: Question, fields: Mapping[str, FieldType]) -> FieldType:
        return FieldType.PICTURE if fields.get(question.among[0], FieldType.TEXT).holds_pictures else FieldType.TEXT

    def side_tables(self, question: Question, shown: Mapping[str, FieldType]) -> Iterable[SideTable]:
        return [preference_table(question, shown, partial(self.offered, question))]

    def options(self, question: Question, view: View) -> tuple[list[str], list[str]] | None:
        shown = view[_ORDER][question.name] if _ORDER in view else list(self.tokens(question, view).values())
        return list(question.among), shown


def _filled(question: Question, content: Content) -> list[str]:
    return [column for column in question.among if str(content.get(column) or "").strip()]


def as_html(text: str) -> str:
    return f"<bdi>{html.escape(text)}</bdi>"
