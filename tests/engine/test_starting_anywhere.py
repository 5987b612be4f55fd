"""The reset options `plays`, hands given as `-`, and misspelt options."""

import numpy as np
import pytest

from whist_env import Deal, Tables, parse_card
from whist_env.errors import InvalidDealError

DEAL = "N:.AQJ3.AKQ32.AKQT AT98.K98.T98.987 QJ32.T72.J76.J65 K7654.654.54.432"
START = {"deal": DEAL, "dealer": "E", "turn_up": "HK"}
PLAYS = ["S2", "S4", "H3", "S8", "CA"]
HAND = "AKQJ.T98.765.432"


def started(options, n=1, seed=0, **rules):
    tables = Tables(n, **rules)
    tables.reset(seed, options)
    return tables


@pytest.mark.parametrize("plays", [PLAYS, "s2, s4 h3 S8 CA", np.array([parse_card(card) for card in PLAYS])])
def test_plays_give_the_position_that_stepping_does(plays):
    stepped = started(START)
    for card in PLAYS:
        stepped.step([parse_card(card)])
    assert (started(START | {"plays": plays}).records == stepped.records).all()


def test_plays_can_continue_the_deal_of_a_seed():
    source = Tables(2, seed=5)
    for _ in range(51):
        source.step(source.observe()["action_mask"].argmax(1))
    tables = started([{"plays": source.plays(row)} for row in range(2)], n=2, seed=5)
    assert (tables.state() == source.state()).all()


@pytest.mark.parametrize(
    ("plays", "words"),
    [
        (["S2", "SA"], "table 1: card 2 of plays is illegal: West does not hold SA"),
        (["S2", "H4"], "West holds spades and must follow suit, so cannot play H4"),
        (["S2", "4S"], "'4S' is not a card"),
        ([52], "0 to 51, not 52"),
        ([1.0], "not float"),
        (7, "list of cards"),
        ({"S2", "S4"}, "list of cards"),
        (range(52), "leaves none"),
    ],
)
def test_bad_plays_are_refused_and_change_nothing(plays, words):
    tables = Tables(2, seed=0)
    before = tables.records.copy()
    with pytest.raises(InvalidDealError, match=words):
        tables.reset(1, [START, START | {"plays": plays}])
    assert (tables.records == before).all()


def test_open_hands_are_dealt_evenly_around_the_given_one():
    options = {"deal": f"E:{HAND} - - -", "dealer": "S", "turn_up": "HA"}
    hands = started(options, n=20_000).hands("N")
    assert (hands.sum(2) == 13).all() and (hands.sum(1) == 1).all()
    share = hands.mean(0)
    given, turn_up = share[1] == 1, np.arange(52) == parse_card("HA")
    assert given.sum() == 13 and share[2, turn_up] == 1
    expected = np.array([13, 0, 12, 13])[:, None] / 38
    assert np.abs(share[:, ~given & ~turn_up] - expected).max() < 0.015  # 4.5 standard errors
    assert (started(options, n=3).hands("N") == hands[:3]).all()
    assert (started(options, n=3, seed=1).hands("N") != hands[:3]).any()


@pytest.mark.parametrize("text", [f"S:- - {HAND} -", "North: SAKQJ.H1098.D765.C432, -, -, -"])
def test_open_hands_as_people_write_them(text):
    assert Deal.from_options({"deal": text}).options()["deal"] == f"N:{HAND} - - -"


def test_one_open_hand_is_the_rest_and_four_are_the_seeds():
    three = DEAL.rpartition(" ")[0]
    assert Deal.from_options({"deal": f"{three} -"}) == Deal.from_options({"deal": DEAL})
    assert started({"deal": "N:- - - -"}).deal(0) == Tables(1, seed=0).deal(0)


def test_options_turn_back_into_the_same_deal():
    deal = Deal.from_options({"deal": "N:AK..Q. - - -", "dealer": "W", "plays": ["SA"]}, ranks=3)
    assert deal.ranks == 3 and Deal.from_options(deal.options(), ranks=3) == deal


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"deal": "N:AKQJ.T98.765.43 - - -"}, "North holds 12 cards"),
        ({"deal": "N:... - - -"}, "North holds 0 cards"),
        ({"deal": f"N:{HAND} {HAND} - -"}, "dealt twice"),
        ({"deal": "N:AK..Q. - - -"}, "North holds 3 cards, not 13"),
        ({"deal": f"N:{HAND} - - -", "turn_up": "HA"}, "turn_up needs"),
        ({"deal": f"N:{HAND} - - -", "dealer": "E", "turn_up": "SA"}, "East, does not hold"),
        ({"deal": f"N:{HAND} - - -", "dealer": "N", "turn_up": "HA"}, "North, does not hold"),
        ({"trumps": "H"}, "unknown reset option 'trumps'. Did you mean 'trump'"),
        ({"turnup": "HK"}, "'turn_up'"),
        ({"DEALER": "N"}, "'dealer'"),
        ({"play": []}, "'plays'"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InvalidDealError, match=words):
        started(options)


def test_a_turn_up_must_be_in_the_pack():
    with pytest.raises(InvalidDealError, match="H2 is not in the pack"):
        started({"dealer": "N", "turn_up": "H2"}, ranks=3)


def test_the_keys_of_other_libraries_are_ignored():
    assert Deal.from_options({"options": 1, "reset_mask": None, "seed": 0, 3: 4}) == Deal()
