"""What the `language` setting drives: words, stems, stop words and sentence boundaries."""

import hashlib
import re
import threading
import unicodedata
from functools import cache

import Stemmer

# Combining marks count as parts of words; scripts written without spaces are split into characters.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_MARKS = "".join(chr(code) for code in range(0x300, 0x2000) if unicodedata.category(chr(code)).startswith("M"))
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]|[{_MARKS}])+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_stemmers = threading.local()  # a Snowball stemmer is not thread-safe


def nfc(text: str) -> str:
    """Text in the one Unicode form that the toolkit compares."""
    return unicodedata.normalize("NFC", text)


def text_id(*parts: str) -> str:
    """A stable id: the first 16 hex digits of the SHA-256 of the NFC parts, joined by line feeds."""
    return hashlib.sha256(nfc("\n".join(parts)).encode("utf-8")).hexdigest()[:16]


def words(text: str) -> list[str]:
    """The lower-case words and numbers of a text, in any script."""
    return _ASCII_WORD.findall(text.lower()) if text.isascii() else _WORD.findall(nfc(text).lower())


def stems(tokens: list[str], language: str) -> list[str]:
    """Snowball stems, or the words themselves for a language that Snowball lacks."""
    stemmers = vars(_stemmers)
    if language not in stemmers:
        try:
            stemmers[language] = Stemmer.Stemmer(language).stemWords
        except KeyError:
            stemmers[language] = list
    return list(stemmers[language](tokens))


@cache
def stop_words(language: str) -> frozenset[str]:
    """A language's function words; empty for a language without a list."""
    import stopwordsiso

    return frozenset(stopwordsiso.stopwords(language))


def sentences(text: str, language: str) -> list[str]:
    """A text's sentences, trimmed."""
    import sentencex

    return [sentence.strip() for sentence in sentencex.segment(language, text) if sentence.strip()]
