import pytest

from annotation import InputError
from annotation.agreement import Vote, consensus_votes, report_votes
from tests.agreement.simulation import best_match_votes, blind, honest, presses_one

TEAM = {f"ann{number}": honest for number in range(1, 7)}


def score(votes, **options):
    return report_votes(votes, **{"resamples": 0, **options}).questions[0]


def choices(*items):
    """Each item is its candidates and then each annotator's answer, a letter each; "-" is none."""
    return [
        Vote(number, f"ann{who}", "none" if answer == "-" else answer, "best", options=list(options), text="a b c")
        for number, (options, answers) in enumerate(items)
        for who, answer in enumerate(answers, 1)
    ]


@pytest.mark.parametrize("seed", range(2))
def test_random_annotators_score_zero_though_pooling_would_reward_them(seed):
    question = score(best_match_votes(dict.fromkeys(TEAM, blind), 5000, seed=seed))
    match = question.best_match
    assert abs(question.alpha) < 0.03 and match.pooled_alpha > 0.18
    assert match.baselines[0].pooled_alpha == pytest.approx(match.pooled_alpha, abs=0.03)
    assert match.baselines[0].percent_agreement == pytest.approx(question.percent_agreement, abs=2)
    assert not any(person.flags for person in question.per_annotator)


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize(("items", "seed"), [(300, 0), (300, 1), (3000, 2)])
def test_only_the_one_who_presses_1_is_flagged(shuffle, items, seed):
    question = score(best_match_votes({**TEAM, "lazy": presses_one}, items, seed=seed, shuffle=shuffle))
    flagged = {person.name: person.flags[0].code for person in question.per_annotator if person.flags}
    assert flagged == {"lazy": "slot_bias"}
    assert question.best_match.shuffled == shuffle
    assert any("not shuffled" in caveat for caveat in question.caveats) != shuffle


def test_shuffling_tells_rank_from_slot():
    match = score(best_match_votes(TEAM, 2000)).best_match
    assert match.ranks[0].percent > match.ranks[0].percent_expected + 15
    assert match.slots[0].percent == pytest.approx(match.slots[0].percent_expected, abs=3)


def test_alpha_is_stratified_as_computed_by_hand():
    votes = choices(("ab", "aa"), ("ab", "ab"), ("abc", "cc"), ("abc", "--"), ("abc", "a-"), ("abc", "b"))
    question = score(votes, cross_check=True)
    # Two candidates: observed 2, expected (16 - 10) / 3. Three: observed 2, expected (36 - 14) / 5.
    assert question.alpha == pytest.approx(1 - 4 / (2 + 4.4))
    assert question.cross_check.matches
    match = question.best_match
    assert [(s.candidates, s.items, s.alpha) for s in match.strata] == [(2, 2, 0), (3, 3, pytest.approx(1 - 2 / 4.4))]
    assert dict(match.funnel) == {"same_image": 2, "both_none": 1, "one_none": 1, "different": 1, "incomplete": 1}
    assert (match.any_match.percent_agreement, match.which_image.items) == (80, 3)
    assert (match.kept.mean_rank, match.kept.mean_candidates, match.dropped.items, match.kept.mean_words) == (
        2,
        2.5,
        3,
        3,
    )
    assert (question.pairs[0].percent_kept, question.per_annotator[1].percent_none) == (40, 40)
    assert "gwet_ac1" not in question.coefficients


def test_a_search_that_is_nearly_always_right_is_pointed_out():
    question = score(choices(*[("abc", "aa")] * 9, ("abc", "ab")))
    assert question.alpha == 0 and any("95% of the chosen images" in caveat for caveat in question.caveats)


def test_leave_one_out_keeps_the_strata():
    votes = list(best_match_votes(TEAM, 200))
    without = score(vote for vote in votes if vote.annotator != "ann1")
    assert score(votes).per_annotator[0].alpha_without == pytest.approx(without.alpha)


def test_near_duplicates_and_the_audit():
    votes = choices(("aAb", "aA"), ("aAb", "ab"), ("aAb", "bb"), ("aAb", "aa"), ("aAb", "AA"))
    audits = [Vote(item, "ann3", answer, "best", role="audit") for item, answer in ((2, "b"), (3, "none"), (0, "none"))]
    question = score(votes + audits, same_picture=lambda a, b: a.lower() == b.lower())
    match = question.best_match
    assert question.alpha == score(votes).alpha and question.annotators == 2
    assert match.near_duplicates.items == 1 and match.near_duplicates.alpha_if_merged > question.alpha
    assert (match.audit.audited, match.audit.wrong, match.audit.kept) == (2, 1, 3)
    assert match.audit.percent_wrong_ci == pytest.approx((9.45, 90.55), abs=0.01)


def test_an_image_that_one_person_never_saw_keeps_the_others_positions():
    votes = [Vote(1, "ann1", "c", options="a b c", shown="c b a"), Vote(1, "ann2", "c", options="a b c", shown="b c")]
    assert score(votes).best_match.funnel.same_image == 1


def test_an_answer_must_be_an_option():
    with pytest.raises(InputError, match="vote 2: the answer 'z' is not among the 2 options"):
        score(choices(("ab", "az")))


def test_consensus_names_the_image():
    result = consensus_votes(choices(("ab", "bb"), ("ab", "--"), ("ab", "ab")), method="unanimous")
    assert [row[2:4] for row in result.decisions] == [("b", "unanimous"), ("none", "unanimous"), (None, "disputed")]
