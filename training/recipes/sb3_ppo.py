"""Train a partnership with Stable-Baselines3's plain PPO, which knows nothing of masks."""

from recipe_tools import announce, command_line, needs, start

with needs("sb3"):
    from stable_baselines3 import PPO
    from stable_baselines3.common.utils import LinearSchedule
    from stable_baselines3.common.vec_env import VecMonitor

    from whist_env.envs.sb3 import WhistVecEnv
    from whist_env.learners.sb3 import SuitPolicy


def main() -> None:
    options = start(command_line(__doc__, steps=400_000))
    model = PPO(
        SuitPolicy,  # reads the mask from the observation
        VecMonitor(WhistVecEnv(256, seat="NS")),
        n_steps=26,
        batch_size=512,
        n_epochs=1,
        learning_rate=LinearSchedule(1e-2, 0.0, 1.0),
        gamma=1.0,
        gae_lambda=0.8,
        ent_coef=0.01,
        seed=options.seed,
        verbose=1,
    )
    model.learn(options.steps, log_interval=20)
    model.save(agent := options.out / "model.zip")
    announce(agent)


if __name__ == "__main__":
    main()
