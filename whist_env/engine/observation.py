"""What one seat knows: the observation's layout, and the way from a table to an observation and back.

A seat's knowledge has two forms. Networks read the observation, and compiled agents read the view, which
`record.py` describes.
"""

from collections import namedtuple
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from whist_env._support.checks import as_array
from whist_env.cards import (
    MIN_RANKS,
    NO_CARD,
    NUM_CARDS,
    NUM_RANKS,
    SUIT_BITS,
    TWOS,
    Bitboard,
    Seat,
    pack_cards,
)
from whist_env.engine.bits import count, lowest
from whist_env.engine.game import begin_play, cards_left, legal_cards, play_card
from whist_env.engine.jit import kernel
from whist_env.engine.record import TABLE, Flags, Floats, Masks, Records, Table, View
from whist_env.errors import InvalidInputError
from whist_env.rules import MAX_POINTS, is_short


class Field(NamedTuple):
    """A named stretch of a vector."""

    name: str
    size: int
    meaning: str


OBSERVATION_FIELDS = (
    Field("hand", NUM_CARDS, "1 for each card held"),
    Field("played", 4 * NUM_CARDS, "for each seat, 1 for each card that it has played"),
    Field("order", NUM_CARDS, "for each played card, its place in the deal (1 to 52) / 52"),
    Field("trick", NUM_CARDS, "1 for each card in the unfinished trick"),
    Field("turn_up", NUM_CARDS, "1 for the card that the dealer showed, if any"),
    Field("trump", 5, "one-hot: C, D, H, S, no-trump"),
    Field("led", 4, "one-hot: the suit led to the unfinished trick"),
    Field("position", 4, "one-hot: the number of cards in the unfinished trick"),
    Field("winning", 4, "one-hot: the seat that is winning the unfinished trick"),
    Field("turn", 4, "one-hot: the seat on play; all 0 once the episode is over"),
    Field("dealer", 4, "one-hot: the dealer's seat"),
    Field("voids", 4 * 4, "for each seat, 1 for each suit that it has failed to follow"),
    Field("tricks", 2, "each side's tricks in this deal / 13"),
    Field("score", 2, "each side's points / `points_to_win`, at most 1"),
    Field("games", 2, "each side's games won / 2"),
    Field("points_to_win", 1, "`points_to_win` / 100"),
    Field("honours", 1, "1 if honours count"),
)
OBSERVATION_SIZE = sum(field.size for field in OBSERVATION_FIELDS)

STATE_FIELDS = (
    Field("north", OBSERVATION_SIZE, "North's observation"),
    Field("other_hands", 3 * NUM_CARDS, "for East, South and West, 1 for each card held"),
)
STATE_SIZE = sum(field.size for field in STATE_FIELDS)


def slices(fields: tuple[Field, ...]) -> dict[str, slice]:
    """Where each field lies in its vector."""
    ends = accumulate(field.size for field in fields)
    return {field.name: slice(end - field.size, end) for field, end in zip(fields, ends, strict=True)}


OBSERVATION_SLICES = slices(OBSERVATION_FIELDS)
STATE_SLICES = slices(STATE_FIELDS)


def offsets(name: str, module: str, fields: tuple[Field, ...]) -> Any:
    """Each field's first index, as a named tuple, which Numba compiles to constants."""
    starts = {field: span.start for field, span in slices(fields).items()}
    return namedtuple(name, starts, module=module)(**starts)


AT = offsets("At", __name__, OBSERVATION_FIELDS)


@kernel
def mark(cards: Bitboard, out: Floats | Flags, start: int) -> None:
    """Set `out[start + card]` to 1 for each card."""
    while cards:
        out[start + lowest(cards)] = 1
        cards &= cards - 1


@kernel
def write_mask(table: Table, seat: Seat, out: Masks) -> None:
    """Fill `out`, int8[52], with the seat's legal cards; none off turn."""
    legal = legal_cards(table) if seat == table.turn else 0
    for card in range(NUM_CARDS):
        out[card] = legal >> card & 1


@kernel
def face_down(table: Table) -> int:
    """How many cards short recall hides: those of every finished trick but the last."""
    return int(max((table.ply & ~3) - 4, 0))


@kernel
def write_observation(table: Table, seat: Seat, short: bool, out: Floats) -> None:
    """Fill the start of `out` with the seat's observation, under short recall if `short` is set."""
    for index in range(OBSERVATION_SIZE):
        out[index] = 0
    mark(table.hands[seat], out, AT.hand)
    _write_play(table, seat, face_down(table) if short else table.forgotten, out)
    if not short:
        _write_voids(table, seat, out)
    if table.turn_up != NO_CARD and not (short and table.ply >= 4):
        out[AT.turn_up + table.turn_up] = 1
    out[AT.trump + table.trump] = 1
    out[AT.dealer + ((table.dealer - seat) & 3)] = 1
    for side in range(2):
        absolute = (seat + side) & 1
        out[AT.tricks + side] = table.tricks[absolute] / NUM_RANKS
        out[AT.score + side] = min(table.score[absolute] / table.points_to_win, 1.0)
        out[AT.games + side] = table.games[absolute] / 2
    out[AT.points_to_win] = table.points_to_win / MAX_POINTS
    out[AT.honours] = table.honours


@kernel
def _write_play(table: Table, seat: Seat, first: int, out: Floats) -> None:
    position = table.ply & 3
    for ply in range(first & 63, table.ply):
        card = table.plays[ply] & 63  # tells the compiler that no index is negative
        out[AT.played + NUM_CARDS * ((table.players[ply] - seat) & 3) + card] = 1
        out[AT.order + card] = (ply + 1) * (1 / NUM_CARDS)
    for ply in range(table.ply - position, table.ply):
        out[AT.trick + table.plays[ply]] = 1
    out[AT.position + position] = 1
    out[AT.led + table.led] = position > 0
    out[AT.winning + ((table.winner - seat) & 3)] = position > 0
    out[AT.turn + ((table.turn - seat) & 3)] = cards_left(table) > 0


@kernel
def _write_voids(table: Table, seat: Seat, out: Floats) -> None:
    for other in range(4):
        voids = table.voids[(seat + other) & 3]
        for suit in range(4):
            out[AT.voids + 4 * other + suit] = voids >> suit & 1


@kernel
def write_state(table: Table, out: Floats) -> None:
    """Fill `out`, which starts as zeros, with the whole position."""
    write_observation(table, 0, False, out)
    for seat in range(1, 4):
        mark(table.hands[seat], out, OBSERVATION_SIZE + NUM_CARDS * (seat - 1))


@kernel
def write_view(table: Table, seat: Seat, view: View) -> None:
    """Copy what the seat knows into `view`, whose other hands and private fields start as zeros."""
    view.hands[0] = table.hands[seat]
    for other in range(4):
        view.played[other] = table.played[(seat + other) & 3]
        view.voids[other] = table.voids[(seat + other) & 3]
    for ply in range(NUM_CARDS):
        view.plays[ply] = table.plays[ply]
        view.players[ply] = (table.players[ply] - seat) & 3 if ply < table.ply else 0
    view.turn = (table.turn - seat) & 3
    view.dealer = (table.dealer - seat) & 3
    view.winner = (table.winner - seat) & 3
    view.ply, view.led, view.best = table.ply, table.led, table.best
    view.trump, view.turn_up = table.trump, table.turn_up
    view.points_to_win, view.honours, view.ranks = table.points_to_win, table.honours, table.ranks
    for side in range(2):
        absolute = (seat + side) & 1
        view.tricks[side], view.games[side] = table.tricks[absolute], table.games[absolute]
        view.score[side] = min(table.score[absolute], table.points_to_win)


@kernel
def forget(view: View) -> None:
    """Remove from a view what short recall hides."""
    view.forgotten = face_down(view)
    for seat in range(4):
        view.played[seat] = view.voids[seat] = 0
    for ply in range(view.forgotten):
        view.plays[ply] = view.players[ply] = 0
    for ply in range(view.forgotten, view.ply):
        view.played[view.players[ply]] |= 1 << view.plays[ply]
    if view.ply >= 4:
        view.turn_up = NO_CARD


@kernel
def forget_views(views: Records) -> None:
    for row in range(len(views)):
        forget(views[row])


# Multiplying by this moves bit `suit` up to that suit's two.
_TO_TWOS = sum(1 << (NUM_RANKS - 1) * suit for suit in range(4))
_pack_cards = kernel(pack_cards)


@kernel
def pack(view: View) -> Bitboard:
    """Every card that was dealt."""
    return _pack_cards(view.ranks)


@kernel
def unseen(view: View) -> Bitboard:
    """The cards in the other three hands."""
    seen = view.hands[0] | view.played[0] | view.played[1] | view.played[2] | view.played[3]
    return int(pack(view) & ~seen)


@kernel
def may_hold(view: View, seat: Seat) -> Bitboard:
    """The unseen cards, less the suits that the seat has shown out of and another dealer's turn-up."""
    shown_out = (view.voids[seat] * _TO_TWOS & TWOS) * SUIT_BITS
    cards: Bitboard = unseen(view) & ~shown_out
    if seat != view.dealer and view.turn_up != NO_CARD:
        cards &= ~(1 << view.turn_up)
    return cards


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
        if np.count_nonzero(views["forgotten"]):
            raise InvalidInputError(
                f"observation {views['forgotten'].nonzero()[0][0]} lacks the earlier tricks, because it was "
                'made with recall="last_trick", and the whole deal is needed here. Observe with '
                'recall="deal", or give the agent a memory with whist_env.agents.remembering.Remembering'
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
    dealer = _ones(values, AT.dealer, 4)
    trump = _ones(values, AT.trump, 5)
    turn_up = _ones(values, AT.turn_up, NUM_CARDS)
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
