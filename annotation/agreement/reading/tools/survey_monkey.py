"""SurveyMonkey's responses. A question stands over its first column alone, and a second row says what each holds."""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from more_itertools import map_reduce

from annotation.agreement.reading.responses import Adapter, Reading, Response
from annotation.agreement.reading.tools.surveys import Field, Respondent, read_survey
from annotation.files.tables import cell_text, fold

_OWN = re.compile(
    r"(respondent|collector)id|(start|end)date|date(created|modified)|(ip|email)address|(first|last)name|"
    r"custom(data)?[0-9]*"
)
_NO_JOINER = r"(?!)"  # each ticked choice has a column
_TYPED = re.compile(r"Open-Ended Response|.*\(please specify\)")


def _recognises(file: Reading) -> bool:
    person = file.table.find("Respondent ID")
    ids = file.sample[person] if person and file.table.find("Collector ID") else []
    return len(set(ids)) == len(ids) > 0


def _are_boxes(names: list[str], rows: list[Mapping[str, Any]]) -> bool:
    """Whether each of these columns holds a choice of its own, or nothing."""
    cells = [{cell_text(row[name]) for row in rows} for name in names]
    given = [text for own in cells for text in own if text]
    return len(names) > 1 and all(len(own - {""}) < 2 for own in cells) and len(set(given)) == len(given)


def _fields(titles: dict[str, str], below: dict[str, str], rows: list[Mapping[str, Any]]) -> Iterator[Field]:
    """A grid with a column for each choice has second headings such as "Text 1 - Sport"."""
    groups = map_reduce(titles, lambda name: (titles[name], below[name].rpartition(" - ")[0]))
    for (title, line), names in groups.items():
        if all(below[name] not in ("", "Response") for name in names) and _are_boxes(names, rows):
            boxes = tuple((name, below[name].rpartition(" - ")[2]) for name in names)
            yield Field(names[0], f"{title} - {line}" if line else title, (title, line) if line else None, boxes=boxes)
            continue
        for name in names:
            is_row = below[name] not in ("", "Response")
            yield Field(name, f"{title} - {below[name]}", (title, below[name])) if is_row else Field(name, title)


def _responses(file: Reading) -> Iterator[Response]:
    table, rows = file.table, list(file.table.rows())
    ids = table.require("Respondent ID")
    person = table.require(ids, chosen=file.options.get("annotator"), flag="--annotator")
    second = {} if cell_text(rows[0][1][ids]) else rows.pop(0)[1]
    below = {name: cell_text(second.get(name)) for name in table.columns}
    spread: list[str] = list(accumulate(table.headings, lambda last, own: str(own or last)))
    titles = dict(zip(table.columns, spread, strict=True))
    entered = [name for name, title in titles.items() if not _OWN.fullmatch(fold(title))]
    asked = {name: titles[name] for name in entered if name != person and not _TYPED.fullmatch(below[name])}
    people = [Respondent(number, row, cell_text(row[person]) or table.place(number)) for number, row in rows]
    return read_survey(file, list(_fields(asked, below, [each.row for each in people])), people, _NO_JOINER, entered)


ADAPTER = Adapter("a SurveyMonkey export", _recognises, _responses, by_columns=True)
