"""The paper's 123,839 items, out as files and back, beside merely reading and writing the same JSON.

python -m tests.benchmarks.campaign_by_file [ITEMS]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from corpus_builder.workspace import Workspace
from tests.support.campaigns import add_ready_sentences, answered
from tests.support.commands import argv

PICTURES = 2000  # the copies that annotators see are made once for each distinct picture


def measure(label, words):
    start = time.monotonic()
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{label} failed"
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{label:16} {cpu:6.1f} CPU s {time.monotonic() - start:6.1f} s {usage.ru_maxrss / 1024:6.0f} MB", flush=True)
    return cpu


def prepare(folder, items):
    with Workspace(folder / "w", create=True) as workspace:
        add_ready_sentences(workspace, int(items), pictures=PICTURES)


def answer(folder):
    rng = random.Random(0)
    (folder / "answers").mkdir()
    for number, path in enumerate(sorted(folder.glob("out/*/*/tasks.json"))):
        fields = {"completed_by": number + 1, "updated_by": number + 1, "updated_at": "2026-01-05T10:00:00Z"}
        tasks = [
            answered(task["data"], {"best": rng.choice(task["data"]["options"])["value"]}, **fields)
            for task in json.loads(path.read_bytes())
        ]
        (folder / "answers" / f"{number}.json").write_text(json.dumps(tasks), encoding="utf-8")


def copy_json(folder):
    for path in (folder / "answers").iterdir():
        (folder / "copy.json").write_text(json.dumps(json.loads(path.read_bytes())), encoding="utf-8")


def main(items):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Each step has a process of its own, as a child's peak memory starts at its parent's.
        step = [sys.executable, "-m", __spec__.name, name]
        subprocess.run([*step, "prepare", items], check=True)
        people = ",".join(f"ann{number}" for number in range(10))
        ours = measure(
            "export", argv("export-labelstudio", "-w", folder / "w", "--annotators", people, "--output", folder / "out")
        )
        subprocess.run([*step, "answer"], check=True)
        ours += measure("import", argv("import-labelstudio", "-w", folder / "w", folder / "answers"))
        print(f"{ours / measure('json load + dump', [*step, 'copy_json']):.1f} times the cost of the bare JSON")
        measure("status", argv("status", "-w", folder / "w"))
        measure("report", argv("report", "-w", folder / "w", command="agreement"))


if __name__ == "__main__":
    if len(sys.argv) > 2:
        globals()[sys.argv[2]](Path(sys.argv[1]), *sys.argv[3:])
    else:
        main(sys.argv[1] if sys.argv[1:] else "123839")
