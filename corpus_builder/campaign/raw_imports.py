"""The workspace's copies of the files that were imported. They lose nothing, but for what is erased."""

import hashlib
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from isal import igzip
from more_itertools import always_iterable

from annotation.errors import InputError
from annotation.files.atomic import atomic_file
from annotation.files.json_records import read_json_records
from annotation.files.text import open_bytes
from annotation.protocols.roles import DIGEST_LENGTH
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.assignments import holders_of
from corpus_builder.workspace.erasure import as_words, count_erased
from corpus_builder.workspace.items import dump

_FOLDER = "imports"
_ASSIGNMENT_ID = re.compile(rf"\b[0-9a-f]{{{DIGEST_LENGTH + 1}}}\b")
_ACCOUNT_KEYS = ("annotator", "completed_by", "updated_by", "created_username", "user")


def keep_raw(workspace: Workspace, path: Path) -> None:
    """Keep a copy of a file. An old export does not bring back a person who was erased since."""
    with open_bytes(path) as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
        kept = workspace.root / _FOLDER / f"{digest[:16]}{Path(path.name.removesuffix('.gz')).suffix}.gz"
        if not kept.exists():
            content.seek(0)
            with atomic_file(kept) as partial, igzip.open(partial, "wb", compresslevel=1) as packed:
                shutil.copyfileobj(content, packed, 2**20)
            if count_erased(workspace):
                _purge(workspace, kept, (), ())


def purge_imports(workspace: Workspace, names: Collection[str], assignment_ids: Collection[str]) -> None:
    """Take out the tasks whose assignment is gone or is among these, and those that an account of these names touched.

    A file that is not JSON goes whole. The answers of others in it are in the database.
    """
    for file in sorted((workspace.root / _FOLDER).glob("*.gz")):
        _purge(workspace, file, names, assignment_ids)
    for unfinished in (workspace.root / _FOLDER).glob(".*"):
        unfinished.unlink()


def _purge(workspace: Workspace, file: Path, names: Collection[str], gone: Collection[str]) -> None:
    naming = as_words(names)

    def may_stay(ids: set[str], text: str) -> bool:
        known = bool(ids) and ids.isdisjoint(gone) and (None, None) not in holders_of(workspace, ids)
        return known and not (names and naming.search(text))

    try:
        staying = [
            may_stay({_assignment_of(task)}, dump(list(_accounts_in(task)))) for _, task in read_json_records(file)
        ]
    except InputError:
        with open_bytes(file) as content:
            text = content.read().decode(errors="replace")
        staying = [may_stay(set(_ASSIGNMENT_ID.findall(text)), text)]
    if not any(staying):
        file.unlink()
    elif not all(staying):
        tasks = (task for (_, task), stays in zip(read_json_records(file), staying, strict=True) if stays)
        with atomic_file(file) as partial, igzip.open(partial, "wt", compresslevel=1, encoding="utf-8") as packed:
            for number, task in enumerate(tasks):
                packed.write(f"{',' if number else '['}\n{dump(task)}")
            packed.write("\n]\n")


def _assignment_of(task: Any) -> str:
    data = task.get("data", task) if isinstance(task, dict) else None
    return str(data.get("assignment_id")) if isinstance(data, dict) else ""


def _accounts_in(task: Any) -> Iterator[Any]:
    """What a task, its annotations and its drafts say of who made them."""
    if isinstance(task, dict):
        yield from (task[key] for key in _ACCOUNT_KEYS if isinstance(task.get(key), str | list | dict))
        for key in ("annotations", "drafts"):
            for part in always_iterable(task.get(key), base_type=(str, dict)):
                yield from _accounts_in(part)
