"""The speed of `Tables` under each recall, beside another checkout if one is given.

    python benchmarks/recall.py [OLDER_CHECKOUT]

Each loop observes and steps 1,024 tables in a process of its own. The loops take turns, times are CPU time,
and each ratio is the median of the rounds, with its quartiles.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
from pathlib import Path

# It runs under either checkout, and prints its cards per second for each line that it reads.
LOOP = """
import sys, time, whist_env
tables, plies = whist_env.Tables(1024, seed=0, **dict(word.split("=") for word in sys.argv[1:])), []
for _ in range(4 * 52):
    plies.append(tables.observe()["action_mask"].argmax(1))
    tables.step(plies[-1])
for _ in sys.stdin:
    began = time.process_time()
    tables.reset(seed=0)
    for cards in plies:
        tables.observe()
        tables.step(cards)
    print(1024 * len(plies) / (time.process_time() - began), flush=True)
"""


def start(checkout: Path, *rules: str) -> subprocess.Popen[str]:
    """A process that times the loop with this checkout's code."""
    command, pipe = [sys.executable, "-c", LOOP, *rules], subprocess.PIPE
    variables = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=checkout, env=variables)


def rate(loop: subprocess.Popen[str]) -> float:
    """Run one round."""
    assert loop.stdin
    assert loop.stdout
    print(file=loop.stdin, flush=True)
    return float(loop.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("older", nargs="?", type=Path)
    parser.add_argument("--rounds", type=int, default=60)
    given, here = parser.parse_args(), Path(__file__).parents[1]
    with contextlib.ExitStack() as stack:
        loops = {"older checkout": stack.enter_context(start(given.older))} if given.older else {}
        for recall in ("deal", "last_trick"):
            loops[f"recall={recall}"] = stack.enter_context(start(here, f"recall={recall}"))
        rounds = [[rate(loop) for loop in loops.values()] for _ in range(max(given.rounds, 2) + 1)][1:]
    for column, name in enumerate(loops):
        low, ratio, high = statistics.quantiles([rates[column] / rates[0] for rates in rounds])
        speed = statistics.median(rates[column] for rates in rounds)
        print(f"{name:<20}{speed:>12,.0f} cards/s{ratio:>7.2f}x  ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
