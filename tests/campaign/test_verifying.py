"""A task with `keep` sends the work that it rejects back to its author, and a release holds only accepted work."""

import json

import pytest

import corpus_builder as cb
from annotation.errors import InputError
from corpus_builder.campaign.assigning import hand_out_owed
from corpus_builder.campaign.interventions import undo_send_back
from tests.support.campaigns import open_tasks
from tests.support.commands import cli
from tests.support.labelling import PHONE, open_page
from tests.support.verifying import QUESTIONS, TEAM, first_try, start, verify, write


def released(workspace, folder, task="write", label="phrase"):
    cli("release", "-w", workspace.root, "--output", folder, "--dev", 0, "--test", 0)
    return sorted((row.get("base_id", row["id"]), row[label]) for row in cb.load(folder, "train", config=task))


def statuses(workspace):
    rows = cb.read_table(workspace, "decisions").query("task == 'write'")
    return dict(zip(rows.item_id, rows.status, strict=True))


def test_rejected_work_returns_once_and_is_then_withheld(workspace, tmp_path):
    start(workspace)
    write(workspace, first_try)
    authors = {row.item_id: row.annotator for row in cb.read_table(workspace, "judgements").itertuples()}
    assert set(statuses(workspace).values()) == {"unverified"}
    verify(workspace)
    assert "--task write" in cli("status", "-w", workspace.root).out.partition("Next:")[2]

    cb.assign(workspace, "write", TEAM)
    returned = {data["item_id"]: data for data in open_tasks(workspace, "write")}
    assert returned.keys() == {"b", "c"}
    for item, data in returned.items():
        assert (data["annotator"], data["before_1"]) == (authors[item], f"bad {item}")
        plea, verdict, *reasons = data["sent_back"].splitlines()
        assert plea.startswith("Other people checked your answer") and verdict == "• Right? — No"
        assert [line[:-2] for line in reasons] == ["• Why? — Vague <b>{x}</b>"] * 2 and "ann" not in data["sent_back"]

    write(workspace, lambda data: "good b" if data["item_id"] == "b" else "still bad")
    assert statuses(workspace) == {"a": "kept", "b": "unverified", "c": "unverified"}
    verify(workspace)
    assert cb.assign(workspace, "write", TEAM).batch is None
    assert statuses(workspace) == {"a": "kept", "b": "kept", "c": "rejected"}
    assert released(workspace, tmp_path / "out") == [("a", ["good a"]), ("b", ["good b"])]
    assert released(workspace, tmp_path / "out", "verify") == [("a", "good a"), ("b", "good b")]
    card = (tmp_path / "out/README.md").read_text(encoding="utf-8")
    assert card.count("Items: 2 accepted, 1 rejected for good.") == card.count("2 answers went back") == 1
    assert "verifiers rejected it" in card and "no_sample" not in card and "single vote" not in card
    assert cb.read_table(workspace, "judgements").query("question == 'verdict'").item_id.nunique() == 5


@pytest.mark.parametrize("times", [0, 2])
def test_work_goes_back_as_often_as_the_setting_says(workspace, times):
    start(workspace, send_back=times)
    write(workspace, first_try)
    verify(workspace)
    for number in range(times):
        assert write(workspace, lambda _, number=number: f"bad {number}").new == 2
        assert verify(workspace).new == 4
    assert cb.assign(workspace, "write", TEAM).batch is None
    assert statuses(workspace) == {"a": "kept", "b": "rejected", "c": "rejected"}


def test_the_same_answer_again_is_withheld(workspace):
    start(workspace, send_back=2)
    write(workspace, first_try)
    verify(workspace)
    assert write(workspace, first_try).new == 2
    assert statuses(workspace) == {"a": "kept", "b": "rejected", "c": "rejected"}


def test_only_the_rejected_one_of_several_texts_is_left_out(workspace, tmp_path):
    start(workspace, authors=2, send_back=0, raters=1)
    words = {"a": ["good", "good too"], "b": ["good", "bad"], "c": ["bad", "bad too"]}
    write(workspace, lambda data: words[data["item_id"]].pop())
    verify(workspace)
    labels = dict(released(workspace, tmp_path / "out"))
    assert {item: sorted(texts) for item, texts in labels.items()} == {"a": ["good", "good too"], "b": ["good"]}


def test_a_label_of_several_people_is_withheld_and_a_single_persons_goes_back(workspace):
    start(workspace, {"name": "phrase", "kind": "choice", "choices": ["good", "bad"]}, authors=2)
    write(workspace, lambda data: first_try(data).split()[0], limit=2)
    verify(workspace)
    assert sorted(statuses(workspace).values()).count("rejected") >= 1 and not open_tasks(workspace, "write")
    workspace.configure({"tasks.write.raters": 1})
    write(workspace, lambda _: "bad", no_limit=True)
    verify(workspace)
    cb.assign(workspace, "write", TEAM)
    (returned,) = open_tasks(workspace, "write")
    assert "Vague" in returned["sent_back"]


def test_work_outside_a_sample_is_released_unless_it_was_sent_back(workspace, tmp_path):
    start(workspace, sample=1)
    write(workspace, lambda _: "bad")
    verify(workspace)
    write(workspace, lambda _: "mended")
    assert [text for _, text in released(workspace, tmp_path / "out")] == [["bad"]] * 2
    assert "verifies a sample of the work" in (tmp_path / "out/README.md").read_text(encoding="utf-8")


def test_a_send_back_that_is_undone_stays_undone_and_keep_can_change(workspace):
    start(workspace)
    write(workspace, first_try)
    verify(workspace)
    assert undo_send_back(workspace, "write") == 2
    assert statuses(workspace) == {"a": "kept", "b": "rejected", "c": "rejected"}
    workspace.configure({"tasks.verify.keep": {"verdict": ["correct", "wrong"]}})
    assert set(statuses(workspace).values()) == {"kept"}


def test_an_erased_verifiers_reasons_go_too(workspace):
    start(workspace)
    write(workspace, first_try)
    verify(workspace)
    cb.assign(workspace, "write", TEAM)
    (data, *_) = open_tasks(workspace, "write")
    cli("erase", TEAM[int(data["sent_back"][-1])], "--yes", "-w", workspace.root)
    words = json.dumps(f"</b> {data['sent_back'][-1]}")[1:-1].encode()
    assert not [path for path in workspace.root.rglob("*") if path.is_file() and words in path.read_bytes()]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"keep": {"verdikt": "correct"}}, "Did you mean 'verdict'"),
        ({"keep": {"verdict": "right"}}, "verdict has no answer 'right'"),
        ({"keep": {"why": "x"}}, "fixed answers"),
        ({"items": "items", "show": ["text"]}, "only the work of your own tasks"),
    ],
)
def test_a_mistake_in_keep_is_refused(workspace, keys, message):
    start(workspace)
    usual = {"items": "write", "show": ["phrase"], "questions": QUESTIONS, "keep": {"verdict": "correct"}}
    with pytest.raises(InputError, match=message) as error:
        cb.declare_task(workspace, "other", **usual | keys)
    assert "tasks.other.keep" in str(error.value)


@pytest.mark.full
def test_work_goes_back_and_forth_in_a_browser(studio, browser, workspace, counted):
    start(workspace, raters=1, annotators=["ann2"])
    cb.assign(workspace, "write", ["ann1"], limit=1)
    with open_page(browser, studio.link("ann1"), **PHONE) as author:
        author.box("phrase").fill("bad")
        author.submit()
        cb.assign(workspace, "verify")
        with open_page(browser, studio.link("ann2"), **PHONE) as verifier:
            verifier.page.locator(".answers label", has_text="No").tap()
            verifier.box("why").fill("Say <b>more</b>")
            verifier.submit()
        assert counted("ann2", "verify") == [{"verdict": "wrong", "why": "Say <b>more</b>"}]
        hand_out_owed(workspace)
        author.open("/work?task=write")
        assert "They wrote:\n• Right? — No\n• Why? — Say <b>more</b>" in author.page.inner_text("body")
        assert author.box("phrase").input_value() == "bad"
        author.box("phrase").fill("good")
        author.submit()
    assert counted("ann1", "write") == [{"phrase": "good"}]
