"""Each rule gives one card as a bitboard, or 0 where it does not apply."""

from whist_env.agents.heuristic.counting import above, cheapest_equal, low, masters
from whist_env.cards import Bitboard
from whist_env.engine.bits import count, lowest_rank, suit_cards
from whist_env.engine.jit import kernel
from whist_env.engine.play import legal_cards
from whist_env.engine.record import View


@kernel
def cash_a_master(view: View) -> Bitboard:
    for suit in range(4):
        cards = masters(view, view.hands[0] & suit_cards(suit))
        if cards and suit != view.trump:
            return low(cards)
    return 0


@kernel
def lead_the_longest_suit(view: View) -> Bitboard:
    best = 0
    for suit in range(4):
        cards = view.hands[0] & suit_cards(suit)
        if count(cards) - (suit == view.trump) > count(best) or not best:
            best = cards
    return low(best)


@kernel
def _winners(view: View) -> Bitboard:
    if view.winner == 2 or view.best // 13 != view.led:
        return 0
    return above(legal_cards(view), 1 << view.best)


@kernel
def win_cheaply(view: View) -> Bitboard:
    cards = _winners(view)
    return low(cards if view.ply & 3 == 3 else masters(view, cards))


@kernel
def third_hand_high(view: View) -> Bitboard:
    return cheapest_equal(view, _winners(view)) if view.ply & 3 == 2 else 0


@kernel
def play_low(view: View) -> Bitboard:
    return low(legal_cards(view))


@kernel
def ruff(view: View) -> Bitboard:
    trumps = view.hands[0] & suit_cards(view.trump)
    if view.winner == 2:
        return 0
    return low(above(trumps, 1 << view.best) if view.best // 13 == view.trump else trumps)


@kernel
def discard(view: View) -> Bitboard:
    return 1 << lowest_rank(view.hands[0] & ~suit_cards(view.trump) or view.hands[0])
