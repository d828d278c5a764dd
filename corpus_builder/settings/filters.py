"""The [filters] table of `corpus.toml`."""

from corpus_builder.settings.base import Section


class FilterSettings(Section):
    """Which pictures are dropped."""
