"""The one builder of tables: from a layout to its columns and rows."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from annotation.files.tables import fold
from annotation.kinds.side_tables import SideColumn
from annotation.protocols import Protocol, Question
from annotation.protocols.declared import Declared
from corpus_builder.campaign.decisions import DecidedItem
from corpus_builder.campaign.items import resolve_unit, root_item
from corpus_builder.campaign.votes import answer_text
from corpus_builder.records import DecisionStatus, Item, Withdrawal
from corpus_builder.release.column_types import ValueType, fits
from corpus_builder.release.manifest import Column, Row, Withholding, split_key
from corpus_builder.release.splitting.ties import is_category
from corpus_builder.release.writing.columns import (
    AUDIT,
    BY_MODEL,
    ID,
    MARKS,
    column,
    free_name,
    is_restricted,
    mark_cells,
    mark_columns,
    source_cell,
)
from corpus_builder.release.writing.drafts import Draft, Drafts
from corpus_builder.release.writing.entries import Labels, Layout, OfferedItem
from corpus_builder.release.writing.sets import BUILT_IN_SETS, set_layout
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.assignments import find_assignments
from corpus_builder.workspace.withdrawn_items import withdrawn_ids

_ITEM_ID = column("item_id", "The same id, under the name that tasks and votes give it.")
_BASE_ID = column("base_id", "The id of the item about which the earlier task's answers were given.")
_PLAIN_TYPES: tuple[ValueType, ...] = ("bool", "int64", "float64", "strings")


def part_of(workspace: Workspace, items: str) -> str:
    """The value of `--corpus` that selects a set, or what a task makes of one."""
    name, _ = resolve_unit(workspace, items)
    return BUILT_IN_SETS[name].part if name in BUILT_IN_SETS else name


def may_quote_source(workspace: Workspace, protocol: Protocol, question: Question) -> bool:
    """Whether an answer may repeat somebody else's text, which a stand-off release must not hold."""
    if not question.kind.quotes_item:
        return False
    name, _ = resolve_unit(workspace, protocol.unit)
    if name in BUILT_IN_SETS:
        return any(one.restricted for one in BUILT_IN_SETS[name].columns)
    return any(is_restricted(workspace, heading) for heading in protocol.columns if heading not in protocol.pictures)


def draft_tables(drafts: Drafts, layouts: Sequence[Layout]) -> None:
    """Add a draft for each layout. One that joins several tasks, and to which no item is offered, is left out."""
    if drafts.rights.takedown:
        for layout in layouts:
            drafts.rights.list_answers_behind(entry.item for entry in layout.entries(drafts, layout))
        for task in drafts.protocols:
            drafts.rights.list_answers_behind(drafts.judged_item(task, one) for one in drafts.decisions(task))
    for layout in layouts:
        draft = _Builder(drafts, layout).draft()
        if draft.rows or draft.withheld or len(layout.tasks) < 2:
            drafts.tables[layout.name] = draft
            drafts.table_of |= {labels.task: layout.name for labels in layout.tasks}


class _Builder:
    def __init__(self, drafts: Drafts, layout: Layout) -> None:
        self._drafts, self._layout, self._workspace = drafts, layout, drafts.workspace
        self._set, self._between = resolve_unit(self._workspace, layout.items)
        # The tasks whose columns the layout leaves to their questions.
        self._protocols = [drafts.protocols[labels.task] for labels in layout.tasks if labels.columns is None]
        self._protocols += [drafts.protocols[layout.shows]] if layout.shows else []
        self._withheld: dict[str, str] = {}
        self._bases: dict[str, str] = {}
        self._extra: dict[str, Column] = {}  # by their headings in the source
        self._as_shown: dict[str, Column] = {}  # by the field that was marked
        self._given: dict[str, Column] = {}  # an earlier task's answers, by their question
        self._beside: list[tuple[str, Question, dict[str, Column]]] = []  # what kinds add to a task's labels

        shown = [*layout.shown, *(heading for protocol in self._protocols for heading in protocol.columns)]
        answered = {one.name: (maker, one) for maker in reversed(self._between) for one in maker.questions}
        earlier = {heading: answered[heading] for heading in shown if heading in answered}
        declared = any(isinstance(protocol, Declared) for protocol in self._protocols)
        self._alias = [_ITEM_ID] if declared and not layout.item_layout else []
        taken = [question.name for protocol in self._protocols for question in protocol.questions]
        taken += [*earlier, *(one.name for one in (*MARKS, BY_MODEL, AUDIT, _BASE_ID, *self._alias, *layout.columns))]
        items = (self._root(entry.item) for entry in layout.entries(drafts, layout) if not entry.withheld)
        asked = (one for protocol in self._protocols for one in (*protocol.questions, *protocol.drawn.values()))
        marked = [heading for one in asked if one.kind.quotes_item for heading in one.kind.fields(one)]
        self._items = layout.item_layout or set_layout(
            self._workspace, self._set, items, shown, marked, taken, drafts.screen.omits
        )

        first, *others = self._items.columns
        if self._between:
            first, others = ID, [first.model_copy(update=_BASE_ID.model_dump(exclude_defaults=True)), *others]
        self._columns = [first, *self._alias, *others]
        decided = (one for labels in layout.tasks for one in drafts.decisions(labels.task))
        self._marks = mark_columns(decided) if layout.tasks else []
        for heading, (maker, question) in earlier.items():
            if not drafts.screen.omits(*question.kind.fields(question)):  # what was picked is a copy of one of those
                self._given[heading] = self._add(self._given_column(heading, maker, question), "given")
        self._labels = {labels.task: self._add_labels(labels) for labels in layout.tasks}
        self._columns += self._marks
        self._columns += [labels.votes for labels in layout.tasks if labels.votes]
        self._columns += layout.columns
        for labels in layout.later:
            if any(one.status == DecisionStatus.KEPT for one in drafts.decisions(labels.task)):
                self._labels[labels.task] = self._add_labels(labels)
                self._columns += [labels.votes] if labels.votes else []

    # Columns

    def _add(self, one: Column, prefix: str) -> Column:
        """Add a column, with a prefix if its name is taken."""
        if one.name.casefold() in (other.name.casefold() for other in (*self._columns, *self._marks)):
            one = one.model_copy(update={"name": f"{prefix}_{one.name}"})
        self._columns.append(one)
        return one

    def _given_column(self, heading: str, maker: Protocol, question: Question) -> Column:
        if any(heading in protocol.drawn for protocol in self._protocols):
            about = f"The marks from the task {maker.name}, as they were shown."
            held = cast(ValueType, question.kind.answer_type(question))
            return column(heading, about, held, question=question.name, **self._pointers(maker, question))
        is_picture = any(heading in protocol.picture_columns for protocol in self._protocols)
        copies_text = bool(question.kind.fields(question)) and not is_picture
        return column(
            heading,
            f"The {'SHA-256 of the picture' if is_picture else 'answer'} from the task {maker.name}, as it was shown.",
            restricted=copies_text or may_quote_source(self._workspace, maker, question),
            key="sentence" if question.kind.typed else None,
            question=question.name,
            typed=question.kind.typed,
        )

    def _add_labels(self, labels: Labels) -> list[Column]:
        if labels.columns is not None:
            return [self._add(one.model_copy(update={"question": one.name}), "label") for one in labels.columns]
        protocol = self._drafts.protocols[labels.task]
        # A chosen candidate is released as a picture, and not as a label.
        questions = protocol.questions[1:] if protocol.chooses_candidate else protocol.questions
        columns = [self._add(self._label_column(protocol, question), "label") for question in questions]
        for question, label in zip(questions, columns, strict=True):
            if beside := question.kind.beside_label(question):
                self._beside.append((labels.task, question, {one.name: self._add_beside(label, one) for one in beside}))
        return columns

    def _add_beside(self, label: Column, side: SideColumn) -> Column:
        """A text is screened and restricted as the label is."""
        traits = {"restricted": label.restricted, "typed": label.typed} if side.type == "string" else {}
        held = cast(ValueType, side.type)
        name = f"{label.name}_{side.name}"
        return self._add(column(name, side.description, held, question=label.question, **traits), "label")

    def _label_column(self, protocol: Protocol, question: Question) -> Column:
        kind = question.kind
        return column(
            question.name,
            _meaning(protocol, question),
            self._label_type(protocol, question),
            restricted=may_quote_source(self._workspace, protocol, question) and not kind.quotes_by_offset,
            question=question.name,
            typed=kind.typed,
            **self._pointers(protocol, question),
        )

    def _pointers(self, protocol: Protocol, question: Question) -> dict[str, Any]:
        """What a column tells a kind that writes files or quotes from the released rows."""
        kind, fields = question.kind, question.kind.fields(question)
        if not (kind.file_suffix or kind.quotes_by_offset or kind.holds_trees):
            return {}
        about = [one.name for one in self._columns if (one.source_column or one.name) in fields]
        if kind.quotes_by_offset and self._set in BUILT_IN_SETS and fields[0] not in self._given:
            about = [self._shown_column(protocol, question).name]
        return {"kind": kind.name, "about": about, "quotes": kind.quotes_by_offset, "choices": list(question.choices)}

    def _shown_column(self, protocol: Protocol, question: Question) -> Column:
        """A built-in set is released as it was given, and may be shown in a tidier form."""
        (heading,) = question.kind.fields(question)
        if heading not in self._as_shown:
            about = f"The {heading} as annotators saw it, in which the labels count their offsets."
            restricted = may_quote_source(self._workspace, protocol, question)
            self._as_shown[heading] = self._add(column(f"{heading}_shown", about, restricted=restricted), "given")
        return self._as_shown[heading]

    def _label_type(self, protocol: Protocol, question: Question) -> ValueType:
        """The kind's type. A protocol's own `decide` may return what that cannot hold, and then gets one that can."""
        stated = cast(ValueType, question.kind.label_type(question))
        fitting = ["strings" if stated == ["string"] else stated, *_PLAIN_TYPES]
        for decision in self._drafts.decisions(protocol.name):
            if (label := decision.labels.get(question.name)) is not None:
                fitting = [kind for kind in fitting if fits(label, kind)]
        if fitting:
            return fitting[0]
        return "strings" if isinstance(stated, list) else "string"

    def _extra_column(self, heading: str) -> Column:
        if heading not in self._extra:
            name = free_name(heading, (one.name for one in self._columns))
            restricted = is_restricted(self._workspace, heading)
            about = "An extra column of the source."
            self._extra[heading] = column(name, about, restricted=restricted, source_column=heading, as_given=True)
            self._columns.append(self._extra[heading])
        return self._extra[heading]

    # Rows

    def draft(self) -> Draft:
        layout, rows = self._layout, self._drafts.spool(self._rows())
        columns = [self._with_category(one, rows) for one in self._columns]
        public = self._drafts.screen.public_columns(columns)
        folder = layout.folder or f"data/{layout.name}"
        draft = Draft(layout.name, layout.description, folder, self._items.part, columns, public, rows, self._withheld)
        return replace(draft, bases=self._bases)

    def _with_category(self, one: Column, rows: Iterable[Row]) -> Column:
        """A shown text ties its rows, unless it is a category."""
        if one.key != "sentence" or not (one.shown or one in self._given.values()):
            return one
        heading = one.source_column or one.name
        declared = {fold(name) for name in self._workspace.settings.release.category_columns}
        if declared & {fold(heading), fold(one.name)} or is_category(heading, (row[one.name] for row in rows)):
            return one.model_copy(update={"key": "category"})
        return one

    def _rows(self) -> Iterator[Row]:
        drafts, rights = self._drafts, self._drafts.rights
        taken_out = withdrawn_ids(self._workspace, self._layout.items, Withdrawal.MANAGER)
        for entry in self._layout.entries(drafts, self._layout):
            if entry.item.id in taken_out:  # what annotators wrote is offered whether or not a task has settled it
                entry = entry._replace(withheld=Withholding.WITHDRAWN)
            row, extra = ({"id": entry.item.id}, {}) if entry.withheld else self._row(entry)
            if self._between:
                self._bases[row["id"]] = row.get(_BASE_ID.name) or self._root(entry.item).id
            key = split_key(row, self._columns)
            reason = entry.withheld
            if not reason and rights.is_taken_down(entry.item, entry.decisions.values()):
                reason = Withholding.TAKEDOWN
            if reason := reason or drafts.barred.get(key) or rights.objection(row, self._columns):
                self._withheld[row["id"]] = str(reason)
                if reason == Withholding.TAKEDOWN:
                    drafts.screen.forget_id(row["id"])
                if self._layout.binding:
                    drafts.barred[key] = str(reason)
                continue
            for heading, value in extra.items():
                one = self._extra_column(heading)
                row[one.name] = source_cell(value, one)
            yield row

    def _root(self, item: Item) -> Item:
        """The item of a set on which an item rests."""
        if not self._between:
            return item
        return root_item(self._workspace, self._layout.shows or self._layout.tasks[0].task, item.id, self._between)

    def _row(self, entry: OfferedItem) -> tuple[Row, dict[str, Any]]:
        """The row, and the extra cells of its source."""
        item, root = entry.item, self._root(entry.item)
        cells, extra = self._items.cells(self._workspace, root)
        row = {"id": item.id, **cells, **{one.name: item.id for one in self._alias}}
        if self._between:
            row[_BASE_ID.name] = root.id
        for heading, one in (*self._given.items(), *self._as_shown.items()):
            row[one.name] = item.content[heading] if one.type == "string" else json.loads(item.content[heading])
        if self._marks:
            row |= mark_cells([entry.decisions[task] for task, *_ in self._layout.tasks if task in entry.decisions])
        row |= {labels.votes.name: 0 for labels in self._layout.tasks if labels.votes}
        for task, _, count in (*self._layout.tasks, *self._layout.later):
            if decision := entry.decisions.get(task):
                row |= {
                    one.name: label_cell(decision.labels.get(one.question or ""), one) for one in self._labels[task]
                }
                if count:
                    row[count.name] = len(decision.ballots)
        for task, question, columns in self._beside:
            beside = self._cells_beside(question, entry.decisions.get(task))
            row |= {one.name: beside.get(name) for name, one in columns.items()}
        return row | entry.cells, dict(extra)

    def _cells_beside(self, question: Question, decision: DecidedItem | None) -> Mapping[str, Any]:
        if not decision or (label := decision.labels.get(question.name)) is None:
            return {}
        shown = find_assignments(self._workspace, (ballot.assignment_id for ballot in decision.ballots))
        votes = [(ballot.answers.get(question.name), shown[ballot.assignment_id].view) for ballot in decision.ballots]
        return question.kind.cells_beside(question, label, votes)


def label_cell(label: Any, one: Column) -> Any:
    """A label as its column holds it: as text, if it does not fit the column's type."""
    if fits(label, one.type):
        return label
    return answer_text(label) if one.type == "string" else [answer_text(member) for member in label]


def _meaning(protocol: Protocol, question: Question) -> str:
    """What a label column holds. The built-in tasks' choices are in their guidelines."""
    named = {str(value): caption.removeprefix(f"{value} ") for value, caption in question.choices.items()}
    answers = [str(answer) for answer in question.kind.classes(question) if str(answer) not in named]
    answers += [value if said in ("", value) else f"{value} ({said})" for value, said in named.items()]
    if question.kind.slider_range(question):
        answers = [f"whole numbers from {answers[0]} to {answers[-1]}"]
    prompt = question.prompt if question.prompt != question.name else ""
    offered = f"Answers: {', '.join(answers)}." if answers and isinstance(protocol, Declared) else ""
    rule = "Every answer given" if question.consensus == "all" else f"The label by the rule {question.consensus}"
    if protocol.has_own_rule:
        rule = "The label by the task's own rule"
    elif question.kind.has_own_rule:
        rule = f"The label by the own rule of the kind of question {question.kind.name}"
    null = "null if open or not asked" if question.when else "null if open"
    return " ".join(f"{prompt} {question.kind.released_as} {offered} {rule}; {null}.".split())
