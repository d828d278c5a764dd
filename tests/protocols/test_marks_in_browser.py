"""Spans and boxes on the real server's page: from a CSV file to a release that `datasets` loads."""

import pandas as pd
import pytest

import corpus_builder as cb
from corpus_builder.campaign.interventions import flagged_answers, send_back
from corpus_builder.campaign.simulation import exported_task
from corpus_builder.campaign.votes import votes
from tests.support.campaigns import bring_back, judge, open_tasks
from tests.support.commands import cli
from tests.support.crowds import TASK, joined, prepare_study
from tests.support.labelling import LAPTOP, both_sizes, open_page
from tests.support.marking import (
    CAPTIONS,
    PICTURES,
    VERIFYING,
    drag,
    ends_of,
    is_touched,
    red_corners,
    start_grounding,
    start_wrong_words,
    tap,
)
from tests.support.studio import served

pytestmark = pytest.mark.full


def hand_out(workspace, task):
    cli("export-labelstudio", "-w", workspace.root, "--task", task, "--annotators", "ann1")


def listed(tab, *marks):
    """Wait until the list below the labels has exactly these marks."""
    texts = "[...document.querySelectorAll('.marks bdi')].map(mark => mark.textContent).sort()"
    tab.wait(f"JSON.stringify({texts}) == JSON.stringify(arg)", sorted(marks))


def submit(tab, expect=200):
    with tab.saving(expect):
        tap(tab.page, tab.page.locator("#submit"))


def loaded(workspace, tmp_path, task):
    cli("release", "-w", workspace.root, "--output", tmp_path / "release", "--dev", 0, "--test", 0)
    datasets = pytest.importorskip("datasets")
    rows = datasets.load_dataset(str(tmp_path / "release"), task, split="train", cache_dir=tmp_path / "cache")
    return {row["id"]: row for row in rows}


@both_sizes
def test_wrong_words_in_captions(studio, browser, workspace, tmp_path, size):
    start_wrong_words(workspace, tmp_path)
    hand_out(workspace, "check")
    with open_page(browser, studio.link("ann1"), **size) as tab:
        page = tab.page
        while tab.item:
            caption = tab.data["caption"]
            words = next(words for text, words in CAPTIONS.values() if text[:2] == caption[:2])
            if not words:
                submit(tab, expect=422)
                assert "Nothing to mark" in tab.notice
                tap(page, page.get_by_text("Nothing to mark", exact=True))
            else:
                tap(page, page.locator(".lsf-label", has_text="miscounted"))
                first, last = ends_of(page, caption, words)
                if is_touched(page) and "\n" in words:  # a finger that moves down scrolls
                    tap(page, first)
                    tap(page, ends_of(page, caption, words)[1])
                else:
                    drag(page, first, last)
                listed(tab, f"$5, or miscounted: {words}")
            assert tab.fits()
            submit(tab)
    for name, row in loaded(workspace, tmp_path, "check").items():
        words = CAPTIONS[name][1]
        assert [row["caption"][span["start"] : span["end"]] for span in row["wrong"]] == ([words] if words else [])
        assert all((span["text"], span["label"]) == (words, "$5, or miscounted") for span in row["wrong"])


@both_sizes
def test_words_are_marked_mended_and_removed_by_taps_and_outlive_a_reload(studio, browser, workspace, size):
    text = "😀 One two three four"
    cb.add_items(workspace, pd.DataFrame({"text": [text]}))
    question = {"name": "wrong", "kind": "spans", "choices": ["a", "b"]}
    cb.declare_task(workspace, "mine", show=["text"], questions=[question], raters=1)
    hand_out(workspace, "mine")
    with open_page(browser, studio.link("ann1"), **size) as tab:
        page = tab.page

        def press(*words):
            for word in words:
                tap(page, ends_of(page, text, word)[0])

        press("One")
        assert tab.notice == "Choose a label first."
        tap(page, page.get_by_text("Nothing to mark", exact=True))
        tap(page, page.locator(".lsf-label").first)
        press("two", "One", "three")
        listed(tab, "a: One two three")
        assert tab.ticks() == "0"
        press("two")
        listed(tab, "a: One", "a: three")
        tap(page, page.locator(".lsf-label").last) if is_touched(page) else page.keyboard.press("2")
        press("One", "four")
        listed(tab, "b: One", "a: three", "b: four")
        tap(page, page.locator(".marks button", has_text="three"))
        listed(tab, "b: One", "b: four")
        tab.wait("sessionStorage.draft.includes('four') && !sessionStorage.draft.includes('three')")
        tab.reload()
        listed(tab, "b: One", "b: four")
        assert page.locator(".htx-highlight").all_inner_texts() == ["One", "four"]
        submit(tab)
    assert [(span["start"], span["text"]) for vote in votes(workspace, "mine") for span in vote.label] == [
        (2, "One"),
        (16, "four"),
    ]


@both_sizes
def test_a_phrase_and_its_box(studio, browser, workspace, tmp_path, size):
    start_grounding(workspace, tmp_path)
    hand_out(workspace, "ground")
    with open_page(browser, studio.link("ann1"), **size) as tab:
        page = tab.page
        while tab.item:
            tab.box("phrase").fill("a red patch")
            (left, top), (right, bottom) = red_corners(page)
            drag(page, (right, bottom), (left, top))
            drag(page, (left + 15, top + 15), (right - 15, bottom - 15))  # inside the first
            listed(tab, "Box 1", "Box 2")
            tap(page, page.locator(".marks button").last)
            listed(tab, "Box 1")
            assert tab.fits()
            submit(tab)
    cb.declare_task(workspace, "verify", **VERIFYING)
    cb.assign(workspace, "verify", ["ann1", "ann2"])
    with open_page(browser, studio.link("ann2"), **size) as tab:
        while tab.item:
            assert "a red patch" in tab.text() and tab.pictures()[0]["loaded"] and tab.fits()
            tap(tab.page, tab.page.locator(".answers label").first)
            submit(tab)
    rows = loaded(workspace, tmp_path, "ground")
    assert rows.keys() == PICTURES.keys()
    for name, row in rows.items():
        (upright, _, patch), (box,) = PICTURES[name], row["box"]
        assert (row["phrase"], row["image"].size, box["label"]) == (["a red patch"], upright, None)
        assert [box[side] for side in ("x", "y", "width", "height")] == pytest.approx(patch, abs=upright[0] / 150)


@both_sizes
def test_a_box_is_moved_and_opened_again(studio, browser, workspace, tmp_path, size):
    start_grounding(workspace, tmp_path)
    hand_out(workspace, "ground")
    with open_page(browser, studio.link("ann1"), **size) as tab:
        page = tab.page
        tab.box("phrase").fill("a patch")
        (left, top), (right, bottom) = red_corners(page)
        drag(page, (left, top), (right, bottom))
        submit(tab)
        (before,) = next(vote.label for vote in votes(workspace, "ground") if vote.question == "box")
        tab.click("#earlier")
        listed(tab, "Box 1")
        red_corners(page)
        assert "discard" not in tab.buttons()
        middle = (left + right) / 2, (top + bottom) / 2
        tap(page, middle)
        tab.wait("labelling.annotation.selectedRegions.length == 1")
        tab.drawn()
        drag(page, middle, (middle[0], middle[1] - (bottom - top) / 2))
        page.wait_for_selector("#discard")
        submit(tab)
    (after,) = next(vote.label for vote in votes(workspace, "ground") if vote.question == "box")
    assert (after["x"], after["width"]) == pytest.approx((before["x"], before["width"]), abs=5)
    assert before["y"] - after["y"] == pytest.approx(before["height"] / 2, rel=0.25)


def test_a_box_is_resized_and_the_first_key_is_nothing_to_mark(studio, browser, workspace, tmp_path):
    start_grounding(workspace, tmp_path)
    hand_out(workspace, "ground")
    with open_page(browser, studio.link("ann1"), **LAPTOP) as tab:
        page, width = tab.page, "labelling.annotation.regions[0].width"
        page.keyboard.press("1")
        page.wait_for_selector(".marking .answers input:checked", state="attached")
        (left, top), (right, bottom) = red_corners(page)
        drag(page, (left, top), (right, bottom))
        listed(tab, "Box 1")
        before, middle = page.evaluate(width), ((left + right) / 2, (top + bottom) / 2)
        tap(page, middle)
        tab.wait("labelling.annotation.selectedRegions.length == 1")
        tab.drawn()
        drag(page, (right, bottom), middle)
        tab.wait(f"Math.abs({width} / {before} - 0.5) < 0.1")


def test_marks_that_are_sent_back_return_to_their_author_alone(studio, browser, workspace, tmp_path, counted):
    start_wrong_words(workspace, tmp_path)
    questions = [{"name": kind, "kind": kind} for kind in ("text", "spans", "boxes")]
    cb.declare_task(workspace, "mine", show=["image", "caption"], questions=questions, raters=1)
    cb.declare_task(workspace, "verify", **VERIFYING | {"items": "mine", "show": ["boxes", "text"]})
    cb.assign(workspace, "mine", ["ann1"], limit=1)
    with open_page(browser, studio.link("ann1"), **LAPTOP) as tab:
        page, caption = tab.page, tab.data["caption"]
        first, last = caption.split()[0], caption.split()[-1]
        frame = page.locator(".canvas .konvajs-content").bounding_box()
        drag(page, (frame["x"] + 20, frame["y"] + 20), (frame["x"] + 90, frame["y"] + 90))
        tap(page, ends_of(page, caption, first)[0])
        tab.box("text").fill("a patch")
        submit(tab)
        (before,) = counted("ann1", "mine")
        judge(workspace, "verify", ["ann2"], lambda _: {"verdict": "wrong"})
        cb.assign(workspace, "mine", ["ann1"])
        tab.open("/work?task=mine")
        listed(tab, "Box 1", first)
        tap(page, ends_of(page, caption, last)[1])
        listed(tab, "Box 1", first, last)
        submit(tab)
    (after,) = counted("ann1", "mine")
    assert after == before | {"spans": [*before["spans"], after["spans"][1]]}
    send_back(workspace, flagged_answers(workspace, "mine", items=[next(iter(votes(workspace, "mine"))).item]))
    cb.hand_over(workspace, "ann1")
    cb.assign(workspace, "mine", ["ann2"])
    assert studio.person("ann2").next("mine")["marks"] == []


@both_sizes
def test_training_shows_both_answers_on_their_item(workspace, browser, tmp_path, size):
    questions = [{"name": "wrong", "kind": "spans"}, {"name": "thing", "kind": "boxes"}]
    prepare_study(workspace, 4, 0, {"questions": questions}, pictures=True, training=1, items=1)
    cb.add_checks(workspace, TASK, pd.DataFrame([{"id": "i0", "wrong": "<b>about</b>", "thing": "40 30 80 60"}]))
    cb.assign(workspace, TASK)
    with served(workspace), open_page(browser, joined(workspace, 0).link, **size) as tab:
        page = tab.page
        tap(page, ends_of(page, tab.data["caption"], "about")[0])
        tap(page, page.locator(".marking-2 .answers label"))
        tap(page, page.locator("#submit"))
        page.wait_for_selector("#feedback[open]")
        assert page.locator("#feedback section.right mark").all_inner_texts() == ["<b>about</b>"]
        assert "Nothing to mark" in page.inner_text("#feedback section.wrong")
        picture, box = (page.locator(f"#feedback section.right {tag}").bounding_box() for tag in ("img", "span"))
        assert (box["x"] - picture["x"], box["width"]) == pytest.approx(
            (picture["width"] / 4, picture["width"] / 2), abs=1
        )


@both_sizes
def test_a_later_task_shows_the_box_where_it_was_drawn(studio, browser, workspace, tmp_path, size):
    start_grounding(workspace, tmp_path)
    verdict = {"name": "verdict", "kind": "choice", "choices": ["right", "wrong"]}
    cb.declare_task(workspace, "verify", items="ground", show=["image", "box", "phrase"], questions=[verdict], raters=1)
    cb.assign(workspace, "ground", ["ann2"])
    values = {"phrase": "a patch", "box": [{"x": 10, "y": 60, "width": 40, "height": 25}]}
    types = {"phrase": "textarea", "box": "rectanglelabels"}
    bring_back(
        workspace, [exported_task(n, data, values, types) for n, data in enumerate(open_tasks(workspace, "ground"))]
    )
    hand_out(workspace, "verify")
    with open_page(browser, studio.link("ann1"), **size) as tab:
        (picture,), box = tab.pictures(), tab.page.locator(".drawn img + span").bounding_box()
        shares = (box["y"] - picture["y"]) / picture["height"], box["width"] / picture["width"]
        assert picture["loaded"] and shares == pytest.approx((0.6, 0.4), abs=0.01) and tab.fits()


def test_words_and_boxes_share_a_page_with_a_flag(studio, browser, workspace, tmp_path):
    start_wrong_words(workspace, tmp_path)
    questions = [{"name": name, "kind": kind} for name, kind in [("a", "spans"), ("b", "spans"), ("c", "boxes")]]
    cb.declare_task(workspace, "mine", show=["image", "caption"], questions=questions, raters=1)
    hand_out(workspace, "mine")
    with open_page(browser, studio.link("ann1"), **LAPTOP) as tab:
        page, caption = tab.page, tab.data["caption"]
        frame = page.locator(".canvas .konvajs-content").bounding_box()
        tap(page, ends_of(page, caption, caption[0])[0])
        tap(page, page.locator(".marking-2 .lsf-label"))
        tap(page, ends_of(page, caption, caption.split()[-1])[1])
        drag(page, (frame["x"] + 20, frame["y"] + 20), (frame["x"] + 90, frame["y"] + 90))
        tab.wait("[1, 2, 3].every(n => document.querySelectorAll(`.marking-${n} .marks button`).length == 1)")
        tab.press("Shift+KeyA")
        assert "blur" in page.locator(".canvas").evaluate("canvas => getComputedStyle(canvas).filter")
        tab.press("Shift+KeyA")
        submit(tab)
    given = {vote.question: vote.label for vote in votes(workspace, "mine")}
    assert (given["a"][0]["start"], given["b"][0]["end"], len(given["c"])) == (0, len(caption), 1)
