"""The minibatches of both engines."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny_runs import actor_of, minibatches, tiny_config
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode

import whist_env
from whist_env.networks.features import ViewPositions
from whist_env.networks.modules import log_chances, run
from whist_training.learner import Learner
from whist_training.loss import losses, targets
from whist_training.seating import LEARNER, PAST_SELF, draw_seats, table_rules

both_engines = pytest.mark.parametrize("engine", ["engine=numba", "engine=torch"])
OTHERS = ["seating.past_share=0.3", "seating.stranger_share=0.5", "seating.strangers=random,novice"]


@both_engines
def test_a_minibatch_tells_what_was_played(engine):
    learner, (batch,) = minibatches(engine, *OTHERS)
    chosen, positions = batch.is_choice, batch.positions
    assert chosen.sum() == batch.deals.is_choice.sum() and (positions.legal[chosen].sum(1) > 1).all()
    assert (
        positions.legal.gather(1, batch.card).all()
        and (batch.critic_inputs.hands[:, 1:] <= positions.possible).all()
    )
    assert np.isin(batch.deals.rewards.sum(1) + 6.5, range(14)).all() and not batch.deals.unfinished.any()
    again = log_chances(run(learner.policy, positions)[0], positions.legal)
    torch.testing.assert_close(again, batch.old_log_probabilities, atol=1e-4, rtol=1e-4)
    views = whist_env.decode_batch(positions.observation)
    assert [len(view.history) for view in views] == (batch.at % 52).tolist()
    assert [len(view.unseen) for view in views] == batch.critic_inputs.hands[:, 1:].sum((1, 2)).tolist()


@both_engines
def test_cards_are_sampled_with_the_policys_probabilities(engine):
    _, (batch,) = minibatches(engine, "rules.ranks=4", deals=600)
    probabilities = batch.old_log_probabilities.exp()[batch.is_choice]
    played = torch.nn.functional.one_hot(batch.card[batch.is_choice, 0], 52)
    deviations = (played - probabilities).sum(0) / (probabilities * (1 - probabilities)).sum(0).add(1).sqrt()
    assert deviations.abs().max() < 4
    assert (played * probabilities).sum(1).mean().item() == pytest.approx(
        probabilities.square().sum(1).mean().item(), abs=0.015
    )


@pytest.mark.parametrize("share", [1, 0.1])
def test_a_minibatch_without_a_choice_teaches_nothing(share):
    others = "seating.partners=random", "seating.opponents=random"
    learner, batches = minibatches(
        "rules.ranks=2", f"ppo.sure_share={share}", *others, deals=1, iterations=12
    )
    empty = next(batch for batch in batches if not batch.is_choice.any())
    assert not any(learner.learn([empty], 0, 0, False, lambda gradients: None).values())


def test_both_engines_deal_the_same_cards():
    leads = [
        batch.positions.observation[batch.at % 52 == 0]
        for engine in ("numba", "torch")
        for batch in minibatches(f"engine={engine}", "seating.no_trump_share=0.5", iterations=2)[1]
    ]
    assert torch.equal(leads[0], leads[2]) and torch.equal(leads[1], leads[3])
    assert not torch.equal(leads[0], leads[1])


@both_engines
def test_a_game_goes_on_from_one_iteration_to_the_next_and_pays_its_winner(engine):
    _, batches = minibatches(
        engine, "rules.episode=game", "rules.reward=win", "rules.points_to_win=2", iterations=3
    )
    for deals in (batch.deals for batch in batches):
        assert torch.equal(deals.rewards.sum(1).abs(), 4 * (1 - deals.unfinished))
    unfinished = torch.stack([batch.deals.unfinished for batch in batches])
    assert unfinished.any() and not unfinished.all(0).any()  # a game to 2 takes three deals at most
    assert torch.equal(batches[0].deals.scores[:, 1], batches[1].deals.scores[:, 0])


def test_other_players_and_trumps_come_in_the_shares_asked_for():
    shares = ["past_share=0.1", "stranger_share=0.3", "no_trump_share=0.2", "fixed_trump_share=0.1"]
    config = tiny_config(*(f"seating.{share}" for share in shares))
    seats, trumps = (
        draw_seats(config.seating, 200, np.random.default_rng(0)),
        table_rules(config)["trump"][:100],
    )
    assert (seats[:, 0] == LEARNER).all()
    assert [(seats == other).any(1).mean() for other in (PAST_SELF, 0)] == pytest.approx(
        [0.1, 0.3], abs=0.015
    )
    assert (trumps.count("turn_up"), trumps.count("NT")) == pytest.approx((70, 20), abs=2)


def test_an_iteration_on_the_torch_engine_reads_nothing_back_and_has_fixed_shapes():
    settings = ["engine=torch", "rules.episode=rubber", "precision=bfloat16", "seating.past_share=0.5"]
    settings += ["optimiser.method=muon", "optimiser.max_gradient=1"]  # SOAP reads a count that is on the CPU
    config = tiny_config(*settings, "rules.ranks=2", "seating.opponents=club")
    learner = Learner(config, torch.device("cpu"))
    actor = actor_of(config, learner)
    actor.play(0, 4).minibatches(1)
    with FakeTensorMode(allow_non_fake_inputs=True):  # which has no values, and raises if one is wanted
        means = learner.learn(actor.play(1, 4).minibatches(1), 1, 0.5, False, lambda gradients: None)
    with pytest.raises(DataDependentOutputException):
        means["value"].item()


def gradients(iteration, *settings):
    """The gradients of the policy's trunk and of the critic's, after one step of this iteration."""
    learner, batch = minibatches(*settings)
    torch.nn.init.normal_(learner.critic.value_head.weight)
    learner.learn(batch, iteration, 0, False, lambda gradients: None)
    trunks = learner.policy.trunk, learner.critic.trunk
    return [torch.cat([weight.grad.flatten() for weight in trunk.muon_weights()]) for trunk in trunks]


@pytest.mark.parametrize(
    ("rules", "iteration", "reaches"),
    [
        ("mix=[{episode='game'}]", 0, True),
        ("mix=[{episode='game'}]", 1, False),
        ("rules.episode=game", 1, True),
    ],
)
def test_the_critic_teaches_the_policy_only_in_the_runs_own_kind_of_episode(rules, iteration, reaches):
    heard, unheard = (gradients(iteration, rules, f"ppo.value_weight={weight}")[0] for weight in (1, 0))
    assert torch.equal(heard, unheard) != reaches


def test_each_networks_gradient_is_limited_apart():
    free = gradients(0)
    small, large = sorted(float(gradient.norm()) for gradient in free)
    limit = (small + large) / 2
    for before, after in zip(free, gradients(0, f"optimiser.max_gradient={limit}"), strict=True):
        torch.testing.assert_close(after, before * min(1, limit / float(before.norm())))


def sampled(share, *settings, deals=200):
    """A learner whose critic has opinions, and all that it trains on from one iteration."""
    config = tiny_config(f"ppo.sure_share={share}", *settings)
    torch.manual_seed(0)
    learner = Learner(config, torch.device("cpu"))
    learner.policy.card_head.weight.data.normal_(std=3)
    for weight in learner.critic.parameters():
        weight.data += 0.02 * torch.randn_like(weight)
    return learner, config.ppo, next(actor_of(config, learner).play(0, deals).minibatches(1))


@pytest.mark.parametrize(
    "settings", [OTHERS, ["rules.episode=game", "rules.reward=win"], ["ppo.blind_critic=true"]], ids=str
)
def test_a_sample_of_the_choices_has_the_targets_that_it_would_have_among_them_all(settings):
    (learner, ppo, whole), (_, _, sample) = (sampled(share, *settings, deals=20) for share in (1, 0.1))
    assert whole.targets is None and (whole.weight == 1).all() and len(sample.at) < 0.6 * len(whole.at)
    predicted = learner.predict(learner.policy, whole, ppo, "rules.episode=game" in settings)
    expected = targets(whole, predicted.values, predicted.card_values, predicted.score_values, ppo)
    rows = torch.searchsorted(whole.at, sample.at)
    torch.testing.assert_close(tuple(sample.targets), tuple(part[rows] for part in expected))
    torch.testing.assert_close(tuple(sample.critic_inputs), tuple(part[rows] for part in whole.critic_inputs))


def test_the_weighted_sample_has_the_losses_of_all_the_choices():
    (learner, ppo, whole), (_, _, sample) = (sampled(share, deals=600) for share in (1, 0.1))
    assert sample.weight.sum() == pytest.approx(len(whole.at), rel=0.03) and sample.weight.max() <= 10
    expected, estimated = (
        losses(learner.predict(learner.policy, one, ppo, False), one, ppo, 0.01)[1] for one in (whole, sample)
    )
    torch.testing.assert_close(estimated, expected, rtol=0.03, atol=0.005)


@pytest.mark.parametrize("share", [1, 0.1])
def test_bfloat16_sees_few_shapes_and_its_padding_counts_for_nothing(share):
    config, sizes = tiny_config("precision=bfloat16", f"ppo.sure_share={share}"), set()
    learner = Learner(config, torch.device("cpu"))
    for head in (learner.policy.card_head, learner.critic.card_head):
        torch.nn.init.normal_(head.weight)
        head.register_forward_hook(lambda _, inputs, scores: sizes.add(len(scores)))
    _, batch = actor_of(config, learner).play(0, 40).minibatches(2)
    real = int(batch.is_choice.sum())
    assert sizes == {32, 64} and real < len(batch.at) and len(batch.at) % 128 == 0

    rows = {name: part[:real] for name, part in vars(batch).items() if torch.is_tensor(part)}
    for name in ("critic_inputs", "targets"):
        parts = getattr(batch, name)
        rows[name] = parts and parts._make(part[:real] for part in parts)
    bare = replace(batch, positions=ViewPositions(batch.positions.views[:real], learner.device), **rows)
    with_padding, without = (
        losses(learner.predict(learner.policy, one, config.ppo, False), one, config.ppo, 0.01)
        for one in (batch, bare)
    )
    torch.testing.assert_close(with_padding, without)
