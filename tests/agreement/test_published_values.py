"""Published tables, and the public data sets."""

import json
from collections import defaultdict

import krippendorff
import numpy as np
import pytest

from annotation.agreement import consensus_files, report_files, report_votes
from tests.agreement.gold import accuracy_of, read_gold_set
from tests.support.commands import agreement

# Krippendorff (2011), Computing Krippendorff's Alpha-Reliability, example C. A dot is a gap.
EXAMPLE_C = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
# Shrout and Fleiss (1979), table 2.
SHROUT_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


@pytest.mark.parametrize(
    ("level", "alpha"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849), ("ratio", 0.797)]
)
def test_krippendorffs_example(level, alpha):
    rows = [
        (i, name, None if cell == "." else cell) for name, row in enumerate(EXAMPLE_C) for i, cell in enumerate(row)
    ]
    (question,) = report_votes(rows, level=level, cross_check=True).questions
    assert question.alpha == pytest.approx(alpha, abs=5e-4)
    assert (question.items, question.paired_items, question.judgements, question.missing) == (12, 11, 41, 7)
    assert question.cross_check.matches
    assert question.coefficients["gwet_ac1"].value == pytest.approx(0.77544, abs=1e-5)  # Gwet (2014)


def test_shrout_and_fleiss():
    rows = [(item, judge, score) for item, row in enumerate(SHROUT_FLEISS) for judge, score in enumerate(row)]
    (question,) = report_votes(rows, level="interval").questions
    found = [round(question.coefficients[f"icc_{model}_{unit}"].value, 2) for unit in "1k" for model in "123"]
    assert found == [0.17, 0.29, 0.71, 0.44, 0.62, 0.91]

    (ragged,) = report_votes(rows[1:], level="interval").questions
    assert ragged.coefficients["icc_1_1"].value is not None
    assert "every item" in ragged.coefficients["icc_2_1"].undefined


def test_all_forty_reference_values(data):
    checked = 0
    for table in json.loads((data / "raters/reference.json").read_text(encoding="utf-8")):
        for name, expected in table["expected"].items():
            is_alpha = name.startswith("alpha_")
            weighted = name.startswith("icc") or name.endswith(("linear", "quadratic"))
            level = "masi" if "masi" in name else name[6:] if is_alpha else "interval" if weighted else "nominal"
            (question,) = report_votes(table["rows"], level=level, resamples=0).questions
            found = question.alpha if is_alpha else question.coefficients[name].value
            assert found == pytest.approx(expected, abs=1e-6), (table["name"], name)
            checked += 1
    assert checked == 40


@pytest.mark.parametrize(
    ("name", "crowd_kit"), [("rte", 0.9275), ("bluebird", 0.8889), ("dog", 0.8426), ("web", 0.8292)]
)
def test_crowd_sets(data, name, crowd_kit):
    """The accuracies are those of crowd-kit's DawidSkene(n_iter=100), from tests/benchmarks/agreement.py."""
    path, options, rows, gold = read_gold_set(data, name)
    labels = sorted({label for *_, label in rows})
    counts = defaultdict(lambda: np.zeros(len(labels), int))
    for item, _, label in rows:
        counts[item][labels.index(label)] += 1
    expected = krippendorff.alpha(value_counts=np.array(list(counts.values())), level_of_measurement="nominal")
    (question,) = report_files(path, resamples=0, **options).questions
    assert (question.alpha, question.judgements) == (pytest.approx(expected), len(rows))

    decided = {row.item: row.label for row in consensus_files(path, method="dawid-skene", **options).decisions}
    assert accuracy_of(decided, gold) >= crowd_kit - 0.005


@pytest.mark.parametrize(
    ("name", "flags", "sizes"),
    [
        ("snow2008/wordsim.standardized.tsv", ["--level", "interval"], (30, 10, 300)),
        ("wordsim353/set1.csv", [], (153, 13, 1989)),
        ("wordsim353/set2.csv", ["--wide"], (200, 16, 3200)),
        ("flickr8k_expert/ExpertAnnotations.txt", ["--wide", "--no-header", "--level", "ordinal"], (5822, 3, 17466)),
        ("nli/snli_dev_sample.tsv", ["--wide", "--no-header"], (93, 5, 465)),
        ("nli/breaking_nli.jsonl.gz", [], (8193, 3, 24579)),
        ("usts/ustsc_test.json.gz", [], (2000, 19, 38000)),
    ],
)
def test_other_public_sets(data, name, flags, sizes):
    (question,) = agreement("report", data / "raters" / name, *flags, "--json", "--cross-check").json["questions"]
    assert (question["items"], question["annotators"], question["judgements"]) == sizes
    assert question["cross_check"]["matches"]


@pytest.mark.parametrize(
    ("pattern", "judgements", "not_scored"),
    [
        ("community_2021*", {}, ["label", "relation"]),
        ("community_2026*", {}, ["label"]),
        ("trucks_json_min_3*", {"truck_label": 60}, []),
        ("trucks_json_min_per_annotator/*", {"choice": 60}, []),
        ("trucks_csv_a/*", {"label": 60}, []),
        *((f"own_server/best_match.{kind}", {"best": 8}, []) for kind in ("json", "cli.json", "snapshot.json")),
        *((f"own_server/best_match.{kind}", {"best": 9}, []) for kind in ("min.json", "csv")),  # an overwrite is hidden
        *(
            (f"own_server/relatedness_entailment.{kind}", {"a_to_b": 8, "b_to_a": 8, "relatedness": 8}, [])
            for kind in ("json", "snapshot.json", "min.json", "csv")
        ),
    ],
)
def test_label_studio_exports(data, pattern, judgements, not_scored):
    report = report_files(sorted((data / "label_studio").glob(pattern)), resamples=0)
    assert {question.name: question.judgements for question in report.questions} == judgements
    assert [entry.name for entry in report.not_scored] == not_scored
    if pattern.startswith("trucks"):
        assert (report.questions[0].paired_items, report.questions[0].annotators) == (20, 3)
