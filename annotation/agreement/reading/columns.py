"""The usual names of columns, in order of preference."""

import re
from collections.abc import Sequence
from pathlib import Path

from annotation.errors import InputError
from annotation.files.tables import Table

ITEM = (
    *("item_id", "item", "unit_id", "unit", "orig_id", "instance_id", "instance", "example_id", "example"),
    *("sample_id", "sample", "record_id", "pair_id", "sentence_id", "text_id", "image_id", "doc_id", "document_id"),
    *("task_id", "hit_id", "subject_id", "subject", "case_id", "case", "patient", "question_id"),
    *("id", "uid", "task", "question"),
)
TEXT = ("sentence", "text", "sentence_a", "sentence1", "premise", "caption", "content", "prompt", "s1", "document")
IMAGE = ("image", "image_url", "img", "picture", "file", "filename")
ANNOTATOR = (
    *("annotator", "annotator_id", "annotator_name", "rater", "rater_id", "coder", "coder_id", "worker", "worker_id"),
    *("amt_worker_ids", "judge", "judge_id", "labeler", "labeller", "reviewer", "observer", "assessor"),
    *("participant", "participant_id", "user", "user_id", "username"),
)
LABEL = (
    *("label", "labels", "answer", "response", "rating", "score", "annotation", "judgement", "judgment", "choice"),
    *("vote", "grade", "value", "class", "category", "code", "tag", "tags", "decision", "sentiment"),
)
# Fields of a vote that a long table may also have.
EXTRAS = {
    "seconds": ("seconds", "lead_time", "work_time_in_seconds", "duration", "time_spent"),
    "batch": ("batch", "batch_id"),
    "origin": ("origin",),
    "role": ("role",),
    "text": TEXT,
    "image": IMAGE,
}
KNOWN = (*ITEM, *ANNOTATOR, *LABEL)

# Columns that sum up or comment on the judgements, and are none themselves.
_SUMMARY = re.compile(
    r"(?<![a-z])(mean|avg|average|median|std|sd|stdev|variance|total|sum|gold|truth|majority|consensus|final|"
    r"adjudicated|agree|agreement|comments?|notes?|remarks?|time|timestamp|date|confidence|unnamed)(?![a-z])",
    re.IGNORECASE,
)
_ID = re.compile(r"(?i:(.*[\W_])?(id|no|nr|number|index))|.*[a-z]I[dD]")
_ABOUT_ITEMS = re.compile(
    r"batch|round|split|fold|order|source|genre|domain|origin|year|age|length|tokens|words|seconds|duration",
    re.IGNORECASE,
)


def is_id(name: str) -> bool:
    """Such as tweet_id, pairID and "Case no"."""
    return bool(_ID.fullmatch(name))


def describes_items(name: str) -> bool:
    """Whether a column tells about the item, though its numbers may look like ratings."""
    return is_id(name) or bool(_ABOUT_ITEMS.fullmatch(name))


def is_summary(name: str) -> bool:
    return bool(_SUMMARY.search(name))


def named(table: Table, names: Sequence[str], flag: str) -> list[str]:
    """The columns that the user named, by repeating a flag or with commas."""
    parts = [part for name in names for part in ([name] if table.find(name) else name.split(","))]
    return list(dict.fromkeys(table.require(chosen=part.strip() or ",", flag=flag) for part in parts))


def file_names(paths: Sequence[Path]) -> dict[Path, str]:
    """An annotator's name for each file: the shortest kind that tells the files apart."""
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    folders = [path.resolve().parent.name for path in paths]
    both = [f"{folder}/{path.name}" for folder, path in zip(folders, paths, strict=True)]
    for names in (stems, folders, both):
        if len(set(names)) == len(paths):
            return dict(zip(paths, names, strict=True))
    raise InputError("two files have the same name and folder name", fix="Name each file after its annotator.")
