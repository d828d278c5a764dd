"""Annotation tasks. Each is declared once: its page, its answers, their level and their consensus rule."""

from annotation.protocols.base import Context, InvalidAnswer, Protocol
from annotation.protocols.questions import Question
from annotation.protocols.taxonomy import read_taxonomy

__all__ = ["Context", "InvalidAnswer", "Protocol", "Question", "read_taxonomy"]
