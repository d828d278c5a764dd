"""The [tasks.NAME] tables of `corpus.toml`."""

from pydantic import Field, PositiveFloat

from corpus_builder.settings.base import Section


class TaskSettings(Section):
    """Who judges one task, and how the work is checked."""

    raters: int | None = Field(None, ge=0, le=100, description="Independent judgements of each item; 0 drops the task.")
    annotators: list[str] = Field([], description="The people who share this task; --annotators overrides it.")
    shares: dict[str, PositiveFloat] = Field(
        {}, description="Unequal workloads, such as {ann1 = 2}. Everyone else has 1."
    )
    sample: int | None = Field(None, ge=1, description="Judge a seeded sample of this many items, not all.")
    check_share: float = Field(0.05, ge=0, le=1, description="Check items mixed in, as a share of each person's batch.")
    options: dict[str, str] = Field({}, description="Settings of the task's own, such as the taxonomy of classify.")
