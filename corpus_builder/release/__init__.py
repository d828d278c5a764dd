"""Releasing a corpus, and reading, checking and rebuilding a release."""
