"""Files of predictions, references or sentences: a text a line, or a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from annotation.errors import InputError
from annotation.files.atomic import write_text
from annotation.files.json_records import read_json_records
from annotation.files.tables import Table, cell_text, open_table, table_format
from annotation.files.text import read_lines
from annotation.files.writers import write_table
from corpus_builder.baselines.corpus import read_split
from corpus_builder.baselines.samples import Prediction, Sample

MAX_TEXT_CHARACTERS = 10_000  # ROUGE-L takes time in proportion to the product of two lengths

_JSON_SUFFIXES = {".json", ".jsonl"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx", *_JSON_SUFFIXES}
_PREDICTION = ("prediction", "predictions", "hypothesis", "output", "generated", "summary", "headline", "text")
_HEADLINE = ("reference", "references", "headline", "title", "target", "summary", "summaries")
_SENTENCE = ("sentence", "source", "article", "document", "input", "text")


def read_predictions(path: Path) -> list[Prediction]:
    if (table := _as_table(path, _PREDICTION)) is None:
        return [Prediction("", line) for line in _lines(path)]
    rows = _cells(table, table.find("id"), table.require(*_PREDICTION), table.find("image_attention"))
    return [Prediction(key, text, _number(attention, path, place)) for place, (key, text, attention) in rows]


def read_references(source: Path, split: str) -> list[Sample]:
    """Headlines from a corpus's split or from a file, with the sentences and match scores that it has."""
    if source.is_dir():
        return read_split(source, split)
    if (table := _as_table(source, _HEADLINE + _SENTENCE)) is None:
        return [Sample(headline=line) for line in _lines(source)]
    columns = table.find("id"), table.find(*_SENTENCE), table.require(*_HEADLINE), table.find("match_score")
    return [
        Sample(key, sentence, headline, match_score=_number(score, source, place))
        for place, (key, sentence, headline, score) in _cells(table, *columns)
    ]


def read_sentences(source: Path, split: str) -> list[Sample]:
    """Sentences from a corpus's split or from a file."""
    if source.is_dir():
        return read_split(source, split)
    if (table := _as_table(source, _SENTENCE)) is None:
        return [Sample(sentence=line) for line in _lines(source)]
    return [Sample(key, sentence) for _, (key, sentence) in _cells(table, table.find("id"), table.require(*_SENTENCE))]


def check_output(path: Path) -> None:
    """Refuse a name that `write_predictions` cannot honour, before the work is done."""
    if path.is_dir() or path.suffix.lower() in (".json", ".xlsx", ".gz"):
        raise InputError("predictions cannot be written here", file=path, fix="Name a .txt, .jsonl, .csv or .parquet.")


def write_predictions(path: Path, predictions: Sequence[Prediction]) -> None:
    """A table if the extension names one, or else a headline a line."""
    if path.suffix.lower() in _TABLE_SUFFIXES:
        # Without a number, an empty prediction would be a blank row, which readers of tables pass over.
        key = "id" if predictions[0].id else "line"
        rows = ((each.id or str(line), each.text, each.image_attention) for line, each in enumerate(predictions, 1))
        write_table(path, {key: str, "prediction": str, "image_attention": float}, rows)
    else:
        write_text(path, "".join(f"{prediction.text}\n" for prediction in predictions))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _as_table(path: Path, names: tuple[str, ...]) -> Table | None:
    # Sentences are full of commas, so only its name can say that a file is CSV.
    named = _suffix(path) in _TABLE_SUFFIXES - _JSON_SUFFIXES
    return open_table(path, expect=("id", *names)) if named or table_format(path) != "csv" else None


def _lines(path: Path) -> list[str]:
    if _suffix(path) in _JSON_SUFFIXES:  # a bare list of texts
        lines = [_text(value, path, f"record {number}") for number, value in read_json_records(path)]
    else:
        lines = [_text(line, path, f"line {number}") for number, line in enumerate(read_lines(path), 1)]
    if not lines:
        raise InputError("the file is empty", file=path, fix="Check that it was saved.")
    return lines


def _cells(table: Table, *columns: str | None) -> list[tuple[str, list[str]]]:
    """Each row's place, and its text in these columns."""
    rows = []
    for number, row in table.rows():
        place = table.place(number)
        rows.append((place, [_text(row[column], table.path, place) if column else "" for column in columns]))
    if not rows:
        raise InputError("the table has no rows", file=table.path, fix="Check that it was saved.")
    return rows


def _text(value: Any, path: Path, place: str) -> str:
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else ""
    if isinstance(value, list | dict):
        raise InputError("there are several values where one text belongs", file=path, place=place, fix="Keep one.")
    text = cell_text(value)
    if len(text) > MAX_TEXT_CHARACTERS:
        cause = f"the text is longer than {MAX_TEXT_CHARACTERS:,} characters"
        raise InputError(cause, file=path, place=place, fix="Give one sentence or headline a line.")
    return text


def _number(text: str, path: Path, place: str) -> float | None:
    if text.casefold() in ("", "na", "n/a", "nan", "null", "none"):
        return None
    try:
        if 0 <= (number := float(text.replace(",", "."))) <= 100:
            return number
    except ValueError:
        pass
    raise InputError(
        f"{text!r} is not a number from 0 to 100", file=path, place=place, fix="Mend it, or leave it empty."
    )
