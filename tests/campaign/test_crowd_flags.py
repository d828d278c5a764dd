"""What one participant's flags can take out of a study, and what lifts them."""

import pytest

import corpus_builder as cb
from corpus_builder.campaign.crowd import Refusal
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.workspace.participants import Stage
from corpus_builder.workspace.withdrawals import (
    Flag,
    add_flag,
    hidden_from,
    set_unsubmitted_flags,
    undecided,
    waiting_flags,
    withdrawn_images,
)
from tests.support.campaigns import add_ready_sentences, answered, bring_back, open_tasks
from tests.support.commands import cli
from tests.support.crowds import DONE, TASK, advance, an_hour_passes, answer, flag, join, owed, step, study


def withdrawn_items(workspace):
    return cb.status(workspace).tasks[0].items["withdrawn"]


def flag_everything(workspace, name):
    while work := owed(workspace, name):
        flag(workspace, work)
        stage = advance(workspace, name)
    return stage


@pytest.mark.parametrize(("pictures", "most_lost"), [(True, 3), (20, 4), (4, 10), (2, 20), (1, 0)])
def test_one_participant_cannot_empty_a_study_or_earn_the_code_by_flags(workspace, pictures, most_lost):
    study(workspace, 40, 0, pictures=pictures, training=0, items=8)
    step(workspace, join(workspace, 1))
    vandal = join(workspace, 2)
    assert flag_everything(workspace, vandal) is Stage.STOPPED
    assert withdrawn_items(workspace) == most_lost and waiting_flags(workspace)
    assert step(workspace, join(workspace, 3)) is Stage.FINISHED

    cb.void(workspace, annotator=vandal, reason="flags everything")
    assert withdrawn_items(workspace) == 0 and not undecided(workspace)
    cb.void(workspace, annotator=vandal, undo=True)
    assert withdrawn_items(workspace) == most_lost and waiting_flags(workspace)


def test_flags_on_candidates_are_bounded_too(workspace):
    add_ready_sentences(workspace, 40)
    workspace.configure({"tasks.best-match.crowd": {"completion_code": DONE, "training": 0, "items": 4}})
    (workspace.root / "consent.md").write_text("A simulated study.", encoding="utf-8")
    cb.assign(workspace, "best-match")
    pictures = load_protocol(workspace, "best-match").images
    skips = [
        answered({"assignment_id": each.assignment_id}, {"flag": pictures(each.view)}, was_cancelled=True)
        for each in owed(workspace, join(workspace, 1, task="best-match"))
    ]
    bring_back(workspace, skips, origin="simulated")
    assert (len(withdrawn_images(workspace)), len(waiting_flags(workspace))) == (3, 17)


def test_a_flag_protects_others_at_once_and_the_flagged_item_is_replaced(workspace):
    study(workspace, 12, 0, pictures=True, training=0)
    first, second = join(workspace, 1), join(workspace, 2)
    flagged = owed(workspace, first)[0]
    flag(workspace, [flagged])
    assert flagged.item_id not in {each.item_id for each in owed(workspace, second)}
    for name in (first, second):
        assert [step(workspace, name), step(workspace, name)] == [Stage.WORKING, Stage.FINISHED]
    assert list(cb.read_table(workspace, "payments").answers) == [3, 3]


def test_flags_that_are_not_submitted_reach_no_further(workspace):
    study(workspace, 40, 0, pictures=True, training=0, items=8)
    work = owed(workspace, name := join(workspace, 1))
    pictures = [each.view["image"] for each in work]
    flag(workspace, work[:1])
    for each in work[1:]:
        on_page = Flag(each.assignment_id, each.view["image"], name, "private", 1.0)
        set_unsubmitted_flags(workspace, each.assignment_id, [on_page])
    assert hidden_from(workspace, name, pictures) == set(pictures)
    assert hidden_from(workspace, name, pictures, work[-1].assignment_id) == set(pictures[:-1])
    assert len(hidden_from(workspace, join(workspace, 2), pictures)) == 3


def test_a_picture_whose_flag_waits_is_not_put_before_that_person_again(workspace):
    study(workspace, 12, 0, pictures=3, training=0, items=6, flags=0)
    first = owed(workspace, name := join(workspace, 1))[0]
    flag(workspace, [first])
    while advance(workspace, name) is Stage.WORKING:
        assert first.view["image"] not in {each.view["image"] for each in owed(workspace, name)}
        answer(workspace, owed(workspace, name))
    assert advance(workspace, name) is Stage.FINISHED and list(cb.read_table(workspace, "payments").answers) == [6]
    assert first.view["image"] in {each.view["image"] for each in owed(workspace, join(workspace, 2))}


def test_leaving_after_flags_earns_no_code(workspace):
    study(workspace, 12, 0, pictures=True, training=0)
    work = owed(workspace, name := join(workspace, 1))
    flag(workspace, work[:1])
    answer(workspace, work[1:])
    an_hour_passes(workspace)
    assert cb.status(workspace).tasks[0].crowd == {"away": 1} and not owed(workspace, name)


def test_flags_beyond_the_bound_wait_for_the_manager_and_hold_up_a_release(workspace, tmp_path):
    study(workspace, 10, 0, {"raters": 1}, pictures=True, training=0, items=10, flags=1)
    work = owed(workspace, name := join(workspace, 1))
    answer(workspace, work)
    for each in work[:3]:
        add_flag(workspace, each.view["image"], name, "private")
    assert "still in use: 2 by crowd-0001" in cli("status", "-w", workspace.root).out
    assert sorted(cb.read_table(workspace, "flags").state) == ["in_force", "waiting", "waiting"]
    with pytest.raises(cb.InputError, match="Flags wait for your decision"):
        cb.write_release(workspace, tmp_path / "release", dev=0, test=0)
    cb.withdraw_image(workspace, work[1].view["image"])
    cb.withdraw_image(workspace, work[2].view["image"], undo=True)
    assert withdrawn_images(workspace) == {each.view["image"] for each in work[:2]}
    cb.write_release(workspace, tmp_path / "release", dev=0, test=0)

    cb.void(workspace, annotator=name, reason="too fast")
    assert withdrawn_images(workspace) == {work[1].view["image"]}  # the manager's own word stands


@pytest.mark.parametrize(
    ("scope", "left"),
    [({"annotator": "ann"}, 0), ({"annotator": "ann", "task": "best-match"}, 0), ({"batch": 1}, 10)],
)
def test_a_named_annotators_flags_all_count_until_the_person_is_voided(workspace, scope, left):
    add_ready_sentences(workspace, 2)
    workspace.configure({"tasks.best-match.raters": 1})
    cb.assign(workspace, "best-match", ["ann"])
    flags = [(data, [option["value"] for option in data["flags"]]) for data in open_tasks(workspace)]
    bring_back(workspace, [answered(data, {"flag": all_}, was_cancelled=True) for data, all_ in flags])
    assert len(withdrawn_images(workspace)) == 10
    cb.void(workspace, reason="a trial", **scope)
    assert len(withdrawn_images(workspace)) == left


@pytest.mark.parametrize("known", [1, 2, 3])
def test_a_flag_in_training_fails_nobody_and_shuts_nobody_out(workspace, known):
    study(workspace, 9, known, pictures=True, training=known)
    for number in range(3):
        name = join(workspace, number)
        flag(workspace, owed(workspace, name)[:1])
        assert step(workspace, name) is Stage.WORKING
    assert len(owed(workspace, join(workspace, 9))) == known - known // 2
    said = cli("status", "-w", workspace.root).out
    assert (f"takes {known} items and has {known - 1} that can serve, so it is shorter" in said) == (known > 1)
    assert cb.assign(workspace, TASK).for_crowd


def test_flagging_the_training_does_not_pass_it(workspace):
    study(workspace, 9, 4, pictures=True, training=4)
    assert flag_everything(workspace, join(workspace, 1)) is Stage.STOPPED


def test_without_any_training_item_nobody_is_asked_to_consent_and_status_says_why(workspace):
    study(workspace, 9, pictures=True)
    for each in owed(workspace, join(workspace, 1)):
        cb.withdraw_image(workspace, each.view["image"])
    assert join(workspace, 2) is Refusal.NOT_READY
    assert "so nobody can join" in cli("status", "-w", workspace.root).out
