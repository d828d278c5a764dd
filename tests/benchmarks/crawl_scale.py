"""Whether the crawl's cost and memory stay flat, and how soon `status` answers in a full-size workspace.

    python -m tests.benchmarks.crawl_scale [cost] [status]

`cost` crawls 12,000 and 120,000 generated sentences with the default settings, less a crawl of one sentence. The index
has a small picture for every ten sentences, so that all tables grow. `status` fills a workspace with 3.8 million rows.
"""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

from corpus_builder.workspace import Workspace
from corpus_builder.workspace.funnel import crawl_funnel
from tests.benchmarks.downloading import measure
from tests.support.commands import argv
from tests.support.crawls import topic
from tests.support.image_server import photo

FULL_SIZE = 3_800_000


def write_inputs(folder, count):
    words, images = random.Random(0), max(count // 10, 5)
    vocabulary = [topic(number) for number in range(images)]
    with (folder / "sentences.txt").open("w", encoding="utf-8") as file:
        for number in range(count):
            print(f"report {number} tells of the", *words.choices(vocabulary, k=8), file=file)
    with (folder / "captions.jsonl").open("w", encoding="utf-8") as file:
        for number in range(images):
            (folder / f"{number}.jpg").write_bytes(photo(number % 200) + b"%d" % number)
            print(json.dumps({"path": f"{number}.jpg", "caption": " ".join(words.choices(vocabulary, k=5))}), file=file)


def crawl_cost(count):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, count)
        command = argv("crawl", folder / "sentences.txt", "--index", folder / "captions.jsonl", "-w", folder / "w")
        cost = measure(command, os.environ)
        with Workspace(folder / "w") as workspace:
            funnel = crawl_funnel(workspace)
    assert funnel.sentences["ready"] == count
    return cost, sum(funnel.candidates.values())


def cost():
    start_up, each = crawl_cost(1)[0].cpu, []
    for count in (12_000, 120_000):
        spent, candidates = crawl_cost(count)
        each.append((spent.cpu - start_up) / count * 1000)
        print(f"{count:,} sentences, {candidates:,} candidates: {each[-1]:.2f} CPU ms each, {spent.megabytes:.0f} MB")
    print(f"ratio {each[1] / each[0]:.2f}")


def status():
    with tempfile.TemporaryDirectory() as folder:
        with Workspace(folder, create=True) as workspace:
            workspace._db.execute(
                """WITH RECURSIVE lines(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM lines WHERE n < ?)
                   INSERT INTO sentences (sentence_id, source, line, sentence, headline, status)
                   SELECT printf('%016x', n), 'generated', n, printf('%180d', n), printf('%50d', n),
                       iif(n % 10, 'ready', 'pending') FROM lines""",
                (FULL_SIZE,),
            )
        for _ in range(3):
            spent = measure(argv("status", "-w", folder, "--json"), os.environ)
            print(f"status of {FULL_SIZE:,} sentences: {spent.cpu:.2f} CPU s, {spent.wall:.1f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["cost", "status"]:
        {"cost": cost, "status": status}[part]()
