"""All that a release says, read from one state of the workspace, and written as tables and a manifest."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import orjson

from annotation.agreement import render_json, render_markdown
from annotation.agreement.render import systems
from annotation.errors import InputError, PictureError
from annotation.files.atomic import write_text
from annotation.files.paths import quoted
from annotation.files.writers import spreadsheet_safe, write_table
from annotation.wording import count
from corpus_builder.campaign.advice import verifying_step
from corpus_builder.campaign.agreement import agreement_html
from corpus_builder.campaign.tasks import rater_change
from corpus_builder.campaign.verifying import verifiers_of
from corpus_builder.campaign.votes import CORPUS_ROLES, VOTE_COLUMNS, vote_row, votes
from corpus_builder.progress import Progress
from corpus_builder.records import WorkOutcome
from corpus_builder.release.manifest import (
    SPLITS,
    VOTES,
    WITHHELD_FILE,
    Config,
    Manifest,
    Row,
    SplitKey,
    Withholding,
    pictures_of,
    split_key,
)
from corpus_builder.release.pictures import image_cell
from corpus_builder.release.reading.differences import TableHashes
from corpus_builder.release.reading.mmss_folder import MMSS
from corpus_builder.release.shards import write_config
from corpus_builder.release.writing.columns import OPEN, VOTE_COUNT
from corpus_builder.release.writing.documents import (
    guidelines,
    public_comparison,
    public_prompts,
    public_report,
    without_tasks_disclosures,
)
from corpus_builder.release.writing.drafts import Draft, Drafts
from corpus_builder.release.writing.layouts import default_first, layouts_of
from corpus_builder.release.writing.method import AppliedSettings, stages_before_annotation
from corpus_builder.release.writing.model_labels import model_layouts
from corpus_builder.release.writing.placing import Placing
from corpus_builder.release.writing.privacy import pseudonyms
from corpus_builder.release.writing.published import Published
from corpus_builder.release.writing.raw_votes import draft_votes
from corpus_builder.release.writing.rights import UNKNOWN, licence_allowed
from corpus_builder.release.writing.side_tables import draft_side_tables
from corpus_builder.release.writing.tables import draft_tables, part_of
from corpus_builder.workspace.people import annotators
from corpus_builder.workspace.provenance import latest_judgement_day
from corpus_builder.workspace.splits import release_secret, stored_pseudonyms
from corpus_builder.workspace.takedown import is_web

_UNUSED_SHOWN = 10
_AUTHORS_SAY = {"name", "licence", "creator", "url", "citation", "synthetic"}


class Form(NamedTuple):
    """What a release holds of its texts and pictures."""

    standoff: bool
    mixed: bool
    mmss_layout: bool


class Contents:
    """It is drafted, then finished once its rows have their splits, and then written. Only pictures are read later."""

    def __init__(
        self, drafts: Drafts, corpus: str | None, form: Form, published: Published | None, progress: Progress
    ) -> None:
        workspace = drafts.workspace
        self._drafts, self._workspace, self._form, self._progress = drafts, workspace, form, progress
        self._protocols = list(drafts.protocols.values())
        progress.start("Reading decisions")
        self._changes = {task: str(change) for task in drafts.protocols if (change := rater_change(workspace, task))}
        layouts = list(layouts_of(workspace, self._protocols))
        if form.mmss_layout and all(layout.name != MMSS for layout in layouts):
            raise InputError("there are no best-match samples for the MMSS layout", fix="Leave out --mmss-layout.")
        draft_tables(drafts, [*layouts, *model_layouts(drafts)])
        draft_side_tables(drafts)
        filled = [
            one.name for one in default_first(layouts) if one.name in drafts.tables and drafts.tables[one.name].rows
        ]
        if not filled:
            raise self._nothing_to_release(corpus)
        # Those that are split.
        self.tables = [drafts.tables[name] for name in dict.fromkeys([filled[0], *drafts.tables])]
        if corpus is None:
            drafts.screen.require_known_names()
        self.pseudonyms = self._pseudonyms(published)
        self._tasks = draft_votes(drafts, self.pseudonyms, standoff=form.standoff)
        # Told to the user alone: a warning would go into the card.
        for entry in sorted(drafts.rights.unused)[:_UNUSED_SHOWN]:
            progress.note(f"release.takedown: {entry!r} is no id, whole SHA-256, URL or host of a judged item.")
        self._documents = dict(guidelines(drafts, self.pseudonyms, standoff=form.standoff))
        self._settings = AppliedSettings(workspace, [one for one in self._protocols if one.name in self._tasks])
        self._funnel = stages_before_annotation(workspace, self._protocols)
        self._day = latest_judgement_day(workspace)
        self._licences: dict[tuple[SplitKey | None, str], str] = {}  # by sample and picture, which tables may repeat
        self._single_votes = Counter[str]()
        self._open_labels = Counter[str]()
        self._unreachable: set[str] = set()  # pictures that are neither embedded nor on the web
        self._embedded = workspace.settings.release.allowed_licences if form.mixed else []  # empty: any licence
        self.hashes: dict[str, TableHashes] = {}  # of the tables that are split
        self.lost: set[str] = set()  # pictures that are missing or damaged
        self.cleaned: set[tuple[str, str]] = set()  # the released SHA-256 of a picture, and its original's

    def _nothing_to_release(self, corpus: str | None) -> InputError:
        tables = {
            name: Counter(draft.withheld.values()) for name, draft in self._drafts.tables.items() if draft.withheld
        }
        reasons = {reason for counts in tables.values() for reason in counts}
        detail = ", ".join(
            f"{number:,} {reason}" + (f" in {name}" if len(tables) > 1 else "")
            for name, counts in tables.items()
            for reason, number in sorted(counts.items())
        )
        cause = (
            f"there is nothing to release{f' for {corpus}' if corpus else ''} ({detail or 'no item was handed out'})"
        )
        fix = "Hand out items with `export-labelstudio`. Answers from a Label Studio need `import-labelstudio`."
        if step := verifying_step(self._workspace, f"-w {quoted(self._workspace.root)}"):
            fix = f"The work awaits a verdict. Next: {step}"
        elif WorkOutcome.REJECTED in reasons:
            fix = "Verifiers have rejected the work. `corpus-builder status` says what is left to do."
        if Withholding.LICENCE in reasons or Withholding.TAKEDOWN in reasons:
            fix = "Check release.allowed_licences and release.takedown in corpus.toml."
        cause = ". ".join([cause, *(change.rstrip(".") for change in self._changes.values())])
        return InputError(cause, file=self._workspace.root, fix=fix)

    def _pseudonyms(self, published: Published | None) -> dict[str, str]:
        workspace, earlier = self._workspace, stored_pseudonyms(self._workspace)
        if published:
            found = {
                name: one for name, one in published.pseudonyms(self._named_votes()).items() if name not in earlier
            }
            earlier |= {name: one for name, one in found.items() if one not in earlier.values()}
        return pseudonyms(annotators(workspace), earlier, release_secret(workspace))

    def _named_votes(self) -> Iterator[Row]:
        for protocol in self._protocols:
            part = part_of(self._workspace, protocol.unit)
            for vote in votes(self._workspace, protocol.name, CORPUS_ROLES):
                row = dict(zip(VOTE_COLUMNS, vote_row(vote, protocol), strict=True))
                yield row | {"item_id": self._drafts.screen.public_id(part, vote.item)}

    def finish(self, placing: Placing) -> None:
        """Do what depends on which rows are released: stop at private cells, and measure agreement and the audit."""
        screen = self._drafts.screen
        for draft in (one for one in self.tables if not one.side_of):
            screen.check_rows(draft.public_columns, draft.kept_rows(), standoff=self._form.standoff)
            screen.check_ids(draft.part, (row["id"] for row in draft.kept_rows()))
            screen.check_ids(draft.part, draft.withheld)
        screen.require_nothing_private()
        self._report = public_report(
            self._drafts, self._tasks, self.pseudonyms, standoff=self._form.standoff, progress=self._progress
        )
        for name, task in self._tasks.items():
            task.rater_change = self._changes.get(name)
            task.prompts = public_prompts(self._drafts, name, self.pseudonyms, standoff=self._form.standoff)
        self._documents["agreement.json"] = render_json(self._report)
        self._documents["agreement.html"] = agreement_html(self._workspace, self._report, pictures=False)
        self._comparison = public_comparison(self._drafts, self._tasks)
        if self._comparison.questions:
            self._documents["systems.json"] = self._comparison.model_dump_json(indent=2) + "\n"
        self._note_single_votes(placing)

    def _note_single_votes(self, placing: Placing) -> None:
        """Count the rows that rest on one vote, and tell the user of those that are about to get a lasting split."""
        fresh = set()
        for draft in (draft for draft in self.tables if VOTE_COUNT in draft.columns):
            accepted = self._accepted(draft)
            for row in draft.kept_rows():
                if row[VOTE_COUNT.name] == 1 and row["id"] not in accepted and (key := split_key(row, draft.columns)):
                    self._single_votes[draft.name] += 1
                    if placing.is_new(key):
                        fresh.add(key)
        if fresh:
            self._progress.note(
                f"Samples that rest on a single vote and now get a permanent split: {len(fresh):,}. "
                "Press Ctrl-C to stop before it is stored; afterwards only --resplit moves them."
            )

    def _accepted(self, draft: Draft) -> set[str]:
        """The ids of the rows that rest on verifiers' votes too."""
        tasks = [task for task, table in self._drafts.table_of.items() if table == draft.name]
        verified = (task for task in tasks if verifiers_of(self._workspace, task))
        return {one.item_id for task in verified for one in self._drafts.decisions(task) if one.is_accepted}

    def write(self, root: Path, placing: Placing) -> Manifest:
        """Write the tables and documents, and describe them."""
        configs = {draft.name: self._write_table(root, draft, placing) for draft in self.tables}
        configs[VOTES] = self._write_table(root, self._drafts.tables[VOTES], placing)
        self._progress.start("Writing the card and checksums")
        for name, text in self._documents.items():
            write_text(root / name, text)
        withheld = (row for draft in self.tables for row in self._withheld_rows(draft))
        write_table(root / WITHHELD_FILE, dict.fromkeys(("config", "id", "reason", "base_id"), str), withheld)
        manifest = self._manifest(configs)
        said = manifest.model_dump_json(include={*_AUTHORS_SAY, "description", "date", "datasheet", "tasks"})
        self._drafts.content.update(said.encode())
        manifest.content_id = self._drafts.content.hexdigest()
        manifest.warnings = [*placing.warnings, *self._warnings(manifest)]
        return manifest

    def _withheld(self, draft: Draft) -> dict[str, str]:
        return {self._drafts.screen.public_id(draft.part, id): reason for id, reason in draft.withheld.items()}

    def _withheld_rows(self, draft: Draft) -> Iterator[tuple[str, str, str, str | None]]:
        """An item that is built on another's answers names the item that those were about."""
        public = partial(self._drafts.screen.public_id, draft.part)
        for id, reason in draft.withheld.items():
            yield draft.name, public(id), reason, public(draft.bases[id]) if id in draft.bases else None

    def _write_table(self, root: Path, draft: Draft, placing: Placing) -> Config:
        self._progress.start(f"Writing {draft.name}", len(draft.rows))
        config = Config(description=draft.description, columns=draft.public_columns, splits={}, side_of=draft.side_of)
        present = config.present(self._form.standoff)
        if not draft.is_split:
            config.splits = write_config(
                root, draft.folder, present, SPLITS[:1], ((SPLITS[0], row) for row in draft.rows)
            )
            return config
        config.splits = write_config(root, draft.folder, present, SPLITS, self._rows(draft, placing))
        config.withheld = dict(sorted(Counter(draft.withheld.values()).items()))
        if plan := placing.plan_of(draft):
            config.method, config.seed, config.leakage = plan.method, plan.seed, placing.leakage(draft)
        return config

    def _rows(self, draft: Draft, placing: Placing) -> Iterator[tuple[str, Row]]:
        """The rows as they are written. Keeps what the version and the warnings need of them."""
        screen, content = self._drafts.screen, self._drafts.content
        hashes = self.hashes[draft.name] = TableHashes.of(draft.public_columns, draft.public_columns)
        hashed, held_out = screen.hashed_columns(draft.part, draft.columns), set(placing.held_out_before(draft))
        for row in draft.kept_rows():
            self._progress.advance()
            if not self._fill_pictures(row, draft):
                draft.withheld[row["id"]] = Withholding.PICTURE_LOST.value
                continue
            split = placing.split_of(row, draft)
            if split != SPLITS[0]:
                held_out.add(row["id"])
            row |= {name: screen.hashed(row[name]) for name in hashed if row.get(name)}
            content.update(b"\n".join([split.encode(), *hashes.add(row["id"], split, row), b""]))
            self._open_labels[draft.name] += bool(row.get(OPEN))
            yield split, row
        withheld = self._withheld(draft)
        hashes.withheld = {spreadsheet_safe(id): reason for id, reason in withheld.items()}
        hashes.held_out = sorted(held_out)
        content.update(orjson.dumps([draft.name, hashes.declared, list(withheld.items())]))

    def _fill_pictures(self, row: Row, draft: Draft) -> bool:
        """Give a row its pictures' bytes and count their licences, unless one is lost."""
        pictures = list(pictures_of(row, draft.columns))
        for picture in pictures:
            if self._form.standoff or not licence_allowed(picture.licence, self._embedded):
                has_url = any(one.name == f"{picture.column}_url" for one in draft.public_columns)
                if not (has_url and is_web(picture.url or "")):
                    self._unreachable.add(picture.sha256)
                continue
            try:
                content = self._workspace.images.read(picture.sha256)
            except PictureError:
                self.lost.add(picture.sha256)
                return False
            row[picture.column] = cell = image_cell(content, picture.sha256, picture.format)
            if cell["bytes"] != content:
                self.cleaned.add((cell["path"].split(".")[1], picture.sha256))
        for picture in pictures:
            self._licences.setdefault((split_key(row, draft.columns), picture.sha256), picture.licence or UNKNOWN)
        return True

    def _manifest(self, configs: dict[str, Config]) -> Manifest:
        settings, main, funnel = self._workspace.settings.release, self.tables[0], dict(self._funnel)
        for name, config in configs.items():
            if config.is_split:
                funnel[f"{name}: items"] = sum(config.sizes().values()) + sum(config.withheld.values())
                funnel |= {f"{name}: withheld, {reason}": number for reason, number in config.withheld.items()}
                funnel[f"{name}: released"] = sum(config.sizes().values())
        return Manifest(
            generator=f"corpus-builder {version('corpus-builder')}",
            **settings.model_dump(include={*_AUTHORS_SAY, "version"}),
            description=settings.description or f"Each row: {main.description[0].lower()}{main.description[1:]}",
            date=str(settings.date or self._day or ""),
            language=self._settings.usual.get("language") or self._workspace.settings.language,
            standoff=self._form.standoff,
            mixed=self._form.mixed,
            omitted=settings.omit_columns,
            categories=settings.category_columns,
            pictures_without_url=len(self._unreachable),
            default_config=main.name,
            configs=configs,
            tasks=self._tasks,
            agreement=render_markdown(without_tasks_disclosures(self._report)),
            systems=systems.render_markdown(self._comparison, brief=True).strip(),
            funnel=funnel,
            image_licences=dict(sorted(Counter(self._licences.values()).items(), key=lambda one: (-one[1], one[0]))),
            settings=self._settings.usual,
            settings_varied=self._settings.varied,
            settings_unknown=self._settings.unknown,
            datasheet={name: answer for name, answer in settings.datasheet if answer},
        )

    def _warnings(self, manifest: Manifest) -> Iterator[str]:
        yield from self._changes.values()
        for name in (protocol.name for protocol in self._protocols if not protocol.installed):
            yield f"the task {name} is not installed: its labels are those that the workspace last decided"
        for name, number in (+self._single_votes).items():
            yield f"{name}: rows that rest on a single vote: {number:,} (see the column `votes`)"
        for name, number in (+self._open_labels).items():
            yield (
                f"{name}: rows with an open label, which is null: {number:,} "
                "(the annotators disagreed and nobody has adjudicated, or votes are still owed)"
            )
        if self._unreachable and self._form.mixed:
            yield (
                f"pictures that are not embedded and have no URL: {len(self._unreachable):,} "
                "(`rehydrate` needs the reader's own copies of them)"
            )
        unknown = manifest.image_licences.get(UNKNOWN)
        if unknown and not self._form.standoff and licence_allowed(None, self._embedded):
            total = len(self._licences)
            is_one_each = len({key for key, _ in self._licences}) == total
            what = count(total, "sample") if is_one_each else count(total, "picture of a sample", "pictures of samples")
            yield (
                f"the licence of the picture is unknown for {unknown:,} of {what}: "
                "do not publish them without permission (see --standoff, --mixed and release.allowed_licences)"
            )
        if notice := manifest.origin_notice:
            yield notice
