"""The rules for a lead. Each gives one card as a bitboard, or 0 where it does not apply."""

from whist_env.agents.heuristic.counting import (
    JACKS,
    KINGS,
    PARTNER,
    QUEENS,
    RIGHT,
    SUITS,
    TENS,
    against,
    first_lead,
    held,
    high,
    is_safe,
    low,
    masters,
    partner_called,
    ruffs,
    stoppers,
    top_sequence,
    trumps,
)
from whist_env.cards import Bitboard
from whist_env.engine.bits import count, nth_lowest
from whist_env.engine.holders import unseen
from whist_env.engine.jit import kernel
from whist_env.engine.record import View


@kernel
def draw_trumps(view: View) -> Bitboard:
    """Lead a master trump when holding at least half as many trumps as are out."""
    out = count(against(view) & trumps(view))
    return low(masters(view, trumps(view))) if 0 < out <= 2 * count(held(view, trumps(view))) else 0


@kernel
def answer_the_call(view: View) -> Bitboard:
    """Lead the highest trump once partner has called."""
    mine = held(view, trumps(view))
    return high(mine) if mine and against(view) & trumps(view) and partner_called(view) else 0


@kernel
def cash_winners(view: View) -> Bitboard:
    """When no opponent can ruff, lead a master from a suit with at most four unseen cards to each master."""
    if not against(view) & trumps(view):
        for suit in SUITS:
            winners = masters(view, suit & ~trumps(view))
            if winners and count(unseen(view) & suit) <= 4 * count(winners):
                return low(winners)
    return 0


@kernel
def lead_long_trumps(view: View) -> Bitboard:
    """Lead trumps from five, or from four once no more than six are out."""
    length, out = count(held(view, trumps(view))), count(against(view) & trumps(view))
    return _card_from(view, trumps(view)) if length >= 4 and 0 < out <= 2 * length - 2 else 0


@kernel
def lead_a_singleton(view: View) -> Bitboard:
    """With one to four trumps, lead a singleton in the hope of a ruff."""
    if 1 <= count(held(view, trumps(view))) <= 4:
        for suit in SUITS:
            if count(held(view, suit)) == 1 and count(unseen(view) & suit) >= 4 and is_safe(view, suit):
                return held(view, suit)
    return 0


@kernel
def lead_a_sequence(view: View) -> Bitboard:
    """In a deal with trumps, lead from touching cards that outnumber those above them, as AK, KQ or QJT."""
    for suit in SUITS:
        sequence = top_sequence(held(view, suit), unseen(view))
        if trumps(view) and count(sequence) > max(stoppers(view, suit), 1) and is_safe(view, suit):
            return low(sequence)
    return 0


@kernel
def return_partners_suit(view: View) -> Bitboard:
    """Lead the plain suit that partner led first, unless an opponent ruffs it."""
    suit = first_lead(view, PARTNER)
    return _card_from(view, suit) if held(view, suit) and is_safe(view, suit) else 0


@kernel
def lead_the_longest_suit(view: View) -> Bitboard:
    """Lead the longest suit, avoiding trumps and suits that the fourth hand ruffs."""
    best, most = 0, -99
    for suit in SUITS:
        if held(view, suit) and _appeal(view, suit) > most:
            best, most = suit, _appeal(view, suit)
    return _card_from(view, best)


@kernel
def _appeal(view: View, suit: Bitboard) -> int:
    """In quarters of a card. Leading away from the second-best card tends to give up its trick."""
    wasteful = suit == trumps(view) or ruffs(view, RIGHT, suit)
    return 4 * count(held(view, suit)) - 16 * wasteful - 3 * (stoppers(view, suit) == 1)


@kernel
def _card_from(view: View, suit: Bitboard) -> Bitboard:
    """A master, a solid sequence, the higher of two small cards, the ten from KJT, or else fourth-highest."""
    mine, higher = held(view, suit), stoppers(view, suit)
    sequence = top_sequence(mine, unseen(view))
    if higher == 0:
        return low(masters(view, suit))
    if count(sequence) >= higher + 2:
        return low(sequence)
    if count(mine) == 2 and higher >= 4:
        return high(mine)
    if count(mine & (KINGS | JACKS | TENS)) == 3 and not mine & QUEENS:
        return mine & TENS
    return 1 << nth_lowest(mine, count(mine) - 4) if trumps(view) else low(mine)
