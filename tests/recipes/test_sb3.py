import gymnasium
import numpy as np
import pytest
import torch

import whist_env
from whist_env.errors import InvalidInputError

contrib = pytest.importorskip("sb3_contrib")

from recipes.sb3_models import small  # noqa: E402
from stable_baselines3 import DQN, PPO  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import VecMonitor  # noqa: E402

from whist_env.envs.sb3 import WhistVecEnv  # noqa: E402
from whist_env.envs.sb3_self_play import SelfPlayCallback  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::whist_env.errors.IllegalCardWarning")

MaskablePPO = contrib.MaskablePPO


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
    pools = [[opponents[0].given, *opponents[1:]] for _, opponents in env.lineups]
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
