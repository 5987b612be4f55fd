"""What the page sends, and what a saved game holds. These check the shapes, and the engine the values."""

from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from whist_env.cards import NUM_CARDS, NUM_RANKS, card_name, parse_card
from whist_env.deals import Deal
from whist_env.pbn import Board
from whist_env.rules import Rules
from whist_env.table.game import Game, Setup
from whist_env.table.roster import Roster
from whist_env.table.words import read_trumps


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class RuleOptions(Message):
    episode: str = "game"
    honours: bool = False
    points_to_win: int = 5
    trump: str | list[str] = "turn_up"

    @classmethod
    def of(cls, rules: Rules) -> "RuleOptions":
        trump = rules.trump if isinstance(rules.trump, str) else list(rules.trump)
        return cls(
            episode=rules.episode, honours=rules.honours, points_to_win=rules.points_to_win, trump=trump
        )

    def options(self) -> dict[str, Any]:
        return {**self.model_dump(), "trump": read_trumps(self.trump)}


class SetupMessage(Message):
    north: str
    east: str
    west: str
    adviser: str
    south: str | None = None
    open_hands: bool = False
    rules: RuleOptions = RuleOptions()

    def setup(self) -> Setup:
        return Setup(**self.model_dump(exclude={"rules"}), rules=self.rules.options())


class BoardMessage(Message):
    """A board. The page holds these, so the server stores no upload."""

    deal: dict[str, Any]  # the options of `reset`
    plays: list[str] = Field(default=[], max_length=NUM_CARDS)
    result: list[int] | None = None
    rules: RuleOptions | None = None
    games: list[int] | None = None
    number: int | None = None
    event: str | None = None
    players: list[str] | None = None
    turn_up_drawn: bool = False

    @classmethod
    def of(cls, board: Board, place: int | None = None) -> "BoardMessage":
        """`place`, in its file, numbers a board that has no number."""
        return cls(
            deal=board.deal.options(),
            plays=list(map(card_name, board.plays)),
            result=None if board.result is None else list(board.result),
            rules=None if board.rules is None else RuleOptions.of(board.rules),
            games=None if board.games is None else list(board.games),
            number=place if board.number is None else board.number,
            event=board.event,
            turn_up_drawn=board.turn_up_drawn,
            players=None if board.players is None else list(board.players),
        )

    def board(self) -> Board:
        deal, plays = Deal.from_options(self.deal), tuple(map(parse_card, self.plays))
        rules = None if self.rules is None else Rules(**self.rules.options())
        return Board(deal, plays, rules=rules, **self.model_dump(exclude={"deal", "plays", "rules"}))


class NewGame(Message):
    setup: SetupMessage
    board: BoardMessage | None = None  # to replay
    dealt: int = Field(default=0, ge=0)  # as the last game gave it, to go on with its rotation


class Move(Message):
    moves: int  # the game's count as the page knows it, so that no move is made twice


class CardMove(Move):
    card: str


class Study(Message):
    board: BoardMessage
    rules: RuleOptions = RuleOptions()  # for a board that has none of its own


class TrickStudy(Study):
    agent: str
    game: str | None = None  # the key of the game that the board is from, if any
    trick: int = Field(ge=0, le=NUM_RANKS - 1)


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
