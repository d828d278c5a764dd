"""The nouns that several packages share, and their states. A state's value is what the workspace stores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Literal, NamedTuple

ColumnType = Literal["string", "int64", "float64", "bool", "strings", "image"]
MANAGER = "(manager)"  # the author of the manager's own rulings; no annotator can have this name


class Parent(NamedTuple):
    """The task and item from whose answers another item is built."""

    task: str
    item_id: str


class Item(NamedTuple):
    """Whatever a task judges. Its set says what type each field has (`campaign.items.fields_of`).

    A task's own frozen copy keeps the id, the content and the parent, since its set is the task's `unit`.
    """

    id: str
    content: dict[str, Any]  # by field
    set: str | None = None
    group: str | None = None
    parent: Parent | None = None

    @property
    def authors(self) -> list[str]:
        """The people who made it, and so may not judge it. A user's own column of that name is text."""
        authors = self.content.get("authors")
        return authors if isinstance(authors, list) else []


class AssignmentState(StrEnum):
    """Where one person's work on one item stands. Any state but the first two has vacated its seat."""

    OPEN = auto()
    DONE = auto()
    SKIPPED = auto()
    REJECTED = auto()
    HANDED_OVER = auto()
    SENT_BACK = auto()
    RECALLED = auto()
    ABANDONED = auto()  # by a participant, whose open page can still answer it


class Failure(StrEnum):
    """Why a picture's bytes could not be had. Other stored reasons are `http_404` and the like, and the decoder's."""

    BAD_URL = auto()
    PRIVATE_ADDRESS = auto()
    PROXY_ERROR = auto()
    DNS_ERROR = auto()
    TIMEOUT = auto()
    TRUNCATED = auto()
    CONNECTION_RESET = auto()
    CONNECTION_FAILED = auto()
    TLS_ERROR = auto()
    BAD_RESPONSE = auto()
    BAD_REDIRECT = auto()
    TOO_MANY_REDIRECTS = auto()
    ROBOTS_DISALLOWED = auto()
    CRAWL_DELAY = auto()
    OPTED_OUT = auto()
    TOO_LARGE = auto()
    WORKER_LOST = auto()
    MISSING_FILE = auto()
    UNREADABLE_FILE = auto()
    DAMAGED_FILE = auto()
    EMPTY_CELL = auto()


class AddedState(StrEnum):
    """Where a row that was offered to a set of items stands."""

    READY = auto()
    PENDING = auto()  # its pictures have yet to be fetched
    UNSAMPLED = auto()
    DUPLICATE = auto()
    FAILED = auto()


@dataclass(frozen=True)
class ImageRecord:
    """What is known of a stored picture. Its size is the upright one."""

    sha256: str
    format: str
    width: int
    height: int
    bytes: int
    phash: str
    measurements: dict[str, Any] | None = None


class DecisionStatus(StrEnum):
    """What an item's votes come to."""

    KEPT = auto()
    NO_SAMPLE = auto()  # the raters agree that nothing fits, or that the work which they verify is not to be kept
    DISPUTED = auto()
    INCOMPLETE = auto()
    FLAGGED = auto()  # an answer has a problem that the manager has yet to rule on
    WITHDRAWN = auto()


class WorkOutcome(StrEnum):
    """What verifiers make of work that its own votes keep. A release withholds the last two, under these names."""

    ACCEPTED = auto()
    UNCHECKED = auto()  # it lies outside their sample, or leaves them nothing to judge
    REJECTED = auto()
    UNVERIFIED = auto()


class Withdrawal(StrEnum):
    """Why an item may not be handed out."""

    MANAGER = auto()
    TAKEDOWN = auto()


class SentenceStatus(StrEnum):
    """Where the search for a sentence's pictures stands."""

    READY = auto()
    TOO_FEW = auto()
    NO_RESULTS = auto()
    RETRY = auto()
    PENDING = auto()
    DUPLICATE = auto()
    UNUSABLE = auto()


class CandidateStatus(StrEnum):
    """What became of a search result."""

    KEPT = auto()
    DROPPED = auto()  # by a filter, or by the user
    FAILED = auto()  # it gave no picture
    RETRY = auto()
    PENDING = auto()


@dataclass(slots=True)
class Evidence:
    """A downloaded picture."""

    sha256: str
    width: int
    height: int
    bytes: int
    phash: str
    measurements: Mapping[str, Any] | None = None
    opinion: Mapping[str, float] | None = None  # the model's score for each kind of picture; empty if it failed


@dataclass(slots=True)
class Candidate:
    """A search result for a sentence."""

    rank: int
    url: str
    status: CandidateStatus = CandidateStatus.PENDING
    reason: str | None = None
    picture: Evidence | None = None
    overrule: bool | None = None  # whether the user said to keep it
    repeats: Mapping[str, int] = field(default_factory=dict)  # by host: the paths with these same bytes
    fit: float | None = None  # the model's score for the picture and the sentence
    score: float | None = None  # the search's


@dataclass(frozen=True)
class PictureColumns:
    """What a table of pictures does not show by its usual column names."""

    caption: str | None = None
    picture: str | None = None  # of paths, URLs or the pictures themselves
    folder: str | None = None  # where the paths count from, if not the table's own folder


USUAL_PICTURE_COLUMNS = PictureColumns()
