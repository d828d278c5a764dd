"""Walking down a sentence's ranking: its own images, then each page of each query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from corpus_builder.providers.base import Hit, Outcome, Provider
from corpus_builder.providers.rate_limiter import RateLimiter
from corpus_builder.providers.tidying import tidy, tidy_score
from corpus_builder.settings.search import Match
from corpus_builder.sources.cleaning import clean_text

ARTICLE = "article"


@dataclass(frozen=True, slots=True)
class Step:
    """The next hits of a sentence, or why there are none."""

    outcome: Outcome
    hits: tuple[Hit, ...]
    provider: str
    query: str | None
    cursor: str | None  # where to go on; None after results or "empty" means that the ranking is exhausted
    detail: str = ""


class _Position(NamedTuple):
    query: int = 0
    start: int = 0
    requests: int = 0


class Searcher:
    """An open search. It keeps no state about sentences: that is all in the cursor. Threads may share it."""

    def __init__(
        self, name: str, ranking: str, provider: Provider | None, limiter: RateLimiter | None, *, refills: bool
    ) -> None:
        """Use `SearchPlan.open`. A cursor holds only for its own `ranking`.

        A provider without a limiter is the index, whose hits are tidy already.
        """
        self._name, self._ranking, self._provider, self._limiter, self._refills = (
            name,
            ranking,
            provider,
            limiter,
            refills,
        )

    def next_hits(
        self, sentence: str, cursor: str | None = None, *, wanted: int = 5, image_urls: Sequence[str] = ()
    ) -> Step:
        """The hits that follow `cursor`, waiting for the provider's limits as needed.

        Raises `UnfinishedError` when the provider cannot be asked any more in this run.
        """
        ranking, *numbers = (cursor or "").rsplit(" ", 3)
        resumed = ranking == self._ranking
        if image_urls and not resumed:
            following = self._cursor(_Position()) if self._provider and self._refills else None
            return Step(Outcome.RESULTS, tuple(map(Hit, image_urls)), ARTICLE, None, following)
        if self._provider is None:
            return Step(Outcome.EMPTY, (), ARTICLE, None, None)
        position = _Position(*map(int, numbers)) if resumed else _Position()
        return self._walk(self._provider, sentence, position, max(wanted, 1))

    def _walk(self, provider: Provider, sentence: str, at: _Position, wanted: int) -> Step:
        text, least = clean_text(sentence, provider.context.language), provider.context.settings.min_score
        queries = provider.queries(text)

        def is_open(position: _Position) -> bool:
            affordable = self._limiter is None or position.requests < provider.context.settings.max_requests
            return position.query < len(queries) and affordable

        query = None
        while is_open(at):
            query = queries[at.query]
            reply = (self._limiter or provider).search(query, at.start, wanted)
            if not reply.outcome.answered:
                return Step(reply.outcome, (), self._name, query, self._cursor(at), reply.detail)
            found = reply.hits if self._limiter is None else _by_meaning(provider, text, list(map(tidy, reply.hits)))
            hits = tuple(hit for hit in found if least is None or hit.score is None or hit.score >= least)
            too_weak = self._limiter is None and len(hits) < len(found)  # an index's scores only fall
            if reply.following is None or too_weak:
                at = _Position(at.query + 1, 0, at.requests + 1)
            else:
                at = _Position(at.query, reply.following, at.requests + 1)
            if hits:
                return Step(Outcome.RESULTS, hits, self._name, query, self._cursor(at) if is_open(at) else None)
        return Step(Outcome.EMPTY, (), self._name, query, None)

    def _cursor(self, position: _Position) -> str:
        return " ".join(map(str, (self._ranking, *position)))

    def close(self) -> None:
        """Stop searching. Threads that wait for their turn get an `UnfinishedError`."""
        if self._limiter:
            self._limiter.close()
        if self._provider:
            self._provider.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _by_meaning(provider: Provider, sentence: str, hits: list[Hit]) -> list[Hit]:
    """For a provider that cannot match meaning, a page ranked again by what its titles mean."""
    embedder = provider.context.embedders.get(Match.MEANING)
    if embedder is None or Match.MEANING in provider.matches or not hits:
        return hits
    query, *titles = embedder.vectors([sentence, *(hit.title or "" for hit in hits)])
    scored = [
        replace(hit, score=tidy_score(embedder.score(title @ query)) if hit.title else 0.0)
        for hit, title in zip(hits, titles, strict=True)
    ]
    return sorted(scored, key=lambda hit: -(hit.score or 0))
