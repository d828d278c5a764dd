import hashlib

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the baselines extra")

import torch
from safetensors.torch import save_file

from annotation.errors import InputError
from corpus_builder.baselines import extract_features
from corpus_builder.baselines.feature_cache import FeatureCache
from corpus_builder.baselines.neural.image_encoder import ResNet18, Vgg19
from tests.baselines.toy import TINY_FLAGS, picture, write_corpus, write_features
from tests.support.commands import cli, run
from tests.support.next_steps import follow, suggested

KEYS = [hashlib.sha256(picture(number)).hexdigest() for number in range(4)]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_file({**ResNet18().state_dict(), "fc.bias": torch.zeros(1000)}, path)
    return path


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "corpus")


def test_the_suggested_comparison_and_its_suggested_scores(tmp_path, monkeypatch, corpus, weights):
    monkeypatch.chdir(tmp_path)
    done = cli("baseline", "features", corpus, "--output", "my features", "--network", "resnet18", "--weights", weights)
    brief = ["--seeds", 1, *TINY_FLAGS, "--set", "epochs=1", "--set", "coverage_epochs=1"]
    assert "6 items" in follow(run(*suggested(done)[0], *brief)).out


def test_each_image_is_computed_once_and_a_cut_file_is_completed(tmp_path, corpus, weights):
    folder = tmp_path / "features"
    command = ["baseline", "features", corpus, "--output", folder, "--network", "resnet18", "--weights", weights]
    assert "4 images (4 new)" in cli(*command).out
    patches, whole = FeatureCache(folder).read(KEYS)
    assert (patches.shape, len(np.unique(whole, axis=0))) == ((4, 49, 512), 4)
    np.testing.assert_allclose(patches.astype(float).mean(1), whole, atol=1e-3)
    assert cli(*command, "--json").json["computed"] == 0

    file = folder / "features.bin"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match="1 of 4 images has no features"):
        FeatureCache(folder).require(KEYS)
    assert extract_features(corpus, folder, network="resnet18", weights=weights.parent).computed == 1
    np.testing.assert_allclose(FeatureCache(folder).read(KEYS)[0], patches, atol=1e-3)


def test_features_explains_what_it_cannot_do(tmp_path, corpus, weights):
    def refused(message, source=corpus, **options):
        with pytest.raises(InputError, match=message):
            extract_features(source, tmp_path / "features", **{"network": "resnet18", "weights": weights, **options})

    refused("Did you mean 'resnet18'", network="resnet-18")
    refused("not weights of vgg19", network="vgg19")
    refused("not weights of resnet18", weights=corpus / "dev_sent.txt")
    refused("no such file", weights="models/none.safetensors")
    refused("has no images", write_corpus(tmp_path / "text", images=False))
    (corpus / "images_train" / "1.jpg").write_text("<html>", encoding="utf-8")
    refused("sample train-1: the image cannot be read")


def test_features_of_two_networks_are_never_mixed(tmp_path, corpus, weights):
    with pytest.raises(InputError, match="other weights"):
        extract_features(corpus, write_features(tmp_path / "features"), network="resnet18", weights=weights)


@pytest.mark.parametrize(
    "dense",
    [
        {"pre_logits.fc1": (4096, 512, 7, 7), "pre_logits.fc2": (4096, 4096, 1, 1)},
        {"classifier.0": (4096, 25088), "classifier.3": (4096, 4096)},
    ],
    ids=["timm", "torchvision"],
)
def test_vgg19_has_the_published_layers_and_gives_pool5_and_fc7(dense):
    numbers = [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34]
    widths = [3] + [64] * 2 + [128] * 2 + [256] * 4 + [512] * 8
    shapes = {f"features.{number}": (widths[i + 1], widths[i], 3, 3) for i, number in enumerate(numbers)} | dense
    with torch.device("meta"):  # shapes alone: the weights would take 560 MB
        published = {f"{layer}.weight": torch.empty(shape) for layer, shape in shapes.items()}
        published |= {f"{layer}.bias": torch.empty(shape[0]) for layer, shape in shapes.items()}
        network = Vgg19()
        network.load_state_dict(dict(Vgg19.adapt(*item) for item in published.items()))
        pool5, fc7 = network(torch.empty(2, 3, 224, 224))
    assert (pool5.shape, fc7.shape) == ((2, 512, 7, 7), (2, 4096))
    # The published 143,667,240 parameters, less the classifier's.
    assert sum(weight.numel() for weight in network.parameters()) == 143_667_240 - 4097 * 1000
