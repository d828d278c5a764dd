import pytest

from annotation.errors import InputError
from corpus_builder.baselines import BaselineSettings
from corpus_builder.baselines.schedule import Schedule, epoch_batches
from corpus_builder.baselines.tokens import UNKNOWN, Vocabulary, tokenize


def test_the_defaults_are_the_papers():
    settings = BaselineSettings()
    assert (settings.embedding_size, settings.hidden_size, settings.dropout, settings.min_count) == (300, 512, 0.2, 1)
    assert (settings.learning_rate, settings.coverage_learning_rate, settings.validate_every) == (5e-4, 5e-5, 2000)
    assert (settings.init, settings.image_filter, settings.coverage, settings.beam) == (
        "wconv",
        "attention",
        "text",
        10,
    )


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("smal", {}, "Did you mean 'small'"),
        ("small", {"epoch": 1}, "Did you mean 'epochs'"),
        ("small", {"init": "conv"}, "'aconv' or 'wconv'"),
        ("small", {"images": False, "coverage": "both"}, "text-only"),
    ],
)
def test_bad_settings_are_explained(name, changes, message):
    with pytest.raises(InputError, match=message):
        BaselineSettings.preset(name, **changes)


def test_the_rate_is_halved_at_each_drop_in_rouge_2_and_the_best_is_remembered():
    schedule, course = Schedule(8.0), []
    for rouge1, rouge2 in [(1, 0), (2, 0), (3, 5), (9, 3), (9, 4), (9, 2), (3, 5)]:
        schedule.batches, schedule.words = schedule.batches + 1, 1
        schedule.record([rouge1, rouge2, 0])
        course.append((schedule.learning_rate, schedule.since_best))
    assert course == [(8, 0), (8, 0), (8, 0), (4, 1), (4, 2), (2, 3), (2, 4)]


def test_an_epoch_has_each_sample_once_in_an_order_of_its_own():
    lengths = [number % 17 for number in range(203)]
    first, second = epoch_batches(lengths, 5, [0, 0]), epoch_batches(lengths, 5, [0, 1])
    assert sorted(index for batch in first for index in batch) == list(range(203))
    assert sorted(map(len, first)) == [3] + [5] * 40
    assert first == epoch_batches(lengths, 5, [0, 0]) != second


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("u.s. 's #,###.# -lrb- <unk> -rrb- `` n't '' .", "u.s. 's #,###.# -lrb- <unk> -rrb- `` n't '' ."),
        ("„Żółw”, rzekł (cicho).", "„ żółw ” , rzekł ( cicho ) ."),
        ("Größe: 3,5 Meter.", "größe : 3,5 meter ."),
        ("北京下雪", "北 京 下 雪"),
    ],
)
def test_raw_text_is_tokenised_and_tokenised_text_is_kept(text, tokens):
    assert tokenize(text) == tokens.split()


def test_rare_words_are_unknown_but_a_corpus_own_unk_is_a_word():
    common = " ".join(map(str, range(1000)))
    vocabulary = Vocabulary.collect([common, common, "a <unk> b", "a <unk>"], min_count=2)
    assert vocabulary.encode("b") == [UNKNOWN]
    assert vocabulary.decode(vocabulary.encode("<unk> a")) == "<unk> a"


def test_a_tiny_corpus_keeps_its_rare_words():
    assert Vocabulary.collect(["owl dines", "owl sleeps"], min_count=3).words == ["owl", "dines", "sleeps"]
