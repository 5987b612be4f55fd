"""Time and peak memory of writing and reading PBN, as the number of boards grows.

python benchmarks/pbn_scaling.py [--boards 1000 10000 100000]
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

from whist_env import Board, Tables, load_agent, read_pbn, write_pbn

DISTINCT_BOARDS = 1000


def played_boards() -> list[Board]:
    tables, agent = Tables(DISTINCT_BOARDS, seed=0, autoreset=False), load_agent("random")
    for _ in range(52):
        tables.step(agent.act(tables.observe()))
    return [Board(tables.deal(row), tables.plays(row)) for row in range(len(tables))]


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure_writing(path: Path, size: int) -> float:
    boards = played_boards()
    write_pbn(path.with_stem("one"), boards[:1], overwrite=True)
    start = time.process_time()
    write_pbn(path, (boards[place % len(boards)] for place in range(size)), overwrite=True)
    return time.process_time() - start


def measure_reading(path: Path, size: int) -> tuple[float, int]:
    """CPU seconds and the growth of the peak, after the kernels are loaded."""
    read_pbn(path.with_stem("one"))
    start, before = time.process_time(), peak_bytes()
    assert len(read_pbn(path, strict=True)) == size
    return time.process_time() - start, peak_bytes() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, nargs="+", default=[1000, 10_000, 100_000])
    sizes = parser.parse_args().boards
    print("| boards | file | write, a board | read, a board | memory, a board |\n|---|---|---|---|---|")
    # A fresh process for each task, since a peak never falls.
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        path = Path(folder) / "boards.pbn"
        for size in sizes:
            writing = pool.apply(measure_writing, (path, size))
            reading, memory = pool.apply(measure_reading, (path, size))
            times = " | ".join(f"{seconds / size * 1e6:.0f} µs" for seconds in (writing, reading))
            print(
                f"| {size:,} | {path.stat().st_size / 1e6:.1f} MB | {times} | {memory / size / 1e3:.1f} kB |"
            )


if __name__ == "__main__":
    main()
