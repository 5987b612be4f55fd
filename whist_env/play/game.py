"""One sitting at the table."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any

from whist_env.cards import SUIT_NAMES, Card, Seat, card_name
from whist_env.deals import Deal
from whist_env.engine.play import legal_cards
from whist_env.engine.record import Table
from whist_env.engine.tables import Tables
from whist_env.errors import IllegalCardError, InvalidInputError, WhistError
from whist_env.pbn import Board
from whist_env.play import advice
from whist_env.play.result import Result
from whist_env.play.roster import Roster, observation_at
from whist_env.render.scene import Scene, sorted_names
from whist_env.rules import DEAL, Rules

SOUTH: Seat = 2


class OutOfTurnError(WhistError, RuntimeError):
    """The game is not at a point where this can be done."""


@dataclass(frozen=True)
class Setup:
    """Agents by name, and rule options. With an agent at South too, the person only watches."""

    north: str
    east: str
    west: str
    adviser: str
    south: str | None = None
    open_hands: bool = False
    rules: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        Rules.from_options(**self.rules)
        if self.open_hands and self.south is None:
            raise InvalidInputError("the hands can be open only when four agents play: add --watch")

    @property
    def seats(self) -> tuple[str | None, ...]:
        """From North; `None` is the person."""
        return self.north, self.east, self.south, self.west

    def for_replay(self, deal: Deal) -> "Setup":
        """The same table with the person at South, for playing one set deal."""
        target = target_for(deal, Rules.from_options(**self.rules).points_to_win)
        rules = {**self.rules, "episode": "deal", "points_to_win": target}
        return replace(self, south=None, open_hands=False, rules=rules)


def target_for(deal: Deal, points_to_win: int) -> int:
    """The points that win the game, raised if need be for a recorded deal from a longer game."""
    return max(points_to_win, max(deal.score) + 1)


class Game:
    """A deal, a game or a rubber, one card at a time. It rests after each deal until `next_deal`.

    Given a `deal`, it is a replay: the person plays that deal alone.
    """

    def __init__(
        self, roster: Roster, setup: Setup, seed: int | None = None, deal: Deal | None = None
    ) -> None:
        self.setup = setup if deal is None else setup.for_replay(deal)
        self._tables = Tables(1, seed, autoreset=False, **self.setup.rules)
        if deal is not None:
            self._tables.reset(deals=deal)
        self._players = [None if name is None else roster.player(name) for name in setup.seats]
        self._adviser = roster.player(setup.adviser)
        self._ended: Tables | None = None  # the deal just played, while the game rests
        self.results: list[Result] = []
        self.moves = 0  # counts every change, so that a caller can tell when it is behind

    @property
    def waiting_for(self) -> str:
        """`person`, `agent`, `deal` (call `next_deal`), or `nothing` once it is all over."""
        if self._ended is not None:
            return "nothing" if self._tables.done[0] else "deal"
        return "agent" if self._players[self._table["turn"]] else "person"

    def scene(self) -> Scene:
        """The table from South's chair."""
        shown = self._tables if self._ended is None else self._ended
        return Scene.of(shown.records[0], None if self.setup.open_hands else SOUTH)

    def legal(self) -> tuple[str, ...]:
        """The cards that the person may play now."""
        return sorted_names(legal_cards(self._table)) if self.waiting_for == "person" else ()

    def board(self) -> Board | None:
        """The deal with all its cards, once it has ended."""
        if self._ended is None:
            return None
        players = [name or "You" for name in self.setup.seats]
        return Board(self._ended.deal(0), self._ended.plays(0), number=len(self.results), players=players)

    def play(self, card: Card) -> None:
        """Play the person's card. One that is not legal is taken back, and the error says why."""
        self._expect("person", "it is not your turn")
        if not int(self._table["hands"][SOUTH]) >> card & 1:
            raise IllegalCardError(f"you do not hold {card_name(card)}")
        if card_name(card) not in self.legal():
            suit = SUIT_NAMES[self._table["led"]]
            raise IllegalCardError(f"that card is taken back: you hold {suit}, so you must follow suit")
        self._step(card)

    def advance(self) -> None:
        """Let the agent on play choose its card."""
        self._expect("agent", "no agent is on play")
        player = self._players[self._table["turn"]]
        assert player is not None
        self._step(player.ask(advice.card, observation_at(self._tables)))

    def next_deal(self) -> None:
        """Go on from a deal that has ended."""
        self._expect("deal", "there is no new deal to start now")
        self._ended = None
        self.moves += 1

    def hint(self) -> advice.Hint:
        """The adviser's thoughts on South's card, from South's observation alone."""
        if self._ended is not None or self._table["turn"] != SOUTH:
            raise OutOfTurnError("a hint is given only when South is on play")
        return self._adviser.ask(advice.hint, observation_at(self._tables))

    @property
    def _table(self) -> Table:
        return self._tables.records[0]

    def _expect(self, party: str, otherwise: str) -> None:
        if self.waiting_for != party:
            raise OutOfTurnError(otherwise)

    def _step(self, card: Card) -> None:
        # The engine deals again on the last card, so a copy plays it as a single deal and rests there.
        resting = copy.deepcopy(self._tables) if self._table["ply"] == 51 else None
        self._tables.step([card])
        self.moves += 1
        if resting is not None:
            resting.records["episode"] = DEAL
            resting.step([card])
            self._ended = resting
            self.results.append(Result.of(resting.records[0], self._table))
