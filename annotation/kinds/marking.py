"""What the kinds share whose answer is a list of marks on one of the item's fields, each perhaps with a label."""

import json
import random
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from html import escape
from importlib.resources import files
from typing import Any, ClassVar

from annotation.fields import FieldType
from annotation.files.tables import cell_text
from annotation.kinds.base import Declaring, Entry, InvalidAnswer, Kind, Mistake, Question, one_of
from annotation.kinds.choice import declared_choices, declared_keys, spelt
from annotation.kinds.settling import ConsensusRule, Settled, Standing, settle
from annotation.kinds.showing import Content, Control, Place, Values, View
from annotation.pages import markup

Mark = dict[str, Any]

MAX_MARKS = 1000  # in one answer
PASSING_F1 = 2 / 3  # at which an answer passes a check, or confirms a label
NOTHING = "none"  # the answer that there is nothing to mark: in its control, and in a table of known answers
_UNLABELLED = "mark"  # the editor draws nothing without a label
_THOUSANDS_OR_DECIMALS = re.compile(r"\s*[1-9]\d{0,2},\d{3}\s*")
_COLOURS = ("#d9480f", "#1971c2", "#2b8a3e", "#9c36b5", "#b08900", "#0c8599", "#c2255c", "#5f3dc4")
_STYLE = """
    .marking .lsf-labels { display: flex; flex-flow: row wrap; gap: 8px; margin: 4px 0 8px; }
    .marking .lsf-label { height: auto; min-height: 42px; margin: 0; border-radius: 8px; font-size: 17px; }
    .marking .lsf-label__text { padding: 6px 12px; white-space: normal; overflow-wrap: anywhere; }
    .marking .lsf-label__hotkey { display: none; }
    .marking .how { display: flex; flex-wrap: wrap; column-gap: 5px; }
    .marking .how * { margin: 0 0 6px !important; font-size: 15px !important; font-weight: 400; opacity: 0.8; }
"""


class Marking(Kind):
    """A person marks something or says that there is nothing to mark, so that an idle page is no answer."""

    keys: ClassVar[Mapping[str, Any]] = {"in": str, "choices": Any, "keys": str}
    points_into_item = restores_marks = True
    field_held: ClassVar[FieldType]  # by the field that is marked
    tag: ClassVar[str]  # Label Studio's control
    attributes: ClassVar[str] = 'choice="single"'  # of that tag
    style: ClassVar[str] = ""

    def declare(self, question: Question, entry: Entry, task: Declaring) -> list[Question]:
        fitting = [name for name in task.show if task.fields[name] is self.field_held]
        if (column := entry.get("in")) is None and len(fitting) == 1:
            column = fitting[0]
        if column is not None:
            task.check_fields("in", [column])
        if column not in fitting:
            fix = f"Name one of: {', '.join(fitting)}." if fitting else f"Add a {self.field_held} to `show`."
            cause = "it is not clear which column is marked" if column is None else f"{column!r} is not that"
            raise Mistake("in", f"{self.name} are marked in a {self.field_held} that is shown, and {cause}", fix)
        choices = declared_choices(entry["choices"], least=1) if "choices" in entry else {}
        labels = {str(value): caption for value, caption in choices.items()}
        # Of several questions that mark one field, only the first starts with its label chosen.
        follows = any(isinstance(one.kind, Marking) and one.details["in"] == column for one in task.earlier)
        details = {"in": column, "ready": len(labels) < 2 and not follows}
        return [replace(question, choices=labels, keys=declared_keys(entry, labels, task), details=details)]

    def rules(self, question: Question) -> tuple[ConsensusRule, ...]:
        return "majority", "unanimous", "all"

    def fields(self, question: Question) -> Sequence[str]:
        return (question.details["in"],) if question.details else ()

    # Asking

    def slots(self, question: Question) -> int:
        return len(_offered(question)) + 1

    def instruction(self, place: Place) -> str:
        """How to make a mark once a label is chosen, in the page's language."""
        raise NotImplementedError

    def how_to_answer(self, question: Question, place: Place) -> Sequence[str]:
        say = place.say
        return [
            *([] if question.details["ready"] else [say("Choose a label first.")]),
            *self.gestures(place),
            say("To remove a mark, press it in the list of marks. If there is no list, click the mark and press ⌫."),
            say("If there is nothing to mark, tick “Nothing to mark”."),
        ]

    def gestures(self, place: Place) -> Sequence[str]:
        """For the guidelines: how to make a mark, and how to change it."""
        raise NotImplementedError

    def control(self, question: Question, place: Place) -> Control:
        say, offered, target = place.say, _offered(question), place.tags[question.details["in"]]
        labels, ready, keys = "", question.details["ready"], question.keys
        if ready and len(keys) > len(offered):  # a lone label is chosen already, so the first key is not spent on it
            keys = keys[::-1]
        for slot, (value, caption) in enumerate(offered.items()):
            shown = caption if question.choices else say("Mark")
            key, colour = keys[slot : slot + 1], colour_of(question, value)
            labels += f"\n    {markup.label(value, shown, key, colour, chosen=ready)}"
        nothing = markup.choice(NOTHING, say("Nothing to mark"), keys[len(offered) : len(offered) + 1])
        name = markup.attribute(question.name)
        steps = say("Choose a label first."), self.instruction(place), say("To remove a mark, click it and press ⌫.")
        xml = markup.box(
            f"marking marking-{place.number}",
            markup.box("prompt", markup.header(question.prompt, f"prompt_{place.number}")),
            markup.box("how", *map(markup.header, steps)),
            f'<{self.tag} name={name} toName="{target}" {self.attributes}>{labels}</{self.tag}>',
            markup.box(
                "answers",
                f'<Choices name="nothing_{place.number}" toName="{place.anchor}" choice="multiple">{nothing}</Choices>',
            ),
        )
        return Control(xml, _STYLE + self.style)

    def script(self, question: Question, place: Place) -> str:
        """The editor knows no touch, and has its list of marks in a panel that these pages do not show."""
        say = place.say
        settings = {
            "name": question.name,
            "number": place.number,
            "ready": question.details["ready"],
            "captions": {markup.twin(value): caption for value, caption in question.choices.items()},
            "words": {
                "remove": say("Remove"),
                "label": say("Choose a label first."),
                "box": say("Box"),
            },
            **self.script_settings(),
        }
        shared, own = ((files(__package__) / f"{name}.js").read_text("utf-8") for name in ("marking", self.name))
        return f"((settings) => {{\n{shared}\n{own}}})({json.dumps(settings)});\n"

    def script_settings(self) -> dict[str, Any]:
        return {}

    # Reading an answer

    def parse(self, question: Question, values: Values, view: View, place: Place) -> Any:
        entered = [*values.get(question.name, ()), *values.get(f"nothing_{place.number}", ())]
        regions = [region for region in entered if region != NOTHING]
        if len(regions) > MAX_MARKS:
            raise InvalidAnswer(place.say("An answer can have up to {most} marks.", most=f"{MAX_MARKS:,}"))
        if not all(isinstance(region, dict) for region in regions):
            raise InvalidAnswer(f"{question.name} has something else than {self.name}")
        marks = self.marks(question, [(region, self._label(question, region)) for region in regions], view)
        if marks and NOTHING in entered:
            raise InvalidAnswer(place.say("Remove your marks, or take the tick off “Nothing to mark”."))
        if not marks and NOTHING not in entered:
            raise InvalidAnswer(_missing(question, place))
        return marks

    def _label(self, question: Question, region: Mapping[str, Any]) -> str | None:
        if not question.choices:
            return None
        chosen = region.get(self.tag.lower())
        control = f"a label of {question.name}"
        return str(one_of({control: chosen if isinstance(chosen, list) else []}, control, question.choices))

    def marks(self, question: Question, regions: Sequence[tuple[Mark, str | None]], view: View) -> list[Mark]:
        """The editor's regions, each with its label, as they are stored. Raises `InvalidAnswer`."""
        raise NotImplementedError

    def entered(self, question: Question, cell: str, view: View) -> list[Any]:
        """A cell has "none", a list in JSON as it is released, or marks between bars, each after its "label:"."""
        if cell.casefold() in (NOTHING, "[]"):
            return [NOTHING]
        regions = []
        for written, label in _written_marks(question, cell):
            labels = [spelt(label, question.choices)] if label else list(_offered(question))
            if len(labels) > 1:
                raise InvalidAnswer(f"{str(written)[:60]!r} needs a label before it, as in '{labels[0]}: ...'")
            regions.append({**self.region(question, written, view), self.tag.lower(): labels})
        return regions

    def region(self, question: Question, written: str | Mark, view: View) -> Mark:
        """What the editor would hold, for a mark that is written in a table of known answers."""
        raise NotImplementedError

    def labelled(self, region: Mark, question: Question, rng: random.Random) -> Mark:
        """A region with a random label, as the editor gives it."""
        return {**region, self.tag.lower(): [rng.choice(list(_offered(question)))]}

    # Comparing and settling

    def settle(self, question: Question, answers: Sequence[Any]) -> Settled:
        """As with several choices, "nothing to mark" is the label only where more than half said so."""
        if question.consensus == "all" or answers.count(answers[0]) == len(answers):
            return settle(answers, "all" if question.consensus == "all" else "unanimous")
        marks, support, alike = self.merged(answers)
        total = len(answers)
        closest = min((max(number, total - number) for number in support), default=total) / total
        if alike:
            return Settled(marks, Standing.UNANIMOUS, closest)
        if question.consensus == "unanimous":
            return settle(answers, "unanimous")
        if marks or 2 * answers.count([]) > total:
            return Settled(marks, Standing.MAJORITY, closest)
        return Settled(None, Standing.TIE, max(map(answers.count, answers)) / total)

    def merged(self, answers: Sequence[list[Mark]]) -> tuple[list[Mark], Iterable[int], bool]:
        """The marks that more than half made, how many made each that anybody made, and whether all made the same."""
        raise NotImplementedError

    # Passing a label on

    def field_type(self, question: Question, fields: Mapping[str, FieldType]) -> FieldType:
        return FieldType.MARKS

    def as_field(self, question: Question, label: Any, content: Content) -> str:
        return "" if label is None else json.dumps(label, ensure_ascii=False)

    def in_words(self, question: Question, answer: Any) -> str:
        if answer and isinstance(answer[0], list):  # every answer is kept
            return " | ".join(self.in_words(question, each) for each in answer)
        described = (": ".join(filter(None, [caption_of(question, mark), self.mark_in_words(mark)])) for mark in answer)
        return "; ".join(described) or "Nothing to mark"

    def mark_in_words(self, mark: Mark) -> str:
        raise NotImplementedError


def _offered(question: Question) -> Mapping[str, str]:
    return question.choices or {_UNLABELLED: ""}


def _missing(question: Question, place: Place) -> str:
    return place.say("Mark something, or tick “Nothing to mark”: {prompt}", prompt=question.prompt or question.name)


def _written_marks(question: Question, cell: str) -> list[tuple[str | Mark, str]]:
    if cell.startswith("[{"):
        try:
            return [(mark, cell_text(mark.get("label"))) for mark in json.loads(cell)]
        except (ValueError, AttributeError, RecursionError):
            raise InvalidAnswer(f"{cell[:60]!r} is no list of marks in JSON") from None
    found: list[tuple[str | Mark, str]] = []
    for part in filter(None, map(str.strip, cell.split("|"))):
        label = next((one for one in question.choices if part.casefold().startswith(f"{one.casefold()}:")), "")
        found.append((part[len(label) + 1 :].strip() if label else part, label))
    return found


def commonest(labels: Iterable[str | None]) -> str | None:
    """The label that was given most often, or None in a tie."""
    (first, most), *others = Counter(labels).most_common(2)
    return None if others and others[0][1] == most else first


def label_in(record: Mapping[str, Any], spelt: Callable[[str], str]) -> str | None:
    """The label of a mark in somebody's file, from a record whose keys are folded."""
    given = next((record[key] for key in ("label", "labels", "rectanglelabels") if key in record), None)
    label = "+".join(sorted(map(cell_text, given))) if isinstance(given, list) else cell_text(given)
    return spelt(label) if label else None


def number_in(value: Any, what: str) -> float:
    """A finite number, which a spreadsheet may have written with a decimal comma."""
    if isinstance(value, str) and _THOUSANDS_OR_DECIMALS.fullmatch(value):
        raise InvalidAnswer(f"the comma in the {what} {value.strip()!r} may stand before thousands or before decimals")
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        number = float("nan")
    if not abs(number) < 1e9 or isinstance(value, bool):
        raise InvalidAnswer(f"the {what} {cell_text(value)[:40]!r} is no number")
    return number


def caption_of(question: Question, mark: Mark) -> str:
    return question.choices.get(mark["label"]) or mark["label"] or ""


def colour_of(question: Question, label: str | None) -> str:
    if label in question.choices:
        return _COLOURS[list(question.choices).index(label) % len(_COLOURS)]
    return _COLOURS[0 if label in (None, _UNLABELLED) else zlib.crc32(str(label).encode()) % len(_COLOURS)]


def caption_html(question: Question, mark: Mark, style: str) -> str:
    """A mark's label in its colour, if it has one."""
    if not (caption := caption_of(question, mark)):
        return ""
    look = f"padding:0 4px;background:{colour_of(question, mark['label'])};color:#fff;font:600 12px/16px sans-serif"
    return f'<bdi style="{look};white-space:nowrap;{style}">{escape(caption)}</bdi>'
