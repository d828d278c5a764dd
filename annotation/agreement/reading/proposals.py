"""The readings worth offering for a table whose column names establish none. They are never used unasked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice
from statistics import fmean
from typing import Any

from annotation.agreement.reading import columns
from annotation.agreement.reading.alternatives import Alternative
from annotation.agreement.reading.cells import (
    counts_rows,
    is_prose,
    is_ticked,
    is_unticked,
    parsed,
    split_labels,
    structure,
)
from annotation.agreement.reading.counts import may_be_counts
from annotation.agreement.reading.headings import families, items_and_questions
from annotation.agreement.reading.inner import inner_lists, under_any_key
from annotation.agreement.reading.numbers import looks_numeric, read_numbers
from annotation.agreement.reading.places import NOBODY
from annotation.agreement.reading.responses import Reading
from annotation.agreement.reading.side_by_side import find_groups, find_parts
from annotation.agreement.reading.wide import alike_columns, alike_items
from annotation.agreement.votes import as_list
from annotation.files.tables import cell_text
from annotation.wording import some

Texts = dict[str, list[str]]  # the first rows, by column

IN_GROUPS = {"raters_in": "groups"}
_CELLS = 400_000
_MAX_CLASSES = 30
_MAX_KEY_COLUMNS = 12
_LONG_TEXT = 40
_MAX_LISTS = 4  # of the same name, under different keys, that are offered one by one


def propose(file: Reading, *, by_file: bool) -> list[Alternative]:
    """`by_file` says that the file is one annotator's."""
    table = file.table
    rows = [cells for _, cells in islice(table.records(), _CELLS // len(table.columns))]
    texts = {name: [cell_text(row[at]) for row in rows] for at, name in enumerate(table.columns)}
    groups = find_groups(file)
    sure = groups and len(rows) > len(texts)  # in a few rows, a matrix may look like groups by chance
    if header_is_data(file):
        return _without_header(file, by_file=by_file) + ([] if sure or by_file else list(_matrices(file, texts)))
    found = _readings(file, texts, by_file=by_file)
    if not groups:
        return found
    meaning = f"each of {len(groups.starts)} groups of columns is an annotator's, whom one like {groups.person!r} names"
    return [Alternative(meaning, IN_GROUPS), *(each for each in found if "label" in each.options or not sure)]


def _without_header(file: Reading, *, by_file: bool) -> list[Alternative]:
    found = [Alternative("the first row is data", {"no_header": True})]
    *item, label = map(str, range(1, len(file.table.columns) + 1))
    if by_file and item:
        meaning = "the first row is data, each file is one annotator, and the last column is the answer"
        options = {"no_header": True, "annotator_from_filename": True, "item": item, "label": [label]}
        found.insert(0, Alternative(meaning, options))
    return found


def _readings(file: Reading, texts: Texts, *, by_file: bool) -> list[Alternative]:
    if by_file:
        matrices = [] if file.options.get("annotator") else list(_matrices(file, texts))
        if file.table.find("item", "item_id"):  # the rows are then no people
            matrices = [each for each in matrices if each.options.get("raters_in") != "rows"]
        return [*_of_one_person(file, texts), *matrices]
    found = [*_listed(file), *_by_judgement(file, texts)]
    named = any(all(map(_may_be_key, each.options.get("item", ["?"]))) for each in found)
    if len(people := list(filter(columns.names_a_person, texts))) > 1 and not file.options.get("label"):
        by_column = {"raters_in": "columns", "label": people}
        found.insert(0, Alternative(f"the columns {some(people, 3)} are annotators", by_column))
    if named and any(each.options.get("annotator") != NOBODY for each in found):
        return found
    return [*_numbered(file, texts), *([] if named else _matrices(file, texts)), *found]


def header_is_data(file: Reading) -> bool:
    """Whether most headings are numbers or lists, or recur among their own cells."""
    table = file.table
    if file.options.get("no_header") or table.format not in ("csv", "xlsx"):
        return False
    cells = (set(map(cell_text, file.sample[name])) for name in table.columns)
    alike = [
        heading in own or looks_numeric(heading) or isinstance(parsed(heading), list)
        for heading, own in zip(table.headings, cells, strict=True)
    ]
    return 2 * sum(alike) > len(alike)


def _named(file: Reading, option: str, usual: tuple[str, ...]) -> list[str]:
    """The columns that a flag or a plain name gives a role."""
    chosen: Any = file.options.get(option)
    return columns.named(file.table, as_list(chosen), f"--{option}") or as_list(file.table.find(*usual))


def _may_be_answers(name: str, cells: list[str]) -> bool:
    given = list(filter(None, cells))
    if len(set(given)) < 2 or columns.is_summary(name) or columns.describes_items(name) or _is_id(name):
        return False
    if columns.may_name_people(name) or columns.describes_people(name) or name.startswith("_") or counts_rows(cells):
        return False
    if isinstance(parsed(given[0]), dict | list):
        return True
    return all(map(looks_numeric, set(given))) or (len(set(given)) <= _MAX_CLASSES and not is_prose(given))


def _depends_on(cells: list[str], keys: list[Any]) -> bool:
    """Whether some keys repeat, and each comes with the same cell, a rare slip in a text aside."""
    distinct = len(set(keys))
    slips = 0.005 * min(distinct, len(keys) - distinct) if len(set(cells)) > 2 else 0
    return distinct < len(keys) and len(set(zip(keys, cells, strict=True))) <= distinct + slips


def _with_answers(file: Reading, texts: Texts, roles: dict[str, Any], meaning: str) -> Iterator[Alternative]:
    """Complete the roles with the columns that differ within an item, and within a person's work."""
    if file.options.get("label"):
        yield Alternative(meaning, roles)
        return
    items, people = (
        list(zip(*(texts[name] for name in roles["item"]), strict=True)),
        texts.get(roles.get("annotator", "")),
    )
    labels = [
        name
        for name, cells in texts.items()
        if name not in (*roles["item"], roles.get("annotator"), roles.get("question")) and _may_be_answers(name, cells)
        if not (_depends_on(cells, items) or (people and _depends_on(cells, people)))
    ]
    if not labels:
        return
    answers = f"the answer is {labels[0]!r}" if len(labels) == 1 else f"{some(labels, 6)} each answer a question"
    yield Alternative(f"{meaning}, and {answers}", {**roles, "label": labels})
    numbered = [name for members in families(labels).values() for name in members.values()]
    if parts := find_parts(labels, file.sample) or find_parts(numbered, file.sample):
        things = some(dict.fromkeys(seat.annotator for seat in parts.values()), 3)
        yield Alternative(f"{meaning}, and {things} were each judged", {**roles, "label": [*parts], "parts": "items"})
    if len(labels) > 1 and all(is_ticked(cell) or is_unticked(cell) for name in labels for cell in set(texts[name])):
        ticks = {**roles, "label": labels, "format": "one-hot"}
        yield Alternative(f"{meaning}, and {some(labels, 6)} are one question's choices", ticks)


def _of_one_person(file: Reading, texts: Texts) -> Iterator[Alternative]:
    unique = [name for name, cells in texts.items() if len(set(cells)) > 0.9 * len(cells)]
    named = _named(file, "item", columns.ITEM)
    for item in [named] if named else [[name] for name in unique[:2]]:
        yield from _with_answers(file, texts, {"item": item}, f"the item is {some(item)}")


def _by_judgement(file: Reading, texts: Texts) -> Iterator[Alternative]:
    """A row for each judgement: an item and an annotator both recur, and never together."""
    size = len(next(iter(texts.values())))
    distinct = {name: len(set(cells)) for name, cells in texts.items()}
    most = {name: (0.98 if _may_be_key(name) else 0.9) * size for name in texts}  # few items may be shared
    recurring = [name for name in texts if 1 < distinct[name] <= most[name]]
    recurring = [name for name in recurring if columns.is_id(name) or not columns.is_summary(name)]
    people = _named(file, "annotator", columns.ANNOTATOR) or list(filter(columns.may_name_people, recurring))
    parts = [name for name in recurring if name not in (*people, *as_list(file.options.get("label")))]
    parts = [name for name in parts if _may_be_key(name) or not name.startswith("_")]  # a tool's notes on people
    parts = [name for name in parts if not (columns.describes_people(name) or _are_measurements(texts[name]))]
    parts = [name for name in parts if not isinstance(parsed(texts[name][0]), dict | list)]
    answers = {name for alike in families(texts).values() if len(alike) > 2 for name in alike.values()}
    parts = [name for name in parts if _may_be_key(name) or name not in answers]
    parts = sorted(parts, key=lambda name: (not _may_be_key(name), -distinct[name]))[:_MAX_KEY_COLUMNS]
    if chosen := _named(file, "item", ()):
        keys = [chosen]
    else:
        joinable = [name for name in parts if _may_be_key(name) or not all(map(looks_numeric, set(texts[name])))]
        keys = [[name] for name in parts] + [[a, b] for a, b in combinations(joinable, 2) if _may_be_key(a)]
    found: list[tuple[tuple[float, ...], list[str], str]] = []
    for person in people[:2] or parts:
        for key in (key for key in keys if person not in key):
            ids = list(zip(*(texts[name] for name in key), strict=True))
            items, repeats = len(set(ids)), size - len(set(zip(ids, texts[person], strict=True)))
            shared = items <= min(map(most.__getitem__, key))
            needless = len(key) > 1 and not _may_be_key(key[1]) and ([key[0]], person) in (each[1:] for each in found)
            if (people or chosen or items >= distinct[person]) and 20 * repeats < size and shared and not needless:
                wordy = sum(len(cell) > _LONG_TEXT for cell in ids[0])
                rank = (round(repeats / size, 3), not all(map(_may_be_key, key)), len(key), items, wordy)
                found.append((rank, key, person))
    best: dict[tuple[tuple[int, ...], str], list[str]] = {}
    for _, key, person in sorted(found)[:6]:
        best.setdefault((_partition(texts, key), person), key)
    for (_, person), key in list(best.items())[:2]:
        if len(key) > 1 and columns.may_name_questions(key[1]) and distinct[key[1]] <= _MAX_CLASSES:
            meaning = f"the item is {key[0]!r}, the annotator is {person!r}, {key[1]!r} names the question"
            yield from _with_answers(file, texts, {"item": key[:1], "annotator": person, "question": key[1]}, meaning)
        meaning = f"the item is {some(key)}, the annotator is {person!r}"
        yield from _with_answers(file, texts, {"item": key, "annotator": person}, meaning)
    likely = _named(file, "item", columns.ITEM) or list(filter(_may_be_key, parts))[:1]
    if likely and not found and len(set(_partition(texts, likely))) < size:
        person = people[0] if people else NOBODY
        who = f"the annotator is {person!r}" if people else "its rows are by unnamed annotators"
        for key in [*([] if chosen else _with_a_text(texts, likely, parts)), likely]:
            yield from _with_answers(file, texts, {"item": key, "annotator": person}, f"the item is {some(key)}, {who}")


def _with_a_text(texts: Texts, key: list[str], recurring: list[str]) -> list[list[str]]:
    """The key with a long text that recurs, and divides its rows further: it may be what was judged."""
    long = [name for name in recurring if name not in key and fmean(map(len, texts[name])) > _LONG_TEXT]
    finer = [[*key, name] for name in long if _partition(texts, [*key, name]) != _partition(texts, key)]
    return finer[:1]


def _are_measurements(cells: list[str]) -> bool:
    return bool((read_numbers(cells[:200])[0] % 1 > 0).any())


def _is_id(name: str) -> bool:
    """Such as `bbcid`, though "valid" ends so too."""
    return columns.is_id(name) or columns.divides_items(name) or bool(re.search(r"[^aeilpt]id$", name.casefold()))


def _may_be_key(name: str) -> bool:
    return _is_id(name) or columns.is_among(name, (*columns.ITEM, *columns.TEXT, *columns.IMAGE))


def _partition(texts: Texts, key: list[str]) -> tuple[int, ...]:
    """Which rows a key joins, whatever it calls them."""
    numbers: defaultdict[Any, int] = defaultdict(lambda: len(numbers))
    return tuple(numbers[row] for row in zip(*(texts[name] for name in key), strict=True))


def _listed(file: Reading) -> Iterator[Alternative]:
    """Lists of several people's answers, in a cell or deep inside one."""
    if file.options.get("parts") or file.table.find(*columns.ANNOTATOR):
        return
    heads = {name: cells[:200] for name, cells in file.sample.items() if len(cells) > 1}
    plain = [name for name, cells in heads.items() if 5 * sum(map(_repeats_a_member, cells)) > len(cells)]
    found = inner_lists(file)
    holders = {keys[0] for keys, of_records in found.values() if of_records}
    plain = [name for name in plain if name not in holders]  # its members are what people answered about
    for name, cells in heads.items():
        records = [cell for cell in map(parsed, cells) if isinstance(cell, dict)]
        kinds = {type(value) for record in records for value in record.values()}
        if kinds == {int}:
            yield Alternative(f"{name!r} counts the votes for each class", {"label": [name], "counts": True})
        if (
            len(kinds) == 1
            and name not in holders
            and 2 * sum(_repeats_a_member([*record.values()]) for record in records) > len(records)
        ):
            yield Alternative(f"each key of {name!r} is an annotator", {"label": [name], "parts": "raters"})
    inner = defaultdict(list)
    for name, (keys, of_records) in found.items():
        inner[len(keys), keys[-1] if of_records else "", "" if of_records else keys[0]].append(name)
    for (_, last, _), names in [((0, "", ""), plain), *inner.items()]:
        if last and len(names) <= _MAX_LISTS:
            yield from (Alternative(f"{name!r} lists each person's answer", {"label": [name]}) for name in names)
        elif not last and 0 < len(names) <= _MAX_CLASSES:
            meaning = f"each list in {some(names, 3)} has several people's answers"
            yield Alternative(meaning, {"label": names, "parts": "raters"})
    for name, of_records in under_any_key(found).items():
        meaning = f"{name!r} lists each person's answer, and each key in place of a * is another item"
        yield Alternative(meaning, {"label": [name]} if of_records else {"label": [name], "parts": "raters"})


def _repeats_a_member(cell: Any) -> bool:
    members = structure(cell)
    if isinstance(members, str) and len(members) < 200:
        members = list(split_labels(members, ",", ";", "|"))
    if not isinstance(members, list) or len(members) < 2:
        return False
    return isinstance(members[0], dict) or 4 * len(set(map(cell_text, members))) <= 3 * len(members)


def _numbered(file: Reading, texts: Texts) -> Iterator[Alternative]:
    """Columns such as winner1 and winner2, which often hold the same answer."""
    if file.options.get("label") or file.table.find(*columns.ANNOTATOR):
        return
    for names in (list(members.values()) for members in families(texts).values()):
        answers = len(names) < len(texts) - 1 and all(_may_be_answers(name, texts[name]) for name in names)
        if answers and any(a == b != "" for a, b in zip(texts[names[0]], texts[names[1]], strict=True)):
            meaning = f"the columns {some(names, 3)} are annotators"
            yield Alternative(meaning, {"raters_in": "columns", "label": names})


def _matrices(file: Reading, texts: Texts) -> Iterator[Alternative]:
    """Columns that hold the like are annotators, or items, or the classes whose votes are counted."""
    person, item = (file.table.find(*usual) for usual in (columns.ANNOTATOR, columns.ITEM))
    if any(len(set(texts[name])) < 0.9 * len(texts[name]) for name in (person, item) if name):
        return
    if may_be_counts(file):
        yield Alternative("each column counts the votes for a class", {"counts": True})
    if not person and len(alike := alike_columns(file)) > 1:
        yield Alternative(f"the columns {some(alike, 3)} are annotators", {"raters_in": "columns"})
    alike = [] if file.options.get("item") else alike_items(file)
    if len(alike) > 1 and len(texts[alike[0]]) <= 50 * len(alike):
        yield Alternative(f"each row is an annotator, and {some(alike, 3)} are items", {"raters_in": "rows"})
        if crossed := items_and_questions(alike, file.sample):
            asked = some(dict.fromkeys(question for question, _ in crossed.values()), 3)
            meaning = f"each row is an annotator, and each heading names an item and one of the questions {asked}"
            yield Alternative(meaning, {"raters_in": "rows", "parts": "questions"})
