"""A wrapper that plays from short recall by rebuilding the observation of the whole deal."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from whist_env._support.checks import as_array
from whist_env.agents.player import Player, close_agents
from whist_env.agents.spec import AgentLike, load_agent
from whist_env.cards import NUM_RANKS
from whist_env.engine.batch import observations
from whist_env.engine.observation import OBSERVATION_SIZE, OBSERVATION_SLICES, decode_views
from whist_env.engine.record import Floats
from whist_env.errors import InvalidInputError

_SHARED_MEMBERS = (
    "reseed",
    "counters",
    "details",
    "temperature",
    "pace",
    "concurrency",
    "needs_full_pack",
    "calls_solver",
    "symmetric_suits",
)


class Remembering:
    """Lets an agent that needs the whole deal play under `recall="last_trick"`, with the same cards.

    A seat plays once in every trick, so over its turns it is shown every card. This wrapper writes them all
    down. It is the ceiling for agents that have to learn what to remember. It has the wrapped agent's
    `reseed`, `probabilities`, `counters` and other optional members.

    Args:
        agent: An agent without memory, or its name, such as `"champion"`.
        seed: The seed of the agent's random choices, if it is given by name.
    """

    recall = "last_trick"

    def __init__(self, agent: AgentLike, seed: int | None = 0) -> None:
        self.agent = load_agent(agent, seed)
        self._is_loaded = self.agent is not agent
        player = Player.of(self.agent)
        if player.has_memory or player.sees_hidden_cards or player.recall != "deal":
            raise InvalidInputError(
                "Remembering takes an agent that reads the whole deal, without memory or hidden cards, "
                f"such as 'champion', not {agent!r}"
            )
        if player.has_probabilities:
            self.probabilities = self._probabilities

    def __getattr__(self, name: str) -> Any:
        if name not in _SHARED_MEMBERS:
            raise AttributeError(f"Remembering has no attribute {name!r}")
        return getattr(self.agent, name)

    def __repr__(self) -> str:
        return f"Remembering({self.agent!r})"

    def initial_memory(self, n: int) -> Floats:
        """The memory of seats that have seen nothing yet.

        Args:
            n: The number of seats.

        Returns:
            Zeros, float32[n, 465].
        """
        return np.zeros((n, OBSERVATION_SIZE), np.float32)

    def act(self, observation: Mapping[str, Any], memory: Floats) -> tuple[Any, Floats]:
        """Take one turn for each seat.

        Args:
            observation: `observation`, float32[n, 465], and `action_mask`, int8[n, 52].
            memory: What the seat's previous turn returned, float32[n, 465].

        Returns:
            The wrapped agent's cards, int[n], and the new memory, which is the observation of the whole deal.
        """
        shown, memory = self._whole_deal(observation, memory)
        return self.agent.act(shown), memory

    def close(self) -> None:
        """Close the wrapped agent, if it was given by name."""
        if self._is_loaded:
            close_agents([self.agent])

    def _probabilities(self, observation: Mapping[str, Any], memory: Floats) -> tuple[Any, Floats]:
        shown, memory = self._whole_deal(observation, memory)
        return self.agent.probabilities(shown), memory

    def _whole_deal(self, observation: Mapping[str, Any], memory: Floats) -> tuple[dict[str, Any], Floats]:
        """The observation to show the wrapped agent, and the new memory."""
        seen = observations(decode_views(observation, None))["observation"]
        if (memory := as_array(memory, np.float32)).shape != seen.shape:
            raise InvalidInputError(f"the memory has shape {memory.shape}, not {seen.shape}")
        same_deal = _tricks_played(seen) > 0
        missed = same_deal & (~memory.any(1) | (_tricks_played(memory) < _tricks_played(seen) - 1))
        if missed.any():
            raise InvalidInputError(
                f"the memory of observation {missed.argmax()} has missed a trick. "
                "Call act at each of the seat's turns, with the memory that its previous turn returned"
            )
        for name in ("played", "order", "turn_up"):
            field = OBSERVATION_SLICES[name]
            seen[:, field] = np.maximum(seen[:, field], memory[:, field] * same_deal[:, None])
        whole = observations(decode_views(seen))["observation"]  # replaying the cards restores the voids
        shown = whole.reshape(as_array(observation["observation"]).shape).copy()
        return {**observation, "observation": shown}, whole


def _tricks_played(values: Floats) -> Any:
    return np.rint(values[:, OBSERVATION_SLICES["tricks"]].sum(1) * NUM_RANKS)
