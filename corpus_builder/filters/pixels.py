"""Small operations on pixel arrays that several measurements share."""

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

# Crawls run a process for each core, so OpenCV's own threads would only compete.
cv2.setNumThreads(0)

_SQUARE = np.ones((3, 3), np.uint8)


def scaled(pixels: Pixels, side: int) -> Pixels:
    """A copy of the same shape with the area of a square of this side."""
    height, width = pixels.shape[:2]
    factor = side / (height * width) ** 0.5
    size = max(1, round(width * factor)), max(1, round(height * factor))
    # Averaging costs several times more, and adds little until the picture shrinks by half.
    copy: Pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if factor < 0.55 else cv2.INTER_LINEAR)
    return copy


def contrast(grey: Pixels) -> Pixels:
    """For each pixel, the range of brightness in the 3 x 3 pixels around it."""
    ranges: Pixels = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _SQUARE)
    return ranges


def share(mask: NDArray[np.generic]) -> float:
    return int(np.count_nonzero(mask)) / mask.size
