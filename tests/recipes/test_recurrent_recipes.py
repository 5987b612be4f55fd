"""The recipes for play from memory, run briefly in this process."""

import argparse
import importlib
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import whist_env
from whist_env.errors import InvalidInputError
from whist_env.networks import load_network

TINY = ("--steps", "600", "--num-envs", "4", "--num-minibatches", "2")


@pytest.fixture
def recipe(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "training/recipes")
    monkeypatch.chdir(tmp_path)
    threads = torch.get_num_threads()
    yield importlib.import_module("recurrent_ppo")
    torch.set_num_threads(threads)
    torch.set_flush_denormal(False)


@pytest.fixture
def run(recipe, monkeypatch):
    def run(*options, module=recipe):
        monkeypatch.setattr(sys, "argv", ["recipe.py", *options])
        module.main()

    return run


@pytest.mark.parametrize(
    ("rung", "recall"), [("recurrent", "last_trick"), ("forgetful", "last_trick"), ("whole_deal", "deal")]
)
def test_each_rung_ends_in_an_agent_of_its_kind(run, rung, recall):
    run(*TINY, "--rung", rung, "--out", "run")
    agent = whist_env.load_agent("run")
    assert (agent.recall, hasattr(agent, "initial_memory")) == (recall, rung == "recurrent")


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(recipe, run, monkeypatch):
    run(*TINY, "--out", "unbroken")
    batches = iter([recipe.rollout])
    with monkeypatch.context() as patch:
        patch.setattr(recipe, "SAVE_EVERY", 1)
        patch.setattr(recipe, "rollout", lambda *arguments: next(batches)(*arguments))
        with pytest.raises(StopIteration):
            run(*TINY, "--out", "broken")
    with pytest.raises(SystemExit, match="not empty"):
        run(*TINY, "--out", "broken")
    with pytest.raises(SystemExit, match="had --seed 0"):
        run(*TINY, "--out", "broken", "--resume", "--seed", "1")
    with pytest.raises(SystemExit, match="cannot resume"):
        run(*TINY, "--out", "elsewhere", "--resume")
    run(*TINY, "--out", "broken", "--resume")
    run(*TINY, "--out", "unbroken", "--resume")  # a finished run is only saved again
    weights = [load_network(folder).state_dict() for folder in ("broken", "unbroken")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_the_names_in_a_state_file_stay_those_that_were_released(recipe):
    networks = recipe.Networks("recurrent")
    state = recipe.training_state(networks, {"critic": recipe.Muon(networks.critic)})
    assert {"critic.trunk.suit_in.weight.momentum", "critic.value_head.bias", "policy.gru.bias_hh"} <= {
        *state
    }


def test_rollout_and_update_see_what_the_saved_network_will(recipe):
    torch.manual_seed(0)
    networks = recipe.Networks("recurrent")
    torch.nn.init.normal_(networks.policy.card_head.weight)
    batch = recipe.rollout(whist_env.Tables(3, seed=0, recall="last_trick"), networks)
    memory = networks.policy.initial_memory(12)
    for trick in range(13):
        turn = {key: values[trick].flatten(0, 1) for key, values in batch.items()}
        logits, memory = networks.policy(turn["observations"], None, memory)
        played = recipe.log_probabilities(logits, turn["masks"])[range(12), turn["cards"]]
        np.testing.assert_allclose(played.detach(), turn["logprobs"], atol=1e-4)
    # If the update finds the rollout's probabilities, every ratio is 1, and centred advantages cancel.
    parts = recipe.losses(networks, batch, argparse.Namespace(gae_lambda=0.7, clip_coef=0.2))
    assert parts["policy"].item() == pytest.approx(0, abs=1e-4)


def test_the_network_uses_its_memory_and_clears_it_at_a_new_deal(recipe):
    network, tables = recipe.Recurrent(8, 8, 1, 4), whist_env.Tables(2, seed=0, recall="last_trick")
    torch.nn.init.normal_(network.card_head.weight)
    for cards in range(8):
        seen = tables.observe()
        empty, full = (
            network(torch.from_numpy(seen["observation"]), None, network.initial_memory(2) + fill)[0]
            for fill in (0, 1)
        )
        assert torch.equal(empty, full) == (cards < 4)
        tables.step(seen["action_mask"].argmax(1))


def test_a_recurrent_ppo_zip_plays_what_its_model_predicts(run):
    contrib = pytest.importorskip("sb3_contrib")
    run("--steps", "100", "--out", "run", module=importlib.import_module("sb3_recurrent_ppo"))
    agent, model = whist_env.load_agent("run/model.zip"), contrib.RecurrentPPO.load("run/model.zip")
    env = importlib.import_module("whist_env.envs.sb3").WhistVecEnv(8, 0, recall=agent.recall, state=True)
    seen, memory, state = env.reset(), agent.initial_memory(8), None
    for _ in range(13):
        cards, memory = agent.act(seen, memory)
        predicted, state = model.predict(seen, state, deterministic=True)
        assert (cards == predicted).all()
        seen = env.step(cards)[0]
    assert agent.recall == "last_trick"


@pytest.mark.parametrize(
    ("options", "cause"), [({}, "state=True"), ({"state": True, "seat": "NS"}, "one seat")]
)
def test_the_sb3_policy_refuses_an_environment_that_does_not_suit_it(options, cause):
    contrib = pytest.importorskip("sb3_contrib")
    from whist_env.envs.sb3 import WhistVecEnv
    from whist_env.envs.sb3_recurrent import RecurrentWhistPolicy

    with pytest.raises(InvalidInputError, match=cause):
        contrib.RecurrentPPO(RecurrentWhistPolicy, WhistVecEnv(2, **options))


def test_recurrent_ppo_can_train_against_copies_of_itself():
    contrib = pytest.importorskip("sb3_contrib")
    from whist_env.envs.sb3 import WhistVecEnv
    from whist_env.envs.sb3_recurrent import RecurrentWhistPolicy
    from whist_env.envs.sb3_self_play import SelfPlayCallback

    env = WhistVecEnv(2, state=True, recall="last_trick", illegal_move="raise")
    model = contrib.RecurrentPPO(RecurrentWhistPolicy, env, n_steps=5, batch_size=10, n_epochs=1, seed=0)
    model.learn(30, SelfPlayCallback(every=10, partner=True))  # the copies sit down in the middle of a deal
    assert {player.has_memory for player in env._core.referee.players} == {True}
