"""The summary for a terminal, and JSON."""

from collections.abc import Iterator

from annotation.agreement.model import QuestionReport, Report
from annotation.agreement.render import choice_grids, grids
from annotation.agreement.render.disputes import dispute_lines
from annotation.agreement.render.grids import decimal, percent
from annotation.agreement.render.models import model_grids
from annotation.agreement.render.terminal import WIDTH, bullets, table, width_of, wrap
from annotation.agreement.stats.ratings import NUMERIC
from annotation.wording import clip, count


def render_json(report: Report) -> str:
    return report.model_dump_json(indent=2) + "\n"


def render_text(report: Report) -> str:
    """A summary in plain words. Long tables are cut; the JSON and the page have the rest."""
    blocks = [bullets("How the files were read", report.notes)]
    blocks += [block for question in report.questions for block in _question(question)]
    if not report.questions and not report.not_scored:
        blocks.append(["There are no votes yet."])
    blocks.append(
        bullets(
            "Not scored",
            (f"{grids.title(entry)}: {grids.why_not(entry, report.questions)}" for entry in report.not_scored),
        )
    )
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _headline(question: QuestionReport) -> Iterator[str]:
    sizes = [count(question.items, "item"), grids.annotator_count(question)]
    sizes += [count(question.judgements, "judgement"), *([f"{question.missing:,} missing"] if question.missing else [])]
    heading = f"{clip(grids.title(question))} ({grids.level_name(question)}): {', '.join(sizes)}"
    yield from (heading, "=" * min(width_of(heading), WIDTH))
    for name, value, bounds in (
        ("Blind kappa", question.kappa_blind, question.kappa_blind_ci),
        ("Krippendorff's alpha", question.alpha, question.alpha_ci),
    ):
        if value is not None:
            interval = bounds and f"   95% interval {' to '.join(map(decimal, bounds))}"
            yield f"  {name:<23}{decimal(value)}{interval or ''}"
    if question.percent_agreement is not None:
        yield f"  {'Identical trees' if question.trees else 'Exact agreement':<23}{percent(question.percent_agreement)}"
    audit = [grids.audit_line(question, question.audit)] if question.audit else []
    for text in (question.verdict, *audit, *question.disclosures):
        yield from wrap(text)
    if question.cross_check:
        yield from wrap(grids.cross_check_line(question.cross_check))


def _question(question: QuestionReport) -> Iterator[list[str]]:
    yield list(_headline(question))
    yield bullets("Caveats", question.caveats)
    yield table(grids.system_grid(question), 50)
    yield table(grids.score_grid(question))
    yield from (table(grid, 50) for grid in model_grids(question))
    if question.trees:
        yield table(grids.tree_grid(question.trees))
    if match := question.best_match:
        yield table(choice_grids.funnel_grid(question, match)) + [
            line for text in choice_grids.findings(question, match) for line in wrap(text)
        ]
        yield table(choice_grids.steps_grid(match))
        yield table(choice_grids.strata_grid(match))
        yield table(choice_grids.baseline_grid(question, match))
        yield table(choice_grids.places_grid(match))
    if question.paired_items or question.scores:
        others = (f"{name.text} {value.text}" for name, value in grids.coefficient_grid(question).rows)
        line = " · ".join(entry.replace(" ", "\0") for entry in others)
        yield ["Other coefficients", *(part.replace("\0", " ") for part in wrap(line))] if line else []
        if question.level not in NUMERIC or len(question.labels) <= 11:
            yield table(grids.label_grid(question))
            yield table(grids.confusion_grid(question), 3)
        flags = [line for text in grids.flag_lines(question)[:10] for line in wrap(text, "  ! ")]
        yield table(grids.annotator_grid(question)) + flags
    if 1 < len(question.pairs) <= 6 or question.trees:
        yield table(grids.pair_grid(question))
    if len(question.batches) > 1:
        yield table(grids.subset_grid("By batch", "batch", question.batches))
    if question.disputed:
        lines = (line for dispute in question.disputed[:3] for line in dispute_lines(question, dispute))
        yield [f"Most disputed, of {count(question.disputed_items, 'item')}", *lines]
    yield bullets("Notes", question.notes)
