"""Playing for tricks or for the game."""

import shutil
from contextlib import closing

import numpy as np
import pytest
import torch
from playing import scripted_deal, tables_after
from tiny_runs import tiny_config

from whist_env import OBSERVATION_SLICES, Tables, load_agent, train
from whist_env.agents.loading import for_episode
from whist_env.agents.network import NetworkAgent
from whist_env.agents.search.stakes import game_chances, game_worth
from whist_env.engine.layout import slices
from whist_env.errors import InvalidInputError
from whist_env.networks.aims import LoveAll, score_shown
from whist_env.networks.kernels import TABLE_FIELDS
from whist_env.networks.protocol import ViewPositions
from whist_env.play.game import Game, Setup
from whist_env.play.roster import Roster
from whist_training.learner import Learner

GAMES = {"episode": "game", "reward": "win"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = tiny_config("rules.points_to_win=100", "mix=[{episode='game', reward='win', honours=true}]")
    return train(config, tmp_path_factory.mktemp("aims"), quiet=True).folder


@pytest.fixture(scope="module")
def tables():
    return tables_after(109, n=32, episode="rubber", honours=True)


@pytest.mark.parametrize(
    ("config", "tricks", "game"),
    [
        ({}, None, None),
        ({"seed": 0}, (5, False), (5, False)),
        ({"rules": {"honours": True}, "mix": [{"trump": "NT"}]}, (5, True), (5, True)),
        ({"rules": GAMES}, None, None),
        ({"rules": GAMES, "mix": [{"points_to_win": 100}]}, (100, False), None),
    ],
)
def test_a_network_is_shown_only_scores_that_it_trained_with(config, tricks, game):
    assert (score_shown(config, "tricks"), score_shown(config, "game")) == (tricks, game)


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
    whole = NetworkAgent(agent.module())
    assert whole.probabilities(views) == pytest.approx(agent.probabilities(views), abs=1e-4)


@pytest.mark.parametrize("engine", ["numba", "torch"])
@pytest.mark.parametrize(
    ("episode", "share", "four_all"), [("game", 1, 0.21), ("game", 0.5, 0.1), ("deal", 1, 0)]
)
def test_a_share_of_a_games_deals_start_at_late_scores(
    tmp_path, monkeypatch, engine, episode, share, four_all
):
    scores, field = [], slices(TABLE_FIELDS)["score"]

    def noting(learner, batch, *arguments):
        scores.extend(part.deals.standings[:, 0, field] * 5 for part in batch)
        return {"policy": torch.zeros(())}

    monkeypatch.setattr(Learner, "learn", noting)
    settings = [f"rules.episode={episode}", f"seating.late_share={share}", f"engine={engine}"]
    train(tiny_config(*settings, "ppo.batch_deals=512", "deals=512"), tmp_path, quiet=True)
    scores = torch.cat(scores).round()
    assert scores.max() <= 4 and (scores == 4).all(1).float().mean() == pytest.approx(four_all, abs=0.05)


def test_views_and_observations_are_shown_the_same_score(tables):
    score, cpu = LoveAll(100, False), torch.device("cpu")
    shown = score.in_observation(ViewPositions(tables.views(), cpu).observation)
    assert torch.equal(shown, ViewPositions(score.in_views(tables.views()), cpu).observation)


def test_iterations_take_the_rules_in_turn_and_games_go_on(tmp_path, monkeypatch):
    learn, unfinished, scored = Learner.learn, [], []

    def noting(learner, batch, *arguments):
        batch = list(batch)
        unfinished.append(bool(batch[0].deals.unfinished.any()))
        scored.append(bool(batch[0].positions.views["score"].any()))
        return learn(learner, batch, *arguments)

    monkeypatch.setattr(Learner, "learn", noting)
    train(tiny_config("mix=[{episode='game'}]"), tmp_path, quiet=True)
    assert (unfinished, scored) == ([False, True, False, True], [False, False, False, True])


@pytest.mark.parametrize(
    ("name", "episode", "asked"),
    [
        ("champion", "deal", "champion"),
        ("champion", "rubber", "champion,aim=game"),
        ("search:champion,budget=500", "game", "search:champion,budget=500,aim=game"),
        ("champion,aim=tricks", "game", "champion,aim=tricks"),
        ("heuristic", "game", "heuristic"),
    ],
)
def test_a_name_is_asked_for_the_game_where_games_are_played(name, episode, asked):
    assert for_episode(name, episode) == asked


def played_out(tricks, honours, score):
    deal, plays = scripted_deal(tricks, honours, score)
    tables = Tables(1, autoreset=False, honours=True)
    tables.reset(deals=[deal])
    for card in plays:
        tables.step([card])
    tables.records["score"] = score
    return tables.records


def test_at_four_all_only_the_odd_trick_counts_and_at_three_honours_win():
    won = game_worth(played_out(7, 2, (4, 4)))
    assert won == game_worth(played_out(9, 1, (4, 4))) == game_worth(played_out(6, 3, (3, 3))) > 0
    assert game_worth(played_out(6, 4, (4, 4))) == 0


@pytest.mark.parametrize(("honours", "ranks"), [(False, 13), (True, 13), (False, 2)])
def test_the_chance_of_the_game_is_fair_and_rises_with_a_lead(honours, ranks):
    chances = game_chances(5, honours, ranks)
    assert np.allclose(chances + chances.T, 1) and (chances[5, :5] == 1).all()
    assert (np.diff(chances[:4, :5], axis=0) > 0).all()
    assert ranks > 2 or chances[4, 3] == pytest.approx(0.75, abs=0.03)  # a point a deal, or none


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


def test_the_table_asks_for_the_game_where_games_are_played(run):
    def score_at(episode):
        game = Game(roster, Setup(*[str(run)] * 4, rules={"episode": episode}))
        return game._adviser.ask(lambda agent, observation: agent.score_shown, {})

    with closing(Roster([str(run)])) as roster:
        assert (score_at("deal"), score_at("rubber")) == ((100, False), None)
