"""The rules in order of precedence. The first one that applies chooses the card."""

from collections.abc import Callable
from typing import TypeAlias, cast

import numba
import numpy as np

from whist_env.agents.heuristic import rules
from whist_env.cards import Bitboard
from whist_env.engine.bits import lowest, suit_cards
from whist_env.engine.jit import kernel
from whist_env.engine.record import Ints, Records, View

Rule: TypeAlias = Callable[[View], Bitboard]
Chain: TypeAlias = Callable[[View, int], Bitboard]

ON_LEAD = (rules.cash_a_master, rules.lead_the_longest_suit)
FOLLOWING = (rules.win_cheaply, rules.third_hand_high, rules.play_low)
VOID = (rules.ruff, rules.discard)
RULES = (*ON_LEAD, *FOLLOWING, *VOID)


def _first_of(rule: Rule, *others: Rule) -> Chain:
    if not others:
        return cast(Chain, numba.njit(lambda view, without: rule(view)))
    bit, rest = 1 << RULES.index(rule), _first_of(*others)
    return cast(
        Chain, numba.njit(lambda view, without: (0 if without & bit else rule(view)) or rest(view, without))
    )


_lead, _follow, _void = _first_of(*ON_LEAD), _first_of(*FOLLOWING), _first_of(*VOID)


@kernel
def choose_cards(views: Records, without: int) -> Ints:
    """A card, int[n], for each view, TABLE[n]. `without` has a bit for each of `RULES` to leave out."""
    cards = np.empty(len(views), np.int64)
    for row in range(len(views)):
        view = views[row]
        if view.ply & 3 == 0:
            cards[row] = lowest(_lead(view, without))
        elif view.hands[0] & suit_cards(view.led):
            cards[row] = lowest(_follow(view, without))
        else:
            cards[row] = lowest(_void(view, without))
    return cards
