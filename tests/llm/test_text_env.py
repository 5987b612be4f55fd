import copy

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from whist_env import load_agent
from whist_env.errors import InvalidInputError, ResetNeededError
from whist_env.text import TextEnv


def test_gymnasiums_checker_accepts_it():
    check_env(TextEnv(), skip_render_check=True)


@pytest.mark.parametrize(
    "options",
    [{}, {"seat": "EW", "ranks": 3}, {"ranks": 2}, {"episode": "game", "honours": True, "seat": "W"}],
)
def test_the_heuristics_replies_earn_the_heuristics_return(reply_as_heuristic, options):
    text_env, card_env = TextEnv(**options), gymnasium.make("Whist-v0", **options)
    heuristic = load_agent("heuristic-v1")
    for seed in range(8):
        observation, expected, done = card_env.reset(seed=seed)[0], 0, False
        while not done:
            observation, reward, done, *_ = card_env.step(heuristic.act(observation))
            expected += reward
        text, total, done = text_env.reset(seed=seed)[0], 0, False
        while not done:
            assert text in text_env.observation_space
            text, reward, done, _, info = text_env.step(reply_as_heuristic(text))
            total += reward
            assert len(info["legal"]) > 1 or done
        assert (total, info["unusable"], info["legal"]) == (pytest.approx(expected), 0, [])
        assert text_env.tables.plays(0) == card_env.unwrapped.tables.plays(0)


def test_an_unusable_reply_is_asked_for_again_and_then_replaced():
    env = TextEnv()
    first, before = env.reset(seed=0)
    twin = copy.deepcopy(env)
    assert f"Your legal cards: {' '.join(before['legal'])}\n" in first
    second, reward, done, _, info = env.step("Hello ♠")
    assert (reward, done, info["legal"], info["decisions"]) == (0, False, before["legal"], 0)
    assert second == f"{first}\n\n{info['messages'][2]['content']}"
    third, *_, info = env.step("")
    assert (info["decisions"], info["unusable"], len(info["messages"])) == (1, 1, 1)
    twin.step("")
    assert twin.step("")[0] == third != first


def test_misuse_is_named():
    with pytest.raises(ResetNeededError):
        TextEnv().step("Card: QS")
    with pytest.raises(InvalidInputError, match="the action is a reply"):
        TextEnv().step(3)
    with pytest.raises(InvalidInputError, match="neither flat nor state"):
        TextEnv(state=True)
