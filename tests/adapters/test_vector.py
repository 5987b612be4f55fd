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
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, FlattenObservation, RecordEpisodeStatistics

import whist_env
from whist_env.envs.vector import WhistVectorEnv
from whist_env.errors import InvalidCardError, InvalidInputError, ResetNeededError

AUTORESETS = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]


def run(env, steps):
    return [env.step(env.action_masks().argmax(axis=1)) for _ in range(steps)]


def test_make_vec_gives_the_native_environment():
    env = gymnasium.make_vec("whist_env:Whist-v0", 3, autoreset_mode="SameStep")
    assert isinstance(env, WhistVectorEnv)
    assert env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert WhistVectorEnv().metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert env.reset(seed=0)[0] in env.observation_space
    assert all(step[0] in env.observation_space for step in run(env, 14))


@pytest.mark.parametrize("mode", AUTORESETS)
@pytest.mark.parametrize(
    "options",
    [
        {"flat": True, "seat": "EW"},
        {"seat": "random", "episode": "game", "points_to_win": 2, "opponents": ["heuristic", Scrambler()]},
    ],
)
def test_is_step_for_step_what_gymnasium_builds_from_single_environments(mode, options):
    native = gymnasium.make_vec("Whist-v0", 5, autoreset_mode=mode, **options)
    synced = gymnasium.make_vec("Whist-v0", 5, "sync", {"autoreset_mode": mode}, **options)
    assert (native.observation_space, native.action_space) == (synced.observation_space, synced.action_space)
    seeds, endings = [7, 3, 3, 0, 11], 0
    assert data_equivalence(native.reset(seed=seeds), synced.reset(seed=seeds), exact=True)
    for _ in range(60):
        cards = native.action_masks().argmax(axis=1)
        ours, theirs = native.step(cards), synced.step(cards)
        assert data_equivalence(ours, theirs, exact=True)
        endings += ours[2].sum()
    assert endings >= 10


@pytest.mark.parametrize(("rules", "options"), CASES)
def test_the_first_table_follows_the_aec_environment(rules, options):
    moments, agent = aec_episode(5, rules, options), Scrambler()
    env = WhistVectorEnv(3, seat="E", partner=agent, opponents=agent, **rules)
    observations, infos = env.reset(seed=5, options=options)
    for now, then, paid in learner_turns(moments, (1,)):
        assert_sees(now, 1, row(observations, 0), row(infos, 0))
        observations, rewards, terminations, _, infos = env.step(agent.act(observations))
        assert (rewards[0], terminations[0]) == (paid, then.seat is None)
    assert_sees(moments[-1], 1, row(observations, 0), row(infos, 0))


def test_one_seed_deals_what_tables_deals():
    env, tables = WhistVectorEnv(4), whist_env.Tables(4, seed=9)
    env.reset(seed=9)
    assert [env.tables.deal(table) for table in range(4)] == [tables.deal(table) for table in range(4)]


def test_each_table_can_have_its_own_options():
    env = WhistVectorEnv(3)
    env.reset(options=OPTIONS)
    assert [env.tables.deal(table).dealer for table in range(3)] == [1, 3, 2]


def test_the_other_seats_play_in_batches():
    agent = Scrambler()
    env = WhistVectorEnv(256, seat="random", partner=agent, opponents=agent)
    env.reset(seed=0)
    run(env, 13)
    assert sum(agent.batches) == 256 * 39
    assert len(agent.batches) <= 3 + 13 * 6


@pytest.mark.parametrize("mode", AUTORESETS)
def test_recorded_returns_are_the_sides_tricks(mode):
    env = RecordEpisodeStatistics(WhistVectorEnv(16, seat="random", autoreset_mode=mode))
    observations, _ = env.reset(seed=0)
    for _ in range(13):
        observations, _, terminations, _, infos = env.step(observations["action_mask"].argmax(axis=1))
    last = infos.get("final_info", infos)
    assert terminations.all()
    assert np.array_equal(infos["episode"]["r"], 2 * last["tricks"][np.arange(16), last["seat"] % 2] - 13)


def test_gymnasiums_other_wrappers_accept_it():
    env = DictInfoToList(FlattenObservation(WhistVectorEnv(2)))
    observations, infos = env.reset(seed=0)
    assert observations.shape == (2, whist_env.OBSERVATION_SIZE + 52)
    assert [info["seat"] for info in infos] == [0, 0]


def test_without_autoreset_a_mask_picks_the_tables_to_reset():
    env = WhistVectorEnv(2, autoreset_mode=AutoresetMode.DISABLED)
    env.reset(seed=0)
    run(env, 13)
    env.reset(options={"reset_mask": np.array([True, False]), "trump": "NT"})
    assert (env.tables.done.tolist(), env.tables.deal(0).trump) == ([False, True], 4)
    with pytest.raises(ResetNeededError, match="table 1"):
        run(env, 1)
    env.reset(seed=[None, 4], options={"reset_mask": np.array([False, True])})
    assert env.tables.deal(1) == whist_env.Tables(1, seed=4).deal(0)
    assert run(env, 13)[-1][2].all()


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("steps", [4, 13])
def test_a_copy_goes_on_as_the_original_does(copier, steps):
    env = gymnasium.make_vec("Whist-v0", 4, seat="random", opponents=["random", "heuristic"])
    env.reset(seed=0)
    run(env, steps)
    twin = copier(env)
    assert data_equivalence(run(env, 20), run(twin, 20), exact=True)


def test_what_it_has_returned_never_changes():
    env = WhistVectorEnv(2, autoreset_mode="SameStep")
    kept = [env.reset(seed=0), *run(env, 13)]
    copies = COPIERS[0](kept)
    run(env, 14)
    assert data_equivalence(kept, copies, exact=True)


@pytest.mark.parametrize("actions", [[0], [[0, 1]], [0.0, 1.0], [0, 52], None])
def test_bad_actions_change_no_table(actions):
    env = WhistVectorEnv(2)
    env.reset(seed=0)
    with pytest.raises(InvalidCardError):
        env.step(actions)
    assert run(env, 13)[-1][2].all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WhistVectorEnv(0), "number of tables"),
        (lambda: WhistVectorEnv(2, autoreset_mode="later"), "'NextStep'"),
        (lambda: WhistVectorEnv(2).reset(seed=[1]), "each of 2 tables"),
        (lambda: WhistVectorEnv(2).reset(seed=[1, -1]), "seed must be"),
        (lambda: WhistVectorEnv(2).reset(seed=0.5), "seed must be"),
        (lambda: WhistVectorEnv(2).reset(options=[{}]), "list of 2"),
        (lambda: WhistVectorEnv(2).reset(options={"reset_mask": [1, 0]}), "boolean array"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call()


def test_the_first_reset_is_of_every_table():
    with pytest.raises(ResetNeededError):
        WhistVectorEnv(2).reset(options={"reset_mask": np.array([True, False])})


def test_renders_a_frame_for_each_table():
    env = WhistVectorEnv(2, render_mode="ansi")
    env.reset(seed=0)
    first, second = env.render()
    assert "Dealer" in first
    assert first != second


@pytest.mark.parametrize("mode", AUTORESETS)
@pytest.mark.parametrize("limit", [5, 13])
def test_max_episode_steps_truncates_as_gymnasiums_time_limit_does(mode, limit):
    native = gymnasium.make_vec("Whist-v0", 2, autoreset_mode=mode, max_episode_steps=limit)
    synced = gymnasium.make_vec("Whist-v0", 2, "sync", {"autoreset_mode": mode}, max_episode_steps=limit)
    for env in (native, synced):
        env.reset(seed=[1, 2])
    cuts = 0
    for step in range(30):
        for env in (native, synced) if step == 2 else ():
            env.reset(options={"reset_mask": np.array([True, False])})
        cards = native.action_masks().argmax(axis=1)
        ours, theirs = native.step(cards), synced.step(cards)
        assert data_equivalence(ours, theirs, exact=True)
        cuts += ours[3].sum()
    assert cuts >= 3
