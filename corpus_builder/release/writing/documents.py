"""The guidelines, the agreement report and the comparison of systems, in the form that a release may hold."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from annotation.agreement import Comparison, Report
from annotation.agreement.model import NotScored, QuestionReport
from annotation.fields import UNIT_FIELDS
from corpus_builder.campaign.agreement import agreement_report
from corpus_builder.campaign.design import balanced_design
from corpus_builder.campaign.systems import declared_comparison
from corpus_builder.progress import Progress
from corpus_builder.release.manifest import Exclusion, ModelPrompt, TaskSummary, Withholding
from corpus_builder.release.writing.drafts import Drafts
from corpus_builder.release.writing.layouts import file_name
from corpus_builder.release.writing.privacy import public_settings, redacted, without_names, without_quotes
from corpus_builder.release.writing.private_cells import private_parts
from corpus_builder.release.writing.scaled import public_subject, scaled_set
from corpus_builder.release.writing.tables import part_of
from corpus_builder.workspace.batches import guideline_versions
from corpus_builder.workspace.provenance import first_occurrence
from corpus_builder.workspace.replies import prompt_uses

_SHA256 = re.compile("[0-9a-f]{64}")
_Entry = TypeVar("_Entry", QuestionReport, NotScored)


def guidelines(drafts: Drafts, names: Mapping[str, str], *, standoff: bool) -> Iterator[tuple[str, str]]:
    """Each version, by its path. Only what the user has edited can hold anything private."""
    for protocol in drafts.protocols.values():
        for number, text in guideline_versions(drafts.workspace, protocol.name):
            drafts.content.update(text.encode())
            if text != protocol.guidelines:
                text = _public_text(drafts, text, names, protocol.guidelines, standoff=standoff)
            yield f"guidelines/{file_name(protocol.name)}-v{number}.md", text


def public_prompts(drafts: Drafts, task: str, names: Mapping[str, str], *, standoff: bool) -> list[ModelPrompt]:
    """They hold the guidelines, and so are screened as those are."""
    return [
        ModelPrompt(
            model=use.model,
            first_day=use.first_day,
            last_day=use.last_day,
            items=use.answered,
            parameters=public_settings(json.loads(use.parameters)),
            text=_public_text(drafts, use.text, names, drafts.protocols[task].guidelines, standoff=standoff),
        )
        for use in prompt_uses(drafts.workspace, task)
    ]


def _public_text(drafts: Drafts, text: str, names: Mapping[str, str], shipped: str, *, standoff: bool) -> str:
    if standoff or drafts.rights.takedown:
        text = without_quotes(text, _unreleased_texts(drafts, standoff=standoff))
    return without_names(redacted(text), names, shipped)


def _unreleased_texts(drafts: Drafts, *, standoff: bool) -> Iterator[tuple[str, str]]:
    """The texts that guidelines may quote and the release must not, as given and as shown, each with its item."""
    workspace = drafts.workspace
    for protocol in drafts.protocols.values():
        part = part_of(workspace, protocol.unit)
        for decision in drafts.decisions(protocol.name):
            ours = protocol.unit in UNIT_FIELDS and "image_id" in decision.content  # annotators wrote it
            if (standoff and not ours) or drafts.is_taken_down(protocol.name, decision):
                texts = [decision.content.get(one) for one in protocol.columns if one not in protocol.picture_columns]
                if protocol.unit == "sentence":
                    first = first_occurrence(workspace, decision.item_id)
                    texts += [first.sentence, first.headline]
                id = drafts.screen.public_id(part, decision.item_id)
                yield from ((id, text) for text in texts if isinstance(text, str))


def public_report(
    drafts: Drafts, tasks: Mapping[str, TaskSummary], names: Mapping[str, str], *, standoff: bool, progress: Progress
) -> Report:
    """The report on these tasks, whose summaries get its disclosures."""
    # Disputed items pass no check of rights, so they show no picture, and no text once anything is kept back.
    settings = drafts.workspace.settings.release
    withdrawn = any(Withholding.WITHDRAWN in draft.withheld.values() for draft in drafts.tables.values())
    texts = not (standoff or settings.takedown or settings.omit_columns or withdrawn)
    withheld = {task: drafts.tables[table].withheld for task, table in drafts.table_of.items()}
    report = agreement_report(
        drafts.workspace, names=names, texts=texts, option_texts=False, withheld=withheld, progress=progress
    )
    report.questions = [question for question in report.questions if question.task in tasks]
    report.not_scored = [entry for entry in report.not_scored if entry.task in tasks]
    for question in report.questions:
        _screen(drafts, question, texts=texts)
    asked: list[QuestionReport | NotScored] = [*report.questions, *report.not_scored]
    for name, task in tasks.items():
        entries = [one for one in asked if one.task == name]
        alphas = {question.name: question.alpha for question in report.questions if question.task == name}
        task.excluded = {
            one.name: Exclusion(**one.excluded.model_dump(), alpha_without=alphas.get(one.name))
            for one in entries
            if one.excluded
        }
        shared = _shared_disclosures(entries)
        said = (text if text in shared else f"For {one.name}: {text}" for one in entries for text in one.disclosures)
        task.disclosures = list(dict.fromkeys([*said, *task.disclosures]))
    return report


def _shared_disclosures(entries: Sequence[QuestionReport | NotScored]) -> set[str]:
    return {text for one in entries for text in one.disclosures if all(text in other.disclosures for other in entries)}


def without_tasks_disclosures(report: Report) -> Report:
    """For the card, which lists under each task what bears on all its questions, and says that only there."""
    entries: list[QuestionReport | NotScored] = [*report.questions, *report.not_scored]

    def own(entry: _Entry) -> _Entry:
        shared = _shared_disclosures([other for other in entries if other.task == entry.task])
        return entry.model_copy(update={"disclosures": [text for text in entry.disclosures if text not in shared]})

    questions, not_scored = [own(one) for one in report.questions], [own(one) for one in report.not_scored]
    return report.model_copy(update={"questions": questions, "not_scored": not_scored})


def public_comparison(drafts: Drafts, tasks: Iterable[str]) -> Comparison:
    """The systems of these tasks, but for questions and columns that are left out, and names that look private."""
    workspace, omits = drafts.workspace, drafts.screen.omits
    designs = {task: balanced_design(workspace, drafts.protocols[task]) for task in tasks}
    named = [task for task, design in designs.items() if not (design and omits(design.set.system_column))]
    questions = [
        compared.model_copy(update={"notes": []})
        for compared in declared_comparison(workspace, named).questions
        if not omits(compared.name)
        and not any(omits(one.name) or any(private_parts(one.name)) for one in compared.systems)
    ]
    return Comparison(questions=questions)


def _screen(drafts: Drafts, scored: QuestionReport, *, texts: bool) -> None:
    """Give a question's items their public ids, and leave out of its disputes what the tables would not hold."""
    protocol, screen = drafts.protocols[scored.task or ""], drafts.screen
    part = part_of(drafts.workspace, protocol.unit)
    quotes = any(one.kind.quotes_item for one in protocol.questions if one.name == scored.name)
    scaled, scored.scores = scaled_set(drafts.workspace, protocol), []  # the task's table has those that may be had
    for dispute in scored.disputed:
        dispute.subject = dispute.subject and public_subject(screen, scaled, dispute.subject)
        dispute.item = screen.public_id(part, dispute.item)
        dispute.images = [name for name in dispute.images if _SHA256.fullmatch(name)]  # never a path or a URL
        private = any(any(private_parts(text)) for text in (dispute.text, (dispute.subject or {}).get("text")) if text)
        if private:
            dispute.text = dispute.subject = None
        if screen.omits(scored.name) or (quotes and (private or not texts)):
            dispute.answers = []
    if trees := scored.trees:
        trees.differing = [screen.public_id(part, id) for id in trees.differing]
        trees.tokenisation_mismatches = [screen.public_id(part, id) for id in trees.tokenisation_mismatches]
