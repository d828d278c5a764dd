"""A table and a methods paragraph for a paper, in Markdown or LaTeX."""

import re
from collections.abc import Iterator

from annotation.agreement.model import Question, Report
from annotation.agreement.render.grids import MISSING, audit_line, bracket, decimal, percent, title
from annotation.agreement.wording import count, origin_notice

_HEADER = ["Question", "Level", "Items", "Annotators", "Judgements", "Agreement", "Alpha", "95% CI"]
_METRICS = {"masi": "the MASI distance (Passonneau, 2006)"}
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&#~$]")
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    MISSING: "--",
}


def _row(question: Question) -> list[str]:
    others = ", ".join(origin for origin in question.origins if origin != "human")
    mark = f" ({others})" if others else ""
    agreement, alpha = percent(question.percent_agreement), decimal(question.alpha)
    if question.trees and (scores := question.trees.scores):
        agreement = f"UAS {percent(scores['uas'].percent)}, LAS {percent(scores['las'].percent)}"
    sizes = (f"{number:,}" for number in (question.items, question.annotators, question.judgements))
    return [title(question) + mark, question.level, *sizes, agreement, alpha, bracket(question.alpha_ci) or MISSING]


def _sentences(question: Question, report: Report) -> Iterator[str]:
    yield (
        f"For {title(question)}, {count(question.annotators, 'annotator')} gave "
        f"{count(question.judgements, 'judgement')} on {count(question.items, 'item')}"
        + (f", of which {question.paired_items:,} had two or more." if question.paired_items < question.items else ".")
    )
    if notice := origin_notice(question.origins):
        yield notice
    if question.trees:
        scores = (
            f"{score.label} {percent(score.percent)} {bracket(score.percent_ci, 1)}".strip()
            for score in question.trees.scores.values()
        )
        if listed := "; ".join(scores):
            yield f"Word-level agreement, with 95% intervals from resampling sentences, was: {listed}."
        return
    if match := question.best_match:
        yield (
            "The label was the chosen candidate's position in search order, or none, and chance agreement was computed "
            "separately for each number of candidates, before any item was dropped."
        )
    metric = _METRICS.get(question.level, f"the {question.level} distance")
    if question.alpha is None:
        yield f"Krippendorff's alpha was undefined, since {question.undefined}."
    else:
        interval = question.alpha_ci and (
            f" (95% CI {' to '.join(map(decimal, question.alpha_ci))}, from {report.resamples:,} bootstrap resamples "
            f"of the items, seed {report.seed})"
        )
        yield f"Krippendorff's alpha (Krippendorff, 2011) with {metric} was {decimal(question.alpha)}{interval or ''}."
    if question.percent_agreement is not None:
        yield f"Exact pairwise agreement was {percent(question.percent_agreement)}."
    if match:
        yield f"The annotators all chose the same image for {count(match.funnel.same_image, 'item')}."
        yield from [audit_line(match.audit)] if match.audit else []
    if question.cross_check and question.cross_check.matches:
        combined = ", applied to each stratum," if match else ""
        yield f"The Python package {question.cross_check.package}{combined} gave the same alpha."


def methods(report: Report) -> list[str]:
    """A paragraph for each question, as plain text."""
    paragraphs = [" ".join(_sentences(question, report)) for question in report.questions]
    return paragraphs + [f"{title(entry)} was not scored: {entry.reason}." for entry in report.not_scored]


def _markdown(text: str) -> str:
    text = " ".join(text.split())
    return text if re.fullmatch(r"\[[-0-9., ]+\]", text) else _MARKDOWN.sub(r"\\\g<0>", text)


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def render_markdown(report: Report) -> str:
    rows = [_HEADER, ["---", "---", *["---:"] * 6], *([*map(_markdown, _row(q))] for q in report.questions)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows) if report.questions else "No question was scored."
    return "\n\n".join([table, *map(_markdown, methods(report))]) + "\n"


def render_latex(report: Report) -> str:
    """The table needs the booktabs package."""
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [_HEADER, *map(_row, report.questions)])
    table = [
        r"% Needs \usepackage{booktabs}",
        *(r"\begin{table*}", r"\centering", r"\small", r"\begin{tabular}{llrrrrrr}", r"\toprule"),
        *(header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"),
        r"\caption{Inter-annotator agreement. Alpha is Krippendorff's $\alpha$.}",
        *(r"\label{tab:agreement}", r"\end{table*}"),
    ]
    return "\n\n".join(["\n".join(table), *map(_latex, methods(report))]) + "\n"
