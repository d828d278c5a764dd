"""The two measures of textual similarity that the AIDe paper applies to its pairs of descriptions."""

import unicodedata
from collections.abc import Sequence

from rapidfuzz.distance import Indel, Jaro, Prefix

from corpus_builder.language import nfc, words

_PREFIX_LETTERS, _PREFIX_WEIGHT = 4, 0.1


def tokens(text: str) -> list[str]:
    """Words and punctuation marks, case kept. Text that is already tokenised stays as it is."""
    found: list[str] = []
    for chunk in nfc(text).split():
        inner = [position for position, letter in enumerate(chunk) if unicodedata.category(letter)[0] != "P"]
        start, end = (inner[0], inner[-1] + 1) if inner else (0, len(chunk))
        found += [*chunk[:start], *_split_unspaced(chunk[start:end]), *chunk[end:]]
    return found


def _split_unspaced(chunk: str) -> list[str]:
    """In scripts written without spaces, as in `language.words`, each character counts as a word."""
    unspaced = not chunk.isascii() and any(unicodedata.name(c, "").startswith(("CJK", "HIRA", "KATA")) for c in chunk)
    return list(chunk) if unspaced else [chunk]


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
