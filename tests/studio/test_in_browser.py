"""People at the real pages."""

import shutil
import socket
import subprocess

import pytest
import requests
import trustme

import corpus_builder
from corpus_builder.workspace import Workspace
from tests.support.campaigns import add_ready_sentences, judge, ranked
from tests.support.commands import cli
from tests.support.labelling import SCREEN, open_stream
from tests.support.studio import links_in, wait_until

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("studio")]


def option_at(data, position):
    """The option with this place in search order, or for None, "none"."""
    return next(option for option in data["options"] if option.get("position") == position)


def assert_five_at_one_glance(stream):
    pictures = stream.pictures()
    bottom_bar = stream.page.locator(".lsf-bottombar").bounding_box()["y"]
    for picture, option in zip(pictures, stream.data["options"][:-1], strict=True):
        assert picture["loaded"] and option["value"] in picture["src"]
        assert picture["width"] > 400 and picture["height"] > 280
        assert picture["left"] >= 0 and picture["right"] <= SCREEN["width"] and picture["bottom"] <= bottom_bar
    assert len({(picture["x"], picture["y"]) for picture in pictures}) == 5
    assert stream.page.locator(".candidates kbd:visible").all_inner_texts() == list("123450")
    assert stream.data["sentence"] in stream.text()


def test_two_annotators_answer_by_keyboard_and_the_concordant_items_are_released(
    studio, browser, tmp_path, monkeypatch, table
):
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    with Workspace(studio.path) as workspace:
        ids = add_ready_sentences(workspace, 5)
    picks = {"ann1": [1, 4, 2, None, 5], "Łucja N": [1, 4, 3, None, 5]}  # the second has no account yet

    printed = cli("export-labelstudio", "-w", studio.path, "--annotators", ",".join(picks)).out
    assert "lucja.n@localhost" in printed and studio.account("ann1").password not in printed
    chosen = {}
    for name, link in links_in(printed).items():
        with open_stream(browser, studio.account(name), link) as stream:
            assert "Choose the best image" in stream.guidelines
            while data := stream.data:
                assert data["annotator"] == name
                assert_five_at_one_glance(stream)
                option = option_at(data, picks[name][ids.index(data["item_id"])])
                chosen[name, data["item_id"]] = option["value"]
                stream.submit(option["hotkey"])
            assert stream.hosts() == {"127.0.0.1"}

    assert "10 new answers" in cli("import-labelstudio", "-w", studio.path).out
    votes = [row for row in table(studio.path, "judgements") if row["task"] == "best-match"]
    assert {(row["annotator"], row["item_id"]): row["answer"] for row in votes} == chosen
    cli("release", "-w", studio.path, "--output", tmp_path / "release", "--dev", 0, "--test", 0)
    released = corpus_builder.load(tmp_path / "release", "train").to_pandas()
    concordant = {ids[index]: chosen["ann1", ids[index]] for index in (0, 1, 4)}
    assert dict(zip(released["id"], released["image_sha256"], strict=True)) == concordant


def test_enlarging_flagging_and_skipping(studio, browser, workspace, table):
    add_ready_sentences(workspace, 3)
    where = ("-w", workspace.root, "--url", studio.url)
    links = links_in(cli("export-labelstudio", *where, "--annotators", "ann1,ann2").out)

    with open_stream(browser, studio.account("ann1"), links["ann1"]) as stream:
        first, page = stream.data, stream.page
        assert_five_at_one_glance(stream)  # these were uploaded
        page.locator(".candidates img").nth(3).click()  # keys must still work after the mouse
        stream.press("2", "z")
        assert [picture["height"] > 550 for picture in stream.pictures()] == [False, True, False, False, False]
        stream.press("z", "Shift+Digit3")
        assert_five_at_one_glance(stream)
        page.keyboard.press("Control+Enter")
        warning = page.get_by_text("Say why you flag the image")
        warning.wait_for()
        page.wait_for_function("document.activeElement.closest('.ant-modal')")
        page.keyboard.press("Escape")
        warning.wait_for(state="hidden")
        stream.submit("p")
        skipped = stream.data
        stream.skip()

    cli("import-labelstudio", *where)
    flagged = first["options"][2]["value"]
    assert [(row["sha256"], row["reason"]) for row in table(workspace.root, "flags")] == [(flagged, "private")]
    history = {row["item_id"]: row for row in table(workspace.root, "judgements", "--history")}
    assert history[first["item_id"]]["answer"] == first["options"][1]["value"]
    assert history[skipped["item_id"]]["state"] == "skipped"
    queue = studio.person("ann2").tasks(links["ann2"])
    assert len(queue) == 2 and flagged not in str(queue)


def test_the_other_pages_are_answered_by_keyboard(studio, browser, workspace, tmp_path, table):
    add_ready_sentences(workspace, 1)
    judge(workspace, "best-match", ["ann2", "ann3"], ranked)
    (tmp_path / "pairs.csv").write_text("sentence_a,sentence_b\nA <b>dog</b> costs $5.,Żółw śpi.\n", encoding="utf-8")
    cli("add-pairs", tmp_path / "pairs.csv", "-w", workspace.root)
    keys = {"match-score": "3", "relatedness": "0", "entailment": "18"}
    workspace.configure({f"tasks.{task}.raters": 1 for task in keys})
    where = ("-w", workspace.root, "--url", studio.url)
    links = [
        links_in(cli("export-labelstudio", *where, "--task", task, "--annotators", "ann1").out)["ann1"] for task in keys
    ]

    with open_stream(browser, studio.account("ann1"), links[0]) as stream:
        assert [picture["loaded"] for picture in stream.pictures()] == [True]
        stream.submit(*keys["match-score"])
        for link, task in zip(links[1:], ("relatedness", "entailment"), strict=True):
            stream.open(link)
            assert "A <b>dog</b> costs $5." in stream.text() and "Żółw śpi." in stream.text()
            stream.submit(*keys[task])

    cli("import-labelstudio", *where)
    answers = {row["question"]: row["answer"] for row in table(workspace.root, "judgements") if row["task"] in keys}
    assert answers == {
        "match_score": "3",
        "relatedness": "0",
        "entailment_ab": "entailment",
        "entailment_ba": "neutral",
    }


NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate server.pem;
    ssl_certificate_key server.pem;
    location / {{
      proxy_pass {upstream};
      proxy_set_header Host $http_host;
    }}
  }}
}}
"""


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def https_proxy(studio, tmp_path):
    """The address of an nginx in front of the server, and the file of its certificate authority."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin") or pytest.skip("needs nginx")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, upstream=studio.url), encoding="utf-8")
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", tmp_path / "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or accepts(port), "nginx")
            yield f"https://localhost:{port}", str(tmp_path / "authority.pem")
        finally:
            process.terminate()


def test_people_work_through_an_https_proxy(studio, browser, https_proxy, workspace, table, monkeypatch):
    public_url, authority = https_proxy
    account, session = studio.account("ann1"), requests.Session()
    session.get(f"{public_url}/user/login/", verify=authority)
    form = {"email": account.login, "password": account.password, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
    refused = session.post(f"{public_url}/user/login/", form, headers={"Origin": public_url}, verify=authority)
    assert refused.status_code == 403 and "CSRF" in refused.text  # which is why the option exists

    assert studio.stop() == 0
    studio.start("--public-url", f"{public_url}/", "--port", studio.url.rpartition(":")[2])
    (workspace.root / "pairs.csv").write_text("sentence_a,sentence_b\nA cat sits.,A cat is seated.\n", encoding="utf-8")
    cli("add-pairs", workspace.root / "pairs.csv", "-w", studio.path)
    own = cli("export-labelstudio", "-w", studio.path, "--task", "entailment", "--annotators", "ann1,ann2,ann3")
    assert all(link.startswith(f"{public_url}/projects/") for link in links_in(own.out).values())

    monkeypatch.setenv("SSL_CERT_FILE", authority)
    add_ready_sentences(workspace, 1)
    where = ("-w", workspace.root, "--url", public_url)
    link = links_in(cli("export-labelstudio", *where, "--annotators", "ann1,ann2").out)["ann1"]
    with open_stream(browser, account, link, ignore_https_errors=True) as stream:
        assert_five_at_one_glance(stream)
        stream.submit("0")
        assert all(url.startswith(public_url) for url in stream.requests if url.startswith("http"))
        cookies = {cookie["name"]: cookie for cookie in stream.page.context.cookies()}
        assert cookies["sessionid"]["secure"]
    cli("import-labelstudio", *where)
    assert [(row["annotator"], row["answer"]) for row in table(workspace.root, "judgements")] == [("ann1", "none")]
