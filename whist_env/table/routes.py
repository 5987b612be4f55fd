"""What the page may ask. All that it is told of a deal in play passes through `show_game` or `Game.hint`."""

import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.concurrency import run_in_threadpool

from whist_env.cards import parse_card
from whist_env.pbn import PbnError, PbnWarning, parse_pbn, pbn_text
from whist_env.rules import Rules
from whist_env.table.game import Game, OutOfTurnError
from whist_env.table.messages import BoardMessage, CardMove, Move, NewGame, Study, TrickStudy
from whist_env.table.review import Review
from whist_env.table.room import NoSuchGameError, Room
from whist_env.table.scoring import target_of_file
from whist_env.table.words import strength

MAX_BOARDS = 500
MAX_NOTES = 20

router = APIRouter(prefix="/api")
_WARNINGS_LOCK = threading.Lock()  # catch_warnings changes the whole process


async def _room(request: Request) -> Any:
    return request.app.state.room


TheRoom = Annotated[Room, Depends(_room)]


@router.get("/room")
def describe_room(room: TheRoom) -> dict[str, Any]:
    return {
        "agents": room.roster.menu,
        "seatable": room.roster.seatable,
        "strengths": {name: strength(name) for name in room.roster.seatable},
        "defaults": asdict(room.defaults),
        "seeded": room.seeded,
        "run": room.run,
    }


@router.get("/saved")
def list_games(room: TheRoom) -> dict[str, Any]:
    """The saved games in which a card has been played, with the latest first."""
    games = []
    for key, played_at in room.saved():
        with suppress(NoSuchGameError):
            state = show_game(room, key)
            if state["moves"]:
                games.append({**state, "played_at": played_at})
    return {"games": games}


@router.post("/games")
def open_game(room: TheRoom, request: NewGame) -> dict[str, Any]:
    board = None if request.board is None else request.board.board()
    return show_game(room, room.open(request.setup.setup(), board, request.dealt))


@router.get("/games/{key}")
def show_game(room: TheRoom, key: str) -> dict[str, Any]:
    with room.read(key) as opened:
        game, board = opened.game, opened.game.board()
        return {
            "key": key,
            "run": room.run,
            "replaced": opened.replaced,
            "moves": game.moves,
            "dealt": game.dealt,
            "setup": asdict(game.setup),
            "waiting_for": game.waiting_for,
            "scene": asdict(game.scene()),
            "is_replay": game.replayed is not None,
            "turn_up_drawn": game.replayed is not None and game.replayed.turn_up_drawn,
            "warnings": list(filter(None, [opened.save_error, *game.warnings()])),
            "legal": game.legal(),
            "results": list(map(asdict, game.results)),
            "board": None if board is None else BoardMessage.of(board).model_dump(),
        }


@router.post("/games/{key}/play")
def play(room: TheRoom, key: str, move: CardMove) -> dict[str, Any]:
    return _move(room, key, move, lambda game: game.play(parse_card(move.card)))


@router.post("/games/{key}/think")
def think(room: TheRoom, key: str, move: Move) -> dict[str, Any]:
    _unmoved(room.snapshot(key), move).think()
    return show_game(room, key)


@router.post("/games/{key}/advance")
def advance(room: TheRoom, key: str, move: Move) -> dict[str, Any]:
    card = _unmoved(room.snapshot(key), move).think()
    return _move(room, key, move, lambda game: game.advance(card))


@router.post("/games/{key}/next")
def next_deal(room: TheRoom, key: str, move: Move) -> dict[str, Any]:
    return _move(room, key, move, Game.next_deal)


@router.get("/games/{key}/hint")
def hint(room: TheRoom, key: str) -> dict[str, Any]:
    game = room.snapshot(key)
    return {"moves": game.moves, **asdict(game.hint())}


@router.get("/games/{key}/boards")
def finished_boards(room: TheRoom, key: str) -> dict[str, Any]:
    return {"boards": [BoardMessage.of(board).model_dump() for board in room.snapshot(key).boards]}


@router.post("/pbn/read")
async def read_file(request: Request) -> dict[str, Any]:
    return await run_in_threadpool(_read_boards, await request.body())


@router.post("/pbn/write")
def write_file(record: BoardMessage) -> dict[str, str]:
    return {"text": pbn_text([record.board()])}


@router.post("/review/scenes")
def scenes(study: Study) -> dict[str, Any]:
    return {"scenes": list(map(asdict, _review(study).scenes))}


@router.post("/review/opinions")
def opinions(room: TheRoom, study: TrickStudy) -> dict[str, Any]:
    agent, game = room.roster.agent(study.agent), None
    with suppress(NoSuchGameError):
        game = room.snapshot(study.game or "")
    return {"opinions": list(map(asdict, _review(study, game).opinions(agent, study.trick)))}


@router.post("/review/costs")
def costs(room: TheRoom, study: Study) -> dict[str, Any]:
    return {"costs": _review(study).costs(room.solver)}


def _move(room: Room, key: str, move: Move, make: Callable[[Game], object]) -> dict[str, Any]:
    with room.game(key) as game:
        make(_unmoved(game, move))
    return show_game(room, key)


def _unmoved(game: Game, move: Move) -> Game:
    """The game, provided that it is still where the page last saw it."""
    if move.moves != game.moves:
        raise OutOfTurnError("the game has moved on")
    return game


def _review(study: Study, game: Game | None = None) -> Review:
    return Review(study.board.board(), Rules(**study.rules.options()), game)


def _read_boards(data: bytes) -> dict[str, Any]:
    with _WARNINGS_LOCK, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PbnWarning)
        boards = parse_pbn(data, name="The file")
    notes = [str(warning.message) for warning in caught if warning.category is PbnWarning]
    if not boards:
        raise PbnError(" ".join(["The file has no board that can be used.", *notes[:1]]))
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"And {len(notes) - MAX_NOTES:,} more like these."]
    if len(boards) > MAX_BOARDS:
        notes.insert(0, f"Only the first {MAX_BOARDS} of the file's {len(boards):,} boards are listed.")
    listed = [BoardMessage.of(board, place) for place, board in enumerate(boards[:MAX_BOARDS], 1)]
    return {"boards": listed, "notes": notes, "points_to_win": target_of_file(boards)}
