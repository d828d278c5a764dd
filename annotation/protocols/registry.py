"""Finding a protocol by its task's name."""

from functools import cache

from annotation.errors import InputError
from annotation.plugins import load_plugin
from annotation.protocols.base import Protocol

GROUP = "corpus_builder.protocols"
BUILT_IN = {
    "best-match": "annotation.protocols.best_match:BestMatch",
    "match-score": "annotation.protocols.match_score:MatchScore",
    "classify": "annotation.protocols.classify:Classify",
    "describe": "annotation.protocols.describe:Describe",
    "relatedness": "annotation.protocols.relatedness:Relatedness",
    "entailment": "annotation.protocols.entailment:Entailment",
    "tree": "annotation.protocols.tree:TreeProtocol",
}


@cache
def protocol_class(task: str) -> type[Protocol]:
    """A built-in protocol, or one that an installed package declares."""
    found = load_plugin(GROUP, BUILT_IN, task)
    if not (isinstance(found, type) and issubclass(found, Protocol) and getattr(found, "name", None) == task):
        raise InputError(f"the entry point {task!r} is not a Protocol of that name", fix="See docs/python.md.")
    return found
