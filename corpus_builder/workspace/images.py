"""The table of stored images."""

import json
from dataclasses import dataclass
from typing import Any

from corpus_builder.workspace.folder import Workspace


@dataclass(frozen=True)
class ImageRecord:
    """What is known of a stored image. Its size is the upright one."""

    sha256: str
    format: str
    width: int
    height: int
    bytes: int
    phash: str
    measurements: dict[str, Any] | None = None


def add_image(workspace: Workspace, image: ImageRecord) -> None:
    """Record an image. One that is already known only gains the measurements it lacks."""
    measurements = None if image.measurements is None else json.dumps(image.measurements, separators=(",", ":"))
    workspace._db.execute(
        """INSERT INTO images (sha256, format, width, height, bytes, phash, measurements) VALUES (?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT (sha256) DO UPDATE SET measurements = excluded.measurements WHERE measurements IS NULL""",
        (image.sha256, image.format, image.width, image.height, image.bytes, image.phash, measurements),
    )


def get_image(workspace: Workspace, sha256: str) -> ImageRecord | None:
    query = "SELECT sha256, format, width, height, bytes, phash, measurements FROM images WHERE sha256 = ?"
    row = workspace._db.execute(query, (sha256,)).fetchone()
    if row is None:
        return None
    return ImageRecord(**{**dict(row), "measurements": row["measurements"] and json.loads(row["measurements"])})
