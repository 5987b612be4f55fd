"""The rules for a seat out of the suit led. Each gives one card as a bitboard, or 0 if it does not apply."""

from whist_env.agents.heuristic.counting import (
    FOURTH,
    LEFT,
    PARTNER,
    SECOND,
    SUITS,
    above,
    behind,
    held,
    low,
    masters,
    ruffs,
    stoppers,
    top_sequence,
    trumps,
)
from whist_env.cards import NUM_RANKS, Bitboard
from whist_env.engine.bits import count, lowest, suit_cards
from whist_env.engine.holders import may_hold
from whist_env.engine.jit import kernel
from whist_env.engine.record import View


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
