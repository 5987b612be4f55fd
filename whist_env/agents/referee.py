"""The one way from a seated player to a card. It also says which agent went wrong, and where."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whist_env._support.checks import as_array
from whist_env.agents.base import CERTAIN
from whist_env.agents.memory import Memories
from whist_env.agents.player import SeatedPlayer
from whist_env.agents.sampling import holding_probabilities
from whist_env.agents.watchdog import Watchdog
from whist_env.cards import NO_CARD, NUM_CARDS, SEAT_NAMES, card_name
from whist_env.engine import batch
from whist_env.engine.inputs import checked_cards, why_illegal
from whist_env.engine.legal import legal_masks, recalled
from whist_env.engine.record import Flags, Floats, Ints
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, IllegalCardError, InvalidCardError, MatchError, WhistError

_Question: TypeAlias = Callable[[SeatedPlayer, Any, Ints], Any]


class Referee:
    """Stands between players and tables. It shows each agent its own kind of observation, and keeps memories.

    An agent that raises, or answers with something other than cards, is named in an `AgentError` that gives
    the position. So is an illegal card, if the tables' `illegal_move` is `"raise"`; under the other rules it
    is passed on to the tables. Within `with referee.watchdog`, an agent that hangs is named too.

    Any position may be asked about: an agent with memory is first replayed the turns of that deal that it has
    missed. `tables` may be replaced by as many others that continue the same episodes.

    Args:
        tables: The tables. Methods take `rows`, which are unfinished tables in rising order.
        players: The players. Methods refer to one by its `number` in this list.
        place: Names a row in an error message.
        evaluation: Whether agents that see hidden cards may play. Their errors are then `MatchError`s.
    """

    def __init__(
        self,
        tables: Tables,
        players: Sequence[SeatedPlayer],
        place: Callable[[int], str] = "table {}".format,
        evaluation: bool = False,
    ) -> None:
        self.tables, self.place, self._evaluation = tables, place, evaluation
        self.watchdog = Watchdog()
        self._memories: dict[SeatedPlayer, Memories] = {}
        self.reseat(players)

    def reseat(self, players: Sequence[SeatedPlayer]) -> None:
        """Change the players. Those that stay keep their memories."""
        for seated in players:
            seated.player.check(self.tables.rules.ranks, self._evaluation)
        self.players = players
        self._memories = {
            seated: self._memories.get(seated) or Memories(len(self.tables), seated.traits.recall)
            for seated in players
            if seated.traits.has_memory
        }

    def forget(self, rows: Ints) -> None:
        """Clear the memories at tables that start a new episode. Single deals need no such call."""
        for memories in self._memories.values():
            memories.forget(rows)

    def cards(self, on_play: Ints) -> Ints:
        """A card for each table, int[n], with the players asked in their order.

        `on_play`, int[n], has the number of the player to ask at each table. A table with a negative number,
        such as a learner's, gets `NO_CARD`, and so does one that has finished.
        """
        cards, on_play = np.full(len(self.tables), NO_CARD), np.where(self.tables.done, -1, on_play)
        for number in range(len(self.players)):
            if len(rows := (on_play == number).nonzero()[0]):
                cards[rows] = self.ask(number, rows)
        return cards

    def ask(self, number: int, rows: Ints) -> Ints:
        """One player's cards, int[len(rows)]."""
        return self._legal(self.players[number], self._put(number, self._cards, rows), rows)

    def play(self, number: int, rows: Ints) -> tuple[Floats, Flags]:
        """`ask`, and play the cards. Returns what `Tables.step` does for these rows."""
        cards = self._put(number, self._cards, rows)
        try:
            return self.tables.step(cards, rows=self._some(rows))
        except (InvalidCardError, IllegalCardError):  # so that good cards are checked only once
            self._legal(self.players[number], cards, rows)
            raise

    def probabilities(self, number: int, rows: Ints) -> Floats:
        """A player's probability for each legal card, float32[n, 52]. If it states none, its card gets 1."""
        seated = self.players[number]
        if not seated.traits.has_probabilities:
            return CERTAIN[self.ask(number, rows)]
        stated = np.where(legal_masks(self.tables.records[rows]), self._put(number, self._stated, rows), 0)
        sums = stated.sum(axis=1)
        if not (sound := (stated >= 0).all(axis=1) & (sums > 0) & (sums < np.inf)).all():
            raise self._blame(seated, "gave no valid probabilities for the legal cards", rows[sound.argmin()])
        return np.asarray(stated / sums[:, None])

    def beliefs(self, number: int, rows: Ints) -> Floats:
        """The chance that the seat 1, 2 or 3 places on holds each card, float32[n, 3, 52].

        Unless a player without memory has `beliefs`, every deal that fits the play so far is equally likely.
        """
        traits = self.players[number].traits
        if traits.has_beliefs and not traits.has_memory:
            return np.asarray(self._put(number, self._believed, rows))
        return holding_probabilities(self.tables.views(rows=rows))

    def _cards(self, seated: SeatedPlayer, agent: Any, rows: Ints) -> Ints:
        if seated.traits.sees_hidden_cards:
            answer = agent.act_open(self.tables.state(rows=rows))
        elif seated.traits.has_memory:
            answer = self._memories[seated].cards(agent, self.tables, rows)
        elif seated.traits.reads_views:
            answer = agent.choose(recalled(self.tables.views(rows=self._some(rows)), seated.traits.recall))
        else:
            answer = agent.act(self._observe(seated, rows))
        try:
            return checked_cards(answer, len(rows))
        except InvalidCardError as error:
            raise _BadAnswerError(error) from None

    def _stated(self, seated: SeatedPlayer, agent: Any, rows: Ints) -> Floats:
        if seated.traits.has_memory:
            memory = self._memories[seated].before_turn(agent, self.tables, rows)
            stated, _ = agent.probabilities(self._observe(seated, rows), memory)
        else:
            stated = agent.probabilities(self._observe(seated, rows))
        return _shaped("probabilities", stated, (len(rows), NUM_CARDS))

    def _believed(self, seated: SeatedPlayer, agent: Any, rows: Ints) -> Floats:
        return _shaped("beliefs", agent.beliefs(self._observe(seated, rows)), (len(rows), 3, NUM_CARDS))

    def _observe(self, seated: SeatedPlayer, rows: Ints) -> Any:
        return self.tables.observe(rows=self._some(rows), recall=seated.traits.recall)

    def _some(self, rows: Ints) -> Ints | None:
        """`None` for all the tables, which spares them a check."""
        return None if len(rows) == len(self.tables) else rows

    def _put(self, number: int, question: _Question, rows: Ints) -> NDArray[Any]:
        """Put a question to the instances that hold the seats on play."""
        seated = self.players[number]
        if not seated.one_for_each_seat:
            return self._answer(seated, seated.agent(), question, rows)
        turn = self.tables.records["turn"][rows]
        parts = [
            self._answer(seated, seated.agent(seat), question, rows[turn == seat])
            for seat in np.unique(turn).tolist()
        ]
        return np.concatenate(parts)[np.argsort(np.argsort(turn, kind="stable"))]

    def _answer(self, seated: SeatedPlayer, agent: Any, question: _Question, rows: Ints) -> NDArray[Any]:
        self.watchdog.expect(f"{seated.player.label} to play")
        try:
            return np.asarray(question(seated, agent, rows))
        except _BadAnswerError as error:
            raise self._blame(
                seated, f"gave a bad answer to a batch of {len(rows)}: {error}", rows[0]
            ) from None
        except (Exception, SystemExit) as error:
            if isinstance(error, WhistError) and seated.traits.concurrency:  # its server is at fault
                raise self._error(f"{seated.player.label} failed: {error}") from error
            if len(rows) == 1:
                raise self._blame(seated, f"raised {described(error)}", rows[0]) from error
            # Asking again row by row finds the position, where that repeats no turn and no paid request.
            for row in () if seated.traits.has_memory or seated.traits.concurrency else rows:
                try:
                    question(seated, agent, np.array([row]))
                except (Exception, SystemExit) as again:
                    if type(again) is type(error):
                        raise self._blame(seated, f"raised {described(again)}", row) from error
            what = f"raised {described(error)} on a batch of {len(rows)}, whose first position follows"
            raise self._blame(seated, what, rows[0]) from error
        finally:
            self.watchdog.expect(None)

    def _legal(self, seated: SeatedPlayer, cards: Ints, rows: Ints) -> Ints:
        if (index := batch.first_fault(self.tables.records, rows, cards)) < 0:
            return cards
        card, row = int(cards[index]), rows[index]
        if not 0 <= card < NUM_CARDS:
            raise self._blame(seated, f"played {card}, but a card is an integer from 0 to 51", row) from None
        if self.tables.rules.illegal_move == "raise":
            reason = IllegalCardError(why_illegal(self.tables.records[row], card))
            raise self._blame(seated, f"played an illegal card: {reason}", row) from reason
        return cards

    def _error(self, message: str) -> WhistError:
        return (MatchError if self._evaluation else AgentError)(message)

    def _blame(self, seated: SeatedPlayer, what: str, row: int) -> WhistError:
        played = " ".join(map(card_name, self.tables.plays(row))) or "nothing yet"
        return self._error(f"{seated.player.label} {what}\n{self._position(row)}\n  played: {played}")

    def _position(self, row: int) -> str:
        return (
            f"  position: {self.place(row)}, {SEAT_NAMES[self.tables.turn[row]]} to play\n"
            f"  reset options: {self.tables.deal(row).options()}"
        )


class _BadAnswerError(Exception):
    """An agent returned something of the wrong type or shape."""


def _shaped(name: str, answer: Any, shape: tuple[int, ...]) -> Floats:
    if (values := as_array(answer, np.float32)).shape != shape:
        raise _BadAnswerError(f"its {name} have shape {values.shape}, not {shape}")
    return values


def described(error: BaseException) -> str:
    """The error and where it was raised, since the command line shows no traceback."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"
