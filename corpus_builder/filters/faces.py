"""Finding the one face that makes a picture a portrait, with OpenCV's Haar cascades on a very small copy."""

import threading
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from corpus_builder.filters.pixels import Pixels, contrast, share

SIDE = 96  # the cascades see faces from 20 pixels, so from about a fifth of this
_FRONTAL, _PROFILE = "frontalface_alt2", "profileface"
# The search is most of the cost of measuring. A portrait has a calm background, so a picture where more than this
# share of the pixels lies on an edge is not searched. Profiles are rare and dear, and need a calmer picture still.
_BUSY = {_FRONTAL: 0.66, _PROFILE: 0.34}
_CALM = 0.55  # below this, sizes are tried in finer steps
_VOTES = {_FRONTAL: 3, _PROFILE: 4}
_COMPANION = 0.6  # a second face this large, against the first, makes a group

_local = threading.local()  # a cascade keeps state while it searches


class _Face(NamedTuple):
    x: float  # of the centre
    y: float
    size: float


def face_size(small: Pixels) -> float:
    """The side of a lone face near the middle, as a share of the picture's mean side. 0 for none, or for a group.

    `small` is grey, and has the area of a square of `SIDE` pixels.
    """
    if min(small.shape) < SIDE // 2:
        return 0.0
    busy = share(contrast(small) > 24)
    face = _central_face(small, _FRONTAL, 20, 1.1 if busy < _CALM else 1.2) if busy < _BUSY[_FRONTAL] else None
    for view in (small, small[:, ::-1]):  # the profile cascade knows one direction
        if not face and busy < _BUSY[_PROFILE]:
            small = np.ascontiguousarray(view)
            face = _central_face(small, _PROFILE, 38, 1.15)
    return min(1.0, face.size / SIDE) if face and not _has_companion(small, face) else 0.0


def _central_face(small: Pixels, kind: str, smallest: int, step: float) -> _Face | None:
    height, width = small.shape
    left = max(0, round(width * 0.27 - smallest / 2 - 2))
    guesses = _guesses(small[:, left : width - left], kind, smallest, step)
    faces = (_confirmed(small, kind, guess._replace(x=guess.x + left)) for guess in guesses if guess.y < 0.65 * height)
    return next(filter(None, faces), None)


def _has_companion(small: Pixels, face: _Face) -> bool:
    guesses = _guesses(small, _FRONTAL, round(face.size * _COMPANION), 1.2)
    return any(_confirmed(small, _FRONTAL, guess) for guess in guesses if _distance(guess, face) > 0.8 * face.size)


def _guesses(small: Pixels, kind: str, smallest: int, step: float) -> list[_Face]:
    """Places where a coarse search sees something, the likeliest first."""
    groups: list[list[_Face]] = []
    for x, y, size, _ in sorted(map(tuple, _cascade(kind).detectMultiScale(small, step, 0, minSize=(smallest,) * 2))):
        hit = _Face(x + size / 2, y + size / 2, size)
        near = (g for g in groups if _distance(g[0], hit) < size / 3 and 0.6 < g[0].size / size < 1.6)
        if group := next(near, None):
            group.append(hit)
        else:
            groups.append([hit])
    return [_Face(*np.mean(group, axis=0).tolist()) for group in sorted(groups, key=len, reverse=True)]


def _confirmed(small: Pixels, kind: str, guess: _Face) -> _Face | None:
    """Search closely around a guess. A real face is found at many positions and sizes, and a chance pattern is not."""
    zoom = 24 / guess.size
    move = np.array([[zoom, 0, 20 - guess.x * zoom], [0, zoom, 20 - guess.y * zoom]])
    patch = cv2.warpAffine(small, move, (40, 40), borderMode=cv2.BORDER_REPLICATE)
    hits = _cascade(kind).detectMultiScale(patch, 1.05, 0, minSize=(20, 20), maxSize=(30, 30))
    return guess._replace(size=float(np.mean(hits[:, 2])) / zoom) if len(hits) >= _VOTES[kind] else None


def _distance(one: _Face, other: _Face) -> float:
    return max(abs(one.x - other.x), abs(one.y - other.y))


def _cascade(kind: str) -> Any:
    if not hasattr(_local, kind):
        # Read here, because OpenCV cannot open a Windows path with letters outside ASCII.
        text = (Path(cv2.data.haarcascades) / f"haarcascade_{kind}.xml").read_text(encoding="utf-8")
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        cascade = cv2.CascadeClassifier()
        cascade.read(storage.getFirstTopLevelNode())
        setattr(_local, kind, cascade)
    return getattr(_local, kind)
