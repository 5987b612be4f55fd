"""The open games, and all else that the routes share."""

import itertools
import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Request

from whist_env.errors import WhistError
from whist_env.pbn import Board
from whist_env.play.game import Game, Setup
from whist_env.play.roster import Roster
from whist_env.play.worker import SolverQueue

MAX_GAMES = 32


class NoSuchGameError(WhistError, LookupError):
    """The game was never opened, or has been closed."""


class Room:
    """Holds up to `MAX_GAMES`. One more closes a finished game, or else the one left alone longest.

    The games take `seed`, `seed + 1` and so on. A seed tells every hand, so none leaves the server.
    """

    def __init__(self, roster: Roster, defaults: Setup, seed: int | None = None) -> None:
        self.roster, self.defaults, self.solver = roster, defaults, SolverQueue()
        self._seeds: Iterator[int | None] = itertools.repeat(None) if seed is None else itertools.count(seed)
        self._games: OrderedDict[str, tuple[Game, threading.Lock]] = OrderedDict()
        self._lock = threading.Lock()

    def open(self, setup: Setup, board: Board | None = None, dealt: int = 0) -> str:
        """Start a `Game`. Returns its key, which cannot be guessed."""
        game, key = Game(self.roster, setup, next(self._seeds), board, dealt), secrets.token_hex(16)
        with self._lock:
            if len(self._games) >= MAX_GAMES:
                del self._games[
                    min(self._games, key=lambda old: self._games[old][0].waiting_for != "nothing")
                ]
            self._games[key] = game, threading.Lock()
        return key

    @contextmanager
    def game(self, key: str) -> Iterator[Game]:
        """A game, for one request at a time."""
        with self._lock:
            if key not in self._games:
                raise NoSuchGameError("that game is no longer open: start a new one")
            self._games.move_to_end(key)
            game, lock = self._games[key]
        with lock:
            yield game

    def close(self) -> None:
        """End the solver's processes."""
        self.solver.close()
        self.roster.close()


async def _room(request: Request) -> Room:
    room: Room = request.app.state.room
    return room


TheRoom = Annotated[Room, Depends(_room)]
