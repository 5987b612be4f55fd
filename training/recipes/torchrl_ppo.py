"""Train a partnership with TorchRL's PPO loss, on the Gymnasium vector environment."""

import gymnasium
import torch
from recipe_tools import command_line, finish, needs, start

from whist_env.learners import SuitNetwork

with needs("torchrl"):
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector
    from torchrl.envs import GymWrapper
    from torchrl.modules import ProbabilisticActor
    from torchrl.objectives import ClipPPOLoss
    from torchrl.objectives.value import GAE

TABLES = 256
BATCH = 26 * TABLES  # one deal at each table


def main() -> None:
    options = start(command_line(__doc__, steps=400_000))
    # TorchRL resets finished tables itself.
    tables = gymnasium.make_vec("whist_env:Whist-v0", TABLES, seat="NS", autoreset_mode="Disabled")
    env = GymWrapper(tables, categorical_action_encoding=True)
    env.set_seed(options.seed)

    network = SuitNetwork()
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation", "action_mask"], out_keys=["logits", "_"]),
        in_keys=["logits"],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(network, method="value", in_keys=["observation"], out_keys=["state_value"])
    advantage = GAE(gamma=1.0, lmbda=0.8, value_network=critic, deactivate_vmap=True)
    ppo = ClipPPOLoss(actor, critic, critic_coeff=0.5, normalize_advantage=True, functional=False)

    batches = -(-options.steps // BATCH)
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, batches)
    collector = Collector(
        env,
        actor,
        frames_per_batch=BATCH,
        total_frames=batches * BATCH,
        auto_register_policy_transforms=False,
    )
    for number, batch in enumerate(collector, 1):
        with torch.no_grad():
            steps = advantage(batch).flatten()
        for rows in torch.randperm(BATCH).split(512):
            losses = ppo(steps[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
        schedule.step()
        print(f"{number * BATCH:,} steps: return {batch['next', 'reward'].sum() / TABLES:+.2f}")
    collector.shutdown()
    finish(network, options.out)


if __name__ == "__main__":
    main()
