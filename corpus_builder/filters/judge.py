"""Applying the rules to a workspace. `crawl`, `filter` and `overrule` all decide through a `Judge`."""

from dataclasses import dataclass

from corpus_builder.filters.decision import decide
from corpus_builder.filters.gathering import gather_evidence
from corpus_builder.filters.plugins import load_filter
from corpus_builder.progress import SILENT, Progress
from corpus_builder.workspace import Workspace, verdicts
from corpus_builder.workspace.downloads import get_state


@dataclass(frozen=True)
class Tally:
    """Where a sentence stands after a decision."""

    kept: int
    missing: int  # how many more pictures that pass are wanted
    pending: list[int]  # the ranks that are not downloaded yet
    changed: int = 0  # candidates with a new verdict
    handed_out: bool = False

    @property
    def short(self) -> bool:
        """Whether a crawl has something to fetch."""
        return bool(self.missing or self.pending)


def last_crawl(workspace: Workspace) -> tuple[int, bool]:
    """The `top` in force, and whether the filters are: flags of the last crawl hold until the next one."""
    options = get_state(workspace, "options")
    return (options["top"], options["filters"] is not None) if options else (workspace.settings.crawl.top, True)


class Judge:
    """Decides sentences under one set of options. `enabled` is off for `--no-filter`."""

    def __init__(self, workspace: Workspace, *, top: int, enabled: bool = True) -> None:
        self.workspace = workspace
        self.top = top
        self.enabled = enabled
        self.settings = workspace.settings.filters
        for name in self.settings.plugins if enabled else ():
            load_filter(name)  # a missing one is reported before any work

    def decide(self, sentence_id: str) -> Tally:
        """Decide and store a sentence's verdicts, unless annotators have been given it."""
        with self.workspace.transaction():
            candidates = verdicts.candidates_of(self.workspace, sentence_id, self.settings.model)
            if verdicts.is_handed_out(self.workspace, sentence_id):
                return Tally(sum(candidate.status == "kept" for candidate in candidates), 0, [], handed_out=True)
            decision = decide(candidates, self.settings, top=self.top, enabled=self.enabled)
            changes = [
                (new.rank, new.status, new.reason)
                for old, new in zip(candidates, decision.verdicts, strict=True)
                if (old.status, old.reason) != (new.status, new.reason)
            ]
            verdicts.set_verdicts(self.workspace, sentence_id, changes)
        kept = sum(verdict.status == "kept" for verdict in decision.verdicts)
        pending = [verdict.rank for verdict in decision.verdicts if verdict.status == "pending"]
        return Tally(kept, decision.missing, pending, len(changes))

    def settle(self, progress: Progress = SILENT) -> int:
        """End a round of a crawl: gather the evidence that spans sentences, and reopen those that it affects.

        That evidence stands still during a round, so no verdict depends on the order of downloads.
        Returns how many sentences are pending again.
        """
        if self.enabled:
            gather_evidence(self.workspace, self.settings, progress)
        reopened = 0
        for page in verdicts.stale_sentences(self.workspace):
            with self.workspace.transaction():
                for sentence_id in page:
                    tally = self.decide(sentence_id)
                    verdicts.clear_stale(self.workspace, sentence_id)
                    if tally.changed or tally.short:
                        reopened += verdicts.reopen(self.workspace, sentence_id)
        return reopened
