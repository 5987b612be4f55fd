"""Who may hold a card, as far as the rules alone tell a seat."""

from whist_env.cards import NO_CARD, NUM_RANKS, Bitboard, Seat, pack_cards
from whist_env.engine.bits import SUIT_BITS, TWOS
from whist_env.engine.jit import kernel
from whist_env.engine.record import View

_TO_TWOS = sum(
    1 << (NUM_RANKS - 1) * suit for suit in range(4)
)  # multiplies bit `suit` up to that suit's two
_pack_cards = kernel(pack_cards)


@kernel
def pack(view: View) -> Bitboard:
    """Every card that was dealt."""
    return _pack_cards(view.ranks)


@kernel
def unseen(view: View) -> Bitboard:
    """The cards in the other three hands."""
    return int(
        pack(view) & ~(view.hands[0] | view.played[0] | view.played[1] | view.played[2] | view.played[3])
    )


@kernel
def may_hold(view: View, seat: Seat) -> Bitboard:
    """The unseen cards, less the suits that the seat has shown out of and another dealer's turn-up."""
    shown_out = (view.voids[seat] * _TO_TWOS & TWOS) * SUIT_BITS
    cards: Bitboard = unseen(view) & ~shown_out
    return cards if seat == view.dealer or view.turn_up == NO_CARD else cards & ~(1 << view.turn_up)
