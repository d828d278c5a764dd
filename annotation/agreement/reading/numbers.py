"""Numbers as people type them: 3, 3.0, 3,5 and 1 234.5."""

import math
import re
from collections.abc import Sequence

_PLAIN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?([0-9]*|[1-9][0-9]{0,2}(\.[0-9]{3})+),[0-9]+([eE][+-]?[0-9]+)?")
_COMMA_GROUPS = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")
_DOT_GROUPS = re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+")
_GROUP_SPACE = re.compile(r"(?<=[0-9])[\s'’](?=[0-9]{3}\b)")


def _tidy(text: str) -> str:
    return _GROUP_SPACE.sub("", text).replace("−", "-").removeprefix("'")


def looks_numeric(text: str) -> bool:
    return any(form.fullmatch(_tidy(text)) for form in (_PLAIN, _DECIMAL_COMMA, _COMMA_GROUPS))


def _value(text: str) -> float:
    return float(text) if _PLAIN.fullmatch(text) and math.isfinite(float(text)) else math.nan


def read_numbers(texts: Sequence[str]) -> tuple[list[float], str | None, str | None]:
    """Each text's number or NaN, an example of a decimal comma, and an example that could be read in two ways."""
    values = list(map(_value, texts))
    others = {position: _tidy(texts[position]) for position, value in enumerate(values) if math.isnan(value)}
    commas = [text for text in others.values() if _DECIMAL_COMMA.fullmatch(text)]
    groups = [text for text in others.values() if _COMMA_GROUPS.fullmatch(text)]
    decimal = next((text for text in commas if not _COMMA_GROUPS.fullmatch(text)), None)
    grouping = next((text for text in groups if not _DECIMAL_COMMA.fullmatch(text)), None)
    for position, text in others.items():
        if decimal and _DECIMAL_COMMA.fullmatch(text):
            text = text.replace(".", "").replace(",", ".")
        elif grouping and _COMMA_GROUPS.fullmatch(text):
            text = text.replace(",", "")
        values[position] = _value(text)
    if decimal:
        return values, decimal, grouping or next(filter(_DOT_GROUPS.fullmatch, texts), None)
    return values, None, groups[0] if groups and not grouping else None


def number_text(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(float(value))
