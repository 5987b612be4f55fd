"""Recorded cards, played through the engine."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whist_env.cards import NO_CARD, NUM_RANKS, Card, as_card
from whist_env.deals import Deal
from whist_env.engine.batch import replay_table
from whist_env.engine.inputs import checked_setups, why_illegal
from whist_env.engine.record import Records
from whist_env.engine.tables import Tables, empty_tables
from whist_env.errors import IllegalCardError, InvalidDealError
from whist_env.rules import Rules

_PLAIN_RULES = Rules()


def target_for(deal: Deal, points_to_win: int) -> int:
    """The points that win the game, raised if need be for a recorded deal from a longer game."""
    return max(points_to_win, max(deal.score) + 1)


def replay(
    deal: Deal, cards: Sequence[Card], *, by_seat: bool = False, rules: Rules = _PLAIN_RULES
) -> tuple[Records, Card]:
    """Play a whole deal's cards, numbers from 0 to 51, as far as they are legal.

    Returns the table before the lead and after each card, TABLE[cards played + 1], and the first illegal
    card or `NO_CARD`. With `by_seat`, each trick's cards are in the order N, E, S, W.
    Play stops at a `NO_CARD`.
    """
    if deal.hands is None or (deal.turn_up is None and None in (deal.dealer, deal.trump)):
        raise InvalidDealError("playing a record needs a whole deal: the hands, the dealer and the trump")
    if len(cards) > (length := rules.deal_length):
        raise InvalidDealError(f"a deal has {length} cards, not {len(cards)}")
    long_enough = max(deal.score) < rules.points_to_win
    setups = checked_setups(
        deal, 1, rules if long_enough else replace(rules, points_to_win=max(deal.score) + 1)
    )
    history = empty_tables(length + 1, rules)
    padded = np.array([*cards, *[NO_CARD] * (length - len(cards))], np.int64)
    played, illegal = replay_table(history, setups, padded, by_seat)
    return history[: played + 1], illegal


def positions(deal: Deal, plays: Sequence[Card], honours: bool = False, points_to_win: int = 5) -> Tables:
    """`len(plays) + 1` tables: the deal before the lead, and after each card. An illegal card raises."""
    target, ranks = target_for(deal, points_to_win), deal.ranks or NUM_RANKS
    tables = Tables(1, 0, honours=honours, points_to_win=target, illegal_move="raise", ranks=ranks)
    history, illegal = replay(deal, [as_card(card) for card in plays], rules=tables.rules)
    if illegal != NO_CARD:
        raise IllegalCardError(why_illegal(history[-1], illegal))
    return tables.at(history)
