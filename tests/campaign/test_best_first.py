import json

import pytest

from annotation.agreement import render_markdown
from annotation.errors import InputError
from corpus_builder import add_checks, agreement_report, assign, status
from tests.support.campaigns import add_ready_sentences, judge, open_tasks, ranked
from tests.support.commands import cli

PEOPLE = ["ann1", "ann2"]


@pytest.fixture
def scores(workspace):
    """Forty sentences, in no order of their scores 0.013, 0.033, ... 0.793. A dropped candidate has the highest."""
    ids = add_ready_sentences(workspace, 40, 3, pictures=None)
    scores = {id: round(number * 7 % 40 / 50 + 0.013, 3) for number, id in enumerate(ids)}
    workspace._db.executemany("UPDATE candidates SET score = ?2 / rank WHERE sentence_id = ?1", scores.items())
    workspace._db.execute("UPDATE candidates SET score = 9, status = 'dropped' WHERE rank = 3")
    return scores


def shown(workspace, name="ann1"):
    return [task["item_id"] for task in open_tasks(workspace) if task["annotator"] == name]


def best(scores):
    return sorted(scores, key=scores.get, reverse=True)


def test_the_best_go_out_first_and_in_order_without_their_scores(workspace, scores):
    assign(workspace, annotators=PEOPLE, limit=10, best_first=True)
    assert shown(workspace) == shown(workspace, "ann2") == best(scores)[:10]
    assert assign(workspace, min_score=0.4, no_limit=True).items == 10
    assert shown(workspace) == best(scores)[:20]
    assert assign(workspace, min_score=0.4).batch is None
    text = json.dumps(open_tasks(workspace))
    assert "score" not in text
    assert not any(str(score) in text for score in scores.values())


def test_check_items_are_spread_through_an_ordered_packet(workspace, scores, tmp_path):
    checks = best(scores)[-8:]
    (tmp_path / "checks.csv").write_text("item_id,best\n" + "".join(f"{id},none\n" for id in checks), "utf-8")
    add_checks(workspace, "best-match", tmp_path / "checks.csv")
    workspace.configure({"tasks.best-match.check_share": 0.25})
    assign(workspace, annotators=PEOPLE, best_first=True)
    places = [place for place, id in enumerate(shown(workspace)) if id in checks]
    assert [id for id in shown(workspace) if id not in checks] == best(scores)[:-8]
    assert len(places) == 8
    assert places[-1] - places[0] > 15


def test_sentences_without_a_score_come_last(workspace, scores):
    unscored = best(scores)[0]
    workspace._db.execute("UPDATE candidates SET score = NULL WHERE sentence_id = ?", (unscored,))
    assert "1 sentence without a score will come last." in assign(workspace, annotators=PEOPLE, best_first=True).notes
    assert shown(workspace)[-1] == unscored


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_score": 2}, "The best has 0.793"),
        ({"min_score": float("nan")}, "cannot be nan"),
        ({"best_first": True, "role": "training", "limit": 2}, "without --training"),
        ({"best_first": True, "task": "relatedness"}, "among sentences"),
    ],
)
def test_a_selection_that_cannot_be_made_is_refused(workspace, scores, options, message):
    with pytest.raises(InputError, match=message):
        assign(workspace, annotators=PEOPLE, **options)
    assert open_tasks(workspace) == []


def test_without_any_score_nothing_is_called_best(workspace):
    add_ready_sentences(workspace, 2)
    with pytest.raises(InputError, match="no waiting sentence has a score"):
        assign(workspace, annotators=PEOPLE, best_first=True)


def test_a_pilot_shows_what_a_cut_off_would_save_and_lose(workspace, scores):
    def answer(task):
        return ranked(task) if task["item_id"] in best(scores)[:20:2] else {"best": "none"}

    judge(workspace, "best-match", PEOPLE, answer, limit=19)
    assert status(workspace).tasks[0].score_yield == []
    judge(workspace, "best-match", PEOPLE, answer, no_limit=True)
    (task,) = cli("status", "-w", workspace.root, "--json").json["tasks"]
    assert [tuple(band.values()) for band in task["score_yield"]] == [
        (0.653, 8, 4, 0.8, 0.6),
        (0.493, 8, 4, 0.6, 0.2),
        (0.333, 8, 2, 0.4, 0),
        (0.173, 8, 0, 0.2, 0),
        (0.013, 8, 0, 0, 0),
    ]
    assert task["selection"] == []
    assert "0.493 8 4 50% 60% 20%" in " ".join(cli("status", "-w", workspace.root).out.split())


def test_the_card_and_the_methods_paragraph_tell_of_the_selection(workspace, scores, tmp_path):
    judge(workspace, "best-match", PEOPLE, ranked, limit=5)
    cli("export-labelstudio", "-w", workspace.root, "--best-first", "--limit", 15, "--output", tmp_path / "tasks")
    judge(workspace, "best-match", PEOPLE, ranked, limit=15)
    cli("release", "-w", workspace.root, "--output", tmp_path / "release")
    card = (tmp_path / "release/README.md").read_text(encoding="utf-8")
    for text in (card, render_markdown(agreement_report(workspace))):
        assert "10 of the 15 sentences were handed out by search score" in " ".join(text.split())
        assert "25 more were never handed out. This selected the corpus" in " ".join(text.split())
