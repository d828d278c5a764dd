"""Writing packets as files, for any Label Studio."""

import html
import os
import shutil
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import orjson

from annotation.errors import InputError
from annotation.files.atomic import atomic_file, atomic_folder, write_text
from annotation.files.json_records import read_json_records
from annotation.files.paths import expand_home
from annotation.files.writers import write_json_list
from corpus_builder.campaign.packets import (
    LOCAL_FILES,
    Packet,
    open_assignments,
    packet_images,
    packets,
    waiting_assignments,
    waiting_note,
    whole_batches,
)
from corpus_builder.campaign.task_texts import TaskTexts, picture_address
from corpus_builder.pictures.display import prepare_copies
from corpus_builder.progress import SILENT, Progress
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.assignments import find_assignment
from corpus_builder.workspace.controls import set_last_output

_HOW_TO_SERVE = """\
Each folder <annotator>/<task>-<batch>/ is one Label Studio project, for that person alone.

1. Start Label Studio with these variables, so that it can serve images/:
       LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true
       LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT=<the full path of this folder>
2. Create a project. Paste config.xml under Settings > Labeling Interface > Code, and
   instructions.html under Settings > Annotation.
3. Under Settings > Cloud Storage, add a source storage of the type "Local files" with the path
   <the full path of this folder>/images. Do not sync it. Without it, no image loads.
4. Import tasks.json, and let the annotator press "Label All Tasks".
5. Export the project as JSON (not JSON_MIN or CSV), then run
       corpus-builder import-labelstudio -w WORKSPACE FILE...

If the tasks were exported with --images URL, copy images/ to that address and leave out steps 1 and 3.
A folder of the tree task also has a .conllu file. A linguist may edit that instead, and you import it likewise.
Tasks that had to wait for a lost picture come later, as tasks-2.json. Import that into the same project.
"""


def export_files(
    workspace: Workspace,
    task: str | None,
    output: str | Path,
    *,
    image_base_url: str | None = None,
    progress: Progress = SILENT,
) -> list[tuple[Packet, Path]]:
    """Write a folder for each packet with open work, and return them. No file of tasks is ever rewritten.

    Tasks that show a lost picture wait, and a later export adds them to their folder as a further file.
    """
    output = expand_home(output)
    check_destination(workspace, output, image_base_url)
    base = f"{image_base_url.rstrip('/')}/" if image_base_url else LOCAL_FILES
    with workspace.lock("export"), workspace.bulk(), ExitStack() as reading:
        with whole_batches(workspace):
            reading.enter_context(workspace.snapshot())
            folders = [(p, output / p.annotator / p.name) for p in packets(workspace, task) if p.open]
        for _, folder in folders:
            _check_ours(workspace, folder)
        if not (output / "README.txt").exists():
            write_text(output / "README.txt", _HOW_TO_SERVE)
        writer, written = _Writer(workspace, output / "images", base), []
        progress.start("Writing tasks and their images", sum(packet.open for packet, _ in folders))
        for packet, folder in folders:
            waiting = writer.complete(packet, folder) if folder.exists() else writer.write(packet, folder)
            written.append((replace(packet, waiting=len(waiting)), folder))
            progress.advance(packet.open)
    set_last_output(workspace, str(output.resolve()))
    for file in writer.later_files:
        progress.note(f"{file} has tasks that waited for a picture. Import it into that folder's project too.")
    if writer.lost:
        progress.note(waiting_note(sum(packet.waiting for packet, _ in written), writer.lost))
    return [(packet, folder) for packet, folder in written if folder.exists()]


def check_destination(workspace: Workspace, output: Path, image_base_url: str | None) -> None:
    """Refuse what cannot work, before a batch is assigned."""
    nearest = next(folder for folder in (output, *output.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise InputError("this is a file", file=nearest, fix="Name a folder with --output.")
    if not os.access(nearest, os.W_OK):
        raise InputError("this folder cannot be written to", file=nearest, fix="Name another with --output.")
    if output.resolve() == workspace.root:
        raise InputError("this is the workspace itself", file=output, fix="Give the tasks a folder of their own.")
    if image_base_url and not image_base_url.lower().startswith(("http://", "https://")):
        raise InputError(f"{image_base_url!r} is no address for images", fix="With --output, give --images https://...")


def _check_ours(workspace: Workspace, folder: Path) -> None:
    if not folder.exists():
        return
    for _, task in islice(read_json_records(folder / "tasks.json"), 1):
        data = task.get("data") if isinstance(task, dict) else None
        if isinstance(data, dict) and find_assignment(workspace, str(data.get("assignment_id"))):
            return
    raise InputError("this folder holds another workspace's tasks", file=folder, fix="Choose another --output.")


class _Writer:
    """Writes packets' folders, and the copies of pictures that go out with them."""

    def __init__(self, workspace: Workspace, images: Path, base: str) -> None:
        images.mkdir(parents=True, exist_ok=True)
        self.lost: set[str] = set()
        self.later_files: list[Path] = []
        self._workspace, self._images, self._base = workspace, images, base
        self._present = {file.stem for file in images.iterdir()}

    def write(self, packet: Packet, folder: Path) -> set[str]:
        """Make a packet's folder, unless all its tasks must wait. Returns the ids of those that wait."""
        with suppress(_AllWait), atomic_folder(folder) as partial:
            shown = self._write_tasks(packet, partial / "tasks.json")
            waiting = self._add_pictures(packet, shown | packet.guidelines.pictures)
            if len(waiting) == packet.open:
                raise _AllWait
            if waiting:
                self._write_tasks(packet, partial / "tasks.json", waiting)
                write_text(partial / "tasks-2.waiting", "\n".join(sorted(waiting)))
            write_text(partial / "config.xml", packet.config)
            title = f'<meta charset="utf-8"><title>{html.escape(packet.name)}</title>\n'
            guidelines = packet.guidelines.html(lambda sha256: picture_address(self._base, sha256))
            write_text(partial / "instructions.html", title + guidelines)
            if suffix := packet.protocol.offline_suffix:
                views = ((owed.assignment_id, owed.view) for owed in open_assignments(self._workspace, packet))
                write_text(partial / f"{packet.name}{suffix}", packet.protocol.write_offline(views))
        return waiting

    def complete(self, packet: Packet, folder: Path) -> set[str]:
        """Give a folder the tasks that waited: those listed in tasks-N.waiting become tasks-N.json."""
        waiting = self._add_pictures(packet, packet_images(self._workspace, packet))
        # A killed run can leave two lists. The earlier one then gives the same files again.
        if numbers := [int(file.stem.removeprefix("tasks-")) for file in folder.glob("tasks-*.waiting")]:
            listing = folder / f"tasks-{min(numbers)}.waiting"
            held = set(listing.read_text(encoding="utf-8").split())
            owed = {one.assignment_id for one in open_assignments(self._workspace, packet)}
            if ready := held & owed - waiting:
                self.later_files.append(listing.with_suffix(".json"))
                self._write_tasks(packet, self.later_files[-1], owed - ready)
                if held - ready:
                    write_text(folder / f"tasks-{min(numbers) + 1}.waiting", "\n".join(sorted(held - ready)))
                listing.unlink()
        return waiting

    def _write_tasks(self, packet: Packet, path: Path, without: Collection[str] = ()) -> set[str]:
        """Returns the pictures that the tasks show."""
        texts = TaskTexts(self._workspace, packet, self._base)
        write_json_list(path, map(orjson.Fragment, texts.all_but(without)))
        return texts.pictures

    def _add_pictures(self, packet: Packet, shown: set[str]) -> set[str]:
        """Put these pictures in the output, and return the ids of the tasks that show a lost one."""
        new = shown - self._present - self.lost
        self.lost |= prepare_copies(self._workspace.images, new)
        for sha256 in new - self.lost:
            source = self._workspace.images.display_path(sha256)
            try:
                (self._images / source.name).hardlink_to(source)
            except OSError:  # another disk, or one without links
                with atomic_file(self._images / source.name, durable=False) as partial:
                    shutil.copyfile(source, partial)
        self._present |= new
        return waiting_assignments(self._workspace, packet, shown & self.lost)


class _AllWait(Exception):
    """Abandons a folder that would have no task."""
