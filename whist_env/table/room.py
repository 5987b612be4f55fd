"""The browser's games, in memory and on disk. The browser cannot keep them, since they tell every hand."""

import copy
import itertools
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from whist_env._support.files import write_whole
from whist_env.errors import WhistError
from whist_env.pbn import Board
from whist_env.table.game import Game, OutOfTurnError, Setup
from whist_env.table.messages import SavedGame
from whist_env.table.roster import Roster
from whist_env.table.solver import SolverQueue

MAX_SAVED = 200
_KEY = "[0-9a-f]" * 32


class NoSuchGameError(WhistError, LookupError):
    """The game was never opened, or its file is gone or damaged."""


@dataclass
class OpenGame:
    """A game, and how it stands with its file."""

    game: Game
    stored: bytes | None = None  # the file as this server last read or wrote it
    replaced: tuple[str, ...] = ()  # the agents in that file that are no longer offered
    save_error: str | None = None


class Room:
    """All that the routes share. It saves each game in `folder`, which other servers may be using too.

    The games take `seed`, `seed + 1` and so on. A seed tells every hand, so none is sent to the page.
    """

    def __init__(self, roster: Roster, defaults: Setup, folder: Path, seed: int | None = None) -> None:
        self.roster = roster
        self.defaults = defaults
        self.solver = SolverQueue()
        self.run = secrets.token_hex(4)  # lets the page notice a restart
        self.seeded = seed is not None
        self._seeds: Iterator[int | None] = itertools.repeat(None) if seed is None else itertools.count(seed)
        self._folder = folder
        self._games: dict[str, OpenGame] = {}
        self._lock = threading.Lock()  # never held while an agent loads or thinks

    def open(self, setup: Setup, board: Board | None = None, dealt: int = 0) -> str:
        """Start a `Game`, and return its key."""
        for name in setup.agents:
            self.roster.agent(name).load()
        key = secrets.token_hex(16)
        with self._lock:
            self._games[key] = OpenGame(Game(self.roster, setup, next(self._seeds), board, dealt))
            self._save(key)
        for old, _ in self.saved()[MAX_SAVED:]:
            with suppress(OSError):  # another server may be doing the same
                self._file(old).unlink()
        return key

    @contextmanager
    def read(self, key: str) -> Iterator[OpenGame]:
        """A game, which no other request changes meanwhile. If another server has played on, so has it."""
        with self._lock:
            stored = self._stored(key)
            if key not in self._games or stored not in (None, self._games[key].stored):
                self._games[key] = self._restore(stored)
            yield self._games[key]

    @contextmanager
    def game(self, key: str) -> Iterator[Game]:
        """A game in which to make a move, which is then saved."""
        with self.read(key) as opened:
            yield opened.game
            self._save(key)

    def snapshot(self, key: str) -> Game:
        """A copy of a game, about which an agent can think for as long as it likes."""
        with self.read(key) as opened:
            return copy.copy(opened.game)

    def saved(self) -> list[tuple[str, float]]:
        """The key of each saved game, and when it was last played, with the latest first."""
        times = {}
        for file in self._folder.glob(f"{_KEY}.json"):
            with suppress(OSError):  # another server may have deleted it
                times[file.stem] = file.stat().st_mtime
        return sorted(times.items(), key=lambda entry: -entry[1])

    def close(self) -> None:
        """Let a save finish, and end the solver's process. The roster is closed by whoever made it."""
        with self._lock:
            self.solver.close()

    def _file(self, key: str) -> Path:
        return self._folder / f"{key}.json"

    def _stored(self, key: str) -> bytes | None:
        try:
            return self._file(key).read_bytes() if re.fullmatch(_KEY, key) else None
        except OSError:
            return None

    def _save(self, key: str) -> None:
        """Write a game, unless another server has moved first. If writing fails, the game goes on unsaved."""
        opened = self._games[key]
        data = SavedGame.of(opened.game).model_dump_json().encode()
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._folder / ".lock", timeout=30):
                if self._stored(key) not in (None, opened.stored):
                    raise OutOfTurnError("the game has moved on")
                write_whole(self._file(key), data)
        except OSError as error:
            opened.save_error = f"This game is not saved, and will not outlast a restart: {error}"
        else:
            opened.stored, opened.save_error = data, None

    def _restore(self, stored: bytes | None) -> OpenGame:
        """A saved game. An agent that is no longer on offer gives its seat to the command line's."""
        try:
            saved = SavedGame.model_validate_json(stored or b"")
            seated = saved.setup.model_dump(exclude={"rules", "open_hands"}, exclude_none=True)
            gone = {seat: name for seat, name in seated.items() if name not in self.roster.seatable}
            others = {seat: getattr(self.defaults, seat) or self.defaults.north for seat in gone}
            game = saved.game(self.roster, saved.setup.model_copy(update=others).setup())
        except (ValueError, WhistError):
            raise NoSuchGameError("that game is no longer open: start a new one") from None
        return OpenGame(game, stored, tuple(sorted(set(gone.values()))))
