"""Finding each reference's prediction and sentence, by id or by position."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from annotation.errors import InputError
from corpus_builder.baselines.samples import Prediction, Sample
from corpus_builder.baselines.text_files import read_predictions, read_references, read_sentences

Row = TypeVar("Row", Prediction, Sample)


class References:
    """The items to score: those with a headline. `notes` says what was passed over."""

    def __init__(self, source: Path, split: str) -> None:
        self._source = source
        self._rows = read_references(source, split)
        self._scored = [index for index, row in enumerate(self._rows) if row.headline.strip()]
        if not self._scored:
            raise InputError("there are no headlines to score against", file=source, fix="Check the references.")
        self.samples = [self._rows[index] for index in self._scored]
        self.notes: list[str] = []
        if blank := (len(self._rows) if source.is_dir() else self._scored[-1] + 1) - len(self._scored):
            self.notes.append(f"{source.name}: {blank:,} items have no reference and are left out.")

    def predictions(self, path: Path) -> list[Prediction]:
        """A file's prediction for each sample."""
        found = self._align(read_predictions(path), lambda row: row.text, path)
        if all(row.text == sample.headline for row, sample in zip(found, self.samples, strict=True)):
            self.notes.append(
                f"{path.name}: these are the references. In a table, head the system's column prediction."
            )
        return found

    def with_sentences(self, source: Path, split: str) -> list[Sample]:
        """The samples, with their sentences taken from another file."""
        found = self._align(read_sentences(source, split), lambda row: row.sentence, source)
        return [replace(sample, sentence=row.sentence) for sample, row in zip(self.samples, found, strict=True)]

    def _align(self, rows: list[Row], text: Callable[[Row], str], path: Path) -> list[Row]:
        if any(row.id for row in rows) and all(sample.id for sample in self.samples):
            return self._by_id(rows, path)
        # A blank line is an empty prediction, but blank lines at the end of either file do not count.
        if len(rows) > self._scored[-1] and not any(map(text, rows[len(self._rows) :])):
            return [rows[index] for index in self._scored]
        if len(filled := [row for row in rows if text(row)]) == len(self.samples):
            if not all(map(text, rows[: len(filled)])):
                self.notes.append(f"{path.name}: blank lines were taken for spacing, since the others match in number.")
            return filled
        raise InputError(
            f"there are {len(rows):,} items here, but {len(self._rows):,} in {self._source}",
            file=path,
            fix="Give a line for each reference, in the same order, or use tables with an `id` column.",
        )

    def _by_id(self, rows: list[Row], path: Path) -> list[Row]:
        _refuse_repeats([row.id for row in rows], path)
        _refuse_repeats([sample.id for sample in self.samples], self._source)
        by_id = {row.id: row for row in rows}
        if missing := [sample.id for sample in self.samples if sample.id not in by_id]:
            raise InputError(
                f"{len(missing):,} ids of {self._source} are missing, the first being {missing[0]!r}",
                file=path,
                fix="Check that both are of one split. Without an `id` column, rows are matched in order.",
            )
        if extra := len(by_id.keys() - {row.id for row in self._rows}):
            self.notes.append(f"{path.name}: {extra:,} ids are not among the references and are left out.")
        return [by_id[sample.id] for sample in self.samples]


def _refuse_repeats(ids: Sequence[str], path: Path) -> None:
    key, count = Counter(ids).most_common(1)[0]
    if count > 1:
        raise InputError(f"the id {key!r} occurs {count} times", file=path, fix="Keep one row for each id.")
