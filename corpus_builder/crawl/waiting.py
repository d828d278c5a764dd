"""What sentences wait for: downloads, and searches."""

import queue
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from corpus_builder.download.addresses import host_of
from corpus_builder.download.downloader import Downloader
from corpus_builder.providers.plan import SearchPlan
from corpus_builder.providers.searcher import Step
from corpus_builder.workspace.crawling import Sentence
from corpus_builder.workspace.scratch import Scratch

_HOST_QUEUE = 256  # what the downloader holds in memory for one host; the rest waits on disk
_INDEX_BACKLOG = 512
_INDEX_THREADS = 8  # the index searches outside the interpreter's lock


class PendingDownloads:
    """Sentences that wait for downloads. Each location is fetched once, however many of them wait for it."""

    def __init__(self, downloader: Downloader, per_host: int) -> None:
        self.sentences = 0
        self._downloader = downloader
        self._limit = max(_HOST_QUEUE, 4 * per_host)
        self._queued: Counter[str] = Counter()
        self._overflowing: set[str] = set()
        self._scratch = Scratch()

    def wait(self, position: int, locations: dict[str, bool]) -> None:
        """`locations` says of each whether it failed in an earlier run."""
        self.sentences += 1
        for location in self._scratch.wait(position, list(locations)):
            host = host_of(location)
            if self._queued[host] < self._limit:
                self._start(host, location, locations[location])
            else:
                self._overflowing.add(host)
                self._scratch.hold(host, position, location, locations[location])

    def arrive(self, locations: Iterable[str]) -> list[int]:
        """The positions of the sentences whose wait these locations end."""
        woken: list[int] = []
        freed: Counter[str] = Counter()
        for location in locations:
            woken += self._scratch.arrive(location)
            freed[host_of(location)] += 1
        self._queued -= freed
        self.sentences -= len(woken)
        for host in self._overflowing.intersection(freed):
            released = self._scratch.release(host, freed[host])
            for location, failed_before in released:
                self._start(host, location, failed_before)
            if len(released) < freed[host]:
                self._overflowing.remove(host)
        return woken

    def close(self) -> None:
        self._scratch.close()

    def _start(self, host: str, location: str, failed_before: bool) -> None:
        self._queued[host] += 1
        self._downloader.add(location, failed_before=failed_before)


@dataclass(frozen=True)
class SearchRequest:
    sentence: Sentence
    cursor: str | None
    wanted: int


class Searches:
    """Searches, in threads beside the caller's. No worker searches, so a provider's limits hold for a cluster.

    An index is given its requests together, and gives its answers together. Searching while the caller writes would
    pass the interpreter's lock to and fro at every statement, which costs more than it gains.
    """

    def __init__(self, plan: SearchPlan, cores: int) -> None:
        self.unanswered = 0
        self.remote = not plan.portable
        self._searcher = plan.open()
        self._backlog = 2 * plan.concurrency if self.remote else _INDEX_BACKLOG
        self._requests: queue.SimpleQueue[SearchRequest | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[tuple[Sentence, Step | Exception]] = queue.SimpleQueue()
        self._asked: list[SearchRequest] = []
        self._closed = False
        threads = plan.concurrency if self.remote else min(cores, _INDEX_THREADS)
        self._threads = [threading.Thread(target=self._work, name="search", daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    @property
    def hungry(self) -> bool:
        return self.unanswered < self._backlog

    def ask(self, request: SearchRequest) -> None:
        self.unanswered += 1
        self._asked.append(request)

    def start(self) -> None:
        """Begin the searches that have been asked for."""
        for request in self._asked:
            self._requests.put(request)
        self._asked.clear()

    def collect(self) -> list[tuple[Sentence, Step | Exception]]:
        ready = self._answers.qsize()
        answers = [self._answers.get() for _ in range(ready)] if self.remote or ready == self.unanswered else []
        self.unanswered -= len(answers)
        return answers

    def close(self) -> None:
        self._closed = True
        for _ in self._threads:
            self._requests.put(None)
        self._searcher.close()
        for thread in self._threads:
            thread.join(1)  # native code must not be running when the interpreter ends

    def _work(self) -> None:
        for request in iter(self._requests.get, None):
            if self._closed:
                return
            sentence = request.sentence
            answer: Step | Exception
            try:
                answer = self._searcher.next_hits(
                    sentence.text, request.cursor, wanted=request.wanted, image_urls=sentence.image_urls
                )
            except Exception as error:
                answer = error
            self._answers.put((sentence, answer))
