"""The verdict in plain words, and what a careful reader should know beside it."""

from collections.abc import Callable, Iterator, Sequence

from annotation.agreement.model import AnnotatorSummary, Excluded, NotScored, QuestionReport
from annotation.agreement.stats.alpha import Interval
from annotation.agreement.stats.pairs import MAX_ANNOTATORS, MAX_PAIRS, Overlaps
from annotation.agreement.stats.ratings import SCALES
from annotation.wording import clip, count, inflect, origin_notice, some

RELIABLE, TENTATIVE = 0.8, 0.667  # Krippendorff's customary thresholds
TOO_FEW_ITEMS, FEW_ITEMS = 10, 30
MANY_RATERS = 5  # of an item, after which one more adds little
MANY_WRONG = 10  # percent of the audited labels

LeftOpen = Callable[[], int | None]  # how many items an adjudicator could still settle, if that is known


def verdict(question: QuestionReport, left_open: LeftOpen = lambda: None, *, verifiers: Sequence[str] = ()) -> str:
    """`verifiers` are the tasks that check the answers, where each item is meant to have only one."""
    finding, step = _judge_verified(verifiers) if verifiers else _judge(question, left_open)
    if apart := _only_obstacle(question):
        finding += f" Without {some([apart.name])}, alpha is {apart.alpha_without:z.2f}."
        step = "measure again, before you change the guidelines"
    if (audit := question.audit) and audit.percent_wrong > MANY_WRONG:
        finding = finding.replace("Reliable:", "Consistent:").replace("Probably reliable:", "Probably consistent:")
        finding += f" An audit rejected {audit.percent_wrong:.0f}% of the labels, whatever the agreement."
        step = "read the items that the audit rejected, and mend the guidelines or the labels before a release"
    if flagged := [annotator.name for annotator in question.per_annotator if annotator.flags]:
        step = f"check the work of {some(flagged, 3)}, and retrain or void where needed; then {step}"
    return f"{finding} Next, {step}."


def _only_obstacle(question: QuestionReport) -> AnnotatorSummary | None:
    """Somebody who is flagged for disagreeing, and without whom a poor alpha would do."""
    if question.kappa_blind is not None or question.paired_items < TOO_FEW_ITEMS or (question.alpha or 0) >= TENTATIVE:
        return None
    flagged = (one for one in question.per_annotator if any(flag.code == "low_agreement" for flag in one.flags))
    return next((one for one in flagged if (one.alpha_without or 0) >= TENTATIVE), None)


def _judge(question: QuestionReport, left_open: LeftOpen) -> tuple[str, str]:
    """What the figure shows, and what to do about it."""
    name, value, interval = "alpha", question.alpha, question.alpha_ci
    if question.kappa_blind is not None:
        name, value, interval = "blind kappa", question.kappa_blind, question.kappa_blind_ci
    more = "have more items judged"
    if question.overlap:
        more = "have more of the overlap judged"
    elif question.paired_items < question.items:
        more += " by two people or more"
    if value is None:
        step = "add items that call for other answers" if question.paired_items else more
        return f"Alpha is undefined: {question.undefined}.", step
    low, high = interval or (value, value)
    if question.paired_items < TOO_FEW_ITEMS:
        return f"Too little to judge: {name} rests on {count(question.paired_items, 'item')}.", more
    halves = question.coefficients.get("Split-half reliability (Pearson)")
    if halves and halves.value is not None and low > 0:
        return _judge_scores(halves.value)
    if value >= RELIABLE:
        if low >= RELIABLE and question.paired_items < FEW_ITEMS:
            return f"Probably reliable: {name} is above the customary {RELIABLE}, on few items.", more
        if low >= RELIABLE:
            return f"Reliable: {name} is above the customary {RELIABLE}.", _finish(question, left_open)
        doubt = f"but its interval goes down to {low:z.2f}"
        return f"Probably reliable: {name} reaches the customary {RELIABLE}, {doubt}.", more
    if value >= TENTATIVE:
        doubt = f", and its interval goes down to {low:z.2f}" if low < TENTATIVE else ""
        few = question.judgements < MANY_RATERS * question.items
        remedy = " or ".join(filter(None, [_adjudicate(question, left_open), "add a rater" if few else ""]))
        step = ", and ".join(filter(None, [remedy, _clarify(question)]))
        return f"Fit for tentative conclusions: {name} is between {TENTATIVE} and {RELIABLE}{doubt}.", step
    step = f"{_clarify(question)}, retrain on the most disputed items, and measure again on fresh ones"
    mean = question.coefficients.get("icc_1_k")
    if mean and (mean.value or 0) >= RELIABLE:
        step = f"use the mean of each item's ratings, whose ICC(1,k) is {mean.value:.2f}, and no single rating"
    if interval is None:
        return f"Not shown to be reliable: {name} is below {TENTATIVE}.", step
    if high < 0:
        step = "check that everybody uses the answers in the same sense"
        return "Worse than chance: the annotators disagree systematically.", step
    if high >= TENTATIVE:
        doubt = f"though its interval goes up to {high:z.2f}"
        return f"Not shown to be reliable: {name} is below {TENTATIVE}, {doubt}.", f"{_clarify(question)}, and {more}"
    if low <= 0:
        return f"Not shown to be better than chance: the interval of {name} includes 0.", step
    return f"Not reliable: {name} is above chance, but below the customary {TENTATIVE}.", step


def _judge_verified(verifiers: Sequence[str]) -> tuple[str, str]:
    finding = "Alpha does not apply: one person answers each item, and others verify the answer."
    return (
        finding,
        f"read the agreement of {some(verifiers, quote=False)}, which says how far the verdicts can be trusted",
    )


def _judge_scores(reliability: float) -> tuple[str, str]:
    """For a scale made from tuples. Its result is the scores, which can be reliable where single answers are not."""
    figure = f"the scores' split-half reliability is {reliability:z.2f}"
    more = "have more people judge each tuple, or put each option into more tuples"
    if reliability >= RELIABLE:
        return f"Reliable: {figure}. Alpha is that of single answers.", "use the counted scores, and no single answer"
    if reliability >= TENTATIVE:
        return f"Fit for tentative conclusions: {figure}, between {TENTATIVE} and {RELIABLE}.", more
    return f"Not yet reliable: {figure}, below {TENTATIVE}.", more


def _adjudicate(question: QuestionReport, left_open: LeftOpen) -> str:
    """The step that settles what is still open, or nothing if nothing is."""
    items = left_open() if question.disputed_items else 0
    if items is None:
        return "adjudicate the disputed items"
    return f"adjudicate the {count(items, 'item')} that the votes leave open" if items else ""


def _finish(question: QuestionReport, left_open: LeftOpen) -> str:
    last = "release the labels" if question.audit else "audit a random sample of the labels for their error rate"
    return ", and ".join(filter(None, [_adjudicate(question, left_open), last]))


def _clarify(question: QuestionReport) -> str:
    classes = question.level == "nominal" and question.kappa_blind is None and not question.best_match
    if classes and len(question.labels) > 2 and question.confusions:
        return "make the guidelines clearer on {!r} against {!r}".format(*map(clip, question.confusions[0].labels))
    return "make the guidelines clearer"


def caveats(question: QuestionReport, interval: Interval | None, overlaps: Overlaps | None) -> Iterator[str]:
    if notice := origin_notice(question.origins):
        yield notice
    if 0 < question.paired_items < FEW_ITEMS:
        yield f"Only {count(question.paired_items, 'item')} had two judgements or more, so every figure is rough."
    if question.paired_items and not question.overlap and (single := question.items - question.paired_items):
        yield f"{count(single, 'item')} had a single judgement, which alpha leaves out."
    if not question.paired_items and question.annotators > 1 and not question.task:
        yield "No two annotators share an item. If they should, check how items are identified (--item)."
    yield from _labels(question)
    if interval and interval.low == interval.high == 1:
        yield f"With no disagreement to resample, the interval has no width; {_hidden(question.paired_items)}."
    if interval and interval.undefined_resamples:
        yield f"The interval leaves out {count(interval.undefined_resamples, 'resample')} that held only one label."
    if overlaps and overlaps.teams > 1 and question.paired_items:
        yield f"The annotators form {overlaps.teams} groups with no item in common, which cannot be compared."
    if overlaps and not overlaps.complete:
        yield f"Listed pairs are the {MAX_PAIRS:,} with most overlap, among the {MAX_ANNOTATORS:,} busiest annotators."
    if question.best_match and question.best_match.slots and not question.best_match.shuffled:
        yield "The candidates were not shuffled, so a shared liking for the first slot cannot be told from agreement."
    if question.kappa_blind is not None:
        yield _alpha_explained(question)
    elif (match := question.best_match) and (ranks := match.ranks) and ranks[0].percent >= 80:
        yield (
            f"{ranks[0].percent:.0f}% of the chosen images were the {match.ranked_by}'s first hit. Alpha gives no "
            f"credit for what the {match.ranked_by} already knew, so read it beside raw agreement."
        )
    if question.cross_check and question.cross_check.matches is False:
        yield f"{question.cross_check.package} gives another alpha. Please report this as a bug."


def _alpha_explained(question: QuestionReport) -> str:
    match = question.best_match
    favourite = f"a {match.ranked_by} rank" if match else "one of the options"
    if match and match.ranks and match.ranks[0].percent >= 50:
        favourite = f"the {match.ranked_by}'s first hit ({match.ranks[0].percent:.0f}% of the chosen images)"
    return (
        f"Alpha counts a shared liking for {favourite} as chance. But the order was shuffled, so only looking could "
        f"lead there: people who did not look would agree on {question.percent_blind:.1f}%, and blind kappa is "
        "measured from that."
    )


def exclusion_notice(entry: QuestionReport | NotScored, excluded: Excluded) -> str:
    verb = inflect(excluded.judgements, "was", "were")
    whose = f"{count(excluded.judgements, 'judgement')} by {count(excluded.annotators, 'annotator')}"
    return _with_and_without(f"{whose} {verb} voided and {verb} excluded.", entry, excluded)


def correction_notice(entry: QuestionReport | NotScored, excluded: Excluded) -> str:
    votes = count(excluded.judgements, "judgement was", "judgements were")
    return _with_and_without(f"{votes} set aside, since the item was corrected afterwards.", entry, excluded)


def _with_and_without(text: str, entry: QuestionReport | NotScored, excluded: Excluded) -> str:
    them = inflect(excluded.judgements, "it", "them")
    question = entry if isinstance(entry, QuestionReport) else None
    if excluded.las_with is not None:
        score = question.trees.scores.get("las") if question and question.trees else None
        without = f"{score.percent:.1f}%" if score else "undefined"
        return f"{text} LAS was {excluded.las_with:.1f}% with {them}, and {without} without."
    alpha = question.alpha if question else None
    if alpha is None and excluded.alpha_with is None:
        return text
    included, without = ("undefined" if value is None else f"{value:z.3f}" for value in (excluded.alpha_with, alpha))
    interval = excluded.alpha_with_ci and " (95% CI {:z.3f} to {:z.3f})".format(*excluded.alpha_with_ci)
    return f"{text} Alpha was {included} with {them}{interval or ''}, and {without} without."


def _hidden(items: int) -> str:
    return f"up to {1 - 0.05 ** (1 / items):.1%} of further items could still be disputed"


def _labels(question: QuestionReport) -> Iterator[str]:
    if question.level not in SCALES or question.level == "masi":
        return
    if question.alpha is None or question.kappa_blind is not None or not question.labels:
        return
    common = max(question.labels, key=lambda label: label.judgements)
    if common.percent >= 85:
        yield (
            f"The labels barely vary: {common.percent:.0f}% are {common.label!r}. Chance agreement is then high, and "
            "a few disagreements make alpha low, so read it beside raw agreement."
        )
    ordinal = question.coefficients.get("alpha_ordinal")
    if question.level == "nominal" and ordinal and ordinal.value is not None and ordinal.value > question.alpha + 0.1:
        yield (
            "The numbers were treated as classes, though disagreements fall on neighbouring ones. If they are "
            f"ratings, use --level interval, or --level ordinal, which gives {ordinal.value:.3f}."
        )
    if question.level == "nominal" and common.percent < 2 and question.judgements > 100:
        yield "Hardly any label recurs. If these are measurements or free text, nominal alpha does not suit them."
