"""What every image search back end has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar

from corpus_builder.providers.embedder import Embedder
from corpus_builder.settings.search import Match, SearchSettings

WEAK_SCORE = 0.4  # below it, a match is seldom more than chance


class Outcome(StrEnum):
    """How one request ended. Only the first two say anything about the sentence."""

    RESULTS = "results"
    EMPTY = "empty"  # the provider says so itself; a page without results is not enough
    RATE_LIMITED = "rate_limited"  # the provider asks us to come back later
    BLOCKED = "blocked"  # refused, challenged, or out of reach
    UNRECOGNISED = "unrecognised"

    @property
    def answered(self) -> bool:
        return self in (Outcome.RESULTS, Outcome.EMPTY)


@dataclass(frozen=True, slots=True)
class Hit:
    """One search result."""

    url: str  # for a local file, its path as the index gives it
    page_url: str | None = None
    title: str | None = None
    licence: str | None = None
    author: str | None = None
    file: str | None = None  # the absolute path of a local file; removed from the hits of all but the index
    score: float | None = None  # 0 for what is unrelated to the sentence, and about 1 for a perfect match


@dataclass(frozen=True, slots=True)
class Reply:
    """The answer to one request."""

    outcome: Outcome
    hits: tuple[Hit, ...] = ()
    following: int | None = None  # the `start` of the next page, or None after the last
    detail: str = ""  # for the user: what went wrong
    retry_after: float | None = None  # seconds before the provider may be asked again
    body: bytes = b""  # what was received, if it was not understood


@dataclass(frozen=True, slots=True)
class Limits:
    """What a provider allows. The toolkit keeps to these, so an adapter never sleeps."""

    per_minute: float | None = None
    per_day: int | None = None
    concurrency: int = 1
    pause_after_slow: float = 0  # seconds to wait after a request that took over a second


@dataclass(frozen=True, slots=True)
class Context:
    """What a provider is made from.

    `embedders` has the models of `meaning` and `pictures`, if the user chose those ways of matching. For a vector
    database, `embedders["pictures"].vectors([query])` gives unit vectors, and its `score(cosine)` a hit's score.
    """

    settings: SearchSettings
    language: str
    user_agent: str
    embedders: Mapping[Match, Embedder] = field(default_factory=dict)


class Provider(ABC):
    """An image search back end. Register a subclass under the entry-point group `corpus_builder.providers`.

    `terms` says why the user must confirm a permission before any request, if the provider's terms require one.
    `matches` has the values of `--match` that it serves itself, and `context.settings.match` the user's choice. If
    `meaning` is not among them, the toolkit scores the titles. `advice` is told to the user with the time estimate:
    how to go faster, or what it costs. An exception from `search` counts as an unrecognised answer.
    """

    terms: ClassVar[str | None] = None
    matches: ClassVar[tuple[str, ...]] = (Match.WORDS,)
    limits: Limits = Limits(per_minute=60)
    advice: str = ""

    def __init__(self, context: Context) -> None:
        """Check keys and settings here, raising `InputError`, but send nothing yet."""
        self.context = context

    def queries(self, text: str) -> list[str]:
        """The queries for a cleaned sentence, strictest first. The same text must always give the same list."""
        return [text]

    @abstractmethod
    def search(self, query: str, start: int, wanted: int) -> Reply:
        """Send one request. `start` is 0 or an earlier reply's `following`; a page may hold more than `wanted`."""

    def close(self) -> None:  # noqa: B027
        """Free connections and files."""
