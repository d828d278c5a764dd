"""Deciding again from stored measurements, after a change of settings. Nothing is downloaded."""

from collections.abc import Iterable
from dataclasses import dataclass

from corpus_builder.filters.gathering import batches, gather_evidence
from corpus_builder.filters.judge import Judge, last_crawl
from corpus_builder.filters.model import load_model
from corpus_builder.progress import SILENT, Progress
from corpus_builder.workspace import Workspace, verdicts
from corpus_builder.workspace.downloads import get_state, set_state


@dataclass
class FilterResult:
    """What deciding again came to."""

    sentences: int = 0  # that were decided again
    changed: int = 0  # candidates with a new verdict
    short: int = 0  # sentences that want more pictures, which the next crawl looks for
    handed_out: int = 0  # sentences left as they are, because annotators have been given them


def filter_candidates(workspace: Workspace, *, model: bool | None = None, progress: Progress = SILENT) -> FilterResult:
    """Apply the workspace's filter settings to every sentence that has not been handed out.

    Stored images that lack measurements are measured first. `model` is saved as `filters.use_model`.
    """
    with workspace.lock("crawl"):
        if model is not None:
            switch_model(workspace, model)
        judge = Judge(workspace, top=last_crawl(workspace)[0])
        gather_evidence(workspace, judge.settings, progress)
        progress.start("Deciding")
        result = decide_again(judge, verdicts.searched_sentences(workspace), progress)
        if options := get_state(workspace, "options"):  # what the next crawl and the dataset card take as applied
            set_state(workspace, "options", options | {"filters": judge.settings.model_dump(mode="json")})
        return result


def switch_model(workspace: Workspace, on: bool) -> None:
    """Save the choice, so that later verdicts and the dataset card agree with it. A model must load to be chosen."""
    if on:
        load_model(workspace.settings.filters.model)
    if workspace.settings.filters.use_model != on:
        workspace.configure({"filters.use_model": on})


def decide_again(judge: Judge, sentence_ids: Iterable[str], progress: Progress = SILENT) -> FilterResult:
    workspace, result = judge.workspace, FilterResult()
    enough = min(workspace.settings.crawl.min_candidates, judge.top)
    for batch in batches(sentence_ids, verdicts.PAGE):
        with workspace.transaction():
            for sentence_id in batch:
                tally = judge.decide(sentence_id)
                (verdicts.mark_stale if tally.short else verdicts.clear_stale)(workspace, sentence_id)
                if tally.handed_out:
                    result.handed_out += 1
                    continue
                verdicts.set_finished_status(workspace, sentence_id, "ready" if tally.kept >= enough else "too_few")
                result.sentences += 1
                result.changed += tally.changed
                result.short += tally.short
        progress.advance(len(batch))
    return result
