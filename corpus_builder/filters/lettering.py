"""Finding typeset text without reading it."""

import cv2
import numpy as np

from corpus_builder.filters.pixels import Pixels

_MOST_SHAPES = 300  # bounds the comparison of every shape with every other


def count_letters(grey: Pixels) -> int:
    """Small light or dark shapes that stand on a level line, with a like neighbour on both sides."""
    surroundings = cv2.blur(grey, (21, 21))
    return sum(_in_line(cv2.subtract(*pair)) for pair in ((grey, surroundings), (surroundings, grey)))


def level_lines(grey: Pixels) -> float:
    """The sharpest changes, from row to row, in the share of pixels on upright strokes.

    Typeset letters all begin and end on the same rows. Those on a photographed sign are never quite level.
    """
    strokes = np.count_nonzero(abs(cv2.Sobel(grey, cv2.CV_16S, 1, 0)) > 100, axis=1)[2:-2]
    changes = np.sort(abs(strokes[2:] - strokes[:-2]))[-6:]
    return float(changes.sum() / 6 / grey.shape[1])


def _in_line(standing_out: Pixels) -> int:
    mask = (standing_out > 24).view(np.uint8)
    shapes = cv2.connectedComponentsWithStats(mask, connectivity=4)[2][1:]
    shapes = shapes[shapes[:, cv2.CC_STAT_AREA] >= 10]
    _, _, width, height, area = shapes.T
    likely = (height >= 5) & (2 * height < len(mask)) & (width < 4 * height) & (8 * width > height)
    left, top, width, height, area = shapes[likely & (4 * area > width * height)][:_MOST_SHAPES].T

    base = top + height
    taller = np.maximum.outer(height, height)
    gap = left - (left + width)[:, None]
    follows = (abs(base - base[:, None]) <= taller // 14) & (gap >= -1) & (gap <= 0.8 * taller)
    follows &= np.minimum.outer(height, height) >= 0.68 * taller
    hollow = area < 0.85 * width * height  # a row of windows or fence posts is solid
    return int(np.count_nonzero(follows.any(axis=0) & follows.any(axis=1) & hollow))
