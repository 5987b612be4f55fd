"""Packs of only the top ranks."""

import numpy as np
import pytest
from playing import tables_after
from scipy.stats import chisquare

import whist_env
from whist_env import Board, Deal, Rules, Tables, parse_card, read_pbn
from whist_env.agents.sampling import holding_probabilities, sample_deals
from whist_env.cards import cards_in, pack_cards
from whist_env.engine.tables import positions
from whist_env.errors import AgentError, InvalidDealError, InvalidInputError
from whist_env.pbn import pbn_text
from whist_env.render.picture import table_picture
from whist_env.render.scene import table_text

TWO_RANKS = "N:AK... .AK.. ..AK. ...AK"


@pytest.mark.parametrize("ranks", range(2, 14))
def test_only_the_top_ranks_are_dealt_and_tricks_over_half_score(ranks):
    tables = tables_after(4 * ranks, n=50, ranks=ranks, autoreset=False)
    assert tables.done.all() and (tables.tricks.sum(axis=1) == ranks).all()
    assert (tables.score == np.maximum(tables.tricks - ranks // 2, 0)).all()
    assert sorted(tables.plays(0)) == [card for card in range(52) if card % 13 >= 13 - ranks]
    again = positions(tables.deal(0), tables.plays(0))
    assert (again.observe(0)["observation"][-1] == tables.observe(0)["observation"][0]).all()


def test_every_deal_and_turn_up_is_as_likely():
    records = Tables(400_000, 1, ranks=2).records
    starts = np.column_stack([records["hands"], records["turn_up"]])
    counts = np.unique(starts, axis=0, return_counts=True)[1]
    assert len(counts) == 2520 * 8 and chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("reward", ["tricks", "points", "win"])
def test_a_tied_deal_pays_nothing(reward):
    tables = Tables(1, 0, autoreset=False, ranks=2, reward=reward)
    tables.reset(deals={"deal": "N:K.K.. .A.A. A..K. ...AK", "dealer": "E", "trump": "NT"})
    paid = [
        tables.step([parse_card(card)])[0][0, 0] for card in ["SA", "CK", "SK", "HA", "DK", "CA", "HK", "DA"]
    ]
    assert sum(paid) == 0 and tables.done[0] and tables.tricks[0].tolist() == [1, 1]


@pytest.mark.parametrize("ranks", [1, 14, 2.0, "3", True, None])
def test_other_sizes_are_refused(ranks):
    with pytest.raises(InvalidInputError, match="ranks must be a whole number from 2 to 13"):
        Rules(ranks=ranks)


def test_honours_need_four_ranks():
    with pytest.raises(InvalidInputError, match="need ranks=4 or more, not 3"):
        Rules(ranks=3, honours=True)
    tables = tables_after(16, n=200, ranks=4, honours=True, trump="S", autoreset=False)
    held = np.bitwise_count((tables.records["played"][:, 0] | tables.records["played"][:, 2]) >> 39)
    assert (tables.score[:, 0] == np.maximum(tables.tricks[:, 0] - 2, 0) + 2 * (held - 2.0).clip(0)).all()


@pytest.mark.parametrize("text", [TWO_RANKS, "north ♠ak, east ♥ A K, south ♦AK", "W: CAK / SAK / HAK / DAK"])
def test_a_small_deal_may_be_typed(text):
    tables = Tables(1, 0, ranks=2)
    tables.reset(deals={"deal": text})
    assert tables.deal(0).options()["deal"] == TWO_RANKS and tables.deal(0).ranks == 2


@pytest.mark.parametrize(
    ("ranks", "deal", "reason"),
    [
        (13, {"deal": TWO_RANKS}, "a deal for ranks=2, not ranks=13"),
        (3, Deal.from_options({"deal": TWO_RANKS}, 2), "a deal for ranks=2, not ranks=3"),
        (2, Tables(1, 0).deal(0).options(), "a deal for ranks=13, not ranks=2"),
        (2, {"deal": "N:AQ... .AK.. ..AK. ...AK"}, "SK missing; SQ not in the pack"),
    ],
)
def test_a_deal_of_another_pack_is_refused(ranks, deal, reason):
    with pytest.raises(InvalidDealError, match=reason):
        Tables(1, 0, ranks=ranks).reset(deals=deal)


def test_an_observation_with_a_card_from_outside_its_pack_is_refused():
    values = Tables(1, 0, ranks=3).observe()["observation"][0]
    values[[values.argmax(), 0]] = 0, 1
    with pytest.raises(InvalidInputError, match="not a Whist position"):
        whist_env.decode(values)


def test_hidden_hands_are_drawn_from_the_pack():
    views = tables_after(5, n=4, ranks=4).views()
    assert holding_probabilities(views).sum((1, 2)) == pytest.approx(8)
    for deal in sample_deals(views[0], 10, np.random.default_rng(0)):
        assert cards_in(int((deal["hands"] | deal["played"]).sum())) == cards_in(pack_cards(4))


def test_a_finished_table_is_drawn_with_no_seat_on_play():
    table = tables_after(8, n=1, ranks=2, autoreset=False).records[0]
    assert ">" not in table_text(table) and "Trick 3" not in table_text(table)
    assert table_picture(table).shape == (608, 800, 3)


@pytest.mark.parametrize("ranks", [2, 3, 6])
@pytest.mark.parametrize("episode", ["deal", "game"])
def test_matches_measure_the_edge_from_half_of_the_tricks(ranks, episode):
    assert whist_env.play_match("heuristic", "heuristic", 50, ranks=ranks, episode=episode).edge == 0
    result = whist_env.play_match("heuristic", "random", 1000, ranks=ranks, episode=episode)
    assert 0 < result.edge_ci95[0] < ranks / 5 and result.to_dict()["rules"]["ranks"] == ranks


@pytest.mark.parametrize("name", ["pimc:2", "oracle"])
def test_the_solver_says_that_it_needs_the_full_pack(name):
    pytest.importorskip("endplay")
    with pytest.raises(AgentError, match=f"{name} needs the full pack, and cannot play ranks=3"):
        whist_env.play_match("random", name, 1, ranks=3)
    agent, tables = whist_env.load_agent(name), Tables(1, 0, ranks=3)
    with pytest.raises(InvalidDealError, match="need the full pack, not ranks=3"):
        agent.act_open(tables.state()) if name == "oracle" else agent.act(tables.observe())


def test_pbn_says_that_it_needs_the_full_pack(tmp_path):
    with pytest.raises(InvalidDealError, match="full pack, not of ranks=3"):
        Board(Tables(1, 0, ranks=3).deal(0))
    with pytest.raises(InvalidDealError, match="full pack, not of ranks=3"):
        whist_env.play_match("random", "random", 1, ranks=3, keep_boards=True)
    text = pbn_text([Board(Tables(1, 0).deal(0), rules=Rules())]).replace("episode=deal", "ranks=3")
    (tmp_path / "a.pbn").write_text(text)
    with pytest.raises(whist_env.WhistError, match="full pack, not of ranks=3"):
        read_pbn(tmp_path / "a.pbn", strict=True)
