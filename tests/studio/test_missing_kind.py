"""The workspace's own server, while the package with a task's kind of question is not installed."""

import pytest

import corpus_builder as cb
from tests.protocols.test_toy_kind import Word
from tests.support.managing import ready
from tests.support.studio import Person, Typed
from tests.support.verifying import first_try, start, verify, write

pytestmark = pytest.mark.usefixtures("in_this_process")


@pytest.fixture
def abandoned(workspace, plugins):
    """Such a task, with work that was verified and work that was sent back, and another task of ann1's."""
    plugins.install(Word)
    start(workspace, {"name": "phrase", "kind": "word"})
    write(workspace, first_try)
    verify(workspace)
    cb.declare_task(workspace, "other", show=["text"], questions=[{"name": "note", "kind": "text"}], raters=1)
    cb.assign(workspace, "other", ["ann1"])
    plugins.remove()


def test_an_annotator_does_their_other_work(abandoned, site):
    person, tasks = Person(site.server.link("ann1")), []
    while item := person.next():
        tasks.append(item["task"])
        person.answer(item, note=Typed("Fine"))
    assert tasks == ["other"] * 3 and person.get("/").ok and person.get("/answers").ok


def test_the_managers_pages_open(abandoned, site):
    assert "its kind of question 'word'" in ready(site).text
    for path in ("report", "items?task=write", "item?task=write&id=a", "items?task=verify", "people", "people/ann1"):
        assert ready(site, f"/manager/{path}").select("main")
