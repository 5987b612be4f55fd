"""Search: the worlds that it guesses, its stakes in a game, and stopping early to ask a run's critic."""

import numpy as np
import pytest
from playing import scripted_deal, tables_after
from tiny_runs import tiny_config

from whist_env import Referee, Tables, load_agent, play_match, train
from whist_env._support.files import CHECKPOINTS
from whist_env.agents.sampling import holding_probabilities
from whist_env.agents.search import game_chances, game_worth
from whist_env.errors import WhistError
from whist_env.planning import play_out


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = ["deals=1536", "ppo.batch_deals=64", "ppo.minibatch_deals=16", "critic.width=32"]
    return train(tiny_config(*settings), tmp_path_factory.mktemp("horizon"), quiet=True).folder


def judged_and_played(run, plies, horizon):
    judged = tables_after(plies, n=400, autoreset=False)
    judged.step(judged.observe()["action_mask"].argmax(axis=1))
    played = play_out(judged.copy(), run)[:, 0]
    return load_agent(f"search:{run}", horizon=horizon).tricks_at_horizon(judged), played, judged.records


@pytest.mark.parametrize("shipped", [None, CHECKPOINTS / "champion-v3"], ids=["run", "shipped"])
def test_the_critic_foresees_tricks_better_than_an_even_split(run, shipped):
    judged, played, worlds = judged_and_played(shipped or run, 17, 1)
    assert (worlds["ply"] == 20).all()
    for side in (0, 1):
        on_lead = worlds["turn"] % 2 == side
        even = worlds["tricks"][on_lead, 0] + 4
        assert np.square(judged - played)[on_lead].mean() < 0.9 * np.square(even - played[on_lead]).mean()


def test_the_last_tricks_are_played_and_not_judged(run):
    judged, played, _ = judged_and_played(run, 41, 3)
    assert np.array_equal(judged, played)


def test_a_horizon_changes_the_search_and_plays_a_match(run):
    seen, name = tables_after(13, n=4).observe(), f"search:{run},budget=300"
    short, again, whole = (load_agent(name + end).probabilities(seen) for end in (",horizon=2",) * 2 + ("",))
    assert np.array_equal(short, again) and not np.allclose(short, whole)
    assert play_match(f"{name},horizon=1,start=10", "random", 2, workers=1, progress=False).deals == 2


def test_champion_v3_stops_at_a_horizon_unless_told_otherwise():
    seen = tables_after(13, n=4).observe()

    def searched(settings):
        return load_agent(f"search:champion-v3{settings}").probabilities(seen)

    assert np.array_equal(searched(""), searched(",horizon=3,budget=3000,start=1,weight=50"))
    assert np.array_equal(searched(",horizon=0"), searched(",horizon=0,budget=3500,start=4,weight=25"))
    assert np.array_equal(searched(",aim=game"), searched(",aim=game,horizon=0"))
    assert not np.allclose(searched(""), searched(",horizon=0"))


@pytest.mark.parametrize("setting", ["rules.reward=win", "rules.episode=game", "ppo.blind_critic=true"])
def test_a_critic_that_does_not_know_tricks_is_refused(tmp_path, setting):
    folder = train(tiny_config(setting), tmp_path, quiet=True).folder
    with pytest.raises(WhistError, match="learned the tricks of single deals"):
        load_agent(f"search:{folder},horizon=3")


@pytest.mark.parametrize(
    ("horizon", "message"), [(3, "champion-v2 has none"), (-1, "horizon"), ("x", "horizon")]
)
def test_a_horizon_that_cannot_work_is_named(horizon, message):
    with pytest.raises(WhistError, match=message):
        load_agent("search:champion-v2", horizon=horizon)


def test_search_guesses_deals_that_fit_and_lean_to_the_truth():
    search, tables = load_agent("search:champion"), Tables(40, seed=8)
    referee = Referee(tables, "champion")
    for _ in range(33):
        referee.step()
    views, guessed = tables.views(), []
    for row in range(40):
        worlds, weights = search.likely_worlds(views[row : row + 1], 160, 40)
        assert (np.bitwise_count(worlds.records["hands"] | worlds.records["played"]) == 13).all()
        guessed.append(np.tensordot(weights, worlds.hands(0)[:, 1:], 1))
    guessed, uniform, truth = np.array(guessed), holding_probabilities(views), tables.hands()[:, 1:]
    assert not guessed[uniform == 0].any()
    assert guessed[truth].mean() > uniform[truth].mean() + 0.03


def played_out(tricks, honours, score):
    deal, plays = scripted_deal(tricks, honours, score)
    tables = Tables(1, autoreset=False, honours=True)
    tables.reset(deals=[deal])
    for card in plays:
        tables.step([card])
    return tables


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
