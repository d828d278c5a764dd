"""A paper's section on its dataset, in Markdown or LaTeX, from a release alone."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from pydantic import ValidationError

from annotation.agreement import Report, render_latex, render_markdown
from annotation.agreement.render.paper import LATEX_NEEDS, as_latex, as_markdown, latex_table, markdown_table
from annotation.errors import InputError
from annotation.files.atomic import write_text
from annotation.files.json_records import read_json
from annotation.files.paths import expand_home
from annotation.wording import count
from corpus_builder.progress import SILENT, Progress
from corpus_builder.release.checksums import read_checksums
from corpus_builder.release.manifest import REASONS, SPLITS, Manifest, TaskSummary, Withholding, read_manifest
from corpus_builder.release.reading.stats import release_stats, text_columns

_METHODS = {
    "grouped": "Samples that share a text, a picture, a near copy of either or a declared group lie in one split",
    "random": "Samples were split at random",
    "test": "The corpus is an evaluation set",
}
_UNKNOWN = "-"


class _Heading(NamedTuple):
    text: str


class _Table(NamedTuple):
    caption: str
    rows: list[list[str]]  # the header first
    left: int = 1  # columns of text


class _Funnel(NamedTuple):
    caption: str
    stages: dict[str, int]

    def bars(self) -> Iterator[tuple[str, str, float]]:
        """Each stage's name, its count, and its share of the largest."""
        largest = max(1, *self.stages.values())
        return ((name, f"{number:,}", number / largest) for name, number in self.stages.items())


_Block = str | _Heading | _Table | _Funnel | Report


def write_dataset_section(
    directory: str | Path,
    *,
    markdown: str | Path | None = None,
    latex: str | Path | None = None,
    config: str | None = None,
    progress: Progress = SILENT,
) -> list[Path]:
    """Write a paper's section on a release, and return the files. The Markdown's figure is an SVG file beside it.

    The funnel and the text statistics are those of `config`, or else of the main table.
    """
    root = expand_home(directory)
    manifest = read_manifest(root)
    name = manifest.config_name(config, root)
    if not manifest.configs[name].is_split:
        raise InputError(f"{name} is not a table of samples", file=root, fix="Leave out --config.")
    blocks = [*_corpus(root, manifest, name, progress), *_annotation(root, manifest)]
    texts = []
    if markdown:
        path = expand_home(markdown)
        figure = path.parent / f"{path.stem}-funnel.svg"
        funnel = next(block for block in blocks if isinstance(block, _Funnel))
        parts = ["## Dataset", *(_markdown(block, figure) for block in blocks)]
        texts += [(path, "\n\n".join(parts)), (figure, _svg(funnel))]
    if latex:
        start = f"{LATEX_NEEDS}\n\\section{{Dataset}}\n\\label{{sec:dataset}}"
        texts.append((expand_home(latex), "\n\n".join([start, *map(_latex, blocks)])))
    taken = {(root / file).resolve() for file in read_checksums(root)}
    for path, _ in texts:
        if path.is_dir() or path.resolve() in taken:
            raise InputError("this is a folder, a file of the release, or named twice", file=path, fix="Name another.")
        taken.add(path.resolve())
    for path, text in texts:
        write_text(path, text + "\n")
    return [path for path, _ in texts]


# What the section says


def _corpus(root: Path, manifest: Manifest, name: str, progress: Progress) -> Iterator[_Block]:
    main, tables = manifest.configs[name], {n: one for n, one in manifest.configs.items() if one.is_split}
    sizes, stages = main.sizes(), _stages(manifest, name)
    yield (
        f"Version {manifest.version} of {manifest.name} has {count(sum(sizes.values()), 'sample')} in the table "
        f"{name}: {sizes['train']:,} in train, {sizes['dev']:,} in dev and {sizes['test']:,} in test. "
        + manifest.origin_notice
    )
    yield _Funnel(f"From the input to the released samples of {name}.", stages)
    own = tuple(f"{table}: {stage}" for table in tables for stage in ("items", "withheld, ", "released"))
    if before := [[stage, f"{number:,}"] for stage, number in manifest.funnel.items() if not stage.startswith(own)]:
        yield _Table("The input, and what became of it before annotation.", [["Stage", "Count"], *before])

    yield _Heading("Splits")
    if main.method and (ties := main.leakage):
        yield (
            f"{_METHODS[main.method]} (seed {main.seed}). Tied samples form {count(ties.groups, 'group')}, the largest "
            f"of {count(ties.largest_group, 'sample')}. Dev and test have {count(ties.leaked_samples, 'sample')} tied "
            f"to another split. {ties.scope if ties.covers else ''}".strip()
        )
    rows = [[table, *(f"{number:,}" for number in one.sizes().values())] for table, one in tables.items()]
    yield _Table("Samples in each split.", [["Table", *SPLITS], *rows])
    if text_columns(root, name):
        header, figures = release_stats(root, config=name, progress=progress).table()
        rows = [[f"{cell:,}" if isinstance(cell, int) else cell or _UNKNOWN for cell in row] for row in figures[1:]]
        yield _Table("Lengths in tokens, and vocabulary in distinct lower-cased words.", [header, *rows])

    yield _Heading("Exclusions")
    withheld = [(table, why, number) for table, one in tables.items() for why, number in one.withheld.items()]
    if withheld:
        meanings = (f"{why}: {REASONS[why]}" for why in dict.fromkeys(why for _, why, _ in withheld) if why in REASONS)
        yield f"We withheld {count(sum(one[2] for one in withheld), 'item')} ({'; '.join(meanings)})."
        rows = [[table, why, f"{number:,}"] for table, why, number in withheld]
        yield _Table("Items that were handed out and are not released.", [["Table", "Reason", "Items"], *rows], 2)
    else:
        yield "Every item that was handed out is released."


def _stages(manifest: Manifest, name: str) -> dict[str, int]:
    funnel, config = manifest.funnel, manifest.configs[name]
    rows = sum(config.sizes().values())
    released = funnel.get(f"{name}: released", rows)
    corpora = [column.split_key for column in config.columns if column.split_key]
    added = tuple(f"rows added to {corpus}: " for corpus in corpora)
    inputs = {
        "Input lines": funnel.get("input lines") if "mmss" in corpora else 0,
        "Sentences with candidates": funnel.get("sentences: ready") if "mmss" in corpora else 0,
        "Pairs added": funnel.get("pairs added") if corpora == ["pairs"] else 0,
        "Rows added": sum(number for stage, number in funnel.items() if stage.startswith(added)),
    }
    return {stage: number for stage, number in inputs.items() if number} | {
        "Handed to annotators": released + sum(config.withheld.values()),
        "Settled by votes": released + sum(config.withheld.get(reason, 0) for reason in Withholding),
        "Released": released,
        **({"Rehydrated": rows} if rows != released else {}),
    }


def _annotation(root: Path, manifest: Manifest) -> Iterator[_Block]:
    report, tasks = _report(root), manifest.settings.get("tasks", {})
    yield _Heading("Annotators")
    yield manifest.datasheet.get("annotators") or "[To write: how annotators were recruited, trained and paid.]"
    rows = [
        [
            name,
            f"{task.annotators:,}",
            str(tasks.get(name, {}).get("raters") or _UNKNOWN),
            f"{task.votes:,}",
            f"{task.work.hours:,.2f}" if task.work and task.work.hours else _UNKNOWN,
        ]
        for name, task in manifest.tasks.items()
    ]
    caption = (
        "Annotation work, with adjudication and audits. "
        "A judgement is one answer to one question. Hours are those that the labelling page "
        f"recorded, with at most ten minutes for an item. {manifest.origin_notice}"
    )
    yield _Table(caption, [["Task", "Annotators", "Rater count", "Judgements", "Hours"], *rows])
    yield _Heading("Quality control")
    for name, task in manifest.tasks.items():
        yield f"In the task {name}, {' '.join(_controls(name, task, report))}"
    yield _Heading("Agreement and audit")
    yield report


def _controls(name: str, task: TaskSummary, report: Report) -> Iterator[str]:
    if not (work := task.work):
        yield "the release does not record checks or adjudication."
    else:
        if work.checks:
            yield f"{work.checks_right / work.checks:.1%} of {count(work.checks, 'answer')} to check items were right."
        else:
            yield "no check items were used."
        yield f"Adjudication settled {count(work.adjudicated, 'item') if work.adjudicated else 'no item'}."
        voided = max(task.excluded.values(), key=lambda one: one.judgements, default=None)
        if voided and voided.set_aside:
            void = voided.judgements - voided.set_aside
            yield f"Voided votes: {void:,}. Set aside since their item was corrected: {voided.set_aside:,}."
        else:
            yield f"Votes of {count(voided.annotators, 'annotator')} were voided." if voided else "No vote was voided."
    audited = any(question.audit for question in report.questions if question.task == name)
    yield "An audit is reported below." if audited else "No audit is reported."
    # The disclosures of a scored question are in its own paragraph.
    stated = tuple(text for question in report.questions if question.task == name for text in question.disclosures)
    yield from (sentence for sentence in task.disclosures if not sentence.endswith(stated))


def _report(root: Path) -> Report:
    path = root / "agreement.json"
    try:
        report = Report.model_validate(read_json(path))
    except ValidationError:
        raise InputError("the agreement report is damaged", file=path, fix="Copy the release again.") from None
    for question in report.questions:  # format 1 has an audit only there
        question.audit = question.audit or (question.best_match.audit if question.best_match else None)
    return report


# How it is set


def _markdown(block: _Block, figure: Path) -> str:
    match block:
        case _Heading():
            return f"### {block.text}"
        case _Table():
            return f"{as_markdown(block.caption)}\n\n{markdown_table(block.rows, block.left)}"
        case _Funnel():
            stages = "; ".join(f"{name}: {number}" for name, number, _ in block.bars())
            return f"![{stages}]({quote(figure.name)})\n\n{as_markdown(block.caption)}"
        case Report():
            return render_markdown(block).strip()
    return as_markdown(block)


def _latex(block: _Block) -> str:
    match block:
        case _Heading():
            return rf"\subsection{{{block.text}}}"
        case _Table():
            return latex_table(block.rows, block.left, as_latex(block.caption))
        case _Funnel():  # of plain rules, so that it needs no package and no file
            bars = (
                rf"{name} & {number} & \rule[-0.2ex]{{{0.3 * share:.4f}\linewidth}}{{1.8ex}} \\"
                for name, number, share in block.bars()
            )
            start = [r"\begin{figure}", r"\centering", r"\small", r"\begin{tabular}{@{}lrl@{}}"]
            end = [r"\end{tabular}", rf"\caption{{{as_latex(block.caption)}}}", r"\label{fig:funnel}", r"\end{figure}"]
            return "\n".join([*start, *bars, *end])
        case Report():
            return render_latex(block).removeprefix(LATEX_NEEDS).strip()
    return as_latex(block)


def _svg(funnel: _Funnel) -> str:
    height = 32 * len(funnel.stages) + 8
    bars = "".join(
        f'<g transform="translate(0 {32 * place + 8})"><text x="200" y="17" text-anchor="end">{name}</text>'
        f'<rect x="210" width="{340 * share:.1f}" height="24" fill="#33658a"/>'
        f'<text x="{218 + 340 * share:.1f}" y="17">{number}</text></g>\n'
        for place, (name, number, share) in enumerate(funnel.bars())
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" viewBox="0 0 640 {height}" '
        f'font-family="sans-serif" font-size="14">\n<title>{escape(funnel.caption)}</title>\n'
        f'<rect width="640" height="{height}" fill="white"/>\n{bars}</svg>'
    )
