"""Train a partnership with Stable-Baselines3's plain PPO, which knows nothing of masks."""

from recipe_tools import Curve, announce, command_line, learning_rate, needs, start

with needs("sb3"):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecMonitor

    from whist_env.envs.sb3 import WhistVecEnv
    from whist_env.envs.sb3_policies import WhistPolicy


def main() -> None:
    options = start(command_line(__doc__, steps=1_400_000))
    # The learner plays North and South, each from its own observation. Only the critic reads the state.
    env = VecMonitor(WhistVecEnv(256, seat="NS", opponents="heuristic-v1", state=True))
    model = PPO(
        WhistPolicy,  # reads the mask from the observation
        env,
        n_steps=26,  # one deal
        batch_size=832,
        n_epochs=1,  # new deals cost less than a second pass
        learning_rate=learning_rate,
        gamma=1.0,
        gae_lambda=0.6,  # the critic knows the hands, and distant tricks add mostly noise
        normalize_advantage=False,  # they are already in tricks, the unit of the other losses
        ent_coef=0.03,
        max_grad_norm=100,  # in effect no clipping: Muon sets the size of its own steps
        seed=options.seed,
        verbose=1,
    )
    model.learn(options.steps, Curve(options).sb3_callback(), log_interval=20)
    model.save(options.out / "model.zip")
    announce(options.out / "model.zip")


if __name__ == "__main__":
    main()
