"""The sampler, against enumeration of small endings."""

from collections import Counter
from itertools import combinations
from math import factorial

import numpy as np
import pytest

from whist_env import Tables, load_agent
from whist_env.agents.sampling import holding_probabilities, sample_deals
from whist_env.agents.sampling.numbering import count_deals, numbered_deals
from whist_env.cards import bitboard, cards_in
from whist_env.errors import InvalidInputError
from whist_env.view import SeatView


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
    sizes = [13 - sum(play.seat == seat for play in seen.history) for seat in (1, 2)]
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
        deals = np.full(count_deals(view[None]), view)
        numbered_deals(deals, np.arange(len(deals)))
        assert sorted(hidden_hands(deals)) == sorted(expected)
        held = np.array(expected)[:, :, None] >> np.arange(52) & 1
        np.testing.assert_allclose(chances, held.mean(axis=0), atol=1e-6)


def test_draws_are_uniform():
    view = max(tables_after(40).views(), key=lambda view: count_deals(view[None]))
    expected = enumerate_deals(view)
    counts = Counter(hidden_hands(sample_deals(view, 100 * len(expected), np.random.default_rng(0))))
    assert set(counts) == set(expected)
    chi_square, freedom = sum((count - 100) ** 2 / 100 for count in counts.values()), len(expected) - 1
    assert abs(chi_square - freedom) < 4 * (2 * freedom) ** 0.5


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
