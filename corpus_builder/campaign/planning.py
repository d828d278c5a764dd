"""Making one batch: taking items up, filling their seats, and freezing what each person will see."""

import json
import math
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from more_itertools import chunked

from annotation.labelstudio.screening import Fault
from annotation.protocols import Context, Protocol
from annotation.protocols.base import Answers, View
from annotation.protocols.roles import Role, mark_role
from annotation.wording import count
from corpus_builder.campaign import raters
from corpus_builder.campaign.best_first import best_sentences, places_in_order, record_selection
from corpus_builder.campaign.decisions import Decider, decisions
from corpus_builder.campaign.design import balanced_design
from corpus_builder.campaign.estimates import next_round
from corpus_builder.campaign.guidelines import current_version
from corpus_builder.campaign.items import items_to_take_up, sentence_items
from corpus_builder.campaign.predictions import ModelDrafts
from corpus_builder.campaign.raters import RaterChooser, is_invalid, may_be_shown
from corpus_builder.campaign.reconciling import catch_up, register
from corpus_builder.campaign.tasks import rater_change, task_settings
from corpus_builder.campaign.voting import draw_overlap, voting_of
from corpus_builder.language import text_id
from corpus_builder.records import AssignmentState, DecisionStatus, Item
from corpus_builder.workspace import Workspace, assignments, items, judgements, people
from corpus_builder.workspace.assignments import Assignment, NewAssignment
from corpus_builder.workspace.batches import Batch, add_batch, next_batch_number
from corpus_builder.workspace.decisions import labelled_positions
from corpus_builder.workspace.images import picture_size
from corpus_builder.workspace.items import Intake, check_items, draw, dump
from corpus_builder.workspace.spool import Spool
from corpus_builder.workspace.views import shown_part
from corpus_builder.workspace.withdrawals import withdrawn_images
from corpus_builder.workspace.withdrawn_items import is_withdrawn, listed_candidates

_SEATS_AT_ONCE = 4000  # in one transaction
_LARGE_POOL = 150  # choosing among so many people costs about as much as all else for a seat


class Planner:
    """Adds the assignments of one batch.

    It reads without the write lock, and writes in short steps, so that answers can be saved meanwhile. Each step leaves
    whole items with their share of checks, so a killed run has only made a smaller batch.
    """

    def __init__(self, workspace: Workspace, protocol: Protocol, pool: Sequence[str], role: Role) -> None:
        self._workspace, self._protocol, self._pool, self._role = workspace, protocol, pool, role
        self._task, self._voting = protocol.name, voting_of(workspace, protocol.name)
        self._expected_batch = next_batch_number(workspace, self._task)
        self._title = f"{self._task} {self._expected_batch}"  # seeds the choices and the ids
        self._withdrawn = withdrawn_images(workspace) | listed_candidates(workspace)
        self._new_context = partial(Context, withdrawn=self._withdrawn, size_of=partial(picture_size, workspace))
        self._drafts = ModelDrafts(workspace, protocol)
        self._rng = random.Random(f"{workspace.settings.seed} {self._title}")
        self.design = balanced_design(workspace, protocol)
        self._chooser = RaterChooser(workspace, self._task, pool, role, self._rng, self.design)
        self._prefixes = {name: text_id(self._title, name)[:4] for name in pool}
        seats_at_once = _SEATS_AT_ONCE / (1 + len(pool) // _LARGE_POOL)
        self._items_at_once = math.ceil(seats_at_once / max(self._voting.raters, 1))
        self._contexts: dict[int, Context] = {}  # by seat
        self._places: dict[str, str] = {}  # by item, where the order is not left to chance
        self._unwritten: list[NewAssignment] = []
        self._unoffered_checks: dict[str, Iterator[Item]] = {}
        self._checks: Counter[str] = Counter()
        self.batch: int | None = None  # its number, once it is stored
        self.loads: Counter[str] = Counter()
        self.notes: list[str] = []
        self.items = self.unstaffed = 0

    @property
    def checks(self) -> int:
        return self._checks.total()

    @contextmanager
    def step(self) -> Iterator[None]:
        """A transaction in which seats can be filled. Checks are mixed in at its end."""
        with self._workspace.transaction():
            yield
            if self._role is Role.VOTE:
                self._mix_in_checks()
            self._write()

    def finish(self) -> None:
        """Where systems are compared, give everybody an order of their own. Until then, all have the same."""
        if self.design and self.batch:
            for name in sorted(self.loads):
                self.design.arrange(
                    self.batch, name, random.Random(f"{self._workspace.settings.seed} {self._title} {name}")
                )
            if self.design.set.system_column in self._protocol.columns:
                self.notes.append(
                    f"The task shows {self.design.set.system_column!r}, so people know whose output it is."
                )

    # What a batch can be for

    def votes(self, limit: int | None) -> None:
        new = items_to_take_up(self._workspace, self._protocol, Role.VOTE, limit, self.notes)
        with self._spooled(new) as (ids, pages):
            self._fill_waiting(limit)
            self._take_up(ids, pages)
        self._finish_votes()

    def best_votes(self, limit: int | None, min_score: float | None) -> None:
        workspace, task = self._workspace, self._task
        best = best_sentences(workspace, task, min_score)
        ranked = (item for position, _ in best for item in sentence_items(workspace, task, position=position))
        new = items_to_take_up(workspace, self._protocol, Role.VOTE, limit, self.notes, ranked)
        with self._spooled(new) as (ids, pages):
            self._places = places_in_order([*(each.item.id for each in items.waiting_items(workspace, task)), *ids])
            self._fill_waiting(limit)
            batch = self._expected_batch
            self._take_up(ids, pages, lambda taken: record_selection(workspace, task, batch, best[:taken]))
        if unscored := sum(score is None for _, score in best[: len(ids)]):
            self.notes.append(f"{count(unscored, 'sentence')} without a score will come last.")
        self._finish_votes()

    def owed(self, limit: int | None = 0) -> None:
        """Fill vacated seats, and those that a rule has come to want. No new item is taken up.

        Seats that a raised number of raters has added are filled in the first `limit` items alone.
        """
        self._fill_waiting(limit)
        self._finish_votes()

    def training(self, limit: int | None) -> None:
        new = list(items_to_take_up(self._workspace, self._protocol, Role.TRAINING, limit, self.notes))
        with self.step():
            items.add_items(self._workspace, self._task, new, Role.TRAINING)
            self.train_on(items.live_items(self._workspace, self._task, Role.TRAINING))

    def train_on(self, chosen: Sequence[Item]) -> None:
        for item in chosen:
            given = [self._offer(item, name, Role.TRAINING) for name in self._pool]
            if any(given):
                self.items += 1

    def adjudication(self, limit: int | None) -> None:
        disputed = [
            (each.item_id, [ballot.answers for ballot in each.ballots])
            for each in decisions(self._workspace, self._task)
            if each.status is DecisionStatus.DISPUTED or each.adjudicated
        ]
        self._send_to_third_person(disputed[:limit])

    def audit(self, limit: int | None) -> None:
        workspace, task = self._workspace, self._task
        catch_up(workspace)
        begun, ids = assignments.positions_in_role(workspace, task, Role.AUDIT), items.ids_by_position(workspace, task)
        labelled = labelled_positions(workspace, task)
        sample = sorted(labelled, key=lambda at: (at not in begun, draw(workspace, Role.AUDIT, ids[at]), at))[:limit]
        decided = {each.position: each for each in Decider(workspace, task).decisions(sample)}
        self._send_to_third_person([(decided[at].item_id, [decided[at].labels]) for at in sample if at in decided])
        if self.unstaffed and self.items:
            self.notes.append("Until all of its sample is staffed, the audit leans towards items with few voters.")

    # Going through the items

    @contextmanager
    def _spooled(self, new: Iterable[Item]) -> Iterator[tuple[list[str], Iterator[list[Item]]]]:
        """The ids of these items, and the items in pages. They are read to the end first, since that can be slow."""
        ids: list[str] = []

        def pages() -> Iterator[list[tuple[Any, ...]]]:
            for page in chunked(new, self._items_at_once):
                ids.extend(item.id for item in page)
                yield list(map(tuple, page))  # which are pickled in half the time

        with tempfile.TemporaryFile(dir=self._workspace.root) as file:
            yield ids, (list(map(Item._make, page)) for page in Spool(file, pages()))

    def _take_up(
        self, ids: list[str], pages: Iterable[list[Item]], after_page: Callable[[int], None] | None = None
    ) -> None:
        """Add new items with their first votes. `after_page` is told how many have been added so far."""
        voting, taken = self._voting, 0
        usual = inside = Intake(voting.raters, voting.raters)
        overlap: set[str] = set()
        if voting.saves:
            usual = Intake(voting.wanted(self._protocol), voting.raters, voting.rule.value)
            inside = usual._replace(wanted=voting.fixed_votes, overlap=1)
            overlap = draw_overlap(self._workspace, self._task, ids)
        with self._workspace.in_steps() as give_way:
            for page in pages:
                with self.step():
                    self._add_page(page, [inside if item.id in overlap else usual for item in page])
                    taken += len(page)
                    if after_page:
                        after_page(taken)
                give_way()

    def _add_page(self, page: list[Item], intakes: list[Intake]) -> None:
        positions = items.add_items(self._workspace, self._task, page, Role.VOTE, intakes)
        if not self._pool:  # the seats wait for a crowd
            return
        new = list(zip(page, intakes, strict=True))
        if self.design:  # system by system, so that the odd outputs of each go to those who have least
            new.sort(key=lambda pair: self._system(pair[0]))
        for item, intake in new:
            if item.id in positions:
                is_inside = bool(intake.overlap) if intake.rule else None
                self._fill_new(item, positions[item.id], intake.wanted or 0, is_inside)

    def _fill_waiting(self, limit: int | None) -> None:
        """Fill vacant seats. Beyond the first `limit` items, not those that a raised number of raters has added."""
        if not self._pool:
            return
        workspace, within, after = self._workspace, None, 0
        if limit is not None and rater_change(workspace, self._task):
            within = {item.id for item in items.live_items(workspace, self._task, Role.VOTE, limit)}
        while True:
            with self.step():
                page = list(islice(items.waiting_items(workspace, self._task, after), self._items_at_once))
                for each in sorted(page, key=lambda each: self._system(each.item)):
                    in_full = within is None or each.item.id in within
                    seats = each.wanted if in_full else min(each.wanted, each.began_with)
                    self.fill(each.item, seats, self._history(each.item), overlap=each.overlap)
            if not page:
                return
            after = page[-1].position

    def _finish_votes(self) -> None:
        if self._pool:
            self._spend_round()
        self.notes += self._drafts.notes()
        short = [
            f"{name} gets {self._checks[name]:,} of {self._checks_due(name):,}"
            for name in sorted(self._unoffered_checks)
            if self._checks[name] < self._checks_due(name)
        ]
        if short:
            self.notes.append(
                f"There are too few check items that people have not seen yet: {', '.join(short)}. Add others with "
                "`add-checks TABLE`: items from `--agreed` serve only those who did not judge them."
            )

    def _spend_round(self) -> None:
        """Give a budget's least certain items one more vote. One that nobody else may take is passed over."""
        size, ranked = next_round(self._workspace, self._protocol)
        enough, unstaffed = self.items + size, self.unstaffed
        for page in chunked((seats for seats in ranked if seats.held < len(self._pool)), self._items_at_once):
            if self.items >= enough:
                break
            with self.step():
                for seats in page:
                    if self.items < enough and (item := items.find_item(self._workspace, self._task, seats.item_id)):
                        self.fill(item, seats.held + 1, self._history(item), overlap=False)
        self.unstaffed = unstaffed

    def _send_to_third_person(self, chosen: Sequence[tuple[str, Sequence[Answers]]]) -> None:
        """Each item's id comes with the answers that this person may be shown."""
        for page in chunked(chosen, self._items_at_once):
            with self.step():
                for item_id, earlier in page:
                    if item := items.find_item(self._workspace, self._task, item_id):
                        self.fill(item, 1, self._history(item), earlier)

    # One item

    def _system(self, item: Item) -> str:
        return self.design.output(item).system if self.design else ""

    def _history(self, item: Item) -> list[Assignment]:
        return assignments.of_item(self._workspace, self._task, item.id)

    def fill(
        self,
        item: Item,
        seats: int,
        history: list[Assignment],
        earlier: Sequence[Answers] = (),
        overlap: bool | None = None,
    ) -> None:
        """Give free seats to people who may take them, until the item has `seats` taken."""
        if is_withdrawn(self._workspace, self._task, item.id):
            return
        held, free = raters.seating(history, self._role, seats)
        partners = list(held)
        for seat in free:
            before = [old for old in history if (old.role, old.seat) == (self._role, seat)]
            barred = {*partners, *item.authors}
            eligible = raters.eligible(self._pool, barred, history, before, mends=self._protocol.returns_invalid)
            if not eligible:
                self.unstaffed += 1
                break
            context = self._context(seat, earlier, [old for old in before if [old.annotator] == eligible])
            view = self._drafts.view(item, context)
            if view is None:
                break
            partners.append(self._chooser.choose(eligible, partners, self._system(item)))
            self._add(item, self._locate(item), partners[-1], self._role, seat, view, overlap)
        if len(partners) > len(held):
            self.items += 1

    def _fill_new(self, item: Item, position: int, seats: int, overlap: bool | None) -> None:
        """As `fill`, for an item that has no history."""
        authors, where, system = item.authors, self._locate(item, position), self._system(item)
        eligible = [name for name in self._pool if name not in authors] if authors else list(self._pool)
        partners: list[str] = []
        for seat in range(seats):
            if not eligible:
                self.unstaffed += 1
                break
            view = self._drafts.view(item, self._context(seat, (), []))
            if view is None:
                break
            name = self._chooser.choose(eligible, partners, system)
            eligible.remove(name)
            partners.append(name)
            self._add(item, where, name, self._role, seat, view, overlap)
        if partners:
            self.items += 1

    def _context(self, seat: int, earlier: Sequence[Answers], own: list[Assignment]) -> Context:
        """`own` is what the seat's next holder has had of this seat before."""
        if own and own[-1].state == AssignmentState.SENT_BACK:
            answers = judgements.current_answers(self._workspace, own[-1].number)
            return self._new_context(self._rng, self._role, seat, [answers], own[-1].reason or "")
        if own and self._protocol.returns_invalid and is_invalid(own[-1]) and not own[-1].void:
            rows = judgements.of_assignment(self._workspace, own[-1].number)
            last = [row for row in rows if row.state == Fault.INVALID][-1]
            entered = json.loads(last.entered or "{}")
            return self._new_context(self._rng, self._role, seat, earlier, last.reason or "", entered=entered)
        if earlier or seat not in self._contexts:
            self._contexts[seat] = self._new_context(self._rng, self._role, seat, earlier)
        return self._contexts[seat]

    def _offer(self, item: Item, name: str, role: Role) -> bool:
        """Show an item to one person, outside its seats."""
        self._write()
        if not may_be_shown(name, item, self._history(item)) or is_withdrawn(self._workspace, self._task, item.id):
            return False
        view = self._drafts.view(item, self._new_context(self._rng, role))
        if view is not None:
            self._add(item, self._locate(item), name, role, 0, view)
        return view is not None

    # Checks

    def _checks_due(self, name: str) -> int:
        share = task_settings(self._workspace, self._task).check_share
        return math.ceil(share * (self.loads[name] - self._checks[name]))

    def _mix_in_checks(self) -> None:
        """Bring each person's work up to its share of items with known answers that they have not seen."""
        newcomers = self.loads.keys() - self._unoffered_checks.keys()
        known = self._usable_checks() if newcomers else []
        for name in sorted(self.loads):
            if name in newcomers and known:
                self._unoffered_checks[name] = iter(self._rng.sample(known, len(known)))
            unoffered, due = self._unoffered_checks.get(name, iter(())), self._checks_due(name)
            while self._checks[name] < due and (item := next(unoffered, None)):
                if self._offer(item, name, Role.CHECK):
                    self._checks[name] += 1

    def _usable_checks(self) -> list[Item]:
        known = check_items(self._workspace, self._task)
        return [item for item, right in known if not self._protocol.is_withdrawn(item.content, right, self._withdrawn)]

    # Writing

    def _locate(self, item: Item, position: int | None = None) -> tuple[int, str]:
        """An item's position in the workspace, and its place in people's order, in eight hex digits.

        Everybody gets the same shuffled order, so that half-done batches give finished items, and checks blend in.
        """
        place = self._places.get(item.id) or text_id(self._title, item.id)[:8]
        return position or items.position_of(self._workspace, self._task, item.id), place

    def _add(
        self,
        item: Item,
        where: tuple[int, str],
        name: str,
        role: Role,
        seat: int,
        view: View,
        overlap: bool | None = None,
    ) -> None:
        position, place = where
        digest = self._prefixes[name] + place + text_id(self._title, name, item.id, dump(view))[:12]
        key = mark_role(digest, role, overlap and seat < self._voting.fixed_votes)
        batch, shown = self.batch or self.begin_batch(), shown_part(view, item.content)
        new = NewAssignment(key, position, self._task, name, batch, int(place, 16), str(role), seat, shown)
        self._unwritten.append(new)
        self.loads[name] += 1

    def begin_batch(self) -> int:
        """Store the batch, with its page and its people, and return its number."""
        workspace, protocol = self._workspace, self._protocol
        self.batch = next_batch_number(workspace, self._task)
        if self.batch == 1:
            register(workspace, protocol)
        version = current_version(workspace, protocol)
        add_batch(workspace, Batch(self._task, self.batch, version, protocol.setup, protocol.config()))
        people.add_annotators(workspace, self._pool)
        return self.batch

    def _write(self) -> None:
        if self._unwritten:
            assignments.add_assignments(self._workspace, self._unwritten)
            self._unwritten.clear()
