"""Making what a provider says of a picture safe to store and to link to."""

import math
import re
from numbers import Real

from corpus_builder.providers.base import Hit

_LONGEST_TEXT = 500
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ue000\ue001]")  # the last two mark SearXNG's highlights


def tidy(hit: Hit) -> Hit:
    """The hit in plain text of bounded length. It loses its `file`, which only the index may name."""
    page = hit.page_url if isinstance(hit.page_url, str) and re.match("(?i)https?://", hit.page_url) else None
    return Hit(
        _printable(hit.url).strip(),
        page and _printable(page),
        _text(hit.title),
        _text(hit.licence),
        _text(hit.author),
        score=tidy_score(hit.score),
    )


def tidy_score(value: object) -> float | None:
    return round(float(value), 3) if isinstance(value, (float, Real)) and math.isfinite(value) else None


def _text(value: object) -> str | None:
    if not isinstance(value, str):
        return None
    return _printable(" ".join(value.split()))[:_LONGEST_TEXT] or None


def _printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)
