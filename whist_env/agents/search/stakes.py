"""What a finished deal is worth to a side that plays to win the game."""

from functools import cache

import numpy as np

from whist_env.agents.uniform import RandomAgent
from whist_env.engine.jit import kernel
from whist_env.engine.record import Floats, Records
from whist_env.engine.scoring import score_deal
from whist_env.engine.tables import Tables

_SAMPLE = 2000  # deals that stand for the later ones


def game_worth(deals: Records) -> Floats:
    """Side 0's chance of the game after each played-out deal, in units of a point at 0-0: float[n].

    A point is about a trick, so one search weight suits both aims. The deals share their rules.
    """
    chances = game_chances(int(deals["points_to_win"][0]), bool(deals["honours"][0]), int(deals["ranks"][0]))
    return np.asarray(_chances_after(deals.copy(), chances) / (chances[1, 0] - 0.5), np.float32)


@cache
def game_chances(points_to_win: int, honours: bool, ranks: int) -> Floats:
    """The chance of the game between equal sides, by our score and theirs, from 0 to `points_to_win`."""
    tables = Tables(_SAMPLE, 0, autoreset=False, points_to_win=points_to_win, honours=honours, ranks=ranks)
    player = RandomAgent(0)
    for _ in range(4 * ranks):
        tables.step(player.choose(tables.views()))
    deals = tables.records
    chances = np.zeros((points_to_win + 1, points_to_win + 1), np.float32)
    chances[points_to_win] = 1
    for ours, theirs in reversed(list(np.ndindex(points_to_win, points_to_win))):
        deals["score"] = ours, theirs
        after = _chances_after(deals, chances)
        chances[ours, theirs] = after[deals["points"].any(axis=1)].mean()  # a drawn deal changes nothing
    return (chances + 1 - chances.T) / 2


@kernel
def _chances_after(deals: Records, chances: Floats) -> Floats:
    found, won = np.zeros(len(deals), np.float32), len(chances) - 1
    for row in range(len(deals)):
        score_deal(deals[row])
        found[row] = chances[min(deals[row].score[0], won), min(deals[row].score[1], won)]
    return found
