"""The rules in order of precedence. The first one that applies chooses the card."""

from collections.abc import Callable
from typing import TypeAlias, cast

import numba
import numpy as np

from whist_env.agents.heuristic import following, leading, renouncing
from whist_env.cards import Bitboard
from whist_env.engine.bits import count, lowest, suit_cards
from whist_env.engine.jit import kernel
from whist_env.engine.play import legal_cards
from whist_env.engine.record import Ints, Records, View

Rule: TypeAlias = Callable[[View], Bitboard]
Chain: TypeAlias = Callable[[View, int], Bitboard]

ON_LEAD = (
    leading.draw_trumps,
    leading.answer_the_call,
    leading.cash_winners,
    leading.lead_long_trumps,
    leading.lead_a_singleton,
    leading.lead_a_sequence,
    leading.return_partners_suit,
    leading.lead_the_longest_suit,
)
FOLLOWING = (
    following.leave_partners_trick,
    following.finesse,
    following.second_hand_low,
    following.win_cheaply,
    following.third_hand_high,
    following.call_for_trumps,
    following.play_low,
)
VOID = (
    renouncing.trust_partner,
    renouncing.keep_long_trumps,
    renouncing.leave_the_ruff_to_partner,
    renouncing.ruff_high,
    renouncing.ruff,
    renouncing.discard,
)
RULES = (*ON_LEAD, *FOLLOWING, *VOID)


def _first_of(rule: Rule, *others: Rule) -> Chain:
    """The rules compiled into one function. The last always applies, and cannot be left out."""
    if not others:
        return cast(Chain, numba.njit(lambda view, without: rule(view)))
    bit, rest = 1 << RULES.index(rule), _first_of(*others)

    def chain(view: View, without: int) -> Bitboard:
        return (0 if without & bit else rule(view)) or rest(view, without)

    return cast(Chain, numba.njit(chain))


_lead, _follow, _void = _first_of(*ON_LEAD), _first_of(*FOLLOWING), _first_of(*VOID)


@kernel
def choose_cards(views: Records, without: int) -> Ints:
    """A card, int[n], for each view, TABLE[n]. `without` has a bit for each of `RULES` to leave out."""
    cards = np.empty(len(views), np.int64)
    for row in range(len(views)):
        view = views[row]
        legal = legal_cards(view)
        if count(legal) == 1:
            cards[row] = lowest(legal)
        elif view.ply & 3 == 0:
            cards[row] = lowest(_lead(view, without))
        elif legal & suit_cards(view.led):
            cards[row] = lowest(_follow(view, without))
        else:
            cards[row] = lowest(_void(view, without))
    return cards
