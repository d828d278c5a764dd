"""Making a release from a workspace, step by step."""

from dataclasses import dataclass
from pathlib import Path

from annotation.errors import InputError, suggest
from annotation.files.atomic import atomic_folder
from annotation.files.paths import expand_home
from annotation.protocols.declared import require_kinds
from corpus_builder.campaign.reconciling import catch_up
from corpus_builder.campaign.studies import require_rulings
from corpus_builder.campaign.tasks import load_protocol, started_tasks
from corpus_builder.pictures.store import lost_note
from corpus_builder.progress import SILENT, Progress
from corpus_builder.release.manifest import MANIFEST_FILE, Manifest, is_release, pictures_of
from corpus_builder.release.writing.clones import check_room, is_clone, updating
from corpus_builder.release.writing.contents import Contents, Form
from corpus_builder.release.writing.drafts import Draft, Drafts
from corpus_builder.release.writing.folder import check_output, seal
from corpus_builder.release.writing.placing import Placing
from corpus_builder.release.writing.published import NOTHING, Published, unknown_past
from corpus_builder.release.writing.sets import BUILT_IN_SETS
from corpus_builder.release.writing.tables import part_of
from corpus_builder.release.writing.text_forms import write_text_forms
from corpus_builder.release.writing.versions import Versions
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.added_items import item_sets
from corpus_builder.workspace.erasure import record_copy
from corpus_builder.workspace.splits import (
    count_fresh_start,
    mark_restored,
    restored_from,
    store_cleaned,
    store_pseudonyms,
)

_PICTURES_SHOWN = 5


@dataclass(frozen=True)
class ReleaseResult:
    """A release that was written."""

    path: Path
    manifest: Manifest

    @property
    def configs(self) -> dict[str, dict[str, int]]:
        """Rows, by config and split."""
        return {name: config.sizes() for name, config in self.manifest.configs.items()}

    @property
    def withheld(self) -> dict[str, int]:
        """Items of the default config that were handed out and are not released, by reason."""
        return self.manifest.configs[self.manifest.default_config].withheld

    @property
    def warnings(self) -> list[str]:
        return self.manifest.warnings


def write_release(
    workspace: Workspace,
    output: str | Path,
    *,
    dev: int | None = None,
    test: int | None = None,
    seed: int | None = None,
    split_method: str | None = None,
    resplit: bool = False,
    grow: bool = False,
    published: str | Path | None = None,
    standoff: bool = False,
    corpus: str | None = None,
    mmss_layout: bool = False,
    mixed: bool = False,
    forget_versions: bool = False,
    progress: Progress = SILENT,
) -> ReleaseResult:
    """Write everything that annotators have settled, or one `corpus` of it, to a folder: whole or not at all.

    Splits are stored in the workspace. A sample that was released keeps its split, unless `resplit` is set,
    and released dev and test sets take no new samples, unless `grow` is.
    Versions are stored too: other content gets another version, unless `forget_versions` is set.
    A restored workspace takes both up from the latest `published` release, which may be "none".
    A `mixed` release embeds the pictures under `release.allowed_licences`, and has only the others' URLs.
    A clone of a repository is updated in place.
    """
    settings = workspace.settings.release.override(dev=dev, test=test, seed=seed, split_method=split_method)
    form = Form(standoff, mixed, mmss_layout)
    _check_request(workspace, corpus, form)
    with workspace.lock("release"):
        path, restored = check_output(output, clones=True), restored_from(workspace)
        if published is None and restored and is_release(path):
            published = path
        latest = None if published in (None, NOTHING) else Published(expand_home(published or "").resolve(), progress)
        in_doubt = restored if published is None and not (resplit and forget_versions) else None
        require_rulings(workspace)
        catch_up(workspace)
        started = [load_protocol(workspace, task) for task in started_tasks(workspace)]
        protocols = [protocol for protocol in started if corpus in (None, part_of(workspace, protocol.unit))]
        for protocol in protocols:
            require_kinds(protocol)
        with Drafts(workspace, protocols, mixed=mixed) as drafts:
            with workspace.snapshot():
                contents = Contents(drafts, corpus, form, latest, progress)
                progress.start("Grouping samples")
                placing = Placing(
                    drafts, contents.tables, settings, latest, resplit=resplit, grow=grow or forget_versions
                )
                if restored and latest:
                    latest.require_removals(drafts, progress)
                if in_doubt and placing.has_new_samples:
                    raise unknown_past(workspace.root, in_doubt)
                contents.finish(placing)
                _report_remaining_pictures(drafts.rights.pictures_of_listed, contents.tables, progress)
            with (updating if is_clone(path) else atomic_folder)(path) as root:
                manifest = contents.write(root, placing)
                if contents.lost:
                    _report_lost(contents.lost, path, progress)
                folders = [path, latest.root] if latest else [path]
                versions = Versions(workspace, folders, contents.hashes, forget=forget_versions)
                if versions.assign(manifest, contents.hashes, progress) and in_doubt:
                    raise unknown_past(workspace.root, in_doubt)
                if in_doubt:
                    progress.note(
                        f"This is the corpus as of the backup of {in_doubt}. It still holds whatever was taken down "
                        "or withdrawn since: --published DIR checks that against your latest release."
                    )
                if not (versions or forget_versions) and placing.follows_a_release:
                    progress.note(
                        "This workspace was released before versions were recorded. If that release was published as "
                        f"{manifest.version}, set release.version. `corpus-builder diff` compares the two."
                    )
                manifest.warnings += filter(None, [revision.warning for revision in manifest.history[:1]])
                write_text_forms(root, manifest, mmss_layout=mmss_layout)
                seal(root, manifest)
                if is_clone(path):
                    check_room(root, path)
                # Stored last, so that a failure fixes nothing, but before the folder appears, so that none is missed.
                with workspace.transaction():
                    store_pseudonyms(workspace, contents.pseudonyms)
                    store_cleaned(workspace, contents.cleaned)
                    versions.store(manifest, contents.hashes)
                    placing.store()
                    record_copy(workspace, "release", path)
                    mark_restored(workspace, in_doubt)
                    if resplit or forget_versions:
                        count_fresh_start(workspace)
    return ReleaseResult(path, manifest)


def _check_request(workspace: Workspace, corpus: str | None, form: Form) -> None:
    parts = [*dict.fromkeys(one.part for one in BUILT_IN_SETS.values()), *item_sets(workspace)]
    if corpus is not None and corpus not in parts:
        raise InputError(f"there is no corpus {corpus!r}", fix=suggest(corpus, parts))
    if form.standoff and form.mmss_layout:
        raise InputError("the MMSS layout is text and pictures", fix="Leave out --standoff or --mmss-layout.")
    if form.mixed and (form.standoff or form.mmss_layout):
        cause = "--mixed embeds some pictures, --standoff none, and --mmss-layout all"
        raise InputError(cause, fix="Give only one of them.")
    if form.mixed and not workspace.settings.release.allowed_licences:
        fix = 'Set allowed_licences under [release] in corpus.toml, for example to ["CC0", "CC BY"].'
        raise InputError("--mixed embeds pictures under the allowed licences, and none is listed", fix=fix)


def _report_remaining_pictures(of_listed: set[str], tables: list[Draft], progress: Progress) -> None:
    """An id takes down an item, and the user may have meant its picture."""
    if not of_listed:
        return
    kept = (one.sha256 for draft in tables for row in draft.kept_rows() for one in pictures_of(row, draft.columns))
    if remaining := sorted(of_listed.intersection(kept)):
        progress.note(
            f"release.takedown: other rows still have {len(remaining):,} of the listed items' pictures. To take a "
            f"picture down everywhere, list its SHA-256, such as {', '.join(map(repr, remaining[:_PICTURES_SHOWN]))}."
        )


def _report_lost(lost: set[str], output: Path, progress: Progress) -> None:
    if (output / MANIFEST_FILE).exists():
        cause = "a picture is damaged or missing, and this earlier release may hold its last copy"
        raise InputError(cause, file=output, fix=f"{lost_note(lost)} Or release the rest into a new folder.")
    progress.note(f"{lost_note(lost)} Until then, their samples are withheld as picture_lost.")
