"""Judging pictures with the image-text model."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from corpus_builder.filters.siglip import Siglip, Vectors

BATCH = 16


class Model(Siglip):
    def opinion(self, vector: Vectors, measured: Mapping[str, Any]) -> dict[str, float]:
        return {}


@lru_cache(maxsize=1)
def load_model(name: str) -> Model:
    return Model(name)
