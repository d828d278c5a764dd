"""Finding what users add to the toolkit: protocols, providers and filters."""

import importlib
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

from annotation.errors import InputError, suggest


def plugin_names(group: str, built_in: Mapping[str, str]) -> list[str]:
    """The built-in names, then those that installed packages declare under the entry-point group."""
    return list(dict.fromkeys([*built_in, *sorted(entry_points(group=group).names)]))


def load_plugin(group: str, built_in: Mapping[str, str], name: str) -> Any:
    """The object behind a name. `built_in` maps names to "module:attribute"."""
    if name in built_in:
        module, _, attribute = built_in[name].partition(":")
        return getattr(importlib.import_module(module), attribute)
    kind = group.rpartition(".")[2].removesuffix("s")
    for entry in entry_points(group=group, name=name):
        try:
            return entry.load()
        except Exception as error:
            cause = f"the {kind} {name!r} ({entry.value}) fails to load: {error!r}"
            raise InputError(cause, fix="Mend or reinstall the package that provides it.") from error
    raise InputError(f"there is no {kind} named {name!r}", fix=suggest(name, plugin_names(group, built_in)))
