"""Learner steps a second in the native vector environments, as ratios to a loop over single ones.

    python benchmarks/vector.py [--tables 1024] [--seconds 1]

`heuristic` holds the other seats. Times are the CPU time of one core, and include resets.
"""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

import whist_env  # noqa: F401 (registers Whist-v0)

ROUNDS = 5

# Plays one deal at every table, and returns the number of the learner's cards.
PlayDeal = Callable[[], int]


def gymnasium_player(tables: int, kind: str, mode: AutoresetMode) -> PlayDeal:
    options: dict[str, Any] = {"autoreset_mode": mode}
    env = gymnasium.make_vec(
        "Whist-v0", tables, kind, **({"vector_kwargs": options} if kind == "sync" else options)
    )
    seen, _ = env.reset(seed=0)

    def play_deal() -> int:
        nonlocal seen
        for _ in range(13 + (mode is AutoresetMode.NEXT_STEP)):  # a step that only resets is not counted
            seen, *_ = env.step(seen["action_mask"].argmax(axis=1))
        return 13 * tables

    return play_deal


def sb3_player(tables: int, native: bool) -> PlayDeal:
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import DummyVecEnv

    from whist_env.envs.sb3 import WhistVecEnv

    env = WhistVecEnv(tables) if native else DummyVecEnv([lambda: gymnasium.make("Whist-v0")] * tables)
    env.seed(0)
    env.reset()

    def play_deal() -> int:
        for _ in range(13):
            env.step(np.argmax(get_action_masks(env), axis=1))
        return 13 * tables

    return play_deal


def rate(play_deal: PlayDeal, seconds: float) -> float:
    """Learner steps a second, over whole deals."""
    start, steps = time.process_time(), 0
    while not steps or time.process_time() - start < seconds:
        steps += play_deal()
    return steps / (time.process_time() - start)


def compare(players: dict[str, PlayDeal], seconds: float) -> None:
    """Print each player's median rate, its range, and its ratio to the first. They take turns."""
    rounds = [
        {name: rate(player, seconds / ROUNDS) for name, player in players.items()} for _ in range(ROUNDS)
    ]
    rates = {name: [each[name] for each in rounds] for name in players}
    baseline = statistics.median(next(iter(rates.values())))
    for name, values in rates.items():
        median, spread = statistics.median(values), f"({min(values):,.0f} to {max(values):,.0f})"
        print(f"{name:<28}{median:>12,.0f} steps/s  {spread:<26}{median / baseline:>6.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", type=int, default=1024)
    parser.add_argument("--seconds", type=float, default=1.0, help="least CPU time for each environment")
    tables, seconds = (arguments := parser.parse_args()).tables, arguments.seconds
    gymnasium_player(1, "vector_entry_point", AutoresetMode.SAME_STEP)()  # compiles the kernels
    players = {
        "SyncVectorEnv": gymnasium_player(tables, "sync", AutoresetMode.NEXT_STEP),
        "WhistVectorEnv, next step": gymnasium_player(tables, "vector_entry_point", AutoresetMode.NEXT_STEP),
        "WhistVectorEnv, same step": gymnasium_player(tables, "vector_entry_point", AutoresetMode.SAME_STEP),
    }
    compare(players, seconds)
    if importlib.util.find_spec("sb3_contrib"):
        compare({"DummyVecEnv": sb3_player(tables, False), "WhistVecEnv": sb3_player(tables, True)}, seconds)


if __name__ == "__main__":
    main()
