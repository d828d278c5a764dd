"""The statistics against the `krippendorff` package and against their plain definitions."""

import random
from collections import Counter
from itertools import permutations

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from annotation.agreement import Vote, render_html, render_latex, render_text, report_votes
from annotation.agreement.stats import alpha as alpha_module
from annotation.agreement.stats import annotators, pairs
from annotation.agreement.stats.alpha import Alpha
from tests.agreement.simulation import coded, coverage, noisy_labels, panel

LEVELS = ["nominal", "ordinal", "interval", "ratio"]
cells = st.sampled_from([None, 0, 1, 2, 2.5, 7])
tables = st.integers(1, 4).flatmap(lambda n: st.lists(st.lists(cells, min_size=n, max_size=n), min_size=1, max_size=8))


def rows_of(table):
    return [(item, f"ann{who}", label) for item, row in enumerate(table) for who, label in enumerate(row)]


def score(rows, **options):
    return report_votes(rows, **{"resamples": 0, **options}).questions[0]


def masi(a, b):
    if a == b:
        return 0
    return 1 - len(a & b) / len(a | b) * (2 / 3 if a < b or b < a else 1 / 3)


def by_definition(items, distance):
    items = [item for item in items if len(item) > 1]
    pooled = [label for item in items for label in item]
    observed = sum(distance(a, b) / (len(item) - 1) for item in items for a, b in permutations(item, 2))
    return 1 - observed * (len(pooled) - 1) / sum(distance(a, b) for a, b in permutations(pooled, 2))


@pytest.mark.filterwarnings("error")
@given(tables, st.sampled_from(LEVELS))
def test_alpha_equals_the_krippendorff_package_or_says_why_not(table, level):
    assume(any(label is not None for row in table for label in row))
    report = report_votes(rows_of(table), level=level, resamples=50)
    (question,) = report.questions
    paired = [[label for label in row if label is not None] for row in table]
    if len({label for row in paired if len(row) > 1 for label in row}) < 2:
        assert question.alpha is None and question.undefined
        assert question.undefined in render_text(report) and question.undefined in render_latex(report)
    else:
        expected = krippendorff.alpha(np.array(table, float).T, level_of_measurement=level)
        assert question.alpha == pytest.approx(expected, abs=1e-9)
    assert all((part.value is None) == bool(part.undefined) for part in question.coefficients.values())


@given(tables, st.sampled_from(LEVELS), st.randoms(use_true_random=False))
def test_nothing_depends_on_order_or_names(table, level, rng):
    rows = rows_of(table)
    assume(any(label is not None for *_, label in rows))
    shuffled = rng.sample(rows, len(rows))
    before = score(rows, level=level, resamples=50)
    assert score(shuffled, level=level, resamples=50) == before
    renamed = score([(f"x{9 - i}", who[::-1], label) for i, who, label in shuffled], level=level, resamples=50)
    assert (renamed.alpha, renamed.alpha_ci) == (before.alpha, before.alpha_ci)
    if level == "nominal":
        relabelled = [(i, who, None if label is None else f"class {9 - label}") for i, who, label in rows]
        assert score(relabelled).alpha == pytest.approx(before.alpha)


@given(tables, st.sampled_from([*LEVELS, "masi"]))
def test_leave_one_out_equals_leaving_out(table, level):
    sets = {0: [], 1: ["a"], 2: ["a", "b"], 2.5: ["b", "c"], 7: ["a", "b", "c"]}
    rows = [(i, who, sets[x] if level == "masi" else x) for i, who, x in rows_of(table) if x is not None]
    assume(len({who for _, who, _ in rows}) > 1)
    for person in score(rows, level=level).per_annotator:
        expected = score([row for row in rows if row[1] != person.name], level=level).alpha
        assert person.alpha_without == pytest.approx(expected, abs=1e-9)


def test_masi_equals_its_definition_with_many_labels():
    rng = random.Random(0)
    items = [[frozenset(rng.sample(range(i, i + 5), rng.randrange(4))) for _ in range(3)] for i in range(0, 120, 3)]
    question = score(
        [(i, who, labels) for i, item in enumerate(items) for who, labels in enumerate(item)], cross_check=True
    )
    assert (question.level, question.cross_check.matches) == ("masi", True)
    assert question.alpha == pytest.approx(by_definition(items, masi))
    label = question.labels[3]
    assert label.alpha == pytest.approx(
        by_definition([[int(label.label) in s for s in item] for item in items], int.__ne__)
    )


def test_ratio_alpha_of_continuous_ratings_is_exact():
    generator = np.random.default_rng(0)
    values = np.exp(generator.normal(0, 3, (1200, 1)) + generator.normal(0, 1, (1200, 2)))
    values[:20, 0] = values[10:30, 1] = 0
    pooled = values.ravel()

    def distance(a, b):
        return ((a - b) / np.where(a + b > 0, a + b, 1)) ** 2

    expected = 1 - 2 * distance(*values.T).sum() * (len(pooled) - 1) / distance(pooled[:, None], pooled).sum()
    ratings = coded(np.repeat(np.arange(1200), 2), np.tile([0, 1], 1200), pooled, "ratio")
    assert Alpha(ratings).value == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("level", "items", "raters"), [("nominal", 60, 2), ("interval", 30, 2)])
def test_the_interval_covers_the_truth(level, items, raters):
    assert 0.92 <= coverage(level, items, raters, 300) <= 0.98


@pytest.mark.parametrize("level", LEVELS)
def test_resampling_groups_gives_the_exact_bootstraps_interval(level, monkeypatch):
    generator = np.random.default_rng(0)
    item, annotator = panel(generator, 6000, 3, 10)
    alpha = Alpha(coded(item, annotator, noisy_labels(generator, item), level))
    exact = alpha.interval(2000, 0)
    monkeypatch.setattr(alpha_module, "EXACT_PATTERNS", 0)
    grouped = alpha.interval(2000, 0)
    assert (exact.exact, grouped.exact) == (True, False)
    assert (grouped.low, grouped.high) == pytest.approx((exact.low, exact.high), abs=0.1 * (exact.high - exact.low))


def test_the_seed_fixes_the_interval():
    rng = random.Random(0)
    rows = [(item, who, rng.randrange(3)) for item in range(40) for who in range(3)]
    first, again, other = (score(rows, resamples=200, seed=seed).alpha_ci for seed in (1, 1, 2))
    assert first == again != other


def test_each_pair_equals_its_own_report(monkeypatch):
    chunks = pairs.chunks
    monkeypatch.setattr(pairs, "chunks", lambda costs: chunks(costs, 20))
    rng = random.Random(0)
    rows = [(item, f"ann{who}", rng.choice([1, 2, 4])) for item in range(40) for who in rng.sample(range(4), 3)]
    for pair in score(rows, level="interval").pairs:
        a, b = ({item: x for item, who, x in rows if who == name} for name in pair.annotators)
        shared = a.keys() & b.keys()
        assert pair.overlap == len(shared)
        for name, power in (("cohen_kappa_linear", 1), ("cohen_kappa_quadratic", 2)):
            chance = sum(abs(a[i] - b[j]) ** power for i in shared for j in shared) / len(shared)
            assert pair.coefficients[name] == pytest.approx(1 - sum(abs(a[i] - b[i]) ** power for i in shared) / chance)


def test_annotators_are_compared_alike_in_one_block_or_many(monkeypatch):
    rng = random.Random(0)
    rows = [(item, who, rng.choice([1, 2, 4])) for item in range(40) for who in rng.sample(range(5), 3)]
    expected, chunks = score(rows, level="interval").per_annotator, annotators.chunks
    monkeypatch.setattr(annotators, "chunks", lambda costs: chunks(costs, 40))
    assert score(rows, level="interval").per_annotator == expected


def test_a_crowd_lists_the_pairs_with_most_overlap(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 3)
    monkeypatch.setattr(annotators, "_RERANK_BUDGET", 0)
    rows = [(item, who, (item + who // 2) % 3) for who in range(40) for item in range(12 if who < 3 else 2)]
    question = score(rows, level="ordinal")
    assert [(pair.annotators, pair.overlap) for pair in question.pairs] == [(tuple(p), 12) for p in ("01", "02", "12")]
    assert any("most overlap" in caveat for caveat in question.caveats)


def test_bias_speed_confusions_and_disputes():
    votes = [
        Vote(item, who, 1 + item % 3 + (who == "ann3") * (3 if item == 7 else 1), seconds=seconds, batch=1 + item // 15)
        for item in range(30)
        for who, seconds in (("ann1", 10), ("ann2", 12), ("ann3", 1))
    ]
    question = score(votes, level="interval")
    assert [person.bias for person in question.per_annotator] == pytest.approx([-16 / 30, -16 / 30, 32 / 30])
    assert [person.median_seconds for person in question.per_annotator] == [10, 12, 1]
    flags = [[flag.code for flag in person.flags] for person in question.per_annotator]
    assert flags == [[], [], ["low_agreement", "fast"]]
    assert question.per_annotator[2].alpha_without == 1
    assert {c.labels: c.count for c in question.confusions} == Counter(
        {("1", "2"): 20, ("2", "3"): 18, ("3", "4"): 20, ("2", "5"): 2}
    )
    assert (question.disputed_items, question.disputed[0].item) == (30, "7")
    assert question.batches[1].alpha == score(votes[45:], level="interval").alpha


def test_an_annotator_with_one_label_is_flagged():
    rows = [(item, who, "a" if who == 3 else "abc"[item % 3]) for item in range(60) for who in range(4)]
    flags = [[flag.code for flag in person.flags] for person in score(rows).per_annotator]
    assert flags == [[], [], [], ["one_label", "low_agreement"]]


def pilot(answer, raters=3, items=12):
    """Four people take turns. `answer` gives a label's number for an item and a person."""
    seats = [(item, (item + seat) % 4) for item in range(items) for seat in range(raters)]
    return score([(item, f"ann{who}", "abcd"[answer(item, who) % 4]) for item, who in seats])


@pytest.mark.parametrize(("raters", "items"), [(3, 12), (4, 10), (2, 24)])
def test_a_small_pilot_names_the_person_without_whom_it_would_do(raters, items):
    question = pilot(lambda item, who: item // 2 + (who == 3), raters, items)
    assert [person.name for person in question.per_annotator if person.flags] == ["ann3"]
    assert "Without 'ann3', alpha is 1.00. Next, check the work of 'ann3'" in question.verdict
    assert "clearer" not in question.verdict


def test_nobody_is_named_for_a_few_slips_that_move_a_small_pilots_alpha():
    question = pilot(lambda item, who: item // 2 + (who == 3 and item < 4))
    assert question.per_annotator[3].alpha_without > question.alpha + 0.2
    assert not any(person.flags for person in question.per_annotator)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", [*LEVELS, "masi"])
@pytest.mark.parametrize(
    "table", [[[1]], [[1, 1]], [[1, 2]], [[1, None], [None, 2]], [[1, 2], [2, 1]], [[0, 0], [1e300, 1]]]
)
def test_degenerate_tables_are_drawn_without_a_warning(table, level):
    report = report_votes(rows_of(table), level=level, resamples=20)
    assert "nan" not in render_html(report).lower().replace("annot", "").split()
    assert (report.questions[0].alpha is None) == bool(report.questions[0].undefined)


def test_a_small_sample_of_ratings_gets_scipys_bca_interval():
    generator = np.random.default_rng(3)
    item, annotator = panel(generator, 30, 2, 10)
    table = noisy_labels(generator, item).reshape(-1, 2) + generator.normal(0, 0.1, (30, 2))

    def alpha(first, second, axis):
        return 1 - ((first - second) ** 2).mean(axis) / 2 / np.concatenate([first, second], axis).var(axis, ddof=1)

    widened = 1 - 2 * stats.norm.cdf(np.sqrt(30 / 29) * stats.t.ppf(0.025, 29))
    expected = stats.bootstrap(table.T, alpha, paired=True, n_resamples=20_000, confidence_level=widened, rng=0)
    interval = Alpha(coded(item, annotator, table.ravel(), "interval")).interval(20_000, 0)
    assert (interval.low, interval.high) == pytest.approx(expected.confidence_interval, abs=0.015)


def test_weighted_coefficients_equal_their_definitions_with_gaps_and_an_uneven_scale():
    generator, scale = np.random.default_rng(0), [1, 2, 3, 5, 8]
    table = [[generator.choice([None, true, true, generator.choice(scale)]) for _ in range(3)] for true in scale * 8]
    question = score(rows_of(table), level="interval")
    items = [labels for row in table if (labels := [label for label in row if label])]
    paired = [labels for labels in items if len(labels) > 1]
    shares = np.array([np.mean([labels.count(point) / len(labels) for labels in items]) for point in scale])
    both = [row[:2] for row in table if all(row[:2])]
    for suffix, power in (("linear", 1), ("quadratic", 2)):
        weight = {(a, b): 1 - (abs(a - b) / 7) ** power for a in scale for b in scale}
        observed = np.mean([np.mean([weight[pair] for pair in permutations(labels, 2)]) for labels in paired])
        chance = sum(weight.values()) / 20 * shares @ (1 - shares)
        assert question.coefficients[f"gwet_ac2_{suffix}"].value == pytest.approx((observed - chance) / (1 - chance))
        observed = np.mean([weight[a, b] for a, b in both])
        chance = np.mean([weight[a, b] for a, _ in both for _, b in both])
        kappa = question.pairs[0].coefficients[f"cohen_kappa_{suffix}"]
        assert kappa == pytest.approx((observed - chance) / (1 - chance))

    ratio, sizes = stats.f_oneway(*paired).statistic, np.array(list(map(len, paired)))
    size = (sizes.sum() - sizes @ sizes / sizes.sum()) / (len(sizes) - 1)
    assert question.coefficients["icc_1_1"].value == pytest.approx((ratio - 1) / (ratio + size - 1))
    for label in question.labels:
        present = [[np.nan if cell is None else cell == int(label.label) for cell in row] for row in table]
        assert label.alpha == pytest.approx(krippendorff.alpha(np.array(present).T, level_of_measurement="nominal"))
