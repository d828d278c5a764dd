"""Spans and boxes in other people's files: their figures, their consensus, and each tool's export."""

import csv
import json
import random

import krippendorff
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.optimize import linear_sum_assignment

from annotation.agreement import consensus_files, report_files
from annotation.errors import InputError
from tests.support.commands import agreement

PEOPLE = ("ann1", "ann2", "ann3")
SIDES = ["x", "y", "width", "height"]
TEXTS = [" 😀 A red dog, two cats.", "=Two\nbig <b>men</b> run", "黑狗在跑。", "כלב אדום רץ", "No mistake here"]


def write(path, rows, header="item,annotator,text,start,end,label"):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def scored(paths, kind="spans", **options):
    (question,) = report_files(paths, kind=kind, **options).questions
    return question


def figures(question):
    own = {name: each.value for name, each in question.coefficients.items()}
    return question.judgements, question.alpha, own, [(label.label, label.alpha) for label in question.labels]


def marks(item, who):
    """One person's spans in one of the TEXTS. They start and end anywhere."""
    rng, size = random.Random(f"{item} {who}"), len(TEXTS[item])
    starts = [] if item == 4 else rng.sample(range(size - 2), rng.randint(1, 2))
    return [(start, start + 2, rng.choice(["made up", "wrong"])) for start in starts]


def span_rows():
    given = ((item, who, text) for item, text in enumerate(TEXTS) for who in PEOPLE)
    return [(item, who, text, *span) for item, who, text in given for span in marks(item, who) or [("", "", "")]]


@pytest.fixture
def plain(tmp_path):
    return figures(scored(write(tmp_path / "plain.csv", span_rows())))


def test_alpha_over_words_is_krippendorffs_also_by_label(tmp_path):
    rng, rows, table = random.Random(0), [], {None: [], "a": [], "b": []}
    for item in range(60):
        size, people = rng.randint(3, 9), PEOPLE[: rng.randint(2, 3)]
        given = {who: {word: rng.choice("ab") for word in range(size) if rng.random() < 0.4} for who in people}
        for who, words in given.items():
            spans = [(4 * word + 1, 4 * word + 2, label) for word, label in words.items()] or [("", "", "")]
            rows += [(item, who, "dog " * size, *span) for span in spans]
        for label, units in table.items():
            for word in range(size):
                marked = {who: word in own and label in (None, own[word]) for who, own in given.items()}
                units.append([marked.get(who, np.nan) for who in PEOPLE])
    question = scored(write(tmp_path / "spans.csv", rng.sample(rows, len(rows))))
    expected = [krippendorff.alpha(np.array(one, float).T, level_of_measurement="nominal") for one in table.values()]
    assert [question.alpha, *(label.alpha for label in question.labels)] == pytest.approx(expected)
    assert question.alpha_ci[0] < 0 < question.alpha_ci[1] and all(label.alpha_ci for label in question.labels)


def test_marked_words_are_not_called_judgements(tmp_path):
    rows = [(1, who, "A black dog runs", 2, 11, "invented") for who in PEOPLE]
    out = agreement("report", write(tmp_path / "spans.csv", rows), "--kind", "spans").out
    assert "label units marked share alpha against the rest invented 6 " in " ".join(out.split())


def consensus(tmp_path, text, *answers):
    rows = [(1, who, text, *span) for who, spans in enumerate(answers) for span in spans or [("", "", "")]]
    (decision,) = consensus_files(write(tmp_path / "spans.csv", rows), kind="spans").decisions
    found = decision.label and json.loads(decision.label)
    assert all(text[span["start"] : span["end"]] == span["text"] for span in found or ())
    return found and [(span["text"], span["label"]) for span in found]


@pytest.mark.parametrize(
    ("answers", "label"),
    [
        ([[(0, 7, "a")], [(3, 11, "a")], []], [("red", "a")]),
        ([[(0, 11, "a")], [(3, 14, "a")], [(6, 7, "b")]], [("red\n dog", "a")]),
        ([[(2, 5, "a"), (7, 10, "a")], [(2, 5, "a"), (7, 10, "a")], [(2, 10, "a")]], [("red", "a"), ("dog", "a")]),
        ([[(2, 5, "a")], [(2, 5, "b")], []], [("red", None)]),
        ([[(0, 10, "a"), (2, 5, "b")], [(0, 10, "a"), (2, 5, "b")], []], [("A red\n dog", "a"), ("red", "b")]),
        ([[(2, 5, "a")], [], []], []),
        ([[(2, 5, "a")], [(7, 10, "a")], []], None),
    ],
)
def test_the_label_is_the_words_that_more_than_half_marked(tmp_path, answers, label):
    assert consensus(tmp_path, "A red\n dog runs.", *answers) == label


def test_spellings_of_a_label_are_one_label(tmp_path):
    assert consensus(tmp_path, "A dog", [(2, 5, "Café")], [(2, 5, "cafe\u0301 ")]) == [("dog", "Café")]


def test_a_chinese_character_is_a_word(tmp_path):
    assert consensus(tmp_path, "黑狗在2号路跑。", [(0, 4, "")], [(1, 5, "")]) == [("狗在2", None)]


@pytest.mark.parametrize("name", ["labels.csv", "labels.parquet", "labels.jsonl"])
def test_a_consensus_is_written_as_it_is_read(tmp_path, name):
    source, output = write(tmp_path / "spans.csv", span_rows()), tmp_path / name
    agreement("consensus", source, "--kind", "spans", "--output", output)
    first, again = (consensus_files(path, kind="spans").decisions for path in (source, output))
    assert [(one.item, one.label) for one in first if one.label] == [(one.item, one.label) for one in again]
    assert any("Two" in one.label or "men" in one.label for one in again)


def test_label_studios_exports(tmp_path, plain):
    tasks, flat = [], []
    for item, text in enumerate(TEXTS):
        data, annotations = {"title": "A title", "caption": text}, []
        for number, who in enumerate(PEOPLE):
            values = [
                {"start": start, "end": end, "text": text[start:end].replace("\n", "\\n"), "labels": [label]}
                for start, end, label in marks(item, who)
            ]
            result = [{"from_name": "wrong", "type": "labels", "value": value} for value in values]
            result.append({"from_name": "mood", "type": "choices", "value": {"choices": ["glad"]}})
            annotations.append({"id": 3 * item + number + 1, "completed_by": number + 1, "result": result})
            own = {"annotator": number + 1, "annotation_id": 3 * item + number + 1, "lead_time": 3}
            flat.append({**data, "id": item + 1, "wrong": json.dumps(values) if values else None, **own})
        tasks.append({"id": item + 1, "data": data, "annotations": annotations})
    (tmp_path / "full.json").write_text(json.dumps(tasks), encoding="utf-8")
    pd.DataFrame(flat).to_csv(tmp_path / "flat.csv", index=False)
    assert figures(scored(tmp_path / "full.json")) == figures(scored(tmp_path / "flat.csv")) == plain
    assert "--kind" in report_files(tmp_path / "full.json").not_scored[0].reason


def test_doccano_counts_in_utf16(tmp_path, plain):
    def units(text, offset):
        return len(text[:offset].encode("utf-16-le")) // 2

    for who in PEOPLE:
        labels = [[[units(t, a), units(t, b), name] for a, b, name in marks(n, who)] for n, t in enumerate(TEXTS)]
        records = [{"id": n, "text": text, "label": labels[n], "Comments": []} for n, text in enumerate(TEXTS)]
        write_lines(tmp_path / f"{who}.jsonl", records)
    files = sorted(tmp_path.glob("*.jsonl"))
    assert figures(scored(files)) == plain
    assert scored(files, missing=["[]"]).judgements == plain[0] - 3


def records_of(item, who):
    return [{"start": start, "end": end, "label": label} for start, end, label in marks(item, who)]


def test_prodigy(tmp_path, plain):
    tasks = [
        {"text": text, "_input_hash": item, "_view_id": "spans_manual", "_annotator_id": who, "answer": "accept"}
        | ({"spans": spans} if (spans := records_of(item, who)) else {})
        for item, text in enumerate(TEXTS)
        for who in PEOPLE
    ]
    ignored = {**tasks[0], "_annotator_id": "ann4", "answer": "ignore"}
    assert figures(scored(write_lines(tmp_path / "db.jsonl", [*tasks, ignored]))) == plain


@pytest.mark.parametrize("form", ["flat", "nested", "version 1"])
def test_argilla(tmp_path, plain, form):
    records = []
    for item, text in enumerate(TEXTS):
        given, fields = {who: records_of(item, who) for who in PEOPLE}, {"prompt": "Say", "response": text}
        if form == "flat":
            lists = {"": list(given.values()), ".users": PEOPLE, ".status": ["submitted"] * 3}
            records.append({"id": item, **fields, **{f"wrong.responses{end}": one for end, one in lists.items()}})
        elif form == "nested":
            responses = {"wrong": [{"user_id": who, "value": spans} for who, spans in given.items()]}
            records.append({"id": item, "fields": fields, "responses": responses})
        else:
            columns = {who: {key: [s[key] for s in given[who]] for key in ("start", "end", "label")} for who in given}
            responses = [{"user_id": who, "value": columns[who], "status": "submitted"} for who in given]
            records.append({"external_id": item, **fields, "wrong": responses})
    assert figures(scored(write_lines(tmp_path / "records.jsonl", records))) == plain


def test_lists_in_cells_and_a_choice_of_two_texts(tmp_path, plain):
    given = ((item, who, text) for item, text in enumerate(TEXTS) for who in PEOPLE)
    rows = [(item, who, text, text + " more", json.dumps(records_of(item, who))) for item, who, text in given]
    path = write(tmp_path / "lists.csv", rows, "id,rater,source,summary,errors")
    assert "--text summary" in agreement("report", path, "--kind", "spans", expect=2).err
    assert figures(scored(path, text="source")) == plain


@pytest.mark.parametrize(
    ("row", "kind", "message"),
    [
        ((1, "b", "A dog", 2, 9, ""), "spans", "line 3: the span from 2 to 9 is not inside its text of 5 characters"),
        ((1, "b", "A dog", "two", 5, ""), "spans", "line 3: the start 'two' is no number"),
        ((1, "b", "A dog", 2, "1,000", ""), "spans", "line 3: the comma in the end '1,000'"),
        ((1, "b", "A dog", 2, "", ""), "spans", "line 3: the end '' is no number"),
        ((1, "b", "A cat", 2, 5, ""), "spans", "line 3: the item '1' has another text"),
        ((1, "a", "A cat", 2, 5, ""), "spans", "line 3: the item '1' has another text"),
        ((2, "b", "", 2, 5, ""), "spans", "line 3: this answer has no text"),
        ((1, "b", "A dog", 2, 5, ""), "boxes", "there is no 'x' column"),
        ((1, "b", "A dog", 2, 5, ""), "span", "Did you mean 'spans'?"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, kind, message):
    path = write(tmp_path / "spans.csv", [(1, "a", "A dog", 2, 5, ""), row])
    assert message in agreement("report", path, "--kind", kind, expect=2).err


def test_spans_are_not_read_as_labels_without_the_flag(tmp_path):
    result = agreement("report", write(tmp_path / "spans.csv", span_rows()), expect=2)
    assert "--kind spans" in result.err
    timed = [(item, who, "A dog", 1700000000, 1700000009, "good") for item in range(3) for who in PEOPLE]
    assert report_files(write(tmp_path / "timed.csv", timed)).questions[0].level == "nominal"


BOXES = {
    "ann1": [(0, 0, 100, 100, "dog"), (200, 0, 100, 100, "cat")],
    "ann2": [(0, 0, 100, 80, "dog"), (200, 0, 100, 100, "dog"), (0, 150, 40, 40, "dog")],
    "ann3": [(10, 0, 90, 100, "dog")],
}


def box_table(tmp_path):
    rows = [("a.png", who, *box) for who, boxes in BOXES.items() for box in boxes]
    rows += [("b.png", who, *[""] * 5) for who in BOXES]
    return write(tmp_path / "boxes.csv", rows, "item,annotator,x,y,width,height,label")


def test_boxes_are_matched_one_to_one_and_drawn_on_their_picture(tmp_path):
    path = box_table(tmp_path)
    found = scored(path, "boxes").coefficients
    assert found["F1 of boxes"].value == pytest.approx((2 / 5 + 2 / 3 + 2 / 4 + 3) / 6)
    assert found["Mean IoU of matched boxes"].value == pytest.approx((0.8 + 0.9 + 72 / 98) / 3)
    agreement("consensus", path, "--kind", "boxes", "--output", tmp_path / "labels.csv")
    rows = pd.read_csv(tmp_path / "labels.csv").astype(object).fillna("")[["item", *SIDES, "label"]].values.tolist()
    assert rows == [["a.png", 0, 0, 100, 100, "dog"], ["a.png", 200, 0, 100, 100, ""], ["b.png", *[""] * 5]]

    Image.new("RGB", (400, 200)).save(tmp_path / "a.png")
    agreement("report", path, "--kind", "boxes", "--html", tmp_path / "report.html", "--images", tmp_path)
    assert "left:50.00%;top:0.00%;right:25.00%;bottom:50.00%" in (tmp_path / "report.html").read_text("utf-8")


def test_each_tools_boxes_give_the_same_labels(tmp_path):
    def labels(paths):
        return json.loads(consensus_files(paths, kind="boxes").decisions[0].label)

    size, results, prodigy, corners = {"original_width": 400, "original_height": 200}, [], [], []
    for number, (who, boxes) in enumerate(BOXES.items()):
        records = [dict(zip([*SIDES, "label"], box, strict=True)) for box in boxes]
        write_lines(tmp_path / f"{who}.jsonl", [{"id": 1, "filename": "a.png", "bbox": records, "Comments": []}])
        values = [{"x": x / 4, "y": y / 2, "width": w / 4, "height": h / 2} for x, y, w, h, _ in boxes]
        values = [{**value, "rectanglelabels": [box[4]]} for value, box in zip(values, boxes, strict=True)]
        result = [{"from_name": "things", "type": "rectanglelabels", "value": value, **size} for value in values]
        results.append({"id": number + 1, "completed_by": number + 1, "result": result})
        spans = [{"label": n, "points": [[x, y], [x, y + h], [x + w, y + h], [x + w, y]]} for x, y, w, h, n in boxes]
        prodigy.append({"_input_hash": 1, "_view_id": "image_manual", "_session_id": who, "spans": spans})
        corners += [("a.png", who, 400, 200, name, x, y, x + w, y + h) for x, y, w, h, name in boxes]
    expected = labels(box_table(tmp_path))
    assert labels(sorted(tmp_path.glob("*.jsonl"))) == expected
    assert labels(write_lines(tmp_path / "ls.json", [[{"id": 1, "data": {}, "annotations": results}]])) == expected
    assert labels(write_lines(tmp_path / "db.jsonl", [{**task, "answer": "accept"} for task in prodigy])) == expected
    assert (
        labels(write(tmp_path / "voc.csv", corners, "filename,user,width,height,class,xmin,ymin,xmax,ymax")) == expected
    )


def test_the_xsum_hallucination_spans(data):
    table = pd.read_csv(data / "judged/xsum_spans.csv.gz")
    assert scored(data / "judged/xsum_spans.csv.gz").alpha == pytest.approx(0.801428, abs=1e-6)
    by_system = {name: round(scored(rows, resamples=0).alpha, 4) for name, rows in table.groupby("system")}
    assert by_system == {"BERTS2S": 0.7653, "Gold": 0.8012, "PtGen": 0.8128, "TConvS2S": 0.8133, "TranS2S": 0.7978}


def f1(first, second):
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(min=0).prod(axis=2)
    iou = shared / (a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - shared)
    return 2 * (iou[linear_sum_assignment(-iou)] >= 0.5).sum() / (len(first) + len(second))


def test_braylan_and_leases_boxes(data, tmp_path):
    path = data / "judged/boxes.csv.gz"
    assert scored(path, "boxes", resamples=0).coefficients["F1 of boxes"].value == pytest.approx(0.645, abs=5e-4)
    consensus_files(path, kind="boxes").write(tmp_path / "labels.csv")
    ours, gold = pd.read_csv(tmp_path / "labels.csv").dropna(subset="x"), pd.read_csv(data / "judged/boxes_gold.csv.gz")
    scores = [f1(ours[ours["item"] == item][SIDES].values, known[SIDES].values) for item, known in gold.groupby("item")]
    assert np.mean(scores) >= 0.75


@pytest.mark.parametrize(
    ("sides", "box", "words"),
    [
        ("x,y,w,h", (30, 40, 5, -8), r"height \(-8\).*its size"),
        ("xmin,ymin,xmax,ymax", (30, 40, 5, 50), "width.*right"),
    ],
)
def test_a_box_with_a_negative_size_is_refused_at_its_own_row(sides, box, words, tmp_path):
    rows = [("p", "ann1", 1, 2, 30, 40), ("p", "ann2", 1, 2, 30, 40), ("p", "ann1", *box)]
    with pytest.raises(InputError, match=f"line 4.*the box at 30, 40 has a negative {words}"):
        scored(write(tmp_path / "boxes.csv", rows, f"item,annotator,{sides}"), "boxes")


def test_a_box_that_was_flipped_in_label_studio_is_the_same_box(tmp_path):
    size = {"original_width": 200, "original_height": 100}
    boxes = {"ann1": (10, 20, 30, 40), "ann2": (40, 60, -30, -40)}
    records = [
        {"item": 1, "annotator": who, "box": [dict(zip(SIDES, box, strict=True)) | size]} for who, box in boxes.items()
    ]
    assert scored(write_lines(tmp_path / "boxes.jsonl", records), "boxes").percent_agreement == 100


def test_the_confidence_of_a_dispute_is_the_commonest_answers_share(tmp_path):
    rows = [("p", f"ann{n}", 100 * n, 0, 50, 50) for n in range(4)]
    (decision,) = consensus_files(write(tmp_path / "b.csv", rows, "item,annotator,x,y,w,h"), kind="boxes").decisions
    assert (decision.status, decision.confidence) == ("tie", 0.25)
