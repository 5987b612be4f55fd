"""Self-play PPO in JAX. Dealing, play, learning and a match against a shipped network are all compiled.

One network plays all four seats, and its critic sees every hand. Copy this file and change it.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import whist_env

try:
    import jax
    import jax.numpy as jnp
    import optax

    import whist_env.jax as whist
except ImportError:
    sys.exit('error: this recipe needs JAX. In the whist-env checkout, run: pip install ".[jax]"')

BATCH_SIZE, MINIBATCHES = 128 * 52, 4  # the steps of an iteration, and the gradient steps taken on them
WIDTH, CONTEXT = 48, 64
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY, VALUE = 0.01, 0.7, 0.2, 0.03, 0.5
RIVAL, MATCH_DEALS = "club-v1", 500


def choose(params, key, observation, mask, hands):
    """Draw a card at each table. Returns it in a dict, with all that the loss needs."""
    logits, values = whist.actor_critic(params, observation, mask, hands)
    cards = jax.random.categorical(key, logits)
    logs = jnp.take_along_axis(jax.nn.log_softmax(logits), cards[:, None], 1)[:, 0]
    seen = {"observation": observation, "mask": mask, "hands": hands}
    return seen | {"card": cards, "log_probability": logs, "value": values}


def self_play(env, params, key):
    """Play one deal at each table. The result has the axes [52, tables], and rewards are North-South's."""

    def one_card(states, key):
        turn = choose(params, key, states.observation, states.legal_action_mask, jax.vmap(env.hands)(states))
        sign = 1.0 - 2 * (states.current_player % 2)  # from North-South's view to that of the side on play
        states = jax.vmap(env.step)(states, turn["card"])
        return states, turn | {"sign": sign, "reward": states.rewards[:, 0]}

    dealing, choosing = jax.random.split(key)
    states = jax.vmap(env.init)(jax.random.split(dealing, BATCH_SIZE // 52))
    return jax.lax.scan(one_card, states, jax.random.split(choosing, 52))[1]


def gae(batch):
    """Each turn's advantage, with no discount. A turn with one legal card only passes its reward back."""

    def look_back(later_return, turn):
        value = turn["sign"] * turn["value"]
        advantage = turn["reward"] + later_return - value
        weight = jnp.where(turn["mask"].sum(1) > 1, GAE_LAMBDA, 1)
        return value + weight * advantage, turn["sign"] * advantage

    return jax.lax.scan(look_back, jnp.zeros_like(batch["reward"][0]), batch, reverse=True)[1]


def loss(params, batch):
    """PPO's clipped loss, over the turns that offered a choice."""
    logits, values = whist.actor_critic(params, batch["observation"], batch["mask"], batch["hands"])
    logs, advantages, chose = jax.nn.log_softmax(logits), batch["advantage"], batch["mask"].sum(1) > 1
    ratio = jnp.exp((logs * jax.nn.one_hot(batch["card"], 52)).sum(1) - batch["log_probability"])
    scaled = (advantages - advantages.mean(where=chose)) / (advantages.std(where=chose) + 1e-8)
    gain = jnp.minimum(ratio * scaled, ratio.clip(1 - CLIP, 1 + CLIP) * scaled)
    entropy = -(jnp.exp(logs) * logs).sum(1)
    error = values - (batch["value"] + advantages)
    return (VALUE * error**2 - gain - ENTROPY * entropy).mean(where=chose)


def make_optimiser(updates):
    """Muon for the hidden matrices and Adam for the rest. The learning rate falls to 0 over the last 70%."""

    def rate(update):
        return LEARNING_RATE * jnp.minimum((1 - update / updates) / 0.7, 1)

    def label(path, array):
        is_hidden = "blocks" in path[-1].key or "suit_in" in path[-1].key
        return "muon" if is_hidden and array.ndim == 2 else "adam"

    parts = {
        "muon": optax.contrib.muon(rate, beta=0.9, weight_decay=0.01),
        "adam": optax.adam(lambda update: 0.3 * rate(update), b2=0.99),
    }
    return optax.multi_transform(parts, partial(jax.tree.map_with_path, label))


def match(policy, rival):
    """The edge of a policy over its rival, and its standard error. Each deal is played from both sides."""
    env = whist.Whist()

    def one_card(states, _):
        seen = states.observation, states.legal_action_mask
        is_ours = states.current_player % 2 == sides
        cards = jnp.where(is_ours, policy(*seen).argmax(1), rival(*seen).argmax(1))
        return jax.vmap(env.step)(states, cards), None

    sides = jnp.arange(2 * MATCH_DEALS) % 2
    states = jax.vmap(env.init)(env.keys(seed=1, n=MATCH_DEALS).repeat(2, 0))
    tricks = env.info(jax.lax.scan(one_card, states, length=52)[0])["tricks"]
    edges = (tricks[::2, 0] + tricks[1::2, 1]) / 2 - 6.5
    return edges.mean(), edges.std(ddof=1) / MATCH_DEALS**0.5


def train(env, rollout, options):
    """Train on the batches of `rollout(env, params, key)`, report after each tenth, and save the policy."""
    iterations = -(-options.steps // BATCH_SIZE)
    optimiser, rival = make_optimiser(iterations * MINIBATCHES), whist.load_policy(RIVAL)
    starting, playing = jax.random.split(jax.random.key(options.seed))

    def update(learner, minibatch):
        params, moments = learner
        changes, moments = optimiser.update(jax.grad(loss)(params, minibatch), moments, params)
        return (optax.apply_updates(params, changes), moments), None

    def iterate(number, learner):
        rolling, shuffling = jax.random.split(jax.random.fold_in(playing, number))
        batch = rollout(env, learner[0], rolling)
        batch["advantage"] = gae(batch)
        rows = jax.random.permutation(shuffling, BATCH_SIZE).reshape(MINIBATCHES, -1)
        minibatches = jax.tree.map(lambda array: jax.lax.collapse(array, 0, 2)[rows], batch)
        return jax.lax.scan(update, learner, minibatches)[0]

    @jax.jit
    def advance(learner, start, stop):
        learner = jax.lax.fori_loop(start, stop, iterate, learner)
        return learner, match(partial(whist.actor, learner[0]["actor"]), rival)

    params = jax.jit(partial(whist.init_actor_critic, width=WIDTH, context=CONTEXT))(starting)
    learner, done = (params, optimiser.init(params)), 0
    curve, seconds_in_matches = ["steps,cpu_seconds,edge,low,high\n"], 0.0
    for stop in sorted({-(-iterations * tenth // 10) for tenth in range(1, 11)}):
        learner, (edge, error) = advance(learner, done, stop)
        done = stop
        print(f"{done * BATCH_SIZE:,} steps: {edge:+.2f} ± {1.96 * error:.2f} against {RIVAL}", flush=True)
        if options.curve:  # the heuristic is no network, so this match runs outside JAX
            began = time.process_time()
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "now.safetensors")
                whist.save_policy(learner[0]["actor"], file, env.rules)
                result = whist_env.play_match(file, "heuristic-v1", deals=1000, seed=1, workers=1)
            edges = ",".join(f"{edge:.3f}" for edge in (result.edge, *result.edge_ci95))
            curve.append(f"{done * BATCH_SIZE},{began - seconds_in_matches:.0f},{edges}\n")
            (options.out / "curve.csv").write_text("".join(curve))
            seconds_in_matches += time.process_time() - began

    file = options.out / "policy.safetensors"
    whist.save_policy(learner[0]["actor"], file, env.rules)
    print("Measure it with:")
    for opponent in ("heuristic", "random"):
        print(f'whist eval "{file.as_posix()}" {opponent}')


def parse_args(description, steps):
    """Read the options, and make the run's folder."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--steps", type=int, default=steps, help="cards for the learner to play, rounded up to a batch")
    add("--seed", type=int, default=0, help="for the weights and the deals")
    add("--out", default=f"runs/{Path(parser.prog).stem}", help="a new folder")
    add("--curve", action="store_true", help="play heuristic-v1 after each tenth of the run, for curve.csv")
    options = parser.parse_args()
    for name, least in {"steps": 1, "seed": 0}.items():
        if not least <= (value := getattr(options, name)) < 2**31:
            parser.error(f"--{name}: {value} is not a whole number from {least} to {2**31 - 1}")
    options.out = Path(os.path.expanduser(options.out))
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"error: cannot make the folder {options.out}: {error.strerror}")
    if any(options.out.iterdir()):
        sys.exit(f"error: {options.out} is not empty: choose another folder with --out")
    return options


if __name__ == "__main__":
    train(whist.Whist(), self_play, parse_args(__doc__, steps=4_000_000))
