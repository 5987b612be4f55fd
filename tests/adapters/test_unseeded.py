"""What every environment deals without a seed, from a copy, and from the user's own generator."""

import gymnasium
import numpy as np
import pytest
from adapters.reference import COPIERS

import whist_env

AGENTS = {"partner": "random", "opponents": "random"}


def sb3_env():
    pytest.importorskip("stable_baselines3")
    from whist_env.envs.sb3 import WhistVecEnv

    return WhistVecEnv(2, **AGENTS)


MAKERS = {
    "aec": whist_env.env,
    "parallel": whist_env.parallel_env,
    "single": lambda: gymnasium.make("Whist-v0", **AGENTS),
    "vector": lambda: gymnasium.make_vec("Whist-v0", 2, **AGENTS),
    "sb3": sb3_env,
    "tables": lambda: whist_env.Tables(2),
}
WITH_NP_RANDOM = ["aec", "parallel", "single", "vector"]


def next_start(env, **arguments):
    """Reset, and return the last table's deal and the cards that agents have played in it."""
    env.reset(**arguments)
    tables = getattr(env, "tables", env)
    return tables.deal(len(tables) - 1), tables.plays(len(tables) - 1)


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("kind", MAKERS)
def test_copies_differ_before_the_first_reset_and_agree_after_it(kind, copier):
    env = MAKERS[kind]()
    assert len({next_start(each)[0] for each in (copier(env), copier(env), env)}) == 3
    twin = copier(env)
    assert [next_start(twin) for _ in range(5)] == [next_start(env) for _ in range(5)]


@pytest.mark.parametrize("copier", COPIERS)
def test_the_agents_of_copies_draw_apart_too(copier):
    env, options = MAKERS["single"](), whist_env.Tables(1, 0).deal(0).options()
    options = {"deal": options["deal"], "dealer": "N", "trump": "S"}
    assert len({next_start(copier(env), options=options)[1] for _ in range(8)}) > 1


def test_a_seed_for_some_tables_leaves_the_others_to_chance():
    env = MAKERS["vector"]()
    copies = [COPIERS[0](env) for _ in range(2)]
    assert len({next_start(each, seed=[7, None])[0] for each in copies}) == 2
    assert copies[0].tables.deal(0) == copies[1].tables.deal(0) == whist_env.Tables(1, 7).deal(0)


def test_tables_that_are_never_reset_part_after_the_deal_that_they_hold():
    def deal_after(tables, cards):
        for _ in range(cards):
            tables.step(tables.observe()["action_mask"].argmax(axis=1))
        return tables.deal(0)

    tables = whist_env.Tables(2)
    early = COPIERS[0](tables)
    assert deal_after(early, 1) == deal_after(tables, 1)
    late = COPIERS[0](tables)
    assert deal_after(early, 51) != deal_after(tables, 51) == deal_after(late, 51)


@pytest.mark.parametrize("kind", WITH_NP_RANDOM)
def test_the_users_generator_decides_the_deals_unless_a_seed_is_given(kind):
    def starts(env, seed):
        env.np_random = np.random.default_rng(seed)
        return [next_start(env) for _ in range(3)]

    used = MAKERS[kind]()
    seeded = next_start(used, seed=5)
    first = starts(used, 1)
    assert first == starts(MAKERS[kind](), 1) != starts(used, 2)
    assert len(set(first)) == 3
    used.np_random = np.random.default_rng(3)
    assert next_start(used, seed=5) == seeded
    assert next_start(used)[0] == [next_start(fresh := MAKERS[kind](), seed=5), next_start(fresh)][1][0]


def test_an_unseeded_rotation_starts_with_its_first_trump():
    env = whist_env.env(trump=["H", "NT", "C"])
    assert [next_start(env)[0].trump for _ in range(4)] == [2, 4, 0, 2]


def test_copies_of_an_openspiel_game_deal_apart():
    pytest.importorskip("pyspiel")
    from whist_env.openspiel import WhistGame

    game = WhistGame()
    assert len({str(copier(game).new_dealt_state()) for copier in COPIERS * 2}) == 4
