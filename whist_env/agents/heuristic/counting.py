"""What a careful player keeps count of. Every set of cards is a bitboard, and 0 is the empty set."""

from whist_env.cards import DECK, Bitboard
from whist_env.engine.bits import highest, lowest, suit_cards
from whist_env.engine.jit import kernel
from whist_env.engine.record import View


@kernel
def low(cards: Bitboard) -> Bitboard:
    return cards & -cards


@kernel
def high(cards: Bitboard) -> Bitboard:
    return 1 << highest(cards) if cards else 0


@kernel
def suit_of(cards: Bitboard) -> Bitboard:
    return suit_cards(lowest(cards) // 13)


@kernel
def above(cards: Bitboard, others: Bitboard) -> Bitboard:
    """Those of `cards` that are higher than all the `others`."""
    return cards & -(1 << highest(others) + 1)


@kernel
def unseen(view: View) -> Bitboard:
    return int(DECK & ~(view.hands[0] | view.played[0] | view.played[1] | view.played[2] | view.played[3]))


@kernel
def masters(view: View, cards: Bitboard) -> Bitboard:
    return above(cards, unseen(view) & suit_of(cards))


@kernel
def cheapest_equal(view: View, cards: Bitboard) -> Bitboard:
    """The lowest card that is as good as the highest."""
    return low(above(cards, unseen(view) & high(cards) - 1))
