"""Time `whist eval` between two networks, start-up included, in one process and with workers.

    python benchmarks/match_speed.py [A B] [--deals 10000]

A and B default to two untrained networks of the `quick` size, which take as long as trained ones.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from whist_env.networks import Suits, save_network


def untrained_network(folder: Path, seed: int) -> str:
    """Write a checkpoint of the default shape, and return its name."""
    torch.manual_seed(seed)
    policy = Suits()
    torch.nn.init.normal_(policy.card_head.weight)
    save_network(policy, folder)
    return str(folder)


def timed_match(*arguments: str) -> tuple[float, float, float]:
    """The edge, the seconds by the clock, and the CPU seconds of all processes."""
    began, cpu_before = time.perf_counter(), sum(os.times()[2:4])
    output = subprocess.check_output([sys.executable, "-m", "whist_env", "eval", *arguments, "--json"])
    return json.loads(output)["edge"], time.perf_counter() - began, sum(os.times()[2:4]) - cpu_before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("agents", nargs="*")
    parser.add_argument("--deals", type=int, default=10_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        agents = given.agents or [untrained_network(Path(folder, str(seed)), seed) for seed in range(2)]
        timed_match(*agents, "--deals", "1")  # compiles the kernels, if they are not yet cached
        for title, options in (
            ("default", []),
            ("1 worker", ["--workers", "1"]),
            ("2 workers", ["--workers", "2"]),
        ):
            edge, seconds, cpu = timed_match(*agents, "--deals", str(given.deals), *options)
            print(f"{title:<10}{seconds:6.1f} s {cpu:6.1f} CPU-s   edge {edge:+.5f}")


if __name__ == "__main__":
    main()
