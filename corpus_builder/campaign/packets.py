"""Packets: one person's part of one batch, which becomes one Label Studio project."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from annotation.protocols import Protocol
from annotation.protocols.base import View
from annotation.protocols.roles import Role
from corpus_builder.campaign.guidelines import Instructions, instructions_for
from corpus_builder.campaign.tasks import batch_protocols
from corpus_builder.pictures.store import lost_note
from corpus_builder.workspace import Workspace, assignments
from corpus_builder.workspace.assignments import Assignment
from corpus_builder.workspace.batches import batches, guideline_versions
from corpus_builder.workspace.database import BUSY_SECONDS
from corpus_builder.workspace.participants import participant_names
from corpus_builder.workspace.workloads import workloads

LOCAL_FILES = "/data/local-files/?d=images/"


@dataclass(frozen=True)
class Packet:
    task: str
    batch: int
    annotator: str
    open: int
    total: int
    config: str = field(repr=False)
    guidelines: Instructions = field(repr=False)
    protocol: Protocol = field(repr=False, compare=False)
    waiting: int = 0  # open tasks that an export held back, since they show a lost picture

    @property
    def name(self) -> str:
        return f"{self.task}-{self.batch:03d}"

    @property
    def instructions(self) -> str:
        """The guidelines as HTML, with pictures at the addresses that `export_files` gives them by default."""
        return self.guidelines.html(lambda sha256: f"{LOCAL_FILES}{sha256}.jpg")


def whole_batches(workspace: Workspace) -> AbstractContextManager[None]:
    """Keep others from making a batch during the block. A large one is written in steps, and must not go out half."""
    if workspace.in_transaction:  # nobody else writes, or sees what is written
        return nullcontext()
    return workspace.lock("hand-out", wait=BUSY_SECONDS)


def packets(workspace: Workspace, task: str | None = None, participant: str | None = None) -> list[Packet]:
    """Every packet that was ever assigned, oldest first, of the tasks that are installed.

    Participants' packets go to the workspace's own server as they are claimed, and are given only when one is named.
    """
    listed = batches(workspace, task)  # first, since a participant may add one at any time
    found, protocols, crowd = [], batch_protocols(workspace), participant_names(workspace)
    for batch in listed:
        if not (protocol := protocols[batch.task, batch.number]).installed:
            continue
        text = dict(guideline_versions(workspace, batch.task))[batch.guidelines]
        usual = instructions_for(protocol, text)
        for load in workloads(workspace, batch.task, batch=batch.number):
            annotator, owed, total = load.annotator, load.open, load.total
            if not (annotator == participant and owed if participant else annotator not in crowd):
                continue
            packet = Packet(batch.task, batch.number, annotator, owed, total, batch.config, usual, protocol)
            first = next(open_assignments(workspace, packet), None) if owed and protocol.audit_guidelines else None
            if first and first.role == Role.AUDIT:
                packet = replace(packet, guidelines=instructions_for(protocol, text, audit=True))
            found.append(packet)
    return found


def open_assignments(workspace: Workspace, packet: Packet) -> Iterator[Assignment]:
    return assignments.owed_in(workspace, packet.task, packet.batch, packet.annotator)


def packet_tasks(
    workspace: Workspace, packet: Packet, image_url: Callable[[str], str], without: Collection[str] = ()
) -> Iterator[dict[str, Any]]:
    """The open assignments as Label Studio tasks. `image_url` gives an image's address from its SHA-256."""
    for owed in open_assignments(workspace, packet):
        if owed.assignment_id not in without:
            yield task_of(packet, owed.assignment_id, owed.item_id, owed.view, image_url)


def task_of(
    packet: Packet, assignment_id: str, item_id: str, view: View, image_url: Callable[[str], str]
) -> dict[str, Any]:
    keys = {"task": packet.task, "item_id": item_id, "annotator": packet.annotator, "assignment_id": assignment_id}
    return {"data": packet.protocol.task_data(view, image_url) | keys}


def packet_images(workspace: Workspace, packet: Packet) -> set[str]:
    """The pictures that its open tasks and their guidelines show."""
    shown = {image for owed in open_assignments(workspace, packet) for image in packet.protocol.images(owed.view)}
    return shown.union(packet.guidelines.pictures if packet.open else ())


def waiting_assignments(workspace: Workspace, packet: Packet, lost: set[str]) -> set[str]:
    """Ids that cannot go out, since they show one of these lost pictures."""
    owed = open_assignments(workspace, packet) if lost else ()
    return {one.assignment_id for one in owed if not lost.isdisjoint(packet.protocol.images(one.view))}


def waiting_note(tasks: int, lost: Collection[str]) -> str:
    return f"{lost_note(lost)} Tasks that wait for them, and go out with the export after that: {tasks:,}."


def closed_assignments(workspace: Workspace, packet: Packet) -> set[str]:
    """Ids that have no answer and need none any more."""
    return assignments.closed_ids(workspace, packet.task, packet.batch, packet.annotator)
