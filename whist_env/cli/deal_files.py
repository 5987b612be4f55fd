"""The PBN files of `whist eval` and `whist analyse`."""

import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

from whist_env._support.checks import whole_number
from whist_env.cli.reporting import check_output, note
from whist_env.deals import Deal
from whist_env.errors import InvalidInputError
from whist_env.evaluation import MatchResult
from whist_env.evaluation.boards import distinct_boards
from whist_env.evaluation.figures import counted
from whist_env.pbn import MAX_BYTES, Board, PbnWarning, read_pbn, write_pbn
from whist_env.rules import Rules

_BYTES_A_BOARD = 640  # a little over what a board with short names takes
_FLAGS = {"honours": "--honours or --no-honours", "points_to_win": "--points-to-win"}


def read_boards(path: Path, strict: bool = False, seed: int = 0) -> list[Board]:
    """`read_pbn`, with each warning as a plain line."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", PbnWarning)
        warnings.showwarning = lambda message, *_: note(f"warning: {message}")
        return read_pbn(path, strict, seed)


def read_deals(
    path: Path, limit: int | None, seed: int, chosen: dict[str, Any]
) -> tuple[list[Deal], dict[str, Any]]:
    """The file's distinct deals, or the first `limit`, and the rule options: the file's, unless `chosen`."""
    boards = read_boards(path, seed=seed)
    if not (deals := distinct_boards(boards, keep_trump=chosen["trump"] == "turn_up")):
        raise InvalidInputError(f"{path} holds no deal that can be played")
    if len(deals) < len(boards):
        note(f"{path}: {len(boards):,} boards hold {counted(len(deals), 'distinct deal')}.")
    if limit is not None and whole_number("deals", limit, 1) > len(deals):
        raise InvalidInputError(f"--deals is {limit:,}, but {path} holds {counted(len(deals), 'deal')}")
    used = list(deals.values())[:limit]
    rules = _recorded_options(path, used, _FLAGS.keys() - chosen.keys()) | chosen
    leader, target = max(used, key=lambda board: max(board.deal.score)), Rules(**rules).points_to_win
    if max(score := leader.deal.score) >= target:
        raise InvalidInputError(
            f"{path}: {_named(leader)} starts at {score[0]}-{score[1]}, when a game to {target} is over: "
            f"give --points-to-win {max(score) + 1} or more"
        )
    return list(deals)[:limit], rules


def check_save(path: Path, deals: int, overwrite: bool) -> None:
    """Refuse before the match what could not be saved after it."""
    check_output(path, overwrite)
    if deals > (most := MAX_BYTES // (2 * _BYTES_A_BOARD)):
        raise InvalidInputError(f"--save takes at most {most:,} deals, which fill a PBN file")


def save_deals(path: Path, result: MatchResult, overwrite: bool) -> None:
    """Write every deal as it was played."""
    boards = result.boards()
    write_pbn(path, boards, overwrite=overwrite)
    note(f"Saved {counted(len(boards), 'board')} to {path}")


def _recorded_options(path: Path, boards: list[Board], names: Collection[str]) -> dict[str, Any]:
    """The value of each named option, on which the boards that have rules must agree."""
    options = {}
    for name in sorted(names):
        holders = {getattr(board.rules, name): board for board in reversed(boards) if board.rules}
        if len(holders) > 1:
            cases = " and ".join(f"{_named(board)} has {name}={value}" for value, board in holders.items())
            raise InvalidInputError(f"{path}: {cases}, but a match has one rule: give {_FLAGS[name]}")
        if holders and (value := next(iter(holders))) != getattr(Rules, name):
            note(f"{path}: playing with {name}={value}, as recorded.")
            options[name] = value
    return options


def _named(board: Board) -> str:
    return f"{'the board' if board.number is None else f'board {board.number}'} at line {board.line}"
