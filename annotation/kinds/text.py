"""A typed text: one line or several, written afresh or mended from a draft."""

import html
import random
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from annotation.fields import FieldType
from annotation.files.tables import cell_text
from annotation.kinds import text_problems
from annotation.kinds.base import (
    Declaring,
    Entry,
    InvalidAnswer,
    Kind,
    LabelType,
    Mistake,
    Posed,
    Question,
    asked,
    missing,
    plain_line,
    reply_text,
)
from annotation.kinds.in_files import Subject
from annotation.kinds.settling import ConsensusRule, Settled
from annotation.kinds.showing import Content, Context, Control, Place, Values, View
from annotation.kinds.side_tables import SideColumn
from annotation.pages.markup import Say

MAX_CHARACTERS, MAX_CHARACTERS_IN_LINES, MAX_LINES = 2000, 20_000, 40
_BEFORE = "_before"  # in a view: the texts that have come back to their author
_DRAFTS = "_drafts"  # in a view: a model's texts, from which people start
_UNSEEN = ("Cf", "Cc", "Zs")  # characters that alone make no answer, such as a zero-width space


class Text(Kind):
    name = "text"
    keys: ClassVar[Mapping[str, Any]] = {"required": bool, "one_sentence": bool, "lines": int, "start_from": str}
    typed = quotes_item = True
    view_keys = (_BEFORE, _DRAFTS)

    def declare(self, question: Question, entry: Entry, task: Declaring) -> list[Question]:
        details: dict[str, Any] = {"one_sentence": True} if entry.get("one_sentence") else {}
        if not 1 <= (lines := entry.get("lines", 1)) <= MAX_LINES:
            raise Mistake("lines", f"a box cannot have {lines} lines", f"Give 1 to {MAX_LINES}. A longer text scrolls.")
        if lines > 1:
            details["lines"] = lines
        if (source := entry.get("start_from")) is not None and source in task.fields:
            if task.fields[source] is not FieldType.TEXT:
                raise Mistake("start_from", f"{source!r} does not hold one text", "Name a column of texts, or a model.")
            details["draft_column"] = source
        elif source is not None:
            details["draft_model"] = plain_line("start_from", source)
        return [replace(question, level="text", details=details)]

    def rules(self, question: Question) -> tuple[ConsensusRule, ...]:
        return ("all",) if self.has_problems(question) else ("all", "majority", "unanimous")

    def fields(self, question: Question) -> Sequence[str]:
        return [question.details["draft_column"]] if "draft_column" in question.details else []

    def drafted_by(self, question: Question) -> str | None:
        return question.details.get("draft_model")

    def control(self, question: Question, place: Place) -> Control:
        rows = question.details.get("lines", 2)
        box = (
            f'value="$before_{place.number}" rows="{rows}" maxSubmissions="1" editable="true" showSubmitButton="false"'
        )
        return Control(asked(question, place, "TextArea", box), hint=place.say("Tab leaves a text box."))

    def how_to_answer(self, question: Question, place: Place) -> Sequence[str]:
        if _has_draft(question):
            return [place.say("The text box holds a draft. Edit it, or leave it as it is.")]
        return [place.say("Type into the text box.")]

    def unfit(self, question: Question, content: Content) -> str | None:
        if len(_draft(question, content)) > (most := _longest(question)):
            more = f" (setting `lines` allows {MAX_CHARACTERS_IN_LINES:,})" if most < MAX_CHARACTERS_IN_LINES else ""
            return f"the draft of {question.name} has more than {most:,} characters{more}"
        return None

    def show(self, question: Question, view: View, context: Context) -> bool:
        if model := self.drafted_by(question):
            if (draft := context.predicted.get(model, {}).get(question.name)) is None:
                return False
            view.setdefault(_DRAFTS, {})[question.name] = draft
        if context.note and context.earlier:
            view.setdefault(_BEFORE, {})[question.name] = context.earlier[0].get(question.name, "")
        return True

    def task_data(self, question: Question, view: View, place: Place, tags: Mapping[str, str]) -> dict[str, Any]:
        return {f"before_{place.number}": view.get(_BEFORE, {}).get(question.name, _draft(question, view))}

    def parse(self, question: Question, values: Values, view: View, place: Place) -> Any:
        parts, most = values.get(question.name, []), _longest(question)
        if not all(isinstance(part, str) for part in parts) or sum(map(len, parts)) > most:
            raise InvalidAnswer(place.say("The answer must be a text of up to {most} characters.", most=f"{most:,}"))
        text = _tidy(question, "\n".join(parts))
        if any(unicodedata.category(character) not in _UNSEEN for character in text):
            return text
        if question.required:
            raise InvalidAnswer(missing(question, place.say))
        return ""

    def entered(self, question: Question, cell: str, view: View) -> list[Any]:
        """A table of known answers has no column for a text, so something stands in."""
        return [cell or "-"]

    def simulate(self, question: Question, data: Mapping[str, Any], place: Place, rng: random.Random) -> list[Any]:
        return [f"This is simulated answer {rng.randrange(10**6)}."]

    def pose(self, question: Question, model: str) -> Posed | str:
        if self.drafted_by(question) != model:
            return f"a model's text serves only as a draft, and `start_from` does not name {model}"
        form = "one sentence" if self.has_problems(question) else "a text"
        return Posed(f"Write {form}, as a string of at most {_longest(question):,} characters.")

    def read_reply(self, question: Question, value: Any, view: View, place: Place) -> Any:
        return self.parse(question, {question.name: [reply_text(value)]}, view, place)

    def has_problems(self, question: Question) -> bool:
        return "one_sentence" in question.details

    def problems(self, question: Question, answers: Sequence[Any], setup: Mapping[str, Any]) -> list[list[str]]:
        return text_problems.find(answers, setup.get("language", "en"))

    def explain(self, note: str, say: Say) -> str | None:
        return text_problems.explain(note, say)

    def settle(self, question: Question, answers: Sequence[Any]) -> Settled:
        """Of all the texts, those left blank are not kept."""
        if question.consensus == "all" and not question.required:
            answers = [answer for answer in answers if answer]
        return super().settle(question, answers)

    def answer_type(self, question: Question) -> LabelType:
        return "string"

    def draw(self, question: Question, answer: Any, subject: Subject, picture: str | None = None) -> str:
        return f'<bdi style="white-space: pre-wrap">{html.escape(self.in_words(question, answer))}</bdi>'

    def beside_label(self, question: Question) -> Sequence[SideColumn]:
        source = self.drafted_by(question) or question.details.get("draft_column")
        if not source:
            return ()
        about = (
            f"How far each text of {question.name} lies from its draft, which came from {source}: the characters that "
            "were added, removed or replaced, as a share of the longer text. 0 means that the draft was left as it was."
        )
        columns = [SideColumn("change", about, ["float64"] if question.consensus == "all" else "float64")]
        if self.drafted_by(question):
            columns.append(SideColumn("draft", f"What the model {source} wrote, and people were given to mend."))
        return columns

    def cells_beside(self, question: Question, label: Any, votes: Sequence[tuple[Any, View]]) -> Mapping[str, Any]:
        from rapidfuzz.distance import Levenshtein

        drafts, usual = {answer: _draft(question, view) for answer, view in votes}, _draft(question, votes[0][1])

        def change(text: str) -> float:
            return round(Levenshtein.normalized_distance(drafts.get(text, usual), text), 4)

        return {"change": list(map(change, label)) if isinstance(label, list) else change(label), "draft": usual}


def _longest(question: Question) -> int:
    return MAX_CHARACTERS_IN_LINES if "lines" in question.details else MAX_CHARACTERS


def _has_draft(question: Question) -> bool:
    return bool(question.details.keys() & {"draft_column", "draft_model"})


def _tidy(question: Question, text: str) -> str:
    """A text of one line has single spaces. One of several, or from a draft, keeps its line breaks and indents."""
    has_lines = "lines" in question.details or _has_draft(question)
    kept = "\n".join(text.strip().splitlines()) if has_lines else " ".join(text.split())
    return unicodedata.normalize("NFC", kept)


def _draft(question: Question, view: View) -> str:
    """The text from which people start, if there is one."""
    column = question.details.get("draft_column")
    return _tidy(question, cell_text(view.get(column)) if column else view.get(_DRAFTS, {}).get(question.name, ""))
