import json
import pickle
from dataclasses import asdict
from pathlib import Path

import pytest

pytest.importorskip("torch", reason="needs the baselines extra")

import torch
from safetensors.torch import load_file

from annotation.errors import InputError, UnfinishedError
from corpus_builder.baselines import BaselineSettings, evaluate, predict, train
from corpus_builder.baselines.locks import exclusive
from corpus_builder.baselines.neural import trainer
from corpus_builder.progress import Progress
from tests.baselines.toy import TINY_FLAGS, tiny, write_corpus, write_features, write_lines
from tests.support.commands import cli
from tests.support.workspaces import unpack


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    return write_features(tmp_path_factory.mktemp("features"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, corpus, features):
    return train(corpus, tmp_path_factory.mktemp("run"), settings=tiny(coverage="both"), features=features)


def weights(run):
    return load_file(run / "model.safetensors")


def interrupt_after(monkeypatch, method, calls):
    original, count = getattr(trainer._Trainer, method), iter(range(1, 1000))

    def interrupted(*arguments):
        original(*arguments)
        if next(count) == calls:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer._Trainer, method, interrupted)


@pytest.mark.parametrize(
    ("method", "calls", "checkpoint_seconds"),
    [("_learn", 2, 300), ("_learn", 6, 300), ("_learn", 7, -1), ("_learn", 12, -1), ("_validate", 4, 300)],
    ids=["before-a-validation", "mid-epoch", "between-epochs", "in-coverage", "between-model-and-checkpoint"],
)
def test_a_resumed_run_equals_an_unbroken_one(
    tmp_path, monkeypatch, corpus, features, unbroken, method, calls, checkpoint_seconds
):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_SECONDS", checkpoint_seconds)
        interrupt_after(patch, method, calls)
        train(corpus, tmp_path, settings=unbroken.settings, features=features)
    notes, progress = [], Progress()
    progress.note = notes.append
    resumed = train(corpus, tmp_path, settings=unbroken.settings, features=features, progress=progress)

    assert notes[0].startswith("Resuming")
    assert ("after 0 batches" in notes[0]) == (calls in (2, 4))
    assert resumed.history == unbroken.history
    assert (tmp_path / "model.safetensors").read_bytes() == (unbroken.path / "model.safetensors").read_bytes()


@pytest.mark.parametrize("system", ["abs", "seass", "multi-source", "doubly-attentive"])
def test_each_compared_system_resumes_to_the_same_bytes(tmp_path, monkeypatch, corpus, features, system):
    whole = train(corpus, tmp_path / "whole", settings=tiny(system=system, epochs=2), features=features)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_after(patch, "_learn", 5)
        train(corpus, tmp_path / "cut", settings=whole.settings, features=features)
    flags = ["--system", system.upper(), "--features", features, *TINY_FLAGS, "--set", "epochs=2", "--json"]
    resumed = cli("baseline", "train", corpus, "--output", tmp_path / "cut", *flags).json
    assert (resumed["settings"]["system"], resumed["history"]) == (system, list(map(asdict, whole.history)))
    assert (tmp_path / "cut" / "model.safetensors").read_bytes() == (whole.path / "model.safetensors").read_bytes()


def test_a_run_of_format_1_predicts_and_resumes_as_its_own_version_did(tmp_path):
    """Version 50ea2c0 wrote the run, stopped in its coverage phase, and in expected.json what it gave unbroken."""
    unpack(Path(__file__).with_name("run_format_1.tar.xz"), tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_bytes())
    corpus, run, features = tmp_path / "corpus", tmp_path / "run", tmp_path / "features"
    assert predict(corpus, tmp_path / "out.txt", model=run, features=features).headlines == expected["headlines"]
    with pytest.raises(InputError, match="began with system=mmss, not seass"):
        train(corpus, run, settings=tiny(system="seass"))
    resumed = train(corpus, run, settings=BaselineSettings(**expected["settings"]), features=features)
    losses = [each.loss for each in resumed.history]
    assert losses == pytest.approx(expected["losses"], rel=2e-4)  # processors differ by 2e-5, in that version too


def test_the_coverage_phase_follows_with_its_own_rate_and_trains_only_its_modality(
    tmp_path, corpus, features, unbroken
):
    course = [(validation.phase, validation.batches) for validation in unbroken.history]
    assert course == [("main", 4), ("main", 8), ("main", 9), ("coverage", 4), ("coverage", 6)]
    assert unbroken.history[3].learning_rate == 5e-5
    assert unbroken.best.phase == "coverage"

    train(corpus, tmp_path, settings=tiny(coverage="image"), features=features)
    assert weights(tmp_path)["image_attention.coverage"].any()
    assert not weights(tmp_path)["text_attention.coverage"].any()


def test_the_seed_decides_a_run_and_the_callers_generator_is_left_alone(tmp_path, corpus, features, unbroken):
    before = torch.get_rng_state()
    other = train(corpus, tmp_path, settings=tiny(coverage="both", seed=1), features=features)
    assert other.history != unbroken.history
    assert torch.equal(torch.get_rng_state(), before)


def test_a_text_only_model_learns_stops_early_and_keeps_its_best(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", images=False)
    settings = tiny(images=False, epochs=500, validate_every=25, patience=2, dropout=0)
    run = train(corpus, tmp_path / "run", settings=settings)
    assert run.history[-3] == run.best
    assert run.best.rouge2 > 80

    predict(corpus, tmp_path / "dev.txt", model=run.path, split="dev", beam=1)
    assert evaluate(tmp_path / "dev.txt", corpus, split="dev").rouge2 == pytest.approx(run.best.rouge2)
    sentences = write_lines(tmp_path / "new.txt", ["Pilots went on strike again in Łódź.", "", "unheard words"])
    headlines = predict(sentences, tmp_path / "new.csv", model=run.path).headlines
    assert (headlines[0], len(headlines)) == ("pilots strike in łódź", 3)


def test_a_finished_run_is_not_trained_again(corpus, features, unbroken, monkeypatch):
    monkeypatch.delattr(trainer._Trainer, "_learn")
    assert train(corpus, unbroken.path, settings=unbroken.settings, features=features) == unbroken


def test_a_run_is_not_resumed_with_other_settings_samples_or_features(tmp_path, corpus, features, unbroken):
    with pytest.raises(InputError, match="began with seed=0, not 3"):
        train(corpus, unbroken.path, settings=tiny(coverage="both", seed=3), features=features)
    other_features = write_features(tmp_path / "features", "1" * 64)
    with pytest.raises(InputError, match="other image features"):
        train(corpus, unbroken.path, settings=unbroken.settings, features=other_features)
    with pytest.raises(InputError, match="other weights"):
        predict(corpus, tmp_path / "out.txt", model=unbroken.path, features=other_features)
    other = write_corpus(tmp_path / "corpus")
    write_lines(other / "dev_title.txt", ["a strike"] * 6)
    with pytest.raises(InputError, match="another corpus"):
        train(other, unbroken.path, settings=unbroken.settings, features=features)


def test_a_folder_has_one_writer(tmp_path, corpus, features):
    with exclusive(tmp_path), pytest.raises(UnfinishedError, match="another command"):
        train(corpus, tmp_path, settings=tiny(), features=features)


def test_a_pickle_or_a_cut_file_is_refused_as_a_model(tmp_path, corpus, unbroken):
    for content in (pickle.dumps({"weights": [1]}), (unbroken.path / "model.safetensors").read_bytes()[:-9], b""):
        (tmp_path / "model.safetensors").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            predict(corpus, tmp_path / "out.txt", model=tmp_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "baseline features"),
        (["--text-only", "--init", "fc"], "A text-only model takes"),
        (["--system", "seass", "--coverage", "text"], "Only the system mmss has a choice of coverage"),
        (["--system", "multi-source", "--text-only"], "multi-source takes images=True"),
        (["--system", "bart"], "'doubly-attentive'"),
        (["--system", "compress"], "needs no training"),
        (["--text-only", "--device", "abacus"], "cannot use the device"),
        (["--text-only", *TINY_FLAGS, "--set", "learning_rate=1e37"], "diverged"),
    ],
)
def test_train_explains_what_it_cannot_do(tmp_path, corpus, flags, message):
    result = cli("baseline", "train", corpus, "--output", tmp_path, "--features", tmp_path / "none", *flags, expect=2)
    assert message in result.err


def test_a_corpus_without_images_points_to_the_text_only_model(tmp_path):
    with pytest.raises(InputError, match=r"24 of 24 train samples have no image.*--text-only"):
        train(write_corpus(tmp_path / "corpus", images=False), tmp_path / "run")


def test_each_command_names_the_next_one(tmp_path, monkeypatch, corpus):
    monkeypatch.chdir(tmp_path)
    write_features(tmp_path / "features")
    result = cli("baseline", "train", corpus, "--output", "run", "--filter", "context", *TINY_FLAGS)
    for _ in ("predict", "evaluate"):
        result = cli(*result.out.split("Next: corpus-builder ")[1].split())
    assert "6 items" in result.out
    rows = [json.loads(line) for line in (tmp_path / "run" / "test.jsonl").read_text("utf-8").splitlines()]
    assert [row["id"] for row in rows] == [f"test-{number}" for number in range(1, 7)]
    assert all(0 < row["image_attention"] < 1 for row in rows)


def test_compare_trains_three_systems_whose_files_give_the_same_verdict(tmp_path, corpus, features):
    flags = ["--features", features, "--seeds", 2, *TINY_FLAGS, "--set", "epochs=1", "--set", "coverage_epochs=1"]
    trained = cli("baseline", "compare", corpus, "--output", tmp_path, *flags, "--json").json
    assert {system: len(scores) for system, scores in trained["seed_scores"].items()} == {
        "text-only": 2,
        "multi-modal": 2,
        "shuffled": 2,
    }
    twin = weights(tmp_path / "runs" / "text-only-seed-1")
    assert twin["text_attention.coverage"].any()
    assert not any("image" in name for name in twin)

    files = [word for system in trained["scores"] for word in (f"--{system}", tmp_path / "predictions" / system)]
    assert cli("baseline", "compare", *files, "--references", corpus, "--json").json == trained
    assert json.loads((tmp_path / "comparison.json").read_text("utf-8")) == trained
