"""A user's term of the loss, and a user's critic."""

import sys

import mine
import numpy as np
import pytest
import torch
from playing import tables_after
from tiny_runs import minibatches, tiny_config

import whist_env
from whist_env import load_agent, train
from whist_env.errors import CheckpointError, WhistError
from whist_env.networks.checkpoint import read_metadata
from whist_training.config_files import load_config

OWN = ["ppo.extra_loss=mine:lowest_card", "critic.architecture=mine:Critic", "critic.options.hidden=6"]
LONGER = ["deals=128", "optimiser.adam_rate=0.05", "reports.matches=2", "reports.match_deals=2"]

pytestmark = pytest.mark.filterwarnings("ignore:.* sizes only")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    reports = []
    outcome = train(
        tiny_config(*OWN, *LONGER), tmp_path_factory.mktemp("own"), callbacks=[reports.append], quiet=True
    )
    return outcome, reports


@pytest.mark.parametrize("engine", ["numba", "torch"])
def test_the_step_holds_the_learners_decisions_and_nothing_else(tmp_path, monkeypatch, engine):
    monkeypatch.setattr(mine, "STEPS", steps := [])
    settings = [f"engine={engine}", "seating.opponents=random", "rules.ranks=5", "deals=16"]
    config, reports = tiny_config(*OWN, "ppo.extra_loss=mine:noted", *settings), []
    outcome = train(config, tmp_path, callbacks=[reports.append], quiet=True)
    assert reports[-1]["extra_loss"] == pytest.approx(0.25)
    step, n = steps[-1], len(steps[-1].card)
    assert 8 < n < 8 * 8 and (step.action_mask.sum(1) > 1).all()
    assert step.observation.shape == (n, 465) and step.advantages.shape == step.card.shape == (n,)
    assert step.action_mask[torch.arange(n), step.card].all() and step.advantages.any()
    assert step.log_probabilities.requires_grad and step.log_probabilities.square().isfinite().all()
    assert step.log_probabilities.detach().exp().sum(1).numpy() == pytest.approx(1)
    assert step.network is outcome.learner.policy and step.hidden.shape == (n, 4, 8)
    hands = step.state.view(n, 4, 52)
    assert torch.equal(hands[:, 0], step.observation[:, whist_env.OBSERVATION_SLICES["hand"]])
    played = step.observation[:, whist_env.OBSERVATION_SLICES["played"]].view(n, 4, 52)
    assert hands.dtype == torch.float32 and ((hands + played).sum(2) == 5).all()


def test_a_plain_mean_over_a_sampled_step_is_the_mean_over_all_decisions(monkeypatch):
    monkeypatch.setattr(mine, "STEPS", steps := [])
    for share in (1, 0.1):
        learner, batch = minibatches("ppo.extra_loss=mine:noted", f"ppo.sure_share={share}", deals=600)
        learner.learn(batch, 0, 0, False, lambda gradients: None)
    whole, sample = (step.advantages.abs() for step in steps)
    assert batch[0].targets.advantages.abs().mean() > 1.2 * whole.mean()  # the rows kept are not typical
    assert sample.mean().item() == pytest.approx(whole.mean().item(), rel=0.04)


def test_the_term_is_learned_and_logged_and_the_critic_is_trained(run):
    outcome, reports = run
    seen = tables_after(8, n=200).observe()
    lowest = np.where(seen["action_mask"], np.arange(52) % 13, 13).min(1)
    assert np.mean(load_agent(outcome.folder).act(seen) % 13 == lowest) > 0.75
    assert all(0 < report["extra_loss"] < 6 for report in reports)  # a mean rank, below the pack's 6
    tensors = outcome.learner.tensors()
    assert tensors["optimiser.critic.network.layers.0.weight.exp_avg"].shape == (6, 465 + 208)
    assert tensors["optimiser.critic.network.layers.0.weight.exp_avg"].any()


def test_they_hold_through_a_resume_with_trust(run, tmp_path):
    train(tiny_config(*OWN, *LONGER), tmp_path, callbacks=[lambda figures: False], quiet=True)
    with pytest.raises(CheckpointError, match=r"mine:Critic as its critic\.architecture.*--trust"):
        train(out=tmp_path, resume=True)
    with pytest.raises(CheckpointError, match=r"mine:lowest_card as its ppo\.extra_loss.*--trust"):
        train(out=tmp_path, resume=True, settings=["critic.architecture=mine:Critic"])
    with pytest.raises(CheckpointError, match="--trust"):
        train(tiny_config(), tmp_path, resume=True)
    assert train(out=tmp_path, resume=True, trust=True, quiet=True).metadata.progress.deals == 128
    assert read_metadata(tmp_path).files == read_metadata(run[0].folder).files


def test_the_player_opens_and_is_tuned_without_them(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", None)
    assert load_agent(run[0].folder).act(tables_after(0, n=2).observe()).shape == (2,)
    assert load_config(settings=[f"init={run[0].folder}"]).imports == {}
    assert load_config(settings=[f"init={run[0].folder}"], trust=True).critic.options == {"hidden": 6}


def test_they_hold_when_another_process_plays(tmp_path):
    reports = []
    config = tiny_config(*OWN, "processes=2", "ppo.sure_share=0.2", "network.architecture=mine:Full")
    assert train(config, tmp_path, callbacks=[reports.append], quiet=True).finished
    assert 0 < reports[-1]["extra_loss"] < 12


def test_no_padding_reaches_a_critic_with_batch_normalisation(tmp_path):
    settings = ["critic.architecture=tiny_runs:NormedCritic", "precision=bfloat16", "rules.ranks=5"]
    learner, (batch,) = minibatches(*settings)
    assert learner.bfloat16 and batch.is_choice.all()
    config = tiny_config(*settings, "reports.matches=2", "reports.match_deals=2")
    train(config, tmp_path / "whole", quiet=True)
    train(config, tmp_path / "cut", callbacks=[lambda figures: False], quiet=True)
    train(out=tmp_path / "cut", resume=True, trust=True, quiet=True)
    assert read_metadata(tmp_path / "cut").files == read_metadata(tmp_path / "whole").files


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("ppo.extra_loss=mine:per_row", "mine:per_row must return a scalar tensor, not shape"),
        ("ppo.extra_loss=mine:absent", "cannot load 'mine:absent'"),
        ("ppo.extra_loss=mine", "ppo.extra_loss is module:function"),
        ("critic.architecture=mine:WideCritic", r"mine:WideCritic must return values of shape \(n,\)"),
        ("critic.architecture=mine:Mine", "the critic mine:Mine raised RuntimeError"),
        ("critic.architecture=mlp", "suits or module:Class"),
        ("critic.options.hidden=4", "critic.options is for your own class"),
    ],
)
def test_a_mistake_is_named_before_anything_is_saved(tmp_path, setting, words):
    with pytest.raises(WhistError, match=words):
        train(tiny_config(setting), tmp_path / "run", quiet=True)
    assert not (tmp_path / "run").exists()
