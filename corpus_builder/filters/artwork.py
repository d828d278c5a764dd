"""Telling drawn and typeset pictures (advertisements, logos, stand-ins) from photographs.

No one sign is enough: a protest has letters, a sky is plain, and so is the night. So seven are weighed together.
"""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from corpus_builder.filters.lettering import count_letters, level_lines
from corpus_builder.filters.pixels import Pixels, contrast, share

# A logistic regression, fitted by `python -m tests.benchmarks.fit_filters`.
WEIGHTS = {
    "clean_edges": 11.58,
    "letters": 0.86,
    "level_lines": 15.12,
    "plain_rim": 3.33,
    "one_tone": 6.05,
    "vivid": 3.29,
    "dark": -2.7,
}
BIAS = -12.14

_REACH = np.ones((5, 5), np.uint8)


def artwork_signs(rgb: Pixels, grey: Pixels) -> dict[str, float]:
    return {
        "clean_edges": _clean_edges(grey),
        "letters": count_letters(grey),
        "level_lines": level_lines(grey),
        "plain_rim": _plain_rim(rgb),
        "one_tone": _one_tone(grey),
        "vivid": _vivid(rgb),
        "dark": share(grey < 25),
    }


def terms(signs: Mapping[str, float]) -> dict[str, float]:
    """The signs as the regression takes them: the first few letters or percent say the most."""
    return {
        "clean_edges": signs["clean_edges"],
        "letters": math.log1p(signs["letters"]),
        "level_lines": math.sqrt(signs["level_lines"]),
        "plain_rim": signs["plain_rim"],
        "one_tone": math.sqrt(signs["one_tone"]),
        "vivid": math.sqrt(signs["vivid"]),
        "dark": signs["dark"] ** 2,  # a camera makes deep shadow flat too, so this counts against artwork
    }


def artwork_score(signs: Mapping[str, float]) -> float:
    """From 0, a photograph, to 1."""
    return 1 / (1 + math.exp(-BIAS - sum(WEIGHTS[name] * value for name, value in terms(signs).items())))


def _clean_edges(grey: Pixels) -> float:
    """Of the quiet pixels beside a strong edge, the share that is quite flat. A lens leaves shading there."""
    ranges = contrast(grey)
    beside = cv2.dilate(ranges, _REACH) > 64
    return float(np.count_nonzero(beside & (ranges <= 4)) / (np.count_nonzero(beside & (ranges <= 32)) + 50))


def _plain_rim(rgb: Pixels) -> float:
    """The share of the outermost pixels that has one colour."""
    rim = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]]).astype(np.int16)
    usual = np.partition(rim, len(rim) // 2, axis=0)[len(rim) // 2]
    return share(abs(rim - usual).max(axis=1) <= 4)


def _one_tone(grey: Pixels) -> float:
    """The share of the picture that has the commonest brightness, give or take one level."""
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()
    return float(np.convolve(counts, np.ones(3)).max()) / grey.size


def _vivid(rgb: Pixels) -> float:
    """The share of strongly coloured pixels."""
    red, green, blue = cv2.split(rgb)
    return share(np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue) > 130)
