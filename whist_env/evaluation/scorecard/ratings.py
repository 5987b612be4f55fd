"""Ratings: the numbers whose differences best fit the edges of a cross-table."""

import math
from collections.abc import Mapping

import numpy as np

from whist_env.engine.record import Ints
from whist_env.evaluation.intervals import MADE_UP_SAMPLES, Estimate, around
from whist_env.evaluation.result import EDGE_BOUNDS

_BOUNDS = (2 * EDGE_BOUNDS[0], 2 * EDGE_BOUNDS[1])


def ratings(players: int, surpluses: Mapping[tuple[int, int], Ints], anchor: int) -> list[Estimate]:
    """Each player's rating in tricks a deal, with `anchor` at 0, by least squares weighted by deals.

    `surpluses[a, b]` is `MatchResult.surplus` for a against b. Every match starts from the same deal, so
    their errors are not independent: a rating's error is summed within each deal before it is squared.
    """
    sizes = np.array([len(surplus) for surplus in surpluses.values()])
    edges = np.array([surplus.mean() / 2 for surplus in surpluses.values()])
    errors = np.zeros((len(sizes), sizes.max()))
    design = np.zeros((len(sizes), players))
    for match, ((a, b), surplus) in enumerate(surpluses.items()):
        errors[match, : len(surplus)] = (surplus / 2 - edges[match]) / len(surplus)
        design[match, [a, b]] = 1, -1
    design[:, anchor] = 0
    weights = np.linalg.pinv(design * np.sqrt(sizes)[:, None]) * np.sqrt(sizes)  # [players, matches]
    squares = np.square(weights @ errors).sum(axis=1)
    squares += MADE_UP_SAMPLES * np.square(weights / (2 * sizes)).sum(axis=1)
    own = [min(len(surplus) for pair, surplus in surpluses.items() if one in pair) for one in range(players)]
    return [
        Estimate(0.0, (0.0, 0.0))
        if one == anchor
        else around(math.fsum(weights[one] * edges), float(squares[one]), own[one], _BOUNDS)
        for one in range(players)
    ]
