"""A table and a methods paragraph for a paper, in Markdown or LaTeX."""

import re
from collections.abc import Iterator
from operator import attrgetter

from annotation.agreement.model import QuestionReport, Report
from annotation.agreement.reading.declared import question_of_kind
from annotation.agreement.render.choice_grids import kept_line
from annotation.agreement.render.grids import (
    MISSING,
    annotator_count,
    annotator_number,
    audit_line,
    bracket,
    compared_noun,
    decimal,
    level_name,
    percent,
    system_grid,
    title,
    why_not,
)
from annotation.agreement.render.models import model_grids, model_sentences
from annotation.agreement.stats.ratings import NUMERIC, SCALES
from annotation.wording import count, origin_notice

_HEADER = ["Question", "Level", "Items", "Annotators", "Judgements", "Agreement", "Alpha", "95% CI"]
_METRICS = {"masi": "the MASI distance (Passonneau, 2006)"}
# Beside alpha, the first of these that is defined: what readers of each field expect to see.
_FOR_CLASSES = {"cohen_kappa": "Cohen's kappa", "fleiss_kappa": "Fleiss' kappa"}
_FOR_RATINGS = {
    "icc_2_1": "The intraclass correlation ICC(2,1) (two-way random, absolute agreement, single rating)",
    "icc_1_1": "The intraclass correlation ICC(1,1) (one-way random, single rating)",
}
_COMPANIONS = {
    "nominal": _FOR_CLASSES,
    "ordinal": {"cohen_kappa_quadratic": "Cohen's kappa with quadratic weights"},
    "interval": _FOR_RATINGS,
    "ratio": _FOR_RATINGS,
}
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&#~$]")
LATEX_NEEDS = (
    "% Needs \\usepackage{booktabs,graphicx} and \\usepackage[T1]{fontenc}. Scripts other than Latin need XeLaTeX or "
    "LuaLaTeX."
)
# Shrinks a table that is too wide, if graphicx is loaded.
_FIT = r"\providecommand{\resizebox}[3]{#3}\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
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
    "“": "``",
    "”": "''",
    MISSING: "--",
}


def _row(question: QuestionReport) -> list[str]:
    others = ", ".join(origin for origin in question.origins if origin != "human")
    mark = f" ({others})" if others else ""
    agreement, alpha = percent(question.percent_agreement), decimal(question.alpha)
    if question.trees and (scores := question.trees.scores):
        agreement = f"UAS {percent(scores['uas'].percent)}, LAS {percent(scores['las'].percent)}"
    sizes = (f"{question.items:,}", annotator_number(question), f"{question.judgements:,}")
    return [
        title(question) + mark,
        level_name(question),
        *sizes,
        agreement,
        alpha,
        bracket(question.alpha_ci) or MISSING,
    ]


def _rows(report: Report) -> Iterator[list[str]]:
    """A table may be copied without its paragraph, so the figure with voided votes has a row too."""
    for question in report.questions:
        yield _row(question)
        if question.kappa_blind is not None:
            figures = (MISSING, decimal(question.kappa_blind), bracket(question.kappa_blind_ci) or MISSING)
            yield [f"{title(question)}, blind kappa in place of alpha", MISSING, MISSING, MISSING, MISSING, *figures]
        if void := question.excluded:
            noun = "excluded judgement" if void.set_aside else "voided judgement"
            name = f"{title(question)}, with {count(void.judgements, noun)}"
            las = MISSING if void.las_with is None else f"LAS {percent(void.las_with)}"
            figures = (las, decimal(void.alpha_with), bracket(void.alpha_with_ci) or MISSING)
            yield [name, level_name(question), MISSING, MISSING, MISSING, *figures]


def _design(question: QuestionReport) -> str:
    subject = f"the {title(question)} {'task' if question.task else 'question'}"
    if question.task and title(question) != question.task:
        subject = f"the question “{question.prompt or question.name.replace('_', ' ')}” of the {question.task} task"
    lone = question.paired_items < question.items and not question.overlap
    return (
        f"For {subject}, {annotator_count(question)}"
        + f" gave {count(question.judgements, 'judgement')} on {count(question.items, 'item')}"
        + (f", of which {question.paired_items:,} had two or more." if lone else ".")
    )


def _companion(question: QuestionReport) -> list[str]:
    values = {key: part.value for key, part in question.coefficients.items() if part.value is not None}
    if question.level not in SCALES:
        return [f"{name} was {decimal(value)}." for name, value in values.items()]
    names = _COMPANIONS.get(question.level, {})
    return [f"{name} was {decimal(values[key])}." for key, name in names.items() if key in values][:1]


def _metric(level: str) -> str:
    asked = None if level in SCALES else question_of_kind("", level)
    return (asked and asked.kind.alpha_metric) or _METRICS.get(level, f"the {level} distance")


def _sentences(question: QuestionReport, report: Report) -> Iterator[str]:
    yield _design(question)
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
            f"The label was the chosen candidate's position in {match.ranked_by} order, or none, and chance agreement "
            "was computed separately for each number of candidates, before any item was dropped."
        )
    metric = _metric(question.level)
    if question.alpha is None:
        yield f"Krippendorff's alpha was undefined, since {question.undefined}."
    else:
        interval = question.alpha_ci and (
            f" (95% CI {' to '.join(map(decimal, question.alpha_ci))}, from {report.resamples:,} bootstrap resamples "
            f"of the items, seed {report.seed})"
        )
        yield f"Krippendorff's alpha (Krippendorff, 2011) with {metric} was {decimal(question.alpha)}{interval or ''}."
    if question.kappa_blind is not None:
        interval = question.kappa_blind_ci and f" (95% CI {' to '.join(map(decimal, question.kappa_blind_ci))})"
        yield (
            "The options were shuffled for each annotator. People with the same rates of “none” and of each screen "
            f"slot who did not look would agree on {percent(question.percent_blind)}, and agreement beyond that "
            f"(blind kappa) was {decimal(question.kappa_blind)}{interval or ''}."
        )
    yield from _companion(question)
    if question.percent_agreement is not None and (question.labels or question.level not in NUMERIC):
        yield f"Exact pairwise agreement was {percent(question.percent_agreement)}."
    if match:
        yield kept_line(question, match)
    if question.audit:
        yield audit_line(question, question.audit)
    if question.cross_check and question.cross_check.matches:
        combined = ", applied to each stratum," if match else ""
        yield f"The Python package {question.cross_check.package}{combined} gave the same alpha."
    if question.systems:
        rates = ", ".join(f"{name.text} {won.text}" for name, won, *_ in system_grid(question).rows)
        beaten = "a chosen option beating each other one shown"
        beaten = beaten if question.level in SCALES else "an option beating each one that was put below it"
        yield (
            f"With {beaten}, and a tie as half a win, the {compared_noun(question)}s' win rates were: "
            f"{rates} (95% intervals from resampling items)."
        )
    yield from model_sentences(question)


def methods(report: Report) -> list[str]:
    """A paragraph for each question, as plain text."""
    paragraphs = [" ".join([*_sentences(question, report), *question.disclosures]) for question in report.questions]
    return paragraphs + [
        f"{title(entry)} was not scored: {why_not(entry, report.questions)}" for entry in report.not_scored
    ]


def as_markdown(text: str) -> str:
    text = " ".join(text.split())
    return text if re.fullmatch(r"\[[-0-9., ]+\]", text) else _MARKDOWN.sub(r"\\\g<0>", text)


def as_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def _tables(report: Report) -> Iterator[tuple[str, list[list[str]]]]:
    """The caption and the rows, header first, of each table that follows the one of agreement."""
    for question in report.questions:
        for grid in filter(attrgetter("rows"), (system_grid(question), *model_grids(question))):
            rows = [list(grid.header), *([cell.text for cell in row] for row in grid.rows)]
            yield f"{grid.title}, for {title(question)}. {origin_notice(question.origins) or ''}", rows


def markdown_table(rows: list[list[str]], left: int) -> str:
    header, *body = ([*map(as_markdown, row)] for row in rows)
    rule = ["---" if column < left else "---:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])


def latex_table(rows: list[list[str]], left: int, caption: str, *labels: str) -> str:
    header, *body = (" & ".join(map(as_latex, row)) + r" \\" for row in rows)
    columns = "l" * left + "r" * (len(rows[0]) - left)
    lines = [
        *(r"\begin{table*}", r"\centering", r"\small", _FIT + "{%", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"),
        *(header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"),
        *(rf"\caption{{{caption}}}", *(rf"\label{{{label}}}" for label in labels), r"\end{table*}"),
    ]
    return "\n".join(lines)


def render_markdown(report: Report) -> str:
    table = markdown_table([_HEADER, *_rows(report)], 2) if report.questions else "No question was scored."
    others = (f"{as_markdown(caption)}\n\n{markdown_table(rows, 1)}" for caption, rows in _tables(report))
    return "\n\n".join([table, *map(as_markdown, methods(report)), *others]) + "\n"


def render_latex(report: Report) -> str:
    """Its first line names the packages that it needs."""
    caption = r"Inter-annotator agreement. Alpha is Krippendorff's $\alpha$."
    table = f"{LATEX_NEEDS}\n" + latex_table([_HEADER, *_rows(report)], 2, caption, "tab:agreement")
    others = (latex_table(rows, 1, as_latex(caption)) for caption, rows in _tables(report))
    return "\n\n".join([table, *map(as_latex, methods(report)), *others]) + "\n"
