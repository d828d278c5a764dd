"""A kind of question that the toolkit has never heard of, from its declaration to a release."""

import json
import re
from dataclasses import replace
from statistics import median_low

import pandas as pd
import pytest

import corpus_builder
from annotation.agreement import consensus_files, report_files
from annotation.errors import InputError
from annotation.kinds import Control, InvalidAnswer, Kind, Settled, asked
from corpus_builder.campaign.simulation import at_random, simulate_answers
from tests.protocols.tasks import add_table
from tests.support.campaigns import judge
from tests.support.commands import agreement, cli

THREE = ["ann1", "ann2", "ann3"]


class Years(Kind):
    """Between which years was the picture taken?"""

    name = "years"
    keys = {"latest": int}  # noqa: RUF012

    def declare(self, question, entry, task):
        return [replace(question, details={"latest": entry.get("latest", 2100)})]

    def control(self, question, place):
        return Control(asked(question, place, "TextArea", 'maxSubmissions="1"'))

    def parse(self, question, values, view, place):
        years = [int(year) for year in re.findall(r"\d{4}", " ".join(values.get(question.name, [])))]
        if len(years) != 2 or not years[0] <= years[1] <= question.details["latest"]:
            raise InvalidAnswer("write two years, such as 1950-1970")
        return {"first": years[0], "last": years[1]}

    def simulate(self, question, data, place, rng):
        return [f"{rng.randint(1900, 1950)}-{rng.randint(1950, 2000)}"]

    def distance(self, question):
        return lambda a, b: (a["first"] - b["first"]) ** 2 + (a["last"] - b["last"]) ** 2

    def settle(self, question, answers):
        return Settled({end: median_low(one[end] for one in answers) for end in ("first", "last")})

    def answer_type(self, question):
        return {"first": "int64", "last": "int64"}


class Word(Kind):
    """It has only the methods that are required."""

    name = "word"

    def control(self, question, place):
        return Control(asked(question, place, "TextArea", 'maxSubmissions="1"'))

    def parse(self, question, values, view, place):
        return values[question.name][0]

    def simulate(self, question, data, place, rng):
        return [rng.choice(["red", "blue"])]

    def answer_type(self, question):
        return "string"


@pytest.fixture
def dating(workspace, tmp_path, plugins):
    plugins.install(Years)
    add_table(workspace, tmp_path, 10)
    question = {"name": "taken", "kind": "years", "prompt": "When was it taken?", "latest": 2020}
    protocol = corpus_builder.declare_task(workspace, "dating", show=["image"], questions=[question])
    corpus_builder.assign(workspace, "dating", ["ann1", "ann2", "ann3"])
    corpus_builder.export_files(workspace, "dating", tmp_path / "out")
    return protocol


def test_it_runs_from_declaration_to_release(workspace, tmp_path, dating):
    def answer(data):
        start = 1900 + 10 * int(data["item_id"].removeprefix("i")) + int(data["annotator"][-1])
        return {"taken": "2030-2040" if (data["item_id"], data["annotator"]) == ("i9", "ann1") else f"{start}-2000"}

    result = corpus_builder.import_answers(workspace, simulate_answers(tmp_path / "out", tmp_path / "back", answer))
    assert (result.new, result.set_aside) == (29, {"invalid": 1})

    (question,) = corpus_builder.agreement_report(workspace, resamples=0).questions
    assert question.alpha > 0.99  # by its own distance: as classes, no two answers would agree

    folder = corpus_builder.write_release(workspace, tmp_path / "release").path
    rows = [row for split in ("train", "dev", "test") for row in corpus_builder.load(folder, split, config="dating")]
    assert {row["id"]: row["taken"] for row in rows} == {
        f"i{number}": {"first": 1902 + 10 * number, "last": 2000} for number in range(9)
    }
    corpus_builder.verify(folder)


def test_its_random_answers_are_valid(workspace, tmp_path, dating):
    files = simulate_answers(tmp_path / "out", tmp_path / "back", at_random(dating))
    assert corpus_builder.import_answers(workspace, files).new == 30


@pytest.mark.parametrize(("keys", "cause"), [({"latest": "soon"}, "cannot be 'soon'"), ({"scale": [1, 2]}, "no scale")])
def test_its_keys_are_checked(workspace, dating, keys, cause):
    with pytest.raises(InputError, match=cause):
        corpus_builder.declare_task(workspace, "b", show=["image"], questions=[{"name": "a", "kind": "years", **keys}])


def number(data):
    return int(data["item_id"].removeprefix("i"))


def years(data):
    return f"{1900 + 10 * number(data) + int(data['annotator'][-1])}-2000"


def word(data):
    """Some look like JSON or like a missing value. The last item has three different answers."""
    if number(data) == 5 or data["annotator"] == "ann3":
        return f"only {data['annotator']}"
    return ["red", "12", "null", 'a "b"', "NA"][number(data)]


def start(workspace, tmp_path, plugins, kind, answer):
    plugins.install(Years, Word)
    add_table(workspace, tmp_path, 6)
    corpus_builder.declare_task(workspace, "mine", show=["image"], questions=[{"name": "a", "kind": kind}])
    judge(workspace, "mine", THREE, lambda data: {"a": answer(data)})


def released_labels(folder):
    rows = (row for split in ("train", "dev", "test") for row in corpus_builder.load(folder, split, config="mine"))
    return {row["id"]: row["a"] for row in rows}


@pytest.mark.parametrize(
    ("kind", "answer", "labels"),
    [
        ("word", word, ["red", "12", "null", 'a "b"', "NA"]),
        ("years", years, [{"first": 1902 + 10 * each, "last": 2000} for each in range(6)]),
    ],
)
def test_the_workspace_its_tables_and_its_release_give_the_same_labels(
    workspace, tmp_path, plugins, kind, answer, labels
):
    start(workspace, tmp_path, plugins, kind, answer)
    release = corpus_builder.write_release(workspace, tmp_path / "release").path
    corpus_builder.export_table(workspace, "judgements", tmp_path / "votes.csv")
    expected, read = {f"i{at}": label for at, label in enumerate(labels)}, str if kind == "word" else json.loads
    assert released_labels(release) == expected
    own = corpus_builder.consensus_labels(workspace).decisions
    assert {each.item: read(each.label) for each in own if each.label is not None} == expected
    for source in (tmp_path / "votes.csv", release):
        assert set(consensus_files(source).decisions) == set(own)


@pytest.mark.parametrize(("kind", "answer", "is_own"), [("years", years, True), ("word", word, False)])
def test_only_a_count_of_votes_is_called_a_majority(workspace, tmp_path, plugins, kind, answer, is_own):
    start(workspace, tmp_path, plugins, kind, answer)
    release = corpus_builder.write_release(workspace, tmp_path / "release").path
    card = (release / "README.md").read_text(encoding="utf-8")
    assert ("own rule of the kind" in card, "by the rule majority" in card) == (is_own, not is_own)
    rules = {row["consensus_rule"] for row in corpus_builder.load(release, "train", config="votes")}
    assert rules == {"own+majority" if is_own else "majority"}
    assert ("own_rule" in corpus_builder.consensus_labels(workspace).statuses) == is_own
    chosen = agreement("consensus", release, "--method", "majority", "--output", tmp_path / "a.csv", expect=None)
    assert ("in its own way" in chosen.err) == is_own


def test_an_audit_is_scored_alike_in_the_workspace_and_from_its_table(workspace, tmp_path, plugins):
    start(workspace, tmp_path, plugins, "years", years)

    def audit(data):
        return {"a": f"{1902 + 10 * number(data)}-{2000 if number(data) > 1 else 2001}"}

    judge(workspace, "mine", ["ann4"], audit, role="audit", limit=6)
    corpus_builder.export_table(workspace, "judgements", tmp_path / "votes.csv")
    for report in (corpus_builder.agreement_report(workspace, resamples=0), report_files(tmp_path / "votes.csv")):
        assert (report.questions[0].audit.audited, report.questions[0].audit.wrong) == (6, 2)


def test_consensus_says_why_free_text_gets_no_label(workspace, tmp_path, plugins):
    start(workspace, tmp_path, plugins, "text", word)
    words = ("consensus", "-w", workspace.root, "--output", tmp_path / "labels.csv")
    assert "a: its answers are free text" in agreement(*words, expect=2).err
    assert not (tmp_path / "labels.csv").exists()
    corpus_builder.declare_task(workspace, "other", show=["image"], questions=[{"name": "b", "kind": "word"}])
    judge(workspace, "other", THREE, lambda _: {"b": "red"})
    said = agreement(*words).out
    assert "Wrote 6 decisions" in said and "Not decided: a, since its answers are free text" in said


def decided(workspace):
    table = corpus_builder.read_table(workspace, "decisions").query("task == 'mine'")
    return {row.item_id: (row.status, row.label if row.status == "kept" else None) for row in table.itertuples()}


def test_without_its_package_stored_data_opens_and_what_needs_the_kind_is_refused(workspace, tmp_path, plugins):
    start(workspace, tmp_path, plugins, "years", years)
    fine = [{"name": "fine", "kind": "choice", "choices": ["yes", "no"]}]
    corpus_builder.declare_task(workspace, "other", show=["image"], questions=fine)
    corpus_builder.declare_task(workspace, "later", items="mine", show=["image", "a"], questions=fine)
    judge(workspace, "later", ["b1", "b2", "b3"], lambda _: {"fine": "yes"}, limit=2)
    before, votes = decided(workspace), corpus_builder.read_table(workspace, "judgements")
    plugins.remove()

    at = ("-w", workspace.root)
    said = cli("status", *at).out
    assert "its kind of question 'years'" in said and "Next: install the package that mine needs" in said
    assert decided(workspace) == before
    kept = ["task", "item_id", "annotator", "answer", "level"]
    assert corpus_builder.read_table(workspace, "judgements")[kept].equals(votes[kept])
    cli("backup", "--output", tmp_path / "backup", *at)
    assert judge(workspace, "other", THREE, lambda _: {"fine": "no"}).new == 18
    report = corpus_builder.agreement_report(workspace, resamples=0)
    assert len(report.questions) == 2 and "'years' is installed" in report.not_scored[0].reason
    assert len(corpus_builder.consensus_labels(workspace, task="other").decisions) == 6

    output = ("--output", tmp_path / "refused", *at)
    for refusal in (
        cli("release", *output, expect=2),
        cli("export-labelstudio", "--task", "mine", *output, expect=2),
        cli("export-labelstudio", "--task", "later", "--no-limit", *output, expect=2),
        agreement("consensus", "--output", tmp_path / "refused.csv", *at, expect=2),
    ):
        assert re.search(r"mine.*'years'.*[Ii]nstall", refusal.err)
    assert not list(tmp_path.glob("refused*"))


def test_votes_that_change_without_its_package_are_decided_once_it_is_back(workspace, tmp_path, plugins):
    start(workspace, tmp_path, plugins, "years", years)
    before = decided(workspace)
    plugins.remove()
    cli("void", "--annotator", "ann1", "--reason", "a mistake", "-w", workspace.root)
    cli("void", "--annotator", "ann1", "--undo", "-w", workspace.root)
    assert set(decided(workspace).values()) == {("incomplete", None)}
    plugins.install(Years)
    assert corpus_builder.status(workspace).tasks[0].items["kept"] == 6
    assert decided(workspace) == before


def test_without_its_package_a_person_can_be_erased_but_no_item_corrected(workspace, tmp_path, plugins):
    plugins.install(Word)
    corpus_builder.add_items(workspace, pd.DataFrame({"id": ["i0"], "text": ["A dog."]}))
    corpus_builder.declare_task(workspace, "mine", show=["text"], questions=[{"name": "a", "kind": "word"}])
    judge(workspace, "mine", THREE, lambda data: {"a": word(data)})
    plugins.remove()
    (tmp_path / "new.csv").write_text("id,text\ni0,A cat.\n", encoding="utf-8")
    refusal = cli("add-items", tmp_path / "new.csv", "--update", "--keep-votes", "-w", workspace.root, expect=2)
    assert "the task mine cannot be loaded" in refusal.err
    assert corpus_builder.erase(workspace, "ann3").answers == 1
