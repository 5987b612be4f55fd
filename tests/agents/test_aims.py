"""Where games are played, an agent that is given by name aims at the game."""

import gymnasium
import pytest

import whist_env

FACTORY = """
import whist_env
aims = []
def make(seed, aim="tricks"):
    aims.append(aim)
    return whist_env.load_agent("random", seed)
"""


@pytest.fixture
def aims(tmp_path, monkeypatch):
    (tmp_path / "aiming.py").write_text(FACTORY)
    monkeypatch.syspath_prepend(tmp_path)
    return __import__("aiming").aims


@pytest.mark.parametrize(
    ("name", "episode", "aim"),
    [
        ("aiming:make", "deal", "tricks"),
        ("aiming:make", "game", "game"),
        ("aiming:make,aim=tricks", "rubber", "tricks"),
    ],
)
def test_matches_and_environments_set_the_aim(aims, name, episode, aim):
    assert whist_env.play_match(name, "random", 1, workers=1, episode=episode).a == name
    assert aims[-1] == aim
    aims.clear()
    gymnasium.make("whist_env:Whist-v0", partner=name, opponents="random", episode=episode).reset(seed=0)
    assert set(aims) == {aim}
