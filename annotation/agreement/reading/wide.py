"""Tables with a row for each item: a column for each annotator, or one column that lists the answers."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from typing import Any

from annotation.agreement.reading import columns
from annotation.agreement.reading.answers import CHUNK_ROWS, Collection, Source
from annotation.agreement.reading.names import loose
from annotation.agreement.reading.numbers import read_numbers
from annotation.agreement.reading.scales import MISSING_LIKE, as_set
from annotation.agreement.votes import FileOptions, Vote, as_list
from annotation.agreement.wording import some
from annotation.errors import InputError
from annotation.files.tables import Table, cell_text

Sample = dict[str, list[Any]]  # the first rows, by column

_NUMBERED = re.compile(r"(r|a|c|label|score|rating|vote|annotation|expert)[\W_]*[0-9]+", re.IGNORECASE)
_PERSON = re.compile(
    r"(?<![a-z])(annotator|rater|coder|judge|worker|reviewer|observer|ann(?![a-z]))[\W_]*([0-9]+|[a-z](?![a-z]))",
    re.IGNORECASE,
)
_LIST_NAME = re.compile(r"annotat|label|rating|score|vote|judg|response|answer", re.IGNORECASE)
_FOOTERS = {"total", "mean", "average", "sum"}


def _names_a_person(name: str) -> bool:
    plural = name.casefold().endswith(("ors", "ers", "ges"))
    return bool(_NUMBERED.fullmatch(name) or (_PERSON.search(name) and not plural)) and not columns.is_summary(name)


def looks_wide(table: Table) -> bool:
    digits = [name for name in table.columns if name.isdecimal()]
    counted = len(digits) > 2 and digits == [str(number) for number in range(1, len(digits) + 1)]
    return counted or sum(map(_names_a_person, table.columns)) > 1


@dataclass(frozen=True)
class _Profile:
    """What a column holds, to tell which columns answer the same question."""

    words: Counter[str]
    largest: float | None  # if most of its cells are numbers
    counts_up: bool
    unique: bool

    @classmethod
    def of(cls, cells: list[Any]) -> "_Profile":
        texts = [text for text in map(cell_text, cells) if text and loose(text) not in MISSING_LIKE - {"none"}]
        numbers = [number for number in read_numbers(texts)[0].tolist() if not math.isnan(number)]
        words = Counter(word for text in texts for word in re.split(r"[,;|\[\]()'\"]", loose(text)) if word)
        whole = len(numbers) >= len(cells) - 1 and all(number.is_integer() for number in numbers)
        unique = len(set(texts)) == len(cells) and (whole or not numbers)
        counts_up = whole and len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
        return cls(words, max(map(abs, numbers)) if 2 * len(numbers) > len(texts) else None, counts_up, unique)

    def resembles(self, other: "_Profile") -> bool:
        if self.largest is not None and other.largest is not None:
            return max(self.largest, other.largest) <= 10 * min(self.largest, other.largest) + 10
        shared = sum(self.words[word] + other.words[word] for word in self.words.keys() & other.words.keys())
        return 2 * shared >= self.words.total() + other.words.total()


def _rater_columns(table: Table, sample: Sample, taken: Sequence[str], options: FileOptions) -> list[str]:
    """Columns that are named like annotators; with --wide, also those that hold the like, or the largest family."""
    free = [name for name in table.columns if name not in taken and not columns.is_summary(name)]
    people = [name for name in free if _names_a_person(name)]
    if len(people) > 1 and not options.get("wide"):
        return people
    free = [name for name in free if name in people or not columns.describes_items(name)]
    profiles = {name: _Profile.of(sample[name]) for name in free}
    if len(free) > 2 and free[0] == table.columns[0] and free[0] not in people:
        first = profiles[free[0]]
        numbered_id = first.counts_up or (first.unique and len(sample[free[0]]) > 12 and not profiles[free[1]].unique)
        free = free[1:] if numbered_id else free

    def family(head: str) -> list[str]:
        alike = [name for name in free if not profiles[name].words or profiles[name].resembles(profiles[head])]
        if not options.get("no_header"):
            return alike
        # Without names to go by, a column that stands apart, such as a gold label, is no annotator.
        return max((list(run) for inside, run in groupby(free, alike.__contains__) if inside), key=len)

    heads = [name for name in (people if len(people) > 1 else free)[:50] if profiles[name].words]
    found = {*max(map(family, reversed(heads)), key=len, default=[]), *people}
    if len(found) < 2:
        found = set(free) if taken else set(free) - {table.columns[0]}
    return [name for name in table.columns if name in found]


def _questions(raters: list[str]) -> dict[str, tuple[str, str]]:
    """Each column's question and annotator. Headings such as rater1_fluency name both."""
    matches = [_PERSON.search(name) for name in raters]
    parts = {
        name: (re.sub(r"^[\W_]+|[\W_]+$", "", name.replace(match[0], "")), match[0])
        for name, match in zip(raters, matches, strict=True)
        if match
    }
    sizes = Counter(question for question, _ in parts.values())
    if len(parts) == len(raters) and all(question and size > 1 for question, size in sizes.items()):
        return parts
    return {name: ("label", name) for name in raters}


def _items(
    table: Table, ids: list[str], about: list[str], prefix: str, collection: Collection
) -> Iterator[tuple[int, str, list[Any]]]:
    """Each row's number, item and cells. Without an id column, each row is an item, named by its first cells."""
    indices, seen = [table.columns.index(name) for name in ids or about[:2]], Counter[str]()
    for (number, cells), following in pairwise(_with_end(table.records())):
        texts = [cell_text(cells[index]) for index in indices]
        if not following[1] and texts and texts[0].casefold().rstrip(":") in _FOOTERS and not any(texts[1:]):
            collection.note(f"{table.path.name}: the last row, {texts[0]!r}, was passed over.")
        elif ids:
            yield number, " / ".join(texts) if any(texts) else "", cells
        else:
            name = prefix + (" / ".join(filter(None, texts)) or table.place(number))
            seen[loose(name)] += 1
            yield number, name if seen[loose(name)] == 1 else f"{name} ({seen[loose(name)]})", cells


def _with_end(records: Iterator[tuple[int, list[Any]]]) -> Iterator[tuple[int, list[Any]]]:
    yield from records
    yield 0, []


def _id_columns(table: Table, options: FileOptions) -> list[str]:
    if chosen := as_list(options.get("item")):
        return columns.named(table, chosen, "--item")
    return [found] if (found := table.find(*columns.ITEM[:-2])) else []


def read_wide(
    table: Table, sample: Sample, source: Source, prefix: str, options: FileOptions, into: Collection
) -> None:
    ids = _id_columns(table, options)
    chosen = columns.named(table, as_list(options.get("label")), "--label")
    raters = chosen or _rater_columns(table, sample, ids, options)
    if not raters:
        raise InputError("no column is left for the annotators", file=table.path, fix="Name them with --label A,B.")
    others = [name for name in table.columns if name not in raters and name not in ids]
    about = [name for name in others if not columns.is_summary(name)]
    if not ids and about and about[0] == table.columns[0] and _is_id(sample[about[0]], alone=len(about) == 1):
        ids, others = about[:1], others[1:]
    if not (chosen and options.get("item")):
        into.note(
            f"Read as a wide table: the annotators are the columns {some(raters, 20)}, and "
            + (f"the item is {some(ids)}." if ids else "each row is an item.")
            + (f" Not read as annotators: {some(others, 8)}." if others else "")
            + " --label A,B and --item change this."
        )
    extras = {field: table.find(*columns.EXTRAS[field]) for field in ("text", "image", "origin", "batch")}
    indices = {field: table.columns.index(name) for field, name in extras.items() if name and name not in raters}
    targets = [(table.columns.index(name), *target) for name, target in _questions(raters).items()]
    rows = _items(table, ids, about, prefix, into)
    while chunk := list(islice(rows, CHUNK_ROWS)):
        numbers, items, cells = zip(*chunk, strict=True)
        by_column = list(zip(*cells, strict=True))
        for index, question, annotator in targets:
            labels, answers = by_column[index], into.question("", question)
            filled = [row for row, label in enumerate(labels) if label is not None and label != ""]
            answers.empty += len(labels) - len(filled)  # counted and not stored, since a crowd's table is mostly gaps
            fields = {"item": items, "label": labels, **{field: by_column[at] for field, at in indices.items()}}
            given = {field: [values[row] for row in filled] for field, values in fields.items()}
            answers.extend(source, (numbers[row] for row in filled), annotator=[annotator] * len(filled), **given)


def read_transposed(table: Table, source: Source, options: FileOptions, into: Collection) -> None:
    """A row for each annotator and a column for each item, as a survey form saves it."""
    person = table.require(chosen=options.get("annotator"), flag="--annotator")
    items = columns.named(table, as_list(options.get("label")), "--label")
    items = items or [name for name in table.columns if name != person and not columns.is_summary(name)]
    into.note(f"Read with a row for each annotator; the items are the columns {some(items, 8)}. --label changes this.")
    votes = ((number, Vote(item, row[person], row[item])) for number, row in table.rows() for item in items)
    into.add_votes(votes, source)


def _is_id(cells: list[Any], *, alone: bool) -> bool:
    """Short names that never repeat; or that seldom do, where nothing else describes the row."""
    texts = list(map(cell_text, cells))
    short = all(0 < len(text) < 80 and len(text.split()) <= 2 for text in texts)
    return short and len(set(texts)) >= len(texts) * (0.8 if alone else 1)


def list_column(table: Table, sample: Sample, options: FileOptions) -> str | None:
    """The column, if there is one, whose cells list the answers of unnamed annotators."""
    chosen = columns.named(table, as_list(options.get("label")), "--label")
    names = chosen or [name for name in table.columns if _LIST_NAME.search(name)]
    found = [name for name in names if any(len(as_set(cell) or ()) > 1 for cell in sample[name])]
    return found[0] if len(found) == 1 else None


def read_lists(table: Table, column: str, source: Source, prefix: str, options: FileOptions, into: Collection) -> None:
    ids, index, text = _id_columns(table, options), table.columns.index(column), table.find(*columns.TEXT)
    into.note(
        f"Each list in {column!r} was read as the answers of unnamed annotators, so there are no figures for people. "
        "If it is one person's labels, name the annotators' column with --annotator."
    )

    def votes() -> Iterator[tuple[int, Vote]]:
        for number, item, cells in _items(table, ids, [], prefix, into):
            about = cells[table.columns.index(text)] if text else None
            cell = cells[index]
            if isinstance(cell, list) and any(isinstance(answer, dict) for answer in cell):
                cause, fix = f"{column!r} holds records, not answers", "Write a row for each item and annotator."
                raise InputError(cause, file=table.path, place=table.place(number), fix=fix)
            for position, answer in enumerate(cell if isinstance(cell, list) else as_set(cell) or [cell], 1):
                yield number, Vote(item, position, answer, column, text=about)

    into.question("", column).anonymous = True
    into.add_votes(votes(), source)
