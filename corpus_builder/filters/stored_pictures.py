"""A crawl's memory of how stored pictures are judged. An index gives the same pictures for many sentences."""

from collections.abc import Iterable
from functools import lru_cache

from corpus_builder.filters.decision import decide
from corpus_builder.filters.rules import refusal
from corpus_builder.settings.filters import FilterSettings
from corpus_builder.workspace import Workspace, candidates
from corpus_builder.workspace.candidates import JudgedPicture, Result

_REMEMBERED = 40_000


class _UnknownError(Exception):
    """A picture has no verdict yet. Unlike a returned value, this is not remembered."""


class StoredPictures:
    """The verdict that each stored picture gets on its own, whatever the sentence. Use it inside a transaction.

    The evidence for it changes only between the rounds of a crawl, or by another command. Both end what is remembered.
    """

    def __init__(self, workspace: Workspace, settings: FilterSettings, *, enabled: bool) -> None:
        self._workspace, self._settings, self._enabled = workspace, settings, enabled
        self._judged = lru_cache(_REMEMBERED)(self._judge)
        self._outside_changes: int | None = None

    def judged(self, results: Iterable[Result]) -> list[JudgedPicture]:
        """One for each result, or none at all if any of them has no verdict yet."""
        if (changes := candidates.outside_changes(self._workspace)) != self._outside_changes:
            self._outside_changes = changes
            self.forget()
        try:
            return [self._judged(result.url, result.location) for result in results]
        except _UnknownError:
            return []

    def forget(self) -> None:
        self._judged.cache_clear()

    def _judge(self, url: str, location: str | None) -> JudgedPicture:
        if refusal(
            url, self._settings, ads=self._enabled
        ):  # it is dropped unseen, as it would be if it were not stored
            raise _UnknownError
        candidate = candidates.stored_candidate(self._workspace, url, location, self._settings.model)
        picture = candidate.picture if candidate else None
        if not (candidate and picture) or (self._enabled and picture.measurements is None):
            raise _UnknownError
        [verdict] = decide([candidate], self._settings, top=1, enabled=self._enabled, explain=False).verdicts
        return JudgedPicture(picture.sha256, int(picture.phash, 16), verdict.status, verdict.reason)
