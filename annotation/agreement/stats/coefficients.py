"""Percent agreement, Fleiss' kappa, Gwet's AC1 and AC2, and intraclass correlations."""

import numpy as np

from annotation.agreement.model import Coefficient
from annotation.agreement.stats.arrays import Floats, defined, divide, sum_by
from annotation.agreement.stats.metrics import Absolute, Masi, Metric, Nominal, Squared
from annotation.agreement.stats.ratings import NUMERIC, Patterns, Ratings, Scale

NO_PAIRS = "no item has two judgements"
ONE_LABEL = "only one label was used, so agreement beyond chance is 0/0"


def coefficient(value: float | Floats, reason: str) -> Coefficient:
    """A value, or else the reason why there is none."""
    number = defined(float(value))
    return Coefficient(value=number, undefined=reason if number is None else None)


def weightings(scale: Scale) -> dict[str, Metric]:
    """The distances that suit a scale, by the suffix that they give to a coefficient's name."""
    metrics: dict[str, Metric] = {"": Nominal()}
    if scale.level in NUMERIC and scale.numbers is not None:
        metrics |= {"_linear": Absolute(scale.numbers), "_quadratic": Squared(scale.numbers)}
    if scale.level == "masi":
        metrics["_masi"] = Masi(scale.members[1])
    return metrics


def likeness(patterns: Patterns, metric: Metric) -> Floats:
    """For each pattern, 1 less the mean distance between two of its judgements; 1 for a single judgement."""
    return np.asarray(1 - divide(metric.within(patterns.counts), patterns.sizes * (patterns.sizes - 1), 0))


def observed_agreement(patterns: Patterns, metric: Metric) -> float:
    """The mean over items with two judgements or more, from 0 to 1."""
    return float(divide(patterns.paired @ likeness(patterns, metric), patterns.paired.sum()))


def chance_corrected(ratings: Ratings) -> dict[str, Coefficient]:
    """Fleiss' kappa and Gwet's coefficients, in Gwet's forms for items with unequal numbers of judgements."""
    patterns = ratings.patterns
    reason = ONE_LABEL if patterns.paired.any() else NO_PAIRS
    shares = divide(patterns.weights, patterns.sizes, 0) @ patterns.counts / patterns.weights.sum()
    labels = len(shares)
    variety = shares @ (1 - shares) if labels > 1 else 0

    def corrected(observed: float, chance: float | Floats) -> Coefficient:
        return coefficient(divide(observed - chance, 1 - chance), reason)

    results = {}
    for suffix, metric in weightings(ratings.scale).items():
        observed = observed_agreement(patterns, metric)
        if suffix == "_masi":
            results["mean_masi_similarity"] = coefficient(observed, NO_PAIRS)
            continue
        if not suffix:
            results["fleiss_kappa"] = corrected(observed, 1 - variety)
        total_weight = labels**2 - metric.within_dense(np.ones((1, labels)))[0]
        chance = divide(total_weight * variety, labels * (labels - 1))
        results[f"gwet_ac2{suffix}" if suffix else "gwet_ac1"] = corrected(observed, chance)
    return results


def intraclass(ratings: Ratings, numbers: Floats, *, named_annotators: bool) -> dict[str, Coefficient]:
    """Shrout and Fleiss's six forms. The one-way forms allow unequal numbers of judgements."""
    names = [f"icc_{model}_{unit}" for model in "123" for unit in "1k"]
    paired = ratings.only(ratings.peers > 0)
    sizes = np.bincount(paired.item)
    items, total = np.count_nonzero(sizes), len(paired.item)
    if items < 2:
        return dict.fromkeys(names, Coefficient(value=None, undefined="fewer than two items have two judgements"))
    if np.ptp(paired.value) == 0:
        return dict.fromkeys(names, Coefficient(value=None, undefined=ONE_LABEL))

    x = Squared(numbers).numbers[paired.value]
    x -= x.mean()
    item_means = divide(sum_by(paired.item, x, len(sizes)), sizes, 0)
    between = sizes @ item_means**2 / (items - 1)
    between *= between > 1e-20  # rounding error, where all the items have one mean
    within_squares = ((x - item_means[paired.item]) ** 2).sum()
    within = within_squares / (total - items)
    k = (total - (sizes**2).sum() / total) / (items - 1)
    values = [divide(between - within, between + (k - 1) * within), divide(between - within, between)]

    workloads = np.bincount(paired.annotator)
    if named_annotators and total == items * np.count_nonzero(workloads):
        annotator_squares = divide(sum_by(paired.annotator, x, len(workloads)) ** 2, workloads, 0).sum()
        error = (within_squares - annotator_squares) / ((items - 1) * (k - 1))
        error *= error > 1e-15
        drift = (annotator_squares / (k - 1) - error) / items
        denominators = between + (k - 1) * error + k * drift, between + drift, between + (k - 1) * error, between
        values += [divide(between - error, denominator) for denominator in denominators]
    crossed = Coefficient(value=None, undefined="this form needs the same named annotators to judge every item")
    flat = "the items' mean ratings vary too little"
    return dict.fromkeys(names, crossed) | {n: coefficient(v, flat) for n, v in zip(names, values, strict=False)}
