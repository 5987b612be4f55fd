"""A deal, a game or a rubber at the table, one card at a time."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from whist_env.cards import SUIT_NAMES, Card, Seat, card_name
from whist_env.deals import Deal
from whist_env.engine.game import legal_cards
from whist_env.engine.record import Records, Table
from whist_env.engine.tables import Tables
from whist_env.errors import IllegalCardError, InvalidInputError, WhistError
from whist_env.pbn import Board
from whist_env.render.scene import Scene, sorted_names
from whist_env.rules import Rules
from whist_env.table.roster import Hint, Roster
from whist_env.table.scoring import Result, is_single, scene_of, scored_singly, with_rules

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

    @property
    def agents(self) -> list[str]:
        """The agents that play or advise, each named once."""
        return [name for name in dict.fromkeys((*self.seats, self.adviser)) if name is not None]


class Game:
    """A deal, a game or a rubber, one card at a time. It rests after each deal until `next_deal`.

    Given a `deal`, it is a replay: the person plays that deal alone. `dealt` counts the deals of earlier
    games at this table, so that a rotation of trumps goes on from where they left it.

    Only `think` and `hint` wait for an agent. They read nothing that a move changes in place, so they may be
    called on a `copy.copy` of the game while the game itself goes on.
    """

    def __init__(
        self,
        roster: Roster,
        setup: Setup,
        seed: int | None = None,
        deal: Board | Deal | None = None,
        dealt: int = 0,
    ) -> None:
        self.seed = secrets.randbits(63) if seed is None else seed
        self.replayed: Board | None = None
        if deal is not None:
            self.replayed = with_rules(Board(deal) if isinstance(deal, Deal) else deal, Rules(**setup.rules))
            rules = {**setup.rules, "episode": "deal", **self.replayed.rule_options()}
            setup = replace(setup, south=None, open_hands=False, rules=rules)
        self.setup = setup
        self._tables = Tables(1, self.seed, autoreset=False, **_rotated(setup.rules, dealt))
        if self.replayed is not None:
            self._tables.reset(deals=self.replayed.deal)
            self._tables.records["games"] = self.replayed.games or (0, 0)
        self._agents = {name: roster.agent(name) for name in setup.agents}
        self.history: Records = self._tables.records.copy()  # the position before each card, and the present
        self._ended: Tables | None = None  # the deal just played, while the game rests
        self.boards: list[Board] = []  # the deals that have ended, with all their cards
        self.results: list[Result] = []
        self.cards: list[Card] = []  # all that have been played, in every deal
        self.dealt = dealt  # and this game's too, as they end
        self.moves = 0  # counts every change, so that a caller can tell when it is behind
        self._begun = self._board_so_far(self._tables)

    def resume(self, cards: Sequence[Card], moves: int, players: Sequence[Sequence[str]]) -> None:
        """Bring a new game to where one with the same seed stopped.

        Args:
            cards: That game's `cards`.
            moves: Its `moves`.
            players: Who played each of its `boards`, since other agents may sit there now.
        """
        for card in cards:
            if self.waiting_for == "deal":
                self.next_deal()
            self._step(card, players[len(self.boards)] if len(self.boards) < len(players) else None)
        if moves > self.moves:
            self.next_deal()

    @property
    def number(self) -> int:
        """The number of the deal in play, from 1. A replay keeps the number of its board."""
        if self.replayed is not None and self.replayed.number is not None:
            return self.replayed.number
        return len(self.boards) + 1

    @property
    def waiting_for(self) -> str:
        """`person`, `agent`, `deal` (call `next_deal`), or `nothing` once it is all over."""
        if self._ended is not None:
            return "nothing" if self._tables.done[0] else "deal"
        return "agent" if self.setup.seats[self._position["turn"]] else "person"

    def scene(self) -> Scene:
        """The table from South's chair."""
        shown = self._tables if self._ended is None else self._ended
        seat = None if self.setup.open_hands else SOUTH
        return scene_of(shown.records[0], self.board() or self._begun, seat)

    def legal(self) -> tuple[str, ...]:
        """The cards that the person may play now."""
        return sorted_names(legal_cards(self._position)) if self.waiting_for == "person" else ()

    def board(self) -> Board | None:
        """The deal with all its cards, once it has ended."""
        return None if self._ended is None else self.boards[-1]

    def play(self, card: Card) -> None:
        """Play the person's card. One that is not legal is taken back, and the error says why."""
        self._expect("person", "it is not your turn")
        if not int(self._position["hands"][SOUTH]) >> card & 1:
            raise IllegalCardError(f"you do not hold {card_name(card)}")
        if card_name(card) not in self.legal():
            suit = SUIT_NAMES[self._position["led"]]
            raise IllegalCardError(f"that card is taken back: you hold {suit}, so you must follow suit")
        self._step(card)

    def think(self) -> Card:
        """Let the agent on play choose its card without playing it, so that a pause can still stop it."""
        name = self.setup.seats[self._position["turn"]]
        if name is None or self._ended is not None:
            raise OutOfTurnError("no agent is on play")
        return self._agents[name].card(self.history)

    def advance(self, card: Card | None = None) -> None:
        """Play the card that `think` has given, or else think first."""
        self._expect("agent", "no agent is on play")
        self._step(self.think() if card is None else card)

    def next_deal(self) -> None:
        """Go on from a deal that has ended."""
        self._expect("deal", "there is no new deal to start now")
        self._ended, self._begun = None, self._board_so_far(self._tables)
        self.moves += 1

    def hint(self) -> Hint:
        """The adviser's advice on South's card, from South's observation alone."""
        if self._ended is not None or self._position["turn"] != SOUTH:
            raise OutOfTurnError("a hint is given only when South is on play")
        return self._agents[self.setup.adviser].hint(self.history)

    def warnings(self) -> list[str]:
        """What the person should know about the agents' play so far."""
        return list(filter(None, (agent.warning() for agent in self._agents.values())))

    @property
    def _position(self) -> Table:
        return self.history[-1]

    def _expect(self, party: str, otherwise: str) -> None:
        if self.waiting_for != party:
            raise OutOfTurnError(otherwise)

    def _step(self, card: Card, players: Sequence[str] | None = None) -> None:
        if not legal_cards(self._position) >> card & 1:
            raise IllegalCardError(f"{card_name(card)} cannot be played at this point of the game")
        resting = self._tables.ending(0)
        board = None if resting is None else self._board_so_far(resting, players)
        self._tables.step([card])
        self.cards.append(card)
        self.history = np.concatenate([self.history, self._tables.records])
        self.moves += 1
        if resting is not None and board is not None:
            self._ended = resting
            ended = scored_singly(board) if is_single(board) else resting.records[0]
            self.results.append(Result.of(ended, self._position))
            self.boards.append(board)
            self.dealt += 1

    def _board_so_far(self, shown: Tables, players: Sequence[str] | None = None) -> Board:
        """The deal in play, with the cards that have been played at `shown`."""
        board = self.replayed
        if board is None:
            rules = self._tables.rules
            games = tuple(self._position["games"].tolist()) if rules.episode == "rubber" else None
            board = Board(shown.deal(0), rules=rules, games=games)
        players = tuple(players or (name or "You" for name in self.setup.seats))
        return replace(board, plays=shown.plays(0), result=None, number=self.number, players=players)


def _rotated(rules: dict[str, Any], deals: int) -> dict[str, Any]:
    trumps = Rules.from_options(**rules).trump
    if isinstance(trumps, str):
        return rules
    start = deals % len(trumps)
    return {**rules, "trump": [*trumps[start:], *trumps[:start]]}
