"""What every choice among an item's own options has: screen slots, a blind baseline, and maybe systems."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import bdtrc

from annotation.agreement import model
from annotation.agreement.blind import Blind
from annotation.agreement.outcomes import SystemsOf
from annotation.agreement.reading.choices import Choices
from annotation.agreement.reading.judgements import Judgements
from annotation.agreement.stats.arrays import Floats, Ints, defined, divide, sum_by, tally
from annotation.agreement.stats.coefficients import likeness
from annotation.agreement.stats.metrics import Nominal
from annotation.agreement.stats.ratings import Ratings
from annotation.agreement.stats.strengths import bradley_terry, has_strengths
from annotation.agreement.subsets import Bootstrap, Resamples
from annotation.wording import natural

MAX_SYSTEMS = 50
_FALSE_ALARMS = 0.001  # the chance that a campaign of honest annotators has one flagged for a slot


def add_kappa(question: model.QuestionReport, ratings: Ratings, blind: Blind, bootstrap: Bootstrap) -> None:
    observed = likeness(ratings.patterns, Nominal())[ratings.patterns.of_item[blind.items]]
    question.percent_blind = defined(100 * blind.agreement.mean())
    question.kappa_blind = defined(1 - divide((1 - observed).sum(), (1 - blind.agreement).sum().round(9)))
    if question.kappa_blind is not None:
        drawn = Resamples(csr_array(np.c_[1 - observed, 1 - blind.agreement - blind.through_rates]), bootstrap)
        question.kappa_blind_ci = drawn.bounds(question.kappa_blind, 1 - divide(*drawn.sums.T))


def add_habits(annotators: list[model.AnnotatorSummary], ratings: Ratings, choices: Choices) -> None:
    """Give each annotator their rates of "none" and of the first slot, and flag those who favour a slot."""
    who, size, free = ratings.annotator, len(annotators), choices.free
    nones = divide(sum_by(who, choices.position == 0, size), np.bincount(who, minlength=size))
    who, slot, offered = who[free], choices.slot[free], choices.offered[free]
    slots = range(1, choices.most + 1)
    picks = np.bincount(who, minlength=size)[:, None]
    chosen = np.array([sum_by(who, slot == place, size) for place in slots]).T
    shares = divide(chosen, picks)
    if choices.shuffled:
        usual = divide(np.array([sum_by(who, (offered >= place) / offered, size) for place in slots]).T, picks)
    else:
        # The first slot holds the search's best hit, which honest people favour too: compare with the others.
        usual = (chosen.sum(axis=0) - chosen + 0.5) / (picks.sum() - picks + 1)
    unlikely = bdtrc(chosen - 1, picks, usual) < _FALSE_ALARMS / chosen.size
    flagged = unlikely & (shares > usual + 0.1) & (shares >= (0 if choices.shuffled else 0.9))
    source = "chance" if choices.shuffled else "others"
    for code, annotator in enumerate(annotators):
        annotator.percent_none = defined(100 * nones[code]) if choices.searched or nones.any() else None
        annotator.percent_first_slot = defined(100 * shares[code, 0])
        for place in np.flatnonzero(flagged[code]):
            share, expected = shares[code, place], usual[code, place]
            text = f"picks slot {place + 1} in {share:.0%} of choices ({source}: {expected:.0%})"
            annotator.flags.insert(0, model.AnnotatorFlag(code="slot_bias", text=text))


def compare_systems(
    judgements: Judgements, systems_of: SystemsOf | None, bootstrap: Bootstrap
) -> list[model.SystemStrength]:
    """The systems behind the options, strongest first. Named options are systems themselves."""
    ratings, choices = judgements.ratings, judgements.choices
    if not choices or not (choices.named or systems_of):
        return []
    behind: list[tuple[int, int, str]] = []  # item, position and system
    for item, options in enumerate(choices.candidates):
        given = systems_of(ratings.items[item]) if systems_of else {option: [option] for option in options}
        behind += [(item, at, name) for at, option in enumerate(options, 1) for name in given.get(option, ())]
    names = sorted({name for *_, name in behind}, key=natural)
    if len(names) > MAX_SYSTEMS:
        judgements.notes.append(f"Up to {MAX_SYSTEMS} systems are compared, and there are {len(names):,}.")
    if not 1 < len(names) <= MAX_SYSTEMS:
        return []
    code, size = {name: number for number, name in enumerate(names)}, len(names)
    gave = np.zeros((len(ratings.items), choices.most + 1, size), np.int8)
    gave[tuple(np.array([(item, at, code[name]) for item, at, name in behind]).T)] = 1
    by_item = _wins(ratings, choices, gave)
    wins, drawn = by_item.sum(axis=0).reshape(size, size), Resamples(by_item, bootstrap)
    tables = np.concatenate([wins[None], drawn.sums.reshape(-1, size, size)])
    strengths = bradley_terry(tables) if has_strengths(wins) else np.full((1, size), np.nan)
    return listed_systems(names, tables, strengths, drawn)


def listed_systems(
    names: Sequence[str], tables: Floats, strengths: Floats, drawn: Resamples
) -> list[model.SystemStrength]:
    """The strongest first. The tables of wins and the strengths are those of all the items, then of each resample.

    One that won the same share in every item that had it, as in a single one, gives resampling nothing to vary. It gets
    no intervals, since they would look certain.
    """
    games = tables.sum(axis=2) + tables.sum(axis=1)
    rates, strengths = divide(tables.sum(axis=2), games), strengths.round(8)
    varies = (np.abs(rates[1:] - rates[0]) > 1e-9).any(axis=0)
    found = [
        model.SystemStrength(
            name=name,
            comparisons=round(games[0, number]),
            win_rate=defined(rates[0, number]),
            win_rate_ci=drawn.bounds(rates[0, number], rates[1:, number]) if varies[number] else None,
            strength=defined(strengths[0, number]),
            strength_ci=drawn.bounds(strengths[0, number], strengths[1:, number]) if varies[number] else None,
        )
        for number, name in enumerate(names)
    ]
    return sorted(found, key=lambda system: (-(system.strength or 0), -(system.win_rate or 0)))


def _wins(ratings: Ratings, choices: Choices, gave: Ints) -> csr_array:
    """For each item, how often each system beat each other, as one row. `gave` is by item, position and system.

    A chosen option beats each other one on its screen. Systems that gave the chosen picture, and all that were
    found "equal", each get half a win over the other.
    """
    size = gave.shape[2]
    on_screen = gave[ratings.item[:, None], choices.orders[choices.order]].sum(axis=1, dtype=np.int16)
    best = np.where(choices.position[:, None] < 0, on_screen, gave[ratings.item, choices.position.clip(min=0)])
    blocks = []
    for winner in range(size):
        rows = np.flatnonzero(best[:, winner])
        won = best[rows, winner, None] * (on_screen[rows] - best[rows] / 2) * (np.arange(size) != winner)
        blocks.append(tally(ratings.item[rows], np.arange(len(rows)), (len(ratings.items), len(rows))) @ csr_array(won))
    return hstack(blocks, format="csr")
