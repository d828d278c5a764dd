"""A task's page: its labelling config, and the data that fills it for one item."""

import html
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from string import digits
from typing import Any

from annotation.fields import FieldType, pictures_in
from annotation.kinds.base import Question
from annotation.kinds.showing import Control, Place, View
from annotation.pages import flagging, markup
from annotation.protocols.phrases import Phrases

SENT_BACK = "_sent_back"  # in a view: why an answer has come back to its author
# The first line of such a reason, if verifiers gave it. It is stored in English, and translated when it is shown.
FROM_VERIFIERS = "Other people checked your answer and did not accept it. Please correct it. They wrote:"
_MOST_FLAGS = 50  # pictures of a shown list that blur when they are flagged
# The names of the page's own tags, and the other keys of a task's data.
PAGE_NAMES = re.compile(r"picture|flag|flag_reason|sent_back|true|false|(shown|prompt|heading|nothing|place_\d+)_\d+")
_DATA_NAMES = re.compile(
    r"task|item_id|annotator|assignment_id|origin|setup|flags|id|(options|before)(_\d+)*|marked_\d+"
)


class Page:
    """Lays out the shown fields, each question's control and the flags. The questions come in the page's language."""

    def __init__(
        self,
        show: Sequence[str],
        fields: Mapping[str, FieldType],
        questions: Sequence[Question],
        *,
        can_flag: bool,
        say: Phrases,
        setup: Mapping[str, Any],
        drawn: Mapping[str, Question],
        note: bool = False,
    ) -> None:
        """`drawn` has the question behind each shown field of marks. It stands in for the field that was marked.

        With `note`, the page can say why an answer was sent back. One with a typed answer always can.
        """
        self._say, self._can_flag, self._show, self._drawn = say, can_flag, show, drawn
        marked = {name for question in questions for name in question.kind.fields(question)}
        beneath = {name for question in drawn.values() for name in question.kind.fields(question)}
        plain = [name for name in show if name not in drawn and name not in beneath - marked]
        self._canvases = [name for name in plain if any(one.kind.canvas(one) == name for one in questions)]
        self._texts = [name for name in plain if not fields[name].holds_pictures]
        self._pictures = {
            name: fields[name] for name in plain if fields[name].holds_pictures and name not in self._canvases
        }
        self._single_pictures = {name: held for name, held in fields.items() if held is FieldType.PICTURE}
        self._questions = _with_keys(questions)
        self._variables = _variables([*self._texts, *self._pictures, *self._canvases, *drawn], questions)
        self.has_note = note or not show or any(question.kind.typed for question in questions)
        tags = {name: self._variables[name] for name in (*self._texts, *self._canvases, *drawn)}
        self._anchor = next(iter(tags.values()), "picture" if show else "sent_back")
        self._shows_pictures = any(fields[name].holds_pictures for name in (*show, *beneath))
        alone = len(questions) == 1 and bool(self._texts) and len(self._texts) == len(show)
        leading = {name for question in questions for name in question.when}
        self.places = {
            question.name: Place(
                number, self._anchor, self._item(), alone, fields, say, setup, tags, question.name in leading
            )
            for number, question in enumerate(questions, 1)
        }
        self._asked = [(question, question.kind, self.places[question.name]) for question in self._questions]
        private = [key for question in questions for key in (*question.kind.fields(question), *question.kind.view_keys)]
        self._private = {*show, *beneath, *private, SENT_BACK}

    def config(self) -> str:
        controls = [_conditional(question, kind.control(question, place)) for question, kind, place in self._asked]
        style = "".join(dict.fromkeys(control.style for control in controls))
        right_to_left = self._say.direction == "rtl"
        if controls and controls[0].is_page:
            return markup.config(controls[0].xml, style=style, right_to_left=right_to_left)
        asked, flags = [control.xml for control in controls], []
        if self._can_flag:
            reporting = flagging.flag_control(self._anchor), flagging.reason_control(self._anchor, self._say)
            flags = [markup.box("reporting", *reporting)]
            shown = sum(_MOST_FLAGS if held.is_list else 1 for held in self._pictures.values())
            shown += len(self._canvases) + len(self._drawn)
            style += flagging.style(max(shown + sum(control.pictures for control in controls), 1))
        last_pictures = max((number for number, control in enumerate(controls, 1) if control.pictures), default=0)
        if self._shows_pictures and not last_pictures:
            item = markup.box("item", *self._item(), *flags)
            parts = [markup.box("beside", item, markup.box("asked", "\n  ".join(asked)))]
        else:
            parts = [*self._item(), *asked[:last_pictures], *flags, *asked[last_pictures:]]
        if self.has_note:
            parts.insert(0, markup.text_field("sent_back", "note"))
        hints = " ".join(dict.fromkeys(control.hint for control in controls if control.hint))
        return markup.config(*parts, markup.help_line(self._say, hints), style=style, right_to_left=right_to_left)

    def _item(self) -> list[str]:
        """The shown fields. Pictures stand together, above the texts if the list starts with one."""
        tags = []
        for number, name in enumerate(self._texts, 1):
            if len(self._texts) > 1:
                heading = self._say(name.replace("_", " ").title())
                tags.append(markup.box("heading", markup.header(heading, f"heading_{number}")))
            tags.append(markup.text_field(self._variables[name]))
        pictures = [markup.canvas_field(self._variables[name], n) for n, name in enumerate(self._canvases, 1)]
        pictures += [markup.html_field(self._variables[name], "drawn") for name in self._drawn]
        pictures += [markup.picture_field()] if self._pictures else []
        return [*tags, *pictures] if self._texts and self._show[0] in self._texts else [*pictures, *tags]

    def images(self, view: View) -> list[str]:
        """The SHA-256 of each picture in a view, in the order shown."""
        found = [view[name] for name in self._canvases] + pictures_in(view, self._pictures)
        for question, kind, place in self._asked:
            found += kind.images(question, view, place)
        found += pictures_in(view, self._single_pictures)
        return list(dict.fromkeys(found))

    def task_data(self, view: View, images: Sequence[str], image_url: Callable[[str], str]) -> dict[str, Any]:
        say = self._say
        data = {name: value for name, value in view.items() if name not in self._private}
        for name, variable in self._variables.items():
            data[variable] = view.get(name) or ""
        tags = markup.picture_tags(images, image_url, say)
        if self._pictures:
            shown = [tags.get(image, "") for image in pictures_in(view, self._pictures)]
            data["picture"] = shown[0] if len(shown) == 1 else f'<div class="row">{"".join(shown)}</div>'
        for name in self._canvases:
            data[self._variables[name]] = image_url(view[name])
        for name, question in self._drawn.items():
            canvas, drawing = (
                question.kind.canvas(question),
                self.draw(question, json.loads(view[name]), view, image_url),
            )
            place_of_flag = f' class="p{images.index(view[canvas]) + 1}"' if canvas else ""
            data[self._variables[name]] = f"<div{place_of_flag}>{drawing}</div>"
        if self.has_note:
            data["sent_back"] = view.get(SENT_BACK, "")
        for question, kind, place in self._asked:
            data |= kind.task_data(question, view, place, tags)
        if self._can_flag and "flags" not in data:
            data["flags"] = flagging.flag_options(images, say, list(tags.values()) if len(tags) > 1 else ())
        return data

    def draw(self, question: Question, answer: Any, view: View, image_url: Callable[[str], str]) -> str:
        kind, tags = question.kind, markup.picture_tags(pictures_in(view, self._single_pictures), image_url, self._say)
        if (place := self.places.get(question.name)) and (redrawn := kind.redraw(question, answer, view, place, tags)):
            return redrawn
        subject, canvas = kind.subject(question, view), kind.canvas(question)
        drawing = kind.draw(question, answer, subject or {}, image_url(view[canvas]) if canvas else None)
        if subject and not answer:
            return f"{drawing}<p><i>{html.escape(self._say(kind.in_words(question, answer)))}</i></p>"
        return drawing


def _conditional(question: Question, control: Control) -> Control:
    for name, wanted in question.when.items():
        control = control._replace(xml=markup.only_after(name, list(wanted), control.xml))
    return control


def _variables(shown: Sequence[str], questions: Sequence[Question]) -> dict[str, str]:
    """Each shown field's key in a task's data: its own name, unless the page cannot use that."""
    asked = {question.name for question in questions}

    def fits(name: str) -> bool:
        taken = name in asked or PAGE_NAMES.fullmatch(name) or _DATA_NAMES.fullmatch(name)
        return name.isascii() and name.isidentifier() and not taken

    return {name: name if fits(name) else f"shown_{number}" for number, name in enumerate(shown, 1)}


def _with_keys(questions: Sequence[Question]) -> list[Question]:
    """Give keys to the questions that have none. Those whose answers are numbers choose first."""
    keyed, taken = {}, {key for question in questions for key in question.keys}
    for question in sorted(questions, key=lambda question: not _shows_numbers(question)):
        keys = question.keys or _free_keys(question, taken)
        taken.update(keys)
        keyed[question.name] = replace(question, keys=keys)
    return [keyed[question.name] for question in questions]


def _shows_numbers(question: Question) -> bool:
    return question.kind.shows_numbers or any(map(markup.is_number, (*question.choices, *question.choices.values())))


def _free_keys(question: Question, taken: set[str]) -> str:
    """A row of the keyboard, or else what is left. A digit never stands for another number than itself."""
    size, rows = question.kind.slots(question), markup.KEY_ROWS
    if size and _shows_numbers(question):
        rows = tuple(row for row in rows if not row.isdigit())
        own = [str(value) for value in question.choices if str(value) in set(digits)]
        letters = [key for key in "".join(rows) if key not in taken]
        if own and taken.isdisjoint(own) and size - len(own) <= len(letters):
            return "".join(str(value) if str(value) in own else letters.pop(0) for value in question.choices)
    free = "".join(key for key in "".join(rows) if key not in taken)
    return next((row for row in rows if len(row) >= size and taken.isdisjoint(row)), free)[:size]
