"""The environments' entries in Gymnasium's and PettingZoo's registries."""

import gymnasium
import pettingzoo


def register_environments() -> None:
    """Entry points are text, so nothing more is imported until an environment is made."""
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
