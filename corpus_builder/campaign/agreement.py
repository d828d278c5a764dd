"""The agreement report of a workspace."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import orjson

from annotation.agreement import Report, model
from annotation.agreement.outcomes import Campaign, Decided, SamePicture, open_labels
from annotation.agreement.own_figures import kinds_figures, own_figures
from annotation.agreement.reading.answers import Answers
from annotation.agreement.reading.inputs import collect_checked
from annotation.agreement.reading.judgements import Judgements, clean
from annotation.agreement.render.pictures import Pictures
from annotation.agreement.scoring import EPSILON, Scoring, score
from annotation.agreement.selection import Selection
from annotation.agreement.subsets import Bootstrap, subset
from annotation.agreement.verdict import correction_notice, exclusion_notice, verdict
from annotation.errors import ToolkitError
from annotation.protocols import Protocol
from annotation.protocols.deciding import VotePage
from annotation.protocols.roles import Role
from annotation.wording import count, inflect
from corpus_builder.campaign.best_first import selection_notices
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.disclosures import disclosed_changes
from corpus_builder.campaign.judge.notices import model_notices
from corpus_builder.campaign.judge.sampling import sampling_of
from corpus_builder.campaign.outcomes import verification_notices, verified_items
from corpus_builder.campaign.predictions import model_answers
from corpus_builder.campaign.reconciling import catch_up, is_reconciled
from corpus_builder.campaign.studies import recruitment_notices
from corpus_builder.campaign.tasks import chosen_tasks, load_protocol, rater_change, raters_of
from corpus_builder.campaign.verifying import verifiers_of
from corpus_builder.campaign.votes import CORPUS_ROLES, vote_pages
from corpus_builder.campaign.voting import describe
from corpus_builder.progress import SILENT, Progress
from corpus_builder.records import DecisionStatus
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.candidates import candidate_systems, has_systems
from corpus_builder.workspace.decisions import cached_decisions
from corpus_builder.workspace.images import get_image
from corpus_builder.workspace.items import dump, find_item
from corpus_builder.workspace.votes import Cause, voided_judgements
from corpus_builder.workspace.withdrawals import withdrawn_images

# Looser than the filter's default, since the copies that it finds never reach an annotator.
NEAR_DUPLICATE_BITS = 16


def agreement_report(
    workspace: Workspace,
    *,
    task: str | None = None,
    names: Mapping[str, str] | None = None,
    texts: bool = True,
    option_texts: bool = True,
    seed: int = 0,
    resamples: int = 1000,
    cross_check: bool = False,
    epsilon: float = EPSILON,
    withheld: Mapping[str, Collection[str]] | None = None,
    progress: Progress = SILENT,
) -> Report:
    """Agreement on the current, valid votes of every task, or of one.

    `names` replaces annotators' names before anything is computed. Without `texts`, disputed items show only ids.
    Without `option_texts`, disputed tuples do not quote their members.
    Every model with predictions is scored against the people, whom it may trail by `epsilon`.
    An audit leaves out the items that a release has `withheld`, by task.
    """
    tasks = chosen_tasks(workspace, task)
    phash = cache(partial(_phash, workspace))

    def same_picture(first: str, second: str) -> bool:
        a, b = phash(first), phash(second)
        return a is not None and b is not None and (a ^ b).bit_count() <= NEAR_DUPLICATE_BITS

    progress.start("Reading votes")
    scoring = Scoring(Bootstrap(resamples, seed), cross_check, epsilon)
    report = Report(questions=[], seed=seed, resamples=resamples)
    catch_up(workspace)
    with workspace.snapshot():
        for name in tasks:
            reader = _TaskReport(workspace, load_protocol(workspace, name), names or {}, scoring, progress)
            entries = reader.entries(same_picture, (withheld or {}).get(name, ()))
            report.questions += [entry for entry in entries if isinstance(entry, model.QuestionReport)]
            report.not_scored += [entry for entry in entries if isinstance(entry, model.NotScored)]
        for question in report.questions if texts and option_texts else ():
            _quote_options(workspace, question)
    if not texts:
        for question in report.questions:
            for dispute in question.disputed:
                quotes = question.trees or "text" in (dispute.subject or ())
                dispute.text, dispute.subject, dispute.answers = None, None, [] if quotes else dispute.answers
    return report


def _quote_options(workspace: Workspace, scored: model.QuestionReport) -> None:
    protocol = load_protocol(workspace, scored.task or "")
    asked = next(question for question in protocol.questions if question.name == scored.name)
    for dispute in scored.disputed:
        if dispute.subject and (item := find_item(workspace, protocol.name, dispute.item)):
            dispute.subject = asked.kind.quoting_subject(asked, item.content, protocol.fields) or dispute.subject


def agreement_html(workspace: Workspace, report: Report, *, pictures: bool = True, source: str = "") -> str:
    """The report as one page, with the pictures of disputed items, except those that were withdrawn."""
    from annotation.agreement import render_html

    return render_html(report, report_pictures(workspace) if pictures else None, source=source)


def report_pictures(workspace: Workspace) -> Pictures:
    from corpus_builder.pictures.display import display_copy

    withdrawn = withdrawn_images(workspace)

    def find(sha256: str) -> Path | None:
        if sha256 in withdrawn or get_image(workspace, sha256) is None:
            return None
        try:
            return display_copy(workspace.images, sha256)
        except (OSError, ToolkitError):  # the page says "no picture", and the figures do not need it
            return None

    return find


def task_notices(workspace: Workspace, protocol: Protocol) -> list[str]:
    """What the manager did that bears on every question of the task."""
    task = protocol.name
    notices = [
        rater_change(workspace, task),
        *disclosed_changes(workspace, task),
        *verification_notices(workspace, task, verified_items(workspace, task)),
        describe(workspace, task),
        *selection_notices(workspace, protocol),
        *recruitment_notices(workspace, task),
        *(
            f"People wrote {question.name} by mending a draft of the model {model}."
            for question in protocol.questions
            if (model := question.kind.drafted_by(question))
        ),
    ]
    return [str(notice) for notice in notices if notice]


def _phash(workspace: Workspace, sha256: str) -> int | None:
    image = get_image(workspace, sha256)
    return int(image.phash, 16) if image else None


def _decided(workspace: Workspace, task: str, withheld: Collection[str]) -> Decided:
    """From the cache if that is up to date, else derived afresh."""
    rows: Iterator[tuple[str, str, Any]]
    if is_reconciled(workspace):
        rows = cached_decisions(workspace, task)
    else:
        rows = ((each.item_id, each.status, dump(each.labels)) for each in decisions(workspace, task))
    kept: dict[str, str] = {}
    disputed: list[str] = []
    others: dict[str, set[str]] = {DecisionStatus.INCOMPLETE: set(), DecisionStatus.WITHDRAWN: set()}
    for item, status, labels in rows:
        if status in others:
            others[status].add(item)
        elif status == DecisionStatus.KEPT:
            kept[item] = labels or "{}"
        elif status == DecisionStatus.DISPUTED:
            disputed.append(labels or "{}")
    incomplete, withdrawn = others.values()
    left_open = open_labels(map(cache(orjson.loads), disputed))
    return Decided(kept, lambda item: orjson.loads(kept[item]), incomplete, left_open, withdrawn, withheld)


@dataclass(frozen=True)
class _TaskReport:
    """One task's part of the report."""

    workspace: Workspace
    protocol: Protocol
    names: Mapping[str, str]
    scoring: Scoring
    progress: Progress

    def entries(
        self, same_picture: SamePicture, withheld: Collection[str]
    ) -> list[model.QuestionReport | model.NotScored]:
        """An entry for each question that has a vote, be it a voided one."""
        workspace, task = self.workspace, self.protocol.name
        compared = any(each.kind.makes_samples for each in self.protocol.questions) and has_systems(workspace)
        campaign = Campaign(
            decided=cache(partial(_decided, workspace, task, withheld)),
            same_picture=same_picture,
            systems_of=partial(candidate_systems, workspace) if compared else None,
        )
        found = self._read(vote_pages(workspace, task, CORPUS_ROLES))
        voided, corrected = self._excluded("void"), self._excluded("correction")
        either = self._excluded("either") if voided and corrected else voided or corrected
        entries, notices = [], task_notices(workspace, self.protocol)
        verifiers = verifiers_of(workspace, task) if raters_of(workspace, task) == 1 else []
        for name in sorted(question.name for question in self.protocol.questions):
            void, set_aside = voided.get((name, Role.VOTE)), corrected.get((name, Role.VOTE))
            if name in found:
                entry = self._score(found[name], campaign)
            elif void:
                entry = model.NotScored(name=name, task=task, reason="all its votes were voided")
            elif set_aside:
                entry = model.NotScored(
                    name=name, task=task, reason="all its items were corrected, and are asked again"
                )
            else:
                continue
            if verifiers and isinstance(entry, model.QuestionReport) and not entry.paired_items:
                entry.verdict = verdict(entry, verifiers=verifiers)
            if excluded := either.get((name, Role.VOTE)):
                entry.excluded = excluded.model_copy(update={"set_aside": set_aside.judgements if set_aside else 0})
            if void:
                entry.disclosures.append(exclusion_notice(entry, void))
            if set_aside:
                entry.disclosures.append(correction_notice(entry, set_aside))
            for role in (Role.ADJUDICATION, Role.AUDIT):
                if other := voided.get((name, role)):
                    answers, people = count(other.judgements, f"voided {role} answer"), other.annotators
                    verb = inflect(other.judgements, "was", "were")
                    entry.disclosures.append(f"{answers} by {count(people, 'annotator')} {verb} excluded.")
                if other := corrected.get((name, role)):
                    answers = f"{role.capitalize()} answers that were set aside, since their items were corrected"
                    entry.disclosures.append(f"{answers}: {other.judgements:,}.")
            entry.disclosures += [*notices, *model_notices(workspace, task, name)]
            entries.append(entry)
        return entries

    def _excluded(self, cause: Cause) -> dict[tuple[str, str], model.Excluded]:
        """The answers that one cause excludes, by question and role. Votes come with agreement as if they counted."""
        workspace, task, found = self.workspace, self.protocol.name, {}
        counts = voided_judgements(workspace, task, cause)
        with_them = self._read(vote_pages(workspace, task, despite=cause)) if counts else {}
        for question, role, annotators, judgements in counts:
            found[question, role] = model.Excluded(annotators=annotators, judgements=judgements)
            if role == Role.VOTE:
                self._add_figures(found[question, role], with_them.get(question))
        return found

    def _read(self, pages: Iterator[VotePage]) -> dict[str, Judgements | Answers]:
        """The questions that have a vote, by name."""
        found: dict[str, Judgements | Answers] = {}
        for answers in collect_checked(self._renamed(pages)).questions.values():
            if not answers.has_label:
                found[answers.name] = answers
            elif judgements := clean(answers, {}, alone=False):
                found[answers.name] = judgements
        return found

    def _renamed(self, pages: Iterator[VotePage]) -> Iterator[VotePage]:
        for page in pages:
            annotators = page.columns["annotator"]
            if self.names:
                renamed = [self.names.get(name, name) for name in annotators]
                page = page._replace(columns={**page.columns, "annotator": renamed})
            yield page
            self.progress.advance(len(annotators))

    def _score(self, part: Judgements | Answers, campaign: Campaign) -> model.QuestionReport | model.NotScored:
        if isinstance(part, Answers):
            return own_figures(part, self.scoring.bootstrap)
        answers: dict[str, dict[str, Any]] = defaultdict(dict)
        for source, item, question, answer in model_answers(self.workspace, part.task):
            if question == part.name and answer is not None:
                answers[source][item] = answer
        predictions = {
            source: (part.of_model(answers[source]), sampling_of(self.workspace, self.protocol, source))
            for source in sorted(answers)
        }
        return score(part, self.scoring, campaign, predictions)

    def _add_figures(self, excluded: model.Excluded, with_voided: Judgements | Answers | None) -> None:
        """What agreement would be if nothing had been voided."""
        bootstrap = self.scoring.bootstrap
        if with_voided is None:
            return
        entry: model.Subset | model.QuestionReport | model.NotScored
        if isinstance(with_voided, Answers):
            entry = own_figures(with_voided, bootstrap)
        elif with_voided.has_classes:
            entry = subset("", Selection(with_voided).measured.ratings, bootstrap)
        else:
            entry = kinds_figures(Selection(with_voided), bootstrap)
        if not isinstance(entry, model.NotScored):
            excluded.alpha_with, excluded.alpha_with_ci = entry.alpha, entry.alpha_ci
        if isinstance(entry, model.QuestionReport) and entry.trees and entry.trees.scores:
            excluded.las_with = entry.trees.scores["las"].percent
