"""Asking agents for their cards, and saying who went wrong and where."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from whist_env.agents.base import Agent, cards_for
from whist_env.agents.watchdog import Watchdog
from whist_env.cards import NO_CARD, NUM_CARDS, SEAT_NAMES, card_name
from whist_env.engine import batch
from whist_env.engine.inputs import checked_cards, why_illegal
from whist_env.engine.record import Flags, Floats, Ints
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, IllegalCardError, InvalidCardError, WhistError


class Referee:
    """Stands between `agents`, each a name and an agent, and the tables. `place` names a row for people.

    An agent that raises, or answers with something other than cards, is blamed in an `AgentError` that gives
    the position. So is an illegal card, if the tables' `illegal_move` is `"raise"`; under the other rules it
    is passed on for them to take back. Within `with referee.watchdog`, an agent that hangs is named too.
    """

    error: type[WhistError] = AgentError

    def __init__(
        self,
        tables: Tables,
        agents: Sequence[tuple[str, Agent]],
        place: Callable[[int], str] = "table {}".format,
    ) -> None:
        self.tables, self.agents, self.place = tables, agents, place
        self.watchdog = Watchdog()

    def cards(self, on_play: Ints) -> Ints:
        """A card for each table, int[n], with each agent asked once, in their order.

        `on_play`, int[n], has the number of the agent to ask at each table. A table with a negative number,
        such as a learner's, gets `NO_CARD`, and so does one that has finished.
        """
        cards, on_play = np.full(len(self.tables), NO_CARD), np.where(self.tables.done, -1, on_play)
        for number in range(len(self.agents)):
            if len(rows := np.flatnonzero(on_play == number)):
                cards[rows] = self.ask(number, rows)
        return cards

    def ask(self, number: int, rows: Ints) -> Ints:
        """One agent's cards, int[len(rows)], at unfinished tables, whose `rows` are in rising order."""
        return self._checked(number, self._asked(number, rows), rows)

    def play(self, number: int, rows: Ints) -> tuple[Floats, Flags]:
        """`ask`, and play the cards. Returns what `Tables.step` does for these rows."""
        answer = self._asked(number, rows)
        try:
            return self.tables.step(answer, rows=self._some(rows))
        except (InvalidCardError, IllegalCardError):  # so that good cards are checked only once
            self._checked(number, answer, rows)
            raise

    def _answer(self, agent: Agent, rows: Ints | None) -> Any:
        return cards_for(agent, self.tables, rows)

    def _some(self, rows: Ints) -> Ints | None:
        """`None` for all the tables, which spares them a check."""
        return None if len(rows) == len(self.tables) else rows

    def _asked(self, number: int, rows: Ints) -> Any:
        name, agent = self.agents[number]
        self.watchdog.expect(f"{name} to play")
        try:
            return self._answer(agent, self._some(rows))
        except (Exception, SystemExit) as error:
            raise self._blame(name, *self._raised(agent, error, rows)) from error
        finally:
            self.watchdog.expect(None)

    def _checked(self, number: int, answer: Any, rows: Ints) -> Ints:
        name, _ = self.agents[number]
        try:
            cards = checked_cards(answer, len(rows))
        except InvalidCardError as error:
            raise self._blame(
                name, f"gave a bad answer to a batch of {len(rows)}: {error}", rows[0]
            ) from None
        if (index := batch.first_fault(self.tables.records, rows, cards)) < 0:
            return cards
        card, row = int(cards[index]), rows[index]
        if not 0 <= card < NUM_CARDS:
            raise self._blame(name, f"played {card}, but a card is an integer from 0 to 51", row) from None
        if self.tables.rules.illegal_move == "raise":
            reason = IllegalCardError(why_illegal(self.tables.records[row], card))
            raise self._blame(name, f"played an illegal card: {reason}", row) from reason
        return cards

    def _raised(self, agent: Agent, error: BaseException, rows: Ints) -> tuple[str, int]:
        """Put the batch to the agent again row by row, to find the position that it fails on."""
        for index, row in enumerate(rows):
            try:
                self._answer(agent, rows[index : index + 1])
            except (Exception, SystemExit) as again:
                if type(again) is type(error):
                    return f"raised {described(again)}", row
        return f"raised {described(error)} on a batch of {len(rows)}, whose first position follows", rows[0]

    def _blame(self, name: str, what: str, row: int) -> WhistError:
        played = " ".join(map(card_name, self.tables.plays(row))) or "nothing yet"
        return self.error(
            f"{name} {what}\n"
            f"  position: {self.place(row)}, {SEAT_NAMES[self.tables.turn[row]]} to play\n"
            f"  reset options: {self.tables.deal(row).options()}\n"
            f"  played: {played}"
        )


def described(error: BaseException) -> str:
    """The error and where it was raised, since the command line shows no traceback."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"
