"""Search that stops early and asks a run's critic."""

import numpy as np
import pytest
from playing import tables_after
from tiny_runs import tiny_config

from whist_env import load_agent, play_match, train
from whist_env._support.files import CHECKPOINTS
from whist_env.agents.search.agent import play_through
from whist_env.agents.search.horizon import Horizon
from whist_env.engine.legal import legal_masks
from whist_env.errors import WhistError


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = ["deals=1536", "ppo.batch_deals=64", "ppo.minibatch_deals=16", "critic.width=32"]
    return train(tiny_config(*settings), tmp_path_factory.mktemp("horizon"), quiet=True).folder


def judged_and_played(run, plies, horizon):
    network, tables = load_agent(run), tables_after(plies, n=400)
    cards = legal_masks(tables.views()).argmax(axis=1)
    judged, played = tables.records.copy(), tables.records.copy()
    tricks = Horizon(network, run, horizon).mean_tricks(judged, cards)
    return tricks, play_through(network, played, cards), judged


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
