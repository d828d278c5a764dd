"""What the manager changed along the way is said in the release."""

import random

import pandas as pd
import pytest

from annotation.errors import InputError
from corpus_builder import add_items, assign, declare_task, void, write_release
from corpus_builder.progress import Progress
from corpus_builder.workspace.crawling import CrawlOptions, changing_state
from tests.release.corpora import ANNOTATORS, all_rows, all_text
from tests.support.campaigns import add_ready_sentences, answered, bring_back, judge, open_tasks, ranked
from tests.support.commands import cli


def card(result):
    return (result.path / "README.md").read_text(encoding="utf-8")


def crawled(workspace, top):
    options = workspace.settings.crawl.model_dump(include=set(CrawlOptions.model_fields)) | {"top": top}
    with changing_state(workspace) as state:
        state.options, state.runs = CrawlOptions(**options, filters={"min_size": 10 * top}, search=""), state.runs + 1


def test_fewer_raters_are_named_before_single_votes_get_their_splits(workspace, tmp_path):
    add_ready_sentences(workspace, 6, 2)
    judge(workspace, "best-match", ANNOTATORS, ranked, limit=2)
    assign(workspace, "best-match", ANNOTATORS, no_limit=True)
    bring_back(
        workspace, [answered(data, ranked(data)) for data in open_tasks(workspace) if data["annotator"] == "ann1"]
    )
    workspace.configure({"tasks.best-match.raters": 1})
    notes = []

    class Listener(Progress):
        def note(self, message):
            notes.append((message, workspace._db.execute("SELECT count(*) FROM splits").fetchone()[0]))

    result = write_release(workspace, tmp_path / "out", progress=Listener())
    ((note, stored),) = notes
    assert "single vote and now get a permanent split: 4." in note
    assert stored == 0
    assert sorted(row["votes"] for row in all_rows(result.path)) == [1, 1, 1, 1, 2, 2]
    change = result.manifest.tasks["best-match"].rater_change
    assert "changed to 1" in change
    assert "4 items" in change
    assert change in result.warnings
    assert change in card(result)
    assert "mmss: rows that rest on a single vote: 4" in card(result)
    assert write_release(workspace, tmp_path / "again", progress=Listener()).warnings == result.warnings
    assert len(notes) == 1


def test_more_raters_are_named_as_the_cause_of_an_empty_release(judged, tmp_path):
    judged.configure({"tasks.best-match.raters": 3})
    with pytest.raises(InputError, match=r"nothing to release \(22 incomplete\).*changed to 3, from 2 for 22 items"):
        write_release(judged, tmp_path / "out")


def test_an_excluded_annotator_is_counted_and_not_named(workspace, tmp_path):
    add_ready_sentences(workspace, 12, 3)
    wanted = {id: 1 + number % 3 for number, id in enumerate(add_ready_sentences(workspace, 6, 3))}

    def answer(data):
        return {"best": "none"} if data["annotator"] == "sloppy" else ranked(data, wanted.get(data["item_id"], 1))

    judge(workspace, "best-match", ["ann1", "sloppy"], answer)
    void(workspace, annotator="sloppy", reason="asleep")
    judge(workspace, "best-match", ANNOTATORS, answer)
    result = write_release(workspace, tmp_path / "out")
    task = result.manifest.tasks["best-match"]
    excluded = task.excluded["best"]
    assert (excluded.annotators, excluded.judgements) == (1, 18)
    assert excluded.alpha_with < 0.5 < excluded.alpha_without == 1
    assert task.disclosures
    assert all(sentence in card(result) for sentence in task.disclosures)
    assert not any(word in all_text(result.path) for word in ("sloppy", "asleep"))


def test_settings_are_those_in_force_for_the_items(workspace, tmp_path):
    add_ready_sentences(workspace, 5, 2)
    crawled(workspace, 3)
    judge(workspace, "best-match", ANNOTATORS, ranked, limit=4)
    crawled(workspace, 4)
    workspace.configure({"seed": 7})
    judge(workspace, "best-match", ANNOTATORS, ranked, no_limit=True)
    crawled(workspace, 9)
    workspace.configure({"language": "pl", "seed": 8, "crawl.top": 9, "search.provider": "openverse"})
    result = write_release(workspace, tmp_path / "out")
    manifest, settings = result.manifest, result.manifest.settings
    assert (manifest.language, settings["language"], settings["search"]["provider"]) == ("en", "en", None)
    assert (settings["crawl"]["top"], settings["seed"], manifest.settings_unknown) == (3, 0, {})
    assert {name: [(one.value, one.items) for one in found] for name, found in manifest.settings_varied.items()} == {
        "seed": [(0, 4), (7, 1)],
        "crawl.top": [(3, 4), (4, 1)],
        "filters.min_size": [(30, 4), (40, 1)],
    }
    assert "| crawl.top | 4 | 1 |" in card(result)


@pytest.mark.parametrize(("later_crawls", "top"), [(0, 3), (1, None)])
def test_settings_that_were_not_recorded_are_derived_or_said_to_be_unknown(workspace, tmp_path, later_crawls, top):
    add_ready_sentences(workspace, 3, 2)
    crawled(workspace, 3)
    judge(workspace, "best-match", ANNOTATORS, ranked)
    workspace._db.execute("DELETE FROM batch_settings")  # as after the migration from format 1
    for _ in range(later_crawls):
        crawled(workspace, 9)
    workspace.configure({"language": "pl", "seed": 8})
    result = write_release(workspace, tmp_path / "out")
    settings, unknown = result.manifest.settings, result.manifest.settings_unknown
    assert (settings["language"], settings["tasks"]["best-match"]["raters"]) == ("en", 2)
    assert (settings["crawl"]["top"], settings["seed"], settings["filters"]["min_size"]) == (top, None, None)
    assert (unknown["seed"], unknown.get("crawl.top")) == (8, None if top else 9)
    assert "Some settings are not known" in card(result)


@pytest.mark.parametrize("redone", [0, 2, 6])
@pytest.mark.parametrize("scope", [("--annotator", "sloppy"), ("--batch", 1, "--annotator", "sloppy")])
def test_a_void_that_is_undone_stays_disclosed_for_the_work_that_others_redid(workspace, tmp_path, scope, redone):
    add_ready_sentences(workspace, 6, 2)
    judge(workspace, "best-match", ["ann1", "sloppy"], ranked)
    cli("void", "-w", workspace.root, *scope, "--reason", "asleep")
    assign(workspace, "best-match", ANNOTATORS)
    if redone:
        bring_back(workspace, [answered(data, ranked(data)) for data in open_tasks(workspace)[:redone]])
    said = cli("void", "-w", workspace.root, *scope, "--undo").out
    assert f"{6 - redone} assignments count again" in said
    assert (f"others have redone them: {redone}." in said) == bool(redone)
    result = write_release(workspace, tmp_path / "out")
    excluded = result.manifest.tasks["best-match"].excluded
    assert sum(one.judgements for one in excluded.values()) == redone
    assert ("voided" in card(result)) == bool(redone)


def test_a_void_is_disclosed_under_the_name_of_each_question_whose_figure_it_gives(workspace, tmp_path):
    def answer(data):
        rng = random.Random(data["item_id"] + data["annotator"])
        return {"size": rng.randint(1, 5), "age": rng.randint(1, 5)}

    add_items(workspace, pd.DataFrame({"text": [f"Dog {number}." for number in range(12)]}))
    questions = [{"name": name, "kind": "rating"} for name in ("size", "age")]
    declare_task(workspace, "mine", show=["text"], questions=questions, raters=2)
    judge(workspace, "mine", ["ann1", "ann2", "ann3"], answer)
    void(workspace, annotator="ann1", reason="careless")
    text = card(write_release(workspace, tmp_path / "release"))
    assert all(f"**mine:** For {name}: 8 judgements by 1 annotator were voided" in text for name in ("size", "age"))
