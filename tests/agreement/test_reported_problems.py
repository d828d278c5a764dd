"""Problems that people have reported with other agreement tools. Each docstring names the report."""

import json
import tracemalloc

import numpy as np
import pytest

from annotation import InputError
from annotation.agreement import consensus_votes, render_text, report_files, report_votes
from tests.support.commands import agreement


def score(rows, **options):
    return report_votes(rows, **options).questions[0]


def test_real_valued_ratings_need_little_memory():
    """pln-fing-udelar/fast-krippendorff#38: 2,400 real values took 32 GB."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(400, 1)) + generator.normal(size=(400, 6))
    rows = [(item, who, value) for (item, who), value in np.ndenumerate(values)]
    tracemalloc.start()
    question = score(rows, cross_check=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert (question.level, question.alpha) == ("interval", pytest.approx(0.5, abs=0.06))
    assert "GiB" in question.cross_check.undefined


def test_one_dissent_among_uniform_labels_is_explained():
    """fast-krippendorff#11: alpha is 0, and users suspect a bug. (#4 is test_krippendorffs_example.)"""
    question = score([(item, who, "b" if item == who == 0 else "a") for item in range(50) for who in range(3)])
    assert (question.alpha, round(question.percent_agreement)) == (0, 99)
    assert question.alpha_ci and any("barely vary: 99%" in caveat for caveat in question.caveats)


def test_a_single_annotator():
    """fast-krippendorff#26: a warning about division, and no explanation."""
    question = score([(item, "ann1", item % 2) for item in range(5)])
    assert (question.alpha, question.percent_agreement) == (None, None)
    assert question.undefined == "no item has two judgements"


def test_overlapping_sets_earn_credit_and_empty_sets_agree():
    """fast-krippendorff#21 and nltk/nltk#2991."""
    rows = [(1, 1, ["a", "b"]), (1, 2, ["a"]), (2, 1, []), (2, 2, []), (3, 1, ["c"]), (3, 2, ["c"])]
    question = score(rows)
    assert (question.level, question.judgements) == ("masi", 6)
    assert question.alpha > score(rows, level="nominal").alpha
    assert {label.label: label.alpha for label in question.labels} == {"a": 1, "b": 0, "c": 1}


def test_gaps_are_not_a_class():
    """nltk#2865: perfect agreement with gaps scored 0.33."""
    question = score([(1, 1, "a"), (1, 2, "a"), (1, 3, None), (2, 1, float("nan")), (2, 2, "b"), (2, 3, "b")])
    assert (question.alpha, question.missing) == (1, 2)


def test_one_label_throughout_is_undefined():
    """nltk#2940, nltk#3264 and statsmodels/statsmodels#4387: a crash, NaN or 1."""
    question = score([(item, who, "a") for item in range(5) for who in range(2)])
    assert (question.alpha, question.percent_agreement) == (None, 100)
    assert "only one label" in question.undefined
    assert all(part.value is None and "one label" in part.undefined for part in question.coefficients.values())


def test_repeated_rows_are_refused_unless_a_rule_is_chosen():
    """nltk#2302: a kappa of 1.016."""
    rows = [("x", "ann1", "a"), ("x", "ann2", "a"), ("y", "ann1", "b"), ("y", "ann2", "b"), ("x", "ann1", "b")]
    with pytest.raises(InputError, match=r"vote 5: 'ann1' already answered 'label' for the item 'x' at vote 1"):
        score(rows)
    found = {rule: score(rows, duplicates=rule) for rule in ("first", "last", "drop", "combine")}
    assert [(q.judgements, q.percent_agreement) for q in found.values()] == [(4, 100), (4, 50), (3, 100), (4, 50)]
    assert found["combine"].level == "masi"
    assert all("'ann1' on 'x'" in question.notes[0] for question in found.values())


def test_masi_uses_exact_thirds():
    """nltk#3361: 0.67 and 0.33."""
    question = score([(1, 1, ["a"]), (1, 2, ["a", "b"]), (2, 1, ["a", "b"]), (2, 2, ["b", "c"])])
    assert question.coefficients["mean_masi_similarity"].value == pytest.approx((1 / 3 + 1 / 9) / 2, abs=1e-11)


def test_the_wrong_item_column_is_caught(tmp_path):
    """argilla-io/argilla#4396: the question's name served as the item id, and alpha was 0.000."""
    path = tmp_path / "labels.csv"
    path.write_text("record,question,user,label\n1,q,u1,a\n1,q,u2,a\n2,q,u1,b\n2,q,u2,b\n", encoding="utf-8")
    assert "Check --item" in agreement("report", path, "--item", "question", expect=2).err
    assert "2 items, 2 annotators, 4 judgements" in agreement("report", path, "--item", "record").out


def test_items_are_told_apart_by_id_and_need_no_text(tmp_path):
    """argilla#5123: a KeyError without a field called text."""
    for extra in ({}, {"text": "the same words"}):
        records = [{"id": item, "user": who, "label": item, **extra} for item in "ab" for who in (1, 2)]
        (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
        (question,) = report_files(tmp_path / "labels.jsonl").questions
        assert (question.items, question.alpha) == (2, 1)


def test_a_tie_is_a_tie_in_any_order():
    """Toloka/crowd-kit#108: the winner followed the order of the rows."""
    rows = [("x", "ann1", "a"), ("x", "ann2", "b")]
    for method in ("majority", "dawid-skene"):
        for order in (rows, rows[::-1]):
            assert consensus_votes(order, method=method).decisions[0][2:5] == (None, "tie", 0.5)


def test_a_bare_matrix_is_not_guessed_at(tmp_path):
    """statsmodels#7657: raw ratings were taken for counts of categories."""
    (tmp_path / "matrix.csv").write_text("x,y,z\n1,1,1\n2,2,2\n1,1,1\n", encoding="utf-8")
    assert "--wide" in agreement("report", tmp_path / "matrix.csv", expect=2).err
    assert agreement("report", tmp_path / "matrix.csv", "--wide", "--json").json["questions"][0]["alpha"] == 1


def test_fleiss_kappa_allows_unequal_numbers_of_raters():
    """statsmodels#7781. By hand: agreement (1/3 + 1) / 2, and shares of 1/3 and 2/3."""
    question = score([(1, 1, "a"), (1, 2, "a"), (1, 3, "b"), (2, 1, "b"), (2, 2, "b")])
    assert question.coefficients["fleiss_kappa"].value == pytest.approx((2 / 3 - 5 / 9) / (1 - 5 / 9))


def test_annotators_with_nothing_in_common():
    """inception-project/inception#2219: alpha was 1.0."""
    report = report_votes([(1, "ann1", "a"), (2, "ann2", "b")])
    (pair,) = report.questions[0].pairs
    assert (report.questions[0].alpha, pair.overlap, pair.undefined) == (None, 0, "they have no item in common")
    assert "No two annotators share an item" in render_text(report)


def test_treebanks_get_scores_by_feature(tmp_path):
    """Arborator/arborator-frontend#509."""
    for name, relation in (("ann1", "nsubj"), ("ann2", "obj")):
        words = [f"1\tOwls\towl\tNOUN\t_\t_\t2\t{relation}\t_\t_", "2\thoot\thoot\tVERB\t_\t_\t0\troot\t_\t_"]
        (tmp_path / f"{name}.conllu").write_text("\n".join(words) + "\n\n", encoding="utf-8")
    files, outputs = sorted(tmp_path.glob("*.conllu")), [tmp_path / name for name in ("r.html", "r.md", "r.tex")]
    text = agreement("report", *files, "--html", outputs[0], "--markdown", outputs[1], "--latex", outputs[2]).out
    assert all("LAS" in shown and "50.0" in shown for shown in [text, *(path.read_text("utf-8") for path in outputs)])
    (question,) = agreement("report", *files, "--json").json["questions"]
    assert [question["trees"]["scores"][name]["percent"] for name in ("uas", "las", "lemma")] == [100, 50, 100]
    assert (question["alpha"], question["confusions"][0]["labels"]) == (None, ["nsubj", "obj"])
