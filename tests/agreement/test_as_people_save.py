"""Label files with the slips of typing, and in the forms that other programs give them. All are invented."""

import json
import math

import pandas as pd
import pytest

from tests.agreement.invented import BY_ITEM, SETS, USUAL, VOTES, sets
from tests.agreement.offers import follow, read
from tests.support.commands import agreement

CODE = {"sport": 1, "politics": 2}
HEADER = ["item", "annotator", "label"]
TEXTS = ["A boat by the old wall", "Two dogs run in the snow"]
ORDERS = ["abc", "acb", "bac", "bca", "abc", "abc"]


def with_first(label, code=str):
    (item, who, _), *rest = VOTES
    return [HEADER, [item, who, label], *([item, who, code(label)] for item, who, label in rest)]


@pytest.mark.parametrize("label", ["sport.", "Sport. ", "sport。"])
def test_a_full_stop_makes_no_other_label(save, label):
    path = save(with_first(label))
    assert read(path) == {"label": USUAL} != read(path, "--exact")


@pytest.mark.parametrize("label", ["about 1", "1?", "1 (not sure)", "1 or 2"])
def test_a_number_with_a_remark_is_no_class_unasked(save, label):
    assert follow("means no answer", save(with_first(label, CODE.get))) == {"label": (8, 3, 23, 0.6667)}


def test_a_list_with_a_hard_space_is_read_and_a_broken_one_refused(save):
    rows = [[item, who, json.dumps(sets(item, label)).replace(" ", "\xa0")] for item, who, label in VOTES]
    assert read(save([HEADER, *rows])) == {"label": SETS}
    rows[0][2] = '["sport", "local'
    assert "line 2: the list" in agreement("report", save([HEADER, *rows]), expect=2).err


def test_names_beside_answers_are_no_answers_where_one_column_is_lacking(save):
    header = ["id", "worker_id1", "worker_id2", "label2", "worker_id3", "label3"]
    rows = [[item, "ada", "ben", given["ann1"], "cy", given["ann3"]] for item, given in BY_ITEM.items()]
    assert read(save([header, *rows])) == {"label": (8, 2, 16, 0.5312)}


def test_potatos_records_with_their_keys_sorted(save):
    rows = [{"instance_id": item, "labels": {"fits": {label: label}}, "user_id": who} for item, who, label in VOTES]
    assert read(save(rows, "export.jsonl")) == {"fits": USUAL}


def test_a_json_list_in_which_python_wrote_nan(save):
    rows = [dict(zip(HEADER, vote, strict=True)) for vote in [*VOTES[:9], ("t1", "ann4", math.nan), *VOTES[9:]]]
    assert read(save(rows, "votes.json")) == {"label": USUAL}


def test_a_json_list_of_rows(save):
    path = save(VOTES, "votes.json")
    assert "add --no-header" in agreement("report", path, expect=2).err
    assert read(path, "--no-header") == {"label": USUAL}


def ranks(rank=str):
    answers = ((f"t{n // 2}", ("ada", "ben")[n % 2], order) for n, order in enumerate(ORDERS))
    rows = [[item, who, option, rank(place)] for item, who, order in answers for place, option in enumerate(order, 1)]
    return [["item", "annotator", "option", "rank"], *rows]


@pytest.mark.parametrize(("column", "spelling"), [(0, "T0"), (1, "ADA"), (1, "ada.")])
def test_the_rows_of_one_answer_stay_together_whatever_their_spelling(save, column, spelling):
    rows = ranks()
    rows[1][column] = spelling
    assert read(save(rows), "--kind", "rank") == {"rank": (3, 2, 6, 0.6852)}


def test_ranks_as_numpy_saves_them(save):
    assert read(save(ranks("{:.18e}".format)), "--kind", "rank") == {"rank": (3, 2, 6, 0.6852)}


def marks():
    """Each item, annotator, text, start and end. One person marks nothing in the last text."""
    return [
        [0, "ada", TEXTS[0], 2, 6],
        [0, "ben", TEXTS[0], 0, 6],
        [1, "ada", TEXTS[1], 4, 8],
        [1, "ben", TEXTS[1], "", ""],
    ]


def test_spans_under_any_headings_and_as_spacy_lists_them(save):
    (expected,) = read(save([["item", "annotator", "text", "start", "end"], *marks()]), "--kind", "spans").values()
    rows = [[*row[:3], *(-1 if edge == "" else edge for edge in row[3:])] for row in marks()]
    path = save([["item", "annotator", "text", "wrong_from", "wrong_to"], *rows])
    assert "--label START,END,LABEL" in agreement("report", path, "--kind", "spans", expect=2).err
    assert read(path, "--kind", "spans", "--label", "wrong_from,wrong_to") == {"spans": expected}

    def listed(person):
        own = [(text, [[start, end, "X"]] if end else []) for _, who, text, start, end in marks() if who == person]
        return {"classes": ["X"], "annotations": [[text, {"entities": spans}] for text, spans in own]}

    paths = [save(listed(person), f"{person}.json") for person in ("ada", "ben")]
    assert read(*paths, "--kind", "spans", "--no-header", "--item", "1") == {"entities": expected}


def test_best_and_worst_beside_only_the_options_that_were_not_chosen(save):
    def trials(person, listed):
        tuples = ([f"word {n} {place}" for place in range(4)] for n in range(12))
        orders = [words[::-1] if person == 2 and n % 4 == 0 else words for n, words in enumerate(tuples)]
        rows = [[person, words[0], words[3], *words[listed]] for words in orders]
        return save(
            [["id", "best", "worst", *(f"option{n}" for n in range(1, len(rows[0]) - 2))], *rows], f"{person}.csv"
        )

    whole = read(trials(1, slice(4)), trials(2, slice(4)), "--kind", "best-worst")
    assert whole["best-worst"][:3] == (12, 2, 24)
    assert read(trials(1, slice(1, 3)), trials(2, slice(1, 3)), "--kind", "best-worst") == whole


def test_a_text_that_divides_an_ids_rows_is_offered_as_part_of_the_item(save):
    rows = [[int(item[1]) // 3, f"The explanation of {item}, which goes on at length.", x] for item, _, x in VOTES]
    assert follow("'story_id' and 'explanation'", save([["story_id", "explanation", "ok"], *rows])) == {"ok": USUAL}


@pytest.mark.parametrize("gap", ["NULL", "NaN", "#N/A", "\\N"])
def test_what_a_program_writes_for_no_value_is_no_class_unasked(save, gap):
    assert follow("means no answer", save(with_first(gap))) == {"label": (8, 3, 23, 0.6667)}


@pytest.mark.parametrize(("heading", "step"), [("annotation", 1), ("response", 7)])
def test_a_column_that_numbers_the_rows_is_no_label(save, heading, step):
    path = save([[heading, "item", "worker", "topic"], *([n * step, *vote] for n, vote in enumerate(VOTES))])
    assert read(path) == {"topic": USUAL}


def test_empty_columns_are_no_choices(save):
    path = save(
        [["comment_id", "WorkerId", "topic", "tone", "Approve", "Reject"], *([*v, v[2], "", ""] for v in VOTES)]
    )
    assert follow("each answer a question", path) == {"topic": USUAL, "tone": USUAL}


@pytest.mark.parametrize("remark", ["the {} reply reads better", "第{}の方が自然です"])
def test_remarks_among_short_codes_are_not_scored(save, remark):
    why = [*map(remark.format, range(24)), *["ok", "qa"] * 12]
    votes = [(f"{copy}{item}", who, label) for copy in "ab" for item, who, label in VOTES]
    rows = [
        {"HITId": item, "WorkerId": who, "Answer.topic": label, "Answer.why": text}
        for (item, who, label), text in zip(votes, why, strict=True)
    ]
    assert list(read(save(rows))) == ["topic"]


@pytest.mark.parametrize("upper", [["", "", "Rater 1", "", "Rater 2"], ["", "Rater 1", "", "", "Rater 2"]])
def test_a_merged_header_that_does_not_cover_its_columns_is_refused(save, upper):
    rows = [[item, *[CODE[given["ann1"]]] * 2, *[CODE[given["ann3"]]] * 2] for item, given in BY_ITEM.items()]
    path = save([upper, ["id", "tone", "topic", "tone", "topic"], *rows])
    assert "does not say which columns belong together" in agreement("report", path, expect=2).err


def test_a_file_for_each_person_with_no_header(save):
    rows = {who: [] for _, who, _ in VOTES}
    for item, who, label in VOTES:
        rows[who].append(["abab"[int(item[1]) % 4], "wxyz"[(int(item[1]) - 1) // 2], CODE[label]])
    paths = [save(own, f"{who}.csv") for who, own in rows.items()]
    assert follow("the last column is the answer", *paths) == {"label": USUAL}


def test_lists_of_ratings_with_no_header(save):
    path = save([[item, 1.5, 0.5, json.dumps([*map(CODE.get, given.values())])] for item, given in BY_ITEM.items()])
    assert list(follow("the first row is data, and each list", path).values()) == [USUAL]


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
def test_a_table_without_columns_is_refused(tmp_path, write):
    write(pd.DataFrame(), tmp_path / "votes")
    assert "has no columns" in agreement("report", tmp_path / "votes", expect=2).err
