"""What each kind of question offers, takes and refuses."""

import random
from xml.etree import ElementTree

import pytest

from annotation.fields import UNIT_FIELDS, FieldType
from annotation.kinds.base import Mistake
from annotation.protocols import Context, InvalidAnswer
from annotation.protocols.declared import DECLARATION, Declared
from annotation.protocols.declaring import check_keys, declare
from annotation.protocols.registry import protocol_class
from tests.support.commands import cli

FIELDS = {"prompt": FieldType.TEXT, "a": FieldType.TEXT, "b": FieldType.TEXT, "shots": FieldType.PICTURES}
ITEM = {"prompt": "A fox.", "a": "First", "b": "Second", "shots": ["aaaa1", "bbbb2", "cccc3"]}


def task(*questions, show=("prompt",), fields=FIELDS, **keys):
    keys = {"show": list(show), "questions": [{"name": f"q{n}", **one} for n, one in enumerate(questions, 1)], **keys}
    check_keys(keys)
    return Declared("mine", {DECLARATION: declare("mine", keys, lambda _: fields, {})})


def shown(protocol, item=ITEM, **context):
    return protocol.view(item, Context(random.Random(1), **context))


def rating(low, high):
    return {"kind": "rating", "scale": [low, high]}


@pytest.mark.parametrize(
    "questions",
    [
        [rating(-2, 2), rating(0, 10)],
        [rating(1, 5), rating(1, 5), rating(1, 7)],
        [rating(10, 14), {"kind": "choice", "choices": ["yes", "no"]}],
        [{"kind": "choice", "choices": [2, 4, 8]}, {"kind": "several", "choices": ["3 or more", "1", "2"]}],
        [rating(0, 30)],
    ],
)
def test_a_digit_key_stores_its_own_number_and_no_key_serves_twice(questions):
    options = [one.attrib for one in ElementTree.fromstring(task(*questions).config()).iter("Choice")]
    keys = [one["hotkey"] for one in options if "hotkey" in one]
    assert len(keys) == len(set(keys)) >= min(len(options), 20)
    for one in options:
        if one.get("hotkey", "").isdigit() and one["value"][0] in "-0123456789":
            assert one["hotkey"] == one["value"]


@pytest.mark.parametrize("blank", ["   ", "\t\n", "\xa0", "\u200b", " \u2060\ufeff "])
def test_a_text_that_shows_nothing_is_no_answer(blank):
    with pytest.raises(InvalidAnswer, match="still needs an answer") as refusal:
        protocol_class("describe")().parse({"description": [blank]}, {})
    assert refusal.value.question == "description"
    assert task({"kind": "text", "required": False}).parse({"q1": [blank]}, {}) == {"q1": ""}


@pytest.mark.parametrize("others", [[], [rating(1, 5)]])
def test_a_pick_among_a_list_gives_a_picture_that_was_shown(others):
    protocol = task({"kind": "pick", "among": "shots", "allow": ["equal"]}, *others)
    view = shown(protocol, withdrawn={"bbbb2"})
    options = protocol.task_data(view, str)["options"]
    assert sorted(one["value"] for one in options) == ["aaaa1", "cccc3", "equal"]
    assert all(one["hotkey"] for one in options)
    assert protocol.parse({"q1": ["cccc3"], "q2": ["3"]}, view)["q1"] == "cccc3"
    with pytest.raises(InvalidAnswer, match="not offered"):
        protocol.parse({"q1": ["bbbb2"], "q2": ["3"]}, view)
    assert protocol.known_answers({"q1": "BBBB", "q2": "3"}, ITEM)["q1"] == "bbbb2"
    assert shown(protocol, withdrawn={"aaaa1", "bbbb2"}) is None


def test_a_shown_list_has_a_flag_for_each_picture_and_goes_with_any_of_them():
    protocol = task(rating(1, 5), show=["shots", "prompt"])
    data = protocol.task_data(shown(protocol), str)
    assert data["picture"].count("<img") == len(data["flags"]) == 3
    assert shown(protocol, withdrawn={"cccc3"}) is None


@pytest.mark.parametrize(
    ("among", "cells"),
    [(["a", "b"], {"b": ""}), (["a", "b"], {"a": "  "}), ("shots", {"shots": ["x", "x"]}), ("shots", {"shots": []})],
)
def test_a_pick_with_fewer_than_two_options_is_not_shown(among, cells):
    protocol = task({"kind": "pick", "among": among})
    assert "q1 would offer" in protocol.unfit(ITEM | cells)
    assert shown(protocol, ITEM | cells) is None
    assert protocol.unfit(ITEM) is None


def test_a_named_taxonomy_question_offers_one_group_or_all():
    protocol = task({"kind": "taxonomy", "group": "Event"}, {"kind": "taxonomy"})
    assert protocol.parse({"q1": [["game", "baseball"]], "q2": [["Event", "fly"]]}, {}) == {
        "q1": ["Event/game", "Event/game/baseball"],
        "q2": ["Event", "Event/fly"],
    }
    with pytest.raises(InvalidAnswer, match="'Event/animal' is not in the taxonomy"):
        protocol.parse({"q1": [["animal"]], "q2": [["Event"]]}, {})


@pytest.mark.parametrize(
    ("questions", "keys", "key"),
    [
        ([{"kind": "spam"}], {}, "questions.q1.kind"),
        ([{"kind": "choice", "choices": ["a", "b"], "keys": "a"}], {}, "questions.q1.keys"),
        ([{**rating(1, 2), "keys": "21"}], {}, "questions.q1.keys"),
        ([{"kind": "text", "one_sentence": "yes"}], {}, "questions.q1.one_sentence"),
        ([{"kind": "text", "one_sentence": True, "consensus": "majority"}], {}, "questions.q1.consensus"),
        ([rating(1, 5), {"kind": "pick", "among": "shots"}], {}, "questions.q2.among"),
        ([{"kind": "pick", "among": ["a", "shots"]}], {}, "questions.q1.among"),
        ([{"kind": "taxonomy", "group": "Evnt"}], {}, "questions.q1.group"),
        ([{"kind": "tree"}], {}, "questions.q1.kind"),
        ([rating(1, 5)], {"makes": ["sample"]}, "makes"),
        (
            [{"kind": "pick", "among": "candidates"}],
            {"items": "sentence", "show": ["sentence"], "fields": UNIT_FIELDS["sentence"]},
            "questions.q1.allow",
        ),
    ],
)
def test_a_mistake_names_its_key(questions, keys, key):
    with pytest.raises(Mistake) as refusal:
        task(*questions, **keys)
    assert refusal.value.key == key


@pytest.mark.parametrize(("language", "said"), [("de", True), ("en", False)])
def test_a_template_says_that_it_is_english(tmp_path, language, said):
    printed = cli("init", "-w", tmp_path / "w", "--template", "rate-caption", "--language", language).out
    assert ("in English" in printed) == said
