"""Sending to a stock Label Studio: tokens, accounts, and the ways for pictures to get there."""

import html
import json
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import corpus_builder
from corpus_builder import studio
from corpus_builder.workspace import Workspace
from tests.support.campaigns import add_ready_sentences, picture
from tests.support.commands import cli
from tests.support.label_studio import links_in, project_of
from tests.support.next_steps import follow, suggested

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("label-studio")]


def export(workspace, url, *options, annotators="ann1,ann2", expect=0):
    words = ("-w", workspace.root, "--url", url, "--annotators", annotators, *options)
    return cli("export-labelstudio", *words, expect=expect)


def loaded_pictures(person, link, workspace):
    """The address of each picture in a project, after checking that it gives the display copy."""
    addresses = []
    for task in person.tasks(link):
        person.call("GET", f"/api/tasks/{task['id']}/")
        for option in task["data"]["options"][:-1]:
            address = html.unescape(re.search('src="(.*?)"', option["html"])[1])
            content = person.session.get(person.url + address if address.startswith("/") else address).content
            assert content == workspace.images.display_path(option["value"]).read_bytes()
            addresses.append(address)
    assert addresses
    return addresses


def test_a_personal_access_token_works_and_the_server_is_remembered(label_studio, workspace, table, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", label_studio.token + "\n")
    add_ready_sentences(workspace, 1)
    exported = export(workspace, f"{label_studio.url}/projects/?page=1")
    link = links_in(exported.out)["ann1"]
    ann1 = label_studio.people["ann1"]
    loaded_pictures(ann1, link, workspace)
    ann1.answer(ann1.tasks(link)[0], best="none")
    assert suggested(exported) == suggested(cli("status", "-w", workspace.root))
    follow(exported)
    assert [(row["annotator"], row["answer"]) for row in table(workspace.root, "judgements")] == [("ann1", "none")]


def test_a_wrong_token_is_refused_before_anything_is_assigned(label_studio, workspace, table, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "0123456789abcdef")
    add_ready_sentences(workspace, 1)
    message = export(workspace, label_studio.url, expect=2).err
    assert "refuses the token" in message and "0123456789abcdef" not in message and "sessionid" not in message
    assert table(workspace.root, "assignments") == []


def test_names_that_match_no_account_are_reported_and_can_be_mapped(label_studio, workspace, table):
    add_ready_sentences(workspace, 2)
    long_name = "second." + "x" * 50
    workspace.configure({"studio.accounts": {"first": "ANN1@example.org"}})
    sent = export(workspace, label_studio.url, annotators=f"first,{long_name}")
    assert "ann1@example.org" in sent.out and f"named like {long_name}." in sent.err
    for link in links_in(sent.out).values():
        label_studio.people["manager"].answer(label_studio.people["manager"].tasks(link)[0], best="none")
    cli("import-labelstudio", "-w", workspace.root)
    rows = table(workspace.root, "judgements", "--history")
    assert {(row["annotator"], row["state"]) for row in rows} == {("first", "foreign"), (long_name, "current")}


def test_a_server_that_can_read_the_workspace_needs_no_upload(label_studio):
    folder = label_studio.local / "a+b & ż"  # somewhere below its document root
    with Workspace(folder, create=True) as workspace:
        add_ready_sentences(workspace, 1)
        link = links_in(export(workspace, label_studio.url).out)["ann1"]
        assert all("/data/local-files/" in url for url in loaded_pictures(label_studio.people["ann1"], link, workspace))


def test_pictures_are_uploaded_once_and_again_if_their_project_is_deleted(label_studio, workspace):
    add_ready_sentences(workspace, 11)  # more pictures than one request takes
    links, manager = (
        links_in(export(workspace, label_studio.url, "--images", "upload").out),
        label_studio.people["manager"],
    )
    first, second = (set(loaded_pictures(manager, link, workspace)) for link in links.values())
    assert first == second and len(first) == 55
    assert "Uploading" not in export(workspace, label_studio.url, "--images", "upload").err

    manager.call("DELETE", f"/api/projects/{min(first).split('/')[3]}/")
    assert links_in(export(workspace, label_studio.url).out) == links
    again = loaded_pictures(manager, links["ann1"], workspace)
    assert len(again) == 55 and first.isdisjoint(again)


def test_no_task_is_sent_until_a_picture_loads_from_the_base_url(label_studio, workspace, tmp_path):
    add_ready_sentences(workspace, 3)
    people = {"annotators": "ann1,ann2,ann3"}  # nobody sees every picture
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        base, manager = f"http://127.0.0.1:{web.server_port}/pictures", label_studio.people["manager"]
        assert (
            "does not give that picture"
            in export(workspace, label_studio.url, "--images", base, **people, expect=2).err
        )
        assert manager.call("GET", "/api/projects/?ordering=-id")["results"][0]["task_number"] == 0

        shutil.copytree(workspace.images.display_folder, tmp_path / "pictures")
        link = links_in(export(workspace, label_studio.url, "--images", base, **people).out)["ann1"]
        assert all(url.startswith(f"{base}/") for url in loaded_pictures(manager, link, workspace))
        web.shutdown()


def test_a_legacy_token_works(label_studio, workspace, monkeypatch):
    manager = label_studio.people["manager"]
    manager.call("POST", "/api/jwt/settings", api_tokens_enabled=True, legacy_api_tokens_enabled=True)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", manager.call("GET", "/api/current-user/token")["token"])
    add_ready_sentences(workspace, 1)
    assert "Sent 2 new tasks" in export(workspace, label_studio.url).out


def test_tasks_that_show_a_lost_picture_wait_for_it(label_studio, workspace):
    add_ready_sentences(workspace, 3, candidates=2)
    corpus_builder.assign(workspace, "best-match", ["ann1", "ann2"])
    workspace.images.path(workspace.images.put(picture(3))).unlink()
    sent = studio.send(workspace, url=label_studio.url)
    assert (sent.added, sent.waiting) == (4, 2)
    assert any("missing or damaged" in warning for warning in sent.warnings)
    workspace.images.put(picture(3))
    again = [studio.send(workspace) for _ in range(2)]
    assert [(each.added, each.waiting) for each in again] == [(2, 0), (0, 0)]


def test_a_preview_replaces_the_last_one_and_assigns_nothing(label_studio, workspace, table):
    add_ready_sentences(workspace, 3, candidates=2)
    for _ in range(2):
        words = ("-w", workspace.root, "--url", label_studio.url, "--task", "best-match", "--limit", 2)
        assert "best-match on 2 items" in cli("preview", *words).out
    projects = label_studio.people["manager"].call("GET", "/api/projects/?page_size=1000")["results"]
    assert [project["task_number"] for project in projects if project["title"] == "Preview: best-match"] == [2]
    assert table(workspace.root, "assignments") == []


def test_files_hold_the_same_pages_and_their_answers_come_back_alike(label_studio, workspace, table, tmp_path):
    add_ready_sentences(workspace, 1)
    output = label_studio.local / "out"
    cli("export-labelstudio", "-w", workspace.root, "--annotators", "ann1,ann2", "--output", output)
    manager, ann1, ann2 = map(label_studio.people.get, ("manager", "ann1", "ann2"))
    (folder,) = (output / "ann1").iterdir()
    config = (folder / "config.xml").read_text(encoding="utf-8")
    project = manager.call("POST", "/api/projects/", title="From files", label_config=config)["id"]
    tasks = json.loads((folder / "tasks.json").read_bytes())
    manager.session.post(f"{label_studio.url}/api/projects/{project}/import", json=tasks).raise_for_status()
    links = links_in(export(workspace, label_studio.url).out)

    by_file, by_url = (manager.call("GET", f"/api/projects/{n}/") for n in (project, project_of(links["ann1"])))
    assert by_file["label_config"] == by_url["label_config"]
    (loaded,), (sent,) = ann1.tasks(f"/projects/{project}/"), ann1.tasks(links["ann1"])
    assert re.sub("src=[^ ]+", "", str(loaded["data"])) == re.sub("src=[^ ]+", "", str(sent["data"]))

    chosen = loaded["data"]["options"][0]["value"]
    ann1.answer(loaded, best=chosen)
    ann2.answer(ann2.tasks(links["ann2"])[0], best=chosen)
    exported = manager.call("GET", f"/api/projects/{project}/export?exportType=JSON")
    (tmp_path / "export.json").write_text(json.dumps(exported), encoding="utf-8")
    cli("import-labelstudio", "-w", workspace.root, tmp_path / "export.json")
    cli("import-labelstudio", "-w", workspace.root)
    rows = table(workspace.root, "judgements")
    assert sorted((row["annotator"], row["answer"]) for row in rows) == [("ann1", chosen), ("ann2", chosen)]
