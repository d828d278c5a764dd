"""`python -m corpus_builder` is the `corpus-builder` command."""

from corpus_builder.cli.main import run

if __name__ == "__main__":
    run()
