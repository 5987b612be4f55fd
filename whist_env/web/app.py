"""The routes, the page and the guard, put together."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from whist_env.errors import MissingExtraError, WhistError
from whist_env.play.game import OutOfTurnError
from whist_env.play.worker import SolverError
from whist_env.render.art.svg import pack_svg
from whist_env.web import game_routes, review_routes
from whist_env.web.guard import Guard
from whist_env.web.room import NoSuchGameError, Room

_STATIC = Path(__file__).parent / "static"
_STATUSES = {NoSuchGameError: 404, OutOfTurnError: 409, MissingExtraError: 501, SolverError: 503}


def create_app(room: Room) -> FastAPI:
    """The table's ASGI application."""
    # The Windows registry may call these plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = FastAPI(openapi_url=None)  # its documentation pages load scripts from the network
    app.state.room = room
    app.add_middleware(Guard)
    app.exception_handler(WhistError)(_refuse)
    app.exception_handler(RequestValidationError)(_refuse_shape)
    app.exception_handler(HTTPException)(_refuse_request)
    app.include_router(game_routes.router)
    app.include_router(review_routes.router)
    app.get("/pack.svg")(_pack)
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    return app


def _pack() -> Response:
    return Response(pack_svg(), media_type="image/svg+xml")


async def _refuse(request: Request, error: WhistError) -> Response:
    return _error(str(error), _STATUSES.get(type(error), 400))


async def _refuse_shape(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return _error(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}", 400)


async def _refuse_request(request: Request, error: HTTPException) -> Response:
    return _error(error.detail, error.status_code)


def _error(reason: str, status: int) -> Response:
    # A reason may quote the request, and JSON can carry halves of characters that UTF-8 cannot.
    return JSONResponse({"error": reason.encode(errors="replace").decode()}, status)
