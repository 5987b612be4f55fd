import sys
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation, FrameStackObservation

import whist_env
from whist_env.errors import CheckpointError, InvalidInputError, MissingExtraError

contrib = pytest.importorskip("sb3_contrib")

from stable_baselines3 import A2C, DQN, PPO  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import VecMonitor  # noqa: E402

from whist_env.agents.sb3 import SB3Agent  # noqa: E402
from whist_env.envs.learner import each_table  # noqa: E402
from whist_env.envs.sb3 import WhistVecEnv  # noqa: E402
from whist_env.learners.sb3 import MaskableSuitPolicy, SelfPlayCallback, SuitPolicy, SuitQPolicy  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::whist_env.errors.IllegalCardWarning")

MaskablePPO = contrib.MaskablePPO
SMALL = {
    MaskablePPO: {"n_steps": 8, "batch_size": 16, "n_epochs": 1},
    PPO: {"n_steps": 8, "batch_size": 16, "n_epochs": 1},
    A2C: {},
    DQN: {"buffer_size": 100, "learning_starts": 8},
}
SHARED = {MaskablePPO: MaskableSuitPolicy, PPO: SuitPolicy, A2C: SuitPolicy, DQN: SuitQPolicy}


def small(algorithm, policy=None, env=None, **options):
    env = WhistVecEnv(2) if env is None else env
    return algorithm(policy or SHARED[algorithm], env, seed=0, **SMALL[algorithm], **options)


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


def test_a_zip_trained_behind_flatten_observation_plays_its_cards(positions, tmp_path):
    env, seen = gymnasium.make("Whist-v0"), positions.observe()
    model = small(MaskablePPO, "MlpPolicy", FlattenObservation(env))
    rows = [gymnasium.spaces.flatten(env.observation_space, each) for each in each_table(seen)]
    own, _ = model.predict(np.array(rows), action_masks=seen["action_mask"], deterministic=True)
    np.testing.assert_array_equal(whist_env.load_agent(saved(model, tmp_path)).act(seen), own)


@pytest.mark.parametrize("name", ["model", "lr0.01", "model.pt", "ppo,seed=1"])
def test_a_zip_opens_by_the_name_that_it_was_saved_under(name, tmp_path):
    small(PPO).save(path := tmp_path / name)
    assert whist_env.load_agent(f"{path},temperature=1").temperature == 1


@pytest.mark.parametrize("name", ["weights.safetensors", "checkpoint.json"])
def test_a_zip_is_not_unpickled_under_the_name_of_a_checkpoint(name, tmp_path):
    small(PPO).save(tmp_path / name)
    with pytest.raises(CheckpointError):
        whist_env.load_agent(tmp_path / name)


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, DQN])
def test_a_policy_saves_and_loads_alone_at_its_width(algorithm, tmp_path):
    policy = small(algorithm, policy_kwargs={"width": 8}).policy
    policy.save(tmp_path / "policy")
    torch.testing.assert_close(type(policy).load(tmp_path / "policy").state_dict(), policy.state_dict())


def test_a_policy_refuses_another_architecture():
    with pytest.raises(InvalidInputError, match=r"no net_arch.*width"):
        small(PPO, policy_kwargs={"net_arch": [64]})


def test_the_q_policy_explores_among_legal_cards(positions):
    policy, seen = small(DQN).policy, positions.observe()
    explored, _ = policy.predict(seen, deterministic=False)
    assert seen["action_mask"][np.arange(len(positions)), explored].all()
    assert (explored != policy.predict(seen, deterministic=True)[0]).any()


def test_opening_a_zip_leaves_the_global_generator_alone(tmp_path):
    path = saved(small(PPO), tmp_path)
    before = torch.get_rng_state()
    SB3Agent(path)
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
        SB3Agent(path)


def test_a_cut_zip_is_named(tmp_path):
    path = saved(small(PPO), tmp_path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(CheckpointError, match=r"model\.zip.*not a zip file"):
        SB3Agent(path)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: PPO("MlpPolicy", "CartPole-v1"), "not the 52 cards"),
        (
            lambda: PPO("MlpPolicy", FrameStackObservation(gymnasium.make("Whist-v0", flat=True), 2)),
            "observes",
        ),
        (lambda: contrib.RecurrentPPO("MultiInputLstmPolicy", WhistVecEnv(1)), "recurrent"),
        (lambda: contrib.QRDQN("MultiInputPolicy", WhistVecEnv(1), buffer_size=1), "not a policy of"),
    ],
)
def test_a_model_that_cannot_play_says_why(tmp_path, build, message):
    with pytest.raises(CheckpointError, match=f"cannot play Whist: .*{message}"):
        SB3Agent(saved(build(), tmp_path))


def test_a_missing_extra_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(MissingExtraError, match=r"pip install '\.\[sb3\]'"):
        SB3Agent(tmp_path / "model.zip")


class Watched(WhistVecEnv):
    def __init__(self):
        super().__init__(2)
        self.lineups = []

    def set_agents(self, partner=None, opponents=None):
        super().set_agents(partner, opponents)
        self.lineups.append((partner, opponents))


def test_self_play_keeps_the_latest_frozen_copies_beside_the_fixed_agents(positions):
    env, fixed, views = Watched(), whist_env.load_agent("random"), positions.views()
    model = small(MaskablePPO, env=VecMonitor(env), learning_rate=0.01)
    model.learn(16 * 6, SelfPlayCallback(every=32, keep=2, fixed=[fixed], partner=True))

    first, second, third = (partner for partner, _ in env.lineups)
    pools = [opponents for _, opponents in env.lineups]
    assert pools == [[fixed, first], [fixed, first, second], [fixed, second, third]]
    untrained = small(MaskablePPO).policy.get_distribution(model.policy.obs_to_tensor(positions.observe())[0])
    np.testing.assert_allclose(first.probabilities(views), untrained.distribution.probs.detach(), atol=1e-6)
    assert not np.allclose(first.probabilities(views), third.probabilities(views))


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_self_play_reaches_single_environments_through_their_wrappers(algorithm):
    env = make_vec_env(lambda: gymnasium.make("Whist-v0"), 2)
    model = small(algorithm, env=env)
    model.learn(16)
    env.env_method("set_agents", opponents=Unseated())
    model.learn(64, SelfPlayCallback(every=16), reset_num_timesteps=False)
    assert len(model.ep_info_buffer) >= 4


class Unseated:
    def act(self, observation):
        raise AssertionError("the callback should have replaced these opponents")


def test_self_play_needs_a_whist_environment():
    with pytest.raises(InvalidInputError, match="set_agents"):
        PPO("MlpPolicy", "CartPole-v1").learn(1, SelfPlayCallback())
