"""Commands."""

from corpus_builder.cli.common import new_app

app = new_app()
