"""Games outlast the server that began them."""

import os
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from web.visits import finished_board, move, open_game, play_until

from whist_env import parse_card
from whist_env.table import room as rooms
from whist_env.table.game import OutOfTurnError
from whist_env.table.server import create_app

FIXTURE = Path(__file__).parents[1] / "fixtures" / "saved-game-v1.json"
KEY = "0123456789abcdef" * 2


@pytest.fixture
def restart(room, tmp_path):
    """Gives a client of a new server, which shares nothing with the old one but its folder."""

    def restart():
        app = create_app(rooms.Room(room.roster, room.defaults, tmp_path / "games"))
        return TestClient(app, base_url="http://127.0.0.1")

    return restart


def seen(client, key):
    state = client.get(f"/api/games/{key}").json()
    return {**state, "run": None}, client.get(f"/api/games/{key}/boards").json()


def test_a_rubber_goes_on_from_every_kind_of_moment(client, restart):
    setup = {"rules": {"episode": "rubber", "points_to_win": 1, "honours": True, "trump": "H,S,NT"}}
    state = open_game(client, **setup).json()
    for moves in (0, 7, 52, 53, 60, 105):
        state = play_until(client, state, lambda state, moves=moves: state["moves"] == moves)
        before, client = seen(client, state["key"]), restart()
        assert seen(client, state["key"]) == before
    assert [board["deal"]["trump"] for board in before[1]["boards"]] == ["H", "S"]


def test_a_replay_goes_on_too(client, restart):
    state = move(client, open_game(client, finished_board(client)).json()).json()
    assert seen(restart(), state["key"]) == seen(client, state["key"])


def test_version_1_opens_and_cannot_name_its_own_agent(client, tmp_path):
    (tmp_path / "games").mkdir()
    shutil.copy(FIXTURE, tmp_path / "games" / f"{KEY}.json")
    state, reviews = seen(client, KEY)
    assert (state["replaced"], state["setup"]["east"]) == (["mine:make"], "heuristic")
    assert reviews["boards"][0]["players"] == ["heuristic", "mine:make", "You", "random"]
    assert (state["moves"], state["scene"]["counts"], state["results"][0]["tricks"]) == (
        56,
        [12, 12, 13, 12],
        [8, 5],
    )


@pytest.mark.parametrize(
    ("old", "new"), [("}", ""), ('"version":1', '"version":2'), ('"cards":"', '"cards":"C2 C2 ')]
)
def test_a_damaged_game_is_gone_but_not_deleted(client, tmp_path, old, new):
    (tmp_path / "games").mkdir()
    (file := tmp_path / "games" / f"{KEY}.json").write_text(FIXTURE.read_text("utf-8").replace(old, new))
    assert (client.get(f"/api/games/{KEY}").status_code, file.exists()) == (404, True)


def test_only_the_games_played_last_are_kept(client, restart, tmp_path, monkeypatch):
    monkeypatch.setattr(rooms, "MAX_SAVED", 3)
    in_use, idle, _ = (open_game(client).json() for _ in range(3))
    os.utime(tmp_path / "games" / f"{in_use['key']}.json", (1, 1))
    os.utime(tmp_path / "games" / f"{idle['key']}.json", (2, 2))
    assert move(client, in_use).status_code == 200
    open_game(client)
    client = restart()
    assert [client.get(f"/api/games/{state['key']}").status_code for state in (in_use, idle)] == [200, 404]


def test_a_game_that_cannot_be_saved_goes_on_and_says_so_until_it_can(client, restart, tmp_path):
    (tmp_path / "games").write_text("a file")
    state = play_until(client, open_game(client).json(), lambda state: state["moves"] == 8)
    assert "is not saved" in state["warnings"][0]
    (tmp_path / "games").unlink()
    assert move(client, state).json()["warnings"] == []
    assert seen(restart(), state["key"])[0]["moves"] == 9


def test_a_server_with_an_old_copy_takes_up_the_newer_game(client, restart):
    old = move(client, open_game(client).json()).json()
    other = restart()
    play_until(other, old, lambda state: state["moves"] == 30)
    newer = seen(other, old["key"])
    assert move(client, old).status_code == 409
    assert seen(client, old["key"]) == seen(restart(), old["key"]) == newer


def test_of_two_servers_that_move_at_once_only_the_first_is_heard(client, room, restart):
    state = play_until(client, open_game(client).json(), lambda state: len(state["legal"]) > 1)
    other = restart()
    with pytest.raises(OutOfTurnError), room.game(state["key"]) as game:
        game.play(parse_card(state["legal"][0]))
        move(other, state, "play", card=state["legal"][1])
    assert seen(client, state["key"])[0]["scene"]["trick"]["cards"][-1] == state["legal"][1]


def test_the_games_that_have_begun_are_listed_with_the_latest_first(client, restart, tmp_path):
    first, second = (move(client, open_game(client).json()).json()["key"] for _ in range(2))
    open_game(client)
    os.utime(tmp_path / "games" / f"{first}.json", (1, 1))
    (tmp_path / "games" / f"{KEY}.json").write_text("damaged")
    assert [state["key"] for state in restart().get("/api/saved").json()["games"]] == [second, first]
