"""The [search] table of `corpus.toml`."""

from corpus_builder.settings.base import Section


class SearchSettings(Section):
    """Where candidates come from."""
