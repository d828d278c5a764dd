"""The stored parses of descriptions."""

from collections.abc import Iterable
from typing import NamedTuple

from corpus_builder.language import text_id
from corpus_builder.workspace.folder import Workspace


class Parses(NamedTuple):
    parser_a: str
    tree_a: str
    parser_b: str
    tree_b: str


def stored_parses(workspace: Workspace, sentence: str) -> Parses | None:
    query = "SELECT parser_a, tree_a, parser_b, tree_b FROM parses WHERE sentence_id = ?"
    row = workspace._db.execute(query, (text_id(sentence),)).fetchone()
    return Parses(*row) if row else None


def store_parses(workspace: Workspace, parsed: Iterable[tuple[str, Parses]]) -> None:
    rows = [(text_id(sentence), *parses) for sentence, parses in parsed]
    with workspace.transaction():
        workspace._db.executemany("INSERT OR REPLACE INTO parses VALUES (?, ?, ?, ?, ?)", rows)
