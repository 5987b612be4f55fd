"""From a file to boards, and back."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import lru_cache, partial

import numpy as np

from whist_env._support.checks import whole_number
from whist_env._support.files import decode_text, user_path, write_whole
from whist_env.cards import CARD_NAMES, NUM_CARDS, SEAT_NAMES, SEATS, TRUMPS, card_name, hand_text
from whist_env.engine.bits import seed_key
from whist_env.errors import InvalidInputError
from whist_env.pbn.board import Board
from whist_env.pbn.scanning import Fault, Record, scan
from whist_env.pbn.tags import (
    DEFAULT_EVENT,
    read_deal,
    read_event,
    read_games,
    read_number,
    read_players,
    read_plays,
    read_result,
    read_rules,
    settle_auction,
    turn_up_drawn,
)
from whist_env.rules import Rules

MAX_BYTES = 256 * 2**20
FORMAT_VERSION = 2
VERSION_MARK = "% whist-env records, version "

_VERSION = re.compile(f"^{VERSION_MARK}([0-9]{{1,9}})", re.MULTILINE)
_NOT_A_COMMENT = re.compile(r"^[^\S\n]*+[^%;\s]", re.MULTILINE)
_INVISIBLE = str.maketrans({"\ufeff": None, "\u200b": None, "\x1a": None})
_DEAL_TAG = re.compile(r"\[\s*+deal\b", re.IGNORECASE)


class PbnError(InvalidInputError):
    """A PBN file cannot be read or written, or `strict` is on and one of its boards has a fault."""


class PbnWarning(UserWarning):
    """A board was left out or lost its `Result`, or boards were read although they break the standard."""


def read_pbn(path: str | os.PathLike[str], strict: bool = False, seed: int = 0) -> list[Board]:
    """Read the boards of a PBN (Portable Bridge Notation) file. Files from bridge programs work too.

    A board that cannot be used is left out, with a `PbnWarning` that gives its line and the reason. Boards
    that break the standard but have only one possible meaning are read, with one warning for the whole file.

    Args:
        path: The file, of at most 256 MiB. A leading `~` stands for the home folder.
        strict: Whether to raise `PbnError` in place of any warning.
        seed: Fixes the turn-up that is drawn from the dealer's hand for a board that names no trump.

    Returns:
        The boards, in the order of the file.

    Raises:
        PbnError: If the file is empty, too large, not PBN, or from a later version of whist-env.
        OSError: If the file cannot be opened.
    """
    with user_path(path).open("rb") as file:
        _check_size(os.fstat(file.fileno()).st_size, str(path))
        data = bytearray()
        while chunk := file.read(2**20):  # a pipe does not tell its size
            data += chunk
            _check_size(len(data), str(path))
    return _parse(data, strict, seed, str(path))


def parse_pbn(data: bytes | str, strict: bool = False, seed: int = 0, *, name: str = "PBN") -> list[Board]:
    """Read boards from PBN that is already in memory, as `read_pbn` does from a file.

    Args:
        data: The bytes or the text of a PBN file.
        strict: Whether to raise `PbnError` in place of any warning.
        seed: Fixes the turn-up that is drawn from the dealer's hand for a board that names no trump.
        name: What warnings and errors call the data.

    Returns:
        The boards, in the order of the text.

    Raises:
        PbnError: If the data is empty, too large, not PBN, or from a later version of whist-env.
    """
    if not isinstance(data, bytes | bytearray | str):
        raise InvalidInputError(f"parse_pbn takes bytes or text, not {type(data).__name__}; see read_pbn")
    _check_size(len(data), name)
    return _parse(data, strict, seed, name)


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise PbnError(f"{name} is over the limit of {MAX_BYTES // 2**20} MiB for a PBN file: split it")


def _parse(data: bytes | bytearray | str, strict: bool, seed: int, name: str) -> list[Board]:
    key = seed_key(whole_number("seed", seed, 0))
    boards = []
    lapses: dict[str, int] = {}  # each kind, and the line where it is first met
    lapsed = 0
    for record in _records(_text(data, name), name):
        board, fault = _outcome(record, key)
        if strict and record.lapses:
            fault = fault or Fault(*min(record.lapses))
        if fault:
            if strict:
                raise PbnError(_message(name, record, fault, "is at fault"))
            outcome = "is kept without its Result" if board else "is left out"
            warnings.warn(_message(name, record, fault, outcome), PbnWarning, stacklevel=3)
        if board:
            boards.append(board)
            lapsed += bool(record.lapses)
            for line, kind in record.lapses:
                lapses.setdefault(kind, line)
    if lapses:
        warnings.warn(_lapses_message(name, lapsed, lapses), PbnWarning, stacklevel=3)
    return boards


def _text(data: bytes | bytearray | str, name: str) -> str:
    try:
        text = data if isinstance(data, str) else decode_text(bytes(data))
    except InvalidInputError as error:
        raise PbnError(f"{name} is not a PBN file: {error}") from None
    if not text.isascii() or "\x1a" in text:
        text = text.translate(_INVISIBLE)
    return re.sub(r"\r\r?\n|\r", "\n", text)


def _records(text: str, name: str) -> Iterator[Record]:
    if not text or text.isspace():
        raise PbnError(f"{name} is empty")
    if (version := _VERSION.search(text)) and int(version[1]) > FORMAT_VERSION:
        raise PbnError(f"{name} has records of version {version[1]}: upgrade whist-env to read it")
    if not _DEAL_TAG.search(text) and _NOT_A_COMMENT.search(text):
        raise PbnError(f'{name} is not a PBN file: it has no Deal tag, such as [Deal "N:..."]')
    return scan(text)


def _outcome(record: Record, key: np.uint64) -> tuple[Board | None, Fault | None]:
    """The board, unless it cannot be used, and what is wrong with the record."""
    if record.fault:
        return None, record.fault
    try:
        settle_auction(record)
        deal = read_deal(record, key)
        plays = read_plays(record, deal)
        rules = read_rules(record, deal)
        games = read_games(record)
    except Fault as fault:
        return None, fault
    board = partial(
        Board,
        deal,
        plays,
        rules=rules,
        games=games,
        number=read_number(record),
        players=read_players(record),
        turn_up_drawn=turn_up_drawn(record),
        event=read_event(record),
        line=record.line,
    )
    try:
        return board(result=read_result(record, deal.dealer or 0)), None
    except Fault as fault:
        return board(), fault
    except InvalidInputError:
        played = board()
        reason = f"Result {record.value('result')!r} does not fit the play, in which North-South take "
        return played, Fault(record.line_of("result"), reason + "{} and East-West {}".format(*played.tricks))


def _message(name: str, record: Record, fault: Fault, outcome: str) -> str:
    number = read_number(record)
    board = "the board" if number is None else f"board {number}"
    reason = fault.reason if len(fault.reason) <= 200 else fault.reason[:200] + "..."
    return f"{name}, line {fault.line}: {board} at line {record.line} {outcome}: {reason}"


def _lapses_message(name: str, boards: int, lapses: dict[str, int]) -> str:
    kinds = "; ".join(f"{kind} (first at line {line})" for kind, line in lapses.items())
    read = f"{boards:,} boards are read though they break"
    if boards == 1:
        read = "1 board is read though it breaks"
    return f"{name}, line {min(lapses.values())}: {read} the standard: {kinds}"


_HEADER = f"% PBN 2.1\n% EXPORT\n%Content-type: text/x-pbn; charset=UTF-8\n{VERSION_MARK}{FORMAT_VERSION}\n"
_ALWAYS_WRITTEN = ("episode", "honours", "points_to_win", "trump")


def pbn_text(boards: Iterable[Board]) -> str:
    """Turn boards into the text of a PBN file.

    Args:
        boards: The boards. One that has no `number` is numbered by its place, from 1.

    Returns:
        The text, with the CRLF line ends that the standard asks for.
    """
    text = _HEADER + "\n".join(_board_text(board, place) for place, board in enumerate(boards, 1))
    return text.replace("\n", "\r\n")


def write_pbn(path: str | os.PathLike[str], boards: Iterable[Board], *, overwrite: bool = False) -> None:
    """Write boards to a PBN file in UTF-8. If writing fails, an existing file is left as it was.

    Args:
        path: The file. A leading `~` stands for the home folder, and a symbolic link is followed.
        boards: The boards. One that has no `number` is numbered by its place, from 1.
        overwrite: Whether an existing file may be replaced. It keeps its permissions.

    Raises:
        PbnError: If the file exists and `overwrite` is off, cannot be written, or would be over 256 MiB.
    """
    target, data = user_path(path), pbn_text(boards).encode()
    _check_size(len(data), str(path))
    if target.is_dir() or (target.exists() and not overwrite):
        raise PbnError(f"{path} already exists: choose another name")
    try:
        write_whole(target, data)
    except OSError as error:
        raise PbnError(f"cannot write {path}: {error.strerror}") from None


def _board_text(board: Board, place: int) -> str:
    if not isinstance(board, Board):
        raise InvalidInputError(f"expected boards, made by Board(deal, plays), not {type(board).__name__}")
    lines = [f'[{name} "{value}"]' for name, value in _tags(board, place)]
    return "\n".join([*lines, *_play_section(board), ""])


def _tags(board: Board, place: int) -> Iterator[tuple[str, object]]:
    """The standard's fifteen tags in its order, then Whist's."""
    deal, players = board.deal, board.players or ("",) * 4
    dealer, hands = deal.dealer or 0, deal.hands or ()
    yield "Event", _escaped(board.event or DEFAULT_EVENT)
    yield from (("Site", "?"), ("Date", "?"))
    yield "Board", place if board.number is None else board.number
    yield from ((SEAT_NAMES[seat], _escaped(players[seat])) for seat in (3, 0, 1, 2))
    yield from (("Dealer", SEATS[dealer]), ("Vulnerable", "None"))
    yield "Deal", f"{SEATS[dealer]}:" + " ".join(hand_text(hands[(dealer + step) % 4]) for step in range(4))
    yield from (("Scoring", "?"), ("Declarer", SEATS[dealer]), ("Contract", f"1{TRUMPS[deal.trump or 0]}"))
    yield "Result", "?" if board.result is None else board.result[dealer % 2]
    if deal.turn_up is not None:
        yield "TurnUp", card_name(deal.turn_up)
    if board.turn_up_drawn:
        yield "WhistTurnUp", "drawn"
    if board.rules is not None:
        yield "WhistRules", _rules_text(board.rules)
    if any(deal.score):
        yield "WhistScore", "NS {} EW {}".format(*deal.score)
    if board.games is not None:
        yield "WhistGames", "NS {} EW {}".format(*board.games)


@lru_cache
def _rules_text(rules: Rules) -> str:
    """As in `episode=game honours=true points_to_win=10 trump=H,NT`, and any other changed option."""
    options = asdict(rules) | {"honours": str(rules.honours).lower()}
    if not isinstance(rules.trump, str):
        options["trump"] = ",".join(rules.trump)
    return " ".join(
        f"{name}={''.join(str(value).split())}"
        for name, value in options.items()
        if name in _ALWAYS_WRITTEN or value != getattr(Rules, name)
    )


def _play_section(board: Board) -> list[str]:
    if not board.plays:
        return []
    seats = board.seats
    rows = [["-"] * 4 for _ in range(0, len(seats), 4)]
    for ply, card in enumerate(board.plays):
        rows[ply // 4][(seats[ply] - seats[0]) % 4] = CARD_NAMES[card]
    lines = [f'[Play "{SEATS[seats[0]]}"]', *map(" ".join, rows)]
    return lines if len(seats) == NUM_CARDS else [*lines, "*"]


def _escaped(name: str) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in name).strip()
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    is_reserved = text in ("#", "?", "-") or text.startswith("##")  # "as before" or "unknown", in PBN
    return f"\\{text}" if is_reserved else text or "?"
