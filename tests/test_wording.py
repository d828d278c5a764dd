import pytest

from annotation.wording import origin_notice


@pytest.mark.parametrize(
    ("origins", "start"),
    [
        ({"simulated": 1}, "The 1 judgement is simulated, so"),
        ({"simulated": 1200}, "All 1,200 judgements are simulated, so"),
        ({"human": 2, "model": 1}, "1 of the 3 judgements is model-labelled, so"),
        ({"simulated": 2, "model": 1}, "2 of the 3 judgements are simulated and 1 of the 3 judgements is model"),
    ],
)
def test_a_notices_noun_and_verb_follow_its_numbers(origins, start):
    assert origin_notice(origins).startswith(start)
