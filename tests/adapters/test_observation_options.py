"""`state=True` and `flat=True`, on every route."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import api_test, parallel_api_test

import whist_env
from whist_env.errors import InvalidInputError


def held(tables, row, seat):
    """The four hands as their own seats observe them, clockwise from `seat`."""
    hand = whist_env.OBSERVATION_SLICES["hand"]
    return np.concatenate([tables.observe((seat + step) % 4)["observation"][row, hand] for step in range(4)])


def single(**options):
    return gymnasium.make("Whist-v0", **options)


def vector(**options):
    return gymnasium.make_vec("Whist-v0", 3, **options)


def test_the_state_is_the_four_hands_from_the_learners_seat_and_changes_nothing_else():
    env, plain = single(seat="EW", state=True), single(seat="EW")
    (seen, info), (without, _) = env.reset(seed=0), plain.reset(seed=0)
    for _ in range(26):
        assert seen in env.observation_space
        np.testing.assert_array_equal(seen.pop("state"), held(env.tables, 0, info["seat"]))
        assert data_equivalence(seen, without, exact=True)
        card = seen["action_mask"].argmax()
        (seen, *_, info), without = env.step(card), plain.step(card)[0]
    assert not seen["state"].any()


def test_each_table_of_a_vector_has_its_own_state():
    env = vector(seat="random", state=True, autoreset_mode="SameStep")
    env.reset(seed=1)
    for _ in range(13):
        seen, *_, infos = env.step(env.action_masks().argmax(1))
        assert seen in env.observation_space
        for row, seat in enumerate(infos["seat"]):
            np.testing.assert_array_equal(seen["state"][row], held(env.tables, row, seat))
    assert all(last in env.single_observation_space for last in infos["final_obs"])


def test_every_seat_of_the_multi_agent_routes_has_the_state_from_its_own_place():
    env = whist_env.parallel_env(state=True)
    observations, _ = env.reset(seed=0)
    agent = whist_env.load_agent("random")
    for _ in range(9):
        observations = env.step({player: agent.act(seen) for player, seen in observations.items()})[0]
    for seat, (player, seen) in enumerate(observations.items()):
        assert seen in env.observation_space(player)
        np.testing.assert_array_equal(seen["state"], held(env.tables, 0, seat))


def test_a_flat_seat_sees_the_array_and_finds_its_mask_in_the_info():
    flat, whole = whist_env.env(flat=True), whist_env.env()
    flat.reset(seed=0)
    whole.reset(seed=0)
    for _ in range(52):
        seen, (values, *_, info) = whole.last()[0], flat.last()
        assert data_equivalence({"observation": values, "action_mask": info["action_mask"]}, seen, exact=True)
        assert data_equivalence(flat.infos, dict(whole.infos), exact=True)
        for env in (flat, whole):
            env.step(seen["action_mask"].argmax())


def test_flat_parallel_infos_are_the_usual_ones():
    values, infos = whist_env.parallel_env(flat=True).reset(seed=0)
    seen, usual = whist_env.parallel_env().reset(seed=0)
    assert data_equivalence(
        values, {player: each["observation"] for player, each in seen.items()}, exact=True
    )
    assert data_equivalence(infos, dict(usual), exact=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("option", ["flat", "state"])
def test_pettingzoos_api_tests_pass(option):
    api_test(whist_env.env(**{option: True}), num_cycles=60)
    parallel_api_test(whist_env.parallel_env(**{option: True}), num_cycles=60)


def test_supersuits_wrappers_take_the_flat_environments():
    supersuit = pytest.importorskip("supersuit")

    def wrapped(env):
        env = supersuit.pad_observations_v0(supersuit.dtype_v0(supersuit.flatten_v0(env), np.float64))
        return supersuit.agent_indicator_v0(supersuit.frame_stack_v1(env, 2))

    aec = wrapped(whist_env.env(flat=True, illegal_move="raise"))
    aec.reset(seed=0)
    for _ in aec.agent_iter():
        seen, _, over, _, info = aec.last()
        assert seen.shape == (2 * 465 + 4,)
        aec.step(None if over else info["action_mask"].argmax())

    parallel = wrapped(whist_env.parallel_env(flat=True, illegal_move="raise"))
    seats = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(parallel), 2)
    _, infos = seats.reset(seed=0)
    for _ in range(52):
        seen, _, over, _, infos = seats.step(np.array([info["action_mask"].argmax() for info in infos]))
    assert seen.shape == (8, 2 * 465 + 4)
    assert over.all()


@pytest.mark.parametrize("make", [single, vector, whist_env.env, whist_env.parallel_env])
def test_bad_options_are_named(make):
    with pytest.raises(InvalidInputError, match="state must be"):
        make(state="yes")
    with pytest.raises(InvalidInputError, match="would show the actor every hand"):
        make(state=True, flat=True)
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        make(frameskip=1)
