"""Games on disk, where they outlast a restart. The browser cannot keep them, as they tell every hand."""

import re
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from whist_env._support.files import write_whole
from whist_env.cards import card_name, parse_card
from whist_env.play.game import Game, Setup
from whist_env.play.roster import Roster
from whist_env.web.messages import BoardMessage, Message, SetupMessage

MAX_SAVED = 200
_KEY = "[0-9a-f]" * 32


class SavedGame(Message):
    """A game as its seed and the cards played, from which the engine works out all the rest."""

    version: Literal[1]
    setup: SetupMessage
    seed: int
    dealt: int  # before this game began
    replayed: BoardMessage | None
    cards: str
    moves: int
    players: list[list[str]]  # of each deal that has ended

    @classmethod
    def of(cls, game: Game) -> "SavedGame":
        return cls(
            version=1,
            setup=SetupMessage(**asdict(game.setup)),
            seed=game.seed,
            dealt=game.dealt - len(game.boards),
            replayed=None if game.replayed is None else BoardMessage.of(game.replayed),
            cards=" ".join(map(card_name, game.cards)),
            moves=game.moves,
            players=[list(board.players or ()) for board in game.boards],
        )

    def game(self, roster: Roster, setup: Setup) -> Game:
        """The game where it stopped, with the agents of `setup`."""
        replayed = None if self.replayed is None else self.replayed.board()
        game = Game(roster, setup, self.seed, replayed, self.dealt)
        game.resume(list(map(parse_card, self.cards.split())), self.moves, self.players)
        return game


class SavedGames:
    """A folder with a file for each of the `MAX_SAVED` games that were played last."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._warned = False

    def save(self, key: str, game: Game) -> None:
        """Write the game. If that fails, say so once and let it go on."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(self._folder / f"{key}.json", SavedGame.of(game).model_dump_json().encode())
        except OSError as error:
            if not self._warned:
                print(f"warning: games will not outlast a restart: {error}", file=sys.stderr, flush=True)
            self._warned = True

    def load(self, key: str) -> SavedGame:
        """Raises `OSError` if there is no such game, and `ValueError` if its file is damaged."""
        if not re.fullmatch(_KEY, key):
            raise FileNotFoundError(key)
        return SavedGame.model_validate_json((self._folder / f"{key}.json").read_bytes())

    def drop_oldest(self) -> None:
        """Delete the games beyond `MAX_SAVED`."""
        with suppress(OSError):  # another server may be doing the same
            files = sorted(self._folder.glob(f"{_KEY}.json"), key=lambda file: file.stat().st_mtime_ns)
            for file in files[:-MAX_SAVED]:
                file.unlink()
