"""Training only the weights that read the score."""

import numpy as np
import pytest
import torch
from playing import tables_after
from tiny_runs import tiny_config

from whist_env import load_agent, train
from whist_training.config_files import ConfigError

BOTH = ["rules.points_to_win=100", "mix=[{episode='game', reward='win', honours=true}]"]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return train(tiny_config(*BOTH), tmp_path_factory.mktemp("first"), quiet=True).folder


def tuning(first, *settings):
    return tiny_config(*BOTH, f"init={first}", "optimiser.adam_rate=0.05", *settings)


def difference(one, other):
    seen = tables_after(61, n=32, episode="game", honours=True, points_to_win=7).observe()
    return np.abs(load_agent(one).probabilities(seen) - load_agent(other).probabilities(seen)).max()


def test_the_play_for_the_game_changes_and_that_for_tricks_does_not(first, tmp_path):
    train(tuning(first, "optimiser.score_only=1"), tmp_path, quiet=True)
    assert difference(first, tmp_path) < 1e-5
    assert difference(f"{first},aim=game", f"{tmp_path},aim=game") > 1e-3


def test_with_no_share_kept_both_aims_start_alike(first, tmp_path):
    train(tuning(first, "optimiser.score_only=0", "optimiser.adam_rate=0"), tmp_path, quiet=True)
    assert difference(first, f"{first},aim=game") > 1e-4
    assert difference(first, f"{tmp_path},aim=game") < 1e-5


def test_a_resumed_run_is_not_shrunk_again_and_cannot_change_the_setting(first, tmp_path):
    settings = ["optimiser.score_only=0.5", "optimiser.adam_rate=0"]
    before = train(tuning(first, *settings), tmp_path, quiet=True).learner.policy
    after = train(tuning(first, *settings, "deals=96"), tmp_path, resume=True, quiet=True)
    assert after.metadata.progress.deals == 96
    assert torch.equal(before.trunk.table_in.weight, after.learner.policy.trunk.table_in.weight)
    with pytest.raises(ConfigError, match="score_only cannot change"):
        train(tuning(first, "deals=128"), tmp_path, resume=True, quiet=True)


@pytest.mark.parametrize("setting", ["mix=[]", "rules.episode=game", "network.architecture=transformer"])
def test_a_run_with_no_score_to_tune_is_refused(first, setting):
    with pytest.raises(ConfigError, match="score_only needs"):
        tuning(first, "optimiser.score_only=1", setting)


def test_it_needs_a_network_to_start_from():
    with pytest.raises(ConfigError, match="score_only needs"):
        tiny_config(*BOTH, "optimiser.score_only=1")
