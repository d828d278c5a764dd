"""What goes wrong in real campaigns, on a stock Label Studio, and the judgement table that each ends with."""

import subprocess
import sys
import threading
from collections import Counter
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from corpus_builder import studio as library
from corpus_builder.campaign.assigning import assign
from corpus_builder.studio.projects import fetching
from tests.support.campaigns import add_ready_sentences, open_tasks
from tests.support.commands import cli
from tests.support.label_studio import links_in, project_of, wait_until
from tests.support.next_steps import follow

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("label-studio")]


def option(task, index=0):
    return task["data"]["options"][index]["value"]


class Campaign:
    """Six items, each sent to ann1 and ann2. `tasks` are ann1's."""

    def __init__(self, label_studio, workspace, table):
        self.workspace, self.url, self._table = workspace, label_studio.url, table
        self.ann1, self.ann3, self.colleague = map(label_studio.people.get, ("ann1", "ann3", "ann2"))
        add_ready_sentences(workspace, 6, candidates=2)
        self.links = links_in(self.run("export-labelstudio", "--annotators", "ann1,ann2").out)
        self.tasks = self.ann1.tasks(self.links["ann1"])

    def run(self, command, *options):
        return cli(command, "-w", self.workspace.root, "--url", self.url, *options)

    def votes(self):
        """Import, and return the judgement table."""
        self.imported = self.run("import-labelstudio")
        rows = self._table(self.workspace.root, "judgements")
        return sorted((row["annotator"], row["item_id"], row["answer"]) for row in rows)

    def history(self, task):
        rows = self._table(self.workspace.root, "judgements", "--history")
        return [row["state"] for row in rows if row["assignment_id"] == task["data"]["assignment_id"]]

    def handed_to_ann3(self):
        links = links_in(self.run("export-labelstudio", "--annotators", "ann1,ann2,ann3").out)
        return self.ann3.tasks(links["ann3"]) if "ann3" in links else []


def vote(task, index=0):
    return task["data"]["annotator"], task["data"]["item_id"], option(task, index)


@pytest.fixture
def campaign(label_studio, workspace, table, monkeypatch):
    monkeypatch.setattr(fetching, "OVERLAP", timedelta(0))  # so that later imports take the incremental path
    return Campaign(label_studio, workspace, table)


def test_a_skip_is_no_vote_and_goes_to_somebody_else(campaign):
    task = campaign.tasks[0]
    campaign.ann1.answer(task)
    assert campaign.votes() == [] and campaign.history(task) == ["skipped"]
    (again,) = campaign.handed_to_ann3()
    campaign.ann3.answer(again, best=option(again))
    assert campaign.votes() == [("ann3", task["data"]["item_id"], option(again))]


def test_an_edit_replaces_the_vote_and_keeps_its_history(campaign):
    annotations = [campaign.ann1.answer(task, best=option(task)) for task in campaign.tasks]
    first, *others = campaign.tasks
    assert library.fetch(campaign.workspace, url=campaign.url).result.new == 6
    # The server's clock has whole seconds, so the last answers may be read once more before it moves on.
    wait_until(lambda: not library.fetch(campaign.workspace, url=campaign.url).result.unchanged, "a quiet import")

    campaign.ann1.update(annotations[0], best=option(first, 1))
    assert campaign.votes() == sorted([vote(first, 1), *map(vote, others)])
    assert "0 new answers, 1 edited, 0 already imported" in campaign.imported.out  # only that task was fetched
    assert campaign.history(first) == ["superseded", "current"]


def test_of_two_answers_the_first_counts(campaign):
    task = campaign.tasks[0]
    campaign.ann1.answer(task, best=option(task))
    campaign.ann1.answer(task, best=option(task, 1))
    assert campaign.votes() == [vote(task)] and campaign.history(task) == ["current", "double"]
    assert campaign.handed_to_ann3() == []


def test_an_overwrite_keeps_the_imported_answer_or_frees_the_item(campaign):
    saved, lost = campaign.tasks[:2]
    earlier = campaign.ann1.answer(saved, best=option(saved))
    campaign.votes()
    later = campaign.ann1.answer(lost, best=option(lost))
    for annotation in (earlier, later):
        campaign.colleague.update(annotation, best="none")

    assert campaign.votes() == [vote(saved)]
    assert (campaign.history(saved), campaign.history(lost)) == (["current", "overwritten"], ["overwritten"])
    assert [task["data"]["item_id"] for task in campaign.handed_to_ann3()] == [lost["data"]["item_id"]]


def test_drafts_and_answers_by_other_accounts_are_listed_and_not_counted(campaign):
    foreign, drafted = campaign.tasks[:2]
    campaign.colleague.answer(foreign, best="none")
    campaign.ann1.draft(drafted, best="none")
    assert campaign.votes() == []
    assert (campaign.history(foreign), campaign.history(drafted)) == (["foreign"], ["draft"])
    assert "1 draft, 1 foreign" in campaign.imported.out


def test_a_deleted_project_loses_nothing_imported_and_its_open_work_comes_back(campaign):
    saved, lost = campaign.tasks[:2]
    campaign.ann1.answer(saved, best=option(saved))
    campaign.votes()
    campaign.ann1.answer(lost, best=option(lost))
    campaign.colleague.call("DELETE", f"/api/projects/{project_of(campaign.links['ann1'])}/")

    assert campaign.votes() == [vote(saved)]
    assert "ann1: best-match-001 was deleted" in campaign.imported.err
    links = links_in(follow(campaign.imported, TASK="best-match").out)
    assert links["ann1"] != campaign.links["ann1"] and links["ann2"] == campaign.links["ann2"]
    rest = campaign.ann1.tasks(links["ann1"])
    assert [task["data"] for task in rest] == [task["data"] for task in campaign.tasks[1:]]
    for task in rest:
        campaign.ann1.answer(task, best=option(task))
    assert campaign.votes() == sorted(map(vote, campaign.tasks)) and "deleted" not in campaign.imported.err


def test_a_renamed_project_is_still_found_and_its_deleted_tasks_come_back(campaign):
    campaign.colleague.call(
        "PATCH", f"/api/projects/{project_of(campaign.links['ann1'])}/", title="Mine", description=""
    )
    campaign.colleague.call("DELETE", f"/api/tasks/{campaign.tasks[-1]['id']}/")
    assert "Tasks were deleted" in campaign.run("import-labelstudio").err
    again = campaign.run("export-labelstudio")
    assert "Sent 1 new" in again.out and links_in(again.out) == campaign.links
    assert [task["data"] for task in campaign.ann1.tasks(campaign.links["ann1"])] == [t["data"] for t in campaign.tasks]


def test_handed_over_work_leaves_the_queue_but_an_answer_stays(campaign):
    answered = campaign.tasks[0]
    campaign.ann1.answer(answered, best=option(answered))  # not imported yet
    cli("hand-over", "ann1", "-w", campaign.workspace.root)
    campaign.handed_to_ann3()
    assert [task["id"] for task in campaign.ann1.tasks(campaign.links["ann1"])] == [answered["id"]]


class Relay(BaseHTTPRequestHandler):
    """Passes requests on to the server. The `trap`, (path ending, count), kills the client at that POST."""

    def relay(self):
        state = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: self.headers.get(name) for name in ("Authorization", "Content-Type")}

        def pass_on():
            return requests.request(self.command, state.upstream + self.path, data=body, headers=headers)

        if state.trap and self.command == "POST" and self.path.endswith(state.trap[0]):
            state.trap[1] -= 1
            if not state.trap[1]:
                state.trap, state.held = None, pass_on
                state.victim.kill()
                return
        reply = pass_on()
        self.send_response(reply.status_code)
        self.send_header("Content-Type", reply.headers.get("Content-Type", ""))
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def relay(label_studio):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.upstream, server.trap, server.url = label_studio.url, None, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


IN_SMALL_CHUNKS = (
    "from corpus_builder.studio.projects import sending; sending.CHUNK = 4\n"
    "from corpus_builder.cli.main import run; run()"
)


def test_kills_during_export_never_double_a_task(label_studio, relay, workspace, table):
    add_ready_sentences(workspace, 10, candidates=2)
    assign(workspace, "best-match", ["ann1", "ann2"])
    owed = Counter(data["assignment_id"] for data in open_tasks(workspace))
    where = ("-w", str(workspace.root), "--url", relay.url)
    manager = label_studio.people["manager"]
    projects_before = manager.call("GET", "/api/projects/")["count"]

    def kill_export_at(ending, count):
        """Returns the request that the killed export had sent, for the server to act on now or later."""
        relay.trap = [ending, count]
        relay.victim = subprocess.Popen([sys.executable, "-c", IN_SMALL_CHUNKS, "export-labelstudio", *where])
        assert relay.victim.wait() and relay.trap is None
        return relay.held

    assert kill_export_at("/api/projects/", 1)().ok  # a project whose id it never learnt
    assert kill_export_at("/import", 2)().ok  # a chunk that it never saw confirmed
    late_chunk = kill_export_at("/import", 2)
    links = links_in(cli("export-labelstudio", *where).out)

    def on_server():
        return [task for link in links.values() for task in manager.tasks(link)]

    assert Counter(task["data"]["assignment_id"] for task in on_server()) == owed
    assert manager.call("GET", "/api/projects/")["count"] == projects_before + 3  # with the one for pictures
    assert late_chunk().ok and len(on_server()) == 24  # even a chunk that lands after the next export has ended
    cli("import-labelstudio", *where)
    tasks = on_server()
    assert Counter(task["data"]["assignment_id"] for task in tasks) == owed
    assert "Sent 0 new" in cli("export-labelstudio", *where).out

    for task in tasks:
        label_studio.people[task["data"]["annotator"]].answer(task, best=option(task))
    cli("import-labelstudio", *where)
    rows = table(workspace.root, "judgements", "--history")
    assert sorted((row["annotator"], row["item_id"], row["answer"]) for row in rows) == sorted(map(vote, tasks))
