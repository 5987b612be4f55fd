"""Training on games, on several sets of rules in turn, and with short recall."""

import numpy as np
import pytest
import torch
from tiny_runs import tiny_config

from whist_env import OBSERVATION_SLICES, load_agent, train
from whist_env.engine.observation import slices
from whist_env.networks.kernels import TABLE_FIELDS
from whist_training.config import ConfigError
from whist_training.learner import Learner

both_engines = pytest.mark.parametrize("engine", ["engine=numba", "engine=torch"])


@pytest.fixture
def batches(monkeypatch):
    """The minibatches of each iteration, from which nothing is learned."""
    seen = []

    def noting(learner, batch, *arguments):
        seen.append(list(batch))
        return {"policy": torch.zeros(())}

    monkeypatch.setattr(Learner, "learn", noting)
    return seen


def field(batch, name):
    return batch.positions.observation[:, OBSERVATION_SLICES[name]]


@both_engines
@pytest.mark.parametrize(("episode", "share", "four_all"), [("game", 0.5, 0.1), ("deal", 1, 0)])
def test_a_share_of_a_games_deals_start_at_late_scores(tmp_path, batches, engine, episode, share, four_all):
    settings = [f"rules.episode={episode}", f"seating.late_share={share}", engine, "rules.ranks=2"]
    train(tiny_config(*settings, "ppo.batch_deals=512", "deals=512"), tmp_path, quiet=True)
    scores = torch.cat(
        [part.deals.scores[:, 0, slices(TABLE_FIELDS)["score"]] * 5 for part in batches[0]]
    ).round()
    assert scores.max() <= 4 and (scores == 4).all(1).float().mean() == pytest.approx(four_all, abs=0.04)


@both_engines
def test_iterations_take_the_rules_in_turn_and_single_deals_are_marked(tmp_path, batches, engine):
    config = tiny_config("mix=[{episode='game', ranks=3}]", "rules.ranks=3", engine)
    metadata = train(config, tmp_path, quiet=True).metadata
    firsts = [batch[0] for batch in batches]
    assert [bool(batch.deals.unfinished.any()) for batch in firsts] == [False, True, False, True]
    assert [bool(field(batch, "score").any()) for batch in firsts] == [False, False, False, True]
    targets = [(100 * field(batch, "points_to_win")).round().unique().item() for batch in firsts]
    assert targets == [100, 5, 100, 5] and metadata.config["rules"]["points_to_win"] == 5
    assert (metadata.play.score_shown("tricks"), metadata.play.score_shown("game")) == ((100, False), None)


@both_engines
def test_short_recall_hides_older_tricks_from_the_learner_and_is_saved(tmp_path, batches, engine):
    train(tiny_config("rules.recall=last_trick", "deals=16", engine), tmp_path, quiet=True)
    batch = batches[0][0]
    shown = field(batch, "played").sum(1).numpy()
    ply = batch.at.numpy() % 52
    assert np.array_equal(shown, np.minimum(ply, 4 + ply % 4)) and not field(batch, "voids").any()
    assert load_agent(tmp_path).recall == "last_trick"


def test_a_mix_has_one_recall():
    with pytest.raises(ConfigError, match="all of mix needs recall = 'last_trick'"):
        tiny_config("rules.recall=last_trick", "mix=[{episode='game'}]")
