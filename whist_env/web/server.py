"""Serving the table on loopback."""

import gc
import os
import socket

import uvicorn

from whist_env.errors import InvalidInputError
from whist_env.play.game import Game, Setup
from whist_env.web.app import create_app
from whist_env.web.room import Room

HOST = "127.0.0.1"
DEFAULT_PORT = 8452


def listen(port: int | None = None) -> socket.socket:
    """A socket on this port; for `None`, on the usual port or else on any free one."""
    try:
        listener = socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        reason = os.strerror(error.errno or 0)
        raise InvalidInputError(f"cannot use port {port}: {reason}. Choose another with --port") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    """Where a browser finds the table."""
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def warm_up(room: Room) -> None:
    """Play a deal unseen, so that no request waits for a kernel to load or for a long garbage collection."""
    game = Game(room.roster, Setup("random", "random", "random", adviser="random", south="random"))
    while game.board() is None:
        game.advance()
    gc.freeze()


def create_server(room: Room) -> uvicorn.Server:
    """A server for the room; start it with `run([listener])`."""
    config = uvicorn.Config(
        create_app(room),
        log_level="warning",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
    )
    return uvicorn.Server(config)
