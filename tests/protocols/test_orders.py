"""Ranks, best-worst answers and tuples in a workspace, from their declaration to a release, with simulated answers."""

import json
import random
from collections import Counter
from itertools import combinations

import pandas as pd
import pytest

import corpus_builder as cb
from annotation.agreement import report_files
from annotation.kinds.base import InvalidAnswer, Mistake
from annotation.kinds.showing import Context
from annotation.tuples import balanced_tuples
from corpus_builder.campaign.simulation import at_random
from corpus_builder.campaign.status import task_status
from corpus_builder.campaign.tasks import load_protocol
from tests.protocols.tasks import declared, option_showing
from tests.release.corpora import CHOICE, all_rows, all_text, by_id, picture, sentence
from tests.support.campaigns import answered, bring_back, judge, open_tasks
from tests.support.commands import agreement, cli
from tests.support.managing import ready, soup

AMONG = ["by_a", "by_b", "by_c", "by_d"]
QUESTIONS = [
    {"name": "order", "kind": "rank", "among": AMONG},
    {"name": "ends", "kind": "best-worst", "among": AMONG, "best": "Most <apt>", "worst": "Least apt"},
    {"name": "best", "kind": "pick", "among": AMONG},
]
PEOPLE = ["ann1", "ann2", "ann3"]


def said(item, letter):
    return sentence(100 + 4 * int(item[1:]) + "abcd".index(letter))


@pytest.fixture
def study(workspace, tmp_path):
    rows = [
        {"id": f"i{n}", "topic": sentence(n), "ask": sentence(50 + n), **{f"by_{c}": said(f"i{n}", c) for c in "abcd"}}
        for n in range(6)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "items.csv", index=False)
    cb.add_items(workspace, tmp_path / "items.csv")
    cb.declare_task(workspace, "mine", show=["topic", "ask"], questions=QUESTIONS)
    return workspace


def in_order(data, letters):
    tokens = [option_showing(data["options_1"], said(data["item_id"], letter)) for letter in letters]
    return {"order": tokens, "ends": tokens[:1], "place_2_2": tokens[-1:], "best": tokens[:1]}


def usual(data):
    """Two people give a, b, c, d and one swaps the first two. On i5 they go round in a circle."""
    orders = ["abcd", "bcad", "cabd"] if data["item_id"] == "i5" else ["abcd", "abcd", "bacd"]
    return in_order(data, orders[int(data["annotator"][-1]) - 1])


def release(workspace, folder, **options):
    cb.write_release(workspace, folder, **{"dev": 1, "test": 1, **options})
    assert cb.verify(folder).ok
    return folder


def preferences(folder, question):
    rows = [row for row in all_rows(folder, f"mine-{question}-preferences") if row["item_id"] == "i0"]
    return [f"{r['chosen_name'][-1]}{r['rejected_name'][-1]} {r['chosen_votes']}:{r['rejected_votes']}" for r in rows]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"kind": "rank"}, "needs 2 to 20 columns"),
        ({"kind": "rank", "among": ["by_alpha", "gen_one"]}, "partly pictures"),
        ({"kind": "rank", "among": ["by_alpha", "by_beta"], "consensus": "mean"}, "cannot be settled by mean"),
        ({"kind": "best-worst", "among": ["by_alpha", "by_beta"]}, "the best tells the worst"),
    ],
)
def test_a_mistake_in_the_declaration_is_named(keys, words):
    with pytest.raises(Mistake) as mistake:
        declared({"show": ["caption"], "questions": [{"name": "answer", **keys}]})
    assert words in mistake.value.cause


@pytest.mark.parametrize(
    ("kind", "slots", "words"),
    [
        ("rank", [], "Give every option a place"),
        ("rank", [0, None, 1], "Give every option a place"),
        ("rank", [0, 1, 0], "only one place"),
        ("best-worst", [None, 1], "and then “Worst”"),
        ("best-worst", [2, 2], "only one place"),
    ],
)
def test_an_untouched_unfinished_or_contradictory_order_is_no_answer(kind, slots, words):
    among = ["by_alpha", "by_beta", "secret"]
    task = declared({"show": ["caption"], "questions": [{"name": "answer", "kind": kind, "among": among}]})
    view = task.view({name: name.upper() for name in ["caption", *among]}, Context(random.Random(0)))
    tokens = [option["value"] for option in task.task_data(view, str)["options_1"]]
    places = zip(["answer", "place_1_2", "place_1_3"], slots, strict=False)
    with pytest.raises(InvalidAnswer, match=words):
        task.parse({name: [tokens[slot]] for name, slot in places if slot is not None}, view)


def test_orders_are_shuffled_settled_and_released_with_their_preferences(study, tmp_path):
    cb.assign(study, "mine", PEOPLE)
    tasks = open_tasks(study, "mine")
    assert "by_a" not in json.dumps(tasks) + load_protocol(study, "mine").config()
    bring_back(study, [answered(data, usual(data)) for data in tasks], origin="simulated")
    assert cb.read_table(study, "judgements").query("item_id == 'i0'").shown.nunique() > 1
    out = release(study, tmp_path / "out")
    items = by_id(out, "mine")
    assert (items["i0"]["order"], items["i0"]["ends"]) == (AMONG, {"best": "by_a", "worst": "by_d"})
    assert "i5" not in items
    assert preferences(out, "order") == ["ab 2:1", "ac 3:0", "ad 3:0", "bc 3:0", "bd 3:0", "cd 3:0"]
    assert preferences(out, "ends") == ["ab 2:1", "ac 2:0", "ad 3:0", "bd 3:0", "cd 3:0"]
    assert preferences(out, "best") == ["ab 2:1", "ac 2:0", "ad 2:0"]
    for row in all_rows(out, "mine-order-preferences"):
        item = items[row["item_id"]]
        assert (row["split"], row["origin"], row["prompt"]) == (
            item["split"],
            "simulated",
            f"{item['topic']}\n\n{item['ask']}",
        )
        assert (row["chosen"], row["rejected"]) == (item[row["chosen_name"]], item[row["rejected_name"]])
    assert "The options' columns, the best first" in (out / "README.md").read_text(encoding="utf-8").replace("\\", "")

    standoff = release(study, tmp_path / "standoff", standoff=True)
    assert said("i0", "a") not in all_text(standoff)
    rebuilt = cb.rehydrate(standoff, tmp_path / "items.csv", tmp_path / "rebuilt").path
    assert all_rows(rebuilt, "mine-order-preferences") == all_rows(out, "mine-order-preferences")


def test_a_workspace_its_table_and_its_export_give_the_same_figures(study, tmp_path):
    cb.assign(study, "mine", PEOPLE)
    tasks = [answered(d, usual(d), completed_by=int(d["annotator"][-1])) for d in open_tasks(study, "mine")]
    bring_back(study, tasks)
    (tmp_path / "export.json").write_text(json.dumps(tasks), encoding="utf-8")
    cb.export_table(study, "judgements", tmp_path / "votes.csv")
    reports = [cb.agreement_report(study), *(report_files(tmp_path / name) for name in ("votes.csv", "export.json"))]
    figures = [{q.name: (q.alpha, [one.win_rate for one in q.systems]) for q in each.questions} for each in reports]
    assert figures[0] == figures[1] == figures[2] and 0.5 < figures[0]["order"][0] < 1
    compared = agreement("systems", "-w", study.root, "--json").json["questions"]
    assert [[one["name"] for one in each["systems"]] for each in compared] == [AMONG] * 3


def test_an_adjudicator_settles_a_circle_and_an_auditor_may_swap_two(study, tmp_path):
    judge(study, "mine", PEOPLE, usual)
    assert judge(study, "mine", ["ann4"], lambda data: in_order(data, "cbad"), role="adjudication").new == 1
    audit = {"i0": "acbd", "i1": "dcba"}
    judge(
        study, "mine", ["ann5"], lambda data: in_order(data, audit.get(data["item_id"], "abcd")), role="audit", limit=6
    )
    out = release(study, tmp_path / "out")
    items = by_id(out, "mine")
    assert items["i5"]["order"] == ["by_c", "by_b", "by_a", "by_d"] and items["i5"]["adjudicated"]
    assert (items["i0"]["audit"], items["i1"]["audit"]) == (True, False)
    assert sum(row["item_id"] == "i5" for row in all_rows(out, "mine-order-preferences")) == 6
    assert {question.audit.wrong for question in cb.agreement_report(study).questions} == {2}


def test_known_answers_check_people_and_are_drawn_without_names(study):
    known = pd.DataFrame({"id": ["i0"], "order": "By_A > by_b > by_c > by_d", "ends": "by_a | by_d", "best": "by_a"})
    assert cb.add_checks(study, "mine", known) == 1
    with pytest.raises(cb.InputError, match="'by_x' was not offered"):
        cb.add_checks(study, "mine", known.assign(ends="by_a > by_x"))
    study.configure({"tasks.mine.check_share": 0.5})
    orders = {"ann1": "acbd", "ann2": "dcba", "ann3": "abcd"}
    judge(study, "mine", PEOPLE, lambda data: in_order(data, orders[data["annotator"]]))
    assert [one.check_accuracy for one in task_status(study, "mine").annotators] == [1, 0, 1]
    protocol = load_protocol(study, "mine")
    view = {column: column.upper() for column in AMONG}
    drawn = protocol.draw(protocol.questions[1], {"best": "by_c", "worst": "by_a"}, view, str)
    assert (
        drawn.index("Most &lt;apt&gt;") < drawn.index("BY_C") < drawn.index("Least apt") < drawn.index("BY_A")
        and "by_" not in drawn
    )


def test_what_needs_classes_is_refused_and_a_later_task_sees_the_best(study):
    cb.declare_task(study, "only", show=["topic"], questions=QUESTIONS[:1])
    with pytest.raises(cb.InputError, match="not labels"):
        cb.add_predictions(study, pd.DataFrame({"id": ["i0"], "order": "by_a"}), task="only", model="m")
    study.configure({"tasks.only.votes": "until-decided"})
    with pytest.raises(cb.InputError, match="order"):
        cb.assign(study, "only", PEOPLE)
    judge(study, "mine", PEOPLE, usual)
    cb.declare_task(study, "later", items="mine", show=["order"], raters=1, questions=[CHOICE])
    cb.assign(study, "later", ["ann4"])
    assert {data["order"] for data in open_tasks(study, "later")} == {said(f"i{n}", "a") for n in range(5)}


@pytest.mark.parametrize(("members", "size", "times"), [(5, 4, 3), (30, 4, 8), (101, 4, 8), (500, 5, 10), (9, 2, 8)])
def test_tuples_are_balanced(members, size, times):
    dealt = list(balanced_tuples([f"m{n}" for n in range(members)], size, times, random.Random(0)))
    uses = Counter(member for each in dealt for member in each)
    assert len(dealt) == -(-members * times // size) and all(len(set(each)) == size for each in dealt)
    assert len(uses) == members and set(uses.values()) <= {times, times + 1}
    met = Counter(frozenset(pair) for each in dealt for pair in combinations(each, 2))
    assert members < 100 or len(met) > 0.99 * met.total()


@pytest.fixture
def scaled(workspace, tmp_path):
    """Twelve texts and pictures in tuples, where people always prefer the higher number."""

    def scale(column, kind="best-worst"):
        rows = [{"id": f"m{n}", "text": sentence(n), "image": f"{n}.jpg"} for n in range(12)]
        for n in range(12):
            (tmp_path / f"{n}.jpg").write_bytes(picture(n))
        pd.DataFrame(rows).to_csv(tmp_path / "items.csv", index=False)
        cb.add_items(workspace, tmp_path / "items.csv")
        assert cli("add-tuples", column, "-w", workspace.root, "--times", 4, "--json").json["added"] == 12
        cb.declare_task(workspace, "scale", items="tuples", raters=2, questions=[{"name": "high", "kind": kind}])

    return scale


def by_number(data):
    tokens = [one["value"] for one in sorted(data["options_1"], key=lambda one: -int(one["member"][1:]))]
    return {"high": tokens if "options_1_3" in data else [tokens[0], tokens[-1]]}


@pytest.mark.parametrize(("column", "kind"), [("text", "best-worst"), ("image", "rank")])
def test_members_of_tuples_are_released_with_their_scores(workspace, scaled, tmp_path, column, kind):
    scaled(column, kind)
    judge(workspace, "scale", PEOPLE[:2], by_number)
    (question,) = cb.agreement_report(workspace).questions
    assert question.alpha == question.coefficients["Split-half reliability (Pearson)"].value == 1
    with pytest.raises(cb.InputError, match="no label to audit"):
        cb.assign(workspace, "scale", ["ann3"], role="audit", limit=2)
    assert "--scores" in agreement("consensus", "-w", workspace.root, "--output", tmp_path / "labels.csv", expect=2).err
    out = release(workspace, tmp_path / "out", dev=2, test=2)
    rows = by_id(out, "scale")
    assert {id: row["high"] for id, row in rows.items()} == {one.name: one.score for one in question.scores}
    top = rows["m11"]
    assert (top["high"], top["high_best"], top["high_shown"], top["text"]) == (1, 8, 8, sentence(11))
    assert Counter(row["split"] for row in rows.values()) == {"train": 8, "dev": 2, "test": 2}
    assert {row["origin"] for row in rows.values()} == {"simulated"} and rows["m0"]["high"] == -1
    standoff = release(workspace, tmp_path / "standoff", standoff=True, dev=2, test=2)
    assert sentence(3) not in all_text(standoff)
    assert cb.rehydrate(standoff, tmp_path / "items.csv", tmp_path / "rebuilt").matched == 12


@pytest.mark.parametrize("kind", ["best-worst", "rank"])
def test_disputed_tuples_show_their_texts_except_in_a_release(workspace, scaled, site, in_this_process, tmp_path, kind):
    scaled("text", kind)
    judge(workspace, "scale", PEOPLE[:2], at_random(load_protocol(workspace, "scale")))
    out = agreement("report", "-w", workspace.root, "--resamples", 0, "--html", tmp_path / "report.html").out
    listed = soup(site.manager.get("/manager/items?task=scale")).select_one("main").text
    for shown in (out.partition("Most disputed")[2], (tmp_path / "report.html").read_text("utf-8"), listed):
        assert any(f"“{sentence(n)}”" in " ".join(shown.split()) for n in range(12)) and "option_" not in shown
    assert "Audit" not in [button.text for button in ready(site).select("button")]
    assert not any(
        f"“{sentence(n)}" in all_text(out) for out in [release(workspace, tmp_path / "out")] for n in range(12)
    )


def test_a_member_that_is_withdrawn_or_taken_down_is_neither_shown_nor_released(workspace, scaled, tmp_path):
    scaled("text")
    cb.assign(workspace, "scale", PEOPLE[:2])
    cb.withdraw_items(workspace, "m1")
    workspace.configure({"release.takedown": ["m2"], "release.omit_columns": ["id"]})
    cb.assign(workspace, "scale", PEOPLE[:2])
    tasks = open_tasks(workspace, "scale")
    assert tasks and not {"m1", "m2"} & {one["member"] for data in tasks for one in data["options_1"]}
    answer = at_random(load_protocol(workspace, "scale"))
    bring_back(workspace, [answered(data, answer(data)) for data in tasks], origin="simulated")
    text = all_text(release(workspace, tmp_path / "out"))
    assert sentence(1) not in text and sentence(2) not in text and "m11" not in text and sentence(11) in text


def test_tuples_are_added_to_but_never_for_newcomers(workspace, scaled):
    scaled("text")
    assert [cb.add_tuples(workspace, "text", times=times).added for times in (4, 6)] == [0, 6]
    assert "has no column 'txet'" in cli("add-tuples", "txet", "-w", workspace.root, expect=2).err
    assert "other items than such tuples" in cli("add-tuples", "text", "--size", 3, "-w", workspace.root, expect=2).err
    cb.add_items(
        workspace, pd.DataFrame([{"id": "new", "text": "New.", "image": str(workspace.root.parent / "0.jpg")}])
    )
    with pytest.raises(cb.InputError, match="a scale of their own"):
        cb.add_tuples(workspace, "text")
