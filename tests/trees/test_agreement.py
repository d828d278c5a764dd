import json
import random
from pathlib import Path

import pytest

from annotation import InputError
from annotation.trees import read_tree_votes, tree_agreement, write_trees
from annotation.trees.agreement import RelationConfusion
from annotation.trees.comparison import differences, same_analysis
from tests.support.commands import agreement
from tests.trees.samples import OWL, changed, tree

WHOLE = tree("Owls/3/nsubj can't/3/aux swim/0/root")
SPLIT = tree("Owls/4/nsubj ca/4/aux n't/4/advmod swim/0/root")


def test_scores_computed_by_hand():
    other = changed(changed(changed(OWL, 1, head=3), 4, deprel="obl"), 2, lemma="owls")
    result = tree_agreement([("1", "a", OWL), ("1", "b", other), ("2", "a", OWL), ("2", "b", OWL), ("3", "a", OWL)])
    values = {name: score.value for name, score in result.scores.items()}
    assert values == {"uas": 0.9, "las": 0.8, "lemma": 0.9, "upos": 1, "tokens": 1}
    assert result.scores["las"].ci == (0.6, 1)
    assert (result.items, result.annotators, result.judgements, result.identical) == (2, 2, 4, 0.5)
    assert (result.confusions, result.unpaired) == ([RelationConfusion(("obj", "obl"), 1)], ["3"])
    assert json.loads(json.dumps(result.to_json()))["pairs"] == [
        {"annotators": ["a", "b"], "items": 2, "uas": 0.9, "las": 0.8}
    ]


def test_words_are_matched_across_tokenisations():
    result = tree_agreement([("1", "a", WHOLE), ("1", "b", SPLIT)])
    assert result.scores["las"].value == pytest.approx(4 / 7)
    assert (result.scores["las"].ci, result.tokenisation_mismatches) == (None, ["1"])
    assert differences(WHOLE, SPLIT) == [("2 can't", "tokens", "can't", "ca + n't")]


def test_the_other_head_is_named_by_its_number_here():
    assert differences(SPLIT, changed(changed(WHOLE, 3, head=1), 1, head=0))[-1] == (
        "4 swim",
        "head",
        "0 (root)",
        "1 Owls",
    )


def test_the_order_of_features_is_no_difference():
    assert same_analysis(changed(OWL, 2, feats="A=1|B=2"), changed(OWL, 2, feats="B=2|A=1"))
    assert differences(changed(OWL, 2, feats="A=1|B=2"), changed(OWL, 2, feats="A=1")) == [
        ("2 owl", "features", "B=2", "_")
    ]


def test_nothing_to_compare_gives_no_scores():
    result = tree_agreement([("1", "a", OWL)])
    assert (result.scores, result.identical, result.items) == ({}, None, 0)


def test_the_interval_covers_the_truth_when_errors_cluster_in_sentences():
    rng, covered = random.Random(0), 0
    wrong = tree("The/3/det owl/1/nsubj eats/0/root mice/2/obj ./4/punct")  # four heads of five
    for _ in range(60):
        votes = [(str(item), "a", OWL) for item in range(50)]
        votes += [(str(item), "b", wrong if rng.random() < 0.25 else OWL) for item in range(50)]
        low, high = tree_agreement(votes, resamples=200).scores["uas"].ci
        covered += low <= 0.8 <= high
    assert covered >= 52


def test_files_are_joined_by_text_whatever_their_order_and_ids(tmp_path):
    write_trees(tmp_path / "ann1" / "trees.conllu", [OWL.with_meta(sent_id="1"), WHOLE.with_meta(sent_id="2")])
    write_trees(tmp_path / "ann2" / "trees.conllu", [SPLIT.with_meta(sent_id="1"), OWL, OWL.with_meta(sent_id="1")])
    votes = read_tree_votes(sorted(tmp_path.glob("*/trees.conllu")))
    expected = [("1", "ann1"), ("2", "ann1"), ("2", "ann2"), ("1", "ann2"), ("1 (2)", "ann2")]
    assert [vote[:2] for vote in votes] == expected


def test_one_file_may_name_its_annotators(tmp_path):
    path = tmp_path / "both.conllu"
    write_trees(path, [OWL.with_meta(annotator="ann1"), OWL.with_meta(annotator="ann2")])
    assert tree_agreement(read_tree_votes([path])).identical == 1
    with pytest.raises(InputError, match="named twice"):
        read_tree_votes([path, path])


@pytest.mark.parametrize(
    ("heads", "fault"),
    [("210", "cycle"), ("220", "cycle"), ("290", "only 3 words"), ("2_0", "has no head"), ("232", "no root")],
)
def test_a_broken_tree_is_named_and_its_words_count(tmp_path, heads, fault):
    for name, own in (("ann1", "230"), ("ann2", heads)):
        words = [(1, "Boats", 2), (2, "sail", 0), *zip((1, 2, 3), ("Very", "slowly", "go"), own, strict=True)]
        lines = [f"{number}\t{form}\t_\tX\tX\t_\t{head}\tdep\t_\t_\n" for number, form, head in words]
        (tmp_path / f"{name}.conll").write_text("".join(lines), encoding="utf-8")
    (question,) = agreement("report", *sorted(tmp_path.iterdir()), "--json").json["questions"]
    assert [question["trees"]["scores"][name]["percent"] for name in ("uas", "las")] == [80, 80]
    assert any("'Very slowly go' by ann2" in caveat and fault in caveat for caveat in question["caveats"])


def test_a_file_without_heads_is_refused(tmp_path):
    (tmp_path / "tagged.conll").write_text("1\tBoats\t_\tX\tX\t_\t_\t_\t_\t_\n", encoding="utf-8")
    with pytest.raises(InputError, match="no word has a head"):
        read_tree_votes([tmp_path / "tagged.conll"])


def test_one_cycle_does_not_stop_a_report():
    files = sorted((Path(__file__).parent / "files/tree-with-cycle").iterdir())
    (question,) = agreement("report", *files, "--json").json["questions"]
    assert [question["trees"]["scores"][name]["percent"] for name in ("uas", "las")] == [80, 80]
    assert any("'Very slowly go'" in caveat and "cycle" in caveat for caveat in question["caveats"])
