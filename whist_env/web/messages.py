"""What the page sends. The engine checks the values; these check the shapes."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from whist_env.cards import card_name, parse_card
from whist_env.deals import Deal
from whist_env.pbn import Board
from whist_env.play.game import Setup

_MAX_NAME = 80


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class RuleOptions(Message):
    episode: str = "game"
    honours: bool = False
    points_to_win: int = 5
    trump: str | list[str] = "turn_up"


class Seating(Message):
    north: str
    east: str
    west: str
    adviser: str
    south: str | None = None
    open_hands: bool = False
    rules: RuleOptions = RuleOptions()

    def setup(self) -> Setup:
        return Setup(**self.model_dump())


class Record(Message):
    """A board. The page holds these, so the server stores no upload."""

    deal: dict[str, Any]  # the options of `reset`
    plays: list[str] = Field(default=[], max_length=52)
    result: list[int] | None = None
    number: int | None = None
    players: list[str] | None = None

    @classmethod
    def of(cls, board: Board) -> "Record":
        return cls(
            deal=board.deal.options(),
            plays=list(map(card_name, board.plays)),
            result=None if board.result is None else list(board.result),
            number=board.number,
            players=None if board.players is None else [name[:_MAX_NAME] for name in board.players],
        )

    def board(self) -> Board:
        result: Any = self.result  # Board checks that it is a pair
        deal, plays = Deal.from_options(self.deal), map(parse_card, self.plays)
        return Board(deal, plays, result=result, number=self.number, players=self.players)


class NewGame(Message):
    setup: Seating
    board: Record | None = None  # to replay


class Move(Message):
    moves: int  # the game's count as the page knows it, so that no move is made twice


class CardMove(Move):
    card: str


class Study(Message):
    board: Record
    rules: RuleOptions = RuleOptions()


class TrickStudy(Study):
    agent: str
    trick: int = Field(ge=0, le=12)
