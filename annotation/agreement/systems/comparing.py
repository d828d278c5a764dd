"""One question's part of a comparison."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.agreement.judges import ASSUMED_RANDOM
from annotation.agreement.model import NotScored
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.reading.names import loose
from annotation.agreement.selection import Selection
from annotation.agreement.stats.arrays import defined
from annotation.agreement.stats.crossed import LEVEL, SystemMeans, holm
from annotation.agreement.subsets import Bootstrap
from annotation.agreement.systems.advice import advise
from annotation.agreement.systems.judged import CorrectedMeans, ModelAnswers, NotCorrected
from annotation.agreement.systems.metrics import add_metrics
from annotation.agreement.systems.model import Compared, SystemMean, SystemPair
from annotation.agreement.systems.scores import Outputs, OutputsOf, Scores, measures_of, scores_of
from annotation.agreement.systems.wording import verdict
from annotation.errors import InputError, suggest
from annotation.files.tables import cell_text
from annotation.kinds.measures import WIN_RATE, Measure
from annotation.wording import count, natural, some

RESAMPLES = 1000
MAX_SYSTEMS = 200
MAX_SHARES = 12  # of one question's answers, unless they are named
_FEW_INPUTS = 15
_OPPOSITES = (("yes", "no"), ("true", "false"), ("1", "0"))


@dataclass(frozen=True)
class Comparing:
    """The choices that hold for a whole comparison."""

    bootstrap: Bootstrap
    answers: Collection[str] = ()  # those whose shares are wanted

    def check_answers(self, found: list[Compared]) -> None:
        """Refuse an answer that no question has."""
        for name in self.answers:
            if all(loose(name) != loose(each.answer or "") for each in found):
                known = [each.answer for each in found if each.answer]
                fix = suggest(name, known) if known else "It is for questions whose answers are classes."
                raise InputError(f"--answer names {name!r}, which nobody gave", fix=fix)


def compare(
    everyone: Judgements, outputs_of: OutputsOf, comparing: Comparing, model: ModelAnswers | None = None
) -> list[Compared] | NotScored:
    """An entry for each of the question's measures. The answers of a `model` are corrected by people's."""

    def not_scored(reason: str) -> NotScored:
        return NotScored(name=everyone.name, task=everyone.task or None, reason=reason)

    selection = Selection(everyone, [model.name] if model and not model.sampling else [])
    judgements = selection.unconditional
    outputs = outputs_of(judgements.ratings.items)
    measures = _chosen(measures_of(judgements, outputs), comparing.answers)
    if not measures:
        return not_scored("its answers give a system no score")
    if WIN_RATE not in measures and not outputs.system:
        return not_scored("no column names the system behind each item; name one with --system")
    if judgements.choices and not judgements.choices.named and not outputs.behind:
        return not_scored("it is not known which system gave each picture")
    if len(measures) > MAX_SHARES and not comparing.answers:
        return not_scored(f"it has {len(measures):,} different answers; name those that matter with --answer")
    found = []
    for scores in scores_of(judgements, outputs, measures):
        if len(scores.systems) > MAX_SYSTEMS:
            return not_scored(f"it has {len(scores.systems):,} systems, and the limit is {MAX_SYSTEMS}; check --system")
        try:
            corrected = CorrectedMeans(judgements, scores, model, outputs_of) if model else None
        except NotCorrected as objection:
            return not_scored(f"the model cannot be corrected, since {objection}")
        found.append(_compared(judgements, scores, outputs, comparing, corrected))
        found[-1].disclosures += _left_out(selection, model)
        if model and corrected:
            found[-1].model, found[-1].model_outputs = model.name, corrected.model_outputs
            found[-1].disclosures += [] if model.sampling else [ASSUMED_RANDOM]
    return found or not_scored("no answer compares two systems")


def _chosen(measures: list[Measure], answers: Collection[str]) -> list[Measure]:
    """The shares that were asked for, if the question has any of them. Of yes and no, one says it all."""
    by_answer = {loose(cell_text(each.answer)): each for each in measures if each.answer is not None}
    if named := [by_answer[name] for name in dict.fromkeys(map(loose, answers)) if name in by_answer]:
        return named
    return next(([by_answer[yes]] for yes, no in _OPPOSITES if by_answer.keys() == {yes, no}), measures)


def _compared(
    judgements: Judgements, scores: Scores, outputs: Outputs, comparing: Comparing, corrected: CorrectedMeans | None
) -> Compared:
    seen, measure, names = scores.seen, scores.measure, scores.systems
    people, sign = SystemMeans(seen, is_share=measure.is_share), 1 if measure.lower_is_better else -1
    estimate = corrected.means if corrected else people
    means = estimate.means
    order = np.array(sorted(range(len(names)), key=lambda at: (sign * _figure(means.value[at]), natural(names[at]))))
    a, b = (order[places] for places in np.triu_indices(len(names), 1))
    differences, p = estimate.differences(a, b)
    pairs = [
        SystemPair(
            a=names[a[at]],
            b=names[b[at]],
            difference=defined(differences.value[at]),
            low=defined(differences.low[at]),
            high=defined(differences.high[at]),
            p=_probability(p[at]),
            p_adjusted=_probability(adjusted),
            significant=bool(adjusted < LEVEL),
        )
        for at, adjusted in enumerate(holm(p))
    ]
    beats = np.zeros((len(names), len(names)), bool)
    beats[a, b] = [pair.significant for pair in pairs]
    steps, sizes = judgements.asked.choices if judgements.asked.has_numbers else (), np.bincount(seen.system)
    ends = min(steps, default=-np.inf), max(steps, default=np.inf)
    systems = [
        SystemMean(
            name=names[at],
            mean=_figure(means.value[at]),
            low=defined(means.low[at].clip(*ends)),
            high=defined(means.high[at].clip(*ends)),
            outputs=estimate.outputs[at],
            judgements=sizes[at],
            ranks=(1 + beats[:, at].sum(), len(names) - beats[at].sum()),
            tied_with=[names[other] for other in order if other != at and not (beats[at, other] or beats[other, at])],
            model_alone=defined(corrected.corrections[at].model_alone) if corrected else None,
            people_alone=defined(people.mean[at]) if corrected else None,
        )
        for at in order
    ]
    used = np.flatnonzero(np.bincount(scores.rows))
    compared = Compared(
        name=judgements.name,
        task=judgements.task or None,
        measure=measure.name,
        answer=None if measure.answer is None else cell_text(measure.answer),
        is_share=measure.is_share,
        lower_is_better=measure.lower_is_better,
        inputs=seen.input.max() + 1,
        annotators=None if judgements.anonymous else np.count_nonzero(np.bincount(seen.rater)),
        judgements=len(used),
        origins=dict(sorted(judgements.origin.at(used).counts().items())),
        systems=systems,
        pairs=pairs,
        notes=list(judgements.notes),
    )
    if idle := len(judgements.ratings.item) - len(used):
        compared.disclosures.append(f"The figures leave out {count(idle, 'answer')} that gave no system a score.")
    compared.verdict, compared.caveats = verdict(compared), list(_caveats(compared, judgements, scores))
    if not corrected:
        advise(compared, differences.spread)
    if outputs.metrics:
        add_metrics(compared, scores, outputs.metrics, judgements.ratings.item[scores.rows], comparing.bootstrap)
    return compared


def _figure(value: Any) -> float:
    return defined(value) or 0.0


def _probability(p: float) -> float | None:
    return float(f"{p:.6g}") if np.isfinite(p) else None


def _left_out(selection: Selection, model: ModelAnswers | None) -> Iterator[str]:
    if further := len(selection.people.ratings.item) - len(selection.unconditional.ratings.item):
        yield f"The figures leave out {count(further, 'vote')} that a rule asked for because of the earlier votes."
    used = model.name.casefold() if model else None
    if by_models := sum(len(each.item) for name, each in selection.models.items() if name.casefold() != used):
        yield f"The figures leave out {count(by_models, 'model-labelled answer')}."


def _caveats(compared: Compared, judgements: Judgements, scores: Scores) -> Iterator[str]:
    """What the design cannot support."""
    seen, size = scores.seen, len(scores.systems)
    met = np.zeros((seen.rater.max() + 1, size), bool)
    met[seen.rater, seen.system] = True
    alone = [name for name, raters in zip(scores.systems, met.sum(axis=0), strict=True) if raters == 1]
    outputs = [each.outputs for each in compared.systems]
    if compared.annotators is None:
        yield "The raters are not named, so the intervals cover the inputs alone, and may be too narrow."
    elif compared.annotators == 1:
        yield "There is one rater, so the intervals hold for that person alone."
    elif alone:
        yield f"One person gave all the judgements of {some(alone)}, so the figures mix up the system with its rater."
    elif compared.annotators == 2 or (compared.annotators == 3 and len(seen.value) < 2 * sum(outputs)):
        yield "Two or three raters say little of how people differ, so the intervals are rough."
    if few := [each.name for each in compared.systems if each.outputs < _FEW_INPUTS]:
        yield f"There are fewer than {_FEW_INPUTS} inputs for {some(few)}, so the intervals are rough."
    if size > 1 and sum(outputs) == compared.inputs:
        yield "No two systems share an input, so their differences also reflect their inputs. Check --input."
    elif scores.measure == WIN_RATE and size > 2 and min(outputs) < 0.9 * compared.inputs:
        yield "Not every system was shown for every input, and a win rate depends on the opponents that a system met."
    elif min(outputs) < 0.9 * compared.inputs:
        yield f"Systems have from {min(outputs):,} to {max(outputs):,} of the {compared.inputs:,} inputs judged."
    if when := judgements.asked.when:
        yield f"This was asked only after certain answers to {some(when)}, so it describes those outputs alone."
