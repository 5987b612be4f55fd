"""The PBN files that commands read."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from whist_env._support.checks import whole_number
from whist_env.cli.output import note
from whist_env.deals import Deal
from whist_env.errors import InvalidInputError
from whist_env.evaluation.layout import counted
from whist_env.pbn import MAX_BYTES, Board, PbnWarning, read_pbn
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
    deals = _distinct_boards(boards, keep_trump=chosen["trump"] == "turn_up")
    if not deals:
        raise InvalidInputError(f"{path} holds no deal that can be played")
    if len(deals) < len(boards):
        note(f"{path}: {len(boards):,} boards hold {counted(len(deals), 'distinct deal')}.")
    if limit is not None and whole_number("deals", limit, 1) > len(deals):
        raise InvalidInputError(f"--deals is {limit:,}, but {path} holds {counted(len(deals), 'deal')}")
    used = list(deals.values())[:limit]
    rules = _recorded_options(path, used, _FLAGS.keys() - chosen.keys()) | chosen
    leader = max(used, key=lambda board: max(board.deal.score))
    score, target = leader.deal.score, Rules(**rules).points_to_win
    if max(score) >= target:
        raise InvalidInputError(
            f"{path}: {_named(leader)} starts at {score[0]}-{score[1]}, when a game to {target} is over: "
            f"give --points-to-win {max(score) + 1} or more"
        )
    return list(deals)[:limit], rules


def played_boards(path: Path, numbers: list[int], strict: bool) -> list[Board]:
    """The chosen boards that have a play. What is passed over is reported."""
    boards = read_boards(path, strict)
    if missing := set(numbers) - {board.number for board in boards}:
        raise InvalidInputError(f"{path} has no usable board numbered {min(missing)}")
    chosen = [board for board in boards if not numbers or board.number in numbers]
    played = [board for board in chosen if board.plays]
    if not played:
        raise InvalidInputError(f"{path}: no play to analyse in {counted(len(chosen), 'usable board')}")
    if len(played) < len(chosen):
        note(f"{path}: passing over {counted(len(chosen) - len(played), 'board')} with no play.")
    return played


def check_savable(deals: int) -> None:
    """Refuse before the match what could not be saved after it."""
    most = MAX_BYTES // (2 * _BYTES_A_BOARD)
    if deals > most:
        raise InvalidInputError(f"--save takes at most {most:,} deals, which fill a PBN file")


def _distinct_boards(boards: list[Board], keep_trump: bool) -> dict[Deal, Board]:
    """Each deal once, at the score where it first occurs, and the board where it does.

    A match's record holds a deal for each table, and a repeat would pass for fresh evidence.
    Without `keep_trump`, the rules are left to name the trump.
    """
    firsts: dict[Deal, tuple[Deal, Board]] = {}
    for board in boards:
        deal = board.deal if keep_trump else replace(board.deal, trump=None, turn_up=None)
        firsts.setdefault(replace(deal, score=(0, 0), turn_up=None), (deal, board))
    return dict(firsts.values())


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
