"""Image search: the embedded index and the web providers."""

from corpus_builder.providers.base import Context, Hit, Limits, Outcome, Provider, Reply
from corpus_builder.providers.plan import SearchPlan, prepare_search
from corpus_builder.providers.searcher import Searcher, Step

__all__ = [
    "Context",
    "Hit",
    "Limits",
    "Outcome",
    "Provider",
    "Reply",
    "SearchPlan",
    "Searcher",
    "Step",
    "prepare_search",
]
