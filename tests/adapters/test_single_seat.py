import warnings

import gymnasium
import numpy as np
import pytest
from adapters.reference import CASES, COPIERS, Reseedable, Scrambler, aec_episode, assert_sees, learner_turns
from gymnasium.utils.env_checker import check_env, data_equivalence

import whist_env
from whist_env.envs.single_seat import SingleSeatEnv
from whist_env.errors import (
    AgentError,
    IllegalCardError,
    IllegalCardWarning,
    InvalidCardError,
    InvalidInputError,
    ResetNeededError,
)


def play(env, seed=None):
    """What the learner sees in an episode in which it plays its first legal card."""
    steps = [env.reset(seed=seed)]
    return steps + finish(env)


def finish(env):
    steps = [env.step(env.action_masks().argmax())]
    while not steps[-1][2]:
        steps.append(env.step(env.action_masks().argmax()))
    return steps


@pytest.mark.parametrize(
    "options", [{}, {"flat": True, "seat": "random", "opponents": ["random", "heuristic"]}]
)
def test_passes_gymnasiums_checker_without_a_warning_of_its_own(options, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(gymnasium.make("whist_env:Whist-v0", **options), skip_render_check=bool(options))
    assert [str(warning.message) for warning in caught if "WARN" in str(warning.message)] == []


@pytest.mark.parametrize(("rules", "options"), CASES)
@pytest.mark.parametrize(("seat", "seats"), [("N", (0,)), (3, (3,)), ("NS", (0, 2)), ("EW", (1, 3))])
def test_follows_the_aec_environment_and_pays_all_of_the_sides_reward(seat, seats, rules, options):
    moments = aec_episode(5, rules, options)
    env = SingleSeatEnv(seat=seat, partner=Scrambler(), opponents=Scrambler(), **rules)
    observation, info = env.reset(seed=5, options=options)
    for now, then, paid in learner_turns(moments, seats):
        assert info["seat"] == now.seat
        assert_sees(now, now.seat, observation, info)
        assert np.array_equal(env.action_masks(), observation["action_mask"])
        observation, reward, terminated, truncated, info = env.step(now.card)
        assert (reward, terminated, truncated) == (paid, then.seat is None, False)
    assert_sees(moments[-1], now.seat, observation, info)
    assert env.action_masks().sum() == 1


def test_a_random_seat_is_any_seat_and_is_paid_for_its_own_side():
    env, seats = SingleSeatEnv(seat="random"), set()
    for seed in range(24):
        steps = play(env, seed)
        (seat,) = {step[-1]["seat"] for step in steps}
        assert sum(step[1] for step in steps[1:]) == 2 * steps[-1][-1]["tricks"][seat % 2] - 13
        seats.add(seat)
    assert seats == {0, 1, 2, 3}


def test_a_rotation_starts_at_its_first_trump_and_advances_across_resets():
    env = SingleSeatEnv(trump=["H", "D", "NT"])
    assert [whist_env.decode(env.reset()[0]).trump for _ in range(4)] == [2, 1, None, 2]


def test_the_flat_observation_is_the_array_alone():
    flat, nested = SingleSeatEnv(flat=True), SingleSeatEnv()
    values, info = flat.reset(seed=1)
    assert values in flat.observation_space
    assert data_equivalence(
        {"observation": values, "action_mask": info["action_mask"]}, nested.reset(seed=1)[0]
    )


def test_infos_are_numeric_with_the_same_keys_throughout():
    infos = [step[-1] for step in play(SingleSeatEnv(), 0)]
    assert all(info.keys() == infos[0].keys() for info in infos)
    assert all(np.asarray(value).dtype.kind == "i" for info in infos for value in info.values())


def test_a_seed_repeats_random_agents_too():
    env = SingleSeatEnv(seat="random", partner="random", opponents=["random", "heuristic"])
    first = [play(env, 3), play(env)]
    assert data_equivalence(first, [play(env, 3), play(env)], exact=True)
    assert not data_equivalence(first[0], play(env, 4))


def test_a_named_agent_that_can_be_reseeded_is_loaded_once():
    Reseedable.loads = 0
    env = SingleSeatEnv(opponents="adapters.reference:Reseedable")
    seeds = []
    for seed in (1, 2, 1):
        play(env, seed)
        seeds.append(set(Reseedable.seeds[-2:]))
    assert seeds[0] == seeds[2] != seeds[1]
    assert Reseedable.loads == 3  # once to read its traits, and once for each of its seats


def test_one_member_of_a_pool_plays_both_opponents_for_a_whole_episode():
    partners, opponents = [Scrambler(), Scrambler()], [Scrambler(), Scrambler(), Scrambler()]
    env, drawn = SingleSeatEnv(partner=partners, opponents=opponents), set()
    for seed in range(30):
        play(env, seed)
        counts = tuple(len(agent.batches) for agent in partners + opponents)
        assert (sorted(counts[:2]), sorted(counts[2:])) == ([0, 13], [0, 0, 26])
        drawn.add(counts)
        for agent in partners + opponents:
            agent.batches.clear()
    assert len(drawn) == 6


def test_agents_are_swapped_from_the_next_card_on():
    partner, old, new = Scrambler(), Scrambler(), Scrambler()
    env = gymnasium.make("Whist-v0", partner=partner, opponents=old)
    env.reset(seed=0, options={"dealer": "N"})
    env.set_agents(opponents=new)
    finish(env)
    assert [len(agent.batches) for agent in (partner, old, new)] == [13, 2, 24]


def test_a_failed_swap_changes_nothing():
    kept = Scrambler()
    env = SingleSeatEnv(partner=kept)
    with pytest.raises(AgentError, match="nobody"):
        env.set_agents(partner="random", opponents="nobody")
    play(env, 0)
    assert len(kept.batches) == 13


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_goes_on_as_the_original_does(copier):
    env = gymnasium.make("Whist-v0", seat="random", partner="random", opponents=["random", "heuristic"])
    env.reset(seed=2)
    env.step(env.action_masks().argmax())
    twin = copier(env)
    assert data_equivalence(finish(env) + play(env) + play(env, 1), finish(twin) + play(twin) + play(twin, 1))


def test_illegal_cards_follow_the_rule_option():
    envs = {rule: SingleSeatEnv(illegal_move=rule) for rule in ("replace", "retry", "raise")}
    before, _ = [env.reset(seed=0) for env in envs.values()][0]  # noqa: RUF015
    card = before["action_mask"].argmin()
    for rule, held in (("replace", 12), ("retry", 13)):
        with pytest.warns(IllegalCardWarning):
            observation, _, _, _, info = envs[rule].step(card)
        assert (len(whist_env.decode(observation).hand), info["illegal_moves"]) == (held, 1)
    with pytest.raises(IllegalCardError, match="North"):
        envs["raise"].step(card)
    assert len(finish(envs["raise"])) == 13


@pytest.mark.parametrize("action", [52, -1, 1.0, "HK", None, True, np.array([1, 2])])
def test_what_is_no_card_is_refused_and_play_goes_on(action):
    env = SingleSeatEnv()
    env.reset(seed=0)
    with pytest.raises(InvalidCardError):
        env.step(action)
    assert len(finish(env)) == 13


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seat": "NE"}, "'NS' or 'EW'"),
        ({"seat": 4}, "seat must be"),
        ({"flat": "yes"}, "flat must be"),
        ({"opponent": "random"}, "Did you mean 'opponents'"),
        ({"autoreset": True}, "unknown option"),
        ({"reward": "money"}, "reward must be"),
        ({"render_mode": "3d"}, "render_mode must be"),
        ({"opponents": []}, "empty pool"),
        ({"partner": None}, "not an agent"),
        ({"opponents": ["random", "heuristik"]}, "Did you mean 'heuristic'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(whist_env.WhistError, match=message):
        SingleSeatEnv(**options)


def test_the_oracle_is_not_seated():
    pytest.importorskip("endplay")
    with pytest.raises(AgentError, match="hidden cards"):
        SingleSeatEnv(opponents="oracle")


@pytest.mark.parametrize(
    "arguments", [{"seed": -1}, {"seed": "1"}, {"options": {"score": (5, 0)}}, {"options": 3}]
)
def test_a_bad_reset_leaves_the_episode_in_progress(arguments):
    env = SingleSeatEnv(opponents="random")
    expected = play(env, 0)[1:]
    env.reset(seed=0)
    with pytest.raises(InvalidInputError):
        env.reset(**{"seed": 1, **arguments})
    assert data_equivalence(finish(env), expected)


def test_calls_outside_an_episode_ask_for_a_reset():
    env = SingleSeatEnv()
    for call in (lambda: env.step(0), env.action_masks, env.render):
        with pytest.raises(gymnasium.error.ResetNeeded):
            call()
    play(env, 0)
    with pytest.raises(ResetNeededError, match="over"):
        env.step(0)


class Unbatched:
    def act(self, observation):
        return int(observation["action_mask"].argmax())


def test_an_agent_that_fails_is_named_and_the_learner_never_gets_its_seat():
    env = SingleSeatEnv(opponents=Unbatched())
    env.reset(seed=0, options={"dealer": "W"})
    with pytest.raises(AgentError, match=r"Unbatched.*shape \(1,\)"):
        env.step(env.action_masks().argmax())
    with pytest.raises(ResetNeededError):
        env.step(0)


def test_renders_from_a_seat_or_with_open_hands():
    texts = []
    for seat in (None, "N"):
        env = gymnasium.make("Whist-v0", render_mode="ansi", render_seat=seat)
        env.reset(seed=0)
        texts.append(env.render())
    assert [text.count(" cards") for text in texts] == [0, 3]
