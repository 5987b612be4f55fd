import numpy as np
import pettingzoo
import pytest
from adapters.reference import CASES, COPIERS, aec_episode, assert_sees
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test

import whist_env
from whist_env import WhistParallelEnv
from whist_env.errors import IllegalCardError, InvalidCardError, InvalidInputError, ResetNeededError


def finish(env, observations):
    agent, steps = whist_env.load_agent("heuristic"), []
    while env.agents:
        steps.append(env.step({player: agent.act(seen) for player, seen in observations.items()}))
        observations = steps[-1][0]
    return steps


@pytest.mark.filterwarnings("error")
def test_passes_the_api_test():
    parallel_api_test(WhistParallelEnv())


@pytest.mark.filterwarnings("ignore::whist_env.errors.IllegalCardWarning")
def test_passes_the_seed_test():
    parallel_seed_test(WhistParallelEnv)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="needs PettingZoo 1.27")
def test_is_registered():
    assert (
        pettingzoo.make("parallel", "whist/whist-v0", episode="game").unwrapped.tables.rules.episode == "game"
    )


@pytest.mark.parametrize(("rules", "options"), CASES)
def test_follows_the_aec_environment_whatever_idle_seats_do(rules, options):
    env = WhistParallelEnv(**rules)
    observations, infos = env.reset(5, options)
    for moment in aec_episode(5, rules, options):
        for seat, player in enumerate(env.possible_agents):
            assert_sees(moment, seat, observations[player], infos[player])
            assert infos[player]["on_play"] is (seat == moment.seat)
        if moment.seat is not None:
            actions = dict.fromkeys(env.agents, "nonsense") | {env.agents[moment.seat]: moment.card}
            observations, rewards, terminations, truncations, infos = env.step(actions)
            assert list(rewards.values()) == [moment.reward, -moment.reward] * 2
            assert (set(terminations.values()), set(truncations.values())) == ({not env.agents}, {False})
    assert env.agents == []
    assert env.state() in env.state_space


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_goes_on_as_the_original_does(copier):
    env = WhistParallelEnv(episode="game", points_to_win=2)
    observations, _ = env.reset(0, {"dealer": "W"})
    observations = env.step({"player_0": observations["player_0"]["action_mask"].argmax()})[0]
    twin = copier(env)
    assert data_equivalence(finish(env, observations), finish(twin, observations), exact=True)


def test_bad_steps_are_named_and_change_nothing():
    env = WhistParallelEnv(illegal_move="raise")
    with pytest.raises(ResetNeededError):
        env.step({})
    observations, _ = env.reset(0, {"dealer": "W"})
    for actions, error, message in [
        ({"player_1": 0}, InvalidInputError, "player_0, who is on play"),
        ([0, 0, 0, 0], InvalidInputError, "must be a dict"),
        ({"player_0": 52}, InvalidCardError, "0 to 51"),
        ({"player_0": np.argmin(observations["player_0"]["action_mask"])}, IllegalCardError, "North"),
    ]:
        with pytest.raises(error, match=message):
            env.step(actions)
    assert len(finish(env, observations)) == 52
    with pytest.raises(ResetNeededError):
        env.step({"player_0": 0})


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(InvalidInputError, match="Did you mean 'honours'"):
        WhistParallelEnv(honors=True)


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_of_the_infos_keeps_the_masks(copier):
    aec = whist_env.env()
    aec.reset(seed=0)
    for infos in (aec.infos, whist_env.parallel_env().reset(seed=0)[1]):
        info = infos["player_1"]
        for copied in (copier(info), copier(infos)["player_1"]):
            assert np.array_equal(dict(copied)["action_mask"], info["action_mask"])
        assert type(copier(info)) is dict
