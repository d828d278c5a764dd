"""What a manager changes in mid-campaign: voids, the number of raters, sent-back answers and missing plug-ins."""

import json
from collections import Counter

import pandas as pd
import pytest

import corpus_builder as cb
from annotation.protocols import Protocol, Question
from corpus_builder.campaign.decisions import Decider, decisions
from corpus_builder.campaign.reconciling import is_reconciled
from corpus_builder.workspace.decisions import cached_tallies
from tests.support.campaigns import add_ready_sentences, answered, bring_back, judge, open_tasks, picture, ranked
from tests.support.commands import cli

TWO, THREE = ["ann1", "ann2"], ["ann1", "ann2", "ann3"]


def outcomes(workspace, task="best-match"):
    """The items by status, which the cache and a fresh derivation must give alike."""
    fresh = Counter(decision.status for decision in decisions(workspace, task))
    assert is_reconciled(workspace)
    assert {tally.status: tally.items for tally in cached_tallies(workspace, task)} == fresh
    return fresh


def voters(workspace):
    return {ballot.annotator for each in decisions(workspace, "best-match") for ballot in each.ballots}


@pytest.fixture
def judged(workspace):
    add_ready_sentences(workspace, 6, pictures=11)
    judge(workspace, "best-match", TWO, ranked)
    return workspace


@pytest.mark.parametrize(
    ("undone", "left"), [({"batch": 1}, {"ann2"}), ({"annotator": "ann1"}, set())], ids=["batch", "person"]
)
def test_undoing_one_void_leaves_the_other(judged, undone, left):
    cb.void(judged, annotator="ann1", reason="careless")
    cb.void(judged, batch=1, reason="old guidelines")
    for _ in range(2):
        cb.void(judged, undo=True, **undone)
        assert voters(judged) == left
    cb.void(judged, undo=True, batch=1)
    cb.void(judged, undo=True, annotator="ann1")
    assert outcomes(judged) == {"kept": 6}


def test_an_undo_names_the_voids_that_stand(judged):
    cb.void(judged, annotator="ann1", reason="careless")
    cb.void(judged, batch=1, reason="old guidelines")
    assert "Still void: annotator ann1 (careless)" in cli("void", "-w", judged.root, "--batch", 1, "--undo").out


def test_under_dawid_skene_a_vote_that_is_taken_back_moves_other_items(workspace):
    """An item that loses its only vote needs no deciding, but the others' estimates rested on that vote."""
    cb.add_items(workspace, pd.DataFrame({"id": list("abcde"), "text": [f"Dog {each}." for each in "abcde"]}))
    topic = {"name": "topic", "kind": "choice", "choices": ["x", "y"], "consensus": "dawid-skene"}
    cb.declare_task(workspace, "mine", show=["text"], questions=[topic], raters=2)
    cb.assign(workspace, "mine", TWO)
    script, tasks = {"ann1": "xyxyx", "ann2": "xyyx"}, {}
    for data in open_tasks(workspace, "mine"):
        if label := dict(zip("abcde", script[data["annotator"]], strict=False)).get(data["item_id"]):
            tasks[data["item_id"], data["annotator"]] = answered(data, {"topic": label}, updated_at="2026-01-05")
    bring_back(workspace, list(tasks.values()))
    assert +Counter(cb.status(workspace).tasks[0].items) == {"kept": 4, "incomplete": 1}
    tasks["e", "ann1"]["annotations"][0].update(was_cancelled=True, updated_at="2026-01-06")
    bring_back(workspace, [tasks["e", "ann1"]])
    assert +Counter(cb.status(workspace).tasks[0].items) == {"kept": 2, "disputed": 2, "incomplete": 1}
    assert outcomes(workspace, "mine") == {"kept": 2, "disputed": 2, "incomplete": 1}


def test_a_part_of_a_void_can_be_lifted(judged):
    cb.void(judged, batch=1, reason="old guidelines")
    assert cb.void(judged, batch=1, annotator="ann2", undo=True) == 6
    assert voters(judged) == {"ann2"}


@pytest.mark.parametrize("undo", [cb.hand_over, cb.void], ids=["hand-over", "void"])
def test_leaving_and_being_voided_are_undone_apart(judged, undo):
    cb.hand_over(judged, "ann1")
    cb.void(judged, annotator="ann1", reason="careless")
    undo(judged, annotator="ann1", undo=True)
    add_ready_sentences(judged, 3, pictures=11)
    assert "ann1" not in cb.assign(judged, annotators=THREE).loads


def test_a_voided_annotator_keeps_their_check_score(judged):
    cb.add_checks(judged, "best-match", agreed=3)
    add_ready_sentences(judged, 2, pictures=11)
    judge(judged, "best-match", ["ann3", "ann4"], lambda data: ranked(data, 2))
    cb.void(judged, annotator="ann3", reason="careless")
    person = cb.status(judged).tasks[0].annotators[2]
    assert (person.annotator, person.checks, person.check_accuracy) == ("ann3", 1, 0)


def test_checks_that_everybody_has_seen_give_a_warning(judged):
    cb.add_checks(judged, "best-match", agreed=5)
    add_ready_sentences(judged, 4, pictures=11)
    handout = cb.assign(judged)
    assert handout.checks == 0
    assert "ann1 gets 0 of 1, ann2 gets 0 of 1. Add others with `add-checks TABLE`" in handout.notes[0]


def test_more_raters_are_named_counted_and_held_to_the_limit(judged):
    judged.configure({"tasks.best-match.raters": 3})
    told = "changed to 3, from 2 for 6 items. Complete before, and waiting for more votes now: 6 items."
    assert told in " ".join(cli("status", "-w", judged.root).out.split())
    handouts = [cb.assign(judged, annotators=THREE, limit=2) for _ in range(2)]
    assert [handout.items for handout in handouts] == [2, 0]
    assert told in handouts[0].notes[0]
    judge(judged, "best-match", THREE, ranked, limit=2)
    assert outcomes(judged) == {"kept": 2, "incomplete": 4}
    assert [decision.wanted for decision in decisions(judged, "best-match")] == [3] * 6


def test_fewer_raters_are_named_until_the_setting_is_restored(workspace):
    add_ready_sentences(workspace, 4, pictures=11)
    cb.assign(workspace, annotators=TWO)
    bring_back(workspace, [answered(data, ranked(data)) for data in open_tasks(workspace)[:3]])
    workspace.configure({"tasks.best-match.raters": 1})
    (task,) = cb.status(workspace).tasks
    assert (task.items["kept"], task.rater_change.began_with, task.rater_change.cut_short) == (3, {2: 4}, 3)
    workspace.configure({"tasks.best-match.raters": 2})
    (task,) = cb.status(workspace).tasks
    assert (task.items["kept"], task.rater_change) == (0, None)


def test_an_invalid_answer_is_listed_until_its_seat_is_answered(workspace):
    add_ready_sentences(workspace, 1)
    cb.assign(workspace, annotators=TWO)
    bring_back(workspace, [answered(open_tasks(workspace)[0], {"best": "a dog"})])
    for command in ("status", "flagged"):
        assert "ann1: 'a dog' was not offered for best" in cli(command, "-w", workspace.root).out
    judge(workspace, "best-match", THREE, ranked)
    assert cb.status(workspace).tasks[0].invalid == []


def test_an_invalid_edit_is_listed_until_it_is_corrected(workspace):
    add_ready_sentences(workspace, 1)
    cb.assign(workspace, annotators=TWO)
    data, listed = open_tasks(workspace)[0], []
    for day, values in enumerate([ranked(data), {"best": "a dog"}, ranked(data)], 1):
        bring_back(workspace, [answered(data, values, id=7, updated_at=f"2026-01-0{day}")])
        listed.append(len(cb.status(workspace).tasks[0].invalid))
    assert listed == [0, 1, 0]


def test_sending_back_says_what_it_retires_and_can_be_undone(workspace, tmp_path):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "dog.jpg").write_bytes(picture(1))
    cb.add_images(workspace, tmp_path / "pictures")
    workspace.configure({"tasks.relatedness": {"raters": 1, "annotators": ["ann3"]}, "tasks.entailment.raters": 0})
    judge(workspace, "describe", TWO, lambda data: {"description": f"A dog runs to {data['annotator']}."})
    judge(workspace, "relatedness", None, lambda data: {"relatedness": 4})
    (item,) = [decision.item_id for decision in decisions(workspace, "describe")]
    assert (
        "relatedness: 1 item retired, with 1 vote"
        in cli("flagged", "--task", "describe", item, "--send-back", "-w", workspace.root).out
    )
    assert cb.assign(workspace, "describe").items == 1
    assert outcomes(workspace, "relatedness") == {}
    assert (
        "2 answers count again"
        in cli("flagged", "--task", "describe", item, "--send-back", "--undo", "-w", workspace.root).out
    )
    assert outcomes(workspace, "describe") == outcomes(workspace, "relatedness") == {"kept": 1}
    assert open_tasks(workspace, "describe") == []


def test_one_new_answer_decides_one_item_again(workspace, monkeypatch):
    add_ready_sentences(workspace, 30, pictures=11)
    judge(workspace, "best-match", TWO, ranked, limit=20)
    cb.assign(workspace, "match-score", THREE)
    cb.withdraw_image(workspace, next(decisions(workspace, "best-match")).labels["best"])
    cb.assign(workspace, "best-match", no_limit=True)
    decided = []

    derive = Decider.decisions

    def watched(*arguments, **options):
        for decision in derive(*arguments, **options):
            decided.append(decision.item_id)
            yield decision

    monkeypatch.setattr(Decider, "decisions", watched)
    data = open_tasks(workspace)[0]
    bring_back(workspace, [answered(data, {"best": "none"})])
    assert decided == [data["item_id"]]


class Loudest(Protocol):
    name, unit, raters = "loudest", "sentence", 2
    questions = (Question("volume", "How loud?", {1: "Quiet", 2: "Loud"}),)

    def decide(self, votes):
        return {"volume": max(vote["volume"] for vote in votes)}


def test_a_missing_plug_in_stops_only_its_own_handing_out(workspace, tmp_path, plugins):
    add_ready_sentences(workspace, 3, pictures=11)
    plugins.install(Loudest)
    workspace.configure({"tasks.loudest.raters": 2})
    judge(workspace, "loudest", TWO, lambda data: {"volume": int(data["annotator"][-1])})
    plugins.remove()

    at = ("-w", workspace.root)
    assert "The task loudest is not installed" in cli("status", *at).out
    cli("table", "decisions", "--output", tmp_path / "decisions.jsonl", *at)
    rows = map(json.loads, (tmp_path / "decisions.jsonl").read_text(encoding="utf-8").splitlines())
    assert [(row["label"], row["status"]) for row in rows] == [("2", "kept")] * 3
    cli("export-labelstudio", "--task", "best-match", "--annotators", "ann1,ann2", "--output", tmp_path / "out", *at)
    assert judge(workspace, "best-match", None, ranked).new == 6
    assert cb.agreement_report(workspace, resamples=10).questions
    cli("release", "--output", tmp_path / "release", *at)
    cb.backup(workspace, tmp_path / "backup")
    assert "loudest" in cli("export-labelstudio", "--task", "loudest", "--output", tmp_path / "out", *at, expect=2).err


def test_a_misspelt_task_in_the_settings_is_pointed_out(workspace):
    workspace.configure({"tasks.best-mach.raters": 3})
    assert "Did you mean 'best-match'?" in cb.status(workspace).notes[0]
    with pytest.raises(cb.InputError, match=r"corpus\.toml: \[tasks.best-mach\] names no task. Did you mean"):
        cb.assign(workspace, annotators=THREE)
