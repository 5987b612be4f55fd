"""Train a partnership with TorchRL's PPO loss, on the Gymnasium vector environment."""

import gymnasium
from recipe_tools import Curve, command_line, finish, learning_rate, needs, start

with needs("torchrl"):
    import torch
    from tensordict.nn import TensorDictModule
    from torchrl.collectors import Collector
    from torchrl.envs import GymWrapper
    from torchrl.modules import ProbabilisticActor
    from torchrl.objectives import ClipPPOLoss
    from torchrl.objectives.value import GAE

    from whist_env.networks import HandsCritic, MaskedActor, Muon

TABLES = 256
BATCH = 26 * TABLES  # one deal at each table


def main() -> None:
    options = start(command_line(__doc__, steps=3_000_000))
    # TorchRL resets finished tables itself.
    tables = gymnasium.make_vec(
        "whist_env:Whist-v0", TABLES, seat="NS", state=True, autoreset_mode="Disabled"
    )
    env = GymWrapper(tables, categorical_action_encoding=True)
    env.set_seed(options.seed)

    network = MaskedActor()
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation", "action_mask"], out_keys=["logits"]),
        in_keys=["logits"],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(HandsCritic(), in_keys=["observation", "state"], out_keys=["state_value"])
    # Under vmap the networks would compute their features in torch, which is slower than the kernels.
    advantage = GAE(gamma=1.0, lmbda=0.6, value_network=critic, deactivate_vmap=True)
    ppo = ClipPPOLoss(
        actor, critic, entropy_coeff=0.03, normalize_advantage=False, loss_critic_type="l2", functional=False
    )

    batches, curve = -(-options.steps // BATCH), Curve(options)
    optimizer = Muon(ppo, lr=1.0)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: learning_rate(1 - done / batches))
    collector = Collector(
        env,
        actor,
        frames_per_batch=BATCH,
        total_frames=batches * BATCH,
        auto_register_policy_transforms=False,
    )
    for number, batch in enumerate(collector, 1):
        with torch.no_grad():
            steps = advantage(batch).exclude("next").flatten()
        for rows in torch.randperm(BATCH).chunk(8):
            losses = ppo(steps[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()
        schedule.step()
        print(f"{number * BATCH:,} steps: return {batch['next', 'reward'].sum() / TABLES:+.2f}")
        curve.add(number * BATCH, network.actor)
    collector.shutdown()
    finish(network.actor, options.out)


if __name__ == "__main__":
    main()
