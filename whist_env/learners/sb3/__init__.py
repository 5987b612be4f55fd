"""Suit-sharing policies and self-play for Stable-Baselines3. They need the extra `sb3`."""

from whist_env._support.extras import require

require("stable_baselines3", "sb3")
require("sb3_contrib", "sb3")

from whist_env.envs.sb3_policies import MaskableSuitPolicy, SuitPolicy, SuitQPolicy  # noqa: E402
from whist_env.envs.sb3_self_play import SelfPlayCallback  # noqa: E402

__all__ = ["MaskableSuitPolicy", "SelfPlayCallback", "SuitPolicy", "SuitQPolicy"]
