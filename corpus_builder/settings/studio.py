"""The [studio] table of `corpus.toml`."""

from corpus_builder.settings.base import Section


class StudioSettings(Section):
    """The Label Studio server."""
