"""The time that an agent takes over a card."""

import time
from collections.abc import Sequence

import numpy as np

from whist_env.agents.base import Pace
from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.cards import NUM_CARDS
from whist_env.deals import Deal
from whist_env.engine.tables import Tables
from whist_env.evaluation.runner import one_torch_thread
from whist_env.evaluation.scorecard.deal_set import benchmark_deal
from whist_env.evaluation.scorecard.model import BATCH, DecisionTime

SINGLE_DEALS = 4


def measure_decision_time(player: Player, most_deals: int) -> DecisionTime:
    """Time the agent in all four seats, a position at a time and then in batches."""
    seated, deals = player.copy(), [benchmark_deal(number) for number in range(min(BATCH, most_deals))]
    with one_torch_thread():
        _seconds_a_card(seated, deals[:1], plies=4)  # each seat's instance loads at its first card
        single = float(np.mean([_seconds_a_card(seated, [deal]) for deal in deals[:SINGLE_DEALS]]))
        batched = None if player.pace == Pace.SLOW else _seconds_a_card(seated, deals)
    return DecisionTime(single=single, batched=batched)


def _seconds_a_card(seated: Player, deals: Sequence[Deal], plies: int = NUM_CARDS) -> float:
    tables = Tables(len(deals), 0, autoreset=False, illegal_move="raise")
    tables.reset(deals=deals)
    referee = Referee(tables, seated, place=lambda row: "a timed deal", evaluation=True)
    seconds = 0.0
    with referee:
        for _ in range(plies):
            began = time.perf_counter()
            cards = referee.cards()
            seconds += time.perf_counter() - began
            tables.step(cards)
    return seconds / (plies * len(deals))
