"""Networks in JAX play what the agents of the same names do, in both directions."""

import pickle

import numpy as np
import pytest
from playing import random_cards

from whist_env import Rules, Tables, load_agent
from whist_env.errors import AgentError, CheckpointError, InvalidInputError
from whist_env.networks.checkpoint import read_metadata
from whist_env.networks.names import FOLDERS

jax, whist = pytest.importorskip("jax"), pytest.importorskip("whist_env.jax")

SIZE = 8 * 208  # of every batch here, so that JAX compiles each network once


def positions(**rules):
    """Observations and masks from four deals at each table, and the hands."""
    tables, rng, turns = Tables(8, seed=0, **rules), np.random.default_rng(0), []
    for _ in range(SIZE // 8):
        turns.append(tables.observe() | {"hands": tables.hands()})
        tables.step(random_cards(turns[-1]["action_mask"], rng))
    return [np.concatenate([turn[key] for turn in turns]) for key in ("observation", "action_mask", "hands")]


def assert_same_play(logits, name, observation, mask):
    agent, seen = load_agent(name), {"observation": observation, "action_mask": mask}
    np.testing.assert_allclose(jax.nn.softmax(logits), agent.probabilities(seen), atol=2e-4)
    assert (np.asarray(logits).argmax(1) == agent.act(seen)).mean() >= 0.999


@pytest.fixture(scope="module")
def games():
    return positions(episode="game", honours=True, trump=["turn_up", "NT"])


@pytest.fixture(scope="module")
def params():
    """A tiny network with no weight of 0, so that each feature matters."""
    rng, shapes = (
        np.random.default_rng(0),
        jax.eval_shape(lambda: whist.init_actor_critic(jax.random.key(0), 8, 12, 1)),
    )
    return jax.tree.map(lambda array: rng.normal(0, 0.2, array.shape).astype(np.float32), shapes)


@pytest.mark.parametrize("name", ["club", "champion-v3,aim=game"])
def test_a_shipped_network_plays_as_its_agent(name, games):
    assert_same_play(whist.load_policy(name)(*games[:2]), name, *games[:2])


def test_every_shipped_suits_network_loads():
    names = [name for name in FOLDERS if read_metadata(name).architecture == "suits-2"]
    assert len(names) >= 7
    assert [whist.load_policy(name).name for name in names] == names


@pytest.mark.parametrize("rules", [{"episode": "game", "ranks": 5}, {"recall": "last_trick"}])
def test_a_saved_policy_plays_as_it_was_trained(params, rules, tmp_path):
    observation, mask, _ = positions(**rules)
    whist.save_policy(params["actor"], file := tmp_path / "new/mine.safetensors", Rules(**rules))
    logits, policy = jax.jit(whist.actor)(params["actor"], observation, mask), whist.load_policy(file)
    assert_same_play(logits, file, observation, mask)
    assert jax.tree.all(jax.tree.map(np.array_equal, policy.params, params["actor"]))
    whole_deal = positions(**rules | {"recall": "deal"})[0]
    np.testing.assert_allclose(pickle.loads(pickle.dumps(policy))(whole_deal, mask), logits, atol=1e-5)


def test_a_policy_is_a_pure_function_under_vmap_scan_and_strict_dtypes(params, games, tmp_path):
    whist.save_policy(params["actor"], file := tmp_path / "mine.safetensors", Rules())
    policy, seen = (
        whist.load_policy(file, check_recall=False),
        [array.reshape(4, -1, array.shape[1]) for array in games[:2]],
    )
    with jax.numpy_dtype_promotion("strict"):
        lowered = jax.jit(lambda seen: jax.lax.map(lambda rows: jax.vmap(policy)(*rows), seen)).lower(seen)
    assert "callback" not in lowered.as_text()
    assert_same_play(lowered.compile()(seen).reshape(SIZE, 52), file, *games[:2])


def test_the_hands_reach_the_critic_and_not_the_policy(params, games):
    (observation, mask, hands), run = games, jax.jit(whist.actor_critic)
    with jax.numpy_dtype_promotion("strict"):
        logits, values = run(params, observation, mask, hands)
        same_logits, other_values = run(params, observation, mask, hands[:, [0, 2, 3, 1]])
    assert np.array_equal(logits, same_logits)
    assert values.shape == (SIZE,) and np.mean(values != other_values) > 0.9


def test_a_network_that_needs_the_whole_deal_does_not_play_on_gaps(params, tmp_path):
    whist.save_policy(params["actor"], file := tmp_path / "mine.safetensors", Rules())
    policy, whole, short = whist.load_policy(file), positions()[:2], positions(recall="last_trick")[:2]
    with pytest.raises(InvalidInputError, match="needs the whole deal"):
        policy(*short)
    compiled = jax.jit(lambda *seen: jax.vmap(policy)(*seen).argmax(1))
    assert (compiled(*whole) == policy(*whole).argmax(1)).mean() > 0.999
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="needs the whole deal"):
        compiled(*short).block_until_ready()
    refused = np.isnan(whist.load_policy(file, check_recall=False)(*short)).all(1)
    assert (refused == (np.arange(SIZE) // 8 % 52 >= 8)).all()  # from the third trick on


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("heuristic", "only networks"),
        ("search:champion", "only networks"),
        ("chamion", "Did you mean 'champion'"),
        ("partner-transformer-v1", "has the architecture transformer-1"),
        ("champion,temperature=1", "leave out temperature"),
    ],
)
def test_other_players_are_refused(name, reason):
    with pytest.raises(AgentError, match=reason):
        whist.load_policy(name)


def test_bad_arguments_lose_nothing(params, games, tmp_path):
    actor, file = params["actor"], tmp_path / "mine.safetensors"
    with pytest.raises(InvalidInputError, match='the entry "actor"'):
        whist.save_policy(params, file, Rules())
    with pytest.raises(CheckpointError, match="does not fit"):
        whist.save_policy(params["critic"], file, Rules())
    with pytest.raises(CheckpointError, match=r"card_head\.bias is not finite"):
        whist.save_policy(actor | {"card_head.bias": actor["card_head.bias"] * np.nan}, file, Rules())
    with pytest.raises(InvalidInputError, match=r"not \(3, 53\)"):
        jax.eval_shape(whist.actor, actor, games[0][:3], np.ones((3, 53)))
    assert not file.exists()
    file.write_text("precious")
    with pytest.raises(CheckpointError, match="already exists"):
        whist.save_policy(actor, file, Rules())
    assert file.read_text("utf-8") == "precious"
