"""How one sentence gets its candidates.

It takes as many results as it lacks pictures, waits until all of that wave have an outcome, has them judged, and
repeats. Its rows thus follow from the ranking and the outcomes alone, and never from the order of their arrival.
"""

import time
from dataclasses import dataclass

from corpus_builder.crawl.waiting import SearchRequest
from corpus_builder.download.addresses import normalise
from corpus_builder.filters.applying import CandidateFilter, SentenceCounts
from corpus_builder.pictures.locations import Local, locate
from corpus_builder.providers.searcher import Step
from corpus_builder.records import SentenceStatus
from corpus_builder.settings.crawl import CrawlSettings
from corpus_builder.workspace import Workspace, candidates, crawling
from corpus_builder.workspace.candidates import Result
from corpus_builder.workspace.crawling import Search, Sentence
from corpus_builder.workspace.own_candidates import own_filtering

# What a sentence waits for: a search, locations (with whether each failed in an earlier run), or nothing more.
Need = SearchRequest | dict[str, bool] | None


@dataclass(frozen=True)
class CandidateFinder:
    """Searches, downloads and filters until a sentence has enough pictures.

    Every method belongs inside a transaction, and leaves a state from which a killed run can go on."""

    workspace: Workspace
    settings: CrawlSettings
    candidate_filter: CandidateFilter
    ranking: str
    run: int
    complete_runs: int

    @property
    def given_up(self) -> int:
        """URLs that have been failing since this many runs were complete hold nothing back."""
        return self.complete_runs + 1 - self.settings.retry_runs

    def is_due(self, sentence: Sentence) -> bool:
        """Whether a sentence with something to try again has not had its turn in this run."""
        search = crawling.get_search(self.workspace, sentence.sentence_id)
        visited = sentence.status == SentenceStatus.PENDING or (search is not None and search.run == self.run)
        return not (visited or candidates.is_handed_out(self.workspace, sentence.sentence_id) or self._is_own(sentence))

    def _is_own(self, sentence: Sentence) -> bool:
        return own_filtering(self.workspace, sentence.sentence_id) is not None

    def begin(self, sentence: Sentence) -> Need:
        if sentence.status == SentenceStatus.PENDING and crawling.is_untouched(self.workspace, sentence.sentence_id):
            return SearchRequest(sentence, None, self.candidate_filter.no_candidates.missing)
        if candidates.is_handed_out(self.workspace, sentence.sentence_id):
            crawling.set_status(self.workspace, sentence.position, SentenceStatus.READY)
            return None
        if self._is_own(sentence):
            self._conclude(sentence, self.candidate_filter.decide(sentence.sentence_id), found=True)
            return None
        if sentence.status != SentenceStatus.PENDING:
            crawling.set_status(self.workspace, sentence.position, SentenceStatus.PENDING)
        stored = crawling.get_search(self.workspace, sentence.sentence_id)
        search = stored if stored and stored.ranking == self.ranking else Search(self.ranking)
        if candidates.needs_recheck(self.workspace, sentence.sentence_id):
            self._rewind(sentence, search, same_ranking=search is stored)
        return self._advance(sentence, search)

    def searched(self, sentence: Sentence, step: Step) -> Need:
        untouched = crawling.is_untouched(self.workspace, sentence.sentence_id)
        search = Search(self.ranking) if untouched else self._search(sentence)
        search.cursor, search.run = step.cursor, self.run
        if not step.outcome.answered:
            crawling.put_search(self.workspace, sentence.sentence_id, search)
            crawling.set_status(self.workspace, sentence.position, SentenceStatus.RETRY, step.outcome.value)
            return None
        search.exhausted, search.searched_at = step.cursor is None, time.time()
        for hit in step.hits:
            about = hit.page_url, hit.title, hit.licence, hit.author, hit.score
            search.spare.append(Result(hit.url, hit.file or normalise(hit.url), step.provider, step.query, *about))
        return self._advance(sentence, search, untouched=untouched)

    def downloaded(self, sentence: Sentence) -> Need:
        return self._settle_wave(sentence) or self._advance(sentence, self._search(sentence))

    def _search(self, sentence: Sentence) -> Search:
        return crawling.get_search(self.workspace, sentence.sentence_id) or Search(self.ranking)

    def _rewind(self, sentence: Sentence, search: Search, *, same_ranking: bool) -> None:
        """Go back to the first wave. If a failure has healed, the results that stood in for it are spare again."""
        results = candidates.take_back_candidates(self.workspace, sentence.sentence_id)
        if not same_ranking:  # an index that has moved will say where its files are now
            results = [result for result in results if not _is_missing_file(result.location)]
        search.spare[:0] = results
        search.seen -= len(results)

    def _advance(self, sentence: Sentence, search: Search, *, untouched: bool = False) -> Need:
        search.run = self.run
        need = self._next_need(sentence, search, untouched=untouched)
        crawling.put_search(self.workspace, sentence.sentence_id, search)
        return need

    def _next_need(self, sentence: Sentence, search: Search, *, untouched: bool) -> Need:
        sentence_id = sentence.sentence_id
        counts = self.candidate_filter.no_candidates if untouched else self.candidate_filter.decide(sentence_id)
        present = [] if untouched else candidates.locations_of(self.workspace, sentence_id)
        while True:
            if counts.pending and not counts.handed_out:
                if unknown := self._settle_wave(sentence):
                    return unknown
                counts = self.candidate_filter.decide(sentence_id)
            elif (wanted := self._wanted(counts, len(present), search)) <= 0 or (search.exhausted and not search.spare):
                self._conclude(sentence, counts, found=bool(present))
                return None
            elif not search.spare:
                return SearchRequest(sentence, search.cursor, wanted)
            else:
                wave = _take_wave(search, wanted, {name for pair in present for name in pair})
                counts = self._add_wave(sentence_id, len(present) + 1, wave, untouched=untouched and not present)
                present += [(result.url, result.location or result.url) for result in wave]

    def _add_wave(self, sentence_id: str, first_rank: int, wave: list[Result], *, untouched: bool) -> SentenceCounts:
        """A wave whose pictures are all stored need not wait. As a sentence's first, it seldom needs deciding."""
        overruled = not untouched and candidates.has_overrules(self.workspace, sentence_id)
        judged = [] if overruled else self.candidate_filter.stored.judged(wave)
        candidates.add_candidates(self.workspace, sentence_id, first_rank, wave, judged)
        if untouched and judged and (counts := self.candidate_filter.without_rivals(judged)):
            return counts
        return self.candidate_filter.decide(sentence_id)

    def _wanted(self, counts: SentenceCounts, present: int, search: Search) -> int:
        first_wave = max(self.settings.top, counts.missing)
        if self.settings.refill:
            return min(counts.missing, max(self.settings.depth, first_wave) - search.seen)
        return min(counts.missing, first_wave - present)

    def _settle_wave(self, sentence: Sentence) -> dict[str, bool]:
        """Give the pending candidates their outcomes if all are known, or else return those that are not."""
        wave = candidates.pending_downloads(self.workspace, sentence.sentence_id, self.run)
        unknown = {one.location: bool(one.tried) for one in wave if not one.known}
        if not unknown:
            candidates.copy_outcomes(self.workspace, sentence.sentence_id, wave)
        return unknown

    def _conclude(self, sentence: Sentence, counts: SentenceCounts, *, found: bool) -> None:
        if counts.handed_out or counts.kept >= self.settings.top:
            status, reason = SentenceStatus.READY, None
        elif crawling.has_fresh_retries(self.workspace, sentence.sentence_id, self.given_up):
            status, reason = SentenceStatus.RETRY, "download_failed"
        elif counts.kept >= self.settings.min_candidates:
            status, reason = SentenceStatus.READY, None
        else:
            status, reason = SentenceStatus.TOO_FEW if found else SentenceStatus.NO_RESULTS, None
        crawling.set_status(self.workspace, sentence.position, status, reason)


def _is_missing_file(location: str | None) -> bool:
    return location is not None and isinstance(file := locate(location), Local) and not file.exists()


def _take_wave(search: Search, wanted: int, taken: set[str]) -> list[Result]:
    """The next results that the sentence does not have yet. Relaxed queries repeat those of stricter ones."""
    wave: list[Result] = []
    while search.spare and len(wave) < wanted:
        result = search.spare.pop(0)
        search.seen += 1
        if result.url not in taken and result.location not in taken:
            taken.update((result.url, result.location or result.url))
            wave.append(result)
    return wave
