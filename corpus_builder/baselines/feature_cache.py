"""Image features on disk: computed once for each distinct image, and read without loading them all."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from annotation.errors import InputError
from annotation.files.atomic import write_text
from annotation.files.json_records import read_json
from annotation.wording import count, inflect
from corpus_builder.baselines.locks import exclusive

FEATURES_FOLDER = "features"
PATCHES, PATCH_SIZE = 49, 512
COMPUTE = "Run `corpus-builder baseline features` on this corpus, and name its folder with --features."
Features = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Extractor:
    """What made a set of features. A model works only with those of the extractor it was trained on."""

    network: str
    weights_sha256: str
    global_size: int


class FeatureCache:
    """A folder with one growing file of equal records, found by the image's SHA-256."""

    def __init__(self, folder: Path) -> None:
        manifest = folder / "features.json"
        if not manifest.is_file():
            raise InputError("there are no image features here", file=folder, fix=COMPUTE)
        try:
            self.extractor = Extractor(**read_json(manifest))
            # The key comes last, so a record that a crash left incomplete is never found.
            self._layout = np.dtype(
                [
                    ("patches", "<f2", (PATCHES, PATCH_SIZE)),
                    ("whole", "<f2", (self.extractor.global_size,)),
                    ("key", "S64"),
                ]
            )
        except (TypeError, ValueError):
            raise InputError("this does not describe image features", file=manifest, fix=COMPUTE) from None
        self.folder, self._file = folder, folder / "features.bin"
        self._count = self._file.stat().st_size // self._layout.itemsize if self._file.exists() else 0
        self._rows: dict[str, int] = {}
        if self._count:
            with self._file.open("rb", buffering=0) as file:
                for row in range(self._count):
                    file.seek((row + 1) * self._layout.itemsize - 64)
                    self._rows[file.read(64).decode("latin-1")] = row

    @classmethod
    @contextmanager
    def writing(cls, folder: Path, extractor: Extractor) -> Iterator[Self]:
        """Open or create a cache, as its only writer."""
        with exclusive(folder):
            if not (folder / "features.json").exists():
                write_text(folder / "features.json", json.dumps(asdict(extractor), indent=2) + "\n")
            cache = cls(folder)
            if cache.extractor != extractor:
                cause = f"these features come from other weights (of {cache.extractor.network})"
                raise InputError(cause, file=folder, fix="Choose another --output folder.")
            yield cache

    def __contains__(self, sha256: object) -> bool:
        return sha256 in self._rows

    def append(self, keys: Sequence[str], patches: Features, whole: Features) -> None:
        records = np.zeros(len(keys), self._layout)
        records["patches"], records["whole"], records["key"] = patches, whole, keys
        with self._file.open("ab") as file:
            file.truncate(self._count * self._layout.itemsize)
            file.write(records.tobytes())
            file.flush()
            os.fsync(file.fileno())
        self._rows.update({key: row for row, key in enumerate(keys, self._count)})
        self._count += len(keys)

    def require(self, keys: Sequence[str]) -> None:
        """Refuse to go on unless all these images have features."""
        if missing := sum(key not in self for key in keys):
            cause = f"{missing:,} of {count(len(keys), 'image')} {inflect(missing, 'has', 'have')} no features here"
            raise InputError(cause, file=self.folder, fix=COMPUTE)

    def read(self, keys: Sequence[str]) -> tuple[Features, Features]:
        """The patch features and the global feature of each image, in half precision."""
        records = np.empty(len(keys), self._layout)
        raw = records.view(np.uint8).reshape(len(keys), -1)
        with self._file.open("rb") as file:
            for target, key in zip(raw, keys, strict=True):
                file.seek(self._rows[key] * self._layout.itemsize)
                file.readinto(target.data)
        return records["patches"], records["whole"]
