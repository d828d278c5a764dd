"""Every page that an annotator can meet, in each of its states: each link, button and key does what it says."""

import pytest

import corpus_builder as cb
from corpus_builder.campaign.assigning import assign
from corpus_builder.campaign.interventions import flagged_answers, hand_over, send_back
from corpus_builder.workspace.withdrawals import withdrawn_images
from tests.protocols.tasks import add_table
from tests.support.campaigns import add_ready_sentences
from tests.support.labelling import LAPTOP, assert_five_at_one_glance, both_sizes, open_page

pytestmark = pytest.mark.full

SENTENCE = "Auto stoi: 1 or 5 Cars, a dog by a pond!"  # with keys of answers, of the flag and of its reasons
QUESTIONS = [
    {"name": "mood", "kind": "rating", "prompt": "How does it feel?", "scale": [-2, 2], "ends": ["Gloomy", "Bright"]},
    {"name": "fit", "kind": "rating", "prompt": "How well does the caption fit?", "scale": [0, 10]},
    {"name": "better", "kind": "text", "prompt": "Write a better caption."},
    {"name": "remark", "kind": "text", "prompt": "Anything else?", "required": False},
]
GUIDELINES = "# Mending captions\n\n| Step | Means |\n|---|---|\n| 0 | nothing fits |\n"


@pytest.fixture
def hand_out(workspace, studio, tmp_path):
    """Gives ann1 and ann2 this many items of the task "mend"."""

    def hand_out(count, **table):
        add_table(workspace, tmp_path, count, **table)
        cb.declare_task(workspace, "mend", show=["image", "caption"], questions=QUESTIONS, raters=2)
        (workspace.root / "guidelines").mkdir(exist_ok=True)
        (workspace.root / "guidelines/mend.md").write_text(GUIDELINES, encoding="utf-8")
        assign(workspace, "mend", ["ann1", "ann2"])

    return hand_out


def step(tab, scale, number):
    """A step of the first or the second scale."""
    return tab.page.locator(".scale").nth(scale).locator("label").nth(number + (2 if scale == 0 else 0))


def write_in_each_box(tab):
    """Adds SENTENCE to each box, where Shift+Enter and Enter are pressed too. Nothing else may change."""
    before = tab.ticks(), tab.item["key"]
    for name in ("better", "remark"):
        box, text = tab.box(name), tab.box(name).input_value()
        box.click()
        for key in ("Control+End", "Shift+Enter", "Enter"):
            tab.page.keyboard.press(key)
        tab.page.keyboard.type(SENTENCE)
        assert box.input_value().split() == f"{text} {SENTENCE}".split()
    assert (tab.ticks(), tab.item["key"]) == before


def fill_in(tab):
    step(tab, 0, 1).click()
    step(tab, 1, 7).click()
    tab.box("better").fill("A pond.")
    return {"mood": 1, "fit": 7, "better": "A pond.", "remark": ""}


def assert_takes_nothing(tab):
    """Neither a click on a box, nor typing, nor the keys that save have any effect."""

    def state():
        return tab.ticks(), tab.box("better").input_value(), sum(url.endswith("/answer") for url in tab.requests)

    before = state()
    tab.box("better").click(force=True)
    tab.page.keyboard.type(SENTENCE)
    tab.page.keyboard.press("Control+Enter")
    tab.page.keyboard.press("Control+Space")
    assert state() == before


@both_sizes
def test_new_refused_and_answered(studio, browser, hand_out, counted, size):
    hand_out(2)
    with open_page(browser, studio.link("ann1"), start=False, **size) as tab:
        page = tab.page
        tab.shows("Mending captions", "Log out", "Start")
        tab.follow("Start")
        assert "nothing fits" in tab.guidelines and [each["loaded"] for each in tab.pictures()] == [True]
        assert tab.buttons() == ["skip", "submit"] and page.inner_text("#count") == "0 done, 2 left" and tab.fits()

        # Refused by the page and then by the server. Each names its question, and the boxes stay boxes.
        tab.click("#submit")
        assert tab.notice and "How does it feel?" in page.inner_text(".prompt:has(+ * [data-problem])")
        step(tab, 0, -2).click()
        step(tab, 1, 5).click()
        tab.box("better").fill("   ")
        tab.click("#submit")
        assert "Write a better caption" in tab.notice
        tab.box("better").fill("x" * 2001)
        tab.submit(expect=422)
        page.wait_for_timeout(600)
        assert "2,000 characters" in tab.notice and page.locator("[data-problem] textarea[name=better]").is_visible()
        tab.box("better").fill("")
        write_in_each_box(tab)
        assert not counted("ann1", "mend")

        tab.reload()
        with tab.saving():
            page.click("#submit")
        first = {"mood": -2, "fit": 5, "better": SENTENCE, "remark": SENTENCE}
        assert "Saved" in page.text_content("#saved") and counted("ann1", "mend") == [first]
        assert "1" not in tab.ticks() and tab.box("better").input_value() == ""

        # Answered: it cannot be skipped, and a change counts from Update on.
        tab.click("#earlier")
        assert tab.buttons() == ["later", "onward", "submit"] and page.inner_text("#submit") == "Update" and tab.fits()
        page.keyboard.press("Control+Space")
        write_in_each_box(tab)
        page.wait_for_selector("#notice:has-text('not saved yet')")
        assert counted("ann1", "mend") == [first] and tab.fits()
        tab.submit()
        changed = first | {"better": f"{SENTENCE} {SENTENCE}", "remark": f"{SENTENCE} {SENTENCE}"}
        assert "Saved" in page.text_content("#saved") and counted("ann1", "mend") == [changed]

        tab.skip()
        tab.shows("All done", "Log out", "Change an answer")
        assert counted("ann1", "mend") == [changed] and tab.hosts() == {"127.0.0.1"}


@both_sizes
def test_each_key_gives_the_answer_that_it_stands_on_and_a_scale_keeps_to_one_row(studio, browser, hand_out, size):
    hand_out(1, caption="Item {} " + "goes on and on. " * 400)
    with open_page(browser, studio.link("ann1"), **size) as tab:
        page = tab.page
        for scale, numbers in enumerate((range(-2, 3), range(11))):
            assert len({step(tab, scale, number).bounding_box()["y"] for number in numbers}) == 1
            for number in numbers:
                key = step(tab, scale, number).locator("kbd").inner_text()
                assert step(tab, scale, number).inner_text().split()[0] == str(number)
                if key.isdigit():
                    assert int(key) == number
                tab.press(key.lower())
                assert step(tab, scale, number).locator("input").is_checked()
        assert tab.fits()
        if size is LAPTOP:
            page.evaluate("document.getElementById('scroller').scrollTop = 1e6")
            assert step(tab, 0, 0).bounding_box()["y"] > 44

        # With the focus outside the boxes, a capital is still text, and flags nothing.
        before = tab.ticks()
        for key in ("Shift+KeyA", "u", "t", "o"):
            page.keyboard.press(key)
        assert tab.box("better").input_value() == "Auto" and tab.ticks() == before

        # No key reaches the item through the guidelines, which close by their button, Esc or a click beside them.
        for close in (
            lambda: page.click("#guidelines button"),
            lambda: page.keyboard.press("Escape"),
            lambda: page.mouse.click(2, 2),
        ):
            page.click("#show-guidelines")
            page.keyboard.type("123")
            assert page.locator("#guidelines td").first.evaluate("cell => getComputedStyle(cell).paddingLeft") != "0px"
            close()
            tab.wait("!labelling.isPaused")
        assert tab.box("better").input_value() == "Auto" and tab.ticks() == before


@both_sizes
def test_skipped_changed_sent_back_withdrawn_and_logged_out(workspace, studio, browser, hand_out, counted, size):
    hand_out(3)
    with open_page(browser, studio.link("ann1"), **size) as tab:
        page, item_id = tab.page, f"i{tab.data['caption'].split()[1]}"

        # Skipped, and answered after all.
        with tab.saving():
            page.click("#skip")
        assert "Skipped" in page.text_content("#saved")
        tab.follow("Your work")
        tab.follow("Change an answer")
        tab.follow("Skipped")
        assert tab.buttons() == ["later", "onward", "skip", "submit"] and tab.fits()
        write_in_each_box(tab)
        page.wait_for_selector("#discard")
        assert tab.fits()
        tab.click("#discard")
        answer = fill_in(tab)
        tab.submit()
        assert counted("ann1", "mend") == [answer]

        # A change that is left is said not to count, waits there, and can be undone.
        tab.click("#earlier")
        answered = page.url
        step(tab, 1, 3).click()
        tab.click("#later")
        assert "earlier answer counts" in tab.notice and counted("ann1", "mend") == [answer]
        tab.click("#earlier")
        assert step(tab, 1, 3).locator("input").is_checked()
        tab.click("#discard")
        assert step(tab, 1, 7).locator("input").is_checked()

        # Sent back under the open page. The old copy is closed, and the new one has the texts and the reason.
        send_back(workspace, flagged_answers(workspace, "mend", items=[item_id]), note="Name the animal")
        assign(workspace, "mend", ["ann1", "ann2"])
        tab.submit("2", expect=409)
        assert "sent back" in tab.notice and tab.buttons() == ["later", "onward"]
        assert_takes_nothing(tab)
        tab.click("#onward")
        while "Name the animal" not in tab.text():
            tab.skip()
        write_in_each_box(tab)
        step(tab, 1, 7).click()
        tab.submit("1")
        answer |= {"better": f"A pond. {SENTENCE}", "remark": SENTENCE}
        assert counted("ann1", "mend") == [answer]

    with open_page(browser, studio.link("ann2"), **size) as tab:
        page = tab.page
        tab.open(answered)
        tab.shows("not part of your work", "Your work")
        tab.follow("Your work")
        tab.follow("Start")

        # Logged out in another tab. What was entered here is not saved, now or after the next login.
        fill_in(tab)
        page.context.request.post(f"{studio.url}/logout")
        tab.submit(expect=401)
        assert "logged out" in tab.notice and not tab.buttons()
        assert_takes_nothing(tab)
        tab.follow("Your work")
        for password, told in (("a wrong one", "is wrong"), (studio.account("ann2").password, "Mending captions")):
            page.fill("#email", studio.account("ann2").login)
            page.fill("#password", password)
            with page.expect_navigation():
                page.click("button")
            assert told in page.inner_text("main") and tab.fits()
        tab.follow("Start")
        assert not counted("ann2", "mend")

        # Withdrawn under the open page.
        fill_in(tab)
        hand_over(workspace, "ann2")
        tab.submit(expect=409)
        assert "withdrawn" in tab.notice and tab.buttons() == ["onward"] and not counted("ann2", "mend")
        assert_takes_nothing(tab)
        tab.follow("Continue")
        tab.follow("Log out")
        tab.open("/work")
        tab.shows("personal link", "Log in")


def look_again(tab):
    """As when its person comes back to the tab, which then asks at once what has become of its item."""
    with tab.page.expect_response("**/state"):
        tab.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


@both_sizes
def test_a_flag_protects_others_at_once_and_costs_them_nothing(workspace, studio, browser, hand_out, counted, size):
    hand_out(1)
    other = studio.person("ann2")
    theirs = other.next()
    with open_page(browser, studio.link("ann1"), **size) as tab:
        page, answer = tab.page, fill_in(tab)
        other.draft(theirs, flag=theirs["data"]["flags"][0]["value"])
        look_again(tab)
        page.wait_for_selector("#notice:has-text('reported a picture')")
        assert tab.buttons() == ["onward"] and not page.locator(".picture img").is_visible()
        other.draft(theirs)
        look_again(tab)
        page.wait_for_selector("#submit")
        tab.submit()
        assert counted("ann1", "mend") == [answer]

    with open_page(browser, studio.link("ann2"), **size) as tab:
        page = tab.page
        page.click(".flags label")
        assert "blur" in page.locator(".picture img").evaluate("image => getComputedStyle(image).filter")
        tab.click("#submit")
        assert "Say why" in tab.notice
        for reason in page.locator(".reason label").all():
            reason.click()
        with tab.saving():  # with no answer
            page.click("#submit")
        assert len(withdrawn_images(workspace)) == 1
        tab.follow("Change an answer")
        tab.follow("Skipped")
        page.click(".flags label")
        tab.skip()
        assert not withdrawn_images(workspace)


def test_an_answer_waits_on_the_page_while_the_server_is_away(studio, browser, hand_out, counted):
    hand_out(2)
    with open_page(browser, studio.link("ann1")) as tab:
        answer = fill_in(tab)
        tab.page.context.set_offline(True)
        tab.page.click("#submit")
        tab.page.wait_for_selector("#notice:has-text('Keep this page open')")
        assert not tab.page.text_content("#saved") and not counted("ann1", "mend")
        with tab.saving():
            tab.page.context.set_offline(False)
        assert "Saved" in tab.page.text_content("#saved") and counted("ann1", "mend") == [answer]


@both_sizes
def test_the_home_page_leads_to_each_task_and_to_every_earlier_answer(workspace, studio, browser, hand_out, size):
    add_ready_sentences(workspace, 52, candidates=2, pictures=4)
    assign(workspace, "best-match", ["ann1", "ann2"])
    hand_out(1)
    ann1, sentences = studio.person("ann1"), []
    for _ in range(51):
        sentences.append((item := ann1.next("best-match"))["data"]["sentence"])
        ann1.answer(item, best="none")
    with open_page(browser, studio.link("ann1"), start=False, **size) as tab:
        page = tab.page
        with page.expect_navigation():
            page.locator(".task", has_text="Mending").get_by_text("Switch to this task").click()
        tab.rest()
        assert tab.item["task"] == "mend"
        tab.follow("Your work")
        tab.follow("Change an answer")
        assert page.locator(".entries a").count() == 50 and tab.fits()
        tab.follow("Earlier")
        tab.follow("Later")
        tab.follow("Your work")
        tab.follow("Change an answer")
        tab.follow("Earlier")
        tab.follow(sentences[0][:40])
        tab.click("#later")
        assert tab.data["sentence"] == sentences[1]
        tab.click("#onward")
        assert tab.item["status"] == "new"


def test_the_keys_of_the_best_match_page(workspace, studio, browser, counted):
    add_ready_sentences(workspace, 2)
    assign(workspace, "best-match", ["ann1", "ann2"])
    with open_page(browser, studio.link("ann1")) as tab:
        assert_five_at_one_glance(tab)
        tab.wait("arg.every(path => performance.getEntriesByName(origin + path).length)", tab.item["ahead"])
        options = [option["value"] for option in tab.data["options"]]
        tab.press("0", "1", "2", "3", "4", "4", "5", "z")
        assert tab.pictures()[4]["width"] > 1200
        tab.press("z", *(f"Shift+Key{letter}" for letter in "ABCDE"), "d", "p", "b")
        tab.submit(expect=422)
        assert "flagged the image that you chose" in tab.notice
        tab.submit(*(f"Shift+Key{letter}" for letter in "BCDE"))
        assert counted("ann1") == [{"best": options[4]}] and withdrawn_images(workspace) == {options[0]}


def test_the_managers_preview_can_be_answered_and_saves_nothing(workspace, studio, browser, hand_out, counted):
    hand_out(2)
    with open_page(browser, cb.studio.preview(workspace, "mend").url, start=False) as tab:
        tab.page.fill("#email", studio.account("manager").login)
        tab.page.fill("#password", studio.account("manager").password)
        with tab.page.expect_navigation():
            tab.page.keyboard.press("Enter")
        tab.rest()
        fill_in(tab)
        tab.submit()
        assert "not saved" in tab.page.text_content("#saved")
        tab.click("#earlier")
        tab.skip()
        assert tab.item["key"] == "2" and not len(cb.read_table(workspace, "judgements"))
