"""Tricks lost against open-hand play."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from whist_env.agents.solver import card_costs
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.record import Ints
from whist_env.evaluation.intervals import ratio
from whist_env.evaluation.runner import Job, Runner
from whist_env.evaluation.scorecard.model import Loss, OpenHand
from whist_env.pbn import Board

_BOUNDS = (0.0, float(NUM_RANKS))


def measure_open_hand(boards: Sequence[Board], name: str, runner: Runner) -> OpenHand:
    """Side A's losses. `boards` are a match's, in pairs: A sits North-South, then East-West."""
    tasks = [partial(_pair_costs, boards[first : first + 2]) for first in range(0, len(boards), 2)]
    solved: dict[int, Ints] = {}
    runner.run(Job(f"{name} with all hands open", tasks, [1] * len(tasks), slow=True), solved)
    ours, theirs = np.stack([solved[index] for index in range(len(tasks))], axis=1)
    return OpenHand(
        deals=len(tasks),
        lost=_loss(ours),
        lost_by_opponent=_loss(theirs),
        by_trick=[_loss(ours[:, trick]) for trick in range(NUM_RANKS)],
        by_position=[_loss(ours[:, :, position]) for position in range(4)],
    )


def _pair_costs(boards: Sequence[Board]) -> Ints:
    """What A's cards and B's cost over both tables, int[2, 13 tricks, 4 positions]."""
    costs = np.zeros((2, NUM_CARDS), np.int64)
    for swapped, board in enumerate(boards):
        costs[(np.array(board.seats) ^ swapped) % 2, np.arange(NUM_CARDS)] += card_costs(
            board.deal, board.plays
        )
    return costs.reshape(2, NUM_RANKS, 4)


def _loss(costs: Ints) -> Loss:
    """The mean a deal of costs, int[pairs, ...]."""
    tricks, interval = ratio(costs.reshape(len(costs), -1).sum(axis=1), 2, _BOUNDS)
    return Loss(tricks=tricks, tricks_ci95=interval)
