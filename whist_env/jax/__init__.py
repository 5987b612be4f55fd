"""Whist in JAX: a Pgx environment, the shipped networks as pure functions, and a network to train.

It needs the extra `jax`, and never imports torch. `docs/jax.md` is the manual.
"""

# ruff: noqa: E402 (a missing extra is reported first)
from whist_env._support.extras import require

require("pgx", "jax")

from whist_env.jax.env import State, Whist
from whist_env.jax.policies import Policy, actor, actor_critic, init_actor_critic, load_policy, save_policy

__all__ = [
    "Policy",
    "State",
    "Whist",
    "actor",
    "actor_critic",
    "init_actor_critic",
    "load_policy",
    "save_policy",
]
