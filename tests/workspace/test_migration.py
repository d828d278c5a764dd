import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from corpus_builder.workspace import Workspace, database
from tests.support.commands import argv, cli
from tests.support.workspaces import format_1, of_format

SCHEMA = Path(database.__file__).with_name("schema")
RELEASED = {1: "43fdbbfc2da3", 2: "e3cd96272c0c", 3: "d5bef3ec7803"}

# Migrates, and stops for a line of input once every statement has run and nothing is committed.
MIGRATE = """
import sys
from pathlib import Path
from corpus_builder.workspace import database

def upgrade(db, version, upgrade=database._upgrade):
    db.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
    upgrade(db, version)
    print("found format", version, flush=True)
    sys.stdin.readline()

def transaction(db, transaction=database.transaction):
    print("outdated", flush=True)
    return transaction(db)

database._upgrade, database.transaction = upgrade, transaction
path = Path(sys.argv[1], "corpus.sqlite")
db = database.connect(path)
database.migrate(db, path)
db.close()
"""


def migrating(root):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", MIGRATE, root], **pipes)
    assert process.stdout.readline() == "outdated\n"
    return process


def dump(root):
    """The format and everything in the database, but for its random id and key."""
    with closing(sqlite3.connect(root / "corpus.sqlite")) as db:
        assert database.find_damage(db) is None
        lines = [line for line in db.iterdump() if not re.match('INSERT INTO "(identity|release_state)"', line)]
        return db.execute("PRAGMA user_version").fetchone()[0], lines


@pytest.fixture
def migrated(tmp_path):
    root = format_1(tmp_path / "undisturbed")
    Workspace(root).close()
    return dump(root)


@pytest.mark.parametrize("version", range(1, database.FORMAT_VERSION))
def test_a_killed_migration_changes_nothing_and_the_next_one_finishes(tmp_path, version):
    root, undisturbed = of_format(version, tmp_path), of_format(version, tmp_path / "undisturbed")
    Workspace(undisturbed).close()
    before = dump(root)
    with migrating(root) as process:
        assert process.stdout.readline() == f"found format {version}\n"
        assert (root / "corpus.sqlite-wal").stat().st_size > 0
        process.kill()
    assert dump(root) == before != dump(undisturbed)
    Workspace(root).close()
    assert dump(root) == dump(undisturbed)


def test_of_two_processes_that_find_the_old_format_one_migrates(tmp_path, migrated):
    root = format_1(tmp_path)
    with migrating(root) as first:
        assert first.stdout.readline() == "found format 1\n"
        with migrating(root) as second:
            first.communicate("\n")
            assert second.communicate("\n")[0] == f"found format {database.FORMAT_VERSION}\n"
    assert (first.returncode, second.returncode, dump(root)) == (0, 0, migrated)


def test_a_migration_that_fails_changes_nothing(tmp_path, monkeypatch):
    root = format_1(tmp_path)
    before = dump(root)
    monkeypatch.setattr(database, "_statements", lambda _: ["DROP TABLE judgements", "DROP TABLE nothing_at_all"])
    with pytest.raises(sqlite3.OperationalError):
        Workspace(root)
    assert dump(root) == before


@pytest.mark.parametrize("version", [1, 2])
def test_a_migration_is_announced_once_and_not_among_the_results(tmp_path, version):
    words = argv("status", "-w", of_format(version, tmp_path), "--json")
    first, second = (subprocess.run(words, capture_output=True, text=True, check=True) for _ in range(2))
    assert first.stderr.count(f"from format {version} to format 3. Earlier versions") == 1
    assert "format" not in second.stderr and json.loads(first.stdout) == json.loads(second.stdout)


def test_a_new_workspace_announces_no_migration(tmp_path, caplog):
    cli("init", "-w", tmp_path / "new")
    assert not caplog.messages


@pytest.mark.parametrize("settings", ["language = ", 'langauge = "pl"', ""])
def test_settings_that_cannot_be_read_stop_a_migration(tmp_path, settings):
    root = of_format(2, tmp_path)
    before = dump(root)
    (root / "corpus.toml").write_text(settings, encoding="utf-8")
    assert "corpus.toml" in cli("status", "-w", root, expect=2).err
    assert dump(root) == before


def test_a_dry_run_that_migrates_does_not_claim_to_have_changed_nothing(tmp_path):
    words = ("void", "-w", format_1(tmp_path), "--annotator", "sim1", "--reason", "x", "--dry-run")
    first, second = cli(*words).out, cli(*words).out
    assert "Only the workspace's format was changed." in first and "Nothing was changed" not in first
    assert "Nothing was changed." in second


@pytest.mark.parametrize("version", [1, 2])
def test_a_backup_leaves_an_older_workspace_in_its_format(tmp_path, version):
    root, copy = of_format(version, tmp_path), tmp_path / "copy"
    before = dump(root)
    for _ in range(2):
        cli("backup", "-w", root, "--output", copy)
    assert dump(root) == before == dump(shutil.copytree(copy / "state", tmp_path / "state"))
    cli("restore", copy, "-w", tmp_path / "again")
    assert cli("status", "-w", tmp_path / "again", "--json").json == cli("status", "-w", root, "--json").json
    cli("backup", "-w", root, "--output", copy)
    assert dump(copy / "state")[0] == 3


def test_a_migrated_workspace_has_the_schema_of_a_new_one(workspace, migrated):
    def schema(lines):
        return [line for line in lines if not line.startswith("INSERT")]

    assert schema(dump(workspace.root)[1]) == schema(migrated[1])


@pytest.mark.parametrize("version", RELEASED)
def test_the_scripts_of_a_released_format_never_change(version):
    statements = " ".join(re.sub("--.*", "", "\n".join(database._statements(version))).split())
    digest = hashlib.sha256(statements.encode()).hexdigest()[:12]
    assert digest == RELEASED[version], "raise FORMAT_VERSION, and put the change in a new folder of scripts"


def test_no_sql_needs_a_newer_sqlite_than_3_35():
    newer = r"\) *STRICT|->>|unixepoch\(|\b(RIGHT|FULL)( OUTER)? JOIN|DISTINCT FROM|(unhex|string_agg|octet_length)\("
    files = [*SCHEMA.rglob("*.sql"), *SCHEMA.parent.rglob("*.py")]
    assert [file.name for file in files if re.search(newer, file.read_text(encoding="utf-8"))] == []


def test_making_a_workspace_waits_for_another_process_that_is_making_it(tmp_path):
    with closing(sqlite3.connect(tmp_path / "corpus.sqlite", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.2, other.rollback).start()
        Workspace(tmp_path, create=True).close()
    assert dump(tmp_path)[0] == database.FORMAT_VERSION
