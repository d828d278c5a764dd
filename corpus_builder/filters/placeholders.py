"""The placeholder rule: one host answers many different addresses with the same file.

A news photo also recurs, but at one address, on several hosts, or for sentences about one event.
"""

from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import urlsplit

from corpus_builder import language
from corpus_builder.filters.addresses import web_host
from corpus_builder.workspace import Workspace, measurements

MOST_PATHS = 100  # counting stops here, the highest threshold that the settings allow


def count_repeats(workspace: Workspace) -> None:
    """Count again over all downloads, and store the counts that have changed."""
    stored = measurements.repeated_images(workspace)
    changed = {
        (sha256, host): paths
        for sha256 in measurements.images_at_many_urls(workspace, 2)
        for host, paths in unrelated_paths(measurements.uses_of(workspace, sha256), workspace.settings.language).items()
        if paths > stored.get((sha256, host), 1)  # never lower, so that the rounds of a crawl come to an end
    }
    with workspace.transaction():
        measurements.set_repeats(workspace, changed)


def unrelated_paths(uses: Iterable[tuple[str, str]], code: str) -> dict[str, int]:
    """By host, how many of one file's (URL, sentence) uses differ from each other in both path and subject."""
    counted: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for url, sentence in uses:
        if host := web_host(url):
            subjects, path = counted[host], urlsplit(url).path
            if path not in subjects and len(subjects) < MOST_PATHS:
                subject = _subject(sentence, code)
                if not any(_related(subject, other) for other in subjects.values()):
                    subjects[path] = subject
    return {host: len(subjects) for host, subjects in counted.items()}


def _subject(sentence: str, code: str) -> set[str]:
    stop_words = language.stop_words(code)
    words = language.words(sentence)
    return set(language.stems([word for word in words if word not in stop_words] or words, code))


def _related(one: set[str], other: set[str]) -> bool:
    shared = len(one & other)
    return one == other or (shared >= 2 and 4 * shared >= min(len(one), len(other)))
