"""The networks, the optimiser, and one pass over a batch."""

import copy
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from whist_env.agents.network.model import Policy
from whist_training.config import Config
from whist_training.critic import Critic
from whist_training.minibatch import Minibatch
from whist_training.muon import MuonWithAdam
from whist_training.ppo import losses
from whist_training.ranks import Ranks

_WARM_UP_ITERATIONS = 2


class Learner:
    """`policy` is being trained, `average` is what a checkpoint plays with, and `past` is an older self."""

    def __init__(self, config: Config, device: torch.device, ranks: Ranks) -> None:
        self._config, self._ranks = config, ranks
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(np.random.default_rng(config.seed).integers(2**63)))
            self.policy, self.critic = Policy(config.network), Critic(config.critic, config.network.width)
        self._trained = nn.ModuleDict({"policy": self.policy, "critic": self.critic}).to(device)
        self.average, self.past = (copy.deepcopy(self.policy).requires_grad_(False) for _ in range(2))
        self._optimiser = MuonWithAdam(self._trained, config.optimiser)

    def tensors(self) -> dict[str, Tensor]:
        """All that a resumed run needs besides `average`. Random draws follow from the iteration's number."""
        return {
            **self._trained.state_dict(),
            **self.past.state_dict(prefix="past."),
            **{f"optimiser.{name}": tensor for name, tensor in self._optimiser.tensors().items()},
        }

    def learn(self, batch: Iterable[Minibatch], iteration: int, spent: float) -> dict[str, float]:
        """Take a step for each minibatch, with `spent` of the budget gone. Returns the mean losses."""
        ppo, optimiser = self._config.ppo, self._config.optimiser
        entropy_weight = ppo.entropy + spent * (ppo.final_entropy - ppo.entropy)
        scale = min(1, (iteration + 1) / (_WARM_UP_ITERATIONS + 1), (1 - spent) / optimiser.decay_share)
        steps = []
        for minibatch in batch:
            self._trained.zero_grad()
            loss, parts = losses(self.policy, self.critic, minibatch, ppo, entropy_weight)
            loss.backward()
            self._ranks.average(
                weight.grad for weight in self._trained.parameters() if weight.grad is not None
            )
            self._optimiser.step(scale)
            steps.append(parts)
        self._update_average(1 / (1 + optimiser.averaging * iteration))
        return {name: torch.stack([step[name] for step in steps]).mean().item() for name in steps[0]}

    @torch.no_grad()
    def _update_average(self, weight: float) -> None:
        for average, current in zip(self.average.parameters(), self.policy.parameters(), strict=True):
            average.lerp_(current, weight)

    def renew_past(self) -> None:
        """Make today's player the past self."""
        self.past.load_state_dict(self.average.state_dict())
