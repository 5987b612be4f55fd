"""Fixed partners and opponents are the players that their names say, on both engines."""

import json
import os
import shutil
from pathlib import Path

import mine
import numpy as np
import pytest
import tiny_runs
import torch
from tiny_runs import minibatches, tiny_config

from whist_env import load_agent, train
from whist_env.errors import AgentError, CheckpointError
from whist_env.networks.checkpoint import read_metadata
from whist_training.config_files import resumed_config
from whist_training.imitation import imitate

FIXTURES = Path(__file__).parents[1] / "fixtures"
both_engines = pytest.mark.parametrize("engine", ["engine=numba", "engine=torch"])


@both_engines
@pytest.mark.parametrize(
    ("settings", "fixed", "signs"),
    [
        (["seating.opponents=random"], [1, 0, 1], {1}),
        (["seating.partners=random", "seating.opponents=novice"], [1, 1, 1], {1}),
        (["seating.partners=random"], None, {1, -1}),
    ],
)
def test_fixed_agents_hold_their_seats(engine, settings, fixed, signs):
    _, (batch,) = minibatches(engine, "rules.ranks=4", *settings)
    seated = batch.critic_inputs.fixed_seats[batch.is_choice]
    assert set(batch.sign[batch.is_choice].tolist()) == signs
    assert (seated == torch.tensor(fixed)).all() if fixed else seated[:, 1].all()


def agreement(seated, player, *settings):
    """How many of the free cards of opponents on the torch engine are those of `player`."""
    _, batches = minibatches("engine=torch", f"seating.opponents={seated}", *settings, deals=24, iterations=2)
    batch = batches[-1]
    theirs = (batch.sign < 0) & (batch.positions.legal.sum(1) > 1)
    seen = {"observation": batch.positions.observation[theirs], "action_mask": batch.positions.legal[theirs]}
    return np.mean(load_agent(player).act(seen) == batch.card[theirs, 0].numpy())


@pytest.mark.parametrize("name", ["heuristic", "champion"])
def test_the_torch_engine_seats_the_real_agent(name):
    assert agreement(name, name, "rules.episode=game", "rules.honours=true", "seating.late_share=0.5") == 1


def test_the_imitation_of_the_heuristic_has_a_name_of_its_own():
    assert 0.95 < agreement("heuristic-imitation", "heuristic") < 1


def test_imitation_learns_an_agents_cards():
    assert imitate("heuristic", deals=512)[1] > 0.6  # a random card matches 0.3


@both_engines
def test_an_agent_with_memory_is_asked_at_every_turn_of_a_game_with_its_own_recall(engine, monkeypatch):
    monkeypatch.setattr(mine.Counter, "longest", 0)
    seating = "seating.strangers=mine:Counter,ranks=3,heuristic", "seating.stranger_share=1"
    minibatches(
        engine, *seating, "rules.ranks=3", "rules.episode=game", "rules.points_to_win=3", iterations=5
    )
    assert mine.Counter.longest > 2 * 3


@both_engines
def test_agents_that_need_the_whole_deal_get_it_at_tables_with_short_recall(engine):
    seating = "seating.opponents=heuristic", "seating.partners=novice", "rules.ranks=5"
    whole, short = (
        minibatches(engine, *seating, f"rules.recall={recall}", spread=0)[1][0].deals.rewards
        for recall in ("deal", "last_trick")
    )
    assert torch.equal(whole, short)


def test_the_oracle_cannot_sit_at_a_training_table(tmp_path):
    pytest.importorskip("endplay")
    with pytest.raises(AgentError, match="only evaluation"):
        train(tiny_config("seating.opponents=oracle"), tmp_path, quiet=True)


@pytest.mark.parametrize(
    ("engine", "fault", "words"),
    [
        ("numba", "illegal", "played an illegal card"),
        ("numba", "float", "gave a bad answer"),
        ("torch", "none", "played -1"),
    ],
)
def test_a_bad_card_is_blamed_on_its_agent_by_name(engine, fault, words):
    with pytest.raises(AgentError, match=f"mine:Faulty,fault={fault} {words}"):
        minibatches(f"engine={engine}", f"seating.partners=mine:Faulty,fault={fault}")


def released_run(folder, episode, partners):
    stored = json.loads((shutil.copytree(FIXTURES / "run-v2", folder) / "checkpoint.json").read_text("utf-8"))
    stored["config"]["rules"]["episode"] = episode
    stored["config"]["seating"]["partners"] = partners
    (folder / "checkpoint.json").write_text(json.dumps(stored))
    return folder


def test_a_run_from_an_earlier_release_resumes_with_the_agents_that_it_names(tmp_path):
    run = released_run(tmp_path / "old", "game", ["champion", "heuristic"])
    assert train(out=run, resume=True, settings=["deals=80", "reports.final_deals=2"], quiet=True).finished
    assert read_metadata(run).config["seating"]["partners"] == ["champion", "heuristic"]


def test_fixed_agents_are_closed_when_the_run_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(tiny_runs.OnlyAtHome, "open", 0)
    monkeypatch.setenv("HOME_PID", str(os.getpid()))
    train(tiny_config("seating.opponents=tiny_runs:OnlyAtHome", "deals=16"), tmp_path, quiet=True)
    assert tiny_runs.OnlyAtHome.open == 0


@pytest.mark.parametrize("name", ["mine:Faulty,fault=none", "search:club,trust=true"])
def test_a_stored_run_cannot_run_an_agents_code_without_trust(tmp_path, name):
    run = released_run(tmp_path / "run", "deal", [name])
    with pytest.raises(CheckpointError, match=r"as its seating\.partners.*--trust"):
        resumed_config(run)
    assert resumed_config(run, trust=True).seating.partners == [name]
    assert resumed_config(run, settings=["seating.partners=random"]).seating.partners == ["random"]
