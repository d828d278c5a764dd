"""The next step to suggest. `where` is the flag that names the workspace, and a word in capitals is the user's to fill.

A suggested command does what is said of it and no more: one that fills vacant seats never takes up new items.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from annotation.errors import InputError
from annotation.files.paths import quoted
from annotation.protocols.declared import lacks_kinds
from annotation.protocols.declaring import choice_changes
from annotation.protocols.roles import Role
from corpus_builder.campaign.items import has_new_items, task_with_new_items
from corpus_builder.campaign.outcomes import Verified, verified_items
from corpus_builder.campaign.raters import choose_pool, fillable_seats
from corpus_builder.campaign.reconciling import tallies
from corpus_builder.campaign.status import Status
from corpus_builder.campaign.studies import crowd_of
from corpus_builder.campaign.tasks import (
    configured_protocol,
    declared_tasks,
    load_protocol,
    rater_change,
    raters_of,
    started_tasks,
    task_settings,
)
from corpus_builder.campaign.verifying import Piece
from corpus_builder.records import DecisionStatus, WorkOutcome
from corpus_builder.workspace import Workspace, items
from corpus_builder.workspace.controls import item_limit, last_output, paused_tasks
from corpus_builder.workspace.served import served_tasks
from corpus_builder.workspace.studio_projects import last_server
from corpus_builder.workspace.workloads import workloads

_SEATS_TRIED = 200  # in search of one that the team can fill


def first_step(where: str) -> str:
    return f"corpus-builder crawl SOURCE {where}, or add-items, add-candidates, add-pairs or add-images"


def advice(workspace: Workspace, state: Status, where: str) -> str:
    """What moves the whole campaign on."""
    for task in state.tasks:
        protocol = load_protocol(workspace, task.task)
        if lacks_kinds(protocol) or (not protocol.installed and task.items[DecisionStatus.INCOMPLETE]):
            return f"install the package that {task.task} needs, then corpus-builder status {where}"
    if step := _new_choices_step(workspace, where) or refill_step(workspace, where):
        return step
    for task in state.tasks:
        if task.items["flagged"]:
            return f"corpus-builder flagged {where} --task {task.task} (lists the answers that break the rules)"
    for task in state.tasks:
        if task.paused:
            return _resume_step(task.task, where)
    if owing := [task.task for task in state.tasks if any(person.open for person in task.annotators)]:
        return answers_step(workspace, owing[0], where)
    if state.funnel.sentences.get("pending") or state.funnel.sentences.get("retry"):
        return f"corpus-builder crawl {where}"
    finish = f"agreement report {where}, then corpus-builder release {where} --output DIR"
    outcomes = {name for task in state.tasks for name in task.outcomes}
    verified = _verified(workspace)
    awaited = _awaited(verified)
    step = _verify_step(workspace, awaited, where)
    if not step and (name := task_with_new_items(workspace, but=_given_all(verified))):
        step = new_items_step(workspace, name, where)
    if step := step or _adjudication_step(workspace, awaited, where):
        has_rows = not outcomes.isdisjoint([DecisionStatus.KEPT, WorkOutcome.ACCEPTED, WorkOutcome.UNCHECKED])
        return f"{step}. To stop here: {finish}" if state.tasks and (has_rows or not awaited) else step
    if state.tasks:
        return finish
    if state.item_sets:
        return f"declare a task under [tasks.NAME] in corpus.toml, then corpus-builder preview {where} --task NAME"
    return first_step(where)


def verifying_step(workspace: Workspace, where: str) -> str | None:
    """What gets a verdict for the work that a release would withhold for want of one, if there is such work."""
    awaited = _awaited(_verified(workspace))
    return _verify_step(workspace, awaited, where) or _adjudication_step(workspace, awaited, where)


def _verified(workspace: Workspace) -> list[Verified]:
    return [each for task in started_tasks(workspace) for each in verified_items(workspace, task)]


def _awaited(verified: Sequence[Verified]) -> list[Piece]:
    """One of each kind of the pieces of work that await a verdict."""
    pieces = (piece for each in verified if each.outcome is not WorkOutcome.REJECTED for piece in each.pieces)
    return [piece for piece in pieces if piece.outcome is WorkOutcome.UNVERIFIED]


def _given_all(verified: Sequence[Verified]) -> set[str]:
    """The verifying tasks that have taken up all the work, which spares building each of their items to see that."""
    pieces = [piece for each in verified for piece in each.pieces]
    return {piece.verifier for piece in pieces} - {piece.verifier for piece in pieces if not piece.is_handed_out}


def _verify_step(workspace: Workspace, awaited: Sequence[Piece], where: str) -> str | None:
    """What brings in the verifiers' votes."""
    for verifier in sorted({piece.verifier for piece in awaited if not piece.is_handed_out}):
        sample = task_settings(workspace, verifier).sample
        if sample and sample <= items.count_items(workspace, verifier, Role.VOTE):
            command = export_command(workspace, verifier, where)
            return f"raise tasks.{verifier}.sample in corpus.toml, to make room for the mended work, then {command}"
        if has_new_items(workspace, load_protocol(workspace, verifier)):
            return new_items_step(workspace, verifier, where)
    verifiers = sorted({piece.verifier for piece in awaited if piece.is_handed_out})
    for verifier in verifiers:
        if verifier in paused_tasks(workspace):
            return _resume_step(verifier, where)
        if any(load.open for load in workloads(workspace, verifier)):
            return answers_step(workspace, verifier, where)
    return refill_step(workspace, where) if verifiers else None


def _adjudication_step(workspace: Workspace, awaited: Sequence[Piece], where: str) -> str | None:
    for verifier in sorted({piece.verifier for piece in awaited if piece.is_handed_out}):
        if any(tally.status is DecisionStatus.DISPUTED for tally in tallies(workspace, verifier)):
            command = export_command(workspace, verifier, where, "--adjudicate --annotators NAME")
            return f"{command} (has another person settle the verdicts on which the verifiers differ)"
    return None


def export_command(workspace: Workspace, task: str, where: str, flags: str = "") -> str:
    """An export by the route that work last took. If it has taken none, the workspace's own server comes first."""
    command = f"corpus-builder export-labelstudio {where} --task {task} {flags}".rstrip()
    if folder := last_output(workspace):
        return f"{command} --output {quoted(folder)}"
    if workspace.settings.studio.url or last_server(workspace) or (workspace.root / "studio").is_dir():
        return command
    return f"start corpus-builder studio {where}, and in another terminal {command}"


def handing_out_step(workspace: Workspace, task: str, where: str) -> str:
    """What follows adding or previewing items, which the task may all have taken up before."""
    if task in started_tasks(workspace) and not has_new_items(workspace, load_protocol(workspace, task)):
        return f"corpus-builder status {where} (no new item waits for {task})"
    return new_items_step(workspace, task, where)


def new_items_step(workspace: Workspace, task: str, where: str) -> str:
    """The export that hands out items for the first time."""
    if task in paused_tasks(workspace):
        return _resume_step(task, where)
    has_team = crowd_of(workspace, task) or len(choose_pool(workspace, task, None)[0]) >= raters_of(workspace, task)
    team, limit = "" if has_team else "--annotators A,B,...", item_limit(workspace, task)
    if limit is None:
        return (
            f"{export_command(workspace, task, where, team)} (hands out all items that wait; --limit N makes a pilot)"
        )
    if limit > items.count_items(workspace, task, Role.VOTE):
        return f"{export_command(workspace, task, where, team)} (hands out items up to the limit of {limit:,})"
    command = export_command(workspace, task, where, f"--more N {team}")
    return f"{command} (hands out N items beyond the limit of {limit:,}; --no-limit in its place hands out all)"


def refill_step(workspace: Workspace, where: str) -> str | None:
    """What fills vacant seats, if any task has some."""
    for task in started_tasks(workspace):
        waiting = list(islice(items.waiting_items(workspace, task), _SEATS_TRIED))
        protocol = load_protocol(workspace, task)
        if not waiting or not protocol.installed:
            continue
        if task in paused_tasks(workspace):
            return _resume_step(task, where)
        if crowd_of(workspace, task):
            return f"let participants join {task}; corpus-builder studio {where} --links (prints the study link)"
        limit, taken = item_limit(workspace, task), items.count_items(workspace, task, Role.VOTE)
        is_held_back = limit is not None and limit < taken and rater_change(workspace, task)
        size = f"--limit {taken}" if is_held_back else "--refill"
        team = choose_pool(workspace, task, None)[0]
        if any(fillable_seats(workspace, protocol, each.item, Role.VOTE, each.wanted, team)[0] for each in waiting):
            return f"{export_command(workspace, task, where, size)} (fills the vacant seats, and takes no new item)"
        command = export_command(workspace, task, where, f"{size} --annotators NAME")
        return f"{command} (gives the vacant seats to a new person, since the team has met those items)"
    return None


def answers_step(workspace: Workspace, task: str, where: str) -> str:
    """How the answers to open work come in."""
    if last_output(workspace):
        return f"corpus-builder import-labelstudio {where} FILE..., once people have answered"
    if task in served_tasks(workspace):
        return f"keep corpus-builder studio {where} running, while people answer"
    return f"corpus-builder import-labelstudio {where}, once people have answered"


def _resume_step(task: str, where: str) -> str:
    return f"corpus-builder pause {where} --task {task} --undo (lets the work go on)"


def _new_choices_step(workspace: Workspace, where: str) -> str | None:
    running = set(started_tasks(workspace)) - paused_tasks(workspace)
    for task in filter(running.__contains__, declared_tasks(workspace)):
        with suppress(InputError):  # an export will name the mistake
            if choice_changes(load_protocol(workspace, task), configured_protocol(workspace, task)):
                command = export_command(workspace, task, where, "--refill")
                return f"{command} (brings in the choices that you have changed in corpus.toml)"
    return None
