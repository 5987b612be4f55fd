"""The server on loopback: the routes, the page, and the checks that keep other websites away."""

import gc
import mimetypes
import os
import signal
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from whist_env.errors import InvalidInputError, MissingExtraError, WhistError
from whist_env.render.cards import pack_svg
from whist_env.table.game import Game, OutOfTurnError, Setup
from whist_env.table.room import NoSuchGameError, Room
from whist_env.table.routes import router
from whist_env.table.solver import SolverError

HOST = "127.0.0.1"
DEFAULT_PORT = 8452
MAX_BODY = 2**20

_STATUSES = {NoSuchGameError: 404, OutOfTurnError: 409, MissingExtraError: 501, SolverError: 503}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def serve(room: Room, port: int | None, browser: bool) -> None:
    """Serve the table until Ctrl+C."""
    listener = listen(port)
    config = uvicorn.Config(
        create_app(room),
        log_level="warning",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
    )
    _warm_up(room)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's background jobs inherit "ignore"
    # The threads that a daemon starts are daemons too, so Ctrl+C does not wait for an agent's answer.
    server = threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True)
    server.start()
    url = f"http://{HOST}:{listener.getsockname()[1]}/"
    print(f"The table is at {url} (Ctrl+C closes it)", flush=True)
    if browser:
        _open_browser(url)
    while server.is_alive():
        time.sleep(1)  # on Windows, Ctrl+C cannot interrupt `join`


def listen(port: int | None = None) -> socket.socket:
    """A socket on this port; for `None`, on the usual port or else on any free one."""
    try:
        listener = socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        reason = str(error.strerror).partition(" (while")[0]  # os.strerror lacks Windows' socket errors
        raise InvalidInputError(f"cannot use port {port}: {reason}. Choose another with --port") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_app(room: Room) -> FastAPI:
    """The table's ASGI application."""
    # The Windows registry may call these plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = FastAPI(openapi_url=None)  # its documentation pages load scripts from the network
    app.state.room = room
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY)
    app.middleware("http")(_check_origin)
    # Any port is allowed, since an SSH tunnel may use another. A rebound DNS name is not among these.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost", "[::1]"])
    app.exception_handler(WhistError)(_refuse)
    app.exception_handler(RequestValidationError)(_refuse_shape)
    app.exception_handler(HTTPException)(_refuse_request)
    app.include_router(router)
    app.get("/pack.svg")(_pack)
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


async def _check_origin(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Answer only the table's own page. A link from elsewhere may open that page, and nothing else."""
    own_origin = f"http://{request.headers['host']}"
    other_origin = request.headers.get("origin", own_origin) != own_origin
    other_site = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if other_origin or (other_site and request.scope["path"] != "/"):
        response = _error("the table answers only its own page", 403)
    else:
        response = await answer(request)
    response.headers.update(_HEADERS)
    return response


def _pack() -> Response:
    return Response(pack_svg(), media_type="image/svg+xml")


async def _refuse(request: Request, error: WhistError) -> Response:
    return _error(str(error), _STATUSES.get(type(error), 400))


async def _refuse_shape(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    field = str(fault["loc"][-1]).replace("_", " ")
    return _error(f"{field}: {fault['msg'].lower()}", 400)


async def _refuse_request(request: Request, error: HTTPException) -> Response:
    return _error(error.detail, error.status_code)


def _error(reason: str, status: int) -> Response:
    # A reason may quote the request, and JSON can carry halves of characters that UTF-8 cannot.
    return JSONResponse({"error": reason.encode(errors="replace").decode()}, status)


def _warm_up(room: Room) -> None:
    """Play a deal unseen, so that no request waits for a kernel to load or for a long garbage collection."""
    game = Game(room.roster, Setup("random", "random", "random", adviser="random", south="random"))
    while game.board() is None:
        game.advance()
    gc.freeze()


def _open_browser(url: str) -> None:
    # Without a display, webbrowser would start a text browser, which cannot run the page.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        print("There is no display. Forward the port over SSH, or run: whist play --terminal", flush=True)
    else:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block
