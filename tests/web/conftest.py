import pytest
from fastapi.testclient import TestClient

from whist_env.play.game import Setup
from whist_env.play.roster import Roster
from whist_env.web.app import create_app
from whist_env.web.room import Room


@pytest.fixture(scope="session")
def roster():
    roster = Roster(["heuristic", "random"], seed=0)
    yield roster
    roster.close()


@pytest.fixture
def room(roster, tmp_path):
    rules = {"episode": "game", "honours": False, "points_to_win": 5, "trump": "turn_up"}
    room = Room(
        roster,
        Setup("heuristic", "heuristic", "heuristic", "heuristic", rules=rules),
        tmp_path / "games",
        seed=1,
    )
    yield room
    room.solver.close()


@pytest.fixture
def client(room):
    with TestClient(create_app(room), base_url="http://127.0.0.1:8452") as client:
        yield client
