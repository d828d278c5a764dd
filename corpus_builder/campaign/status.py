"""Where a workspace stands: the funnel, each task and each annotator."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from annotation.errors import InputError
from annotation.protocols.registry import BUILT_IN
from corpus_builder.campaign.best_first import ScoreBand, score_yield, selection_notices
from corpus_builder.campaign.checks import check_results
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.disclosures import disclosed_changes
from corpus_builder.campaign.items import source_of
from corpus_builder.campaign.outcomes import named_counts, verification_notices, verified_items
from corpus_builder.campaign.reconciling import catch_up, seats_to_fill, tallies
from corpus_builder.campaign.studies import crowd_of, stages, study_warnings
from corpus_builder.campaign.tasks import (
    RaterChange,
    load_protocol,
    missing_task_notes,
    rater_change,
    raters_of,
    started_tasks,
    tasks_making,
)
from corpus_builder.campaign.voting import VotesSaved, votes_saved
from corpus_builder.records import DecisionStatus
from corpus_builder.workspace import Workspace, history, items
from corpus_builder.workspace.added_items import item_counts, ready_items, set_counts
from corpus_builder.workspace.batches import batches
from corpus_builder.workspace.controls import item_limit, paused_tasks
from corpus_builder.workspace.corrections import asked_again
from corpus_builder.workspace.erasure import is_unfinished
from corpus_builder.workspace.funnel import Funnel, crawl_funnel
from corpus_builder.workspace.history import InvalidSubmission
from corpus_builder.workspace.studio_projects import old_server_records
from corpus_builder.workspace.votes import displaced_adjudications
from corpus_builder.workspace.withdrawals import withdrawn_images
from corpus_builder.workspace.workloads import Timing, Workload, answer_totals, timing, workloads

LONGEST_ANSWER_SECONDS = 600  # Label Studio's clock runs on in an idle tab
PACE_DAYS = 7


@dataclass(frozen=True)
class Projection:
    """Totals, including what is already done."""

    target: int
    based_on: int  # items with all their votes
    kept_share: float  # of those items
    items: int  # to hand to annotators
    sentences: int | None  # input lines to crawl, for best-match
    hours: float | None  # of all annotators together
    disk_bytes: int | None  # of downloaded images, for best-match


def _project(workspace: Workspace, target: int, funnel: Funnel, tasks: Mapping[str, "TaskStatus"]) -> Projection:
    """Of best-match, or else of the only task."""
    makers = tasks_making(workspace, "sample")
    if not makers and len(tasks) > 1:
        cause = "--target projects best-match or a workspace's only task, and this one has several"
        raise InputError(cause, fix="Scale each task's hours worked by its items kept, which `status` shows.")
    task = next((tasks[name] for name in makers or tasks), None)
    ready = funnel.sentences.get("ready", 0)
    if not task or not (kept := task.items[DecisionStatus.KEPT]) or (makers and not ready):
        raise InputError(
            "no item is kept yet, so there is no yield to project from",
            fix="Run a pilot (`export-labelstudio --limit 100`) and import its answers.",
        )
    judged = sum(task.items.values()) - task.items[DecisionStatus.INCOMPLETE]
    items, worked = math.ceil(target * judged / kept), sum(person.hours_worked for person in task.annotators)
    return Projection(
        target=target,
        based_on=judged,
        kept_share=kept / judged,
        items=items,
        sentences=_lines_to_crawl(items, funnel) if makers else None,
        hours=worked * items / judged if worked else None,
        disk_bytes=math.ceil(funnel.image_bytes * items / ready) if makers else None,
    )


def _lines_to_crawl(items: int, funnel: Funnel) -> int:
    settled = funnel.lines - funnel.sentences.get("pending", 0) - funnel.sentences.get("retry", 0)
    # Repeats and unusable lines are settled on reading, ahead of the crawl, so their share is taken over all lines.
    unsearched = funnel.sentences.get("duplicate", 0) + funnel.sentences.get("unusable", 0)
    searchable_share = 1 - unsearched / funnel.lines
    return math.ceil(items * (settled - unsearched) / funnel.sentences["ready"] / searchable_share)


@dataclass(frozen=True)
class AnnotatorStatus:
    annotator: str
    done: int
    open: int
    skipped: int
    void: int
    median_seconds: float | None
    checks: int
    check_accuracy: float | None
    hours_worked: float
    hours_left: float | None
    last_day: str | None = None  # of their answers; days are in UTC and ISO 8601
    set_aside: int = 0  # since their item was corrected and asked again; `void` leaves these out


@dataclass(frozen=True)
class Pace:
    """When the work that has been handed out will be done, if the team goes on as in the last week."""

    first_day: str
    answers_per_day: float
    answers_left: int
    finish: str | None  # None if nothing is left, or if nobody has answered in that week


def _pace(days: Counter[str], left: int) -> Pace | None:
    if not days:
        return None
    today, first = datetime.now(UTC).date(), date.fromisoformat(min(days))
    span = max(1, min(PACE_DAYS, (today - first).days + 1))
    daily = sum(days[str(today - timedelta(back))] for back in range(span)) / span
    finish = today + timedelta(min(math.ceil(left / daily), (date.max - today).days)) if left and daily else None
    return Pace(str(first), daily, left, str(finish) if finish else None)


@dataclass(frozen=True)
class TaskStatus:
    task: str
    raters: int
    batches: int
    items: dict[str, int]  # by the status of their decision
    adjudicated: int
    to_hand_out: int  # items with a vacated seat
    origins: dict[str, int]  # answers by who made them: human, simulated or model
    annotators: list[AnnotatorStatus]
    retired: int = 0  # items that were built on answers which no longer count
    rater_change: RaterChange | None = None
    invalid: list[InvalidSubmission] = field(default_factory=list)  # those that are not resolved
    votes_saved: VotesSaved | None = None
    score_yield: list[ScoreBand] = field(default_factory=list)
    selection: list[str] = field(default_factory=list)  # sentences on how search scores chose the items
    pace: Pace | None = None  # None until an answer has a time
    crowd: dict[str, int] | None = None  # participants by stage, if the task is open to them
    vacant_seats: int = 0  # the votes that wait to be handed out
    limit: int | None = None  # the most items that an export takes up
    paused: bool = False
    changes: list[str] = field(default_factory=list)  # sentences on what was changed in mid-campaign
    displaced_rulings: list[str] = field(default_factory=list)  # the items that their votes now settle instead
    # As `items`, without zeros, and with the verdicts: verified work counts under the names of `WorkOutcome`.
    outcomes: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Status:
    funnel: Funnel
    pairs: int
    image_stages: dict[str, int]  # added images, by the last task that they have finished
    withdrawn_images: int
    tasks: list[TaskStatus]
    projection: Projection | None
    notes: list[str] = field(default_factory=list)
    item_sets: dict[str, dict[str, int]] = field(default_factory=dict)  # the rows of each, by status


def status(workspace: Workspace, *, target: int | None = None) -> Status:
    """The state of the work. With a `target`, also what that many kept items would take."""
    catch_up(workspace)
    with workspace.snapshot():
        funnel = crawl_funnel(workspace)
        tasks = {task: task_status(workspace, task) for task in started_tasks(workspace)}
        reached = Counter(stage for stage, _ in image_stages(workspace).values())
        projection = None if target is None else _project(workspace, target, funnel, tasks)
        counts = (set_counts(workspace, "pair").get("ready", 0), dict(reached), len(withdrawn_images(workspace)))
        notes = [*missing_task_notes(workspace), *study_warnings(workspace)]
        if is_unfinished(workspace):
            notes.append("An erasure was cut short, and the database's file still holds traces. Run `erase` again.")
        if old_server_records(workspace):
            notes.append("The earlier server may hold answers that are not counted here. `studio` takes them up.")
        return Status(funnel, *counts, list(tasks.values()), projection, notes, item_counts(workspace))


def image_stages(workspace: Workspace) -> dict[str, tuple[str, dict[str, str]]]:
    """By added picture: the last task that it has finished, or else "added", and its status in each task."""
    progress: dict[str, dict[str, str]] = {image.id: {} for image in ready_items(workspace, "image", ())}
    started, kept = started_tasks(workspace) if progress else [], DecisionStatus.KEPT.value
    for task in dict.fromkeys([*(name for name in BUILT_IN if name in started), *started]):
        naming = source_of(workspace, load_protocol(workspace, task).unit).added_picture
        if not naming:
            continue
        for decision in decisions(workspace, task):
            reached = progress.get(decision.content.get(naming, ""), {})
            if reached.get(task, kept) == kept:  # of a picture's several items, the first that is held up tells
                reached[task] = decision.status.value
    return {
        name: (next((task for task in reversed(tasks) if tasks[task] == kept), "added"), tasks)
        for name, tasks in progress.items()
    }


def task_status(workspace: Workspace, task: str) -> TaskStatus:
    counted, protocol = tallies(workspace, task), load_protocol(workspace, task)
    loads: dict[str, list[Workload]] = defaultdict(list)
    for load in workloads(workspace, task):
        loads[load.annotator].append(load)
    days: dict[str, Counter[str]] = defaultdict(Counter)
    origins: Counter[str] = Counter()
    for total in answer_totals(workspace, task):
        origins[total.origin] += total.answers
        if total.day:
            days[total.annotator][total.day] += total.answers
    times = {name: timing(workspace, task, name, LONGEST_ANSWER_SECONDS) for name in loads}
    everyone = Timing(sum(own.answers for own in times.values()), sum(own.seconds for own in times.values()), None)
    checks, aside = check_results(workspace, task), asked_again(workspace, task)
    people = [
        _annotator_status(name, loads[name], times[name], everyone, checks[name], days[name], aside[name])
        for name in sorted(loads)
    ]
    vacant = sum(tally.vacant for tally in counted)
    seats = seats_to_fill(workspace, task) if vacant else 0
    statuses = {each.value: sum(tally.items for tally in counted if tally.status is each) for each in DecisionStatus}
    verified = verified_items(workspace, task)
    return TaskStatus(
        task=task,
        raters=raters_of(workspace, task),
        batches=len(batches(workspace, task)),
        items=statuses,
        outcomes=named_counts(protocol, statuses, verified),
        adjudicated=sum(tally.adjudicated for tally in counted),
        to_hand_out=vacant,
        origins=dict(origins),
        annotators=people,
        pace=_pace(sum(days.values(), Counter()), seats + sum(person.open for person in people)),
        retired=items.retired_work(workspace).get(task, items.Retired(0, 0)).items,
        votes_saved=votes_saved(workspace, task),
        score_yield=score_yield(workspace, protocol),
        selection=selection_notices(workspace, protocol),
        rater_change=rater_change(workspace, task),
        crowd=stages(workspace, task) if crowd_of(workspace, task) else None,
        vacant_seats=seats,
        limit=item_limit(workspace, task),
        paused=task in paused_tasks(workspace),
        changes=[*disclosed_changes(workspace, task), *verification_notices(workspace, task, verified)],
        displaced_rulings=displaced_adjudications(workspace, task),
        invalid=[each for each in history.invalid_submissions(workspace) if each.task == task],
    )


def _annotator_status(
    name: str,
    loads: list[Workload],
    own: Timing,
    everyone: Timing,
    checks: list[bool],
    days: Counter[str],
    set_aside: int,
) -> AnnotatorStatus:
    paced_by, owed = own if own.answers else everyone, sum(load.open for load in loads)
    return AnnotatorStatus(
        annotator=name,
        done=sum(load.done for load in loads),
        open=owed,
        skipped=sum(load.skipped for load in loads),
        void=sum(load.void for load in loads) - set_aside,
        median_seconds=own.median,
        checks=len(checks),
        check_accuracy=sum(checks) / len(checks) if checks else None,
        hours_worked=own.seconds / 3600,
        hours_left=owed * paced_by.seconds / paced_by.answers / 3600 if paced_by.answers else None,
        last_day=max(days, default=None),
        set_aside=set_aside,
    )
