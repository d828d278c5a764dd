"""A kind whose answers are no classes is scored by its own distance and figures, or not at all."""

import random
from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest

import corpus_builder as cb
from annotation.agreement import Vote, consensus_files, render_html, render_markdown, render_text, report_files
from annotation.agreement import report_votes as report
from annotation.kinds.base import Control, Kind, asked
from tests.support.campaigns import judge


class Opaque(Kind):
    """A place on a line, stored as a record."""

    name = "opaque"

    def control(self, question, place):
        return Control(asked(question, place, "Number", 'min="0"'))

    def parse(self, question, values, view, place):
        return {"x": int(values[question.name][0])}

    def answer_type(self, question):
        return {"x": "int64"}


class Counted(Opaque):
    name = "counted"

    def tallies(self, question, answers):
        near = [abs(a["x"] - b["x"]) <= 1 for a, b in combinations(answers, 2)]
        return {"near": sum(near), "pairs": len(near)}

    def figures(self, question, sums):
        return {"Near pairs": sums["near"] / sums["pairs"]}


class Measured(Counted):
    name = "measured"

    def distance(self, question):
        return lambda a, b: (a["x"] - b["x"]) ** 2


@pytest.fixture(autouse=True)
def kinds(plugins):
    plugins.install(Opaque, Counted, Measured)


def place(item, annotator, spread=2):
    return random.Random(item).randrange(20) + random.Random(f"{item} {annotator}").randint(0, spread)


def scored(level, places):
    return report([Vote(item, who, {"x": x}, level=level) for (item, who), x in places.items()])


@pytest.mark.parametrize(("items", "tolerance"), [(40, 1e-9), (3000, 0.01)])
def test_alpha_on_a_distance_is_krippendorffs(items, tolerance):
    places = {(item, who): place(item, who, 12) for item in range(items) for who in "abc"[: 1 + item % 3]}
    (question,) = scored("measured", places).questions
    table = np.array(pd.Series(places).unstack(0), float)
    assert question.alpha == pytest.approx(krippendorff.alpha(table, level_of_measurement="interval"), abs=tolerance)
    (as_numbers,) = report([(*key, x) for key, x in places.items()], level="interval").questions
    assert question.alpha_ci == pytest.approx(as_numbers.alpha_ci, abs=0.06 if items < 100 else 0.015)
    assert (question.level, question.labels, question.paired_items) == ("measured", [], as_numbers.paired_items)


def test_a_kinds_own_figure_has_an_interval_in_every_output():
    places = {(item, who): place(item, who) for item in range(200) for who in "ab"}
    found = scored("counted", places)
    near = np.mean([abs(places[item, "a"] - places[item, "b"]) <= 1 for item in range(200)])
    figure = found.questions[0].coefficients["Near pairs"]
    assert (found.questions[0].alpha, figure.value) == (None, pytest.approx(near))
    assert figure.ci == pytest.approx(near + np.array([-1.96, 1.96]) * np.sqrt(near * (1 - near) / 200), abs=0.015)
    assert all("Near pairs" in render(found) for render in (render_text, render_markdown, render_html))


def test_without_a_measure_there_is_only_exact_agreement():
    (question,) = scored("opaque", {(item, who): item * (who == "a") for item in range(4) for who in "ab"}).questions
    assert (question.percent_agreement, question.alpha, question.coefficients) == (25, None, {})


def test_without_its_kind_nothing_is_scored():
    found = scored("absent", {(item, who): 1 for item in range(3) for who in "ab"})
    assert not found.questions and "is installed" in found.not_scored[0].reason


def test_a_workspace_and_its_tables_give_the_same_figures(workspace, tmp_path, plugins):
    cb.add_items(workspace, pd.DataFrame({"text": [f"Dog {number}." for number in range(12)]}))
    cb.declare_task(workspace, "mine", show=["text"], questions=[{"name": "where", "kind": "measured"}])
    judge(workspace, "mine", ["a", "b", "c"], lambda data: {"where": str(place(data["item_id"], data["annotator"]))})
    (own,) = cb.agreement_report(workspace).questions
    assert own.alpha > 0.9 and own.disputed
    cb.export_table(workspace, "judgements", tmp_path / "votes.csv")
    for table in (tmp_path / "votes.csv", cb.read_table(workspace, "judgements")):
        (question,) = report_files(table).questions
        assert (question.alpha, question.coefficients) == (own.alpha, own.coefficients)
    assert set(consensus_files(tmp_path / "votes.csv").decisions) == set(cb.consensus_labels(workspace).decisions)
    plugins.remove()
    with pytest.raises(cb.InputError, match="'measured' is installed; install the package"):
        consensus_files(tmp_path / "votes.csv")
    assert "'measured' is installed" in report_files(tmp_path / "votes.csv").not_scored[0].reason
