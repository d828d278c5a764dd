"""The systems in table 1 of Li et al. (2018), their scoring, and the test of whether a corpus's images help.

Of the `baselines` extra, Lead-8, Compress, `evaluate` and `compare_predictions` need no more than rouge-score.
"""

from corpus_builder.baselines.comparison import Comparison, compare, compare_predictions
from corpus_builder.baselines.evaluation import Evaluation, evaluate
from corpus_builder.baselines.features import extract_features
from corpus_builder.baselines.prediction import predict
from corpus_builder.baselines.results import Results, table
from corpus_builder.baselines.settings import BaselineSettings
from corpus_builder.baselines.training import train

__all__ = [
    "BaselineSettings",
    "Comparison",
    "Evaluation",
    "Results",
    "compare",
    "compare_predictions",
    "evaluate",
    "extract_features",
    "predict",
    "table",
    "train",
]
