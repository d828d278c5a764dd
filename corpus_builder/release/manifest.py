"""`manifest.json`: a release's tables, their columns, and how it was made.

The card and the Croissant file are made from it alone.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pyarrow as pa
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from annotation.errors import InputError, suggest
from annotation.files.json_records import read_json
from annotation.wording import count
from corpus_builder.release.column_types import ValueType, arrow_type, datasets_feature, json_type

FORMAT = "corpus-builder-release"
FORMAT_VERSION = 3
MANIFEST_FILE = "manifest.json"
WITHHELD_FILE = "withheld.csv"
SPLITS = ("train", "dev", "test")
VOTES = "votes"  # the table of raw votes
CELLS_ID = "cells_id"  # the column by which a row of the user's own items is found in their table

Row = dict[str, Any]


def inner_path(path: str) -> str:
    """Refuse a path that could lead out of the release's folder."""
    if any(part in ("", ".", "..") for part in path.split("/")) or any(sign in path for sign in "\\:\0"):
        raise ValueError(f"{path!r} is not a path inside the release")
    return path


InnerPath = Annotated[str, AfterValidator(inner_path)]


Key = Literal["sentence", "category", "sentence_id", "image_sha256", "image_phash", "group", "train_only"]


def _known_type(kind: ValueType) -> ValueType:
    try:
        arrow_type(kind)
    except (LookupError, TypeError):
        raise ValueError(f"{kind} is no type of a column") from None
    return kind


class Column(BaseModel):
    """One column of a released table."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: Annotated[ValueType, AfterValidator(_known_type)] = Field(
        description="A plain type, [T] for a list, or {name: T} for a record."
    )
    description: str
    restricted: bool = Field(
        default=False, description="Holds other people's text or pictures: a stand-off release omits it."
    )
    key: Key | None = Field(
        default=None, description="What the column tells the leakage check. A category is shown, and ties nothing."
    )
    split_key: str | None = Field(
        default=None,
        description="The corpus in which this cell is an id. Rows of all tables with that id share a split.",
    )
    source_column: str | None = Field(default=None, description="For an extra column, its name in the source file.")
    repeats: tuple[str, ...] = Field(
        default=(), description="The source's columns whose texts it repeats, with an empty line between them."
    )
    named_in: str | None = Field(default=None, description="The column that names the one of those that a row has.")
    shown: bool = Field(default=False, description="For a column of the user's own items: whether annotators saw it.")
    question: str | None = Field(default=None, description="The question whose answers or labels it holds.")
    typed: bool = Field(default=False, description="Holds text that annotators typed.")
    as_given: bool = Field(default=False, description="Its texts keep their spaces, line ends and Unicode form.")
    kind: str | None = Field(default=None, description="The kind of question, if it has files or quotes to write.")
    about: tuple[str, ...] = Field(default=(), description="For those: the columns that the question is about.")
    quotes: bool = Field(default=False, description="Its labels quote that column, and hold null where it is absent.")
    choices: tuple[str, ...] = Field(default=(), description="For those: the labels that the question offers.")


def repeated_text(column: Column, row: Row, texts: Mapping[str, str | None]) -> str | None:
    """The cell of a column that `repeats` some of these texts of its item."""
    names = [row[column.named_in]] if column.named_in else column.repeats
    return "\n\n".join(filter(None, map(texts.get, names))) or None


def arrow_schema(columns: Sequence[Column]) -> pa.Schema:
    """The Parquet schema, with the metadata by which `datasets` knows an image."""
    features = {column.name: datasets_feature(column.type) for column in columns}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.schema([(column.name, arrow_type(column.type)) for column in columns], metadata=metadata)


def json_property(column: Column) -> dict[str, Any]:
    """The column in the JSON Schema of a row."""
    schema = json_type(column.type)
    return {"description": column.description, **schema, "type": [schema["type"], "null"]}


class SplitKey(NamedTuple):
    """What is given a split. Rows of any tables that share a key share its split."""

    corpus: str
    id: str


def split_key(row: Mapping[str, Any], columns: Sequence[Column]) -> SplitKey | None:
    """A row's key: the last of its `split_key` cells that is filled. None in a table that is not split."""
    keys = (SplitKey(one.split_key, row[one.name]) for one in reversed(columns) if one.split_key and row.get(one.name))
    return next(keys, None)


class PictureCells(NamedTuple):
    """What a row says of one of its pictures, in the columns whose names begin with the picture's."""

    column: str
    sha256: str
    format: str
    url: str | None
    page_url: str | None
    licence: str | None


def pictures_of(row: Mapping[str, Any], columns: Sequence[Column]) -> Iterator[PictureCells]:
    """A row's pictures, whether or not it holds their bytes."""
    for name in (column.name for column in columns if column.type == "image"):
        if row.get(f"{name}_sha256"):
            yield PictureCells._make([name, *(row.get(f"{name}_{fact}") for fact in PictureCells._fields[1:])])


class Withholding(StrEnum):
    """Why an item is kept back although its votes have settled it."""

    TAKEDOWN = auto()
    WITHDRAWN = auto()
    LICENCE = auto()
    BRIDGES_SPLITS = auto()
    HELD_OUT = auto()
    PICTURE_LOST = auto()
    CORRECTED = auto()


REASONS = {
    "disputed": "the annotators disagreed, and nobody adjudicated",
    "no_sample": "the agreed answer gives no sample, as when no picture matches",
    "incomplete": "judgements are still owed",
    "flagged": "an answer broke the task's rules",
    "withdrawn": "it was withdrawn, or its picture was flagged or withdrawn",
    "rejected": "verifiers rejected it",
    "unverified": "it awaits a verdict of its verifiers",
    "takedown": "it is on the takedown list",
    "licence": "the picture's licence is not on the allowed list",
    "picture_lost": "its stored picture was missing or damaged",
    "corrected": "it was corrected after its tuples were dealt, so its score is that of another text or picture",
    "bridges_splits": "it would tie two splits together, or rests on a model and is tied to dev or test",
    "held_out": "it is new and belongs with dev or test, which stay as an earlier version released them",
}


class Shard(BaseModel):
    """One Parquet file."""

    path: InnerPath
    rows: int = Field(ge=0)
    bytes: int = Field(ge=0, description="Size of the file.")


class Leakage(BaseModel):
    """How a table's rows are tied, to each other and to those of other tables, by a text or a picture."""

    groups: int = Field(description="Sets of samples that are tied, directly or through others.")
    largest_group: int
    leaking_groups: int = Field(description="Groups that lie in more than one split.")
    leaked_samples: int = Field(description="Dev and test samples in those groups.")
    covers: str = Field(default="", description="Which ties were looked for. Empty before format 3.")
    categories: list[str] = Field(
        default=[], description="Shown columns that were taken for categories, and tie nothing."
    )

    @property
    def scope(self) -> str:
        """What a count of 0 says, and what it does not."""
        left = f" Taken for categories, and not compared: {', '.join(self.categories)}." if self.categories else ""
        return f"Compared across all tables: {self.covers}.{left}"


class Config(BaseModel):
    """One table, in all its splits."""

    description: str
    columns: list[Column] = Field(description="The columns of the full form; see each one's `restricted`.")
    splits: dict[Literal["train", "dev", "test"], list[Shard]]
    method: Literal["grouped", "random", "test"] | None = Field(
        default=None, description="Null for a table that is not split."
    )
    seed: int | None = None
    leakage: Leakage | None = None
    side_of: str | None = Field(default=None, description="The table whose items its rows belong to, by `item_id`.")
    withheld: dict[str, int] = Field(default={}, description="Items that were judged and are not released, by reason.")

    @property
    def is_split(self) -> bool:
        return len(self.splits) > 1

    @property
    def folder(self) -> str:
        """Where its shards are, inside the release."""
        return next((shard.path.rpartition("/")[0] for shards in self.splits.values() for shard in shards), "data")

    @property
    def pictures(self) -> list[str]:
        """The names of the picture columns of the full form."""
        return [column.name for column in self.columns if column.type == "image"]

    def sizes(self) -> dict[str, int]:
        """Rows in each split."""
        return {split: sum(shard.rows for shard in shards) for split, shards in self.splits.items()}

    def present(self, standoff: bool) -> list[Column]:
        """The columns that the files have."""
        return [column for column in self.columns if not (standoff and column.restricted)]


class Exclusion(BaseModel):
    """Votes that the manager voided, or set aside by correcting their item."""

    annotators: int = Field(description="People with at least one such vote.")
    judgements: int
    alpha_with: float | None = Field(description="Alpha if they counted; null where it is undefined, as for free text.")
    alpha_without: float | None
    set_aside: int = Field(default=0, description="Those of the judgements that only a correction excludes.")


class TaskEffort(BaseModel):
    """The time that a task took, and how its answers were checked."""

    hours: float = Field(description="Of all answers, voided ones too, with at most ten minutes for each. 0: untimed.")
    checks: int = Field(description="Answers to unmarked check items, whose right answer was known.")
    checks_right: int
    adjudicated: int = Field(description="Items that an adjudicator settled.")


class ModelPrompt(BaseModel):
    """What a model was told. Words in braces stand for the item."""

    model: str
    first_day: str
    last_day: str
    items: int = Field(description="How many it answered.")
    parameters: dict[str, Any] = Field(description="The further fields of each request.")
    text: str


class TaskSummary(BaseModel):
    """The judgements of one task behind a release."""

    votes: int
    annotators: int
    origins: dict[str, int] = Field(description="Judgements by origin: human, simulated or model.")
    chooses_candidate: bool = Field(default=False, description="Whether it chose among pictures found for a sentence.")
    rater_change: str | None = Field(default=None, description="How the rater count changed after work had gone out.")
    excluded: dict[str, Exclusion] = Field(default={}, description="By question.")
    disclosures: list[str] = Field(default=[], description="What the manager did that changes the task's figures.")
    prompts: list[ModelPrompt] = Field(default=[], description="Of the models that were asked about its items.")
    work: TaskEffort | None = Field(default=None, description="Null in format 1.")


class ChangeKind(StrEnum):
    ADDED = auto()
    REMOVED = auto()
    CHANGED = auto()


class ChangedRows(BaseModel):
    """Rows of one split that changed for one reason."""

    config: str
    split: str
    kind: ChangeKind
    reason: str
    rows: int


class Revision(BaseModel):
    """What a version changed."""

    version: str
    previous: str
    compared: bool = Field(default=True, description="False if the previous version's rows could not be read.")
    changes: list[ChangedRows] = []
    notes: list[str] = Field(default=[], description="On tables and columns that came or went.")
    held_out: list[str] = Field(default=[], description="The dev and test splits that changed, as config/split.")

    @property
    def warning(self) -> str | None:
        if not self.held_out:
            return None
        return (
            f"dev or test changed since version {self.previous} ({', '.join(self.held_out)}): "
            "results on the two releases are not comparable"
        )


class InForce(BaseModel):
    """One of a setting's values."""

    value: Any
    items: int = Field(description="The items that were first handed out under it.")


class Manifest(BaseModel):
    """What a release holds and how it was made."""

    format: Literal["corpus-builder-release"] = "corpus-builder-release"
    format_version: int = FORMAT_VERSION
    generator: str = Field(description="The program and version that wrote the release.")
    name: str
    description: str
    version: str
    content_id: str = Field(default="", description="A hash of what it says, the same in each form.")
    history: list[Revision] = Field(default=[], description="What each version changed, this one first.")
    licence: str
    creator: str
    url: str
    citation: str
    date: str = Field(description="The setting release.date, or else the day of the latest judgement, if known.")
    language: str
    standoff: bool
    mixed: bool = Field(default=False, description="Whether pictures under a licence that is not allowed are null.")
    omitted: list[str] = Field(default=[], description="The user's columns and the questions that were left out.")
    categories: list[str] = Field(default=[], description="The shown columns that the user declared to be categories.")
    pictures_without_url: int = Field(default=0, description="Those that are neither embedded nor on the web.")
    default_config: str
    configs: dict[Annotated[str, Field(pattern=r"^\w[\w-]*$")], Config]
    tasks: dict[str, TaskSummary] = {}
    agreement: str = Field(default="", description="A summary of agreement.json, in Markdown.")
    systems: str = Field(default="", description="A summary of systems.json, in Markdown, if systems were compared.")
    funnel: dict[str, int] = Field(default={}, description="Counts from the input to the release, in order.")
    image_licences: dict[str, int] = Field(default={}, description="Released samples by the licence of their picture.")
    settings: dict[str, Any] = Field(
        default={},
        description="The settings in force for most items when they were handed out, less names, addresses and paths. "
        "Null where that is not known. Format 1 gave those last applied.",
    )
    settings_varied: dict[str, list[InForce]] = Field(default={}, description="Those that differed between items.")
    settings_unknown: dict[str, Any] = Field(
        default={}, description="Those that were not recorded for some or all items, each with the value last applied."
    )
    synthetic: bool = Field(default=False, description="Whether the authors declare generated text or pictures.")
    datasheet: dict[str, str] = Field(default={}, description="The authors' answers.")
    warnings: list[str] = []

    @property
    def origin_notice(self) -> str:
        """A sentence that declares judgements which no person made; empty if there are none."""
        origins = sum((Counter(task.origins) for task in self.tasks.values()), Counter[str]())
        kinds = {"model": "made by a model"}
        others = [
            f"{count(number, 'is', 'are')} {kinds.get(name, name)}"
            for name, number in sorted(origins.items())
            if name != "human"
        ]
        judgements = count(origins.total(), "judgement")
        return f"Of the {judgements}, {' and '.join(others)}: no person made those." if others else ""

    def config_name(self, name: str | None, directory: Path) -> str:
        """The config that a user means."""
        if name in self.configs:
            return name
        if name is None or name == "default":
            return self.default_config
        raise InputError(f"there is no config {name!r}", file=directory, fix=suggest(name, self.configs))


def is_release(directory: Path) -> bool:
    """Whether a folder is a release, of any format version."""
    try:
        document = read_json(directory / MANIFEST_FILE)
    except InputError:
        return False
    return isinstance(document, dict) and document.get("format") == FORMAT


def read_manifest(directory: Path) -> Manifest:
    """The manifest of a release that this version can read."""
    path = directory / MANIFEST_FILE
    if not path.is_file():
        cause = f"this is not a release: it has no {MANIFEST_FILE}" if directory.exists() else "there is no such folder"
        raise InputError(cause, file=directory, fix="Name the folder that `corpus-builder release --output` wrote.")
    document = read_json(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("this is not the manifest of a corpus-builder release", file=path, fix="Check the folder.")
    if isinstance(version := document.get("format_version"), int) and version > FORMAT_VERSION:
        cause = f"the release has format {version}, which is newer than the format {FORMAT_VERSION} this version reads"
        raise InputError(cause, file=path, fix="Upgrade corpus-builder.")
    try:
        manifest = Manifest.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"the manifest is damaged ({fault['msg']})"
        raise InputError(cause, file=path, place=".".join(map(str, fault["loc"])), fix="Copy it again.") from None
    if manifest.default_config not in manifest.configs:
        raise InputError("the manifest is damaged (its default config is missing)", file=path, fix="Copy it again.")
    return _with_traits(manifest) if manifest.format_version == 1 else manifest


def _with_traits(manifest: Manifest) -> Manifest:
    """Format 1 left to names what later formats state."""
    corpora = {"mmss.id": "mmss", "sentence_id": "mmss", "images.id": "aide", "image_id": "aide"}
    for name, config in manifest.configs.items():
        config.columns = [
            one.model_copy(update={"split_key": corpora.get(f"{name}.{one.name}") or corpora.get(one.name)})
            for one in config.columns
        ]
    for name, task in manifest.tasks.items():
        task.chooses_candidate = name == "best-match"
    return manifest
