"""Train one seat to play from memory with sb3-contrib's RecurrentPPO, beside and against fixed agents."""

from recipe_tools import Curve, announce, command_line, learning_rate, needs, start

with needs("sb3"):
    from sb3_contrib import RecurrentPPO
    from stable_baselines3.common.vec_env import VecMonitor

    from whist_env.envs.sb3 import WhistVecEnv
    from whist_env.envs.sb3_recurrent import RecurrentWhistPolicy


def main() -> None:
    options = start(command_line(__doc__, steps=500_000))
    # The learner holds one seat, because SB3 keeps one memory for each table. The other three seats are
    # heuristic-v1, which is shown the whole deal. Only the critic reads the state.
    env = VecMonitor(WhistVecEnv(256, seat="random", recall="last_trick", state=True))
    model = RecurrentPPO(
        RecurrentWhistPolicy,
        env,
        n_steps=13,  # one deal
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
