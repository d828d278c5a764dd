"""What each rule for saving votes would have cost and changed, drawn from votes that were really given."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from annotation.agreement.stats.alpha import Alpha
from annotation.agreement.stats.arrays import Floats
from annotation.agreement.stats.posterior import Cast, least_certain_first, posterior
from annotation.agreement.stats.ratings import Ratings
from annotation.errors import InputError
from annotation.protocols import Protocol, Question
from annotation.protocols.predictions import Predicted
from annotation.protocols.voting import VoteRule, Voting, model_row
from annotation.wording import count

Rows = list[int]  # some of an item's votes, as rows of the ratings


@dataclass(frozen=True)
class RuleResult:
    """One rule's means over the draws."""

    rule: str
    budget: float | None
    votes_per_item: float
    share_of_votes: float  # of those that `all` takes
    kept: float  # the share of items that end with a label and give a sample
    changed: float  # the share of items whose sample or label differs from that of `all`
    accuracy: float | None  # against the known answers; an open label counts by its share of a tie
    alpha: float | None  # from the overlap

    @property
    def name(self) -> str:
        return self.rule if self.budget is None else f"{self.rule} {self.budget:.0%}"


@dataclass(frozen=True)
class Replay:
    question: str
    raters: int
    items: int
    draws: int
    rules: list[RuleResult]  # the first is `all`
    notes: list[str] = field(default_factory=list)


class Played(NamedTuple):
    """One rule in one draw."""

    votes: list[Rows]  # those asked for, by item
    labels: list[Any]  # None where open
    overlap: list[int]


class Pilot:
    """One question's real votes. Each draw deals an item's votes out in a new random order."""

    def __init__(
        self,
        question: Question,
        ratings: Ratings,
        raters: int,
        *,
        anonymous: bool = False,
        predicted: Mapping[str, Predicted] | None = None,
    ) -> None:
        self.question, self.raters, self._ratings = question, raters, ratings
        scale = ratings.scale
        self._protocol = Protocol()
        self._protocol.questions = [question]
        self._classes: Sequence[Any] = scale.labels
        if scale.level == "masi":
            self._classes = [sorted(members) for members in scale.sets]
        elif question.consensus == "mean" and scale.numbers is not None:
            self._classes = scale.numbers.tolist()
        self._ballots = [{question.name: answer} for answer in self._classes]
        self._value: list[int] = ratings.value.tolist()
        self._annotator = np.arange(len(ratings.item)) if anonymous else ratings.annotator
        by_item = defaultdict(list)
        for row, item in enumerate(ratings.item.tolist()):
            by_item[item].append(row)
        self.pools = {ratings.items[item]: rows for item, rows in by_item.items() if len(rows) >= raters}
        self.too_few = len(by_item) - len(self.pools)
        if not self.pools:
            most = max(map(len, by_item.values()))
            raise InputError(f"no item has {raters} votes on {question.name}", fix=f"Give --raters {most} or fewer.")
        self._predicted = [(predicted or {}).get(item) for item in self.pools]
        self._model = self._probabilities() if predicted and scale.level != "masi" else None

    def _probabilities(self) -> Floats:
        name, nothing = self.question.name, Predicted()
        said = [each or nothing for each in self._predicted]
        return np.array([model_row(self._classes, p.answers.get(name), p.probabilities.get(name)) for p in said])

    def fits(self, voting: Voting) -> bool:
        return not voting.misfit(self._protocol) and (
            voting.rule is not VoteRule.MODEL_CONFIRMS or any(self._predicted)
        )

    def deal(self, seed: int) -> list[Rows]:
        rng = random.Random(seed)
        return [rng.sample(rows, len(rows)) for rows in self.pools.values()]

    def answers(self, rows: Rows) -> list[Any]:
        return [self._classes[self._value[row]] for row in rows]

    def overlap(self, voting: Voting, seed: int) -> list[int]:
        items = len(self.pools)
        return random.Random(f"overlap {seed}").sample(
            range(items), voting.overlap_among(items) if voting.saves else items
        )

    def play(self, voting: Voting, dealt: list[Rows], seed: int) -> Played:
        overlap = self.overlap(voting, seed)
        inside, taken = set(overlap), []
        for item, (rows, predicted) in enumerate(zip(dealt, self._predicted, strict=True)):
            votes: list[dict[str, Any]] = []
            model = predicted.answers if predicted else None
            while True:
                wanted = voting.wanted(self._protocol, votes, in_overlap=item in inside, predicted=model)
                if len(votes) >= wanted:
                    break
                votes = [self._ballots[self._value[row]] for row in rows[:wanted]]
            taken.append(wanted)
        if voting.rule is VoteRule.BUDGET:
            labels = self._spend(voting, dealt, taken, overlap, seed)
        else:
            labels = [self.question.decide(self.answers(rows[:n])) for rows, n in zip(dealt, taken, strict=True)]
        return Played([rows[:n] for rows, n in zip(dealt, taken, strict=True)], labels, overlap)

    def _spend(self, voting: Voting, dealt: list[Rows], taken: list[int], overlap: list[int], seed: int) -> list[Any]:
        """Add the budget's rounds to `taken`, and return the labels."""
        most = np.minimum([len(rows) for rows in dealt], voting.most_votes)
        rows = np.array([row for own, cap in zip(dealt, most.tolist(), strict=True) for row in own[:cap]])
        item, seat = np.repeat(np.arange(len(dealt)), most), np.concatenate([np.arange(cap) for cap in most])
        fixed, counts = np.isin(item, overlap) & (seat < voting.fixed_votes), np.array(taken)
        everything = Cast(item, self._annotator[rows], self._ratings.value[rows], seat == 0, fixed)
        while True:
            cast = Cast(*(column[seat < counts[item]] for column in everything))
            chances = posterior(cast, len(dealt), len(self._classes), self._model)
            order = least_certain_first(chances.max(axis=1), seed)
            chosen = order[(counts < most)[order]][: voting.round_size(len(dealt), len(overlap), int(counts.sum()))]
            if not len(chosen):
                taken[:] = counts.tolist()
                return [self._classes[code] for code in chances.argmax(axis=1).tolist()]
            counts[chosen] += 1

    def alpha(self, played: Played, voting: Voting) -> float:
        fixed = np.zeros(len(self._value), bool)
        fixed[[row for item in played.overlap for row in played.votes[item][: voting.fixed_votes]]] = True
        return Alpha(self._ratings.only(fixed)).value if played.overlap else float("nan")

    def accuracy(self, played: Played, gold: Mapping[str, Any]) -> float | None:
        scores = []
        for item, rows, label in zip(self.pools, played.votes, played.labels, strict=True):
            if item in gold and label is None and self._ratings.scale.level != "masi":
                counts = Counter(self.answers(rows))
                tied = [answer for answer, count in counts.items() if count == max(counts.values())]
                scores.append((gold[item] in tied) / len(tied))
            elif item in gold:
                scores.append(label == gold[item])
        return fmean(scores) if scores else None

    def samples(self, played: Played) -> list[Any]:
        """The labels, with None for an item that gives no sample."""
        return [label if self.question.kind.gives_sample(self.question, label) else None for label in played.labels]


def replay(
    pilot: Pilot,
    *,
    gold: Mapping[str, Any] | None = None,
    budgets: Iterable[float] = (0.6, 0.5),
    overlap: float | None = None,
    draws: int = 10,
    seed: int = 0,
) -> Replay:
    """Play every rule that fits on the same draws."""
    raters, items = pilot.raters, len(pilot.pools)
    rules = [
        Voting(rule, raters, overlap, budget)
        for rule in VoteRule
        for budget in (budgets if rule is VoteRule.BUDGET else (1,))
    ]
    figures: dict[Voting, list[list[float | None]]] = {voting: [] for voting in rules if pilot.fits(voting)}
    for draw in range(seed, seed + draws):
        dealt, full = pilot.deal(draw), None
        for voting, rows in figures.items():
            played = pilot.play(voting, dealt, draw)
            samples = pilot.samples(played)
            full = full or samples
            votes, kept = sum(map(len, played.votes)) / items, fmean(label is not None for label in samples)
            changed = fmean(ours != theirs for ours, theirs in zip(samples, full, strict=True))
            exact = gold if pilot.question.consensus != "mean" else None
            rows.append(
                [votes, votes / raters, kept, changed, pilot.accuracy(played, exact or {}), pilot.alpha(played, voting)]
            )
    outcomes = [
        RuleResult(voting.rule.value, voting.budget if voting.rule is VoteRule.BUDGET else None, *_means(rows))
        for voting, rows in figures.items()
    ]
    notes = []
    if pilot.too_few:
        notes.append(f"Left out: {count(pilot.too_few, 'item')} with fewer than {raters} votes.")
    if max(map(len, pilot.pools.values())) < 2 * raters - 1 and any(outcome.budget for outcome in outcomes):
        notes.append(
            f"A budget may put up to {2 * raters - 1} votes on an item, and here had only those that were given."
        )
    if not gold:
        notes.append("Without known answers, a changed label may be better or worse.")
    return Replay(pilot.question.name, raters, items, draws, outcomes, notes)


def _means(rows: list[list[float | None]]) -> list[Any]:
    columns = (
        [value for value in column if value is not None and value == value] for column in zip(*rows, strict=True)
    )
    return [fmean(column) if column else None for column in columns]
