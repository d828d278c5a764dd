"""Cells that are merged down a column of a workbook. The file holds their value in the first row alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})([0-9]{1,7}):[A-Z]{1,3}([0-9]{1,7})["']""")
_PIECE_BYTES, _OVERLAP_BYTES = 2**20, 100


class Merge(NamedTuple):
    column: int  # from 0
    top: int
    bottom: int


def find_merges(xml: IO[bytes]) -> set[Merge]:
    """Those of a sheet that span rows. They stand after its cells, so they are searched for and not parsed."""
    from openpyxl.utils import column_index_from_string

    found, text = set(), b""
    while piece := xml.read(_PIECE_BYTES):
        text = text[-_OVERLAP_BYTES:] + piece
        for letters, top, bottom in _MERGE.findall(text):
            found.add(Merge(column_index_from_string(letters.decode()) - 1, int(top), int(bottom)))
    return {merge for merge in found if merge.top < merge.bottom}


def filled_down(rows: Iterable[tuple[int, list[Any]]], merges: Iterable[Merge]) -> Iterator[tuple[int, list[Any]]]:
    """The numbered rows, with a merged cell's value in each that it spans. A row with nothing else stays blank."""
    starting = defaultdict(list)
    for merge in merges:
        starting[merge.top].append(merge)
    spanning: dict[Merge, Any] = {}
    for number, cells in rows:
        spanning = {merge: value for merge, value in spanning.items() if number <= merge.bottom}
        if any(cell is not None for cell in cells):
            for merge, value in spanning.items():
                cells += [None] * (merge.column + 1 - len(cells))
                cells[merge.column] = value
        spanning |= {merge: cells[merge.column] for merge in starting.get(number, ()) if merge.column < len(cells)}
        yield number, cells
