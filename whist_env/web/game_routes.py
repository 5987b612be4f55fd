"""Routes for playing. All that they tell of a deal in play passes through `_state` or `Game.hint`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from whist_env.cards import parse_card
from whist_env.play.game import Game, OutOfTurnError
from whist_env.play.words import strength
from whist_env.web.messages import BoardMessage, CardMove, Move, NewGame
from whist_env.web.room import Room, TheRoom

router = APIRouter(prefix="/api")


@router.get("/room")
def describe_room(room: TheRoom) -> dict[str, Any]:
    strengths = {name: strength(name) for name in room.roster.menu}
    return {
        "agents": room.roster.menu,
        "seatable": room.roster.seatable,
        "strengths": strengths,
        "defaults": asdict(room.defaults),
        "seeded": room.seeded,
        "run": room.run,
    }


@router.post("/games")
def open_game(room: TheRoom, request: NewGame) -> dict[str, Any]:
    board = None if request.board is None else request.board.board()
    return show_game(room, room.open(request.setup.setup(), board, request.dealt))


@router.get("/games/{key}")
def show_game(room: TheRoom, key: str) -> dict[str, Any]:
    with room.game(key) as game:
        return _state(room, key, game)


@router.post("/games/{key}/play")
def play(room: TheRoom, key: str, move: CardMove) -> dict[str, Any]:
    return _move(room, key, move, lambda game: game.play(parse_card(move.card)))


@router.post("/games/{key}/think")
def think(room: TheRoom, key: str, move: Move) -> dict[str, Any]:
    return _move(room, key, move, Game.think)


@router.post("/games/{key}/advance")
def advance(room: TheRoom, key: str, move: Move) -> dict[str, Any]:
    return _move(room, key, move, Game.advance)


@router.post("/games/{key}/next")
def next_deal(room: TheRoom, key: str, move: Move) -> dict[str, Any]:
    return _move(room, key, move, Game.next_deal)


@router.get("/games/{key}/hint")
def hint(room: TheRoom, key: str) -> dict[str, Any]:
    with room.game(key) as game:
        return {"moves": game.moves, **asdict(game.hint())}


@router.get("/games/{key}/boards")
def finished_boards(room: TheRoom, key: str) -> dict[str, Any]:
    with room.game(key) as game:
        return {"boards": [BoardMessage.of(board).model_dump() for board in game.boards]}


def _move(room: Room, key: str, move: Move, make: Callable[[Game], object]) -> dict[str, Any]:
    with room.game(key) as game:
        if move.moves != game.moves:
            raise OutOfTurnError("the game has moved on")
        make(game)
        return _state(room, key, game)


def _state(room: Room, key: str, game: Game) -> dict[str, Any]:
    board = game.board()
    return {
        "key": key,
        "run": room.run,
        "replaced": room.replaced.get(key, []),
        "moves": game.moves,
        "dealt": game.dealt,
        "setup": asdict(game.setup),
        "waiting_for": game.waiting_for,
        "scene": asdict(game.scene()),
        "turn_up_drawn": game.replayed is not None and game.replayed.turn_up_drawn,
        "warnings": game.warnings(),
        "legal": game.legal(),
        "results": list(map(asdict, game.results)),
        "board": None if board is None else BoardMessage.of(board).model_dump(),
    }
