"""A declared task's files, settled and replayed as its workspace would."""

import json
import random

import pandas as pd
import pytest

import corpus_builder as cb
from annotation.agreement import Vote, consensus_files, replay_files
from annotation.errors import InputError
from annotation.protocols import Question
from corpus_builder.campaign.labels import consensus_labels
from tests.support.campaigns import judge

TEAM = ["ann1", "ann2", "ann3", "ann4"]
QUESTIONS = [
    {"name": "topic", "kind": "choice", "choices": ["=sport", "news", "other"]},
    {"name": "tags", "kind": "several", "choices": ["ball", "team"], "when": {"topic": "=sport"}},
    {"name": "size", "kind": "rating", "when": {"tags": "team"}},
    {"name": "big", "kind": "choice", "choices": ["yes", "no"], "when": {"size": [4, 5]}},
]


def test_a_dependent_question_has_the_labels_of_the_workspace(workspace, tmp_path):
    def answer(data):
        rng = random.Random(data["item_id"] + data["annotator"])
        topic, tags = rng.choice(["=sport", "=sport", "news", "other"]), rng.choice([["ball"], ["team"], ["team"]])
        return {"topic": topic, "tags": tags, "size": rng.randint(2, 5), "big": rng.choice(["yes", "no"])}

    cb.add_items(workspace, pd.DataFrame({"id": [f"-i{n}" for n in range(40)], "text": "A dog."}))
    cb.declare_task(workspace, "mine", show=["text"], questions=QUESTIONS)
    for role in ("vote", "adjudication"):
        judge(workspace, "mine", TEAM, answer, role=role)
        path = tmp_path / "votes.csv"
        cb.export_table(workspace, "judgements", path)
        ours, theirs = (
            {(each.item, each.question): each.label for each in found.decisions if each.label is not None}
            for found in (consensus_files(path), consensus_labels(workspace))
        )
        assert ours == theirs and {question for _, question in ours} == {"topic", "tags", "size", "big"}


def table(rows):
    frame = pd.DataFrame(rows).assign(task="mine", level="nominal")
    return frame.drop(columns=["text", "image", "seconds", "batch"])


def test_a_pick_among_columns_is_replayed_by_their_names():
    options = json.dumps(["a", "b"])
    right = {f"i{number}": ["a", "b", "none"][number % 3] for number in range(12)}
    rows = [Vote(item, name, label, options=options, shown=options) for item, label in right.items() for name in TEAM]
    gold = pd.DataFrame(right.items(), columns=["item", "label"])
    (found,) = replay_files(table(rows), raters=3, gold=gold, draws=1)
    assert (found.rules[0].accuracy, found.rules[0].kept) == (1, 1) and any(each.budget for each in found.rules)


def test_a_replay_leaves_out_models_and_the_votes_that_a_rule_chose():
    rows = [Vote(f"i{n}", name, "ab"[n % 2], overlap=n < 6) for n in range(10) for name in TEAM]
    (found,) = replay_files(table(rows), raters=2, draws=1, model=TEAM[:2])
    assert found.items == 6 and "random overlap alone" in " ".join(found.notes)
    with pytest.raises(InputError, match="no item has 3 votes"):
        replay_files(table(rows), raters=3, draws=1, model=TEAM[:2])


def test_typed_answers_are_all_kept_unless_a_rule_is_given():
    assert Question("why", level="text").decide(["So.", "Thus."]) == ["So.", "Thus."]
    assert Question("why", level="text", consensus="majority").decide(["So.", "Thus.", "So."]) == "So."
