"""An SB3 zip plays what its own `predict` does, or is refused with the cause."""

import json
import sys
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import (
    FilterObservation,
    FlattenObservation,
    FrameStackObservation,
    NormalizeObservation,
)
from own_networks import scrambled
from playing import tables_after

import whist_env
from whist_env.agents.sb3 import sb3_agent
from whist_env.agents.spec import Spec
from whist_env.cli.commands.export import command as export
from whist_env.errors import AgentError, CheckpointError, MissingExtraError

contrib = pytest.importorskip("sb3_contrib")

from recipes.sb3_models import SMALL, small  # noqa: E402
from stable_baselines3 import PPO  # noqa: E402
from stable_baselines3.common.policies import MultiInputActorCriticPolicy  # noqa: E402
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize  # noqa: E402

from whist_env.envs.learner import each_table  # noqa: E402
from whist_env.envs.sb3 import WhistVecEnv  # noqa: E402
from whist_env.envs.sb3_policies import (  # noqa: E402
    MaskableSuitPolicy,
    MaskableWhistPolicy,
)
from whist_env.envs.sb3_recurrent import RecurrentWhistPolicy  # noqa: E402

pytestmark = pytest.mark.filterwarnings(
    "ignore::whist_env.errors.IllegalCardWarning", "ignore:.*mini-batch size"
)

FIXTURES = Path(__file__).parents[1] / "fixtures/learners"
MaskablePPO = contrib.MaskablePPO


def recurrent(env):
    sizes = {"lstm_hidden_size": 8, "n_lstm_layers": 2, "net_arch": []}
    return contrib.RecurrentPPO("MultiInputLstmPolicy", env, seed=0, policy_kwargs=sizes, **SMALL[PPO])


def single(**options):
    return gymnasium.make("Whist-v0", **options)


def without_hands():
    return FilterObservation(single(state=True), ["action_mask", "observation"])


class Contrary(MultiInputActorCriticPolicy):
    def _predict(self, observation, deterministic=False):
        return observation["action_mask"].argmax(1)


def saved(model, folder):
    model.save(path := folder / "model.zip")
    return path


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("stock", [False, True])
@pytest.mark.parametrize("algorithm", SMALL)
def test_a_zip_plays_the_models_card_or_else_a_legal_one(algorithm, stock, flat, positions, tmp_path):
    policy = ("MlpPolicy" if flat else "MultiInputPolicy") if stock else None
    path = saved(small(algorithm, policy, WhistVecEnv(2, flat=flat)).learn(32), tmp_path)
    seen, rows = positions.observe(), np.arange(len(positions))
    masks = {"action_masks": seen["action_mask"]} if algorithm is MaskablePPO else {}
    own, _ = algorithm.load(path).predict(seen["observation"] if flat else seen, deterministic=True, **masks)
    legal = seen["action_mask"][rows, own] == 1

    cards = whist_env.load_agent(path).act(seen)
    assert seen["action_mask"][rows, cards].all()
    np.testing.assert_array_equal(cards[legal], own[legal])
    assert legal.all() if masks or not (stock or flat) else not legal.all()


def test_torchs_own_zip_is_not_taken_for_a_model(tmp_path):
    torch.save({}, tmp_path / "weights.pt")
    with pytest.raises(CheckpointError, match="is not a checkpoint"):
        whist_env.load_agent(tmp_path / "weights.pt")


@pytest.mark.parametrize("name", ["model", "lr0.01", "model.pt", "ppo,seed=1"])
def test_a_zip_opens_by_the_name_that_it_was_saved_under(name, tmp_path):
    small(PPO).save(path := tmp_path / name)
    assert whist_env.load_agent(f"{path},temperature=1").temperature == 1


@pytest.mark.parametrize("name", ["weights.safetensors", "checkpoint.json"])
def test_a_zip_is_not_unpickled_under_the_name_of_a_checkpoint(name, tmp_path):
    small(PPO).save(tmp_path / name)
    with pytest.raises(CheckpointError):
        whist_env.load_agent(tmp_path / name)


def test_opening_a_zip_leaves_the_global_generator_alone(tmp_path):
    path = saved(small(PPO), tmp_path)
    before = torch.get_rng_state()
    whist_env.load_agent(path)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"notes.txt": "hello"}, "no data or policy.pth"),
        ({"data": "{", "policy.pth": ""}, "JSONDecodeError"),
        ({"data": "{}", "policy.pth": "junk"}, "cannot open"),
    ],
)
def test_another_kind_of_zip_is_named(tmp_path, members, message):
    with zipfile.ZipFile(path := tmp_path / "other.zip", "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    with pytest.raises(CheckpointError, match=message):
        whist_env.load_agent(path)


def test_a_cut_zip_is_named(tmp_path):
    path = saved(small(PPO), tmp_path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(CheckpointError, match=r"model\.zip.*not a zip file"):
        whist_env.load_agent(path)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: PPO("MlpPolicy", "CartPole-v1"), "not the 52 cards"),
        (
            lambda: PPO("MlpPolicy", FrameStackObservation(gymnasium.make("Whist-v0", flat=True), 2)),
            "observes",
        ),
        (lambda: recurrent(WhistVecEnv(1, seat="ns")), "both partners' hands"),
        (lambda: small(PPO, "MlpPolicy", VecNormalize(WhistVecEnv(2, flat=True))).learn(16), "VecNormalize"),
        (lambda: small(PPO, "MlpPolicy", NormalizeObservation(single(flat=True))), "another wrapper"),
        (lambda: small(PPO, "MlpPolicy", FlattenObservation(without_hands())), "order of the entries"),
        (lambda: small(PPO, Contrary), "does not play its highest-scoring card"),
        (lambda: contrib.QRDQN("MultiInputPolicy", WhistVecEnv(1), buffer_size=1), "not a policy of"),
    ],
)
def test_a_model_that_cannot_play_says_why(tmp_path, build, message):
    with pytest.raises(CheckpointError, match=f"cannot play Whist: .*{message}"):
        whist_env.load_agent(saved(build(), tmp_path))


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[sb3\]"'):
        sb3_agent(b"", "model.zip")


@pytest.mark.parametrize(("make", "steps"), [(single, 0), (single, 8), (without_hands, 8)])
def test_a_flattened_observation_keeps_the_order_of_its_training(make, steps, positions, tmp_path):
    env, seen = make(), positions.observe()
    model = small(MaskablePPO, "MlpPolicy", FlattenObservation(env))
    if steps:
        model.learn(steps)
    rows = [gymnasium.spaces.flatten(env.observation_space, each) for each in each_table(seen)]
    own, _ = model.predict(np.array(rows), action_masks=seen["action_mask"], deterministic=True)
    np.testing.assert_array_equal(whist_env.load_agent(saved(model, tmp_path)).act(seen), own)


def test_normalised_rewards_change_no_card(positions, tmp_path):
    env, seen = VecNormalize(WhistVecEnv(2), norm_obs=False), positions.observe()
    model = small(MaskablePPO, "MultiInputPolicy", env).learn(16)
    own, _ = model.predict(seen, action_masks=seen["action_mask"], deterministic=True)
    np.testing.assert_array_equal(whist_env.load_agent(saved(model, tmp_path)).act(seen), own)


@pytest.mark.parametrize("is_stated", [True, False])
@pytest.mark.parametrize("episode", ["deal", "game"])
def test_a_model_is_shown_only_scores_that_it_trained_with(episode, is_stated, tmp_path):
    env = VecMonitor(WhistVecEnv(2, episode=episode, points_to_win=7))
    model = small(MaskablePPO, "MultiInputPolicy", env).learn(32)
    if not is_stated:  # as in the zips of earlier releases
        del model.action_space.rules
    seen = tables_after(61, episode="game", honours=True).observe()
    shown = {key: rows.copy() for key, rows in seen.items()}
    if episode == "deal":
        shown["observation"][:, -6:] = 0, 0, 0, 0, 0.07, 0
    own = model.policy.get_distribution(model.policy.obs_to_tensor(shown)[0], shown["action_mask"])
    found = whist_env.load_agent(saved(model, tmp_path)).probabilities(seen)
    np.testing.assert_allclose(found, own.distribution.probs.detach(), atol=1e-6)


def test_a_recurrent_model_plays_with_its_memory_and_its_recall(tmp_path):
    model = recurrent(WhistVecEnv(2, recall="last_trick")).learn(16)
    agent = whist_env.load_agent(saved(model, tmp_path))
    assert agent.recall == "last_trick"
    tables, memory, states, compared = (
        whist_env.Tables(32, seed=1, recall="last_trick"),
        agent.initial_memory(32),
        None,
        0,
    )
    for _ in range(13):
        seen = tables.observe()
        own, states = model.predict(seen, states, deterministic=True)
        cards, memory = agent.act(seen, memory)
        legal = seen["action_mask"][np.arange(32), own] == 1
        np.testing.assert_array_equal(cards[legal], own[legal])
        np.testing.assert_allclose(memory[0], states[0].transpose(1, 0, 2), atol=1e-6)
        compared += legal.sum()
        for _ in range(4):
            tables.step(tables.observe()["action_mask"].argmax(1))
    assert compared > 10


def test_a_stock_policy_exports_to_onnx_only(positions, tmp_path):
    pytest.importorskip("onnxscript")
    path, seen = saved(small(MaskablePPO, "MultiInputPolicy"), tmp_path), positions.observe()
    export(str(path), tmp_path / "model.onnx")
    found, expected = (
        whist_env.load_agent(file).probabilities(seen) for file in (tmp_path / "model.onnx", path)
    )
    np.testing.assert_allclose(found, expected, atol=1e-5)
    with pytest.raises(AgentError, match=r"export it to FILE\.onnx"):
        export(str(path), tmp_path / "model.safetensors")


@pytest.mark.parametrize(
    ("algorithm", "policy"),
    [(MaskablePPO, MaskableWhistPolicy), (contrib.RecurrentPPO, RecurrentWhistPolicy)],
)
def test_our_policies_export_to_a_file_that_runs_no_code(algorithm, policy, tmp_path):
    env = WhistVecEnv(2, state=True, recall="last_trick")
    model = algorithm(policy, env, policy_kwargs={"width": 8, "context": 8, "blocks": 1}, **SMALL[PPO])
    scrambled(model.policy)
    export(str(path := saved(model, tmp_path)), file := tmp_path / "model.safetensors")
    assert not Spec.parse(file).runs_code
    first, second = (
        whist_env.play_match(str(name), "random", 4, workers=1, episode="game") for name in (path, file)
    )
    np.testing.assert_array_equal(first.surplus, second.surplus)


def test_a_zip_whose_pickles_name_a_module_that_is_gone_plays_the_same_cards(positions):
    file, seen = FIXTURES / "maskable-suit-policy-v1.zip", positions.observe()
    cards = json.loads((FIXTURES / "cards-v1.json").read_text("utf-8"))
    assert whist_env.load_agent(file).act(seen).tolist() == cards
    model = MaskablePPO.load(file, custom_objects={"policy_class": MaskableSuitPolicy})
    assert model.predict(seen, action_masks=seen["action_mask"], deterministic=True)[0].tolist() == cards
