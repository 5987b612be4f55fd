"""Equal cards: those of one hand with no card still in play between them. Only a signal divides them."""

import numpy as np
from numpy.typing import NDArray

from whist_env.cards import NUM_CARDS, Bitboard, Card
from whist_env.engine.bits import count, highest, lowest, nth_lowest, suit_cards, suit_of
from whist_env.engine.jit import kernel
from whist_env.engine.observation import unseen
from whist_env.engine.record import Ints, Records, View


@kernel
def equals(view: View, card: Card) -> Bitboard:
    """A card in hand and its equals. The card that heads the trick is still in play."""
    rivals = unseen(view) | (1 << view.best if view.ply & 3 else 0)
    higher, lower = rivals & -(1 << card), rivals & (1 << card) - 1
    under_higher = (1 << lowest(higher)) - 1 if higher else -1
    return int(view.hands[0] & suit_cards(suit_of(card)) & under_higher & -(1 << highest(lower) + 1))


@kernel
def drawn_equals(views: Records, cards: Ints, draws: NDArray[np.float64]) -> Ints:
    """An equal of each card, int[n], from draws in [0, 1); 0 gives the lowest. A card not held stays."""
    drawn = cards.copy()
    for row, card in enumerate(cards):
        if 0 <= card < NUM_CARDS and views[row].hands[0] >> card & 1:
            run = equals(views[row], card)
            drawn[row] = nth_lowest(run, int(draws[row] * count(run)))
    return drawn
