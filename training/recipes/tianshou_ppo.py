"""Train a partnership with Tianshou's PPO, on the Gymnasium vector environment."""

from typing import Any

import gymnasium
import numpy as np
from recipe_tools import Curve, command_line, finish, learning_rate, needs, start

with needs("tianshou"):
    import torch
    from tianshou.algorithm import PPO
    from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
    from tianshou.algorithm.optim import TorchOptimizerFactory
    from tianshou.data import Batch, Collector, VectorReplayBuffer
    from tianshou.trainer import OnPolicyTrainerParams
    from torch import Tensor, nn

    from whist_env.networks import HandsCritic, MaskedActor, Muon

TABLES = 256
BATCH = 26 * TABLES  # one deal at each table


class VectorTables:
    """The native vector environment, for a collector that counts steps and so plays at every table.

    Tianshou's own vector classes would step the tables one by one.
    """

    is_async = False

    def __init__(self, n: int, seed: int, **options: Any) -> None:
        self.env = gymnasium.make_vec("whist_env:Whist-v0", n, autoreset_mode="Disabled", **options)
        self.env.reset(seed=seed)
        self.action_space = self.env.single_action_space

    def __len__(self) -> int:
        return self.env.num_envs

    def reset(self, env_id: np.ndarray | None = None) -> tuple[Batch, np.ndarray]:
        rows = np.arange(len(self)) if env_id is None else env_id
        seen, _ = self.env.reset(options={"reset_mask": np.isin(np.arange(len(self)), rows)})
        return Batch(seen)[rows], np.full(len(rows), {})

    def step(self, cards: np.ndarray, _: np.ndarray) -> tuple[Any, ...]:
        seen, *outcome, _ = self.env.step(cards)
        return Batch(seen), *outcome, np.full(len(self), {})


class Actor(MaskedActor):
    """Tianshou's PPO ignores masks, so the actor applies them."""

    def forward(self, seen: Batch, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        logits = super().forward(torch.as_tensor(seen.observation), torch.as_tensor(seen.action_mask))
        return logits, state  # Tianshou's word for a recurrent actor's memory, and not the hands


class Critic(HandsCritic):
    def forward(self, seen: Batch) -> Tensor:
        return super().forward(torch.as_tensor(seen.observation), torch.as_tensor(seen.state))


def main() -> None:
    options = start(command_line(__doc__, steps=1_000_000))
    np.random.seed(options.seed)  # Tianshou shuffles with NumPy's global generator
    tables = VectorTables(TABLES, options.seed, seat="NS", state=True)

    actor, critic, curve = Actor(), Critic(), Curve(options)
    optimizer = Muon(nn.ModuleList([actor, critic]))  # given modules, it picks its matrices
    ppo = PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=tables.action_space),
        critic=critic,
        optim=TorchOptimizerFactory(lambda _: optimizer),
        gamma=1.0,
        gae_lambda=0.6,
        ent_coef=0.03,
        max_batchsize=BATCH // 8,
    )
    steps = -(-options.steps // BATCH) * BATCH

    def before_batch(_: int, done: int) -> None:
        curve.add(done, actor.actor)
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(1 - done / steps)

    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(ppo, tables, VectorReplayBuffer(BATCH, TABLES)),
            training_fn=before_batch,
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=BATCH,
            batch_size=BATCH // 8,
        )
    )
    curve.add(steps, actor.actor)
    finish(actor.actor, options.out)


if __name__ == "__main__":
    main()
