"""The life of the `studio` command: its first start, its address, a kill, a full disk and a restore."""

import gc
import os
import signal
import socket
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from annotation.errors import InputError, UnfinishedError
from annotation.labelstudio import editor
from corpus_builder.campaign.assigning import assign
from corpus_builder.studio.server import app, login
from corpus_builder.studio.server.state import Server
from corpus_builder.workspace import Workspace
from tests.support.campaigns import add_ready_sentences
from tests.support.commands import cli
from tests.support.studio import Person, StudioCommand, served, wait_until


def test_a_wrong_wheel_is_refused_and_a_failed_download_names_the_way_round(tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUS_BUILDER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with zipfile.ZipFile(tmp_path / "other.whl", "w") as wheel:
        wheel.writestr("web/dist/apps/labelstudio/main.js", "alert(1)")
    with pytest.raises(InputError, match="its hash differs"):
        editor.editor_files(tmp_path / "other.whl")
    with pytest.raises(InputError, match="no such file"):
        editor.editor_files(tmp_path / "missing.whl")
    with pytest.raises(UnfinishedError, match="--editor-wheel"):
        editor.editor_files()
    assert not list(tmp_path.glob("cache/*"))


def test_no_other_server_can_take_the_port_during_the_start(workspace, no_editor, monkeypatch):
    create_app = app.create_app

    def create_beside_a_rival(state):
        with pytest.raises(OSError):
            socket.create_server(("127.0.0.1", urlsplit(state.people.access.url).port))
        return create_app(state)

    monkeypatch.setattr(app, "create_app", create_beside_a_rival)
    with served(workspace) as server:
        assert requests.get(f"{server.url}/health").ok


def test_a_connection_that_outlives_its_thread_is_dropped_without_a_traceback(workspace, monkeypatch):
    printed, frames = [], []
    monkeypatch.setattr(sys, "unraisablehook", printed.append)
    with Server(workspace, {}, print) as server:
        current = server.current

        def hold_the_caller():  # as the traceback of a caught error does
            frames.append(sys._getframe(1))
            return current()

        monkeypatch.setattr(server, "current", hold_the_caller)
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(server.workspace).result().root == workspace.root
        assert frames
        frames.clear()
        gc.collect()
    assert not printed


def test_the_address_stays_until_the_user_moves_it(workspace, no_editor, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"port {port} is in use" in cli("studio", "-w", workspace.root, "--port", port, expect=2).err
    with served(workspace, port=port) as first:
        link = first.link("ann1")
    cli("backup", "-w", workspace.root, "--output", tmp_path / "backup")
    cli("restore", tmp_path / "backup", "-w", tmp_path / "restored")
    for path in (workspace.root, tmp_path / "restored"):
        with Workspace(path) as opened, served(opened) as again:
            assert urlsplit(again.url).port == port and Person(link).arrival.ok
    with served(workspace, port=0) as moved:
        assert moved.url != first.url and "and now begin with" in moved.notes[0]


@pytest.mark.full
def test_a_kill_under_load_a_full_disk_and_a_restore_lose_nothing_that_was_saved(workspace, counted, tmp_path, table):
    names = [f"person{number}" for number in range(8)]
    add_ready_sentences(workspace, 400, candidates=2, pictures=10)
    workspace.configure({"studio.port": 0, "studio.hand_out_minutes": 0.01})
    assign(workspace, "best-match", names)
    with StudioCommand(workspace.root, ()).start() as command:
        process, people = psutil.Process(command.process.pid), {name: command.person(name) for name in names}
        listening = [each.laddr for each in process.net_connections() if each.status == "LISTEN"]
        assert listening == [("127.0.0.1", urlsplit(command.url).port)] and not process.children()
        saved = dict.fromkeys(names, 0)

        def work(name):
            with suppress(requests.RequestException):
                item = people[name].next()
                while item:
                    item = people[name].answer(item, best="none")["next"]
                    saved[name] += 1

        with ThreadPoolExecutor(len(names)) as threads:
            working = threads.map(work, names)
            wait_until(lambda: sum(saved.values()) > 60, "some answers")
            command.stop(signal.SIGKILL)
            list(working)
        assert all(len(counted(name)) - saved[name] in (0, 1) for name in names) and sum(saved.values()) < 800

        command.start()
        process, person, before = psutil.Process(command.process.pid), people[names[0]], len(counted(names[0]))
        item, room = person.next(), process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (0, room[1]))  # no file can be written
        person.answer(item, expect=503, best="none")
        assert person.next()["key"] == item["key"] and len(counted(names[0])) == before
        process.rlimit(psutil.RLIMIT_FSIZE, room)
        person.skip(person.answer(item, best="none")["next"])
        assert len(counted(names[0])) == before + 1
        wait_until(lambda: "Handed out 1 more of best-match" in command.output, "the skipped item to be handed out")

        cli("backup", "-w", workspace.root, "--output", tmp_path / "backup")
        assert command.stop(signal.SIGTERM) == 0 and "Traceback" not in command.output
        secrets = [
            command.link(names[0])[-32:],
            person.session.cookies["sessionid"],
            command.account(names[0]).password,
        ]
        assert not [secret for secret in secrets if secret in command.output]

    judgements = table(workspace.root, "judgements")
    cli("restore", tmp_path / "backup", "-w", tmp_path / "restored")
    with StudioCommand(tmp_path / "restored", ()).start():
        assert person.open(item)["status"] == "answered" and person.get(item["pictures"][0]).content[:2] == b"\xff\xd8"
    assert table(tmp_path / "restored", "judgements") == judgements


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps threads to a core")
def test_quick_requests_share_one_core_and_leave_the_others_to_slow_work(workspace, no_editor, monkeypatch):
    every, seen, holder_of = os.sched_getaffinity(0), [], login.holder_of
    monkeypatch.setattr(login, "holder_of", lambda *given: seen.append(os.sched_getaffinity(0)) or holder_of(*given))
    with served(workspace) as server:
        person = server.person("ann1")
        seen.clear()
        for _ in range(20):
            person.next()
            person.get("/work", allow_redirects=False)
    assert {len(cores) for cores in seen[::2]} == {1} and len(set(map(frozenset, seen[::2]))) == 1
    assert seen[1::2] == [every] * 20 and os.sched_getaffinity(0) == every
