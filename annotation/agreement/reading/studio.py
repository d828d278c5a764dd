"""From Label Studio's submissions to votes: each control is a question."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from annotation.agreement.reading import columns
from annotation.agreement.reading.answers import Collection
from annotation.agreement.reading.declared import declared_level, declared_questions, is_best_match
from annotation.agreement.reading.joining import find_field, last_part, name_annotators, name_items, uploaded_name
from annotation.agreement.reading.names import loose
from annotation.agreement.reading.numbers import looks_numeric
from annotation.agreement.reading.submissions import Export, Submission
from annotation.agreement.votes import NONE, FileOptions, Vote, as_list
from annotation.agreement.wording import count, some
from annotation.files.tables import cell_text, fold
from annotation.protocols.roles import role_of

_SCORED = {"choices", "rating", "number", "taxonomy", "plain"}
_HINTS = {"rating": ("ordinal", "the control is a Rating"), "number": ("interval", "the control is a Number")}
_OWN_DATA = {"task", "item_id", "assignment_id", "origin"}


def _task(submission: Submission) -> str:
    """The toolkit's task, or "" for any other project."""
    return submission.data.get("task", "") if submission.data.get("assignment_id") else ""


def _identity(submission: Submission) -> tuple[str, ...] | None:
    """What the copies of one annotation share, if the file tells enough."""
    annotation, assignment = submission.annotation, submission.data.get("assignment_id")
    second = annotation.created[:19].replace(" ", "T")  # each form of export writes the rest in its own way
    key = (assignment or submission.task_id, annotation.account, annotation.id, second)
    return key if annotation.id and (annotation.created or assignment) else None


def _filled_in_anew(export: Export) -> bool:
    """Whether copies differ though the server saw no edit, as when people type into copies of one export."""
    seen: dict[Any, dict[str, list[Any]]] = {}
    for submission in export.submissions:
        if (identity := _identity(submission)) and submission.annotation.updated and not _task(submission):
            values = submission.annotation.values
            first = seen.setdefault((identity, submission.annotation.updated), values)
            # A flat export's task data is among the values, and a signed address differs in each export.
            names = (name for name in first.keys() & values.keys() - export.data if "?" not in str(values[name]))
            if any(list(map(cell_text, first[name])) != list(map(cell_text, values[name])) for name in names):
                return True
    return False


def _latest(submissions: list[Submission], left_out: Counter[str], *, by_file: bool) -> list[Submission]:
    """Oldest first. An annotation that two exports hold counts once, as last edited, unless each is a person's."""
    found: dict[Any, Submission] = {}
    for number, submission in enumerate(sorted(submissions, key=lambda s: s.annotation.updated)):
        found[_identity(submission) or number, by_file and submission.source] = submission
    left_out["copy of an annotation"] += len(submissions) - len(found)
    return sorted(found.values(), key=lambda s: s.annotation.age)


def _valid(submission: Submission) -> bool:
    """Whether each answer is one that was offered, where that is known. The server checks nothing."""
    values = submission.annotation.values
    offered = {
        name: list(map(str, q.choices)) for name, q in declared_questions(_task(submission)).items() if q.choices
    }
    if submission.shown and ("best" in values or _task(submission)):
        offered["best"] = [*submission.shown, NONE]
    return all(len(values.get(name, ())) == 1 and cell_text(values[name][0]) in offered[name] for name in offered)


def _votes_only(submissions: list[Submission], left_out: Counter[str]) -> Iterator[Submission]:
    accounts: defaultdict[Any, Counter[str]] = defaultdict(Counter)
    for submission in submissions:
        if _task(submission) and (name := submission.data.get("annotator")):
            accounts[submission.source, name][submission.annotation.account] += 1
    owners = {key: counts.most_common(1)[0][0] for key, counts in accounts.items()}
    for submission in submissions:
        annotation = submission.annotation
        owner = owners.get((submission.source, submission.data.get("annotator")), annotation.account)
        faults = {
            "skip": annotation.skipped,
            "answer overwritten by another account": annotation.overwritten,
            "answer to another person's task": owner != annotation.account,
            "accepted prediction": annotation.from_prediction and bool(_task(submission)),
            "answer that was not offered": not _valid(submission),
        }
        if fault := next((name for name, found in faults.items() if found), None):
            left_out[fault] += 1
        else:
            yield submission


def _is_prose(texts: list[str]) -> bool:
    distinct = set(texts)
    if all(map(looks_numeric, distinct)):
        return False
    length = sum(map(len, distinct)) / len(distinct)
    return (len(distinct) > 0.8 * len(texts) and (len(distinct) > 15 or length > 20)) or (
        len(distinct) > 15 and length > 40
    )


def _flat_controls(rows: list[tuple[Submission, str]], names: list[str], export: Export, into: Collection) -> list[str]:
    """A flat export does not say which columns are answers. Those that differ within an item must be."""
    controls, doubtful = [], []
    for name in names:
        by_item = defaultdict(set)
        for submission, item in rows:
            by_item[item].add(loose(last_part(submission.data.get(name, ""))))
        values = {value for values in by_item.values() for value in values}
        if name in export.data or name in _OWN_DATA:
            continue
        varies = any(len(values) > 1 for values in by_item.values())
        is_file = fold(name) in map(fold, columns.IMAGE)
        if name in export.controls or fold(name) in columns.LABEL or (varies and not is_file):
            controls.append(name)
        elif max(map(len, values)) <= 40 and len(values) < max(len(by_item), 4) and not is_file:
            doubtful.append(name)
    if len(doubtful) == 1 and not controls:
        return doubtful
    for name in doubtful:
        reason = "it never differs within an item, so it may be task data; if it is an answer, name it with --label"
        into.pass_over("", name, reason)
    return controls


def _controls(
    task: str, rows: list[tuple[Submission, str]], export: Export, options: FileOptions, into: Collection
) -> dict[str, str]:
    """The controls to score, with their types. The others are named."""
    kinds: defaultdict[str, set[str]] = defaultdict(set)
    for submission, _ in rows:
        for name, kind in submission.annotation.types.items():
            kinds[name].add(kind)
    chosen = [part for name in as_list(options.get("label")) for part in name.split(",")]
    if chosen and not task:
        names = [find_field(name, list(kinds), "--label") for name in chosen]
    elif declared := declared_questions(task):
        names = [name for name in declared if name in kinds and (not chosen or name in chosen)]
    else:
        names = _flat_controls(rows, list(kinds), export, into) if export.flat else list(kinds)
    scored = {}
    for name in names:
        kind = min(kinds[name] - _SCORED or kinds[name] - {"plain"} or kinds[name])
        if declared_level(task, name) == "tree":
            into.pass_over(task, name, "trees are scored from CoNLL-U files, or from the workspace after an import")
        elif kind not in _SCORED:
            into.pass_over(
                task, name, f"its answers are of type {kind!r}; choices, ratings, numbers and taxonomies are scored"
            )
        elif kind == "plain" and not chosen and not task and name != "best" and _is_prose(_cells(rows, name)):
            into.pass_over(task, name, "it looks like free text; to score it as labels, name it with --label")
        else:
            scored[name] = kind
    return scored


def _cells(rows: list[tuple[Submission, str]], name: str) -> list[str]:
    return [submission.data[name] for submission, _ in rows if submission.data.get(name)]


def _merge_controls(controls: dict[str, str], submissions: list[Submission], into: Collection) -> dict[str, str]:
    """People who each set up their own project often give its one control different names."""
    files = defaultdict(set)
    labels: defaultdict[str, set[str]] = defaultdict(set)
    for submission in submissions:
        for name in controls.keys() & submission.annotation.values.keys():
            files[submission.source].add(name)
            labels[name].update(loose(cell_text(value)) for value in submission.annotation.values[name])
    if len(labels) < 2 or any(len(names) > 1 for names in files.values()) or not set.intersection(*labels.values()):
        return controls
    first = min(labels)
    into.note(
        f"The controls {some(sorted(labels))} were taken as one question: no file has two, and they share labels."
    )
    for submission in submissions:
        values = submission.annotation.values
        values[first] = next((values[name] for name in labels if name in values), [])
    return {first: controls[first]}


def _label(submission: Submission, name: str, kind: str) -> list[Any] | None:
    values = submission.annotation.values.get(name) or None
    if values and kind == "taxonomy" and _task(submission):  # the toolkit stores each class with its ancestors
        return [path[:depth] for path in values for depth in range(1, len(path) + 1)]
    return values


def _vote(submission: Submission, item: str, annotator: str, name: str, kind: str) -> Vote:
    data, task = submission.data, _task(submission)
    is_choice = is_best_match(task, name)
    return Vote(
        item,
        annotator,
        _label(submission, name, kind),
        name,
        task,
        seconds=submission.annotation.seconds,
        origin=data.get("origin", "human"),
        options=submission.options if is_choice else (),
        shown=submission.shown if is_choice else (),
        role=role_of(data["assignment_id"]) if task else "vote",
        level=declared_level(task, name) or ("masi" if task and kind == "taxonomy" else None),
        text=next(filter(None, map(data.get, columns.TEXT)), None),
        image=uploaded_name(next(filter(None, map(data.get, columns.IMAGE)), "")),
    )


def read_export(export: Export, options: FileOptions, into: Collection) -> None:
    left_out = Counter(export.unused)
    several = len({submission.source for submission in export.submissions}) > 1
    by_file = several and (options.get("annotator_from_filename", False) or _filled_in_anew(export))
    submissions = list(_votes_only(_latest(export.submissions, left_out, by_file=by_file), left_out))
    if listed := [f"{kind} ({number:,})" for kind, number in left_out.items() if number]:
        into.note(f"Not counted as votes: {some(listed, 10, quote=False)}.")
    if export.flat:
        into.note("JSON_MIN and CSV exports hide skips and overwritten answers. The full JSON export shows them.")
    if seeded := sum(submission.annotation.from_prediction for submission in submissions):
        into.note(f"{count(seeded, 'annotation')} began as a model's prediction, which can raise agreement.")
    if not submissions:
        return
    items = name_items(submissions, export, options, into)
    rows = list(zip(submissions, items, name_annotators(submissions, items, options, into), strict=True))
    for task, group in groupby(sorted(rows, key=lambda row: _task(row[0])), key=lambda row: _task(row[0])):
        of_task = list(group)
        controls = _controls(task, [row[:2] for row in of_task], export, options, into)
        if not task:
            controls = _merge_controls(controls, [row[0] for row in of_task], into)
        for name, kind in sorted(controls.items()):
            answers = into.question(task, name)
            answers.hint, answers.duplicates = _HINTS.get(kind), "first"
            for source, part in groupby(of_task, key=lambda row: row[0].source):
                into.add_votes(((row[0].number, _vote(*row, name, kind)) for row in part), source)
