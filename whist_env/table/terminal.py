"""The table in a terminal. It reads whole lines, so it works over any SSH link and through a pipe."""

import itertools
import time
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from whist_env._support.files import user_path
from whist_env.cards import (
    NUM_CARDS,
    NUM_RANKS,
    RANKS,
    SEAT_NAMES,
    SUIT_LETTERS,
    SUIT_NAMES,
    SUIT_SIGNS,
    SUITS,
    Card,
    Seat,
    parse_card,
)
from whist_env.errors import InvalidCardError, InvalidInputError, WhistError
from whist_env.pbn import Board, write_pbn
from whist_env.render.scene import SUIT_ORDER, Scene, Trick
from whist_env.table.game import SOUTH, Game, Setup
from whist_env.table.review import Review
from whist_env.table.roster import Hint, Opinion, Roster
from whist_env.table.scoring import Result
from whist_env.table.solver import SolverQueue
from whist_env.table.words import strength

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
        self, screen: "Screen", roster: Roster, solver: SolverQueue, game: Game, replay: bool = False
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
                self._offered = hint.opinion.choices[0], "the hinted one"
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
        if over:
            others = ", again or quit"
        elif self._is_replay:
            others = " or quit; Enter goes back to the game"
        else:
            others = " or quit; Enter deals again"
        while (typed := self._ask(f"review [DEAL], replay [DEAL], save [FILE]{others}: ")) or over:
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
            for ply, opinion in enumerate(review.opinions(adviser, trick), 4 * trick):
                tricks = "trick" if costs[ply] == 1 else "tricks"
                cost = f"  ** cost {costs[ply]} {tricks} **" if costs[ply] else ""
                thoughts = self._screen.opinion(opinion, most=3)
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


class Screen:
    """Prints line after line, so that the terminal's own scrollback keeps the deal."""

    def __init__(self, console: Console) -> None:
        self.console = console

    def say(self, *parts: str | Text, style: str = "") -> None:
        """Print a line. It is never read as markup."""
        self.console.print(Text.assemble(*parts, style=style))

    def heading(self, title: str) -> None:
        """Print a rule across the screen."""
        self.console.rule(Text(title), align="left", style="dim")

    def seats(self, agents: Iterable[str | None]) -> None:
        """Say who sits where, from North, with a word on each agent's strength."""
        for seat, agent in zip(SEAT_NAMES, agents, strict=True):
            word = agent and strength(agent)
            self.say(f"{seat}: {agent or 'you'}", f" ({word})" if word else "")

    def deal(self, scene: Scene, number: int) -> None:
        """Announce a deal."""
        self.say()
        title = f"Deal {number}"
        if scene.games:
            ours, theirs = scene.games
            title += f" of the rubber, game {ours + theirs + 1} (games N-S {ours} E-W {theirs})"
        self.heading(title)
        shown = (" and turns up ", self._card(scene.turn_up)) if scene.turn_up else ()
        self.say(f"{SEAT_NAMES[scene.dealer]} deals", *shown, ". ", self._trumps(scene), ".")

    def trick(self, scene: Scene) -> None:
        """Announce the trick that is about to be led."""
        self.heading(f"Trick {sum(scene.tricks) + 1}")
        tricks, score = (f"N-S {ours} E-W {theirs}" for ours, theirs in (scene.tricks, scene.score))
        points = f" | Points {score} (to {scene.points_to_win})" if scene.points_to_win else ""
        self.say(self._trumps(scene), f" | Tricks {tricks}{points}")

    def card(self, trick: Trick, *notes: str | Text) -> None:
        """Print the trick's latest card, and then its winner if it has one."""
        seat, name = trick.plays()[-1]
        card = self._card(name)
        card.pad_right(5 - len(card) if notes else 0)
        self.say(f"  {SEAT_NAMES[seat]:<6}", card, *notes)
        if trick.winner is not None:
            self.say(f"  {SEAT_NAMES[trick.winner]} wins the trick.", style="green")

    def hand(self, scene: Scene, seat: Seat, legal: Collection[str]) -> None:
        """Print a hand, with an arrow at each suit that may be played."""
        self.say("Your hand:")
        for suit in SUIT_ORDER:
            playable = any(name[0] == suit for name in legal)
            holding = self._holding(suit, scene.hands[seat] or (), legal)
            self.say("  > " if playable else "    ", holding, style="" if playable else "dim")

    def hands(self, scene: Scene) -> None:
        """Print the hands that are face up, side by side."""
        shown = {SEAT_NAMES[seat]: hand for seat, hand in enumerate(scene.hands) if hand is not None}
        table = Table(*shown, box=None)
        for suit in SUIT_ORDER:
            table.add_row(*(self._holding(suit, hand) for hand in shown.values()))
        self.console.print(table)

    def opinion(self, opinion: Opinion, most: int = NUM_RANKS) -> Text:
        """The cards that an agent likes, best first, with their probabilities if it states any."""
        if not opinion.probabilities:
            return self._card(opinion.choices[0]) if opinion.choices else Text("no usable reply")
        ranked = list(opinion.probabilities.items())[:most]
        text = Text(", ").join(self._card(name).append(f" {chance:.0%}") for name, chance in ranked)
        return text if opinion.searches == 1 else text.append(f" (mean of {opinion.searches} searches)")

    def hint(self, hint: Hint, adviser: str) -> None:
        """Print a hint: the cards to play, then a grid of the unseen cards for each suit."""
        self.say(f"{adviser} would play: ", self.opinion(hint.opinion))
        source = "by counting alone" if hint.counted else f"as {adviser} believes"
        self.say(f"Who holds each unseen card, in per cent, {source}:")
        for suit in SUIT_ORDER:
            unseen = {name: row for name, row in hint.beliefs.items() if name[0] == suit}
            if unseen:
                self.say(" " * 7, *(Text(" " * (4 - len(card))) + card for card in map(self._card, unseen)))
                for place, seat in enumerate(("West", "North", "East")):
                    self.say(f"  {seat:<5}", *(f"{100 * row[place]:4.0f}" for row in unseen.values()))

    def result(self, result: Result) -> None:
        """Print how a deal ended."""
        self.heading(result.headline)
        for line in (*result.details, "Points: North-South {}, East-West {}.".format(*result.score)):
            self.say(line)

    def _trumps(self, scene: Scene) -> Text:
        if scene.trump is None:
            return Text("No trumps")
        return Text.assemble("Trumps: ", self._suit(scene.trump), f" {SUIT_NAMES[SUITS.index(scene.trump)]}")

    def _suit(self, suit: str) -> Text:
        """A suit's sign, or its letter where the terminal has no Unicode."""
        sign = SUIT_SIGNS[suit] if self.console.encoding.startswith("utf") else suit
        return Text(sign, "red" if suit in "DH" else "")

    def _card(self, name: str) -> Text:
        return Text.assemble(self._suit(name[0]), _rank(name))

    def _holding(self, suit: str, hand: Iterable[str], marked: Collection[str] = ()) -> Text:
        """A hand's cards of one suit."""
        ranks = [Text(_rank(name), "bold" if name in marked else "") for name in hand if name[0] == suit]
        return Text(" ").join([self._suit(suit), *(ranks or [Text("-")])])


def _rank(name: str) -> str:
    return name[1].replace("T", "10")


def read_card(typed: str, legal: Collection[str]) -> Card:
    """The card meant by `hk`, `kh`, `h10`, or by a rank alone if only one legal card has it."""
    text = "".join(typed.split()).upper().translate(SUIT_LETTERS).replace("10", "T")
    if len(text) == 1 and text in RANKS:
        fitting = [name for name in legal if name[1] == text]
        if len(fitting) != 1:
            how_many = "more than one" if fitting else "no"
            raise InvalidCardError(f"{how_many} legal card has that rank: add the suit")
        return parse_card(fitting[0])
    try:
        return parse_card(text[::-1] if text[-1:] in SUITS else text)
    except InvalidCardError:
        raise InvalidCardError(
            f"{typed!r} is not a card: type suit and rank, as in hk or s10, or help"
        ) from None
