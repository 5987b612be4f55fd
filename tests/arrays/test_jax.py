"""`whist_env.jax.Whist` as a Pgx environment. `test_engines_agree` holds its games to the engine's."""

import pickle
import subprocess
import sys
from typing import Literal
from xml.etree import ElementTree

import numpy as np
import pytest

from whist_env import OBSERVATION_SLICES, Tables
from whist_env.errors import (
    CardTypeError,
    IllegalCardError,
    InvalidCardError,
    InvalidDealError,
    InvalidInputError,
)

jax, pgx = pytest.importorskip("jax"), pytest.importorskip("pgx")
Whist = pytest.importorskip("whist_env.jax").Whist

DEAL = "N:.AQJ3.AKQ32.AKQT AT98.K98.T98.987 QJ32.T72.J76.J65 K7654.654.54.432"


@pytest.fixture(scope="module")
def env():
    return Whist()


def test_it_passes_pgxs_api_test(env, monkeypatch):
    # Pgx 2.6 draws along axis 1 even from a single mask, which JAX 0.10 refuses, for Pgx's own games too.
    draw = jax.jit(lambda key, mask: jax.random.categorical(key, jax.numpy.log(mask.astype(float))))
    monkeypatch.setitem(pgx.api_test.__globals__, "act_randomly", draw)
    # The test also refuses any id that is not one of Pgx's own games.
    monkeypatch.setitem(pgx.api_test.__globals__, "EnvId", Literal["whist"])
    assert isinstance(env, pgx.Env) and not jax.config.jax_enable_x64
    pgx.api_test(env, num=1, use_key=False)
    assert (env.id, env.version, env.num_actions, env.observation_shape) == ("whist", "v0", 52, (465,))


def test_scan_over_nested_vmaps_deals_on_as_the_engine_does():
    env, engine = pickle.loads(pickle.dumps(Whist(autoreset=True, trump="S"))), Tables(6, 4, trump="S")

    def play(key):
        def one_card(state, _):
            state = env.step(state, state.legal_action_mask.argmax())
            return state, (state.rewards, state.terminated)

        return jax.lax.scan(one_card, env.init(key), length=60)

    states, (rewards, done) = jax.jit(jax.vmap(jax.vmap(play)))(env.keys(4, 6).reshape(2, 3, 2))
    for ply in range(60):
        paid, ended = engine.step(engine.observe()["action_mask"].argmax(1))
        assert (np.asarray(rewards)[:, :, ply].reshape(6, 4) == paid).all()
        assert (np.asarray(done)[:, :, ply].ravel() == ended).all()
    assert (states.observation.reshape(6, -1) == engine.observe()["observation"]).all()
    assert (states._step_count == 8).all()


def test_pgxs_auto_reset_plays_every_trump_of_a_rotation_equally_often():
    env = Whist(trump=["H", "D", "NT"], ranks=2)
    step = jax.vmap(pytest.importorskip("pgx.experimental").auto_reset(env.step, env.init))

    def one_card(states, keys):
        trumps = states.observation[:, OBSERVATION_SLICES["trump"]].argmax(1)
        return step(states, states.legal_action_mask.argmax(1), keys), trumps

    def play():
        keys = jax.random.split(jax.random.key(0), (9, 600))
        return jax.lax.scan(one_card, jax.vmap(env.init)(env.keys(0, 600)), keys)[1]

    trumps = np.asarray(jax.jit(play)())
    assert (trumps[:8] == 2).all()  # the keys of a seed start at hearts, as Tables does
    assert np.bincount(trumps[8]).tolist() == pytest.approx([0, 200, 200, 0, 200], abs=40)


@pytest.mark.parametrize(
    "options",
    [
        {"autoreset": True, "recall": "last_trick", "illegal_move": "raise"},
        {"episode": "game", "reward": "points", "illegal_move": "retry", "trump": ["S", "NT"], "ranks": 3},
        {"episode": "rubber", "reward": "win", "honours": True, "autoreset": True},
    ],
)
def test_it_runs_under_strict_dtype_promotion(options):
    def use(env, key):
        state = env.init(key, {"dealer": "W"})
        later = env.step(state, state.legal_action_mask.argmax())
        return state, later, env.state(later), env.hands(later), env.info(later), env.observe(later, 1)

    with jax.numpy_dtype_promotion("strict"):
        env, keys = Whist(**options), jax.random.split(jax.random.key(0))
        state, later, *_ = jax.eval_shape(jax.vmap(lambda key: use(env, key)), keys)
    assert state == later


def test_each_seat_can_be_shown_either_recall():
    env, engine = Whist(recall="last_trick"), Tables(1, 3, recall="last_trick")
    state, step = jax.jit(lambda: env.init(env.keys(3, 1)[0]))(), jax.jit(env.step)
    for _ in range(14):
        state = step(state, (cards := engine.observe()["action_mask"].argmax(1))[0])
        engine.step(cards)
    short, whole = jax.jit(lambda state: (env.observe(state, 2), env.observe(state, recall="deal")))(state)
    assert (state.observation == engine.observe()["observation"][0]).all()
    assert (short == engine.observe(2)["observation"][0]).all()
    assert (whole == engine.observe(recall="deal")["observation"][0]).all()
    assert whole.sum() > state.observation.sum()


def test_it_starts_from_given_deals(env):
    deals = [{"deal": DEAL, "turn_up": "HK"}, {"deal": DEAL, "trump": "NT", "score": (3, 0)}, {"dealer": "W"}]
    engine, keys = Tables(3), env.keys(7, 3)
    engine.reset(seed=7, deals=deals)
    states = jax.jit(jax.vmap(env.init))(keys, env.setups(deals))
    assert (jax.jit(jax.vmap(env.state))(states) == engine.state()).all()
    one = jax.jit(lambda key: env.init(key, engine.deal(0)))(jax.random.key(1))
    assert (one.observation == engine.observe()["observation"][0]).all()
    assert (env.hands(one)[1] == engine.observe("W")["observation"][0, :52]).all()
    lines = [text.text for text in ElementTree.fromstring(one.to_svg())]
    assert "trump hearts" in lines[1] and "  East   S AT98  H K98  D T98  C 987" in lines


def test_raise_names_the_illegal_card():
    env = Whist(illegal_move="raise")
    state = jax.jit(lambda key: env.init(key, {"deal": DEAL, "dealer": "W"}))(jax.random.key(0))
    with pytest.raises(IllegalCardError, match=r"^North does not hold SA$"):
        env.step(state, 51)
    with pytest.raises(InvalidCardError, match="not 52"):
        env.step(state, 52)
    with pytest.raises(Exception, match="table 1: North does not hold SA"):
        jax.block_until_ready(jax.jit(jax.vmap(env.step, (None, 0)))(state, np.array([12, 51])))


def test_bad_arguments(env):
    state = jax.eval_shape(env.init, jax.random.key(0))
    with pytest.raises(CardTypeError, match="float32"):
        env.step(state, 1.0)
    with pytest.raises(InvalidCardError, match="shape"):
        env.step(state, np.arange(2))
    with pytest.raises(InvalidDealError, match="already over"):
        env.init(jax.random.key(0), {"score": (5, 0)})
    with pytest.raises(InvalidDealError, match="list of deals"):
        env.setups({"deal": DEAL})


def test_jax_is_imported_only_on_request_and_needs_no_torch():
    code = """
import sys, whist_env
assert "jax" not in sys.modules
sys.modules["pgx"] = None
try:
    import whist_env.jax
except whist_env.errors.MissingExtraError as error:
    print(error)
del sys.modules["pgx"]
import pgx
ids = pgx.api_test.__globals__["EnvId"]
import whist_env.jax
assert pgx.api_test.__globals__["EnvId"] is ids
whist_env.jax.load_policy("champion,aim=game")
assert "torch" not in sys.modules
"""
    assert b'pip install ".[jax]"' in subprocess.check_output([sys.executable, "-c", code])


def test_open_hands_are_dealt_as_in_tables_and_plays_are_refused():
    env, tables = Whist(), Tables(4)
    options = {"deal": "E:- AKQJ.T98.765.432 - -", "dealer": "N", "turn_up": "S2"}
    tables.reset(1, options)
    with jax.numpy_dtype_promotion("strict"):
        states = jax.vmap(env.init)(env.keys(1, 4), env.setups([options] * 4))
    assert np.array_equal(jax.vmap(env.state)(states), tables.state())
    with pytest.raises(InvalidInputError, match="'plays' is not supported"):
        env.init(jax.random.key(0), options | {"plays": ["S3"]})
