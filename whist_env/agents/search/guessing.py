"""Guessing the hidden hands: drawn from the network's beliefs, then weighed by the play so far."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from whist_env.agents.network import NetworkAgent
from whist_env.agents.referee import AnyPosition
from whist_env.agents.sampling import sample_deals
from whist_env.agents.search.kernels import lean_towards, past_choices
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.engine.record import TABLE, Floats, Records

Policy: TypeAlias = NetworkAgent | AnyPosition

DRAWN_FOR_EACH_KEPT = 4  # the lighter deals would barely move the mean
_SURPRISE_FLOOR = 0.03  # other seats need not play as the network does, so no card rules a deal out
_TEMPERING = 0.7  # 0 trusts the beliefs alone, 1 the likelihood alone


def likely_deals(
    network: Policy,
    view: Records,
    size: int,
    rng: np.random.Generator,
    drawn: int = DRAWN_FOR_EACH_KEPT,
) -> tuple[Records, NDArray[np.float64]]:
    """Up to `size` distinct deals for one view, TABLE[1], the heaviest of `drawn` times as many.

    Their weights sum to 1.
    """
    beliefs = network.beliefs(view)[0]
    deals = sample_deals(view[0], drawn * size, rng)
    lean_towards(deals, beliefs, rng.integers(2**64, dtype=np.uint64))
    _, firsts, counts = np.unique(deals["hands"], axis=0, return_index=True, return_counts=True)
    deals = deals[firsts]

    evidence = sum(_log_likelihood(network, deals, seat) for seat in (1, 2, 3)) - _log_belief(deals, beliefs)
    weights = counts * np.exp(_TEMPERING * (evidence - evidence.max()))
    kept = np.argsort(-weights, kind="stable")[:size]
    return deals[kept], weights[kept] / weights[kept].sum()


def _log_belief(deals: Records, beliefs: Floats) -> NDArray[np.float64]:
    held = deals["hands"][:, 1:, None] >> np.arange(NUM_CARDS) & 1
    return np.asarray((held * np.log(np.maximum(beliefs, 1e-6))).sum(axis=(1, 2)))


def _log_likelihood(network: Policy, deals: Records, seat: int) -> NDArray[np.float64]:
    """Of the cards that a seat has played. It depends on that seat's hand alone, so each is judged once."""
    _, firsts, hand = np.unique(deals["hands"][:, seat], return_index=True, return_inverse=True)
    room = (NUM_RANKS - 1) * len(firsts)
    views, rows, cards = np.zeros(room, TABLE), np.zeros(room, np.int64), np.zeros(room, np.int64)
    found = past_choices(deals[firsts], seat, views, rows, cards)
    chances = network.probabilities(views[:found])[np.arange(found), cards[:found]]
    logs = np.log(_SURPRISE_FLOOR + (1 - _SURPRISE_FLOOR) * chances)
    return np.asarray(np.bincount(rows[:found], logs, len(firsts))[hand], np.float64)
