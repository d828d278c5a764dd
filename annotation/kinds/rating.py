"""A step on a scale of numbers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from annotation.kinds.base import Declaring, Entry, Mistake, Question, asked, plain_line
from annotation.kinds.choice import Choice, ChoiceLevel, declared_choices, declared_keys
from annotation.kinds.settling import ConsensusRule
from annotation.kinds.showing import Control, Place
from annotation.pages import markup

_LONGEST_SCALE = 100
_MOST_IN_A_ROW = 11
# A scale that wraps reads as two, so its steps share one row. Each has its number, its name, and last any other key.
_STYLE = """
    .scale .answers .lsf-choices { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(0, 9em);
      align-items: stretch; gap: 4px; }
    .scale :is(.lsf-choice, .lsf-choice__item, label) { position: relative; width: 100%; height: 100%; margin: 0; }
    .scale .answers label { align-items: stretch; padding: 6px 0; font-size: 14px; line-height: 1.2; }
    .scale .ant-radio { position: absolute; opacity: 0; }
    .scale .ant-radio + span { flex: 1; min-width: 0; padding: 0; text-align: center; }
    .scale .ant-radio + span span { display: flex; flex-direction: column; height: 100%; }
    .scale .answers kbd { order: 1; min-width: 0; margin: auto 0 0; padding: 0; background: none; box-shadow: none;
      color: #777; font: 400 12px/16px sans-serif; }
    .scale .answers :is(b, kbd.number) { order: 0; margin: 0; color: inherit; font: 700 20px/28px sans-serif;
      white-space: nowrap; }
    .scale .answers bdi { hyphens: auto; }
    @media (hover: hover) {
      .scale .answers kbd { align-self: center; padding: 0 7px; box-shadow: inset 0 0 0 1px #8886; }
    }
    @media (max-width: 600px) {
      .scale .answers .lsf-choices { gap: 2px; }
      .scale .answers label { font-size: 12px; }
      .scale .answers :is(b, kbd.number) { font-size: 17px; }
    }
"""
# A slider has no thumb until it has a value.
_SLIDER_STYLE = """
    .slider { max-width: 720px; }
    .slider .lsf-number { display: flex; flex-direction: column-reverse; margin: 0; }
    .slider output { height: 30px; margin: 0 !important; font: 700 22px/30px sans-serif; text-align: center; }
    .slider .lsf-number input { width: 100%; height: 44px; margin: 0; padding: 0 !important; border: 0;
      appearance: none; background: linear-gradient(#8887, #8887) center / 100% 6px no-repeat; cursor: pointer; }
    .slider input::-webkit-slider-thumb { appearance: none; width: 28px; height: 28px; border-radius: 50%;
      background: #36c; }
    .slider input::-moz-range-thumb { width: 28px; height: 28px; border: 0; border-radius: 50%; background: #36c; }
    .slider:has(output:empty) input::-webkit-slider-thumb { opacity: 0; }
    .slider:has(output:empty) input::-moz-range-thumb { opacity: 0; }
    .slider .ends { display: flex; justify-content: space-between; gap: 24px; }
    .slider .ends * { margin: 0 !important; font-size: 15px !important; font-weight: 400; }
"""
# A browser reports no change where a slider without a value is first pressed in its very middle.
_SLIDER_SCRIPT = """
document.addEventListener("pointerup", ({ target }) => {
  if (target.matches?.(".slider:has(output:empty) input")) {
    labelling.annotation.names.get(target.name).setNumber(Number(target.value));
  }
});
"""


class Rating(Choice):
    name = "rating"
    keys: ClassVar[Mapping[str, Any]] = {
        "choices": Any,
        "scale": list[int],
        "ends": list[str],
        "level": ChoiceLevel,
        "keys": str,
    }

    def declare(self, question: Question, entry: Entry, task: Declaring) -> list[Question]:
        """No kind is named, since steps at the nominal level are a plain choice."""
        steps = _steps(entry)
        keys = declared_keys(entry, steps, task)
        return [replace(question, choices=steps, keys=keys, level=entry.get("level", "ordinal"), kind_name="")]

    def rules(self, question: Question) -> tuple[ConsensusRule, ...]:
        return "mean", *super().rules(question)

    def slots(self, question: Question) -> int:
        return 0 if _fits_slider(question) else super().slots(question)

    def slider_range(self, question: Question) -> range | None:
        return range(min(question.choices), max(question.choices) + 1) if _fits_slider(question) else None

    def how_to_answer(self, question: Question, place: Place) -> Sequence[str]:
        if _fits_slider(question) and not place.leads_on:
            return [place.say("Click the slider's line to set a value, and drag to change it.")]
        return super().how_to_answer(question, place)

    def script(self, question: Question, place: Place) -> str:
        return _SLIDER_SCRIPT if _fits_slider(question) else ""

    def control(self, question: Question, place: Place) -> Control:
        if _fits_slider(question) and not place.leads_on:  # the editor shows further questions after a choice alone
            return _slider(question, place)
        if len(question.choices) > _MOST_IN_A_ROW:
            return super().control(question, place)
        xml = asked(question, place, "Choices", 'choice="single-radio"', _step_tags(question))
        return Control(markup.box("scale", xml), _STYLE)

    def matches(self, question: Question, answer: Any, known: Any) -> bool:
        """Where the label is a mean, an answer may be off by a fifth of the range: by 0.8 from 1 to 5."""
        leeway = (max(question.choices) - min(question.choices)) / 5 if question.consensus == "mean" else 0
        return bool(abs(answer - known) <= leeway)


def _fits_slider(question: Question) -> bool:
    """Whether the scale is long, has every whole number, and names no step between its ends."""
    steps = list(question.choices)
    if len(steps) <= _MOST_IN_A_ROW or not all(type(step) is int for step in steps):
        return False
    is_plain = all(question.choices[step] == str(step) for step in steps[1:-1])
    return is_plain and steps == list(range(steps[0], steps[-1] + 1))


def _slider(question: Question, place: Place) -> Control:
    low, *_, high = question.choices
    control = asked(question, place, "Number", f'slider="true" min="{low}" max="{high}" step="1"')
    ends = markup.box("ends", *(markup.header(question.choices[step]) for step in (low, high)))
    return Control(markup.box("slider", control, ends), _SLIDER_STYLE)


def _step_tags(question: Question) -> str:
    tags = []
    for index, (value, caption) in enumerate(question.choices.items()):
        number, key = str(value), question.keys[index : index + 1]
        name = "" if caption == number else caption.removeprefix(f"{number} ")
        lead = "" if key == number else f'<b dir="ltr">{number}</b>'
        tags.append(f"\n    {markup.choice(number, name, key, lead=lead)}")
    return "".join(tags)


def _steps(entry: Entry) -> dict[int, str]:
    """The numbers and their captions: from the `scale`, or from `choices`, which may name every step."""
    scale, ends = entry.get("scale", [1, 5]), entry.get("ends")
    if len(scale) != 2 or not 0 < scale[1] - scale[0] <= _LONGEST_SCALE:
        fix = f"Give its lowest and highest step, at most {_LONGEST_SCALE} apart: [1, 5]."
        raise Mistake("scale", f"{scale} is no scale", fix)
    names = dict.fromkeys(range(scale[0], scale[1] + 1), "")
    if "choices" in entry:
        given = declared_choices(entry["choices"])
        if all(re.fullmatch(r"-?[0-9]+", str(value)) for value in given):
            named = {int(value): "" if caption == str(value) else caption for value, caption in given.items()}
        else:
            named = dict(enumerate(given.values(), scale[0]))
        if len(named) != len(given) or ("scale" in entry and named.keys() != names.keys()):
            raise Mistake("choices", "the choices are not the steps of the scale", "Give each step once, or no scale.")
        names = dict(sorted(named.items()))
    if ends is not None:
        if len(ends) != 2:
            raise Mistake("ends", "a scale has two ends", 'Name the lowest and the highest: ["Not at all", "Fully"].')
        names |= {min(names): plain_line("ends", ends[0]), max(names): plain_line("ends", ends[1])}
    return {step: f"{step} {name}".strip() for step, name in names.items()}
