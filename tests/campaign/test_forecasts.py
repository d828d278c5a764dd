"""What is said of a large action beforehand is what it then does. The random campaigns check further states."""

import pandas as pd
import pytest

import corpus_builder as cb
from corpus_builder.workspace.withdrawals import add_flag
from tests.campaign import test_verifying as verifying
from tests.support import crowds
from tests.support.campaigns import add_ready_sentences, judge, ranked
from tests.support.forecasts import check_forecast, large_actions
from tests.support.topics import TEAM, declare, pilot, topic


def half_done(workspace):
    pilot(workspace, team=[*TEAM, "ann3"])
    cb.assign(workspace, more=2)


def voided(workspace):
    half_done(workspace)
    cb.void(workspace, annotator="ann2", reason="careless")


def redone(workspace):
    voided(workspace)
    judge(workspace, "topics", ["ann1", "ann3", "ann4"], topic, refill=True)
    cb.void(workspace, annotator="ann2", undo=True)


def ruled_and_audited(workspace):
    pilot(workspace)
    cb.rule(workspace, "i0", like="ann1")
    judge(workspace, "topics", ["ann3"], topic, role="adjudication")
    judge(workspace, "topics", ["ann3"], topic, role="audit", limit=4)
    cb.withdraw_items(workspace, "i4")


def more_raters_than_the_limit_allows(workspace):
    pilot(workspace, team=[*TEAM, "ann3"])
    workspace.configure({"tasks.topics.raters": 3})
    cb.assign(workspace, limit=2)
    cb.send_back(workspace, cb.flagged_answers(workspace, items=["i5"]))


def flagged_picture(workspace):
    add_ready_sentences(workspace, 4, candidates=2)
    judge(workspace, "best-match", [*TEAM, "ann3"], ranked)
    cb.assign(workspace, "match-score", [*TEAM, "ann3"])
    add_flag(workspace, min(file.name[:64] for file in workspace.root.glob("images/*/*")), "ann2", "disturbing")
    return "best-match"


def verified(workspace):
    verifying.start(workspace)
    verifying.write(workspace, lambda data: "bad" if data["item_id"] == "a" else "good")
    verifying.verify(workspace)
    cb.void(workspace, annotator="ann2", reason="careless")
    return "verify"


def lacking_drafts(workspace):
    declare(workspace, 4, [{"name": "better", "kind": "text", "start_from": "tiny"}])
    cb.add_predictions(workspace, pd.DataFrame({"id": ["i0", "i1"], "better": "A draft."}), task="topics", model="tiny")
    cb.assign(workspace, "topics", [*TEAM, "ann3"])


def paused(workspace):
    voided(workspace)
    cb.pause(workspace)


def crowd(workspace):
    crowds.prepare_study(workspace, 6)
    cb.assign(workspace, "topics", [*TEAM, "ann3"], limit=2)
    crowds.join(workspace, 1)


STATES = [
    half_done,
    voided,
    redone,
    ruled_and_audited,
    more_raters_than_the_limit_allows,
    flagged_picture,
    verified,
    lacking_drafts,
    paused,
    crowd,
]


@pytest.mark.parametrize("prepare", STATES)
def test_a_forecast_holds(workspace, prepare):
    task = prepare(workspace) or "topics"
    said = [check_forecast(workspace, *action) for action in large_actions(workspace, task, "ann2")]
    void, *_, adjudicate, audit = large_actions(workspace, task, "ann3")
    said += [check_forecast(workspace, *action) for action in (void, adjudicate, audit)]
    assert any(each and each.changes for each in said)


def test_in_a_plain_campaign_it_gives_figures_and_not_only_notes(workspace):
    def said(call, **arguments):
        return check_forecast(workspace, call, arguments).lines()

    pilot(workspace)
    assert said(cb.assign, task="topics", limit=20)[:2] == [
        "topics: limit of items: 6 → 20",
        "New items that go out: up to 4.",
    ]
    assert said(cb.void, annotator="ann2", reason="careless")[:2] == [
        "topics: items kept: 4 → 0",
        "topics: items disputed: 2 → 0",
    ]
    cb.void(workspace, annotator="ann2", reason="careless")
    assert (
        said(cb.void, annotator="ann2", undo=True)[-1]
        == "Items of topics that are decided again: 6 (now 6 incomplete)."
    )
    assert "6 items still need somebody" in said(cb.assign, task="topics", refill=True)[0]
    cb.admit(workspace, "ann3")
    assert said(cb.assign, task="topics", refill=True)[0] == "topics: vacant seats: 6 → 0"
