"""`jax_old_weights:Agent,weights=FILE` is another name for FILE, the weights of jax_ppo.py in version 0.1."""

import whist_env


def Agent(weights, seed=None):
    return whist_env.load_agent(weights, seed=seed)
