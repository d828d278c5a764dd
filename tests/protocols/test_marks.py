"""Spans and boxes in a workspace, from their declaration to a release, with simulated answers."""

import json

import pandas as pd
import pytest
from PIL import Image

import corpus_builder as cb
from annotation.agreement import report_files
from annotation.kinds.base import InvalidAnswer, Mistake
from corpus_builder.campaign.simulation import at_random, exported_task
from corpus_builder.campaign.status import task_status
from tests.protocols.tasks import declared
from tests.support.campaigns import bring_back, open_tasks, picture
from tests.support.commands import agreement, cli

WRONG = {"name": "wrong", "kind": "spans", "in": "The caption", "choices": ["invented", "$5, or less"]}
THINGS = {"name": "things", "kind": "boxes", "choices": ["dog", "cat"]}
TYPES = {"wrong": "labels", "things": "rectanglelabels", "phrase": "textarea"}
PEOPLE = ["ann1", "ann2", "ann3"]


def caption(number):
    return f"😀 Zebra{number} has <b>three</b> red dogs."


@pytest.fixture
def study(workspace, tmp_path):
    """Six items, whose pictures have 160 by 120 pixels."""
    for number in range(6):
        (tmp_path / f"{number}.jpg").write_bytes(picture(number))
    rows = [{"id": f"i{n}", "image": f"{n}.jpg", "The caption": f" {caption(n)}"} for n in range(6)]
    pd.DataFrame(rows).to_csv(tmp_path / "items.csv", index=False)
    cb.add_items(workspace, tmp_path / "items.csv")
    cb.declare_task(workspace, "mine", show=["image", "The caption"], questions=[WRONG, THINGS])
    return workspace


def span(words, label="invented"):
    start = caption(0).index(words)
    return {"start": start, "end": start + len(words), "labels": [label]}


def box(x, label="dog"):
    return {"x": x, "y": 10, "width": 25, "height": 50, "rectanglelabels": [label]}


def answer(workspace, people, values, task="mine", **options):
    """Hand out, answer and import. Returns the export."""
    cb.assign(workspace, task, people, **options)
    tasks = [exported_task(n, data, values(data), TYPES) for n, data in enumerate(open_tasks(workspace, task), 1)]
    assert bring_back(workspace, tasks, origin="simulated").new == len(tasks) > 0
    return tasks


def usual(data):
    """All mark much the same, but on i5 each marks something else, and on i4 most mark nothing."""
    who = int(data["annotator"][-1]) - 1
    if data["item_id"] == "i5":
        return {"wrong": [span(["has", "red", "dog"][who % 3])], "things": [box(30 * (who % 3))]}
    if data["item_id"] == "i4" and who:
        return {"nothing_1": "none", "nothing_2": "none"}
    return {"wrong": [span("ed do" if who else "red")], "things": [box(10 + who)]}


def released(folder, config="mine"):
    return {row["id"]: row for row in cb.load(folder, "train", config=config)}


def release(workspace, folder, *more):
    cli("release", "-w", workspace.root, "--output", folder, "--dev", 0, "--test", 0, *more)
    cb.verify(folder)
    return folder


def test_labels_are_settled_adjudicated_audited_and_released(study, tmp_path):
    answer(study, PEOPLE, usual)
    (ruled,) = answer(study, ["ann4"], usual, role="adjudication")
    assert ruled["data"]["item_id"] == "i5"
    answer(study, ["ann5"], lambda data: {"wrong": [span("red dogs")], "things": [box(70)]}, role="audit", limit=6)
    things, wrong = cb.agreement_report(study).questions
    assert (wrong.audit.audited, wrong.audit.wrong, things.audit.wrong) == (6, 2, 6)

    rows = released(release(study, tmp_path / "release"))
    (marked,) = rows["i0"]["wrong"]
    assert marked == {"start": 26, "end": 35, "label": "invented", "text": "red dogs."}
    assert rows["i0"]["The_caption"][26:35] == "red dogs."
    assert rows["i0"]["things"] == [{"x": 17.6, "y": 12, "width": 40, "height": 60, "label": "dog"}]
    assert (rows["i4"]["wrong"], rows["i4"]["things"], rows["i5"]["wrong"][0]["text"]) == ([], [], "has")
    assert rows["i5"]["adjudicated"] and rows["i0"]["audit"] is False

    coco = json.loads((tmp_path / "release/text/mine-train-things.coco.json").read_text(encoding="utf-8"))
    images = {image["item_id"]: image for image in coco["images"]}
    assert (len(images), images["i0"]["file_name"], images["i0"]["width"]) == (6, "0.jpg", 160)
    (own,) = [one for one in coco["annotations"] if one["image_id"] == images["i0"]["id"]]
    assert own["bbox"] == [17.6, 12, 40, 60] and {"id": own["category_id"], "name": "dog"} in coco["categories"]
    assert "code points" in (tmp_path / "release/README.md").read_text(encoding="utf-8")


def test_a_workspace_its_files_and_its_release_give_the_same_figures(study, tmp_path):
    (tmp_path / "export.json").write_text(json.dumps(answer(study, PEOPLE, usual)), encoding="utf-8")
    cb.export_table(study, "judgements", tmp_path / "votes.csv")

    def figures(report):
        return {one.name: (one.alpha, one.alpha_ci, one.coefficients, one.labels) for one in report.questions}

    own = figures(cb.agreement_report(study))
    assert own["wrong"][0] > 0.4 and own["things"][0] is not None
    for source in (tmp_path / "export.json", tmp_path / "votes.csv", release(study, tmp_path / "release")):
        assert figures(report_files(source)) == own
    agreement("consensus", "-w", study.root, "--output", tmp_path / "own.csv")
    agreement("consensus", tmp_path / "votes.csv", "--output", tmp_path / "theirs.csv")
    ours, theirs = (
        pd.read_csv(tmp_path / name).sort_values(["item", "question"]) for name in ("own.csv", "theirs.csv")
    )
    assert ours.fillna("").values.tolist() == theirs.fillna("").values.tolist()
    agreement("consensus", tmp_path / "votes.csv", "--kind", "spans", "--output", tmp_path / "spans.csv")
    assert pd.read_csv(tmp_path / "spans.csv").loc[0, ["text", "start", "end"]].tolist() == [caption(0), 26, 35]

    agreement("report", "-w", study.root, "--html", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ">has</mark>" in page and "&lt;b&gt;three" in page and "<b>three" not in page and "left:30.00%" in page


@pytest.mark.parametrize("form", ["standoff", "omitted"])
def test_a_release_without_the_text_keeps_the_offsets_and_quotes_nothing(study, tmp_path, form):
    words = {"ann1": "Zebra", "ann2": "Zebra", "ann3": "has"}
    answer(study, PEOPLE, lambda data: {"wrong": [span(words[data["annotator"]])], "things": [box(10)]})
    if form == "omitted":
        study.configure({"release.omit_columns": ["The caption"]})
    folder = release(study, tmp_path / "release", *(["--standoff"] if form == "standoff" else []))
    assert released(folder)["i0"]["wrong"] == [{"start": 2, "end": 8, "label": "invented", "text": None}]
    for path in folder.rglob("*.*"):
        assert "Zebra" not in (
            str(pd.read_parquet(path).values.tolist()) if path.suffix == ".parquet" else path.read_text("utf-8")
        )
    if form == "standoff":
        assert "stand-off" in report_files(folder).not_scored[0].reason
        cli("rehydrate", folder, "--source", tmp_path / "items.csv", "--output", tmp_path / "whole")
        assert released(tmp_path / "whole")["i0"]["wrong"][0]["text"] == "Zebra0"
        assert (tmp_path / "whole/text/mine-train-things.coco.json").exists()


def test_known_answers_are_written_in_words_and_pixels(study, tmp_path):
    checks = tmp_path / "checks.csv"
    for cell, cause in [("invented: cats", "is not in the text"), ("red", "needs a label"), ("", "Nothing to mark")]:
        checks.write_text(f"id,wrong,things\ni0,{cell},none\n", encoding="utf-8")
        assert cause in cli("add-checks", checks, "-w", study.root, "--task", "mine", expect=2).err
    checks.write_text("id,wrong,things\ni0,Invented: red dogs,dog: 16 12 40 60\ni1,none,none\n", encoding="utf-8")
    cli("add-checks", checks, "-w", study.root, "--task", "mine")
    study.configure({"tasks.mine.check_share": 0.5})
    answer(study, PEOPLE, usual)
    results = {(one.checks, one.check_accuracy) for one in task_status(study, "mine").annotators}
    assert results == {(4, 0.5)}  # all are near enough on i0, and mark something on i1


def test_boxes_that_are_alike_make_a_check(study):
    answer(study, PEOPLE, lambda data: {"wrong": [span("red")], "things": [box(int(data["annotator"][-1]))]})
    assert cb.add_checks(study, "mine", agreed=4) == 4


def test_another_task_sees_the_marks_on_their_picture(study, tmp_path):
    questions = [{"name": "phrase", "kind": "text"}, THINGS]
    cb.declare_task(study, "ground", show=["image"], questions=questions, raters=1)
    verdict = {"name": "verdict", "kind": "choice", "choices": ["right", "wrong"]}
    cb.declare_task(study, "verify", items="ground", show=["things", "phrase"], questions=[verdict], raters=1)
    answer(study, ["ann1"], lambda data: {"phrase": "A dog", "things": [box(10)]}, "ground")
    data = answer(study, ["ann1", "ann2"], lambda data: {"verdict": "right"}, "verify")[0]["data"]
    assert "left:10.00%" in data["things"] and "<img" in data["things"] and data["annotator"] == "ann2"
    row, *_ = released(release(study, tmp_path / "release"), "verify").values()
    assert (row["phrase"], row["things"][0]["x"], row["verdict"]) == ("A dog", 16, "right")


def test_random_answers_agree_no_more_than_chance(workspace, tmp_path):
    for number in range(150):  # of very different sizes
        Image.new("RGB", (20 + 5 * number, 800 - 5 * number), number).save(tmp_path / f"{number}.png")
    rows = [{"image": f"{n}.png", "The caption": f"{n} " + "word " * 11} for n in range(150)]
    pd.DataFrame(rows).to_csv(tmp_path / "items.csv", index=False)
    cb.add_items(workspace, tmp_path / "items.csv")
    protocol = cb.declare_task(workspace, "mine", show=["image", "The caption"], questions=[WRONG, THINGS])
    answer(workspace, PEOPLE, at_random(protocol))
    for question in cb.agreement_report(workspace).questions:
        assert abs(question.alpha) < 0.06 and question.alpha_ci[0] < 0.01


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "Mark something"),
        ({"wrong": [{"start": 1, "end": 2}]}, "Mark something"),  # a space
        ({"wrong": [{"start": 0, "end": 1}], "nothing_1": ["none"]}, "take the tick off"),
        ({"wrong": [{"start": 0, "end": 99}]}, "not inside"),
        ({"wrong": [{"start": [], "end": 1}]}, "no number"),
        ({"wrong": ["mark"]}, "something else"),
        ({"wrong": [{"start": 0, "end": 1}] * 1001}, "up to 1,000"),
    ],
)
def test_an_idle_or_malformed_answer_is_refused(values, cause):
    protocol = declared({"show": ["caption"], "questions": [{"name": "wrong", "kind": "spans"}]})
    with pytest.raises(InvalidAnswer, match=cause):
        protocol.parse(values, {"caption": "A dog"})


@pytest.mark.parametrize(
    ("show", "keys", "cause"),
    [
        (["caption", "secret"], {"kind": "spans"}, "not clear which"),
        (["image", "caption"], {"kind": "boxes", "in": "caption"}, "in a picture that is shown"),
        (["image"], {"kind": "spans", "in": "caption"}, "in a text that is shown"),
        (["caption"], {"kind": "spans", "in": "captoin"}, "no column"),
        (["caption"], {"kind": "spans", "consensus": "mean"}, "cannot be settled by mean"),
    ],
)
def test_a_mistake_in_the_declaration_is_refused(show, keys, cause):
    with pytest.raises(Mistake) as raised:
        declared({"show": show, "questions": [{"name": "marks", **keys}]})
    assert cause in raised.value.cause


@pytest.mark.parametrize(
    ("choices", "key"), [({}, "1"), ({"choices": ["dog"]}, "1"), ({"choices": ["dog", "cat"]}, "3")]
)
def test_nothing_to_mark_has_the_first_key_unless_a_label_must_be_chosen(choices, key):
    config = declared({"show": ["image"], "questions": [{"name": "things", "kind": "boxes", **choices}]}).config()
    assert f'hotkey="{key}"' in config.partition('name="nothing_1"')[2].partition("</Choices>")[0]
