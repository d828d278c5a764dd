import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from PIL import Image

import corpus_builder as cb
from corpus_builder.campaign.packets import packet_tasks, packets
from corpus_builder.campaign.simulation import simulate_answers
from corpus_builder.workspace import Workspace
from tests.support.campaigns import add_ready_sentences, picture, ranked
from tests.support.commands import cli


def export(root, output, *more, expect=0):
    return cli(
        "export-labelstudio", "-w", root, "--annotators", "ann1, Łucja", "--output", output, *more, expect=expect
    )


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_the_folder_layout_and_that_nothing_is_rewritten(workspace, tmp_path):
    add_ready_sentences(workspace, 3)
    out = tmp_path / "out"
    export(workspace.root, out)
    for task in json.loads((out / "Łucja/best-match-001/tasks.json").read_text(encoding="utf-8")):
        assert {"task", "item_id", "annotator", "assignment_id", "sentence"} <= set(task["data"])
        for option in task["data"]["options"][:-1]:
            assert f"/data/local-files/?d=images/{option['value']}.jpg" in json.dumps(task)
            assert Image.open(out / "images" / f"{option['value']}.jpg").format == "JPEG"
    before = stamps(out)
    assert "nothing new" in export(workspace.root, out).out
    assert stamps(out) == before
    add_ready_sentences(workspace, 1)
    export(workspace.root, out, "--images", "https://pictures.example/set")
    assert stamps(out).items() > before.items()
    (new,) = json.loads((out / "ann1/best-match-002/tasks.json").read_text(encoding="utf-8"))
    assert "https://pictures.example/set/" in json.dumps(new)


PICK = {"name": "best", "kind": "pick", "among": "shots", "allow": ["none"]}
RATING = {"name": "good", "kind": "rating", "choices": ["Bad", "Good"]}


@pytest.mark.parametrize(
    ("show", "questions"),
    [
        (["text"], [PICK]),
        (["cover", "text"], [PICK, RATING]),
        (["text", "title", "shots"], [RATING]),
        (["cover"], [{"name": "better", "kind": "pick", "among": ["text", "title"]}]),
        (["text"], [{"name": "mended", "kind": "text", "start_from": "title"}]),
    ],
)
def test_a_file_has_the_tasks_that_a_server_gets(workspace, tmp_path, show, questions):
    texts = ["plain", 'a "quote", a \\ and\na line', "100% <b>&amp;</b> %b %s", "żółw 🐢 $x", "title 4"]
    for number in range(5):
        (tmp_path / f"{number}.jpg").write_bytes(picture(number))
    rng, rows = random.Random(0), []
    for number in range(40):  # some repeat a picture, within the list or beside it
        cover, *shots = (f"{each}.jpg" for each in [*rng.choices(range(5), k=rng.randint(1, 2)), 3, 4])
        title = f"title {number}" if number % 7 else ""
        rows.append({"text": texts[number % 5], "title": title, "cover": cover, "shots": json.dumps(shots)})
    pd.DataFrame(rows).to_csv(tmp_path / "items.csv", index=False)
    cb.add_items(workspace, tmp_path / "items.csv")
    cb.declare_task(workspace, "mine", show=show, questions=questions, raters=2)
    base = "https://pictures.example/a%20b&c/"
    export(workspace.root, tmp_path / "out", "--task", "mine", "--images", base)
    with Workspace(workspace.root) as reopened:
        asked = set()
        for packet in packets(reopened):
            expected = list(packet_tasks(reopened, packet, lambda one: asked.add(one) or f"{base}{one}.jpg"))
            written = json.loads((tmp_path / "out" / packet.annotator / "mine-001/tasks.json").read_bytes())
            assert written == expected and len(written) > 25
    assert {file.stem for file in (tmp_path / "out/images").iterdir()} == asked


def test_another_workspaces_folder_is_refused(workspace, tmp_path):
    add_ready_sentences(workspace, 1)
    export(workspace.root, tmp_path / "out")
    with Workspace(tmp_path / "other", create=True) as other:
        add_ready_sentences(other, 1, candidates=3)
    assert "another workspace's tasks" in export(other.root, tmp_path / "out", expect=2).err


def test_the_tasks_that_went_out_are_not_taken_for_answers(workspace, tmp_path):
    add_ready_sentences(workspace, 1)
    export(workspace.root, tmp_path / "out")
    assert "tasks that went out" in cli("import-labelstudio", "-w", workspace.root, tmp_path / "out", expect=2).err


def test_no_destination_assigns_nothing(workspace):
    add_ready_sentences(workspace, 1)
    assert "--output DIR" in cli("export-labelstudio", "-w", workspace.root, "--annotators", "a,b", expect=2).err
    assert cli("status", "-w", workspace.root, "--json").json["tasks"] == []


def test_simulated_answers_stay_marked_whoever_imports_them(workspace, tmp_path):
    add_ready_sentences(workspace, 2)
    export(workspace.root, tmp_path / "out")
    simulate_answers(tmp_path / "out", tmp_path / "answers", ranked)
    cli("import-labelstudio", "-w", workspace.root, tmp_path / "answers")
    cli("table", "judgements", "-w", workspace.root, "--output", tmp_path / "votes.jsonl")
    lines = (tmp_path / "votes.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["origin"] for line in lines] == ["simulated"] * 4


@pytest.mark.parametrize("name", ["sentences", "candidates", "pairs", "images", "assignments", "decisions", "flags"])
def test_each_table_is_written_in_each_format(workspace, tmp_path, name):
    add_ready_sentences(workspace, 2)
    export(workspace.root, tmp_path / "out")
    rows = {"sentences": 2, "candidates": 10, "assignments": 4, "decisions": 2}.get(name, 0)
    for suffix in ("csv", "jsonl", "parquet"):
        assert cli("table", name, "-w", workspace.root, "--output", tmp_path / f"t.{suffix}").out.startswith(
            f"{rows} rows"
        )


def judgement_count(root):
    with closing(sqlite3.connect(root / "corpus.sqlite")) as db:
        return db.execute("SELECT count(*) FROM judgements").fetchone()[0]


# Imports 100 assignments a step and commits two steps at once. It waits to be killed when it has written the third.
IMPORT = """
import itertools, sys
from corpus_builder import Workspace, import_answers
from corpus_builder.campaign import arrivals, merging
from corpus_builder.workspace import folder

def save(*arguments, save=merging.save, numbers=itertools.count(1)):
    vacated = save(*arguments)
    if next(numbers) == 3:
        print("written", flush=True)
        input()
    return vacated

arrivals._PAGE, folder._STEPS_AT_ONCE, merging.save = 100, 2, save
import_answers(Workspace(sys.argv[1]), sys.argv[2])
"""


def test_a_killed_import_ends_like_an_undisturbed_one(workspace, tmp_path):
    add_ready_sentences(workspace, 250, pictures=11)
    export(workspace.root, tmp_path / "out")
    rng = random.Random(0)
    simulate_answers(tmp_path / "out", tmp_path / "answers", lambda data: ranked(data) if rng.random() < 0.9 else None)
    workspace.close()
    killed = shutil.copytree(workspace.root, tmp_path / "killed")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", IMPORT, killed, tmp_path / "answers"], **pipes) as process:
        assert process.stdout.readline() == "written\n"
        process.kill()
    assert judgement_count(killed) == 199
    tables = []
    for root in (workspace.root, killed):
        cli("import-labelstudio", "-w", root, tmp_path / "answers")
        for name, *flags in (["judgements", "--history"], ["assignments"]):
            cli("table", name, *flags, "-w", root, "--output", tmp_path / "table.csv")
            tables.append((tmp_path / "table.csv").read_bytes())
    assert tables[:2] == tables[2:]


def test_a_destination_that_cannot_work_assigns_nothing(workspace, tmp_path):
    add_ready_sentences(workspace, 1)
    (tmp_path / "file").touch()
    for output, cause in [(tmp_path / "file" / "tasks", "this is a file"), (workspace.root, "workspace itself")]:
        assert cause in export(workspace.root, output, expect=2).err
    assert cli("status", "-w", workspace.root, "--json").json["tasks"] == []


def test_odd_arguments_get_a_message(workspace, tmp_path):
    add_ready_sentences(workspace, 1)
    export(workspace.root, tmp_path / "tasks")
    assert "not valid Unicode" in cli("void", "-w", workspace.root, "--batch", 1, "--reason", "\udcff", expect=2).err
    assert "'describe'?" in cli("flagged", "-w", workspace.root, "--task", "descibe", expect=2).err
    assert "this is a folder" in cli("taxonomy", "--output", tmp_path, expect=2).err
    assert "--target" in cli("status", "-w", workspace.root, "--target", "9" * 400, expect=2).err
