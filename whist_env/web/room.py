"""The open games, and all else that the routes share."""

import itertools
import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from whist_env.errors import AgentError, WhistError
from whist_env.pbn import Board
from whist_env.play.game import Game, Setup
from whist_env.play.roster import Roster
from whist_env.play.worker import SolverQueue
from whist_env.web.saved_games import SavedGames

MAX_GAMES = 32


class NoSuchGameError(WhistError, LookupError):
    """The game was never opened, or its file is gone or damaged."""


class Room:
    """Saves every game in `folder`, and holds the `MAX_GAMES` that were used last in memory.

    The games take `seed`, `seed + 1` and so on. A seed tells every hand, so none is sent to the page.
    """

    def __init__(self, roster: Roster, defaults: Setup, folder: Path, seed: int | None = None) -> None:
        self.roster, self.defaults, self.solver = roster, defaults, SolverQueue()
        self.run = secrets.token_hex(4)  # lets the page notice a restart
        self.seeded = seed is not None
        self.replaced: dict[str, list[str]] = {}  # for a saved game, the agents that are no longer offered
        self._seeds: Iterator[int | None] = itertools.repeat(None) if seed is None else itertools.count(seed)
        self._saved = SavedGames(folder)
        self._games: OrderedDict[str, tuple[Game, threading.Lock]] = OrderedDict()
        self._lock = threading.Lock()

    def open(self, setup: Setup, board: Board | None = None, dealt: int = 0) -> str:
        """Start a `Game`. Returns its key, which cannot be guessed."""
        game, key = Game(self.roster, setup, next(self._seeds), board, dealt), secrets.token_hex(16)
        self._saved.save(key, game)
        self._saved.drop_oldest()
        self._hold(key, game)
        return key

    @contextmanager
    def game(self, key: str) -> Iterator[Game]:
        """A game, for one request at a time. Any move that the request makes is saved."""
        held = self._games.get(key)
        game, lock = self._hold(key, held[0] if held else self._restored(key))
        with lock:
            moves = game.moves
            yield game
            if game.moves != moves:
                self._saved.save(key, game)

    def _hold(self, key: str, game: Game) -> tuple[Game, threading.Lock]:
        with self._lock:
            held = self._games.setdefault(key, (game, threading.Lock()))
            self._games.move_to_end(key)
            if len(self._games) > MAX_GAMES:
                self._games.popitem(last=False)
        return held

    def _restored(self, key: str) -> Game:
        """A saved game. An agent that is no longer on offer gives its seat to the command line's."""
        try:
            saved = self._saved.load(key)
            seated = saved.setup.model_dump(exclude={"rules", "open_hands"}, exclude_none=True)
            gone = {seat: name for seat, name in seated.items() if name not in self.roster.seatable}
            others: dict[str, Any] = {
                seat: getattr(self.defaults, seat) or self.defaults.north for seat in gone
            }
            game = saved.game(self.roster, replace(saved.setup.setup(), **others))
        except AgentError:
            raise
        except (OSError, ValueError, WhistError):
            raise NoSuchGameError("that game is no longer open: start a new one") from None
        self.replaced[key] = sorted(set(gone.values()))
        return game

    def close(self) -> None:
        """End the solver's processes."""
        self.solver.close()
        self.roster.close()


async def _room(request: Request) -> Room:
    room: Room = request.app.state.room
    return room


TheRoom = Annotated[Room, Depends(_room)]
