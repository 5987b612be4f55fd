"""From the same seed and cards, the three engines give the same games, bit for bit.

Set WHIST_AGREE_DEALS to the least number of deals to compare, over all the cases: 1000000 for a long run.
"""

import itertools
import os

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from playing import random_cards

from whist_env import Tables, TorchTables
from whist_env.arrays import chance
from whist_env.engine.bits import below, derive
from whist_env.rules import EPISODES, ILLEGAL_MOVES, REWARDS

pytestmark = pytest.mark.filterwarnings("ignore::whist_env.errors.IllegalCardWarning")

TOTALS = ("tricks", "score", "games", "rubber_value", "illegal_moves")
TRUMPS = ["turn_up", "C", "D", "H", "S", "NT"]
STEPS = 6 * 52 + 6  # six deals, and some cards taken back
# Every episode with every reward. The other options take turns, so that each value meets each episode.
CASES = [
    {
        "episode": episode,
        "reward": reward,
        "illegal_move": ILLEGAL_MOVES[(case + case // 3) % 3],
        "honours": case % 2 == 0,
        "points_to_win": (5, 1, 100, 7, 5, 2, 5, 3, 5)[case],
        "trump": ("turn_up", TRUMPS, "H", ["NT", "turn_up"])[case % 4],
        "autoreset": case not in (5, 6),
        "ranks": (13, 2, 4, 13, 13, 2, 13, 3, 5)[case],
    }
    for case, (episode, reward) in enumerate(itertools.product(EPISODES, REWARDS))
]
LONG_RUN = int(os.environ.get("WHIST_AGREE_DEALS", 0))
# JAX compiles each case anew, so a short run gives it four, with every episode, reward and illegal_move.
JAX_CASES = range(len(CASES)) if LONG_RUN else (0, 4, 5, 8)


def report(tables, rewards, done):
    """What `Tables` or `TorchTables` tells after a step."""
    totals = {name: getattr(tables, name) for name in TOTALS}
    return dict(tables.observe(), **totals, turn=tables.turn, rewards=rewards, done=done)


class TorchEngine:
    def __init__(self, options):
        self.options = options

    def start(self, n, seed):
        self.tables = TorchTables(n, seed, **self.options)
        self.state = self.tables.state

    def step(self, cards, can_end):
        return report(self.tables, *self.tables.step(torch.from_numpy(cards), can_end=can_end))


class JaxEngine:
    def __init__(self, options):
        jax = pytest.importorskip("jax")
        self.env = pytest.importorskip("whist_env.jax").Whist(**options)
        functions = (self.env.init, self.env.step, self.env.state)
        self._init, self._step, self._state = (jax.jit(jax.vmap(function)) for function in functions)

    def start(self, n, seed):
        self.states = self._init(self.env.keys(seed, n))

    def state(self):
        return self._state(self.states)

    def step(self, cards, can_end):
        self.states = states = self._step(self.states, cards)
        done = np.asarray(states.terminated)
        mask = np.asarray(states.legal_action_mask) & (self.env.autoreset | ~done[:, None])
        seen = {"observation": states.observation, "action_mask": mask, "turn": states.current_player}
        return dict(seen, **self.env.info(states), rewards=states.rewards, done=done)


def compare(others, n, seed, steps, options):
    """Play side by side, with illegal cards where the rules allow. Counts the deals and episodes ended."""
    engine, rng, deals, episodes = Tables(n, seed, **options), np.random.default_rng(seed), 0, 0
    masks, last = engine.observe()["action_mask"], engine.rules.deal_length - 1
    for other in others:
        other.start(n, seed)
    for step in range(steps):
        cards, plies = random_cards(masks, rng), engine.records["ply"].copy()
        if step % 17 == 0 and engine.rules.illegal_move != "raise":
            cards = np.where(rng.random(n) < 0.1, rng.integers(52, size=n), cards)
        expected, last_cards = report(engine, *engine.step(cards)), plies == last
        for other in others:
            found = other.step(cards, can_end=step % last == 0 or last_cards.any())
            for name, values in expected.items():
                assert np.array_equal(found[name], values), (other, step, name)
            assert step % 17 or np.array_equal(other.state(), engine.state())
        masks = expected["action_mask"]
        deals += (last_cards & (engine.records["ply"] != last)).sum()
        episodes += (last_cards & expected["done"]).sum()
    return deals, episodes


@pytest.mark.parametrize("case", range(len(CASES)))
def test_whole_episodes_agree(case):
    options, deals, episodes = CASES[case], 0, 0
    others = [TorchEngine(options), *([JaxEngine(options)] if case in JAX_CASES else [])]
    for seed in itertools.count(1000 * case):
        ended = compare(others, 2048 if LONG_RUN else 48, seed, STEPS, options)
        deals, episodes = deals + ended[0], episodes + ended[1]
        if deals >= LONG_RUN / len(CASES):
            break
    print(f"{deals} deals and {episodes} episodes agree")
    assert episodes > 0


@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**80),
    options=st.fixed_dictionaries(
        {
            "episode": st.sampled_from(EPISODES),
            "reward": st.sampled_from(REWARDS),
            "illegal_move": st.sampled_from(ILLEGAL_MOVES),
            "honours": st.booleans(),
            "points_to_win": st.integers(1, 100),
            "trump": st.lists(st.sampled_from(TRUMPS), min_size=1, max_size=5),
            "autoreset": st.booleans(),
            "ranks": st.integers(4, 13),
        }
    ),
)
def test_any_options_agree(seed, options):
    deals, _ = compare([TorchEngine(options)], 16, seed, 112, options)
    assert deals >= 16


@settings(derandomize=True, deadline=None, database=None)
@given(key=st.integers(0, 2**64 - 1), number=st.integers(0, 2**63 - 2), bound=st.integers(1, 128))
@example(key=2**64 - 1, number=2**32 - 1, bound=128)
def test_draws_agree(key, number, bound):
    def tensors(value):
        return chance.Word(*torch.tensor(chance.word(value), dtype=torch.int32))

    assert chance.derive(tensors(key), tensors(number)) == tensors(int(derive(np.uint64(key), number)))
    small = number % 2**31
    assert chance.below(tensors(key), tensors(small).low, bound) == below(np.uint64(key), small, bound)
