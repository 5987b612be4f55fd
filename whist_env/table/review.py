"""A played deal, card by card with all hands open."""

from whist_env._support.extras import how_to_install
from whist_env.agents.solver import card_costs, solver_available
from whist_env.cards import NUM_CARDS
from whist_env.errors import MissingExtraError
from whist_env.pbn import Board
from whist_env.rules import Rules
from whist_env.table.game import Game
from whist_env.table.roster import Opinion, TableAgent
from whist_env.table.scoring import scene_of, with_rules
from whist_env.table.solver import SolverQueue


class Review:
    """A board's positions. `scenes[n]` is the table after `n` cards.

    Args:
        board: The deal and its play.
        table_rules: The rules for a board that has none of its own.
        game: The game that the board is from, if any. An agent with memory then recalls its earlier deals.
    """

    def __init__(self, board: Board, table_rules: Rules | None = None, game: Game | None = None) -> None:
        self.board = with_rules(board, table_rules or Rules(episode="game"))
        self._history, self._start = self.board.positions().records, 0
        self.scenes = [scene_of(table, self.board) for table in self._history]
        if game is not None and board in game.boards:
            self._history, self._start = game.history, NUM_CARDS * game.boards.index(board)

    def opinions(self, agent: TableAgent, trick: int) -> list[Opinion]:
        """What the agent, seeing only that seat's cards, thinks of each turn of a trick (0 to 12)."""
        plies = range(len(self.board.plays))[4 * trick : 4 * trick + 4]
        return [agent.opinion(self._history[: self._start + ply + 1]) for ply in plies]

    def costs(self, solver: SolverQueue) -> list[int]:
        """The tricks that each card cost its side, with all hands open."""
        if not solver_available():
            raise MissingExtraError(f"marking costly cards needs the solver. {how_to_install('solver')}")
        return solver.call(card_costs, self.board.deal, self.board.plays) if self.board.plays else []
