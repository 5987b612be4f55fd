"""Operations on bitboards, and random draws.

The draws are counter-based: a draw depends on its key and its number alone, never on earlier draws.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from whist_env._support.checks import whole_number
from whist_env.cards import DECK, NUM_RANKS, SUIT_BITS, TWOS, Bitboard, Card, Suit
from whist_env.engine.jit import kernel

Key: TypeAlias = Any  # a uint64


def _instruction(emit: Any) -> Any:
    """One processor instruction on an int64, for which Numba has no function."""

    def typed(context: Any, bits: Any) -> Any:
        return types.int64(types.int64), lambda _context, builder, _signature, args: emit(builder, args[0])

    return intrinsic(typed)


_ones = _instruction(lambda builder, bits: builder.ctpop(bits))
_trailing_zeros = _instruction(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))
_leading_zeros = _instruction(lambda builder, bits: builder.ctlz(bits, cgutils.false_bit))


@kernel
def count(cards: Bitboard) -> int:
    """How many cards the set holds."""
    return int(_ones(cards))


@kernel
def lowest(cards: Bitboard) -> Card:
    """The lowest card of a set; 64 if it is empty."""
    return int(_trailing_zeros(cards))


@kernel
def highest(cards: Bitboard) -> Card:
    """The highest card of a set; -1 if it is empty."""
    return 63 - int(_leading_zeros(cards))


@kernel
def nth_lowest(cards: Bitboard, n: int) -> Card:
    """The card that has `n` cards of the set below it."""
    for _ in range(n):
        cards &= cards - 1
    return lowest(cards)


@kernel
def suit_of(card: Card) -> Suit:
    """`card // 13`, without the cost of a signed division."""
    return card * 79 >> 10


@kernel
def suit_cards(suit: Suit) -> Bitboard:
    """The thirteen cards of a suit; none for `NO_TRUMP`."""
    return SUIT_BITS << NUM_RANKS * suit & DECK


@kernel
def lowest_rank(cards: Bitboard) -> Card:
    """The card of lowest rank, then lowest suit."""
    ranks = (cards | cards >> NUM_RANKS | cards >> 2 * NUM_RANKS | cards >> 3 * NUM_RANKS) & SUIT_BITS
    return lowest(cards & TWOS << lowest(ranks))


@kernel
def derive(key: Key, number: int) -> Key:
    """Output `number` of the SplitMix64 stream that starts at `key`. It serves as a key in its turn."""
    bits = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@kernel
def below(key: Key, number: int, bound: int) -> int:
    """Draw `number` of a key, uniform on `range(bound)` for a bound up to 128."""
    return int(np.int64(derive(key, number) >> np.uint64(8)) * bound >> 56)


@kernel
def random_card(key: Key, number: int, cards: Bitboard) -> Card:
    """Draw `number` of a key, uniform on a set of cards."""
    return nth_lowest(cards, below(key, number, count(cards)))


def seed_key(seed: int | np.random.SeedSequence | None) -> np.uint64:
    """The key for a seed of any size; a fresh one for `None`."""
    if not isinstance(seed, np.random.SeedSequence):
        seed = np.random.SeedSequence(None if seed is None else whole_number("seed", seed, 0))
    return np.uint64(seed.generate_state(1, np.uint64)[0])
