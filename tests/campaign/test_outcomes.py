"""What status, the report and a release say of verified work is what the release does with it."""

import csv
import random
from collections import Counter

import pandas as pd
import pytest

import corpus_builder as cb
from annotation.errors import InputError
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.interventions import undo_send_back
from corpus_builder.campaign.outcomes import verified_items
from corpus_builder.campaign.rulings import make_check
from corpus_builder.campaign.verifying import verified
from tests.support.campaigns import answered, bring_back, judge, open_tasks
from tests.support.commands import agreement, cli
from tests.support.next_steps import follow, suggested
from tests.support.verifying import CHOICE, PHRASE, QUESTIONS, TEAM, first_try, start, to_each_end, verify, write


def said(workspace, *words):
    return cli(*words, "-w", workspace.root)


def release(workspace, folder):
    return cli("release", "-w", workspace.root, "--output", folder, "--dev", 0, "--test", 0, expect=None)


def withheld(folder):
    with (folder / "withheld.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_each_end_of_verified_work_has_one_name_everywhere(workspace, tmp_path):
    to_each_end(workspace)
    status = said(workspace, "status").out
    assert "1 accepted, 1 rejected, 1 awaiting a verdict\n" in status and "1 accepted, 1 rejected, 1 disputed" in status
    assert "kept" not in status and "agreed on none" not in status
    written, verdicts = sorted(said(workspace, "status", "--json").json["tasks"], key=lambda one: one["raters"])
    assert (written["items"]["kept"], verdicts["items"]["no_sample"]) == (3, 1)
    assert written["outcomes"] == {"accepted": 1, "rejected": 1, "unverified": 1}

    report = " ".join(agreement("report", "-w", workspace.root).out.split())
    assert "Next, read the agreement of verify" in report and "by two people or more" not in report
    assert report.count("1 rejected for good") == 1

    result = release(workspace, tmp_path / "out")
    assert "single vote" not in result.out + result.err and "verify: 1 disputed, 1 rejected" in result.out
    rows = withheld(tmp_path / "out")
    assert sorted((row["config"], row["base_id"] or row["id"], row["reason"]) for row in rows) == [
        ("verify", "b", "rejected"),
        ("verify", "c", "disputed"),
        ("write", "b", "rejected"),
        ("write", "c", "unverified"),
    ]
    bases = {row["id"]: row["base_id"] for row in rows}
    votes = cb.load(tmp_path / "out", "train", config="votes")
    assert sorted(bases[vote["item_id"]] for vote in votes if vote["answer"] == "wrong") == ["b", "b", "c"]


def test_a_hidden_id_stays_hidden_as_a_base(workspace, tmp_path):
    to_each_end(workspace)
    workspace.configure({"release.omit_columns": ["id"]})
    release(workspace, tmp_path / "out")
    rows = withheld(tmp_path / "out")
    bases = {row["base_id"] for row in rows if row["config"] == "verify"}
    assert bases == {row["id"] for row in rows if row["config"] == "write"} and bases.isdisjoint("abc")


def test_work_outside_a_sample_still_rests_on_a_single_vote(workspace, tmp_path):
    start(workspace, sample=1)
    write(workspace, lambda _: "good")
    verify(workspace)
    assert "1 accepted, 2 kept without a verdict" in said(workspace, "status").out
    assert "write: rows that rest on a single vote: 2" in release(workspace, tmp_path / "out").err


def test_the_next_step_leads_to_the_verdicts(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start(workspace, CHOICE)
    said(workspace, "export-labelstudio", "--task", "write", "--annotators", ",".join(TEAM), "--output", "tasks")
    write(workspace, lambda _: "good")

    def step():
        """The report and a refused release suggest what status does."""
        status = said(workspace, "status")
        others = agreement("report", "-w", workspace.root), release(workspace, tmp_path / "out")
        assert [suggested(each) for each in others] == [suggested(status)] * 2 and len(suggested(status)) == 1
        return status

    follow(step())
    tasks = open_tasks(workspace, "verify")
    assert len(tasks) == 6 and "import-labelstudio" in suggested(step())[0]
    verdicts = {data["item_id"]: [{"verdict": "correct"}, {"verdict": "wrong", "why": "No."}] for data in tasks}
    bring_back(workspace, [answered(data, verdicts[data["item_id"]].pop()) for data in tasks], origin="simulated")
    follow(step())
    assert [data["annotator"] for data in open_tasks(workspace, "verify")] == ["newcomer"] * 3


def test_a_full_sample_is_named_when_mended_work_waits(workspace):
    start(workspace, sample=1)
    write(workspace, lambda _: "bad")
    verify(workspace)
    assert "1 back with its author" in said(workspace, "status").out
    write(workspace, lambda _: "mended")
    assert "Next: raise tasks.verify.sample" in said(workspace, "status").out


def test_only_accepted_work_becomes_a_check(workspace):
    to_each_end(workspace)
    for item, cause in (("b", "is rejected"), ("c", "is awaiting a verdict")):
        with pytest.raises(InputError, match=cause):
            make_check(workspace, item, task="write")
    assert cb.add_checks(workspace, "write", agreed=3) == 1
    assert make_check(workspace, "a", task="write") == make_check(workspace, "b", {"phrase": "good"}, task="write")


def test_the_reasons_come_under_a_line_in_the_authors_language(workspace):
    workspace.configure({"page_language": "de"})
    start(workspace)
    write(workspace, first_try)
    verify(workspace)
    cb.assign(workspace, "write", TEAM)
    assert all(data["sent_back"].startswith("Andere haben Ihre Antwort") for data in open_tasks(workspace, "write"))


@pytest.mark.parametrize(
    ("question", "authors", "keys", "second"),
    [
        (PHRASE, 1, {"send_back": 2}, False),
        (PHRASE, 2, {}, False),
        (PHRASE, 2, {"sample": 15}, True),
        (PHRASE | {"required": False}, 1, {}, True),
        (PHRASE | {"required": False}, 2, {}, False),
        (CHOICE, 1, {"sample": 9}, False),
        (CHOICE | {"consensus": "dawid-skene"}, 3, {}, False),
    ],
)
def test_the_counts_from_the_cache_are_a_releases_whatever_happens(workspace, question, authors, keys, second):
    rng, team = random.Random(authors), [f"ann{number}" for number in range(6)]
    start(workspace, question, authors, **keys)
    cb.add_items(workspace, pd.DataFrame([{"id": f"i{number}", "text": f"Text {number}."} for number in range(17)]))
    if second:
        again = {"items": "write", "show": ["phrase"], "raters": 1, "keep": {"verdict": "correct"}}
        cb.declare_task(workspace, "again", questions=QUESTIONS, **again)
    words = [{"phrase": "good"}, {"phrase": "bad"}, *([{}] if "required" in question else [])]
    verdicts, seen = [{"verdict": "correct"}, {"verdict": "wrong", "why": "No."}], Counter()
    for task in ["write", "verify", *["again"] * second] * 3:
        if task == "write" or cb.assign(workspace, task, team, more=8).batch:
            judge(workspace, task, team, lambda _, task=task: rng.choice(words if task == "write" else verdicts))
        if task == "verify" and rng.random() < 0.3:
            undo_send_back(workspace, "write")
        cb.status(workspace)
        counted = {place: each.outcome for each in verified_items(workspace, "write") for place in each.positions}
        assert counted == {
            each.position: each.withheld or ("accepted" if each.is_accepted else "unchecked")
            for each in verified(workspace, "write", decisions(workspace, "write"))
            if each.status == "kept"
        }
        seen.update(counted.values())
    assert seen["accepted"] and seen["unverified"] + seen["rejected"]
