"""Play with all hands open, solved by DDS. It needs the `solver` extra."""

import importlib.util
from collections.abc import Sequence

import numpy as np

from whist_env.agents.solver import dds
from whist_env.agents.solver.positions import check_position
from whist_env.cards import Card, bitboard
from whist_env.deals import Deal
from whist_env.engine.bits import lowest_rank
from whist_env.engine.record import Ints, Table
from whist_env.engine.replay import positions

__all__ = ["best_card", "card_costs", "card_values", "open_hand_totals", "solver_available"]


def solver_available() -> bool:
    """Whether the `solver` extra is installed."""
    return importlib.util.find_spec("endplay") is not None


def card_values(table: Table, *, best_only: bool = False) -> Ints:
    """The tricks still to come for the side on play after each card, int[52], this trick included.

    `table` is a record with all four hands. Cards that cannot be played get -1. So do the legal cards
    that are not among the best under `best_only`, which is faster.
    """
    check_position(table)
    return dds.solve(table, best_only)


def best_card(values: Ints) -> Card:
    """The card of highest value, int[52]. Ties go to the lowest rank, then the lowest suit."""
    return lowest_rank(bitboard(np.flatnonzero(values == values.max())))


def open_hand_totals(deal: Deal, plays: Sequence[Card]) -> list[int]:
    """The tricks that the dealer's side ends with under best play: before the lead, then after each card."""
    tables = positions(deal, plays).records
    check_position(tables[0])
    totals = dds.trace(tables[0], tables[-1]["plays"][: len(plays)].tolist())
    return totals + totals[-1:] * (len(tables) - len(totals))


def card_costs(deal: Deal, plays: Sequence[Card]) -> list[int]:
    """The tricks that each played card cost its side, with all hands open."""
    return [abs(change) for change in np.diff(open_hand_totals(deal, plays)).tolist()]
