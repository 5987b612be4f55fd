"""The `heuristic` agent: classical Whist, as lists of named rules. The first that applies chooses the card.

The file has what a careful player counts, the rules for each kind of turn, and then their order.
"""

from collections.abc import Callable
from typing import TypeAlias, cast

import numba
import numpy as np

from whist_env.agents.base import Pace, ViewAgent
from whist_env.cards import NUM_RANKS, SUIT_BITS, TWOS, Bitboard, Card, Seat
from whist_env.engine.bits import count, highest, lowest, nth_lowest, suit_cards
from whist_env.engine.game import cards_left, legal_cards, play_card
from whist_env.engine.jit import kernel
from whist_env.engine.observation import may_hold, unseen, write_view
from whist_env.engine.record import Ints, Records, View

# What a careful player keeps count of. Every set of cards is a bitboard, and 0 is the empty set.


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


# The rules for a lead. Each gives one card as a bitboard, or 0 where it does not apply.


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


# The rules for following suit. Each gives one card as a bitboard, or 0 where it does not apply.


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


# The rules for a seat out of the suit led. Each gives one card as a bitboard, or 0 if it does not apply.


@kernel
def trust_partner(view: View) -> Bitboard:
    """Discard when partner is winning and at most one card to come can beat that."""
    likely = count(above(behind(view), 1 << view.best)) <= 1 and not _ruff_to_come(view)
    return discard(view) if view.winner == PARTNER and likely else 0


@kernel
def keep_long_trumps(view: View) -> Bitboard:
    """With four trumps or more, second hand passes a doubtful trick."""
    doubtful = above(may_hold(view, PARTNER) & suit_cards(view.led), 1 << view.best)
    return (
        discard(view) if view.ply & 3 == SECOND and doubtful and count(held(view, trumps(view))) >= 4 else 0
    )


@kernel
def leave_the_ruff_to_partner(view: View) -> Bitboard:
    """Second hand discards when partner, playing last, is out of the suit too."""
    return discard(view) if view.ply & 3 == SECOND and ruffs(view, PARTNER, suit_cards(view.led)) else 0


@kernel
def ruff_high(view: View) -> Bitboard:
    """Ruff with the best trump when the next hand may overruff."""
    rivals = may_hold(view, LEFT) & trumps(view)
    return low(top_sequence(_winning_trumps(view), rivals)) if _ruff_to_come(view) else 0


@kernel
def ruff(view: View) -> Bitboard:
    """Ruff with the lowest trump that heads the trick."""
    return low(_winning_trumps(view))


@kernel
def discard(view: View) -> Bitboard:
    """Throw the lowest card of the weakest plain suit, keeping masters and guards."""
    best, least = held(view, trumps(view)), 999
    for suit in SUITS:
        if held(view, suit & ~trumps(view)) and _worth(view, suit) < least:
            best, least = held(view, suit), _worth(view, suit)
    return low(best)


@kernel
def _worth(view: View, suit: Bitboard) -> int:
    """What it costs to part with the lowest card of a suit, in ranks. With trumps, a void is worth making."""
    mine, higher = held(view, suit), stoppers(view, suit)
    worth = lowest(mine) % NUM_RANKS + count(mine) * (4 if held(view, trumps(view)) else -1)
    if masters(view, suit) == mine:
        return worth + 40
    is_last_guard = 1 <= higher <= 2 and count(mine) == higher + 1
    return worth + 20 * is_last_guard


@kernel
def _ruff_to_come(view: View) -> bool:
    return bool(view.ply & 3 != FOURTH and ruffs(view, LEFT, suit_cards(view.led)))


@kernel
def _winning_trumps(view: View) -> Bitboard:
    return above(held(view, trumps(view)), 1 << view.best & trumps(view))


Rule: TypeAlias = Callable[[View], Bitboard]
Chain: TypeAlias = Callable[[View, int], Bitboard]

ON_LEAD = (
    draw_trumps,
    answer_the_call,
    cash_winners,
    lead_long_trumps,
    lead_a_singleton,
    lead_a_sequence,
    return_partners_suit,
    lead_the_longest_suit,
)
FOLLOWING = (
    leave_partners_trick,
    finesse,
    second_hand_low,
    win_cheaply,
    third_hand_high,
    call_for_trumps,
    play_low,
)
VOID = (
    trust_partner,
    keep_long_trumps,
    leave_the_ruff_to_partner,
    ruff_high,
    ruff,
    discard,
)
RULES = (*ON_LEAD, *FOLLOWING, *VOID)


def _inlined(chain: Chain) -> Chain:
    """A link that is compiled as part of its caller, which takes far less time than compiling each alone."""
    return cast(Chain, numba.njit(inline="always")(chain))


def _first_of(rule: Rule, *others: Rule) -> Chain:
    """The rules compiled into one function. The last always applies, and cannot be left out."""
    if not others:
        return _inlined(lambda view, without: rule(view))
    bit, rest = 1 << RULES.index(rule), _first_of(*others)

    def chain(view: View, without: int) -> Bitboard:
        return (0 if without & bit else rule(view)) or rest(view, without)

    return _inlined(chain)


_lead, _follow, _void = _first_of(*ON_LEAD), _first_of(*FOLLOWING), _first_of(*VOID)


@kernel
def _choose_card(view: View, without: int) -> Card:
    legal = legal_cards(view)
    if count(legal) == 1:
        return lowest(legal)
    if view.ply & 3 == 0:
        return lowest(_lead(view, without))
    if legal & suit_cards(view.led):
        return lowest(_follow(view, without))
    return lowest(_void(view, without))


@kernel
def choose_cards(views: Records, without: int) -> Ints:
    """A card, int[n], for each view, TABLE[n]. `without` has a bit for each of `RULES` to leave out."""
    cards = np.empty(len(views), np.int64)
    for row in range(len(views)):
        cards[row] = _choose_card(views[row], without)
    return cards


@kernel
def play_by_the_book(tables: Records) -> None:
    """Play all four seats, each from its own view, until only the deal's last card is left."""
    views = np.zeros(1, tables.dtype)
    for row in range(len(tables)):
        table = tables[row]
        while cards_left(table) > 1:
            write_view(table, table.turn, views[0])
            play_card(table, _choose_card(views[0], 0))


class HeuristicAgent(ViewAgent):
    """Plays the card of the first rule that applies. It is deterministic."""

    pace = Pace.FAST

    def choose(self, views: Records) -> Ints:
        return choose_cards(views, 0)
