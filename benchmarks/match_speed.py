"""The CPU time of matches between built-in agents, beside another checkout if one is given.

    python benchmarks/match_speed.py [OTHER_CHECKOUT] [--deals 4000] [--rounds 7]

Each checkout plays in a process of its own, with one thread, and they take turns. Loading the agents counts,
but importing and compiling do not. A ratio is the median of the rounds, with their range.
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

# The two sides, the episode, and the share of --deals that they play.
MATCHES = (
    ("heuristic-v1", "random", "deal", 2.0),
    ("heuristic-v1", "heuristic-v1", "game", 0.25),
    ("champion-v3", "heuristic-v1", "deal", 0.125),
)
CHILD = """import sys, time, whist_env
for line in sys.stdin:
    a, b, episode, deals = line.split()
    began = time.process_time()
    edge = whist_env.play_match(a, b, int(deals), episode=episode, workers=1).edge
    print(time.process_time() - began, edge, flush=True)
"""


def start(checkout: Path, folder: str) -> subprocess.Popen[str]:
    env = os.environ | {"PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, "-c", CHILD], cwd=folder, env=env, stdin=pipe, stdout=pipe, text=True
    )


def timed(child: subprocess.Popen[str], *match: object) -> tuple[float, float]:
    """The CPU seconds and the edge."""
    assert child.stdin and child.stdout
    print(*match, file=child.stdin, flush=True)
    seconds, edge = map(float, child.stdout.readline().split())
    return seconds, edge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", nargs="?", type=Path)
    parser.add_argument("--deals", type=int, default=4000)
    parser.add_argument("--rounds", type=int, default=7)
    given = parser.parse_args()
    checkouts = [Path(whist_env.__file__).parents[1], *filter(None, [given.other])]
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        children = [stack.enter_context(start(checkout, folder)) for checkout in checkouts]
        for a, b, episode, share in MATCHES:
            match = a, b, episode, max(int(share * given.deals), 1)
            rounds = [[timed(child, *match) for child in children] for _ in range(given.rounds + 1)][1:]
            seconds, edges = statistics.median(one[0][0] for one in rounds), [edge for _, edge in rounds[0]]
            print(f"{a} against {b}, {match[3]:,} {episode}s: {seconds:.2f} s, edge {edges[0]:+.4f}")
            if given.other:
                ratios = [other[0] / here[0] for here, other in rounds]
                spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
                print(f"  {spread} times as fast as the other checkout, whose edge is {edges[1]:+.4f}")


if __name__ == "__main__":
    main()
