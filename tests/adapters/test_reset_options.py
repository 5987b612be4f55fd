"""Every adapter starts after `plays`, deals open hands, and refuses a misspelt option."""

import gymnasium
import numpy as np
import pytest

import whist_env
from whist_env.errors import InvalidDealError

START = {"deal": "S:AK..Q. - - -", "dealer": "E", "trump": "NT", "plays": ["SA"]}
RULES = {"ranks": 3}


def aec(options):
    env = whist_env.env(**RULES)
    env.reset(seed=3, options=options)
    return env.last()[0]["observation"]


def parallel(options):
    return whist_env.parallel_env(**RULES).reset(seed=3, options=options)[0]["player_3"]["observation"]


def single_seat(options):
    return gymnasium.make("Whist-v0", seat="W", flat=True, **RULES).reset(seed=3, options=options)[0]


def vector(options):
    return gymnasium.make_vec("Whist-v0", 2, seat="W", flat=True, **RULES).reset(seed=3, options=options)[0][
        0
    ]


def sb3(options):
    env = pytest.importorskip("whist_env.envs.sb3").WhistVecEnv(2, seed=3, seat="W", flat=True, **RULES)
    env.set_options(options)
    return env.reset()[0]


def openspiel(options):
    game = pytest.importorskip("whist_env.openspiel").WhistGame(RULES)
    return np.float32(game.new_dealt_state(3, options).observation_tensor())


@pytest.mark.parametrize("first_observation", [aec, parallel, single_seat, vector, sb3, openspiel])
def test_an_adapter_starts_where_tables_do(first_observation):
    tables = whist_env.Tables(1, **RULES)
    tables.reset(3, START)
    assert tables.plays(0) == (whist_env.parse_card("SA"),)
    assert np.array_equal(first_observation(START), tables.observe("W")["observation"][0])
    with pytest.raises(InvalidDealError, match="card 1 of plays is illegal: South does not hold HA"):
        first_observation(START | {"plays": ["HA"]})
    with pytest.raises(InvalidDealError, match="Did you mean 'trump'"):
        first_observation({"trumps": "H"})
