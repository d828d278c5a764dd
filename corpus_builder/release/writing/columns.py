"""The columns that many tables have: a picture with its credits, and the marks that tell who judged a row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from annotation.errors import InputError
from annotation.files.tables import fold
from corpus_builder.campaign.decisions import DecidedItem
from corpus_builder.items.reading import given_text, item_text
from corpus_builder.records import DecisionStatus
from corpus_builder.release.column_types import ValueType
from corpus_builder.release.manifest import CELLS_ID, Column, Row
from corpus_builder.release.writing.privacy import public_location
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.added_items import typed_cell
from corpus_builder.workspace.images import get_image

# The corpora whose splits a workspace stores, beside the user's sets: of sentences, added pictures and added pairs.
SENTENCES, PICTURES, PAIRS = "mmss", "aide", "pairs"
PICTURE_FACTS = ("url", "page_url", "author", "licence")
# Keys of a drafted row that are no columns.
OPEN = "open labels"  # whether it has any
FOUND_IN_PUBLIC = "found in public"  # the columns whose cells a search found, and not the user

# Absent from some tables, but readers know their meaning.
_RESERVED = ("match_score", "sentence_id", "image_id", CELLS_ID)


def column(name: str, description: str, type: ValueType = "string", **traits: Any) -> Column:
    return Column(name=name, type=type, description=description, **traits)


ID = column("id", "The item's id, as in the votes' item_id.")
GROUP_ID = column("group_id", "A hash of the item's group. A group lies in one split.", key="group")


# The user's columns


def free_name(heading: str, taken: Iterable[str]) -> str:
    """The name under which a column of the source is released."""
    name = re.sub(r"\W+", "_", heading).strip("_") or "column"
    folded = {*_RESERVED, *map(str.casefold, taken)}  # SQL ignores case
    while name.casefold() in folded:
        name = f"source_{name}"
    return name


def is_restricted(workspace: Workspace, heading: str) -> bool:
    """Whether a stand-off release leaves out this column of the source."""
    return fold(heading) not in map(fold, workspace.settings.release.standoff_columns)


def source_cell(value: Any, column: Column) -> Any:
    """A cell of the source, in its column's type."""
    assert isinstance(column.type, str)
    return typed_cell(given_text(value) if column.as_given else item_text(value), column.type)


# Pictures


def picture_columns(name: str = "image") -> list[Column]:
    """A picture, and what is known of it. Writers and readers find these columns by the picture's name."""
    return [
        column(name, "The picture's file, without its metadata.", "image", restricted=True),
        column(f"{name}_sha256", "SHA-256 of the original file.", key="image_sha256"),
        column(f"{name}_phash", "Its 64-bit perceptual hash, in hex.", key="image_phash"),
        column(f"{name}_url", "Its URL; for a local file, a relative path or the name."),
        column(f"{name}_page_url", "The page on which it was found."),
        column(f"{name}_licence", "Its licence, as the provider states it; null if unknown."),
        column(f"{name}_author", "Whom to credit, as the provider states it."),
        column(f"{name}_format", "The original's file format, such as JPEG."),
        column(f"{name}_width", "Its width in pixels, when upright.", "int64"),
        column(f"{name}_height", "Its height in pixels, when upright.", "int64"),
    ]


def picture_cells(workspace: Workspace, name: str, sha256: str, found: Mapping[str, Any]) -> Row:
    """The cells of `picture_columns`, less the bytes. `found` has what is known of the picture's origin."""
    image = get_image(workspace, sha256)
    if image is None:
        fix = "Bring back a copy with `corpus-builder restore`."
        raise InputError(f"the workspace has no record of the picture {sha256}", file=workspace.root, fix=fix)
    embedded = found.get("url") == sha256  # in the user's table
    return {
        **{f"{name}_{fact}": getattr(image, fact) for fact in ("sha256", "phash", "format", "width", "height")},
        **{f"{name}_{fact}": found.get(fact) or None for fact in PICTURE_FACTS},
        f"{name}_url": None if embedded else public_location(found.get("url")),
    }


# Who judged a row

ORIGIN = column("origin", "Who judged it: human, simulated or model, joined by + if mixed.")
VOTE_COUNT = column("votes", "How many votes it rests on; if several tasks judged it, the fewest.", "int64")
MARKS = (column("adjudicated", "Whether an adjudicator settled a disagreement.", "bool"), ORIGIN, VOTE_COUNT)
BY_MODEL = column(
    "by_model",
    "Whether it rests on one person's vote, which a model confirmed. If so, it is in train.",
    "bool",
    key="train_only",
)
AUDIT = column("audit", "Whether an auditor confirmed its labels; null if it was not audited.", "bool")


def mark_columns(decided: Iterable[DecidedItem]) -> list[Column]:
    """`MARKS`, with those of `BY_MODEL` and `AUDIT` that these decisions need."""
    by_model = audited = False
    for decision in decided:
        by_model |= decision.by_model
        audited |= decision.audit is not None
    return [*MARKS, *([BY_MODEL] if by_model else []), *([AUDIT] if audited else [])]


def mark_cells(decided: Sequence[DecidedItem]) -> Row:
    """The marks of a row that rests on these decisions."""
    audits = [one.audit for one in decided if one.audit is not None]
    return {
        "adjudicated": any(one.adjudicated for one in decided),
        ORIGIN.name: "+".join(sorted({origin for one in decided for origin in one.origins})) or None,
        VOTE_COUNT.name: min((len(one.ballots) for one in decided), default=0),
        BY_MODEL.name: any(one.by_model for one in decided) if decided else None,
        AUDIT.name: all(audits) if audits else None,
        OPEN: any(one.status == DecisionStatus.DISPUTED for one in decided),
    }
