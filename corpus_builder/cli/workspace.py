"""Commands that make a workspace and look into it."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotation.wording import count, inflect
from corpus_builder.cli.common import (
    HERE,
    MOST,
    JsonOption,
    WorkspaceOption,
    new_app,
    next_step,
    quoted,
    say,
    say_json,
    say_table,
)
from corpus_builder.cli.quality import show_invalid

if TYPE_CHECKING:
    from corpus_builder.campaign.status import Projection, Status, TaskStatus

app = new_app()

_MOST_LISTED = 10
_OUTCOMES = {"no_sample": "agreed on none", "flagged": "with flagged answers"}


@app.command()
def init(
    workspace: WorkspaceOption = HERE,
    language: Annotated[str | None, typer.Option(help="The text's ISO 639 code, such as en, pl or de.")] = None,
    template: Annotated[
        str | None,
        typer.Option(
            help="Declare a usual task, with guidelines and sample items: rate-caption, compare-captions, tag-picture, "
            "compare-generators, rank-generators, best-worst-captions, rate-systems, mark-words, draw-boxes, "
            "write-caption, verified-caption, mend-text or classify-text."
        ),
    ] = None,
    all_settings: Annotated[
        bool, typer.Option("--all-settings", help="Also write out the other settings, each with its description.")
    ] = False,
) -> None:
    """Make a workspace, to edit its settings before the work begins."""
    from corpus_builder.campaign.advice import first_step
    from corpus_builder.settings.file import spell_out_settings
    from corpus_builder.workspace.folder import SETTINGS_FILE, started

    with started(workspace) as opened:
        if language:
            opened.configure({"language": language.lower()})
        advice = first_step(f"-w {quoted(workspace)}")
        if template:
            from corpus_builder.demo.templates import apply_template
            from corpus_builder.demo.templates import template as find_template

            samples = workspace / apply_template(opened, template).relative_to(opened.root)
            items = opened.settings.tasks[template].items or "items"
            say(f"The task {template} is declared. Edit its guidelines in {workspace / 'guidelines' / template}.md.")
            if (opened.settings.page_language or opened.settings.language) != "en":
                say("Its prompts, choices, guidelines and sample items are in English: reword them as you need.")
            advice = f"corpus-builder add-items {quoted(samples)} -w {quoted(workspace)}"
            if items != "items":
                advice += f" --set {items}"
            if "system" in find_template(template).columns:
                advice += " --system system"
            advice += (
                "\nThat adds sample items. Your own table needs the same headings; --replace puts it in their place."
            )
        if all_settings:
            spell_out_settings(opened.root / SETTINGS_FILE)
        say(f"The settings are in {workspace / 'corpus.toml'}.")
    next_step(advice)


@app.command()
def status(
    workspace: WorkspaceOption = HERE,
    target: Annotated[
        int | None, typer.Option(min=1, max=MOST, help="Project what this many kept items would take.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the funnel, and each annotator's progress."""
    from corpus_builder.campaign import status as library
    from corpus_builder.campaign.advice import advice
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened:
        state = library.status(opened, target=target)
        step = advice(opened, state, f"-w {quoted(workspace)}")
    if as_json:
        say_json(asdict(state))
    else:
        show_status(state)
    next_step(step, as_json=as_json)


def show_status(state: "Status") -> None:
    from corpus_builder.cli.crawl import say_funnel

    if state.funnel.lines or not (state.pairs or state.image_stages or state.item_sets):
        say_funnel(state.funnel)
    if state.pairs:
        say(f"Added pairs: {state.pairs:,}")
    for name, counts in state.item_sets.items():
        say(f"The set {name}: " + ", ".join(f"{number:,} {status}" for status, number in counts.items()))
    if state.image_stages:
        say("Added images, by the last stage finished (`table images` has each one):")
        say_table(None, state.image_stages.items())
    if state.withdrawn_images:
        say(f"Withdrawn images: {state.withdrawn_images:,}")
    for task in state.tasks:
        _show_task(task)
    for note in state.notes:
        say(note)
    if state.projection:
        _show_projection(state.projection)


def _show_task(task: "TaskStatus") -> None:
    from corpus_builder.campaign.outcomes import CAPTIONS

    def number(value: float | None, form: str) -> str | None:
        return None if value is None else format(value, form)

    sizes = f"{count(sum(task.items.values()), 'item')}, {count(task.raters, 'rater')}"
    say(f"\n{task.task}: {sizes} each, batches: {task.batches}")
    outcomes = [f"{items:,} {(CAPTIONS | _OUTCOMES).get(name, name)}" for name, items in task.outcomes.items()]
    say("  " + ", ".join(outcomes) + (f" ({task.adjudicated:,} adjudicated)" if task.adjudicated else ""))
    if (pace := task.pace) and pace.finish:
        say(f"  Answers left: {pace.answers_left:,}. At {pace.answers_per_day:,.1f} a day, they end on {pace.finish}.")
    if task.retired:
        more, they_were = count(task.retired, "more is", "more are"), inflect(task.retired, "it was", "they were")
        say(f"  {more} retired: the answers that {they_were} built on no longer count.")
    if task.rater_change:
        say(f"  {task.rater_change}")
    for change in task.changes:
        say(f"  {change}")
    if displaced := task.displaced_rulings:
        more = " and others, which --json lists" if displaced[_MOST_LISTED:] else ""
        say(f"  Items whose adjudication no longer counts: {', '.join(displaced[:_MOST_LISTED])}{more}")
    if task.limit is not None:
        say(f"  Limited to {count(task.limit, 'item')}, until an export with --limit, --more or --no-limit moves that.")
    if task.paused:
        say("  Paused: no work is handed out, and the workspace's own server takes no answers.")
    if task.crowd is not None:
        stages = ", ".join(f"{number:,} {stage.replace('_', ' ')}" for stage, number in task.crowd.items())
        say(f"  Open to a crowd: {stages or 'nobody has joined yet'}.")
    if saved := task.votes_saved:
        share = f" ({saved.saved / total:.0%})" if (total := saved.saved + saved.votes) else ""
        finished, overlap = count(saved.finished, "finished item"), count(saved.overlap, "item")
        say(f'  votes = "{saved.rule}": {count(saved.saved, "vote")} saved{share} on {finished}.')
        say(f"  Alpha comes from a random overlap of {overlap} with {count(saved.overlap_votes, 'vote')} each.")
    for origin, made in task.origins.items():
        if origin != "human":
            source = origin.replace("model", "model-made").upper()
            say(f"  {made:,} of the answers {inflect(made, 'is', 'are')} {source}, not people's.")
    say_table(
        ["annotator", "done", "open", "skipped", "void", "median s", "checks right", "hours worked", "hours left"],
        [
            [
                *(person.annotator, person.done, person.open, person.skipped, person.void),
                number(person.median_seconds, ".1f"),
                f"{person.check_accuracy:.0%} of {person.checks}" if person.checks else None,
                number(person.hours_worked, ".2f"),
                number(person.hours_left, ".2f"),
            ]
            for person in task.annotators
        ],
    )
    if aside := [f"{person.annotator} {person.set_aside:,}" for person in task.annotators if person.set_aside]:
        say(f"  Set aside since the item was corrected, and not counted as void: {', '.join(aside)}.")
    show_invalid(task.invalid, most=5)
    _show_scores(task)


def _show_scores(task: "TaskStatus") -> None:
    for notice in task.selection:
        say(f"  {notice}")
    if not task.score_yield:
        return
    say("\nYield by search score, and what a cut-off at each score would have saved and lost:")
    rows = []
    for band in task.score_yield:
        shares = (band.samples / band.items, band.items_saved, band.samples_lost)
        rows.append([f"{band.lowest:g}", band.items, band.samples, *(f"{share:.0%}" for share in shares)])
    say_table(["score from", "items", "samples", "yield", "work saved", "samples lost"], rows)
    say("  To apply a cut-off, give it to export-labelstudio as --min-score.")


def _show_projection(plan: "Projection") -> None:
    judged = count(plan.based_on, "judged item was", "judged items were")
    say(f"\n{plan.kept_share:.0%} of {judged} kept, so keeping {plan.target:,} takes in all:")
    hours = None if plan.hours is None else f"{plan.hours:,.1f}"
    needs = [("sentences to crawl", plan.sentences), ("items to judge", plan.items), ("annotator hours", hours)]
    needs.append(("GB of images", None if plan.disk_bytes is None else f"{plan.disk_bytes / 1e9:,.2f}"))
    say_table(None, [(name, need) for name, need in needs if need is not None])


@app.command()
def table(
    name: Annotated[
        str,
        typer.Argument(
            help="sentences, candidates, items, pairs, images, assignments, judgements, decisions, flags, voids, "
            "withdrawals, replies or payments."
        ),
    ],
    output: Annotated[Path, typer.Option(help="A .parquet, .csv, .tsv or .jsonl file.")],
    workspace: WorkspaceOption = HERE,
    history: Annotated[bool, typer.Option("--history", help="All judgements, with edits and uncounted ones.")] = False,
    since: Annotated[
        str | None, typer.Option(metavar="DAY", help="For payments: the first day, as 2026-03-01.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DAY", help="For payments: the last day. Days are in UTC.")
    ] = None,
) -> None:
    """Write one of the workspace's tables to a file."""
    from corpus_builder.campaign.tables import export_table
    from corpus_builder.workspace import Workspace

    with Workspace(workspace) as opened:
        rows = export_table(opened, name, output, history=history, since=since, until=until)
    say(f"{count(rows, 'row is', 'rows are')} in {output}.")
    next_step(f"corpus-builder status -w {quoted(workspace)}")
