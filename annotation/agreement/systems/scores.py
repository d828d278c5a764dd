"""What each answer is worth to a system. The question's kind says so; here that becomes columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np

from annotation.agreement.outcomes import SystemsOf
from annotation.agreement.reading.answers import Coded
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.stats.arrays import Floats, Ints, expand
from annotation.agreement.stats.crossed import Observations
from annotation.agreement.stats.ratings import NUMERIC
from annotation.kinds.measures import WIN_RATE, Measure

_Games = list[tuple[str, float, int]]  # for each system: the share of its comparisons that it won, and their number


@dataclass(frozen=True)
class Outputs:
    """What is known of a question's items. Each column has a row for each item."""

    input: Coded
    system: Coded | None = None  # the one that made the item; empty if none did
    behind: SystemsOf | None = None  # the systems behind each option, unless the options are systems themselves
    metrics: Mapping[str, Floats] = field(default_factory=dict)
    ranked: bool = False  # an answer is its item's place among the outputs for one input, the best being the lowest


OutputsOf = Callable[[Sequence[str]], Outputs]  # from the items' ids


@dataclass(frozen=True)
class Scores:
    """One question's judgements by one measure."""

    measure: Measure
    systems: Sequence[str]
    seen: Observations
    rows: Ints  # for each observation, its judgement


def coded(texts: Sequence[str]) -> Coded:
    """The codes follow the order of the texts' letters, so that no figure depends on the order of rows."""
    distinct = sorted(set(texts))
    code = {text: number for number, text in enumerate(distinct)}
    return Coded(np.fromiter(map(code.__getitem__, texts), np.int32, len(texts)), distinct)


def measures_of(judgements: Judgements, outputs: Outputs) -> list[Measure]:
    if outputs.ranked:
        return [WIN_RATE]
    given = _answers(judgements)[1] if judgements.has_classes else []
    return judgements.asked.kind.measures(judgements.asked, given)


def scores_of(judgements: Judgements, outputs: Outputs, measures: Sequence[Measure]) -> Iterator[Scores]:
    """One for each measure, unless no answer is worth anything by it."""
    ratings, kind = judgements.ratings, judgements.asked.kind
    codes, answers = _answers(judgements)
    for measure in measures:
        if outputs.ranked and outputs.system:
            rows, value, weight = _wins_by_place(outputs.input.codes[ratings.item], ratings.annotator, codes)
            system = outputs.system.at(ratings.item[rows]).compact()
        elif measure == WIN_RATE:
            rows, system, value, weight = _wins(judgements, outputs.behind, codes, answers)
        elif outputs.system:
            worth = np.array([kind.worth(judgements.asked, measure, answer) for answer in answers], float)[codes]
            rows = np.flatnonzero(np.isfinite(worth) & outputs.system.where(bool)[ratings.item])
            system, value, weight = outputs.system.at(ratings.item[rows]).compact(), worth[rows], np.ones(len(rows))
        else:
            continue
        if len(rows):
            inputs = outputs.input.at(ratings.item[rows]).compact().codes
            raters = np.zeros_like(inputs) if judgements.anonymous else ratings.annotator[rows]
            yield Scores(measure, system.texts, Observations(system.codes, inputs, raters, value, weight), rows)


def _answers(judgements: Judgements) -> tuple[Ints, list[Any]]:
    """Each judgement's answer as a code, and the answer of each code. A step of a scale is its number."""
    scale = judgements.ratings.scale
    if scale.level in NUMERIC and scale.numbers is not None:
        return judgements.ratings.value, scale.numbers.tolist()
    return judgements.answers() if judgements.has_classes else judgements.compared()


def _wins(
    judgements: Judgements, behind: SystemsOf | None, codes: Ints, answers: list[Any]
) -> tuple[Ints, Coded, Floats, Floats]:
    """A row for each judgement and system that it compares: the judgement, the system, its share of wins, its games."""
    asked, kind, ratings, choices = judgements.asked, judgements.asked.kind, judgements.ratings, judgements.choices
    screens = choices.order if choices else np.zeros_like(codes)
    options = [()] * len(ratings.items) if choices is None else choices.candidates
    lists = {each: number for number, each in enumerate(options)}  # items with the same options are alike
    alike = np.arange(len(options)) if behind else np.array([lists[each] for each in options])
    cases, of_judgement = np.unique(np.c_[alike[ratings.item], screens, codes], axis=0, return_inverse=True)
    systems_of = behind and cache(behind)
    found = []
    for item, screen, answer in cases.tolist():
        shown = [options[item][place - 1] for place in choices.orders[screen] if place] if choices else []
        wins = list(kind.wins(asked, answers[answer], shown))
        found.append(_games(_between_systems(wins, systems_of(ratings.items[item])) if systems_of else wins))
    sizes = np.array(list(map(len, found)))
    rows, at = expand((np.cumsum(sizes) - sizes)[of_judgement], sizes[of_judgement])
    flat = [each for games in found for each in games]
    shares, games = (np.array([each[place] for each in flat], float)[at] for place in (1, 2))
    return rows, coded([each[0] for each in flat]).at(at).compact(), shares, games


def _wins_by_place(input: Ints, rater: Ints, place: Ints) -> tuple[Ints, Floats, Floats]:
    """The judgements that share a ranking with others, the share of those that each beats, and their number."""
    ranking = np.unique(input.astype(np.int64) * (rater.max() + 1) + rater, return_inverse=True)[1]
    keys, sizes = ranking * (place.max() + 1) + place, np.bincount(ranking)
    first, after = (np.searchsorted(np.sort(keys), keys, side) for side in ("left", "right"))
    wins, games = np.cumsum(sizes)[ranking] - after + (after - first - 1) / 2, sizes[ranking] - 1
    rows = np.flatnonzero(games)
    return rows, wins[rows] / games[rows], games[rows].astype(float)


def _between_systems(
    wins: list[tuple[str, str, float]], behind: Mapping[str, Sequence[str]]
) -> list[tuple[str, str, float]]:
    """Wins of options as those of the systems that gave them. Systems that gave the same winner tie."""
    between = [(a, b, won) for *pair, won in wins for a, b in product(*(behind.get(each, ()) for each in pair))]
    winners = {first for first, _, _ in wins} | {second for _, second, won in wins if won < 1}
    between += [(a, b, 0.5) for option in sorted(winners) for a, b in combinations(behind.get(option, ()), 2)]
    return between


def _games(wins: list[tuple[str, str, float]]) -> _Games:
    won: dict[str, float] = {}
    games = Counter[str]()
    for first, second, part in wins:
        if first != second:
            won[first], won[second] = won.get(first, 0) + part, won.get(second, 0) + 1 - part
            games.update((first, second))
    return [(name, won[name] / number, number) for name, number in games.items()]
