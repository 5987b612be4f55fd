"""The engine's speed, as ratios to OpenSpiel timed in the same run.

    python benchmarks/speed.py

Times are one core's CPU time. The loops take turns, and each figure is the median of the rounds.
Stepping loops replay cards chosen beforehand, so that neither side pays for choosing them.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import whist_env
from whist_env._support.extras import require

pyspiel = require("pyspiel", "openspiel")
ROUNDS = 9

Rate = Callable[[], float]


def spades_steps(deals: int = 300) -> Rate:
    """OpenSpiel's spades from Python, with `observation_tensor`. Its deal is not timed."""
    game, rng = pyspiel.load_game("spades"), np.random.default_rng(0)
    scripts = []
    for _ in range(deals):
        state = game.new_initial_state()
        while state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))
        start = state.clone()
        while not state.is_terminal():
            state.apply_action(rng.choice(state.legal_actions()))
        scripts.append((start, state.history()[len(start.history()) :]))

    def rate() -> float:
        games = [(start.clone(), actions) for start, actions in scripts]
        began = time.process_time()
        for state, actions in games:
            for action in actions:
                state.observation_tensor()
                state.legal_actions()
                state.apply_action(action)
        return sum(len(actions) for _, actions in games) / (time.process_time() - began)

    return rate


def hearts_playouts(deals: int = 3000) -> Rate:
    """OpenSpiel's hearts, played out in C++ by uniform bots."""
    game = pyspiel.load_game("hearts(pass_cards=false)")
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(4)]

    def rate() -> float:
        states = [game.new_initial_state() for _ in range(deals)]
        for state in states:  # the deal is not timed
            while state.is_chance_node():
                outcomes = state.legal_actions()
                state.apply_action(outcomes[rng.integers(len(outcomes))])
        began = time.process_time()
        for seed, state in enumerate(states):
            pyspiel.evaluate_bots(state, bots, seed)
        return 52 * deals / (time.process_time() - began)

    rng = np.random.default_rng(0)
    return rate


def script(tables: int, plies: int) -> list[Any]:
    """Random cards for the tables of seed 0, int[tables] for each ply."""
    batch, agent, cards = whist_env.Tables(tables, seed=0), whist_env.load_agent("random"), []
    for _ in range(plies):
        cards.append(agent.act(batch.observe()))
        batch.step(cards[-1])
    return cards


def aec_steps(deals: int = 400) -> Rate:
    """`agent_iter`, `last` and `step`. Resets and the four closing steps are timed but not counted."""
    env, cards = whist_env.env(illegal_move="raise"), [int(card[0]) for card in script(1, 52 * deals)]

    def rate() -> float:
        to_play, began = iter(cards), time.process_time()
        for deal in range(deals):
            env.reset(seed=None if deal else 0)
            for _ in env.agent_iter():
                _, _, terminated, _, _ = env.last()
                env.step(None if terminated else next(to_play))
        return len(cards) / (time.process_time() - began)

    return rate


def tables_steps(size: int = 1024, deals: int = 12) -> Rate:
    """`observe` and `step`, with the deals."""
    tables, plies = whist_env.Tables(size, illegal_move="raise"), script(size, 52 * deals)

    def rate() -> float:
        began = time.process_time()
        tables.reset(seed=0)
        for cards in plies:
            tables.observe()
            tables.step(cards)
        return size * len(plies) / (time.process_time() - began)

    return rate


def engine_playouts(size: int = 1024, deals: int = 100) -> Rate:
    """Random playouts inside the engine, with the deals."""
    tables = whist_env.Tables(size, seed=0)

    def rate() -> float:
        began = time.process_time()
        for _ in range(deals):
            tables.play_out()
        return 52 * size * deals / (time.process_time() - began)

    return rate


def compare(peer: tuple[str, Rate], *ours: tuple[str, Rate]) -> None:
    """Print each loop's rate and its ratio to the peer's, with the ratio's range over the rounds."""
    loops = dict([peer, *ours])
    rounds = [{name: rate() for name, rate in loops.items()} for _ in range(ROUNDS + 1)][1:]  # one warms up
    for name in loops:
        ratios = [rates[name] / rates[peer[0]] for rates in rounds]
        print(
            f"{name:<28}{statistics.median(rates[name] for rates in rounds):>14,.0f} cards/s"
            f"{statistics.median(ratios):>8.1f}x  ({min(ratios):.1f} to {max(ratios):.1f})"
        )


if __name__ == "__main__":
    compare(
        ("OpenSpiel spades, stepped", spades_steps()),
        ("AEC loop", aec_steps()),
        ("Tables(1024)", tables_steps()),
    )
    compare(("OpenSpiel hearts, playouts", hearts_playouts(1000)), ("Tables.play_out", engine_playouts()))
