import itertools

import pytest
from PIL import Image

from annotation.trees import write_trees
from corpus_builder.campaign.simulation import simulate_answers
from tests.support.commands import cli
from tests.support.treebank import SENTENCES, UD_TREES, train_spacy, train_udpipe
from tests.trees.samples import changed


@pytest.fixture(scope="session")
def udpipe_model(tmp_path_factory):
    pytest.importorskip("ufal.udpipe")
    return train_udpipe(tmp_path_factory.mktemp("udpipe") / "tiny.udpipe")


@pytest.fixture(scope="session")
def spacy_model(tmp_path_factory):
    pytest.importorskip("spacy")
    return train_spacy(tmp_path_factory.mktemp("spacy"))


@pytest.fixture
def judge(workspace, tmp_path):
    """Hand a task out as files, answer it by script, and import the answers."""

    def judge(task, annotators, answer, *options):
        out, back = tmp_path / f"out-{task}", tmp_path / f"back-{task}"
        cli(
            "export-labelstudio",
            "-w",
            workspace.root,
            "--task",
            task,
            "--annotators",
            annotators,
            "--output",
            out,
            *options,
        )
        return cli("import-labelstudio", "-w", workspace.root, *simulate_answers(out, back, answer))

    return judge


@pytest.fixture
def described(workspace, tmp_path, judge):
    """A Polish workspace with two pictures, described by the four invented sentences."""
    (tmp_path / "pictures").mkdir()
    for number in (0, 1):
        Image.effect_mandelbrot((320, 240), (-2, -1, 1 - number, 1), 30).save(tmp_path / "pictures" / f"{number}.png")
    workspace.configure({"language": "pl", "tasks.relatedness.raters": 2, "tasks.entailment.raters": 1})
    workspace.configure({f"tasks.{task}.annotators": ["ann3", "ann4"] for task in ("relatedness", "entailment")})
    cli("add-images", tmp_path / "pictures", "-w", workspace.root)
    sentences = itertools.cycle(SENTENCES)
    judge("describe", "ann1,ann2", lambda task: {"description": next(sentences)})
    return workspace


@pytest.fixture
def parsed(described, tmp_path):
    """The second parser errs in one relation of the first sentence."""
    write_trees(tmp_path / "a.conllu", UD_TREES)
    write_trees(tmp_path / "b.conllu", [changed(UD_TREES[0], 7, deprel="iobj"), *UD_TREES[1:]])
    cli("parse", "-w", described.root, "--parser", tmp_path / "a.conllu", "--parser", tmp_path / "b.conllu")
    return described
