"""Spans and boxes on a stock Label Studio, where no script of ours runs."""

import pytest

import corpus_builder
from tests.projects.stream import logged_in
from tests.projects.test_every_kind import send, stream  # noqa: F401
from tests.support.commands import cli
from tests.support.label_studio import links_in
from tests.support.marking import (
    CAPTIONS,
    PICTURES,
    VERIFYING,
    drag,
    ends_of,
    red_corners,
    start_grounding,
    start_wrong_words,
)

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("label-studio")]


def released(workspace, tmp_path, task):
    cli("import-labelstudio", "-w", workspace.root)
    cli("release", "-w", workspace.root, "--output", tmp_path / "release", "--dev", 0, "--test", 0)
    return {row["id"]: row for row in corpus_builder.load(tmp_path / "release", "train", config=task)}


def test_wrong_words_in_captions(label_studio, stream, workspace, tmp_path):  # noqa: F811
    start_wrong_words(workspace, tmp_path)
    stream.open(send(workspace, label_studio, "check"))
    while stream.data:
        page, caption = stream.page, stream.data["caption"]
        stream.pictures_loaded()  # a picture that came later would move the words
        if words := CAPTIONS[stream.data["item_id"]][1]:
            page.keyboard.press("2")
            page.wait_for_selector(".lsf-label_selected")
            drag(page, *ends_of(page, caption, words))
            page.wait_for_selector(".htx-highlight")
        else:
            stream.press("3")
        stream.submit()
    rows = released(workspace, tmp_path, "check")
    marked = {name: [row["caption"][one["start"] : one["end"]] for one in row["wrong"]] for name, row in rows.items()}
    assert marked == {name: [words] if words else [] for name, (_, words) in CAPTIONS.items()}
    assert rows["emoji"]["wrong"][0]["label"] == "$5, or miscounted"


def test_a_phrase_and_its_box(label_studio, browser, stream, workspace, tmp_path):  # noqa: F811
    start_grounding(workspace, tmp_path)
    stream.open(send(workspace, label_studio, "ground"))
    while stream.data:
        drag(stream.page, *red_corners(stream.page))
        stream.page.locator("textarea[name=phrase]").press_sequentially("a red patch")
        with stream.next_task():
            stream.page.get_by_role("button", name="Submit").first.click()
    cli("import-labelstudio", "-w", workspace.root)
    corpus_builder.declare_task(workspace, "verify", **VERIFYING)
    with logged_in(browser, label_studio.people["ann2"]) as verifier:
        sent = cli("export-labelstudio", "-w", workspace.root, "--task", "verify", "--annotators", "ann2")
        verifier.open(links_in(sent.out)["ann2"])
        while verifier.data:
            assert set(verifier.pictures_loaded()) == {True}
            verifier.submit("1")
    rows = released(workspace, tmp_path, "ground")
    for name, (upright, _, patch) in PICTURES.items():
        (box,) = rows[name]["box"]
        assert [box[side] for side in ("x", "y", "width", "height")] == pytest.approx(patch, abs=upright[0] / 150)
