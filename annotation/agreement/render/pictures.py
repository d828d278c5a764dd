"""Pictures of disputed items, small enough to embed in the page."""

import base64
import io
import re
from collections.abc import Callable
from pathlib import Path

from annotation.agreement.reading.joining import uploaded_name
from annotation.errors import InputError

Pictures = Callable[[str], Path | None]  # from an image's key in the report to its file
_SIDE = 320


def folder_pictures(folder: Path) -> Pictures:
    """Find pictures anywhere below a folder, by their path there, their file name, or that name without its suffix."""
    if not folder.is_dir():
        raise InputError("there is no such folder", file=folder, fix="Name the folder that holds the pictures.")
    files: dict[str, Path | None] = {}
    for path in folder.rglob("*.*"):
        name = uploaded_name(f"upload/{path.name}")
        for key in {path.relative_to(folder).as_posix(), path.name, name, path.stem}:
            files[key] = None if key in files else path  # a name that two files share shows neither
    return lambda key: files.get(key) or files.get(re.split(r"[/\\=]", key)[-1])


def thumbnail(path: Path | None) -> str | None:
    """A data URI, or None if there is no picture to read."""
    from PIL import Image, ImageOps

    if path is None:
        return None
    try:
        with Image.open(path) as image:
            image.thumbnail((_SIDE, _SIDE))
            small = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    jpeg = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB").save(jpeg, "JPEG", quality=75)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
