"""How often the 95% intervals of `whist compare` hold the truth, in simulation.

    python benchmarks/seed_cover.py [--trials 4000]

A run's edge in a deal is the sum of the run's strength, the deal's effect on every run, the deal's effect
on that method, and noise, rounded to half a trick. Each line gives the lowest and the highest cover over the
settings, which range from identical seeds to seeds that differ far more than the deals do.
"""

import argparse
from collections import defaultdict

import numpy as np

from whist_env.evaluation import seeds

DEALS = 100  # a run's edge is then known to about 0.06
SPREADS = ((0.0, 0.0), (0.05, 0.05), (0.5, 0.5), (0.15, 0.0), (0.5, 0.15), (0.05, 0.5))  # of the two methods
RUNS = ((1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (8, 8), (2, 1), (2, 10), (3, 10), (5, 1))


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
            "mean": seeds.mean(groups[0]),
            "IQM": seeds.interquartile_mean(groups[0]),
            "difference": seeds.difference(*groups),
        }
        for name, (_, (low, high)) in found.items():
            hits[name] += (low <= 0 <= high) / trials
    return hits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=4000)
    trials = parser.parse_args().trials
    for runs in RUNS:
        covers = [cover(runs, spreads, trials) for spreads in (SPREADS if max(runs) > 1 else SPREADS[:1])]
        ranges = (
            f"{name} {min(one[name] for one in covers):.1%} to {max(one[name] for one in covers):.1%}"
            for name in covers[0]
        )
        print("{} and {} runs:".format(*runs), ", ".join(ranges), flush=True)


if __name__ == "__main__":
    main()
