"""The conversation at a terminal."""

import itertools
import time
from contextlib import closing, suppress
from pathlib import Path

from rich.console import Console

from whist_env._support.files import user_path
from whist_env.cards import NUM_CARDS, NUM_RANKS
from whist_env.errors import InvalidInputError, WhistError
from whist_env.pbn import Board, write_pbn
from whist_env.play.game import SOUTH, Game, Setup
from whist_env.play.review import Review
from whist_env.play.roster import Roster
from whist_env.play.terminal.notation import read_card
from whist_env.play.terminal.screen import Screen
from whist_env.play.worker import SolverQueue

_PAUSE = 0.35  # seconds before an agent's card
_IN_PLAY = "Type a card (hk, s10) or just its rank, or one of: hint, hand, help, quit."
_RULES = """\
Follow suit if you can. The highest trump wins the trick, or else the highest card of the suit led.
Each trick beyond six scores a point.
Honours, where they count, are the ace, king, queen and jack of trumps: three score 2, and all four 4. \
They score nothing once tricks have ended the game, or for a side that began the deal one point short.
A rubber goes to the first side to win two games, each from no score."""


class _Quit(Exception):
    """The person has left the table."""


def sit_down(roster: Roster, setup: Setup, seed: int | None = None) -> None:
    """Play until the episode ends, or the person quits."""
    screen = Screen(Console(highlight=False))
    screen.seats(setup.seats)
    if setup.south is None:
        screen.say(_IN_PLAY)
    with closing(SolverQueue()) as solver, suppress(_Quit, EOFError, KeyboardInterrupt):
        game, seeds = Game(roster, setup, seed), itertools.count(1)
        while Sitting(screen, roster, solver, game).run():
            game = Game(roster, setup, None if seed is None else seed + next(seeds), dealt=game.dealt)
    screen.say()


class Sitting:
    """One game at the terminal. A replay is a sitting within it."""

    def __init__(
        self, screen: Screen, roster: Roster, solver: SolverQueue, game: Game, replay: bool = False
    ) -> None:
        self._screen, self._roster, self._solver, self._game = screen, roster, solver, game
        self._is_replay = replay
        self._offered: tuple[str, str] | None = None  # the card that Enter plays, and why

    def run(self) -> bool:
        """Play each deal, and take commands after it. Returns whether the person asks for another game."""
        while True:
            self._screen.deal(self._game.scene(), self._game.number)
            while self._game.board() is None:
                self._turn()
            self._screen.result(self._game.results[-1])
            for warning in self._game.warnings():
                self._screen.say(warning, style="yellow")
            again = self._after_deal()
            if self._game.waiting_for == "nothing":
                return again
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
            self._agents_turn()
        self._screen.card(self._game.scene().trick)

    def _agents_turn(self) -> None:
        while True:
            try:
                return self._game.advance()
            except WhistError as error:
                self._complain(error)
                self._ask("quit, or Enter to try again: ")

    def _persons_turn(self) -> None:
        game, legal, moves = self._game, self._game.legal(), self._game.moves
        self._screen.hand(game.scene(), SOUTH, legal)
        self._offered = (legal[0], "the only one") if len(legal) == 1 else None
        while game.moves == moves:
            card, reason = self._offered or ("help", None)
            typed = self._ask(f"Your card (Enter plays {reason}): " if reason else "Your card: ")
            try:
                self._obey(typed or card)
            except WhistError as error:
                self._complain(error)

    def _obey(self, typed: str) -> None:
        match typed.lower():
            case "hint" | "h" | "?":
                hint = self._game.hint()
                self._screen.hint(hint, self._game.setup.adviser)
                self._offered = next(iter(hint.preferences)), "the hinted one"
            case "hand":
                self._screen.hand(self._game.scene(), SOUTH, self._game.legal())
            case "help":
                self._screen.say(_RULES, "\n", _IN_PLAY)
            case _:
                self._game.play(read_card(typed, self._game.legal()))

    def _after_deal(self) -> bool:
        """Take commands until Enter, or until `again` once it is all over. Returns whether it was `again`.

        Enter does not leave a finished game, or one Enter too many would lose it before it could be saved.
        """
        over = self._game.waiting_for == "nothing" and not self._is_replay
        enter = "" if over else "; Enter goes back to the game" if self._is_replay else "; Enter deals again"
        choices = f"review [DEAL], replay [DEAL], save [FILE]{', again' * over} or quit"
        while (typed := self._ask(f"{choices}{enter}: ")) or over:
            if over and typed.lower() == "again":
                return True
            word, _, rest = typed.partition(" ")
            try:
                self._obey_after_deal(word.lower(), rest.strip())
            except (WhistError, OSError) as error:
                self._complain(error)
        return False

    def _obey_after_deal(self, word: str, rest: str) -> None:
        match word:
            case "":
                pass
            case "help":
                self._screen.say(_RULES)
            case "review":
                self._review(self._board(rest))
            case "replay":
                game = Game(self._roster, self._game.setup, deal=self._board(rest))
                Sitting(self._screen, self._roster, self._solver, game, replay=True).run()
            case "save":
                path = user_path(rest) if rest else _unused_path()
                write_pbn(path, self._game.boards[-1:])
                self._screen.say(f"Saved {path}.")
            case _:
                self._screen.say(f"{word!r} is not one of the choices.", style="yellow")

    def _board(self, typed: str) -> Board:
        """The deal with this number, or else the last one."""
        boards = {str(board.number): board for board in self._game.boards}
        if typed and typed not in boards:
            raise InvalidInputError(f"there is no deal {typed}: choose from {', '.join(boards)}")
        return boards[typed] if typed else self._game.boards[-1]

    def _review(self, board: Board) -> None:
        adviser, review = self._roster.agent(self._game.setup.adviser), Review(board, game=self._game)
        costs, stepping = self._costs(review), True
        for trick in range(NUM_RANKS):
            self._screen.trick(review.scenes[4 * trick])
            self._screen.hands(review.scenes[4 * trick])
            for ply, liked in enumerate(review.preferences(adviser, trick), 4 * trick):
                cost = f"  ** cost {costs[ply]} trick{'s' * (costs[ply] > 1)} **" if costs[ply] else ""
                thoughts = self._screen.preferences(liked, most=3)
                self._screen.card(review.scenes[ply + 1].trick, f"{adviser.name}: ", thoughts, cost)
            if stepping and trick < NUM_RANKS - 1:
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
            return [0] * NUM_CARDS

    def _ask(self, prompt: str) -> str:
        typed = self._screen.console.input(prompt, markup=False).strip()
        if typed.lower() in ("quit", "exit"):
            raise _Quit
        return typed

    def _complain(self, error: Exception) -> None:
        self._screen.say(str(error)[:1].upper() + str(error)[1:], style="yellow")


def _unused_path() -> Path:
    return next(path for number in itertools.count(1) if not (path := Path(f"whist-{number}.pbn")).exists())
