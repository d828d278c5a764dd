"""Exports of other people's Label Studio projects, in the three forms that the server writes."""

import csv
import json

import pytest

from annotation.agreement import report_files

KINDS = {"tone": "choices", "tags": "choices", "stars": "rating", "size": "number", "kind": "taxonomy"}
KINDS |= {"spans": "labels", "remark": "textarea"}


def annotation(number, account, answers, **fields):
    results = []
    for name, answer in answers.items():
        key = "text" if KINDS[name] == "textarea" else KINDS[name]
        region = {"start": 0, "end": 2} if name == "spans" else {}
        results.append({"from_name": name, "type": KINDS[name], "value": {**region, key: answer}})
    created = f"2026-01-01T00:{number // 60:02}:{number % 60:02}Z"
    times = {"created_at": created, "updated_at": created, "lead_time": 2.5}
    return {"id": number, "completed_by": account, "result": results, **times, **fields}


def flat_rows(tasks):
    for task in tasks:
        for entry in task["annotations"]:
            cells = {}
            for result in entry["result"]:
                value = result["value"]
                plain = value.get("choices") or value.get("text")
                cells[result["from_name"]] = (plain[0] if len(plain) == 1 else value) if plain else [value]
            meta = {"annotator": entry["completed_by"], "annotation_id": entry["id"]}
            times = {name: entry.get(name) for name in ("created_at", "updated_at", "lead_time")}
            yield {**task["data"], "id": task["id"], **cells, **meta, **times}


def save(path, tasks, form):
    if form == "csv":
        rows = [{k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in r.items()} for r in flat_rows(tasks)]
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, sorted({name for row in rows for name in row}))
            writer.writeheader()
            writer.writerows(rows)
    else:
        path.write_text(json.dumps(tasks if form == "full" else list(flat_rows(tasks))), encoding="utf-8")
    return path


def project(answers, accounts=(1, 2), items=12):
    return [
        {
            "id": item,
            "data": {"text": f"An invented sentence, number {item}", "source": "ab"[item % 2]},
            "annotations": [annotation(10 * item + who, who, answers(item, who)) for who in accounts],
        }
        for item in range(1, items + 1)
    ]


def every_control(item, who):
    return {
        "tone": ["calm, polite" if item % 2 or item + who == 4 else "rude"],
        "tags": ["a", "b", "c"][: 1 + (item + who) % 3],
        "stars": 1 + item % 4 + (who == 2 and item < 4),
        "size": item * 10 + who,
        "kind": [["animal", "dog" if item % 3 else "cat"]],
        "spans": ["PER"],
        "remark": [f"Typed words that differ, {item} and {who}"],
    }


def test_each_control_is_a_question_in_every_form(tmp_path):
    found = {}
    for form in ("full", "min", "csv"):
        report = report_files(save(tmp_path / form, project(every_control), form), resamples=0)
        found[form] = {
            q.name: (q.level, q.judgements, q.alpha, q.per_annotator[0].median_seconds) for q in report.questions
        }
        assert {entry.name for entry in report.not_scored} == {
            "spans",
            "remark",
            *(["source"] if form == "csv" else []),
        }
    assert found["full"] == found["min"] == found["csv"]
    levels = {name: figures[0] for name, figures in found["full"].items()}
    assert levels == {"tone": "nominal", "tags": "masi", "stars": "ordinal", "size": "interval", "kind": "nominal"}


@pytest.mark.parametrize("form", ["full", "min", "csv"])
@pytest.mark.parametrize(
    "address", ["/data/upload/{who}/{who}f3a9c{item:02}-{item}.jpg", "/files/?d=p{who}/{item}.jpg"]
)
def test_one_file_a_person_is_joined_by_the_end_of_the_name(tmp_path, form, address):
    paths = []
    for who in (1, 2, 3):
        order = range(9) if who < 3 else reversed(range(9))  # task ids then point to other pictures
        tasks = [
            {
                "id": number,
                "data": {"photo": address.format(who=who, item=item)},
                "annotations": [annotation(number + 100 * who, 1, {"tone": ["xy"[item < 3]]})],
            }
            for number, item in enumerate(order, 1)
        ]
        paths.append(save(tmp_path / f"ann{who}.{form}", tasks, form))
    report = report_files(paths, resamples=0)
    (question,) = report.questions
    assert (question.items, question.annotators, question.alpha) == (9, 3, 1)
    assert any("joined by 'photo'" in note for note in report.notes)
    assert any("Each file was taken as one annotator" in note for note in report.notes)


@pytest.mark.parametrize("form", ["full", "csv"])
def test_people_may_name_their_one_control_differently(tmp_path, form):
    paths = []
    for who, control in ((1, "tone"), (2, "tags")):
        tasks = project(lambda item, _, control=control: {control: ["xy"[item % 2]]}, accounts=[who])
        for task in tasks:
            del task["data"]["source"]
        paths.append(save(tmp_path / f"ann{who}", tasks, form))
    report = report_files(paths)
    assert [(question.judgements, question.alpha) for question in report.questions] == [(24, 1)]
    assert any("taken as one question" in note for note in report.notes)


@pytest.mark.parametrize("form", ["full", "csv"])
@pytest.mark.parametrize(("differing", "flag", "agreement"), [(3, False, 75), (0, True, 100)])
def test_people_may_fill_in_copies_of_one_export(tmp_path, form, differing, flag, agreement):
    paths = []
    for who in (0, 1):
        tasks = project(lambda item, _, who=who: {"stars": 1 + item % 4 + who * (item <= differing)}, accounts=[1])
        paths.append(save(tmp_path / f"ann{who}", tasks, form))
    (question,) = report_files(paths, annotator_from_filename=flag, resamples=0).questions
    assert (question.annotators, question.judgements, question.percent_agreement) == (2, 24, agreement)


@pytest.mark.parametrize("form", ["full", "min", "csv"])
def test_a_second_export_of_one_project_is_not_a_second_person(tmp_path, form):
    tasks = project(lambda item, who: {"tone": ["xy"[item % 2]]}, accounts=[1])
    report = report_files([save(tmp_path / "monday", tasks, "full"), save(tmp_path / "friday", tasks, form)])
    assert (report.questions[0].judgements, report.questions[0].alpha) == (12, None)
    assert "copy of an annotation (12)" in report.notes[0]


def test_what_is_no_vote_is_left_out_and_counted(tmp_path):
    tasks = project(lambda item, who: {"tone": ["xy"[item % 2]]})
    tasks[0]["annotations"][0]["was_cancelled"] = True
    tasks[1]["annotations"][0]["updated_by"] = 7
    tasks[2]["annotations"].insert(0, annotation(999, 1, {"tone": ["z"]}))
    tasks[3]["predictions"] = [5]
    report = report_files(save(tmp_path / "export.json", tasks, "full"))
    (question,) = report.questions
    assert (question.judgements, question.alpha) == (22, 1)
    assert all(word in report.notes[0] for word in ("skip (1)", "overwritten by another account (1)", "prediction (1)"))
    assert "the first counts" in question.notes[0]


def test_choices_about_regions_are_not_taken_for_a_set(tmp_path):
    tasks = project(lambda item, who: {"tone": ["x"]})
    tasks[0]["annotations"][0]["result"][0]["value"].update(start=0, end=4)
    report = report_files(save(tmp_path / "export.json", tasks, "full"))
    assert not report.questions and "per-region" in report.not_scored[0].reason
