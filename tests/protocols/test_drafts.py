"""Texts of several lines, drafts that people mend, and sliders."""

import pandas as pd
import pytest

import corpus_builder as cb
from annotation.errors import InputError
from annotation.kinds.base import InvalidAnswer, Mistake
from tests.protocols.tasks import add_table, declared
from tests.support.campaigns import judge, open_tasks
from tests.support.commands import cli
from tests.support.labelling import both_sizes, open_page
from tests.support.managing import act, soup

MENDED = {"name": "mended", "kind": "text", "lines": 6, "start_from": "caption"}
QUALITY = {"name": "quality", "kind": "rating", "prompt": "How good?", "scale": [0, 100], "ends": ["Bad", "Perfect"]}


def task(*questions):
    return declared({"show": ["image"], "questions": list(questions)})


def rows(workspace, folder, *options):
    cli("release", "-w", workspace.root, "--output", folder, "--dev", 0, "--test", 0, *options)
    return {row["id"]: row for row in cb.load(folder, "train", config="mend")}


def test_lines_are_kept_up_to_the_limit():
    several, one = task(MENDED), task({"name": "mended", "kind": "text"})
    typed = {"mended": ["\n First\r\n\r\n    second  line\n"]}
    assert several.parse(typed, {}) == {"mended": "First\n\n    second  line"}
    assert one.parse(typed, {}) == {"mended": "First second line"}
    assert len(several.parse({"mended": ["x" * 20_000]}, {})["mended"]) == 20_000
    for text, message in (("x" * 20_001, "20,000"), ("\n \n", "needs an answer")):
        with pytest.raises(InvalidAnswer, match=message):
            several.parse({"mended": [text]}, {})
    assert several.unfit({"caption": "x" * 20_001}).endswith("20,000 characters")


def test_a_draft_keeps_its_lines_in_a_small_box(workspace, tmp_path):
    question, draft = {"name": "mended", "kind": "text", "start_from": "caption"}, "Roses:\n- red\n\n- white"
    add_table(workspace, tmp_path, 1, caption=draft)
    cb.declare_task(workspace, "mend", show=["image"], questions=[question], raters=1)
    judge(workspace, "mend", ["ann1"], lambda data: {"mended": data["before_1"]})
    row = rows(workspace, tmp_path / "out")["i0"]
    assert (row["mended"], row["mended_change"]) == ([draft], [0])
    assert "`lines` allows 20,000" in task(question).unfit({"caption": "x" * 2001})


@pytest.mark.parametrize("keys", [{"lines": 0}, {"lines": 41}, {"lines": "8"}, {"start_from": "image"}])
def test_a_mistake_names_its_key(keys):
    with pytest.raises(Mistake) as mistake:
        task(MENDED | keys)
    assert mistake.value.key == f"questions.mended.{next(iter(keys))}"


def test_only_a_long_plain_scale_is_a_slider():
    named = {"choices": [f"Step {number}" for number in range(12)], "scale": [1, 12]}
    dependent = {"name": "why", "kind": "text", "when": {"quality": [0]}}
    assert 'slider="true"' in task(QUALITY).config()
    for questions in ([QUALITY | {"scale": [0, 10]}], [QUALITY | named], [QUALITY, dependent]):
        assert 'slider="true"' not in task(*questions).config()


def test_a_few_values_of_a_slider_are_not_reported_as_classes(workspace, tmp_path):
    add_table(workspace, tmp_path, 3)
    cb.declare_task(workspace, "rate", show=["image"], questions=[QUALITY], raters=2)
    values = iter([18, 19, 70, 19, 18, 66])
    judge(workspace, "rate", ["ann1", "ann2"], lambda _: {"quality": next(values)})
    (question,) = cb.agreement_report(workspace).questions
    assert question.alpha is not None and not question.labels and not question.confusions


def test_a_sliders_steps_are_not_spelt_out(workspace, site, tmp_path):
    add_table(workspace, tmp_path, 2)
    cb.declare_task(workspace, "rate", show=["image"], questions=[QUALITY | {"scale": [-20, 20]}], raters=1)
    judge(workspace, "rate", ["ann1"], lambda _: {"quality": -7})
    cli("release", "-w", workspace.root, "--output", tmp_path / "out", "--dev", 0, "--test", 0)
    assert "whole numbers from -20 (Bad) to 20 (Perfect)." in (tmp_path / "out/README.md").read_text(encoding="utf-8")
    (box,) = soup(site.manager.get("/manager/item?task=rate&id=i0")).select(".own-answer fieldset input")
    assert [box[key] for key in ("type", "min", "max", "value")] == ["number", "-20", "20", "-7"]
    assert act(site, "check", task="rate", item="i0", **{box["name"]: "13"})
    assert "13" in soup(site.manager.get("/manager/item?task=rate&id=i0")).select_one(".answer.label").text


def test_the_release_says_how_much_was_changed(workspace, tmp_path):
    add_table(workspace, tmp_path, 2, caption="A red\nkite")
    cb.declare_task(workspace, "mend", show=["image"], questions=[MENDED], raters=1)
    edits = {"i0": "red", "i1": "rod"}
    judge(workspace, "mend", ["ann1"], lambda data: {"mended": data["before_1"].replace("red", edits[data["item_id"]])})
    found = rows(workspace, tmp_path / "out")
    assert [(found[item]["mended"], found[item]["mended_change"]) for item in edits] == [
        (["A red\nkite"], [0]),
        (["A rod\nkite"], [0.1]),
    ]


def test_people_start_from_a_models_draft(workspace, tmp_path):
    add_table(workspace, tmp_path, 2)
    cb.declare_task(workspace, "mend", show=["image"], questions=[MENDED | {"start_from": "captoin"}], raters=1)
    with pytest.raises(InputError, match=r"neither a column nor a model.*Did you mean 'caption'"):
        cb.assign(workspace, "mend", ["ann1"])

    def predict(item, text):
        cb.add_predictions(workspace, pd.DataFrame({"id": [item], "mended": [text]}), task="mend", model="tiny")

    cb.declare_task(workspace, "mend", show=["image"], questions=[MENDED | {"start_from": "tiny"}], raters=1)
    predict("i0", "Two\ndogs")
    assert "such as i1: 1." in cb.assign(workspace, "mend", ["ann1"]).notes[0]
    assert [data["before_1"] for data in open_tasks(workspace, "mend")] == ["Two\ndogs"]
    predict("i1", "A cat")
    judge(workspace, "mend", ["ann1"], lambda data: {"mended": data["before_1"] + "!!"})
    predict("i0", "Nobody saw this")
    first = rows(workspace, tmp_path / "out")["i0"]
    assert (first["mended"], first["mended_draft"], first["mended_change"]) == (["Two\ndogs!!"], "Two\ndogs", [0.2])
    assert "mending a draft of the model tiny" in (tmp_path / "out/README.md").read_text(encoding="utf-8")
    cli("release", "-w", workspace.root, "--output", tmp_path / "standoff", "--standoff")
    cli("verify", tmp_path / "standoff")


@pytest.mark.full
@both_sizes
def test_a_draft_is_mended_and_a_slider_set_in_a_browser(studio, browser, workspace, tmp_path, counted, size):
    add_table(workspace, tmp_path, 2, caption="A <b>$red</b>\nkite")
    cb.declare_task(workspace, "mend", show=["image"], questions=[MENDED, QUALITY], raters=1)
    cb.assign(workspace, "mend", ["ann1"])
    with open_page(browser, studio.link("ann1"), **size) as tab:
        page, slider = tab.page, tab.page.locator("input[type=range]")
        touch = slider.tap if size.get("has_touch") else slider.click
        assert tab.box("mended").input_value() == "A <b>$red</b>\nkite" and not page.inner_text(".slider output")
        tab.click("#submit")
        assert "How good?" in tab.notice and not counted("ann1", "mend")
        touch()  # in its very middle
        tab.box("mended").press("Control+End")
        page.keyboard.type("\n  flies 5")
        assert page.inner_text(".slider output") == "50" and tab.fits()
        tab.submit()
        assert not page.inner_text(".slider output")
        touch(position={"x": 2, "y": 20})
        page.wait_for_selector(".slider output:text-is('0')")
        tab.click("#earlier")
        assert page.inner_text(".slider output") == "50" and "discard" not in tab.buttons()
        tab.click("#later")
        tab.submit()
    answers = sorted((each["quality"], each["mended"]) for each in counted("ann1", "mend"))
    assert answers == [(0, "A <b>$red</b>\nkite"), (50, "A <b>$red</b>\nkite\n  flies 5")]
