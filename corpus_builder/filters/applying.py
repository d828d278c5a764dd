"""Applying the rules to a workspace: in a crawl, again after a change of settings, and on the user's own word."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from more_itertools import always_iterable, chunked

from annotation.errors import InputError
from corpus_builder.filters.decision import decide, may_hold_copies
from corpus_builder.filters.gathering import gather_evidence
from corpus_builder.filters.measuring import load_filter
from corpus_builder.filters.model import load_model
from corpus_builder.filters.rules import listed, web_host
from corpus_builder.filters.stored_pictures import StoredPictures
from corpus_builder.progress import SILENT, Progress
from corpus_builder.records import CandidateStatus, SentenceStatus
from corpus_builder.settings.filters import host_name
from corpus_builder.workspace import Workspace, candidates, crawling
from corpus_builder.workspace.candidates import JudgedPicture
from corpus_builder.workspace.own_candidates import own_filtering
from corpus_builder.workspace.sentences import PAGE
from corpus_builder.workspace.withdrawals import images_starting

_FORMS = "Give SENTENCE_ID:RANK, or 8 or more digits of an image's SHA-256. `corpus-builder review` shows both."


@dataclass(frozen=True)
class SentenceCounts:
    """Where a sentence stands after a decision."""

    kept: int
    missing: int  # how many more pictures that pass are wanted
    pending: bool  # some candidates are not downloaded yet
    changed: int = 0  # candidates with a new verdict
    handed_out: bool = False

    @property
    def short(self) -> bool:
        """Whether a crawl has something to fetch."""
        return bool(self.missing or self.pending)


@dataclass
class FilterResult:
    """What deciding again came to."""

    sentences: int = 0  # that were decided again
    changed: int = 0  # candidates with a new verdict
    short: int = 0  # sentences that want more pictures, which the next crawl looks for
    handed_out: int = 0  # sentences left as they are, because annotators have been given them


def last_crawl(workspace: Workspace) -> tuple[int, bool]:
    """The `top` in force, and whether the filters are: flags of the last crawl hold until the next one."""
    options = crawling.crawl_state(workspace).options
    return (options.top, options.filters is not None) if options else (workspace.settings.crawl.top, True)


class CandidateFilter:
    """Decides sentences under one set of options. `enabled` is off for `--no-filter`."""

    def __init__(self, workspace: Workspace, *, top: int, enabled: bool = True) -> None:
        self.workspace = workspace
        self.top = top
        self.enabled = enabled
        self.settings = workspace.settings.filters
        self.stored = StoredPictures(workspace, self.settings, enabled=enabled)
        if enabled:
            for name in self.settings.plugins:
                load_filter(name)  # a missing one is reported before any work

    @cached_property
    def no_candidates(self) -> SentenceCounts:
        """Where a sentence stands before its first search."""
        return SentenceCounts(0, decide([], self.settings, top=self.top, enabled=self.enabled).missing, False)

    def without_rivals(self, pictures: Sequence[JudgedPicture]) -> SentenceCounts | None:
        """Where a sentence with just these pictures stands, or None if one of them might push another out."""
        kept = [picture.phash for picture in pictures if picture.status is CandidateStatus.KEPT]
        if len(kept) > self.top or may_hold_copies(kept, self.settings):
            return None
        return SentenceCounts(len(kept), self.no_candidates.missing - len(kept), False)

    def decide(self, sentence_id: str) -> SentenceCounts:
        """Decide and store a sentence's verdicts, unless annotators have been given it."""
        with self.workspace.transaction():
            found = candidates.candidates_of(self.workspace, sentence_id, self.settings.model)
            if candidates.is_handed_out(self.workspace, sentence_id):
                return SentenceCounts(
                    sum(one.status is CandidateStatus.KEPT for one in found), 0, False, handed_out=True
                )
            if (filtered := own_filtering(self.workspace, sentence_id)) is None:
                decided = decide(found, self.settings, top=self.top, enabled=self.enabled, explain=False)
            else:  # the user's own candidates: none is surplus, and none is missing
                decided = replace(decide(found, self.settings, top=len(found), enabled=filtered), missing=0)
            changes = decided.changes(found)
            for verdict in changes:
                candidates.set_verdict(self.workspace, sentence_id, verdict.rank, verdict.status, verdict.reason)
        statuses = [verdict.status for verdict in decided.verdicts]
        return SentenceCounts(
            statuses.count(CandidateStatus.KEPT), decided.missing, CandidateStatus.PENDING in statuses, len(changes)
        )

    def settle(self, progress: Progress = SILENT) -> int:
        """End a round of a crawl: gather the evidence that spans sentences, and reopen those that it affects.

        That evidence stands still during a round, so no verdict depends on the order of downloads.
        Returns how many sentences are pending again.
        """
        if self.enabled:
            gather_evidence(self.workspace, self.settings, progress)
        self.stored.forget()
        reopened = 0
        for page in chunked(crawling.stale_sentences(self.workspace), PAGE):
            with self.workspace.transaction():
                for sentence_id in page:
                    counts = self.decide(sentence_id)
                    crawling.clear_stale(self.workspace, sentence_id)
                    if counts.changed or counts.short:
                        reopened += crawling.reopen(self.workspace, sentence_id)
        return reopened


def filter_candidates(workspace: Workspace, *, model: bool | None = None, progress: Progress = SILENT) -> FilterResult:
    """Apply the workspace's filter settings to every sentence that has not been handed out.

    Stored images that lack measurements, or failed to give them, are measured first.
    `model` is saved as `filters.use_model`.
    """
    with workspace.lock("crawl"):
        if model is not None:
            switch_model(workspace, model)
        top, _ = last_crawl(workspace)
        candidate_filter = CandidateFilter(workspace, top=top)
        gather_evidence(workspace, candidate_filter.settings, progress, retry=True)
        progress.start("Deciding")
        result = decide_again(candidate_filter, candidates.searched_sentences(workspace), progress)
        with crawling.changing_state(workspace) as state:
            state.flags.pop("filter", None)
            if state.options:  # what the next crawl and the dataset card take as applied
                state.options.filters = candidate_filter.settings.model_dump(mode="json")
        return result


def switch_model(workspace: Workspace, on: bool) -> None:
    """Save the choice, so that later verdicts and the dataset card agree with it. A model must load to be chosen."""
    if on:
        load_model(workspace.settings.filters.model)
    if workspace.settings.filters.use_model != on:
        workspace.configure({"filters.use_model": on})


def decide_again(
    candidate_filter: CandidateFilter, sentence_ids: Iterable[str], progress: Progress = SILENT
) -> FilterResult:
    workspace, result = candidate_filter.workspace, FilterResult()
    enough = min(workspace.settings.crawl.min_candidates, candidate_filter.top)
    for batch in chunked(sentence_ids, PAGE):
        with workspace.transaction():
            for sentence_id in batch:
                counts = candidate_filter.decide(sentence_id)
                if counts.short:
                    crawling.mark_stale(workspace, sentence_id)
                else:
                    crawling.clear_stale(workspace, sentence_id)
                if counts.handed_out:
                    result.handed_out += 1
                    continue
                status = SentenceStatus.READY if counts.kept >= enough else SentenceStatus.TOO_FEW
                crawling.set_finished_status(workspace, sentence_id, status)
                result.sentences += 1
                result.changed += counts.changed
                result.short += counts.short
        progress.advance(len(batch))
    return result


def overrule(workspace: Workspace, targets: str | Iterable[str], *, keep: bool | None) -> FilterResult:
    """Keep or drop, whatever the rules say; with None, leave it to the rules again.

    A target is one candidate, as "SENTENCE_ID:RANK", or an image in every sentence, as the start of its SHA-256.
    Where both are overruled, what was said of the candidate holds.
    """
    with workspace.transaction():
        sentences: set[str] = set()
        for given in always_iterable(targets):
            target = _resolve(workspace, given, keep)
            candidates.set_overrule(workspace, target, keep)
            sentence_id, single, _ = target.partition(":")
            sentences.update([sentence_id] if single else candidates.sentences_with_image(workspace, target))
        return decide_again(_last_filter(workspace), sorted(sentences))


def _resolve(workspace: Workspace, given: str, keep: bool | None) -> str:
    text = given.strip().lower()
    if match := re.fullmatch(r"([0-9a-f]{16}):([0-9]{1,9})", text):
        return _candidate(workspace, match[1], int(match[2]), keep)
    if not re.fullmatch(r"[0-9a-f]{8,64}", text):
        raise InputError(f"{given!r} names neither a candidate nor an image", fix=_FORMS)
    images = images_starting(workspace, text)
    if not images:
        raise InputError(f"no image in this workspace has a SHA-256 that starts with {text}", fix=_FORMS)
    if len(images) > 1:
        raise InputError(f"several images have a SHA-256 that starts with {text}", fix="Give more of its digits.")
    return images[0]


def _candidate(workspace: Workspace, sentence_id: str, rank: int, keep: bool | None) -> str:
    found = candidates.candidates_of(workspace, sentence_id, workspace.settings.filters.model)
    candidate = next((one for one in found if one.rank == rank), None)
    if candidate is None:
        raise InputError(f"there is no candidate {sentence_id}:{rank}", fix=_FORMS)
    if keep and candidate.status is CandidateStatus.FAILED:
        raise InputError(f"{sentence_id}:{rank} gave no picture ({candidate.reason}), so there is nothing to keep")
    if keep is not None and candidates.is_handed_out(workspace, sentence_id):
        cause = f"annotators have been given the sentence {sentence_id}, so its candidates stay as they are"
        raise InputError(cause, fix="Name the image by its SHA-256 to overrule it for other sentences.")
    return f"{sentence_id}:{rank}"


def block_hosts(workspace: Workspace, hosts: str | Iterable[str], *, blocked: bool = True) -> FilterResult:
    """Add hosts to `filters.blocked_hosts`, or take them off it. A host covers its subdomains."""
    before = workspace.settings.filters.blocked_hosts
    names = []
    for given in always_iterable(hosts):
        name = host_name(given)
        if name is None:
            raise InputError(f"{given!r} is not a host", fix="Give a name such as images.example.org, or a URL.")
        if not blocked and name not in before:
            raise InputError(f"{name} is not on the list", fix=f"Blocked hosts: {', '.join(before) or 'none'}.")
        names.append(name)
    after = list(dict.fromkeys(before + names)) if blocked else [name for name in before if name not in names]
    workspace.configure({"filters.blocked_hosts": after})
    affected = (
        sentence_id
        for sentence_id, urls in candidates.sentence_urls(workspace)
        if any(listed(web_host(url), names) for url in urls)
    )
    result = decide_again(_last_filter(workspace), affected)
    with crawling.changing_state(workspace) as state:
        if state.options and state.options.filters and state.options.filters["blocked_hosts"] == before:
            state.options.filters["blocked_hosts"] = after  # so that the next crawl need not decide everything again
    return result


def _last_filter(workspace: Workspace) -> CandidateFilter:
    top, enabled = last_crawl(workspace)
    return CandidateFilter(workspace, top=top, enabled=enabled)
