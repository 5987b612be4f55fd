"""From an observation back to the view that it encodes, and from a state back to the table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from whist_env._support.checks import as_array
from whist_env.cards import MIN_RANKS, NO_CARD, NUM_CARDS, NUM_RANKS, Bitboard
from whist_env.engine.bits import count, lowest
from whist_env.engine.dealing import begin_play
from whist_env.engine.holders import pack
from whist_env.engine.jit import kernel
from whist_env.engine.layout import AT, OBSERVATION_SIZE, STATE_SIZE, STATE_SLICES
from whist_env.engine.play import play_card
from whist_env.engine.record import TABLE, Floats, Records, View
from whist_env.errors import InvalidInputError
from whist_env.rules import MAX_POINTS


def decode_views(observation: Mapping[str, Any] | Floats) -> Records:
    """The views, TABLE[n], of one observation or a batch: the dict, or its `observation` array alone."""
    try:
        values = observation["observation"] if isinstance(observation, Mapping) else observation
        values = np.ascontiguousarray(as_array(values, np.float32))
    except (KeyError, TypeError, ValueError):
        raise InvalidInputError("expected a dict with the array 'observation', or that array") from None
    if values.ndim > 2 or values.shape[-1] != OBSERVATION_SIZE:
        raise InvalidInputError(
            f"an observation has shape ({OBSERVATION_SIZE},) or (n, {OBSERVATION_SIZE}), not {values.shape}"
        )
    values = values.reshape(-1, OBSERVATION_SIZE)
    views = np.zeros(len(values), TABLE)
    if (row := _read_views(values, views)) >= 0:
        raise InvalidInputError(
            f"observation {row} is not a Whist position. Was it normalised, rounded or built by hand?"
        )
    return views


def decode_states(states: ArrayLike) -> Records:
    """The tables, TABLE[n], of one state or a batch: North's view, with the other hands filled in."""
    values = as_array(states)
    if values.ndim not in (1, 2) or values.shape[-1] != STATE_SIZE:
        raise InvalidInputError(f"a state has shape ({STATE_SIZE},) or (n, {STATE_SIZE}), not {values.shape}")
    tables = decode_views(values[..., STATE_SLICES["north"]])
    held = values[..., STATE_SLICES["other_hands"]].reshape(-1, 3, NUM_CARDS) > 0.5
    tables["hands"][:, 1:] = held @ (1 << np.arange(NUM_CARDS))
    return tables


@kernel
def _read_views(observations: Floats, views: Records) -> int:
    """Returns the first row that is not a position, or -1."""
    order = np.empty(NUM_CARDS + 1, np.int64)
    for row in range(len(views)):
        values, view = observations[row], views[row]
        if not (_in_range(values) and _read_start(values, view) and _read_play(values, view, order)):
            return row
    return -1


@kernel
def _in_range(values: Floats) -> bool:
    inside = True
    for index in range(OBSERVATION_SIZE):
        inside &= (values[index] >= 0) & (values[index] <= 1)
    return inside


@kernel
def _ones(values: Floats, start: int, size: int) -> Bitboard:
    bits = 0
    for index in range(size):
        bits |= (values[start + index] > 0.5) << index
    return bits


@kernel
def _read_start(values: Floats, view: View) -> bool:
    dealer, trump, turn_up = (
        _ones(values, AT.dealer, 4),
        _ones(values, AT.trump, 5),
        _ones(values, AT.turn_up, NUM_CARDS),
    )
    if count(dealer) != 1 or count(trump) != 1 or count(turn_up) > 1:
        return False
    begin_play(view, lowest(dealer), lowest(trump), lowest(turn_up) if turn_up else NO_CARD)
    view.points_to_win = round(values[AT.points_to_win] * MAX_POINTS)
    view.honours = values[AT.honours] > 0.5
    for side in range(2):
        view.score[side] = round(values[AT.score + side] * view.points_to_win)
        view.games[side] = round(values[AT.games + side] * 2)
    return bool(view.points_to_win > 0)


@kernel
def _read_play(values: Floats, view: View, order: Any) -> bool:
    """Replay the cards through the engine, which works out turn, tricks and voids."""
    order[:] = NO_CARD
    plies = 0
    for card in range(NUM_CARDS):
        place = int(values[AT.order + card] * NUM_CARDS + 0.5)
        order[place] = card
        plies += place > 0
    for ply in range(plies):
        card = order[ply + 1]
        if card == NO_CARD or values[AT.played + NUM_CARDS * view.turn + card] < 0.5:
            return False
        play_card(view, card)
    hand = view.hands[0] = _ones(values, AT.hand, NUM_CARDS)
    gone = view.played[0] | view.played[1] | view.played[2] | view.played[3]
    ranks = view.ranks = count(hand | view.played[0])
    is_pack = MIN_RANKS <= ranks <= NUM_RANKS and plies <= 4 * ranks and (hand | gone) & ~pack(view) == 0
    return is_pack and hand & gone == 0 and (view.turn_up == NO_CARD or pack(view) >> view.turn_up & 1 == 1)
