"""The PBN files of `whist eval`."""

import warnings
from pathlib import Path

from whist_env.checks import whole_number
from whist_env.cli.reporting import check_output, note
from whist_env.deals import Deal
from whist_env.errors import InvalidInputError
from whist_env.evaluation import MatchResult
from whist_env.evaluation.boards import distinct_deals
from whist_env.evaluation.figures import counted
from whist_env.pbn import MAX_BYTES, PbnWarning, read_pbn, write_pbn

_BYTES_A_BOARD = 640  # a little over what a board with short names takes


def read_deals(path: Path, limit: int | None, seed: int, keep_trump: bool) -> list[Deal]:
    """The file's distinct deals, or the first `limit`. Boards that cannot be used are reported."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PbnWarning)
        boards = read_pbn(path, seed=seed)
    for warning in caught:
        note(f"warning: {warning.message}")
    if not (deals := distinct_deals(boards, keep_trump)):
        raise InvalidInputError(f"{path} holds no deal that can be played")
    if len(deals) < len(boards):
        note(f"{path}: {len(boards):,} boards hold {counted(len(deals), 'distinct deal')}.")
    if limit is not None and whole_number("deals", limit, 1) > len(deals):
        raise InvalidInputError(f"--deals is {limit:,}, but {path} holds {counted(len(deals), 'deal')}")
    return deals[:limit]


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
