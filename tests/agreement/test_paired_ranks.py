"""Rows that name their systems beside their ranks are never scored by the sides on which the systems stood."""

from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest

from tests.agreement.offers import follow, follow_systems, offers, read, report
from tests.support.commands import agreement

SYSTEMS = ["alder", "birch", "cedar"]
RANK = ("--kind", "rank")


def simulated():
    """Input, annotator, two systems on random sides, and their ranks."""
    rng = np.random.default_rng(0)
    for text in range(6):
        for who in ("ada", "ben", "cy"):
            for pair in combinations(range(3), 2):
                a, b = rng.permutation(pair)
                x, y = rng.normal([a, b]).round()
                yield f"text{text}", who, SYSTEMS[a], SYSTEMS[b], 1 + int(x > y), 1 + int(y > x)


ROWS = list(simulated())
VALUES = pd.DataFrame(
    [((text, *sorted((a, b))), who, *won) for text, who, a, b, x, y in ROWS for won in ((a, y - x), (b, x - y))],
    columns=["item", "who", "system", "value"],
)
ALPHA = krippendorff.alpha(VALUES.pivot(index="who", columns=["item", "system"], values="value").values)
RIGHT = {"rank": (18, 3, 54, round(ALPHA, 4))}
RATES = pytest.approx(((VALUES.groupby("system").value.mean() + 1) / 2).to_dict())


def table(headings, rows=ROWS, first="item"):
    return [[first, "rater", *headings.split(",")], *rows]


@pytest.mark.parametrize(
    "headings",
    [
        "voice1,voice2,voice1_rank,voice2_rank",
        "X,Y,rankX,rankY",
        "left,right,left place,right place",
        "Decoder,Decoder,Rank,Rank",
        "champion,challenger,rank_1,rank_2",
        "ours,theirs,p,q",
    ],
)
def test_columns_that_may_name_the_systems_stop_the_command(save, headings):
    path = save(table(headings))
    assert len(offers(path, *RANK)) == 1 and follow("are about", path, *RANK) == RIGHT
    assert follow_systems("are about", path, *RANK) == RATES


def test_systems_that_are_numbered(save):
    rows = [(*row[:2], *(SYSTEMS.index(name) + 1 for name in row[2:4]), *row[4:]) for row in ROWS]
    assert follow("are about", save(table("voice1,voice2,rank1,rank2", rows))) == RIGHT


def test_ranks_on_two_criteria_are_offered_apart(save):
    rows = [(*row, 1, 1 + n % 2) for n, row in enumerate(ROWS)]
    path = save(table("model_a,model_b,style_rank_a,style_rank_b,facts_rank_a,facts_rank_b", rows))
    assert follow("'style_rank_a'", path) == RIGHT != follow("'facts_rank_a'", path)


def test_systems_that_one_cell_lists(save):
    path = save(table("pair,rank_a,rank_b", [(*row[:2], f"{row[2]} vs {row[3]}", *row[4:]) for row in ROWS]))
    assert "'pair' may name each row's options" in agreement("report", path, *RANK, expect=2).err


@pytest.mark.parametrize("label", ["p,r,q,s", "q,s,p,r", "p,q,r,s"])
def test_a_flag_pairs_any_columns(save, label):
    assert read(save(table("p,q,r,s")), *RANK, "--label", label) == RIGHT


@pytest.mark.parametrize("flags", [(), ("--label", "place_a,place_b")])
def test_the_named_columns_of_systems_are_used(save, flags):
    path, named = save(table("voice_a,voice_b,place_a,place_b")), ("--system", "voice_a", "--system", "voice_b")
    systems = agreement("systems", path, *RANK, *named, *flags, "--json").json["questions"][0]["systems"]
    assert {each["name"]: each["mean"] for each in systems} == RATES
    assert "leave out --system" in agreement("systems", path, *RANK, "--system", ":file", expect=2).err


def test_headings_are_the_options_if_the_user_says_so(save):
    rows = [(f"{text}{a}{b}", who, f"One text of {a}.", f"Another of {b}.", x, y) for text, who, a, b, x, y in ROWS]
    path = save(table("text_a,text_b,rank_a,rank_b", rows))
    assert set(follow_systems("the same option", path)) == {"rank_a", "rank_b"}
    assert "Add --kind rank" in agreement("report", path, "--parts", "options", expect=2).err


def test_numbers_under_places_may_be_ranks(save):
    path = save(table("rank_1,rank_2,rank_3", [(n, who, 2, 3, 1) for n in range(3) for who in "ab"]))
    assert list(follow_systems("the same option", path, *RANK)) == ["rank_3", "rank_1", "rank_2"]
    assert list(follow_systems("is a place", path, *RANK)) == ["2", "3", "1"]


@pytest.mark.parametrize("headings", ["first_model,second_model,first_rank,second_rank", "Option,Option,Place,Place"])
@pytest.mark.parametrize("first", ["segment", "story_id", "sentence"])
def test_plain_headings_need_only_the_kind(save, headings, first):
    path = save(table(headings, first=first))
    assert len(offers(path)) == 1 and follow("are rankings", path) == RIGHT
    assert follow_systems("are rankings", path) == RATES


def test_an_input_under_another_heading_is_named(save):
    path = save(table("sys1,sys2,rank1,rank2", first="essay"))
    assert follow("the input is 'essay'", path, *RANK) == RIGHT
    one_each = [row for row in ROWS if (int(row[0][-1]), row[1]) in {(0, "ada"), (0, "ben"), (1, "cy")}]
    path = save(table("sys1,sys2,rank1,rank2", one_each, first="essay"))
    assert [follow(said, path, *RANK)["rank"][0] for said in ("'essay'", "are one item")] == [6, 3]


@pytest.mark.parametrize("stem", ["model", "voice"])
def test_a_crowd_s_pairs(save, stem):
    header = f"HITId AssignmentStatus Input.prompt_id WorkerId Input.{stem}1 Input.{stem}2 Answer.rank1 Answer.rank2"
    rows = [(row[0] + row[2] + row[3], "Approved", *row) for row in ROWS]
    path = save([header.split(), *rows, ("h", "Rejected", "text0", "dee", "alder", "birch", 2, 1)])
    assert follow("are rankings", path) == RIGHT and follow_systems("are rankings", path) == RATES
    as_table = save([header.split(), *rows], "table.csv")
    assert follow("are rankings", as_table, "--format", "table") == RIGHT
    by_column = report(path, *RANK, "--label", "rank1,rank2", "--parts", "options")
    assert {each["name"] for each in by_column["questions"][0]["systems"]} == {"Answer.rank1", "Answer.rank2"}


@pytest.mark.parametrize("answers", ["rank1,rank2", "score_1,score_2"])
def test_a_number_about_one_side_is_not_the_winner(save, answers):
    path = save(table(f"sys1,sys2,{answers}"))
    assert "and not the winner" in agreement("systems", path, "--label", answers, expect=2).err
    offered = agreement("systems", path, expect=2).err
    assert 0 < offered.count("agreement systems") == offered.count("--kind rank")


def test_a_winner_may_be_the_number_of_its_side(save):
    path = save(table("sys1,sys2,winner", [(*row[:4], "tie" if row[4] == row[5] else row[4]) for row in ROWS]))
    systems = agreement("systems", path, "--json").json["questions"][0]["systems"]
    assert {each["name"]: each["mean"] for each in systems} == RATES


def test_systems_offers_what_it_can_compare(save):
    rows = [(text, who, a, "small", x if n else -99) for n, (text, who, a, _, x, _) in enumerate(ROWS[::3])]
    path = save(table("model,variant,rating", rows))
    assert set(follow_systems("the system is 'model', and '-99' means no answer", path)) == {"alder", "birch"}
