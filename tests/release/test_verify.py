import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_builder import verify, write_release
from corpus_builder.release.checksums import files_in, write_checksums
from tests.release.corpora import add_samples, picture
from tests.support.commands import cli

TRAIN, TEST = (f"data/{split}-00000-of-00001.parquet" for split in ("train", "test"))


def test_a_sound_release_passes(released):
    result = cli("verify", released, "--json").json
    assert (result["ok"], result["rows"], result["leakage"]["mmss"]["groups"]) == (True, 64, 20)


def test_one_flipped_byte_is_caught_in_any_file(released):
    for name in files_in(released):
        content = (released / name).read_bytes()
        flipped = bytearray(content)
        flipped[len(content) // 2] ^= 1
        (released / name).write_bytes(flipped)
        result = cli("verify", released, expect=1)
        assert name in result.out + result.err or name == "SHA256SUMS"
        (released / name).write_bytes(content)


def test_a_manifest_that_was_damaged_is_a_fault_and_a_newer_one_is_refused(released):
    manifest = released / "manifest.json"
    text = manifest.read_text(encoding="utf-8")
    manifest.write_text(text[:-9], encoding="utf-8")
    assert cli("verify", released, "--json", expect=1).json["problems"][0].startswith("manifest.json: the checksum")
    manifest.unlink()
    assert verify(released).problems == ["manifest.json: the file is missing"]
    manifest.write_text(text.replace('"format_version": 3', '"format_version": 4'), encoding="utf-8")
    (released / "SHA256SUMS").unlink()
    write_checksums(released, {})
    assert "Upgrade" in cli("verify", released, expect=2).err


def test_a_missing_shard_is_caught_even_if_the_checksums_forget_it(released):
    (released / TEST).unlink()
    assert f"{TEST}: the file is missing" in cli("verify", released, expect=1).out
    (released / "SHA256SUMS").unlink()
    assert not verify(released).ok
    write_checksums(released, {})
    assert verify(released).problems == [f"{TEST}: the file is missing"]


def test_a_stray_shard_is_caught_and_other_files_are_not(released):
    (released / ".gitattributes").write_text("*.parquet binary", encoding="utf-8")
    assert verify(released).ok
    shutil.copy(released / TEST, released / "data/train-00001-of-00002.parquet")
    assert "not part of the release" in verify(released).problems[0]


def borrowing(*columns):
    def change(test, train):
        rows = test.to_pylist()
        rows[0].update(train.select(columns).to_pylist()[0])
        return pa.Table.from_pylist(rows, test.schema)

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda test, _: test.drop_columns("headline"), "schema differs from the manifest's in headline"),
        (lambda test, _: test.slice(1), "1 row, and the manifest says 2"),
        (borrowing("sentence"), "leakage: 1 dev and test samples"),
        (borrowing("image", "image_sha256", "image_phash"), "leakage: 1 dev and test samples"),
        (borrowing("image"), "does not have its image_sha256"),
        (borrowing("id"), "1 id occurs more than once"),
    ],
)
def test_a_changed_shard_is_caught_behind_fresh_checksums(released, change, message):
    pq.write_table(change(pq.read_table(released / TEST), pq.read_table(released / TRAIN)), released / TEST)
    (released / "SHA256SUMS").unlink()
    write_checksums(released, {})
    (problem,) = verify(released).problems
    assert message in problem


def test_the_declared_leakage_of_a_random_split_is_no_fault(workspace, tmp_path):
    add_samples(workspace, tmp_path / "s.jsonl", range(10), content=lambda _: picture(0))
    result = write_release(workspace, tmp_path / "out", split_method="random")
    checked = verify(result.path)
    assert checked.ok
    assert checked.leakage["mmss"] == result.manifest.configs["mmss"].leakage
    assert checked.leakage["mmss"].leaked_samples == 2


def test_a_folder_that_is_no_release_is_bad_input(tmp_path):
    assert "not a release" in cli("verify", tmp_path, expect=2).err
