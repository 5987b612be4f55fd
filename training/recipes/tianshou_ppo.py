"""Train a partnership with Tianshou's PPO, on the Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
import torch
from recipe_tools import command_line, finish, needs, start
from torch import Tensor, nn

from whist_env.learners import SuitNetwork

with needs("tianshou"):
    from tianshou.algorithm import PPO
    from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
    from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
    from tianshou.data import Batch, Collector, VectorReplayBuffer
    from tianshou.env import DummyVectorEnv
    from tianshou.trainer import OnPolicyTrainerParams

TABLES = 64
BATCH = 26 * TABLES  # one deal at each table


class Actor(nn.Module):
    """Tianshou's PPO ignores masks, so the actor applies them."""

    def __init__(self, network: SuitNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, seen: Batch, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        logits, _ = self.network(torch.as_tensor(seen.observation), torch.as_tensor(seen.action_mask))
        return logits, state


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = SuitNetwork()

    def forward(self, seen: Batch) -> Tensor:
        return self.network.value(torch.as_tensor(seen.observation))


def main() -> None:
    options = start(command_line(__doc__, steps=150_000))
    np.random.seed(options.seed)  # Tianshou shuffles with NumPy's global generator
    envs = DummyVectorEnv([lambda: gymnasium.make("whist_env:Whist-v0", seat="NS")] * TABLES)
    envs.seed(options.seed * TABLES)

    network = SuitNetwork()
    epochs = -(-options.steps // BATCH)
    schedule = LRSchedulerFactoryLinear(epochs, BATCH, BATCH)
    ppo = PPO(
        policy=DiscreteActorPolicy(actor=Actor(network), action_space=envs.action_space[0]),
        critic=Critic(),
        optim=AdamOptimizerFactory(lr=3e-3).with_lr_scheduler_factory(schedule),
        gamma=1.0,
        gae_lambda=0.8,
        ent_coef=0.01,
        max_grad_norm=0.5,
    )
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(ppo, envs, VectorReplayBuffer(BATCH, TABLES)),
            max_epochs=1,
            epoch_num_steps=epochs * BATCH,
            collection_step_num_env_steps=BATCH,
            batch_size=BATCH // 4,
        )
    )
    finish(network, options.out)


if __name__ == "__main__":
    main()
