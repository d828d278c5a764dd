"""Models against the people, as tables and sentences. A test's verdict always stands beside the model's leaning."""

from collections.abc import Iterator
from itertools import islice

from annotation.agreement import model
from annotation.agreement.render.grids import Cell, Grid, decimal, name_cell, number_cell, percent, percent_cell
from annotation.wording import clip, count

_LISTED = 5  # of a model's confusions in a table, and of its estimates in a sentence


def model_grids(question: model.QuestionReport) -> list[Grid]:
    return [grid for grid in (_tests(question), _estimates(question), _confusions(question)) if grid.rows]


def _passes(score: model.ModelScore) -> bool:
    return (score.winning_rate or 0) >= 0.5


def _test_result(score: model.ModelScore) -> str:
    if score.undefined:
        return ""
    return "passes" if _passes(score) else "fails"


def _terms_of_test(score: model.ModelScore) -> str:
    return f"by {'accuracy' if score.scoring == 'accuracy' else 'negative RMSE'}, with epsilon {score.epsilon:g}"


def _figure(number: float | None, value: str | None) -> str:
    """A share of an answer, or a mean."""
    return decimal(number, 2) if value is None or number is None else percent(100 * number)


def _name(value: str | None) -> str:
    return "mean" if value is None else f"“{clip(value, 30)}”"


def _leaning(score: model.ModelScore) -> str:
    if not (one := score.leaning):
        return "see its confusions"
    return f"{_name(one.value)} {_figure(one.model, one.value)}, people {_figure(one.people, one.value)}"


def _tests(question: model.QuestionReport) -> Grid:
    rows = [
        [
            name_cell(score.name),
            name_cell(_test_result(score)),
            name_cell(_leaning(score) if score.items else ""),
            Cell(decimal(score.winning_rate, 2)),
            Cell(decimal(score.advantage_probability)),
            percent_cell(score.percent_agreement, question.percent_agreement),
            Cell(decimal(score.rmse)),
            number_cell(score.items),
        ]
        for score in question.models
    ]
    notes = [f"{score.name} was not tested: {score.undefined}." for score in question.models if score.undefined]
    if tested := [score for score in question.models if not score.undefined]:
        notes.append(
            f"The alternative annotator test leaves out each person in turn, and asks whether the model is as near to "
            f"the others as that person is ({_terms_of_test(tested[0])}). The winning rate is the share of people "
            "whom it could replace, and 0.5 passes. The advantage is its chance of being at least as near. A model "
            "that passes can still give a wrong rate: the widest gap is between its answers and people's, on the same "
            "items."
        )
    notes += [
        f"{each.name} is not corrected, since {each.not_corrected}." for each in question.models if each.not_corrected
    ]
    header = ["model", "test", "widest gap", "winning rate", "advantage", "agreement", "RMSE", "items"]
    return Grid("Models against the people", header, rows, " ".join(notes)).without_empty_columns()


def _estimates(question: model.QuestionReport) -> Grid:
    rows = [
        [
            name_cell(score.name),
            name_cell(_name(one.value)),
            *(Cell(_figure(number, one.value)) for number in (one.model_alone, one.people_alone, one.estimate)),
            Cell(f"[{_figure(one.low, one.value)}, {_figure(one.high, one.value)}]"),
            number_cell(one.worth),
        ]
        for score in question.models
        for one in score.estimates
    ]
    note = (
        "The corrected figure is what people would give for all the items (PPI++). Report that one. "
        "Its worth is the number of items that people would have to judge to be as exact without the model."
    )
    header = ["model", "answer", "model alone", "people alone", "corrected", "95% CI", "worth"]
    return Grid("Models corrected by the people", header, rows, note)


def _confusions(question: model.QuestionReport) -> Grid:
    rows = []
    for score in question.models:
        mistaken = sorted((one for one in score.confusion if one.people != one.model), key=lambda one: -one.count)
        for one in mistaken[:_LISTED]:
            share = one.count / sum(other.count for other in score.confusion if other.people == one.people)
            names = map(name_cell, (score.name, clip(one.people, 30), clip(one.model, 30)))
            rows.append([*names, number_cell(one.count), Cell(percent(100 * share))])
    header = ["model", "a person said", "it said", "judgements", "of that answer"]
    return Grid("What models confuse most", header, rows)


def model_sentences(question: model.QuestionReport) -> Iterator[str]:
    """For a methods paragraph."""
    for score in question.models:
        share, items = percent(score.percent_agreement), count(score.items, "item")
        yield f"The model {score.name} agreed with a person on {share} of {items}."
        if not score.undefined:
            yield (
                f"It {'passed' if _passes(score) else 'failed'} the alternative annotator test (Calderon et al., 2025; "
                f"{_terms_of_test(score)}), with a winning rate of {decimal(score.winning_rate, 2)} against "
                f"{count(score.annotators, 'annotator')} and an advantage probability of "
                f"{decimal(score.advantage_probability)}."
            )
        if one := score.leaning:
            what = "its mean" if one.value is None else f"its share of {_name(one.value)}, where the gap was widest,"
            its, theirs = _figure(one.model, one.value), _figure(one.people, one.value)
            yield f"On those items {what} was {its}, and people's {theirs}."
        if score.not_corrected:
            yield f"Its figures were not corrected, since {score.not_corrected}."
            continue
        figures = "; ".join(
            f"{_name(each.value)} {_figure(each.estimate, each.value)} "
            f"[{_figure(each.low, each.value)}, {_figure(each.high, each.value)}]"
            for each in islice(sorted(score.estimates, key=lambda each: -each.estimate), _LISTED)
        )
        yield (
            f"Its answers to {count(score.all_items, 'item')}, corrected by people's (PPI++; Angelopoulos, Duchi and "
            f"Zrnic, 2023), give these estimates and 95% intervals: {figures}."
        )
