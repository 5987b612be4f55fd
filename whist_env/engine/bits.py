"""Operations on bitboards."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from whist_env.cards import DECK, NUM_RANKS, Bitboard, Card, Suit
from whist_env.cards import SUIT_BITS as SUIT_BITS
from whist_env.cards import TWOS as TWOS
from whist_env.engine.jit import kernel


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
