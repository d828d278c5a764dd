"""A task's questions, and the rules that turn several answers into one label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

Level = Literal["nominal", "ordinal", "interval", "ratio", "masi", "text", "tree"]
Rule = Literal["unanimous", "majority", "mean", "all"]


@dataclass(frozen=True)
class Question:
    """One thing that is asked. Its name is that of the page's control and of the released column.

    `choices` maps each stored answer to its caption, and `keys` holds a keyboard key for each.
    The consensus "all" keeps every answer, as for descriptions. For sets (level "masi"), "majority" keeps each
    member that more than half chose.
    """

    name: str
    prompt: str = ""
    choices: Mapping[Any, str] = field(default_factory=dict)
    keys: str = ""
    level: Level = "nominal"
    consensus: Rule = "majority"

    def decide(self, answers: Sequence[Any]) -> Any | None:
        """The label that the answers give, or None if they leave it open."""
        if self.consensus == "all":
            return list(answers)
        if self.consensus == "mean":
            return fmean(answers)
        if self.consensus == "unanimous":
            return answers[0] if all(answer == answers[0] for answer in answers) else None
        if self.level == "masi":
            members = Counter(member for answer in answers for member in answer)
            return sorted(member for member, count in members.items() if 2 * count > len(answers)) or None
        (label, count), *others = Counter(answers).most_common(2)
        return None if others and others[0][1] == count else label

    def matches(self, answer: Any, known: Any) -> bool:
        """Whether an answer to a check item is right. A rating may be off by a fifth of its scale."""
        if self.consensus == "mean" and self.choices:
            return bool(abs(answer - known) <= (max(self.choices) - min(self.choices)) / 5)
        return bool(answer == known)
