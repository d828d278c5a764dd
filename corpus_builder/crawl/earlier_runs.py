"""What a crawl takes over from the one before it: where to search, and what to do again because options changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from annotation.errors import InputError
from annotation.files.paths import expand_home
from annotation.pictures import Undecodable
from corpus_builder.language import text_id
from corpus_builder.progress import Progress
from corpus_builder.providers.plan import SearchPlan
from corpus_builder.providers.word_index import remove_index
from corpus_builder.records import USUAL_PICTURE_COLUMNS, Failure
from corpus_builder.settings.crawl import CrawlSettings
from corpus_builder.settings.filters import FilterSettings
from corpus_builder.settings.search import MATCHING, MODELS, Match
from corpus_builder.workspace import Workspace, crawling
from corpus_builder.workspace.crawling import CrawlOptions, LastSearch, SearchFlags, changing_state, crawl_state
from corpus_builder.workspace.funnel import crawl_funnel

_LIMITS = {
    "max_bytes": Failure.TOO_LARGE,
    "max_pixels": Undecodable.TOO_MANY_PIXELS,
    "max_redirects": Failure.TOO_MANY_REDIRECTS,
}


def has_work_left(workspace: Workspace) -> bool:
    """Whether the last crawl was cut short, or sentences or downloads wait for another."""
    state, funnel = crawl_state(workspace), crawl_funnel(workspace)
    waiting = funnel.sentences["pending"] or funnel.sentences["retry"] or funnel.candidates["retry"]
    return bool(waiting) or state.last_whole_run != state.runs


def lasting_flags(
    workspace: Workspace, resumes: bool, progress: Progress, *, model: bool, **given: Any
) -> dict[str, Any]:
    """Those that are given. A crawl that `resumes` another keeps that one's too, and so ends as it would have.

    The `model` is a filter, so asking for it ends the other one's --no-filter.
    """
    flags = {name: value for name, value in given.items() if value is not None}
    kept = {name: value for name, value in crawl_state(workspace).flags.items() if resumes and name not in flags}
    if model:
        kept.pop("filter", None)
    if kept:
        spelt = " ".join(_spelt(name, value) for name, value in kept.items())
        progress.note(f"Going on with the last crawl's {spelt}. To do without, name the source again.")
    return kept | flags


def _spelt(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name.replace('_', '-')} {value:g}"


def search_flags(workspace: Workspace, given: SearchFlags) -> SearchFlags:
    """The flags given, or those of the last crawl if they name no index or provider and [search] has not changed."""
    earlier = crawl_state(workspace).search
    if given.index or given.provider or earlier is None or earlier.settings != _configured_search(workspace):
        return given
    flags = earlier.flags
    return SearchFlags(
        flags.index and str(workspace.root / flags.index),
        flags.provider,
        given.endpoint or flags.endpoint,
        given.have_permission or flags.have_permission,
        flags.reading,
        given.columns if given.columns != USUAL_PICTURE_COLUMNS else flags.columns,
    )


def matching_flags(workspace: Workspace, afresh: bool, **given: Any) -> dict[str, Any]:
    """The flags of `MATCHING`. Unless the crawl searches `afresh`, the last one's fill in the others."""
    flags = {name: value for name, value in given.items() if value is not None}
    for name in flags.keys() & MODELS.values():
        folder = expand_home(flags[name]).absolute()
        flags[name] = _portable(workspace, folder) if flags[name] and folder.is_dir() else str(flags[name])
    earlier = crawl_state(workspace).search
    if afresh or earlier is None or earlier.settings != _configured_search(workspace):
        return flags
    now, then = _configured_matching(workspace), earlier.matching_settings
    return {name: value for name, value in earlier.matching.items() if now.get(name) == then.get(name)} | flags


@contextmanager
def remembered_search(
    workspace: Workspace, flags: SearchFlags, matching: dict[str, Any], lasting: dict[str, Any], plan: SearchPlan
) -> Iterator[None]:
    """Store the choice before the block, which may be killed, and take it back if the block refuses its input."""
    if flags.index and plan.index:
        flags = replace(flags, index=_portable(workspace, plan.index))
    search = LastSearch(
        flags=flags,
        settings=_configured_search(workspace),
        matching=plan.context.settings.model_dump(mode="json", include=set(matching)),
        matching_settings=_configured_matching(workspace),
    )
    with changing_state(workspace) as state:
        earlier, earlier_lasting = state.search, state.flags
        state.search, state.flags = search, lasting
    try:
        yield
    except InputError:
        with changing_state(workspace) as state:
            state.search, state.flags = earlier, earlier_lasting
        if earlier is None and Match.WORDS in plan.folders:  # or it would keep a new workspace from being removed
            remove_index(plan.folders[Match.WORDS])
        raise


def ranking_of(workspace: Workspace, flags: SearchFlags, plan: SearchPlan) -> str:
    """A fingerprint that changes when a cursor into the old ranking would mean nothing."""
    parts = [plan.provider, flags.endpoint or workspace.settings.search.endpoint, workspace.settings.language]
    if plan.index:
        parts += [str(plan.index), *(folder.name for folder in plan.folders.values())]
    return text_id(*(ascii(part) for part in parts))


def adopt_options(
    workspace: Workspace,
    settings: CrawlSettings,
    filters: FilterSettings | None,
    ranking: str,
    matching: dict[str, Any],
    progress: Progress,
) -> None:
    """If the options that shape the corpus differ from the last crawl's, reopen what they were applied to."""
    options = CrawlOptions(
        **settings.model_dump(), filters=filters and filters.model_dump(mode="json"), search=ranking, matching=matching
    )
    earlier = dict(crawl_state(workspace).options or options)
    for limit, reason in _LIMITS.items():
        if getattr(options, limit) > earlier[limit]:
            crawling.forget_failures(workspace, reason)
    if changed := [name for name, value in options if name not in _LIMITS and value != earlier[name]]:
        progress.note(f"Changed since the last crawl: {', '.join(changed)}. Unassigned sentences are decided again.")
        crawling.reopen_all(workspace)
    if matching != earlier["matching"]:
        crawling.forget_searches(workspace)
    with changing_state(workspace) as state:
        state.options = options


@contextmanager
def numbered_run(workspace: Workspace, *, sweep: bool) -> Iterator[int]:
    """Yield this run's number. At its end, clear away half-written images if a writer may have been killed."""
    with changing_state(workspace) as state:
        run = state.runs = state.runs + 1
    yield run
    if sweep or state.last_whole_run != run - 1:
        for partial in workspace.root.glob("images/*/.*.partial"):
            partial.unlink(missing_ok=True)
    with changing_state(workspace) as state:
        state.last_whole_run = run


def _configured_search(workspace: Workspace) -> list[str | None]:
    search = workspace.settings.search
    return [search.index, search.provider, search.endpoint]


def _configured_matching(workspace: Workspace) -> dict[str, Any]:
    return workspace.settings.search.model_dump(mode="json", include=set(MATCHING), exclude_defaults=True)


def _portable(workspace: Workspace, path: Path) -> str:
    """Relative for a table inside the workspace, which can then be moved."""
    return str(path.relative_to(workspace.root) if path.is_relative_to(workspace.root) else path)
