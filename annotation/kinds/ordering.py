"""What the kinds share in which people give places to an item's options, one place after the other.

Label Studio's own `Ranker` needs dragging, and submits an order that nobody has touched. Here each place is a choice
among the options. The choices lie over each other, and the style sheet lets only the first open one be pressed, so the
page needs no script, and no option can get two places.
"""

import html
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from itertools import combinations, takewhile
from typing import Any, ClassVar

from annotation.fields import FieldType
from annotation.files.tables import cell_text
from annotation.kinds.base import ALPHA, Declaring, Entry, InvalidAnswer, Mistake, Question, one_of
from annotation.kinds.columns import MAX_AMONG, AmongColumns, as_html
from annotation.kinds.in_files import Subject
from annotation.kinds.measures import WIN_RATE, Measure
from annotation.kinds.order import Order, apart
from annotation.kinds.settling import ConsensusRule
from annotation.kinds.showing import Content, Control, Place, Values, View
from annotation.pages import markup
from annotation.pages.markup import Say
from annotation.tuples import options_in
from annotation.wording import clip

_NO_KEY = "f19"  # the editor hands out keys of its own to choices that have none
_QUOTED = 100  # characters of an option's text
_OPEN = ".lsf-choices:not(:has(:checked))"
# A choice cannot be pressed if its place is given, if an earlier place is open, or if its option has a place.
_OUT_OF_TURN = ", ".join(
    [
        ".order .lsf-choices:has(:checked) label",
        f".order {_OPEN} ~ .lsf-choices label",
        *(
            f".order:has(.lsf-choice:nth-child({slot}) .ant-checkbox-checked + span .place) "
            f".lsf-choice:nth-child({slot}) label"
            for slot in range(1, MAX_AMONG + 1)
        ),
    ]
)
_STYLE = f"""
    .order {{ display: grid; grid-template-columns: repeat(var(--across, 2), minmax(0, 1fr)); gap: 0 10px; }}
    .order.across-3 {{ --across: 3; }}
    .order.across-4 {{ --across: 4; }}
    .order .lsf-choices {{ display: grid !important; grid-area: 1 / 1 / span {MAX_AMONG} / -1;
      grid-template: subgrid / subgrid; align-items: stretch; margin: 0; pointer-events: none; }}
    .order :is(kbd, .lsf-hint) {{ display: none; }}
    .has-order-keys .order kbd {{ display: inline-block; position: absolute; top: 12px; inset-inline-end: 2px; }}
    .order :is(.lsf-choice, .lsf-choice__item, label) {{ position: relative; width: 100%; margin: 0; }}
    .order :is(.lsf-choice__item, label) {{ height: 100%; }}
    .order .lsf-choice {{ padding-bottom: 10px; }}
    .order label {{ align-items: start; padding: 8px; border: 2px solid transparent; border-radius: 8px;
      font-size: 17px; overflow-wrap: anywhere; pointer-events: auto; }}
    .order label:has(.card) {{ border-color: #8885; }}
    .order .ant-checkbox {{ position: absolute; opacity: 0; }}
    .order label .ant-checkbox + span {{ flex: 1; min-width: 0; padding: 0; }}
    .order .card {{ display: block; min-height: 34px; margin-top: 42px; }}
    .order .card bdi {{ display: block; font-weight: 400; line-height: 1.45; white-space: pre-wrap;
      text-align: start; }}
    .order .card img {{ display: block; width: 100%; height: min(40vh, 36vw); object-fit: contain; }}
    .order .place {{ position: absolute; top: 8px; inset-inline-start: 8px; min-width: 56px; padding: 0 12px;
      border: 2px dashed #888; border-radius: 17px; font: 600 17px/30px sans-serif; text-align: center;
      max-width: calc(100% - 8px); overflow: hidden; text-overflow: ellipsis; white-space: nowrap; opacity: 0.7; }}
    .order .place i {{ position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }}
    :where({_OUT_OF_TURN}):not(:has(:checked)) {{ --turn: hidden; pointer-events: none !important; }}
    .order :is(.place, .ant-checkbox) {{ visibility: var(--turn, visible); transition: none; }}
    .order label:has(:checked) {{ z-index: 1; border-color: var(--placed, #36c); }}
    .order label:has(:checked) .place {{ border-color: transparent; background: var(--placed, #36c); color: #fff;
      opacity: 1; }}
    .order label:has(:focus-visible) {{ outline: 3px solid #36c; outline-offset: 1px; }}
    @media (hover: hover) {{ .order label:hover .place {{ border-style: solid; opacity: 1; }} }}
    .ordering .how * {{ margin: 0 0 8px !important; font-size: 15px !important; font-weight: 400; opacity: 0.8; }}
    @media (max-width: 600px) {{
      .ordering .order {{ --across: 1; }}
      .ordering .order.pictures {{ --across: 2; }}
      .order label {{ padding: 4px; }}
      .order .place {{ top: 4px; inset-inline-start: 4px; }}
      .order .card {{ margin-top: 38px; }}
    }}
"""


def names_in(cell: str) -> list[str]:
    """The names in a cell, as a list in JSON or with the first of the marks > | ; , that it has between them."""
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(cell), list):
            return list(map(cell_text, listed))
    mark = next((mark for mark in ">|;," if mark in cell), ",")
    return [name for part in cell.strip("[]()").split(mark) if (name := part.strip().strip("'\""))]


class Ordering(AmongColumns):
    """On a set of tuples, the options are members of another set, and that set's members are what gets a score."""

    keys: ClassVar[Mapping[str, Any]] = {"among": list[str]}
    orders_options = True
    has_ties: ClassVar[bool]  # options that an answer puts in one group were called equal
    style: ClassVar[str] = ""

    def declare(self, question: Question, entry: Entry, task: Declaring) -> list[Question]:
        if not (pairs := options_in(task.fields)):
            return [replace(question, among=self.declared_columns(entry.get("among", []), task))]
        if "among" in entry:
            raise Mistake("among", "a set of tuples has its own options", "Remove this key.")
        among, ids = self.declared_columns([option for option, _ in pairs], task), [id for _, id in pairs]
        return [replace(question, among=among, details={"ids": ids})]

    def rules(self, question: Question) -> tuple[ConsensusRule, ...]:
        """Scores rest on all the answers, so a tuple is never in dispute."""
        return ("all",) if self.scales(question) else ("majority", "unanimous", "all")

    def fields(self, question: Question) -> Sequence[str]:
        return (*question.among, *question.details.get("ids", ()))

    def scales(self, question: Question) -> bool:
        return "ids" in question.details

    # Asking

    def captions(self, question: Question, options: int, say: Say) -> Sequence[str]:
        """The places that people give among so many options, in the order in which they give them."""
        raise NotImplementedError

    def needed(self, options: int) -> int:
        """How many of those they must give."""
        raise NotImplementedError

    def instruction(self, question: Question, say: Say) -> str:
        raise NotImplementedError

    def unfinished(self, question: Question, say: Say) -> str:
        """What people are told if a place is open."""
        raise NotImplementedError

    def how_to_answer(self, question: Question, place: Place) -> Sequence[str]:
        say = place.say
        return self.instruction(question, say), say("Choose one again to take it back.")

    def slots(self, question: Question) -> int:
        return len(question.among)

    def _controls(self, question: Question, place: Place) -> list[tuple[str, str]]:
        """Each place's control, and the variable with its options."""
        later = range(2, len(self.captions(question, len(question.among), place.say)) + 1)
        others = [(f"place_{place.number}_{at}", f"options_{place.number}_{at}") for at in later]
        return [(question.name, f"options_{place.number}"), *others]

    def control(self, question: Question, place: Place) -> Control:
        say, size, layers = place.say, len(question.among), []
        controls = self._controls(question, place)
        for at, (name, variable) in enumerate(controls):
            required = markup.required(self.unfinished(question, say)) if at < self.needed(size) else ""
            if required and at > 1:  # but not of an item with too few options, which the second place's values tell
                enough = (options for options in range(2, size + 1) if at < self.needed(options))
                values = ",".join(_slot(slot, options) for options in enough for slot in range(1, options + 1))
                required += f' visibleWhen="choice-selected" whenTagName="{controls[1][0]}" whenChoiceValue="{values}"'
            start = f'Choices name={markup.attribute(name)} toName="{place.anchor}"'
            layers.append(f'<{start} choice="single" value="${variable}"{required}/>')
        pictures = size if self.shows_pictures(question, place) else 0
        xml = markup.box(
            f"ordering {self.name}",
            markup.box("prompt", markup.header(question.prompt, f"prompt_{place.number}")),
            markup.box(
                "how", markup.header(f"{self.instruction(question, say)} {say('Choose one again to take it back.')}")
            ),
            markup.box(f"order order-{place.number} {self.grid(question, place)}", *layers),
        )
        return Control(xml, _STYLE + self.style, pictures=pictures)

    def script(self, question: Question, place: Place) -> str:
        """A key of the editor's belongs to one control, and these belong to whichever place is next."""
        source = (files(__package__) / "ordering.js").read_text("utf-8")
        return f"((settings) => {{\n{source}}})({json.dumps({'number': place.number})});\n"

    def task_data(self, question: Question, view: View, place: Place, tags: Mapping[str, str]) -> dict[str, Any]:
        contents, controls = self.contents(question, view, place, tags), self._controls(question, place)
        layers = [
            [_option(token, caption, slot, place.say) for slot, token in enumerate(contents, 1)]
            for caption in self.captions(question, len(contents), place.say)
        ]
        ids, columns = self._ids(question, view), self.tokens(question, view)
        for slot, (token, first, second) in enumerate(zip(contents, *layers[:2], strict=True), 1):
            first["html"] += (
                f'{markup.key_html(question.keys[slot - 1 : slot])}<span class="card">{contents[token]}</span>'
            )
            first |= {"member": ids[columns[token]]} if ids else {}
            second |= {"value": _slot(slot, len(contents)), "alias": token}  # a result holds the alias
        return {variable: layers[at] if at < len(layers) else [] for at, (_, variable) in enumerate(controls)}

    def _ids(self, question: Question, content: Content) -> dict[str, str]:
        """Of a tuple: the id of the member in each column."""
        pairs = zip(question.among, question.details.get("ids", ()), strict=False)
        return {column: content[id] for column, id in pairs if id in content}

    # Reading an answer

    def parse(self, question: Question, values: Values, view: View, place: Place) -> Any:
        """The first control may also hold all the places, as it does for a known or a simulated answer."""
        columns = self.tokens(question, view)
        controls = self._controls(question, place)[: len(self.captions(question, len(columns), place.say))]
        entered = [values.get(name, []) for name, _ in controls]
        if not any(entered[1:]):
            entered = [[token] for token in entered[0]]
        given = list(takewhile(bool, entered))
        if len(given) < self.needed(len(columns)):
            raise InvalidAnswer(self.unfinished(question, place.say))
        placed = [columns[one_of({question.name: each}, question.name, columns)] for each in given]
        if len(set(placed)) < len(placed) or len(placed) > len(controls):
            raise InvalidAnswer(place.say("An option can have only one place."))
        return self.answer_of(placed, self.offered(question, view))

    def answer_of(self, placed: Sequence[str], options: Sequence[str]) -> Any:
        """The stored answer of somebody who gave the `captions` to these columns."""
        raise NotImplementedError

    def placed(self, answer: Any) -> Sequence[str]:
        """The column that an answer gives each of the `captions`."""
        raise NotImplementedError

    def tokens_of(self, question: Question, names: Iterable[str], view: View) -> list[str]:
        """The values of the options that a table of known answers names, by their columns or their members' ids."""
        tokens, ids = self.tokens(question, view), self._ids(question, view)
        by_name = {ids[column].casefold(): token for token, column in tokens.items() if ids}
        by_name |= {column.casefold(): token for token, column in tokens.items()}
        return [by_name.get(name.casefold(), name) for name in names]

    def exported_view(self, question: Question, data: Mapping[str, Any], place: Place) -> View | None:
        view = super().exported_view(question, data, place) or {}
        members = {option["value"]: option.get("member") for option in data[f"options_{place.number}"]}
        ids = dict(zip(question.among, question.details.get("ids", ()), strict=False))
        return view | {ids[column]: members[token] for token, column in self.tokens(question, view).items() if ids}

    def simulate(self, question: Question, data: Mapping[str, Any], place: Place, rng: random.Random) -> list[Any]:
        tokens = [option["value"] for option in data[f"options_{place.number}"]]
        return rng.sample(tokens, self.needed(len(tokens)))

    # Comparing and settling

    def subject(self, question: Question, view: View) -> Subject | None:
        options, ids = self.offered(question, view), self._ids(question, view)
        return {"options": options, "members": [ids[column] for column in options]} if ids else {"options": options}

    def tiers(self, answer: Any, options: Sequence[str]) -> Sequence[Sequence[str]]:
        """The groups of an `Order`."""
        raise NotImplementedError

    def compared(self, question: Question, answer: Any, subject: Subject) -> Order:
        """The options of a tuple go by their ids."""
        options = subject.get("options", ())
        names = dict(zip(options, subject.get("members", ()), strict=False))
        tiers = (tuple(names.get(one, one) for one in tier) for tier in self.tiers(answer, options) if tier)
        return Order(tuple(tiers), self.has_ties)

    def distance(self, question: Question) -> Callable[[Any, Any], float] | None:
        return apart

    def tallies(self, question: Question, answers: Sequence[Order]) -> dict[str, float]:
        """For interval alpha, whose units are the item's options and whose values are their `worth`."""
        sums, units = dict.fromkeys(("values", "sum", "squares", "within"), 0.0), defaultdict(list)
        for answer in answers:
            for name, worth in answer.worth.items():
                units[name].append(worth)
        for values in (values for values in units.values() if len(values) > 1):
            size, total, squares = len(values), sum(values), sum(value * value for value in values)
            sums["values"] += size
            sums["sum"] += total
            sums["squares"] += squares
            sums["within"] += (size * squares - total**2) / (size - 1)
        pairs = list(combinations(answers, 2))
        sums["items"] = 1
        sums["same best"] = sum(set(a.tiers[0]) == set(b.tiers[0]) for a, b in pairs) / len(pairs)
        sums["same worst"] = sum(set(a.tiers[-1]) == set(b.tiers[-1]) for a, b in pairs) / len(pairs)
        return sums

    def figures(self, question: Question, sums: Mapping[str, Any]) -> dict[str, Any]:
        expected = (sums["values"] * sums["squares"] - sums["sum"] ** 2) / (sums["values"] - 1)
        return {
            ALPHA: 1 - sums["within"] / expected,
            "Agreement on the best": sums["same best"] / sums["items"],
            "Agreement on the worst": sums["same worst"] / sums["items"],
        }

    def measures(self, question: Question, given: Sequence[Any]) -> list[Measure]:
        return [] if self.scales(question) else [WIN_RATE]

    def wins(self, question: Question, answer: Order, shown: Sequence[str]) -> Iterable[tuple[str, str, float]]:
        return [*((*pair, 1.0) for pair in answer.pairs()), *((*pair, 0.5) for pair in answer.ties())]

    # Passing a label on

    def redraw(self, question: Question, answer: Any, view: View, place: Place, tags: Mapping[str, str]) -> str | None:
        captions, rows = self.captions(question, len(self.offered(question, view)), place.say), []
        for caption, column in zip(captions, self.placed(answer), strict=True):
            if self.shows_pictures(question, place):
                content = tags[view[column]].replace("<img ", '<img style="max-width:100%;max-height:110px" ')
            else:
                content = as_html(view[column])
            rows.append(f'<b>{html.escape(caption)}</b><div style="white-space:pre-wrap">{content}</div>')
        look = "display:grid;grid-template-columns:auto minmax(0,1fr);gap:6px 10px;overflow-wrap:anywhere"
        return f'<div style="{look}">{"".join(rows)}</div>'

    def quoting_subject(self, question: Question, content: Content, fields: Mapping[str, FieldType]) -> Subject | None:
        """A tuple of pictures has only its members' ids."""
        if not self.scales(question):
            return None
        subject = self.subject(question, content) or {}
        if self.field_type(question, fields) is FieldType.PICTURE:
            return subject
        return subject | {"texts": [f"“{clip(content[column], _QUOTED)}”" for column in subject["options"]]}

    def in_words_on(self, question: Question, answer: Any, subject: Subject) -> str:
        if "members" not in subject:
            return self.in_words(question, answer)
        names = dict(zip(subject["options"], subject.get("texts") or subject["members"], strict=True))
        return self.in_words(question, self.answer_of([names.get(one, one) for one in self.placed(answer)], ()))

    def draw(self, question: Question, answer: Any, subject: Subject, picture: str | None = None) -> str:
        named = subject | {"members": subject["texts"]} if "texts" in subject else subject
        tiers = self.compared(question, answer, named).tiers
        return as_html(" > ".join((" = " if self.has_ties else ", ").join(tier) for tier in tiers))

    def as_field(self, question: Question, label: Any, content: Content) -> str:
        """The best option."""
        return str(content.get(self.placed(label)[0], "")) if label else ""


def _option(token: str, caption: str, slot: int, say: Say) -> dict[str, str]:
    """One place for one option. The option's number is for screen readers."""
    spoken = html.escape(say("Option {number}", number=slot))
    return {
        "value": token,
        "hotkey": _NO_KEY,
        "html": f'<span class="place">{html.escape(caption)}<i> {spoken}</i></span>',
    }


def _slot(slot: int, options: int) -> str:
    return f"{slot}of{options}"
