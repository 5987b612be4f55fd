"""The array engines' speed with observations, and JAX's as a ratio to Pgx's sparrow_mahjong in the same run.

    python benchmarks/arrays.py                                  # one CPU core, by CPU time
    python benchmarks/arrays.py --device cuda --tables 262144    # a GPU, by the clock

Every table plays its first legal action, and every observation is written to memory. The loops take turns,
and each figure is the median of the rounds. JAX's rows are left out where it cannot use the device.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from whist_env._support.extras import require
from whist_env.arrays.tables import TorchTables
from whist_env.cards import NUM_CARDS
from whist_env.errors import WhistError

ROUNDS = 9
PEER = "Pgx sparrow_mahjong"

Loop = Callable[[], object]  # takes NUM_CARDS steps at every table, and waits for the device


def jax_loops(size: int, device: torch.device) -> dict[str, Loop]:
    """Pgx's game and ours, as a `scan` of a `vmap`."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # torch needs some of the memory
    jax, pgx, whist = require("jax", "jax"), require("pgx", "jax"), require("whist_env.jax", "jax")
    jax.config.update("jax_default_device", jax.devices(device.type)[device.index or 0])
    auto_reset = require("pgx.experimental", "jax").auto_reset
    keys = jax.random.split(jax.random.key(0), (NUM_CARDS, size))

    def loop(env: Any, step: Any) -> Loop:
        def advance(states: Any, keys: Any) -> Any:
            return jax.vmap(step)(states, states.legal_action_mask.argmax(-1), keys), None

        start = jax.jit(jax.vmap(env.init))(keys[0])
        run = jax.jit(lambda states, keys: jax.lax.scan(advance, states, keys))
        return lambda: jax.block_until_ready(run(start, keys))

    peer, plain, dealing = pgx.make("sparrow_mahjong"), whist.Whist(), whist.Whist(autoreset=True)
    return {
        PEER: loop(peer, peer.step),
        "  in Pgx's auto_reset": loop(peer, auto_reset(peer.step, peer.init)),
        "Whist(autoreset=True)": loop(dealing, dealing.step),
        "Whist() in Pgx's auto_reset": loop(plain, auto_reset(plain.step, plain.init)),
    }


def torch_loop(size: int, device: torch.device, compiled: bool) -> Loop:
    """`observe` and `step` in lockstep, with the deals. On CUDA a whole deal is one graph."""
    tables = TorchTables(size, seed=0, device=device)

    def advance(can_end: bool) -> object:
        seen = tables.observe()
        return seen, tables.step(seen["action_mask"].argmax(1), can_end=can_end)

    step = torch.compile(advance, fullgraph=True) if compiled else advance

    def deal() -> None:
        for ply in range(1, NUM_CARDS + 1):
            step(ply == NUM_CARDS)

    if device.type != "cuda":
        return deal
    torch.cuda.set_device(tables.device)
    deal()  # a graph can capture only what has been compiled
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        deal()

    def replay() -> object:
        graph.replay()
        torch.cuda.synchronize()
        return tables  # the graph writes to its buffers, so they must live as long

    return replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--tables", type=int, default=1024)
    parser.add_argument("--compile", action="store_true", help="add TorchTables under torch.compile")
    options = parser.parse_args()
    try:
        tables = TorchTables(options.tables, device=options.device)
    except WhistError as error:
        parser.error(str(error))
    size, device = len(tables), tables.device
    on_cpu = device.type == "cpu"
    if on_cpu:
        torch.set_num_threads(1)
        if hasattr(os, "sched_setaffinity"):  # XLA starts a thread for each core that it may use
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    loops = {"TorchTables": torch_loop(size, device, compiled=False)}
    if options.compile:
        loops["TorchTables, compiled"] = torch_loop(size, device, compiled=True)
    try:
        loops = jax_loops(size, device) | loops
    except (WhistError, RuntimeError) as error:
        print(f"Without JAX: {error}")

    def rate(loop: Loop) -> float:
        clock = time.process_time if on_cpu else time.perf_counter
        began = clock()
        loop()
        return NUM_CARDS * size / (clock() - began)

    rounds = [{name: rate(loop) for name, loop in loops.items()} for _ in range(ROUNDS + 1)][
        1:
    ]  # one warms up
    print(f"{size:,} tables on {torch.cuda.get_device_name(device) if device.type == 'cuda' else device}")
    for name in loops:
        line = f"{name:<30}{statistics.median(rates[name] for rates in rounds):>14,.0f} steps/s"
        if PEER in loops:
            ratios = [rates[name] / rates[PEER] for rates in rounds]
            line += f"{statistics.median(ratios):>8.1f}x  ({min(ratios):.1f} to {max(ratios):.1f})"
        print(line)


if __name__ == "__main__":
    main()
