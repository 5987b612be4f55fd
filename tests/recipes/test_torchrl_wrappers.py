"""TorchRL's wrappers take the environments as they are."""

import pytest

import whist_env

envs = pytest.importorskip("torchrl.envs")

from tensordict.nn import TensorDictModule  # noqa: E402

SIDES = {"north_south": ["player_0", "player_2"], "east_west": ["player_1", "player_3"]}


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("make", [whist_env.env, whist_env.parallel_env])
def test_a_masked_rollout_plays_one_legal_deal(make):
    whist = make(illegal_move="raise")
    env = envs.PettingZooWrapper(whist, group_map=SIDES, use_mask=True, return_state=True, seed=0)
    deal = env.rollout(100)
    ours, theirs = whist.tables.tricks[0]
    assert len(deal) == 52
    assert deal["next", "north_south", "reward"].sum(0).flatten().tolist() == [ours - theirs] * 2
    assert deal["next", "east_west", "info", "tricks"][-1, 0].tolist() == [ours, theirs]


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("make", [whist_env.env, whist_env.parallel_env])
@pytest.mark.parametrize("option", ["flat", "state"])
def test_the_observation_options_keep_the_masks(make, option):
    whist = make(illegal_move="raise", **{option: True})
    assert len(envs.PettingZooWrapper(whist, group_map=SIDES, use_mask=True, seed=0).rollout(100)) == 52


@pytest.mark.parametrize("options", [{}, {"state": True}, {"from_pixels": True, "pixels_only": False}])
def test_gym_env_builds_by_name(options):
    env = envs.GymEnv("Whist-v0", categorical_action_encoding=True, illegal_move="raise", **options)
    lowest = TensorDictModule(lambda mask: mask.long().argmax(), ["action_mask"], ["action"])
    assert len(env.rollout(100, lowest)) == 13
