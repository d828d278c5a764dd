import pytest

from annotation.errors import InputError
from corpus_builder import write_release
from corpus_builder.baselines import evaluate, predict
from corpus_builder.baselines.corpus import image_hashes, read_images, read_split
from tests.release.corpora import add_samples
from tests.support.campaigns import judge
from tests.support.commands import cli


def test_a_release_gives_its_language_match_scores_and_images(workspace, tmp_path):
    workspace.configure({"language": "pl"})
    add_samples(workspace, tmp_path / "source.jsonl", range(6))
    scores = {"ann1": 1, "ann2": 3, "ann3": 3}
    judge(workspace, "match-score", list(scores), lambda data: {"match_score": scores[data["annotator"]]})
    corpus = write_release(workspace, tmp_path / "release", dev=1, test=3).path

    result = evaluate(predict(corpus, tmp_path / "lead.jsonl", model="lead-8").path, corpus)
    assert (result.items, result.language) == (3, "pl")
    assert result.rouge1 == pytest.approx(100 * 2 / (8 + 4))  # each headline shares one word with its sentence
    assert [(group.score, group.items) for group in result.by_match_score] == [(2, 3)]

    wanted = {sample.image_sha256 for sample in read_split(corpus, "test", images=True)}
    assert wanted == image_hashes(corpus, "test") == {sha256 for _, sha256, _ in read_images(corpus, "test")}

    standoff = write_release(workspace, tmp_path / "standoff", standoff=True).path
    with pytest.raises(InputError, match="rehydrate"):
        evaluate(tmp_path / "lead.jsonl", standoff)


def test_a_release_without_headlines_is_named_as_the_cause(tmp_path):
    cli("demo", tmp_path, "--corpus", "aide")
    with pytest.raises(InputError, match="a release of pairs, and the baselines need sentences with headlines"):
        predict(tmp_path / "release", tmp_path / "lead.txt", model="lead-8")
