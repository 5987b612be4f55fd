"""From boards to a file."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import lru_cache

from whist_env._support.files import user_path, write_whole
from whist_env.cards import NUM_CARDS, SEAT_NAMES, SEATS, TRUMPS, card_name, hand_text
from whist_env.errors import InvalidInputError
from whist_env.pbn.board import Board
from whist_env.pbn.reading import FORMAT_VERSION, VERSION_MARK, PbnError, check_size
from whist_env.rules import Rules

_HEADER = f"% PBN 2.1\n% EXPORT\n%Content-type: text/x-pbn; charset=UTF-8\n{VERSION_MARK}{FORMAT_VERSION}\n"
_NAMES = tuple(map(card_name, range(NUM_CARDS)))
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
    check_size(len(data), str(path))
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
    yield from (("Event", "Whist"), ("Site", "?"), ("Date", "?"))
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
        rows[ply // 4][(seats[ply] - seats[0]) % 4] = _NAMES[card]
    return [f'[Play "{SEATS[seats[0]]}"]', *map(" ".join, rows), *(["*"] if len(seats) < NUM_CARDS else [])]


def _escaped(name: str) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in name).strip()
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    is_reserved = text in ("#", "?", "-") or text.startswith("##")  # "as before" or "unknown", in PBN
    return f"\\{text}" if is_reserved else text or "?"
