import pytest

import whist_env
from whist_env.cards import NO_CARD
from whist_env.engine.tables import positions, replay
from whist_env.errors import IllegalCardError
from whist_env.evaluation.analysis import analyse_board
from whist_env.table.review import Review

RULES = {"honours": True, "points_to_win": 10}


@pytest.fixture
def played():
    """A finished table, and the state before each card and after the last."""
    tables = whist_env.Tables(1, 4, autoreset=False, **RULES)
    tables.reset(deals={"score": (0, 8)})
    states = [tables.state()[0].tolist()]
    for _ in range(52):
        tables.step(tables.observe()["action_mask"].argmax(axis=1))
        states.append(tables.state()[0].tolist())
    return tables, states


def test_a_replay_passes_through_the_positions_that_were_played(played):
    tables, states = played
    assert positions(tables.deal(0), tables.plays(0), **RULES).state().tolist() == states


def test_a_replay_stops_before_an_illegal_card(played):
    deal, plays = played[0].deal(0), played[0].plays(0)
    history, illegal = replay(deal, [*plays[:9], plays[0]])
    assert (len(history), illegal, replay(deal, plays[:9])[1]) == (10, plays[0], NO_CARD)
    with pytest.raises(IllegalCardError, match="does not hold"):
        positions(deal, [*plays[:9], plays[0]])


def test_analysis_and_review_use_the_rules_of_the_board(played, monkeypatch):
    class Notes:
        def act(self, observation):
            self.view = whist_env.decode_batch(observation)[0]
            return observation["action_mask"].argmax(axis=1)

    monkeypatch.setattr("whist_env.evaluation.analysis.solver_available", lambda: False)
    tables, agent = played[0], Notes()
    board = whist_env.Board(tables.deal(0), tables.plays(0), rules=tables.rules)
    analyse_board(board, agent)
    assert (agent.view.honours, agent.view.points_to_win) == (True, 10)
    assert Review(board).scenes[-1].points_to_win == 10
