"""What the rules know of a picture and of a candidate, and what a rule says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Evidence:
    """A downloaded picture."""

    sha256: str
    width: int
    height: int
    bytes: int
    phash: str
    measurements: Mapping[str, Any] | None = None
    opinion: Mapping[str, float] | None = None  # the model's probability for each kind of picture


@dataclass(frozen=True)
class Candidate:
    """A search result for a sentence."""

    rank: int
    url: str
    status: str = "pending"
    reason: str | None = None
    picture: Evidence | None = None
    overrule: bool | None = None  # whether the user said to keep it
    repeats: Mapping[str, int] = field(default_factory=dict)  # by host: the paths with these same bytes
    fit: float | None = None  # the model's score for the picture and the sentence


@dataclass(frozen=True)
class Check:
    """One rule applied to one picture. `reason` is the code that the picture is dropped with, if `failed`."""

    reason: str
    failed: bool
    measurement: str
    value: float | str
    setting: str | None = None  # under [filters]
    threshold: float | None = None

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, str) else f"{self.value:g}"
        limit = "" if self.threshold is None else f" = {self.threshold:g}"
        return f"{self.measurement} {value}" + (f" ({self.setting}{limit})" if self.setting else "")
