"""Routes for finished deals. They work on the board in the request, and never change a game."""

import threading
import warnings
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from whist_env.pbn import PbnError, PbnWarning, parse_pbn, pbn_text
from whist_env.play.game import Game
from whist_env.play.review import Review
from whist_env.rules import Rules
from whist_env.web.guard import UPLOAD_PATH
from whist_env.web.messages import BoardMessage, Study, TrickStudy
from whist_env.web.room import NoSuchGameError, TheRoom

MAX_BOARDS = 500
MAX_NOTES = 20

router = APIRouter()
_WARNINGS_LOCK = threading.Lock()  # catch_warnings changes the whole process


@router.post(UPLOAD_PATH)
async def read_file(request: Request) -> dict[str, Any]:
    return await run_in_threadpool(_read, await request.body())


@router.post("/api/pbn/write")
def write_file(record: BoardMessage) -> dict[str, str]:
    return {"text": pbn_text([record.board()])}


@router.post("/api/review/scenes")
def scenes(study: Study) -> dict[str, Any]:
    return {"scenes": list(map(asdict, _review(study).scenes))}


@router.post("/api/review/preferences")
def preferences(room: TheRoom, study: TrickStudy) -> dict[str, Any]:
    agent, review = room.roster.agent(study.agent), _review(study)
    with suppress(NoSuchGameError), room.game(study.game or "") as game:
        review = _review(study, game)
    return {"preferences": review.preferences(agent, study.trick)}


@router.post("/api/review/costs")
def costs(room: TheRoom, study: Study) -> dict[str, Any]:
    return {"costs": _review(study).costs(room.solver)}


def _review(study: Study, game: Game | None = None) -> Review:
    return Review(study.board.board(), Rules(**study.rules.options()), game)


def _read(data: bytes) -> dict[str, Any]:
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
    listed = [
        BoardMessage.of(board, place).model_dump() for place, board in enumerate(boards[:MAX_BOARDS], 1)
    ]
    return {"boards": listed, "notes": notes}
