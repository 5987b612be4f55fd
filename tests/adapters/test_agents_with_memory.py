"""An agent with memory takes any seat that an adapter fills. If it forgets nothing, it plays as before."""

import copy
import pickle

import gymnasium
import pytest
from gymnasium.utils.env_checker import data_equivalence

from whist_env.agents.remembering import Remembering

OPTIONS = {"seat": "random", "ranks": 4, "episode": "game", "points_to_win": 2}


def single_seat(**options):
    env = gymnasium.make("Whist-v0", **options).unwrapped
    env.reset(seed=0)
    return env


def vector(mode):
    def make(**options):
        env = gymnasium.make_vec("Whist-v0", 3, autoreset_mode=mode, max_episode_steps=7, **options)
        env.reset(seed=0)
        return env

    return make


def stable_baselines(**options):
    env = pytest.importorskip("whist_env.envs.sb3").WhistVecEnv(3, seed=0, **options)
    env.reset()
    return env


def step(env):
    """Play the lowest legal cards, and reset the tables that wait for it."""
    result = env.step(env.action_masks().argmax(-1))
    waits = env.metadata.get("autoreset_mode") is gymnasium.vector.AutoresetMode.DISABLED
    if isinstance(env, gymnasium.Env) and result[2]:
        env.reset()
    elif waits and (ended := result[2] | result[3]).any():
        env.reset(options={"reset_mask": ended})
    return result[:3]


ADAPTERS = {
    "gymnasium": single_seat,
    **{mode: vector(mode) for mode in ("NextStep", "SameStep", "Disabled")},
    "sb3": stable_baselines,
}


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("recall", ["deal", "last_trick"])
def test_as_partner_and_as_opponents_through_resets_copies_and_changes(adapter, recall):
    agent, make = Remembering("heuristic"), ADAPTERS[adapter]
    plain = make(recall=recall, **OPTIONS)
    env = make(recall=recall, partner=agent, opponents=[agent, "heuristic"], **OPTIONS)
    for turn in range(30):
        if turn == 10:
            env = pickle.loads(pickle.dumps(copy.deepcopy(env)))
        if turn == 18:  # a newcomer is shown the turns of this deal that it has missed
            env.set_agents(opponents=Remembering("heuristic"))
        assert data_equivalence(step(env), step(plain), exact=True)


def test_by_name():
    named = "whist_env.agents.remembering:Remembering,agent=heuristic"
    env, plain = single_seat(partner=named, opponents=named, **OPTIONS), single_seat(**OPTIONS)
    for _ in range(12):
        assert data_equivalence(step(env), step(plain), exact=True)
