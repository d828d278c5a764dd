import pytest

from annotation.errors import InputError
from corpus_builder.campaign.assign import assign
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.pairs import AddedPairs, add_pairs
from corpus_builder.campaign.status import status
from tests.support.campaigns import judge, open_tasks

SIX = [f"ann{number}" for number in range(1, 7)]
LABELS = ["entailment", "neutral", "contradiction"]


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("ID;Sentence A;Sentence B;gold\n7;Pies śpi.;Zwierzę śpi.;4\n8;Pies śpi.;Zwierzę śpi.;4\n", "utf-8")
    return path


def test_pairs_are_added_once_and_raters_see_no_other_column(workspace, table):
    assert [add_pairs(workspace, table) for _ in range(2)] == [AddedPairs(1, 1, 0), AddedPairs(0, 0, 2)]
    assign(workspace, "relatedness", SIX)
    assert {tuple(data) for data in open_tasks(workspace, "relatedness")} == {
        ("sentence_a", "sentence_b", "task", "item_id", "annotator", "assignment_id")
    }


def test_a_row_without_a_sentence_adds_nothing(workspace, table):
    table.write_text("premise,hypothesis\nOne.,Two.\nThree.,\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 3: hypothesis is empty"):
        add_pairs(workspace, table)
    assert status(workspace).pairs == 0


def test_relatedness_is_the_mean_of_six(workspace, table):
    add_pairs(workspace, table)
    with pytest.raises(InputError, match=r"needs 6 .* raters = 5"):
        assign(workspace, "relatedness", SIX[:5])
    judge(workspace, "relatedness", SIX, lambda data: {"relatedness": SIX.index(data["annotator"])})
    assert [each.labels for each in decisions(workspace, "relatedness")] == [{"relatedness": 2.5}]


def test_a_three_way_tie_stays_open_until_a_fourth_person_settles_it(workspace, table):
    add_pairs(workspace, table)
    script = {"ann1": (0, 0), "ann2": (0, 1), "ann3": (1, 2), "ann4": (2, 1)}

    def answer(data):
        return {
            name: LABELS[i]
            for name, i in zip(("entailment_ab", "entailment_ba"), script[data["annotator"]], strict=True)
        }

    judge(workspace, "entailment", SIX[:3], answer)
    (tied,) = decisions(workspace, "entailment")
    assert (tied.status, tied.labels) == ("disputed", {"entailment_ab": "entailment", "entailment_ba": None})
    judge(workspace, "entailment", SIX[:4], answer, role="adjudication")
    (settled,) = decisions(workspace, "entailment")
    assert (settled.adjudicated, settled.labels) == (True, {"entailment_ab": "entailment", "entailment_ba": "neutral"})
