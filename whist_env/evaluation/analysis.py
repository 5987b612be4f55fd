"""A recorded deal, card by card: what each card cost with all hands open, and what an agent would play."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.agents.solver import card_values, solver_available
from whist_env.agents.solver.positions import forced_card
from whist_env.agents.spec import AgentLike
from whist_env.cards import NUM_CARDS, Card, Seat, cards_in
from whist_env.engine.play import legal_cards
from whist_env.engine.record import Ints, Table
from whist_env.engine.tables import Tables
from whist_env.errors import InvalidInputError
from whist_env.pbn import Board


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
        return analyse_with(board, None)
    with closing(Player.of(agent).copy()) as player:
        return analyse_with(board, player)


def analyse_with(board: Board, player: Player | None) -> list[CardAnalysis]:
    """`analyse_board` for a player that is loaded once, for many boards."""
    tables = board.positions()
    before = tables.records[:-1]
    chosen = choices(tables, player).tolist() if player and board.plays else [None] * len(before)
    solved = solver_available()
    return [
        _line(table, card, choice, _costs(table) if solved else {})
        for table, card, choice in zip(before, board.plays, chosen, strict=True)
    ]


def _line(table: Table, card: Card, choice: Card | None, costs: dict[Card, int]) -> CardAnalysis:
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
    values = card_values(table) if forced_card(table) is None else np.zeros(NUM_CARDS, np.int64)
    return {card: int(values.max() - values[card]) for card in cards_in(legal_cards(table))}


def choices(tables: Tables, player: Player) -> Ints:
    """The agent's card in each position but the last, asked for as one batch."""
    with Referee(tables, player, place=lambda ply: f"trick {ply // 4 + 1}", evaluation=True) as referee:
        return referee.cards(np.arange(len(tables) - 1))
