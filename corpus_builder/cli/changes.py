"""Commands that change a running campaign. Each prints the figures that it has moved, or would move."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from annotation.errors import InputError
from annotation.wording import count, some
from corpus_builder.cli.campaign import TaskOption, export_next
from corpus_builder.cli.common import HERE, WorkspaceOption, new_app, next_step, quoted, say

if TYPE_CHECKING:
    from corpus_builder.campaign.erasing import ErasedWork
    from corpus_builder.campaign.forecasts import Forecast
    from corpus_builder.studio.erasing import Erasure
    from corpus_builder.workspace import Workspace

app = new_app()

UndoOption = Annotated[bool, typer.Option("--undo", help="Take this step back.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what this would change, and change nothing.")]
AnswerOption = Annotated[
    list[str] | None, typer.Option(metavar="QUESTION=ANSWER", help="Your answer. Repeat it for several questions.")
]
LikeOption = Annotated[str | None, typer.Option(metavar="NAME", help="Take this person's answers for yours.")]
_Result = TypeVar("_Result")


def _do(
    opened: "Workspace",
    action: Callable[["Workspace"], _Result],
    dry_run: bool,
    forecast: Callable[["Workspace"], "Forecast"] | None = None,
) -> _Result:
    """Carry out an action, and print its effect. A dry run ends the command here. A large action has a `forecast`."""
    from corpus_builder.campaign.effects import carry_out, rehearse

    if dry_run:
        _show((forecast(opened) if forecast else rehearse(opened, action)).lines())
        say("Only the workspace's format was changed." if opened.was_migrated else "Nothing was changed.")
        next_step("run the same command without --dry-run")
        raise typer.Exit
    effect = carry_out(opened, action, in_steps=bool(forecast))
    _show(effect.lines())
    return effect.result


def _show(changes: list[str]) -> None:
    for line in changes or ["No figure changes."]:
        say(f"  {line}")


def stated_answers(given: list[str] | None) -> dict[str, str]:
    pairs = [each.partition("=") for each in given or ()]
    if not all(question and equals for question, equals, _ in pairs):
        raise InputError("--answer needs a question and an answer", fix="Write it as --answer topic=sport.")
    return {question.strip(): answer.strip() for question, _, answer in pairs}


def worded_answers(answers: Mapping[str, Any]) -> str:
    from corpus_builder.campaign.votes import answer_text

    return ", ".join(f"{name} = {'open' if one is None else answer_text(one)}" for name, one in answers.items())


@app.command()
def void(
    workspace: WorkspaceOption = HERE,
    task: Annotated[str | None, typer.Option(help="Only in this task.")] = None,
    batch: Annotated[int | None, typer.Option(help="The batch's number.")] = None,
    annotator: Annotated[str | None, typer.Option(help="The person's name. They get no more work.")] = None,
    reason: Annotated[str, typer.Option(help="Why; it stays in the history.")] = "",
    undo: UndoOption = False,
    dry_run: DryRun = False,
) -> None:
    """Stop counting a batch or an annotator, and free their items."""
    from corpus_builder.campaign import interventions
    from corpus_builder.campaign.forecasts import forecast_void
    from corpus_builder.workspace import Workspace
    from corpus_builder.workspace.voids import count_redone, voids
    from corpus_builder.workspace.withdrawals import withdrawn_images

    with Workspace(workspace) as opened:
        withdrawn, redone_before = withdrawn_images(opened), count_redone(opened)
        asked: dict[str, Any] = {"reason": reason, "task": task, "batch": batch, "annotator": annotator, "undo": undo}
        changed = _do(opened, partial(interventions.void, **asked), dry_run, partial(forecast_void, **asked))
        if undo:
            say(f"{count(changed, 'assignment counts', 'assignments count')} again.")
        else:
            say(f"{count(changed, 'assignment is', 'assignments are')} void; the answers stay in the history.")
        if annotator and not undo:
            say(f"{annotator} gets no more work{f' in {task}' if task else ''}, unless you `admit` them.")
        if undo and (redone := count_redone(opened) - redone_before) > 0:
            say(f"Assignments that stay excluded and disclosed, since others have redone them: {redone:,}.")
        if lifted := withdrawn - withdrawn_images(opened):
            say(f"Their flags are lifted. Pictures in use again: {len(lifted):,}; `table flags` lists them.")
        for other in voids(opened).values():
            if undo and other.standing and other.can_be_undone:
                scope = ", ".join(f"{name} {value}" for name, value in other.scope._asdict().items() if value)
                say(f"  Still void: {scope} ({other.reason})")
        export_next(opened, workspace)


@app.command("hand-over")
def hand_over(
    annotator: Annotated[str, typer.Argument(help="The person who leaves. Import their last answers first.")],
    workspace: WorkspaceOption = HERE,
    undo: UndoOption = False,
    dry_run: DryRun = False,
) -> None:
    """Free a leaver's open work for others. Their answers still count."""
    from corpus_builder.campaign import interventions
    from corpus_builder.campaign.forecasts import forecast_hand_over
    from corpus_builder.campaign.raters import known_annotator
    from corpus_builder.campaign.tasks import started_tasks
    from corpus_builder.workspace import Workspace, people

    with Workspace(workspace) as opened:
        name = known_annotator(opened, annotator)
        action = partial(interventions.hand_over, annotator=name, undo=undo)
        freed = _do(opened, action, dry_run, partial(forecast_hand_over, annotator=name, undo=undo))
        if not undo:
            say(f"{name} has left, with {count(freed, 'task')} open.")
        elif barred := [task for task in started_tasks(opened) if people.annotators(opened, task)[name]]:
            say(f"{name} is back, but was voided, and gets no work in {', '.join(barred)} unless you `admit` them.")
        else:
            say(f"{name} can be given work again.")
        export_next(opened, workspace)


@app.command()
def admit(
    annotator: Annotated[str, typer.Argument(help="The person's name.")],
    workspace: WorkspaceOption = HERE,
    task: TaskOption = None,
    dry_run: DryRun = False,
) -> None:
    """Add a person to a task, or let one who was voided work again."""
    from corpus_builder.campaign import interventions
    from corpus_builder.campaign.raters import team_member
    from corpus_builder.campaign.tasks import meant_task
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened:
        if member := team_member(opened, meant_task(opened, task), annotator):
            say(f"{member} is on the team already. Capitals do not tell names apart.")
        name = _do(opened, partial(interventions.admit, annotator=annotator, task=task), dry_run)
        say(f"{name} gets a share of the work that is handed out from now on.")
        export_next(opened, workspace)


@app.command()
def withdraw(
    names: Annotated[
        list[str], typer.Argument(metavar="SHA256|ID...", help="A picture's SHA-256, or its start; or items' ids.")
    ],
    workspace: WorkspaceOption = HERE,
    item: Annotated[bool, typer.Option("--item", help="These are the ids of items.")] = False,
    set: Annotated[str | None, typer.Option(help="With --item: their set, if several have these ids.")] = None,
    reason: Annotated[str, typer.Option(help="Why.")] = "withdrawn",
    undo: UndoOption = False,
    dry_run: DryRun = False,
) -> None:
    """Keep items or pictures out of tasks and releases, or lift a flag."""
    from corpus_builder.campaign.interventions import withdraw_image, withdraw_items
    from corpus_builder.workspace import Workspace

    def withdraw_images(opened: Workspace) -> list[str]:
        return [withdraw_image(opened, name, reason=reason, undo=undo) for name in names]

    if set and not item:
        raise InputError("--set tells where items are", fix="Add --item.")
    with Workspace(workspace) as opened:
        if item:
            changed = _do(opened, partial(withdraw_items, ids=names, set=set, reason=reason, undo=undo), dry_run)
            say(f"Items {'that you no longer withdraw' if undo else 'newly withdrawn'}: {changed:,}.")
        else:
            for sha256 in _do(opened, withdraw_images, dry_run):
                say(f"{sha256} is {'in use again' if undo else 'withdrawn'}.")
        export_next(opened, workspace)


@app.command()
def rule(
    item: Annotated[str, typer.Argument(help="The id of a disputed item.")],
    workspace: WorkspaceOption = HERE,
    task: TaskOption = None,
    answer: AnswerOption = None,
    like: LikeOption = None,
    undo: UndoOption = False,
    dry_run: DryRun = False,
) -> None:
    """Settle a disputed item yourself. The report and the card say so."""
    from corpus_builder.campaign import rulings
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened:
        action = partial(rulings.rule, item_id=item, answers=stated_answers(answer), like=like, task=task, undo=undo)
        say(f"{item}: {worded_answers(_do(opened, action, dry_run))}")
    next_step(f"corpus-builder status -w {quoted(workspace)}")


@app.command()
def pause(
    workspace: WorkspaceOption = HERE,
    task: Annotated[str | None, typer.Option(help="Only this task. Default: all.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let the work go on.")] = False,
) -> None:
    """Stop the work for now, and tell people so."""
    from corpus_builder.campaign import interventions
    from corpus_builder.workspace import Workspace

    where = f"-w {quoted(workspace)}"
    with Workspace(workspace) as opened:
        changed = interventions.pause(opened, task=task, undo=undo)
    if not changed:
        say(f"Nothing was {'paused' if undo else 'running'}{f' of {task}' if task else ''}.")
    elif undo:
        say(f"Going on: {', '.join(changed)}.")
    else:
        say(f"Paused: {', '.join(changed)}. Nothing is handed out, and the workspace's own server tells people so.")
        say("Those who work from files or on another Label Studio can go on: tell them yourself.")
        return next_step(
            f"corpus-builder pause {where}{f' --task {task}' if task else ''} --undo (lets the work go on)"
        )
    return next_step(f"corpus-builder status {where}")


@app.command()
def erase(
    annotator: Annotated[str, typer.Argument(help="The person's name, or a participant's Prolific id.")],
    workspace: WorkspaceOption = HERE,
    yes: Annotated[bool, typer.Option("--yes", help="Do it. Without this, say what would be erased.")] = False,
) -> None:
    """Remove a person's name, ids, answers and times for good."""
    from corpus_builder.campaign.effects import rehearse
    from corpus_builder.campaign.erasing import erase_work
    from corpus_builder.studio import erasing
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened:
        if not yes:
            found = erasing.copies_of(opened, annotator)
            effect = rehearse(opened, partial(erase_work, names=found.names))
            say(f"This would erase {', '.join(found.names)}. {_erased(effect.result)}")
            _show(effect.lines())
            _show_copies(found, workspace)
            say("Nothing was erased yet. It cannot be undone, and `table payments` will no longer list them.")
            next_step("pay them, and then run the same command with --yes")
            raise typer.Exit(InputError.exit_code)
        found = erasing.erase(opened, annotator)
        if found.names:
            say(f"Erased: {', '.join(found.names)}. {_erased(found)}")
            _show_copies(found, workspace)
        else:
            say("The erasure that was cut short is finished.")
        export_next(opened, workspace)


def _erased(work: "ErasedWork | Erasure") -> str:
    told = f"Their answers: {work.answers:,}."
    if work.built_items:
        told += f" Items made of their texts, with others' answers about those: {work.built_items:,}."
    if work.rulings:
        told += f" Your own rulings go too, since they may repeat such an answer: on {some(work.rulings)}."
    return told


def _show_copies(found: "Erasure", workspace: Path) -> None:
    renewals = [
        f"corpus-builder backup -w {quoted(workspace)} --output {quoted(one)} --replace" for one in found.backups
    ]
    places = {
        "Backups that still hold them; renew each once they are erased": renewals,
        "Releases that still hold their answers; release again, also wherever you published them": found.releases,
        "Their pseudonym in the releases made so far": found.pseudonyms,
        "Their projects on Label Studio, for you to delete": found.projects,
        "Other files and folders that still name or quote them": found.files,
    }
    for heading, listed in places.items():
        if listed:
            say("\n  ".join([f"{heading}:", *listed]))
    say("The workspace knows nothing of copies that you made yourself, such as exports and tables, or before 0.3.0.")
