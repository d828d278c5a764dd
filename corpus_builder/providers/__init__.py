"""Image search: the embedded index and the web providers."""
