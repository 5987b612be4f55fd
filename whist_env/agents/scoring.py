"""The base of agents whose model gives every card a score."""

from abc import abstractmethod

import numpy as np

from whist_env.agents.base import Pace, ViewAgent
from whist_env.checks import real_number
from whist_env.engine.batch import observe_tables
from whist_env.engine.layout import OBSERVATION_SIZE
from whist_env.engine.record import Floats, Ints, Observation, Records
from whist_env.errors import AgentError

_CHUNK = 1024  # positions a forward pass, which bounds the memory


class ScoringAgent(ViewAgent):
    """Plays the legal card with the best score, or at a `temperature` above 0 draws from their softmax."""

    pace = Pace.FAST

    def __init__(self, seed: int | None, temperature: float) -> None:
        self._temperature = real_number("temperature", temperature, 0, 100)
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the draws afresh."""
        self._rng = np.random.default_rng(seed)

    @abstractmethod
    def _scores(self, observation: Observation) -> Floats:
        """Logits or action values, float32[n, 52], for a batch."""

    def choose(self, views: Records) -> Ints:
        scores = self._legal_scores(views)
        if self._temperature:
            scores += self._temperature * self._rng.gumbel(size=scores.shape)
        return np.asarray(scores.argmax(axis=1))

    def probabilities(self, views: Records) -> Floats:
        scores = self._legal_scores(views)
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _legal_scores(self, views: Records) -> Floats:
        """The scores, float32[n, 52], with minus infinity for each illegal card."""
        scores = np.empty((len(views), 52), np.float32)
        for start in range(0, len(views), _CHUNK):
            observation = _observe(views[start : start + _CHUNK])
            legal, found = observation["action_mask"] == 1, self._scores(observation)
            if not np.isfinite(found[legal]).all():
                raise AgentError("the model gives a legal card no finite score: did its training diverge?")
            scores[start : start + _CHUNK] = np.where(legal, found, -np.inf)
        return scores


def _observe(views: Records) -> Observation:
    size = len(views)
    values, masks = np.empty((size, OBSERVATION_SIZE), np.float32), np.empty((size, 52), np.int8)
    observe_tables(np.ascontiguousarray(views), np.arange(size), np.zeros(size, np.int64), values, masks)
    return {"observation": values, "action_mask": masks}
