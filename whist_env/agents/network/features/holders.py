"""Who may hold each card, as far as the rules alone tell."""

import numpy as np

from whist_env.agents.network.features.ranks import live_cards, trick_cards
from whist_env.cards import NO_CARD
from whist_env.engine.bits import count, suit_cards
from whist_env.engine.jit import kernel
from whist_env.engine.observe import mark
from whist_env.engine.record import Floats, Records


@kernel
def possible_holders(views: Records) -> Floats:
    """1 where seat 1, 2 or 3 may hold an unseen card, given voids and the turn-up: float32[n, 3, 52]."""
    possible = np.zeros((len(views), 3, 52), np.float32)
    for row in range(len(views)):
        view = views[row]
        unseen = live_cards(view) & ~view.hands[0] & ~trick_cards(view)
        for seat in range(1, 4):
            cards = unseen if count(view.played[seat]) < 13 else 0
            for suit in range(4):
                if view.voids[seat] >> suit & 1:
                    cards &= ~suit_cards(suit)
            if view.turn_up != NO_CARD and seat != view.dealer:
                cards &= ~(1 << view.turn_up)
            mark(cards, possible[row, seat - 1], 0)
    return possible
