"""The papers' tasks are declarations that a user could have written."""

import json
import random
import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest

import corpus_builder
from annotation.protocols.declared import built_in, paper_tasks
from corpus_builder.campaign.simulation import simulate_answers
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.workspace import Workspace
from tests.support.campaigns import add_ready_sentences, picture
from tests.support.commands import cli

PEOPLE = [f"ann{number}" for number in range(1, 9)]


def set_up(workspace, prefix, tasks):
    for task in tasks:
        keys = paper_tasks()[task]
        if prefix:
            judges = [prefix + other for other in keys.get("writes_for", [])]
            corpus_builder.declare_task(workspace, prefix + task, **{**keys, "writes_for": judges})
        people = PEOPLE[:2] if keys["items"] in ("sentence", "image") else PEOPLE[2 : 2 + keys["raters"]]
        workspace.configure({f"tasks.{prefix}{task}.annotators": people})


def about(row):
    """An item's text. Which of two authors is the first depends on the task's name."""
    return min(row["sentence_a"], row["sentence_b"]) if "sentence_a" in row else row.get("sentence")


def run(workspace, task, prefix, folder):
    """Everybody gives an item the same random answer, but for one person in four."""
    name = prefix + task
    corpus_builder.assign(workspace, name)
    protocol = load_protocol(workspace, name)

    def answer(data):
        item = about(data) or data["item_id"]
        own = f"{item} {data['annotator']}"
        differs = task == "describe" or random.Random(own).random() < 0.25
        if "options" in data:  # each person has an order of their own
            data = {**data, "options": sorted(data["options"], key=lambda option: option["value"])}
        return protocol.simulate(data, random.Random(own if differs else item))

    corpus_builder.export_files(workspace, name, folder / name)
    result = corpus_builder.import_answers(workspace, simulate_answers(folder / name, folder / f"{name}-back", answer))
    assert result.new and not result.set_aside


def mmss(workspace, prefix, folder):
    add_ready_sentences(workspace, 12, candidates=3)
    set_up(workspace, prefix, ("best-match", "match-score"))
    for task in ("best-match", "match-score"):
        run(workspace, task, prefix, folder)


def aide(workspace, prefix, folder):
    (pictures := folder / "pictures").mkdir()
    for number in range(6):
        (pictures / f"{number}.jpg").write_bytes(picture(number))
    corpus_builder.add_images(workspace, pictures)
    set_up(workspace, prefix, ("classify", "describe", "relatedness", "entailment", "tree"))
    for task in ("classify", "describe", "relatedness", "entailment"):
        run(workspace, task, prefix, folder)
    corpus_builder.write_descriptions(workspace, folder / "descriptions.txt")
    trees = ""
    for text in (folder / "descriptions.txt").read_text(encoding="utf-8").splitlines():
        words = enumerate(text.replace(".", " .").split(), 1)
        rows = (f"{n}\t{word}\t_\tX\t_\t_\t{min(n - 1, 1)}\t{'dep' if n > 1 else 'root'}\t_\t_\n" for n, word in words)
        trees += f"# text = {text}\n{''.join(rows)}\n"
    (folder / "a.conllu").write_text(trees, encoding="utf-8")
    shutil.copy(folder / "a.conllu", folder / "b.conllu")
    corpus_builder.parse_descriptions(workspace, [str(folder / "a.conllu"), str(folder / "b.conllu")])
    run(workspace, "tree", prefix, folder)


def labels_in(folder, columns):
    """Each released label, with its split and the text or picture that it is about, whatever table holds it."""
    found = set()
    for split in ("train", "dev", "test"):
        for table in folder.glob(f"**/{split}-*.parquet"):
            for row in pq.read_table(table).to_pylist():
                item = about(row) or row.get("image_id")
                found |= {(name, split, item, json.dumps(row[name])) for name in columns if row.get(name) is not None}
    return found


@pytest.mark.parametrize(
    ("corpus", "columns"),
    [
        (mmss, {"image_sha256", "match_score"}),
        (aide, {"event", "entity", "outside_inside", "description", "tree", "relatedness", "entailment_ab"}),
    ],
)
def test_a_copy_under_another_name_gives_the_same_released_labels(corpus, columns, tmp_path):
    found, guidelines = {}, {}
    for prefix in ("", "my-"):
        (folder := tmp_path / f"{prefix}corpus").mkdir()
        with Workspace(folder / "workspace", create=True) as workspace:
            corpus(workspace, prefix, folder)
            release = corpus_builder.write_release(workspace, folder / "release").path
        found[prefix] = labels_in(release, columns)
        guidelines[prefix] = sorted(file.read_bytes() for file in release.glob("guidelines/*"))
        assert any(release.glob("text/*-train.conllu")) == ("tree" in columns)
    assert {name for name, *_ in found[""]} == columns
    assert found["my-"] == found[""]
    assert guidelines["my-"] == guidelines[""] != []


def test_a_changed_copy_does_not_get_the_guidelines_of_the_original(workspace):
    keys = paper_tasks()["relatedness"]
    (question,) = keys["questions"]
    same = corpus_builder.declare_task(workspace, "a", **keys | {"questions": [question | {"consensus": "majority"}]})
    other = corpus_builder.declare_task(workspace, "b", **keys | {"questions": [question | {"scale": [1, 6]}]})
    assert same.guidelines == built_in("relatedness").guidelines
    assert other.guidelines.startswith("# b\n") and question["prompt"] in other.guidelines


@pytest.mark.parametrize("task", ["best-match", "relatedness"])
def test_the_original_is_not_suggested_beside_a_copy(workspace, tmp_path, task):
    def suggestion():
        return cli("status", "-w", workspace.root).out.rpartition("Next:")[2]

    if task == "best-match":
        add_ready_sentences(workspace, 3)
    else:
        corpus_builder.add_pairs(workspace, pd.DataFrame({"sentence_a": ["A dog runs."], "sentence_b": "It moves."}))
    assert f"--task {task} " in suggestion()
    set_up(workspace, "my-", [task])
    assert f"--task my-{task} " in suggestion()
    run(workspace, task, "my-", tmp_path)
    assert "export-labelstudio" not in suggestion()
