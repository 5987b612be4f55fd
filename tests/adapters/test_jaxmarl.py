"""The JaxMARL environment, against the real package. `.ci/recipes` runs this in JaxMARL's own environment."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import whist_env
from whist_env import Tables
from whist_env.errors import AgentError, InvalidInputError

jaxmarl, jax = pytest.importorskip("jaxmarl"), pytest.importorskip("jax")
baselines = pytest.importorskip("jaxmarl.wrappers.baselines")
Whist, whist = pytest.importorskip("whist_env.jaxmarl").Whist, pytest.importorskip("whist_env.jax")
jnp = jax.numpy

pytestmark = pytest.mark.filterwarnings("ignore::whist_env.errors.IllegalCardWarning")

N, NO_OP, KEY = 8, 52, jax.random.key(0)
PLAYED = whist_env.OBSERVATION_SLICES["played"]


def counting(observation, mask):
    """An opponent whose card depends on the whole deal so far, in NumPy or JAX."""
    played = observation[..., PLAYED].sum(-1, keepdims=True)
    return mask.astype("float32") * (1 + (np.arange(52, dtype="float32") + played) % 5)


def engine_keys(seed):
    return whist.Whist(trump=["H", "S"]).keys(seed, N)


@pytest.mark.parametrize(
    ("opponents", "rules"),
    [
        (None, {"recall": "last_trick", "illegal_move": "retry"}),
        (counting, {"recall": "last_trick", "trump": ["H", "NT", "turn_up"]}),
        (
            counting,
            {"episode": "rubber", "reward": "points", "ranks": 5, "honours": True, "points_to_win": 2},
        ),
    ],
)
def test_it_plays_the_engines_games(opponents, rules):
    env, tables, rng = Whist(opponents, **rules), Tables(N, 5, **rules), np.random.default_rng(0)
    seats, episodes = range(0, 4, 4 // env.num_agents), 0

    def opponents_play(rewards, done):
        while opponents and len(rows := np.flatnonzero(tables.turn % 2)):
            seen = tables.observe(rows=rows, recall="deal")
            paid, ended = tables.step(counting(*seen.values()).argmax(1), rows=rows)
            rewards[rows] += paid
            done[rows] |= ended
        return rewards, done

    with jax.numpy_dtype_promotion("strict"):
        observations, states = jax.vmap(env.reset)(engine_keys(5))
        opponents_play(np.zeros((N, 4)), np.zeros(N, bool))
        step, available = jax.jit(jax.vmap(env.step, (None, 0, 0))), jax.jit(jax.vmap(env.get_avail_actions))
        for _ in range(120):
            masks = available(states)
            for index, (agent, seat) in enumerate(zip(env.agents, seats, strict=True)):
                seen, world = tables.observe(seat), np.asarray(observations["world_state"])[:, index]
                assert np.array_equal(observations[agent], seen["observation"])
                assert np.array_equal(masks[agent], np.c_[seen["action_mask"], tables.turn != seat])
                assert np.array_equal(world[:, :465], tables.observe(seat, recall="deal")["observation"])
                assert np.array_equal(world[:, 465:], tables.hands(seat)[:, 1:].reshape(N, -1))
            legal, turn = tables.observe()["action_mask"], tables.turn.copy()
            cards = ((legal + (rng.random((N, 1)) < 0.1)) * rng.random((N, 52)) ** 9).argmax(1)
            actions = {
                agent: np.where(turn == seat, cards, 7) for agent, seat in zip(env.agents, seats, strict=True)
            }
            observations, states, rewards, dones, info = step(KEY, states, actions)
            paid, ended = opponents_play(*tables.step(cards))
            assert np.array_equal(np.stack([rewards[agent] for agent in env.agents], 1), paid[:, seats])
            assert all(np.array_equal(done, ended) for done in dones.values())
            is_illegal = legal[np.arange(N), cards] == 0
            assert np.array_equal(info["illegal_move"], is_illegal[:, None] & (turn[:, None] == seats))
            episodes += ended.sum()
    assert episodes >= N


@pytest.mark.parametrize(
    ("opponents", "agents", "steps", "size"), [(None, 4, 52, 465), ("club-v1", 2, 26, 658)]
)
def test_it_works_as_the_hanabi_scripts_use_it(opponents, agents, steps, size):
    plain = pickle.loads(pickle.dumps(Whist(opponents, pad_to=size)))
    env, space = baselines.LogWrapper(plain), plain.observation_space("agent_0")
    assert isinstance(plain, jaxmarl.environments.MultiAgentEnv) and env.num_agents == agents
    assert jnp.zeros((1, 2, space.shape)).shape == (1, 2, space.n) == (1, 2, *space.shape) == (1, 2, size)
    assert space.contains(space.sample(KEY)) and env.action_space("agent_0").n == 53

    def one_step(state, key):
        legal = env.get_legal_moves(state.env_state)
        actions = {name: jax.random.categorical(key, (legal[name] - 1) * 1e10) for name in env.agents}
        seen, state, _, dones, info = env.step(key, state, actions)
        return state, (seen, dones["__all__"], info)

    def play(key):
        return jax.lax.scan(one_step, env.reset(key)[1], jax.random.split(key, 2 * steps))[1]

    seen, done, info = jax.device_get(jax.jit(jax.vmap(play))(jax.random.split(KEY, 32)))
    assert (done == (np.arange(2 * steps) % steps == steps - 1)).all()
    assert seen["agent_1"].shape[2:] == (size,) and not seen["agent_1"][..., 465:].any()
    assert seen["world_state"].shape[2:] == (agents, env.world_state_size())
    assert all(values.shape[2:] == (agents,) for values in info.values()) and not info["illegal_move"].any()
    returns = info["returned_episode_returns"][done]
    assert (returns % 2 == 1).all()  # thirteen tricks, each 1 or -1
    assert returns.mean() < -2 if opponents else not returns.sum(1).any()


def test_step_env_stops_at_the_end_and_a_reset_state_is_taken(capsys):
    env = Whist(counting, ranks=2)
    (first, start), passes = env.reset(KEY), dict.fromkeys(env.agents, NO_OP)
    states = [start]
    for _ in range(4):
        _, state, _, dones, info = env.step_env(KEY, states[-1], passes)
        assert info["illegal_move"].tolist() == [states[-1].current_agent == index for index in range(2)]
        states.append(state)
    assert dones["__all__"] and [bool(env.terminal(state)) for state in states] == [False] * 4 + [True]
    assert all(mask.tolist() == [False] * NO_OP + [True] for mask in env.get_avail_actions(state).values())
    assert env.step_env(KEY, state, passes)[2]["__all__"] == 0
    env.render(state.replace(step=0))
    assert (
        len(set(capsys.readouterr().out.split("Played:")[1].split()) & {*env.action_encoding.values()}) == 8
    )
    seen, state, _, dones, _ = env.step(KEY, states[-2], passes, reset_state=start)
    assert dones["__all__"] and state.step == 0 and np.array_equal(seen["agent_1"], first["agent_1"])


def test_bad_arguments():
    with pytest.raises(AgentError, match="only networks"):
        Whist("heuristic")
    with pytest.raises(InvalidInputError, match="Did you mean 'recall'"):
        Whist(recal="deal")
    with pytest.raises(InvalidInputError, match="pad_to"):
        Whist(pad_to=400)
    env = Whist(illegal_move="raise", ranks=2)
    with pytest.raises(Exception, match="not 52"):
        jax.block_until_ready(env.step(KEY, env.reset(KEY)[1], dict.fromkeys(env.agents, NO_OP)))


def test_the_example_in_the_manual_runs():
    page, names = (Path(__file__).parents[2] / "docs/jax.md").read_text(encoding="utf-8"), {}
    (example,) = re.findall(r"```python\n([^`]*whist_env\.jaxmarl[^`]*)```", page)
    exec(example, names)
    assert names["dones"]["__all__"]


def test_the_q_learning_scripts_get_legal_moves_and_one_shared_reward():
    env = Whist(counting)
    manager = baselines.CTRolloutManager(baselines.LogWrapper(env), batch_size=N)
    _, state = manager.batch_reset(KEY)
    total = 0
    for _ in range(26):
        offered = manager.get_valid_actions(state.env_state)
        actions = {agent: offered[agent].argmax(1) for agent in env.agents}
        _, state, rewards, dones, info = manager.batch_step(KEY, state, actions)
        assert not info["illegal_move"].any() and (rewards["__all__"] == rewards["agent_0"]).all()
        total += rewards["__all__"]
    assert dones["__all__"].all() and (total % 2 == 1).all()
