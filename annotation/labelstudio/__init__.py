"""Label Studio: its exports, its API and its server."""
