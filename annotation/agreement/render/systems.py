"""A comparison of systems as tables and sentences: for a terminal, and for a paper."""

from collections.abc import Iterator
from itertools import islice

from annotation.agreement.model import Bounds
from annotation.agreement.render import terminal
from annotation.agreement.render.grids import MISSING, Cell, Grid, bracket, decimal, name_cell, number_cell, why_not
from annotation.agreement.render.paper import LATEX_NEEDS, as_latex, as_markdown, latex_table, markdown_table
from annotation.agreement.systems.model import Compared, Comparison, Correlations
from annotation.agreement.systems.wording import heading, number, sizes, title
from annotation.wording import count, inflect, part_of

_ORIGINS = {"simulated": "simulated", "model": "model-labelled"}
_MOST_PAIRS = 45  # in a terminal


def origin_notice(compared: Compared) -> str:
    """A sentence for every output, unless all the judgements are people's."""
    total = compared.judgements
    return " ".join(
        f"{part_of(size, total, 'judgement')} {inflect(size, 'is', 'are')} {_ORIGINS[origin]}."
        for origin, size in compared.origins.items()
        if origin in _ORIGINS
    )


def _interval(low: float | None, high: float | None, compared: Compared) -> Cell:
    return Cell(MISSING if low is None else f"[{number(low, compared)}, {number(high, compared)}]")


def _p(p: float | None) -> Cell:
    """Rounding never carries a value across 0.05."""
    return Cell("< 0.001" if p is not None and p < 0.001 else decimal(p and (min(p, 0.049) if p < 0.05 else p)))


def means_grid(compared: Compared) -> Grid:
    measure = compared.measure[0].upper() + compared.measure[1:] + (" (%)" if compared.is_share else "")
    rows = [
        [
            name_cell(each.name),
            Cell(number(each.mean, compared)),
            _interval(each.low, each.high, compared),
            Cell(MISSING.join(map(str, dict.fromkeys(each.ranks)))),
            number_cell(each.outputs),
            *(Cell(number(alone, compared)) for alone in (each.model_alone, each.people_alone) if compared.model),
        ]
        for each in compared.systems
    ]
    end = "lowest" if compared.lower_is_better else "highest"
    note = f"Rank 1 is the {end}. A range holds the places that the significant differences leave open."
    header = ["System", measure, "95% CI", "Rank", "Outputs"]
    if compared.model:
        header += ["Model alone", "People alone"]
        note += f" The figures are those of the model {compared.model}, corrected by people's judgements (PPI++)."
    return Grid("Systems", header, rows, note)


def pairs_grid(compared: Compared) -> Grid:
    rows = [
        [
            name_cell(pair.a),
            name_cell(pair.b),
            Cell(number(pair.difference, compared)),
            _interval(pair.low, pair.high, compared),
            _p(pair.p),
            _p(pair.p_adjusted),
            name_cell("yes" if pair.significant else "no"),
        ]
        for pair in compared.pairs
    ]
    header = ["System A", "System B", "A - B", "95% CI", "p", "Corrected p", "Differ"]
    return Grid("Differences", header, rows, "Corrected p allows for the number of pairs (Holm); intervals do not.")


def _correlation(value: float | None, bounds: Bounds | None) -> Cell:
    return Cell(f"{decimal(value)} {bracket(bounds, 2)}".strip())


def _correlations(name: str, each: Correlations) -> list[Cell]:
    figures = (each.pearson, each.pearson_ci), (each.spearman, each.spearman_ci), (each.kendall, each.kendall_ci)
    return [name_cell(name), *(_correlation(*figure) for figure in figures)]


def metric_grids(compared: Compared) -> list[Grid]:
    """Over outputs, over systems, and metrics against each other. Those without rows are left out."""
    header, people = ["Metric", "Pearson", "Spearman", "Kendall"], compared.people
    ceilings = (people.ceiling, people.ceiling_over_systems) if people else (None, None)

    def ceiling(value: float | None) -> str:
        if not value:
            return ""
        return f"With these raters, a perfect metric would reach a Pearson correlation of {decimal(value)}."

    outputs = [_correlations(metric.name, metric) for metric in compared.metrics]
    outputs += [_correlations("one person against the rest", people)] if people else []
    systems = [_correlations(metric.name, metric.over_systems) for metric in compared.metrics if metric.over_systems]
    pairs = [
        [
            name_cell(pair.a),
            name_cell(pair.b),
            Cell(decimal(pair.difference)),
            Cell(MISSING if pair.low is None else f"[{decimal(pair.low)}, {decimal(pair.high)}]"),
            _p(pair.p),
            _p(pair.p_adjusted),
        ]
        for pair in compared.metric_pairs
        if pair.coefficient == "spearman"
    ]
    grids = [
        Grid("Correlation with people, over outputs", header, outputs, ceiling(ceilings[0])),
        Grid("Correlation with people, over systems", header, systems, ceiling(ceilings[1])),
        Grid(
            "Metrics against each other",
            ["Metric A", "Metric B", "A - B", "95% CI", "p", "Corrected p"],
            pairs,
            "By Spearman's correlation over outputs, without its sign.",
        ),
    ]
    return [grid for grid in grids if grid.rows]


def methods(compared: Compared) -> str:
    """A paragraph for a paper, as plain text."""
    raters = "" if compared.annotators is None else f" by {count(compared.annotators, 'rater')}"
    task = f" of the {compared.task} task" if compared.task else ""
    clusters = "by input and by rater (Cameron, Gelbach and Miller, 2011)" if (compared.annotators or 1) > 1 else ""
    sentences = [
        f"For the question “{compared.name}”{task}, we compared {count(len(compared.systems), 'system')} on "
        f"{count(compared.inputs, 'input')}, with {count(compared.judgements, 'judgement')}{raters}.",
        origin_notice(compared),
        "A win rate is the share of its comparisons that a system won, with a tie as half a win."
        if compared.measure == "win rate"
        else f"A system's {compared.measure} is the mean over its outputs, each averaged over its raters.",
        f"The model {compared.model} judged {count(compared.model_outputs or 0, 'output')}, and each system's figure "
        "is the model's, corrected by people's judgements (PPI++; Angelopoulos, Duchi and Zrnic, 2023)."
        if compared.model
        else "",
        f"The 95% intervals and two-sided t tests use standard errors clustered {clusters or 'by input'}"
        + (
            f", and p values are corrected for {len(compared.pairs):,} pairs by Holm's method."
            if compared.pairs[1:]
            else "."
        ),
        compared.verdict,
    ]
    if compared.metrics:
        sentences.append(
            "Metrics' correlations over outputs, and their differences, have jackknife intervals over inputs. "
            "Those over systems have bootstrap intervals over inputs and systems (Deutsch, Dror and Roth, 2021)."
        )
    return " ".join(filter(None, [*sentences, *compared.disclosures]))


def render_text(comparison: Comparison) -> str:
    blocks = [terminal.bullets("How the files were read", comparison.notes)]
    blocks += [block for compared in comparison.questions for block in _blocks(compared)]
    if not comparison.questions and not comparison.not_scored:
        blocks.append(["There are no votes yet."])
    blocks.append(terminal.bullets("Not compared", (f"{each.name}: {why_not(each)}" for each in comparison.not_scored)))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _blocks(compared: Compared) -> Iterator[list[str]]:
    findings = (origin_notice(compared), compared.verdict, compared.advice.text if compared.advice else "")
    lines = [line for text in filter(None, [*findings, *compared.disclosures]) for line in terminal.wrap(text)]
    yield [heading(compared), "=" * min(terminal.width_of(heading(compared)), terminal.WIDTH), *lines]
    yield terminal.bullets("Caveats", compared.caveats)
    yield terminal.table(means_grid(compared), len(compared.systems))
    for grid in (pairs_grid(compared), *metric_grids(compared)):
        yield terminal.table(grid, _MOST_PAIRS)
    yield terminal.bullets("Notes", compared.notes)


def _paper_tables(compared: Compared) -> Iterator[tuple[str, list[list[str]], int]]:
    """Each table's caption, its rows with the header first, and how many of its columns are words."""
    for grid in (means_grid(compared), pairs_grid(compared), *metric_grids(compared)):
        if grid.rows:
            caption = f"{grid.title}: {title(compared)} ({sizes(compared)}). {grid.note} {origin_notice(compared)}"
            rows = [list(grid.header), *([cell.text for cell in row] for row in grid.rows)]
            yield caption, rows, 1 + grid.rows[0][1].prose


def render_markdown(comparison: Comparison, *, brief: bool = False) -> str:
    """For each question, the methods paragraph and the tables; if `brief`, only that of the systems."""
    parts = []
    for compared in comparison.questions:
        parts.append(as_markdown(methods(compared)))
        for caption, rows, left in islice(_paper_tables(compared), 1 if brief else None):
            parts += [as_markdown(caption), markdown_table(rows, left)]
    return "\n\n".join(parts) + "\n"


def render_latex(comparison: Comparison) -> str:
    """The same as `render_markdown`. Its first line names the packages that it needs."""
    parts = [LATEX_NEEDS]
    for place, compared in enumerate(comparison.questions, 1):
        for table, (caption, rows, left) in enumerate(_paper_tables(compared), 1):
            parts.append(latex_table(rows, left, as_latex(caption), f"tab:systems-{place}-{table}"))
        parts.append(as_latex(methods(compared)))
    return "\n\n".join(parts) + "\n"
