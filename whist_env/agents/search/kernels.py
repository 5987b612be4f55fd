"""Compiled steps on sampled deals: copies of a view whose hidden hands have been filled in by guessing."""

import numpy as np

from whist_env.cards import Seat
from whist_env.engine.bits import count
from whist_env.engine.chance import Key, below, derive, random_card
from whist_env.engine.dealing import begin_play
from whist_env.engine.jit import kernel
from whist_env.engine.observe import write_view
from whist_env.engine.play import legal_cards, play_card
from whist_env.engine.record import Floats, Ints, Records

_SWAPS_A_CARD = 12
_FINENESS = 127


@kernel
def lean_towards(deals: Records, weights: Floats, key: Key) -> None:
    """Swap hidden cards by the Metropolis rule, towards the product of their `weights`, float32[3, 52]."""
    for row in range(len(deals)):
        hands = deals[row].hands
        for swap in range(_SWAPS_A_CARD * (count(hands[1] | hands[2] | hands[3]))):
            draws = derive(derive(key, row), swap)
            one = below(draws, 0, 3)
            other = (one + 1) % 3
            if hands[one + 1] and hands[other + 1]:
                given, taken = random_card(draws, 1, hands[one + 1]), random_card(draws, 2, hands[other + 1])
                before, after = (
                    weights[one, given] * weights[other, taken],
                    weights[one, taken] * weights[other, given],
                )
                if (below(draws, 3, _FINENESS) + 0.5) * before < _FINENESS * after:
                    hands[one + 1] ^= 1 << given | 1 << taken
                    hands[other + 1] ^= 1 << given | 1 << taken


@kernel
def past_choices(deals: Records, seat: Seat, views: Records, rows: Ints, cards: Ints) -> int:
    """Replay each deal, and list the seat's view, the deal and the card at each of its free choices.

    The outputs start as zeros, with room for 12 choices a deal. Returns how many there are.
    """
    replays, found = deals.copy(), 0
    for row in range(len(deals)):
        deal, replay = deals[row], replays[row]
        for other in range(4):
            replay.hands[other] |= deal.played[other]
        begin_play(replay, deal.dealer, deal.trump, deal.turn_up)
        for ply in range(deal.ply):
            if replay.turn == seat and count(legal_cards(replay)) > 1:
                write_view(replay, seat, views[found])
                rows[found], cards[found] = row, deal.plays[ply]
                found += 1
            play_card(replay, deal.plays[ply])
    return found


@kernel
def play_each(deals: Records, cards: Ints) -> None:
    """Play a legal card, int[n], in each deal."""
    for row in range(len(deals)):
        play_card(deals[row], cards[row])


@kernel
def views_on_play(deals: Records) -> Records:
    """What the seat on play would know in each deal."""
    views = np.zeros_like(deals)
    for row in range(len(deals)):
        write_view(deals[row], deals[row].turn, views[row])
    return views
