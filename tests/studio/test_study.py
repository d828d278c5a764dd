"""Who gets into a study on the workspace's own server, and what a participant can do there. Prolific is a mock."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import requests

import corpus_builder as cb
from corpus_builder.workspace.participants import participants
from corpus_builder.workspace.withdrawals import withdrawn_images
from tests.support.campaigns import picture
from tests.support.commands import cli
from tests.support.crowds import (
    CONSENT,
    DONE,
    FAILED,
    OTHER_STUDY,
    TASK,
    Visitor,
    an_hour_passes,
    ids,
    joined,
    mock_prolific,
    study,
    study_link,
    truth,
    voters,
    wrong,
)
from tests.support.next_steps import follow, shown
from tests.support.studio import Person, wait_until

pytestmark = pytest.mark.usefixtures("no_editor", "studio")


def warnings(workspace):
    return " ".join(cb.status(workspace).notes)


def flag_of(item):
    return {"flag": item["data"]["flags"][0]["value"], "flag_reason": "private"}


def test_one_browser_joins_once_even_after_logging_out(workspace):
    study(workspace, 3, 0, training=0)
    first = joined(workspace, 1)
    assert DONE in first.work()
    elsewhere = Visitor(workspace, 1)
    for browser in (first, elsewhere):
        for _ in ("logged in", "logged out"):
            second = Visitor(workspace, 2, browser.session)
            assert "somebody has in this browser" in second.arrival.text and second.agree().status_code == 409
            browser.get("/logout")
    assert "needs cookies" in requests.post(study_link(workspace, *ids(2))).text
    assert voters(workspace) == [["crowd-0001"]] * 3 and len(participants(workspace)) == 1


def test_a_double_click_joins_once(workspace):
    study(workspace, 9)
    visitor = Visitor(workspace, 1)
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda _: requests.post(visitor.link, cookies=visitor.session.cookies), range(3)))
    assert all("Practice" in reply.text for reply in replies) and len(participants(workspace)) == 1


def test_a_second_submission_gets_no_code_and_no_session(workspace):
    study(workspace, 6, 0, training=0)
    person = joined(workspace, 1)
    person.work()
    again = study_link(workspace, ids(1)[0], ids(2)[1], OTHER_STUDY)
    for reply in (person.session.get(again), person.session.post(again), requests.get(again)):
        assert reply.status_code == 409 and DONE not in reply.text and not reply.cookies
    assert DONE in person.session.get(person.link).text


def test_without_a_way_to_check_ids_nobody_joins_and_the_manager_is_told(workspace, studio):
    study(workspace, 6, trust_ids=False)
    assert "PROLIFIC_API_TOKEN" in cli("studio", "-w", workspace.root, "--links").err
    visitor = Visitor(workspace, 1)
    assert "I agree" not in visitor.arrival.text and visitor.agree().status_code == 503
    assert "trust_ids" in warnings(workspace) and "trust_ids" in " ".join(studio.notes)
    workspace.configure({f"tasks.{TASK}.crowd.trust_ids": True})
    joined(workspace, 1)
    assert not warnings(workspace)


def test_each_refusal_by_prolific_is_told_to_the_visitor_and_the_manager(workspace, studio, monkeypatch):
    study(workspace, 9, trust_ids=False)
    with mock_prolific(workspace, monkeypatch) as prolific:
        prolific.submit(2, study=OTHER_STUDY)
        prolific.submit(3, "RETURNED")
        prolific.submit(4)
        for number, told in [(1, "does not confirm"), (2, "does not confirm"), (3, "has ended")]:
            assert told in Visitor(workspace, number).agree().text
        prolific.fails_with = 502
        assert "Try again" in Visitor(workspace, 4).agree().text and not participants(workspace)
        for said in (warnings(workspace), " ".join(studio.notes)):
            assert all(cause in said for cause in ("lacks access", OTHER_STUDY, "502"))
            assert not [secret for number in range(5) for secret in ids(number) if secret in said]
        prolific.fails_with = None
        joined(workspace, 4)
        assert list(cb.read_table(workspace, "payments").prolific_status) == ["active"] and not warnings(workspace)
        prolific.fails_with = 502
        assert "Practice" in Visitor(workspace, 4).arrival.text


def test_while_prolific_is_slow_newcomers_queue_and_those_at_work_go_on(workspace, monkeypatch):
    study(workspace, 30, 0, training=0)
    at_work, visitors = joined(workspace, 99), [Visitor(workspace, number) for number in range(12)]
    with mock_prolific(workspace, monkeypatch) as prolific, ThreadPoolExecutor(12) as pool:
        for number in range(12):
            prolific.submit(number)
        prolific.may_answer.clear()
        replies = [pool.submit(visitor.agree) for visitor in visitors]
        wait_until(lambda: sum(reply.done() for reply in replies) == 4, "the queue")
        assert DONE in at_work.work()
        prolific.may_answer.set()
        queued = [one for one, reply in zip(visitors, replies, strict=True) if "One moment" in reply.result().text]
        assert [visitor.agree().status_code for visitor in queued] == [200] * 4
    assert len(participants(workspace)) == 13


@pytest.mark.parametrize("made_up", [("035orbpf1pk3", "035orbpf1pk3"), (ids(1)[0], "0a1b2c3d4e5"), ("test", ids(1)[1])])
def test_a_preview_takes_no_place_and_shows_no_item_or_code(workspace, made_up):
    study(workspace, 3, trust_ids=False)
    researcher = Person(link := study_link(workspace, *made_up))
    assert "This is a preview" in researcher.arrival.text and "Sorting captions" in researcher.arrival.text
    after = researcher.session.post(link)
    assert "The study link works" in after.text and DONE not in after.text
    named = shown(re.search("<code>(.*?)</code>", after.text)[1])
    with contextlib.chdir(workspace.root):
        assert "/preview" in follow(named).out
    assert not participants(workspace) and researcher.get("/api/next").status_code == 401


def test_the_consent_text_shows_its_own_pictures_and_no_other(workspace):
    study(workspace, 3, pictures=True)
    (workspace.root / "our logo.jpg").write_bytes(picture(77))
    (workspace.root / "consent.md").write_text(f"{CONSENT}\n![Our logo](<our logo.jpg>)\n", encoding="utf-8")
    visitor = Visitor(workspace, 1)
    assert "<strong>simulated</strong>" in visitor.arrival.text and "<script>alert" not in visitor.arrival.text
    address = re.search(r'<img src="([^"]+)"', visitor.arrival.text)[1]
    assert visitor.get(address).headers["Content-Type"] == "image/jpeg"
    of_an_item = joined(workspace, 2).next()["pictures"][0].split("/")[-1]
    assert visitor.get(f"{address.rpartition('/')[0]}/{of_an_item}").status_code == 403

    (workspace.root / "our logo.jpg").unlink()
    assert Visitor(workspace, 3).arrival.status_code == 503 and "our logo.jpg" in warnings(workspace)


def test_flags_on_every_item_withdraw_three_and_earn_no_code(workspace, studio):
    study(workspace, 40, 0, pictures=True, training=0, items=8)
    honest, vandal = joined(workspace, 1), joined(workspace, 2)
    while item := vandal.next():
        vandal.draft(item, **flag_of(item))
        assert vandal.skip(item, **flag_of(item))["status"] == "reported"
    end = vandal.get("/study").text
    assert "reported more items" in end and DONE not in end and len(withdrawn_images(workspace)) == 3
    assert DONE in honest.work() and list(cb.read_table(workspace, "payments").answers) == [8, 0]
    assert studio.person("manager").get("/manager/").text.count("(still in use)") == 5


def test_practice_is_final_is_counted_apart_and_can_be_flagged_without_an_answer(workspace):
    study(workspace, 9, 4, {"check_share": 0}, pictures=True, training=3)
    person = joined(workspace, 1)
    first = person.next()
    assert not first["can_skip"] and "cannot be skipped" in person.skip(first, 422)["detail"]
    reply = person.answer(first, topic=truth(first["data"]["caption"]))
    assert "That is right" in reply["feedback"] and (reply["next"]["done"], reply["next"]["left"]) == (1, 2)
    person.answer(person.open(first), 409, topic=wrong(first["data"]["caption"]))
    assert person.answer(reply["next"], **flag_of(reply["next"]))["status"] == "reported"
    assert "You have passed" in person.work(most=1)
    assert (person.next()["done"], person.next()["left"]) == (0, 3)
    assert FAILED in joined(workspace, 2).work(wrong)


def test_feedback_on_a_pick_shows_the_text_and_never_its_column(workspace):
    rows = pd.DataFrame({"id": f"i{n}", "by_alpha": f"Good {n}.", "by_beta": f"Bad {n}.", "q": "?"} for n in range(4))
    cb.add_items(workspace, rows)
    question = {"name": "best", "kind": "pick", "prompt": "Which?", "among": ["by_alpha", "by_beta"], "allow": ["none"]}
    crowd = {"completion_code": DONE, "training": 1, "trust_ids": True}
    cb.declare_task(workspace, TASK, show=["q"], questions=[question], crowd=crowd)
    (workspace.root / "consent.md").write_text(CONSENT, encoding="utf-8")
    cb.add_checks(workspace, TASK, rows[:1].assign(best="by_alpha"))
    cb.assign(workspace, TASK)
    person = joined(workspace, 1)
    said = person.answer(person.next(), best="none")["feedback"]
    assert "That is not right" in said and "Good 0." in said and "None" in said and "by_" not in said


def test_a_correction_counts_while_the_settings_have_a_typo(workspace):
    study(workspace, 3, 0, training=0)
    person = joined(workspace, 1)
    person.answer(item := person.next(), topic="sport")
    settings = workspace.root / "corpus.toml"
    sound = settings.read_text(encoding="utf-8")
    settings.write_text(f"{sound}\n[tasks\n", encoding="utf-8")
    person.answer(person.open(item), topic="weather")
    assert DONE in joined(workspace, 2).work()
    settings.write_text(sound, encoding="utf-8")
    assert list(cb.read_table(workspace, "judgements").query("annotator == 'crowd-0001'").answer) == ["weather"]


def test_a_page_left_open_saves_only_what_counts(workspace):
    study(workspace, 2, 0, {"raters": 1}, training=0, items=2)
    late = joined(workspace, 1)
    first = late.next()
    an_hour_passes(workspace)
    late.answer(first, topic="sport")
    assert late.session.post(f"{late.url}/study").ok
    second = late.next()
    an_hour_passes(workspace)
    assert DONE in joined(workspace, 2).work()
    late.answer(second, 409, topic="sport")
    assert sorted(voters(workspace)) == [["crowd-0001"], ["crowd-0002"]]
    for page in (late.session.post(f"{late.url}/study"), Visitor(workspace, 3).arrival):
        assert "all the answers that it needs" in page.text and "Try again" not in page.text
