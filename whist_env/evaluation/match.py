"""A duplicate match between two sides."""

from typing import Any

import numpy as np

from whist_env.checks import whole_number
from whist_env.evaluation.chunks import Chunk, split
from whist_env.evaluation.duplicate import play_chunk
from whist_env.evaluation.players import SideLike, side_of
from whist_env.evaluation.result import MatchResult
from whist_env.rules import Rules

MAX_DEALS = 10_000_000


class MatchInterrupted(KeyboardInterrupt):
    """Ctrl-C during a match."""


def play_match(
    a: SideLike, b: SideLike, deals: int = 1000, seed: int = 0, **rule_options: Any
) -> MatchResult:
    """Play each deal twice, sides swapped, and return A's figures."""
    count, seed = whole_number("deals", deals, 1, MAX_DEALS), whole_number("seed", seed, 0)
    rules = Rules.from_options(**rule_options)
    ours, theirs = side_of(a), side_of(b)
    players = (ours[0], theirs[0], ours[1], theirs[1])
    pace = max(player.pace for player in players)
    outcomes = [play_chunk(Chunk(players, pairs, seed, rules)) for pairs in split(count, pace)]
    totals = np.concatenate([outcome.totals for outcome in outcomes])
    return MatchResult(ours, theirs, rules, seed, count, totals, outcomes[0].played)
