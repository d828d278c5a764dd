"""Versions, `diff`, and a release inside a git clone."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from corpus_builder import InputError, Workspace, diff, load, verify, write_release
from tests.release.corpora import add_samples, all_rows, contents
from tests.support.commands import cli
from tests.support.workspaces import unpack

FORMAT_1 = next((Path(__file__).parents[1] / "compatibility/fixtures/50ea2c0").glob("mmss*"))


def take_down(workspace, release, split):
    listed = [*workspace.settings.release.takedown, load(release, split).column("id")[0]]
    workspace.configure({"release.takedown": listed})
    return listed[-1]


def test_each_kind_of_change_raises_its_own_number_in_any_folder(judged, tmp_path):
    def release(**options):
        return write_release(judged, tmp_path / str(len(list(tmp_path.iterdir()))), dev=2, test=2, **options)

    first = release()
    assert [one.manifest.version for one in (first, release(standoff=True))] == ["1.0.0", "1.0.0"]
    judged.configure({"release.licence": "CC0"})
    assert release().manifest.version == "1.0.1"
    take_down(judged, first.path, "train")
    assert release().manifest.version == "1.1.0"
    take_down(judged, first.path, "test")
    last = release()
    assert (last.manifest.version, contents(release().path)) == ("2.0.0", contents(last.path))
    assert "dev or test changed since version 1.1.0 (mmss/test)" in last.warnings[-1]
    card = (last.path / "README.md").read_text(encoding="utf-8")
    assert "### Version 2.0.0, since 1.1.0" in card and "### Version 1.0.1, since 1.0.0" in card
    assert "| `mmss` | test | removed | withheld as takedown | 1 |" in card
    judged.configure({"release.version": "spring"})
    assert release().manifest.version == "spring"
    judged.configure({"release.creator": "A lab"})
    assert release().manifest.version == "spring-r2"
    fresh = release(forget_versions=True)
    assert (fresh.manifest.version, fresh.manifest.history) == ("spring", [])
    assert contents(release().path) == contents(fresh.path)


def test_a_later_release_names_the_latest_version(judged, tmp_path):
    told = []
    for licence in ("CC0", "MIT", "CC-BY-4.0"):
        judged.configure({"release.licence": licence})
        told.append(cli("release", "-w", judged.root, "--output", tmp_path / licence, "--dev", 2, "--test", 2).err)
    assert "Version 1.0.0 was released with other content, so this is version 1.0.1" in told[1]
    assert "The latest release is version 1.0.1, so this is version 1.0.2" in told[2]


def test_diff_counts_rows_and_gives_reasons(judged, tmp_path):
    old = write_release(judged, tmp_path / "old").path
    assert diff(old, write_release(judged, tmp_path / "standoff", standoff=True).path).rows == []
    gone = take_down(judged, old, "test")
    add_samples(judged, tmp_path / "more.jsonl", range(30, 35))
    new = write_release(judged, tmp_path / "new").path
    result = cli("diff", old, new, "--json")
    assert [result.json[kind] for kind in ("added", "removed", "changed")] == [5, 1, 0]
    removed = {"config": "mmss", "split": "test", "id": gone, "kind": "removed", "reason": "withheld as takedown"}
    assert removed in result.json["rows"] and "not comparable" in result.err
    assert sum(one["rows"] for one in result.json["changes"] if one["config"] == "votes") == 10
    assert "was withheld as takedown" in cli("diff", new, old).out
    moved = write_release(judged, tmp_path / "moved", resplit=True, seed=9).path
    homes = [{(row["id"], row["split"]) for row in all_rows(path)} for path in (new, moved)]
    assert diff(new, moved).changed == len(homes[0] - homes[1]) > 0
    assert "no such folder" in cli("diff", old, tmp_path / "none", expect=2).err


def test_a_format_1_release_is_compared_and_its_version_stays_taken(tmp_path):
    unpack(FORMAT_1, tmp_path)
    old = shutil.copytree(tmp_path / "release", tmp_path / "old")
    shutil.copytree(tmp_path / "workspace", tmp_path / "copy")
    assert "before versions were recorded" in cli("release", "-w", tmp_path / "copy", "-o", tmp_path / "other").err
    with Workspace(tmp_path / "workspace") as workspace:
        new = write_release(workspace, tmp_path / "release")
    result = diff(old, new.path)
    assert (result.rows, result.new_version, new.manifest.history[0].changes) == ([], "1.1.0", [])
    assert "mmss gained columns" in result.notes[0]


def git(clone, *words):
    command = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit(clone):
    git(clone, "add", "-A")
    git(clone, "commit", "-m", "Update")


@pytest.fixture
def clone(tmp_path):
    (clone := tmp_path / "clone/data").mkdir(parents=True)
    files = {".gitattributes": "* -text\n", "README.md": "---\nlicense: mit\n---\n", "data/notes.txt": "Mine."}
    for name, text in files.items():
        (clone.parent / name).write_text(text, encoding="utf-8")
    git(clone.parent, "init")
    commit(clone.parent)
    return clone.parent


def released_files(clone):
    return {name: one for name, one in contents(clone).items() if not name.startswith((".git", "data/notes"))}


def test_a_clone_is_updated_in_place(judged, clone, tmp_path, monkeypatch):
    monkeypatch.chdir(clone)
    before = contents(clone)
    write_release(judged, ".", mmss_layout=True)
    assert [name for name, one in before.items() if (clone / name).read_bytes() != one] == ["README.md"]
    commit(clone)
    write_release(judged, clone, mmss_layout=True)
    assert git(clone, "status", "--porcelain") == ""
    take_down(judged, clone, "train")
    write_release(judged, clone)
    assert released_files(clone) == contents(write_release(judged, tmp_path / "plain").path)
    assert verify(clone).ok and not (clone / "corpus").exists() and not list(tmp_path.glob(".clone*"))


@pytest.mark.parametrize("name", ["README.md", "agreement.json", "data/train-old.parquet", "guidelines"])
def test_a_file_of_the_users_is_never_overwritten(judged, clone, name):
    (clone / name).write_text("Mine.", encoding="utf-8")
    before = contents(clone)
    with pytest.raises(InputError, match=name):
        write_release(judged, clone)
    assert contents(clone) == before


@pytest.mark.parametrize("last", ["withheld.csv", "SHA256SUMS"])
def test_an_update_that_was_cut_short_fails_verify_and_is_completed(judged, clone, tmp_path, monkeypatch, last):
    def replace(path, target, real=Path.replace):
        if target == clone / last:
            raise KeyboardInterrupt
        return real(path, target)

    for options in ({"mmss_layout": True}, {"standoff": True}):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "replace", replace)
            write_release(judged, clone, **options)
        assert not (clone / "manifest.json").exists() or not verify(clone).ok
        write_release(judged, clone)
    assert released_files(clone) == contents(write_release(judged, tmp_path / "plain").path)


KILLED_AT_THE_CHECKSUMS = """
import os, pathlib, sys
import corpus_builder
real, last = pathlib.Path.replace, pathlib.Path(sys.argv[2], "SHA256SUMS")
pathlib.Path.replace = lambda path, target: os._exit(9) if target == last else real(path, target)
corpus_builder.write_release(corpus_builder.Workspace(sys.argv[1]), sys.argv[2], mmss_layout=True)
"""


@pytest.mark.full
def test_a_killed_update_leaves_nothing_behind_after_the_next(judged, clone, tmp_path):
    command = [sys.executable, "-c", KILLED_AT_THE_CHECKSUMS, judged.root, clone]
    assert subprocess.run(command, check=False).returncode == 9
    assert write_release(judged, clone).manifest.version == "1.0.0"
    assert released_files(clone) == contents(write_release(judged, tmp_path / "plain").path)
    assert list(tmp_path.glob(".clone*")) == []
