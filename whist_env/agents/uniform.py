"""The `random` agent."""

import numpy as np

from whist_env.agents.base import Pace, ViewAgent
from whist_env.engine.legal import legal_masks, random_cards
from whist_env.engine.record import Floats, Ints, Records


class RandomAgent(ViewAgent):
    """Plays each legal card with the same probability."""

    pace = Pace.FAST
    symmetric_suits = True

    def __init__(self, seed: int | None = None) -> None:
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the draws afresh."""
        self.rng = np.random.default_rng(seed)

    def choose(self, views: Records) -> Ints:
        return random_cards(views, self.rng.random(len(views)))

    def _probabilities(self, views: Records) -> Floats:
        legal = legal_masks(views).astype(np.float32)
        return np.asarray(legal / legal.sum(axis=1, keepdims=True))
