"""The [crawl] table of `corpus.toml`."""

from corpus_builder.settings.base import Section


class CrawlSettings(Section):
    """How many candidates to gather, and how to download them."""
