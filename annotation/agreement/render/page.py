"""One self-contained HTML page: no script, and nothing to fetch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotation.agreement.model import Answer, Dispute, QuestionReport, Report
from annotation.agreement.reading.declared import question_of_kind
from annotation.agreement.render import choice_grids, grids, models, paper
from annotation.agreement.render.pictures import Pictures, Thumbnail, folder_pictures, thumbnail
from annotation.agreement.verdict import RELIABLE, TENTATIVE
from annotation.files.paths import expand_home
from annotation.wording import count, natural, origin_notice, some

if TYPE_CHECKING:
    from jinja2 import Environment

_MATRIX_SIZE = 16
_DRAWN = 6  # of a dispute's answers


@dataclass(frozen=True)
class Matrix:
    """A symmetric heat map. A cell has its text, its shade from 0 to 1, and a tooltip."""

    title: str
    names: list[str]
    cells: dict[tuple[str, str], tuple[str, float, str]]
    note: str


@dataclass(frozen=True)
class Links:
    """The address of a task's item, and of one of its people."""

    item: Callable[[str, str], str]
    person: Callable[[str, str], str]


def confusion_matrix(question: QuestionReport) -> Matrix | None:
    names = [label.label for label in question.labels]
    if question.level == "masi" or question.best_match or not question.confusions or not 2 < len(names) <= _MATRIX_SIZE:
        return None
    most = question.confusions[0].count
    cells = {
        confusion.labels: (f"{confusion.count:,}", confusion.count / most, f"{confusion.percent:.1f}% of disagreements")
        for confusion in question.confusions
    }
    return Matrix("Confusions", names, cells, "How often two annotators gave one item these two labels.")


def pair_matrix(question: QuestionReport) -> Matrix | None:
    names = sorted({name for pair in question.pairs for name in pair.annotators}, key=natural)
    if not 2 < len(names) <= _MATRIX_SIZE:
        return None
    measure = list(question.pairs[0].coefficients)[-1]
    cells = {
        pair.annotators: (grids.decimal(value, 2), max(value or 0, 0), count(pair.overlap, "shared item"))
        for pair in question.pairs
        for value in [pair.coefficients[measure]]
        if pair.overlap
    }
    return Matrix("Who agrees with whom", names, cells, f"{grids.NAMES[measure]}, on the items that both judged.")


def overview(report: Report) -> grids.Grid:
    rows = [
        [
            grids.name_cell(grids.title(question)),
            grids.Cell("")
            if question.kappa_blind is None
            else grids.alpha_cell(question.kappa_blind, question.kappa_blind_ci),
            grids.alpha_cell(question.alpha, question.alpha_ci),
            grids.Cell(grids.percent(question.percent_agreement)),
            grids.number_cell(question.items),
            grids.Cell(grids.annotator_number(question)),
            grids.name_cell(grids.level_name(question)),
        ]
        for question in report.questions
    ]
    voided = [grids.title(question) for question in report.questions if question.excluded]
    note = f"Some votes are excluded from {some(voided, quote=False)}; each has both figures below." if voided else ""
    header = ["question", "blind kappa", "alpha", "agreement", "items", "annotators", "level"]
    return grids.Grid("All questions", header, rows, note).without_empty_columns()


def _labels_in(question: QuestionReport) -> list[str]:
    values = (answer.value for dispute in question.disputed for answer in dispute.answers)
    parts = (part for value in values if isinstance(value, list) for part in value if isinstance(part, dict))
    return sorted({part["label"] for part in parts if part.get("label")})


def _drawings(question: QuestionReport, dispute: Dispute, picture: Thumbnail | None) -> list[tuple[Answer, str]]:
    """The HTML of a dispute's answers on their item, if their kind draws them."""
    given = [answer for answer in dispute.answers if answer.value is not None]
    if not given or not (asked := question_of_kind(question.name, question.level)):
        return []
    asked = replace(asked, choices=dict.fromkeys(_labels_in(question), ""))  # which gives each a colour of its own
    subject = {**({"width": picture.width, "height": picture.height} if picture else {}), **(dispute.subject or {})}
    return [(one, asked.kind.draw(asked, one.value, subject, picture and picture.address)) for one in given[:_DRAWN]]


def _place(value: float) -> str:
    """Where a value lies on a track from 0 to 1, as a CSS length."""
    return f"{100 * min(max(value, 0), 1):.1f}%"


def render_html(report: Report, pictures: Pictures | str | Path | None = None, *, source: str = "") -> str:
    """`pictures` is a folder, or a function from an image's key in the report to its file.

    With a `source`, the page says that it was made from this today.
    """
    return _render(report, pictures, None, source)


def render_within(report: Report, pictures: Pictures, links: Links, *, source: str) -> str:
    """The report as a part of another page, which has its style sheet. Names and disputed items are links."""
    return _render(report, pictures, links, source)


def _render(report: Report, pictures: Pictures | str | Path | None, links: Links | None, source: str) -> str:
    template = _environment().get_template("report.html")
    return template.render(
        report=report,
        overview=overview(report),
        methods=paper.methods(report),
        source=source,
        today=date.today(),
        **_page_helpers(pictures, links),
    )


@cache
def parts(links: Links | None = None) -> Any:
    """The page's macros, without pictures, for other pages that show a piece of a report."""
    return _environment().get_template("parts.html").make_module(_page_helpers(None, links))


def _page_helpers(pictures: Pictures | str | Path | None, links: Links | None) -> dict[str, Any]:
    """What the macros need of the page that they are on."""
    find = folder_pictures(expand_home(pictures)) if isinstance(pictures, str | Path) else pictures
    picture = cache(lambda key: thumbnail(find(key)) if find else None)

    def drawings(question: QuestionReport, dispute: Dispute) -> list[tuple[Answer, str]]:
        return _drawings(question, dispute, next(filter(None, map(picture, dispute.images)), None))

    return {
        "links": links,
        "picture": lambda key: (found := picture(key)) and found.address,
        "pictured": lambda keys: list(filter(picture, keys)),
        "drawings": drawings,
    }


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["place"] = _place
    environment.tests["artificial"] = lambda origins: origin_notice(origins) is not None
    environment.globals.update(
        grids=grids,
        models=models,
        choice_grids=choice_grids,
        count=count,
        some=some,
        origin_notice=origin_notice,
        confusion_matrix=confusion_matrix,
        pair_matrix=pair_matrix,
        RELIABLE=RELIABLE,
        TENTATIVE=TENTATIVE,
    )
    return environment
