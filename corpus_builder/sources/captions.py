"""Existing captions: Flickr8k's token file, COCO's JSON, or any table of image and caption."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from annotation.errors import InputError
from annotation.files.json_records import read_json_records
from annotation.files.tables import cell_text, open_table, table_format
from annotation.files.text import read_lines
from corpus_builder.language import nfc

_TOKEN_LINE = re.compile(r'\s*"?([^\t]+?)#(\d{1,9})"?(?:\t|[,;]| +)(.*)')
_IMAGE_COLUMNS = ("image", "file", "file_name", "image_name", "path", "image_id", "name", "id")
_CAPTION_COLUMNS = ("caption", "comment", "description", "sentence", "text")


def read_captions(path: Path) -> dict[str, list[str]]:
    """Each image's captions in order, by its file name."""
    captions: dict[str, list[str]] = defaultdict(list)
    for name, caption in _pairs(path):
        if caption:
            captions[nfc(name.replace("\\", "/").rpartition("/")[2])].append(nfc(caption))
    return dict(captions)


def _pairs(path: Path) -> Iterator[tuple[str, str]]:
    kind = table_format(path)
    if kind == "json":
        _, first = next(read_json_records(path), (0, None))
        if isinstance(first, dict) and "annotations" in first:
            return _coco(first, path)
    if kind == "csv" and any(map(_TOKEN_LINE.match, islice(filter(str.strip, read_lines(path)), 1))):
        return _flickr(path)
    table = open_table(path, expect=[*_IMAGE_COLUMNS, *_CAPTION_COLUMNS])
    image, caption = table.require(*_IMAGE_COLUMNS), table.require(*_CAPTION_COLUMNS)
    return ((re.sub(r"#\d+$", "", cell_text(row[image])), cell_text(row[caption])) for _, row in table.rows())


def _flickr(path: Path) -> Iterator[tuple[str, str]]:
    numbered = []
    for number, line in enumerate(read_lines(path), 1):
        if match := _TOKEN_LINE.match(line):
            caption = match[3].strip().rstrip("\t")
            if re.fullmatch(r'"(?:[^"]|"")*"', caption):  # as a spreadsheet saves it
                caption = caption[1:-1].replace('""', '"')
            numbered.append((match[1], int(match[2]), caption))
        elif line.strip(" \t,;"):
            fix = "Write it as image.jpg#0, a tab and the caption."
            raise InputError("this is not a Flickr8k caption", file=path, place=f"line {number}", fix=fix)
    return ((name, caption) for name, _, caption in sorted(numbered))


def _coco(document: dict[str, Any], path: Path) -> Iterator[tuple[str, str]]:
    try:
        names = {image["id"]: str(image["file_name"]) for image in document["images"]}
        return iter([(names[entry["image_id"]], cell_text(entry["caption"])) for entry in document["annotations"]])
    except (KeyError, TypeError) as error:
        fix = "Use COCO's captions_*.json, in which each annotation has a caption and the id of a listed image."
        raise InputError(f"this is not a COCO caption file: it lacks {error}", file=path, fix=fix) from None
