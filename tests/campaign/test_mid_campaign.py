"""What a manager changes in a running campaign: people, items, choices and rulings."""

import json
from functools import partial

import pytest

import corpus_builder as cb
from corpus_builder.campaign.assigning import hand_out_owed
from corpus_builder.campaign.effects import carry_out
from corpus_builder.demo.inputs import write_aide_inputs
from corpus_builder.workspace.served import add_served_task
from tests.support import crowds
from tests.support.campaigns import add_ready_sentences, answered, bring_back, brought_back, judge, open_tasks
from tests.support.commands import agreement, cli
from tests.support.topics import TEAM, TOPIC, declare, disclosed, labels, pilot, state, topic

ACTIONS = {
    "void": partial(cb.void, annotator="ann2", reason="careless"),
    "hand over": partial(cb.hand_over, annotator="ann1"),
    "admit": partial(cb.admit, annotator="ann3"),
    "withdraw": partial(cb.withdraw_items, ids=["i2", "i6"]),
    "rule": partial(cb.rule, item_id="i0", like="ann2"),
    "check": partial(cb.make_check, item_id="i3"),
    "adjudicate": partial(cb.assign, annotators=["ann3"], role="adjudication"),
    "more": partial(cb.assign, more=2),
    "send back": lambda opened: cb.send_back(opened, cb.flagged_answers(opened, items=["i2"])),
    "pause": cb.pause,
}


@pytest.mark.parametrize("action", ACTIONS.values(), ids=ACTIONS)
def test_a_rehearsal_changes_nothing_and_says_what_the_action_then_does(workspace, action):
    pilot(workspace)
    cb.assign(workspace, more=1)
    before = list(workspace._db.iterdump())
    rehearsed = cb.rehearse(workspace, action)
    assert rehearsed.changes and list(workspace._db.iterdump()) == before
    assert carry_out(workspace, action) == rehearsed
    now = state(workspace)
    figures = {
        "items kept": now.items["kept"],
        "items disputed": now.items["disputed"],
        "vacant seats": now.vacant_seats,
    }
    figures |= {f"open work of {person.annotator}": person.open for person in now.annotators}
    assert all(figures.get(change.what, change.after) == change.after for change in rehearsed.changes)


def test_a_dry_run_prints_the_effect(workspace):
    pilot(workspace)
    out = cli("void", "-w", workspace.root, "--annotator", "ann2", "--reason", "careless", "--dry-run").out
    assert "topics: items kept: 4 → 0" in out and "team: ann1, ann2 → ann1" in out
    assert state(workspace).items["kept"] == 4


@pytest.mark.parametrize("scope", [{}, {"task": "topics"}, {"batch": 1}])
def test_a_voided_person_gets_no_work_until_they_are_admitted(workspace, scope):
    three = [*TEAM, "ann3"]
    pilot(workspace, team=three, annotators=three)
    cb.void(workspace, annotator="ann3", reason="careless", **scope)
    assert "ann3" not in hand_out_owed(workspace)[0].loads
    handout = cb.assign(workspace, annotators=three, more=2)
    assert "ann3" not in handout.loads and "admit ann3" in handout.notes[0]
    with pytest.raises(cb.InputError, match="admit ann3"):
        cb.assign(workspace, annotators=["ann3"], role="adjudication")
    assert "gets no work in topics" in cli("hand-over", "ann3", "--undo", "-w", workspace.root).out
    for name in ("ann3", "ann4"):
        cli("admit", name, "-w", workspace.root)
    assert cb.assign(workspace, more=2).loads.keys() == {*three, "ann4"}
    assert state(workspace).annotators[2].void == 4


def test_with_several_tasks_none_is_guessed(workspace, tmp_path):
    pilot(workspace)
    assert "0 answers" in cli("flagged", "-w", workspace.root).out
    cb.declare_task(workspace, "second", show=["text"], questions=[TOPIC])
    for command in (
        "flagged",
        "preview",
        "add-checks --agreed 1",
        "add-predictions --model m",
        "admit ann3",
        "rule i0",
    ):
        assert "--task: topics, second" in cli(*command.split(), "-w", workspace.root, expect=2).err
    assert "--task" in cli("export-labelstudio", "--output", tmp_path / "out", "-w", workspace.root, expect=2).err


def test_withdrawn_items_leave_tasks_and_releases_and_keep_their_votes(workspace, tmp_path):
    pilot(workspace)
    cb.assign(workspace, more=1)
    alpha = cb.agreement_report(workspace, resamples=0).questions[0].alpha
    assert "no item 'i77'" in cli("withdraw", "--item", "i0", "i77", "-w", workspace.root, expect=2).err
    assert not state(workspace).items["withdrawn"]
    cli("withdraw", "--item", "i0", "i2", "i6", "i7", "-w", workspace.root)
    cb.assign(workspace, no_limit=True)
    cb.assign(workspace, annotators=["ann3"], role="adjudication")
    assert {data["item_id"] for data in open_tasks(workspace, "topics")} == {"i1", "i8", "i9"}
    assert cb.agreement_report(workspace, resamples=0).questions[0].alpha == alpha
    assert disclosed(workspace, tmp_path / "out", "after they were handed out: 3, of which 2 had votes")
    assert [row["id"] for row in cb.load(tmp_path / "out", "train")] == ["i3", "i4", "i5"]
    assert len(cb.read_table(workspace, "withdrawals")) == 4
    cli("withdraw", "--item", "i0", "i2", "i6", "i7", "--undo", "-w", workspace.root)
    assert cb.assign(workspace).items == 2 and labels(workspace)["i2"] == ("kept", "sport")
    assert not state(workspace).changes


def test_a_withdrawn_pair_of_descriptions_and_a_withdrawn_picture_are_not_released(workspace, tmp_path):
    cb.add_images(workspace, write_aide_inputs(tmp_path))
    workspace.configure({"tasks.relatedness": {"raters": 1, "annotators": ["ann3"]}, "tasks.entailment.raters": 0})
    judge(workspace, "describe", TEAM, lambda data: {"description": f"A dog {data['assignment_id']} runs."}, limit=4)
    judge(workspace, "relatedness", ["ann3"], lambda _: {"relatedness": 3})
    decided = cb.read_table(workspace, "decisions").groupby("task").item_id
    cb.withdraw_items(workspace, [decided.first()["describe"], decided.last()["relatedness"]])
    sizes = cb.write_release(workspace, tmp_path / "out", dev=0, test=0).configs
    assert [sum(sizes[table].values()) for table in ("images", "descriptions", "pairs")] == [3, 6, 2]


def test_nothing_on_the_takedown_list_is_handed_out(workspace):
    pilot(workspace)
    cb.assign(workspace, more=2)
    workspace.configure({"release.takedown": ["i0", "i2", "i6", "i8"]})
    assert state(workspace).items["withdrawn"] == 2 and not state(workspace).vacant_seats
    cb.assign(workspace, no_limit=True)
    cb.assign(workspace, annotators=["ann3"], role="audit", limit=10)
    cb.assign(workspace, annotators=["ann4"], role="adjudication")
    assert {data["item_id"] for data in open_tasks(workspace, "topics")} == {"i1", "i3", "i4", "i5", "i7", "i9"}
    workspace.configure({"release.takedown": []})
    assert cb.assign(workspace).items == 2


def test_a_listed_candidate_is_shown_to_nobody(workspace):
    add_ready_sentences(workspace, 3, candidates=3)
    cb.assign(workspace, annotators=TEAM, limit=1)
    workspace.configure({"release.takedown": [f"https://images.example/{seed}.jpg" for seed in (1, 4, 7, 8, 9)]})
    cb.assign(workspace, no_limit=True)
    positions = [
        sorted(filter(None, (one.get("position") for one in data["options"]))) for data in open_tasks(workspace)
    ]
    assert positions == [[2, 3]] * 4


def test_an_added_choice_and_a_mended_caption_say_which_votes_came_before(workspace, tmp_path):
    pilot(workspace)
    cb.assign(workspace, more=2)
    with workspace.transaction():
        add_served_task(workspace, "topics")
    workspace.configure(
        {"tasks.topics.questions": [{**TOPIC, "choices": {"news": "News", "sport": "Sports", "art": "art"}}]}
    )
    cb.assign(workspace, refill=True)
    assert (
        bring_back(workspace, [answered(data, {"topic": "news"}) for data in open_tasks(workspace, "topics")]).new == 4
    )
    assert labels(workspace)["i7"] == ("kept", "news")
    before = "Votes given before that, in batches 1 to 2: 12 of 16."
    assert disclosed(workspace, tmp_path / "out", f'offered the new choice "news". {before}')
    assert 'as "Sports", and before as "sport"' in state(workspace).changes[1]
    alpha = cb.agreement_report(workspace, resamples=0).questions[0].alpha
    of_files = agreement("report", *brought_back(workspace, tmp_path), "--json").json
    assert of_files["questions"][0]["alpha"] == pytest.approx(alpha)


def test_a_refill_that_only_brings_in_choices_says_so(workspace, tmp_path):
    pilot(workspace)
    workspace.configure({"tasks.topics.questions": [{**TOPIC, "choices": ["sport", "art", "news"]}]})
    told = cli("export-labelstudio", "-w", workspace.root, "--refill", "--output", tmp_path / "out")
    assert f"new batch on, number {state(workspace).batches}." in told.out
    assert "nothing new" not in told.out and "Warning" not in told.err


def test_a_pilot_of_the_only_task_is_projected(workspace):
    declare(workspace)
    cb.assign(workspace, annotators=TEAM, limit=6)
    assert "no item is kept yet" in cli("status", "-w", workspace.root, "--target", 100, expect=2).err
    bring_back(workspace, [answered(data, topic(data), lead_time=36) for data in open_tasks(workspace, "topics")])
    plan = cb.status(workspace, target=100).projection
    assert (plan.items, plan.hours, plan.sentences) == (150, pytest.approx(3), None)
    assert "crawl" not in cli("status", "-w", workspace.root, "--target", 100).out.partition("takes in all")[2]
    cb.declare_task(workspace, "second", show=["text"], raters=1, questions=[TOPIC])
    cb.assign(workspace, "second", TEAM)
    assert "has several" in cli("status", "-w", workspace.root, "--target", 100, expect=2).err


@pytest.mark.parametrize(
    ("question", "change"),
    [
        (TOPIC, {"choices": ["sports", "art"]}),
        (TOPIC, {"choices": {"sport": "Art", "art": "Sport"}}),
        ({**TOPIC, "level": "ordinal"}, {"choices": ["sport", "news", "art"]}),
        ({"name": "topic", "kind": "rating"}, {"scale": [1, 7]}),
    ],
)
def test_a_change_that_gives_answers_another_meaning_is_refused(workspace, question, change):
    declare(workspace, questions=[question])
    cb.assign(workspace, annotators=TEAM, limit=1)
    workspace.configure({"tasks.topics.questions": [question | change]})
    with pytest.raises(cb.InputError, match="work has gone out"):
        cb.assign(workspace, more=1)


def test_the_managers_ruling_is_disclosed_and_can_be_undone(workspace, tmp_path):
    pilot(workspace)
    judge(workspace, "topics", ["ann3"], topic, role="adjudication", limit=1)
    cb.assign(workspace, annotators=["ann3"], role="adjudication")
    at = ("-w", workspace.root)
    assert "settled by its votes" in cli("rule", "i2", "--answer", "topic=art", *at, expect=2).err
    assert "'art'?" in cli("rule", "i0", "--answer", "topic=arts", *at, expect=2).err
    for words in (["i0", "--answer", "topic=Art"], ["i1", "--like", "ann1"], ["i1", "--like", "ann2"]):
        assert "topic = " in cli("rule", *words, *at).out
    assert [labels(workspace)[item] for item in ("i0", "i1")] == [("kept", "art")] * 2 and not open_tasks(
        workspace, "topics"
    )
    assert disclosed(workspace, tmp_path / "out", "that the manager settled by a ruling, having seen the votes: 2.")
    assert json.loads((tmp_path / "out/manifest.json").read_bytes())["tasks"]["topics"]["annotators"] == 2
    assert "(manager)" not in {
        *cb.read_table(workspace, "payments").annotator,
        *(one.annotator for one in state(workspace).annotators),
    }
    cb.write_release(workspace, tmp_path / "again", published=tmp_path / "out")
    for item in ("i0", "i1"):
        cli("rule", item, "--undo", *at)
    assert [labels(workspace)[item] for item in ("i0", "i1")] == [("kept", "sport"), ("disputed", "")]
    assert not state(workspace).changes


def test_an_edit_that_displaces_a_ruling_is_named(workspace, tmp_path):
    declare(workspace)
    cb.assign(workspace, annotators=TEAM, limit=4)
    tasks = [answered(data, topic(data)) for data in open_tasks(workspace, "topics")]
    bring_back(workspace, tasks)
    judge(workspace, "topics", ["ann3"], lambda _: {"topic": "art"}, role="adjudication")
    (task,) = (one for one in tasks if (one["data"]["item_id"], one["data"]["annotator"]) == ("i1", "ann2"))
    edit = answered(
        task["data"], {"topic": "sport"}, id=task["annotations"][0]["id"], updated_at="2099-01-01T00:00:00Z"
    )
    assert "now settle their items: 1 (i1)" in bring_back(workspace, [edit]).notes[0]
    assert not bring_back(workspace, [edit]).notes
    assert "adjudication no longer counts: i1" in cli("status", "-w", workspace.root).out
    assert disclosed(
        workspace, tmp_path / "out", "Adjudications that no longer count, since changed votes now settle their items: 1"
    )


def test_an_item_becomes_a_check_for_those_who_have_not_met_it(workspace):
    pilot(workspace)
    at = ("-w", workspace.root)
    assert "no label" in cli("add-checks", "--item", "i0", *at, expect=2).err
    assert "topic = art" in cli("add-checks", "--item", "i0", "--answer", "topic=art", *at).out
    judge(workspace, "topics", ["ann3", "ann4"], topic, more=1)
    assert [one.check_accuracy for one in state(workspace).annotators] == [None, None, 0, 0]
    assert labels(workspace)["i0"] == ("disputed", "")
    assert cb.assign(workspace, annotators=["ann5", "ann6"], more=1).checks == 2
    cli("add-checks", "--item", "i0", "--undo", *at)
    assert {data["item_id"] for data in open_tasks(workspace, "topics")} == {"i7"}


def test_a_pause_hands_out_nothing_and_costs_participants_nothing(workspace):
    crowds.study(workspace, 9, 4)
    trainee, finisher = crowds.join(workspace, 1), crowds.join(workspace, 2)
    crowds.step(workspace, finisher)
    crowds.answer(workspace, crowds.owed(workspace, finisher))
    assert cb.pause(workspace) == [crowds.TASK] and cb.pause(workspace) == []
    with pytest.raises(cb.InputError, match="is paused"):
        cb.assign(workspace)
    assert crowds.join(workspace, 3).name == "PAUSED"
    assert crowds.advance(workspace, finisher) == "finished"
    crowds.an_hour_passes(workspace)
    assert crowds.step(workspace, trainee) == "training" and not crowds.owed(workspace, trainee)
    cb.pause(workspace, undo=True)
    assert crowds.advance(workspace, trainee) == "working" and crowds.owed(workspace, trainee)
