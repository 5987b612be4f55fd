"""Self-play PPO in JAX. Dealing, play and learning are one jitted function.

One network plays all four seats, and shares its weights among the suits. The critic sees every hand.
"""

import argparse
import os
import shlex
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

from whist_env import OBSERVATION_SLICES, WhistError
from whist_env._support.checks import whole_number
from whist_env._support.extras import require
from whist_env._support.files import user_path, write_whole
from whist_env.errors import CheckpointError, MissingExtraError

try:
    jax, optax, Whist = require("jax", "jax"), require("optax", "jax"), require("whist_env.jax", "jax").Whist
except MissingExtraError as error:
    sys.exit(f"error: {error}")
jnp = jax.numpy

TABLES, MINIBATCHES, WIDTH = 128, 8, 48
LEARNING_RATE, LAMBDA, CLIP, ENTROPY = 4e-3, 0.6, 0.2, 0.01
SUIT_FEATURES = 52
FORMAT = {"format": "whist-jax-recipe", "version": "1"}


def describe(observation):
    """Each suit in the same terms, float[n, 4, SUIT_FEATURES], from NumPy's arrays or JAX's."""
    xp, n = observation.__array_namespace__(), len(observation)
    field = {name: observation[:, span] for name, span in OBSERVATION_SLICES.items()}
    hand, trick = field["hand"].reshape(n, 4, 13), field["trick"].reshape(n, 4, 13)
    unseen = 1 - hand - field["played"].reshape(n, 4, 4, 13).sum(1)
    topped = xp.minimum(trick @ np.tri(13, dtype=np.float32), 1)  # the ranks up to the trick's highest
    roles = xp.stack([field["trump"][:, :4], field["led"]], -1)
    voids = field["voids"].reshape(n, 4, 4)[:, 1:].mT
    shared = xp.concat([field["position"], field["winning"]], axis=-1)[:, None].repeat(4, 1)
    return xp.concat([roles, hand, unseen, topped, voids, shared], axis=-1)


def network(weights, suits):
    """Outputs for each suit, float[n, 4, k], from its features and the trump's, the lead's and the mean."""
    xp = suits.__array_namespace__()
    own = xp.maximum(suits @ weights["suit"] + weights["suit_bias"], 0)
    table = xp.concat([(suits[..., :1] * own).sum(1), (suits[..., 1:2] * own).sum(1), own.mean(1)], axis=-1)
    return xp.maximum(own @ weights["own"] + (table @ weights["table"])[:, None], 0) @ weights["out"]


def shapes(inputs, outputs):
    square = {"own": (WIDTH, WIDTH), "table": (3 * WIDTH, WIDTH)}
    return {"suit": (inputs, WIDTH), "suit_bias": (WIDTH,), **square, "out": (WIDTH, outputs)}


def new_weights(key, inputs, outputs):
    layers = shapes(inputs, outputs).items()
    return {
        name: jax.random.normal(part, shape) * (0.01 if name in ("suit_bias", "out") else shape[0] ** -0.5)
        for (name, shape), part in zip(layers, jax.random.split(key, len(layers)), strict=True)
    }


def log_policy(actor, suits, mask):
    return jax.nn.log_softmax(jnp.where(mask, network(actor, suits).reshape(-1, 52), -1e4))


def value(critic, suits, hands):
    """The tricks that the side on play will take, less the other side's, halved."""
    hidden = hands[:, 1:].reshape(-1, 3, 4, 13).swapaxes(1, 2).reshape(-1, 4, 39)
    return network(critic, jnp.concat([suits, hidden], axis=-1)).sum((1, 2))


def play(env, weights, key):
    """One deal at each table. Returns what the loss needs, with the axes [52, TABLES]."""

    def one_card(states, key):
        suits, mask, hands = describe(states.observation), states.legal_action_mask, env.hands(states)
        logs = log_policy(weights["actor"], suits, mask)
        cards = jax.random.categorical(key, logs)
        seen = {"suits": suits, "mask": mask, "hands": hands, "cards": cards}
        sign = 1 - 2 * (states.current_player % 2)  # turns North-South's view into that of the side on play
        values = sign * value(weights["critic"], suits, hands)
        states = jax.vmap(env.step)(states, cards)
        return states, (
            seen | {"old": logs[jnp.arange(TABLES), cards]},
            sign,
            values,
            states.rewards[:, 0] / 2,
        )

    def look_back(later, now):
        (next_value, advantage), (value, reward) = later, now
        advantage = reward + next_value - value + LAMBDA * advantage
        return (value, advantage), advantage

    dealing, choosing = jax.random.split(key)
    states = jax.vmap(env.init)(jax.random.split(dealing, TABLES))
    _, (batch, signs, values, rewards) = jax.lax.scan(one_card, states, jax.random.split(choosing, 52))
    _, advantages = jax.lax.scan(look_back, (jnp.zeros(TABLES),) * 2, (values, rewards), reverse=True)
    return batch | {"advantages": signs * advantages, "returns": signs * (values + advantages)}


def loss(weights, batch):
    logs, advantages = log_policy(weights["actor"], batch["suits"], batch["mask"]), batch["advantages"]
    ratio = jnp.exp((logs * jax.nn.one_hot(batch["cards"], 52)).sum(-1) - batch["old"])
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(logs) * logs).sum(-1)
    error = value(weights["critic"], batch["suits"], batch["hands"]) - batch["returns"]
    return (error**2 - gain - ENTROPY * entropy).mean()


def train(key, iterations):
    """The actor's weights after `iterations` deals at each table."""
    env, optimiser = Whist(), optax.adam(optax.linear_schedule(LEARNING_RATE, 0, iterations * MINIBATCHES))

    def update(learner, minibatch):
        weights, moments = learner
        changes, moments = optimiser.update(jax.grad(loss)(weights, minibatch), moments)
        return (optax.apply_updates(weights, changes), moments), None

    def by_tables(array):
        return array.swapaxes(0, 1).reshape(MINIBATCHES, -1, *array.shape[2:])

    def iterate(learner, key):
        return jax.lax.scan(update, learner, jax.tree.map(by_tables, play(env, learner[0], key)))

    actor, critic, playing = jax.random.split(key, 3)
    weights = {
        "actor": new_weights(actor, SUIT_FEATURES, 13),
        "critic": new_weights(critic, SUIT_FEATURES + 39, 1),
    }
    (weights, _), _ = jax.lax.scan(
        iterate, (weights, optimiser.init(weights)), jax.random.split(playing, iterations)
    )
    return weights["actor"]


class Agent:
    """Plays the best legal card by the weights that this recipe saves."""

    def __init__(self, weights, seed=None):
        try:
            self._actor = safetensors.numpy.load_file(user_path(weights))
        except (OSError, safetensors.SafetensorError) as error:
            raise CheckpointError(f"cannot read {weights}: {error}") from None
        if {name: array.shape for name, array in self._actor.items()} != shapes(SUIT_FEATURES, 13):
            raise CheckpointError(f"{weights} does not hold this recipe's network")

    def act(self, observation):
        mask, suits = observation["action_mask"], describe(np.atleast_2d(observation["observation"]))
        return np.where(mask, network(self._actor, suits).reshape(mask.shape), -np.inf).argmax(-1)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--steps", type=int, default=2_000_000, help="cards to play, rounded up to a batch")
    parser.add_argument("--seed", type=int, default=0, help="for the weights and the deals")
    parser.add_argument("--out", type=user_path, default="runs/jax_ppo", help="a new folder")
    options = parser.parse_args()
    try:
        iterations = -(-whole_number("--steps", options.steps, 1) // (52 * TABLES))
        key = jax.random.key(whole_number("--seed", options.seed, 0, 2**31 - 1))
        options.out.mkdir(parents=True, exist_ok=True)
    except (OSError, WhistError) as error:
        sys.exit(f"error: {error}")
    if any(options.out.iterdir()):
        sys.exit(f"error: {options.out} is not empty: choose another folder with --out")

    print(f"Training on {iterations * TABLES:,} deals, in one call that prints nothing.", flush=True)
    actor = jax.device_get(jax.jit(train, static_argnums=1)(key, iterations))
    write_whole(saved := options.out / "weights.safetensors", safetensors.numpy.save(actor, FORMAT))
    recipe = Path(__file__)
    command = shlex.join(["whist", "eval", f"{recipe.stem}:Agent,weights={saved}", "random"])
    print(f"Measure it with:\nPYTHONPATH={shlex.quote(os.path.relpath(recipe.parent))} {command}")


if __name__ == "__main__":
    main()
