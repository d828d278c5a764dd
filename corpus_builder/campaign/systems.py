"""The comparison of systems by a workspace's votes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from annotation.agreement.model import NotScored
from annotation.agreement.outcomes import SystemsOf
from annotation.agreement.reading.inputs import collect_checked
from annotation.agreement.reading.judgements import clean
from annotation.agreement.subsets import Bootstrap
from annotation.agreement.systems.comparing import RESAMPLES, Comparing, compare
from annotation.agreement.systems.judged import ModelAnswers
from annotation.agreement.systems.model import Compared, Comparison
from annotation.agreement.systems.outputs import metric_values
from annotation.agreement.systems.scores import Outputs, coded
from annotation.agreement.votes import as_list
from annotation.errors import InputError, suggest
from annotation.files.tables import fold
from annotation.kinds.base import Question
from annotation.protocols import Protocol
from annotation.protocols.roles import Role
from annotation.wording import count, some
from corpus_builder.campaign.agreement import task_notices
from corpus_builder.campaign.design import Design, design_of, find_input_column
from corpus_builder.campaign.judge.notices import model_notices
from corpus_builder.campaign.judge.sampling import model_judgements, sampling_of
from corpus_builder.campaign.reconciling import catch_up
from corpus_builder.campaign.tasks import chosen_tasks, load_protocol
from corpus_builder.campaign.votes import vote_pages
from corpus_builder.progress import SILENT, Progress
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.candidates import candidate_systems, has_systems
from corpus_builder.workspace.votes import voided_judgements
from corpus_builder.workspace.voting import models_of


def system_comparison(
    workspace: Workspace,
    *,
    task: str | None = None,
    system: str | Sequence[str] | None = None,
    input: str | Sequence[str] | None = None,
    metric: str | Sequence[str] = (),
    answer: str | Sequence[str] = (),
    model: str | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Comparison:
    """Compare systems by the current, valid votes of every task that has some, or of one.

    `system`, `input` and each `metric` are columns of the items; the first two default to those of `add_items`.
    Several `system` columns name the systems behind a question's `among`, in the same order.
    Where answers are classes, `answer` names those whose shares are wanted.
    With a `model` of `add_predictions`, the figures are that model's, corrected by people's random sample.
    """
    comparing, result = Comparing(Bootstrap(RESAMPLES, seed), as_list(answer)), Comparison(questions=[], seed=seed)
    flags, tasks = _Flags(as_list(system), as_list(input), as_list(metric)), chosen_tasks(workspace, task)
    if len(flags.input) > 1:
        raise InputError("a workspace's items have one column of inputs", fix="Give --input once.")
    if model is not None:
        if model not in (known := models_of(workspace)):
            fix = suggest(model, known) if known else "Add its answers with `corpus-builder add-predictions`."
            raise InputError(f"--model names {model!r}, which has no predictions", fix=fix)
        tasks = [name for name in tasks if task or model in models_of(workspace, name)]
    progress.start("Reading votes")
    catch_up(workspace)
    with workspace.snapshot():
        protocols = [load_protocol(workspace, name) for name in tasks]
        designs = [design_of(workspace, protocol) for protocol in protocols]
        if protocols:
            flags.check([name for design in designs if design for name in design.set.columns])
        for protocol, design in zip(protocols, designs, strict=True):
            for entry in _TaskComparison(workspace, protocol, design, flags).entries(comparing, model):
                if isinstance(entry, NotScored):
                    result.not_scored.append(entry)
                else:
                    result.questions.append(entry)
    if result.questions:
        comparing.check_answers(result.questions)
    return result


def declared_comparison(workspace: Workspace, tasks: Iterable[str] | None = None) -> Comparison:
    """Of those tasks whose systems are known without a flag: by `add_items`, by their candidates or by `among`."""
    chosen = [
        task for task in (chosen_tasks(workspace, None) if tasks is None else tasks) if _has_systems(workspace, task)
    ]
    parts = [system_comparison(workspace, task=task) for task in chosen]
    return Comparison(
        questions=[entry for part in parts for entry in part.questions],
        not_scored=[entry for part in parts for entry in part.not_scored],
    )


def _has_systems(workspace: Workspace, task: str) -> bool:
    protocol = load_protocol(workspace, task)
    design = design_of(workspace, protocol)
    if design and design.set.system_column:
        return True
    return any(len(each.among) > 1 or _picks_candidates(workspace, each) for each in protocol.questions)


def _picks_candidates(workspace: Workspace, question: Question) -> bool:
    return question.kind.makes_samples and has_systems(workspace)


@dataclass(frozen=True)
class _Flags:
    """The columns that the user has named."""

    system: list[str]
    input: list[str]
    metric: list[str]

    def check(self, columns: Sequence[str]) -> None:
        for flag, names in vars(self).items():
            for name in names:
                if fold(name) not in map(fold, columns):
                    fix = suggest(name, columns) if columns else "Only items from `add-items` have columns."
                    raise InputError(f"--{flag} names {name!r}, and the items have no such column", fix=fix)

    def among(self, columns: Sequence[str]) -> "_Flags":
        """Those that one set has, as it spells them."""
        spelt = {fold(name): name for name in columns}
        return _Flags(*([spelt[fold(name)] for name in names if fold(name) in spelt] for names in vars(self).values()))


class _TaskComparison:
    """One task's part of the comparison."""

    def __init__(self, workspace: Workspace, protocol: Protocol, design: Design | None, flags: _Flags) -> None:
        self._workspace, self._protocol, self._design = workspace, protocol, design
        self._flags = flags = flags.among(list(design.set.columns) if design else [])
        self._row: Callable[[str], dict[str, Any]] = cache(design.row) if design else lambda _: {}
        if design:
            known = design.set
            usual = [name for name in known.columns if fold(name) == "system"]
            named = flags.system if len(flags.system) == 1 else []
            design.set = known._replace(system_column=next(filter(None, [*named, known.system_column, *usual]), None))
            if flags.input:
                design.set = design.set._replace(input_column=flags.input[0])
            elif design.set.system_column != known.system_column:
                design.set = design.set._replace(input_column=find_input_column(workspace, design.set))

    def entries(self, comparing: Comparing, model: str | None) -> list[Compared | NotScored]:
        workspace, task, entries = self._workspace, self._protocol.name, list[Compared | NotScored]()
        found = collect_checked(vote_pages(workspace, task)).questions
        notices = task_notices(workspace, self._protocol)
        voided, corrected = (
            {each.question: each for each in counts if each.role == Role.VOTE}
            for counts in (voided_judgements(workspace, task, "void"), voided_judgements(workspace, task, "correction"))
        )
        for question in self._protocol.questions:
            answers = found.get((task, question.name))
            if not (judgements := answers and clean(answers, {}, alone=False)):
                continue
            judge = self._judge(model, question) if model else None
            compared = compare(judgements, partial(self._outputs, question), comparing, judge)
            if isinstance(compared, NotScored):
                entries.append(compared)
                continue
            for entry in compared:
                if void := voided.get(question.name):
                    votes, people = count(void.judgements, "voided judgement"), count(void.annotators, "annotator")
                    entry.disclosures.append(f"The figures leave out {votes} by {people}.")
                if set_aside := corrected.get(question.name):
                    votes = count(set_aside.judgements, "judgement")
                    entry.disclosures.append(f"The figures leave out {votes} of items that were corrected afterwards.")
                entry.disclosures += [*self._unblinded(), *notices]
                entry.disclosures += model_notices(workspace, task, question.name, model) if model else []
                entry.notes += self._column_notes()
                entries.append(entry)
        return entries

    def _judge(self, model: str, question: Question) -> ModelAnswers:
        workspace, protocol = self._workspace, self._protocol
        sampling = sampling_of(workspace, protocol, model)
        return ModelAnswers(model, model_judgements(workspace, protocol, model, question, sampling.undrawn), sampling)

    def _outputs(self, question: Question, item_ids: Sequence[str]) -> Outputs:
        if not (design := self._design):
            by_search = _picks_candidates(self._workspace, question)
            return Outputs(coded(item_ids), behind=partial(candidate_systems, self._workspace) if by_search else None)
        rows = list(map(self._row, item_ids))
        outputs, column = list(map(design.output_in, rows, item_ids)), design.set.system_column
        return Outputs(
            coded([each.input for each in outputs]),
            coded([each.system for each in outputs]) if column else None,
            self._behind(question),
            {name: metric_values(name, [row.get(name, "") for row in rows], item_ids) for name in self._flags.metric},
        )

    def _behind(self, question: Question) -> SystemsOf | None:
        columns = self._flags.system
        if len(columns) < 2 or not question.among:
            return None
        if len(columns) != len(question.among):
            cause = f"{question.name!r} is among {len(question.among)} columns, and --system names {len(columns)}"
            raise InputError(cause, fix=f"Name the system behind each of {some(question.among, 20)}, in that order.")
        pairs = list(zip(question.among, columns, strict=True))
        return lambda item: {option: [name] for option, column in pairs if (name := self._row(item)[column])}

    def _unblinded(self) -> list[str]:
        shown = self._design and self._design.set.system_column in self._protocol.columns
        return ["Raters saw which system had made each output."] if shown else []

    def _column_notes(self) -> list[str]:
        if not self._design or not (columns := self._design.set).system_column:
            return []
        given = columns.input_column or columns.group_column
        where = f"the input is {given!r}" if given else "each item is an input of its own"
        return [f"The system is {columns.system_column!r}, and {where}. --system and --input change this."]
