import pytest
from fastapi.testclient import TestClient

from whist_env.table.game import Setup
from whist_env.table.room import Room
from whist_env.table.roster import Roster
from whist_env.table.server import create_app


@pytest.fixture(scope="session")
def roster():
    roster = Roster(["heuristic", "random"])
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
    room.close()


@pytest.fixture
def client(room):
    with TestClient(create_app(room), base_url="http://127.0.0.1:8452") as client:
        yield client
