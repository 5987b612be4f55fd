"""The record that holds one table. Kernels read it as `table.hands`, NumPy as `records["hands"]`.

A *view* is the same record with only what one seat knows: that seat is 0, its side is 0, the other
hands are empty, and the private fields are zero. A view under short recall also lacks the first `forgotten`
cards of the deal, the voids, and the turn-up once the first trick is over.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whist_env.cards import NUM_CARDS

TABLE = np.dtype(
    [
        ("hands", np.int64, 4),  # bitboards of the cards still held
        ("played", np.int64, 4),  # bitboards of the cards that each seat has played
        ("plays", np.int8, NUM_CARDS),  # the cards in the order played, up to `ply`
        ("players", np.int8, NUM_CARDS),  # the seat that played each of them
        ("voids", np.int8, 4),  # a bit for each suit that the seat has failed to follow
        ("ply", np.int8),  # cards played in this deal; it rests at 4 * ranks only when the episode is over
        ("turn", np.int8),
        ("dealer", np.int8),
        ("trump", np.int8),  # a suit or NO_TRUMP
        ("turn_up", np.int8),  # a card or NO_CARD
        ("led", np.int8),  # the suit led to the latest trick
        ("best", np.int8),  # the card that is winning the latest trick
        ("winner", np.int8),  # the seat that played it
        ("tricks", np.int8, 2),  # pairs are North-South, then East-West
        ("score", np.int8, 2),
        ("games", np.int8, 2),
        ("points_to_win", np.int8),
        ("honours", np.bool_),
        ("ranks", np.int8),  # in the pack, and so the cards dealt to a hand
        # The private fields.
        ("episode", np.int8),
        ("reward", np.int8),
        ("illegal_move", np.int8),
        ("retries", np.int8),
        ("points", np.int8, 2),  # what the last finished deal scored
        ("game_values", np.int8, 2),  # the summed values of the games that each side has won
        ("rubber_value", np.int8),  # for North-South, once the rubber is over
        ("forgotten", np.int8),  # in a view under short recall, how many played cards it lacks; else 0
        ("illegal_moves", np.int64),
        ("key", np.uint64),  # stands for the seed and the table's number
        ("deal_number", np.int64),
        ("first_deal", np.int64),  # the `deal_number` with which the episode began
    ],
    align=True,
)

UNSET = -1

# What `reset` may fix about a deal. A field that is UNSET is left to chance.
SETUP = np.dtype(
    [
        ("hands", np.int64, 4),  # the cards given to each seat; chance fills up the hands
        ("dealer", np.int8),
        ("trump", np.int8),
        ("turn_up", np.int8),
        ("score", np.int8, 2),
        ("plays", np.int8, NUM_CARDS),  # the cards after which the deal starts, up to `ply`
        ("ply", np.int8),
    ],
    align=True,
)

Table: TypeAlias = Any
View: TypeAlias = Any
Records: TypeAlias = NDArray[Any]

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Masks: TypeAlias = NDArray[np.int8]
Flags: TypeAlias = NDArray[np.bool_]
Observation: TypeAlias = dict[str, NDArray[Any]]


def in_play(records: Records | Table) -> Any:
    """Whether cards are left to play, for a record or an array of them. Kernels ask `game.cards_left`."""
    return records["ply"] < 4 * records["ranks"]
