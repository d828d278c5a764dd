"""What the manager's pages and an author's home page say of work that another task verifies."""

import pytest
from bs4 import BeautifulSoup

import corpus_builder as cb
from corpus_builder.campaign.assigning import hand_out_owed
from tests.support.campaigns import open_tasks
from tests.support.managing import ready, soup
from tests.support.studio import Person, Typed
from tests.support.verifying import start, to_each_end

pytestmark = pytest.mark.usefixtures("in_this_process")


def words(tag):
    return " ".join(tag.text.split())


def test_the_manager_sees_each_items_verdict_and_gets_to_it(site, workspace):
    def get(link):
        return soup(site.manager.get(link["href"]))

    to_each_end(workspace)
    sections = {one.h2.bdi.text: one for one in ready(site).select("#tasks section")}
    assert "50%yield: 1 accepted of 2 judged" in words(sections["write"])
    assert "read the agreement of verify" in words(sections["write"])
    assert [words(link) for link in sections["verify"].select(".key a")] == ["1 accepted", "1 rejected", "1 disputed"]
    assert all(len(get(link).select(".row")) == 1 for link in sections["verify"].select(".key a"))
    ends = [("a", "accepted", "accepted"), ("b", "rejected", "rejected"), ("c", "awaiting a verdict", "disputed")]
    for link, (item, end, verdict) in zip(sections["write"].select(".key a"), ends, strict=True):
        listing = get(link)
        (row,) = listing.select(".row")
        assert words(link) == f"1 {end}" and words(row.select_one(".note")).startswith(f"{item} {end}")
        assert listing.select("[name=status] [selected]")[-1].text == end
        page = get(row.select_one(".about a"))
        label = page.select_one(".answer.label")
        assert bool(page.select(".own-answer [checked]")) == (item == "a")
        assert label.select_one(".badge").text == end and ("Make it a check" in label.text) == (item == "a")
        assert words(label.select_one(".related")) == f"Verdict, in verify: {verdict}"
        judged = get(label.select_one(".related a"))
        assert judged.select_one(".answer.label .badge").text == verdict
        assert get(judged.select_one(".related a")).h1.bdi.text == item


def home(person):
    return BeautifulSoup(person.get("/").text, "html.parser")


@pytest.mark.parametrize("last", ["correct", "wrong"])
def test_an_author_is_done_only_when_nothing_can_come_back(site, workspace, last):
    def says():
        return home(author).select_one(".verdict").text.partition(".")[0]

    def judge(**answers):
        cb.assign(workspace, "verify", ["ann2"])
        assert says() == "Done for now"
        verifier = Person(site.server.link("ann2"))
        verifier.answer(verifier.next(), **answers)

    start(workspace, raters=1, send_back=2)
    cb.assign(workspace, "write", ["ann1"], limit=1)
    author = Person(site.server.link("ann1"))
    item = open_tasks(workspace, "write")[0]["item_id"]
    author.answer(author.next(), phrase=Typed("first"))
    assert says() == "Done for now"
    judge(verdict="wrong", why=Typed("Vague"))
    assert says() == "Done for now"
    hand_out_owed(workspace)
    author.answer(author.next(), phrase=Typed("second"))
    assert says() == "Done for now"
    if last == "correct":
        judge(verdict="correct")
    else:  # the last try cannot come back, whatever its verdict
        judge(verdict="wrong", why=Typed("Still vague"))
        hand_out_owed(workspace)
        author.answer(author.next(), phrase=Typed("third"))
    assert says() == "All done"
    page = soup(site.manager.get("/manager/item?task=write&id=" + item))
    assert "Verdict on an earlier answer, in verify: rejected" in words(page)


def test_only_a_task_that_would_not_come_next_can_be_done_first(site, workspace):
    start(workspace)
    cb.declare_task(workspace, "other", show=["text"], questions=[{"name": "note", "kind": "text"}], raters=1)
    for task in ("write", "other"):
        cb.assign(workspace, task, ["ann1"])
    person = Person(site.server.link("ann1"))
    (link,) = home(person).find_all("a", string="Switch to this task")
    assert (person.next()["task"], link["href"]) == ("other", "/work?task=write")
