"""How the table shows a score. The engine scores every deal as part of a game, and the table does not."""

from dataclasses import replace

from whist_env.cards import Seat
from whist_env.engine.record import Table, in_play
from whist_env.engine.replay import positions
from whist_env.pbn import Board
from whist_env.render.scene import Scene
from whist_env.rules import MAX_POINTS, Rules


def with_rules(board: Board, table_rules: Rules) -> Board:
    """The board under its own rules, or under the table's if its record gives none."""
    if board.rules is not None:
        return board
    options = board.rule_options(table_rules.honours, table_rules.points_to_win)
    episode = "game" if any(board.deal.score) else table_rules.episode
    rules = replace(table_rules, episode=episode, **options)
    return Board(
        board.deal,
        board.plays,
        result=board.result,
        rules=rules,
        games=board.games,
        number=board.number,
        players=board.players,
        turn_up_drawn=board.turn_up_drawn,
    )


def is_single(board: Board) -> bool:
    """Whether the deal is played on its own, and not towards a game."""
    return board.rules is not None and board.rules.episode == "deal" and not any(board.deal.score)


def scored_singly(board: Board) -> Table:
    """The end of a whole deal, scored with no game to reach, so that its honours always count."""
    honours = board.rule_options()["honours"]
    return positions(board.deal, board.plays, honours, MAX_POINTS).records[-1]


def scene_of(table: Table, board: Board, seat: Seat | None = None) -> Scene:
    """A position of this board, with only the parts of the score that apply to it."""
    single = is_single(board)
    scene = Scene.of(scored_singly(board) if single and not in_play(table) else table, seat)
    return replace(
        scene,
        points_to_win=None if single else scene.points_to_win,
        games=None if board.games is None else scene.games,
    )
