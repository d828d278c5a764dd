import random

import pytest

from annotation import InputError
from annotation.agreement import Vote, consensus_files, consensus_votes
from tests.support.commands import agreement

VOTES = {"i1": "aaa", "i2": "aab", "i3": "ab", "i4": "aabc", "i10": "b"}
ROWS = [(item, f"ann{who}", label) for item, labels in VOTES.items() for who, label in enumerate(labels)]


def decided(rows, **options):
    return [row[2:5] for row in consensus_votes(rows, **options).decisions]


def test_majority_in_any_order():
    expected = [
        ("a", "unanimous", 1),
        ("a", "majority", 0.666667),
        (None, "tie", 0.5),
        ("a", "plurality", 0.5),
        ("b", "single", 1),
    ]
    assert decided(ROWS) == decided(ROWS[::-1]) == expected


def test_unanimous_needs_two():
    assert [row[:2] for row in decided(ROWS, method="unanimous")] == [
        ("a", "unanimous"),
        *[(None, "disputed")] * 3,
        (None, "single"),
    ]


def test_mean():
    assert decided([(1, 1, "1"), (1, 2, "2,5"), (2, 1, 3)], method="mean") == [
        ("1.75", "mean", None),
        ("3", "single", None),
    ]
    with pytest.raises(InputError, match="a mean needs numbers"):
        decided(ROWS, method="mean")


def test_each_label_of_a_set_is_voted_on():
    rows = [(1, 1, ["a", "b"]), (1, 2, ["a", "c"]), (1, 3, ["b", "a", "d"]), (2, 1, ["a"]), (2, 2, ["a", "b"])]
    rows += [(3, 1, ["a"]), (3, 2, ["b"]), (4, 1, []), (4, 2, []), (4, 3, ["a"])]
    assert decided(rows) == [
        ("a; b", "majority", 0.666667),
        ("a", "majority", 0.5),
        (None, "tie", 0.5),
        ("(no label)", "majority", 0.666667),
    ]


def test_dawid_skene_learns_whom_to_trust():
    rng = random.Random(0)
    truth = [rng.choice("abc") for _ in range(400)]
    rows = [
        (item, who, label if rng.random() < care else rng.choice("abc"))
        for item, label in enumerate(truth)
        for who, care in enumerate([0.9, 0.9, 0.1, 0.1, 0.1])
    ]
    estimates, majorities = decided(rows, method="dawid-skene"), decided(rows)
    right, by_majority = (
        sum(row[0] == label for row, label in zip(r, truth, strict=True)) for r in (estimates, majorities)
    )
    assert right > by_majority + 20
    doubtful = sorted(zip(estimates, truth, strict=True), key=lambda pair: pair[0][2])[:100]
    assert sum(row[0] != label for row, label in doubtful) > (400 - right) / 2


def test_dawid_skene_refuses_continuous_ratings():
    with pytest.raises(InputError, match="--method mean"):
        decided([(item, who, item + who / 7) for item in range(2000) for who in range(2)], method="dawid-skene")


def test_the_command_writes_the_table(tmp_path):
    source, output = tmp_path / "labels.csv", tmp_path / "out" / "gold.csv"
    source.write_text("item,annotator,label\nx,1,=A1\nx,2,=A1\ny,1,a\ny,2,b\n", encoding="utf-8")
    assert "the 1 item with the status tie" in agreement("consensus", source, "--output", output).out
    assert output.read_text(encoding="utf-8").splitlines() == [
        "item,question,label,status,confidence",
        "x,label,'=A1,unanimous,1.0",
        "y,label,,tie,0.5",
    ]
    assert "destroy an input" in agreement("consensus", source, "--output", source, expect=2).err
    assert "'majority'" in agreement("consensus", source, "--output", output, "--method", "major", expect=2).err


def test_simulated_votes_are_marked(tmp_path):
    result = consensus_votes([Vote(1, "ann1", "a"), Vote(1, "ann2", "a", origin="simulated")])
    result.write(tmp_path / "gold.csv")
    assert (tmp_path / "gold.csv").read_text(encoding="utf-8").splitlines()[1].endswith(",simulated")
    assert any("simulated" in note for note in result.notes)


def test_dawid_skene_never_overrules_the_only_annotator():
    result = consensus_votes([(item, "ann1", label) for item, label in enumerate("xxxxxy")], method="dawid-skene")
    assert [(decision.label, decision.status) for decision in result.decisions] == [(x, "single") for x in "xxxxxy"]


def test_an_item_that_is_named_by_its_text_keeps_all_of_it(tmp_path):
    texts = [f"{'the same long beginning, ' * 4}and the ending {ending}" for ending in "AB"]
    path = tmp_path / "wide.tsv"
    path.write_text(f"text\trater1\trater2\n{texts[0]}\tx\tx\n{texts[1]}\ty\ty\n", encoding="utf-8")
    assert {d.item: d.label for d in consensus_files(path).decisions} == {texts[0]: "x", texts[1]: "y"}
