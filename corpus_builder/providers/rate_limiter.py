"""Keeping to a web provider's limits, and knowing when to give up."""

import hashlib
import json
import threading
import time
from dataclasses import replace
from pathlib import Path

from annotation.errors import ToolkitError, UnfinishedError
from annotation.files.atomic import atomic_file
from annotation.wording import count
from corpus_builder.providers.base import Limits, Outcome, Provider, Reply

BACKOFF_SECONDS = 2.0  # after a failure that names no time; it doubles with each in a row
LONGEST_WAIT_SECONDS = 15 * 60  # a provider that wants more ends the run
DAY_SECONDS = 24 * 3600
_RATE_LIMITED_IN_A_ROW = 6
_SLOW_SECONDS = 1.0


def duration(seconds: float) -> str:
    """A rough length of time, in words."""
    units = ((DAY_SECONDS, "day"), (3600, "hour"), (60, "minute"))
    size, unit = next((each for each in units if seconds >= 2 * each[0]), (1, "second"))
    return count(round(seconds / size), unit)


class RateLimiter:
    """Paces all requests to one web provider, from any number of threads."""

    def __init__(self, name: str, provider: Provider, limits: Limits, root: Path) -> None:
        self._name, self._provider, self._limits, self._root = name, provider, limits, root
        self._slots = threading.Semaphore(limits.concurrency)
        self._changed = threading.Condition()
        self._next_turn = self._held_until = 0.0
        self._failures = self._rate_limits = 0
        self._stopped: str | None = None

    def search(self, query: str, start: int, wanted: int) -> Reply:
        """One page, asked for again for as long as the provider only wants us to wait."""
        with self._slots:
            while True:
                began = self._take_turn()
                reply = self._ask(query, start, wanted)
                with self._changed:
                    self._learn(reply, began)
                if reply.outcome is not Outcome.RATE_LIMITED:
                    return reply

    def close(self) -> None:
        """Send nothing more, and wake every thread that waits."""
        with self._changed:
            self._stopped = self._stopped or "the search was stopped. Run the same command again to continue."
            self._changed.notify_all()

    def _take_turn(self) -> float:
        with self._changed:
            while not self._stopped and (wait := max(self._next_turn, self._held_until) - time.monotonic()) > 0:
                self._changed.wait(wait)
            if self._stopped:
                raise UnfinishedError(self._stopped)
            if self._limits.per_day:
                self._spend_quota(self._limits.per_day)
            now = time.monotonic()
            self._next_turn = now + (60 / self._limits.per_minute if self._limits.per_minute else 0)
            return now

    def _spend_quota(self, quota: int) -> None:
        """The count is kept in a file, so that it holds across runs."""
        file, now = self._root / "quota" / f"{self._name}.json", time.time()
        try:
            since, used = map(float, json.loads(file.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            since, used = now, 0
        if not 0 <= now - since < DAY_SECONDS:
            since, used = now, 0
        if used >= quota:
            wait = duration(since + DAY_SECONDS - now)
            self._stop(f"has had its {count(quota, 'request')} for the day. {self._provider.advice}", f"in {wait}")
        with atomic_file(file, durable=False) as partial:
            partial.write_text(json.dumps([since, used + 1]), encoding="utf-8")

    def _ask(self, query: str, start: int, wanted: int) -> Reply:
        try:
            reply = self._provider.search(query, start, wanted)
        except ToolkitError:
            raise
        except Exception as error:  # a plug-in's fault must not end the crawl in a traceback, or pass for "empty"
            reply = Reply(Outcome.UNRECOGNISED, detail=f"the adapter raised {type(error).__name__}")
        if reply.outcome in (Outcome.BLOCKED, Outcome.UNRECOGNISED) and reply.body:
            return replace(reply, detail=f"{reply.detail[:300]}; the answer is saved as {self._save(reply.body)}")
        return reply

    def _save(self, body: bytes) -> Path:
        # As .txt, so that opening it runs none of its scripts.
        file = self._root / "unrecognised" / f"{self._name}-{hashlib.sha256(body).hexdigest()[:12]}.txt"
        with atomic_file(file, durable=False) as partial:
            partial.write_bytes(body)
        return file

    def _learn(self, reply: Reply, began: float) -> None:
        now, pause = time.monotonic(), 0.0
        if reply.outcome.answered:
            self._failures = self._rate_limits = 0
        elif reply.outcome is Outcome.RATE_LIMITED:
            # Requests that were under way together meet the same limit, and count once.
            self._rate_limits += began >= self._held_until
            pause = BACKOFF_SECONDS * 2 ** (self._rate_limits - 1) if reply.retry_after is None else reply.retry_after
            if pause > LONGEST_WAIT_SECONDS:
                self._stop(f"wants no more requests for now ({reply.detail}).", f"in {duration(pause)}")
            if self._rate_limits >= _RATE_LIMITED_IN_A_ROW:
                self._stop(f"answered {self._rate_limits} times in a row that we must wait ({reply.detail}).", "later")
        else:
            self._failures += 1
            pause = min(BACKOFF_SECONDS * 2 ** (self._failures - 1), LONGEST_WAIT_SECONDS)
            if self._failures >= self._provider.context.settings.max_failures:
                last = f"The last was {reply.outcome.value}: {reply.detail}."
                often = f" {self._failures} times in a row" if self._failures > 1 else ""
                self._stop(f"gave no usable answer{often}. {last}", "once that is mended")
        if now - began > _SLOW_SECONDS:
            pause = max(pause, self._limits.pause_after_slow)
        if pause:
            self._held_until = max(self._held_until, now + pause)

    def _stop(self, cause: str, when: str) -> None:
        advice = f"Nothing is lost: run the same command again {when}."
        self._stopped = self._stopped or f"{self._name} {cause.strip()} {advice}"
        self._changed.notify_all()
        raise UnfinishedError(self._stopped)
