"""Shuffling, and the start of a deal and of an episode."""

import numpy as np

from whist_env.cards import NO_CARD, NUM_CARDS, NUM_RANKS
from whist_env.engine.chance import Key, below, derive, random_card
from whist_env.engine.jit import kernel
from whist_env.engine.record import Ints, Table
from whist_env.rules import TURN_UP

UNSET = -1

# What `reset` may fix about a deal. Empty hands, and any other field that is UNSET, are left to chance.
SETUP = np.dtype(
    [
        ("hands", np.int64, 4),
        ("dealer", np.int8),
        ("trump", np.int8),
        ("turn_up", np.int8),
        ("score", np.int8, 2),
    ],
    align=True,
)

# Draws 0 to 51 of a deal's key shuffle the pack.
_DEALER_DRAW, _TURN_UP_DRAW = NUM_CARDS, NUM_CARDS + 1


@kernel
def deal_key(table: Table) -> Key:
    """The key of the current deal, which stands for the seed, the table and the deal's number."""
    return derive(table.key, table.deal_number)


@kernel
def shuffle(table: Table) -> None:
    """Share out the pack by a Fisher-Yates shuffle."""
    key, pack, ranks = deal_key(table), table.plays, table.ranks  # the history is free to serve as the pack
    size = 0
    for suit in range(4):
        for rank in range(NUM_RANKS - ranks, NUM_RANKS):
            place = below(key, size, size + 1)
            pack[size] = pack[place]
            pack[place] = NUM_RANKS * suit + rank
            size += 1
    for seat in range(4):
        hand = 0
        for place in range(ranks * seat, ranks * seat + ranks):
            hand |= 1 << pack[place]
        table.hands[seat] = hand


@kernel
def begin_play(table: Table, dealer: int, trump: int, turn_up: int) -> None:
    """Clear the last deal's play, and give the lead to the dealer's left."""
    for seat in range(4):
        table.played[seat] = table.voids[seat] = 0
    for ply in range(NUM_CARDS):
        table.plays[ply] = table.players[ply] = 0
    table.tricks[0] = table.tricks[1] = 0
    table.ply = table.led = table.best = 0
    table.dealer, table.trump, table.turn_up = dealer, trump, turn_up
    table.turn = table.winner = (dealer + 1) & 3


@kernel
def deal_pack(table: Table, dealer: int, pack: Ints) -> None:
    """Deal `pack`, int[4 * ranks], from the dealer's left in place of the table's own cards, and begin play.

    The trump stays, unless it came from a turn-up: then the pack's last card is turned up.
    """
    for place in range(4):
        hand = 0
        for card in pack[place::4]:
            hand |= 1 << card
        table.hands[(dealer + 1 + place) & 3] = hand
    if table.turn_up == NO_CARD:
        begin_play(table, dealer, table.trump, NO_CARD)
    else:
        begin_play(table, dealer, pack[-1] // NUM_RANKS, pack[-1])


@kernel
def _name_trump(table: Table, dealer: int, trump: int) -> None:
    if trump == TURN_UP:
        turn_up = random_card(deal_key(table), _TURN_UP_DRAW, table.hands[dealer])
        begin_play(table, dealer, turn_up // NUM_RANKS, turn_up)
    else:
        begin_play(table, dealer, trump, NO_CARD)


@kernel
def next_deal(table: Table, rotation: Ints) -> None:
    """Pass the deal to the left, within an episode."""
    table.deal_number += 1
    shuffle(table)
    _name_trump(table, (table.dealer + 1) & 3, rotation[table.deal_number % len(rotation)])


@kernel
def next_episode(table: Table, rotation: Ints) -> None:
    """Start an episode with the table's next deal and a drawn dealer."""
    for side in range(2):
        table.score[side] = table.games[side] = table.points[side] = table.game_values[side] = 0
    table.rubber_value = table.illegal_moves = table.retries = 0
    table.deal_number += 1
    table.first_deal = table.deal_number
    shuffle(table)
    _name_trump(table, below(deal_key(table), _DEALER_DRAW, 4), rotation[table.deal_number % len(rotation)])


@kernel
def arrange(table: Table, setup: Table, rotation: Ints) -> None:
    """Change a fresh deal to agree with a `SETUP` record."""
    dealer = table.dealer if setup.dealer == UNSET else setup.dealer
    for seat in range(4):
        if setup.hands[seat]:
            table.hands[seat] = setup.hands[seat]
        if setup.turn_up != UNSET and setup.hands[seat] >> setup.turn_up & 1:
            dealer = seat
    table.score[0], table.score[1] = setup.score[0], setup.score[1]
    if setup.turn_up != UNSET:
        begin_play(table, dealer, setup.turn_up // NUM_RANKS, setup.turn_up)
    elif setup.trump != UNSET:
        _name_trump(table, dealer, setup.trump)
    else:
        _name_trump(table, dealer, rotation[table.deal_number % len(rotation)])
