"""The items of the `tree` task."""

from collections.abc import Iterator

from corpus_builder.campaign.units import descriptions
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.items import Item
from corpus_builder.workspace.parses import stored_parses


def parsed_descriptions(workspace: Workspace) -> Iterator[Item]:
    """The descriptions that have been parsed, each with its two `parses` as CoNLL-U."""
    for item in descriptions(workspace):
        if parses := stored_parses(workspace, item.content["sentence"]):
            yield Item(item.id, {**item.content, "parses": [parses.tree_a, parses.tree_b]})
