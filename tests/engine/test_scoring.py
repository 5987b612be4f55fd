from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from playing import random_cards, scripted_deal

import whist_env
from whist_env import parse_card

script = cache(scripted_deal)


def play(tricks, honours_held, score=(0, 0), before=None, **options):
    """The table after a scripted deal, and North's total reward."""
    deal, cards = script(tricks, honours_held)
    tables = whist_env.Tables(1, seed=0, autoreset=False, illegal_move="raise", **options)
    tables.reset(deals=replace(deal, score=score))
    for field, value in (before or {}).items():
        tables.records[field] = value
    return tables, sum(tables.step([card])[0][0, 0] for card in cards)


def test_the_worked_example():
    env = whist_env.env(illegal_move="raise")
    deal = "N:.AQJ3.AKQ32.AKQT AT98.K98.T98.987 QJ32.T72.J76.J65 K7654.654.54.432"
    env.reset(options={"deal": deal, "dealer": "E", "turn_up": "HK"})
    for seat, card in ((2, "SQ"), (3, "S7"), (0, "H3"), (1, "SA")):
        assert env.agent_selection == f"player_{seat}"
        env.step(parse_card(card))
    assert env.rewards == {"player_0": 1, "player_1": -1, "player_2": 1, "player_3": -1}
    assert env.agent_selection == "player_0"
    rest = (
        "CT C7 C5 C3  D3 D9 D6 D4  C9 C6 C4 CK  DA D8 DJ D5  HQ H9 H7 H6  HJ HK H2 H5  "
        "ST S3 SK DK  S5 CA S9 S2  H8 HT H4 HA  DQ DT D7 S6  D2 C8 CJ C2  CQ S8 SJ S4"
    )
    for card in rest.split():
        env.step(parse_card(card))
    assert env.infos["player_0"]["tricks"].tolist() == [9, 4]
    assert env.infos["player_0"]["score"].tolist() == [3, 0]


@pytest.mark.parametrize(
    ("tricks", "honours", "before", "after", "value"),
    [
        (4, 3, (3, 0), [5, 3], 1),
        (8, 0, (3, 0), [5, 0], 3),
        (8, 4, (3, 2), [5, 2], 2),  # tricks end the game, so even the winners' honours do not score
    ],
)
def test_games_won_with_honours(tricks, honours, before, after, value):
    tables, reward = play(tricks, honours, before, episode="game", honours=True, reward="points")
    assert tables.done[0] and tables.games.tolist() == [[1, 0]]
    assert tables.score.tolist() == [after]
    assert tables.records["game_values"].tolist() == [[value, 0]]
    assert reward == (after[0] - before[0]) - (after[1] - before[1])


@pytest.mark.parametrize(
    ("tricks", "honours", "before", "options", "after"),
    [
        (9, 4, (0, 0), {}, [3, 0]),
        (7, 2, (0, 0), {"honours": True}, [1, 0]),
        (7, 3, (0, 0), {"honours": True}, [3, 0]),
        (7, 0, (0, 0), {"honours": True}, [1, 4]),
        (6, 4, (4, 0), {"honours": True}, [4, 1]),
        (6, 4, (4, 0), {"honours": True, "points_to_win": 10}, [8, 1]),
        (6, 3, (9, 0), {"honours": True, "points_to_win": 10}, [9, 1]),
        (12, 4, (4, 0), {}, [10, 0]),
    ],
)
def test_a_deals_points(tricks, honours, before, options, after):
    tables, reward = play(tricks, honours, before, reward="points", **options)
    assert tables.score.tolist() == [after]
    assert reward == (after[0] - before[0]) - (after[1] - before[1])


def test_there_are_no_honours_at_no_trump():
    tables, rng = (
        whist_env.Tables(200, seed=0, trump="NT", honours=True, autoreset=False),
        np.random.default_rng(0),
    )
    for _ in range(52):
        tables.step(random_cards(tables.observe()["action_mask"], rng))
    assert (tables.score == np.maximum(tables.tricks - 6, 0)).all()


def test_a_single_deal_is_won_on_tricks():
    tables, reward = play(7, 0, honours=True, reward="win")
    assert tables.score.tolist() == [[1, 4]] and reward == 1


@pytest.mark.parametrize(
    ("score", "games", "values", "target", "worth"),
    [((4, 0), (1, 0), (3, 0), 5, 8), ((4, 4), (1, 1), (1, 3), 5, 1), ((6, 0), (1, 1), (1, 1), 7, 3)],
)
def test_a_rubbers_value(score, games, values, target, worth):
    before = {"games": games, "game_values": values}
    tables, reward = play(7, 2, score, before, episode="rubber", reward="win", points_to_win=target)
    assert tables.done[0] and tables.rubber_value[0] == worth and reward == 1


def test_a_rubber_goes_on_from_love_all_after_its_first_game():
    tables, reward = play(6, 2, (2, 4), episode="rubber", reward="win")
    assert (tables.done[0], reward) == (False, 0)
    assert (tables.score.tolist(), tables.games.tolist()) == ([[0, 0]], [[0, 1]])
