"""Building one batch: filling seats, freezing what each person will see, and mixing in check items."""

import json
import math
import random
from collections import Counter
from collections.abc import Sequence

from annotation.protocols import Context, Protocol
from annotation.protocols.base import Answers
from annotation.protocols.roles import mark_role
from corpus_builder.campaign.balance import Balancer
from corpus_builder.campaign.staffing import shares_of
from corpus_builder.language import text_id
from corpus_builder.workspace import Workspace, assignments, judgements
from corpus_builder.workspace.assignments import Assignment
from corpus_builder.workspace.items import Item, check_items, dump
from corpus_builder.workspace.withdrawals import withdrawn_images


class Planner:
    """Adds the assignments of one batch, inside the caller's transaction."""

    def __init__(self, workspace: Workspace, protocol: Protocol, pool: Sequence[str], batch: int, role: str) -> None:
        self._workspace, self._protocol, self._pool, self._batch, self._role = workspace, protocol, pool, batch, role
        self._task = protocol.name
        self._withdrawn = withdrawn_images(workspace)
        self._rng = random.Random(f"{workspace.settings.seed} {self._task} {batch}")
        self._balancer = Balancer(
            shares_of(workspace, self._task, pool),
            assignments.loads(workspace, self._task, role),
            assignments.overlaps(workspace, self._task),
            self._rng,
        )
        self.loads: Counter[str] = Counter()
        self.items = self.checks = self.unstaffed = 0

    def fill(self, item: Item, seats: int, earlier: Sequence[Answers] = ()) -> None:
        """Give each of the item's free seats to somebody who may take it."""
        history = self._history(item)
        held = [old for old in history if old.role == self._role and old.holds_seat]
        free = sorted(set(range(seats)) - {old.seat for old in held})
        partners, added = [old.annotator for old in held], 0
        for seat in free:
            before = [old for old in history if (old.role, old.seat) == (self._role, seat)]
            eligible = self._eligible(item, history, before, partners)
            if not eligible:
                self.unstaffed += 1
                break
            context = self._context(seat, earlier, [old for old in before if [old.annotator] == eligible])
            view = self._protocol.view(item.content, context)
            if view is None:
                break
            partners.append(self._balancer.choose(eligible, partners))
            self._add(item, partners[-1], self._role, seat, dump(view))
            added += 1
        self.items += added > 0

    def give_everyone(self, item: Item) -> None:
        given = [self._offer(item, name, self._role) for name in self._pool]
        self.items += any(given)

    def mix_in_checks(self, share: float) -> None:
        """Add to each person's work a share of items with known answers that they have not seen."""
        known = [item for item, answers in check_items(self._workspace, self._task) if self._answerable(answers)]
        for name, load in sorted(self.loads.items()):
            wanted = math.ceil(share * load)
            for item in self._rng.sample(known, len(known)):
                if wanted and self._offer(item, name, "check"):
                    wanted -= 1
                    self.checks += 1

    def _answerable(self, known: Answers) -> bool:
        return not any(isinstance(answer, str) and answer in self._withdrawn for answer in known.values())

    def _history(self, item: Item) -> list[Assignment]:
        return assignments.of_item(self._workspace, self._task, item.id)

    def _eligible(
        self, item: Item, history: list[Assignment], before: list[Assignment], partners: list[str]
    ) -> list[str]:
        """People who have not met the item. A person who has can only return to the same seat, and so votes once."""
        barred = {*partners, *item.content.get("authors", ())}
        barred.update(
            old.annotator for old in history if old not in before or (old.state == "skipped" and not old.void)
        )
        allowed = [name for name in self._pool if name not in barred]
        if not before:
            return allowed
        last = max(before, key=lambda old: old.batch)
        if last.state in ("sent_back", "recalled") and not last.void and last.annotator in allowed:
            return [last.annotator]
        return [name for name in allowed if all(old.annotator != name for old in before)] or allowed

    def _context(self, seat: int, earlier: Sequence[Answers], own: list[Assignment]) -> Context:
        if not own or own[-1].state != "sent_back":
            return Context(self._rng, self._role, seat, earlier, withdrawn=self._withdrawn)
        rows = judgements.of_assignment(self._workspace, own[-1].assignment_id)
        answers = {row.question: json.loads(row.answer) for row in rows if row.state == "current"}
        return Context(self._rng, self._role, seat, [answers], own[-1].reason or "", self._withdrawn)

    def _offer(self, item: Item, name: str, role: str) -> bool:
        """Show an item to one person outside its seats, unless they wrote it or have met it."""
        met = {old.annotator for old in self._history(item) if old.state != "recalled" and not old.void}
        if name in met or name in item.content.get("authors", ()):
            return False
        view = self._protocol.view(item.content, Context(self._rng, role, withdrawn=self._withdrawn))
        if view is not None:
            self._add(item, name, role, 0, dump(view))
        return view is not None

    def _add(self, item: Item, name: str, role: str, seat: int, view: str) -> None:
        # Ids sort by person and batch, which keeps an import's writes close together, then in one shuffled order for
        # everybody: half-done batches thus give finished items, and checks blend in.
        batch = f"{self._task} {self._batch}"
        digest = text_id(batch, name)[:4] + text_id(batch, item.id)[:8] + text_id(batch, name, item.id, view)[:12]
        who = (mark_role(digest, role), self._task, item.id, name, self._batch, role, seat)
        assignments.add_assignment(self._workspace, Assignment(*who, "open", None, None, view))
        self.loads[name] += 1
