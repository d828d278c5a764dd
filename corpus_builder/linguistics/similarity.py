"""The two measures of textual similarity that the AIDe paper applies to its pairs of descriptions."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby

from rapidfuzz.distance import Indel, Jaro, Prefix

from corpus_builder.language import nfc, words

_PREFIX_LETTERS, _PREFIX_WEIGHT = 4, 0.1


def tokens(text: str) -> list[str]:
    """Words and punctuation marks, case kept. Marks inside a word stay there."""
    found: list[str] = []
    for chunk in (part for spaced in nfc(text).split() for part in split_unspaced(spaced)):
        inner = [position for position, letter in enumerate(chunk) if unicodedata.category(letter)[0] != "P"]
        start, end = (inner[0], inner[-1] + 1) if inner else (0, len(chunk))
        found += [*chunk[:start], chunk[start:end], *chunk[end:]]
    return found


def split_unspaced(chunk: str) -> list[str]:
    """As in `language.words`, a Chinese or Japanese character is a word, and numbers and names between stay whole."""
    if chunk.isascii():
        return [chunk]
    runs = groupby(chunk, lambda letter: unicodedata.name(letter, "").startswith(("CJK", "HIRA", "KATA")))
    return [part for unspaced, run in runs for part in (run if unspaced else ["".join(run)])]


def jaro_winkler(first: str, second: str) -> float:
    """With the bonus for a common prefix always added. RapidFuzz's own adds it only above a Jaro score of 0.7."""
    jaro = Jaro.similarity(first, second)
    return jaro + min(Prefix.similarity(first, second), _PREFIX_LETTERS) * _PREFIX_WEIGHT * (1 - jaro)


def monge_elkan(first: Sequence[str], second: Sequence[str]) -> float:
    """The mean, over the tokens of `first`, of their best Jaro-Winkler score in `second`. It is not symmetric."""
    others = set(second)
    best = {
        token: 1 if token in others else max(jaro_winkler(token, other) for other in others) for token in set(first)
    }
    return sum(best[token] for token in first) / len(first)


def token_sort(first: str, second: str) -> float:
    """The indel similarity of two texts' lower-case words, sorted and joined by spaces."""
    return Indel.normalized_similarity(" ".join(sorted(words(first))), " ".join(sorted(words(second))))
