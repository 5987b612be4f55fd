"""How often the 95% intervals of `whist compare` and `whist crossplay` hold the truth, in simulation.

    python benchmarks/seed_cover.py [--trials 4000]

A run's edge in a deal is the sum of the run's strength, the deal's effect on every run, the deal's effect
on that method, and noise, rounded to half a trick. Each line gives the lowest and the highest cover over the
settings, which range from identical seeds to seeds that differ far more than the deals do.

In cross-play, a partnership's edge has such a strength and noise for each of its two runs. It also has noise
of its own, and a term for how well the two fit, which for a run beside itself is what it gains by its habits.
"""

import argparse
from collections import defaultdict
from itertools import product

import numpy as np

from whist_env.evaluation import intervals

DEALS = 100  # a run's edge is then known to about 0.06
SPREADS = ((0.0, 0.0), (0.05, 0.05), (0.5, 0.5), (0.15, 0.0), (0.5, 0.15), (0.05, 0.5))  # of the two methods
RUNS = ((1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (8, 8), (2, 1), (2, 10), (3, 10), (5, 1))
PARTNER_SPREADS = tuple(product((0.0, 0.05, 0.5), repeat=2))  # of the runs' strengths, and of the pairs' fit
PARTNER_RUNS = (3, 5, 8)


def cover(runs: tuple[int, int], spreads: tuple[float, float], trials: int) -> dict[str, float]:
    """The share of trials in which each interval holds the truth, which is 0."""
    rng, hits = np.random.default_rng(0), defaultdict[str, float](float)
    for _ in range(trials):
        shared, groups = rng.normal(0, 0.35, DEALS), []
        for size, spread in zip(runs, spreads, strict=True):
            strengths = rng.normal(0, spread if size > 1 else 0, (size, 1))  # one run is a fixed agent
            edges = strengths + shared + rng.normal(0, 0.25, DEALS) + rng.normal(0, 0.4, (size, DEALS))
            groups.append(np.round(2 * edges) / 2)
        found = {
            "mean": intervals.mean_of_runs(groups[0]),
            "IQM": intervals.interquartile_mean(groups[0]),
            "difference": intervals.difference(*groups),
        }
        for name, (_, (low, high)) in found.items():
            hits[name] += (low <= 0 <= high) / trials
    return hits


def cross_play_cover(runs: int, spreads: tuple[float, ...], trials: int) -> dict[str, float]:
    """The same for one method's self-play, cross-play and gap."""
    rng, hits = np.random.default_rng(0), defaultdict[str, float](float)
    above_diagonal = np.triu(np.ones((runs, runs), np.bool_))[..., None]
    for _ in range(trials):
        by_run = rng.normal(0, spreads[0], (runs, 1)) + rng.normal(0, 0.3, (runs, DEALS))
        by_pair = rng.normal(0, spreads[1], (runs, runs, 1)) + rng.normal(0, 0.3, (runs, runs, DEALS))
        by_pair = np.where(above_diagonal, by_pair, by_pair.swapaxes(0, 1))
        edges = (by_run + by_run[:, None]) / 2 + by_pair + rng.normal(0, 0.4, DEALS)
        edges[range(runs), range(runs)] += rng.normal(0, 0.15, DEALS)  # the deals that suit self-play
        for name, (_, (low, high)) in intervals.cross_play_figures(np.round(2 * edges) / 2).items():
            hits[name] += (low <= 0 <= high) / trials
    return hits


def ranges(covers: list[dict[str, float]]) -> str:
    shares = {name: [one[name] for one in covers] for name in covers[0]}
    return ", ".join(f"{name} {min(found):.1%} to {max(found):.1%}" for name, found in shares.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=4000)
    trials = parser.parse_args().trials
    for runs in RUNS:
        covers = [cover(runs, spreads, trials) for spreads in (SPREADS if max(runs) > 1 else SPREADS[:1])]
        print("{} and {} runs:".format(*runs), ranges(covers), flush=True)
    for size in PARTNER_RUNS:
        covers = [cross_play_cover(size, spreads, trials) for spreads in PARTNER_SPREADS]
        print(f"cross-play of {size} runs:", ranges(covers), flush=True)


if __name__ == "__main__":
    main()
