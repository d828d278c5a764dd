"""ROUGE F1 from the rouge-score library, with a tokeniser that keeps every script."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import Stemmer
from numpy.typing import NDArray

from annotation.errors import InputError
from corpus_builder.baselines.settings import LANGUAGE_CODE
from corpus_builder.language import stems, words

METRICS = ("rouge1", "rouge2", "rougeL")
Scores = NDArray[np.float64]


def has_stemmer(language: str) -> bool:
    try:
        Stemmer.Stemmer(language)
    except KeyError:
        return False
    return True


class _Tokenizer:
    """On English in ASCII it equals rouge-score's own tokeniser, so scores compare with published ones."""

    def __init__(self, language: str, stem: bool) -> None:
        from rouge_score.tokenizers import DefaultTokenizer

        self._language, self._stem = language, stem
        self._porter = lru_cache(maxsize=2**16)(DefaultTokenizer(use_stemmer=True).tokenize)

    def tokenize(self, text: str) -> list[str]:
        tokens = words(text)
        if not self._stem:
            return tokens
        if self._language not in ("en", "eng"):
            return stems(tokens, self._language)
        return [stem for token in tokens for stem in (self._porter(token) if token.isascii() else [token])]


def rouge(predictions: Sequence[str], references: Sequence[str], language: str, *, stem: bool = True) -> Scores:
    """F1 from 0 to 100: a row for each item, and a column for each of METRICS."""
    from rouge_score.rouge_scorer import RougeScorer  # takes a second, as it imports NLTK

    if not re.match(LANGUAGE_CODE, language):
        raise InputError(f"{language!r} is not a language code", fix="Give one such as en, de or pl.")
    scorer = RougeScorer(METRICS, tokenizer=_Tokenizer(language, stem))
    items = (scorer.score(reference, prediction) for prediction, reference in zip(predictions, references, strict=True))
    return 100 * np.array([[item[metric].fmeasure for metric in METRICS] for item in items], dtype=np.float64)
