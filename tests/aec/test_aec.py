import copy
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pettingzoo
import pettingzoo.test
import pytest
from playing import random_cards

import whist_env
from whist_env import parse_card
from whist_env.errors import (
    IllegalCardError,
    IllegalCardWarning,
    InvalidCardError,
    InvalidDealError,
    InvalidInputError,
    ResetNeededError,
)

DEAL = "N:.AQJ3.AKQ32.AKQT AT98.K98.T98.987 QJ32.T72.J76.J65 K7654.654.54.432"
SET_DEAL = {"deal": DEAL, "dealer": "E", "turn_up": "HK"}


def started(*cards, **options):
    env = whist_env.env(**options)
    env.reset(options=SET_DEAL)
    for card in cards:
        env.step(parse_card(card))
    return env


@pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo advises against dicts and empty masks
@pytest.mark.parametrize("options", [{}, {"episode": "rubber", "reward": "points", "honours": True}])
def test_pettingzoos_own_checks(options):
    pettingzoo.test.api_test(whist_env.env(**options))
    pettingzoo.test.seed_test(lambda: whist_env.env(**options))
    pettingzoo.test.state_test(whist_env.env(**options), whist_env.parallel_env(**options))


def test_it_is_in_the_registry():
    env = pettingzoo.make("aec", "whist/whist-v0", trump="NT")
    env.reset(seed=0)
    assert whist_env.decode(env.last()[0]).trump is None


def test_it_plays_as_table_zero_does_and_last_pays_every_trick():
    env, tables, rng = whist_env.env(), whist_env.Tables(3, seed=4, autoreset=False), np.random.default_rng(0)
    env.reset(seed=4)
    earned = dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, info = env.last()
        earned[agent] += reward
        assert (seen["observation"] == tables.observe(agent)["observation"][0]).all()
        assert (info["action_mask"] == seen["action_mask"]).all() and not truncated
        assert sum(info["action_mask"].any() for info in env.infos.values()) == (not terminated)
        cards = random_cards(tables.observe()["action_mask"], rng)
        env.step(None if terminated else cards[0])
        tables.step(cards)
    assert list(earned.values()) == [tables.tricks[0] @ [1, -1] * sign for sign in (1, -1, 1, -1)]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_is_independent(clone):
    env = started("SQ", "S7", "H3")
    twin = clone(env)
    twin.step(parse_card("SA"))
    assert twin.last()[4]["tricks"].tolist() == [1, 0]
    assert env.last()[4]["tricks"].tolist() == [0, 0]


def test_replace_plays_the_lowest_rank_then_suit_and_warns_once():
    env = started()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        env.step(parse_card("SA"))
        env.step(parse_card("C2"))
    assert [warning.category for warning in caught] == [IllegalCardWarning]
    assert env.tables.plays(0) == (parse_card("H2"), parse_card("H4"))
    assert env.last()[4]["illegal_moves"] == 2


@pytest.mark.filterwarnings("ignore::whist_env.errors.IllegalCardWarning")
def test_retry_gives_a_hundred_tries_in_a_row():
    env = started(*["SA"] * 60, "SQ", *["C2"] * 99, illegal_move="retry")
    assert env.agent_selection == "player_3"
    env.step(parse_card("C2"))
    assert env.tables.plays(0) == (parse_card("SQ"), parse_card("S4"))
    assert env.last()[4]["illegal_moves"] == 160


@pytest.mark.parametrize(("card", "words"), [("SA", "West does not hold SA"), ("C2", "must follow suit")])
def test_raise_says_why_and_keeps_the_game(card, words):
    env = started("SQ", illegal_move="raise")
    before = env.state()
    with pytest.raises(IllegalCardError, match=words):
        env.step(parse_card(card))
    assert (env.state() == before).all() and env.agent_selection == "player_3"


@pytest.mark.parametrize(
    "action", [52, -1, 2**70, 3.0, "SQ", None, True, [49], np.array([49]), np.float32(49)]
)
def test_what_is_no_card_is_refused(action):
    env = started()
    with pytest.raises(InvalidCardError, match="from 0 to 51"):
        env.step(action)
    assert env.tables.plays(0) == ()


@pytest.mark.parametrize("action", [np.int8(49), np.uint64(49), np.array(49)])
def test_numpy_integers_are_cards(action):
    env = started()
    env.step(action)
    assert env.tables.plays(0) == (49,)


@pytest.mark.parametrize("call", ["step(0)", "observe('player_0')", "last()", "state()", "render()"])
def test_calls_before_reset(call):
    with pytest.raises(ResetNeededError, match=r"reset\(\)"):
        eval(f"whist_env.env().{call}")


def test_steps_after_the_end():
    env = started()
    for _ in range(52):
        env.step(env.last()[0]["action_mask"].argmax())
    with pytest.raises(ResetNeededError, match="None"):
        env.step(0)
    for _ in range(4):
        env.step(None)
    with pytest.raises(ResetNeededError, match="reset"):
        env.step(None)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"deal": DEAL.replace("AKQT", "AKQ")}, "North holds 12 cards.*CT missing"),
        ({"deal": DEAL.replace("AKQT", "AKQ9")}, "C9 dealt twice; CT missing"),
        ({"deal": DEAL.replace("AKQT", "AKQQ")}, "CQ is dealt twice"),
        ({"deal": DEAL.replace("AKQT", "AKQX")}, "unknown rank 'X'"),
        ({"deal": DEAL[2:]}, "a seat, a colon"),
        ({"deal": 7}, "a seat, a colon"),
        ({"turn_up": "HA"}, "East, does not hold the turn-up HA"),
        ({"turn_up": "KH"}, "not a card"),
        ({"trump": "S"}, "does not go with trump S"),
        ({"deal": None, "dealer": None}, "needs the hand"),
        ({"plays": ["S2", "H4"]}, "must follow suit"),
        ({"trumps": "H"}, "Did you mean 'trump'"),
        ({"dealer": "X"}, "not a seat"),
        ({"score": (5, 0)}, "already over"),
        ({"score": (-1, 0)}, "score"),
        ({"score": 3}, "pair"),
    ],
)
def test_a_bad_deal_leaves_the_game_as_it_was(change, words):
    env = started("SQ")
    before = env.tables.records.copy()
    with pytest.raises(InvalidDealError, match=words):
        env.reset(seed=1, options=SET_DEAL | change)
    assert (env.tables.records == before).all()


@pytest.mark.parametrize(
    "options",
    [
        {"episode": "match"},
        {"reward": None},
        {"honours": "yes"},
        {"points_to_win": 0},
        {"points_to_win": 101},
        {"trump": []},
        {"trump": ["H", "X"]},
        {"trump": 2},
        {"illegal_move": "ignore"},
        {"render_mode": "svg"},
        {"version": 1},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        whist_env.env(**options)


def test_the_text_render_shows_one_seat_or_all():
    assert "AQJ3" in started("SQ", render_mode="ansi").render()
    text = started("SQ", render_mode="ansi", render_seat="S").render()
    assert "AQJ3" not in text and "J32" in text and "South SQ" in text and "turn-up HK" in text


def test_playing_without_a_network_never_imports_torch():
    code = (
        "import sys, whist_env; env = whist_env.env(); env.reset();"
        "env.step(whist_env.load_agent('heuristic').act(env.last()[0])); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
