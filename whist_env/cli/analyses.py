"""The input and output of `whist analyse`."""

import contextlib
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from whist_env._support.extras import how_to_install
from whist_env.agents.player import Player, printable
from whist_env.agents.solver import dds, solver_available
from whist_env.cards import SEAT_NAMES, SEATS, SUITS, TRUMPS, Card, bitboard, card_name, hand_text
from whist_env.cli.deal_files import read_boards
from whist_env.cli.reporting import INTERRUPTED, note
from whist_env.cli.reports import print_remarks
from whist_env.errors import InvalidInputError
from whist_env.evaluation.analysis import CardAnalysis, analyse_with
from whist_env.evaluation.figures import counted
from whist_env.evaluation.progress import progress_bar
from whist_env.pbn import Board

FORMAT_VERSION = 1
_ROW = "{:>5}  {:<5}  {:<4}  {:>4}  {:<5}  {:>4}  {}"


def played_boards(path: Path, numbers: list[int], strict: bool) -> list[Board]:
    """The chosen boards that have a play. What is passed over is reported."""
    boards = read_boards(path, strict)
    if missing := set(numbers) - {board.number for board in boards}:
        raise InvalidInputError(f"{path} has no usable board numbered {min(missing)}")
    chosen = [board for board in boards if not numbers or board.number in numbers]
    if not (played := [board for board in chosen if board.plays]):
        raise InvalidInputError(f"{path}: no play to analyse in {counted(len(chosen), 'usable board')}")
    if len(played) < len(chosen):
        note(f"{path}: passing over {counted(len(chosen) - len(played), 'board')} with no play.")
    return played


def report(boards: list[Board], agent: str, seed: int, mistakes: bool, as_json: bool) -> None:
    """Print each board as it is solved, or one JSON object at the end. Ctrl-C keeps what has finished."""
    if mistakes:
        dds.library()
    elif not solver_available():
        note(f"Costs are left out, since they need the solver. {how_to_install('solver')}")
    with contextlib.redirect_stdout(sys.stderr):  # an agent may print
        player = Player.of(agent)
    seated, finished, status = player.copy(seed), [], 0
    try:
        for board, lines in _analysed(boards, seated, show_progress=as_json):
            shown = [line for line in lines if line.cost or not mistakes]
            if as_json:
                finished.append(_board_json(board, lines, shown))
            else:
                print(*_heading(board, player), *_table(shown), _summary(lines), "", sep="\n", flush=True)
    except KeyboardInterrupt:
        note("Interrupted.")
        status = INTERRUPTED
    if as_json:
        who = {
            "agent" if key == "name" else key: value
            for key, value in seated.to_dict(seated.counters()).items()
        }
        print(json.dumps({"version": FORMAT_VERSION, **who, "boards": finished}))
    else:
        print_remarks(seated.to_dict(seated.counters()))
    if status:
        raise SystemExit(status)


def _analysed(
    boards: list[Board], player: Player, show_progress: bool
) -> Iterator[tuple[Board, list[CardAnalysis]]]:
    with progress_bar("boards", len(boards), show_progress) as advance:
        for board in boards:
            with contextlib.redirect_stdout(sys.stderr):
                lines = analyse_with(board, player)
            advance(1)
            yield board, lines


def _heading(board: Board, player: Player) -> Iterator[str]:
    deal = board.deal
    title = "Board" if board.number is None else f"Board {board.number}"
    trump = (
        f"trump {TRUMPS[deal.trump or 0]}" if deal.turn_up is None else f"turn-up {card_name(deal.turn_up)}"
    ) + " (drawn at random)" * board.turn_up_drawn
    yield f"{title} (line {board.line}): {SEAT_NAMES[deal.dealer or 0]} deals, {trump}. Agent: {player.label}"
    if board.rules:
        game = f"a game to {board.rules.points_to_win}{', with honours' if board.rules.honours else ''}"
        yield f"  North-South {deal.score[0]}, East-West {deal.score[1]} in {game}"
    for seat, hand, name in zip(SEAT_NAMES, deal.hands or (), board.players or ("",) * 4, strict=True):
        yield f"  {seat:<5}  {hand_text(hand)}  {printable(name)}".rstrip()


def _table(lines: list[CardAnalysis]) -> Iterator[str]:
    if lines:
        yield _ROW.format("trick", "seat", "card", "cost", "agent", "cost", "cards that cost nothing")
    for previous, line in zip([None, *lines], lines, strict=False):
        trick = "" if previous and previous.trick == line.trick else line.trick
        played = card_name(line.card), _blank_if_none(line.cost)
        agent = _name(line.agent_card), _blank_if_none(line.agent_cost)
        best = _by_suit(line.best) if line.cost or line.agent_cost else ""
        yield _ROW.format(trick, SEAT_NAMES[line.seat], *played, *agent, best).rstrip()


def _summary(lines: list[CardAnalysis]) -> str:
    agreed = f"The agent plays the same card {sum(line.card == line.agent_card for line in lines)} times"
    if not (lost := _tricks_lost(lines)):
        return f"{agreed} in {len(lines)}."
    agent_lost = sum(line.agent_cost or 0 for line in lines)
    return (
        f"Tricks lost: North-South {lost[0]}, East-West {lost[1]}. "
        f"{agreed} in {len(lines)}, and its cards lose {agent_lost}."
    )


def _tricks_lost(lines: list[CardAnalysis]) -> list[int] | None:
    if lines[0].cost is None:
        return None
    return [sum(line.cost or 0 for line in lines if line.seat % 2 == side) for side in range(2)]


def _board_json(board: Board, lines: list[CardAnalysis], shown: list[CardAnalysis]) -> dict[str, Any]:
    return {
        "number": board.number,
        "line": board.line,
        "players": board.players,
        **board.deal.options(),
        "rules": board.rules and asdict(board.rules),
        "tricks": board.tricks,
        "tricks_lost": _tricks_lost(lines),
        "cards": [_card_json(line) for line in shown],
    }


def _card_json(line: CardAnalysis) -> dict[str, Any]:
    return vars(line) | {
        "seat": SEATS[line.seat],
        "card": card_name(line.card),
        "best": list(map(card_name, line.best)),
        "agent_card": _name(line.agent_card),
    }


def _by_suit(cards: tuple[Card, ...]) -> str:
    """As in `S:K72 D:A`."""
    holdings = zip(reversed(SUITS), hand_text(bitboard(cards)).split("."), strict=True)
    return " ".join(f"{suit}:{ranks}" for suit, ranks in holdings if ranks)


def _name(card: Card | None) -> str:
    return "" if card is None else card_name(card)


def _blank_if_none(cost: int | None) -> int | str:
    return "" if cost is None else cost
