"""What a void, a hand-over or a handing out would change, counted without doing it.

Such an action can reach much of a campaign, and rehearsing it would take as long as doing it. A forecast refuses what
the action refuses, and each figure that it gives is the one that the action leaves. Of what only deciding or choosing
people can tell, it gives the extent in a note.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from annotation.protocols import Protocol
from annotation.protocols.declaring import choice_changes
from annotation.protocols.roles import Role
from annotation.protocols.voting import VoteRule
from annotation.wording import count
from corpus_builder.campaign import assigning
from corpus_builder.campaign.effects import (
    Change,
    Figures,
    changes_between,
    figures,
    item_figures,
    standing_figures,
    void_figure,
)
from corpus_builder.campaign.estimates import needs_estimates
from corpus_builder.campaign.interventions import record_leaving, void_scope
from corpus_builder.campaign.items import source_of
from corpus_builder.campaign.outcomes import status_name
from corpus_builder.campaign.raters import choose_pool, fillable_seats, known_annotator
from corpus_builder.campaign.reconciling import catch_up
from corpus_builder.campaign.studies import crowd_of
from corpus_builder.campaign.tasks import configured_protocol, load_protocol, rater_change, task_settings
from corpus_builder.campaign.verifying import verifiers_of
from corpus_builder.campaign.voting import voting_of
from corpus_builder.records import AssignmentState, DecisionStatus
from corpus_builder.workspace import Workspace, assignments, items, voids
from corpus_builder.workspace.browsing import ItemFilter, selected
from corpus_builder.workspace.controls import item_limit
from corpus_builder.workspace.decisions import labelled_positions
from corpus_builder.workspace.forecasts import (
    ReachedItems,
    alike_items,
    barred_from,
    count_untaken,
    reached_items,
    reached_work,
)
from corpus_builder.workspace.participants import vacant_seats
from corpus_builder.workspace.withdrawn_items import listed_candidates
from corpus_builder.workspace.workloads import progress_of


@dataclass(frozen=True)
class Forecast:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_idle: bool = False  # the action would do nothing

    def lines(self) -> list[str]:
        return [*map(str, self.changes), *self.notes]


def forecast_void(
    workspace: Workspace,
    *,
    reason: str = "",
    task: str | None = None,
    batch: int | None = None,
    annotator: str | None = None,
    undo: bool = False,
) -> Forecast:
    """Of `void` with these arguments."""
    scope = void_scope(workspace, reason, task, batch, annotator, undo)
    with workspace.bulk():
        if undo:
            lifted = voids.would_lift(workspace, scope)
            return _forecast_of_work(workspace, lifted, lambda: voids.end_voids(workspace, scope), voided=-1)
        covered = voids.would_void(workspace, scope)
        return _forecast_of_work(workspace, covered, lambda: voids.record_void(workspace, scope, reason), voided=1)


def forecast_hand_over(workspace: Workspace, annotator: str, *, undo: bool = False) -> Forecast:
    """Of `hand_over` with these arguments."""
    name = known_annotator(workspace, annotator)
    changing = [] if undo else assignments.open_numbers(workspace, name)
    return _forecast_of_work(workspace, changing, lambda: record_leaving(workspace, name, undo=undo))


def _forecast_of_work(
    workspace: Workspace, changing: Sequence[int], record: Callable[[], object], voided: int = 0
) -> Forecast:
    """Of taking assignments away, or of bringing them back if `voided` is -1.

    `record` makes the action's few other writes, which are rehearsed.
    """
    catch_up(workspace)
    with workspace.rehearsal():
        record()
        standing = standing_figures(workspace)
    with workspace.snapshot():
        before = figures(workspace)
        work, reached = reached_work(workspace, changing), reached_items(workspace, changing)
    after: Figures = before | standing
    moved, notes, step = Counter[tuple[str, str]](), [], voided or 1
    answered = {each.task for each in reached if _is_answered(each)}
    built_on = {task for task in answered if items.is_built_on(workspace, task)}
    spreading = built_on | {task for task in answered if load_protocol(workspace, task).keep}
    pictures_change = any(not task and before[task, name] != value for (task, name), value in standing.items())
    for task in sorted({each.task for each in work}):
        own_work = [each for each in work if each.task == task]
        own_items = [each for each in reached if each.task == task]
        moved[task, void_figure(workspace, task)] += voided * sum(each.assignments for each in own_work)
        outcomes = _outcomes(workspace, task, own_items)
        # Work is also taken back, retired or sent back for what happens to pictures and to other tasks' items.
        is_apart = not (pictures_change or spreading - {task} or (outcomes is None and verifiers_of(workspace, task)))
        for each in own_work if is_apart else ():
            if each.state == AssignmentState.DONE:
                moved[task, "answers done"] -= step * each.assignments
            elif each.state == AssignmentState.OPEN and not each.is_retired:
                moved[task, f"open work of {each.annotator}"] -= step * each.assignments
        if is_apart and outcomes is not None:
            moved.update({(task, name): change for name, change in outcomes.items()})
        elif own_items:
            notes.append(_decided_again(workspace, task, own_items))
    if built_on:
        notes.append("Other tasks' items are retired or brought back, as far as they rest on these answers.")
    if pictures_change:
        notes.append("Their flags change with the void, and so do the items and the open work with those pictures.")
    after |= {key: int(before.get(key, 0)) + change for key, change in moved.items()}
    return Forecast(changes_between(before, after), notes)


def _is_answered(reached: ReachedItems) -> bool:
    """Whether an answer that bears on the items' labels is among the work that changes."""
    return any(one.changes and one.is_done and one.role in (Role.VOTE, Role.ADJUDICATION) for one in reached.work)


def _outcomes(workspace: Workspace, task: str, reached: Sequence[ReachedItems]) -> Counter[str] | None:
    """By how much the figures of a task's items move. None if it takes deciding them to tell.

    It does not if each item keeps its answers, or only loses some and so falls short of votes.
    """
    protocol, voting, moved = load_protocol(workspace, task), voting_of(workspace, task), Counter[str]()
    names = item_figures(workspace, task)
    if reached and voting.saves:
        return None
    for each in reached:
        now = [one for one in each.work if one.role == Role.VOTE and one.stands]
        then = [one for one in each.work if one.role == Role.VOTE and one.stands != one.changes]
        is_out = each.status is DecisionStatus.WITHDRAWN
        if _is_answered(each):
            votes = [one for one in then if one.is_done]
            only_loses = all(one.stands for one in votes) and len(now) == len({one.seat for one in now})
            is_plain = not (is_out or each.withdrawn or each.status is DecisionStatus.FLAGGED)
            if not (only_loses and is_plain and len(votes) < voting.raters) or needs_estimates(protocol, voting):
                return None
            moved[names[each.status]] -= each.items
            moved[names[DecisionStatus.INCOMPLETE]] += each.items
            moved["items adjudicated"] -= each.items * each.adjudicated
        if not is_out:
            vacant_now, vacant = (max(voting.raters - len({one.seat for one in held}), 0) for held in (now, then))
            moved["vacant seats"] += each.items * (vacant - vacant_now)
    return moved


def _decided_again(workspace: Workspace, task: str, reached: Sequence[ReachedItems]) -> str:
    now, protocol = Counter[str](), load_protocol(workspace, task)
    for each in reached:
        is_for_verifiers = each.status is DecisionStatus.KEPT and verifiers_of(workspace, task)
        now["answered" if is_for_verifiers else status_name(protocol, each.status).replace("_", " ")] += each.items
    statuses = ", ".join(f"{number:,} {status}" for status, number in now.most_common())
    note = f"Items of {task} that are decided again: {now.total():,} (now {statuses})."
    if needs_estimates(protocol, voting_of(workspace, task)):
        note += " Its labels are estimated from all votes, so those of other items can move too."
    return note


def forecast_handout(
    workspace: Workspace,
    task: str | None = None,
    annotators: Sequence[str] | None = None,
    *,
    limit: int | None = None,
    refill: bool = False,
    role: Role = Role.VOTE,
) -> Forecast:
    """Of `assign` with these arguments: votes up to a `limit`, a `refill`, or one person's adjudication or audit."""
    protocol = assigning.running_protocol(workspace, task)
    catch_up(workspace)
    with workspace.snapshot(), workspace.bulk():
        if role is Role.VOTE:
            return _forecast_of_votes(workspace, protocol, None if refill else limit)
        return _forecast_of_third_person(workspace, protocol, annotators, role, limit)


def _forecast_of_third_person(
    workspace: Workspace, protocol: Protocol, annotators: Sequence[str] | None, role: Role, limit: int | None
) -> Forecast:
    task = protocol.name
    pool, gone = choose_pool(workspace, task, annotators)
    assigning.check_handout(workspace, protocol, pool, gone, role, takes_up=True)
    (name,) = pool
    if role is Role.AUDIT:
        seats, unstaffed, is_exact = _audited(workspace, protocol, name, limit or 0)
    else:
        disputed, is_exact = selected(workspace, ItemFilter(task, "disputed")), True
        seats, unstaffed = _seats_filled(workspace, protocol, disputed, role, pool)
    notes = [assigning.unstaffed_note(unstaffed)] if unstaffed else []
    if not is_exact:
        notes = ["An item that is drawn for the audit is left out if they have seen or written it."]
    if seats and not (is_exact and _shows_all(workspace, protocol)):
        return Forecast([], [f"{name} gets up to {count(seats, 'item')}.", *notes])
    owed = progress_of(workspace, name, task)[1]
    changes = [Change(task, f"open work of {name}", owed, owed + seats)] if seats else []
    return Forecast(changes, notes, is_idle=not seats)


def _audited(workspace: Workspace, protocol: Protocol, name: str, size: int) -> tuple[int, int, bool]:
    """As `_seats_filled`, for an audit of this size, and whether the figures hold whichever items the lot draws."""
    task, labelled = protocol.name, labelled_positions(workspace, protocol.name)
    begun = labelled & assignments.positions_in_role(workspace, task, Role.AUDIT)
    seats, unstaffed = _seats_filled(workspace, protocol, sorted(begun), Role.AUDIT, [name])
    if size < len(begun):
        return min(seats, size), 0, not (seats or unstaffed)
    others, has_authors = labelled - begun, bool(source_of(workspace, protocol.unit).making)
    drawn = min(size - len(begun), len(others))
    open_to_them = len(others - barred_from(workspace, task, name, has_authors=has_authors))
    return seats + min(drawn, open_to_them), unstaffed, not drawn or open_to_them == len(others)


def _forecast_of_votes(workspace: Workspace, protocol: Protocol, new_limit: int | None) -> Forecast:
    """Without a `new_limit`, of a refill."""
    task, has_crowd = protocol.name, bool(crowd_of(workspace, protocol.name))
    old_limit = item_limit(workspace, task)
    room = max(new_limit - items.count_items(workspace, task, Role.VOTE), 0) if new_limit else 0
    pool, gone = ([], []) if has_crowd else choose_pool(workspace, task, None)
    assigning.check_handout(workspace, protocol, pool, gone, Role.VOTE, takes_up=bool(room))
    waiting = selected(workspace, ItemFilter(task, "vacant")) if pool else []
    in_full = (new_limit or old_limit) if waiting and rater_change(workspace, task) else None
    seats, unstaffed = _seats_filled(workspace, protocol, waiting, Role.VOTE, pool, in_full)
    if room and not source_of(workspace, protocol.unit).making:
        room = min(room, count_untaken(workspace, task, protocol.unit))

    changes, notes = [], []
    if seats and not room and _shows_all(workspace, protocol):
        vacant = vacant_seats(workspace, task)
        changes.append(Change(task, "vacant seats", vacant, vacant - seats))
    elif seats:
        notes.append(f"Vacant seats that are filled: {'' if _shows_all(workspace, protocol) else 'up to '}{seats:,}.")
    if new_limit:
        changes += [Change(task, "limit of items", old_limit or "none", new_limit)] if new_limit != old_limit else []
        notes.append(f"New items that go out: up to {room:,}." if room else "No new item is left to hand out.")
    has_budget = bool(pool) and voting_of(workspace, task).rule is VoteRule.BUDGET
    if has_budget:
        notes.append("The budget's next round goes out too, if it is due.")
    if pool and (seats or room):
        has_checks = task_settings(workspace, task).check_share and items.check_items(workspace, task)
        notes.append(f"The work is shared among {', '.join(pool)}{', with checks mixed in' if has_checks else ''}.")
    has_new_choices = bool(choice_changes(load_protocol(workspace, task), configured_protocol(workspace, task)))
    if has_new_choices:
        notes.append("The choices that you have changed in corpus.toml are brought in, and that is disclosed.")
    if unstaffed:
        notes.append(assigning.unstaffed_note(unstaffed))
    return Forecast(changes, notes, is_idle=not (changes or seats or room or has_budget or has_new_choices))


def _seats_filled(
    workspace: Workspace,
    protocol: Protocol,
    positions: Sequence[int],
    role: Role,
    pool: Sequence[str],
    in_full: int | None = None,
) -> tuple[int, int]:
    """How many seats of these items the pool would take, and how many items it would leave short."""
    task, filled, unstaffed = protocol.name, 0, 0
    has_authors = bool(source_of(workspace, protocol.unit).making)
    for alike in alike_items(workspace, task, positions, role, pool, in_full=in_full, has_authors=has_authors):
        item = items.find_item(workspace, task, alike.item_id)
        assert item
        seats, is_short = fillable_seats(workspace, protocol, item, role, alike.seats, pool)
        filled += alike.items * seats
        unstaffed += alike.items * is_short
    return filled, unstaffed


def _shows_all(workspace: Workspace, protocol: Protocol) -> bool:
    """Whether each item that is not withdrawn can be shown. One may lack a draft, or have only listed pictures."""
    has_drafts = any(question.kind.drafted_by(question) for question in protocol.questions)
    return not has_drafts and not listed_candidates(workspace)
