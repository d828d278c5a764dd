"""Releasing a corpus, and reading, checking and rebuilding a release."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus_builder.release.build import ReleaseResult, release
    from corpus_builder.release.loading import Split, load
    from corpus_builder.release.rehydration import Rehydration, rehydrate
    from corpus_builder.release.stats import ReleaseStats, release_stats
    from corpus_builder.release.verification import Verification, verify

__all__ = [
    "Rehydration",
    "ReleaseResult",
    "ReleaseStats",
    "Split",
    "Verification",
    "load",
    "rehydrate",
    "release",
    "release_stats",
    "verify",
]

# Imported on first use, so that reading a release does not pay for the code that makes one.
_MODULES = {
    "build": ("ReleaseResult", "release"),
    "loading": ("Split", "load"),
    "rehydration": ("Rehydration", "rehydrate"),
    "stats": ("ReleaseStats", "release_stats"),
    "verification": ("Verification", "verify"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
