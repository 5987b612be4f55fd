import numpy as np
import pytest
from playing import tables_after

import whist_env
from whist_env import Deal
from whist_env.cards import DECK, NO_TRUMP

DEALS = 400_000


@pytest.fixture(scope="module")
def dealt():
    """Hands counted from the dealer, and the records that they come from."""
    records = whist_env.Tables(DEALS, seed=11).records
    return np.take_along_axis(records["hands"], (records["dealer"][:, None] + np.arange(4)) % 4, 1), records


def assert_frequencies(outcomes, expected):
    expected = np.array(expected)
    error = np.sqrt(expected * (1 - expected) / len(outcomes))
    assert (abs(np.bincount(outcomes) / len(outcomes) - expected) < 4.5 * error).all()


def test_every_card_is_dealt_once_and_the_dealer_holds_the_turn_up(dealt):
    hands, records = dealt
    assert (np.bitwise_count(hands) == 13).all()
    assert (hands.sum(axis=1) == DECK).all()
    assert (hands[:, 0] >> records["turn_up"] & 1).all()
    assert (records["trump"] == records["turn_up"] // 13).all()
    assert (records["turn"] == (records["dealer"] + 1) % 4).all()


def test_the_dealers_side_holds_honours_with_the_exact_odds(dealt):
    hands, records = dealt
    honours = np.bitwise_count((hands[:, 0] | hands[:, 2]) >> 13 * records["trump"].astype(int) + 9 & 0b1111)
    assert_frequencies(honours, [69 / 1666, 26 / 119, 325 / 833, 234 / 833, 115 / 1666])


def test_the_dealer_has_more_trumps(dealt):
    hands, records = dealt
    trumps = np.bitwise_count(hands >> 13 * records["trump"].astype(int)[:, None] & 0x1FFF)
    assert trumps.mean(axis=0) == pytest.approx([3.824, 3.059, 3.059, 3.059], abs=0.01)


def test_dealer_turn_up_and_each_cards_holder_are_uniform(dealt):
    _, records = dealt
    assert_frequencies(records["dealer"], [1 / 4] * 4)
    assert_frequencies(records["turn_up"], [1 / 52] * 52)
    for card in range(52):
        assert_frequencies((records["hands"] >> card & 1).argmax(axis=1), [1 / 4] * 4)


def test_a_tables_deals_do_not_depend_on_the_batch_or_the_play():
    few, many = tables_after(52 * 3, n=2, seed=5), whist_env.Tables(300, seed=5)
    for _ in range(3):
        many.reset()
    assert [few.deal(row) for row in range(2)] == [many.deal(row) for row in range(2)]
    assert len({many.deal(row).hands for row in range(300)}) == 300


def test_seeds_differ_and_may_be_huge():
    assert len({whist_env.Tables(1, seed=seed).deal(0) for seed in (0, 1, 2**64, 2**200, None, None)}) == 6


def test_a_rotation_advances_across_unseeded_resets_and_restarts_with_a_seed():
    env, trumps = whist_env.env(trump=["H", "D", "NT"]), []
    for seed in (None, None, None, None, None, 7):
        env.reset(seed=seed)
        trumps.append(env.tables.deal(0).trump)
        assert env.tables.deal(0).turn_up is None
    assert trumps == [2, 1, NO_TRUMP, 2, 1, 2]


def test_the_deal_passes_clockwise_and_the_rotation_advances_within_an_episode():
    options = {"episode": "game", "points_to_win": 100, "trump": ["S", "C"]}
    first, second = (tables_after(plies, **options).records for plies in (0, 52))
    assert (second["dealer"] == (first["dealer"] + 1) % 4).all()
    assert (first["trump"] == 3).all() and (second["trump"] == 0).all()


def test_what_a_set_deal_leaves_open_is_filled_in():
    full, tables = whist_env.Tables(1, seed=9).deal(0), whist_env.Tables(3, seed=0)
    tables.reset(deals=[Deal(full.hands, turn_up=full.turn_up), Deal(full.hands, dealer=2), {"trump": "NT"}])
    assert tables.deal(0) == full
    assert tables.deal(1).dealer == 2 and full.hands[2] >> tables.deal(1).turn_up & 1
    assert (tables.deal(2).trump, tables.deal(2).turn_up) == (NO_TRUMP, None)


def test_a_deal_survives_its_text_form():
    tables = whist_env.Tables(50, seed=2)
    for row in range(50):
        assert Deal.from_options(tables.deal(row).options()) == tables.deal(row)
