"""The kinds of question, a file each. `base.Kind` says what a kind owns, and `base.KINDS` lists them."""

from annotation.kinds.base import InvalidAnswer, Kind, asked
from annotation.kinds.settling import Settled
from annotation.kinds.showing import Control

__all__ = ["Control", "InvalidAnswer", "Kind", "Settled", "asked"]
