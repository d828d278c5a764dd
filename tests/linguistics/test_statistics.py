import unicodedata

import pytest

from corpus_builder.linguistics.similarity import jaro_winkler, monge_elkan, token_sort, tokens
from corpus_builder.linguistics.statistics import Pair, class_statistics, pair_statistics
from tests.support.commands import cli

TABLE = """\
sentence_A\tsentence_B\trelatedness_score\tentailment_AB\tentailment_BA
Żółw śpi.\tStary żółw śpi .\t2.5\tNEUTRAL\tB_entails_A
A cat sits.\tA cat sits.\t4.49\tentailment\tneutral
Die Eule ruft!\tEs regnet.\t\t\t
"""


def stats(tmp_path, text, *options, expect=0):
    (tmp_path / "pairs.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return cli("stats", "pairs", tmp_path / "pairs.txt", *options, expect=expect)


def test_the_recovered_aide_pairs_give_the_papers_figures(data):
    result = cli("stats", "pairs", data / "aide_recovered" / "pairs.tsv", "--json").json
    assert (result["pairs"], result["relatedness"]) == (998, [0, 11, 96, 417, 442, 32])
    assert [round(result[name], 2) for name in ("tokens_a", "tokens_b")] == [12.40, 12.48]
    assert [round(result[name], 3) for name in ("monge_elkan_ab", "monge_elkan_ba", "token_sort")] == [
        0.811,
        0.81,
        0.577,
    ]


def test_jaro_winkler_gives_the_textbook_value_and_always_adds_the_prefix_bonus():
    assert jaro_winkler("MARTHA", "MARHTA") == pytest.approx(0.9611, abs=1e-4)
    assert jaro_winkler("abcd", "axyz") == pytest.approx(0.5 + 0.1 * 0.5)


def test_monge_elkan_is_not_symmetric():
    assert (monge_elkan(["cat"], ["cat", "dog"]), monge_elkan(["cat", "dog"], ["cat"])) == (1, 0.5)


def test_token_sort_ignores_order_case_and_punctuation_but_not_diacritics():
    assert token_sort("Śpi żółw.", "żółw, śpi") == 1
    assert token_sort("łąka", "laka") == 0.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("„Żółw” ma 2,5 kg (biało-czarny).", "„ Żółw ” ma 2,5 kg ( biało-czarny ) ."),
        ("It 's a dog ...", "It ' s a dog ..."),
        ("猫が寝る。", "猫 が 寝 る 。"),
        ("他说，iPhone卖2.5万。", "他 说 ， iPhone 卖 2.5 万 。"),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected.split()


def test_a_file_computed_by_hand(tmp_path):
    result = stats(tmp_path, TABLE, "--json").json
    assert (result["pairs"], result["tokens_a"]) == (3, pytest.approx(11 / 3))
    assert result["standard_deviations"]["tokens_a"] == pytest.approx(3**-0.5)
    assert (result["relatedness"], result["entailment"]) == ([0, 0, 0, 1, 1, 0], {"entailment+neutral": 2})
    assert "entailment+neutral" in stats(tmp_path, TABLE).out


def test_a_spreadsheets_export_gives_the_same(tmp_path):
    saved = "My pairs\n\n" + TABLE.replace("\t", ";").replace("2.5", "2,5").replace("sentence_A", "Sentence a")
    assert (
        stats(tmp_path, saved.replace("\n", "\r\n").encode("utf-16"), "--json").json
        == stats(tmp_path, TABLE, "--json").json
    )


def test_columns_can_be_named(tmp_path):
    text = "left,right\nA cat.,A dog.\n"
    assert "--a-column" in stats(tmp_path, text, expect=2).err
    result = stats(tmp_path, text, "--a-column", "left", "--b-column", "right", "--json").json
    assert (result["tokens_b"], result["relatedness"], result["standard_deviations"]) == (3, [0] * 6, {})


@pytest.mark.parametrize(
    ("header", "flags"),
    [("s1,s2", []), ("text1,text2", []), ("x,y", ["--a-column=x", "--b-column=y"])],
)
def test_the_next_step_takes_the_same_file(tmp_path, header, flags):
    printed = stats(tmp_path, f"Title\n{header}\nA cat.,A dog.\n", *flags)
    assert "the text above it was passed over" in printed.err
    command = printed.out.partition("corpus-builder ")[2].replace("WORKSPACE", str(tmp_path / "w"))
    cli(*command.split())
    assert cli("stats", "-w", tmp_path / "w", "--json").json["pairs"]["tokens_a"] == 3


def test_a_label_is_one_label_in_either_unicode_form(tmp_path):
    text = f"a,b,entailment\nx,y,sprzeczność\nx,y,{unicodedata.normalize('NFD', 'sprzeczność')}\n"
    assert stats(tmp_path, text, "--json").json["entailment"] == {"sprzeczność": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("4.49", "7"), "line 3: the relatedness 7 is not between 0 and 5"),
        (TABLE.replace("4.49", "high"), "line 3: the relatedness 'high' is not a number"),
        (TABLE.replace("Es regnet.", ""), "line 4: sentence B is empty"),
        (TABLE.replace("Es regnet.", "la " * 2001), "more than 2,000 tokens"),
        (TABLE.replace("Es regnet.", "la" * 50_001), "more than 100,000 characters"),
        (TABLE.splitlines()[0], "no pairs"),
    ],
    ids=range(6),
)
def test_bad_rows_are_named(tmp_path, text, message):
    assert message in stats(tmp_path, text, expect=2).err


def test_a_mean_that_is_a_half_but_for_rounding_goes_up():
    assert pair_statistics([Pair("a", "b", 2.4999999999999996)]).relatedness[3] == 1


def test_folds_count_classes_not_hyponyms():
    result = class_statistics(
        [
            [("Entity", "person", "man"), ("Entity", "person", "child"), ("Event", "fish")],
            [("Entity", "person"), ("Entity", "animal", "fish"), ("Event", "fish")],
        ]
    )
    assert result.folds == {"Entity": [1, 1, 0], "Event": [2, 0, 0]}
    assert (result.classes["Entity/person"], result.classes["Entity/animal/fish"], result.classes["Event/fish"]) == (
        2,
        1,
        2,
    )


def test_an_empty_workspace(workspace):
    assert cli("stats", "-w", workspace.root, "--json").json["pairs"]["pairs"] == 0
    assert "no classified images" in cli("stats", "-w", workspace.root).out


def test_a_corpus_in_the_mmss_layout(tmp_path):
    for split in ("train", "dev", "test"):
        (tmp_path / f"{split}_sent.txt").write_text("the owl eats mice\n", encoding="utf-8")
        (tmp_path / f"{split}_title.txt").write_text("owl dines\n", encoding="utf-8")
    assert "train" in cli("stats", "release", tmp_path).out
    assert cli("stats", "release", tmp_path, "--json").json == cli("stats", "--json", "release", tmp_path).json
