"""The course of a training run: the order of batches, halving the rate, and when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

_BATCHES_SORTED_TOGETHER = 20


def epoch_batches(lengths: Sequence[int], size: int, seed: Sequence[int]) -> list[list[int]]:
    """Every sample's index once, in shuffled batches of like length, which spares padding."""
    random = np.random.default_rng(seed)
    order: list[int] = random.permutation(len(lengths)).tolist()
    pool = size * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(order), pool):
        order[start : start + pool] = sorted(order[start : start + pool], key=lengths.__getitem__)
    return [order[size * batch : size * (batch + 1)] for batch in random.permutation(-(-len(order) // size))]


@dataclass(frozen=True)
class Validation:
    """One scoring of the dev split, with the mean loss per word and the rate of the batches before it."""

    phase: str
    batches: int
    loss: float
    learning_rate: float
    rouge1: float
    rouge2: float
    rougeL: float


@dataclass
class Schedule:
    """Where a run stands. With the weights, the optimiser and the random state, it is all that resuming needs."""

    learning_rate: float
    phase: str = "main"  # or "coverage"
    batches: int = 0  # in this phase
    finished: bool = False
    loss: float = 0.0  # summed since the last validation
    words: int = 0
    seconds: float = 0.0
    history: list[Validation] = field(default_factory=list)

    def _this_phase(self) -> list[Validation]:
        return [validation for validation in self.history if validation.phase == self.phase]

    @property
    def best(self) -> Validation:
        """This phase's first validation with the highest ROUGE-2. ROUGE-1 settles a tie."""
        return max(self._this_phase(), key=lambda validation: (validation.rouge2, validation.rouge1))

    @property
    def since_best(self) -> int:
        return len(self.history) - 1 - self.history.index(self.best)

    def record(self, scores: Sequence[float]) -> Validation:
        """Take in the dev split's ROUGE-1, -2 and -L, and halve the rate if ROUGE-2 has dropped."""
        validation = Validation(self.phase, self.batches, self.loss / self.words, self.learning_rate, *scores)
        if (earlier := self._this_phase()) and validation.rouge2 < earlier[-1].rouge2:
            self.learning_rate /= 2
        self.history.append(validation)
        self.loss, self.words = 0.0, 0
        return validation
