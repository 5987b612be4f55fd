"""What ships under a fixed name never changes, and comes with its papers."""

import json
from pathlib import Path

import pytest

from whist_env import Referee, Tables, card_name, load_agent
from whist_env._support.files import CHECKPOINTS
from whist_env.agents.player import Player
from whist_env.agents.spec import LATEST
from whist_env.evaluation import Scorecard
from whist_env.networks.checkpoint import read_checkpoint
from whist_env.networks.names import SHIPPED, SHORT_RECALL

PINNED = json.loads((Path(__file__).parents[1] / "fixtures" / "pinned-cards.json").read_text("utf-8"))
CHECKSUMS = {
    "novice-v1": "5543fef2366e4f23be41eb26a49b89480451ab9ccffcb677ba1f7ed8aec26639",
    "club-v1": "f3886b3b938cb96dabef067f24ccb688910d3493434b7b891c89157c31bdf69a",
    "champion-v1": "cc4832d76744ae0a300383eba7dd5f080806e27528dd8e357d0e99ea18277c86",
    "champion-v2": "f1bbb89a03e9f1aabe53fb5d0b1e860cf6101d574dca88b6b8aade162cc4b7a0",
    "champion-v3": "14f8ef1dbee8afe424974bcda465a70f5137f7e6857cd82841b2276bcb6dbf15",
    "champion-v3/game": "218694c1eea67019dc233185f27706e59cf2d0c09b5e50cac5a502c73c18d1f6",
    "forgetful-v1": "35bcd622d90049b860220f772a1678f2ad813996192e23fcc5d8092b4deb66bf",
    "recurrent-v1": "22c817ff850d668b1a9d0dd6926999b6a335e510b9da5806a93e0d3b2b7aa3cd",
}


@pytest.mark.parametrize("name", [*SHIPPED, *SHORT_RECALL, "champion-v3/game"])
def test_shipped_weights_are_unchanged(name):
    assert read_checkpoint(CHECKPOINTS / name).digest == CHECKSUMS[name]


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_have_their_scorecard(name):
    card = Scorecard.read(CHECKPOINTS / name / "scorecard.json")
    assert card.complete and [agent.name for agent in card.agents] == [name]


def cards_played(name, size):
    agent, deals = load_agent(name, seed=0), []
    for rules in ({}, {"trump": "NT", "honours": True, "points_to_win": 7}):
        tables = Tables(size, seed=11, autoreset=False, **rules)
        if rules:
            tables.reset(deals={"score": (4, 2)})
        referee = Referee(tables, Player.of(agent))  # it leaves a Player's seed alone
        for _ in range(52):
            tables.step(referee.cards() if name in SHORT_RECALL else agent.act(tables.observe()))
        deals += [" ".join(map(card_name, tables.plays(row))) for row in range(size)]
    return deals


@pytest.mark.parametrize("name", PINNED)
def test_a_fixed_name_plays_the_cards_that_it_was_released_with(name):
    assert cards_played(name, len(PINNED[name]) // 2) == PINNED[name]


def test_every_fixed_name_is_pinned():
    assert {*SHIPPED, *SHORT_RECALL, *LATEST.values()} <= PINNED.keys()
