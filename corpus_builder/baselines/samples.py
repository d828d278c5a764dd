"""The records that the baselines pass around."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Sample:
    """One item of a corpus. What its source does not give is empty."""

    id: str = ""
    sentence: str = ""
    headline: str = ""
    image_sha256: str = ""
    match_score: float | None = None


@dataclass(frozen=True, slots=True)
class Prediction:
    """A system's headline for one sample."""

    id: str
    text: str
    image_attention: float | None = None  # the image's mean share of the modality weights, from 0 to 1
