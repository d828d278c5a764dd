"""The loop that joins searches, downloads and sentences. It is the crawl's only writer of the database."""

import itertools
import time
from collections import Counter, deque
from collections.abc import Iterator

from annotation.errors import UnfinishedError
from corpus_builder.crawl.finding import CandidateFinder, Need
from corpus_builder.crawl.waiting import PendingDownloads, Searches, SearchRequest
from corpus_builder.download.client import proxy_hint
from corpus_builder.download.downloader import Downloader, Finished
from corpus_builder.pictures.locations import is_url
from corpus_builder.progress import Progress
from corpus_builder.providers.searcher import Step
from corpus_builder.records import SentenceStatus
from corpus_builder.workspace import crawling
from corpus_builder.workspace.crawling import Sentence
from corpus_builder.workspace.images import add_image

LOOK_AHEAD = 250_000  # sentences that may wait for slow hosts while later ones go on
OUTAGE_URLS = 200
OUTAGE_SECONDS = 30.0
# Results gather between transactions, which lets other writers in. With much in hand, larger batches cost less.
_GATHER_SECONDS, _BUSY_GATHER_SECONDS, _BUSY_SENTENCES = 0.02, 0.1, 10
_TRANSACTION_SECONDS = 0.1


class Coordinator:
    def __init__(
        self,
        finder: CandidateFinder,
        searches: Searches,
        downloader: Downloader,
        pending: PendingDownloads,
        progress: Progress,
    ) -> None:
        self.downloaded = 0
        self._workspace = finder.workspace
        self._finder = finder
        self._searches = searches
        self._downloader = downloader
        self._pending = pending
        self._progress = progress
        self._woken: deque[int] = deque()
        self._to_begin: Iterator[Sentence | None] | None = None
        self._search_error: Exception | None = None
        self._failures: Counter[str] = Counter()  # of new URLs, since a host last answered
        self._failing_since = 0.0
        self._noted: set[str] = set()

    def work(self) -> None:
        """Finish every open sentence. If the provider stops the run, the downloads in hand are finished first."""
        self._to_begin = self._open_sentences()
        while self._to_begin or self._woken or self._pending.sentences or self._searches.unanswered:
            busy = self._pending.sentences > _BUSY_SENTENCES and not (self._woken or self._can_begin())
            finished = self._downloader.collect(_BUSY_GATHER_SECONDS if busy else _GATHER_SECONDS)
            answers = self._searches.collect()
            if finished or answers or self._woken or self._can_begin() or self._downloader.new_pauses:
                with self._workspace.transaction():
                    self._record(finished)
                    for sentence, answer in answers:
                        self._take_answer(sentence, answer)
                    self._move_sentences(time.monotonic() + _TRANSACTION_SECONDS)
                self._searches.start()
            self._stop_if_all_fails()
        if self._search_error:
            raise self._search_error

    def _open_sentences(self) -> Iterator[Sentence | None]:
        """New work first, then what failed before. None stands for a sentence that is passed over."""
        workspace = self._workspace
        for position in crawling.positions_with_status(workspace, SentenceStatus.PENDING):
            yield crawling.get_sentence(workspace, position)
        again = (
            crawling.positions_with_status(workspace, SentenceStatus.RETRY),
            crawling.positions_to_recheck(workspace),
        )
        for position in itertools.chain(*again):
            sentence = crawling.get_sentence(workspace, position)
            yield sentence if self._finder.is_due(sentence) else None

    def _can_begin(self) -> bool:
        room = self._searches.hungry and self._downloader.hungry and self._pending.sentences < LOOK_AHEAD
        return room and self._to_begin is not None

    def _move_sentences(self, until: float) -> None:
        """Take at least one step, and more until the time is up."""
        while self._woken or self._can_begin():
            if self._woken:
                sentence = crawling.get_sentence(self._workspace, self._woken.popleft())
                self._provide(sentence, self._finder.downloaded(sentence))
            else:
                self._begin_next()
            if time.monotonic() > until:
                return

    def _begin_next(self) -> None:
        assert self._to_begin is not None
        try:
            sentence = next(self._to_begin)
        except StopIteration:
            self._to_begin = None
            return
        if sentence is not None:
            self._provide(sentence, self._finder.begin(sentence))

    def _take_answer(self, sentence: Sentence, answer: Step | Exception) -> None:
        if isinstance(answer, Step):
            if not answer.outcome.answered:
                self._note_once(
                    answer.outcome.value, f"A search of {answer.provider} is left for later: {answer.detail}"
                )
            self._provide(sentence, self._finder.searched(sentence, answer))
        elif isinstance(answer, UnfinishedError):
            self._search_error, self._to_begin = self._search_error or answer, None
        else:
            raise answer

    def _provide(self, sentence: Sentence, need: Need) -> None:
        if need is None:
            self._progress.advance()
        elif not isinstance(need, SearchRequest):
            if any(map(is_url, need)):
                self._ask_for_contact()
            self._pending.wait(sentence.position, need)
        elif self._search_error is None:
            if self._searches.remote:
                self._ask_for_contact()
            self._searches.ask(need)
        self._downloader.keep_busy()

    def _ask_for_contact(self) -> None:
        if not self._finder.settings.contact:
            self._note_once("contact", "Set contact under [crawl] in corpus.toml: some hosts refuse a crawler without.")

    def _note_once(self, topic: str, message: str) -> None:
        if topic not in self._noted:
            self._noted.add(topic)
            self._progress.note(message)

    def _record(self, finished: list[Finished]) -> None:
        for download in finished:
            reply = download.reply
            if reply.image:
                add_image(self._workspace, reply.image)
                self.downloaded += 1
            crawling.record_download(
                self._workspace,
                download.location,
                sha256=reply.image.sha256 if reply.image else None,
                reason=reply.reason,
                temporary=reply.temporary,
                attempts=download.attempts,
                run=self._finder.run,
                complete_runs=self._finder.complete_runs,
            )
            self._watch_for_outage(download)
        self._woken += self._pending.arrive(download.location for download in finished)
        if self._downloader.new_pauses:
            crawling.save_pauses(self._workspace, self._downloader.new_pauses)
            self._downloader.new_pauses.clear()

    def _watch_for_outage(self, download: Finished) -> None:
        if not is_url(download.location):
            return
        if not download.reply.temporary:
            self._failures.clear()
        elif not download.failed_before:
            if not self._failures:
                self._failing_since = time.monotonic()
            self._failures[download.reply.reason or ""] += 1

    def _stop_if_all_fails(self) -> None:
        count = self._failures.total()
        if count >= OUTAGE_URLS and time.monotonic() - self._failing_since > OUTAGE_SECONDS:
            if hint := proxy_hint(self._finder.settings):
                self._progress.note(hint)
            raise UnfinishedError(
                f"the last {count:,} downloads all failed, mostly with {self._failures.most_common(1)[0][0]}, so the "
                "crawl has stopped. Nothing is marked dead. Check the network, and run the same command again later."
            )
