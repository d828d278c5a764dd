import hashlib

import corpus_builder
from tests.support.commands import cli


def digests(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def test_the_demo_releases_simulated_samples_and_can_run_again(tmp_path):
    shown = cli("demo", tmp_path).out
    assert "SIMULATED" in shown
    assert str(tmp_path / "release" / "agreement.html") in shown
    state = cli("status", "-w", tmp_path / "workspace", "--json").json
    assert {"thumbnail", "portrait", "near_duplicate"} <= set(state["funnel"]["reasons"]["dropped"])
    splits = [corpus_builder.load(tmp_path / "release", split) for split in ("train", "dev", "test")]
    assert all(splits)
    assert sum(map(len, splits)) == state["tasks"][0]["items"]["kept"] > 20
    assert next(iter(splits[0]))["image"].mode == "RGB"
    assert "simulated" in (tmp_path / "release" / "README.md").read_text(encoding="utf-8").lower()
    before = digests(tmp_path / "release")
    cli("demo", tmp_path)
    assert digests(tmp_path / "release") == before


def test_the_demo_of_described_images(tmp_path):
    cli("demo", tmp_path, "--corpus", "aide")
    cli("verify", tmp_path / "release")
    assert cli("status", "-w", tmp_path / "workspace", "--json").json["image_stages"] == {"entailment": 8}


def test_the_demo_leaves_a_real_workspace_alone(workspace):
    assert "holds other work" in cli("demo", workspace.root.parent, expect=2).err
