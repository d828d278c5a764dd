"""With --kind: rows that name their options beside an answer about each, as in model_a, rank_a, model_b, rank_b."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from more_itertools import map_reduce

from annotation.agreement.reading import columns
from annotation.agreement.reading.alternatives import Alternative, Unclear
from annotation.agreement.reading.places import NOBODY, PLACES, ROW
from annotation.agreement.reading.responses import Reading
from annotation.agreement.votes import FileOptions, as_list
from annotation.files.tables import Table, cell_text
from annotation.kinds.in_files import FileForm, Sides
from annotation.wording import some

Groups = list[tuple[str, ...]]  # the columns of each part

_MAX_OFFERS = 4
_AS_OPTIONS = Alternative("each column is about the same option in every row", {"parts": "options"}, rival=True)


def sides_in(sample: columns.Sample, options: FileOptions, form: FileForm, chosen: Sequence[str] = ()) -> Sides | None:
    """Among the columns that have no other role."""
    taken = (*columns.ITEM, *columns.ANNOTATOR, *PLACES, ROW, options.get("annotator") or "")
    free = {name: cells for name, cells in sample.items() if name in chosen or not columns.is_among(name, taken)}
    return form.sides(free, chosen)


def established_groups(file: Reading, form: FileForm, chosen: Sequence[str]) -> Groups:
    """There are none if the headings are the options. Stop if other columns only may name them."""
    if file.options.get("parts") == "options" or not (sides := sides_in(file.sample, file.options, form, chosen)):
        return []
    if not sides.sure:
        raise _unclear(file, form, sides)
    return sides.ways[0]


def check_spread(file: Reading, form: FileForm, spread: list[str]) -> None:
    """Stop if a column that is left over may name what these are about, or if their headings and cells disagree."""
    if sides := sides_in(file.sample, file.options, form, spread):
        raise _unclear(file, form, sides)
    by_cells = form.spread({f"column {at}": file.sample[name] for at, name in enumerate(spread)})
    if len(by_cells) == len(form.spread(dict.fromkeys(spread, ()))) == len(spread) and not file.options.get("label"):
        as_places = Alternative("each column is a place, with the number of its option", {"label": spread}, rival=True)
        cause = f"the numbers in {some(spread)} may be places or options"
        raise Unclear(cause, [_AS_OPTIONS, as_places], file=file.table.path)


def _unclear(file: Reading, form: FileForm, sides: Sides) -> Unclear:
    alternatives = []
    for groups in sides.ways[:_MAX_OFFERS]:
        names, answers = some((group[0] for group in groups), 3), some((group[1] for group in groups), 3)
        alternatives.append(Alternative(f"{answers} are about {names}", {"label": [*chain(*groups)]}, rival=True))
    fixed = {"label": [group[1] for group in sides.ways[0]]} if sides.ways else {}
    values = [set(map(cell_text, file.sample[name])) - {""} for name in sides.naming]
    if sum(map(len, values)) == len(set[str]().union(*values)):  # no name changes sides
        alternatives.append(_AS_OPTIONS._replace(options={**fixed, **_AS_OPTIONS.options}))
    order = ",".join([*form.columns] * 2).upper()
    fix = f"If so, give each option's name a column, and pair the columns with --label {order}."
    fix += " If not, add --parts options."
    return Unclear(f"{some(sides.naming)} may name each row's options", alternatives, file=file.table.path, fix=fix)


def parts_of(row: Mapping[str, Any], groups: Groups, form: FileForm) -> list[Any]:
    """A row's answer. It has no parts if the row names options and answers nothing."""
    parts = [dict(zip(form.columns, map(row.get, group), strict=True)) for group in groups]
    return parts if any(cell_text(row.get(name)) for group in groups for name in group[1:]) else []


def spread_parts(row: Mapping[str, Any], spread: list[str], form: FileForm, options: FileOptions) -> list[Any]:
    """The same for a row whose headings are options or places."""
    if not any(cell_text(row.get(name)) for name in spread):
        return []
    if options.get("parts") == "options":
        return [dict(zip(form.columns, (name, row.get(name)), strict=False)) for name in spread]
    return [{name: row.get(name) for name in spread}]


def crowd_input(table: Table) -> list[str]:
    """The column that names a HIT's input, if one does. An input may be in several HITs, as with its sides swapped."""
    return as_list(table.find(*(f"Input.{name}" for name in columns.INPUT)))


def check_input(file: Reading, item: list[str], groups: Groups, unread: list[str]) -> None:
    """Stop if rows with the same options, which would be one item, differ in a column that may be their input."""
    if file.options.get("item") or crowd_input(file.table):
        return
    texts = {name: list(map(cell_text, cells)) for name, cells in file.sample.items()}
    rows = range(len(texts[groups[0][0]]))

    def key(row: int) -> tuple[str, ...]:
        return (*(texts[name][row] for name in item), *sorted(texts[group[0]][row] for group in groups))

    together = [own for own in map_reduce(rows, key).values() if len(own) > 1]

    def may_be_input(name: str) -> bool:
        cells = texts[name]
        if item and not columns.is_among(name, (*columns.ITEM, *columns.INPUT)):
            return False
        if columns.describes_people(name) or columns.is_summary(name) or len(set(cells)) > 0.9 * len(cells):
            return False
        return 3 * sum(len({cells[row] for row in own}) > 1 for own in together) > len(together)

    if suspects := list(filter(may_be_input, unread)):
        alternatives = [
            Alternative(f"the input is {some([*item, name])}", {"item": [*item, name]}) for name in suspects
        ]
        whole = f"the input is {some(item)} alone" if item else "rows with the same options are one item"
        alternatives[_MAX_OFFERS:] = [Alternative(whole, {"item": item or as_list(NOBODY)})]
        cause = f"rows with the same options differ in {some(suspects)}, so they may be about different inputs"
        raise Unclear(cause, alternatives, file=file.table.path, fix="Name the input with --item.")
