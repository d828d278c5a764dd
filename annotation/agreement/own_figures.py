"""The report's entry for a question whose answers are no classes. Its kind says how they are compared."""

import heapq
import random
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, combinations, count
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from annotation.agreement import model
from annotation.agreement.orders import add_options
from annotation.agreement.outcomes import Campaign, Outcomes
from annotation.agreement.reading.answers import Answers
from annotation.agreement.reading.judgements import Judgements, clean
from annotation.agreement.selection import Selection
from annotation.agreement.stats.arrays import Floats, defined, divide
from annotation.agreement.stats.by_distance import by_distance
from annotation.agreement.stats.coefficients import NO_PAIRS, observed_agreement
from annotation.agreement.stats.metrics import Nominal
from annotation.agreement.subsets import MAX_DISPUTES, Bootstrap, Resamples, dispute
from annotation.agreement.trees import score_trees
from annotation.agreement.verdict import caveats, verdict
from annotation.errors import InputError
from annotation.kinds.base import ALPHA, InvalidAnswer, Question
from annotation.trees.conll import parse_tree

PARTNERS = 200  # chance is measured on every pair of answers up to this many, and beyond on a seeded sample of pairs
_LEAST_PARTNERS = 4
_NO_DISTANCE = "its kind has no distance between answers"


def own_figures(answers: Answers, bootstrap: Bootstrap) -> model.QuestionReport | model.NotScored:
    """The one place where a kind without a scale gives its figures: by `distance`, `tallies` or as trees."""

    def not_scored(reason: str) -> model.NotScored:
        return model.NotScored(name=answers.name, task=answers.task or None, reason=reason)

    asked = answers.asked
    if asked is None or not asked.kind.installed:
        return not_scored(f"no kind of question named {answers.level!r} is installed")
    if not asked.kind.is_measured(asked):
        return not_scored("its answers are free text" if asked.kind.typed else "its kind has no measure of agreement")
    if (judgements := clean(answers, {}, alone=False)) is None:
        return not_scored("it has no votes")
    if not asked.kind.holds_trees:
        return kinds_figures(Selection(judgements), bootstrap)
    selection = Selection(judgements)
    try:
        trees = [(item, person, parse_tree(text)) for item, person, text in selection.measured.ratings.rows()]
        unified = {ruling.item for ruling in judgements.rulings}
        question = score_trees(trees, bootstrap, Counter(selection.measured.origins), unified)
    except InputError as error:
        raise _no_answer(judgements, error, answers.where(0)[0]) from None
    question.name, question.task, question.notes = answers.name, answers.task or None, answers.notes
    question.overlap, question.disclosures = selection.overlap, list(selection.disclosures())
    return question


def _no_answer(judgements: Judgements, error: Exception, file: Path | None = None) -> InputError:
    cause = f"an answer to {judgements.name!r} is not of the kind {judgements.asked.kind.name} ({error})"
    return InputError(cause, file=file, fix="Export the judgements again.")


def kinds_figures(
    selection: Selection, bootstrap: Bootstrap, campaign: Campaign | None = None
) -> model.QuestionReport | model.NotScored:
    """A question's entry from its kind's `tallies` and `distance`. With its `campaign`, an audit is reported too."""
    everyone, measured, asked = selection.people, selection.measured, selection.people.asked
    try:
        paired = _paired(measured)
    except InvalidAnswer as error:
        return model.NotScored(name=everyone.name, task=everyone.task or None, reason=str(error))
    except (LookupError, TypeError, ValueError) as error:
        raise _no_answer(everyone, error) from None
    question = model.QuestionReport(
        name=everyone.name,
        task=everyone.task or None,
        prompt=asked.prompt or None,
        level=asked.kind.name,
        items=len(everyone.ratings.items),
        annotators=len(everyone.ratings.annotators),
        annotators_named=not everyone.anonymous,
        judgements=len(everyone.ratings.item),
        paired_items=len(paired),
        overlap=selection.overlap,
        missing=measured.missing,
        origins=everyone.origins,
        percent_agreement=defined(100 * observed_agreement(measured.ratings.patterns, Nominal())),
        alpha=None,
        undefined=_NO_DISTANCE if paired else NO_PAIRS,
        verdict="",
        notes=everyone.notes,
        disclosures=list(selection.disclosures()),
    )
    if paired:
        _add_figures(question, asked, paired, bootstrap)
    if paired and (distance := asked.kind.distance(asked)):
        to_peers = [_to_peers(item.answers, distance) for item in paired]
        apart = list(map(fmean, to_peers))
        if question.undefined == _NO_DISTANCE:
            _add_alpha(question, [item.answers for item in paired], apart, distance, bootstrap)
        _add_disputes(question, measured, {item.code: far for item, far in zip(paired, apart, strict=True) if far})
        if not measured.anonymous:
            rows = np.fromiter(chain.from_iterable(item.rows for item in paired), int)
            question.per_annotator = by_distance(
                measured.ratings, measured.seconds, rows, np.fromiter(chain.from_iterable(to_peers), float)
            )
    if asked.kind.orders_options:
        add_options(question, selection.unconditional, bootstrap)
    if campaign and everyone.audits:
        question.audit = Outcomes(everyone, campaign.decided()).audit()
    if question.undefined == _NO_DISTANCE:
        question.verdict = "No customary threshold applies to these figures. Next, read items that people disagree on."
    else:
        question.verdict = verdict(question, lambda: campaign.left_open(everyone) if campaign else None)
    question.caveats = list(caveats(question, None, None))
    return question


class _Item(NamedTuple):
    code: int
    rows: list[int]  # of its judgements
    answers: list[Any]  # as the kind compares them


def _paired(judgements: Judgements) -> list[_Item]:
    """The items that have two answers or more."""
    by_item = defaultdict(list)
    for row, item in enumerate(judgements.ratings.item.tolist()):
        by_item[item].append(row)
    return [_Item(item, rows, compared(judgements, rows)) for item, rows in by_item.items() if len(rows) > 1]


def compared(judgements: Judgements, rows: Sequence[int]) -> list[Any]:
    """The answers of one item's judgements, in the form that their kind compares."""
    asked, values, subject = judgements.asked, judgements.ratings.value, judgements.subject_of(rows)
    return [asked.kind.compared(asked, judgements.answer(0, values[row]), subject) for row in rows]


def _to_peers(answers: Sequence[Any], distance: Callable[[Any, Any], float]) -> list[float]:
    """How far each of an item's answers lies from the others, on average."""
    totals = [0.0] * len(answers)
    for first, second in combinations(range(len(answers)), 2):
        apart = distance(answers[first], answers[second]) / (len(answers) - 1)
        totals[first] += apart
        totals[second] += apart
    return totals


def _add_disputes(question: model.QuestionReport, judgements: Judgements, apart: Mapping[int, float]) -> None:
    asked, ratings = judgements.asked, judgements.ratings
    question.disputed_items = len(apart)
    for item in heapq.nsmallest(MAX_DISPUTES, apart, key=lambda item: (-round(apart[item], 9), ratings.items[item])):
        entry = dispute(judgements, item, round(apart[item], 12))
        entry.subject = judgements.subject_of(np.flatnonzero(ratings.item == item).tolist()) or None
        for answer in entry.answers:
            value = judgements.stored(answer.label)
            answer.label = asked.kind.in_words(asked, value)
            answer.value = value if asked.kind.in_files else None
        question.disputed.append(entry)


def _add_figures(question: model.QuestionReport, asked: Question, items: Sequence[_Item], bootstrap: Bootstrap) -> None:
    """The kind's own figures, each with the interval that resampling the items gives."""
    names, table = _tally(asked, items)
    if not names:
        return
    drawn = Resamples(table, bootstrap)
    sums = dict(zip(names, np.vstack([table.sum(axis=0), drawn.sums]).T, strict=True))

    def coefficient(values: Floats) -> model.Coefficient:
        if (value := defined(values[0])) is None:
            return model.Coefficient(value=None, undefined="the answers give nothing to compare")
        return model.Coefficient(value=value, ci=drawn.bounds(value, values[1:]))

    with np.errstate(divide="ignore", invalid="ignore"):
        figures, labels = asked.kind.figures(asked, sums), asked.kind.label_figures(asked, sums)
    question.coefficients = {name: coefficient(values) for name, values in figures.items()}
    if alpha := question.coefficients.pop(ALPHA, None):
        question.alpha, question.alpha_ci, question.undefined = alpha.value, alpha.ci, alpha.undefined
    total = sum(uses[0] for uses, _ in labels.values())
    for label, (uses, values) in labels.items():
        alpha, share = coefficient(values), 100 * uses[0] / total
        own = {"alpha": alpha.value, "alpha_ci": alpha.ci, "undefined": alpha.undefined}
        question.labels.append(model.LabelSummary(label=label, judgements=round(uses[0]), percent=share, **own))


def _tally(asked: Question, items: Sequence[_Item]) -> tuple[list[str], csr_array]:
    """The names of the kind's sums in their order, and what each item adds to each."""
    codes: defaultdict[str, int] = defaultdict(count().__next__)
    columns, values, starts = array("i"), array("d"), [0]
    for item in items:
        tallies = asked.kind.tallies(asked, item.answers)
        columns.extend(map(codes.__getitem__, tallies))
        values.extend(tallies.values())
        starts.append(len(values))
    names = sorted(codes)
    table = csr_array((values, columns, starts), shape=(len(items), len(names)))
    return names, table[:, [codes[name] for name in names]]


def _add_alpha(
    question: model.QuestionReport,
    items: Sequence[list[Any]],
    apart: Sequence[float],
    distance: Callable[[Any, Any], float],
    bootstrap: Bootstrap,
) -> None:
    """Krippendorff's alpha on the kind's distance. `apart` is the mean distance within each item."""
    sizes = np.array(list(map(len, items)))
    to_others = _mean_distances([answer for given in items for answer in given], distance, bootstrap.seed)
    observed, expected = sizes * np.array(apart), np.add.reduceat(to_others, np.cumsum(sizes) - sizes)
    question.alpha = defined(1 - divide(observed.sum(), expected.sum()))
    if question.alpha is None:
        question.undefined = "all the answers are alike, so agreement beyond chance is 0/0"
        return
    question.undefined = None
    drawn = Resamples(csr_array(np.c_[observed, expected, sizes]), bootstrap)
    within, between, judgements = drawn.sums.T
    # Chance is a mean over pairs, so to first order it moves twice as far as one answer's mean distance does.
    chance = divide(between, judgements) ** 2 / (expected.sum() / sizes.sum())
    question.alpha_ci = drawn.bounds(question.alpha, 1 - divide(divide(within, judgements), chance))


def _mean_distances(answers: Sequence[Any], distance: Callable[[Any, Any], float], seed: int) -> Floats:
    """How far each answer lies from the others, on average. The cost grows no faster than the answers."""
    size = len(answers)
    steps: Sequence[int] = range(1, size)
    order = list(range(size))
    if size > PARTNERS:
        random.Random(seed).shuffle(order)
        steps = steps[: max(PARTNERS**2 // size, _LEAST_PARTNERS)]
    means = np.zeros(size)
    for at, own in enumerate(order):
        means[own] = fmean(distance(answers[own], answers[order[(at + step) % size]]) for step in steps)
    return means
