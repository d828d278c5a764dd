"""Packets: one person's part of one batch, which becomes one Label Studio project."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from annotation.protocols import Protocol
from annotation.protocols.registry import protocol_class
from corpus_builder.campaign.guidelines import to_html
from corpus_builder.workspace import Workspace, assignments
from corpus_builder.workspace.assignments import Assignment
from corpus_builder.workspace.batches import batches, guideline_versions


@dataclass(frozen=True)
class Packet:
    task: str
    batch: int
    annotator: str
    open: int
    total: int
    config: str = field(repr=False)
    instructions: str = field(repr=False)  # HTML
    protocol: Protocol = field(repr=False, compare=False)

    @property
    def name(self) -> str:
        return f"{self.task}-{self.batch:03d}"


def packets(workspace: Workspace, task: str | None = None) -> list[Packet]:
    """Every packet that was ever assigned, oldest first."""
    found = []
    for batch in batches(workspace, task):
        instructions = to_html(dict(guideline_versions(workspace, batch.task))[batch.guidelines])
        protocol = protocol_class(batch.task)(batch.setup)
        for annotator, owed, total in assignments.packet_sizes(workspace, batch.task, batch.number):
            found.append(Packet(batch.task, batch.number, annotator, owed, total, batch.config, instructions, protocol))
    return found


def open_assignments(workspace: Workspace, packet: Packet) -> Iterator[Assignment]:
    return assignments.owed_in(workspace, packet.task, packet.batch, packet.annotator)


def packet_tasks(workspace: Workspace, packet: Packet, image_url: Callable[[str], str]) -> Iterator[dict[str, Any]]:
    """The open assignments as Label Studio tasks. `image_url` gives an image's address from its SHA-256."""
    for owed in open_assignments(workspace, packet):
        keys = {"task": owed.task, "item_id": owed.item_id, "annotator": owed.annotator}
        yield {"data": {**packet.protocol.task_data(owed.view, image_url), **keys, "assignment_id": owed.assignment_id}}


def packet_images(workspace: Workspace, packet: Packet) -> set[str]:
    return {image for owed in open_assignments(workspace, packet) for image in packet.protocol.images(owed.view)}


def closed_assignments(workspace: Workspace, packet: Packet) -> set[str]:
    """Ids that have no answer and need none any more."""
    return assignments.closed_ids(workspace, packet.task, packet.batch, packet.annotator)
