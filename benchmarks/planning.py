"""The speed of sampling and of play-outs on one core, beside OpenSpiel's `hearts`, and the manual's planner.

python benchmarks/planning.py [--seconds 2] [--deals 2000]
"""

import argparse
import random
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

import whist_env
from whist_env.planning import card_values, play_out, sample_worlds

WORLDS = 64
PLIES = range(0, 48, 3)  # the positions are spread over the deal


class Planner:
    """The example of docs/planning.md."""

    def __init__(self) -> None:
        self.policy = whist_env.load_agent("heuristic-v1")

    def reseed(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def act(self, observation: Mapping[str, Any]) -> Any:
        values = card_values(observation, self.policy, worlds=WORLDS, seed=self.rng)
        return np.nanargmax(values + 0.05 * self.policy.probabilities(observation), axis=1)


def whist_positions() -> list[Any]:
    """A batch of 64 observations at each of `PLIES`."""
    tables = whist_env.Tables(64, seed=0)
    referee, observations = whist_env.Referee(tables, "heuristic-v1"), []
    for ply in range(PLIES.stop):
        if ply in PLIES:
            observations.append(tables.observe())
        referee.step()
    return observations


def hearts_positions() -> list[Any]:
    """A state at each of `PLIES`, in a game without passing."""
    state, states = pyspiel.load_game("hearts", {"pass_cards": False}).new_initial_state(), []
    while state.is_chance_node():
        state.apply_action(random.choice(state.legal_actions()))
    for ply in range(PLIES.stop):
        if ply in PLIES:
            states.append(state.clone())
        state.apply_action(random.choice(state.legal_actions()))
    return states


def hearts_worlds(state: Any) -> int:
    sampler = pyspiel.UniformProbabilitySampler(0.0, 1.0)
    for _ in range(WORLDS):
        world = state.resample_from_infostate(state.current_player(), sampler)
        while not world.is_terminal():
            world.apply_action(random.choice(world.legal_actions()))
    return WORLDS


def rate(work: Callable[[Any], int], positions: list[Any], seconds: float) -> float:
    """The worlds per CPU-second of `work`, which returns how many it handled."""
    work(positions[0])  # compiles
    began, worlds = time.process_time(), 0
    while (spent := time.process_time() - began) < seconds or not worlds:
        worlds += sum(map(work, positions))
    return worlds / spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="for each rate")
    parser.add_argument("--deals", type=int, default=2000, help="for each match of the planner, or 0")
    args = parser.parse_args()

    random.seed(0)
    observations, heuristic = whist_positions(), whist_env.load_agent("heuristic-v1")
    worlds = [sample_worlds(seen, WORLDS) for seen in observations]
    sampled = rate(lambda seen: len(sample_worlds(seen, WORLDS)), observations, args.seconds)
    played = rate(lambda each: len(play_out(each.copy(), heuristic)), worlds, args.seconds)
    ours = rate(lambda seen: len(play_out(sample_worlds(seen, WORLDS), "random")), observations, args.seconds)
    theirs = rate(hearts_worlds, hearts_positions(), args.seconds)
    print(f"worlds sampled a second: {sampled:,.0f}")
    print(f"play-outs a second by heuristic-v1: {played:,.0f}")
    print(f"worlds sampled and played at random: {ours:,.0f}, {ours / theirs:.1f} times OpenSpiel's hearts")

    for opponent in ("heuristic-v1", "club-v1") if args.deals else ():
        began = time.process_time()
        result = whist_env.play_match(Planner(), opponent, args.deals, workers=1)
        low, high = result.edge_ci95
        seconds = (time.process_time() - began) / args.deals
        print(f"against {opponent}: {result.edge:+.3f} ± {(high - low) / 2:.3f}, {seconds:.3f} CPU-s a deal")


if __name__ == "__main__":
    main()
