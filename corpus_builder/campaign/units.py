"""The kinds of thing that a task can judge, and where each comes from."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from annotation.errors import InputError, suggest
from corpus_builder.campaign.decisions import decisions
from corpus_builder.language import text_id
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.added_images import added_images
from corpus_builder.workspace.items import Item, ready_sentences
from corpus_builder.workspace.pairs import added_pairs


def sentences(workspace: Workspace) -> Iterator[Item]:
    from corpus_builder.sources import clean_text

    for sentence_id, sentence, candidates in ready_sentences(workspace):
        yield Item(
            sentence_id, {"sentence": clean_text(sentence, workspace.settings.language), "candidates": candidates}
        )


def samples(workspace: Workspace) -> Iterator[Item]:
    for decision in decisions(workspace, "best-match"):
        if decision.status == "kept":
            image = decision.labels["best"]
            content = {"sentence_id": decision.item_id, "sentence": decision.content["sentence"], "image": image}
            yield Item(text_id(decision.item_id, image), content)


def images(workspace: Workspace) -> Iterator[Item]:
    for image in added_images(workspace):
        if image.status == "ready":
            yield Item(image.name, {"image": image.sha256, "name": image.name, "group": image.group})


def descriptions(workspace: Workspace) -> Iterator[Item]:
    """An id covers the text, so a corrected description is a new item."""
    for decision in decisions(workspace, "describe"):
        for ballot in decision.ballots:
            if not ballot.problems and decision.status != "withdrawn":
                text, image = ballot.answers["description"], decision.content["image"]
                content = {"sentence": text, "image": image, "image_id": decision.item_id, "seat": ballot.seat}
                yield Item(text_id(decision.item_id, str(ballot.seat), text), content)


def parsed_descriptions(workspace: Workspace) -> Iterator[Item]:
    from corpus_builder.linguistics import items

    return items.parsed_descriptions(workspace)


def pairs(workspace: Workspace) -> Iterator[Item]:
    """The pairs that were added, then each image's first two descriptions."""
    yield from added_pairs(workspace)
    for decision in decisions(workspace, "describe"):
        if decision.status == "kept" and len(decision.ballots) >= 2:
            a, b = decision.labels["description"][:2]
            authors = [ballot.annotator for ballot in decision.ballots[:2]]
            content = {"sentence_a": a, "sentence_b": b, "extra": {}, "image_id": decision.item_id, "authors": authors}
            yield Item(text_id(decision.item_id, a, b), content)


class Unit(NamedTuple):
    items: Callable[[Workspace], Iterator[Item]]
    built_on: str | None  # the task whose answers make these items, and can unmake them
    supply: str  # how a user gets some


_UNITS = {
    "sentence": Unit(sentences, None, "Find images with `corpus-builder crawl`."),
    "sample": Unit(samples, "best-match", "Finish some best-match items and import them."),
    "image": Unit(images, None, "Add pictures with `corpus-builder add-images`."),
    "description": Unit(descriptions, "describe", "Finish some of the describe task and import it."),
    "parsed-description": Unit(
        parsed_descriptions, "describe", "Import descriptions, then run `corpus-builder parse`."
    ),
    "pair": Unit(pairs, "describe", "Add some with `corpus-builder add-pairs`, or finish the describe task."),
}


def unit_named(unit: str) -> Unit:
    if unit not in _UNITS:
        raise InputError(f"a protocol names the unknown unit {unit!r}", fix=suggest(unit, _UNITS))
    return _UNITS[unit]


def items_of(workspace: Workspace, unit: str) -> Iterator[Item]:
    return unit_named(unit).items(workspace)
