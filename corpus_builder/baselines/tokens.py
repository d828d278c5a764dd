"""The words that the models read and write."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from corpus_builder.language import nfc, words

PAD, UNKNOWN, START, END = range(4)
_RESERVED = 4
ALWAYS_KNOWN = 1000  # in a tiny corpus nearly every word is rare
_MARKS = re.escape('()[]"“”„«»‹›¿¡,;:!?…')
# Marks inside a word stay, as do full stops before the end, so that tokenised text such as Gigaword's is kept as it is.
_TOKEN = re.compile(f"[^\\s{_MARKS}](?:\\S*[^\\s{_MARKS}])?|\\S")
_LAST_STOP = re.compile(f"(?<=[^\\s.]{{2}})\\.(?=[\\s{_MARKS}]*$)")


def tokenize(text: str) -> list[str]:
    """Lower-case tokens with outer punctuation split off. Chinese and Japanese are split into characters."""
    tokens: list[str] = _TOKEN.findall(_LAST_STOP.sub(" .", nfc(text).lower()))
    if text.isascii():
        return tokens
    return [part for token in tokens for part in (words(token) if _is_wide(token) else [token])]


def _is_wide(token: str) -> bool:
    return any(unicodedata.east_asian_width(character) == "W" for character in token)


class Vocabulary:
    """Numbers for words. The reserved numbers have no spelling, so a corpus's own `<unk>` is an ordinary word."""

    def __init__(self, known: Sequence[str]) -> None:
        self.words = list(known)
        self._numbers = {word: number for number, word in enumerate(self.words, _RESERVED)}

    @classmethod
    def collect(cls, texts: Iterable[str], min_count: int) -> Self:
        """The words that occur at least `min_count` times or are among the `ALWAYS_KNOWN`, commonest first."""
        counts = Counter(token for text in texts for token in tokenize(text))
        ranked = enumerate(counts.most_common())
        return cls([word for rank, (word, count) in ranked if count >= min_count or rank < ALWAYS_KNOWN])

    def __len__(self) -> int:
        return _RESERVED + len(self.words)

    def encode(self, text: str) -> list[int]:
        return [self._numbers.get(token, UNKNOWN) for token in tokenize(text)]

    def decode(self, numbers: Iterable[int]) -> str:
        return " ".join(self.words[number - _RESERVED] for number in numbers if number >= _RESERVED)
