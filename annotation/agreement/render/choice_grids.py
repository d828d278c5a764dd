"""The tables and sentences that only a pick among a list of pictures has, such as best-match."""

from collections.abc import Iterator

from annotation.agreement.model import BestMatch, ItemProfile, PlaceChosen, QuestionReport
from annotation.agreement.render.grids import (
    Cell,
    Grid,
    alpha_cell,
    decimal,
    name_cell,
    number_cell,
    percent,
    percent_cell,
    subset_grid,
)
from annotation.wording import count


def funnel_grid(question: QuestionReport, match: BestMatch) -> Grid:
    funnel, kept = match.funnel, " (kept)" if match.from_search else ""
    steps = {
        f"the same image{kept}": funnel.same_image,
        "all chose none": funnel.both_none,
        "some chose none": funnel.one_none,
        "different images": funnel.different,
        "incomplete": funnel.incomplete,
    }
    if question.overlap:  # many items have a single vote
        names = ["one image", "none", "an image and none", "different images", "incomplete"]
        steps = dict(zip(names, steps.values(), strict=True))
    elif not question.paired_items:
        steps = {f"an image{kept}": funnel.same_image, "none": funnel.both_none, "incomplete": funnel.incomplete}
    steps |= {"picture withdrawn": match.withdrawn} if match.withdrawn else {}
    total = sum(steps.values())
    rows = [[name_cell(name), number_cell(items), percent_cell(100 * items / total)] for name, items in steps.items()]
    return Grid("What the annotators chose", ["outcome", "items", "share"], rows)


def strata_grid(match: BestMatch) -> Grid:
    rows = [
        [
            name_cell(stratum.name),
            number_cell(stratum.items),
            Cell(percent(stratum.percent_agreement)),
            Cell(percent(stratum.percent_chance)),
            alpha_cell(stratum.alpha, stratum.alpha_ci),
        ]
        for stratum in match.strata
    ]
    note = " ".join(f"With {count(s.candidates, 'candidate')}, {s.undefined}." for s in match.strata if s.undefined)
    return Grid("By number of candidates", ["candidates", "items", "agreement", "chance", "alpha"], rows, note)


def steps_grid(match: BestMatch) -> Grid:
    return subset_grid("Two questions in one", "question", [match.any_match, match.which_image])


def baseline_grid(question: QuestionReport, match: BestMatch) -> Grid:
    funnel, agreement = match.funnel, question.percent_agreement
    complete = funnel.same_image + funnel.both_none + funnel.one_none + funnel.different
    kept = 100 * funnel.same_image / complete if complete and not question.overlap else None
    scores = [("these annotators", agreement, kept, match.pooled_alpha)]
    scores += [(f"blind: {b.name}", b.percent_agreement, b.percent_kept, b.pooled_alpha) for b in match.baselines]
    rows = [[name_cell(n), percent_cell(a), Cell(percent(k)), Cell(decimal(p))] for n, a, k, p in scores]
    note = (
        "The habits are the rates of “none” and of each slot on screen. Alpha pooled over all numbers of candidates "
        "rewards even blind annotators, so the report's alpha is stratified."
    )
    header = ["who", "agreement", "kept" if match.from_search else "same image", "pooled alpha"]
    return Grid("Against annotators who never look", header, rows if match.baselines else [], note)


def places_grid(match: BestMatch) -> Grid:
    def share(places: list[PlaceChosen], place: int) -> Cell:
        return percent_cell(places[place].percent, places[place].percent_expected) if place < len(places) else Cell("")

    rows = [
        [name_cell(str(rank.place)), share(match.slots, i), share(match.ranks, i), Cell(percent(rank.percent_expected))]
        for i, rank in enumerate(match.ranks)
    ]
    source = match.ranked_by
    note = (
        "Each annotator saw an order of their own, so a liking for a slot is a habit, and one for a rank comes from "
        f"the {source}."
        if match.shuffled
        else "The order was not shuffled, so slots and ranks cannot be told apart."
    )
    return Grid("Where the chosen image was", ["place", "slot on screen", f"{source} rank", "if even"], rows, note)


def outcome_grid(match: BestMatch) -> Grid:
    def row(name: str, outcome: ItemProfile) -> list[Cell]:
        means = (
            (outcome.mean_candidates, 2),
            (outcome.mean_rank, 2),
            (outcome.mean_words, 1),
            (outcome.median_seconds, 1),
        )
        return [name_cell(name), number_cell(outcome.items), *(Cell(decimal(*mean)) for mean in means)]

    header = ["outcome", "items", "mean candidates", "mean rank", "mean words", "median seconds"]
    if match.from_search:
        title, rows = "Kept against dropped items", [row("kept", match.kept), row("dropped", match.dropped)]
    else:
        title, rows = "Items with and without an image", [row("with", match.kept), row("without", match.dropped)]
    return Grid(title, header, rows).without_empty_columns()


def kept_line(question: QuestionReport, match: BestMatch) -> str:
    same, others = match.funnel.same_image, match.kept.items - match.funnel.same_image
    kept = "kept" if match.from_search else "given an image"
    if question.overlap:
        return f"{count(match.kept.items, 'item was', 'items were')} {kept}."
    if not question.paired_items:
        return f"No item had a second vote, and {count(same, 'item was', 'items were')} {kept} on one."
    in_all = count(match.kept.items, "was", "were")
    settled = f" With {others:,} more that a majority or an adjudicator settled, {in_all} {kept}."
    return f"The annotators all chose the same image for {count(same, 'item')}.{settled if others else ''}"


def findings(question: QuestionReport, match: BestMatch) -> Iterator[str]:
    if question.overlap or not question.paired_items or match.kept.items > match.funnel.same_image:
        yield kept_line(question, match)
    elif match.from_search:
        yield "Agreement is measured before any item is dropped; on the kept items it is 100% by construction."
    if (near := match.near_duplicates) and match.funnel.different:
        effect = f"; as agreements they would make alpha {decimal(near.alpha_if_merged)}" if near.items else ""
        splits = "the overlap's splits" if question.overlap else count(match.funnel.different, "split")
        yield f"Near-duplicate pictures explain {near.items:,} of {splits} between images{effect}."
    if not match.audit:
        yield f"No audit yet says how many of the {'kept samples' if match.from_search else 'labels'} are wrong."
