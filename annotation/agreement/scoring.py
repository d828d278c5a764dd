"""One question's part of the report."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from annotation.agreement import model
from annotation.agreement.best_match import BestMatchAnalysis
from annotation.agreement.blind import Blind
from annotation.agreement.judges import ASSUMED_RANDOM, Judge, Sampling
from annotation.agreement.outcomes import Campaign, Outcomes
from annotation.agreement.own_figures import kinds_figures
from annotation.agreement.picks import add_habits, add_kappa, compare_systems
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.selection import Selection
from annotation.agreement.stats.alpha import Alpha
from annotation.agreement.stats.annotators import summarise_annotators
from annotation.agreement.stats.arrays import defined
from annotation.agreement.stats.coefficients import (
    chance_corrected,
    coefficient,
    intraclass,
    observed_agreement,
    weightings,
)
from annotation.agreement.stats.cross_check import cross_check, is_cheap
from annotation.agreement.stats.labels import find_confusions, has_categories, summarise_labels
from annotation.agreement.stats.metrics import Nominal
from annotation.agreement.stats.models import score_model
from annotation.agreement.stats.pairs import compare_pairs, find_overlaps
from annotation.agreement.stats.ratings import NUMERIC, Ratings
from annotation.agreement.subsets import Bootstrap, bounds, by_batch, find_disputes
from annotation.agreement.verdict import caveats, verdict
from annotation.errors import InputError

EPSILON = 0.1  # the strictest of the alternative annotator test's customary values


@dataclass(frozen=True)
class Scoring:
    """The choices that hold for a whole report."""

    bootstrap: Bootstrap
    cross_check: bool = False
    epsilon: float = EPSILON
    models: Collection[str] = ()  # annotators

    def __post_init__(self) -> None:
        if not 0 <= self.epsilon < 1:
            raise InputError("epsilon is a share, from 0 to below 1", fix="0.1, 0.15 and 0.2 are customary.")


def score(
    everyone: Judgements,
    scoring: Scoring,
    campaign: Campaign,
    predictions: Mapping[str, tuple[Ratings, Sampling]] | None = None,
) -> model.QuestionReport | model.NotScored:
    """`predictions` holds the answers of models that are no annotators, and how people's items were drawn."""
    if not everyone.has_classes:
        return kinds_figures(Selection(everyone, scoring.models), scoring.bootstrap, campaign)
    selection, bootstrap = Selection(everyone, scoring.models), scoring.bootstrap
    people, judgements = selection.people, selection.measured
    ratings, choices = judgements.ratings, judgements.choices
    alpha = Alpha(ratings)
    interval = bootstrap.interval(alpha)
    if interval and not interval.exact:
        judgements.notes.append("With so many distinct items, the interval resamples random groups of them.")
    batches = by_batch(judgements, alpha)
    models = {**(predictions or {}), **{name: (answers, None) for name, answers in selection.models.items()}}
    question = model.QuestionReport(
        name=judgements.name,
        task=judgements.task or None,
        prompt=everyone.asked.prompt or None,
        level=ratings.scale.level,
        items=len(people.ratings.items),
        annotators=len(people.ratings.annotators),
        annotators_named=not people.anonymous,
        judgements=len(people.ratings.item),
        paired_items=alpha.items,
        overlap=selection.overlap,
        missing=judgements.missing,
        origins=people.origins,
        percent_agreement=defined(100 * observed_agreement(ratings.patterns, Nominal())),
        alpha=defined(alpha.value),
        alpha_ci=bounds(interval),
        undefined=alpha.undefined,
        verdict="",
        models=[
            Judge(answers, selection.unconditional, sampling).add_to(
                score_model(name, answers, ratings, scoring.epsilon)
            )
            for name, (answers, sampling) in models.items()
        ],
        systems=compare_systems(selection.unconditional, campaign.systems_of, bootstrap) if choices else [],
        disclosures=list(selection.disclosures()),
        notes=judgements.notes,
        batches=batches,
        cross_check=cross_check(alpha) if scoring.cross_check or is_cheap(alpha) else None,
    )
    question.disputed_items, question.disputed = find_disputes(judgements, alpha)
    if has_categories(ratings):
        question.labels, question.confusions = summarise_labels(ratings), find_confusions(ratings)
    overlaps = None if judgements.anonymous else find_overlaps(ratings)
    if overlaps:
        question.pairs = compare_pairs(ratings, overlaps.keys, none=0 if choices and choices.searched else None)
        question.per_annotator = list(summarise_annotators(alpha, judgements.seconds, overlaps.partners))
    question.coefficients = _cohen(ratings, question.pairs)
    if not choices or choices.named:  # Fleiss' and Gwet's chance terms would pool unequal numbers of candidates
        question.coefficients |= chance_corrected(ratings) | _numeric(ratings, named=not judgements.anonymous)
    blind = Blind(ratings, choices) if choices and alpha.items else None
    if choices:
        add_habits(question.per_annotator, ratings, choices)
        if blind and choices.shuffled:
            add_kappa(question, ratings, blind, bootstrap)
    voters = everyone if everyone.task else people  # in a workspace, a stored answer of any origin is a vote
    if choices and choices.searched:
        analysis = BestMatchAnalysis(ratings, choices, Outcomes(voters, campaign.decided()), blind)
        question.best_match = analysis.summary(bootstrap, campaign.same_picture)
        question.audit = question.best_match.audit
    elif voters.audits:
        question.audit = Outcomes(voters, campaign.decided()).audit()
    if everyone.lacks_rule:
        question.disclosures.append(
            "The task decides by a rule of its own, and its package is not installed. So no audit is scored, and "
            f"whatever is said here of kept items follows the rule {everyone.asked.consensus}."
        )
    if any(one.estimates and one.all_items > one.items and one.name in selection.models for one in question.models):
        question.disclosures.append(ASSUMED_RANDOM)
    question.verdict = verdict(question, partial(campaign.left_open, voters))
    question.caveats = list(caveats(question, interval, overlaps))
    return question


def _cohen(ratings: Ratings, pairs: list[model.AnnotatorPair]) -> dict[str, model.Coefficient]:
    if len(ratings.annotators) == 2 and pairs:
        return {
            name: model.Coefficient(value=value, undefined=pairs[0].undefined)
            for name, value in pairs[0].coefficients.items()
        }
    reason = "it compares exactly two named annotators" + ("; see the pairs" if pairs else "")
    return {f"cohen_kappa{kind}": model.Coefficient(value=None, undefined=reason) for kind in weightings(ratings.scale)}


def _numeric(ratings: Ratings, *, named: bool) -> dict[str, model.Coefficient]:
    """Alpha at the other levels that the labels allow, which shows what a guessed level costs; and the ICCs."""
    scale, results = ratings.scale, {}
    if scale.numbers is None or (len(scale.numbers) < 3 and scale.level == "nominal"):
        return {}
    for level in ("nominal", "ordinal", "interval"):
        alpha = Alpha(ratings.at_level(replace(scale, level=level)))
        results[f"alpha_{level}"] = coefficient(alpha.value, alpha.undefined or "")
    return results | (intraclass(ratings, scale.numbers, named_annotators=named) if scale.level in NUMERIC else {})
