"""`manifest.json`: all that is known of a release. The card and the Croissant file are made from it alone."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from annotation.errors import InputError, suggest
from annotation.files.json_records import read_json
from corpus_builder.release.columns import Column

FORMAT = "corpus-builder-release"
FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
SPLITS = ("train", "dev", "test")


def inner_path(path: str) -> str:
    """Refuse a path that could lead out of the release's folder."""
    if any(part in ("", ".", "..") for part in path.split("/")) or any(sign in path for sign in "\\:\0"):
        raise ValueError(f"{path!r} is not a path inside the release")
    return path


InnerPath = Annotated[str, AfterValidator(inner_path)]


class Shard(BaseModel):
    """One Parquet file."""

    path: InnerPath
    rows: int = Field(ge=0)
    bytes: int = Field(ge=0, description="Size of the file.")


class Leakage(BaseModel):
    """How samples are tied by a sentence or a picture, or by a near copy of one."""

    groups: int = Field(description="Sets of samples that are tied, directly or through others.")
    largest_group: int
    leaking_groups: int = Field(description="Groups that lie in more than one split.")
    leaked_samples: int = Field(description="Dev and test samples in those groups.")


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
    withheld: dict[str, int] = Field(default={}, description="Items that were judged and are not released, by reason.")

    def sizes(self) -> dict[str, int]:
        """Rows in each split."""
        return {split: sum(shard.rows for shard in shards) for split, shards in self.splits.items()}

    def present(self, standoff: bool) -> list[Column]:
        """The columns that the files have."""
        return [column for column in self.columns if not (standoff and column.restricted)]


class Task(BaseModel):
    """The judgements behind a release."""

    votes: int
    annotators: int
    origins: dict[str, int] = Field(description="Judgements by origin: human, simulated or model.")


class Manifest(BaseModel):
    """What a release holds and how it was made."""

    format: Literal["corpus-builder-release"] = "corpus-builder-release"
    format_version: int = FORMAT_VERSION
    generator: str = Field(description="The program and version that wrote the release.")
    name: str
    description: str
    version: str
    licence: str
    creator: str
    url: str
    citation: str
    date: str = Field(description="The setting release.date, or else the day of the latest judgement, if known.")
    language: str
    standoff: bool
    default_config: str
    configs: dict[Annotated[str, Field(pattern=r"^\w[\w-]*$")], Config]
    tasks: dict[str, Task] = {}
    agreement: str = Field(default="", description="A summary of agreement.json, in Markdown.")
    funnel: dict[str, int] = Field(default={}, description="Counts from the input to the release, in order.")
    image_licences: dict[str, int] = Field(default={}, description="Released samples by the licence of their picture.")
    settings: dict[str, Any] = Field(
        default={}, description="The workspace's settings, less names, addresses and paths."
    )
    datasheet: dict[str, str] = Field(default={}, description="The authors' answers.")
    warnings: list[str] = []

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
    return manifest
