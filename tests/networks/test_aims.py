"""Playing for tricks or for the game."""

import shutil

import numpy as np
import pytest
import torch
from playing import tables_after
from tiny_runs import tiny_config

from whist_env import OBSERVATION_SLICES, Rules, load_agent, train
from whist_env.agents.network import network_agent
from whist_env.errors import InvalidInputError
from whist_env.networks.features import ViewPositions
from whist_env.networks.metadata import PlaySettings, ZeroScore

GAMES = {"episode": "game", "reward": "win"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = tiny_config("rules.points_to_win=100", "mix=[{episode='game', reward='win', honours=true}]")
    return train(config, tmp_path_factory.mktemp("aims"), quiet=True).folder


@pytest.fixture(scope="module")
def tables():
    return tables_after(109, n=32, episode="rubber", honours=True)


@pytest.mark.parametrize(
    ("trained", "tricks", "game"),
    [
        ([{}], (5, False), (5, False)),
        ([{"honours": True}, {"trump": "NT"}], (5, True), (5, True)),
        ([GAMES], None, None),
        ([GAMES, {"points_to_win": 100}], (100, False), None),
    ],
)
def test_a_network_is_shown_only_scores_that_it_trained_with(trained, tricks, game):
    play = PlaySettings.of([Rules(**options) for options in trained])
    assert (play.score_shown("tricks"), play.score_shown("game")) == (tricks, game)


@pytest.mark.parametrize("shipped", [None, "champion-v3"])
def test_only_the_aim_game_reads_the_score(run, tables, shipped):
    seen = tables.observe()
    swapped = {key: values.copy() for key, values in seen.items()}
    score = swapped["observation"][:, OBSERVATION_SLICES["score"]]
    score[:] = score[:, ::-1].copy()
    for aim, reads in (("tricks", False), ("game", True)):
        agent = load_agent(shipped or run, aim=aim)
        assert np.array_equal(agent.probabilities(seen), agent.probabilities(swapped)) != reads


def test_a_checkpoint_in_the_folder_game_takes_over_within_two_points_of_game(run, tables, tmp_path):
    both, seen, near = shutil.copytree(run, tmp_path / "both"), tables.observe(), tables.score.max(1) >= 3
    games = ["rules.episode=game", "rules.reward=win", f"init={both}", "optimiser.critic_first=0"]
    inner = train(tiny_config(*games), both / "game", quiet=True).folder
    early, late = (load_agent(name).probabilities(seen) for name in (run, inner))
    assert all(np.abs(early - late)[rows].max() > 1e-4 for rows in (near, ~near))

    assert np.array_equal(load_agent(both).probabilities(seen), early)
    for name in (both, both / "checkpoint.json"):
        chances = load_agent(name, aim="game").probabilities(seen)
        assert chances == pytest.approx(np.where(near[:, None], late, early), abs=1e-6)


@pytest.mark.parametrize("points_to_win", [1, 5, 7])
def test_both_networks_as_one_module_play_as_the_agent_does(points_to_win):
    agent = load_agent("champion", aim="game")
    views = tables_after(161, n=64, episode="rubber", honours=True, points_to_win=points_to_win).views()
    positions, expected = ViewPositions(views, torch.device("cpu")), agent.probabilities(views)
    logits = agent.module()(positions.observation, positions.legal).masked_fill(~positions.legal, -torch.inf)
    assert logits.softmax(1).numpy() == pytest.approx(expected, abs=1e-4)
    assert network_agent(agent.module()).probabilities(views) == pytest.approx(expected, abs=1e-4)


def test_views_and_observations_are_shown_the_same_score(tables):
    score, cpu = ZeroScore(100, False), torch.device("cpu")
    shown = score.in_observation(ViewPositions(tables.views(), cpu).observation)
    assert torch.equal(shown, ViewPositions(score.in_views(tables.views()), cpu).observation)


def test_search_plays_for_the_game_only_over_a_network_that_does(run):
    seen = tables_after(44, n=32, points_to_win=1).observe()
    unaimed = load_agent("search:champion-v2,budget=300").probabilities(seen)
    assert np.array_equal(unaimed, load_agent("search:champion-v2,budget=300,aim=game").probabilities(seen))
    decided = (tables_after(44, n=32).tricks > 6).any(axis=1)  # one point is the game, so nothing is at stake
    searched, unsearched = (
        load_agent(f"search:{run},budget=300,aim=game,weight={weight}").probabilities(seen)
        for weight in (25, 0)
    )
    assert np.allclose(searched[decided], unsearched[decided], atol=1e-4)
    assert not np.allclose(searched[~decided], unsearched[~decided], atol=0.1)


def test_an_unknown_aim_is_named():
    with pytest.raises(InvalidInputError, match=r"aim.*tricks.*game"):
        load_agent("champion", aim="win")
