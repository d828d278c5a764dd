"""The report's tables and sentences, which the terminal and the page both show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt

from annotation.agreement import model
from annotation.agreement.stats.ratings import NUMERIC, SCALES
from annotation.wording import annotators_in_words, clip, count, origin_notice

NAMES = {
    "cohen_kappa": "Cohen's kappa",
    "cohen_kappa_linear": "Cohen's kappa, linear",
    "cohen_kappa_quadratic": "Cohen's kappa, quadratic",
    "cohen_kappa_masi": "Cohen's kappa, MASI",
    "fleiss_kappa": "Fleiss' kappa",
    "gwet_ac1": "Gwet's AC1",
    "gwet_ac2_linear": "Gwet's AC2, linear",
    "gwet_ac2_quadratic": "Gwet's AC2, quadratic",
    "mean_masi_similarity": "Mean MASI similarity",
    "alpha_nominal": "Alpha, if nominal",
    "alpha_ordinal": "Alpha, if ordinal",
    "alpha_interval": "Alpha, if interval",
    "icc_1_1": "ICC(1,1), one rating",
    "icc_1_k": "ICC(1,k), mean rating",
    "icc_2_1": "ICC(2,1), one rating",
    "icc_2_k": "ICC(2,k), mean rating",
    "icc_3_1": "ICC(3,1), one rating",
    "icc_3_k": "ICC(3,k), mean rating",
    "uas": "UAS",
    "las": "LAS",
}
LEVELS = {"masi": "sets of labels", "tree": "dependency trees"}  # the other levels go by their own names
MISSING = "–"


@dataclass(frozen=True)
class Cell:
    """Text, and for the page what to draw beside it, each from 0 to 1: a bar, a range or a mark to compare with."""

    text: str
    bar: float | None = None
    point: float | None = None
    span: tuple[float, float] | None = None
    mark: float | None = None
    warning: bool = False
    prose: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def without_empty_columns(self) -> "Grid":
        used = [i for i in range(len(self.header)) if any(row[i].text not in ("", MISSING) for row in self.rows)]
        return Grid(
            self.title, [self.header[i] for i in used], [[row[i] for i in used] for row in self.rows], self.note
        )


def decimal(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else f"{value:z.{digits}f}"


def percent(value: float | None) -> str:
    """Rounding never turns "nearly all" into 100%."""
    if value is None:
        return MISSING
    return f"{min(value, 99.9) if value < 100 else value:z.1f}%"


def bracket(bounds: model.Bounds | None, digits: int = 3) -> str:
    return f"[{decimal(bounds[0], digits)}, {decimal(bounds[1], digits)}]" if bounds else ""


def _chooses_sample(question: model.QuestionReport | model.NotScored) -> bool:
    return isinstance(question, model.QuestionReport) and bool(question.best_match and question.best_match.from_search)


def title(question: model.QuestionReport | model.NotScored) -> str:
    if question.task and question.task.replace("-", "_") != question.name:
        return question.task if _chooses_sample(question) else f"{question.task}: {question.name}"
    return question.task or question.name


def level_name(question: model.QuestionReport) -> str:
    return LEVELS.get(question.level, question.level)


def annotator_count(question: model.QuestionReport) -> str:
    return annotators_in_words(question.annotators, named=question.annotators_named)


def annotator_number(question: model.QuestionReport) -> str:
    return f"{question.annotators:,}" if question.annotators_named else f"up to {question.annotators:,} per item"


def why_not(entry: model.NotScored, scored: Sequence[model.QuestionReport] = ()) -> str:
    """With its disclosures, except those that a `scored` question of its task makes."""
    said = {text for question in scored if question.task == entry.task for text in question.disclosures}
    return " ".join([f"{entry.reason}.", *(text for text in entry.disclosures if text not in said)])


def name_cell(text: str) -> Cell:
    return Cell(text, prose=True)


def number_cell(value: int) -> Cell:
    return Cell(f"{value:,}")


def percent_cell(value: float | None, mark: float | None = None) -> Cell:
    return Cell(percent(value), bar=None if value is None else value / 100, mark=None if mark is None else mark / 100)


def alpha_cell(value: float | None, bounds: model.Bounds | None = None) -> Cell:
    return Cell(f"{decimal(value)} {bracket(bounds, 2)}".strip(), point=value, span=bounds)


def _undefined_note(parts: Sequence[model.Subset]) -> str:
    return " ".join(
        f"{part.name.rstrip('?')}: undefined, since {part.undefined}." for part in parts[:8] if part.undefined
    )


def subset_grid(heading: str, first: str, parts: Sequence[model.Subset]) -> Grid:
    rows = [
        [name_cell(p.name), number_cell(p.items), Cell(percent(p.percent_agreement)), alpha_cell(p.alpha, p.alpha_ci)]
        for p in parts
    ]
    return Grid(heading, [first, "items", "agreement", "alpha"], rows, _undefined_note(parts))


def coefficient_grid(question: model.QuestionReport) -> Grid:
    """Exact-match coefficients say nothing about continuous ratings, so these are left to the JSON."""
    hidden = {f"alpha_{question.level}"}
    if question.level in NUMERIC and not question.labels:
        hidden |= {"cohen_kappa", "fleiss_kappa", "gwet_ac1", "alpha_nominal"}
    shown = {name: part for name, part in question.coefficients.items() if name not in hidden}
    rows = [
        [name_cell(NAMES.get(name, name)), alpha_cell(part.value, part.ci)]
        for name, part in shown.items()
        if part.value is not None
    ]
    return Grid("Other coefficients", ["coefficient", "value"], rows)


def undefined_coefficients(question: model.QuestionReport) -> Iterator[str]:
    reasons: dict[str, list[str]] = {}
    for name, part in question.coefficients.items():
        if part.undefined:
            reasons.setdefault(part.undefined, []).append(NAMES.get(name, name).split(", ")[0])
    for reason, names in reasons.items():
        yield f"{', '.join(dict.fromkeys(names))}: undefined, since {reason}."


def label_grid(question: model.QuestionReport) -> Grid:
    rows = [
        [
            name_cell(one.label),
            number_cell(one.judgements),
            percent_cell(one.percent),
            alpha_cell(one.alpha, one.alpha_ci),
        ]
        for one in (question.labels if not question.best_match else [])
    ]
    uses = "judgements" if question.level in SCALES else "units marked"
    return Grid("Labels", ["label", uses, "share", "alpha against the rest"], rows)


def confusion_grid(question: model.QuestionReport) -> Grid:
    rows = [
        [*map(name_cell, confusion.labels), number_cell(confusion.count), percent_cell(confusion.percent)]
        for confusion in (question.confusions if not question.best_match else [])
    ]
    return Grid("Commonest confusions", ["one answer", "the other", "times", "of disagreements"], rows)


def _habit(question: model.QuestionReport, person: model.AnnotatorSummary) -> str:
    habit = person.habit
    if question.best_match or question.level in NUMERIC or not habit:
        return ""
    noise = sqrt(habit.percent_others * (100 - habit.percent_others) / person.judgements)
    if habit.percent - habit.percent_others < max(5, 2 * noise):
        return ""
    return f"{clip(habit.label, 20)} ({habit.percent:.0f}%, others {habit.percent_others:.0f}%)"


def annotator_grid(question: model.QuestionReport) -> Grid:
    """In a crowd, the flagged and the busiest come first."""
    people = question.per_annotator
    if len(people) > 16:
        people = sorted(people, key=lambda person: (not person.flags, -person.judgements))
    rows = [
        [
            Cell(person.name, warning=bool(person.flags), prose=True),
            number_cell(person.judgements),
            percent_cell(person.percent_agreement, question.percent_agreement),
            Cell("" if person.bias is None else f"{person.bias:+z.2f}"),
            name_cell(_habit(question, person)),
            Cell(percent(person.percent_none)),
            Cell(percent(person.percent_first_slot)),
            Cell(decimal(person.median_seconds, 1)),
            Cell(decimal(person.alpha_without)),
            Cell(decimal(person.distance)),
        ]
        for person in people
    ]
    header = ["annotator", "judgements", "agreement", "bias", "leans to", "none", "slot 1", "seconds", "alpha without"]
    return Grid("Annotators", [*header, "distance"], rows).without_empty_columns()


def flag_lines(question: model.QuestionReport) -> list[str]:
    return [
        f"{person.name}: {', and '.join(flag.text for flag in person.flags)}."
        for person in question.per_annotator
        if person.flags
    ]


def pair_grid(question: model.QuestionReport) -> Grid:
    pairs = sorted(question.pairs, key=lambda pair: -pair.overlap) if len(question.pairs) > 45 else question.pairs
    names = list(pairs[0].coefficients) if pairs else []
    rows = [
        [
            name_cell(" & ".join(pair.annotators)),
            number_cell(pair.overlap),
            Cell(percent(pair.percent_agreement)),
            Cell(percent(pair.percent_kept)),
            *(Cell(decimal(pair.coefficients[name])) for name in names),
        ]
        for pair in pairs
    ]
    same = "kept" if _chooses_sample(question) else "same image"
    header = ["pair", "items", "agreement", same, *(NAMES[name].replace("Cohen's ", "") for name in names)]
    reasons = sorted({pair.undefined for pair in pairs if pair.undefined})
    note = f"A kappa is undefined where {', or where '.join(reasons)}." if reasons else ""
    return Grid("Pairs of annotators", header, rows, note).without_empty_columns()


def tree_grid(trees: model.Trees) -> Grid:
    rows = [
        [name_cell(score.label), percent_cell(score.percent), Cell(bracket(score.percent_ci, 1))]
        for score in trees.scores.values()
    ]
    return Grid("Agreement by word", ["measure", "agreement", "95% interval"], rows).without_empty_columns()


def cross_check_line(check: model.CrossCheck) -> str:
    if check.undefined:
        return f"Not cross-checked with {check.package}: {check.undefined}."
    return f"{check.package} gives {decimal(check.alpha, 6)}: {'the same' if check.matches else 'NOT the same'}."


def compared_noun(question: model.QuestionReport) -> str:
    """An order may be of anything, such as words or fruit."""
    return "system" if question.level in SCALES else "option"


def system_grid(question: model.QuestionReport) -> Grid:
    def row(system: model.SystemStrength) -> list[Cell]:
        rate, bounds = system.win_rate, system.win_rate_ci
        won = f"{percent(rate and 100 * rate)} {bracket(bounds and (100 * bounds[0], 100 * bounds[1]), 1)}"
        strength = f"{decimal(system.strength, 2)} {bracket(system.strength_ci, 2)}"
        cells = [Cell(won.strip(), bar=rate, mark=0.5), Cell(strength.strip())]
        return [name_cell(system.name), *cells, number_cell(system.comparisons)]

    of_pick, noun = question.level in SCALES, compared_noun(question)
    note = (
        (
            "A chosen option beats each other one on its screen, “equal” is half a win, and “none” is left out. "
            if of_pick
            else "An option beats each one that an answer puts below it, and a shared place is half a win. "
        )
        + "The 95% intervals come from resampling items. "
        + (
            "A strength higher by 1 means odds of 2.7 to 1."
            if all(system.strength is not None for system in question.systems)
            else "There are no strengths, since some never lost to the rest, or never met them."
        )
    )
    if len({system.win_rate_ci is None for system in question.systems}) > 1:
        note += " One that won the same share in each of its items, or had only one, has no interval."
    header = [noun, "win rate", f"{'Bradley-Terry' if of_pick else 'Plackett-Luce'} strength", "comparisons"]
    return Grid(f"{noun.title()}s", header, list(map(row, question.systems)), note)


def score_grid(question: model.QuestionReport) -> Grid:
    """Both ends of the scale."""
    scores, ends = question.scores, 5
    rows = [
        [name_cell(one.name), Cell(decimal(one.score)), *map(number_cell, (one.best, one.worst, one.shown))]
        for one in (scores if len(scores) <= 4 * ends else [*scores[:ends], *scores[-ends:]])
    ]
    note = "A score runs from -1, always last, to 1, always first."
    if len(rows) < len(scores):
        note += f" These are the highest and the lowest of {len(scores):,}."
    return Grid("Counted scores", ["option", "score", "best", "worst", "shown"], rows, f"{note} --scores FILE has all.")


def audit_line(question: model.QuestionReport, audit: model.Audit) -> str:
    low, high = audit.percent_wrong_ci
    audited = count(audit.audited, "kept sample" if _chooses_sample(question) else "label")
    return (
        f"An audit rejected {audit.wrong:,} of {audited}, drawn at random: an error rate of {audit.percent_wrong:.1f}% "
        f"(Wilson's 95% interval {low:.1f}% to {high:.1f}%), or about {audit.estimated_wrong:,} of all {audit.kept:,}."
        + (
            " The audit is not people's work: it is simulated or model-labelled."
            if origin_notice(audit.origins)
            else ""
        )
    )
