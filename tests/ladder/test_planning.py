"""Sampled worlds, against enumeration of small endings, and their play-outs."""

from collections import Counter
from itertools import combinations
from math import factorial

import numpy as np
import pytest

from whist_env import Referee, SeatView, Tables, load_agent
from whist_env.agents.sampling import count_deals, holding_probabilities, numbered_deals, sample_deals
from whist_env.cards import bitboard, cards_in
from whist_env.errors import AgentError, InvalidInputError
from whist_env.planning import card_values, expected_tricks, play_out, sample_worlds


def tables_after(plies, n=40, seed=0, **rules):
    tables, agent = Tables(n, seed, **rules), load_agent("random", seed)
    for _ in range(plies):
        tables.step(agent.choose(tables.views()))
    return tables


def fits(seen, hands):
    """Whether hands for seats 1, 2 and 3 agree with the history. It does not read the engine's voids."""
    for start in range(0, len(seen.history), 4):
        trick = seen.history[start : start + 4]
        led = trick[0].card // 13
        for seat, card in trick:
            if seat and card // 13 != led and any(held // 13 == led for held in hands[seat - 1]):
                return False
    return seen.turn_up not in seen.unseen or seen.turn_up in hands[seen.dealer - 1]


def enumerate_deals(view):
    seen = SeatView.from_record(view)
    sizes = [int(view["ranks"]) - sum(play.seat == seat for play in seen.history) for seat in (1, 2)]
    deals = []
    for first in combinations(seen.unseen, sizes[0]):
        rest = set(seen.unseen) - set(first)
        for second in combinations(rest, sizes[1]):
            hands = first, second, rest - set(second)
            if fits(seen, hands):
                deals.append(tuple(map(bitboard, hands)))
    return deals


def hidden_hands(deals):
    return list(map(tuple, deals["hands"][:, 1:].tolist()))


@pytest.mark.parametrize("plies", [40, 41, 42, 43, 44, 47, 51])
def test_numbers_match_the_enumerated_deals_one_to_one(plies):
    views = tables_after(plies, 20).views()
    for view, chances in zip(views, holding_probabilities(views), strict=True):
        expected = enumerate_deals(view)
        deals = numbered_deals(view[None], np.arange(count_deals(view[None])[0])[None])
        assert sorted(hidden_hands(deals)) == sorted(expected)
        held = np.array(expected)[:, :, None] >> np.arange(52) & 1
        np.testing.assert_allclose(chances, held.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(("plies", "rules"), [(40, {}), (0, {"ranks": 3}), (6, {"ranks": 4, "trump": "NT"})])
def test_the_worlds_of_each_observation_are_uniform(plies, rules):
    tables = tables_after(plies, 3, **rules)
    size = 50_000
    worlds = sample_worlds(tables.observe(), size, seed=0).records.reshape(3, size)
    for view, own in zip(tables.views(), worlds, strict=True):
        expected, counts = enumerate_deals(view), Counter(hidden_hands(own))
        assert set(counts) == set(expected)
        mean, freedom = size / len(expected), len(expected) - 1
        chi_square = sum((count - mean) ** 2 / mean for count in counts.values())
        assert abs(chi_square - freedom) <= 4 * (2 * freedom) ** 0.5


def test_the_opening_lead_counts_every_deal():
    assert count_deals(Tables(1, 0, trump="NT").views()) == factorial(39) // factorial(13) ** 3
    assert count_deals(Tables(1, 0).views()) == factorial(38) // factorial(13) ** 2 // factorial(12)


@pytest.mark.parametrize("plies", [0, 9, 22, 35])
@pytest.mark.parametrize("seat", [None, 2])
def test_draws_fit_the_view_on_and_off_turn(plies, seat):
    for view in tables_after(plies, 10).views(seat):
        seen = SeatView.from_record(view)
        for deal in sample_deals(view, 5, np.random.default_rng(1)):
            hands = [cards_in(hand) for hand in deal["hands"][1:].tolist()]
            assert fits(seen, hands)
            assert sorted(sum(hands, ())) == list(seen.unseen)
            assert [hand.bit_count() for hand in (deal["hands"] | deal["played"]).tolist()] == [13] * 4
            assert SeatView.from_record(deal).history == seen.history


def test_a_position_that_rejection_would_never_finish():
    """Only one deal fits: each hidden seat has shown out of two suits."""
    tables = Tables(1, 0, trump="NT")
    suit = "AKQJT98765432"
    tables.reset(deals={"deal": f"N:{suit}... .{suit}.. ..{suit}. ...{suit}", "dealer": "W"})
    view = tables.views()[0]
    view["voids"] = 0, 0b0011, 0b0101, 0b0110
    deals = sample_deals(view, 3, np.random.default_rng(0))
    assert deals["hands"].tolist() == tables.records["hands"].tolist() * 3


def test_an_impossible_view_is_refused():
    views = Tables(2, 0).views()
    views["voids"][1] = 0, 15, 0, 0
    with pytest.raises(InvalidInputError, match="no deal fits"):
        sample_deals(views[1], 1, np.random.default_rng(0))
    with pytest.raises(InvalidInputError, match="view 1"):
        holding_probabilities(views)


@pytest.mark.parametrize("agent", [None, "champion", "heuristic"])
@pytest.mark.parametrize("seat", [None, 1])
def test_north_sees_in_each_world_just_what_was_observed(agent, seat):
    seen = tables_after(70, 3, episode="game", honours=True, points_to_win=9).observe(seat)
    worlds = sample_worlds(seen, 4, seed=0, agent=agent)
    assert (worlds.observe(0)["observation"] == seen["observation"].repeat(4, axis=0)).all()
    assert (worlds.records == sample_worlds(seen, 4, seed=0, agent=agent).records).all()
    assert hidden_hands(worlds.records) != hidden_hands(sample_worlds(seen, 4, seed=1, agent=agent).records)


def test_worlds_follow_beliefs_but_never_break_a_void():
    class ThinksPartnerHasSpades:
        def act(self, observation):
            raise NotImplementedError

        def beliefs(self, observation):
            beliefs = np.ones((len(observation["action_mask"]), 3, 52))
            beliefs[:, 1, 39:] = 50
            return beliefs

    seen = tables_after(22, 12).observe()
    uniform, likely = (sample_worlds(seen, 20, agent=agent) for agent in (None, ThinksPartnerHasSpades()))
    assert likely.hands(0)[:, 2, 39:].sum() > 1.5 * uniform.hands(0)[:, 2, 39:].sum()
    for world in likely.records:
        assert fits(SeatView.from_record(world), [cards_in(hand) for hand in world["hands"][1:].tolist()])


def test_observations_that_cannot_be_sampled_are_refused():
    with pytest.raises(InvalidInputError, match="last_trick"):
        sample_worlds(tables_after(20, 2, recall="last_trick").observe(), 4)
    mixed = np.concatenate([Tables(1, 0, ranks=ranks).observe()["observation"] for ranks in (13, 5)])
    with pytest.raises(InvalidInputError, match="same ranks"):
        sample_worlds(mixed, 4)
    with pytest.raises(InvalidInputError, match="worlds"):
        sample_worlds(mixed[0], 0)


@pytest.mark.parametrize("rules", [{"autoreset": False}, {}, {"episode": "rubber", "points_to_win": 1}])
@pytest.mark.parametrize("agent", ["heuristic", "recurrent-v1"])
def test_a_play_out_ends_each_deal_as_stepping_would(agent, rules):
    tables, stepped = Tables(4, 0, **rules), Tables(4, 0, **(rules | {"autoreset": False, "episode": "deal"}))
    for each in (tables, stepped):  # so that the tables end at different times
        for _ in range(7):
            each.step(each.observe(rows=[1])["action_mask"].argmax(axis=1), rows=[1])
    Referee(stepped, agent).advance()
    assert play_out(tables, agent).tolist() == stepped.tricks.tolist()
    assert all(len(tables.plays(row)) in (0, 52) for row in range(4))


def test_a_random_play_out_gives_every_legal_card_the_same_chance():
    copies = Tables(1, 0).copy([0] * 2600)
    play_out(copies, "random")
    leads = Counter(copies.records["plays"][:, 0].tolist())
    assert len(leads) == 13 and sum((count - 200) ** 2 / 200 for count in leads.values()) < 35


def test_copies_of_one_world_are_played_out_independently():
    world = sample_worlds(Tables(1, 0).observe(), 1)
    tricks = play_out(world.copy([0] * 64), "random", seed=0)
    assert len(np.unique(tricks[:, 0])) > 2 and (tricks.sum(axis=1) == 13).all()
    assert (tricks == play_out(world.copy([0] * 64), "random", seed=0)).all()
    assert world.plays(0) == ()
    with pytest.raises(InvalidInputError, match="every seat"):
        play_out(world, [None, "random", "random", "random"])


def test_card_values_are_the_means_over_every_world_that_fits():
    tables = tables_after(5, 4, ranks=3)
    seen = tables.observe()
    values = card_values(seen, "heuristic", worlds=4000)
    assert values.dtype == np.float32 and (np.isnan(values) == (seen["action_mask"] == 0)).all()
    for view, found in zip(tables.views(), values, strict=True):
        every = numbered_deals(view[None], np.arange(count_deals(view[None])[0])[None])
        for card in np.flatnonzero(~np.isnan(found)):
            worlds = tables.at(every)
            worlds.step(np.full(len(worlds), card))
            assert found[card] == pytest.approx(play_out(worlds, "heuristic")[:, 0].mean(), abs=0.06)


def test_card_values_take_one_observation_and_seats_that_are_not_on_play():
    tables = tables_after(3, 1)
    assert card_values(tables.observe()["observation"][0], "random", worlds=2).shape == (52,)
    assert np.isnan(card_values(tables.observe((tables.turn + 1) % 4), "random", worlds=2)).all()


def test_the_critic_foretells_the_champions_play_out():
    worlds = sample_worlds(tables_after(9, 16).observe(), 4)
    foretold, played = expected_tricks(worlds), play_out(worlds.copy(), "champion")[:, 0]
    assert np.abs(foretold - played).mean() < 0.6 * np.abs(played.mean() - played).mean()
    with pytest.raises(AgentError, match="no critic"):
        expected_tricks(worlds, "heuristic")
