"""Self-play against the learner's earlier versions."""

from collections import deque
from collections.abc import Sequence

from stable_baselines3.common.callbacks import BaseCallback

from whist_env._support.checks import whole_number
from whist_env.agents.network import network_agent
from whist_env.agents.player import Player, close_agents
from whist_env.agents.sb3 import frozen_policy
from whist_env.agents.spec import AgentLike
from whist_env.errors import InvalidInputError


class SelfPlayCallback(BaseCallback):
    """Train against frozen copies of the learner. The opponents change only between rollouts.

    Args:
        every: The number of steps between copies. The first copy is made when training starts.
        keep: How many of the latest copies stay in the pool of opponents.
        fixed: Agents that are always in that pool, as names or objects.
        partner: Whether the latest copy also becomes the partner of a learner that holds one seat.
    """

    def __init__(
        self, every: int = 50_000, keep: int = 4, *, fixed: Sequence[AgentLike] = (), partner: bool = False
    ) -> None:
        super().__init__()
        self._every = whole_number("every", every, 1)
        self._copies: deque[AgentLike] = deque(maxlen=whole_number("keep", keep, 1))
        self._fixed = [Player.of(one) for one in (fixed if isinstance(fixed, list | tuple) else [fixed])]  # type: ignore[arg-type]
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

    def _on_training_end(self) -> None:
        close_agents(self._fixed)

    def _on_step(self) -> bool:
        return True

    def _refresh(self) -> None:
        model = self.model
        seed = None if model.seed is None else model.seed + model.num_timesteps
        # Actors sample, as the learner does. Action values are no logits, so their copies play greedily.
        temperature = 0.0 if hasattr(model.policy, "q_net") else 1.0
        latest = network_agent(frozen_policy(vars(model), model.policy.state_dict()), seed, temperature)
        self._copies.append(latest)
        self.training_env.env_method(
            "set_agents", partner=latest if self._partner else None, opponents=[*self._fixed, *self._copies]
        )
