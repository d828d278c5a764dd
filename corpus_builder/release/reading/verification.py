"""Checking a copy of a release: checksums, schema, counts and leakage."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from annotation.errors import InputError
from annotation.files.paths import expand_home, file_sha256
from annotation.wording import count
from corpus_builder.progress import SILENT, Progress
from corpus_builder.release.checksums import CHECKSUM_FILE, files_in, read_checksums
from corpus_builder.release.manifest import MANIFEST_FILE, Leakage, Manifest, arrow_schema, read_manifest
from corpus_builder.release.pictures import original_of
from corpus_builder.release.reading.leakage import measure_release
from corpus_builder.release.reading.loading import rows_of
from corpus_builder.release.splitting.ties import sample_of


@dataclass
class Verification:
    """What `verify` found. Schema, counts and leakage are checked only once every checksum holds."""

    problems: list[str] = field(default_factory=list)
    files: int = 0
    rows: int = 0
    leakage: dict[str, Leakage] = field(default_factory=dict)  # by config, measured from the rows

    @property
    def ok(self) -> bool:
        return not self.problems


def verify(directory: str | Path, *, progress: Progress = SILENT) -> Verification:
    """Check a release against its checksums and its manifest, and measure its leakage anew."""
    root = expand_home(directory)
    try:
        manifest = read_manifest(root)
    except InputError:
        if problem := _manifest_fault(root):
            return Verification([problem])
        raise
    result = check_copy(root, manifest, progress)
    try:
        if result.ok:
            result.leakage, result.problems = measure_release(root, manifest, progress)
    except InputError as error:
        result.problems.append(str(error))
    return result


def check_copy(root: Path, manifest: Manifest, progress: Progress) -> Verification:
    """Check all but the leakage: that the files are as their writer left them, and as the manifest says."""
    result = Verification()
    try:
        sums = read_checksums(root)
        result.files = len(sums)
        result.problems += _check_files(root, manifest, sums, progress)
        if result.ok:
            result.problems += _check_shards(root, manifest)
        if result.ok:
            for name, config in manifest.configs.items():
                result.rows += sum(config.sizes().values())
                if config.method:
                    result.problems += _check_rows(root, manifest, name, progress)
    except InputError as error:
        result.problems.append(str(error))
    return result


def _manifest_fault(root: Path) -> str | None:
    """A manifest that cannot be read is a fault of the copy, unless it is as its writer left it."""
    expected = read_checksums(root).get(MANIFEST_FILE) if (root / CHECKSUM_FILE).is_file() else None
    return _file_fault(root, MANIFEST_FILE, expected) if expected else None


def _file_fault(root: Path, name: str, expected: str) -> str | None:
    if not (root / name).is_file():
        return f"{name}: the file is missing"
    found = file_sha256(root / name)
    return None if found == expected else f"{name}: the checksum differs (expected {expected}, found {found})"


def _check_files(root: Path, manifest: Manifest, sums: dict[str, str], progress: Progress) -> Iterator[str]:
    progress.start("Checking files", len(sums))
    for name, expected in sums.items():
        if fault := _file_fault(root, name, expected):
            yield fault
        progress.advance()
    shards = {shard.path for config in manifest.configs.values() for group in config.splits.values() for shard in group}
    for name in sorted({MANIFEST_FILE, *shards} - sums.keys()):
        yield f"{name}: {CHECKSUM_FILE} does not list it" if (root / name).exists() else f"{name}: the file is missing"
    for name in files_in(root / "data"):
        if name.endswith(".parquet") and not Path(name).name.startswith(".") and f"data/{name}" not in shards:
            yield f"data/{name}: this shard is not part of the release, and other programs would read it"


def _check_shards(root: Path, manifest: Manifest) -> Iterator[str]:
    for config in manifest.configs.values():
        expected = arrow_schema(config.present(manifest.standoff))
        for shard in (shard for shards in config.splits.values() for shard in shards):
            try:
                schema, rows = pq.read_schema(root / shard.path), pq.read_metadata(root / shard.path).num_rows
            except (pa.ArrowException, OSError) as error:
                yield f"{shard.path}: this is not a Parquet file ({error})"
                continue
            if not schema.equals(expected):
                differing = sorted({field.name for field in set(schema) ^ set(expected)})
                yield f"{shard.path}: the schema differs from the manifest's in {', '.join(differing) or 'its order'}"
            if rows != shard.rows:
                yield f"{shard.path}: it has {count(rows, 'row')}, and the manifest says {shard.rows:,}"


def _check_rows(root: Path, manifest: Manifest, name: str, progress: Progress) -> Iterator[str]:
    config = manifest.configs[name]
    columns = config.present(manifest.standoff)
    pictures = [] if manifest.standoff else config.pictures
    needed = ["id", *pictures, *(column.name for column in columns if column.key)]
    progress.start(f"Checking {name}", sum(config.sizes().values()))
    ids, unfit, unhashed = Counter[str](), [], []
    for split, row in rows_of(root, manifest, name, needed):
        for column in pictures:
            cell, expected = row[column], row.get(f"{column}_sha256")
            found = cell and original_of(cell["path"] or "", hashlib.sha256(cell["bytes"] or b"").hexdigest())
            if found != expected and (cell or not manifest.mixed):
                yield f"{name}/{split}: the picture of {row['id']} does not have its {column}_sha256"
        sample = sample_of(row, columns)
        ids[sample.id] += 1
        if sample.train_only and split != "train":
            unfit.append(sample.id)
        if not all(re.fullmatch("[0-9a-f]{16}", phash) for _, phash in sample.images):
            unhashed.append(sample.id)
        progress.advance()
    if repeated := [id for id, times in ids.items() if times > 1]:
        yield f"{name}: {count(len(repeated), 'id occurs', 'ids occur')} more than once, such as {repeated[0]}"
    if unfit:
        rest = count(len(unfit), "dev or test sample rests", "dev and test samples rest")
        yield f"{name}: {rest} on a model, such as {unfit[0]}"
    if unhashed:
        yield f"{name}: the image_phash of {unhashed[0]} is not 16 hex digits"
