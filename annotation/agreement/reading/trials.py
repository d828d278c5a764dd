"""Trying the alternatives of a refusal, so that only those that work are offered, each with its counts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from operator import itemgetter
from typing import Any, cast

import numpy as np

from annotation.agreement.reading.alternatives import Alternative, Unclear
from annotation.agreement.reading.headings import MIN_PAIRS, SELDOM
from annotation.agreement.reading.inputs import Inputs, questions_of, read_files
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.reading.numbers import looks_numeric
from annotation.agreement.reading.places import FILE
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
    """Those that can be read and make sense, in their order. Of any that give the same votes, the simplest."""
    found: dict[tuple[Any, ...], tuple[tuple[int, ...], Alternative]] = {}
    waiting: list[tuple[tuple[int, ...], Alternative]] = [((at,), each) for at, each in enumerate(alternatives)]
    for _ in range(MAX_TRIALS):
        if not waiting:
            break
        position, alternative = waiting.pop(0)
        try:
            questions = _read(inputs, options, alternative)
        except Unclear as further:
            steps = [_then(alternative, step) for step in further.alternatives if len(position) < _MAX_DEPTH]
            waiting += [((*position, at), both) for at, both in enumerate(steps) if both]
        except InputError:
            continue
        else:
            if _make_sense(questions, alternative):
                counted = alternative._replace(counts=_counts(questions))
                found.setdefault(_fingerprint(questions), (position, counted))
    return [alternative for _, alternative in sorted(found.values(), key=itemgetter(0))]


def _read(inputs: Inputs, given: FileOptions, alternative: Alternative) -> list[Judgements]:
    options = cast(FileOptions, {**given, **alternative.options})
    collection = read_files(inputs, options)
    if alternative.guesses_item and not given.get("item"):
        del options["item"]
    return [part for part in questions_of(collection, options, labelled=True) if isinstance(part, Judgements)]


def _then(first: Alternative, step: Alternative) -> Alternative | None:
    """An alternative with a step that settles what it left unclear. None if the two do not go together."""
    options = {**first.options, **step.options}
    if first.lossy or step.lossy or options == first.options or _contradict(first.options, step.options):
        return None
    guesses_item = step.guesses_item if "item" in step.options else first.guesses_item
    return Alternative(f"{first.meaning}, and {step.meaning}", options, rival=first.rival, guesses_item=guesses_item)


def _contradict(first: Mapping[str, Any], then: Mapping[str, Any]) -> bool:
    """Whether a further step gives the annotators or the items another place than the first one did or assumed."""
    before, after = ({name: options[name] for name in _WHO if name in options} for options in (first, then))
    if first.get("raters_in") == "groups":  # these become rows, whose columns may still need naming
        return "raters_in" in then
    moves_people = bool(after) and before != after and bool(before or first.get("question") == FILE)
    return moves_people or (first.get("raters_in") == "rows" and "item" in then)


def _make_sense(questions: list[Judgements], alternative: Alternative) -> bool:
    """Whether there are answers to compare, and no more questions than items where a column was to name those."""
    if alternative.rival or not questions:
        return bool(questions)
    if "question" in alternative.options and len(questions) > max(len(each.ratings.items) for each in questions):
        return False
    return any(map(_can_be_compared, questions))


def _can_be_compared(question: Judgements) -> bool:
    """Some item has two votes; and if they are words, they meet at times, as unrelated columns of words do not."""
    ratings = question.ratings
    second_votes = len(ratings.item) - len(ratings.items)
    are_words = question.has_classes and not ratings.scale.sets and not any(map(looks_numeric, ratings.scale.labels))
    if not are_words or second_votes < MIN_PAIRS:
        return second_votes > 0
    answers = np.unique(ratings.item.astype(np.int64) * len(ratings.scale.labels) + ratings.value)
    return len(ratings.item) - len(answers) >= SELDOM * second_votes


def _fingerprint(questions: list[Judgements]) -> tuple[Any, ...]:
    """The same for two readings that give the same votes, whatever they call the items and the annotators."""
    return tuple(
        (
            each.name,
            each.anonymous,
            each.ratings.scale.level,
            hash((*each.ratings.scale.labels, *each.subject.texts)),
            *(hash(codes.tobytes()) for codes in (each.ratings.item, each.ratings.annotator, each.ratings.value)),
        )
        for each in questions
    )


def _counts(questions: list[Judgements]) -> tuple[str, ...]:
    """Each question's counts as its report gives them."""
    lines = []
    for question in questions[:_MAX_LINES]:
        ratings = question.ratings
        sizes = [
            count(len(ratings.items), "item"),
            annotators_in_words(len(ratings.annotators), named=not question.anonymous),
        ]
        lines.append(f"{clip(question.name)}: {', '.join(sizes)}, {count(len(ratings.item), 'judgement')}")
    if len(questions) > _MAX_LINES:
        lines.append(f"and {count(len(questions) - _MAX_LINES, 'more question')}")
    return tuple(lines)
