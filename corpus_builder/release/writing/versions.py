"""Which version a release is: the same content keeps its version, and other content gets another."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from annotation.errors import InputError
from corpus_builder.progress import Progress
from corpus_builder.release.manifest import Manifest, Revision, is_release, read_manifest
from corpus_builder.release.reading.differences import TableHashes, compare, hash_tables
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.splits import store_version, stored_hashes, stored_versions

_SEMANTIC = re.compile(r"(\D*)(\d+)\.(\d+)\.(\d+)")


class _Record(BaseModel):
    content_id: str
    version: str
    asked: str  # the setting release.version at the time
    tables: list[str]  # those that are split
    history: list[Revision]

    @property
    def key(self) -> tuple[str, str]:
        return self.content_id, self.version


class Versions:
    """The earlier versions of a corpus: those of the workspace, or in some folders, that share a table with it."""

    def __init__(self, workspace: Workspace, folders: Iterable[Path], tables: Collection[str], *, forget: bool) -> None:
        self._workspace, self._forget = workspace, forget
        self._asked = workspace.settings.release.version
        self._earlier = [_Record.model_validate_json(text) for text in stored_versions(workspace)]
        self._found: dict[tuple[str, str], tuple[Path, Manifest]] = {}  # releases that the workspace has no record of
        for folder in filter(is_release, folders):
            found = read_manifest(folder)
            if (record := self._record(found)).key not in (one.key for one in self._earlier):
                self._found[record.key] = folder, found
                self._earlier.append(record)
        self._earlier = [one for one in self._earlier if not forget and not set(tables).isdisjoint(one.tables)]

    def __bool__(self) -> bool:
        return bool(self._earlier)

    def _record(self, manifest: Manifest) -> _Record:
        tables = [name for name, config in manifest.configs.items() if config.is_split]
        shared = manifest.model_dump(include={"content_id", "version", "history"})
        return _Record(**shared, asked=self._asked, tables=tables)

    def assign(self, manifest: Manifest, tables: Mapping[str, TableHashes], progress: Progress) -> bool:
        """Give a manifest its version and its history. Returns whether it is a new version with other rows."""
        for one in reversed(self._earlier):
            if one.content_id == manifest.content_id and self._asked in (one.asked, one.version):
                manifest.version, manifest.history = one.version, one.history
                return False
        if not self._earlier:
            return False
        previous, used = self._earlier[-1], {one.version for one in self._earlier}
        used |= {revision.previous for one in self._earlier for revision in one.history}
        revision = Revision(version=self._asked, previous=previous.version, compared=False)
        with suppress(InputError):  # a clone may hold pointers in place of its shards
            revision, _ = compare(previous.version, self._asked, self._hashes(previous, progress), tables)
        if self._asked in used:
            revision.version = previous.version
            while revision.version in used:
                revision.version = _following(revision)
            taken = f"Version {self._asked} was released with other content"
            if previous.version != self._asked:
                taken = f"The latest release is version {previous.version}"
            progress.note(
                f"{taken}, so this is version {revision.version}. "
                "If nothing is published yet, start again with --forget-versions."
            )
        manifest.version, manifest.history = revision.version, [revision, *previous.history]
        return bool(revision.changes)

    def _hashes(self, previous: _Record, progress: Progress) -> dict[str, TableHashes]:
        if previous.key in self._found:
            return hash_tables(*self._found[previous.key], previous.tables, progress)
        stored = {name: stored_hashes(self._workspace, name) for name in previous.tables}
        return {name: TableHashes.unpack(packed) for name, packed in stored.items() if packed}

    def store(self, manifest: Manifest, tables: Mapping[str, TableHashes]) -> None:
        """Record the release, and before it those that were found, so that their versions stay taken."""
        for found in (one for one in self._earlier if one.key in self._found):
            store_version(self._workspace, *found.key, found.model_dump_json(), {}, anew=False)
        record, hashes = self._record(manifest), {name: table.pack() for name, table in tables.items()}
        store_version(self._workspace, *record.key, record.model_dump_json(), hashes, anew=self._forget)


def _following(revision: Revision) -> str:
    """The first number rises if dev or test may have changed, the second for other rows or columns, else the third."""
    if not (match := _SEMANTIC.fullmatch(revision.version)):
        stem, _, number = revision.version.rpartition("-r")
        return f"{stem}-r{int(number) + 1}" if stem and number.isdecimal() else f"{revision.version}-r2"
    major, minor, patch = map(int, match.groups()[1:])
    if revision.held_out or not revision.compared:
        return f"{match[1]}{major + 1}.0.0"
    if revision.changes or revision.notes:
        return f"{match[1]}{major}.{minor + 1}.0"
    return f"{match[1]}{major}.{minor}.{patch + 1}"
