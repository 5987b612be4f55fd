"""Asking an agent for its cards, and saying what went wrong if it fails."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whist_env.agents.base import Agent, cards_for
from whist_env.cards import SEAT_NAMES, card_name
from whist_env.engine import batch
from whist_env.engine.inputs import checked_cards, why_illegal
from whist_env.engine.record import Ints
from whist_env.engine.tables import Tables
from whist_env.errors import InvalidCardError, WhistError
from whist_env.evaluation.players import Player


class MatchError(WhistError, RuntimeError):
    """An agent raised or played an illegal card, or a worker process died."""


@dataclass(frozen=True)
class Referee:
    """Stands between a player and the tables. `place` names a table's row for people."""

    player: Player
    agent: Agent
    tables: Tables
    place: Callable[[int], str]

    def cards(self, rows: Ints) -> Ints:
        """The agent's legal cards, int[n], for the seats on play in these rows."""
        try:
            answer = self._ask(rows)
        except (Exception, SystemExit) as error:
            raise self._raised(error, rows) from error
        try:
            cards = checked_cards(answer, len(rows))
        except (InvalidCardError, RuntimeError) as error:
            raise self._fault(f"gave a bad answer to a batch of {len(rows)}: {error}", rows[0]) from None
        if (index := batch.first_fault(self.tables.records, rows, cards)) >= 0:
            raise self._fault(self._why_not(int(cards[index]), rows[index]), rows[index])
        return cards

    def _ask(self, rows: Ints) -> Any:
        if self.player.sees_hidden_cards:
            return self.agent.act_open(self.tables.state(rows=rows))  # type: ignore[attr-defined]
        return cards_for(self.agent, self.tables, rows)

    def _why_not(self, card: int, row: int) -> str:
        if not 0 <= card < 52:
            return f"played {card}, but a card is an integer from 0 to 51"
        return f"played an illegal card: {why_illegal(self.tables.records[row], card)}"

    def _raised(self, error: BaseException, rows: Ints) -> MatchError:
        """Put the batch to the agent again row by row, to find the position that it fails on."""
        for index, row in enumerate(rows):
            try:
                self._ask(rows[index : index + 1])
            except (Exception, SystemExit) as again:
                if type(again) is type(error):
                    return self._fault(f"raised {_described(again)}", row)
        what = f"raised {_described(error)} on a batch of {len(rows)}, whose first position follows"
        return self._fault(what, rows[0])

    def _fault(self, what: str, row: int) -> MatchError:
        played = " ".join(map(card_name, self.tables.plays(row))) or "nothing yet"
        return MatchError(
            f"{self.player.label} {what}\n"
            f"  position: {self.place(row)}, {SEAT_NAMES[self.tables.turn[row]]} to play\n"
            f"  reset options: {self.tables.deal(row).options()}\n"
            f"  played: {played}"
        )


def _described(error: BaseException) -> str:
    """The error and where it was raised, since the command line shows no traceback."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"
