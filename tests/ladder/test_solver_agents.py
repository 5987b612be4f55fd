"""`pimc:N` and `oracle`."""

import pickle
import sys

import numpy as np
import pytest

from whist_env import Tables, load_agent, parse_card
from whist_env.agents import pimc
from whist_env.agents.sampling import sample_deals
from whist_env.agents.solver import best_card, open_hand_values, solver_available
from whist_env.errors import AgentError, InvalidInputError, MissingExtraError


@pytest.fixture
def _solver():
    pytest.importorskip("endplay")


needs_solver = pytest.mark.usefixtures("_solver")


def endings(plies, n=8, **rules):
    tables, agent = Tables(n, 3, autoreset=False, illegal_move="raise", **rules), load_agent("heuristic")
    for _ in range(plies):
        tables.step(agent.choose(tables.views()))
    return tables


def test_ties_go_to_the_lowest_rank_then_suit():
    values = np.full(52, -1)
    values[[parse_card(name) for name in ("CK", "H4", "S4")]] = 3
    values[parse_card("D2")] = 2
    assert best_card(values) == parse_card("H4")


@needs_solver
@pytest.mark.parametrize("plies", [28, 29, 34, 39])
def test_pimc_plays_the_best_mean_of_its_draws(plies):
    agent, views = load_agent("pimc:6"), endings(plies).views()
    for view, card in zip(views, agent.choose(views), strict=True):
        means = np.mean(
            [open_hand_values(deal) for deal in sample_deals(view, 6, agent._generator(view))], axis=0
        )
        assert card == min(np.flatnonzero(means == means.max()), key=lambda card: (card % 13, card))


@needs_solver
def test_pimc_depends_on_its_seed_and_observation_alone():
    tables, agent = endings(28, 24), load_agent("pimc:1", seed=5)
    seen = tables.observe()
    cards = agent.act(seen).tolist()
    assert agent.choose(tables.views()[::-1].copy()).tolist() == cards[::-1]
    assert pickle.loads(pickle.dumps(agent)).act({key: value[7] for key, value in seen.items()}) == cards[7]
    assert load_agent("pimc:1", seed=6).act(seen).tolist() != cards


@needs_solver
def test_pimc_does_not_solve_a_forced_card(monkeypatch):
    monkeypatch.setattr(pimc, "open_hand_values", lambda table: pytest.fail("solved a forced card"))
    tables, agent = endings(48), load_agent("pimc:20")
    for _ in range(4):
        tables.step(agent.act(tables.observe()))
    assert tables.done.all()


@pytest.mark.parametrize("argument", ["", "0", "-1", "2.5", "many", "100001", "9" * 5000])
def test_pimc_needs_a_number_of_deals(argument):
    with pytest.raises(AgentError, match="as in pimc:20"):
        load_agent(f"pimc:{argument}")


@needs_solver
@pytest.mark.parametrize("trump", ["turn_up", "NT"])
def test_four_oracles_reach_the_solved_result(trump):
    tables, oracle = endings(20, trump=trump), load_agent("oracle")
    rows, sides = np.arange(8), tables.turn % 2
    expected = tables.tricks[rows, sides] + [open_hand_values(table).max() for table in tables.records]
    assert oracle.act_open(tables.state()[3]) == oracle.act_open(tables.state())[3]
    while not tables.done.all():
        tables.step(oracle.act_open(tables.state()))
    assert tables.tricks[rows, sides].tolist() == expected.tolist()


@needs_solver
def test_the_oracle_is_marked_and_cannot_act_from_an_observation():
    oracle, tables = load_agent("oracle"), Tables(1, 0)
    assert oracle.sees_hidden_cards
    with pytest.raises(AgentError, match="only evaluation can seat it"):
        oracle.act(tables.observe())
    with pytest.raises(InvalidInputError, match="a state has shape"):
        oracle.act_open(tables.observe()["observation"])
    state = tables.state()
    state[:, -52:] = 0
    with pytest.raises(InvalidInputError, match="cannot be solved"):
        oracle.act_open(state)


@pytest.mark.parametrize("name", ["pimc:20", "oracle"])
def test_without_the_solver_the_error_names_the_extra(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "endplay", None)
    assert not solver_available()
    with pytest.raises(MissingExtraError, match=r"\[solver\]"):
        load_agent(name)
