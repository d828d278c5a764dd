"""A task whose answers another task verifies."""

import pandas as pd

import corpus_builder as cb
from tests.support.campaigns import judge

TEAM = ["ann1", "ann2", "ann3", "ann4"]
PHRASE = {"name": "phrase", "kind": "text"}
CHOICE = {"name": "phrase", "kind": "choice", "choices": ["good", "bad"]}
QUESTIONS = [
    {"name": "verdict", "kind": "choice", "prompt": "Right?", "choices": {"correct": "Yes", "wrong": "No"}},
    {"name": "why", "kind": "text", "prompt": "Why?", "when": {"verdict": "wrong"}},
]


def start(workspace, question=PHRASE, authors=1, **keys):
    cb.add_items(workspace, pd.DataFrame({"id": ["a", "b", "c"], "text": ["Apples fall.", "Bees hum.", "Cats nap."]}))
    cb.declare_task(workspace, "write", show=["text"], questions=[question], raters=authors)
    keys = {"show": ["text", question["name"]], "raters": 2, "keep": {"verdict": "correct"}, **keys}
    cb.declare_task(workspace, "verify", items="write", questions=QUESTIONS, **keys)


def write(workspace, phrase, **options):
    return judge(workspace, "write", TEAM, lambda data: {"phrase": phrase(data)}, **options)


def verify(workspace):
    """Whatever says "bad" is rejected."""

    def verdict(data):
        reason = {"verdict": "wrong", "why": f"Vague <b>{{x}}</b> {TEAM.index(data['annotator'])}"}
        return reason if "bad" in data["phrase"] else {"verdict": "correct"}

    return judge(workspace, "verify", TEAM, verdict)


def first_try(data):
    return f"{'good' if data['item_id'] == 'a' else 'bad'} {data['item_id']}"


def to_each_end(workspace):
    """Item a is accepted. Item b is rejected, and comes back unchanged. The verifiers differ on c."""
    start(workspace, CHOICE)
    write(workspace, lambda data: "bad" if data["item_id"] == "b" else "good")
    right, wrong = {"verdict": "correct"}, {"verdict": "wrong", "why": "Vague"}
    verdicts = {"A": [right, right], "B": [wrong, wrong], "C": [right, wrong]}
    judge(workspace, "verify", TEAM, lambda data: verdicts[data["text"][0]].pop())
    write(workspace, lambda _: "bad")
