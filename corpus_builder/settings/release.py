"""The [release] table of `corpus.toml`."""

from corpus_builder.settings.base import Section


class ReleaseSettings(Section):
    """Splits, licences and the dataset card."""
