"""Small crawls whose rankings the test dictates, and the tables that they leave."""

import json
import time

from corpus_builder.workspace import Workspace
from corpus_builder.workspace.candidates import CANDIDATE_COLUMNS, candidate_rows
from corpus_builder.workspace.sentences import sentence_rows
from tests.support.image_server import photo

QUICK = {"crawl.allow_private_hosts": True, "crawl.host_delay": 0, "crawl.retry_delay": 0.01, "crawl.per_host": 8}


def topic(number):
    """A made-up word that no other sentence has."""
    return "zu" + "".join("bcdfghklmn"[int(digit)] for digit in f"{number:07}") + "ox"


def write_crawl(folder, rankings):
    """A file of sentences and an index in which sentence n finds the images `rankings[n]`, in that order."""
    folder.mkdir(parents=True, exist_ok=True)
    source, index = folder / "sentences.jsonl", folder / "captions.jsonl"
    column = "url" if "://" in str(next(image for ranking in rankings for image in ranking)) else "path"
    with source.open("w", encoding="utf-8") as sentences, index.open("w", encoding="utf-8") as captions:
        for number, ranking in enumerate(rankings):
            print(json.dumps({"sentence": f"about the {topic(number)}", "headline": f"item {number}"}), file=sentences)
            for rank, image in enumerate(ranking):
                print(json.dumps({"caption": topic(number) + " filler" * rank, column: str(image)}), file=captions)
    return source, index


def write_mixed_crawl(folder, server, sentences):
    """A crawl with refills, a shared photo, a placeholder, and failures that last. Its first URL is /0.jpg."""
    rankings = []
    for number in range(sentences):
        first, *rest = (server.add(f"/{seed}.jpg", photo(seed)) for seed in range(4 * number, 4 * number + 4))
        bad = server.url(f"/{('404', '503', 'html', 'loop')[number % 4]}/{number}")
        removed, shared = server.add(f"/removed/{number}.jpg", photo(1000)), server.add("/shared.jpg", photo(1001))
        rankings.append([first, bad, removed, shared, *rest])
    return write_crawl(folder, rankings)


def write_articles(path, rankings):
    """A file of sentences that bring their own image URLs."""
    rows = [{"sentence": f"about the {topic(number)}", "image_urls": urls} for number, urls in enumerate(rankings)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def quick_workspace(path, **crawl_settings):
    """A workspace that may fetch from loopback, without delays."""
    workspace = Workspace(path, create=True)
    workspace.configure(QUICK | {f"crawl.{name}": value for name, value in crawl_settings.items()})
    return workspace


def candidates(workspace):
    return [dict(zip(CANDIDATE_COLUMNS, row, strict=True)) for row in candidate_rows(workspace)]


def outcomes(workspace):
    """Each candidate's reason, or else its status."""
    return [row["reason"] or row["status"] for row in candidates(workspace)]


def tables(workspace):
    return list(sentence_rows(workspace)), list(candidate_rows(workspace))


def wait_until(condition, seconds=300):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value
