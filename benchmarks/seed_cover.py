"""How often the 95% intervals of `whist compare` hold the truth, for normal samples of a few seeds."""

import numpy as np

from whist_env.evaluation.compare import interquartile_mean, mean_difference
from whist_env.evaluation.intervals import across_seeds

TRIALS, AT_ONCE = 1000, 100


def main() -> None:
    rng = np.random.default_rng(0)
    for seeds in (2, 3, 5, 10):
        samples = rng.normal(size=(TRIALS // AT_ONCE, 2, AT_ONCE, seeds))
        intervals = {
            "mean": [across_seeds(np.mean, ours) for ours, _ in samples],
            "IQM": [across_seeds(interquartile_mean, ours) for ours, _ in samples],
            "difference": [across_seeds(mean_difference, *both) for both in samples],
        }
        held = (f"{name} {(np.prod(found, axis=-1) < 0).mean():.1%}" for name, found in intervals.items())
        print(f"{seeds:2} seeds:", ", ".join(held))


if __name__ == "__main__":
    main()
