"""A comparison's figures and findings in words."""

import math

from annotation.agreement.systems.model import Compared
from annotation.wording import clip, count

MISSING = "–"
_NAMED_PAIRS = 6


def title(compared: Compared) -> str:
    name = f"{compared.task}: {compared.name}" if compared.task not in (None, compared.name) else compared.name
    return f"{name}, {compared.measure}"


def sizes(compared: Compared) -> str:
    raters = [] if compared.annotators is None else [count(compared.annotators, "rater")]
    parts = [count(len(compared.systems), "system"), count(compared.inputs, "input"), *raters]
    return ", ".join([*parts, count(compared.judgements, "judgement")])


def heading(compared: Compared) -> str:
    return f"{clip(title(compared))}: {sizes(compared)}"


def digits(compared: Compared) -> int:
    """The decimals that show two digits of a usual interval's half."""
    margins = sorted(each.high - each.mean for each in compared.systems if each.high is not None)
    margin = margins[len(margins) // 2] * (100 if compared.is_share else 1) if margins else 0
    least = 1
    if not compared.is_share:
        least = 2 if max(abs(each.mean) for each in compared.systems) < 20 else 0
    return max(1 - math.floor(math.log10(margin)), least) if margin > 1e-9 else least


def number(value: float | None, compared: Compared) -> str:
    """Shares are in percent, without the sign."""
    return MISSING if value is None else f"{value * (100 if compared.is_share else 1):z,.{digits(compared)}f}"


def amount(difference: float, compared: Compared) -> str:
    return number(difference, compared) + (" points" if compared.is_share else "")


def verdict(compared: Compared) -> str:
    """Which systems differ, and which cannot be told apart."""
    systems, pairs = compared.systems, compared.pairs
    if not pairs:
        return f"Only {clip(systems[0].name)} has judgements, so there is nothing to compare."
    tied = [f"{clip(pair.a)} and {clip(pair.b)}" for pair in pairs if not pair.significant]
    if len(tied) == len(pairs):
        which = "The two systems cannot" if len(pairs) == 1 else "No two systems can"
        return f"{which} be told apart, which does not show that they are equal."
    end = "lowest" if compared.lower_is_better else "highest"
    first = [] if systems[0].tied_with else [f"{clip(systems[0].name)} has the {end} {compared.measure}."]
    if not tied:
        return " ".join([*first, "The difference is significant." if len(pairs) == 1 else "All pairs differ."])
    differ = f"{len(pairs) - len(tied):,} of the {count(len(pairs), 'pair')} differ."
    if tied[_NAMED_PAIRS + 1 :]:
        tied[_NAMED_PAIRS:] = [f"and {len(tied) - _NAMED_PAIRS:,} more pairs"]
    return " ".join([*first, differ, f"These cannot be told apart: {'; '.join(tied)}."])
