"""Who may work on a task, whether they are enough, and which of them takes a seat."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from annotation.errors import InputError, suggest
from annotation.labelstudio.screening import Fault
from annotation.protocols import Protocol
from annotation.protocols.roles import Role
from annotation.wording import count
from corpus_builder.campaign.design import Design
from corpus_builder.campaign.tasks import raters_of, task_settings
from corpus_builder.language import nfc
from corpus_builder.records import AssignmentState, Item
from corpus_builder.workspace import Workspace, assignments, people
from corpus_builder.workspace.assignments import Assignment
from corpus_builder.workspace.participants import participant_names

# A name is also a folder's name, on any system.
_NAME = re.compile(r"\w([\w .@+'-]{0,62}\w)?")
_RESERVED = re.compile(r"images|readme\.txt|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def spell_names(workspace: Workspace, names: Sequence[str]) -> list[str]:
    """Checked names, spelt as the workspace already knows them."""
    known = {name.casefold(): name for name in people.annotators(workspace)}
    spelt: dict[str, str] = {}
    for name in (nfc(name.strip()) for name in names):
        if not _NAME.fullmatch(name) or _RESERVED.fullmatch(name):
            raise InputError(
                f"{name!r} cannot be an annotator's name",
                fix="Use up to 64 letters, digits and . _ - @, such as ann1 or an e-mail address, with commas between.",
            )
        if name.casefold() in spelt:
            raise InputError(f"the annotator {name!r} is named twice", fix="Give each person a name of their own.")
        spelt[name.casefold()] = known.get(name.casefold(), name)
    return list(spelt.values())


def known_annotator(workspace: Workspace, name: str) -> str:
    known = people.annotators(workspace)
    (spelt,) = spell_names(workspace, [name])
    if spelt not in known:
        raise InputError(f"nobody named {name!r} has been given work", fix=suggest(name, known) if known else "")
    return spelt


def choose_pool(workspace: Workspace, task: str, names: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """Those who share the task (as named, else as set, else as before), and those among them who get no work."""
    named = spell_names(workspace, names or task_settings(workspace, task).annotators)
    if named and not names:
        named = list(dict.fromkeys([*named, *people.admitted_to(workspace, task)]))
    if joined := participant_names(workspace).intersection(named):
        raise InputError(
            f"{min(joined)} has joined by a study link, and cannot be given work", fix="Name other people."
        )
    known = people.annotators(workspace, task)
    pool = sorted(name for name in named or people.pool_of(workspace, task) if not known.get(name))
    return pool, [name for name in named if known.get(name)]


def team_member(workspace: Workspace, task: str, name: str) -> str | None:
    """The person who shares the task under this name, in any letter case."""
    (spelt,) = spell_names(workspace, [name])
    return next((one for one in choose_pool(workspace, task, None)[0] if one.casefold() == spelt.casefold()), None)


def _shares(workspace: Workspace, task: str, pool: Sequence[str]) -> dict[str, float]:
    given = task_settings(workspace, task).shares
    shares = dict(zip(spell_names(workspace, list(given)), given.values(), strict=True))
    if strangers := shares.keys() - {*pool, *people.annotators(workspace)}:
        name = min(strangers)
        raise InputError(f"tasks.{task}.shares names {name!r}, who is no annotator", fix=suggest(name, pool))
    return {name: shares.get(name, 1.0) for name in pool}


def check_staffing(workspace: Workspace, protocol: Protocol, pool: Sequence[str]) -> None:
    """Refuse a pool that cannot finish this task, or the tasks that will judge its answers."""
    task, raters = protocol.name, raters_of(workspace, protocol.name)
    if raters == 0:
        raise InputError(f"tasks.{task}.raters is 0, which drops the task", fix="Raise it in corpus.toml.")
    if task_settings(workspace, task).crowd:
        return
    if len(pool) < raters:
        fewer = f", or set raters = {len(pool)} under [tasks.{task}] in corpus.toml" if pool else ""
        raise InputError(
            f"{task} needs {raters} different annotators for each item, and has {len(pool)}",
            fix=f"Name at least {raters} with --annotators{fewer}.",
        )
    faults, fitting = [], []
    for later in protocol.writes_for:
        judges = choose_pool(workspace, later, None)[0] or pool
        free = len(judges) - min(raters, len(set(judges) & set(pool)))
        if free < (needed := raters_of(workspace, later)):
            faults.append(
                f"{later} needs {count(needed, 'rater')} who wrote neither sentence, and could be left with {free}"
            )
            fitting.append(
                f"\n  [tasks.{later}]\n  raters = {free}  # or list {len(judges) + needed - free} people in annotators"
            )
    if faults:
        raise InputError(
            f"nobody judges their own sentence, so {'; '.join(faults)}",
            fix=f"These settings in corpus.toml would fit (raters = 0 drops a task):{''.join(fitting)}",
        )


class _Turns:
    """Whose turn it is, so that loads follow the shares."""

    def __init__(self, shares: Mapping[str, float], earlier: Counter[str]) -> None:
        # Only an earlier batch's odd item carries over: a newcomer gets an equal part, not everything.
        least = min((earlier[name] for name in shares), default=0)
        ahead = {name: earlier[name] - least for name in shares}
        level = len(set(shares.values())) == 1 and max(ahead.values()) <= 1
        self._shares, self._loads = shares, ahead if level else dict.fromkeys(shares, 0)
        self._due = {name: (load + 1) / shares[name] for name, load in self._loads.items()}

    def next_of(self, names: Sequence[str]) -> list[str]:
        due = self._due
        least = min(map(due.__getitem__, names))
        return [name for name in names if due[name] == least]

    def take(self, name: str) -> None:
        self._loads[name] += 1
        self._due[name] = (self._loads[name] + 1) / self._shares[name]


class RaterChooser:
    """Chooses a batch's raters, so that loads stay level and every pair of people overlaps about equally.

    Under a `design`, each system's outputs are shared out evenly too.
    """

    def __init__(
        self,
        workspace: Workspace,
        task: str,
        pool: Sequence[str],
        role: Role,
        rng: random.Random,
        design: Design | None,
    ) -> None:
        self._shares, self._rng = _shares(workspace, task, pool), rng
        has_choice = len(pool) > 1  # a participant's claim must not cost a pass over the whole task
        self._overlaps = assignments.overlaps(workspace, task) if has_choice else defaultdict(Counter)
        self._turns = _Turns(self._shares, assignments.loads(workspace, task, role) if has_choice else Counter())
        by_system = design.loads(role) if design and has_choice else {}
        self._turns_of = cache(lambda system: _Turns(self._shares, by_system.get(system, Counter())))

    def choose(self, eligible: Sequence[str], partners: Sequence[str], system: str = "") -> str:
        """The least loaded of `eligible`, with this `system` and then in all; then who has met the `partners` least."""
        overlaps = self._overlaps
        level = self._turns.next_of(self._turns_of(system).next_of(eligible) if system else eligible)
        self._rng.shuffle(level)
        if len(partners) > 1:
            chosen = min(level, key=lambda name: sum([overlaps[other][name] for other in partners]))
        else:
            chosen = min(level, key=overlaps[partners[0]].__getitem__) if partners else level[0]
        self._turns.take(chosen)
        if system:
            self._turns_of(system).take(chosen)
        for partner in partners:
            overlaps[chosen][partner] += 1
            overlaps[partner][chosen] += 1
        return chosen


def eligible(
    pool: Iterable[str],
    barred: set[str],
    history: Sequence[Assignment],
    seat: Sequence[Assignment],
    *,
    mends: bool = False,
) -> list[str]:
    """Who may take a seat, given the item's assignments and the seat's own.

    A person who has met the item can only return to the same seat, and so votes once. Work that was sent back
    or recalled returns to the same person, as does an invalid answer that its author `mends`; otherwise somebody
    new is preferred.
    """
    if history:
        barred = barred | {
            old.annotator
            for old in history
            if old not in seat or (old.state == AssignmentState.SKIPPED and not old.void)
        }
    allowed = [name for name in pool if name not in barred]
    if not seat:
        return allowed
    last = max(seat, key=lambda old: old.batch)
    returns = last.state in (AssignmentState.SENT_BACK, AssignmentState.RECALLED) or (mends and is_invalid(last))
    if returns and not last.void and last.annotator in allowed:
        return [last.annotator]
    return [name for name in allowed if all(old.annotator != name for old in seat)] or allowed


def seating(history: Sequence[Assignment], role: Role, seats: int) -> tuple[list[str], list[int]]:
    """Who holds an item's seats in a role, and which must be filled for it to have so many."""
    held = {old.seat: old.annotator for old in history if old.role == role and old.holds_seat}
    return list(held.values()), [seat for seat in range(seats) if seat not in held][: max(seats - len(held), 0)]


def fillable_seats(
    workspace: Workspace, protocol: Protocol, item: Item, role: Role, seats: int, pool: Sequence[str]
) -> tuple[int, bool]:
    """How many of an item's free seats a pool can take, whoever is chosen, and whether that leaves the item short."""
    history = assignments.of_item(workspace, protocol.name, item.id)
    partners, free = seating(history, role, seats)
    for filled, seat in enumerate(free):
        before = [old for old in history if (old.role, old.seat) == (role, seat)]
        if not (takers := eligible(pool, {*partners, *item.authors}, history, before, mends=protocol.returns_invalid)):
            return filled, True
        partners.append(takers[0])
    return len(free), False


def is_invalid(assignment: Assignment) -> bool:
    return (assignment.state, assignment.reason) == (AssignmentState.REJECTED, Fault.INVALID)


def may_be_shown(name: str, item: Item, history: Sequence[Assignment]) -> bool:
    """Whether a person may get an item as a check or for training: they have neither written it nor met it."""
    met = any(old.annotator == name and old.state != AssignmentState.RECALLED and not old.void for old in history)
    return not met and name not in item.authors
