"""The embedded provider: one collection, ranked in each of the chosen ways of matching."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from statistics import fmean

from corpus_builder.language import content_words
from corpus_builder.providers.base import Context, Hit, Limits, Outcome, Provider, Reply
from corpus_builder.providers.index_table import IndexRow
from corpus_builder.providers.tidying import tidy, tidy_score
from corpus_builder.providers.vector_index import VectorIndex
from corpus_builder.providers.word_index import WordIndex
from corpus_builder.settings.search import Match

_COMBINED_DEPTH = 100  # results of each way that are combined; as many more for each further hundred asked for
_REMEMBERED = 30_000  # pictures
_WEIGHTS = {Match.WORDS: 1, Match.MEANING: 2, Match.PICTURES: 2}  # scores of words spread twice as wide


class EmbeddedIndex(Provider):
    """Searches the user's own collection.

    With several ways of matching, a picture's score is a weighted mean of its scores."""

    matches = tuple(Match)
    limits = Limits()

    def __init__(self, context: Context, collection: Path, folders: Mapping[Match, Path]) -> None:
        super().__init__(context)
        self._collection, self._weights = collection, [_WEIGHTS[match] for match in folders]
        self._ways = [
            WordIndex(folder, context.language)
            if match is Match.WORDS
            else VectorIndex(folder, context.embedders[match], context.settings.probes)
            for match, folder in folders.items()
        ]
        self._described = lru_cache(_REMEMBERED)(self._describe)

    def queries(self, text: str) -> list[str]:
        if not self.context.embedders:
            text = " ".join(dict.fromkeys(content_words(text, self.context.language)))
        return [text] if text else []

    def search(self, query: str, start: int, wanted: int) -> Reply:
        end = start + wanted
        if len(self._ways) == 1:
            found = self._ways[0].ranked(query, start, end + 1)
        else:
            found = self._combined(query, _COMBINED_DEPTH * (end // _COMBINED_DEPTH + 1))[start:]
        hits = tuple(Hit(*self._described(row), tidy_score(score)) for row, score in found[:wanted])
        return Reply(Outcome.RESULTS if hits else Outcome.EMPTY, hits, end if len(found) > wanted else None)

    def _combined(self, query: str, depth: int) -> list[tuple[IndexRow, float]]:
        """A picture beyond a way's last result gets that result's score, and 0 if the way has no more."""
        rankings = [way.ranked(query, 0, depth) for way in self._ways]
        rows = {row.image: row for ranking in rankings for row, _ in ranking}
        scores = [
            ({row.image: score for row, score in ranking}, ranking[-1][1] if len(ranking) == depth else 0)
            for ranking in rankings
        ]
        found = [
            (row, fmean([own.get(image, rest) for own, rest in scores], self._weights)) for image, row in rows.items()
        ]
        return sorted(found, key=lambda pair: -pair[1])

    def _describe(self, row: IndexRow) -> tuple[str, str | None, str | None, str | None, str | None, str | None]:
        """The fields of a picture's hits, up to the score."""
        hit = tidy(Hit(row.url or row.path, row.page_url, row.title or row.caption, row.licence, row.author))
        return hit.url, hit.page_url, hit.title, hit.licence, hit.author, row.file(self._collection)
