import json
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image

from annotation.errors import UnfinishedError
from corpus_builder.workspace import Workspace
from tests.support.commands import cli
from tests.support.crawls import candidates, outcomes, write_crawl
from tests.support.image_server import Page, photo

LOOPBACK = ["--allow-private-hosts", "--host-delay", 0]


class SearchPages(dict):
    """A server's pages, with `/search` answered by a function of the query's parameters."""

    def __init__(self, answer):
        self.answer = answer

    def get(self, path):
        if not path.startswith("/search"):
            return super().get(path)
        return Page(
            self.answer({name: value for name, [value] in parse_qs(urlsplit(path).query).items()}), 200, {}, 0, []
        )


@pytest.fixture
def web_crawl(workspace, other_server, tmp_path):
    """Runs `crawl` on six sentences, with `other_server` as a SearXNG instance."""
    workspace.configure({"search.requests_per_minute": 60_000})
    source, _ = write_crawl(tmp_path, [["unused"]] * 6)
    provider = ["--provider", "searxng", "--endpoint", other_server.url("")]
    return lambda *flags, **options: cli("crawl", source, "-w", workspace.root, *provider, *flags, **options)


def results(urls):
    hits = [{"template": "images.html", "img_src": url, "url": "https://example.org/", "title": "A"} for url in urls]
    return json.dumps({"query": "", "results": hits, "unresponsive_engines": []}).encode()


def test_the_command_prints_the_funnel_and_the_next_step(server, tmp_path):
    source, index = write_crawl(tmp_path, [[server.add("/a.jpg", photo(1)), server.url("/404/a")]])
    result = cli("crawl", source, "--index", index, "-w", tmp_path / "w", *LOOPBACK)
    lines = [line.split() for line in result.out.splitlines()]
    assert all(row in lines for row in (["ready", "1"], ["kept", "1"], ["http_404", "1"]))
    assert "export-labelstudio" in result.out.splitlines()[-1]
    resumed = cli("crawl", "-w", tmp_path / "w", "--json").json
    assert (resumed["finished"], resumed["downloaded"], resumed["funnel"]["candidates"]["kept"]) == (True, 0, 1)


def test_private_hosts_are_refused_with_a_hint(server, tmp_path):
    source, index = write_crawl(tmp_path, [[server.add("/a.jpg", photo(1))]])
    assert "--allow-private-hosts" in cli("crawl", source, "--index", index, "-w", tmp_path / "w").err
    assert server.connections == 0


def test_a_contact_is_asked_for_only_when_hosts_are_visited(workspace, server, tmp_path):
    for images, asked in ((["a.jpg"], False), ([server.url("/404/a")], True)):
        source, index = write_crawl(tmp_path, [images])
        assert ("Set contact" in cli("crawl", source, "--index", index, "-w", workspace.root).err) == asked


def test_work_left_over_is_exit_1(workspace, server, tmp_path):
    source, index = write_crawl(tmp_path, [[server.url("/503/a")]])
    assert "same command again" in cli("crawl", source, "--index", index, "-w", workspace.root, expect=1).out


def test_a_refused_source_leaves_no_workspace(tmp_path):
    source, _ = write_crawl(tmp_path, [["unused"]])
    cli("crawl", source, "--provider", "article", "--sentence-column", "absent", "-w", tmp_path / "w", expect=2)
    assert "absent.txt" in cli("crawl", tmp_path / "absent.txt", "-w", tmp_path / "w", expect=2).err
    assert "no workspace" in cli("crawl", "-w", tmp_path / "w", expect=2).err
    assert not (tmp_path / "w").exists()


def test_a_refused_crawl_leaves_no_index(tmp_path):
    source, index = write_crawl(tmp_path, [["unused"]])
    (tmp_path / "bad.csv").write_text("caption,size\nferry,1\n")
    cli("crawl", source, "--index", tmp_path / "bad.csv", "-w", tmp_path / "w", expect=2)
    cli("crawl", source, "--index", index, "--limit", 0, "-w", tmp_path / "w", expect=2)
    assert not (tmp_path / "w").exists()


def test_unequal_files_are_refused_before_the_index_is_built(tmp_path):
    _, index = write_crawl(tmp_path, [["unused"]])
    (tmp_path / "article.txt").write_text("a ferry sails\na ferry docks\n")
    (tmp_path / "title.txt").write_text("ferry\n")
    said = cli("crawl", tmp_path / "article.txt", "--index", index, "-w", tmp_path / "w", expect=2).err
    assert "2 lines" in said
    assert "Indexing" not in said
    assert not (tmp_path / "w").exists()


def test_the_users_own_index_folder_survives_in_a_workspace(tmp_path):
    source, index = write_crawl(tmp_path / "index", [["photos/a.jpg"]])
    (tmp_path / "index" / "photos").mkdir()
    (tmp_path / "index" / "photos" / "a.jpg").write_bytes(photo(1))
    report = cli("crawl", source, "--index", index, "-w", tmp_path, "--no-filter", "--json").json
    assert (tmp_path / "index" / "photos" / "a.jpg").read_bytes() == photo(1)
    assert report["funnel"]["candidates"]["kept"] == 1


def test_a_tilde_can_begin_a_files_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jpg").write_bytes(photo(1))
    for file in write_crawl(tmp_path, [["a.jpg"]]):
        file.rename(f"~{file.name}")
    report = cli("crawl", "~sentences.jsonl", "--index", "~captions.jsonl", "-w", "w", "--no-filter", "--json").json
    assert report["funnel"]["candidates"]["kept"] == 1


def test_a_page_of_results_is_asked_for_once_and_used_as_needed(web_crawl, workspace, server, other_server):
    urls = [server.add(f"/{seed}.jpg", photo(seed)) for seed in range(8)]
    other_server.pages = SearchPages(lambda query: results(urls))
    web_crawl("--top", 2)
    assert sorted(server.paths) == ["/0.jpg", "/1.jpg", "/robots.txt"]
    cli("crawl", "-w", workspace.root, "--top", 4)
    assert outcomes(workspace) == ["kept"] * 24
    assert len(other_server.requests) == 6
    assert all(row["provider"] == "searxng" and row["query"] and row["page_url"] for row in candidates(workspace))


def test_unrecognised_pages_are_saved_and_stop_the_run(web_crawl, workspace, server, other_server):
    other_server.pages = SearchPages(lambda query: b"<html>a new layout</html>")
    assert "unrecognised" in web_crawl(expect=1).err
    assert next((workspace.root / "unrecognised").iterdir()).read_bytes() == b"<html>a new layout</html>"
    assert len(other_server.requests) < 6
    other_server.pages.answer = lambda query: results([server.add("/a.jpg", photo(1))])
    assert web_crawl("--top", 1, "--json").json["funnel"]["sentences"]["ready"] == 6


def test_a_long_run_is_announced(web_crawl, workspace, other_server):
    workspace.configure({"search.requests_per_day": 1})
    other_server.pages = SearchPages(lambda query: results([]))
    assert "6 sentences takes at least 5 days" in web_crawl(expect=1).err


def test_every_line_of_real_sentences_is_accounted_for(data, tmp_path):
    source, index = data / "gigaword" / "test" / "input.txt", data / "images" / "pool" / "captions.tsv"
    report = cli("crawl", source, "--index", index, "--limit", 200, "-w", tmp_path, "--json").json
    assert sum(report["funnel"]["sentences"].values()) == 200
    with Workspace(tmp_path) as workspace:
        kept = Counter(row["sentence_id"] for row in candidates(workspace) if row["status"] == "kept")
    assert len(kept) == report["funnel"]["sentences"]["ready"] > 150
    assert max(kept.values()) == 5


@pytest.mark.parametrize(
    ("flags", "again"),
    [(["--top", 2], []), (["--top", 1, "--no-refill"], []), (["--no-filter"], []), (["--min-score", 0.9], ["--index"])],
)
def test_a_resumed_crawl_keeps_its_flags_and_ends_as_an_undisturbed_one(flags, again, tmp_path, monkeypatch):
    for seed in range(8):
        (tmp_path / f"{seed}.jpg").write_bytes(photo(seed))
    Image.new("RGB", (20, 20)).save(tmp_path / "0.jpg")
    source, index = write_crawl(tmp_path, [[f"{seed}.jpg" for seed in range(first, first + 4)] for first in (0, 4)])

    def crawled(name, *words):
        cli("crawl", *words, "-w", tmp_path / name)
        with Workspace(tmp_path / name) as workspace:
            return outcomes(workspace)

    undisturbed = crawled("whole", source, "--index", index, *flags)
    with monkeypatch.context() as patch:
        patch.setattr("corpus_builder.crawl.run._work", stop)
        cli("crawl", source, "--index", index, *flags, "-w", tmp_path / "cut", expect=1)
    assert crawled("cut", *([*again, index] if again else [])) == undisturbed
    assert crawled("cut", source, "--index", index) == crawled("plain", source, "--index", index) != undisturbed


def test_resuming_with_the_model_ends_no_filter_and_says_only_what_it_keeps(tmp_path, monkeypatch):
    (tmp_path / "0.jpg").write_bytes(photo(0))
    source, index = write_crawl(tmp_path, [["0.jpg"]])
    monkeypatch.setattr("corpus_builder.crawl.run._work", stop)
    monkeypatch.setattr("corpus_builder.filters.applying.load_model", lambda _: None)

    def said(*words):
        return " ".join(cli("crawl", *words, "-w", tmp_path / "w", expect=1).err.split())

    said(source, "--index", index, "--top", 2, "--no-filter")
    assert "Going on with the last crawl's --top 2 --no-filter." in said()
    with_model = said("--model")
    assert "Going on with the last crawl's --top 2." in with_model
    assert "Changed since the last crawl: filters." in with_model
    assert "Going on with the last crawl's --top 2." in said()


def stop(*_):
    raise UnfinishedError("it was cut short")
