"""The classical rules one by one, and the frozen play of `heuristic-v1`."""

import hashlib

import numpy as np
import pytest

from whist_env import Deal, Tables, card_name, load_agent, parse_card
from whist_env.agents.heuristic import RULES
from whist_env.cards import bitboard, parse_trump

GOLDEN = {"turn_up": "803c07128e0eff60", "NT": "9ca59431d61d05c4"}


@pytest.mark.parametrize("trump", GOLDEN)
def test_heuristic_v1_never_changes_its_play(trump):
    """Published figures rest on it. Better rules go under a new name, `heuristic-v2`."""
    tables, agent = Tables(4000, 1, illegal_move="raise", trump=trump), load_agent("heuristic-v1")
    digest = hashlib.sha256()
    for ply in range(104):
        cards = agent.choose(tables.views())
        digest.update(cards.astype(np.uint8).tobytes())
        # In the second deal a stranger plays some cards, to reach positions that self-play does not.
        tables.step(tables.observe()["action_mask"].argmax(axis=1) if ply > 52 and ply % 3 == 0 else cards)
    assert digest.hexdigest()[:16] == GOLDEN[trump]


def test_observations_and_views_give_the_same_legal_cards():
    tables = Tables(300, 2, illegal_move="raise", episode="game", trump=["turn_up", "NT", "S"])
    agent, stranger = load_agent("heuristic"), load_agent("random")
    for _ in range(156):
        seen = tables.observe()
        cards = agent.act(seen)
        assert cards.tolist() == agent.choose(tables.views()).tolist()
        assert seen["action_mask"][np.arange(300), cards].all()
        tables.step(stranger.act(seen))


@pytest.mark.parametrize("trump", ["turn_up", "NT"])
def test_it_beats_random_play(trump):
    agent, stranger, tricks = load_agent("heuristic"), load_agent("random"), []
    for side in range(2):
        tables = Tables(500, 0, autoreset=False, trump=trump)
        for _ in range(52):
            ours = tables.turn % 2 == side
            tables.step(np.where(ours, agent.choose(tables.views()), stranger.choose(tables.views())))
        tricks.append(tables.tricks[:, side])
    assert np.mean(tricks) - 6.5 > 1


def test_every_rule_says_what_it_does():
    assert len(set(RULES)) == len(RULES) and all(rule.__doc__ for rule in RULES)


def choice(hand, history, trump):
    """North's card from `hand`, as dealt, after `history`, as in "W:S2 N:SA". The rest is shared out."""
    suits = zip("SHDC", hand.split("."), strict=True)
    hands = [[parse_card(suit + rank) for suit, ranks in suits for rank in ranks], [], [], []]
    plays = [("NESW".index(play[0]), parse_card(play[2:])) for play in history.split()]
    for seat, card in plays:
        if seat:
            hands[seat].append(card)
    for card in sorted(set(range(52)).difference(*hands)):
        min(hands[1:], key=len).append(card)
    tables = Tables(1, 0, illegal_move="raise")
    leader = plays[0][0] if plays else 0
    tables.reset(deals=Deal(tuple(map(bitboard, hands)), (leader - 1) % 4, parse_trump(trump)))
    for _, card in plays:
        tables.step([card])
    assert tables.turn[0] == 0
    return card_name(load_agent("heuristic").act(tables.observe())[0])


CALL = "E:D9 S:D6 W:D2 N:D3 E:DT S:D4 W:D5 N:DA"


@pytest.mark.parametrize(
    ("hand", "history", "trump", "card"),
    [
        pytest.param("Q8642.32.975.864", "", "H", "S4", id="fourth-highest of the longest suit"),
        pytest.param("AK4.32.9752.8643", "", "H", "SK", id="king from AK"),
        pytest.param("KQ4.32.9752.8643", "", "H", "SQ", id="the lower of KQ"),
        pytest.param("KJT42.32.975.864", "", "H", "ST", id="ten from KJT"),
        pytest.param("A8642.32.975.864", "", "H", "SA", id="ace from five"),
        pytest.param("Q86.J8642.97.864", "", "H", "H4", id="trumps from five"),
        pytest.param("Q8642.432.9.8643", "", "H", "D9", id="a singleton"),
        pytest.param("Q8642.32.AKQ.864", "", "NT", "DQ", id="winners at no-trump"),
        pytest.param("Q8642.32.A75.864", "S:D3 W:D2 N:DA E:D4", "H", "D7", id="the higher of two returned"),
        pytest.param("Q864.J72.A73.864", CALL, "H", "HJ", id="the call answered"),
        pytest.param("Q86.K8642.73.864", "W:D9", "H", "D7", id="the call"),
        pytest.param("K84.32.9752.8643", "W:S5", "H", "S4", id="second hand low"),
        pytest.param("A84.32.9752.8643", "W:SQ", "NT", "SA", id="the queen covered"),
        pytest.param("KQ4.32.9752.8643", "S:S3 W:S5", "H", "SQ", id="third hand high"),
        pytest.param("AQ4.32.9752.8643", "S:S3 W:S5", "H", "SQ", id="the finesse"),
        pytest.param("AJ4.32.9752.8643", "E:S3 S:S5 W:S9", "H", "SJ", id="fourth hand wins cheaply"),
        pytest.param("AJ4.32.9752.8643", "E:S3 S:S9 W:S5", "H", "S4", id="partner is not overtaken"),
        pytest.param(".K32.KQ975.86432", "W:S5", "H", "H2", id="a doubtful trick ruffed"),
        pytest.param(".K432.KQ975.8643", "W:S5", "H", "C3", id="long trumps kept"),
        pytest.param(".K32.KQ975.86432", "S:SA W:S5", "H", "C2", id="partner's ace is not ruffed"),
    ],
)
def test_classical_play(hand, history, trump, card):
    assert choice(hand, history, trump) == card
