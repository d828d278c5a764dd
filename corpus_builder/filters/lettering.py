"""Counting letters without reading them: small shapes that stand side by side on a level line."""

import cv2
import numpy as np

from corpus_builder.filters.pixels import Pixels

_MOST_SHAPES = 300  # bounds the comparison of every shape with every other


def count_letters(grey: Pixels) -> int:
    """Light and dark shapes with a like neighbour on both sides. Writing seen at an angle, as on most signs, has few."""
    surroundings = cv2.blur(grey, (21, 21))
    return sum(_in_line(cv2.subtract(*pair)) for pair in ((grey, surroundings), (surroundings, grey)))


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
