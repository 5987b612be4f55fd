"""The suite's rule players: the heuristic's book, less some rules, and with habits of their own.

A style is given the book's card, and returns the one that it plays. Cards are bitboards, and 0 is none.
"""

from typing import ClassVar

import numpy as np

from whist_env.agents import heuristic
from whist_env.agents.base import Pace, ViewAgent
from whist_env.agents.equals import equals
from whist_env.agents.heuristic import (
    ACES,
    FOURTH,
    HONOURS,
    JACKS,
    KINGS,
    PARTNER,
    QUEENS,
    RULES,
    SECOND,
    SUITS,
    TENS,
    Rule,
    above,
    against,
    choose_cards,
    held,
    high,
    is_safe,
    is_small,
    low,
    masters,
    return_partners_suit,
    trumps,
)
from whist_env.cards import Bitboard
from whist_env.engine.bits import count, lowest, lowest_rank, nth_lowest, suit_cards, suit_of
from whist_env.engine.game import legal_cards
from whist_env.engine.jit import kernel
from whist_env.engine.observation import may_hold
from whist_env.engine.record import Ints, Records, View

SMALL = ~(TENS | HONOURS)
NO_SIGNAL, HIGH_LOW, LOW_HIGH = range(3)


@kernel
def classical(view: View, card: Bitboard) -> Bitboard:
    """The table of classical leads, and high-low from a doubleton."""
    suit = _suit(card)
    if view.ply & 3 == 0:
        return _give_a_ruff(view) or (_classical_lead(view, suit) if _is_fresh(view, suit) else card)
    spare = _spare_cards(view, card)
    return high(spare) if count(spare) == count(held(view, suit)) == 2 else card


@kernel
def reversed_signals(view: View, card: Bitboard) -> Bitboard:
    """High-low says nothing and low-high calls for trumps. A discard asks for its suit."""
    if view.ply & 3 == 0:
        return _answer_low_high(view) or _reversed_lead(view, _asked_for(view) or card)
    if not card & (suit_cards(view.led) | trumps(view)):
        return _ask_for_a_suit(view) or card
    spare = _spare_cards(view, card)
    if spare:
        mine = held(view, trumps(view))
        return card if count(mine) >= 5 and mine & HONOURS else high(spare)
    return high(equals(view, lowest(card)))


@kernel
def shy(view: View, card: Bitboard) -> Bitboard:
    """Keep trumps for ruffing: lead a plain master, partner's suit, or the top of the shortest plain suit."""
    if view.ply & 3 or (card & masters(view, _suit(card)) & ~trumps(view)):
        return card
    shortest = 0
    for suit in SUITS:
        mine = held(view, suit & ~trumps(view))
        if mine and (not shortest or count(mine) < count(shortest)):
            shortest = mine
    return return_partners_suit(view) or high(shortest) or card


@kernel
def cashing(view: View, card: Bitboard) -> Bitboard:
    """Lead every master at once, from the top and trumps last, and play high in second hand."""
    if view.ply & 3 == SECOND:
        return high(above(held(view, suit_cards(view.led)), 1 << view.best)) or card
    if view.ply & 3:
        return card
    winners = 0
    for suit in SUITS:
        winners |= masters(view, suit)
    return high(winners & ~trumps(view) or winners) or card


@kernel
def beginner(view: View) -> Bitboard:
    """Count nothing: lead the highest plain card, and head every trick that an opponent is winning."""
    legal = legal_cards(view)
    plain = legal & ~trumps(view) or legal
    if view.ply & 3 == 0:
        top = ACES
        while not plain & top:
            top >>= 1
        return low(plain & top)
    best = 1 << view.best
    winners = above(legal & _suit(best), best) or (0 if best & trumps(view) else legal & trumps(view))
    if not winners or view.winner == PARTNER:
        return 1 << lowest_rank(plain)
    return high(winners) if winners & suit_cards(view.led) and view.ply & 3 != FOURTH else low(winners)


@kernel
def _suit(card: Bitboard) -> Bitboard:
    return suit_cards(suit_of(lowest(card)))


@kernel
def _is_fresh(view: View, suit: Bitboard) -> bool:
    """Whether this seat has yet to play a card of the suit."""
    return bool(view.played[0] & suit == 0)


@kernel
def _spare_cards(view: View, card: Bitboard) -> Bitboard:
    """The small losers to signal with, where the book follows with one on the first round of a plain suit."""
    suit = suit_cards(view.led) & ~trumps(view)
    spare = held(view, suit) & SMALL & ((1 << view.best) - 1 if suit >> view.best & 1 else suit)
    return spare if card & spare and _is_fresh(view, suit) else 0


@kernel
def _signal(view: View, suit: Bitboard) -> int:
    """HIGH_LOW or LOW_HIGH, if partner's first two cards of a plain suit were small and followed suit."""
    first = 0
    for ply in range(view.ply):
        card = 1 << view.plays[ply]
        if view.players[ply] == PARTNER and card & suit:
            if not (card & SMALL & ~trumps(view) and ply & 3 and suit >> view.plays[ply & ~3] & 1):
                return NO_SIGNAL
            if first:
                return HIGH_LOW if first > card else LOW_HIGH
            first = card
    return NO_SIGNAL


@kernel
def _give_a_ruff(view: View) -> Bitboard:
    """Lead the third round of a suit in which partner has shown a doubleton, if partner may have a trump."""
    for suit in SUITS:
        is_out = count(view.played[PARTNER] & suit) == 2 and _signal(view, suit) == HIGH_LOW
        if is_out and held(view, suit) and is_safe(view, suit) and may_hold(view, PARTNER) & trumps(view):
            return low(held(view, suit))
    return 0


@kernel
def _answer_low_high(view: View) -> Bitboard:
    """Lead the highest trump once partner has called, the other way round."""
    for suit in SUITS:
        if _signal(view, suit) == LOW_HIGH and against(view) & trumps(view):
            return high(held(view, trumps(view)))
    return 0


@kernel
def _classical_lead(view: View, suit: Bitboard) -> Bitboard:
    """The king from AK or KQ, the top of QJT or JT9, the ten from KJT, a long ace, else fourth-best."""
    mine = held(view, suit)
    top = high(mine)
    if mine & KINGS and mine & (ACES | QUEENS):
        return mine & KINGS
    if top & (QUEENS | JACKS) and count(mine & (top >> 1 | top >> 2)) == 2:
        return top
    if top & KINGS and count(mine & (JACKS | TENS)) == 2:
        return mine & TENS
    if count(mine) >= 4:
        cashes = top & ACES and count(mine) >= 5 and suit != trumps(view)
        return top if cashes else 1 << nth_lowest(mine, count(mine) - 4)
    return low(mine) if count(mine) == 3 and top & (ACES | KINGS | QUEENS) else top


@kernel
def _reversed_lead(view: View, card: Bitboard) -> Bitboard:
    """In place of a small card, the best small card. Otherwise the highest of equals."""
    mine = held(view, _suit(card))
    if is_small(card) and _is_fresh(view, _suit(card)):
        return high(mine & SMALL)
    return high(equals(view, lowest(card)))


@kernel
def _ask_for_a_suit(view: View) -> Bitboard:
    """The first discard is the lowest card under a plain master with two others."""
    if not _first_discard(view, 0):
        for suit in SUITS:
            mine = held(view, suit & ~trumps(view))
            if count(mine) >= 3 and masters(view, suit) and is_small(low(mine)):
                return low(mine)
    return 0


@kernel
def _asked_for(view: View) -> Bitboard:
    """A card to lead in the suit of partner's first discard, while partner may hold a higher one."""
    discard = _first_discard(view, PARTNER)
    suit = _suit(discard) if discard else 0
    is_wanted = above(may_hold(view, PARTNER) & suit, held(view, suit)) and is_safe(view, suit)
    return low(held(view, suit)) if is_wanted else 0


@kernel
def _first_discard(view: View, seat: int) -> Bitboard:
    for ply in range(view.ply):
        suit = suit_of(view.plays[ply])
        if view.players[ply] == seat and suit != view.trump and suit != suit_of(view.plays[ply & ~3]):
            return int(1 << view.plays[ply])
    return 0


CLASSICAL, REVERSED, SHY, CASHING, BEGINNER = range(5)
_THE_CALL = (heuristic.call_for_trumps, heuristic.answer_the_call)


class RulePlayer(ViewAgent):
    """It is deterministic, so `seed` changes nothing."""

    pace = Pace.FAST
    style: ClassVar[int]
    without: ClassVar[tuple[Rule, ...]] = ()

    def __init__(self, seed: int | None = None) -> None:
        self._without = sum(1 << RULES.index(rule) for rule in self.without)

    def choose(self, views: Records) -> Ints:
        return _in_style(views, choose_cards(views, self._without), self.style)


class Classical(RulePlayer):
    """Opens its long suit with the classical card. High-low shows a doubleton, and is no call."""

    style = CLASSICAL
    without = (*_THE_CALL, heuristic.lead_a_singleton, heuristic.lead_a_sequence)


class Reversed(RulePlayer):
    """Gives and reads every signal the other way round."""

    style = REVERSED
    without = _THE_CALL


class Shy(RulePlayer):
    """Leads a trump only when it has nothing else, and takes every ruff."""

    style = SHY
    without = (
        *_THE_CALL,
        heuristic.draw_trumps,
        heuristic.lead_long_trumps,
        heuristic.keep_long_trumps,
        heuristic.leave_the_ruff_to_partner,
    )


class Cashing(RulePlayer):
    """Takes every trick at the first chance."""

    style = CASHING
    without = (*_THE_CALL, heuristic.finesse)


class Beginner(RulePlayer):
    """Remembers no card, and uses none of the book."""

    style = BEGINNER


@kernel
def _in_style(views: Records, book_cards: Ints, style: int) -> Ints:
    cards = np.empty(len(views), np.int64)
    for row in range(len(views)):
        view, card = views[row], 1 << book_cards[row]
        if style == CLASSICAL:
            card = classical(view, card)
        elif style == REVERSED:
            card = reversed_signals(view, card)
        elif style == SHY:
            card = shy(view, card)
        elif style == CASHING:
            card = cashing(view, card)
        else:
            card = beginner(view)
        cards[row] = lowest(card)
    return cards
