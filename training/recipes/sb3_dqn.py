"""Train a partnership with Stable-Baselines3's DQN."""

from recipe_tools import Curve, announce, command_line, needs, start

with needs("sb3"):
    from stable_baselines3 import DQN
    from stable_baselines3.common.utils import LinearSchedule
    from stable_baselines3.common.vec_env import VecMonitor

    from whist_env.envs.sb3 import WhistVecEnv
    from whist_env.envs.sb3_policies import SuitQPolicy


def main() -> None:
    options = start(command_line(__doc__, steps=300_000))
    model = DQN(
        SuitQPolicy,
        VecMonitor(WhistVecEnv(128, seat="NS")),
        # DQN's own exploration draws from all 52 cards, most of them illegal. The policy explores instead.
        learning_starts=0,
        exploration_initial_eps=0.0,
        exploration_final_eps=0.0,
        buffer_size=50_000,
        train_freq=1,
        batch_size=256,
        target_update_interval=4096,
        learning_rate=LinearSchedule(3e-3, 0.0, 1.0),
        gamma=1.0,
        seed=options.seed,
        verbose=1,
    )
    model.learn(options.steps, Curve(options).sb3_callback(), log_interval=5000)
    model.save(options.out / "model.zip")
    announce(options.out / "model.zip")


if __name__ == "__main__":
    main()
