"""Networks learn, guess and search in a small pack."""

import pytest
from playing import tables_after
from tiny_runs import TINY_FLAGS, tiny_config
from typer.testing import CliRunner

from whist_env import load_agent, play_match, train
from whist_env.cli.app import build_app
from whist_env.errors import AgentError
from whist_env.evaluation.exploitability import exploitability
from whist_training.config import ConfigError


@pytest.mark.parametrize("engine", ["numba", "torch"])
def test_training_makes_a_policy_harder_to_exploit(tmp_path, engine):
    settings = "rules.ranks=2", "deals=4096", "ppo.batch_deals=256", "ppo.minibatch_deals=32"
    rates = "optimiser.adam_rate=0.03", "optimiser.muon_rate=0.03"
    run = train(tiny_config(*settings, *rates, f"engine={engine}"), tmp_path, quiet=True)
    assert exploitability(f"{run.folder},temperature=1").nash_conv < 0.12  # from 0.346


def test_games_and_packs_may_be_mixed(tmp_path):
    mix = 'mix=[{ranks=4, episode="game", reward="win", honours=true}]'
    assert train(tiny_config("rules.ranks=3", mix), tmp_path, quiet=True).metadata.progress.deals == 64
    with pytest.raises(ConfigError, match="from 2 to 13"):
        tiny_config("rules.ranks=1")


def test_the_match_that_a_run_suggests_is_in_its_pack(tmp_path):
    flags = [*TINY_FLAGS, "--set", "rules.ranks=3", "--deals", "16", "--out", str(tmp_path)]
    assert CliRunner().invoke(build_app(), ["train", *flags]).stdout.endswith(" champion --ranks 3\n")


def test_an_agent_that_needs_the_full_pack_is_refused_before_a_run_is_saved(tmp_path):
    pytest.importorskip("endplay")
    config = tiny_config("mix=[{ranks=4}]", "seating.opponents=pimc:2")
    with pytest.raises(AgentError, match="pimc:2 needs the full pack"):
        train(config, tmp_path / "run", quiet=True)
    assert not list(tmp_path.iterdir())


def test_beliefs_share_out_the_small_pack():
    beliefs = load_agent("champion").beliefs(tables_after(4, ranks=5).observe())
    assert beliefs.sum(axis=2) == pytest.approx(4, abs=0.05)
    assert not beliefs.reshape(-1, 13)[:, :8].any()


def test_search_begins_at_the_first_trick_of_a_small_pack():
    seen, search = tables_after(0, ranks=4).observe(), load_agent("search:club,budget=200", seed=0)
    assert abs(search.probabilities(seen) - search.network.probabilities(seen)).max() > 0.1


def test_search_plays_a_small_pack():
    result = play_match("search:club,budget=200", "random", 4, ranks=4, workers=1, progress=False)
    assert result.edge > 0
