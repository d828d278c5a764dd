"""Deciding which request goes out when. All limits are kept here, so they hold wherever the jobs run."""

import heapq
import itertools
import math
import queue
import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field

from corpus_builder.download.addresses import host_of
from corpus_builder.download.jobs import Job, JobResult
from corpus_builder.download.pools import Pool
from corpus_builder.download.robots import RobotsFile
from corpus_builder.pictures import wikimedia
from corpus_builder.pictures.locations import Location, is_url, locate
from corpus_builder.records import Failure
from corpus_builder.settings.crawl import CrawlSettings

_REMEMBERED_HOSTS = 5000
REST_SECONDS = 300  # for a host that is down
_RULES_SECONDS = 86400
_SUSPECT_STREAK = 10
_HOPELESS_STREAK = 100


@dataclass
class Download:
    """A URL or file on its way. `url` is where its redirects have led so far."""

    location: Location
    url: Location
    failed_before: bool
    attempts: int = 0
    redirects: int = 0
    seconds: float = 0.0  # that this attempt has used


@dataclass(eq=False)
class Host:
    """What is remembered of a host, and when it may be asked again. Times are those of `time.monotonic`."""

    settings: CrawlSettings
    bytes_a_second: float = math.inf
    queue: deque[Download] = field(default_factory=deque)
    active: int = 0
    due: float | None = None  # its turn in the downloader's schedule
    asking_for_rules: bool = False
    next_start: float = 0.0
    resting_until: float = 0.0  # until then its URLs are set aside without a request
    last_reason: str = Failure.CRAWL_DELAY
    _rules: dict[str, tuple[RobotsFile, float]] = field(default_factory=dict)  # by origin, with their expiry
    _crawl_delay: float = 0.0
    _bytes_paid_at: float = 0.0  # when what it has sent is within `bytes_a_second` again
    _rule_failures: int = 0
    _streak: int = 0  # new URLs that failed in a row
    _limiting_since: float | None = None

    def rules(self, origin: str, now: float) -> RobotsFile | None:
        rules, expiry = self._rules.get(origin, (None, 0.0))
        return rules if now < expiry else None

    def space(self, started: float, now: float) -> None:
        """Keep the delay after a request that began at `started`."""
        self.next_start = max(self.next_start, started + max(self.settings.host_delay, self._crawl_delay))
        if self._crawl_delay > max(self.settings.max_wait, self.settings.host_delay) and self.next_start > now:
            self.rest(self.next_start, Failure.CRAWL_DELAY)

    def count_bytes(self, received: int, started: float) -> None:
        """Keep to the rate on average: a request runs at full speed, and later ones wait for it."""
        self._bytes_paid_at = max(self._bytes_paid_at, started) + received / self.bytes_a_second
        self.next_start = max(self.next_start, self._bytes_paid_at)

    def give_back_turn(self, now: float) -> None:
        """A request was refused before anything was sent, so no delay is owed for it."""
        if self._limiting_since is None:
            self.next_start = min(self.next_start, now)

    def rest(self, until: float, reason: str) -> None:
        self.resting_until, self.last_reason = max(self.resting_until, until), reason

    def pause(self, seconds: float, reason: str, now: float) -> None:
        """Send nothing for a while. A run does not wait for a long pause, nor for a long series of short ones."""
        self.next_start = max(self.next_start, now + seconds)
        if self._limiting_since is None:
            self._limiting_since = now
        if self.next_start - self._limiting_since > self.settings.max_wait:
            self.rest(max(self.next_start, now + REST_SECONDS), reason)
            self._limiting_since = None

    def hear_rules(self, origin: str, reply: JobResult, now: float) -> None:
        """As RFC 9309 says, a robots.txt that is not there allows everything, and one that is unreachable nothing."""
        self.asking_for_rules = False
        if not reply.temporary:
            self._rules[origin] = RobotsFile(reply.content), now + _RULES_SECONDS
            self._crawl_delay, self._rule_failures = max(rules.delay for rules, _ in self._rules.values()), 0
            return
        self._rule_failures += 1
        if self._rule_failures < self.settings.tries:
            self.next_start = max(self.next_start, now + backoff(self.settings, self._rule_failures))
        else:
            self._rule_failures = 0
            self.rest(now + REST_SECONDS, reply.reason or "")

    def hear(self, download: Download, reply: JobResult, now: float) -> None:
        """Judge the host's health. URLs that are known to fail say nothing about it."""
        if not reply.temporary:
            self._streak, self._limiting_since = 0, None
        elif download.attempts == 1 and not download.failed_before:
            self._streak += 1
            if self._streak >= _HOPELESS_STREAK:
                self._streak = 0
                self.rest(now + REST_SECONDS, reply.reason or "")
            elif self._streak == _SUSPECT_STREAK:
                self._rules.clear()  # asking for robots.txt again shows whether the whole host is down


def backoff(settings: CrawlSettings, failures: int) -> float:
    return min(settings.retry_delay * 2.0 ** (failures - 1), settings.max_wait)


@dataclass(frozen=True)
class Finished:
    """A location's last reply in this run."""

    location: str
    reply: JobResult
    attempts: int
    failed_before: bool


class Downloader:
    """A queue for each host, so that a slow or limiting one holds up only its own URLs. Use it from one thread."""

    def __init__(self, settings: CrawlSettings, pool: Pool) -> None:
        self.new_pauses: dict[str, tuple[float, str]] = {}  # Unix time and reason by host, for the caller to take
        self._settings = settings
        self._pool = pool
        self._hosts: OrderedDict[str, Host] = OrderedDict()
        self._files = Host(settings)
        at_once = min(settings.per_host, wikimedia.DOWNLOADS_AT_ONCE)
        self._wikimedia = Host(settings.override(per_host=at_once), wikimedia.BYTES_A_SECOND)  # one for all its names
        self._due: list[tuple[float, int, Host]] = []
        self._retries: list[tuple[float, int, Download]] = []
        self._running: dict[int, tuple[Host, Download, Job]] = {}
        self._finished: list[Finished] = []
        self._numbers = itertools.count()

    @property
    def hungry(self) -> bool:
        """Whether URLs of further hosts could start now."""
        return len(self._running) < self._pool.capacity()

    def add(self, location: str, *, failed_before: bool = False) -> None:
        """Queue a location in its stored form, in which a URL is normalised."""
        located = locate(location)
        self._enqueue(Download(located, located, failed_before))

    def pause(self, host: str, until: float, reason: str) -> None:
        """Keep to a pause that a host asked for in an earlier run. `until` is Unix time."""
        self._host(host).pause(until - time.time(), reason, time.monotonic())

    def collect(self, seconds: float) -> list[Finished]:
        """Work for this long, and return what has finished since the last call."""
        ends_at = time.monotonic() + seconds
        self._pump()
        while (now := time.monotonic()) < ends_at:
            wake_at = min(ends_at, self._due[0][0]) if self._due and self.hungry else ends_at
            try:
                answer = self._pool.answers.get(timeout=max(wake_at - now, 0))
            except queue.Empty:
                pass
            else:
                self._receive(*answer)
            self._pump()
        finished, self._finished = self._finished, []
        return finished

    def keep_busy(self) -> None:
        """Go on without waiting, for a caller in the middle of other work.

        If nothing is under way, a few local files are left for `collect`: they are decoded faster together.
        """
        if self._running or not 0 < len(self._files.queue) < self._pool.capacity():
            self._pump()

    def _pump(self) -> None:
        """Take the answers that are in, and start what is due, without waiting."""
        while not self._pool.answers.empty():
            self._receive(*self._pool.answers.get())
        now = time.monotonic()
        while self._retries and self._retries[0][0] <= now:
            self._enqueue(heapq.heappop(self._retries)[2])
        while self._due and self._due[0][0] <= (now := time.monotonic()) and self.hungry:
            due, _, host = heapq.heappop(self._due)
            if due == host.due:  # or else an earlier turn has replaced this one
                host.due = None
                self._serve(host, now)
                self._schedule(host)

    def _host(self, name: str) -> Host:
        if not name:
            return self._files
        if name not in self._hosts:
            if wikimedia.is_wikimedia(name):
                return self._wikimedia
            self._forget_hosts()
            self._hosts[name] = Host(self._settings)
        self._hosts.move_to_end(name)
        return self._hosts[name]

    def _forget_hosts(self) -> None:
        """Drop the least recently used hosts that are idle and are owed no pause."""
        now = time.monotonic()
        for _ in range(min(len(self._hosts) - _REMEMBERED_HOSTS, 2)):
            name, host = self._hosts.popitem(last=False)
            if host.queue or host.active or max(host.next_start, host.resting_until) > now:
                self._hosts[name] = host

    def _enqueue(self, download: Download) -> None:
        host = self._host(host_of(download.url))
        if host is self._wikimedia:
            wikimedia.require_contact(self._settings.contact)
        if download.redirects:
            host.queue.appendleft(download)
        else:
            host.queue.append(download)
        self._schedule(host)

    def _schedule(self, host: Host) -> None:
        now = time.monotonic()
        while host.queue and now < host.resting_until:
            self._finish(host.queue.popleft(), JobResult(reason=host.last_reason, temporary=True))
        free = host is self._files or (host.active < host.settings.per_host and not host.asking_for_rules)
        due = max(host.next_start, now)
        if host.queue and free and (host.due is None or due < host.due):
            host.due = due
            heapq.heappush(self._due, (due, next(self._numbers), host))

    def _serve(self, host: Host, now: float) -> None:
        if not host.queue or now < max(host.next_start, host.resting_until):
            return
        download = host.queue[0]
        if host is not self._files:
            origin = _origin(download.url)
            rules = host.rules(origin, now)
            if rules is None:
                host.asking_for_rules = True
                self._start(host, download, Job(f"{origin}/robots.txt", self._settings.timeout, robots=True), now)
                return
            if refusal := rules.refusal(download.url):
                self._finish(host.queue.popleft(), JobResult(reason=refusal))
                return
        host.queue.popleft()
        download.attempts += not download.redirects
        self._start(host, download, Job(download.url, self._settings.timeout - download.seconds), now)

    def _start(self, host: Host, download: Download, job: Job, now: float) -> None:
        token = next(self._numbers)
        self._running[token] = host, download, job
        host.active += 1
        if host is not self._files:
            host.space(now, now)
        self._pool.submit(token, job)

    def _receive(self, token: int, reply: JobResult | BaseException) -> None:
        if isinstance(reply, BaseException):
            raise reply
        host, download, job = self._running.pop(token)
        host.active -= 1
        if is_url(job.location):
            self._learn(host, download, job, reply)
        if not job.robots:
            self._follow_up(download, reply)
        self._schedule(host)

    def _learn(self, host: Host, download: Download, job: Job, reply: JobResult) -> None:
        now = time.monotonic()
        if reply.reason == Failure.PRIVATE_ADDRESS and not job.robots:
            host.give_back_turn(now)
            return
        if job.robots:
            host.hear_rules(_origin(job.location), reply, now)
        elif reply.reason != Failure.WORKER_LOST:
            host.hear(download, reply, now)
        host.space(now - reply.seconds, now)  # a busy worker may have begun later than it was told to
        host.count_bytes(reply.received, now - reply.seconds)
        if reply.retry_after:
            self.new_pauses[host_of(job.location)] = time.time() + reply.retry_after, reply.reason or ""
        if reply.retry_after is not None or reply.reason == "http_429":
            seconds = self._settings.retry_delay if reply.retry_after is None else reply.retry_after
            host.pause(seconds, reply.reason or "", now)

    def _follow_up(self, download: Download, reply: JobResult) -> None:
        if reply.redirect is not None:
            download.url, download.redirects = reply.redirect, download.redirects + 1
            download.seconds += reply.seconds
            if download.redirects > self._settings.max_redirects:
                self._finish(download, JobResult(reason=Failure.TOO_MANY_REDIRECTS))
            else:
                self._enqueue(download)
        elif reply.temporary and download.attempts < self._settings.tries:
            again = Download(download.location, download.location, download.failed_before, download.attempts)
            due = time.monotonic() + backoff(self._settings, download.attempts)
            heapq.heappush(self._retries, (due, next(self._numbers), again))
        else:
            self._finish(download, reply)

    def _finish(self, download: Download, reply: JobResult) -> None:
        self._finished.append(Finished(download.location, reply, download.attempts, download.failed_before))


def _origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])
