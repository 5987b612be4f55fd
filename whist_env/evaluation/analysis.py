"""Recorded deals, card by card: what each card cost with all hands open, and what an agent would play."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field, InstanceOf

from whist_env._support.extras import how_to_install
from whist_env.agents.player import Player, label, printable
from whist_env.agents.referee import Referee
from whist_env.agents.solver import forced_card, open_hand_values, solver_available, solver_library
from whist_env.agents.spec import AgentLike
from whist_env.cards import (
    NUM_CARDS,
    SEAT_NAMES,
    SEATS,
    SUITS,
    TRUMPS,
    Card,
    Seat,
    bitboard,
    card_name,
    cards_in,
    hand_text,
)
from whist_env.engine.game import legal_cards
from whist_env.engine.record import Ints, Table
from whist_env.engine.tables import Tables
from whist_env.errors import InvalidInputError
from whist_env.evaluation import layout
from whist_env.evaluation.result import Result
from whist_env.evaluation.runner import Runner
from whist_env.pbn import Board

_HEADERS = ("trick", "seat", "card", "cost", "agent", "cost", "cards that cost nothing")


@dataclass(frozen=True)
class CardAnalysis:
    """One played card. Costs are in tricks. They are `None`, and `best` is empty, without the solver."""

    trick: int  # 1 to 13
    seat: Seat
    card: Card
    cost: int | None
    best: tuple[Card, ...]  # the cards that cost nothing
    agent_card: Card | None
    agent_cost: int | None

    def _to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "seat": SEATS[self.seat],
            "card": card_name(self.card),
            "best": list(map(card_name, self.best)),
            "agent_card": "" if self.agent_card is None else card_name(self.agent_card),
        }


class Analysis(Result):
    """The result of `whist analyse`. With `only_mistakes`, it lists only the cards that cost a trick."""

    player: dict[str, Any] = Field(exclude=True)
    boards: list[tuple[InstanceOf[Board], list[InstanceOf[CardAnalysis]]]] = Field(exclude=True)
    only_mistakes: bool = Field(exclude=True)

    def __repr__(self) -> str:
        return f"<Analysis of {layout.counted(len(self.boards), 'board')} by {self.player['name']}>"

    def to_dict(self) -> dict[str, Any]:
        found = self.model_dump(exclude={"rules"}) | self.player | {"version": self.format_version}
        found["agent"] = found.pop("name")
        found["boards"] = [
            {
                "number": board.number,
                "line": board.line,
                "players": board.players,
                **board.deal.options(),
                "rules": board.rules and asdict(board.rules),
                "tricks": board.tricks,
                "tricks_lost": _tricks_lost(cards),
                "cards": [card._to_dict() for card in self._listed(cards)],
            }
            for board, cards in self.boards
        ]
        return found

    def _titles(self) -> tuple[str, str]:
        agent = label(self.player["name"], self.player["sees_hidden_cards"])
        return "What each card cost", f"{layout.counted(len(self.boards), 'board')}. Agent: {agent}"

    def _rules_text(self) -> str:
        return "those of each board"

    def _blocks(self) -> Iterator[layout.Block]:
        for board, cards in self.boards:
            yield from _board_heading(board)
            if listed := self._listed(cards):
                yield layout.Table(_HEADERS, list(map(_cells, listed)))
            yield _summary(cards)

    def _rows(self) -> Iterator[dict[str, Any]]:
        for board, cards in self.boards:
            for card in self._listed(cards):
                yield {"board": board.number, **card._to_dict(), "best": _by_suit(card.best)}

    def _described_players(self) -> list[dict[str, Any]]:
        return [self.player]

    def _listed(self, cards: list[CardAnalysis]) -> list[CardAnalysis]:
        return [card for card in cards if card.cost or not self.only_mistakes]


def analyse_board(board: Board, agent: AgentLike | None = None) -> list[CardAnalysis]:
    """Work out what each card of a recorded deal cost with all hands open.

    Args:
        board: One board with its play, such as `read_pbn(path)[0]`.
        agent: An agent whose own card is also given at each turn. Unless it is `oracle`, it sees only what
            that seat saw. One with memory is replayed the seat's earlier turns of the deal.

    Returns:
        One `CardAnalysis` for each card played, in order.
    """
    if not isinstance(board, Board):
        raise InvalidInputError(f"expected one Board, as in read_pbn(path)[0], not {type(board).__name__}")
    if agent is None:
        return _analyse_with(board, None)
    with closing(Player.of(agent).copy()) as player:
        return _analyse_with(board, player)


def run_analysis(boards: Sequence[Board], agent: AgentLike, seed: int, only_mistakes: bool) -> Analysis:
    """`analyse_board` for many boards, with a progress bar. A stop keeps the boards that had finished."""
    notes = []
    if only_mistakes:
        solver_library()  # which raises if there is no solver
    elif not solver_available():
        notes.append(f"Costs are left out, since they need the solver. {how_to_install('solver')}")
    player = Player.of(agent)
    analysed: list[tuple[Board, list[CardAnalysis]]] = []

    def analyse_all() -> None:
        with runner.seated(player, seed) as seated:
            tasks = [partial(_analyse_with, board, seated) for board in boards]
            analysed.extend(zip(boards, runner.map("boards", tasks, portable=False), strict=False))

    def summarise() -> Analysis:
        described = runner.describe(player)
        return Analysis(player=described, boards=analysed, only_mistakes=only_mistakes, notes=notes)

    with Runner(progress=True) as runner:
        return runner.measure(analyse_all, summarise)


def _analyse_with(board: Board, player: Player | None) -> list[CardAnalysis]:
    tables = board.positions()
    before = tables.records[:-1]
    chosen = choices(tables, player).tolist() if player and board.plays else [None] * len(before)
    solved = solver_available()
    return [
        _card_analysis(table, card, choice, _costs(table) if solved else {})
        for table, card, choice in zip(before, board.plays, chosen, strict=True)
    ]


def _card_analysis(table: Table, card: Card, choice: Card | None, costs: dict[Card, int]) -> CardAnalysis:
    return CardAnalysis(
        trick=int(table["ply"]) // 4 + 1,
        seat=int(table["turn"]),
        card=card,
        cost=costs.get(card),
        best=tuple(legal for legal, cost in costs.items() if cost == 0),
        agent_card=choice,
        agent_cost=None if choice is None else costs.get(choice),
    )


def _costs(table: Table) -> dict[Card, int]:
    """What each legal card would cost."""
    values = open_hand_values(table) if forced_card(table) is None else np.zeros(NUM_CARDS, np.int64)
    return {card: int(values.max() - values[card]) for card in cards_in(legal_cards(table))}


def choices(tables: Tables, player: Player) -> Ints:
    """The agent's card in each position but the last, asked for as one batch."""
    with Referee(tables, player, place=lambda ply: f"trick {ply // 4 + 1}", evaluation=True) as referee:
        return referee.cards(np.arange(len(tables) - 1))


def _board_heading(board: Board) -> Iterator[layout.Block]:
    deal = board.deal
    title = "Board" if board.number is None else f"Board {board.number}"
    trump = f"trump {TRUMPS[deal.trump or 0]}"
    if deal.turn_up is not None:
        trump = f"turn-up {card_name(deal.turn_up)}"
    if board.turn_up_drawn:
        trump += " (drawn at random)"
    yield layout.Heading(f"{title} (line {board.line}): {SEAT_NAMES[deal.dealer or 0]} deals, {trump}", 1)
    if board.rules:
        game = f"a game to {board.rules.points_to_win}{', with honours' if board.rules.honours else ''}"
        yield f"North-South {deal.score[0]}, East-West {deal.score[1]} in {game}"
    for seat, hand, name in zip(SEAT_NAMES, deal.hands or (), board.players or ("",) * 4, strict=True):
        yield f"{seat:<5}  {hand_text(hand)}  {printable(name)}".rstrip()


def _cells(card: CardAnalysis) -> list[str]:
    values = card._to_dict()
    cells = [values[name] for name in ("card", "cost", "agent_card", "agent_cost")]
    best = _by_suit(card.best) if card.cost or card.agent_cost else ""
    return [str(card.trick), SEAT_NAMES[card.seat], *("" if one is None else str(one) for one in cells), best]


def _summary(cards: list[CardAnalysis]) -> str:
    same = sum(card.card == card.agent_card for card in cards)
    agreed = f"The agent plays the same card {same} times in {len(cards)}"
    lost = _tricks_lost(cards)
    if not lost:
        return f"{agreed}."
    agent_lost = sum(card.agent_cost or 0 for card in cards)
    return (
        f"Tricks lost: North-South {lost[0]}, East-West {lost[1]}. {agreed}, and its cards lose {agent_lost}."
    )


def _tricks_lost(cards: list[CardAnalysis]) -> list[int] | None:
    if cards[0].cost is None:
        return None
    return [sum(card.cost or 0 for card in cards if card.seat % 2 == side) for side in range(2)]


def _by_suit(cards: tuple[Card, ...]) -> str:
    """As in `S:K72 D:A`."""
    holdings = zip(reversed(SUITS), hand_text(bitboard(cards)).split("."), strict=True)
    return " ".join(f"{suit}:{ranks}" for suit, ranks in holdings if ranks)
