"""The conversation at a terminal."""

import itertools
import os
import time
from contextlib import closing, suppress
from pathlib import Path

from rich.console import Console

from whist_env.errors import WhistError
from whist_env.pbn import Board, write_pbn
from whist_env.play.game import SOUTH, Game, Setup
from whist_env.play.review import Review
from whist_env.play.roster import Roster
from whist_env.play.terminal.notation import read_card
from whist_env.play.terminal.screen import Screen
from whist_env.play.worker import Worker
from whist_env.rules import Rules

_PAUSE = 0.35  # seconds before an agent's card
_IN_PLAY = "Type a card (hk, s10) or just its rank, or one of: hint, hand, help, quit."


class _Quit(Exception):
    """The person has left the table."""


def sit_down(roster: Roster, setup: Setup, seed: int | None = None) -> None:
    """Play until the episode ends, or the person quits."""
    screen = Screen(Console(highlight=False))
    screen.say("North: {}. East: {}. South: {}. West: {}.".format(*(name or "you" for name in setup.seats)))
    if setup.south is None:
        screen.say(_IN_PLAY)
    with closing(Worker()) as solver, suppress(_Quit, EOFError, KeyboardInterrupt):
        Sitting(screen, roster, solver, Game(roster, setup, seed)).run()
    screen.say()


class Sitting:
    """One game at the terminal. A replay is a sitting within it."""

    def __init__(
        self, screen: Screen, roster: Roster, solver: Worker, game: Game, replay: bool = False
    ) -> None:
        self._screen, self._roster, self._solver, self._game = screen, roster, solver, game
        self._is_replay = replay

    def run(self) -> None:
        """Play each deal, and talk it over."""
        while True:
            self._screen.deal(self._game.scene(), len(self._game.results) + 1)
            while (board := self._game.board()) is None:
                self._turn()
            self._screen.result(self._game.results[-1])
            self._talk_over(board)
            if self._game.waiting_for == "nothing":
                return
            self._game.next_deal()

    def _turn(self) -> None:
        scene = self._game.scene()
        if len(scene.trick.cards) % 4 == 0:
            self._screen.trick(scene)
            if self._game.setup.south is not None:
                self._screen.hands(scene)
        if self._game.waiting_for == "person":
            self._persons_turn()
        else:
            time.sleep(_PAUSE if self._screen.console.is_terminal else 0)
            self._game.advance()
        self._screen.card(self._game.scene().trick)

    def _persons_turn(self) -> None:
        game, legal, moves = self._game, self._game.legal(), self._game.moves
        self._screen.hand(game.scene(), SOUTH, legal)
        while game.moves == moves:
            typed = self._ask("Your card (Enter plays the only one): " if len(legal) == 1 else "Your card: ")
            try:
                self._obey(typed or (legal[0] if len(legal) == 1 else "help"))
            except WhistError as error:
                self._complain(error)

    def _obey(self, typed: str) -> None:
        match typed.lower():
            case "hint" | "?":
                self._screen.hint(self._game.hint(), self._game.setup.adviser)
            case "hand":
                self._screen.hand(self._game.scene(), SOUTH, self._game.legal())
            case "help":
                self._screen.say(_IN_PLAY)
            case _:
                self._game.play(read_card(typed, self._game.legal()))

    def _talk_over(self, board: Board) -> None:
        last = "goes back to the game" if self._is_replay else "leaves the table"
        enter = "deals again" if self._game.waiting_for == "deal" else last
        while typed := self._ask(f"review, replay, save [FILE] or quit; Enter {enter}: "):
            word, _, rest = typed.partition(" ")
            try:
                self._obey_after_deal(board, word.lower(), rest.strip())
            except (WhistError, OSError) as error:
                self._complain(error)

    def _obey_after_deal(self, board: Board, word: str, rest: str) -> None:
        match word:
            case "review":
                self._review(board)
            case "replay":
                game = Game(self._roster, self._game.setup, deal=board.deal)
                Sitting(self._screen, self._roster, self._solver, game, replay=True).run()
            case "save":
                path = Path(os.path.expanduser(rest)) if rest else _unused_path()  # noqa: PTH111 (pathlib raises)
                write_pbn(path, [board])
                self._screen.say(f"Saved {path}.")
            case _:
                self._screen.say(f"{word!r} is not one of the choices.", style="yellow")

    def _review(self, board: Board) -> None:
        rules, adviser = Rules(**self._game.setup.rules), self._roster.player(self._game.setup.adviser)
        review = Review(board, rules.honours, rules.points_to_win)
        costs, stepping = self._costs(review), True
        for trick in range(13):
            self._screen.trick(review.scenes[4 * trick])
            self._screen.hands(review.scenes[4 * trick])
            for ply, liked in enumerate(review.preferences(adviser, trick), 4 * trick):
                cost = f"  ** cost {costs[ply]} trick{'s' * (costs[ply] > 1)} **" if costs[ply] else ""
                thoughts = self._screen.preferences(liked, most=3)
                self._screen.card(review.scenes[ply + 1].trick, f"{adviser.name}: ", thoughts, cost)
            if stepping and trick < 12:
                typed = self._ask("all or back; Enter shows the next trick: ").lower()
                if typed == "back":
                    return
                stepping = typed != "all"

    def _costs(self, review: Review) -> list[int]:
        self._screen.say("Solving the deal...", style="dim")
        try:
            return review.costs(self._solver)
        except WhistError as error:
            self._complain(error)
            return [0] * 52

    def _ask(self, prompt: str) -> str:
        typed = self._screen.console.input(prompt, markup=False).strip()
        if typed.lower() in ("quit", "exit"):
            raise _Quit
        return typed

    def _complain(self, error: Exception) -> None:
        self._screen.say(str(error)[:1].upper() + str(error)[1:], style="yellow")


def _unused_path() -> Path:
    return next(path for number in itertools.count(1) if not (path := Path(f"whist-{number}.pbn")).exists())
