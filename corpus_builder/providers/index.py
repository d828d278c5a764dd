"""The embedded provider: BM25 search over a table's captions."""

import json
from pathlib import Path

import tantivy

from annotation.errors import UnfinishedError
from corpus_builder.language import content_words
from corpus_builder.providers.base import Context, Hit, Limits, Outcome, Provider, Reply
from corpus_builder.providers.index_build import RECORD, TERMS, index_terms
from corpus_builder.providers.index_table import IndexRow, is_there

# The last bits of a score depend on how many results are asked for, so they are always asked for in these windows.
_WINDOW = 32


class CaptionIndex(Provider):
    """Ranks the images whose captions share a stem with the sentence. Ties keep the table's order."""

    limits = Limits()

    def __init__(self, context: Context, folder: Path, table: Path) -> None:
        super().__init__(context)
        try:
            index = tantivy.Index.open(str(folder))
        except (ValueError, OSError) as error:
            raise UnfinishedError(
                f"the search index {folder} cannot be opened ({error}). Every worker must see the workspace "
                "under this path; if all do, run the command again."
            ) from None
        index.config_reader(reload_policy="manual")  # it never changes, so no thread need watch it
        self._schema, self._searcher, self._table = index.schema, index.searcher(), table

    def queries(self, text: str) -> list[str]:
        query = " ".join(dict.fromkeys(content_words(text, self.context.language)))
        return [query] if query else []

    def search(self, query: str, start: int, wanted: int) -> Reply:
        terms = dict.fromkeys(index_terms(query, self.context.language))
        any_term = tantivy.Query.boolean_query(
            [(tantivy.Occur.Should, tantivy.Query.term_query(self._schema, TERMS, term, "freq")) for term in terms]
        )
        first, end = start - start % _WINDOW, start + wanted
        ranked: list[tantivy.DocAddress] = []
        for offset in range(first, end + 1, _WINDOW):
            window = self._searcher.search(any_term, limit=_WINDOW, offset=offset, count=False).hits
            window.sort(key=lambda hit: (-round(hit[0], 4), hit[1].segment_ord, hit[1].doc))
            ranked += [address for _, address in window]
            if len(window) < _WINDOW:
                break
        hits = tuple(map(self._hit, ranked[start - first : end - first]))
        return Reply(Outcome.RESULTS if hits else Outcome.EMPTY, hits, end if first + len(ranked) > end else None)

    def _hit(self, address: tantivy.DocAddress) -> Hit:
        row = IndexRow(*json.loads(self._searcher.doc(address)[RECORD][0]))
        # A row with both a path and a URL is read from the disk if the file is there.
        file = str(row.file(self._table)) if row.path and (not row.url or is_there(row.file(self._table))) else None
        title = row.title or row.caption
        return Hit(row.url or row.path, row.page_url or None, title, row.licence or None, row.author or None, file)
