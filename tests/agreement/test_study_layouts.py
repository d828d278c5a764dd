"""One invented study, saved in layouts that each could be read in a wrong way."""

import json
import shlex

import openpyxl
import pytest

from tests.agreement.invented import BY_PERSON, USUAL, VOTES
from tests.agreement.offers import follow, offers, read
from tests.support.commands import agreement, cli

LONG = ["item", "rater", "label"]
NAMES = dict(zip(BY_PERSON, ("Ada", "Ben", "Cy"), strict=True))
ITEMS = list(dict.fromkeys(item for item, _, _ in VOTES))
ANSWER = {(item, who): label for item, who, label in VOTES}
CODE = {"sport": 1, "politics": 2}
GRID = [[ANSWER[item, who] for who in NAMES] for item in ITEMS]


def book(path, sheets, merged=()):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    for cells in merged:
        sheet.merge_cells(cells)
    workbook.save(path)
    return path


def last_command(*arguments):
    return shlex.split(agreement("report", *arguments, expect=2).err.strip().splitlines()[-1])[2:]


@pytest.mark.parametrize(("corner", "stem"), [("id", "a"), ("who", "R_"), ("", "score")])
def test_numbered_headings_may_be_items(save, corner, stem):
    headings = [f"{stem}{n}" for n in range(len(ITEMS))]
    rows = dict(zip(NAMES.values(), zip(*GRID, strict=True), strict=True))
    table = save([[corner, *headings], *([name, *row] for name, row in rows.items())])
    keyed = save({name: dict(zip(headings, row, strict=True)) for name, row in rows.items()}, "by_person.json")
    for path in (table, keyed):
        assert follow("each row is an annotator", path) == {"label": USUAL}
        assert follow("are annotators", path)["label"][:2] == (3, 8)


def test_numbered_headings_beside_a_name_that_tells(save):
    assert read(save([["id", "r1", "r2", "r3"], *([n, *row] for n, row in enumerate(GRID))])) == {"label": USUAL}
    assert read(save([["item", "c1", "c2", "c3"], ["x", *GRID[0]], ["y", "a", "a", "b"]]))["label"][:2] == (2, 3)
    rows = ([name, *row] for name, row in zip(NAMES.values(), zip(*GRID, strict=True), strict=True))
    assert read(save([["coder", *(f"a{n}" for n in range(8))], *rows])) == {"label": USUAL}


@pytest.mark.parametrize("layout", ["long", "wide", "names", "mturk"])
def test_a_sheet_for_each_batch(tmp_path, layout):
    wide = [[item, *row] for item, row in zip(ITEMS, GRID, strict=True)]
    header, rows = {
        "long": (LONG, sorted(VOTES)),
        "wide": (["id", "rater1", "rater2", "rater3"], wide),
        "names": (["id", *NAMES.values()], wide),
        "mturk": (["HITId", "WorkerId", "Answer.label"], sorted(VOTES)),
    }[layout]
    half = len(rows) // 2
    sheets = {"help": [["Choose a topic."]], "May": [header, *rows[:half]], "June": [header, *rows[half:]]}
    path = book(tmp_path / "b.xlsx", sheets | {"gold": [header, *rows]})
    flags = ["--raters-in", "columns"] if layout == "names" else []
    assert follow("'May' and 'June' all count", path, *flags) == {"label": USUAL}
    assert read(path, "--sheet", "may", "--sheet", "3", *flags) == {"label": USUAL}
    assert follow("only the sheet", path, *flags)["label"][0] == 4


def test_a_sheet_for_each_question(tmp_path):
    coded = [(item, who, CODE[label]) for item, who, label in VOTES]
    path = book(tmp_path / "b.xlsx", {"topic": [LONG, *VOTES], "code": [["unit", "coder", "value"], *coded]})
    assert follow("each sheet is a question", path) == {"topic": USUAL, "code": USUAL}


def test_sheets_without_labels_stop_nothing(tmp_path):
    sheets = {
        "votes": [[*LONG, "text"], *([*vote, f"About {vote[0]}"] for vote in VOTES)],
        "items": [["item", "text"], *([item, f"About {item}"] for item in ITEMS)],
        "people": [["rater", "age", "city"], *([who, 30, "Oslo"] for who in NAMES)],
        "codes": [["label", "meaning"], ["sport", "Games"], ["politics", "Votes"]],
    }
    assert read(book(tmp_path / "b.xlsx", sheets)) == {"label": USUAL}


def test_workbooks_that_each_have_a_sheet_for_each_annotator(tmp_path):
    paths = [
        book(tmp_path / f"{n}.xlsx", {who: [["id", "label"], *([i, ANSWER[i, who]] for i in own)] for who in NAMES})
        for n, own in enumerate((ITEMS[:4], ITEMS[4:]))
    ]
    assert follow("each sheet is an annotator", *paths) == {"label": USUAL}


def test_a_flag_that_takes_one_name_is_not_repeated(save):
    path = save([LONG, *VOTES])
    assert (
        "--annotator was given 2 times"
        in agreement("report", path, "--annotator=a", "--annotator", "rater", expect=2).err
    )
    assert "--sheet was given 2 times" in cli("add-items", path, "--sheet", "a", "--sheet", "b", expect=2).err


def test_cells_that_are_merged_down(tmp_path):
    by_person = sorted(VOTES, key=lambda vote: vote[1])
    path = book(
        tmp_path / "b.xlsx", {"s": [["Our study"], LONG, *by_person]}, ["A1:C1", "B3:B10", "B11:B18", "B19:B28"]
    )
    assert read(path) == {"label": USUAL}
    header = [["id", "topic", None, None, "again", None, None], [None, *NAMES.values(), *NAMES.values()]]
    rows = [[item, *row, *map(CODE.get, row)] for item, row in zip(ITEMS, GRID, strict=True)]
    path = book(tmp_path / "c.xlsx", {"s": [*header, *rows]}, ["A1:A2", "B1:D1", "E1:G1"])
    assert read(path) == {"topic": USUAL, "again": USUAL}


@pytest.mark.parametrize("packed", [False, True])
def test_a_hit_with_several_items(save, packed):
    rows = []
    for hit in range(4):
        for who in NAMES:
            given = {f"{name}_{n}": ANSWER[ITEMS[2 * hit + n], who] for name in ("topic", "again") for n in (0, 1)}
            answers = {"taskAnswers": json.dumps([given])} if packed else given
            shown = {f"Input.url_{n}": f"{hit}-{n}.jpg" for n in (0, 1)}
            rows.append({"HITId": hit, "WorkerId": who, **shown, **{f"Answer.{k}": v for k, v in answers.items()}})
    assert follow("holds 2 items", save(rows)) == {"topic": USUAL, "again": USUAL}
    assert len(follow("another question", save(rows))) == 4


@pytest.mark.parametrize(
    ("code", "flags"), [("-9", []), ("999", ["--level", "interval"]), ("-99.0", ["--level", "ordinal"])]
)
def test_a_code_for_no_answer(save, code, flags):
    path = save([LONG, *((item, who, CODE[label]) for item, who, label in VOTES), (ITEMS[0], "late", code)])
    assert follow(f"{code!r} means no answer", path, *flags) == {"label": USUAL}
    assert follow("is an answer", path, *flags)["label"][:3] == (8, 4, 25)


def test_99_on_a_slider_is_an_answer(save):
    assert read(save([LONG, [1, "a", 5], [1, "b", 60], [2, "a", 99], [2, "b", 88]]))["label"][:3] == (2, 2, 4)


def test_a_grid_whose_import_ids_are_its_headings(save):
    header = ["StartDate", "Finished", "ResponseId", *(f"Q5_{n}" for n in range(8))]
    wordings = [*header[:3], *(f"Which desk? - {word}" for word in "ABCDEFGH")]
    rows = (["2026-01-01", "True", f"R_{n}", *row] for n, row in enumerate(zip(*GRID, strict=True)))
    path = save([header, wordings, [json.dumps({"ImportId": name}) for name in header], *rows])
    assert read(path) == {"Which desk?": USUAL}


def test_a_folder_for_each_person(save, tmp_path):
    for who in NAMES:
        for name, own in (("a", ITEMS[:4]), ("b", ITEMS[4:])):
            rows = ([item, CODE[ANSWER[item, who]], CODE[ANSWER[item, who]]] for item in own)
            save([["id", "desk", "page"], *rows], f"study/{who}/{name}.csv")
    save([["id", "desk"], [1, 1]], "study/gold.csv")
    paths = last_command(tmp_path / "study")
    assert len(paths) == 6
    assert follow("folder is its annotator", *paths) == {"desk": USUAL, "page": USUAL}
    assert not [meaning for meaning in offers(*paths) if "are annotators" in meaning]


def test_a_list_of_what_was_judged_is_not_offered_as_peoples(save):
    def turn(n):
        return {"index": n % 2, "votes": [{"worker": who, "desk": ANSWER[ITEMS[n], who]} for who in NAMES]}

    path = save([{"id": n, "turns": [turn(n), turn(n + 1)]} for n in range(0, 8, 2)], "deep.jsonl")
    assert list(offers(path)) == ["'turns.votes' lists each person's answer"]


def test_another_encoding_is_offered_as_a_command(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("\n".join(";".join(map(str, row)) for row in [LONG, *VOTES]).replace("sport", "été"), "cp1252")
    assert read(*last_command(path)) == {"label": USUAL}


@pytest.mark.parametrize(
    "steps",
    [
        ("1 = no", "2 = partly, I think", "10 = yes"),
        ("worse (-1)", "same (0)", "better (1)"),
        ("low", "medium", "high"),
    ],
)
def test_the_order_of_a_scale_in_words_is_filled_in(save, steps):
    votes = [(item, who, (item + item * who % 2) % 3) for item in range(9) for who in range(3)]
    numbers = read(save([LONG, *votes]), "--level", "ordinal")
    path = save([LONG, *((item, who, steps[n]) for item, who, n in votes), (0, 7, "N/A")])
    assert follow("the scale runs", path, "--level", "ordinal") == numbers
