"""The `agreement` command."""

from corpus_builder.cli.common import new_app, run_app

app = new_app("Agreement between annotators.")


def run() -> None:
    run_app(app)
