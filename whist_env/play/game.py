"""One sitting at the table."""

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
from whist_env.rules import Rules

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

    def for_replay(self, board: Board) -> "Setup":
        """The same table with the person at South, for one board, under its own rules if it has any."""
        ours = Rules.from_options(**self.rules)
        rules = {**self.rules, "episode": "deal", **board.rule_options(ours.honours, ours.points_to_win)}
        return replace(self, south=None, open_hands=False, rules=rules)


class Game:
    """A deal, a game or a rubber, one card at a time. It rests after each deal until `next_deal`.

    Given a `deal`, it is a replay: the person plays that deal alone. `dealt` counts the deals of earlier
    games at this table, so that a rotation of trumps goes on from where they left it.
    """

    def __init__(
        self,
        roster: Roster,
        setup: Setup,
        seed: int | None = None,
        deal: Board | Deal | None = None,
        dealt: int = 0,
    ) -> None:
        board = Board(deal) if isinstance(deal, Deal) else deal
        self.setup = setup if board is None else setup.for_replay(board)
        self._tables = Tables(1, seed, autoreset=False, **_rotated(self.setup.rules, dealt))
        if board is not None:
            self._tables.reset(deals=board.deal)
        episode = Rules.from_options(**self.setup.rules).episode
        self._players = [None if name is None else roster.player(name, episode) for name in self.setup.seats]
        self._adviser = roster.player(setup.adviser, episode)
        self._ended: Tables | None = None  # the deal just played, while the game rests
        self._chosen: Card | None = None  # by the agent on play, which has yet to play it
        self.boards: list[Board] = []  # the deals that have ended, with all their cards
        self.results: list[Result] = []
        self.dealt = dealt  # and this game's too, as they end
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
        return None if self._ended is None else self.boards[-1]

    def play(self, card: Card) -> None:
        """Play the person's card. One that is not legal is taken back, and the error says why."""
        self._expect("person", "it is not your turn")
        if not int(self._table["hands"][SOUTH]) >> card & 1:
            raise IllegalCardError(f"you do not hold {card_name(card)}")
        if card_name(card) not in self.legal():
            suit = SUIT_NAMES[self._table["led"]]
            raise IllegalCardError(f"that card is taken back: you hold {suit}, so you must follow suit")
        self._step(card)

    def think(self) -> Card:
        """Let the agent on play choose its card without playing it, so that a pause can still stop it."""
        self._expect("agent", "no agent is on play")
        player = self._players[self._table["turn"]]
        assert player is not None
        if self._chosen is None:
            self._chosen = player.ask(advice.card, observation_at(self._tables))
        return self._chosen

    def advance(self) -> None:
        """Let the agent on play play its card."""
        self._step(self.think())
        self._chosen = None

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
        resting = self._tables.ending(0)
        self._tables.step([card])
        self.moves += 1
        if resting is not None:
            self._ended = resting
            self.results.append(Result.of(resting.records[0], self._table))
            players = [name or "You" for name in self.setup.seats]
            deal, plays, rules = resting.deal(0), resting.plays(0), self._tables.rules
            self.boards.append(Board(deal, plays, rules=rules, number=len(self.results), players=players))
            self.dealt += 1


def _rotated(rules: dict[str, Any], deals: int) -> dict[str, Any]:
    trumps = Rules.from_options(**rules).trump
    if isinstance(trumps, str):
        return rules
    start = deals % len(trumps)
    return {**rules, "trump": [*trumps[start:], *trumps[:start]]}
