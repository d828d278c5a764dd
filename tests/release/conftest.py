import shutil

import pytest

from corpus_builder import write_release
from corpus_builder.workspace import Workspace
from tests.release.corpora import add_samples


@pytest.fixture(scope="package")
def original(tmp_path_factory):
    """A folder with `workspace` (22 sentences, of which 20 concordant) and its `release`. Tests leave it unchanged."""
    root = tmp_path_factory.mktemp("original")
    with Workspace(root / "workspace", create=True) as workspace:
        add_samples(
            workspace,
            root / "source.jsonl",
            range(22),
            disputed=(20, 21),
            licence=lambda number: ("CC BY 4.0", "CC BY-NC 2.0", None, "CC0")[number % 4],
        )
        shutil.copytree(workspace.root, root / "unreleased")
        write_release(workspace, root / "release")
    return root


@pytest.fixture
def judged(original, tmp_path):
    """A copy of that workspace from before its release."""
    with Workspace(shutil.copytree(original / "unreleased", tmp_path / "judged")) as workspace:
        yield workspace


@pytest.fixture
def released(original, tmp_path):
    """A copy of that release."""
    return shutil.copytree(original / "release", tmp_path / "released")
