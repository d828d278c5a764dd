"""The arithmetic, on integer-coded judgements. Cost follows the number of judgements."""
