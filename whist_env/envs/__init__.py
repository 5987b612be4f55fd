"""The environments for PettingZoo, Gymnasium and Stable-Baselines3."""

import gymnasium
import pettingzoo


def register_environments() -> None:
    """Enter the environments in both registries. Entry points are text, so nothing more is imported yet."""
    gymnasium.register(
        "Whist-v0",
        entry_point="whist_env.envs.single_seat:SingleSeatEnv",
        vector_entry_point="whist_env.envs.vector:WhistVectorEnv",
        # The environment checks its own calls, and wrappers would hide `action_masks` and `set_agents`.
        order_enforce=False,
        disable_env_checker=True,
    )
    if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
        pettingzoo.register("aec", "whist/whist-v0", "whist_env.envs.aec:WhistEnv")
        pettingzoo.register("parallel", "whist/whist-v0", "whist_env.envs.parallel:WhistParallelEnv")
