"""One of an item's own options: one of several columns, or one picture of a list."""

import html
import random
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, ClassVar, Literal

from annotation.fields import FieldType
from annotation.files.tables import cell_text
from annotation.kinds import pick_board
from annotation.kinds.base import (
    EQUAL,
    NONE,
    Declaring,
    Entry,
    InvalidAnswer,
    Kind,
    LabelType,
    Mistake,
    Posed,
    Question,
    Scale,
    asked,
    listed_for_model,
    one_of,
    reply_text,
)
from annotation.kinds.choice import spelt
from annotation.kinds.columns import AmongColumns, as_html
from annotation.kinds.measures import WIN_RATE, Measure
from annotation.kinds.settling import ConsensusRule
from annotation.kinds.showing import Content, Context, Control, Place, Values, View
from annotation.kinds.side_tables import SideTable
from annotation.pages import flagging, markup
from annotation.pages.markup import Say

_EXTRAS = {NONE: "None of these", EQUAL: "They are equal"}
_KEYED_PICTURES = 9  # of a list, on a page that has other questions too
_SHORTEST_NAME = 4  # characters of a SHA-256 that may name a picture in a table
_STYLE = """
    .pick .answers .lsf-choices { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr));
      align-items: stretch; }
    .pick :is(.lsf-choice, .lsf-choice__item, label) { position: relative; width: 100%; height: 100%; margin: 0; }
    .pick .ant-radio { position: absolute; opacity: 0; }
    .pick .ant-radio + span { flex: 1; min-width: 0; padding: 0; }
    .pick .option { display: flex; align-items: baseline; }
    .pick .option bdi { flex: 1; white-space: pre-wrap; text-align: start; }
    .pick kbd { flex: none; }
    .across-3 .answers .lsf-choices { grid-template-columns: repeat(3, minmax(0, 1fr)); }
    .across-4 .answers .lsf-choices { grid-template-columns: repeat(4, minmax(0, 1fr)); }
    .pick.pictures label:has(img) { padding: 4px; }
    .pick.pictures img { display: block; width: 100%; height: min(46vh, 36vw); object-fit: contain; }
    .pick.pictures label:has(img) kbd { position: absolute; top: 8px; left: 8px; z-index: 1; }
    .pick label:has(:checked) kbd { background: #36c; }
    @media (max-width: 600px) {
      .pick .answers .lsf-choices { grid-template-columns: minmax(0, 1fr); }
      .pick.pictures img { height: auto; max-height: 46vh; }
    }
"""


class Pick(AmongColumns):
    """The answer is a column's name, or "none" or "equal" where those are allowed."""

    name = "pick"
    keys: ClassVar[Mapping[str, Any]] = {"among": list[str] | str, "allow": list[Literal["none", "equal"]]}

    def variant(self, question: Question) -> Kind:
        if question.details.get("sample"):
            return _CANDIDATE
        return _FROM_LIST if len(question.among) == 1 else self

    def declare(self, question: Question, entry: Entry, task: Declaring) -> list[Question]:
        among = entry.get("among", [])
        among = [among] if isinstance(among, str) else among
        question = replace(question, choices={extra: _EXTRAS[extra] for extra in entry.get("allow", ())})
        if len(among) == 1 and task.fields.get(among[0]) is FieldType.PICTURES:
            return [_among_list(question, among[0], task)]
        return [replace(question, among=self.declared_columns(among, task))]

    def rules(self, question: Question) -> tuple[ConsensusRule, ...]:
        return "majority", "unanimous", "dawid-skene"

    def worded(self, question: Question, say: Say) -> Question:
        return replace(question, choices={extra: say(caption) for extra, caption in question.choices.items()})

    def slots(self, question: Question) -> int:
        return len(question.among) + len(question.choices)

    def control(self, question: Question, place: Place) -> Control:
        xml = asked(question, place, "Choices", f'choice="single-radio" value="$options_{place.number}"')
        pictures = len(question.among) if self.shows_pictures(question, place) else 0
        return Control(markup.box(f"pick {self.grid(question, place)}", xml), _STYLE, pictures=pictures)

    def task_data(self, question: Question, view: View, place: Place, tags: Mapping[str, str]) -> dict[str, Any]:
        contents = self.contents(question, view, place, tags)
        contents |= {str(extra): as_html(caption) for extra, caption in question.choices.items()}
        options = [markup.option(*entry, question.keys[slot : slot + 1]) for slot, entry in enumerate(contents.items())]
        return {f"options_{place.number}": options}

    def parse(self, question: Question, values: Values, view: View, place: Place) -> Any:
        offered = self.tokens(question, view) | {extra: extra for extra in question.choices}
        return offered[one_of(values, question.name, offered)]

    def entered(self, question: Question, cell: str, view: View) -> list[Any]:
        tokens = {column.casefold(): token for token, column in self.tokens(question, view).items()}
        return [tokens.get(cell.casefold()) or spelt(cell, question.choices)]

    def simulate(self, question: Question, data: Mapping[str, Any], place: Place, rng: random.Random) -> list[Any]:
        return [rng.choice(data[f"options_{place.number}"])["value"]]

    def pose(self, question: Question, model: str) -> Posed | str:
        extras = f", or one of: {listed_for_model(question, question.choices)}" if question.choices else ""
        return Posed(f"Give the number of one of the options below{extras}.", list(question.choices))

    def read_reply(self, question: Question, value: Any, view: View, place: Place) -> Any:
        _, shown = self.options(question, view) or ((), ())
        offered = {str(number): option for number, option in enumerate(shown, 1)}
        offered |= {extra: extra for extra in question.choices}
        given = reply_text(value).casefold().removeprefix("option").strip()
        return offered[one_of({question.name: [given]}, question.name, offered)]

    def scale(self, question: Question) -> Scale | None:
        return "nominal"

    def classes(self, question: Question) -> Sequence[Any]:
        return [*question.among, *question.choices]

    def measures(self, question: Question, given: Sequence[Any]) -> list[Measure]:
        return [WIN_RATE]

    def wins(self, question: Question, answer: Any, shown: Sequence[str]) -> Iterable[tuple[str, str, float]]:
        """A chosen option beats each other one, and "none" compares nothing."""
        if answer == EQUAL:
            return [(first, second, 0.5) for first, second in combinations(shown, 2)]
        return [(answer, other, 1.0) for other in shown if other != answer] if answer in shown else []

    def answer_type(self, question: Question) -> LabelType:
        return "string"

    def in_words(self, question: Question, answer: Any) -> str:
        return question.choices.get(answer) or str(answer)

    def as_field(self, question: Question, label: Any, content: Content) -> str:
        """What was picked."""
        return str(content[label]) if label in question.among else ""


class PickFromList(Pick):
    """The answer is a picture's SHA-256. A view holds the whole list, and the `order` of the indices that are shown."""

    view_keys = ("order",)
    released_as = "A picture is named by its SHA-256."

    def slots(self, question: Question) -> int:
        return _KEYED_PICTURES + len(question.choices)

    def control(self, question: Question, place: Place) -> Control:
        if place.alone:
            return pick_board.control(question, place)
        xml = asked(question, place, "Choices", 'choice="single-radio" value="$options"')
        return Control(markup.box("pick pictures across-3", xml), _STYLE, pictures=len(pick_board.PICTURE_KEYS))

    def unfit(self, question: Question, content: Content) -> str | None:
        """One picture is enough where it can be turned down."""
        pictures = len(set(self.candidates(question, content)))
        if pictures >= 2 or (pictures and NONE in question.choices):
            return None
        return f"{question.name} would offer {'only one picture' if pictures else 'nothing'}"

    def show(self, question: Question, view: View, context: Context) -> bool:
        pictures, offered = self.candidates(question, view), self._for_role(question, view, context)
        if context.withdrawn:
            offered = [picture for picture in offered if picture not in context.withdrawn]
        order = list(map(pictures.index, dict.fromkeys(offered)))
        context.rng.shuffle(order)
        view["order"] = order
        return len(order) >= (1 if NONE in question.choices else 2)

    def _for_role(self, question: Question, view: View, context: Context) -> list[str]:
        return self.candidates(question, view)

    def images(self, question: Question, view: View, place: Place) -> list[str]:
        return self._shown(question, view)

    def _shown(self, question: Question, view: View) -> list[str]:
        pictures = view[question.among[0]]
        return [pictures[index] for index in view["order"]]

    def task_data(self, question: Question, view: View, place: Place, tags: Mapping[str, str]) -> dict[str, Any]:
        shown = self._shown(question, view)
        if place.alone:
            keys, extra_keys, option = pick_board.PICTURE_KEYS, pick_board.EXTRA_KEYS, _bare_option
        else:
            keys, option = question.keys[:_KEYED_PICTURES], markup.option
            extra_keys = dict(zip(question.choices, question.keys[_KEYED_PICTURES:], strict=False))
        options = []
        for slot, index in enumerate(view["order"]):
            options.append(option(shown[slot], tags[shown[slot]], keys[slot : slot + 1]))
            options[-1]["position"] = index + 1
        for extra, caption in question.choices.items():
            options.append(option(extra, html.escape(caption), extra_keys.get(extra, "")))
        if place.alone:  # each flag lies on its picture, and needs no preview
            return {"options": options, "flags": flagging.flag_options(shown, place.say)}
        return {"options": options}

    def is_verbatim(self, question: Question) -> bool:
        return True

    def parse(self, question: Question, values: Values, view: View, place: Place) -> Any:
        answer = one_of(values, question.name, [*self._shown(question, view), *question.choices])
        if answer in values.get("flag", ()) and NONE in question.choices:
            raise InvalidAnswer(place.say(pick_board.CLASH))
        return answer

    def exported_view(self, question: Question, data: Mapping[str, Any], place: Place) -> View | None:
        """The view is `ranked` if the file tells each picture's place in the list."""
        shown = [(option.get("position"), sys.intern(cell_text(option["value"]))) for option in data["options"]]
        shown = [(position, picture) for position, picture in shown if picture not in question.choices]
        if not shown:
            return None
        ranked = all(isinstance(position, int) for position, _ in shown)
        listed = sorted(shown) if ranked else shown
        pictures = [picture for _, picture in listed]
        return {question.among[0]: pictures, "order": list(map(listed.index, shown)), "ranked": ranked}

    def entered(self, question: Question, cell: str, view: View) -> list[Any]:
        """A picture is named by enough of its SHA-256."""
        cell, options = cell.lower(), {*self.candidates(question, view), *question.choices}
        named = [option for option in options if len(cell) >= _SHORTEST_NAME and option.startswith(cell)]
        if len(named) != 1:
            others = "".join(f"{extra!r}, nor " for extra in question.choices)
            raise InvalidAnswer(f"{cell!r} is not {others}the SHA-256 of one of the item's {question.among[0]}")
        return named

    def simulate(self, question: Question, data: Mapping[str, Any], place: Place, rng: random.Random) -> list[Any]:
        return [rng.choice(data["options"])["value"]]

    def classes(self, question: Question) -> Sequence[Any]:
        return ()

    def options(self, question: Question, view: View) -> tuple[list[str], list[str]] | None:
        return view[question.among[0]], self._shown(question, view)

    def offered(self, question: Question, view: View) -> list[str]:
        return list(dict.fromkeys(self.candidates(question, view)))

    def candidates(self, question: Question, content: Content) -> list[str]:
        return content.get(question.among[0]) or []

    def as_field(self, question: Question, label: Any, content: Content) -> str:
        return label if label in self.candidates(question, content) else ""


class PickCandidate(PickFromList):
    """A pick among the pictures that were found for a sentence. The two make a sample, unless none was picked."""

    makes_samples = True
    audit_guidelines = (
        "# Check the image\n\nYou see one sentence and one image. Choose the image if it shows the sentence's main "
        "event, people or things. If it does not, choose **None of these**. It does not matter whether a better image "
        "might exist.\n\nFlag an image that is disturbing, private or broken. Work alone."
    )

    def _for_role(self, question: Question, view: View, context: Context) -> list[str]:
        """An auditor sees the kept picture alone: preferring another one would not make it a wrong match."""
        pictures = self.candidates(question, view)
        if context.role == "audit":
            return [picture for picture in pictures if picture == context.earlier[0].get(question.name)]
        return pictures

    def gives_sample(self, question: Question, label: Any) -> bool:
        return label not in question.choices

    def side_tables(self, question: Question, shown: Mapping[str, FieldType]) -> Iterable[SideTable]:
        """A release has the chosen candidate alone."""
        return ()


_FROM_LIST, _CANDIDATE = PickFromList(), PickCandidate()


def among_candidates(question: Question) -> Question:
    """The question as a pick among the pictures that were found for a sentence."""
    extras = {NONE: _EXTRAS[NONE]}
    return replace(question, among=("candidates",), choices=extras, kind_name="pick", details={"sample": True})


def _among_list(question: Question, column: str, task: Declaring) -> Question:
    if task.earlier:
        raise Mistake("among", "a pick among a list of pictures must be its task's first question", "Move it up.")
    if column in task.show:
        raise Mistake("among", f"{column!r} would be shown twice", "Take it out of `show`.")
    if "order" in (column, *task.show) or question.name == "zoom":
        raise Mistake("among", "this page has its own `order` and `zoom`", "Rename that column or question.")
    if task.items != "sentence":
        return replace(question, among=(column,))
    if list(question.choices) != [NONE]:
        raise Mistake("allow", "a sentence may have no picture that matches it", 'Write allow = ["none"].')
    return among_candidates(question)


def _bare_option(value: str, content: str, key: str) -> dict[str, Any]:
    return {"value": value, "hotkey": key, "html": markup.key_html(key) + content}
