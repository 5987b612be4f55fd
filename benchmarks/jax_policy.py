"""A network in JAX beside the agent of the same name: how often their cards agree, and their speed.

    python benchmarks/jax_policy.py [NAME] [--tables 1024]

The positions are every turn of one deal at each table, as the agent plays it. Both take the same
observations and return cards: JAX in one `scan` over the turns, and the agent in one call a turn. They run on
one CPU core and take turns, and each figure is the median of the rounds, by CPU time.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable

import jax
import numpy as np

import whist_env
from whist_env.jax import load_policy

ROUNDS = 7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", nargs="?", default="champion")
    parser.add_argument("--tables", type=int, default=1024)
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # XLA starts a thread for each core that it may use
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    try:
        policy, agent = load_policy(options.name), whist_env.load_agent(options.name)
        tables = whist_env.Tables(options.tables, seed=0, recall=policy.recall)
    except whist_env.WhistError as error:
        parser.error(str(error))

    turns, cards = [], []
    for _ in range(tables.rules.deal_length):
        turns.append(tables.observe())
        cards.append(agent.act(turns[-1]))
        tables.step(cards[-1])
    stacked = jax.device_put(
        [np.stack([turn[key] for turn in turns]) for key in ("observation", "action_mask")]
    )
    in_jax = jax.jit(lambda stacked: jax.lax.map(lambda turn: policy(*turn).argmax(1), stacked))
    same = np.asarray(in_jax(stacked)) == np.stack(cards)
    print(f"{options.name}: the same card in {same.sum():,} of {same.size:,} positions")

    def rate(play: Callable[[], object]) -> float:
        began = time.process_time()
        play()
        return float(same.size / (time.process_time() - began))

    rounds = [
        (rate(lambda: in_jax(stacked).block_until_ready()), rate(lambda: [agent.act(turn) for turn in turns]))
        for _ in range(ROUNDS)
    ]
    for label, rates in zip(("JAX", "NumPy agent"), zip(*rounds, strict=True), strict=True):
        print(f"{label:<12}{statistics.median(rates):>10,.0f} cards/s")
    ratios = [ours / theirs for ours, theirs in rounds]
    print(f"ratio {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
