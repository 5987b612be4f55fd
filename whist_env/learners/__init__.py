"""The released names of `SuitNetwork` and its file. New work starts from `whist_env.networks`."""

import os

from whist_env.agents.network import NetworkAgent
from whist_env.networks.legacy import SuitActor, SuitNetwork, load_weights, save_weights

__all__ = ["SuitAgent", "SuitNetwork", "load_weights", "save_weights"]


class SuitAgent(NetworkAgent):
    """Plays a file from `save_weights`, as `load_agent(FILE)` does."""

    def __init__(
        self, weights: str | os.PathLike[str], seed: int | None = None, temperature: float = 0.0
    ) -> None:
        super().__init__(load_weights(weights, SuitActor), seed, temperature)
