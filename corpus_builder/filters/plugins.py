"""Filters that other packages add: functions from a PIL picture to a number, under an entry point."""

import math
from collections.abc import Callable
from functools import cache

from PIL import Image

from annotation.errors import InputError
from annotation.plugins import load_plugin, plugin_names

GROUP = "corpus_builder.filters"


@cache
def load_filter(name: str) -> Callable[[Image.Image], float]:
    if not plugin_names(GROUP, {}):
        fix = "Install the package that provides it, or take it out of filters.plugins in corpus.toml."
        raise InputError(f"there is no filter named {name!r}", fix=fix)
    function: Callable[[Image.Image], float] = load_plugin(GROUP, {}, name)
    return function


def run_filter(name: str, image: Image.Image) -> float:
    function = load_filter(name)
    fix = "Mend it, or take it out of filters.plugins in corpus.toml."
    try:
        value = float(function(image.copy()))
    except Exception as error:
        raise InputError(f"the filter {name!r} failed: {error!r}", fix=fix) from error
    if not math.isfinite(value):
        raise InputError(f"the filter {name!r} gave {value}, which is not a finite number", fix=fix)
    return value
