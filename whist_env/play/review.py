"""A played deal, card by card with all hands open."""

from whist_env.agents.solver import card_costs, solver_available
from whist_env.engine.replay import positions
from whist_env.errors import MissingExtraError
from whist_env.pbn import Board
from whist_env.play import advice
from whist_env.play.roster import NamedAgent, observation_at
from whist_env.play.worker import SolverQueue
from whist_env.render.scene import Scene


class Review:
    """`scenes[n]` is the table after `n` cards. The rule options serve a board that has no rules."""

    def __init__(self, board: Board, honours: bool = False, points_to_win: int = 5) -> None:
        self.board = board
        if board.rules:
            honours, points_to_win = board.rules.honours, board.rules.points_to_win
        self._positions = positions(board.deal, board.plays, honours, points_to_win)
        self.scenes = [Scene.of(table) for table in self._positions.records]

    def preferences(self, player: NamedAgent, trick: int) -> list[dict[str, float]]:
        """What the agent, seeing only that seat's cards, thinks of each turn of a trick (0 to 12)."""
        plies = range(len(self.board.plays))[4 * trick : 4 * trick + 4]
        return [player.ask(advice.preferences, observation_at(self._positions, ply)) for ply in plies]

    def costs(self, solver: SolverQueue) -> list[int]:
        """The tricks that each card cost its side, with all hands open."""
        if not solver_available():
            raise MissingExtraError(
                "marking the cards that cost a trick needs the solver. "
                "In the whist-env checkout, run: pip install '.[solver]'"
            )
        return solver.call(card_costs, self.board.deal, self.board.plays) if self.board.plays else []
