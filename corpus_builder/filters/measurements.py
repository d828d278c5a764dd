"""Everything that the rules need from a picture's pixels, taken once and stored."""

from typing import Any

import cv2
import numpy as np
from PIL import Image

from corpus_builder.filters.artwork import artwork_score, artwork_signs
from corpus_builder.filters.faces import SIDE as FACE_SIDE
from corpus_builder.filters.faces import face_size
from corpus_builder.filters.pixels import Pixels, contrast, scaled, share
from corpus_builder.filters.plugins import run_filter
from corpus_builder.settings.filters import FilterSettings

_SIDE = 2 * FACE_SIDE  # a whole factor, which is the quickest to shrink by


def measure(image: Image.Image, settings: FilterSettings) -> dict[str, Any]:
    """Measure the RGB picture that `crawl.decode.decode` gives. The result can be stored as JSON."""
    rgb = scaled(_without_frame(np.asarray(image)), _SIDE)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) if min(grey.shape) > 1 else grey
    signs = artwork_signs(rgb, grey)
    values = {"contrast": int(contrast(rgb).max()), "face": face_size(small), "artwork": artwork_score(signs), **signs}
    measured: dict[str, Any] = {name: round(value, 3) for name, value in values.items()}
    if settings.plugins:
        measured["plugins"] = {name: run_filter(name, image) for name in settings.plugins}
    return measured


def _without_frame(rgb: Pixels) -> Pixels:
    """The photograph inside a plain frame or between bars, which would otherwise count as artwork."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    filled = cv2.inRange(grey, int(grey[0, 0]) - 12, int(grey[0, 0]) + 12) == 0
    left, top, width, height = cv2.boundingRect(filled.view(np.uint8))
    if min(width, height) < 16 or not 0.3 < width * height / grey.size < 0.97:
        return rgb
    inside = np.s_[top + 2 : top + height - 2, left + 2 : left + width - 2]
    box = filled[inside]
    rectangle = share(box) > 0.7 and min(map(share, (box[0], box[-1], box[:, 0], box[:, -1]))) > 0.4
    return rgb[inside] if rectangle else rgb
