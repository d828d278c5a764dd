"""The [tasks.NAME] tables of `corpus.toml`."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, PositiveFloat, ValidationInfo, field_validator

from annotation.kinds.settling import ConsensusRule, LabelRule
from corpus_builder.settings.base import Section

FLAGS_AT_ONCE = 3


class QuestionSettings(Section):
    """One question of a task of your own."""

    model_config = ConfigDict(extra="allow")  # a kind checks its own keys

    name: str | None = Field(None, description="The name of its Label Studio control, and of its released column.")
    kind: str = Field(
        description="choice, several, rating, text, pick, rank, best-worst, spans, boxes, taxonomy or tree: "
        "see docs/tasks.md."
    )
    prompt: str = Field("", description="What annotators are asked; by default its name.")
    choices: Any = Field(None, description="A list of answers, or a table of each stored answer and its caption.")
    scale: list[int] | None = Field(None, description="A rating's lowest and highest step; [1, 5] by default.")
    ends: list[str] | None = Field(None, description="The names of a rating's lowest and highest step.")
    among: list[str] | str | None = Field(
        None, description="The columns to pick from or to order, or one list of pictures."
    )
    allow: list[Literal["none", "equal"]] | None = Field(None, description="What a pick offers beside its columns.")
    required: bool | None = Field(None, description="false lets a text or several be left blank.")
    lines: int | None = Field(None, description="The height of a text's box. Above 1, line breaks are kept.")
    start_from: str | None = Field(None, description="The column, or the model, whose draft of a text people mend.")
    when: dict[str, Any] | None = Field(None, description="Ask only after these answers to earlier questions.")
    level: Literal["nominal", "ordinal", "interval", "ratio"] | None = Field(
        None, description="The level at which agreement on a choice or a rating is measured."
    )
    consensus: ConsensusRule | None = Field(None, description="Its own rule, in place of the task's.")


class CrowdSettings(Section):
    """A study that participants join by one link."""

    consent: str = Field("consent.md", description="The Markdown file, in the workspace, that participants agree to.")
    completion_code: str = Field(pattern=r"^\S+$", description="Prolific's code, shown to those who have finished.")
    screened_out_code: str = Field("", pattern=r"^\S*$", description="The code for those who fail the training.")
    items: int = Field(20, ge=1, le=1000, description="The items that each participant judges, without checks.")
    training: int = Field(5, ge=0, le=100, description="Items with known answers that come first, with feedback.")
    pass_mark: float = Field(0.8, ge=0, le=1, description="The share of the training items that must be right.")
    attempts: int = Field(1, ge=1, le=3, description="Tries at the training, each with other items.")
    flags: int = Field(
        FLAGS_AT_ONCE, ge=0, le=1000, description="Pictures that one person's flags withdraw before you confirm them."
    )
    trust_ids: bool = Field(
        False, description="Open the study without PROLIFIC_API_TOKEN, to any ids. The release's card says so."
    )
    studies: list[str] = Field(
        [], description="The ids of your studies on Prolific, if their study URL is not this task's link itself."
    )
    places: int = Field(100, ge=0, le=2000, description="How many people may hold a place. With 0, nobody new joins.")
    at_once: int = Field(300, ge=1, le=2000, description="How many may be at work at the same time.")
    idle_minutes: float = Field(20, gt=0, description="A claim returns to the pool after so long without an answer.")

    @field_validator("screened_out_code")
    @classmethod
    def _differs(cls, code: str, known: ValidationInfo) -> str:
        if code == known.data.get("completion_code"):
            raise ValueError("It must differ from completion_code, or failing the training would earn that")
        return code


class TaskSettings(Section):
    """What one task asks, who judges it, and how the work is checked."""

    raters: int | None = Field(None, ge=0, le=100, description="Independent judgements of each item; 0 drops the task.")
    annotators: list[str] = Field([], description="The people who share this task; --annotators overrides it.")
    shares: dict[str, PositiveFloat] = Field(
        {}, description="Unequal workloads, such as {ann1 = 2}. Everyone else has 1."
    )
    sample: int | None = Field(None, ge=1, description="Judge a seeded sample of this many items, not all.")
    votes: Literal["all", "until-decided", "one", "budget", "model-confirms"] = Field(
        "all",
        description="all, until-decided, one, budget or model-confirms (docs/saving-votes.md). A budget can give worse "
        "labels than all when the annotators are about equally good: try `agreement replay` on a pilot first.",
    )
    overlap: float | None = Field(
        None,
        ge=0,
        description="Unless votes is all: the share or number of items that get fixed votes and give alpha. "
        "If unset, a tenth, but at least 100 and at most a quarter.",
    )
    budget: float = Field(0.6, gt=0, le=1, description="With votes = budget: the share of all the votes to spend.")
    model: str | None = Field(None, description="The predictions that model-confirms needs, and a budget can use.")
    check_share: float = Field(0.05, ge=0, le=1, description="Check items mixed in, as a share of each person's batch.")
    options: dict[str, str] = Field({}, description="Settings of the task's own, such as the taxonomy of classify.")
    consensus: LabelRule | None = Field(
        None, description="How votes become a label: majority, unanimous, mean or dawid-skene."
    )
    items: str | None = Field(None, description="For a task of your own: the set, unit or task that it judges.")
    show: list[str] | None = Field(None, description="For a task of your own: the columns that annotators see.")
    questions: list[QuestionSettings] | None = Field(None, description="For a task of your own: see docs/tasks.md.")
    keep: dict[str, Any] | None = Field(
        None, description="For a task that verifies another: the labels with which that work is kept, by question."
    )
    send_back: int = Field(1, ge=0, le=10, description="With keep: how often rejected work returns to its author.")
    makes: list[str] | None = Field(None, description="For a task of your own: the built-in sets that it fills.")
    writes_for: list[str] | None = Field(
        None, description="For a task of your own: the tasks that judge its texts, and so need other people."
    )
    crowd: CrowdSettings | None = Field(None, description="A table that opens the task to a crowd: see docs/crowd.md.")
