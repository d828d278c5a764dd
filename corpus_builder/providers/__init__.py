"""Image search: the embedded index and the web providers. The public names are those that a plug-in needs."""

from corpus_builder.providers.base import Context, Hit, Limits, Outcome, Provider, Reply

__all__ = ["Context", "Hit", "Limits", "Outcome", "Provider", "Reply"]
