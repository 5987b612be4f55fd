"""The rules for following suit. Each gives one card as a bitboard, or 0 where it does not apply."""

from whist_env.agents.heuristic.counting import (
    ACES,
    HONOURS,
    KINGS,
    PARTNER,
    QUEENS,
    SECOND,
    THIRD,
    above,
    behind,
    held,
    is_small,
    low,
    top_sequence,
    trumps,
)
from whist_env.cards import NUM_RANKS, Bitboard
from whist_env.engine.bits import count, suit_cards
from whist_env.engine.holders import unseen
from whist_env.engine.jit import kernel
from whist_env.engine.play import legal_cards
from whist_env.engine.record import View


@kernel
def leave_partners_trick(view: View) -> Bitboard:
    """Play low when no opponent can beat partner's card in the suit."""
    return play_low(view) if view.winner == PARTNER and not above(behind(view), 1 << view.best) else 0


@kernel
def finesse(view: View) -> Bitboard:
    """Third hand plays the queen from ace-queen while the king is unseen."""
    tenace = legal_cards(view) & ACES and unseen(view) & suit_cards(view.led) & KINGS
    return _winners(view) & QUEENS if view.ply & 3 == THIRD and tenace else 0


@kernel
def second_hand_low(view: View) -> Bitboard:
    """Over a small card that cannot be ruffed, second hand keeps a lone master with two guards."""
    unruffable = view.led == view.trump or not trumps(view)
    lone = count(above(_winners(view), behind(view))) == 1 and count(legal_cards(view)) > 2
    return (
        play_low(view) if view.ply & 3 == SECOND and unruffable and is_small(1 << view.best) and lone else 0
    )


@kernel
def win_cheaply(view: View) -> Bitboard:
    """Play the lowest card that no opponent can beat in the suit. This covers a queen with the ace."""
    return low(above(_winners(view), behind(view)))


@kernel
def third_hand_high(view: View) -> Bitboard:
    """Third hand plays its best card, the lowest of equals, unless partner's card is one of them."""
    card = low(top_sequence(_winners(view), behind(view)))
    if view.ply & 3 != THIRD or not card:
        return 0
    return card if view.winner != PARTNER or above(behind(view) & card - 1, 1 << view.best) else 0


@kernel
def call_for_trumps(view: View) -> Bitboard:
    """With five trumps to an honour, first follow to a plain suit with the second-lowest card."""
    mine, suit = held(view, trumps(view)), suit_cards(view.led)
    if count(mine) < 5 or not mine & HONOURS or suit == trumps(view) or view.played[0] & suit:
        return 0
    card = low(legal_cards(view) ^ play_low(view))
    return card if view.best // NUM_RANKS == view.led and card < 1 << view.best and is_small(card) else 0


@kernel
def play_low(view: View) -> Bitboard:
    """Play the lowest card."""
    return low(legal_cards(view))


@kernel
def _winners(view: View) -> Bitboard:
    """The cards in hand that would head the trick."""
    return above(legal_cards(view), 1 << view.best) if view.best // NUM_RANKS == view.led else 0
