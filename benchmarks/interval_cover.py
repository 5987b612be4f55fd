"""How often a match's 95% intervals hold the true value.

    python benchmarks/interval_cover.py [--trials 4000]

Each line plays one long match, whose figures stand for the truth, and draws short matches from its pairs.
"""

import argparse
from collections import Counter

import numpy as np

from whist_env.agents.base import RandomAgent, ViewAgent
from whist_env.agents.heuristic import HeuristicAgent
from whist_env.engine.record import Ints, Records
from whist_env.evaluation import play_match
from whist_env.evaluation.match_result import figures_of

POPULATION = 10_000
SIZES = (2, 5, 10, 30, 100, 1000)


class Careless(ViewAgent):
    """`heuristic`, but a share of its cards are random. Against `heuristic` most pairs then tie."""

    def __init__(self, share: float) -> None:
        self._share, self._rng = share, np.random.default_rng(0)
        self._careful, self._random = HeuristicAgent(), RandomAgent(1)

    def choose(self, views: Records) -> Ints:
        slips = self._rng.random(len(views)) < self._share
        return np.where(slips, self._random.choose(views), self._careful.choose(views))


def cover(totals: Records, episode: str, size: int, trials: int) -> dict[str, float]:
    """For each figure, the share of matches of `size` pairs whose interval holds the truth."""
    rng, truth, hits = np.random.default_rng(size), figures_of(totals, episode), Counter[str]()
    for _ in range(trials):
        for name, (_, (low, high)) in figures_of(rng.choice(totals, size), episode).items():
            hits[name] += low <= truth[name].value <= high
    return {name: hits[name] / trials for name in truth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=4000)
    trials = parser.parse_args().trials
    print(f"{'heuristic against':<36}" + "".join(f"{size:>7,}" for size in SIZES))
    for share, episode in ((1.0, "deal"), (0.01, "deal"), (0.2, "game"), (1.0, "rubber")):
        totals = play_match("heuristic", Careless(share), POPULATION, episode=episode).outcome.totals
        covers = [cover(totals, episode, size, trials) for size in SIZES]
        for name in covers[0]:
            title = f"{share:.0%} random, {episode}s: {name}"
            print(f"{title:<36}" + "".join(f"{one[name]:>7.1%}" for one in covers))


if __name__ == "__main__":
    main()
