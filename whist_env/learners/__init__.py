"""A small network that outside RL libraries can train, and the agent that plays its weights.

It imports torch. `whist_env.learners.sb3` adds policies and a callback for Stable-Baselines3.
"""

from whist_env.learners.agent import SuitAgent
from whist_env.learners.network import SuitNetwork
from whist_env.learners.weights import load_weights, save_weights

__all__ = ["SuitAgent", "SuitNetwork", "load_weights", "save_weights"]
