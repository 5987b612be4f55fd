"""Compiled steps on *worlds*: copies of a view whose hidden hands have been filled in by guessing."""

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
def lean_towards(worlds: Records, weights: Floats, key: Key) -> None:
    """Swap hidden cards by the Metropolis rule, towards the product of their `weights`, float32[3, 52]."""
    for row in range(len(worlds)):
        hands = worlds[row].hands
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
def past_choices(worlds: Records, seat: Seat, views: Records, rows: Ints, cards: Ints) -> int:
    """Replay each world, and list the seat's view, the world and the card at each of its free choices.

    The outputs start as zeros, with room for 12 choices a world. Returns how many there are.
    """
    replays, found = worlds.copy(), 0
    for row in range(len(worlds)):
        world, replay = worlds[row], replays[row]
        for other in range(4):
            replay.hands[other] |= world.played[other]
        begin_play(replay, world.dealer, world.trump, world.turn_up)
        for ply in range(world.ply):
            if replay.turn == seat and count(legal_cards(replay)) > 1:
                write_view(replay, seat, views[found])
                rows[found], cards[found] = row, world.plays[ply]
                found += 1
            play_card(replay, world.plays[ply])
    return found


@kernel
def play_each(worlds: Records, cards: Ints) -> None:
    """Play a legal card, int[n], in each world."""
    for row in range(len(worlds)):
        play_card(worlds[row], cards[row])


@kernel
def views_on_play(worlds: Records) -> Records:
    """What the seat on play would know in each world."""
    views = np.zeros_like(worlds)
    for row in range(len(worlds)):
        write_view(worlds[row], worlds[row].turn, views[row])
    return views
