"""The scorecard's deals. They never change: other deals would be another version.

They come from a hash of their number and not from the engine's generator, so no seed deals them.
"""

import hashlib

from whist_env.cards import NUM_CARDS, NUM_RANKS, bitboard
from whist_env.deals import Deal

DEAL_SET = "whist-benchmark-v1"
DEAL_SET_SIZE = 100_000


def benchmark_deal(number: int) -> Deal:
    """Deal `number`, from 0. The deal passes clockwise from North, and the last card is turned up."""
    digest = hashlib.shake_256(f"{DEAL_SET}:{number}".encode()).digest(8 * NUM_CARDS)
    pack = sorted(range(NUM_CARDS), key=lambda card: digest[8 * card : 8 * card + 8])
    dealer = number % 4
    hands = tuple(bitboard(pack[(seat - dealer - 1) % 4 :: 4]) for seat in range(4))
    return Deal(hands, dealer, trump=pack[-1] // NUM_RANKS, turn_up=pack[-1])
