import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_runs import tiny_config

import whist_env
from whist_env.agents.network.agent import NetworkAgent
from whist_env.agents.network.model import Policy
from whist_env.errors import AgentError
from whist_env.evaluation import play_match
from whist_training.loop import train
from whist_training.minibatch import make_minibatch
from whist_training.muon import orthogonalise
from whist_training.ppo import surprises
from whist_training.rollout import play_batch
from whist_training.seating import LEARNER, draw_seats, draw_trumps


def choices_of(config, deals=6, guests=()):
    player = NetworkAgent(Policy(config.network))
    return play_batch(player, [player, *guests], config.seating, deals, np.random.default_rng(0))


def test_a_short_run_learns(tmp_path):
    sizes = ["network.width=24", "network.context=24", "critic.width=24", "critic.context=24"]
    config = tiny_config(
        "deals=6400", "ppo.batch_deals=128", "ppo.minibatch_deals=16", "reports.matches=3", *sizes
    )
    outcome = train(config, tmp_path, quiet=True)
    assert play_match(str(tmp_path), "random", deals=500).edge_ci95[0] > 1
    assert [point.deals for point in outcome.metadata.curve] == [2176, 4352, 6400]
    events = EventAccumulator(str(tmp_path)).Reload()
    assert [event.step for event in events.Scalars("match/edge")] == [2176, 4352, 6400]
    assert events.Scalars("train/belief")[-1].value < events.Scalars("train/belief")[0].value


@pytest.mark.parametrize("overlap", ["false", "true"])
def test_the_same_seed_repeats_a_run(tmp_path, overlap):
    def weights(name, seed):
        train(tiny_config(f"seed={seed}", f"overlap={overlap}", "deals=70"), tmp_path / name, quiet=True)
        return next((tmp_path / name).glob("weights-*")).read_bytes()

    assert weights("a", 1) == weights("b", 1) != weights("c", 2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_run_on_cuda_resumes_on_the_cpu(tmp_path):
    assert train(tiny_config("device=cuda"), tmp_path, quiet=True).learner.policy.device.type == "cuda"
    assert train(tiny_config("deals=96"), tmp_path, resume=True, quiet=True).metadata.progress.deals == 96


def test_returns_follow_the_textbook_recursion():
    batch = make_minibatch(choices_of(tiny_config()), torch.device("cpu"))
    value, played = torch.randn(2, len(batch.sign), generator=torch.Generator().manual_seed(0))
    expected, ahead = torch.zeros_like(value), 0.0
    for row in reversed(range(len(value))):
        sign = batch.sign[row]
        surprise = batch.reward[row] + batch.goes_on[row] * ahead - sign * played[row]
        expected[row], ahead = sign * surprise, sign * value[row] + 0.6 * surprise
    assert torch.allclose(surprises(batch, value, played, 0.6), expected, atol=1e-5)


def test_a_deals_rewards_add_up_to_its_edge_and_forced_cards_are_left_out():
    choices = choices_of(tiny_config())
    batch = make_minibatch(choices, torch.device("cpu"))
    edges = np.bincount(choices["deal"], batch.reward.numpy())
    assert (edges == choices["to_come"][choices["view"]["ply"] == 0]).all()
    assert np.isin(edges + 6.5, range(14)).all()
    assert ((batch.inputs.cards >= 0).sum(1) > 1).all()
    assert (batch.holders <= batch.possible).all()


def test_fixed_opponents_hold_the_other_side():
    choices = choices_of(tiny_config("seating.opponents=random"), guests=[whist_env.load_agent("random")])
    assert (choices["sign"] == 1).all() and (choices["others"] == [1, 0, 1]).all()


def test_guests_and_trumps_come_in_the_shares_asked_for():
    shares = ["past_share=0.1", "stranger_share=0.3", "no_trump_share=0.2", "fixed_trump_share=0.1"]
    seating, rng = tiny_config(*(f"seating.{share}" for share in shares)).seating, np.random.default_rng(0)
    seats, trumps = (
        draw_seats(seating, 20_000, rng),
        [deal.trump for deal in draw_trumps(seating, 20_000, rng)],
    )
    assert (seats[:, 0] == LEARNER).all()
    assert np.bincount(seats.max(axis=1) + 1) / 20_000 == pytest.approx([0.6, 0.1, 0.3], abs=0.015)
    assert (trumps.count(None) / 20_000, trumps.count(4) / 20_000) == pytest.approx((0.7, 0.2), abs=0.015)


def test_the_oracle_cannot_sit_at_a_training_table(tmp_path):
    pytest.importorskip("endplay")
    with pytest.raises(AgentError, match="only evaluation"):
        train(tiny_config("seating.opponents=oracle"), tmp_path, quiet=True)


@pytest.mark.parametrize("shape", [(2, 8, 24), (2, 24, 8)])
def test_muon_evens_out_singular_values(shape):
    values = torch.linalg.svdvals(
        orthogonalise(torch.randn(shape, generator=torch.Generator().manual_seed(0)))
    )
    assert values.min() > 0.6 and values.max() < 1.25
