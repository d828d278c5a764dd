"""The changes in mid-campaign that bear on a task's figures, as `status`, the report and the card state them."""

from annotation.wording import count
from corpus_builder.campaign.tasks import task_changes
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.corrections import count_corrections
from corpus_builder.workspace.erasure import count_erased
from corpus_builder.workspace.votes import count_own_rulings, displaced_adjudications
from corpus_builder.workspace.withdrawn_items import count_withdrawn


def disclosed_changes(workspace: Workspace, task: str) -> list[str]:
    """A sentence for each kind of change. None names a person or gives the manager's reason, since a card is public."""
    found = task_changes(workspace, task)
    if (withdrawn := count_withdrawn(workspace, task)).items:
        found.append(
            f"Items that the manager withdrew after they were handed out: {withdrawn.items:,}, of which "
            f"{withdrawn.voted:,} had votes. Their votes still enter the agreement figures."
        )
    if ruled := count_own_rulings(workspace, task):
        found.append(f"Adjudicated items that the manager settled by a ruling, having seen the votes: {ruled:,}.")
    if displaced := displaced_adjudications(workspace, task):
        found.append(
            f"Adjudications that no longer count, since changed votes now settle their items: {len(displaced):,}. "
            "They stay among the judgements, and their items are not marked as adjudicated."
        )
    corrections = count_corrections(workspace, task)
    if corrections.kept_votes:
        found.append(
            "Votes that were given before the manager corrected what their item shows, and that still count: "
            f"{corrections.kept_votes:,} (items: {corrections.kept_items:,})."
        )
    if corrections.asked_again:
        found.append(
            f"Items that the manager corrected after they had votes, and had judged again: {corrections.asked_again:,}."
        )
    if erased := count_erased(workspace, task):
        found.append(f"The work of {count(erased, 'person', 'people')} was erased.")
    return found
