"""A workspace, its table of judgements in every format, and its release give the same labels."""

import json
import random

import pandas as pd
import pytest

import corpus_builder as cb
from annotation.agreement import consensus_files, render_text, report_files
from annotation.errors import InputError
from annotation.protocols import Protocol, Question
from corpus_builder.campaign.simulation import simulate_answers
from corpus_builder.campaign.votes import votes
from tests.support.campaigns import add_ready_sentences, judge, picture, ranked
from tests.support.commands import cli

TEAM = [f"ann{number}" for number in range(1, 7)]
CLASSES = ["=sum", "1", "01", "Yes", "yes ok", "NA"]
TOPIC = {"name": "topic", "kind": "choice", "choices": CLASSES}
QUESTIONS = [
    TOPIC,
    {"name": "size", "kind": "rating"},
    {"name": "tags", "kind": "several", "choices": ["ball", "team", "a; b"]},
    {"name": "why", "kind": "text"},
]


def declare(workspace, questions, items, **settings):
    ids = [f"i{number}" for number in range(items)]
    cb.add_items(workspace, pd.DataFrame({"id": ids, "text": [f"Dog {each}." for each in ids]}))
    cb.declare_task(workspace, "mine", show=["text"], questions=questions)
    workspace.configure({f"tasks.mine.{name}": value for name, value in settings.items()})
    return ids


def truth(item):
    return random.Random(item).choice(CLASSES)


def answer(data):
    """People differ in skill, so that weighing their votes differs from counting them."""
    rng = random.Random(data["item_id"] + data["annotator"])
    is_right = rng.random() < 1 - TEAM.index(data["annotator"]) / 7
    return {
        "topic": truth(data["item_id"]) if is_right else rng.choice(CLASSES),
        "size": rng.randint(1, 5),
        "tags": rng.sample(["ball", "team", "a; b"], rng.randint(1, 2)),
        "why": rng.choice(["3", "[1]", "So."]),
    }


def labels(consensus):
    return {(each.item, each.question): (each.label, each.status) for each in consensus.decisions}


def assert_all_routes_agree(workspace, folder):
    own = labels(cb.consensus_labels(workspace))
    for suffix in ("csv", "tsv", "jsonl", "parquet"):
        cb.export_table(workspace, "judgements", folder / f"votes.{suffix}")
        assert labels(consensus_files(folder / f"votes.{suffix}")) == own, suffix
    assert labels(consensus_files(cb.read_table(workspace, "judgements"))) == own
    cb.write_release(workspace, folder / "release", dev=0, test=0)
    assert labels(consensus_files(sorted((folder / "release/data/votes").glob("*.parquet")))) == own
    released = {row["id"]: row["topic"] for row in cb.load(folder / "release", "train").rows()}
    assert released and all(own[item, "topic"][0] == label for item, label in released.items())
    return own


@pytest.mark.parametrize("model", [None, "guesser"])
def test_under_a_budget(workspace, tmp_path, model):
    ids = declare(workspace, [TOPIC], 60, raters=4)
    judge(workspace, "mine", TEAM, answer, limit=8)  # a pilot, whose items keep the majority
    workspace.configure({"tasks.mine.votes": "budget"})
    if model:
        guesses = pd.DataFrame({"item_id": ids[:50], "topic": map(truth, ids[:50])})
        cb.add_predictions(workspace, guesses, task="mine", model=model)
        workspace.configure({"tasks.mine.model": model})
    while judge(workspace, "mine", TEAM, answer, no_limit=True).new:
        pass
    own = assert_all_routes_agree(workspace, tmp_path)
    assert [status for _, status in own.values()].count("estimated") == 52
    counted = labels(consensus_files(tmp_path / "votes.csv", method="majority"))
    assert any(counted[key][0] != label for key, (label, _) in own.items())


@pytest.mark.parametrize("consensus", ["majority", "dawid-skene"])
def test_with_adjudications(workspace, tmp_path, consensus):
    declare(workspace, [{**TOPIC, "consensus": consensus}, *QUESTIONS[1:]], 20, raters=2)
    judge(workspace, "mine", TEAM, answer)
    rulings = judge(workspace, "mine", TEAM, answer, role="adjudication", limit=5).new
    own = assert_all_routes_agree(workspace, tmp_path)
    assert len({item for (item, _), (_, status) in own.items() if status == "adjudicated"}) == rulings == 5


def test_a_data_frame_has_answers_of_their_own_types(workspace):
    declare(workspace, QUESTIONS, 4, raters=2)
    judge(workspace, "mine", TEAM, answer)
    for table in (cb.read_table(workspace, "judgements"), cb.read_table(workspace, "judgements", history=True)):
        assert len(table) == 4 * 2 * 4
        for row in table.itertuples():
            given = answer({"item_id": row.item_id, "annotator": row.annotator})[row.question]
            assert (row.answer, type(row.answer)) == (sorted(given) if row.question == "tags" else given, type(given))
    means = cb.read_table(workspace, "decisions").query("question == 'size'").set_index("item_id").label
    assert dict(table.query("question == 'size'").groupby("item_id").answer.mean()) == dict(means)


def test_ratings_alone_are_a_column_of_numbers(workspace):
    declare(workspace, QUESTIONS[1:2], 3)
    assert cb.read_table(workspace, "judgements").empty
    judge(workspace, "mine", TEAM, answer)
    assert cb.read_table(workspace, "judgements").answer.dtype == "int64"


def test_an_audit_of_a_picture_that_is_no_longer_kept_says_nothing(workspace):
    add_ready_sentences(workspace, 3)
    judge(workspace, "best-match", TEAM[:2], ranked)
    judge(workspace, "best-match", TEAM[2:3], ranked, role="audit", limit=3)
    assert cb.agreement_report(workspace).questions[0].audit.audited == 3
    cb.void(workspace, batch=1, reason="old guidelines")
    judge(workspace, "best-match", TEAM[3:], lambda data: ranked(data, 2))
    assert cb.agreement_report(workspace).questions[0].audit is None
    assert report_files(cb.read_table(workspace, "judgements")).questions[0].audit is None


def test_any_pick_among_a_list_has_the_figures_of_best_match(workspace, tmp_path):
    def choose(data):
        position = random.Random(data["sentence"] + data["annotator"]).choice([0, 0, 1, 1, 1, 2, 3])
        return ranked(data, position) if position else {"best": "none"}

    add_ready_sentences(workspace, 30, candidates=3, pictures=11)
    judge(workspace, "best-match", TEAM[:2], choose)
    for number in range(11):
        (tmp_path / f"{number}.jpg").write_bytes(picture(number))
    lists = [json.dumps([f"{(3 * number + rank) % 11}.jpg" for rank in (1, 2, 3)]) for number in range(30)]
    table = pd.DataFrame({"sentence": [vote.text for vote in votes(workspace, "best-match")][::2], "images": lists})
    table.to_csv(tmp_path / "items.csv", index=False)
    cb.add_items(workspace, tmp_path / "items.csv")
    pick = {"name": "best", "kind": "pick", "among": "images", "allow": ["none"], "consensus": "unanimous"}
    cb.declare_task(workspace, "mine", show=["sentence"], questions=[pick], raters=2)
    judge(workspace, "mine", TEAM[:2], choose)
    paper, own = cb.agreement_report(workspace).questions
    same = {"strata", "pooled_alpha", "any_match", "which_image", "funnel", "ranks", "kept", "dropped"}
    assert own.best_match.model_dump(include=same) == paper.best_match.model_dump(include=same)
    assert own.alpha == paper.alpha and own.best_match.funnel.both_none and own.kappa_blind is not None


def audits(report):
    return {question.name: question.audit for question in report.questions}


@pytest.mark.parametrize("items", ["items", "sentence"])
def test_an_audit_of_a_pick_gives_the_same_rate_from_its_files(workspace, tmp_path, items):
    """A label of none is kept, and so audited, unless the pick is among a sentence's candidates."""

    def choose(data):
        rng = random.Random(data["item_id"] + (data["annotator"] if data["annotator"] == TEAM[2] else ""))
        best = rng.choice(["none", *sorted(option["value"] for option in data["options"])[:2]])
        return {"best": best, "size": rng.randint(1, 2)}

    if items == "sentence":
        add_ready_sentences(workspace, 24, candidates=3, pictures=11)
    else:
        for number in range(3):
            (tmp_path / f"{number}.jpg").write_bytes(picture(number))
        rows = {"sentence": [f"Dog {number}." for number in range(24)], "candidates": '["0.jpg", "1.jpg", "2.jpg"]'}
        pd.DataFrame(rows).to_csv(tmp_path / "items.csv", index=False)
        cb.add_items(workspace, tmp_path / "items.csv")
    pick = {"name": "best", "kind": "pick", "among": "candidates", "allow": ["none"]}
    cb.declare_task(workspace, "mine", items=items, show=["sentence"], questions=[pick, QUESTIONS[1]], raters=2)
    judge(workspace, "mine", TEAM[:2], choose)
    judge(workspace, "mine", TEAM[2:3], choose, role="audit", limit=24)
    nones = sum(each.label == "none" for each in cb.consensus_labels(workspace).decisions)
    own = cb.agreement_report(workspace)
    assert nones and {audit.kept for audit in audits(own).values()} == {24 - nones if items == "sentence" else 24}

    cb.export_table(workspace, "judgements", tmp_path / "votes.csv")
    release = cb.write_release(workspace, tmp_path / "release").path
    for report in (own, report_files(tmp_path / "votes.csv"), report_files(release)):
        assert audits(report) == audits(own)
        text = render_text(report)
        assert ("search" in text, "kept" in text) == (items == "sentence",) * 2


@pytest.mark.parametrize(
    ("question", "used"),
    [
        ({"kind": "choice", "choices": ["never", "seldom", "often", "always"], "level": "ordinal"}, None),
        ({"kind": "choice", "choices": ["one", "2", "many", "a, b"], "level": "interval"}, ["one", "2", "a, b"]),
        ({"kind": "rating", "scale": [0, 10]}, [4, 5, 6, 7]),
    ],
)
def test_a_scale_is_the_same_in_every_file(workspace, tmp_path, question, used):
    """Neither the order of words nor the ends of a scale can be told from the answers."""

    def rate(data):
        return {"size": random.Random(data["item_id"] + data["annotator"]).choice(used or question["choices"])}

    declare(workspace, [{"name": "size", **question}], 30, raters=3)
    cb.assign(workspace, "mine", TEAM)
    cb.export_files(workspace, "mine", tmp_path / "out")
    cb.import_answers(workspace, exports := simulate_answers(tmp_path / "out", tmp_path / "back", rate))
    judge(workspace, "mine", TEAM, rate, role="audit", limit=20)
    cb.export_table(workspace, "judgements", tmp_path / "votes.csv")
    (own,) = cb.agreement_report(workspace).questions
    assert 0 < own.audit.wrong < own.audit.audited
    for source in (tmp_path / "votes.csv", cb.write_release(workspace, tmp_path / "release").path):
        (read,) = report_files(source).questions
        assert (read.level, read.alpha, read.audit) == (own.level, pytest.approx(own.alpha), own.audit)
        assert labels(consensus_files(source)) == labels(cb.consensus_labels(workspace))
    assert report_files(exports).questions[0].alpha == pytest.approx(own.alpha)


class Wary(Protocol):
    """One doubt is enough."""

    name, unit, raters = "wary", "pair", 3
    questions = (Question("same", "Do they say the same?", {"yes": "Yes", "no": "No"}),)

    def decide(self, votes):
        return {"same": min(vote["same"] for vote in votes)}


def test_a_rule_of_its_own_is_named_and_never_replaced_by_a_majority(workspace, tmp_path, plugins):
    plugins.install(Wary)
    cb.add_pairs(workspace, pd.DataFrame({"sentence_a": ["A dog runs.", "A cat naps."], "sentence_b": "It moves."}))
    judge(workspace, "wary", TEAM[:3], lambda data: {"same": "no" if data["annotator"] == TEAM[0] else "yes"})
    judge(workspace, "wary", TEAM[3:4], lambda _: {"same": "no"}, role="audit", limit=2)
    release = cb.write_release(workspace, tmp_path / "release", dev=0, test=0).path
    for consensus in (cb.consensus_labels(workspace), consensus_files(release)):
        assert [each[2:5] for each in consensus.decisions] == [("no", "own_rule", None)] * 2
    assert report_files(release).questions[0].audit.wrong == 0
    assert "by the task's own rule" in (release / "README.md").read_text(encoding="utf-8")

    plugins.remove()
    cb.export_table(workspace, "judgements", tmp_path / "votes.csv")
    for votes_table in (release, tmp_path / "votes.csv"):
        with pytest.raises(InputError, match="a rule of its own, so use its workspace or its package"):
            consensus_files(votes_table)
        assert {each.label for each in consensus_files(votes_table, method="majority").decisions} == {"yes"}
        (question,) = report_files(votes_table).questions
        assert question.audit is None and "its package is not installed" in question.disclosures[-1]
    cb.void(workspace, annotator=TEAM[0], reason="by mistake")
    cb.void(workspace, annotator=TEAM[0], undo=True)
    assert {each[2:4] for each in cb.consensus_labels(workspace).decisions} == {(None, "incomplete")}
    assert "Next: install the package" in cli("status", "-w", workspace.root).out
    plugins.install(Wary)
    assert {each.label for each in cb.consensus_labels(workspace).decisions} == {"no"}


class Strict(Wary):
    name = "strict"

    def decide(self, votes):
        return {"same": votes[0]["same"] if votes.count(votes[0]) == len(votes) else None}


def test_an_adjudication_stays_one_without_the_package_whose_rule_asked_for_it(workspace, tmp_path, plugins):
    plugins.install(Strict)
    cb.add_pairs(workspace, pd.DataFrame({"sentence_a": ["A dog runs.", "A cat naps."], "sentence_b": "It moves."}))
    judge(workspace, "strict", TEAM[:3], lambda data: {"same": "no" if data["annotator"] == TEAM[0] else "yes"})
    rulings = {"A dog runs.": "yes", "A cat naps.": "no"}
    judge(workspace, "strict", TEAM[3:4], lambda data: {"same": rulings[data["sentence_a"]]}, role="adjudication")
    with_it = labels(cb.consensus_labels(workspace))
    assert sorted(with_it.values()) == [("no", "adjudicated"), ("yes", "adjudicated")]
    first = cb.write_release(workspace, tmp_path / "first", dev=0, test=0)
    plugins.remove()
    assert labels(cb.consensus_labels(workspace)) == with_it
    second = cb.write_release(workspace, tmp_path / "second", dev=0, test=0)
    assert list(cb.load(second.path, "train").rows()) == list(cb.load(first.path, "train").rows())
