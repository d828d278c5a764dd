"""The manager at the pages of the workspace's own server, with or without a browser."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup

from corpus_builder.studio.server import app, figures
from tests.support.labelling import LAPTOP, Labelling
from tests.support.studio import served, wait_until


@pytest.fixture
def site(workspace, request, monkeypatch):
    """A running server, its application, and a client that is logged in as the manager."""
    if not request.node.get_closest_marker("full"):
        request.getfixturevalue("no_editor")
    made, create = [], app.create_app
    monkeypatch.setattr(app, "create_app", lambda state: made.append(create(state)) or made[0])
    with served(workspace, annotators=()) as server:
        manager, session = made[0].test_client(), server.access.manager.key("session")
        manager.set_cookie("sessionid", session)
        yield SimpleNamespace(server=server, app=made[0], session=session, manager=manager)


@pytest.fixture
def in_this_process(monkeypatch):
    """Spares the figures the start of a process, and their rest."""

    def run(job, root):
        with figures.Workspace(root) as opened:
            return job(opened)

    monkeypatch.setattr(figures, "_in_own_process", run)
    monkeypatch.setattr(figures, "_REST", 0)


def soup(response, expect=200):
    assert response.status_code == expect, response.text
    return BeautifulSoup(response.text, "html.parser")


def ready(site, path="/manager/"):
    """A page, once it has its figures."""
    site.manager.get(path)

    def renewed():
        page = soup(site.manager.get(path, headers={"X-Renewal": "1"}))
        return not page.select("[data-waiting]") and page

    return wait_until(renewed, "figures")


def confirmation(site, action, **fields):
    """The form that would confirm an action."""
    form = soup(site.manager.get(f"/manager/actions/{action}", query_string=fields)).select_one("form[method=post]")
    return {field["name"]: field.get("value", "A reason") for field in form.select("input")}


def act(site, action, **fields):
    """Take an action, and return what the next page says of it."""
    sent = confirmation(site, action, **fields)
    return soup(site.manager.post(f"/manager/actions/{action}", data=sent, follow_redirects=True)).find(id="done")


class Manager(Labelling):
    """Keeps count of the buttons that the pages have `offered`, and of those that were `pressed`."""

    def __init__(self, page):
        super().__init__(page)
        self.offered, self.pressed = set(), set()

    def rest(self):
        """Wait for the figures, and check that the page fits the screen."""
        self.wait("document.readyState == 'complete' && !document.querySelector('[data-waiting]')")
        self.offered.update(self.page.locator("main.manager button:not(.picture, .large)").all_text_contents())
        assert self.fits(), self.page.url

    def follow(self, label, within="main"):
        """Press the first link or button with just this label, which leads to another page."""
        controls = self.page.locator(within).locator("a, button")
        self.page.evaluate("sessionStorage.removeItem('pressed')")  # a script is quicker than a double click
        with self.page.expect_navigation():
            controls.filter(has=self.page.get_by_text(label, exact=True)).or_(
                controls.and_(self.page.get_by_text(label, exact=True))
            ).first.click()
        self.pressed.add(label)
        self.rest()

    def act(self, label, within="main", text=None):
        """Press an action's button and confirm it. What it then did must be what it had said, which is returned."""
        self.follow(label, within)
        said = self.page.locator(".changes tr").all_inner_texts()
        if text:
            self.page.fill("[name=text]", text)
        self.follow("Confirm")
        assert set(self.page.locator("#done .changes tr").all_inner_texts()) >= set(said)
        return " ".join(self.page.inner_text("#done").split())

    def copy(self, within):
        self.page.locator(within).get_by_role("button", name="Copy").click()
        self.page.wait_for_selector("text=Copied")
        self.pressed.add("Copy")
        return self.page.evaluate("navigator.clipboard.readText()")


@contextmanager
def open_manager(browser, site, **options):
    """The campaign's page. No page may have a script error."""
    with browser.new_context(**{**LAPTOP, **options}, permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(60_000)
        context.add_cookies([{"name": "sessionid", "value": site.session, "url": site.server.url}])
        manager = Manager(context.new_page())
        manager.open(site.server.url)
        yield manager
        assert not manager.errors
