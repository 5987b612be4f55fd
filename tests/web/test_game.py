import os
import time

import numpy as np
import pytest

from whist_env import Tables, decode, load_agent, parse_card
from whist_env.errors import AgentError
from whist_env.play import advice
from whist_env.play.game import Game, Setup
from whist_env.play.roster import Roster, observation_at
from whist_env.play.worker import SolverError, Worker


class Lowest:
    """An agent that has nothing but `act`."""

    def __init__(self, seed=None):
        pass

    def act(self, observation):
        return decode(observation).legal[0]


class Broken(Lowest):
    def act(self, observation):
        return 1 / 0


def watch(roster, seed, **rules):
    game = Game(
        roster, Setup("heuristic", "heuristic", "heuristic", "random", "heuristic", rules=rules), seed
    )
    boards = []
    while game.waiting_for != "nothing":
        game.next_deal() if game.waiting_for == "deal" else game.advance()
        boards += filter(None, [game.board()])
    return game, boards


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "rules",
    [
        {"episode": "rubber", "honours": True},
        {"episode": "game", "points_to_win": 7, "trump": ["H", "NT"]},
        {},
    ],
)
def test_a_sitting_is_the_engines_episode(roster, rules, seed):
    game, boards = watch(roster, seed, **rules)
    tables = Tables(1, seed, autoreset=False, illegal_move="raise", reward="points", **rules)
    for board, result in zip(boards, game.results, strict=True):
        assert tables.deal(0) == board.deal
        paid = sum(tables.step([card])[0][0, 0] for card in board.plays)
        assert (result.tricks, result.points[0] - result.points[1]) == (board.tricks, paid)
        assert any("honours" in line for line in result.details) == (
            sum(result.points) > max(board.tricks) - 6
        )
    last = game.results[-1]
    assert tables.done[0] and last.score == tuple(tables.score[0])
    assert last.headline.endswith(rules.get("episode", "deal"))
    if value := tables.rubber_value[0]:
        assert last.details[-1].endswith(f"worth {abs(value)}.") and last.winners == (value < 0)


@pytest.mark.parametrize("name", ["random", "heuristic", "champion", "plain"])
def test_any_agent_gives_a_whole_hint(name):
    tables, agent = Tables(1, seed=2), Lowest() if name == "plain" else load_agent(name)
    for _ in range(22):
        tables.step([Lowest().act(observation_at(tables))])
    view, hint = decode(observation_at(tables)), advice.hint(agent, observation_at(tables))
    assert set(map(parse_card, hint.preferences)) == set(view.legal)
    assert sum(hint.preferences.values()) == pytest.approx(1, abs=0.01)
    assert set(map(parse_card, hint.beliefs)) == set(view.unseen)
    chances = np.array(list(hint.beliefs.values()))
    assert chances.sum(axis=1) == pytest.approx(1, abs=0.01)
    assert chances.sum(axis=0) == pytest.approx([8, 7, 7], abs=0.1)
    assert hint.counted == (name != "champion")


def test_an_agent_from_the_command_line_is_offered_and_its_failure_is_named():
    assert Roster(["web.test_game:Lowest"]).menu[0] == "web.test_game:Lowest"
    with pytest.raises(AgentError, match="Broken failed: ZeroDivisionError"):
        Roster(["web.test_game:Broken"])


def test_pimc_plays_in_another_process():
    pytest.importorskip("endplay")
    roster, tables = Roster(["pimc:1"], seed=0), Tables(1, seed=0)
    for _ in range(32):
        tables.step([Lowest().act(observation_at(tables))])
    card = roster.player("pimc:1").ask(advice.card, observation_at(tables))
    assert roster.player("pimc:1")._solver._worker is not None
    roster.close()
    assert card == load_agent("pimc:1").act(observation_at(tables))


def test_the_worker_outlives_a_crash_and_a_stall():
    worker = Worker()
    with pytest.raises(SolverError, match="stopped unexpectedly"):
        worker.call(os._exit, 1)
    assert worker.call(os.getppid) == os.getpid()
    worker._seconds = 0.1
    with pytest.raises(SolverError, match="no answer"):
        worker.call(time.sleep, 600)
    worker.close()
