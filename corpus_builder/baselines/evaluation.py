"""Scoring one file of predictions: ROUGE, and the analyses of the paper's section 6.4."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from annotation.files.options import AS_FOUND, ReadOptions, TableSource
from annotation.wording import count
from corpus_builder.baselines.corpus import PredictedHeadline, Sample, language_of
from corpus_builder.baselines.rouge import Interval, Scores, has_stemmer, intervals, resampled_means, rouge
from corpus_builder.baselines.text_files import References, TextFile
from corpus_builder.baselines.tokens import tokenize

_LENGTHS = (1, 2, 3)
Texts = Sequence[list[str]]


@dataclass(frozen=True)
class MatchGroup:
    """The items whose match score rounds to `score`."""

    score: int
    items: int
    rouge1: float
    rouge2: float
    rougeL: float
    image_attention: float | None


@dataclass(frozen=True)
class Evaluation:
    """ROUGE is mean F1 from 0 to 100, with 95% intervals. Lists of three are for one, two and three words."""

    items: int
    language: str
    stemmed: bool
    rouge1: float
    rouge2: float
    rougeL: float
    rouge1_ci: Interval
    rouge2_ci: Interval
    rougeL_ci: Interval
    first_words: list[float]  # percent of predictions that begin as their reference does
    novel_ngrams: list[float] | None  # mean count of those in the reference but not the sentence; needs the sentences
    reference_novel_ngrams: list[float] | None
    repeated_words: float  # mean count
    reference_repeated_words: float
    by_match_score: list[MatchGroup]
    notes: list[str]


def evaluate(
    predictions: TableSource,
    references: TableSource,
    *,
    split: str = "test",
    sources: "TableSource | None" = None,
    language: str | None = None,
    stem: bool = True,
    reading: ReadOptions = AS_FOUND,
) -> Evaluation:
    """Score a file of predictions against a file of references, or against a corpus's split."""
    reading = reading.among(predictions, references, sources)
    expected = References(file := TextFile(references, reading), split)
    predicted = expected.predictions(TextFile(predictions, reading))
    samples = expected.samples if sources is None else expected.with_sentences(TextFile(sources, reading), split)
    language = language or language_of(file.path)
    if stem and not has_stemmer(language):
        stem = False
        expected.notes.append(f"There is no stemmer for the language {language!r}, so word forms are compared.")
    scores = rouge([each.text for each in predicted], [sample.headline for sample in samples], language, stem=stem)
    rouge1, rouge2, rouge_l = scores.mean(0).tolist()
    rouge1_ci, rouge2_ci, rouge_l_ci = intervals(resampled_means([scores[None]])[0])
    written = [tokenize(prediction.text) for prediction in predicted]
    headlines = [tokenize(sample.headline) for sample in samples]
    sentences = [tokenize(sample.sentence) for sample in samples]
    if empty := sum(not tokens for tokens in written):
        expected.notes.append(count(empty, "prediction is empty and scores 0.", "predictions are empty and score 0."))
    return Evaluation(
        items=len(samples),
        language=language,
        stemmed=stem,
        rouge1=rouge1,
        rouge2=rouge2,
        rougeL=rouge_l,
        rouge1_ci=rouge1_ci,
        rouge2_ci=rouge2_ci,
        rougeL_ci=rouge_l_ci,
        first_words=[100 * fmean(a[:n] == b[:n] for a, b in zip(written, headlines, strict=True)) for n in _LENGTHS],
        novel_ngrams=_correct_novel_ngrams(written, headlines, sentences),
        reference_novel_ngrams=_correct_novel_ngrams(headlines, headlines, sentences),
        repeated_words=_repeated_words(written),
        reference_repeated_words=_repeated_words(headlines),
        by_match_score=_by_match_score(samples, predicted, scores),
        notes=expected.notes,
    )


def _ngrams(tokens: list[str], n: int) -> set[tuple[str, ...]]:
    return {tuple(tokens[start : start + n]) for start in range(len(tokens) - n + 1)}


def _correct_novel_ngrams(written: Texts, headlines: Texts, sentences: Texts) -> list[float] | None:
    if not any(sentences):
        return None
    triples = list(zip(written, headlines, sentences, strict=True))
    return [fmean(len((_ngrams(w, n) & _ngrams(h, n)) - _ngrams(s, n)) for w, h, s in triples) for n in _LENGTHS]


def _repeated_words(texts: Texts) -> float:
    only_words = ([token for token in tokens if any(map(str.isalnum, token))] for tokens in texts)
    return fmean(len(words) - len(set(words)) for words in only_words)


def _by_match_score(
    samples: Sequence[Sample], predicted: Sequence[PredictedHeadline], scores: Scores
) -> list[MatchGroup]:
    members = defaultdict(list)
    for index, sample in enumerate(samples):
        if sample.match_score is not None:
            members[math.floor(sample.match_score + 0.5)].append(index)
    groups = []
    for score, indices in sorted(members.items()):
        attention = [share for index in indices if (share := predicted[index].image_attention) is not None]
        rouge1, rouge2, rouge_l = scores[indices].mean(0).tolist()
        groups.append(MatchGroup(score, len(indices), rouge1, rouge2, rouge_l, fmean(attention) if attention else None))
    return groups
