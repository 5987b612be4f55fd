"""The CPU time of everyday tasks, beside another checkout if one is given.

    git worktree add ../before COMMIT
    python benchmarks/checkouts.py [../before] [--tasks steps match] [--scale 1] [--rounds 5]

Each checkout runs in a process of its own, with one thread, and they take turns. The kernels are compiled
before any task is timed. A figure is the median of the rounds, with their range.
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

# The size of each task, and its description. CHILD has a function of the same name.
TASKS = {
    "steps": (2000, "{:,} steps of one Gymnasium environment, with champion in three seats"),
    "vector": (500, "{:,} steps of a vector environment of 1,024 tables"),
    "cold": (1, "a new process, up to the champion's first card"),
    "match": (4000, "a match of {:,} deals, champion against heuristic"),
    "rules": (8000, "a match of {:,} deals, heuristic against random"),
    "games": (1000, "a match of {:,} games, heuristic against itself"),
    "search": (8, "{:,} decisions of search:champion"),
    "train": (2048, "training on {:,} deals, with champion as the opponents"),
}
CHILD = """import os, subprocess, sys, tempfile, gymnasium, whist_env
env = gymnasium.make("whist_env:Whist-v0", partner="champion", opponents="champion")
tables = gymnasium.make_vec("whist_env:Whist-v0", 1024)
searcher = whist_env.load_agent("search:champion")

def steps(size):
    seen, _ = env.reset(seed=0)
    for _ in range(size):
        seen, _, done, _, _ = env.step(int(seen["action_mask"].argmax()))
        if done:
            seen, _ = env.reset()

def vector(size):
    seen, _ = tables.reset(seed=0)
    for _ in range(size):
        seen, *_ = tables.step(seen["action_mask"].argmax(axis=1))

def cold(size):
    program = "import whist_env as w; w.load_agent('champion').act(w.Tables(1, seed=0).observe())"
    subprocess.run([sys.executable, "-c", program], check=True)

def match(size):
    whist_env.play_match("champion-v3", "heuristic-v1", size, workers=1)

def rules(size):
    whist_env.play_match("heuristic-v1", "random", size, workers=1)

def games(size):
    whist_env.play_match("heuristic-v1", "heuristic-v1", size, episode="game", workers=1)

def search(size):
    searcher.act(whist_env.Tables(size, seed=0).observe())

def train(size):
    settings = [f"deals={size}", "device=cpu", "threads=1", "seating.opponents=champion-v3"]
    settings += ["reports.matches=0", "reports.final_deals=2"]
    with tempfile.TemporaryDirectory() as folder:
        whist_env.train("quick", folder, settings=settings, quiet=True)

for line in sys.stdin:
    task, size = line.split()
    began = sum(os.times()[:4])
    globals()[task](int(size))
    print(sum(os.times()[:4]) - began, flush=True)
"""


def start(checkout: Path, folder: str) -> subprocess.Popen[str]:
    paths = os.pathsep.join(map(str, (checkout.resolve(), checkout.resolve() / "training")))
    env = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, "-c", CHILD], cwd=folder, env=env, stdin=pipe, stdout=pipe, text=True
    )


def timed(child: subprocess.Popen[str], task: str, size: int) -> float:
    assert child.stdin and child.stdout
    print(task, size, file=child.stdin, flush=True)
    return float(child.stdout.readline())


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", nargs="?", type=Path, help="another checkout to compare with")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--scale", type=float, default=1, help="a factor for the size of every task")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    checkouts = [Path(whist_env.__file__).parents[1], *filter(None, [given.other])]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        children = [stack.enter_context(start(checkout, folder)) for checkout in checkouts]
        for task in given.tasks:
            full_size, description = TASKS[task]
            size = max(round(given.scale * full_size), 1)
            for child in children:
                timed(child, task, min(size, 32))  # compiles the kernels, or loads them
            rounds = [[timed(child, task, size) for child in children] for _ in range(given.rounds)]
            print(f"{description.format(size)}: {spread([times[0] for times in rounds])} seconds")
            if given.other:
                ratios = [other / here for here, other in rounds]
                print(f"  {spread(ratios)} times as fast as the other checkout")


if __name__ == "__main__":
    main()
