"""The report. `agreement report --json` prints it, and its JSON Schema is published.

Percentages run from 0 to 100. An undefined value is null, and `undefined` beside it says why.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, get_origin

from pydantic import BaseModel, ConfigDict, Field

from annotation.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd

Bounds = tuple[float, float]
PUBLISHED = ConfigDict(
    allow_inf_nan=False, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
)


class _Part(BaseModel):
    model_config = PUBLISHED


class Coefficient(_Part):
    value: float | None
    undefined: str | None = None
    ci: Bounds | None = None
    """The 95% item-bootstrap interval, for a figure that the question's kind gives."""


class LabelSummary(_Part):
    label: str
    judgements: int
    percent: float
    alpha: float | None
    """Nominal alpha for this label against all others."""
    alpha_ci: Bounds | None = None
    """For the labels of spans, whose `judgements` are the words that people marked."""
    undefined: str | None


class Confusion(_Part):
    labels: tuple[str, str]
    count: int
    """Pairs of annotators who gave one item these two answers."""
    percent: float
    """Of all disagreeing pairs."""


class AnnotatorPair(_Part):
    annotators: tuple[str, str]
    overlap: int
    """Items that both judged."""
    percent_agreement: float | None
    percent_kept: float | None = None
    """For best-match: items on which both chose the same image."""
    coefficients: dict[str, float | None]
    """cohen_kappa, also with the suffix _linear, _quadratic or _masi by level; for trees, uas and las (0 to 1)."""
    undefined: str | None = None


class LabelHabit(_Part):
    """The label that an annotator uses most in excess of the others who judged the same items.

    It takes 20 such judgements.
    """

    label: str
    percent: float
    percent_others: float


class AnnotatorFlag(_Part):
    code: Literal["slot_bias", "one_label", "low_agreement", "fast"]
    text: str


class AnnotatorSummary(_Part):
    name: str
    judgements: int
    percent_agreement: float | None
    """With the others who judged the same items."""
    bias: float | None
    """On a numeric scale, the mean of their rating less the others' mean."""
    habit: LabelHabit | None
    median_seconds: float | None
    alpha_without: float | None
    """Alpha when their judgements are left out."""
    undefined: str | None
    distance: float | None = None
    """For answers that are no classes: how far theirs lie from the others' on the same items, on average."""
    percent_none: float | None = None
    percent_first_slot: float | None = None
    """Of the images they chose from two or more, those shown first."""
    flags: list[AnnotatorFlag]


class Answer(_Part):
    label: str
    count: int
    annotators: list[str]
    """At most ten of them."""
    value: Any = None
    """Where it is drawn on its item, as spans and boxes are: the answer as it is stored."""


class Dispute(_Part):
    item: str
    disagreement: float
    """The mean distance between its judgements, where 1 is the greatest that the scale allows."""
    answers: list[Answer]
    text: str | None = None
    images: list[str] = []
    """The item's picture, or for best-match its candidates in search order."""
    subject: dict[str, Any] | None = None
    """What its answers point into: the marked text, or the size of the marked picture."""


class Subset(_Part):
    """Agreement on some of the items."""

    name: str
    items: int
    percent_agreement: float | None
    alpha: float | None
    alpha_ci: Bounds | None = None
    undefined: str | None


class Stratum(Subset):
    candidates: int
    percent_chance: float | None
    """The agreement of annotators who use each position as often as these did, whatever the content."""


class Baseline(_Part):
    """What annotators who never look at the content would score on these items."""

    name: str
    percent_agreement: float
    percent_kept: float
    pooled_alpha: float | None


class MatchFunnel(_Part):
    same_image: int
    both_none: int
    one_none: int
    different: int
    incomplete: int
    """In a workspace, also the items that have no vote yet."""


class PlaceChosen(_Part):
    """How often the image in a slot on screen, or at a rank in the search, was chosen from two or more."""

    place: int
    chosen: int
    percent: float
    percent_expected: float
    """If the place made no difference."""


class NearDuplicates(_Part):
    items: int
    """Items whose annotators all chose versions of one picture, but not the same file."""
    alpha_if_merged: float | None


class ItemProfile(_Part):
    """The kept items, or the dropped ones."""

    items: int
    mean_candidates: float | None
    mean_rank: float | None
    """Of the images that were chosen."""
    mean_words: float | None
    median_seconds: float | None


class Audit(_Part):
    """A further person's answers for a random sample of the kept items, against their labels."""

    audited: int
    wrong: int
    percent_wrong: float
    percent_wrong_ci: Bounds
    """Wilson's 95% interval."""
    kept: int
    estimated_wrong: int
    origins: dict[str, int]


class BestMatch(_Part):
    strata: list[Stratum]
    pooled_alpha: float | None
    """Alpha on positions without strata, which is too high when the number of candidates varies."""
    baselines: list[Baseline]
    any_match: Subset
    which_image: Subset
    funnel: MatchFunnel
    withdrawn: int = 0
    """Items whose chosen picture, or every candidate, was withdrawn. The funnel leaves them out."""
    shuffled: bool
    """Whether annotators saw the candidates in an order of their own. If not, slots and ranks cannot be told apart."""
    slots: list[PlaceChosen]
    ranks: list[PlaceChosen]
    near_duplicates: NearDuplicates | None
    """Null without the pictures, which a workspace has."""
    kept: ItemProfile
    """Also the items on which an adjudicator chose an image."""
    dropped: ItemProfile
    audit: Audit | None
    from_search: bool = True
    """False for a list of the user's own. Its task keeps a label of none too, which counts as `dropped` here."""

    @property
    def ranked_by(self) -> str:
        return "search" if self.from_search else "list"


class SystemStrength(_Part):
    """What made one of a question's options: a column of its `among`, or a candidate's `system`."""

    name: str
    comparisons: int
    """A chosen option is compared with each other one on its screen, and with "equal" every option is."""
    win_rate: float | None
    """The share of its comparisons that it won, from 0 to 1, where "equal" is half a win."""
    win_rate_ci: Bounds | None
    """Null, like that of the strength, if it won the same share in every item that had it."""
    strength: float | None
    """Log-strength with a mean of 0: Bradley-Terry for a pick, and Plackett-Luce for an order.

    Null for all if some systems never lost to the rest.
    """
    strength_ci: Bounds | None


class OptionScore(_Part):
    """One of many texts or pictures that people compared in tuples."""

    name: str
    score: float
    """From -1 to 1: the options that it beat less those that beat it, as a share of its tuple's others, on average.

    For best-worst answers, that is (best - worst) / shown.
    """
    best: int
    worst: int
    shown: int


class ModelConfusion(_Part):
    people: str
    model: str
    count: int
    """People's judgements with this answer, on items where the model gave that one."""


class Leaning(_Part):
    """The model's figure and people's, on the items that both answered."""

    value: str | None
    """The answer whose share, from 0 to 1, is given. Null for the mean rating."""
    model: float
    people: float


class Estimate(_Part):
    """What people would give for all the items, from the model's answers and people's sample (PPI++)."""

    value: str | None
    """The answer whose share, from 0 to 1, is given. Null for the mean rating."""
    model_alone: float | None
    people_alone: float
    """The mean over their items, each averaged over its votes."""
    estimate: float
    low: float
    """The 95% interval covers the choice of items, and takes the raters as given."""
    high: float
    judged: int
    """The items that people judged."""
    worth: int
    """How many they would have to judge to be as exact without the model."""


class ModelScore(_Part):
    """A model against the people, with the alternative annotator test (Calderon, Reichart and Dror, 2025)."""

    name: str
    items: int
    """Items that it answered and a person judged."""
    percent_agreement: float | None
    """With a person, averaged over items."""
    rmse: float | None
    """From a person's rating, on a numeric scale."""
    scoring: Literal["accuracy", "neg_rmse"]
    epsilon: float
    """By how much the model may trail a person, since it is cheaper."""
    annotators: int
    """The people against whom it was tested."""
    winning_rate: float | None
    """The share of them whom it could replace, from 0 to 1. It passes at 0.5."""
    advantage_probability: float | None
    """The chance that it is at least as near to the other people as one of them is."""
    undefined: str | None
    all_items: int = 0
    """Items that it answered."""
    confusion: list[ModelConfusion] = []
    leaning: Leaning | None = None
    """Where its share or mean lies furthest from people's."""
    estimates: list[Estimate] = []
    not_corrected: str | None = None
    """Why there are no estimates."""


class Overlap(_Part):
    """The random items that got a fixed number of votes, under a rule that saves votes."""

    items: int
    judgements: int


class TreeScore(_Part):
    label: str
    percent: float
    percent_ci: Bounds | None


class Trees(_Part):
    scores: dict[str, TreeScore]
    """By measure: uas, las, lemma, upos, xpos, feats and tokens, where the files fill the column."""
    tokenisation_mismatches: list[str]
    differing: list[str] = []
    """Every item whose trees differ."""


class CrossCheck(_Part):
    package: str
    alpha: float | None
    matches: bool | None
    undefined: str | None


class Excluded(_Part):
    """Votes that the manager voided, or set aside by a correction. They enter no other figure of the report."""

    annotators: int
    """People with at least one such vote."""
    judgements: int
    set_aside: int = 0
    """Those of them that only a correction excludes."""
    alpha_with: float | None = None
    """Alpha if these votes counted beside the others."""
    alpha_with_ci: Bounds | None = None
    las_with: float | None = None
    """For trees: the percentage of words with the same head and relation, if these votes counted."""


class QuestionReport(_Part):
    name: str
    task: str | None = None
    prompt: str | None = None
    level: str
    """nominal, ordinal, interval, ratio or masi; or, where the answers are no classes, their kind, such as tree."""
    items: int
    annotators: int
    annotators_named: bool = True
    """If not, the files do not tell how many people took part, and `annotators` is the most that judged one item."""
    judgements: int
    paired_items: int
    """Items with two judgements or more. Only these enter alpha."""
    overlap: Overlap | None = None
    """If given, every figure of agreement comes from it alone. The counts above and of kept items are of all votes."""
    missing: int = 0
    """Empty answers, which are not judgements."""
    origins: dict[str, int]
    """Judgements by origin: human, simulated or model."""
    percent_agreement: float | None
    """The share of agreeing pairs among an item's judgements, averaged over items."""
    alpha: float | None
    """Krippendorff's alpha. For best-match, on positions in search order, stratified by the number of candidates."""
    alpha_ci: Bounds | None = None
    """The 95% item-bootstrap interval."""
    undefined: str | None
    kappa_blind: float | None = None
    """For a shuffled pick: (observed - blind) / (1 - blind). The verdict then rests on it, and not on alpha."""
    kappa_blind_ci: Bounds | None = None
    percent_blind: float | None = None
    """The agreement of people who keep these annotators' rates of "none" and of each slot, but do not look."""
    verdict: str
    """It ends with what to do next."""
    audit: Audit | None = None
    models: list[ModelScore] = []
    systems: list[SystemStrength] = []
    scores: list[OptionScore] = []
    """The highest first. Their split-half reliability is among the `coefficients`."""
    caveats: list[str] = []
    notes: list[str] = []
    """What was guessed, merged or left out, and how to override it."""
    coefficients: dict[str, Coefficient] = {}
    labels: list[LabelSummary] = []
    confusions: list[Confusion] = []
    pairs: list[AnnotatorPair] = []
    per_annotator: list[AnnotatorSummary] = []
    disputed_items: int = 0
    disputed: list[Dispute] = []
    """The most disputed of them."""
    batches: list[Subset] = []
    best_match: BestMatch | None = None
    trees: Trees | None = None
    cross_check: CrossCheck | None = None
    """Null where it would be costly and was not asked for."""
    excluded: Excluded | None = None
    disclosures: list[str] = []
    """What changes the figures: voided votes, a changed rater count, a rule that saves votes, and models' answers."""


class NotScored(_Part):
    name: str
    task: str | None = None
    reason: str
    excluded: Excluded | None = None
    disclosures: list[str] = []
    """What the manager did that changes the figures: voided votes, and a changed rater count."""


class Report(_Part):
    """Agreement between annotators, for each question. Percentages run from 0 to 100."""

    questions: list[QuestionReport]
    not_scored: list[NotScored] = []
    notes: list[str] = []
    """What was guessed about the files, and how to override it."""
    seed: int = Field(0, ge=0)
    resamples: int = Field(1000, ge=0)

    def to_pandas(self, part: str | None = None) -> "pd.DataFrame":
        """A row for each question, or for each entry of one of its lists, such as "per_annotator" or "systems"."""
        return as_frame(QuestionReport, self.questions, part)


def as_frame(kind: type[BaseModel], questions: Sequence[Any], part: str | None, *keys: str) -> "pd.DataFrame":
    """A row for each question, or for each entry of its list `part`. That has the question's further `keys` too."""
    import pandas as pd

    lists = [name for name, field in kind.model_fields.items() if get_origin(field.annotation) is list]
    if part is None:
        return pd.json_normalize([question.model_dump(exclude=set(lists)) for question in questions])
    if part not in lists:
        raise InputError(f"a question has no list {part!r}", fix=suggest(part, lists))
    rows = [
        {"task": question.task, "question": question.name}
        | {key: getattr(question, key) for key in keys}
        | (entry if isinstance(entry, dict) else {part: entry})
        for question in questions
        for entry in question.model_dump(include={part})[part]
    ]
    return pd.json_normalize(rows)
