"""Holding what is said of a large action beforehand against what it then does."""

import re

import pytest

import corpus_builder as cb
from annotation.protocols.roles import Role
from corpus_builder.campaign.forecasts import forecast_hand_over, forecast_handout, forecast_void
from corpus_builder.workspace.items import count_items

FORECASTS = {cb.void: forecast_void, cb.hand_over: forecast_hand_over, cb.assign: forecast_handout}


def large_actions(workspace, task, person):
    """Each that the pages offer about a person and a task, as a call and its arguments."""
    one = {"task": task, "annotators": [person]}
    return [
        *((cb.void, {"annotator": person, "task": where, "reason": "careless"}) for where in (task, None)),
        *((cb.void, {"annotator": person, "task": where, "undo": True}) for where in (task, None)),
        (cb.void, {"task": task, "batch": 1, "reason": "unclear"}),
        *((cb.hand_over, {"annotator": person, "undo": undo}) for undo in (False, True)),
        (cb.assign, {"task": task, "refill": True}),
        (cb.assign, {"task": task, "limit": count_items(workspace, task, Role.VOTE) + 2}),
        (cb.assign, {**one, "role": Role.ADJUDICATION}),
        (cb.assign, {**one, "role": Role.AUDIT, "limit": 3}),
    ]


def check_forecast(workspace, call, arguments):
    """The forecast, once the action was done and rolled back. None if both refuse it, in the same words."""
    try:
        effect = cb.rehearse(workspace, lambda opened: call(opened, **arguments))
    except cb.InputError as refusal:
        with pytest.raises(cb.InputError, match=re.escape(str(refusal))):
            FORECASTS[call](workspace, **arguments)
        return None
    said = FORECASTS[call](workspace, **arguments)
    context = arguments, said, effect
    assert set(said.changes) <= set(effect.changes), context
    assert said.notes or said.changes == effect.changes, context
    assert not (said.is_idle and effect.changes), context
    if call is cb.assign:
        handout, notes = effect.result, " ".join(said.notes)
        assert said.is_idle or effect.lines() or "budget" in notes or "up to" in notes, context
        if not said.is_idle and "limit" in arguments and "role" not in arguments:
            most = re.search(r"go out: up to (\d+)", notes)
            before = count_items(workspace, handout.task, Role.VOTE)
            taken = cb.rehearse(workspace, lambda w: call(w, **arguments) and count_items(w, handout.task, Role.VOTE))
            assert taken.result - before <= (int(most[1]) if most else 0), context
        else:
            short = re.search(r"(\d+) items? still need", notes)
            assert handout.unstaffed == (int(short[1]) if short else 0) or "up to" in notes or "is drawn" in notes, (
                context
            )
            if most := re.search(r"gets up to (\d+)", notes):
                assert handout.items <= int(most[1]), context
    return said
