"""Processor time for a card of `search:NAME` on one thread, and how often it leaves the network's card.

python benchmarks/search_time.py [NETWORK[,SETTING=VALUE ...]]
"""

import sys
import time

import numpy as np

import whist_env
from whist_env.agents.search import SearchAgent

DEALS = 20


def main(name: str = "champion") -> None:
    search = whist_env.load_agent(f"search:{name}")
    assert isinstance(search, SearchAgent)
    tables = whist_env.Tables(1, seed=0)
    seconds, changed = np.zeros((2, 1 + DEALS, 52))
    for index in np.ndindex(seconds.shape):
        observation, start = tables.observe(), time.process_time()
        cards = search.act(observation)
        seconds[index] = time.process_time() - start
        changed[index] = (cards != search.network.act(observation)).any()
        tables.step(cards)
    seconds, changed = seconds[1:], changed[1:]  # the first deal compiles
    print(f"{seconds.size} cards: mean {seconds.mean():.3f} s, slowest {seconds.max():.3f} s")
    print("by trick:", *(f"{mean:.2f}" for mean in seconds.reshape(DEALS, 13, 4).mean(axis=(0, 2))))
    print(f"left the network's card for {changed.mean():.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
