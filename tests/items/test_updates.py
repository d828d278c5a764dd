"""`add-items --update`, before and after items have gone out."""

import json

import pandas as pd
import pytest

import corpus_builder as cb
from tests.support.campaigns import answered, bring_back, judge, open_tasks, picture
from tests.support.commands import cli
from tests.support.topics import TEAM, TOPIC, declare, disclosed, labels, pilot, rows, state, topic


def update(workspace, earlier_votes=None, **columns):
    return cb.add_items(workspace, pd.DataFrame(columns), update=True, earlier_votes=earlier_votes).updated


def texts(workspace, item):
    return [data for data in open_tasks(workspace, "topics") if data["item_id"] == item and "Mended" in str(data)]


def test_hidden_columns_change_and_come_freely(workspace, tmp_path):
    pilot(workspace)
    changed = update(workspace, ID=["i2", "i3"], Source=[" blog", "wire"], year=[1999, 2001])
    assert (changed.items, changed.new_columns, changed.handed_out) == (2, ["year"], 0) and not state(workspace).changes
    assert update(workspace, id=["i2"], source=[" blog"], year=[1999]).items == 0
    cb.write_release(workspace, tmp_path / "out", dev=0, test=0)
    released = [(row["source"], row["year"]) for row in cb.load(tmp_path / "out", "train")]
    assert released[:3] == [(" blog", 1999), ("wire", 2001), ("wire", None)]
    whole = rows(11).assign(year="")
    assert cb.add_items(workspace, whole[4:]).added == 1
    assert cb.add_items(workspace, rows(12).assign(year=""), update=True).added == 1


def test_a_shown_cell_changes_freely_before_any_answer_and_a_late_one_is_disclosed(workspace):
    declare(workspace)
    cb.assign(workspace, annotators=TEAM, limit=3)
    old = [data for data in open_tasks(workspace, "topics") if data["item_id"] == "i2"]
    assert update(workspace, id=["i2", "i9"], text=["Mended.", "Mended too."]).handed_out == 1
    assert cb.assign(workspace).loads == {"ann1": 1, "ann2": 1} and len(texts(workspace, "i2")) == 2
    bring_back(workspace, [answered(old[0], topic(old[0]))])
    assert "still count: 1 (items: 1)" in state(workspace).changes[0]
    judge(workspace, "topics", TEAM, topic)
    assert not state(workspace).changes and labels(workspace)["i2"] == ("kept", "sport")


def test_after_an_answer_the_user_chooses(workspace, tmp_path):
    pilot(workspace)
    table, at = tmp_path / "mended.csv", ("-w", workspace.root)
    rows().assign(text=lambda frame: frame.text.where(frame.id != "i2", "Mended.")).to_csv(table, index=False)
    assert "add --update" in cli("add-items", table, *at, expect=2).err
    assert "--keep-votes" in cli("add-items", table, "--update", *at, expect=2).err
    assert "Mended." not in set(cb.read_table(workspace, "items").text)
    cli("add-items", table, "--update", "--keep-votes", *at)
    assert disclosed(
        workspace, tmp_path / "out", "corrected what their item shows, and that still count: 2 (items: 1)."
    )
    assert next(iter(cb.load(tmp_path / "out", "train")))["text"] == "Mended."
    shown = cb.read_table(workspace, "assignments").query("item_id == 'i2'").shown
    assert {json.loads(view)["text"] for view in shown} == {rows().text[2]}

    update(workspace, "ask-again", id=["i3"], text=["Mended again."])
    cb.void(workspace, annotator="ann1", undo=True)
    assert labels(workspace)["i3"][0] == "incomplete"
    assert cb.assign(workspace).items == 1 and len(texts(workspace, "i3")) == 2
    judge(workspace, "topics", TEAM, lambda _: {"topic": "art"})
    assert labels(workspace)["i3"] == ("kept", "art")
    assert disclosed(workspace, tmp_path / "out", "corrected after they had votes, and had judged again: 1.")


def test_spans_are_never_kept_in_another_text(workspace):
    def mark(data):
        return [
            {
                "from_name": "odd",
                "to_name": "text",
                "type": "labels",
                "value": {"start": 12, "end": 17, "labels": ["x"]},
            }
        ]

    declare(workspace, questions=[{"name": "odd", "kind": "spans", "choices": ["x"]}])
    cb.assign(workspace, annotators=TEAM, limit=4)
    bring_back(workspace, [answered(data, {}, result=mark(data)) for data in open_tasks(workspace, "topics")])
    with pytest.raises(cb.InputError, match="point into text"):
        update(workspace, "keep", id=["i2"], text=["Mended."])
    update(workspace, "ask-again", id=["i2"], text=["Mended."])
    question = cb.agreement_report(workspace, resamples=0).questions[0]
    assert (question.judgements, question.excluded.set_aside, question.excluded.alpha_with) == (6, 2, 1)
    assert "2 judgements were set aside" in question.disclosures[0] and "1.000 with them" in question.disclosures[0]


@pytest.mark.parametrize(("voided_first", "void", "aside"), [(True, 6, 2), (False, 5, 3)])
def test_votes_that_are_asked_again_are_counted_apart_from_voided_ones(workspace, voided_first, void, aside):
    pilot(workspace, team=[*TEAM, "ann3"], raters=3)
    steps = [
        lambda: update(workspace, "ask-again", id=["i3"], text=["Mended."]),
        lambda: cb.void(workspace, annotator="ann2", reason="careless"),
    ]
    for step in reversed(steps) if voided_first else steps:
        step()
    question = cb.agreement_report(workspace, resamples=0).questions[0]
    assert question.disclosures[0].startswith(f"{void} judgements by 1 annotator were voided")
    assert question.disclosures[1].startswith(f"{aside} judgements were set aside")
    assert (question.excluded.judgements, question.excluded.set_aside) == (void + aside, aside)
    people = [(one.void, one.set_aside) for one in state(workspace).annotators]
    assert people == [(0, 1), (void, aside - 2), (0, 1)]
    assert "not counted as void: ann1 1" in cli("status", "-w", workspace.root).out


def test_a_correction_reaches_a_task_that_judges_another(workspace):
    pilot(workspace)
    again = {**TOPIC, "name": "again"}
    cb.declare_task(workspace, "second", items="topics", raters=1, show=["text", "source", "topic"], questions=[again])
    cb.assign(workspace, "second", ["ann3"])
    assert update(workspace, id=["i2"], source=["Mended"]).handed_out == 1
    assert cb.assign(workspace, "second").items == 1
    assert sum("Mended" in str(data) for data in open_tasks(workspace, "second")) == 1


def test_a_set_without_ids_is_matched_by_other_columns_and_never_doubled(workspace):
    table = rows(3).rename(columns={"id": "code"})
    cb.add_items(workspace, table)
    mended = table.assign(source=["wire", "blog", "wire"])
    with pytest.raises(cb.InputError, match="name with --id"):
        cb.add_items(workspace, mended, update=True)
    assert cb.add_items(workspace, mended, update=True, id="code").updated.items == 1
    assert cb.add_items(workspace, mended.assign(year=1999), update=True).updated.items == 3
    assert cb.add_items(workspace, mended.assign(year=1999)).added == 0


def test_another_picture_is_a_changed_cell(workspace, tmp_path):
    for number in range(2):
        (tmp_path / f"{number}.jpg").write_bytes(picture(number))
    table = tmp_path / "items.csv"
    table.write_text("id,image\ni0,0.jpg\ni1,1.jpg\n", encoding="utf-8")
    cb.add_items(workspace, table)
    cb.declare_task(workspace, "topics", show=["image"], raters=2, questions=[TOPIC])
    judge(workspace, "topics", TEAM, topic)
    (tmp_path / "1.jpg").write_bytes(picture(5))
    assert cb.add_items(workspace, table, update=True, earlier_votes="ask-again").updated.answered == 1
    assert cb.assign(workspace).items == 1
    table.write_text("id,image\ni0,lost.jpg\n", encoding="utf-8")
    with pytest.raises(cb.InputError, match="missing_file"):
        cb.add_items(workspace, table, update=True, earlier_votes="keep")


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"id": ["i1", "i77"], "text": ["A.", "B."]}, "no item of 'items' has this row's id"),
        ({"id": ["i1", "i1"], "text": ["A.", "B."]}, "an earlier row has the same id"),
        ({"text": ["A."]}, "'id'"),
    ],
)
def test_a_bad_table_changes_nothing(workspace, columns, cause):
    declare(workspace)
    with pytest.raises(cb.InputError, match=cause):
        update(workspace, **columns)
    assert list(cb.read_table(workspace, "items").text) == list(rows().text)
