"""Workspaces that earlier versions wrote, and workspaces that cannot be written to."""

import gzip
import os
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.commands import Result, argv

# Root may write anywhere, so a command first gives that right up.
_AS_A_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
_WRITERS = {1: "50ea2c0", 2: "0.2.0"}


def unpack(archive, folder):
    """One of the project's own archives. Python's ready-made filters are missing before 3.11.4, as in Debian 12."""
    with tarfile.open(archive) as files:
        files.extraction_filter = lambda member, _: member
        files.extractall(folder)


def of_format(version, folder, corpus="mmss"):
    """Unpack a `workspace` of an earlier format and its `backup` into the folder. Returns the first."""
    unpack(Path(__file__).parents[1] / f"compatibility/fixtures/{_WRITERS[version]}/{corpus}.tar.xz", folder)
    return folder / "workspace"


def format_1(folder, corpus="mmss"):
    return of_format(1, folder, corpus)


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@contextmanager
def read_only(root):
    """Take away the permission to write, and yield a function that runs a command which is held to it."""

    def run(*arguments, command="corpus-builder", expect=0):
        words = [*(_AS_A_USER if os.geteuid() == 0 else []), *argv(*arguments, command=command)]
        done = subprocess.run(words, capture_output=True, encoding="utf-8")
        assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    modes = {path: path.stat().st_mode for path in (root, *root.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield run
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def files_holding(root, *texts):
    """The files in whose bytes, unpacked, one of these texts occurs."""
    unpacked = {path: gzip.decompress(raw) if path.suffix == ".gz" else raw for path, raw in contents(root).items()}
    return {path.name: text for path, raw in unpacked.items() for text in texts if text.encode() in raw}
