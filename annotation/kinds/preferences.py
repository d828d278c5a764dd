"""The released table of preferences, in the form that trainers read: a prompt, a chosen option and a rejected one."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from annotation.fields import FieldType
from annotation.kinds.base import Question
from annotation.kinds.showing import Content
from annotation.kinds.side_tables import Judged, SideColumn, SideTable

_ABOUT = "Two options of an item, of which people preferred one."
_COLUMNS = (
    SideColumn("chosen_name", "The column of the chosen option, or its SHA-256 if it is one of a list."),
    SideColumn("rejected_name", "The same of the rejected option."),
    SideColumn("chosen_votes", "How many votes put the chosen option above the rejected one.", "int64"),
    SideColumn("rejected_votes", "How many put the rejected one above. Other votes compared neither.", "int64"),
)


def preference_table(
    question: Question, shown: Mapping[str, FieldType], offered: Callable[[Content], Sequence[str]]
) -> SideTable:
    """`shown` are the fields that the task shows, and `offered` gives an item's options as answers name them."""
    texts = [name for name, held in shown.items() if held is FieldType.TEXT]
    pictures = [name for name, held in shown.items() if held is FieldType.PICTURE]
    about = "The texts that were shown, with an empty line between them." if texts else "The question that was asked."
    columns = [SideColumn("prompt", about, repeats=texts)]
    for number, name in enumerate(pictures, 1):
        columns.append(SideColumn(f"image_{number}" if number > 1 else "image", "A shown picture.", repeats=[name]))
    columns += [
        SideColumn("chosen", "The option that people preferred.", repeats=question.among, named_in="chosen_name"),
        SideColumn("rejected", "The other option.", repeats=question.among, named_in="rejected_name"),
    ]

    def rows(item: Judged) -> Iterator[dict[str, Any]]:
        for cells in _preferences(question, item, offered(item.content)):
            yield {"prompt": question.prompt, **dict(zip((one.name for one in _COLUMNS), cells, strict=True))}

    return SideTable(f"{question.name}-preferences", _ABOUT, [*columns, *_COLUMNS], rows)


def _preferences(question: Question, item: Judged, options: Sequence[str]) -> Iterator[tuple[str, str, int, int]]:
    """The pairs that the label orders, and that more votes order so than the other way, unless it was adjudicated.

    Where every answer is kept in place of a label, the votes alone decide.
    """

    def wins(answer: Any) -> list[tuple[str, str]]:
        compared = question.kind.compared(question, answer, {"options": options})
        return [(first, second) for first, second, part in question.kind.wins(question, compared, options) if part == 1]

    if (label := item.labels.get(question.name)) is None:
        return
    votes = Counter(pair for vote in item.votes if question.name in vote for pair in wins(vote[question.name]))
    has_label = question.consensus != "all"
    for chosen, rejected in wins(label) if has_label else sorted(votes):
        won, lost = votes[chosen, rejected], votes[rejected, chosen]
        differ = item.content.get(chosen, chosen) != item.content.get(rejected, rejected)
        if differ and (won > lost or (has_label and item.adjudicated)):
            yield chosen, rejected, won, lost
