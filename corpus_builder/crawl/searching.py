"""Running searches beside the downloads. They stay in the coordinator, so a provider's limits hold for a cluster."""

import queue
import threading
from dataclasses import dataclass

from corpus_builder.providers.plan import SearchPlan
from corpus_builder.providers.searcher import Step
from corpus_builder.workspace.crawl_queue import Sentence

_INDEX_BACKLOG = 64
_INDEX_THREADS = 8  # the index searches outside the interpreter's lock


@dataclass(frozen=True)
class Question:
    sentence: Sentence
    cursor: str | None
    wanted: int


class Searches:
    """Use it from one thread. Questions are answered by threads of its own."""

    def __init__(self, plan: SearchPlan, cores: int) -> None:
        self.unanswered = 0
        self.remote = not plan.portable
        self._searcher = plan.open()
        self._backlog = 2 * plan.concurrency if self.remote else _INDEX_BACKLOG
        self._questions: queue.SimpleQueue[Question | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[tuple[Sentence, Step | Exception]] = queue.SimpleQueue()
        self._closed = False
        threads = plan.concurrency if self.remote else min(cores, _INDEX_THREADS)
        self._threads = [threading.Thread(target=self._work, name="search", daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    @property
    def hungry(self) -> bool:
        return self.unanswered < self._backlog

    def ask(self, question: Question) -> None:
        self.unanswered += 1
        self._questions.put(question)

    def collect(self) -> list[tuple[Sentence, Step | Exception]]:
        answers = [self._answers.get() for _ in range(self._answers.qsize())]
        self.unanswered -= len(answers)
        return answers

    def close(self) -> None:
        self._closed = True
        for _ in self._threads:
            self._questions.put(None)
        self._searcher.close()
        for thread in self._threads:
            thread.join(1)  # native code must not be running when the interpreter ends

    def _work(self) -> None:
        for question in iter(self._questions.get, None):
            if self._closed:
                return
            sentence = question.sentence
            answer: Step | Exception
            try:
                answer = self._searcher.next_hits(
                    sentence.text, question.cursor, wanted=question.wanted, image_urls=sentence.image_urls
                )
            except Exception as error:
                answer = error
            self._answers.put((sentence, answer))
