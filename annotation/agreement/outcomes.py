"""What became of a question's items, and how many of their labels an audit finds wrong."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from annotation.agreement import model
from annotation.agreement.decided import decide_items
from annotation.agreement.reading.declared import outline_in
from annotation.agreement.reading.judgements import Judgements, Ruling
from annotation.agreement.stats.arrays import Mask
from annotation.agreement.stats.ratings import NUMERIC
from annotation.kinds.base import NONE
from annotation.protocols.base import Answers
from annotation.protocols.deciding import confirms

SamePicture = Callable[[str, str], bool]
SystemsOf = Callable[[str], Mapping[str, Sequence[str]]]  # from an item to the systems that gave each candidate


@dataclass(frozen=True)
class Decided:
    """What a task's items have come to."""

    kept: Collection[str]
    labels_of: Callable[[str], Answers]  # a kept item
    incomplete: Collection[str]  # in a workspace, also those that have no vote yet
    left_open: Counter[str]  # by question, the items that have their votes and still lack its label
    withdrawn: Collection[str] = ()
    withheld: Collection[str] = ()  # kept, but not in the release that an audit is to speak of


@dataclass(frozen=True)
class Campaign:
    """What is known of a task beyond one question's votes."""

    decided: Callable[[], Decided]  # costly, so asked only where it is needed
    same_picture: SamePicture | None = None
    systems_of: SystemsOf | None = None

    def left_open(self, judgements: Judgements) -> int | None:
        """How many items an adjudicator could still settle. None where the rule is not known."""
        if judgements.asked.consensus in ("mean", "all"):
            return 0
        if judgements.lacks_rule:
            return None
        if judgements.task:
            return self.decided().left_open[judgements.name]
        return 0 if judgements.ratings.scale.level in NUMERIC else None


def open_labels(labels: Iterable[Answers]) -> Counter[str]:
    return Counter(name for each in labels for name, label in each.items() if label is None)


def decided_by_votes(parts: Sequence[Judgements], raters: int) -> Decided:
    """Decide a task outside its workspace. A choice of pictures needs `raters` votes, unless the votes say."""
    parts = list(parts)
    for at, part in enumerate(parts):
        if part.choices and part.choices.searched:
            asked = part.asked if part.task else replace(part.asked, consensus="unanimous")
            parts[at] = replace(part, asked=asked, raters=np.where(part.raters > 0, part.raters, raters))
    kept, incomplete, disputed = {}, set(), []
    for item, decided, *_, is_kept in decide_items(parts):
        if not decided.complete:
            incomplete.add(item)
        elif not decided.settled:
            disputed.append(decided.labels)
        elif is_kept:
            kept[item] = decided.labels
    return Decided(kept, kept.__getitem__, incomplete, open_labels(disputed))


class Outcomes:
    """Which of a question's items are complete and kept, and what an audit says of their labels."""

    def __init__(self, judgements: Judgements, decided: Decided) -> None:
        self.judgements, self._decided, items = judgements, decided, judgements.ratings.items
        self.incomplete, self.withdrawn = len(decided.incomplete), len(decided.withdrawn)
        unfinished = {*decided.incomplete, *decided.withdrawn}
        self.complete = ~np.fromiter(map(unfinished.__contains__, items), bool, len(items))
        self.kept = np.fromiter(map(decided.kept.__contains__, items), bool, len(items))

    @property
    def matched(self) -> Mask:
        """The kept items whose label is a picture. A task may also keep those that no picture matches."""
        items, name, labels_of = self.judgements.ratings.items, self.judgements.name, self._decided.labels_of
        matched = self.kept.copy()
        matched[self.kept] = [labels_of(item).get(name) != NONE for item in compress(items, self.kept)]
        return matched

    def audit(self) -> model.Audit | None:
        """A label is wrong if most of its auditors answered otherwise. A rating may be off as far as in a check."""
        judgements, decided = self.judgements, self._decided
        if not judgements.audits or judgements.lacks_rule or judgements.asked.consensus == "all":
            return None
        labels = {item: decided.labels_of(item).get(judgements.name) for item in decided.kept}
        kept = {item: label for item, label in labels.items() if label is not None and item not in decided.withheld}
        marks = [(audit, self._confirms(audit, kept[audit.item])) for audit in judgements.audits if audit.item in kept]
        audits = [audit for audit, mark in marks if mark is not None]
        balance: Counter[str] = Counter()
        for audit, mark in marks:
            if mark is not None:
                balance[audit.item] += 1 if mark else -1
        if not balance:
            return None
        wrong = sum(votes < 0 for votes in balance.values())
        return model.Audit(
            audited=len(balance),
            wrong=wrong,
            percent_wrong=100 * wrong / len(balance),
            percent_wrong_ci=wilson(wrong, len(balance)),
            kept=len(kept),
            estimated_wrong=round(len(kept) * wrong / len(balance)),
            origins=dict(sorted(Counter(audit.origin for audit in audits).items())),
        )

    def _confirms(self, audit: Ruling, label: Any) -> bool | None:
        question, numbers = self.judgements.asked, self.judgements.ratings.scale.numbers
        if question.consensus != "mean" or numbers is None:
            return confirms(question, self.judgements.stored(audit.answer), label, audit.options, audit.shown)
        if not question.choices:  # unless a table tells the ends, they are taken to be the lowest and highest vote
            ends = outline_in(self.judgements.subject.texts).get("ends") or numbers[[0, -1]].tolist()
            question = replace(question, choices=dict.fromkeys(ends, ""))
        number = self.judgements.number(audit.answer)
        return isinstance(number, float) and question.matches(number, label)


def wilson(hits: int, trials: int) -> tuple[float, float]:
    """In percent. SciPy has this in `scipy.stats`, whose import alone would take longer than most reports."""
    z = 1.959964
    centre, spread = hits + z**2 / 2, z * (hits * (trials - hits) / trials + z**2 / 4) ** 0.5
    low, high = (100 * (centre + sign * spread) / (trials + z**2) for sign in (-1, 1))
    return round(max(low, 0), 6), round(min(high, 100), 6)
