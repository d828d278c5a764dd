"""Trying the alternatives of a refusal, so that only those that work are offered, each with its counts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from more_itertools import unique_everseen

from annotation.agreement.reading.alternatives import Alternative, Unclear
from annotation.agreement.reading.inputs import Inputs, questions_of, read_files
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.votes import FileOptions
from annotation.errors import InputError
from annotation.wording import annotators_in_words, clip, count

MAX_TRIALS = 16  # each reads the files anew
_MAX_DEPTH = 3  # an alternative may itself be unclear
_MAX_LINES = 4
_WHO = ("annotator", "annotator_from_filename", "raters_in", "counts")  # each says where the annotators are


@contextmanager
def trying_alternatives(inputs: Inputs, options: FileOptions) -> Iterator[None]:
    """Complete any `Unclear` that reading these inputs raises."""
    try:
        yield
    except Unclear as unclear:
        unclear.alternatives = _working(unclear.alternatives, inputs, options)
        raise


def _working(alternatives: list[Alternative], inputs: Inputs, options: FileOptions) -> list[Alternative]:
    found = {}
    waiting: list[tuple[tuple[int, ...], Alternative]] = [((at,), each) for at, each in enumerate(alternatives)]
    for _ in range(MAX_TRIALS):
        if not waiting:
            break
        position, alternative = waiting.pop(0)
        try:
            if counts := _counts(inputs, cast(FileOptions, {**options, **alternative.options}), alternative.rival):
                found[position] = alternative._replace(counts=counts)
        except Unclear as further:
            for at, step in enumerate(further.alternatives):
                undoes = _contradict(alternative.options, step.options)
                if len(position) < _MAX_DEPTH and not (alternative.lossy or step.lossy or undoes):
                    meaning = f"{alternative.meaning}, and {step.meaning}"
                    both = Alternative(meaning, {**alternative.options, **step.options}, rival=alternative.rival)
                    waiting.append(((*position, at), both))
        except InputError:
            continue
    distinct = {str(sorted(found[at].options.items())): found[at] for at in sorted(found)}
    return list(unique_everseen(distinct.values(), lambda each: (each.meaning, each.counts)))


def _contradict(first: Mapping[str, Any], then: Mapping[str, Any]) -> bool:
    """Whether a further step gives the annotators or the items another place than the first one did."""
    before, after = ({name: options[name] for name in _WHO if name in options} for options in (first, then))
    if first.get("raters_in") == "groups":  # these become rows, whose columns may still need naming
        return "raters_in" in then
    return bool(before and after and before != after) or (first.get("raters_in") == "rows" and "item" in then)


def _counts(inputs: Inputs, options: FileOptions, rival: bool) -> tuple[str, ...]:
    """Each question's counts as its report gives them. None if there is nothing to compare, unless it is a `rival`."""
    parts = [
        part
        for part in questions_of(read_files(inputs, options), options, labelled=True)
        if isinstance(part, Judgements)
    ]
    if not (rival or any(len(part.ratings.item) > len(part.ratings.items) for part in parts)):
        return ()
    lines = []
    for part in parts[:_MAX_LINES]:
        ratings = part.ratings
        sizes = [
            count(len(ratings.items), "item"),
            annotators_in_words(len(ratings.annotators), named=not part.anonymous),
        ]
        lines.append(f"{clip(part.name)}: {', '.join(sizes)}, {count(len(ratings.item), 'judgement')}")
    if len(parts) > _MAX_LINES:
        lines.append(f"and {count(len(parts) - _MAX_LINES, 'more question')}")
    return tuple(lines)
