"""MAPPO on the JaxMARL environment: North and South learn together against a fixed network.

The partners share one policy, and a central critic reads the world state. The PPO update is that of
jax_ppo.py, so copy both files.
"""

import sys

import whist_env

try:
    import jax
    import jax.numpy as jnp

    from whist_env.jaxmarl import Whist
except ImportError:
    sys.exit('error: this recipe needs JaxMARL. In the whist-env checkout, run: pip install ".[jaxmarl]"')

from jax_ppo import BATCH_SIZE, choose, parse_args, train

OPPONENTS = "club-v1"
STEPS = 26  # in a deal
TABLES, NO_OP = BATCH_SIZE // STEPS, 52


def cooperate(env, params, key):
    """Play one deal at each table. The result has the axes [26, TABLES].

    It holds only the agent on play, so the idle partner adds nothing to the loss, and costs no forward pass.
    """

    def one_step(carried, key):
        seen, states = carried
        choosing, stepping = jax.random.split(key)
        available = jax.vmap(env.get_avail_actions)(states)
        on_play = jnp.arange(TABLES), states.current_agent
        observation, mask = (
            jnp.stack([each[agent] for agent in env.agents], 1)[on_play] for each in (seen, available)
        )
        world = seen["world_state"][on_play]
        hands = jnp.concatenate([world[:, :52], world[:, whist_env.OBSERVATION_SIZE :]], 1)
        turn = choose(params, choosing, observation, mask[:, :NO_OP], hands)
        actions = {agent: jnp.where(available[agent][:, NO_OP], NO_OP, turn["card"]) for agent in env.agents}
        seen, states, rewards, _, _ = jax.vmap(env.step)(jax.random.split(stepping, TABLES), states, actions)
        return (seen, states), turn | {"sign": jnp.ones(TABLES), "reward": rewards["__all__"]}

    dealing, playing = jax.random.split(key)
    start = jax.vmap(env.reset)(jax.random.split(dealing, TABLES))
    return jax.lax.scan(one_step, start, jax.random.split(playing, STEPS))[1]


if __name__ == "__main__":
    train(Whist(opponents=OPPONENTS), cooperate, parse_args(__doc__, steps=1_500_000))
