"""The workspace folder: settings, SQLite state and the image store. All SQL lives in this package."""

from corpus_builder.workspace.folder import Workspace

__all__ = ["Workspace"]
