"""NER Annotator's export, in the form of spaCy's training data: a file for each person, with texts and their spans."""

from collections.abc import Iterator
from typing import Any

from annotation.agreement.reading.responses import Adapter, Reading, Response


def _is_example(entry: Any) -> bool:
    return isinstance(entry, list) and list(map(type, entry)) == [str, dict] and "entities" in entry[1]


def _recognises(file: Reading) -> bool:
    entries = file.sample["annotations"][0] if set(file.table.columns) == {"classes", "annotations"} else None
    return isinstance(entries, list) and any(map(_is_example, entries))


def _responses(file: Reading) -> Iterator[Response]:
    column = file.table.require("annotations")
    entries = (entry for _, row in file.table.rows() for entry in row[column] or ())
    for number, entry in enumerate(entries, 1):
        if entry is None or (_is_example(entry) and not entry[0].strip()):
            yield Response(number, {}, "", "", {}, "skipped or empty text")
        elif _is_example(entry):
            text, marks = entry
            yield Response(number, {"text": text}, " ".join(text.split()), "", {"entities": marks["entities"]})
        else:
            raise file.table.refusal(number, "this is no text with its entities", "Export the annotations again.")


ADAPTER = Adapter("an export of NER Annotator", _recognises, _responses, utf16=True)
