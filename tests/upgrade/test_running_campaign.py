"""A campaign that the server of version 0.2.0 left when it was killed goes on. `record.py` tells what it holds."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from corpus_builder.studio.access import Account
from corpus_builder.workspace import Workspace
from tests.support.commands import cli
from tests.support.crowds import DONE, truth
from tests.support.label_studio import free_port
from tests.support.studio import Person, log_in, result_of, served
from tests.support.workspaces import files_holding, unpack

pytestmark = pytest.mark.usefixtures("no_editor")

OLD_DATABASE = "studio/label_studio.sqlite3"
TABLES = {"judgements": ["--history"], "assignments": [], "flags": []}


class Campaign:
    """An archive's content. `known` is what its recording noted."""

    def __init__(self, archive, folder, table):
        unpack(Path(__file__).with_name(archive), folder)
        self.folder, self.path, self._table = folder, folder / "workspace", table
        self.known = json.loads((folder / "expected.json").read_text(encoding="utf-8"))

    def start_and_stop(self):
        """Returns what the server told the manager."""
        with Workspace(self.path) as workspace, served(workspace) as server:
            return "\n".join(server.notes)

    def assert_nothing_is_lost(self):
        """The tables are those that the earlier version ends with, when it is started again itself."""
        for name, options in TABLES.items():
            expected = self.known["tables"][name]
            found = [{column: row[column] for column in expected[0]} for row in self._table(self.path, name, *options)]
            assert sorted(map(str, found)) == sorted(map(str, expected))

    def counting(self, name):
        return [row["answer"] for row in self._table(self.path, "judgements") if row["annotator"] == name]


@pytest.fixture
def campaign(tmp_path, table):
    return Campaign("served.tar.xz", tmp_path, table)


def at(server, link):
    """The test's server cannot count on the recorded port being free."""
    return link.replace(urlsplit(link).netloc, urlsplit(server.url).netloc)


def choice_in(result):
    return result[0]["value"]["choices"][0]


def test_links_passwords_sessions_drafts_and_earlier_answers_go_on(campaign):
    known = campaign.known
    with Workspace(campaign.path) as workspace, served(workspace) as server:
        campaign.assert_nothing_is_lost()
        assert len(known["tables"]["judgements"]) == len(known["before"]) + 8  # which only the old database held
        assert all(log_in(server.url, Account(**account)).logged_in for account in known["accounts"].values())
        session = requests.Session()
        session.cookies.update(known["cookies"])
        ann1 = Person(at(server, known["projects"]["ann1"]), session)  # a page that was left open
        assert ann1.arrival.ok

        item = ann1.next()
        assert (item["data"]["sentence"], item["status"]) == (known["drafted"]["sentence"], "new")
        assert item["draft"] == result_of(best=known["drafted"]["best"])
        ann1.answer(item, best=choice_in(item["draft"]))
        earlier = [ann1.open(item)]
        while earlier[-1]["earlier"]:
            earlier.append(ann1.open(earlier[-1]["earlier"]))
        assert [each["status"] for each in earlier] == ["answered", "answered", "skipped", *["answered"] * 3]
        assert choice_in(earlier[-1]["result"]) == known["edited"]["best"]
        ann1.answer(earlier[-1], best="none")
        assert known["edited"]["best"] not in campaign.counting("ann1") and len(campaign.counting("ann1")) == 5

        ann2 = Person(at(server, known["links"]["ann2"]))
        while item := ann2.next():
            ann2.answer(item, best="none")
        assert (
            len(campaign.counting("ann2")) == 4
        )  # of six: the manager answered one, and ann1 flagged another's picture

        finished, working, training = (Person(at(server, link)) for link in known["participants"].values())
        assert DONE in finished.arrival.text and DONE not in working.arrival.text
        for participant, left in ((working, 1), (training, 4)):
            answered = 0
            while participant.get("/study").ok and (item := participant.next()):
                participant.answer(item, topic=truth(item["data"]["caption"]))
                answered += 1
            assert answered == left and DONE in participant.get("/study").text


def test_it_is_done_once_and_the_old_database_can_then_go(campaign):
    before = (campaign.path / OLD_DATABASE).read_bytes()
    told = campaign.start_and_stop()
    assert "4 new answers, 1 edited" in told and "Drafts kept: 1." in told and "You may delete it" in told
    assert (campaign.path / OLD_DATABASE).read_bytes() == before
    for file in campaign.path.glob(f"{OLD_DATABASE}*"):
        file.unlink()
    assert "answers" not in campaign.start_and_stop()
    campaign.assert_nothing_is_lost()
    cli("backup", "-w", campaign.path, "--output", campaign.folder / "backup")  # over one that holds the old database


def test_a_person_is_erased_once_the_old_server_s_answers_are_taken_up(campaign):
    assert "Start `corpus-builder studio` once" in cli("erase", "ann1", "--yes", "-w", campaign.path, expect=2).err
    campaign.start_and_stop()
    others = campaign.counting("ann2")
    out = cli("erase", "ann1", "--yes", "-w", campaign.path).out
    left = {
        "corpus.toml",
        ".corpus.toml.copy",
        "project-9.json",
    }  # an example in a comment; another workspace's answers
    assert files_holding(campaign.path, "ann1").keys() == left and all(name in out for name in left)
    assert campaign.counting("ann2") == others


def test_an_import_takes_the_answers_up_too_and_so_does_a_restored_backup(campaign):
    campaign.path = campaign.folder / "restored"
    cli("restore", campaign.folder / "backup", "-w", campaign.path)
    assert "`studio` takes them up" in cli("status", "-w", campaign.path).out
    assert "4 new answers" in cli("import-labelstudio", "-w", campaign.path).out
    campaign.assert_nothing_is_lost()
    assert "`studio` takes them up" not in cli("status", "-w", campaign.path).out


def test_answers_to_another_workspace_s_projects_become_its_import(campaign, table):
    assert "not this workspace's (1)" in campaign.start_and_stop()
    cli("import-labelstudio", "-w", campaign.folder / "other", campaign.path / "studio/other-answers")
    rows = table(campaign.folder / "other", "judgements")
    assert [(row["annotator"], row["answer"]) for row in rows] == [("ann1", "none")]


KILLED_AT_A_COMMIT = """
import os, sqlite3, sys
from corpus_builder import Workspace, studio

def watch(statement):
    commits.extend([statement] if statement.upper().startswith("COMMIT") else [])
    if len(commits) == int(sys.argv[2]):
        os.kill(os.getpid(), 9)

def connect(*arguments, real=sqlite3.connect, **options):
    db = real(*arguments, **options)
    db.set_trace_callback(watch)
    return db

commits, sqlite3.connect = [], connect
studio.fetch(Workspace(sys.argv[1]))
"""


@pytest.mark.full
def test_a_kill_before_any_commit_loses_and_doubles_nothing(campaign):
    Workspace(campaign.path).close()
    shutil.copytree(campaign.path, untouched := campaign.folder / "untouched")
    for commit in range(1, 50):
        shutil.rmtree(campaign.path)
        shutil.copytree(untouched, campaign.path)
        status = subprocess.run([sys.executable, "-c", KILLED_AT_A_COMMIT, campaign.path, str(commit)]).returncode
        with Workspace(campaign.path) as workspace, served(workspace) as server:
            item = server.person("ann1").next()
        assert choice_in(item["draft"]) == campaign.known["drafted"]["best"]
        campaign.assert_nothing_is_lost()
        if status != -9:
            break
    assert status == 0 and commit > 2


def lose(file):
    for each in file.parent.glob(f"{file.name}*"):
        each.unlink()


def overwrite(file):
    lose(file)
    file.write_bytes(b"not a database" * 100)


def empty(file):
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("DELETE FROM project")


@pytest.mark.parametrize(
    ("spoil", "cause"), [(lose, "is missing"), (overwrite, "not a database"), (empty, "none of this workspace's")]
)
def test_nothing_starts_without_the_old_database(campaign, spoil, cause):
    spoil(campaign.path / OLD_DATABASE)
    message = cli("studio", "-w", campaign.path, expect=1).err
    assert cause in message and "--without-old-answers" in message

    shutil.copy(campaign.folder / "backup/state" / OLD_DATABASE, campaign.path / OLD_DATABASE)
    campaign.start_and_stop()
    campaign.assert_nothing_is_lost()


def test_nothing_starts_while_postgresql_cannot_be_read(campaign):
    address = f"postgresql://studio@127.0.0.1:{free_port()}/studio"
    with Workspace(campaign.path) as workspace:
        workspace.configure({"studio.postgresql": address})
    message = cli("studio", "-w", campaign.path, expect=1).err
    assert address in message and "PGPASSWORD" in message
    assert "`studio` takes them up" in cli("status", "-w", campaign.path).out


def test_a_database_that_is_lost_for_good_can_be_given_up(campaign):
    lose(campaign.path / OLD_DATABASE)
    assert "has lost it" in cli("backup", "-w", campaign.path, "--output", campaign.folder / "backup", expect=2).err
    cli("studio", "-w", campaign.path, "--without-old-answers", "--links")
    with Workspace(campaign.path) as workspace, served(workspace) as server:
        assert server.person("ann1").next()["left"] == 4
