"""What a number of best-match samples would take, at the yield so far."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from annotation.errors import InputError
from corpus_builder.workspace.funnel import Funnel


@dataclass(frozen=True)
class Projection:
    """Totals, including what is already done."""

    target: int
    based_on: int  # items with all their votes
    kept_share: float  # of those items
    items: int  # to hand to annotators
    sentences: int  # input lines to crawl
    hours: float | None  # of all annotators together
    disk_bytes: int  # of downloaded images


def project(target: int, funnel: Funnel, outcomes: Mapping[str, int], hours_worked: float) -> Projection:
    kept = outcomes.get("kept", 0)
    ready = funnel.sentences.get("ready", 0)
    if not kept or not ready:
        raise InputError(
            "no best-match sample is kept yet, so there is no yield to project from",
            fix="Run a pilot (`export-labelstudio --limit 100`) and import its answers.",
        )
    judged = sum(outcomes.values()) - outcomes.get("incomplete", 0)
    settled = funnel.lines - funnel.sentences.get("pending", 0) - funnel.sentences.get("retry", 0)
    # Repeats and unusable lines are settled on reading, ahead of the crawl, so their share is taken over all lines.
    unsearched = funnel.sentences.get("duplicate", 0) + funnel.sentences.get("unusable", 0)
    searchable_share = 1 - unsearched / funnel.lines
    items = math.ceil(target * judged / kept)
    return Projection(
        target=target,
        based_on=judged,
        kept_share=kept / judged,
        items=items,
        sentences=math.ceil(items * (settled - unsearched) / ready / searchable_share),
        hours=hours_worked * items / judged if hours_worked else None,
        disk_bytes=math.ceil(funnel.image_bytes * items / ready),
    )
