"""Train a partnership with Stable-Baselines3's MaskablePPO, against its own past selves."""

from recipe_tools import announce, command_line, needs, start

with needs("sb3"):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.utils import LinearSchedule
    from stable_baselines3.common.vec_env import VecMonitor

    from whist_env.envs.sb3 import WhistVecEnv
    from whist_env.learners.sb3 import MaskableSuitPolicy, SelfPlayCallback


def main() -> None:
    options = start(command_line(__doc__, steps=600_000))
    # The learner plays North and South, and sees each through that seat's own observation.
    env = VecMonitor(WhistVecEnv(256, seat="NS", opponents="random"))
    model = MaskablePPO(
        MaskableSuitPolicy,
        env,
        n_steps=26,  # one deal
        batch_size=512,
        n_epochs=1,  # new deals cost less than a second pass
        learning_rate=LinearSchedule(1e-2, 0.0, 1.0),
        gamma=1.0,
        gae_lambda=0.8,  # each trick pays at once, and distant tricks add mostly noise
        ent_coef=0.01,
        seed=options.seed,
        verbose=1,
    )
    # The callback replaces the opponents with the learner's three latest copies.
    model.learn(options.steps, SelfPlayCallback(every=25_000, keep=3), log_interval=20)
    model.save(agent := options.out / "model.zip")
    announce(agent)


if __name__ == "__main__":
    main()
