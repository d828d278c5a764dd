import pytest

from annotation.files.atomic import atomic_file, atomic_folder, write_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "a.txt", "old")
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "a.txt") as partial:
        partial.write_bytes(b"ne")
        raise KeyboardInterrupt
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a.txt", b"old")]


def test_a_folder_killed_between_its_two_renames_comes_back(tmp_path):
    write_text(tmp_path / ".out.previous" / "a.txt", "old")
    write_text(tmp_path / ".out.partial" / "b.txt", "half")
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / "out"):
        raise KeyboardInterrupt
    assert [path.relative_to(tmp_path).as_posix() for path in sorted(tmp_path.rglob("*"))] == ["out", "out/a.txt"]
    with atomic_folder(tmp_path / "out") as partial:
        write_text(partial / "c.txt", "new")
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["out", "c.txt"]
