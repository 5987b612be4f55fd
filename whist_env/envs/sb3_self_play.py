"""Self-play against the learner's past selves."""

from collections import deque
from collections.abc import Sequence

from stable_baselines3.common.callbacks import BaseCallback

from whist_env._support.checks import whole_number
from whist_env.agents.base import Agent
from whist_env.agents.loading import AgentLike, load_agent
from whist_env.agents.network import NetworkAgent
from whist_env.agents.sb3 import FrozenPolicy
from whist_env.errors import InvalidInputError


class SelfPlayCallback(BaseCallback):
    """At the start, and then `every` so many steps, add a frozen copy of the learner to its opponents.

    The pool holds the latest `keep` copies and the `fixed` agents. With `partner`, the latest copy also
    becomes the partner of a learner that holds one seat. It changes only between rollouts.
    """

    def __init__(
        self, every: int = 50_000, keep: int = 4, *, fixed: Sequence[AgentLike] = (), partner: bool = False
    ) -> None:
        super().__init__()
        self._every = whole_number("every", every, 1)
        self._copies: deque[Agent] = deque(maxlen=whole_number("keep", keep, 1))
        self._fixed = [load_agent(agent) for agent in (fixed if isinstance(fixed, list | tuple) else [fixed])]  # type: ignore[arg-type]
        self._partner = partner
        self._due = 0

    def _on_training_start(self) -> None:
        if not self.training_env.has_attr("set_agents"):
            raise InvalidInputError("self-play needs a Whist environment: this one has no set_agents method")
        self._due = self.num_timesteps

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._due:
            self._due = self.model.num_timesteps + self._every
            self._refresh()

    def _on_step(self) -> bool:
        return True

    def _refresh(self) -> None:
        model = self.model
        seed = None if model.seed is None else model.seed + model.num_timesteps
        # Actors sample, as the learner does. Action values are no logits, so their copies play greedily.
        temperature = 0.0 if hasattr(model.policy, "q_net") else 1.0
        latest = NetworkAgent(FrozenPolicy(vars(model), model.policy.state_dict()), seed, temperature)
        self._copies.append(latest)
        self.training_env.env_method(
            "set_agents", partner=latest if self._partner else None, opponents=[*self._fixed, *self._copies]
        )
