import gymnasium
import numpy as np
import pytest
from adapters.reference import (
    CASES,
    COPIERS,
    OPTIONS,
    Scrambler,
    aec_episode,
    assert_sees,
    learner_turns,
    row,
)
from gymnasium.utils.env_checker import data_equivalence

pytest.importorskip("sb3_contrib")

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecCheckNan, VecMonitor

import whist_env
from whist_env.envs.sb3 import WhistVecEnv
from whist_env.errors import InvalidInputError


def run(env, steps):
    return [env.step(get_action_masks(env).argmax(axis=1)) for _ in range(steps)]


@pytest.mark.filterwarnings("error", "ignore::whist_env.errors.IllegalCardWarning")
@pytest.mark.parametrize("flat", [False, True])
def test_the_single_environment_passes_sb3s_checker(flat):
    check_env(gymnasium.make("Whist-v0", flat=flat))


@pytest.mark.parametrize("flat", [False, True])
def test_is_step_for_step_what_sb3_builds_from_single_environments(flat):
    options = {"flat": flat, "seat": "random", "episode": "game", "points_to_win": 2}
    native, dummy = (
        WhistVecEnv(3, **options),
        DummyVecEnv([lambda: gymnasium.make("Whist-v0", **options)] * 3),
    )
    native._seeds, dummy._seeds = [7, 0, 3], [7, 0, 3]
    np.testing.assert_equal(native.reset(), dummy.reset())
    np.testing.assert_equal(run(native, 45), run(dummy, 45))
    np.testing.assert_equal(
        native.reset_infos, [info | {"TimeLimit.truncated": False} for info in dummy.reset_infos]
    )


@pytest.mark.parametrize(("rules", "options"), CASES)
def test_the_first_table_follows_the_aec_environment(rules, options):
    moments, agent = aec_episode(5, rules, options), Scrambler()
    env = WhistVecEnv(2, seed=5, seat="EW", opponents=agent, **rules)
    env.set_options(options)
    observations, infos = env.reset(), env.reset_infos
    for now, then, paid in learner_turns(moments, (1, 3)):
        assert_sees(now, now.seat, row(observations, 0), infos[0])
        observations, rewards, dones, infos = env.step(agent.act(observations))
        assert (rewards[0], dones[0]) == (paid, then.seat is None)
    assert_sees(moments[-1], now.seat, infos[0]["terminal_observation"], infos[0])


def test_seeds_and_options_serve_one_reset_and_nearby_seeds_share_no_deal():
    env, deals = WhistVecEnv(3), []
    for seed in (0, 1, None):
        if seed is not None:
            env.seed(seed)
        env.reset()
        deals += [env.tables.deal(table).hands for table in range(3)]
    assert len(set(deals)) == 9
    assert deals[2] == whist_env.Tables(3, seed=0).deal(2).hands
    env.set_options([OPTIONS[0], {}, {}])
    for is_set in (True, False):
        env.reset()
        assert (env.tables.deal(0).options()["deal"] == OPTIONS[0]["deal"]) is is_set


@pytest.mark.filterwarnings("error::whist_env.errors.IllegalCardWarning")
@pytest.mark.parametrize(("policy", "flat"), [("MultiInputPolicy", False), ("MlpPolicy", True)])
def test_maskable_ppo_trains_through_wrappers_without_an_illegal_card(policy, flat):
    env = VecCheckNan(VecMonitor(WhistVecEnv(4, flat=flat)), raise_exception=True)
    model = MaskablePPO(policy, env, n_steps=16, n_epochs=1, seed=0, device="cpu").learn(64)
    assert [episode["l"] for episode in model.ep_info_buffer] == [13] * 4


@pytest.mark.parametrize(
    "swap",
    [
        lambda env, agent: env.env_method("set_agents", opponents=[agent]),
        lambda env, agent: env.set_attr("opponents", agent),
    ],
)
def test_agents_are_swapped_through_wrappers(swap):
    env, agent = VecMonitor(WhistVecEnv(4, seed=0)), Scrambler()
    swap(env, agent)
    env.reset()
    run(env, 2)
    assert sum(agent.batches) >= 4 * 4


def test_indices_pick_masks_and_frames_but_not_agents():
    env = WhistVecEnv(3, seed=0, render_mode="rgb_array")
    masks = env.reset()["action_mask"]
    assert np.array_equal(env.env_method("action_masks", indices=[2, 0]), masks[[2, 0]])
    assert env.get_attr("render_mode", 1) == ["rgb_array"]
    assert env.render().shape[0] == 2 * env.get_images()[0].shape[0]
    assert not env.has_attr("nothing")
    with pytest.raises(InvalidInputError, match="all the tables"):
        env.env_method("set_agents", "random", indices=0)


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_goes_on_as_the_original_does(copier):
    env = WhistVecEnv(3, seed=0, opponents="random")
    env.reset()
    run(env, 4)
    twin = copier(env)
    assert data_equivalence(run(env, 20), run(twin, 20), exact=True)


def test_each_table_has_its_own_action_masks_attribute():
    env = WhistVecEnv(3, seed=0)
    methods = env.get_attr("action_masks", [2, 0])
    env.reset()
    assert np.array_equal([method() for method in methods], env.action_masks()[[2, 0]])
