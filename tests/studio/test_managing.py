"""The manager's lists, the pages of items and people, and the actions."""

import shlex
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pytest

import corpus_builder as cb
from annotation.kinds.base import KINDS
from corpus_builder.campaign import effects
from corpus_builder.campaign.simulation import at_random, simulate_answers
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.studio.server.actions import ACTIONS
from corpus_builder.studio.server.figures import Latest
from tests.support import topics
from tests.support.campaigns import add_ready_sentences, answered, bring_back, judge, open_tasks, picture, ranked
from tests.support.commands import cli
from tests.support.label_studio import links_in
from tests.support.labelling import open_page
from tests.support.managing import act, confirmation, open_manager, ready, soup
from tests.support.next_steps import follow, shown
from tests.support.studio import Person, Typed, wait_until

pytestmark = pytest.mark.usefixtures("in_this_process")
TASK = {"task": "topics"}


def listed(site, path="/manager/items", **filters):
    page = soup(site.manager.get(path, query_string=filters))
    return [row.select_one(".about .note bdi").text for row in page.select(".row")]


def answers(site, item, task="topics"):
    page = soup(site.manager.get("/manager/item", query_string={"task": task, "id": item}))
    return [" ".join(card.text.split()) for card in page.select(".answer")]


def test_lists_are_paged_searched_and_filtered(site, workspace):
    assert "No work has been handed out" in site.manager.get("/manager/items").text
    topics.declare(workspace, 29)
    cb.add_items(workspace, pd.DataFrame([{"id": "a/b?&", "text": 'Żółć is "100%" <b>', "source": "wire"}]))
    judge(workspace, "topics", topics.TEAM, topics.topic)
    judge(workspace, "topics", ["boss"], topics.topic, role="adjudication", limit=1)
    judge(workspace, "topics", ["auditor"], lambda _: {"topic": "art"}, role="audit", limit=2)
    assert len(listed(site)) == 25 and len(listed(site, page=2)) == len(listed(site, page=99)) == 5
    assert listed(site, differ=1) == ["i0", "i1"] and listed(site, status="disputed") == ["i1"]
    assert listed(site, status="adjudicated") == listed(site, person="boss") == ["i0"]
    assert listed(site, label="topic=sport", differ=1) == ["i0"] and not listed(site, label="topic=art")
    assert len(rejected := listed(site, status="failed_audit")) == 2 and rejected == listed(
        site, "/manager/people/auditor"
    )
    for text in ("żółć", "ŻÓŁĆ IS", '"100%"', "%", "a/b"):
        assert listed(site, q=text) == ["a/b?&"]
    assert listed(site, q="REPORT 1 ") == ["i1", *(f"i{number}" for number in range(10, 20))]
    assert not listed(site, q="text") and not listed(site, q="_") and not listed(site, q="wire")
    link = soup(site.manager.get("/manager/items?q=100")).select_one(".about a")
    assert soup(site.manager.get(link["href"])).select_one(".field").text.strip() == 'Żółć is "100%" <b>'
    label, *votes, ruling = (card for card in answers(site, "i0") if not card.startswith("Audit"))
    assert "adjudicated" in label and "sport" in label and ruling.startswith("Adjudication by boss sport")
    assert sorted(vote[:16] for vote in votes) == ["Vote by ann1 spo", "Vote by ann2 art"] and "simulated" in ruling
    assert answers(site, rejected[0])[-1].startswith("Audit by auditor art")


def test_every_kind_is_shown_and_can_be_ruled_on(site, workspace, tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.jpg").write_bytes(picture(number))
    row = {"id": "i0", "image": "0.jpg", "caption": "Three <b>red</b> dogs run.", "a": "A", "b": "B", "c": "C"}
    pd.DataFrame([{**row, "p": "1.jpg", "q": "2.jpg"}]).to_csv(tmp_path / "items.csv", index=False)
    cb.add_items(workspace, tmp_path / "items.csv")
    keys = {
        "choice": {"choices": ["x", "y"]},
        "several": {"choices": ["x", "y", "z"]},
        "rating": {},
        "text": {},
        "pick": {"among": ["p", "q"]},
        "taxonomy": {},
        "spans": {"in": "caption"},
        "boxes": {"in": "image"},
        "rank": {"among": ["p", "q"]},
        "best-worst": {"among": ["a", "b", "c"]},
    }
    for kind in KINDS.keys() - {"tree"}:  # which needs parses, and has its own test
        question = {"name": "it", "kind": kind, "prompt": "Well?", **keys[kind]}
        rule = {} if kind == "text" else {"consensus": "unanimous"}
        cb.declare_task(workspace, kind, show=["image", "caption"], raters=6, questions=[{**question, **rule}])
        out = tmp_path / kind
        cli("export-labelstudio", "-w", workspace.root, "--task", kind, "--annotators", "a,b,c,d,e,f", "--output", out)
        files = simulate_answers(out, tmp_path / f"{kind}-answers", at_random(load_protocol(workspace, kind)))
        cb.import_answers(workspace, files)
        page = soup(site.manager.get(f"/manager/item?task={kind}&id=i0"))
        assert len(page.select(".answer:not(.label):has(.said)")) == 6 and row["caption"] in page.text, kind
        assert not page.select(".said b:-soup-contains(red)")
        assert bool(page.select(".said .caption")) == (kind in ("rank", "best-worst")), kind
        assert not page.select(".said .picture ~ .drawing img"), kind
        assert listed(site, "/manager/people/a", task=kind) == ["i0"]
        if kind == "text":
            assert listed(site, task=kind, q="simulated answer") == ["i0"] and not listed(site, task=kind, differ=1)
            continue
        assert listed(site, task=kind, status="disputed", differ=1) == ["i0"], kind
        assert "items adjudicated" in act(site, "rule", task=kind, item="i0", like="a").text
        for option in page.select(".own-answer fieldset input")[-1:]:
            done = act(site, "rule", task=kind, item="i0", **{option["name"]: option["value"]})
            assert done.select_one(".brief bdi").text == option.parent.bdi.text
        assert answers(site, "i0", kind)[-1].startswith("Ruling by you")


def test_an_action_waits_for_its_confirmation_and_is_taken_once(site, workspace):
    topics.pilot(workspace)
    before = topics.state(workspace)
    sent = confirmation(site, "more", number=2, back="https://elsewhere.example/", **TASK)
    assert topics.state(workspace) == before

    def confirm(form):
        client = site.app.test_client()
        client.set_cookie("sessionid", site.session)
        return client.post("/manager/actions/more", data=form).location

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(confirm, [sent, sent])) == {f"/manager/?done={sent['token']}"}
    confirm({**sent, "token": "one that a restarted server has not met"})
    now = topics.state(workspace)
    assert (sum(now.items.values()), now.limit, now.batches) == (8, 8, 2)


@pytest.fixture
def written(workspace, monkeypatch):
    """A pilot, and the writes that another connection has made, without waiting, whenever an action took figures."""
    topics.pilot(workspace)
    figures, written = effects.figures, []

    def write_meanwhile(opened):
        with closing(sqlite3.connect(workspace.root / "corpus.sqlite", timeout=0)) as other:
            written.append(other.execute("BEGIN IMMEDIATE"))
        return figures(opened)

    monkeypatch.setattr(effects, "figures", write_meanwhile)
    return written


@pytest.mark.parametrize(
    ("action", "fields"), [("adjudicate", {"person": "boss"}), ("void", {"person": "ann2"}), ("more", {"number": 2})]
)
def test_answers_can_be_saved_while_a_long_action_is_taken(site, written, action, fields):
    assert act(site, action, **TASK, **fields).select(".changes") and len(written) == 2


@pytest.mark.parametrize("command", ["void --annotator ann2 --reason careless", "hand-over ann2"])
def test_so_they_can_while_its_command_runs(workspace, written, command):
    assert "team: ann1, ann2 → ann1" in cli(*command.split(), "-w", workspace.root).out and len(written) == 2


def test_a_page_says_beforehand_what_it_then_reports(site, workspace):
    def rows(page):
        return {row.get_text(" ", strip=True) for row in page.select(".changes tr")[1:]}

    topics.pilot(workspace, team=["ann1", "ann2", "ann3"])
    for action, fields, row in [
        ("adjudicate", {"person": "boss"}, "open work of boss 0 1"),
        ("audit", {"person": "boss", "number": 2}, "open work of boss 1 3"),
        ("void", {"person": "ann2"}, "team without ann2"),
        ("refill", {}, "vacant seats 4 0"),
        ("hand-over", {"person": "boss"}, "open work of boss 3 0"),
        ("more", {"number": 2}, "limit of items 6 8"),
        ("void", {"person": "ann2", "undo": 1}, "answers done 8 12"),
    ]:
        said = rows(soup(site.manager.get(f"/manager/actions/{action}", query_string=TASK | fields)))
        assert row in said and said <= rows(act(site, action, **TASK, **fields))


def test_an_action_that_would_do_nothing_cannot_be_confirmed(site, workspace):
    def offers_confirm(action):
        page = soup(site.manager.get(f"/manager/actions/{action}&task=topics"))
        assert bool(page.select(".confirm button")) != ("There is nothing to do" in page.text)
        return bool(page.select(".confirm button"))

    topics.pilot(workspace)
    act(site, "rule", item="i0", like="ann1", **TASK)
    act(site, "adjudicate", person="boss", **TASK)
    idle = "refill?", "pause?undo=1", "adjudicate?person=boss", "send-back?undo=1&item=i3&person=ann1"
    assert not any(map(offers_confirm, idle))
    assert all(map(offers_confirm, ["pause?", "more?number=1", "rule?item=i0&like=ann2", "admit?person=ann1"]))


def test_the_table_of_people_shows_who_disagrees_and_the_menu_has_no_empty_gallery(site, workspace):
    topics.declare(workspace, 6, raters=3)
    cli("export-labelstudio", "-w", workspace.root, "--annotators", "ann1,ann2,hasty")
    for name, topic in {"ann1": "art", "ann2": "art", "hasty": "sport"}.items():
        person = Person(site.server.link(name))
        person.answer(person.next(), topic=topic)
    for path in ("/manager/", "/manager/people"):
        page = ready(site, path)
        assert [cell.text for cell in page.select(".agrees")] == ["50%", "50%", "0%"]
        assert "Gallery" not in page.select_one(".menu").text


@pytest.mark.parametrize(
    ("path", "told"),
    [
        ("actions/more?task=topics&number=-1", "no number of items"),
        ("actions/admit?task=topics&person=a/b", "cannot be an annotator's name"),
        ("actions/rule?task=topics&item=i3&like=ann1", "settled by its votes"),
        ("actions/rule?task=topics&item=i0", "No answer is chosen"),
        ("actions/withdraw?task=topics&item=i99", "has no item"),
        ("item?task=topics&id=i99", "no item 'i99'"),
        ("items?task=topic", "Did you mean 'topics'"),
        ("people/ann9", "Nobody named 'ann9'"),
    ],
)
def test_a_mistake_is_refused_in_words(site, workspace, path, told):
    topics.pilot(workspace)
    assert told in soup(site.manager.get(f"/manager/{path}"), 400).select_one(".problem").text


def test_annotators_reach_none_of_it(site, workspace):
    topics.pilot(workspace)
    seen = soup(site.manager.get("/manager/item?task=topics&id=i0")).find("a", string="Their page")["href"]
    ann1 = Person(site.server.link("ann1"))
    for path in (seen, "/manager/items", "/manager/item?task=topics&id=i0", "/manager/people", "/manager/people/ann2"):
        assert ann1.get(path).status_code == 403
    for name in ACTIONS:
        assert ann1.session.post(f"{ann1.url}/manager/actions/{name}", {"token": "1", **TASK}).status_code == 403


HANDOUTS = [
    ("more", {"number": 2}, {"ann1": 3, "ann2": 2}, 0),
    ("refill", {}, {"ann1": 1}, 0),
    ("adjudicate", {"person": "the boss"}, {"the boss": 2}, 1),
    ("audit", {"person": "the boss", "number": 3}, {"the boss": 3}, 1),
]


@pytest.mark.parametrize(("action", "fields", "owed", "vacant"), HANDOUTS)
def test_where_people_work_from_files_an_action_gives_the_export_of_just_its_work(
    site, workspace, tmp_path, action, fields, owed, vacant
):
    topics.declare(workspace)
    cli(
        "export-labelstudio",
        "-w",
        workspace.root,
        "--annotators",
        "ann1,ann2",
        "--limit",
        6,
        "--output",
        tmp_path / "o t",
    )
    judge(workspace, "topics", topics.TEAM, topics.topic)
    act(site, "send-back", item="i3", person="ann1", **TASK)
    before = set(tmp_path.glob("o t/*/*/tasks.json"))
    cli(*shlex.split(act(site, action, **TASK, **fields).code.text)[1:])
    written = set(tmp_path.glob("o t/*/*/tasks.json")) - before
    assert {file.parts[-3]: len(pd.read_json(file)) for file in written} == owed
    assert topics.state(workspace).vacant_seats == vacant


@pytest.mark.full
@pytest.mark.xdist_group("label-studio")
def test_where_people_work_on_a_label_studio_it_gives_the_export_to_there(site, workspace, label_studio):
    def sent(done):
        links = links_in(cli(*shlex.split(done.code.text)[1:]).out)
        return {name: len(label_studio.people[name].tasks(link)) for name, link in links.items()}

    topics.declare(workspace)
    cli(
        "export-labelstudio", "-w", workspace.root, "--annotators", "ann1,ann2", "--limit", 4, "--url", label_studio.url
    )
    judge(workspace, "topics", topics.TEAM, topics.topic)
    act(site, "send-back", item="i3", person="ann1", **TASK)
    done = act(site, "adjudicate", person="ann3", **TASK)
    assert done.code.text.endswith(f"--url {label_studio.url}") and "/link/" not in done.text
    assert sent(done) == {"ann3": 2} and topics.state(workspace).vacant_seats == 1
    assert sent(act(site, "more", number=2, **TASK)) == {"ann1": 3, "ann2": 2, "ann3": 2}
    assert sum(topics.state(workspace).items.values()) == 6


def test_the_commands_that_the_campaigns_page_names(site, workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    topics.declare(workspace)
    assert follow(shown(ready(site).select_one("#next span").text)).out.count("/link/") == 6
    judge(workspace, "topics", list("abcdef"), topics.topic)
    site.app.extensions["survey"].expire()
    assert "train" in follow(follow(shown(ready(site).select_one("#next span").text))).out
    assert not ready(site, "/manager/payments").code


def test_the_names_in_a_verdict_are_links(site, workspace):
    def answer(data):
        return {"topic": "sport" if data["annotator"] == "O'Hasty" else ["art", "sport"][int(data["item_id"][1:]) % 2]}

    topics.declare(workspace, 60, raters=4)
    judge(workspace, "topics", ["ann1", "ann2", "ann3", "O'Hasty"], answer)
    for path in ("/manager/", "/manager/report"):
        verdict = ready(site, path).select_one(".verdict")
        assert "check the work of O'Hasty, and retrain" in verdict.text
        assert soup(site.manager.get(verdict.a["href"])).h1.text == "O'Hasty"


def test_a_note_reaches_its_author_even_if_the_tasks_page_has_no_place_for_it(site, workspace):
    (item,) = add_ready_sentences(workspace, 1)
    judge(workspace, "best-match", topics.TEAM, ranked)
    act(site, "send-back", task="best-match", item=item, person="ann1")
    act(site, "refill", task="best-match")
    assert Person(site.server.link("ann1")).next()["note"] == "Please correct your answer: A reason"
    assert any("sent back picture 1 A reason" in card for card in answers(site, item, "best-match"))


def test_a_task_may_have_the_name_of_its_set(workspace, tmp_path):
    cb.add_items(workspace, topics.rows(), set="topics")
    cb.declare_task(workspace, "topics", items="topics", show=["text"], raters=2, questions=[topics.TOPIC])
    judge(workspace, "topics", topics.TEAM, topics.topic)
    cb.write_release(workspace, tmp_path / "release", dev=0, test=0)
    assert len(pd.read_parquet(next(tmp_path.glob("release/**/topics/train*.parquet")))) == 8


def test_the_pages_stop_asking_for_what_is_done_and_show_the_audit(site, workspace):
    topics.declare(workspace, 80)

    def answer(data):
        number = int(data["item_id"][1:])
        return {"topic": ["sport", "art"][(number + (data["annotator"] == "ann2" and number == 0)) % 2]}

    judge(workspace, "topics", topics.TEAM, answer)
    assert "adjudicate the 1 item that the votes leave open" in ready(site).select_one(".verdict").text
    act(site, "adjudicate", person="boss", **TASK)
    page = ready(site)
    assert not page.select(".matters") and "1 with an adjudicator" in page.text
    judge(workspace, "topics", ["boss"], answer, role="adjudication")
    assert "Next, audit a random sample" in cb.agreement_report(workspace).questions[0].verdict
    judge(workspace, "topics", ["auditor"], lambda _: {"topic": "art"}, role="audit", limit=20)
    site.app.extensions["survey"].expire()
    page = ready(site)
    verdict = page.select_one(".verdict").text
    assert "Reliable" not in verdict and "An audit rejected" in verdict and "release the labels" not in verdict
    rejected = soup(site.manager.get(page.select_one(".audit a")["href"])).select(".row")
    assert f"rejected {len(rejected)} of 20" in page.select_one(".audit").text


def test_a_small_pilot_names_its_careless_person(site, workspace):
    topics.declare(workspace, 12, raters=3)

    def answer(data):
        return {"topic": ["art", "sport"][(int(data["item_id"][1:]) + (data["annotator"] == "hasty")) % 2]}

    judge(workspace, "topics", ["ann1", "ann2", "ann3", "hasty"], answer)
    page = ready(site)
    assert [one.text for one in page.select(".matters h4")] == ["hasty needs a look"]
    assert page.select_one(".verdict a").text == "hasty" and "clearer" not in page.select_one(".verdict").text


def test_figures_that_are_out_of_date_are_hidden_or_said_to_be(site, workspace, monkeypatch):
    topics.pilot(workspace)
    wait_until(lambda: not ready(site).select(".behind"), "figures that are up to date")
    monkeypatch.setattr(Latest, "get", lambda self: self._value)  # as while it rests
    cb.assign(workspace, more=1)
    for path in ("/manager/", "/manager/people", "/manager/people/ann1"):
        page = soup(site.manager.get(path))
        assert "Working out" in page.select_one("#state").text and not page.select(".outdated")
    act(site, "pause", **TASK)
    for path in ("/manager/", "/manager/people", "/manager/people/ann1"):
        assert soup(site.manager.get(path)).select(".outdated :is(.headline, .people)")


def test_an_items_page_tells_answers_that_a_change_has_overtaken(site, workspace):
    topics.declare(workspace)
    cb.assign(workspace, annotators=topics.TEAM, limit=4)
    tasks = [answered(data, topics.topic(data)) for data in open_tasks(workspace, "topics")]
    bring_back(workspace, tasks)
    judge(workspace, "topics", ["boss"], topics.topic, role="adjudication")
    (old,) = (one for one in tasks if (one["data"]["item_id"], one["data"]["annotator"]) == ("i1", "ann2"))
    edit = {"id": old["annotations"][0]["id"], "updated_at": "2099-01-01T00:00:00Z"}
    bring_back(workspace, [answered(old["data"], {"topic": "sport"}, **edit)])
    assert answers(site, "i1")[-1].startswith("Adjudication by boss no longer counts")
    assert not any("no longer" in card or "corrected" in card for card in answers(site, "i0"))
    for item, earlier in {"i2": "keep", "i3": "ask-again"}.items():
        cb.add_items(workspace, pd.DataFrame({"id": [item], "text": [item]}), update=True, earlier_votes=earlier)
    assert ["Given before the item was corrected" in card for card in answers(site, "i2")] == [False, True, True]
    assert ["set aside" in card for card in answers(site, "i3")] == [False, True, True]
    assert "void" not in ready(site, "/manager/people").select_one(".people").text


def test_a_page_refuses_in_its_own_terms(site, workspace):
    def refusal(path):
        return soup(site.manager.get(f"/manager/actions/{path}&task=topics"), 400).select_one(".problem").text

    topics.pilot(workspace)
    cb.void(workspace, annotator="ann2", reason="careless")
    told = [refusal(path) for path in ("adjudicate?person=ann2", "audit?person=ann2&number=1", "more?number=1")]
    cb.pause(workspace)
    told.append(refusal("refill?"))
    assert "ann2 has left or was voided" in told[0] and "let them work again" in told[1] and "Resume" in told[3]
    assert not any(terms in text for text in told for terms in ("--", "corpus-builder", "no annotators"))


def test_only_newcomers_are_said_to_need_a_link(site, workspace):
    def step(*flags):
        return cli("export-labelstudio", "-w", workspace.root, *flags).out.partition("Next: ")[2]

    topics.declare(workspace)
    assert "give each person" in step("--annotators", "ann1,ann2", "--limit", 2)
    assert "Nobody is new" in step("--more", 1)
    assert "give ann3 their own link" in step("--more", 3, "--annotators", "ann1,ann2,ann3")
    assert "ann1 is on the team already" in cli("admit", "Ann1", "-w", workspace.root).out
    assert "ann1 is on the team already" in site.manager.get("/manager/actions/admit?task=topics&person=ANN1").text
    assert "(required)" in site.manager.get("/manager/actions/void?person=ann1").text
    judge(workspace, "topics", ["ann1", "ann2", "ann3"], lambda _: {"topic": "art"})
    assert ready(site).select_one("#next p").text.startswith("Hand out more below")


@pytest.mark.full
def test_on_a_phone_every_placeholder_can_be_read_and_old_figures_cannot(site, workspace, browser):
    clipped = """boxes => boxes.filter((box) => {
        const pen = document.createElement("canvas").getContext("2d");
        pen.font = getComputedStyle(box).font;
        return pen.measureText(box.placeholder).width > box.clientWidth - (box.type == "number" ? 32 : 16);
    }).map((box) => box.placeholder)"""
    topics.pilot(workspace)
    with open_manager(browser, site, viewport={"width": 375, "height": 700}) as manager:
        manager.rest()
        boxes = manager.page.locator("[placeholder]")
        assert boxes.count() == 5 and not boxes.evaluate_all(clipped)
        manager.page.evaluate("document.getElementById('tasks').className = 'outdated'")
        assert not manager.page.is_visible(".progress")


def work(site, name, careless=False):
    """Answer all that is open. The careful differ on reports 0 and 1, as ann1 against any other."""
    person = Person(site.server.link(name))
    while item := person.next():
        number = int(item["data"]["text"].split()[1])
        topic = "sport" if careless else ["art", "sport"][(number + (name == "ann1" and number < 2)) % 2]
        person.answer(item, topic=topic)


def assert_figures_equal_status(manager, workspace):
    manager.follow("Campaign")
    (task,) = cli("status", "-w", workspace.root, "--json").json["tasks"]
    page, done = manager.page, sum(one["done"] for one in task["annotators"])
    left = sum(one["open"] for one in task["annotators"]) + task["vacant_seats"]
    assert f"{done} of {done + left} answers" in page.inner_text(".progress")
    counts = [int(text.split()[0]) for text in page.locator(".key span:has(i)").all_inner_texts()]
    assert sorted(counts) == sorted(filter(None, task["items"].values()))
    rows = [row.split("\t")[:3] for row in page.locator(".people tbody tr").all_inner_texts()]
    shown = {name.split()[0]: (int(done), int(owed)) for name, done, owed in rows}
    assert shown == {one["annotator"]: (one["done"], one["open"]) for one in task["annotators"]}
    return task


@pytest.mark.full
def test_in_a_browser_a_manager_mends_a_pilot_and_presses_every_button(site, workspace, browser):
    topics.declare(workspace, 80, raters=3, consensus="unanimous")
    team = ["ann1", "ann2", "ann3", "hasty"]
    cli("export-labelstudio", "-w", workspace.root, "--annotators", ",".join(team), "--limit", 60)
    for name in team:
        work(site, name, careless=name == "hasty")
    with open_manager(browser, site) as manager:
        page = manager.page
        assert page.inner_text(".matters h4 >> nth=0") == "hasty needs a look"
        manager.follow("Void")
        manager.follow("Cancel")
        manager.follow("Read their answers")
        assert {text.split()[0] for text in page.locator(".own").all_inner_texts()} == {"sport"}
        manager.follow("Next", ".pages")
        manager.follow("Previous")
        assert "vacant seats 0 45" in manager.act("Void and remove", text="always sport")
        manager.act("Undo")
        manager.act("Void and remove", text="always sport")
        manager.act("Undo the void")
        manager.act("Void and remove", text="always sport")
        assert assert_figures_equal_status(manager, workspace)["vacant_seats"] == 45
        assert "hasty" not in manager.act("Fill the seats")
        for name in team:
            work(site, name)

        manager.follow("Items")
        page.select_option("[name=status]", "disputed")
        page.select_option("[name=person]", "ann1")
        page.check("[name=differ]")
        page.fill("[name=q]", "report")
        manager.follow("Show")
        assert page.inner_text("#total") == "2 items"
        page.click(".about a >> nth=0")
        manager.act("Rule like this", ".answer:has-text('ann1')")
        manager.act("Take back")
        page.check(".own-answer [value=art]")
        assert "Disclosed" in manager.act("Rule so")
        manager.follow("Next in the list")
        manager.follow("The list")
        assert page.inner_text("#total") == "1 item"
        manager.follow("Campaign")
        page.get_by_label("Adjudicator").fill("boss")
        manager.act("Send for adjudication")
        assert Person(manager.copy("#done")).next()["data"]["text"].startswith("Report 1 ")
        work(site, "boss")
        site.app.extensions["survey"].expire()
        task = assert_figures_equal_status(manager, workspace)
        assert (task["items"]["kept"], sum(task["items"].values()), task["adjudicated"]) == (60, 60, 2)
        assert topics.labels(workspace)["i0"] == ("kept", "art")

        press_the_others(manager, site, workspace)
        assert manager.offered <= manager.pressed


def press_the_others(manager, site, workspace):
    page = manager.page
    manager.open("/manager/item?task=topics&id=i5")
    assert "checks 0 1" in manager.act("Make it a check")
    manager.act("Stop using as a check")
    page.check(".own-answer [value=art]")
    assert "Known answer: art" in manager.act("Make it a check with this answer")
    manager.act("Undo")
    assert "items withdrawn 0 1" in manager.act("Withdraw")
    manager.act("Restore")
    manager.act("Send back", ".answer:has-text('ann1')")
    manager.act("Let it count")
    manager.act("Send back", ".answer:has-text('ann1')", text="Read <b>all</b> of it")
    manager.follow("Campaign")
    manager.act("Fill the seats")
    with open_page(page.context.browser, site.server.link("ann1")) as tab:
        assert "Please correct your answer: Read <b>all</b> of it" in tab.text()
        tab.submit("2")
    manager.open("/manager/item?task=topics&id=i5")
    manager.follow("Their page", ".answer:not(.uncounted):has-text('ann1')")
    manager.wait("window.labelling?.item && document.body.ariaBusy != 'true'")
    assert manager.ticks() == "01" and "ann1 had" in manager.notice and not manager.buttons()
    manager.follow("‹ The item", "#bar")
    manager.follow("Campaign")
    manager.act("Pause")
    assert topics.state(workspace).paused
    manager.act("Resume")
    page.get_by_label("Name").fill("newcomer")
    manager.act("Add a person")
    page.get_by_label("New items").fill("4")
    assert "limit of items 60 64" in manager.act("Hand out more")
    page.get_by_label("Auditor").fill("auditor")
    page.get_by_label("How many").fill("3")
    assert "open work of auditor 0 3" in manager.act("Audit")
    manager.follow("People")
    manager.follow("newcomer")
    page.click("text=Their personal link")
    assert Person(manager.copy(".standing")).next()
    assert "open work of newcomer 3 0" in manager.act("Hand over")
    manager.act("Let them come back")
    manager.follow("People")
    manager.follow("hasty")
    assert "hasty" in manager.act("Let them work on topics again", ".standing")
    assert_figures_equal_status(manager, workspace)

    line = {"name": "line", "kind": "text", "prompt": "Sum it up.", "one_sentence": True}
    cb.declare_task(workspace, "sums", show=["text"], raters=1, questions=[line])
    cli("export-labelstudio", "-w", workspace.root, "--task", "sums", "--annotators", "ann2", "--limit", 1)
    ann2 = Person(site.server.link("ann2"))
    ann2.answer(ann2.next("sums"), line=Typed("It is short. It is two sentences."))
    manager.follow("Items")
    manager.follow("sums")
    page.click(".about a")
    assert "items kept 0 1" in manager.act("Accept")
    manager.follow("ann2")
    assert "sums" in manager.act("Void their work in sums", text="a trial")
    manager.act("Let them work on sums again")
    manager.act("Void their work in topics", text="a trial")
    manager.follow("Agreement report")
    assert "voided" in page.inner_text("#report")
