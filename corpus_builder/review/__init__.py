"""A gallery of static pages that shows what the filters kept and dropped, and why."""

from corpus_builder.review.pages import Review, write_review

__all__ = ["Review", "write_review"]
