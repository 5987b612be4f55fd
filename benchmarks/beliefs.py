"""A network's log-loss for the holder of each unseen card, beside a uniform guess that respects voids.

    python benchmarks/beliefs.py [NETWORK]

The network plays all four seats, and guesses before each card that it plays.
"""

import sys

import numpy as np

import whist_env
from whist_env.agents.network import NetworkAgent
from whist_env.agents.sampling import holding_probabilities

DEALS = 2000


def main(name: str = "champion") -> None:
    network, tables = whist_env.load_agent(name), whist_env.Tables(DEALS, seed=0)
    if not isinstance(network, NetworkAgent):
        sys.exit(f"{name} is not a network")
    losses, cards = np.zeros((2, DEALS)), 0
    for _ in range(51):
        views = tables.views()
        hands = np.take_along_axis(tables.records["hands"], (tables.turn[:, None] + np.arange(1, 4)) % 4, 1)
        held = (hands[:, :, None] >> np.arange(52) & 1).astype(bool)
        for loss, guess in zip(losses, (network.beliefs(views), holding_probabilities(views)), strict=True):
            loss -= np.log(guess[held]).reshape(DEALS, -1).sum(axis=1)
        cards += held[0].sum()
        tables.step(network.choose(views))
    for label, loss in zip((name, "uniform"), losses / cards, strict=True):
        print(f"{label}: {loss.mean():.3f} +- {1.96 * loss.std() / DEALS**0.5:.3f} nats a card")


if __name__ == "__main__":
    main(*sys.argv[1:])
