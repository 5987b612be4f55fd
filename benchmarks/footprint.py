"""Start-up time, and how memory and time grow with the number of tables. Each runs in a fresh process.

python benchmarks/footprint.py
"""

import json
import statistics
import subprocess
import sys
import time

ROUNDS = 5
SIZES = (10_000, 100_000)

FIRST_STEP = """
import whist_env
env = whist_env.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""

ONE_DEAL = """
import json, sys, time, tracemalloc, whist_env

def play(size):
    tables, seconds = whist_env.Tables(size, seed=0), 0.0
    for _ in range(52):
        began = time.process_time()
        masks = tables.observe()["action_mask"]
        seconds += time.process_time() - began
        cards = masks.argmax(axis=1)
        began = time.process_time()
        tables.step(cards)
        seconds += time.process_time() - began
    return seconds / 52 / size

play(1)
size = int(sys.argv[1])
seconds = play(size)
tracemalloc.start()
play(size)
print(json.dumps([seconds, tracemalloc.get_traced_memory()[1]]))
"""


def run(code: str, *arguments: object) -> str:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def first_step_seconds() -> float:
    began = time.perf_counter()
    run(FIRST_STEP)
    return time.perf_counter() - began


def main() -> None:
    run(FIRST_STEP)  # compiles
    times = [first_step_seconds() for _ in range(ROUNDS)]
    print(f"import and first step: {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")
    figures = []
    for size in SIZES:
        rounds = [json.loads(run(ONE_DEAL, size)) for _ in range(ROUNDS)]
        seconds, peak = (statistics.median(column) for column in zip(*rounds, strict=True))
        figures.append((seconds, peak))
        print(f"{size:>7,} tables: {seconds * 1e9:.0f} ns a card, {peak / 1e6:.1f} MB at the peak")
    time_ratio, memory_ratio = (many / few for few, many in zip(*figures, strict=True))
    print(f"ratios: {time_ratio:.2f}x the time a card, {memory_ratio:.2f}x the memory")


if __name__ == "__main__":
    main()
