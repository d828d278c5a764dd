"""Drawing the gallery: an overview, pages of sentences, and a page for each rule."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import jinja2

from annotation.errors import InputError, suggest
from annotation.files.paths import quoted
from annotation.pictures import as_jpeg, decode_full
from annotation.wording import count
from corpus_builder.crawl.gallery.borderline import Borderline, Case
from corpus_builder.filters.applying import last_crawl
from corpus_builder.filters.decision import decide
from corpus_builder.filters.rules import Check, describe, web_host
from corpus_builder.providers.base import WEAK_SCORE
from corpus_builder.records import Candidate, CandidateStatus
from corpus_builder.settings.filters import FilterSettings
from corpus_builder.sources.cleaning import clean_text
from corpus_builder.workspace import Workspace, candidates, sentences
from corpus_builder.workspace.funnel import crawl_funnel
from corpus_builder.workspace.sentences import ShownSentence
from corpus_builder.workspace.withdrawals import withdrawn_images

PAGE_SENTENCES = 25
PREVIEW = (320, 240)

Address = Callable[[str], str | None]  # of a picture, by its SHA-256; None if it cannot be shown

TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader(__package__), jinja2.PackageLoader("annotation", "agreement/render/templates")]
    ),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(count="{:,}".format, quoted=quoted, counted=count)
TEMPLATES.globals.update(
    clean=clean_text,
    describe=describe,
    weak_score=WEAK_SCORE,
    meanings={name: field.description for name, field in FilterSettings.model_fields.items()},
)


@dataclass(frozen=True)
class Card:
    candidate: Candidate
    host: str | None
    checks: list[Check]
    twin: int | None


@dataclass(frozen=True)
class SentenceEntry:
    sentence: ShownSentence
    handed_out: bool
    outdated: bool  # today's settings would decide otherwise
    cards: list[Card]


class Gallery:
    """The pages of what the filters decided.

    They show `limit` sentences after the first `skip`; with `reason`, only those where a candidate has that reason.
    """

    def __init__(self, workspace: Workspace, reason: str | None = None, skip: int = 0, limit: int | None = None):
        self._workspace, self.reason, self.funnel = workspace, reason, crawl_funnel(workspace)
        known = sorted({code for codes in self.funnel.reasons.values() for code in codes})
        if reason is not None and reason not in known:
            raise InputError(f"no candidate has the reason {reason!r}", fix=suggest(reason, known) if known else "")
        self.total = sentences.count_searched(workspace, reason)
        self.skip = min(skip, self.total)
        self.shown = min(self.total - self.skip, sys.maxsize if limit is None else limit)
        self.pages = math.ceil(self.shown / PAGE_SENTENCES)
        self.withdrawn, self.overrules = withdrawn_images(workspace), candidates.overrules(workspace)
        self.borderline = Borderline()

    def entries(self, first_page: int = 1) -> Iterator[SentenceEntry]:
        """The stored verdicts, explained by today's settings. Comparisons between copies go to `borderline`."""
        before, (top, enabled) = (first_page - 1) * PAGE_SENTENCES, last_crawl(self._workspace)
        for row in sentences.searched(self._workspace, self.reason, self.skip + before, self.shown - before):
            yield self._entry(row, top, enabled)

    def entry_of(self, sentence_id: str) -> SentenceEntry | None:
        """One sentence, whether or not the gallery's selection has it."""
        row = sentences.find_shown(self._workspace, sentence_id)
        return row and self._entry(row, *last_crawl(self._workspace))

    def still_kept(self, sha256: str) -> int:
        """In how many sentences a picture is kept, although the user has dropped it everywhere."""
        return candidates.count_kept(self._workspace, sha256) if self.overrules.get(sha256) is False else 0

    def _entry(self, row: ShownSentence, top: int, enabled: bool) -> SentenceEntry:
        settings = self._workspace.settings.filters
        found = candidates.candidates_of(self._workspace, row.sentence_id, settings.model)
        decided = decide(found, settings, top=top, enabled=enabled)
        hashes = {candidate.rank: candidate.picture.sha256 for candidate in found if candidate.picture}
        cards = []
        for candidate, verdict in zip(found, decided.verdicts, strict=True):
            cards.append(Card(candidate, web_host(candidate.url), verdict.checks, verdict.twin))
            for check in verdict.checks:
                if verdict.twin and check.reason == "near_duplicate":
                    self.borderline.add(Case(hashes[verdict.rank], check, hashes[verdict.twin]))
        cards.sort(key=lambda card: (card.candidate.status is not CandidateStatus.KEPT, card.candidate.picture is None))
        handed_out = candidates.is_handed_out(self._workspace, row.sentence_id)
        return SentenceEntry(row, handed_out, not handed_out and bool(decided.changes(found)), cards)

    def draw(self, template: str, small: Address, large: Address, menu: str = "", **values: Any) -> str:
        """With a server's `menu`, which is HTML, the page has buttons that post a `step` to its own address."""
        return TEMPLATES.get_template(template).render(
            gallery=self,
            root=self._workspace.root,
            language=self._workspace.settings.language,
            query=f"?{urlencode({'reason': self.reason})}" if menu and self.reason else "",
            small=small,
            large=large,
            menu=menu,
            **values,
        )


def reduced(workspace: Workspace, sha256: str, size: tuple[int, int] = PREVIEW) -> bytes:
    """A JPEG of a stored picture, no larger than this."""
    return as_jpeg(decode_full(workspace.images.read(sha256), min_side=size[1] * 3 // 4), size, 80)
