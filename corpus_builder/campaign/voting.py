"""The setting `votes` in a workspace: checking it, drawing the overlap, and saying what was saved."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from annotation.errors import InputError, suggest
from annotation.protocols import Protocol
from annotation.protocols.roles import Role
from annotation.protocols.voting import ROUNDS, VoteRule, Voting
from annotation.wording import count, inflect
from corpus_builder.campaign.tasks import raters_of, task_settings
from corpus_builder.workspace import Workspace, items
from corpus_builder.workspace import voting as stored
from corpus_builder.workspace.items import draw


@dataclass(frozen=True)
class VotesSaved:
    """What a rule has saved on the items that have all the votes which it wants."""

    rule: str
    overlap: int  # items
    overlap_votes: int  # on each of them
    finished: int  # items
    votes: int
    saved: int  # against `raters` votes on each
    by_model: int  # items that rest on one person and the model


def voting_of(workspace: Workspace, task: str) -> Voting:
    own = task_settings(workspace, task)
    return Voting(VoteRule(own.votes), raters_of(workspace, task), own.overlap, own.budget, own.model)


def check_voting(workspace: Workspace, protocol: Protocol) -> None:
    """Refuse a rule that does not fit the task, or lacks its model."""
    task, voting = protocol.name, voting_of(workspace, protocol.name)
    if cause := voting.misfit(protocol):
        fitting = [rule for rule in VoteRule if not Voting(rule, voting.raters, None, voting.budget).misfit(protocol)]
        fix = f"Choose from: {', '.join(fitting)}."
        raise InputError(f'tasks.{task}.votes cannot be "{voting.rule}", since {cause}', fix=fix)
    if voting.rule is VoteRule.MODEL_CONFIRMS or (voting.rule is VoteRule.BUDGET and voting.model):
        models = stored.models_of(workspace, task)
        if voting.model not in models:
            cause = f"has no predictions of {voting.model!r}" if voting.model else "names no model"
            adding = f"Add some with `corpus-builder add-predictions TABLE --task {task} --model NAME`."
            fix = f"Set model under [tasks.{task}]. {suggest(voting.model or '', models) if models else adding}"
            raise InputError(f'the task {task} has votes = "{voting.rule}", and {cause}', fix=fix)


def draw_overlap(workspace: Workspace, task: str, new: Sequence[str]) -> set[str]:
    """Of the ids of items that are about to be taken up, those that get a fixed number of votes whatever these say."""
    earlier = stored.rule_counts(workspace, task)
    items_before, drawn_before = sum(row.items for row in earlier), sum(row.overlap for row in earlier)
    size = voting_of(workspace, task).overlap_among(len(new), items_before, drawn_before)
    return set(heapq.nsmallest(size, new, key=lambda item_id: draw(workspace, f"overlap {task}", item_id)))


def votes_saved(workspace: Workspace, task: str) -> VotesSaved | None:
    """None unless some item was taken up under a rule that saves votes. The decisions must be reconciled."""
    counts = stored.rule_counts(workspace, task)
    if not counts:
        return None
    voting, done = voting_of(workspace, task), stored.savings(workspace, task)
    overlap, saved = sum(row.overlap for row in counts), done.items * voting.raters - done.votes
    return VotesSaved(voting.rule.value, overlap, voting.fixed_votes, done.items, done.votes, saved, done.by_model)


def describe(workspace: Workspace, task: str) -> str | None:
    """The rule, the overlap, the saving and any model's part, for a methods paragraph."""
    saved = votes_saved(workspace, task)
    if saved is None:
        return None
    voting, counts = voting_of(workspace, task), stored.rule_counts(workspace, task)
    ruled = sum(row.items for row in counts)
    helped = f" and the predictions of the model {voting.model}" if voting.model else ""
    are = inflect(saved.by_model, "is", "are")
    sentences = [
        {
            VoteRule.ALL: f"Every item is to get {count(voting.raters, 'vote')}.",
            VoteRule.UNTIL_DECIDED: f"An item got up to {voting.raters} votes, until no more could change its label.",
            VoteRule.ONE: "An item got one vote.",
            VoteRule.BUDGET: f"A budget of {voting.budget:.0%} of {voting.raters} votes an item was spent in up to "
            f"{ROUNDS} rounds on the least certain items, and each label is the likeliest given the votes{helped}.",
            VoteRule.MODEL_CONFIRMS: f"A first vote that agreed with the model {voting.model} stood alone, and "
            f"otherwise more people were asked. The {count(saved.by_model, 'item that rests', 'items that rest')} "
            f"on the model {are} marked, and {are} not put in dev or test.",
        }[voting.rule],
        f'The rule is votes = "{voting.rule}". A random overlap of {saved.overlap:,} of {count(ruled, "item")}, '
        f"drawn before any vote was seen, got {count(saved.overlap_votes, 'vote')} each whatever they said.",
    ]
    if full := items.count_items(workspace, task, Role.VOTE) - ruled:
        earlier = f'{count(full, "item that was", "items that were")} handed out under votes = "all"'
        sentences.append(f"{earlier} {inflect(full, 'is', 'are')} added to the overlap.")
    sentences += [
        f'{count(row.items, "item was", "items were")} first handed out under votes = "{row.rule}".'
        for row in counts
        if row.rule != voting.rule
    ]
    if saved.finished:
        total = saved.finished * voting.raters
        finished = count(saved.finished, "finished item")
        sentences.append(f"The {finished} took {count(saved.votes, 'vote')} in place of {total:,}.")
    return " ".join(sentences)
