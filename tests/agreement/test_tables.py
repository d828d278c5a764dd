"""Tables as people save them."""

import json

import pandas as pd
import pytest

from annotation import InputError
from annotation.agreement import report_files, report_votes
from annotation.agreement.reading import answers
from tests.support.commands import agreement

GRID = {"x1": [1, 1, 2], "x2": [2.5, 2.5, None], "x3": [4, 3, 4], "x4": [0, 0, 1]}
ROWS = [(item, f"ann{who}", label) for item, row in GRID.items() for who, label in enumerate(row, 1)]
ALPHA = report_votes(ROWS, level="interval").questions[0].alpha


@pytest.fixture
def write(tmp_path):
    def write(text, name="labels.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write


def only(paths, **options):
    (question,) = report_files(paths, resamples=0, **options).questions
    return question


def labelled(*labels, **options):
    rows = [(number // 2, number % 2, label) for number, label in enumerate(labels)]
    return report_votes(rows, resamples=0, **options).questions[0]


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("kind", ["csv", "tsv", "german.csv", "xlsx", "jsonl", "parquet"])
def test_every_format_gives_one_figure(tmp_path, kind, wide):
    frame, path = pd.DataFrame(ROWS, columns=["Item ID", "Rater", "Score"]), tmp_path / f"labels.{kind}"
    if wide:
        frame = frame.pivot(index="Item ID", columns="Rater", values="Score").reset_index()
    {
        "csv": lambda: frame.to_csv(path),
        "tsv": lambda: frame.to_csv(path, sep="\t", index=False, encoding="utf-16"),
        "german.csv": lambda: frame.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
        "xlsx": lambda: frame.to_excel(path, index=False, startrow=2, startcol=1),
        "jsonl": lambda: frame.to_json(path, orient="records", lines=True),
        "parquet": lambda: frame.to_parquet(path),
    }[kind]()
    question = only(path)
    assert (question.level, question.alpha, question.judgements, question.missing) == ("interval", ALPHA, 11, 1)


@pytest.mark.parametrize("dtype", ["Float32", "float32", "string", "category"])
def test_a_data_frames_gaps_are_missing(dtype):
    frame = pd.DataFrame(ROWS, columns=["item", "annotator", "label"]).astype({"label": dtype})
    assert report_votes(frame.itertuples(index=False), resamples=0).questions[0].alpha == ALPHA
    assert report_votes(frame, resamples=0).questions[0].alpha == ALPHA


def test_guesses_are_stated_with_their_flags(write):
    out = agreement("report", write("task,worker,label,gold\n1,a,x,x\n1,b,y,x\n")).out
    assert "item = 'task', annotator = 'worker', label = 'label'" in out
    assert all(word in out for word in ("--item", "--level", "guessed as nominal", "'gold'"))


def test_none_na_and_zero_are_labels_unless_declared_missing():
    labels = ["none", "none", "NA", "NA", "0", "0", "nan", "", " ", "0"]
    question = labelled(*labels)
    assert ([label.label for label in question.labels], question.missing) == (["0", "NA", "nan", "none"], 2)
    assert any("--missing" in note for note in question.notes)
    assert labelled(*labels, missing=["na", "nan"]).missing == 5


def test_a_missing_code_matches_every_form_of_its_number():
    assert labelled("-99.0", "1", "-99", "2", "3", "3", missing=["-99"]).missing == 2


def test_spellings_are_merged_aloud():
    labels = ["Ｙes", "yes ", "yes", "yes", "not sure", "Not  Sure", "3", "3.0", "żółw", "z\u0307o\u0301łw"]
    merged, exact = labelled(*labels), labelled(*labels, exact=True)
    assert (merged.alpha, exact.percent_agreement) == (1, 20)
    assert any("'3' = '3.0'" in note for note in merged.notes)
    assert any("kept apart" in note for note in exact.notes)


def test_a_likely_slip_is_pointed_out_and_not_merged():
    question = labelled(*["positive"] * 6, "positve", "postive", "negative", "negative")
    assert len(question.labels) == 4
    assert "'positve' for 'positive' and 'postive' for 'positive'" in question.notes[-1]


def test_half_an_emoji_in_a_text(write):
    records = [{"id": 1, "text": "cut \ud83d", "user": who, "label": who} for who in "ab"]
    assert "cut ?" in agreement("report", write("\n".join(map(json.dumps, records)), "labels.jsonl")).out


def test_values_beyond_the_index_give_the_same_figure(monkeypatch):
    rows = [(number // 2, number % 2, str(number // 3 % 7)) for number in range(600)]
    expected = report_votes(rows, resamples=0)
    monkeypatch.setattr(answers, "_MAX_INDEXED", 3)
    assert report_votes(rows, resamples=0) == expected


def test_names_are_merged_unless_they_meet():
    rows = [("X 1", "Ann1", "a"), ("x  1", "ann2", "a"), ("2.0", "ann 1", "b"), (2, "ann2", "b")]
    (question,) = report_votes(rows).questions
    assert (question.items, question.annotators, question.alpha) == (2, 2, 1)
    assert sum("were merged" in note for note in question.notes) == 2

    (question,) = report_votes([(item, who, item) for item in ("aB", "Ab") for who in "12"], exact=False).questions
    assert question.items == 2 and "kept apart" in question.notes[0]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["3,5", "3.5", "−1"], ["-1", "3.5"]),
        (["1 234,25", "1234.5"], ["1234.25", "1234.5"]),
        (["1,234.5", "2,000", "+３", "3e0"], ["3", "1234.5", "2000"]),
        (["0,125", "1,500", "1", "1,0"], ["0.125", "1", "1.5"]),
    ],
)
def test_numbers_as_people_type_them(written, meant):
    assert [label.label for label in labelled(*written, level="interval").labels] == meant


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["1,234", "2"], {}, "vote 1: in '1,234', the mark could set off decimals or thousands"),
        (["2,5", "1.234"], {}, "vote 2: in '1.234'"),
        (["1", "NA"], {"level": "interval"}, "vote 2: 'NA' is not a number.*--missing 'NA'"),
        (["1.5", "2", "3", "4", "5", "n/a"], {}, "vote 6: 'n/a' stands among numbers with fractions"),
        (["1", "inf"], {"level": "interval"}, "'inf' is not a number"),
        (["low", "high"], {"level": "ordinal"}, "--order"),
        (["low", "top"], {"order": ["low", "high"]}, "'top' is not in --order"),
        (["1", "-2"], {"level": "ratio"}, "a ratio scale has no -2"),
        ([["a", "b"], ["a"]], {"level": "ordinal"}, "--level masi"),
        (["a", "b"], {"level": "ordnal"}, "Did you mean 'ordinal'"),
        (["a", "b"], {"level": {"lable": "nominal"}}, "Did you mean 'label'"),
    ],
)
def test_what_cannot_be_read_is_named(labels, options, message):
    with pytest.raises(InputError, match=message):
        labelled(*labels, **options)


def test_a_scale_in_words():
    words = labelled("low", "Mid", "high", "high", "low", "low", order=["low", "mid", "high"])
    assert (words.level, words.alpha) == ("ordinal", labelled(1, 2, 3, 3, 1, 1, level="ordinal").alpha)


@pytest.mark.parametrize("cells", [["a;b", "B | a"], ['["a", "b"]', "['b', 'a']"], ["a, b", "b,a"]])
def test_sets_in_cells(cells):
    question = labelled(*cells, "c", "c", level="masi")
    assert (question.alpha, len(question.labels)) == (1, 3)


def test_questions_by_column_and_by_row(write):
    by_column = write("id,coder,fluency,topic\n1,a,1,x\n1,b,2,x\n2,a,3,y\n2,b,3,y\n")
    assert "--label" in agreement("report", by_column, expect=2).err
    report = report_files(by_column, label="fluency,topic", level="ordinal")
    assert [(question.name, question.level) for question in report.questions] == [
        ("fluency", "ordinal"),
        ("topic", "nominal"),
    ]

    rows = "".join(f"{i},{q},{who},{i}\n" for q in ("tone", "topic") for i in "12" for who in "ab")
    found = agreement("report", write(f"item,question,rater,answer\n{rows}"), "--level", "tone=interval", "--json").json
    assert [(q["name"], q["level"]) for q in found["questions"]] == [("tone", "interval"), ("topic", "nominal")]

    rows = "".join(f"{i},What is {i}?,{who},{i % 2}\n" for i in range(9) for who in "ab")
    assert only(write(f"item,question,rater,answer\n{rows}")).items == 9


def test_a_wide_table_leaves_out_what_is_no_annotator(write):
    rows = "".join(
        f"{n},Some words about {n * n},{n % 3},{n % 3},{n % 3},{n % 3},{900 + n * 7 % 5},\n" for n in range(9)
    )
    path = write(f"nr,about,north,south,west,mean,length,comments\n{rows}Total,,9,9,9,9,,\n")
    report = report_files(path, wide=True)
    assert [person.name for person in report.questions[0].per_annotator] == ["north", "south", "west"]
    assert (report.questions[0].items, report.questions[0].alpha) == (9, 1)
    assert only(path, wide=True, label=["north", "west"]).annotators == 2


def test_wide_headings_can_name_questions(write):
    path = write("id,rater1_tone,rater2_tone,rater1_topic,rater2_topic\na,1,1,x,y\nb,2,2,y,x\n")
    assert [(q.name, q.annotators, q.percent_agreement) for q in report_files(path).questions] == [
        ("tone", 2, 100),
        ("topic", 2, 0),
    ]


def test_a_row_for_each_annotator(write):
    path = write("Timestamp,name,x1,x2,x3\n9:00,a,yes,no,no\n9:05,b,yes,no,yes\n")
    question = only(path, wide=True, annotator="name")
    assert (question.items, question.annotators, question.disputed[0].item) == (3, 2, "x3")


def test_one_file_for_each_person(write):
    paths = [write("id,label\n1,x\n2,y\n", "ann1.csv"), write("ID;Class\n2;y\n1;x\n", "ann2.csv")]
    for options in ({}, {"annotator_from_filename": True}):
        question = only(paths, **options)
        assert (question.alpha, question.pairs[0].annotators) == (1, ("ann1", "ann2"))


def test_lists_of_unnamed_answers(write):
    records = [{"id": item, "annotator_labels": row} for item, row in GRID.items()]
    question = only(write(json.dumps(records), "labels.json"))
    assert (question.alpha, question.per_annotator, question.pairs) == (ALPHA, [], [])


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("item,annotator,label\n1,a,x\n,b,x\n", [], "line 3: this answer has no item"),
        ("item,annotator,label\n1,a,x\n1,a,x\n", [], "line 3: 'a' already answered 'label' for the item '1' at line 2"),
        ("id,ann1,ann2\n1,x,x\n1,x,y\n", [], "already answered"),
        ("item,annotator,label\n", [], "no rows"),
        ("1,1,x\n1,2,x\n", [], "--no-header"),
        ("i1,a,x\ni1,b,x\n", [], "--no-header"),
        ("item,annotator,label\n1,a,x\n", ["--label", "lable"], "Did you mean 'label'"),
        ("item,annotator,label\n1,a,x\n", ["--item", "label", "--label", "label"], "two roles"),
        ("item,annotator,label\n1,a,x\n", ["--seed", "-1"], "seed"),
        ("item,annotator,label\n1,a,x\n", ["-w", "."], "one or the other"),
    ],
)
def test_bad_input_ends_with_a_message(write, text, flags, message):
    assert message in agreement("report", write(text), *flags, expect=2).err


def test_no_header(write):
    text = "".join(f"{item}\t{who}\t{'' if label is None else label}\n" for item, who, label in ROWS)
    assert only(write(text), no_header=True).alpha == ALPHA


@pytest.mark.parametrize(
    "header", ["id,task,worker,label", "id,text,rater,label", "id,tweet_id,coder,stance", "row_id,postID,rater,tag"]
)
def test_a_number_for_each_row_is_not_the_item(write, header):
    question = only(write(f"{header}\n1,p,a,x\n2,p,b,x\n3,q,a,y\n4,q,b,y\n5,r,a,x\n6,r,b,y\n"))
    assert (question.items, question.annotators, question.alpha) == (3, 2, pytest.approx(4 / 9))


def test_items_that_nobody_shares_are_not_joined_by_another_column(write):
    question = only(write("id,task,worker,label\n1,tone,a,x\n2,tone,b,x\n3,tone,a,y\n4,tone,b,y\n"))
    assert (question.items, question.alpha) == (4, None)


@pytest.mark.parametrize("header", ["tweet_id,annotator,stance", "post,rater,value"])
def test_the_one_column_that_is_left_gets_the_role_that_is_left(write, header):
    assert only(write(f"{header}\np,a,x\np,b,x\nq,a,y\nq,b,y\nr,a,x\nr,b,y\n")).alpha == pytest.approx(4 / 9)


@pytest.mark.parametrize(
    ("header", "wide"),
    [
        ("item,prediction,rater1,rater2", False),
        ("item,batch,rater1,rater2", True),
        ("item,length,north,south", True),
        ("patient,Round,north,south", True),
        ("Case no,list_id,north,south", True),
    ],
)
def test_numbers_about_the_items_are_not_an_annotators_ratings(write, header, wide):
    question = only(write(f"{header}\n4,2,1,1\n2,1,2,2\n7,3,1,2\n"), wide=wide)
    assert (question.items, question.annotators, question.alpha) == (3, 2, pytest.approx(4 / 9))


@pytest.mark.parametrize(
    "cells",
    [
        ["['x' 'y']", "['x']", "['y' 'z']", "['z'\n 'y']", "[]", "['y']"],
        ["[1 2]", "[1]", "[2 3]", "[ 3  2]", "[]", "[2]"],
        ["{'x', 'y'}", "{'x'}", "{'y', 'z'}", "{'z', 'y'}", "set()", "{'y'}"],
        ["[x, y]", "[x]", "[y, z]", "[z,y]", "[]", "[y]"],
        ["{x,y}", "{x}", "{y,z}", "{z,y}", "[]", "{y}"],
        ["['x', \"it's ' y\"]", "['x']", "[\"it's ' y\" 'z']", "['z', \"it's ' y\"]", "[]", "[\"it's ' y\"]"],
    ],
)
def test_sets_as_programs_print_them(cells):
    meant = labelled(["x", "y"], ["x"], ["y", "z"], ["y", "z"], [], ["y"])
    question = labelled(*cells, level="masi")
    assert (len(question.labels), question.alpha) == (3, pytest.approx(meant.alpha))


def test_a_number_too_large_to_add_is_named():
    with pytest.raises(InputError, match="1e308 is beyond the limit"):
        labelled("1e308", "-1e308", "1.5", "3")


def test_an_error_points_to_the_other_files(write):
    paths = [write("item,annotator,label\np,1,x\n", name) for name in ("a.csv", "b.csv")]
    with pytest.raises(InputError, match="add --annotator-from-filename"):
        report_files(paths)
