"""Each annotator against the others, where answers are no classes and only a distance compares them."""

import numpy as np

from annotation.agreement.model import AnnotatorFlag, AnnotatorSummary
from annotation.agreement.stats.annotators import MIN_JUDGEMENTS_TO_FLAG, haste, medians, usual_seconds
from annotation.agreement.stats.arrays import Floats, Ints, defined, divide, sum_by
from annotation.agreement.stats.ratings import Ratings


def by_distance(ratings: Ratings, seconds: Floats | None, rows: Ints, to_peers: Floats) -> list[AnnotatorSummary]:
    """`rows` are the judgements that have a peer, and `to_peers` how far each lies from its item's others."""
    size, who, item = len(ratings.annotators), ratings.annotator[rows], ratings.item[rows]
    workloads, compared, peers = np.bincount(ratings.annotator), np.bincount(who, minlength=size), ratings.peers[rows]
    distance = divide(sum_by(who, to_peers, size), compared)
    # How far the others lie from each other on the same items. With a single one, there is no telling who is off.
    among_others = divide(sum_by(item, to_peers, len(ratings.items))[item] - 2 * to_peers, peers - 1, 0)
    told = np.bincount(who[peers > 1], minlength=size)
    own, others = (divide(sum_by(who, (peers > 1) * each, size), told) for each in (to_peers, among_others))
    off = (
        (told >= MIN_JUDGEMENTS_TO_FLAG)
        & (own > 1.5 * others)
        & (own - others > 3.5 * divide(to_peers.std(), told**0.5))
    )
    speeds = np.full(size, np.nan) if seconds is None else medians(ratings.annotator, seconds, size)
    usual, found = usual_seconds(speeds), []
    for code, name in enumerate(ratings.annotators):
        flags = list(haste(speeds[code], usual)) if compared[code] >= MIN_JUDGEMENTS_TO_FLAG else []
        if off[code]:
            text = f"lies far from the others (distance {own[code]:.2f}, and {others[code]:.2f} among them)"
            flags.insert(0, AnnotatorFlag(code="low_agreement", text=text))
        found.append(
            AnnotatorSummary(
                name=name,
                judgements=int(workloads[code]),
                percent_agreement=None,
                bias=None,
                habit=None,
                median_seconds=defined(speeds[code]),
                alpha_without=None,
                undefined="these answers are compared by their distance",
                distance=defined(distance[code]),
                flags=flags,
            )
        )
    return found
