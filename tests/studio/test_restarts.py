"""The life of the server that `studio` runs, from its start to a restored backup."""

import shutil
import signal
import socket
from urllib.parse import urlsplit

import pytest

from corpus_builder.workspace import Workspace
from tests.support.campaigns import add_ready_sentences
from tests.support.commands import cli
from tests.support.studio import StudioCommand, links_in, wait_until

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("studio")]


@pytest.fixture
def own(_studio_command):
    """Makes `studio` commands for other workspaces, in place of the session's."""
    _studio_command.stop()
    commands = []
    yield lambda path: commands.append(StudioCommand(path)) or commands[-1]
    for command in commands:
        command.stop()


def test_answers_survive_a_kill_a_restart_a_stop_and_a_restore(own, tmp_path, table):
    path = tmp_path / "first"
    with Workspace(path, create=True) as workspace, socket.create_server(("127.0.0.1", 0)) as busy:
        add_ready_sentences(workspace, 3, candidates=1)
        port = busy.getsockname()[1]
        workspace.configure({"studio.port": port, "studio.import_minutes": 0.02})
        assert f"port {port} is in use" in cli("studio", "-w", path, "--port", port, expect=2).err
        command = own(path).start()
        workspace.configure({"studio.import_minutes": 0})
    url = command.url
    assert urlsplit(url).port > port
    link = links_in(cli("export-labelstudio", "-w", path, "--annotators", "ann1,ann2").out)["ann1"]
    tasks = command.person("ann1").tasks(link)

    def judged(folder):
        return {row["item_id"] for row in table(folder, "judgements")}

    def items(count):
        return {task["data"]["item_id"] for task in tasks[:count]}

    command.person("ann1").answer(tasks[0], best="none")
    wait_until(lambda: "1 new answer" in command.output, "the periodic import")
    assert judged(path) == items(1)

    command.person("ann1").answer(tasks[1], best="none")
    server = command.server
    command.stop(signal.SIGKILL)
    wait_until(lambda: not server.is_running() or server.status() == "zombie", "the orphaned server to end")
    assert "is not running" in cli("import-labelstudio", "-w", path, expect=1).err

    assert command.start().url == url  # though the first choice of port is free by now
    assert "Sent 0 new" in cli("export-labelstudio", "-w", path).out
    cli("import-labelstudio", "-w", path)
    assert judged(path) == items(2)
    command.person("ann1").answer(tasks[2], best="none")
    cli("backup", "-w", path, "--output", tmp_path / "backup")
    server = command.server
    assert command.stop(signal.SIGTERM) == 0 and not server.is_running()
    assert judged(path) == items(3) and "Traceback" not in command.output

    shutil.rmtree(path)
    cli("restore", tmp_path / "backup", "-w", tmp_path / "second")
    assert judged(tmp_path / "second") == items(2)
    restored = own(tmp_path / "second").start()
    ann1, picture = restored.person("ann1"), tasks[0]["data"]["options"][0]["value"]
    assert ann1.session.get(f"{restored.url}/data/local-files/?d=images/{picture}.jpg").content.startswith(b"\xff\xd8")
    (tmp_path / "second" / "display" / "note.txt").write_text("not a display picture", encoding="utf-8")
    assert ann1.session.get(f"{restored.url}/data/local-files/?d=note.txt").status_code == 404
    cli("import-labelstudio", "-w", tmp_path / "second")
    assert judged(tmp_path / "second") == items(3)

    restored.server.kill()
    assert restored.process.wait() == 1 and "has stopped by itself" in restored.output
