"""The partners of whist-partners-v1. `tests/agents/test_shipped.py` pins their cards."""

import hashlib
from itertools import combinations

import numpy as np
import pytest
from playing import random_cards

from whist_env import Deal, Tables, card_name, load_agent, parse_card
from whist_env._support.files import CONFIGS
from whist_env.agents.equals import equals
from whist_env.agents.partners import HELD_OUT, NETWORKS, PARTNERS, RULE_PLAYERS, TRAINING
from whist_env.cards import cards_in
from whist_env.engine.tables import positions
from whist_env.networks.checkpoint import read_checkpoint, read_metadata
from whist_env.networks.names import FOLDERS, SHIPPED

HANDS = "N:AK742.963.QJ.852 Q98.AKQ.T98.AKQJ 53.JT8.AK765.T97 JT6.7542.432.643"
DIGESTS = {
    "partner-classical-v1": "926ae91d",
    "partner-reversed-v1": "6ed8bde1",
    "partner-shy-v1": "d551ed8f",
    "partner-cashing-v1": "7e278ffe",
    "partner-beginner-v1": "eccaa6cf",
    "partner-suits-a-v1": "2315cdeb",
    "partner-suits-b-v1": "adf6e07c",
    "partner-transformer-v1": "001f323c",
}


def view_after(dealer, plays):
    deal = Deal.from_options({"deal": HANDS, "dealer": dealer, "trump": "C"})
    return positions(deal, [parse_card(card) for card in plays.split()]).views()[-1:]


@pytest.mark.parametrize(
    ("style", "dealer", "plays", "card"),
    [
        ("classical", "W", "", "SK"),
        ("reversed", "W", "", "SA"),
        ("classical", "S", "", "H2"),  # fourth-best
        ("reversed", "S", "", "H7"),
        ("classical", "W", "SK S8", "S5"),  # from a doubleton
        ("reversed", "W", "SK S8", "S5"),
        ("classical", "N", "HA H8", "H2"),  # from length
        ("reversed", "N", "HA H8", "H7"),
        ("classical", "W", "SK S8 S5 S6 SA S9 S3 ST", "S2"),  # for partner to ruff
        ("reversed", "W", "SK S8 S3 S6 SA S9 S5 ST", "C8"),  # as partner has called
        (
            "reversed",
            "W",
            "SK S8 S5 S6 SA S9 S3 ST S2 SQ C7 SJ C9 C3 C2 CJ CA CT C4 C5 CK",
            "D5",
        ),  # asks for diamonds
        ("shy", "S", "", "D4"),
        ("cashing", "N", "", "HA"),
        ("cashing", "W", "S2", "SQ"),
        ("beginner", "W", "H3", "HA"),
        ("beginner", "W", "SA S8", "S3"),
    ],
)
def test_a_rule_player_keeps_its_convention(style, dealer, plays, card):
    assert card_name(load_agent(f"partner-{style}-v1").choose(view_after(dealer, plays))[0]) == card


@pytest.mark.parametrize("name", RULE_PLAYERS)
def test_a_rule_player_never_changes_its_play(name):
    tables, agent, digest = (
        Tables(2000, 1, trump=["turn_up", "turn_up", "NT"]),
        load_agent(name),
        hashlib.sha256(),
    )
    for ply in range(104):
        cards = agent.choose(tables.views())
        digest.update(cards.astype(np.uint8).tobytes())
        # In the second deal a stranger plays some cards, to reach positions that self-play does not.
        tables.step(tables.observe()["action_mask"].argmax(axis=1) if ply > 52 and ply % 3 == 0 else cards)
    assert digest.hexdigest().startswith(DIGESTS[name])


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_never_changes_its_weights(name):
    assert read_checkpoint(FOLDERS[name]).digest.startswith(DIGESTS[name])


@pytest.mark.parametrize("name", PARTNERS)
def test_a_partner_plays_a_small_pack(name):
    tables, agent = Tables(50, 0, autoreset=False, illegal_move="raise", ranks=4), load_agent(name)
    for _ in range(16):
        tables.step(agent.act(tables.observe()))
    assert tables.done.all()


def test_partners_play_legal_cards_and_differ_from_one_another():
    tables, rng = Tables(60, 3, trump=["turn_up", "NT", "S"]), np.random.default_rng(0)
    views, masks = [], []
    for _ in range(52):
        views.append(tables.views())
        masks.append(tables.observe()["action_mask"])
        tables.step(random_cards(masks[-1], rng))
    views, masks = np.concatenate(views), np.concatenate(masks)
    cards = {name: load_agent(name).choose(views) for name in (*PARTNERS, "heuristic-v1")}
    for name in PARTNERS:
        assert masks[np.arange(len(masks)), cards[name]].all(), name
    is_trump = np.arange(52) // 13 == views["trump"][:, None]
    has_plain_lead = (views["ply"] % 4 == 0) & (masks & ~is_trump).any(axis=1)
    assert (cards["partner-shy-v1"] // 13 != views["trump"])[has_plain_lead].all()
    free = masks.sum(axis=1) > 1
    for one, other in combinations(cards, 2):
        assert (cards[one] != cards[other])[free].mean() > 0.1, (one, other)


@pytest.mark.parametrize(
    ("plays", "card", "run"),
    [("", "SK", "SK SA"), ("", "S4", "S4"), ("SK S8 S3 S6", "S2", "S2 S4"), ("SK S8 S3 S6", "S7", "S7")],
)
def test_equal_cards_have_no_live_card_between_them(plays, card, run):
    assert " ".join(map(card_name, cards_in(equals(view_after("W", plays)[0], parse_card(card))))) == run


def test_the_card_that_heads_the_trick_divides_equals():
    assert cards_in(equals(view_after("S", "H4")[0], parse_card("H3"))) == (parse_card("H3"),)
    assert cards_in(equals(view_after("N", "DT DK D4")[0], parse_card("DQ"))) == (22, 23)
    assert cards_in(equals(view_after("E", "S3 S6")[0], parse_card("S2"))) == (39, 41)


def test_the_suite_has_two_halves_and_independent_networks():
    assert len(TRAINING) == len(HELD_OUT) == len(set(PARTNERS)) / 2 and RULE_PLAYERS.keys() < set(PARTNERS)
    runs = [read_metadata(FOLDERS[name]) for name in NETWORKS]
    assert len({run.seed for run in runs}) == 3 and len({run.architecture for run in runs}) == 2
    assert not any(run.config["init"] for run in runs)


def test_nothing_shipped_trains_with_a_held_out_partner():
    recipes = [file.read_text("utf-8") for file in CONFIGS.glob("*.toml")]
    recipes += [str(read_metadata(FOLDERS[name]).config) for name in (*SHIPPED, *NETWORKS)]
    assert not [name for name in HELD_OUT if name in "".join(recipes)]
