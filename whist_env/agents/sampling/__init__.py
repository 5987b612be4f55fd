"""The deals that fit what a seat has seen: hand sizes, shown voids and the turn-up.

They are counted exactly and then numbered, so a draw is one uniform integer. Nothing is rejected,
and the tightest position costs no more than the loosest.
"""

import numpy as np

from whist_env._support.checks import whole_number
from whist_env.agents.sampling.numbering import count_deals, fill_holding_probabilities, numbered_deals
from whist_env.cards import NUM_CARDS
from whist_env.engine.record import TABLE, Floats, Records, View
from whist_env.errors import InvalidInputError

__all__ = ["holding_probabilities", "sample_deals"]

_IMPOSSIBLE = "no deal fits the hand sizes, shown voids and turn-up"


def sample_deals(view: View, n: int, rng: np.random.Generator) -> Records:
    """`n` copies of one view, TABLE[n], with the three hidden hands drawn uniformly from those that fit."""
    deals = np.full(whole_number("the number of deals", n, 0), view, TABLE)
    if len(deals):
        if not (total := count_deals(deals)):
            raise InvalidInputError(f"{_IMPOSSIBLE} of this view")
        numbered_deals(deals, rng.integers(total, size=len(deals)))
    return deals


def holding_probabilities(views: Records) -> Floats:
    """The chance under `sample_deals` that seats 1, 2 and 3 hold each card, float32[n, 3, 52]."""
    chances = np.zeros((len(views), 3, NUM_CARDS), np.float32)
    if (row := fill_holding_probabilities(views, chances)) >= 0:
        raise InvalidInputError(f"{_IMPOSSIBLE} of view {row}")
    return chances
