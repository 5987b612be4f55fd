"""Deals a second with two ranks under `torchrun`, as a ratio to one. Each rank has one thread.

python benchmarks/ranks.py [CONFIG]
"""

import subprocess
import sys
import tempfile

from whist_env.networks.checkpoint import read_metadata

ROUNDS = 2
SETTINGS = ("minutes=0.3", "threads=1", "device=cpu", "reports.matches=0", "reports.final_deals=2")


def deals_a_second(ranks: int, config: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        launcher = f"-m torch.distributed.run --nproc-per-node {ranks} --master-addr 127.0.0.1".split()
        train = ["-m", "whist_env", "train", "--config", config, "--out", folder]
        command = [sys.executable, *launcher, *train, *(f"--set={setting}" for setting in SETTINGS)]
        subprocess.run(command, check=True, capture_output=True)
        progress = read_metadata(folder).progress
    return progress.deals / progress.seconds


if __name__ == "__main__":
    for _ in range(ROUNDS):
        one, two = (deals_a_second(ranks, sys.argv[1] if sys.argv[1:] else "champion") for ranks in (1, 2))
        print(f"one rank {one:.0f} deals/s, two ranks {two:.0f} deals/s: {two / one:.2f}x")
