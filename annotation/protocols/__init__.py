"""Annotation tasks. Each is declared once: its page, its answers, their level and their consensus rule."""

from annotation.kinds.base import InvalidAnswer, Question
from annotation.kinds.showing import Context
from annotation.kinds.taxonomy import read_taxonomy
from annotation.protocols.base import Protocol

__all__ = ["Context", "InvalidAnswer", "Protocol", "Question", "read_taxonomy"]
