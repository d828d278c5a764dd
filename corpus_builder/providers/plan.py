"""From settings and flags to a search that can be opened, here or in a worker."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from annotation.errors import InputError
from annotation.files.options import AS_FOUND, ReadOptions
from annotation.files.paths import expand_home
from annotation.plugins import load_plugin
from annotation.wording import count
from corpus_builder.progress import SILENT, Progress
from corpus_builder.providers.base import Context, Limits, Provider
from corpus_builder.providers.embedder import Embedder, Spread
from corpus_builder.providers.index import EmbeddedIndex
from corpus_builder.providers.index_table import IndexTable
from corpus_builder.providers.rate_limiter import DAY_SECONDS, RateLimiter, duration
from corpus_builder.providers.ready_made import ReadyMade, is_ready_made
from corpus_builder.providers.searcher import ARTICLE, Searcher
from corpus_builder.providers.vector_index import ensure_vectors
from corpus_builder.providers.word_index import ensure_words
from corpus_builder.records import USUAL_PICTURE_COLUMNS, PictureColumns
from corpus_builder.settings.search import MATCHING, MODELS, Match, SearchSettings
from corpus_builder.sources.cleaning import clean_text
from corpus_builder.workspace import Workspace

ENTRY_POINTS = "corpus_builder.providers"
BUILT_IN = {
    name: f"corpus_builder.providers.{name}:{name.title()}"
    for name in ("commons", "openverse", "searxng", "brave", "yahoo")
}
INDEX, DEFAULT = "index", "commons"
_LONG_RUN_SECONDS = 60


@dataclass(frozen=True)
class SearchPlan:
    """A checked description of a search. It can be pickled, and holds no key."""

    provider: str
    context: Context
    root: Path
    limits: Limits
    advice: str = ""
    index: Path | None = None  # the table
    folders: Mapping[Match, Path] = field(default_factory=dict)  # its index for each way of matching

    @property
    def matching(self) -> dict[str, Any]:
        """The settings of `MATCHING` that apply and are not the default. Each model has its revision."""
        chosen = self.context.settings.model_dump(
            mode="json", include=set(MATCHING).difference(MODELS.values()), exclude_defaults=True
        )
        return chosen | {MODELS[match]: embedder.label for match, embedder in self.context.embedders.items()}

    @property
    def portable(self) -> bool:
        """Whether any number of workers may open it. A web provider's limits hold only if it is opened once."""
        return self.provider in (INDEX, ARTICLE)

    @property
    def concurrency(self) -> int:
        """How many threads can usefully share one searcher."""
        return self.limits.concurrency

    def estimate(self, sentences: int) -> str | None:
        """How long the provider's limits make a run of so many sentences, if that is long."""
        per_minute, per_day = self.limits.per_minute, self.limits.per_day

        def seconds(requests: int) -> float:
            days, last_day = divmod(requests - 1, per_day) if per_day else (0, requests - 1)
            paced = 60 / per_minute if per_minute else 0
            return max(days * DAY_SECONDS + (last_day + 1) * paced, requests * paced)

        most = self.context.settings.max_requests
        if sentences < 1 or seconds(sentences * most) < _LONG_RUN_SECONDS:
            return None
        rates = [f"{rate:,g} {unit}" for rate, unit in ((per_minute, "a minute"), (per_day, "a day")) if rate]
        return (
            f"Requests to {self.provider} are limited to {' and '.join(rates)}, so searching for "
            f"{count(sentences, 'sentence')} takes at least {duration(seconds(sentences))}, and "
            f"{duration(seconds(sentences * most))} if each needs all of its {count(most, 'request')}. {self.advice}"
        ).strip()

    def embed_sentences(
        self, sentences: Callable[[], Iterable[str]], spread: Spread = map, progress: Progress = SILENT
    ) -> None:
        """Embed in batches what the searches would else embed one by one."""
        for embedder in self.context.embedders.values():
            texts = (clean_text(sentence, self.context.language) for sentence in sentences())
            embedder.add_texts(texts, "sentences", spread, progress)

    def open(self) -> Searcher:
        """Start searching. Close the searcher afterwards."""
        if self.index:
            ranking = "+".join(folder.name for folder in self.folders.values())
            return Searcher(INDEX, ranking, EmbeddedIndex(self.context, self.index, self.folders), None, refills=True)
        if self.provider == ARTICLE:
            return Searcher(ARTICLE, ARTICLE, None, None, refills=False)
        provider = _provider_class(self.provider)(self.context)
        limiter = RateLimiter(self.provider, provider, self.limits, self.root)
        # Whoever brings their own images and names no provider does not expect requests to one.
        return Searcher(self.provider, self.provider, provider, limiter, refills=bool(self.context.settings.provider))


def prepare_search(
    workspace: Workspace,
    *,
    user_agent: str,
    index: str | Path | None = None,
    provider: str | None = None,
    endpoint: str | None = None,
    have_permission: bool = False,
    reading: ReadOptions = AS_FOUND,
    columns: PictureColumns = USUAL_PICTURE_COLUMNS,
    spread: Spread = map,
    progress: Progress = SILENT,
    **matching: Any,
) -> SearchPlan:
    """Check the choice of provider, and build the index if there is one. The keywords override `[search]`."""
    settings = _with_flags(workspace.settings.search, index, provider, endpoint).override(**matching)
    context = Context(settings, workspace.settings.language, user_agent)
    if settings.index:
        path = workspace.root / expand_home(settings.index)
        table = _open_index(workspace, path, settings, reading, columns)
        context = _with_models(workspace, context, progress)
        folders = {
            match: ensure_words(workspace, table, progress)
            if match is Match.WORDS
            else ensure_vectors(workspace, table, context.embedders[match], spread, progress)
            for match in settings.match
        }
        return SearchPlan(INDEX, context, workspace.root, Limits(), index=path, folders=folders)
    name = settings.provider or DEFAULT
    if name == ARTICLE:
        return SearchPlan(ARTICLE, context, workspace.root, Limits())
    kind = _provider_class(name)
    if kind.terms and not have_permission and name not in settings.permissions:
        fix = f'If you have that, add --have-permission, or set permissions = ["{name}"] under [search] in corpus.toml.'
        raise InputError(kind.terms, fix=fix)
    if unserved := set(settings.match).difference(kind.matches, [Match.MEANING]):
        fix = f"It can match {' and '.join(dict.fromkeys([*kind.matches, Match.MEANING]))}. An --index can match all."
        raise InputError(f"{name} cannot match {min(unserved)}", fix=fix)
    if name in BUILT_IN and settings.min_score is not None and Match.MEANING not in settings.match:
        raise InputError(f"{name} gives no scores for --min-score", fix="Add --match meaning, which scores its titles.")
    context = _with_models(workspace, context, progress)
    adapter = kind(context)
    adapter.close()
    limits = replace(
        adapter.limits,
        per_minute=settings.requests_per_minute or adapter.limits.per_minute,
        per_day=settings.requests_per_day or adapter.limits.per_day,
    )
    return SearchPlan(name, context, workspace.root, limits, adapter.advice)


def _open_index(
    workspace: Workspace, path: Path, settings: SearchSettings, reading: ReadOptions, columns: PictureColumns
) -> IndexTable:
    if is_ready_made(path):
        if Match.PICTURES in settings.match and not settings.picture_model:
            fix = "Name it with --picture-model. clip-retrieval's ViT-B/32 is openai/clip-vit-base-patch32."
            raise InputError("these embeddings do not say which model made them", file=path, fix=fix)
        return ReadyMade(path, columns.folder)
    table = IndexTable(path, reading, columns, workspace.images)
    if settings.match != [Match.PICTURES]:
        table.collection.require_captions()
    return table


def _with_models(workspace: Workspace, context: Context, progress: Progress) -> Context:
    embedders = {}
    for match in (match for match in context.settings.match if match in MODELS):
        progress.start(f"Loading the model for --match {match}")
        embedders[match] = Embedder.open(workspace.root, context.settings, match, context.language)
    return replace(context, embedders=embedders)


def _with_flags(
    settings: SearchSettings, index: str | Path | None, provider: str | None, endpoint: str | None
) -> SearchSettings:
    if index and provider in (None, INDEX):
        settings = settings.model_copy(update={"index": str(expand_home(index).absolute()), "provider": None})
    elif index:
        raise InputError("--index and --provider exclude each other", fix="Give one of them.")
    elif provider and provider != INDEX:
        if settings.provider not in (None, provider):  # its address must not get this provider's key
            settings = settings.model_copy(update={"endpoint": None, "requests_per_minute": None})
        settings = settings.model_copy(update={"index": None, "provider": provider})
    elif settings.index and settings.provider not in (None, INDEX):
        raise InputError("both search.index and search.provider are set", file="corpus.toml", fix="Remove one.")
    if not settings.index and INDEX in (provider, settings.provider):
        raise InputError("the index provider needs a table", fix="Name it with --index TABLE.")
    if endpoint and settings.index:
        raise InputError("an index has no endpoint", fix="Give --endpoint together with --provider.")
    return settings.override(endpoint=endpoint)


def _provider_class(name: str) -> type[Provider]:
    kind = load_plugin(ENTRY_POINTS, BUILT_IN, name)
    if not (isinstance(kind, type) and issubclass(kind, Provider)):
        cause = f"the plug-in {name!r} is not a subclass of corpus_builder.providers.Provider"
        raise InputError(cause, fix="See docs/providers.md.")
    return kind
