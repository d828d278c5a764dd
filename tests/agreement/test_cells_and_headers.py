"""Cells that join labels or hold records, and headers of two rows."""

import json

import openpyxl
import pytest

from tests.agreement.invented import BY_ITEM, BY_PERSON, SETS, USUAL, VOTES, sets
from tests.agreement.offers import follow, offers, read, report

HEADER = ["item", "rater", "label"]


@pytest.mark.parametrize("mark", ["/", " / ", "+", " & ", " and ", " ", "-", "_", "、"])
def test_labels_that_change_sides_are_joined(save, mark):
    rows = [(item, who, mark.join(sets(item, x)[:: 1 if who == "ann1" else -1])) for item, who, x in VOTES]
    assert follow("joins several", save([HEADER, *rows])) == {"label": SETS}


@pytest.mark.parametrize("mark", ["/", " + ", " "])
def test_labels_that_are_also_given_alone_are_joined(save, mark):
    path = save([HEADER, *VOTES, ("t9", "ann1", f"sport{mark}politics")])
    assert len(offers(path)) == 2


@pytest.mark.parametrize(
    "classes",
    [
        ("N/A", "A", "N"),
        ("good", "very good", "very bad", "bad"),
        ("R&D", "Sales", "Sales & Marketing"),
        ("A+", "A", "B+", "B-", "C++"),
        ("animal/dog", "animal/cat", "animal"),
        ("toxic", "non-toxic", "not_sure", "sure"),
        ("en/de", "de/en", "en/fr"),
        ("tennis player", "tennis", "player", "hot dog", "dog", "young man", "man"),
    ],
)
def test_classes_with_such_marks_are_classes(save, classes):
    rows = [(item, who, label) for item, label in enumerate(classes) for who in "ab"]
    assert read(save([HEADER, *rows])) == {"label": (len(classes), 2, len(rows), 1)}


@pytest.mark.parametrize("label", ["results", "answer", "results.answer"])
def test_a_list_with_a_record_for_each_question(save, label):
    def cell(x):
        return json.dumps([{"question": "topic", "answer": x}, {"question": "tags", "answer": [x]}])

    path = save([["item", "rater", "results"], *((item, who, cell(x)) for item, who, x in VOTES)])
    assert read(path, "--label", label) == {"topic": USUAL, "tags": USUAL}


def test_other_records_are_not_called_spans_and_a_key_can_be_chosen(save):
    rows = [{"item": i, "rater": who, "tags": [{"name": y, "sure": 1} for y in sets(i, x)]} for i, who, x in VOTES]
    path = save(rows, "tags.jsonl")
    assert "lists of records; --label tags.KEY" in report(path)["not_scored"][0]["reason"]
    assert read(path, "--label", "tags.name") == {"tags": SETS}


@pytest.mark.parametrize("questions", [("tone", "topic"), ("tone", "topic", "style")])
def test_a_name_that_is_merged_over_the_last_columns(tmp_path, questions):
    book = openpyxl.Workbook()
    book.active.append(["item", *(cell for who in BY_PERSON for cell in (who, *[None] * (len(questions) - 1)))])
    book.active.append([None, *questions * 3])
    for item, given in BY_ITEM.items():
        book.active.append([item, *(x for x in given.values() for _ in questions)])
    book.save(tmp_path / "two rows.xlsx")
    assert read(tmp_path / "two rows.xlsx") == dict.fromkeys(questions, USUAL)


def test_a_second_header_row_that_says_the_same_under_every_name(save):
    rows = [["Essay", "Ada", "Ben", "Cy"], ["", *["Rating"] * 3], *([i, *x.values()] for i, x in BY_ITEM.items())]
    assert follow("are annotators", save(rows)) == {"label": USUAL}


@pytest.mark.parametrize("layout", ["single", "grid", "boxes"])
def test_survey_monkey(save, layout):
    fields = {
        "single": [(f"What is {item} about?", "Response", item, "") for item in BY_ITEM],
        "grid": [("Topic" * (item == "t1"), item, item, "") for item in BY_ITEM],
        "boxes": [(f"Topics of {i}?" * (x == "sport"), x, i, x) for i in BY_ITEM for x in ("sport", "politics")],
    }[layout]
    rows = [["Respondent ID", "Collector ID", "IP Address", *(field[0] for field in fields), "Anything else?"]]
    rows.append(["", "", "", *(field[1] for field in fields), "Open-Ended Response"])
    for n, given in enumerate(BY_PERSON.values()):
        rows.append([110 + n, 7, "", *(given[i] * (box in ("", given[i])) for *_, i, box in fields), "sport"])
    assert list(read(save(rows)).values()) == [USUAL]


def test_people_s_columns_are_offered_beside_a_column_that_groups_the_items(save):
    rows = [[n, "xy"[n % 2], *given.values()] for n, given in enumerate(BY_ITEM.values())]
    assert follow("'Cy' are annotators", save([["Story", "Document", "Ada", "Ben", "Cy"], *rows])) == {"label": USUAL}


def test_the_heading_of_the_answers_suggests_the_level_of_each_question(save):
    rows = [(item, who, asked, 1 + (item + len(who)) % 4) for item in range(5) for who in ("a", "bb") for asked in "xy"]
    for heading, level in (("Grade", "ordinal"), ("Code", "nominal")):
        path = save([["item", "rater", "dimension", heading], *rows])
        assert [question["level"] for question in report(path)["questions"]] == [level] * 2


def test_an_offer_names_its_item_once(save):
    rows = [
        (*item, who, x) for n, given in enumerate(BY_ITEM.values()) for item in [f"{n:03b}"] for who, x in given.items()
    ]
    found = offers(save([["item", "system", "condition", "rater", "label"], *rows]))
    assert "an item is 'item', 'system' and 'condition' together" in found
