"""The sentence, image and headline triples on which best-match annotators concur."""

from corpus_builder.campaign.decisions import decisions
from corpus_builder.language import text_id
from corpus_builder.release.columns import Column
from corpus_builder.release.tables import shared
from corpus_builder.release.tables.draft import Draft, Drafts, Unit
from corpus_builder.workspace.provenance import first_occurrence, found_as

DESCRIPTION = "A sentence, its headline, and the picture that annotators chose as its best match."
COLUMNS = [
    Column(name="id", type="string", description="16 hex digits of the NFC sentence's SHA-256.", key="sentence_id"),
    shared.SENTENCE,
    Column(name="headline", type="string", description="The headline of its first occurrence.", restricted=True),
    *shared.PICTURE_COLUMNS,
    Column(name="image_provider", type="string", description="The search back end that found the picture."),
    Column(name="image_rank", type="int64", description="Its rank in the search results, from 1."),
    Column(name="headline_id", type="string", description="A hash of the headline, made as `id` is."),
    *shared.SOURCE_COLUMNS,
    *shared.JUDGEMENT_COLUMNS,
]
MATCH_SCORE = Column(name="match_score", type="float64", description="Mean match score, 1 to 3; null if not rated.")


def draft_mmss(drafts: Drafts, tasks: list[str]) -> None:
    workspace = drafts.workspace
    scores = {
        (decision.content["sentence_id"], decision.content["image"]): decision.labels["match_score"]
        for decision in (decisions(workspace, "match-score") if "match-score" in tasks else ())
        if decision.status == "kept"
    }
    draft = Draft(drafts, "mmss", DESCRIPTION, [*COLUMNS, MATCH_SCORE] if scores else COLUMNS)
    for decision in decisions(workspace, "best-match"):
        if decision.status != "kept":
            draft.withheld[decision.item_id] = decision.status
            continue
        sentence_id, sha256 = decision.item_id, decision.labels["best"]
        first, found = first_occurrence(workspace, sentence_id), found_as(workspace, sentence_id, sha256)
        row = {
            "id": sentence_id,
            **shared.sentence_cells(first),
            "headline": first["headline"] or None,
            "headline_id": text_id(first["headline"]) if first["headline"] else None,
            **shared.picture_cells(workspace, sha256, found),
            "image_provider": found.get("provider"),
            "image_rank": found.get("rank"),
            **shared.judgement_cells([decision]),
            "match_score": scores.get((sentence_id, sha256)),
        }
        draft.add(Unit("mmss", sentence_id), row, first["extra"])
