"""The agent that plays a saved `SuitNetwork`."""

import os

import numpy as np
import torch

from whist_env.agents.scoring import ScoringAgent
from whist_env.engine.record import Floats, Observation
from whist_env.learners.weights import load_weights


class SuitAgent(ScoringAgent):
    """Plays a file from `save_weights`. Its name is `whist_env.learners:SuitAgent,weights=FILE`."""

    def __init__(
        self, weights: str | os.PathLike[str], seed: int | None = None, temperature: float = 0.0
    ) -> None:
        super().__init__(seed, temperature)
        self._network = load_weights(weights)

    @torch.no_grad()
    def _scores(self, observation: Observation) -> Floats:
        logits, _ = self._network(torch.from_numpy(observation["observation"]))
        return np.asarray(logits.numpy())
