"""Annotation protocols, Label Studio and agreement. A library of its own: it knows nothing of workspaces."""

from annotation.errors import InputError, ToolkitError, UnfinishedError

__all__ = ["InputError", "ToolkitError", "UnfinishedError"]
