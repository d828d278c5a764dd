"""Reading and writing `corpus.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from annotation.errors import InputError
from annotation.files.atomic import write_text
from annotation.files.text import read_text
from corpus_builder.settings import Settings
from corpus_builder.settings.base import Section, explain
from corpus_builder.settings.tasks import TaskSettings

# What a word processor or a web page puts in place of a space or a quotation mark, before a line's value.
_PASTED = re.compile(r"^[\w .\[-]*(?:= *\[?)?([\xa0“”‘’„])", re.MULTILINE)
# What a new workspace starts with. A setting that is left out has its default.
NEW_SETTINGS = """\
# docs/settings.md describes every setting. Those that this file leaves out have their defaults.
language = "en"  # the ISO 639 code of the text
"""


def read_settings(path: Path) -> Settings:
    """The settings in a file. Those that it leaves out have their defaults."""
    return _parse(read_text(path), path)


def _parse(text: str, path: Path) -> Settings:
    try:
        settings = Settings.model_validate(tomllib.loads(text))
    except ValidationError as error:
        raise _misplaced(error, path) or explain(error, path) from None
    except (ValueError, RecursionError) as error:
        fix = "Text needs quotes, and a Windows path single quotes: 'C:\\data'."
        if pasted := _PASTED.search(text):
            line = len(text[: pasted.end()].splitlines())
            fix = f"Retype the {unicodedata.name(pasted[1]).lower()} on line {line} as a plain one. {fix}"
        raise InputError(f"not valid TOML ({error})", file=path, fix=fix) from None
    return settings


def _misplaced(error: ValidationError, path: Path) -> InputError | None:
    """The error for a known setting that stands under the wrong heading, or under none."""
    fault = error.errors()[0]
    if fault["type"] != "extra_forbidden":
        return None
    key, defaults = fault["loc"][-1], Settings()
    homes = ["above the first heading"] if key in Settings.model_fields else []
    homes += [
        f"under the heading [{name}]"
        for name, section in defaults
        if isinstance(section, Section) and key in type(section).model_fields
    ]
    homes += ["under a task's heading, [tasks.NAME]"] if key in TaskSettings.model_fields else []
    cause = f"there is no setting {'.'.join(map(str, fault['loc']))!r}"
    return InputError(cause, file=path, fix=f"Write {key} {', or '.join(homes)}.") if homes else None


def spell_out_settings(path: Path) -> None:
    """Add to a file the sections that it lacks, with every default and its description."""
    text = read_text(path)
    given, defaults = tomllib.loads(text), Settings()
    plain = [name for name in Settings.model_fields if name != "tasks" and name not in given]
    sections = {name: value for name in plain if isinstance(value := getattr(defaults, name), Section)}
    top = _render(defaults, "", only=[name for name in plain if name not in sections])
    below = [line for name, one in sections.items() for line in ("", f"[{name}]", *_render(one, f"{name}."))]
    write_text(path, "\n".join([*top, text.rstrip(), *below, ""]))


def _render(section: Section, prefix: str, only: Collection[str] | None = None) -> list[str]:
    lines, tables = [], {}
    plain = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        if only is not None and name not in only:
            continue
        value = getattr(section, name)
        if isinstance(value, Section):
            tables[name] = value
        else:
            lines += [f"# {field.description}"] if field.description else []
            lines += [f"# {name} =" if value is None else f"{name} = {_literal(plain[name])}"]
    for name, table in tables.items():
        lines += ["", f"[{prefix}{name}]", *_render(table, f"{prefix}{name}.")]
    return lines


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table.as_string()
    return str(tomlkit.item(value).as_string())


def change_settings(path: Path, changes: dict[str, Any]) -> Settings:
    """Set dotted names such as `crawl.top` in the file, keeping the user's comments. Nothing invalid is written."""
    document = tomlkit.parse(read_text(path))
    for name, value in changes.items():
        *sections, key = name.split(".")
        table: Any = document
        for section in sections:
            table = table.setdefault(section, tomlkit.table())
        table[key] = value
    text = tomlkit.dumps(document)
    settings = _parse(text, path)
    write_text(path, text)
    return settings
