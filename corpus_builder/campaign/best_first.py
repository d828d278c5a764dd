"""Handing out the sentences with the best search scores first, and what a pilot says of those scores."""

import math
from dataclasses import dataclass

from annotation.errors import InputError
from annotation.protocols import Protocol
from annotation.protocols.roles import Role
from annotation.wording import count, inflect, part_of
from corpus_builder.language import text_id
from corpus_builder.workspace import Workspace, items, scores
from corpus_builder.workspace.scores import BestFirstBatch

FEWEST_JUDGED = 20  # items, before their yield says anything
_BANDS = 5
_PLACES = 16**8  # in a packet's order, as an assignment's id spells them


@dataclass(frozen=True)
class ScoreBand:
    """Judged items with a score from `lowest` up to the band above, and what a cut-off at `lowest` would have done."""

    lowest: float
    items: int
    samples: int
    items_saved: float  # the share of all judged items that lie below it
    samples_lost: float  # the share of all samples


def check_best_first(protocol: Protocol, role: Role, min_score: float | None) -> None:
    if protocol.unit != "sentence" or role is not Role.VOTE:
        fix = "Give it for the votes of best-match, without --training, --adjudicate or --audit."
        raise InputError("--best-first and --min-score choose among sentences with candidates", fix=fix)
    if min_score is not None and not math.isfinite(min_score):
        raise InputError(f"--min-score cannot be {min_score}", fix="Give a number such as 0.5.")


def best_sentences(workspace: Workspace, task: str, least: float | None) -> list[tuple[int, float | None]]:
    """The position and score of each sentence that a task has not taken up, the best first, down to `least`."""
    ranked = list(scores.best_sentences(workspace, task))
    if ranked and ranked[0][1] is None:
        fix = (
            "Scores come from --index, --match meaning, or the score column of `add-candidates`. "
            "If an earlier version searched the index, `crawl --min-score 0` searches it again."
        )
        raise InputError("no waiting sentence has a score, so none is known to be best", fix=fix)
    eligible = [(at, score) for at, score in ranked if least is None or (score is not None and score >= least)]
    before = items.count_items(workspace, task, Role.VOTE)
    if ranked and not eligible and not before:
        raise InputError(f"no sentence has a score of {least:g}", fix=f"The best has {ranked[0][1]:g}.")
    return eligible


def record_selection(workspace: Workspace, task: str, batch: int, taken: list[tuple[int, float | None]]) -> None:
    """Note that a batch has taken these of the `best_sentences`."""
    if scored := [score for _, score in taken if score is not None]:
        scores.add_selection(workspace, BestFirstBatch(task, batch, len(taken), scored[-1]))


def places_in_order(waiting: list[str]) -> dict[str, str]:
    """Each item's place in people's order. The places are spread like hashes, so checks blend in and no score shows."""
    room = _PLACES // max(len(waiting), 1)
    return {id: f"{number * room + int(text_id(id), 16) % room:08x}" for number, id in enumerate(waiting)}


def selection_notices(workspace: Workspace, protocol: Protocol) -> list[str]:
    """What a reader of the task's figures must know, if scores chose its sentences."""
    task = protocol.name
    cut_offs = scores.crawl_cut_offs(workspace, task) if protocol.unit == "sentence" else []
    notices = [f"Search results with a score below {least:g} were not shown to annotators." for least in cut_offs]
    if not (made := scores.selections(workspace, task)):
        return notices
    chosen, total = sum(each.taken for each in made), items.count_items(workspace, task, Role.VOTE)
    which = f"{part_of(chosen, total, 'sentence')} {inflect(chosen, 'was', 'were')}"
    order = f"{which} handed out by search score, best first, and not at random"
    if left := scores.count_waiting(workspace, task):
        return [
            *notices,
            f"{order}, down to a score of {min(each.lowest for each in made):g}; "
            f"{count(left, 'more was', 'more were')} never handed out. "
            "This selected the corpus: it favours sentences that the search could match, and its yield and agreement "
            "may not hold for others.",
        ]
    return [*notices, f"{order}. None was left out, but any that are unfinished lean towards low scores."]


def score_yield(workspace: Workspace, protocol: Protocol) -> list[ScoreBand]:
    """Bands of about equally many judged items, the best first. Empty until a pilot has given enough."""
    judged = sorted(scores.judged_scores(workspace, protocol.name)) if protocol.unit == "sentence" else []
    samples = sum(kept for _, kept in judged)
    if len(judged) < FEWEST_JUDGED or not samples:
        return []
    bands, above = [], math.inf
    for lowest in sorted({judged[len(judged) * band // _BANDS][0] for band in range(_BANDS)}, reverse=True):
        within = [kept for score, kept in judged if lowest <= score < above]
        below = [kept for score, kept in judged if score < lowest]
        bands.append(ScoreBand(lowest, len(within), sum(within), len(below) / len(judged), sum(below) / samples))
        above = lowest
    return bands if len(bands) > 1 else []
