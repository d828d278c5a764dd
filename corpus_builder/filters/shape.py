"""The size rules: thumbnails and banners. They look at no pixel."""

from corpus_builder.filters.evidence import Check
from corpus_builder.settings.filters import FilterSettings


def shape_checks(width: int, height: int, settings: FilterSettings) -> list[Check]:
    longer = max(width, height)
    aspect = round(longer / min(width, height), 2)
    return [
        Check("thumbnail", longer < settings.min_size, "longer side", longer, "min_size", settings.min_size),
        Check("banner", aspect > settings.max_aspect, "aspect", aspect, "max_aspect", settings.max_aspect),
    ]
