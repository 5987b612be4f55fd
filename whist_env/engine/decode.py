"""From an observation back to the view that it encodes, and from a state back to the table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from whist_env._support.checks import as_array
from whist_env.cards import MIN_RANKS, NO_CARD, NUM_CARDS, NUM_RANKS, Bitboard
from whist_env.engine.batch import forget_views
from whist_env.engine.bits import count, lowest
from whist_env.engine.dealing import begin_play
from whist_env.engine.holders import pack
from whist_env.engine.jit import kernel
from whist_env.engine.layout import AT, OBSERVATION_SIZE, STATE_SIZE, STATE_SLICES
from whist_env.engine.play import play_card
from whist_env.engine.record import TABLE, Floats, Records, View
from whist_env.errors import InvalidInputError
from whist_env.rules import MAX_POINTS, is_short


def decode_views(observation: Mapping[str, Any] | Floats, recall: str | None = "deal") -> Records:
    """The views, TABLE[n], of one observation or a batch: the dict, or its `observation` array alone.

    `recall` is what the caller reads. `"deal"` refuses an observation that lacks earlier tricks,
    `"last_trick"` drops them if they are there, and `None` keeps just what the observation shows.
    """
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
    if (row := _read_views(values, views, recall is None)) >= 0:
        raise InvalidInputError(
            f"observation {row} is not a Whist position. Was it normalised, rounded or built by hand?"
        )
    if recall == "deal":
        if (row := _first_with_gaps(views)) >= 0:
            raise InvalidInputError(
                f'observation {row} lacks the earlier tricks, because it was made with recall="last_trick", '
                'and the whole deal is needed here. Observe with recall="deal", or give the agent a memory '
                "with whist_env.agents.remembering.Remembering"
            )
    elif recall is not None and is_short(recall):
        forget_views(views)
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
def _read_views(observations: Floats, views: Records, voids_as_shown: bool) -> int:
    """Returns the first row that is not a position, or -1."""
    order = np.empty(NUM_CARDS + 1, np.int64)
    for row in range(len(views)):
        values, view = observations[row], views[row]
        if not (_in_range(values) and _read_start(values, view) and _read_play(values, view, order)):
            return row
        if voids_as_shown:
            for seat in range(4):
                view.voids[seat] = _ones(values, AT.voids + 4 * seat, 4)
    return -1


@kernel
def _first_with_gaps(views: Records) -> int:
    for row in range(len(views)):
        if views[row].forgotten:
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
    shown = plies = 0
    for card in range(NUM_CARDS):
        place = int(values[AT.order + card] * NUM_CARDS + 0.5)
        order[place] = card
        shown += place > 0
        plies = max(plies, place)
    if plies > shown and not _skip_forgotten(values, view, plies - shown, shown, order):
        return False
    if shown > plies:
        return False
    for ply in range(view.forgotten, plies):
        card = order[ply + 1]
        if card == NO_CARD or values[AT.played + NUM_CARDS * view.turn + card] < 0.5:
            return False
        play_card(view, card)
    if view.forgotten:
        for side in range(2):
            view.tricks[side] = round(values[AT.tricks + side] * NUM_RANKS)
        if view.tricks[0] + view.tricks[1] != plies // 4:
            return False
    hand = view.hands[0] = _ones(values, AT.hand, NUM_CARDS)
    gone = view.played[0] | view.played[1] | view.played[2] | view.played[3]
    ranks = view.ranks = count(hand | view.played[0]) + view.forgotten // 4
    is_pack = MIN_RANKS <= ranks <= NUM_RANKS and plies <= 4 * ranks and (hand | gone) & ~pack(view) == 0
    turn_up_fits = view.turn_up == NO_CARD or pack(view) >> view.turn_up & 1 == 1
    return bool(is_pack and hand & gone == 0 and turn_up_fits)


@kernel
def _skip_forgotten(values: Floats, view: View, forgotten: int, shown: int, order: Any) -> bool:
    """Move a fresh view to the lead of the last finished trick, if the cards shown fit short recall."""
    lead = order[forgotten + 1]
    if forgotten % 4 or not 4 <= shown < 8 or lead == NO_CARD:
        return False
    view.forgotten = view.ply = forgotten
    for seat in range(4):
        if values[AT.played + NUM_CARDS * seat + lead] > 0.5:
            view.turn = seat
    return True
