"""Both sources of minibatches, and who sits at their tables."""

import numpy as np
import pytest
import torch
from tiny_runs import tiny_config
from torch._subclasses.fake_tensor import DataDependentOutputException, FakeTensorMode

import whist_env
from whist_env.errors import AgentError
from whist_env.networks.protocol import ViewPositions, log_chances, run
from whist_training.config_files import ConfigError
from whist_training.imitation import imitate
from whist_training.learner import Learner
from whist_training.loop import make_rollouts, train
from whist_training.loss import losses, predict
from whist_training.seating import LEARNER, draw_seats, table_rules

both_engines = pytest.mark.parametrize("engine", ["engine=numba", "engine=torch"])
GUESTS = ["seating.past_share=0.3", "seating.stranger_share=0.5", "seating.strangers=random,novice"]


def minibatches(*settings, iterations=1, deals=6):
    config = tiny_config(*settings)
    torch.manual_seed(0)
    learner = Learner(config, torch.device("cpu"))
    torch.nn.init.normal_(learner.policy.card_head.weight, std=3)
    rollouts = make_rollouts(config, learner, 0)
    return learner, [next(rollouts.play(iteration, deals, 1)) for iteration in range(iterations)]


def choices(batch):
    return batch.deals.is_choice.flatten()[batch.at]


@both_engines
def test_a_minibatch_tells_what_was_played(engine):
    learner, (batch,) = minibatches(engine, *GUESTS)
    chosen, positions = choices(batch), batch.positions
    assert chosen.sum() == batch.deals.is_choice.sum() and (positions.legal[chosen].sum(1) > 1).all()
    assert positions.legal.gather(1, batch.card).all() and (batch.holders <= positions.possible).all()
    assert np.isin(batch.deals.rewards.sum(1) + 6.5, range(14)).all() and not batch.deals.unfinished.any()
    again = log_chances(run(learner.policy, positions)[0], positions.legal)
    torch.testing.assert_close(again, batch.old_log_probabilities, atol=1e-4, rtol=1e-4)
    views = whist_env.decode_batch(positions.observation)
    assert [len(view.history) for view in views] == (batch.at % 52).tolist()
    assert [len(view.unseen) for view in views] == batch.holders.sum((1, 2)).tolist()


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
    assert torch.equal(batches[0].deals.standings[:, 1], batches[1].deals.standings[:, 0])


@both_engines
@pytest.mark.parametrize(
    ("settings", "guests", "signs"),
    [
        (["seating.opponents=random"], [1, 0, 1], {1}),
        (["seating.partners=random", "seating.opponents=novice"], [1, 1, 1], {1}),
        (["seating.partners=random"], None, {1, -1}),
    ],
)
def test_fixed_agents_hold_their_seats(engine, settings, guests, signs):
    _, (batch,) = minibatches(engine, *settings)
    seated = batch.guests[choices(batch)]
    assert set(batch.sign[choices(batch)].tolist()) == signs
    assert (seated == torch.tensor(guests)).all() if guests else seated[:, 1].all()


def test_guests_and_trumps_come_in_the_shares_asked_for():
    shares = ["past_share=0.1", "stranger_share=0.3", "no_trump_share=0.2", "fixed_trump_share=0.1"]
    config = tiny_config(*(f"seating.{share}" for share in shares))
    seats, trumps = (
        draw_seats(config.seating, 200, np.random.default_rng(0)),
        table_rules(config)["trump"][:100],
    )
    assert (seats[:, 0] == LEARNER).all()
    assert np.bincount(seats.max(axis=1) + 1) / 200 == pytest.approx([0.6, 0.1, 0.3], abs=0.015)
    assert (trumps.count("turn_up"), trumps.count("NT")) == pytest.approx((70, 20), abs=2)


def test_the_oracle_cannot_sit_at_a_training_table(tmp_path):
    pytest.importorskip("endplay")
    with pytest.raises(AgentError, match="only evaluation"):
        train(tiny_config("seating.opponents=oracle"), tmp_path, quiet=True)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("illegal", "played an illegal card"), ("float", "gave a bad answer"), ("none", "played -1")],
)
def test_a_guests_bad_card_is_blamed_on_it_by_name(fault, words):
    with pytest.raises(AgentError, match=f"mine:Guest,fault={fault} {words}"):
        minibatches(f"seating.partners=mine:Guest,fault={fault}")


@pytest.mark.parametrize(("guest", "ranks"), [("search:novice", 13), ("heuristic", 5)])
def test_the_torch_engine_names_a_guest_that_needs_the_host(guest, ranks):
    with pytest.raises(ConfigError, match=f"not {guest}.*engine=numba"):
        minibatches("engine=torch", f"seating.opponents={guest}", f"rules.ranks={ranks}")


def test_a_network_that_plays_much_as_the_heuristic_does_stands_in_for_it():
    rules = "rules.episode=game", "rules.points_to_win=100", "rules.honours=true"
    _, (batch,) = minibatches("engine=torch", "seating.opponents=heuristic", *rules, deals=40)
    theirs = (batch.sign < 0) & (batch.positions.legal.sum(1) > 1)
    seen = {"observation": batch.positions.observation[theirs], "action_mask": batch.positions.legal[theirs]}
    assert (whist_env.load_agent("heuristic").act(seen) == batch.card[theirs, 0].numpy()).mean() > 0.95


def test_imitation_learns_an_agents_cards():
    assert imitate("heuristic", deals=512)[1] > 0.6  # a random card matches 0.3


def test_an_iteration_on_the_torch_engine_reads_nothing_back_and_has_fixed_shapes():
    settings = ["engine=torch", "rules.episode=rubber", "precision=bfloat16", "seating.past_share=0.5"]
    config = tiny_config(*settings, "optimiser.max_gradient=1")
    learner = Learner(config, torch.device("cpu"))
    rollouts = make_rollouts(config, learner, 0)
    rollouts.play(0, 4, 1)
    with FakeTensorMode(allow_non_fake_inputs=True):  # which has no values, and raises if one is wanted
        means = learner.learn(rollouts.play(1, 4, 1), 1, 0.5, False, lambda gradients: None)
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


def test_sure_choices_are_thinned_and_the_rest_stand_for_them():
    whole, thin = (minibatches(f"ppo.sure_share={share}", deals=200)[1][0] for share in (1, 0.2))
    assert torch.equal(whole.deals.rewards, thin.deals.rewards) and (whole.weight == 1).all()
    assert len(thin.at) == thin.deals.is_choice.sum() < 0.97 * len(whole.at)
    assert thin.weight.sum() == pytest.approx(len(whole.at), rel=0.02)
    assert (thin.weight[thin.old_log_probabilities.exp().amax(1) < 0.6] == 1).all()


def test_bfloat16_sees_few_shapes_and_its_padding_counts_for_nothing():
    config, sizes = tiny_config("precision=bfloat16"), set()
    learner = Learner(config, torch.device("cpu"))
    for head in (learner.policy.card_head, learner.critic.card_head):
        torch.nn.init.normal_(head.weight)
    learner.policy.card_head.register_forward_hook(lambda _, inputs, scores: sizes.add(len(scores)))
    _, batch = make_rollouts(config, learner, 0).play(0, 40, 2)
    real = int(batch.deals.is_choice.sum())
    assert sizes == {32, 64} and real < len(batch.at) and len(batch.at) % 128 == 0

    rows = {name: part[:real] for name, part in batch._asdict().items() if torch.is_tensor(part)}
    bare = batch._replace(positions=ViewPositions(batch.positions.views[:real], learner.device), **rows)
    with_padding, without = (
        losses(predict(learner.policy, learner.critic, one, config.ppo), one, config.ppo, 0.01, False)
        for one in (batch, bare)
    )
    torch.testing.assert_close(with_padding, without)


@pytest.mark.parametrize(
    ("hardware", "width", "expected"),
    [("avx2", 384, False), ("avx512_bf16", 96, False), ("avx512_bf16", 192, True), ("amx_bf16", 96, True)],
)
def test_auto_takes_bfloat16_only_where_it_pays(monkeypatch, hardware, width, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {hardware: True}, raising=False)
    assert Learner(tiny_config(f"network.width={width}"), torch.device("cpu")).bfloat16 is expected
