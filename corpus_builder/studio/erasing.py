"""Erasing a person from every file of a workspace, and naming the copies that lie beyond its reach."""

import mmap
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from annotation.errors import InputError
from corpus_builder.campaign.erasing import erase_work, names_of, words_for
from corpus_builder.campaign.packets import whole_batches
from corpus_builder.campaign.raw_imports import purge_imports
from corpus_builder.studio.access import FOLDER, changing_access, read_access
from corpus_builder.workspace import Workspace, erasure
from corpus_builder.workspace.controls import last_output
from corpus_builder.workspace.folder import DATABASE_FILE
from corpus_builder.workspace.splits import stored_pseudonyms
from corpus_builder.workspace.studio_projects import OLD_DATABASE, old_server_records

_NOT_SEARCHED = ("images", "display", "index", "imports", ".locks", DATABASE_FILE)
_SEARCHED_TEXTS, _SHORTEST_SEARCHED = 100, 12  # of their typed answers, the longest; characters


@dataclass
class Erasure:
    """What was erased, and where the person can still be found."""

    names: list[str] = field(default_factory=list)
    answers: int = 0
    built_items: int = 0  # made of texts that they typed, and deleted with others' answers about them
    rulings: list[str] = field(default_factory=list)  # the items that they voted on, and that lose the manager's ruling
    backups: list[str] = field(default_factory=list)
    releases: list[str] = field(default_factory=list)
    pseudonyms: list[str] = field(default_factory=list)  # theirs, in every release that was made so far
    projects: list[str] = field(default_factory=list)  # on Label Studio servers
    files: list[str] = field(default_factory=list)  # of the user's own, which name or quote them


def erase(workspace: Workspace, annotator: str) -> Erasure:
    """Remove a person's name, ids, answers and times for good, and free their seats.

    A participant can be named by their Prolific id. A run that was killed is finished by calling this again.
    """
    try:
        found = copies_of(workspace, annotator)
    except InputError:
        if not erasure.is_unfinished(workspace):
            raise
        erasure.write_afresh(workspace)
        return Erasure()
    if old_server_records(workspace):
        fix = "Start `corpus-builder studio` once, which takes them up, and then erase."
        raise InputError("the earlier version's server may hold answers that the workspace lacks", fix=fix)
    names, words = found.names, words_for(workspace, found.names)
    words += _end_accounts(workspace, names)
    # The files go before the commit, so that a killed run still knows the person.
    with whole_batches(workspace), workspace.transaction():
        work = erase_work(workspace, names)
        purge_imports(workspace, words, work.quoting)
        _clear_files(workspace, names)
    erasure.write_afresh(workspace)
    found.answers, found.built_items, found.rulings = work.answers, work.built_items, work.rulings
    found.files += map(str, _files_holding(workspace.root, words, work.texts))
    return found


def copies_of(workspace: Workspace, annotator: str) -> Erasure:
    """Where a person is held outside the workspace, as far as it knows."""
    found, pseudonyms = Erasure(names_of(workspace, annotator)), stored_pseudonyms(workspace)
    for name in found.names:
        found.backups += [one for one in erasure.copies_holding(workspace, name, "backup") if one not in found.backups]
        found.releases += [
            one for one in erasure.copies_holding(workspace, name, "release") if one not in found.releases
        ]
        if name in pseudonyms:
            found.pseudonyms.append(pseudonyms[name])
        found.projects += erasure.projects_of(workspace, name)
        if (output := last_output(workspace)) and not Path(output).is_relative_to(workspace.root):
            found.files += [str(Path(output, name))] if Path(output, name).exists() else []
    return found


def _end_accounts(workspace: Workspace, names: Sequence[str]) -> list[str]:
    """Returns their logins."""
    if not read_access(workspace):
        return []
    with changing_access(workspace) as access:
        return [access.annotators.pop(name).login for name in names if name in access.annotators]


def _clear_files(workspace: Workspace, names: Sequence[str]) -> None:
    """Their places in the settings, the folders of their tasks, and what an earlier version's server has left."""
    root = workspace.root
    for name in names:
        for task, settings in workspace.settings.tasks.items():
            if team := erasure.team_without(settings.model_dump(), name):
                workspace.configure({f"tasks.{task}.{key}": value for key, value in team.items()})
    packets = [
        file.parent for file in _files(root) if file.name == "tasks.json" and file.with_name("config.xml").exists()
    ]
    for packet in packets:
        if packet.parent.name in names and packet.parent.parent.is_relative_to(root):
            shutil.rmtree(packet)
            with suppress(OSError):  # it holds a further packet, or files of the user's
                packet.parent.rmdir()
    for suffix in ("", "-wal", "-shm", "-journal"):
        (root / f"{OLD_DATABASE}{suffix}").unlink(missing_ok=True)
    shutil.rmtree(root / FOLDER / "export", ignore_errors=True)


def _files(root: Path) -> Iterator[Path]:
    for top in sorted(root.iterdir()):
        if top.name.removesuffix("-wal").removesuffix("-shm") not in _NOT_SEARCHED:
            yield from (path for path in (top, *top.rglob("*")) if path.is_file())


def _files_holding(root: Path, words: Collection[str], texts: Collection[str]) -> Iterator[Path]:
    longest = sorted((text for text in texts if len(text) >= _SHORTEST_SEARCHED), key=len)[-_SEARCHED_TEXTS:]
    pattern = re.compile(erasure.as_words([*words, *longest]).pattern.encode(), re.IGNORECASE)
    for path in _files(root):
        if path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if pattern.search(content):
                    yield path
