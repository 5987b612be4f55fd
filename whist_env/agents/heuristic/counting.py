"""What a careful player keeps count of. Every set of cards is a bitboard, and 0 is the empty set."""

from whist_env.cards import NUM_RANKS, Bitboard, Seat
from whist_env.engine.bits import SUIT_BITS, TWOS, count, highest, suit_cards
from whist_env.engine.holders import may_hold
from whist_env.engine.jit import kernel
from whist_env.engine.record import View

LEFT, PARTNER, RIGHT = 1, 2, 3
SECOND, THIRD, FOURTH = 1, 2, 3  # the cards already in the trick
SUITS = tuple(SUIT_BITS << NUM_RANKS * suit for suit in range(4))
TENS, JACKS, QUEENS, KINGS, ACES = (TWOS << rank for rank in range(NUM_RANKS - 5, NUM_RANKS))
HONOURS = JACKS | QUEENS | KINGS | ACES


@kernel
def low(cards: Bitboard) -> Bitboard:
    return cards & -cards


@kernel
def high(cards: Bitboard) -> Bitboard:
    return 1 << highest(cards) if cards else 0


@kernel
def is_small(card: Bitboard) -> bool:
    """Whether a card is below the ten."""
    return card & (TENS | HONOURS) == 0


@kernel
def above(cards: Bitboard, others: Bitboard) -> Bitboard:
    """Those of `cards` that are higher than all the `others`, within one suit."""
    return cards & -(1 << highest(others) + 1)


@kernel
def held(view: View, cards: Bitboard) -> Bitboard:
    return int(view.hands[0] & cards)


@kernel
def trumps(view: View) -> Bitboard:
    """The whole trump suit; empty at no-trump."""
    return suit_cards(view.trump)


@kernel
def against(view: View) -> Bitboard:
    """The cards that either opponent may hold."""
    return may_hold(view, LEFT) | may_hold(view, RIGHT)


@kernel
def masters(view: View, suit: Bitboard) -> Bitboard:
    """The cards in hand that no opponent can beat in their suit."""
    return above(held(view, suit), against(view) & suit)


@kernel
def stoppers(view: View, suit: Bitboard) -> int:
    """How many cards that the opponents may hold beat the whole hand in a suit."""
    return count(above(against(view) & suit, held(view, suit)))


@kernel
def behind(view: View) -> Bitboard:
    """The cards of the suit led that an opponent may yet play to this trick."""
    return 0 if view.ply & 3 == FOURTH else may_hold(view, LEFT) & suit_cards(view.led)


@kernel
def ruffs(view: View, seat: Seat, suit: Bitboard) -> bool:
    """Whether the seat is known to be out of a plain suit, and may have a trump."""
    cards = may_hold(view, seat)
    return cards & suit == 0 and cards & trumps(view) != 0


@kernel
def is_safe(view: View, suit: Bitboard) -> bool:
    """Whether a suit is plain and neither opponent is known to ruff it."""
    return suit != trumps(view) and not ruffs(view, LEFT, suit) and not ruffs(view, RIGHT, suit)


@kernel
def top_sequence(cards: Bitboard, rivals: Bitboard) -> Bitboard:
    """The highest of `cards` and those that touch it, with none of the `rivals` between them."""
    return above(cards, rivals & high(cards) - 1)


@kernel
def first_lead(view: View, seat: Seat) -> Bitboard:
    """The suit that a seat led first; empty if it has not led."""
    for ply in range(0, view.ply, 4):
        if view.players[ply] == seat:
            return suit_cards(view.plays[ply] // NUM_RANKS)
    return 0


@kernel
def partner_called(view: View) -> bool:
    """Whether partner followed to a plain suit with a losing card, and next played a lower one in it."""
    opened = under_first = top = 0
    for ply in range(view.ply):
        card = view.plays[ply]
        if view.players[ply] == PARTNER:
            if under_first >> card & 1:
                return True
            suit = suit_cards(card // NUM_RANKS)
            under_first &= ~suit
            if ply & 3 and top > card and suit >> top & 1 and not suit & (opened | trumps(view)):
                under_first |= suit & (1 << card) - 1
            opened |= suit
        if ply & 3 == 0 or (card > top and card // NUM_RANKS == top // NUM_RANKS):
            top = card
    return False
