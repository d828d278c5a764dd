"""Which annotators need a look, and why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, NamedTuple

from annotation.wording import count
from corpus_builder.campaign.status import AnnotatorStatus, TaskStatus
from corpus_builder.studio.server.figures import Survey

if TYPE_CHECKING:
    from annotation.agreement.model import QuestionReport

_ENOUGH = 5  # checks or skips, before their share says anything
_LEAST_RIGHT, _MOST_SKIPPED = 0.7, 0.25
_IDLE_DAYS = 3


class Concern(NamedTuple):
    annotator: str
    doubts: list[str]  # about their answers
    stalled: str | None  # why their open work may never come back

    @property
    def remarks(self) -> list[str]:
        return [*self.doubts, *filter(None, [self.stalled])]


def concerns_by_task(survey: Survey | None) -> dict[str, dict[str, Concern]]:
    """For each task by name, the gravest first."""
    if survey is None:
        return {}
    found = {}
    for task in survey.status.tasks:
        questions = (question for question in survey.report.questions if question.task == task.task)
        found[task.task] = {one.annotator: one for one in _concerns(task, questions)}
    return found


def _concerns(task: TaskStatus, questions: Iterable["QuestionReport"]) -> list[Concern]:
    """From a task's status, and from the flags that the agreement report gives on its questions."""
    flags, asked = defaultdict[str, list[str]](list), list(questions)
    for question in asked:
        prefix = f"{question.name}: " if len(asked) > 1 else ""
        for summary in question.per_annotator:
            flags[summary.name] += [prefix + flag.text for flag in summary.flags]
    found = [
        Concern(person.annotator, [*_doubts(person), *flags[person.annotator]], _stalled(task, person))
        for person in task.annotators
        if person.done or person.open  # not those who have been voided
    ]
    return sorted((one for one in found if one.doubts or one.stalled), key=lambda one: -len(one.doubts))


def _doubts(person: AnnotatorStatus) -> Iterator[str]:
    if person.checks >= _ENOUGH and (right := person.check_accuracy or 0) < _LEAST_RIGHT:
        yield f"has {right:.0%} of {count(person.checks, 'check')} right"
    if person.skipped >= max(_ENOUGH, _MOST_SKIPPED * (person.done + person.skipped)):
        yield f"has skipped {person.skipped:,} of {count(person.done + person.skipped, 'item')}"


def _stalled(task: TaskStatus, person: AnnotatorStatus) -> str | None:
    if not person.open or not task.pace or (person.done and not person.last_day):
        return None
    idle = (datetime.now(UTC).date() - date.fromisoformat(person.last_day or task.pace.first_day)).days
    since = f"has not answered for {count(idle, 'day')}" if person.last_day else "has not begun"
    return f"{since}, with {person.open:,} open" if idle >= _IDLE_DAYS else None
