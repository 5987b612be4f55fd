"""Where users' zips look for the released policies."""

from whist_env.envs.sb3_policies import MaskableSuitPolicy, SuitPolicy, SuitQPolicy

__all__ = ["MaskableSuitPolicy", "SuitPolicy", "SuitQPolicy"]
