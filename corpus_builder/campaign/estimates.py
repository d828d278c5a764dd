"""What rests on all of a task's votes: the labels of Dawid-Skene and of a budget, and the budget's next round.

The numerical libraries are imported only once a task needs them.
"""

from collections import defaultdict
from typing import TYPE_CHECKING

from annotation.kinds.settling import Settled
from annotation.protocols import Protocol
from annotation.protocols.declared import lacks_kinds
from annotation.protocols.voting import VoteRule, Voting
from corpus_builder.campaign.votes import vote_pages
from corpus_builder.campaign.voting import voting_of
from corpus_builder.workspace import Workspace
from corpus_builder.workspace import voting as stored

if TYPE_CHECKING:
    from annotation.agreement.reading.judgements import Judgements

_STRAGGLERS = 10  # a round begins when no more than one in so many of a round's votes is still owed


def needs_estimates(protocol: Protocol, voting: Voting) -> bool:
    """Whether a vote can move the labels of other items than its own."""
    if lacks_kinds(protocol):
        return False
    return voting.rule is VoteRule.BUDGET or any(question.consensus == "dawid-skene" for question in protocol.questions)


def estimated_labels(workspace: Workspace, task: str) -> dict[str, dict[str, Settled]]:
    """By item and question."""
    from annotation.agreement.estimates import estimate

    found: defaultdict[str, dict[str, Settled]] = defaultdict(dict)
    for part in _judgements(workspace, task):
        for item, settled in estimate(part, part.asked.consensus).items():
            found[item][part.name] = settled
    return dict(found)


def next_round(workspace: Workspace, protocol: Protocol) -> tuple[int, list[stored.Seats]]:
    """How many items get one more vote out of a budget now, and those that may, the least certain first."""
    task, voting = protocol.name, voting_of(workspace, protocol.name)
    if voting.rule is not VoteRule.BUDGET:
        return 0, []
    import numpy as np

    from annotation.agreement.stats.posterior import least_certain_first

    seats = stored.ruled_seats(workspace, task)
    overlap = sum(row.overlap for row in stored.rule_counts(workspace, task))
    size = voting.round_size(len(seats), overlap, sum(max(each.wanted, each.held) for each in seats))
    owed = stored.owed_votes(workspace, task)
    if not size or len(owed) > size // _STRAGGLERS:
        return 0, []
    certainty, waiting = _certainties(workspace, task), set(owed)
    open_ = [
        each
        for each in seats
        if each.item_id in certainty and each.wanted <= each.held < voting.most_votes and each.item_id not in waiting
    ]
    order = least_certain_first(np.array([certainty[each.item_id] for each in open_]), workspace.settings.seed)
    return size, [open_[index] for index in order.tolist()]


def _certainties(workspace: Workspace, task: str) -> dict[str, float]:
    """For each item of a budget that has a vote, how certain its least certain label is."""
    from annotation.agreement.estimates import weigh

    found: dict[str, float] = {}
    for part in _judgements(workspace, task):
        if (weighed := weigh(part)) is None:
            continue
        for item, certainty, is_weighed in zip(part.ratings.items, weighed.certainty, weighed.items, strict=True):
            if is_weighed:
                found[item] = min(float(certainty), found.get(item, 1))
    return found


def _judgements(workspace: Workspace, task: str) -> list["Judgements"]:
    from annotation.agreement.reading.inputs import collect_checked, questions_of
    from annotation.agreement.reading.judgements import Judgements

    parts = questions_of(collect_checked(vote_pages(workspace, task)), {})
    return [part for part in parts if isinstance(part, Judgements)]
