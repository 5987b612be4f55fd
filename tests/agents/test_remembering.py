"""Nothing is lost to an agent that remembers."""

import numpy as np
import pytest
from playing import tables_after

import whist_env
from whist_env.agents.remembering import Remembering
from whist_env.errors import InvalidInputError


@pytest.mark.parametrize(
    ("name", "rules"),
    [("champion", {}), ("heuristic", {"episode": "game", "ranks": 5, "trump": ["turn_up", "NT"]})],
)
def test_it_rebuilds_the_whole_observation_and_plays_the_same_cards(name, rules):
    tables, rows = whist_env.Tables(8, seed=0, recall="last_trick", **rules), np.arange(8)
    agent = Remembering(inner := whist_env.load_agent(name))
    memory = agent.initial_memory(32).reshape(8, 4, -1)
    for _ in range(60):
        whole = tables.observe(recall="deal")
        cards, memory[rows, tables.turn] = agent.act(tables.observe(), memory[rows, tables.turn])
        assert (memory[rows, tables.turn] == whole["observation"]).all()
        assert (cards == inner.act(whole)).all()
        tables.step(cards)


@pytest.mark.parametrize("cards", [5, 20])
def test_it_refuses_to_play_on_after_a_missed_turn(cards):
    agent = Remembering("heuristic")
    with pytest.raises(InvalidInputError, match="missed a trick"):
        agent.act(tables_after(cards, n=2, recall="last_trick").observe(), agent.initial_memory(2))


def test_it_takes_only_an_agent_without_memory():
    for wrong in ("oracle", Remembering("random")):
        with pytest.raises(InvalidInputError, match="without memory"):
            Remembering(wrong)
