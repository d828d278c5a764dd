"""Systems' means from a model's answers to all their outputs, corrected by the sample that people judged."""

from dataclasses import dataclass

import numpy as np

from annotation.agreement.judges import UNLIKE_THE_REST, Sampling
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.stats.arrays import Floats, Ints, divide, sum_by
from annotation.agreement.stats.corrected import FEWEST_JUDGED, Correction, are_drawn_at_random
from annotation.agreement.stats.crossed import SystemMeans
from annotation.agreement.systems.scores import Outputs, OutputsOf, Scores, coded, scores_of
from annotation.kinds.measures import WIN_RATE
from annotation.wording import clip, count, some


class NotCorrected(Exception):
    """Says why people's judgements cannot correct a model's."""


@dataclass(frozen=True)
class ModelAnswers:
    """One model's answers to a question, in the form of people's."""

    name: str
    judgements: Judgements | None
    sampling: Sampling | None = None  # None for a file


class CorrectedMeans:
    """Each system has a weight of its own for the model, which may suit one better than another."""

    def __init__(self, people: Judgements, scores: Scores, model: ModelAnswers, outputs_of: OutputsOf) -> None:
        if model.sampling and model.sampling.objection:
            raise NotCorrected(model.sampling.objection)
        if model.judgements is None:
            raise NotCorrected("it has not answered this question")
        ours, theirs = outputs_of(people.ratings.items), outputs_of(model.judgements.ratings.items)
        said = next(scores_of(model.judgements, theirs, [scores.measure]), None)
        if said is None:
            raise NotCorrected("its answers give no system a score")
        if unjudged := sorted(set(said.systems) - set(scores.systems)):
            raise NotCorrected(f"people have judged no output of {some(unjudged)}")
        inputs = coded([*ours.input.texts, *theirs.input.texts])
        self._shape = len(scores.systems), len(inputs.texts)
        our_inputs, their_inputs = np.split(inputs.codes, [len(ours.input.texts)])
        our_cells = self._cells(scores.seen.system, _inputs(people, scores, ours, our_inputs))
        systems = np.array([list(scores.systems).index(name) for name in said.systems])[said.seen.system]
        their_cells = self._cells(systems, _inputs(model.judgements, said, theirs, their_inputs))

        judged = set(people.ratings.items)
        in_sample = np.array([item in judged for item in model.judgements.ratings.items])
        sampled = np.zeros(np.prod(self._shape), bool)
        sampled[our_cells] = sampled[their_cells[in_sample[model.judgements.ratings.item[said.rows]]]] = True
        rows = self._means(our_cells, scores), self._means(their_cells, said), sampled.reshape(self._shape)
        self.corrections = [Correction(*row, np.arange(self._shape[1])) for row in zip(*rows, strict=True)]
        self._check(scores)

        # What the model leaves unexplained shows how far raters differ.
        explained = np.concatenate([each.explained for each in self.corrections])[our_cells]
        residual = scores.seen._replace(value=scores.seen.value - explained)
        self.means = SystemMeans(residual, is_share=scores.measure.is_share)
        estimates = np.array([each.estimate for each in self.corrections])
        if scores.measure == WIN_RATE:  # people's own figure counts an output by its comparisons
            estimates += SystemMeans(scores.seen).mean - [each.people_alone for each in self.corrections]
        self.means.correct(estimates, np.array([each.pulls for each in self.corrections]).T)
        self.model_outputs = int(np.isfinite(rows[1]).sum())

    def _cells(self, system: Ints, input: Ints) -> Ints:
        return system.astype(np.int64) * self._shape[1] + input

    def _means(self, cells: Ints, scores: Scores) -> Floats:
        """Of each system on each input."""
        size, seen = self._shape[0] * self._shape[1], scores.seen
        return divide(sum_by(cells, seen.value * seen.weight, size), sum_by(cells, seen.weight, size)).reshape(
            self._shape
        )

    def _check(self, scores: Scores) -> None:
        for name, each in zip(scores.systems, self.corrections, strict=True):
            if each.judged < FEWEST_JUDGED:
                outputs = count(each.judged, "output")
                raise NotCorrected(f"people have judged {outputs} of {clip(name)}, and it takes {FEWEST_JUDGED}")
        if not are_drawn_at_random(self.corrections):
            raise NotCorrected(UNLIKE_THE_REST)


def _inputs(judgements: Judgements, scores: Scores, outputs: Outputs, codes: Ints) -> Ints:
    """The input of each observation, by these codes for the outputs' own."""
    return np.asarray(codes[outputs.input.codes[judgements.ratings.item[scores.rows]]])
