"""How fast `champion` plays, beside another checkout if one is given.

    python benchmarks/networks.py [OTHER_CHECKOUT] [--deals 4000] [--rounds 5]

Each checkout runs in a process of its own, with one thread, and they take turns. The times are CPU times with
the kernels already compiled. A ratio is the median of the rounds, with their range.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import whist_env

TASKS = {
    "steps": "1,000 Gymnasium steps, with champion in three seats",
    "cold": "a new process, up to the first card",
    "match": "a match against heuristic",
    "search": "8 decisions of search:champion",
}
CHILD = """import os, subprocess, sys, gymnasium, whist_env
env = gymnasium.make("whist_env:Whist-v0", partner="champion", opponents="champion")
searcher = whist_env.load_agent("search:champion")

def steps(deals):
    seen, _ = env.reset(seed=0)
    for _ in range(1000):
        seen, _, done, _, _ = env.step(int(seen["action_mask"].argmax()))
        if done:
            seen, _ = env.reset()

def cold(deals):
    program = "import whist_env as w; w.load_agent('champion').act(w.Tables(1, seed=0).observe())"
    subprocess.run([sys.executable, "-c", program], check=True)

def match(deals):
    whist_env.play_match("champion", "heuristic", deals, workers=1, progress=False)

def search(deals):
    searcher.act(whist_env.Tables(8, seed=0).observe())

for line in sys.stdin:
    task, deals = line.split()
    began = sum(os.times()[:4])
    globals()[task](int(deals))
    print(sum(os.times()[:4]) - began, flush=True)
"""


def start(checkout: Path, folder: str) -> subprocess.Popen[str]:
    env = os.environ | {"PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, "-c", CHILD], cwd=folder, env=env, stdin=pipe, stdout=pipe, text=True
    )


def timed(child: subprocess.Popen[str], task: str, deals: int) -> float:
    assert child.stdin and child.stdout
    print(task, deals, file=child.stdin, flush=True)
    return float(child.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", nargs="?", type=Path)
    parser.add_argument("--deals", type=int, default=4000)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    checkouts = [Path(whist_env.__file__).parents[1], *filter(None, [given.other])]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        children = [stack.enter_context(start(checkout, folder)) for checkout in checkouts]
        for task, label in TASKS.items():
            for child in children:
                timed(child, task, 8)  # compiles the kernels, or loads them
            rounds = [[timed(child, task, given.deals) for child in children] for _ in range(given.rounds)]
            seconds = [times[0] for times in rounds]
            print(f"{label}: {statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})")
            if given.other:
                ratios = [other / here for here, other in rounds]
                spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
                print(f"  {spread} times as fast as the other checkout")


if __name__ == "__main__":
    main()
