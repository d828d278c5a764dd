"""The [search] table of `corpus.toml`."""

from pydantic import Field

from corpus_builder.settings.base import Section


class SearchSettings(Section):
    """Where candidates come from."""

    index: str | None = Field(
        None,
        min_length=1,
        description="A table of captions and images to search offline. A relative path counts from the workspace.",
    )
    provider: str | None = Field(
        None,
        min_length=1,
        description="commons (the default without an index), openverse, searxng, brave, yahoo, article, or a plug-in.",
    )
    endpoint: str | None = Field(
        None,
        description="The provider's address, if not its usual one. searxng has no usual one.",
    )
    permissions: list[str] = Field(
        [],
        description='Providers whose permission you hold for this use, such as ["brave"]. yahoo and brave need it.',
    )
    requests_per_minute: float | None = Field(
        None, gt=0, description="Replaces the provider's documented rate. Raise it only if your agreement allows."
    )
    requests_per_day: int | None = Field(
        None, ge=1, description="Replaces the provider's documented daily quota, or caps what a paid one may cost."
    )
    max_requests: int = Field(
        8, ge=1, le=100, description="The most web requests spent on one sentence, over all its queries and pages."
    )
    min_query_words: int = Field(
        2, ge=1, le=4, description="Where every word must match, queries are relaxed from four words down to this."
    )
    max_failures: int = Field(
        3, ge=1, le=100, description="Blocked or unrecognised answers in a row that stop the run."
    )
    engines: list[str] = Field(
        [], description='The searxng engines to ask, such as ["flickr"]. Empty asks all of its image engines.'
    )
