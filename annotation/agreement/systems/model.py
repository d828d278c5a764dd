"""The comparison of systems. `agreement systems --json` prints it, and its JSON Schema is published.

Shares and rates run from 0 to 1. Intervals are 95% ones. An undefined value is null.
"""

from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from annotation.agreement.model import PUBLISHED, Bounds, NotScored, as_frame

if TYPE_CHECKING:
    import pandas as pd


class _Part(BaseModel):
    model_config = PUBLISHED


class SystemMean(_Part):
    name: str
    mean: float
    """The mean of its outputs' means. An output is one system on one input."""
    low: float | None
    high: float | None
    outputs: int
    judgements: int
    ranks: tuple[int, int]
    """The first and the last place that the significant differences leave open."""
    tied_with: list[str]
    """The systems from which it cannot be told apart."""
    model_alone: float | None = None
    """With a `model`, the `mean` is its figure once corrected by people's, and these two are what each gave."""
    people_alone: float | None = None


class Size(_Part):
    """Of a study, with as many judgements on each output as now."""

    inputs: int
    raters: int


class Difference(_Part):
    a: str
    b: str
    difference: float | None
    """The figure of `a` less that of `b`."""
    low: float | None
    """The interval is this pair's own, and is not widened for the number of pairs."""
    high: float | None
    p: float | None
    p_adjusted: float | None
    """Corrected for the number of pairs, by Holm's method."""


class SystemPair(Difference):
    significant: bool
    """Whether `p_adjusted` is below 0.05."""
    needs: Size | None = None
    """If it is not significant: a study that would show a difference of this size three times in four."""


class Advice(_Part):
    """What would narrow the intervals of the differences."""

    more: Literal["inputs", "raters", "both"]
    with_twice_the_inputs: float
    """The intervals' width, as a share of what it is now."""
    with_twice_the_raters: float | None
    """Likewise, if twice as many people shared the same work. Null if the raters are not known apart."""
    text: str


class Correlations(_Part):
    size: int
    """The number of outputs, or of systems."""
    pearson: float | None
    pearson_ci: Bounds | None
    spearman: float | None
    spearman_ci: Bounds | None
    kendall: float | None
    """Tau-b."""
    kendall_ci: Bounds | None


class MetricCorrelations(Correlations):
    """An automatic metric's correlations with people's mean, over outputs."""

    name: str
    over_systems: Correlations | None
    """Between the systems' means, if there are three or more."""


class MetricPair(Difference):
    """Two metrics' correlations over the outputs that have both, without their signs."""

    coefficient: Literal["pearson", "spearman", "kendall"]


class People(Correlations):
    """One person's correlations with the mean of the others, over outputs."""

    ceiling: float | None
    """The Pearson correlation that a perfect metric would reach, since people's mean is itself uncertain."""
    ceiling_over_systems: float | None


class Compared(_Part):
    """The systems by one measure. A question with classes for answers has an entry for each."""

    name: str
    task: str | None
    measure: str
    answer: str | None
    """The answer whose share is measured."""
    is_share: bool
    lower_is_better: bool
    inputs: int
    annotators: int | None
    """Null if the judgements do not name them."""
    judgements: int
    origins: dict[str, int]
    systems: list[SystemMean]
    """From the first place to the last."""
    pairs: list[SystemPair]
    model: str | None = None
    """The model whose answers were corrected by people's judgements (PPI++)."""
    model_outputs: int | None = None
    verdict: str = ""
    advice: Advice | None = None
    metrics: list[MetricCorrelations] = []
    metric_pairs: list[MetricPair] = []
    people: People | None = None
    caveats: list[str] = []
    disclosures: list[str] = []
    """What a reader of the figures must be told."""
    notes: list[str] = []


class Comparison(_Part):
    """Systems compared by people's judgements, for each question."""

    questions: list[Compared]
    not_scored: list[NotScored] = []
    notes: list[str] = []
    """What was guessed about the files, and how to override it."""
    seed: int = 0

    def to_pandas(self, part: str | None = "systems") -> "pd.DataFrame":
        """A row for each system, or for each entry of another list, such as "pairs"; with None, for each question."""
        return as_frame(Compared, self.questions, part, "measure")
