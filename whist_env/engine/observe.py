"""From a table to what one seat may know: its view, its observation and its mask."""

from whist_env.cards import NO_CARD, NUM_CARDS, NUM_RANKS, Bitboard, Seat
from whist_env.engine.bits import lowest
from whist_env.engine.jit import kernel
from whist_env.engine.layout import AT, OBSERVATION_SIZE
from whist_env.engine.play import cards_left, legal_cards
from whist_env.engine.record import Flags, Floats, Masks, Table, View
from whist_env.rules import MAX_POINTS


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
    for seat in range(4):
        if seat == 0:
            write_observation(table, seat, False, out)
        else:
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
