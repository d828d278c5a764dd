"""Taxonomy files: an indented outline, or a path on each line. The top level holds the groups."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from annotation.errors import InputError
from annotation.files.text import read_lines

Taxonomy = dict[str, "Taxonomy"]

SEPARATOR = "/"
MAX_DEPTH = 20
MAX_CLASSES = 20_000
_DEFAULT = Path(__file__).with_name("aide_taxonomy.txt")


def read_taxonomy(path: Path | None = None) -> Taxonomy:
    """A file's taxonomy, or else AIDe's. List bullets and closing colons are ignored, so simple YAML works too."""
    path = path or _DEFAULT
    root: Taxonomy = {}
    open_classes: list[tuple[int, Taxonomy, int]] = []  # indent, members and depth
    spelling: dict[tuple[int, str], str] = {}  # among one class's members, the first spelling of a name holds
    count = 0
    for number, line in enumerate(read_lines(path), 1):
        text = unicodedata.normalize("NFC", line).expandtabs(4).replace("\xa0", " ")
        name = text.strip().removeprefix("- ").removeprefix("* ").removesuffix(":").strip()
        if not name or name.startswith("#") or name == "---":
            continue
        indent = len(text) - len(text.lstrip()) + text.lstrip().startswith(("- ", "* "))
        while open_classes and open_classes[-1][0] >= indent:
            open_classes.pop()
        _, members, depth = open_classes[-1] if open_classes else (0, root, 0)
        steps = [step.strip() for step in name.split(SEPARATOR)]
        count += 1
        if not all(steps) or depth + len(steps) > MAX_DEPTH or count > MAX_CLASSES or not name.isprintable():
            raise InputError(
                f"{name[:80]!r} is no name, or lies beyond {MAX_DEPTH} levels or {MAX_CLASSES:,} classes",
                file=path,
                place=f"line {number}",
                fix=f"Name one class on each line, and use {SEPARATOR} only between the steps of a path.",
            )
        for step in steps:
            members = members.setdefault(spelling.setdefault((id(members), step.lower()), step), {})
        open_classes.append((indent, members, depth + len(steps)))
    fix = "Write each group's name at the margin, with its classes indented below it. Start a title with #."
    if not root:
        raise InputError("the file names no group", file=path, fix=fix)
    if empty := [group for group, classes in root.items() if not classes]:
        raise InputError(f"the group {empty[0][:80]!r} has no classes", file=path, fix=fix)
    return root


def class_paths(taxonomy: Taxonomy, prefix: str = "") -> Iterator[str]:
    for name, below in taxonomy.items():
        yield prefix + name
        yield from class_paths(below, prefix + name + SEPARATOR)


def outline(taxonomy: Taxonomy, depth: int = 0) -> str:
    """A taxonomy as `read_taxonomy` reads it."""
    return "".join(f"{'  ' * depth}{name}\n{outline(below, depth + 1)}" for name, below in taxonomy.items())
