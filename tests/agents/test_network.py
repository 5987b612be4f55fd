import numpy as np
import pytest
from playing import tables_after
from threadpoolctl import threadpool_info, threadpool_limits

import whist_env
from whist_env import Deal, load_agent
from whist_env.agents.network import network_agent
from whist_env.agents.sampling import holding_probabilities
from whist_env.arrays import suits
from whist_env.cards import bitboard, cards_in
from whist_env.errors import AgentError, InvalidInputError
from whist_env.evaluation import play_match
from whist_env.networks import load_network


def self_play(agent, plies, n, **options):
    tables = whist_env.Tables(n, seed=8, **options)
    for _ in range(plies):
        tables.step(agent.choose(tables.views()))
    return tables


def true_holders(tables):
    hands = np.take_along_axis(tables.records["hands"], (tables.turn[:, None] + [1, 2, 3]) % 4, 1)
    return (hands[:, :, None] >> np.arange(52) & 1).astype(bool)


def test_renaming_the_suits_renames_the_probabilities():
    def renamed(card):
        return (card + 13) % 52

    tables, other = tables_after(18, n=1), whist_env.Tables(1, illegal_move="raise")
    deal, agent = tables.deal(0), load_agent("champion")
    other.reset(
        deals=Deal(
            tuple(bitboard(map(renamed, cards_in(h))) for h in deal.hands), turn_up=renamed(deal.turn_up)
        )
    )
    for card in tables.plays(0):
        other.step([renamed(card)])
    expected = np.roll(agent.probabilities(tables.views()), 13, axis=1)
    assert agent.probabilities(other.views()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["random", "heuristic", "club", "search:club,budget=300,start=13"])
def test_probabilities_take_one_observation_or_a_batch(name):
    tables, agent = tables_after(9, n=3), load_agent(name)
    seen = tables.observe()
    chances = agent.probabilities(seen)
    assert chances.sum(axis=1) == pytest.approx([1, 1, 1]) and not chances[seen["action_mask"] == 0].any()
    assert agent.probabilities(tables.views()) == pytest.approx(chances)
    assert agent.probabilities(seen["observation"][1]) == pytest.approx(chances[1], abs=1e-5)


def test_beliefs_take_the_observation_of_any_seat():
    tables, agent = tables_after(9, n=3), load_agent("club")
    seen = tables.observe(tables.turn ^ 1)
    assert agent.beliefs(seen).sum(axis=(1, 2)) == pytest.approx(
        [len(view.unseen) for view in whist_env.decode_batch(seen)], abs=1e-3
    )
    assert agent.beliefs({key: rows[0] for key, rows in seen.items()}).shape == (3, 52)


def test_an_agent_answers_for_a_batch_in_which_some_tables_have_finished():
    tables, agent = whist_env.Tables(8, seed=0, autoreset=False, episode="game"), load_agent("heuristic")
    steps = 0
    while not tables.done.all():
        steps += tables.done.any()
        tables.step(agent.act(tables.observe()))
    assert steps and not tables.illegal_moves.any()


@pytest.mark.parametrize(("bias", "plays"), [(-1e9, True), (1e30, True), (np.inf, False), (np.nan, False)])
def test_no_network_gives_an_illegal_card(bias, plays):
    agent, seen = network_agent(load_network("novice")), tables_after(5).observe()
    agent.module().card_head.bias.fill_(bias)
    if plays:
        assert seen["action_mask"][np.arange(16), agent.act(seen)].all()
    else:
        with pytest.raises(AgentError, match="diverged"):
            agent.act(seen)


def test_probabilities_cover_the_legal_cards_and_temperature_1_draws_from_them():
    tables, agent = tables_after(0, n=1), load_agent("novice", temperature=1)
    (chances,) = agent.probabilities(tables.views())
    assert chances.sum() == pytest.approx(1) and not chances[tables.observe()["action_mask"][0] == 0].any()
    drawn = np.bincount(agent.choose(tables.views().repeat(4000)), minlength=52) / 4000
    assert drawn == pytest.approx(chances, abs=0.04)


def test_beliefs_respect_the_rules_and_beat_a_uniform_guess():
    agent = load_agent("champion")
    tables = self_play(agent, 25, 300)
    beliefs, uniform, truth = (
        agent.beliefs(tables.views()),
        holding_probabilities(tables.views()),
        true_holders(tables),
    )
    assert beliefs.sum(axis=1) == pytest.approx(truth.sum(axis=1), abs=1e-4)
    assert np.abs(beliefs.sum(axis=2) - truth.sum(axis=2)).mean() < 0.01
    assert beliefs[uniform == 0].sum() < 0.001 * beliefs.sum()
    assert np.log(beliefs[truth]).mean() > np.log(uniform[truth]).mean() + 0.02


@pytest.mark.parametrize("name", ["champion,aim=game", "club"])
def test_numpy_and_torch_are_one_player_with_the_same_beliefs(name):
    views = tables_after(127, n=600, episode="rubber").views()  # more than one batch
    in_numpy, in_torch = load_agent(name), network_agent(load_network(name))
    assert in_numpy.probabilities(views) == pytest.approx(in_torch.probabilities(views), abs=1e-4)
    assert np.abs(in_numpy.beliefs(views) - in_torch.beliefs(views)).max() < 1e-4
    assert in_numpy.beliefs(views[:0]).shape == (0, 3, 52) and not hasattr(in_numpy, "initial_memory")


def test_the_critic_foresees_the_tricks_at_every_point_of_a_deal():
    agent, tables, positions = load_agent("champion"), whist_env.Tables(200, seed=1, autoreset=False), []
    for _ in range(52):
        positions.append(tables.records.copy())
        tables.step(agent.choose(tables.views()))
    expected = agent.expected_tricks(np.concatenate([*positions, tables.records])).reshape(53, 200)
    errors = expected - tables.tricks[:, 0]
    assert expected.dtype == np.float32 and not errors[-1].any()
    assert np.abs(errors.mean(axis=1)).max() < 0.2 and errors.std(axis=1).max() < 1
    with pytest.raises(AgentError, match="club has none"):
        load_agent("club").expected_tricks(tables.records)


def test_a_large_batch_runs_on_one_blas_thread_and_leaves_the_callers_limit_alone(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    def policy(*inputs, run=suits.policy):
        during.append(threads())
        return run(*inputs)

    agent, during = load_agent("club"), []
    monkeypatch.setattr(suits, "policy", policy)
    with threadpool_limits(2, "blas"):
        before = threads()
        agent.probabilities(tables_after(0, n=64).views())
        assert during == [{1} if before else set()] and threads() == before


def test_the_shipped_networks_rise_in_strength():
    for stronger, weaker in (("novice", "random"), ("club", "novice"), ("champion", "club")):
        assert play_match(load_agent(stronger), load_agent(weaker), deals=1000).edge_ci95[0] > 0


def test_search_improves_a_weak_network_late_in_the_deal():
    network, search = load_agent("novice"), load_agent("search:novice", budget=600, seed=0)

    def north_south_tricks(agent):
        tables = self_play(network, 32, 120, autoreset=False)
        for _ in range(20):
            cards, ours = network.choose(tables.views()), tables.turn % 2 == 0
            cards[ours] = agent.choose(tables.views(rows=ours))
            tables.step(cards)
        return tables.tricks[:, 0].sum()

    assert north_south_tricks(search) > north_south_tricks(network)


@pytest.mark.parametrize(("plies", "start", "searches"), [(11, 4, False), (12, 4, True), (0, 1, True)])
def test_search_leaves_the_tricks_before_its_start_to_the_network(plies, start, searches):
    views = tables_after(plies, n=8).views()
    searched = load_agent(f"search:club,budget=300,start={start}", seed=0).probabilities(views)
    assert np.allclose(searched.sum(axis=1), 1)
    assert np.array_equal(searched, load_agent("club").probabilities(views)) != searches


@pytest.mark.parametrize("setting", ["start=0", "start=14", "budget=5", "trust=3", "weight=-1"])
def test_search_names_a_setting_that_is_out_of_range(setting):
    with pytest.raises(InvalidInputError, match=setting.split("=")[0]):
        load_agent(f"search:club,{setting}")


def test_search_repeats_under_a_seed():
    seen = tables_after(20, n=6).observe()
    first, second = (load_agent("search:club", seed=4, budget=500).act(seen) for _ in range(2))
    assert (first == second).all()
