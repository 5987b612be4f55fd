"""The referee, which seats agents at tables, asks them for cards, and says which of them went wrong."""

import os
import traceback
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whist_env._support.checks import as_array, whole_number
from whist_env.agents.base import CERTAIN, ViewAgent
from whist_env.agents.memory import Memories
from whist_env.agents.player import Player, close_agents
from whist_env.agents.sampling import holding_probabilities
from whist_env.agents.spec import AgentLike
from whist_env.agents.watchdog import Watchdog
from whist_env.cards import NO_CARD, NUM_CARDS, SEAT_NAMES, card_name, cards_in
from whist_env.engine import batch
from whist_env.engine.batch import legal_masks
from whist_env.engine.game import cards_left
from whist_env.engine.inputs import checked_cards, checked_rows, why_illegal
from whist_env.engine.jit import kernel
from whist_env.engine.record import Flags, Floats, Ints, Records
from whist_env.engine.tables import Tables, rules_of, unchecked_at
from whist_env.errors import (
    AgentError,
    IllegalCardError,
    InvalidCardError,
    InvalidInputError,
    MatchError,
    WhistError,
)

Agents: TypeAlias = AgentLike | Player | Sequence[AgentLike | Player | None]
Seed: TypeAlias = int | np.random.Generator | None
_Question: TypeAlias = Callable[[int, Any, Ints], NDArray[Any]]  # of a player's number, instance and rows

CALLER = -1  # in a seating, in place of an agent's number
_FINISHED = -2


class Referee:
    """Seats agents at `Tables`, and plays their cards. Matches, environments and the trainer all use it.

    It shows each agent its own kind of observation, asks it once for all the tables that wait for it, and
    keeps its memory, if it has one. An agent that fails is named in an `AgentError` that gives the position.
    Used as a context manager, it also reports an agent that takes very long, and is closed at the end.

    Args:
        tables: The tables. You may go on using their methods, such as `observe` and `reset`.
        agents: North, East, South and West, each as a name, an agent object, or `None` for a seat that you
            play yourself. A single agent takes all four seats.
        seed: The seed of every agent that is given by name or has a `reseed` method.
        seating: For tables that differ, int[n, 4]: the index in `agents` of the agent in each seat, or -1 for
            a seat that you play. `agents` may then be a list of any length.
        place: A function that gives the words for a table's number in an error message.
        evaluation: Allow agents that see hidden cards, and raise `MatchError` when an agent fails.

    Example:
        >>> tables = Tables(256, seed=0)
        >>> with Referee(tables, [None, "champion", "recurrent-v1", "champion"]) as referee:
        ...     rewards, done = referee.step(tables.observe()["action_mask"].argmax(axis=1))
    """

    def __init__(
        self,
        tables: Tables,
        agents: Agents,
        seed: Seed = 0,
        *,
        seating: ArrayLike | None = None,
        place: Callable[[int], str] = "table {}".format,
        evaluation: bool = False,
    ) -> None:
        if not isinstance(tables, Tables):
            raise InvalidInputError(f"a referee needs whist_env.Tables, not {type(tables).__name__}")
        self.tables = tables
        self.place = place
        self.players: list[Player] = []
        self._loaded: list[Player] = []  # those that this referee made, and so has to close
        self._memories: list[Memories] = []
        self._evaluation = evaluation
        self._watchdog = Watchdog()
        self.reseed(seed)
        self.set_agents(agents, seating)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _seating=state["_seating"].copy())  # unpickled arrays may be read-only

    def __enter__(self) -> Self:
        self._watchdog.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._watchdog.__exit__()
        self.close()

    @property
    def waiting(self) -> Flags:
        """Where one of your seats is on play, bool[n]."""
        return np.asarray(self._on_play() == CALLER)

    @property
    def seating(self) -> Ints:
        """Each seat's index among the agents that are not `None`, or -1 for yours, int[n, 4].

        An agent that is listed twice has its first index.
        """
        return self._seating.copy()

    @property
    def counters(self) -> dict[str, Counter[str]]:
        """What each agent has counted so far, by its name, such as a language model's unusable replies."""
        return {player.label: counters for player in self.players if (counters := player.counters())}

    def step(self, cards: ArrayLike | None = None) -> tuple[Floats, Flags]:
        """Play one card at every table.

        Args:
            cards: Your cards, int[n], which are read only where `waiting`. If no table waits, leave them out.

        Returns:
            The rewards, float32[n, 4], and whether each episode has ended, bool[n], as from `Tables.step`.
        """
        waiting = self.waiting
        if cards is None and waiting.any():
            raise InvalidInputError(f"table {waiting.argmax()} waits for your card: call step(cards)")
        own = NO_CARD if cards is None else checked_cards(cards, len(waiting))
        return self.tables.step(np.where(waiting, own, self.cards()))

    def advance(self) -> tuple[Floats, Flags]:
        """Let the agents play until every table waits for you or has finished.

        Returns:
            The sum of the rewards, float32[n, 4], and whether an episode has ended, bool[n].
        """
        if self.tables.autoreset and not (self._seating == CALLER).any(axis=1).all():
            raise InvalidInputError(
                "advance would never stop: keep a seat, or pass autoreset=False to Tables"
            )
        rewards, ended = np.zeros((len(self.tables), 4), np.float32), self.tables.done
        while (played := self.play_largest_batch()) is not None:
            rows, paid, done = played
            rewards[rows] += paid
            ended[rows] |= done
        return rewards, ended

    def play_largest_batch(self) -> tuple[Ints, Floats, Flags] | None:
        """Take one step of `advance`: the agent that is on play at the most tables plays a card at those.

        Returns:
            Those tables' numbers, their rewards and which of them ended, or `None` if no agent is on play.
        """
        number, rows = _largest_batch(self.tables.records, self._seating, len(self.players))
        if not len(rows):
            return None
        cards = self._ask(number, self._cards, rows)
        try:
            return rows, *self.tables.step(cards, rows=self._rows_or_all(rows))
        except (InvalidCardError, IllegalCardError):  # so that good cards are checked only once
            self._check_cards(number, cards, rows)
            raise

    def cards(self, rows: ArrayLike | None = None) -> Ints:
        """Ask the agents on play for their cards, without playing them.

        Any position may be asked about. An agent with memory is first replayed the turns of the deal that it
        has missed, and gives the same card if it is asked about a turn again.

        Args:
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            The cards, int[n], with -1 where you are on play or the table has finished.
        """
        return self._ask_each(self._checked_cards, rows, np.array(NO_CARD))

    def probabilities(self, rows: ArrayLike | None = None) -> Floats:
        """Ask the agents on play how strongly they prefer each legal card.

        Args:
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            float32[n, 52], with zeros where no agent is on play. An agent that has no `probabilities` method
            gives 1 to its card.
        """
        return self._ask_each(self._checked_probabilities, rows, np.zeros(NUM_CARDS, np.float32))

    def beliefs(self, rows: ArrayLike | None = None) -> Floats:
        """Ask the agents on play where the unseen cards are.

        Args:
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.

        Returns:
            The probability that the seat 1, 2 or 3 places to the left holds each card, float32[n, 3, 52]. For
            an agent with memory or without `beliefs`, every deal that fits the play is equally likely.
        """
        return self._ask_each(self._beliefs_or_uniform, rows, np.zeros((3, NUM_CARDS), np.float32))

    def set_agents(self, agents: Agents, seating: ArrayLike | None = None) -> None:
        """Change the agents from the next card on. If this raises an error, nothing has changed.

        A name is loaded again, since its file may have changed. An agent that stays keeps its memory.

        Args:
            agents: As for the constructor.
            seating: As for the constructor.
        """
        listed, seating = _listed(agents, seating)
        seating = _checked_seating(seating, len(self.tables), len(listed))
        players = self._wrap(listed)
        for player in players:
            player.check(self.tables.rules.ranks, self._evaluation)

        staying = [id(player) for player in players]  # not equality: two objects of one class are equal
        made = [player for player, agent in zip(players, listed, strict=True) if player is not agent]
        released = [player for player in self._loaded if id(player) not in staying]
        self._loaded = [player for player in _distinct(self._loaded + made) if id(player) in staying]
        self._memories = [self._memories_for(player) for player in players]
        self.players = players
        self._first_numbers = np.array([*map(staying.index, staying), CALLER])
        self._seating = self._first_numbers[seating]
        close_agents(released)

    def seat(self, seating: ArrayLike, rows: ArrayLike | None = None) -> None:
        """Move the agents to other seats.

        Args:
            seating: The index of the agent in each seat, or -1 for a seat that you play: int[4] or int[n, 4].
            rows: The tables to use, as table numbers or a boolean mask. The default is all of them.
        """
        chosen = self._checked_rows(rows)
        self._seating[chosen] = self._first_numbers[_checked_seating(seating, len(chosen), len(self.players))]

    def reseed(self, seed: Seed) -> None:
        """Seed the agents, and start their memories afresh. A named agent without `reseed` is loaded again.

        Args:
            seed: The seed, a NumPy generator to draw it from, or `None` for an unpredictable one.
        """
        self._rng = generator_of(seed)
        for player in _distinct(self.players):
            player.reseed(self._next_seed(), reload=True)
        for memories in self._memories:
            memories.clear()

    def close(self) -> None:
        """Call `close()` on the agents that the referee loaded. Agents given as objects remain yours."""
        close_agents(self._loaded)

    def _wrap(self, agents: Sequence[AgentLike | Player]) -> list[Player]:
        """An agent that is listed twice is one player, so that it plays all of its tables in one batch."""
        known: dict[Hashable, Player] = {id(one.given): one for one in self.players if one.spec is None}
        players = []
        for agent in agents:
            key = os.fspath(agent) if isinstance(agent, str | os.PathLike) else id(agent)
            if key not in known:
                known[key] = Player.of(agent)
                if known[key] is not agent:
                    known[key].reseed(self._next_seed())
            players.append(known[key])
        return players

    def _memories_for(self, player: Player) -> Memories:
        """Those that it has already, unless its name now points to other weights."""
        for seated, memories in zip(self.players, self._memories, strict=True):
            has_same_weights = seated.spec and player.spec and seated.spec.digest == player.spec.digest
            if seated is player or (has_same_weights and seated == player):
                return memories
        return Memories(len(self.tables), player.recall)

    def _next_seed(self) -> int:
        return int(self._rng.integers(2**31))

    def _on_play(self) -> Ints:
        return _players_on_play(self.tables.records, self._seating)

    def _checked_rows(self, rows: ArrayLike | None) -> Ints:
        return np.arange(len(self.tables)) if rows is None else checked_rows(rows, len(self.tables))

    def _rows_or_all(self, rows: Ints) -> Ints | None:
        """Return None if `rows` covers every table, so that `Tables` can skip validating them."""
        return None if len(rows) == len(self.tables) else rows

    def _ask_each(
        self, ask: Callable[[int, Ints], Any], rows: ArrayLike | None, idle: NDArray[Any]
    ) -> NDArray[Any]:
        """Ask the players in their order. A table at which none is on play gets the answer `idle`."""
        on_play = self._on_play()
        chosen = slice(None) if rows is None else self._checked_rows(rows)
        asked = np.full_like(on_play, CALLER)
        asked[chosen] = on_play[chosen]
        answers = np.full((len(on_play), *idle.shape), idle)
        for number in range(len(self.players)):
            if len(own := (asked == number).nonzero()[0]):
                answers[own] = ask(number, own)
        return answers[chosen]

    def _checked_cards(self, number: int, rows: Ints) -> Ints:
        cards = self._ask(number, self._cards, rows)
        self._check_cards(number, cards, rows)
        return cards

    def _checked_probabilities(self, number: int, rows: Ints) -> Floats:
        if not self.players[number].has_probabilities:
            return CERTAIN[self._checked_cards(number, rows)]
        stated = self._ask(number, self._probabilities, rows)
        stated = np.where(legal_masks(self.tables.records[rows]), stated, 0)
        sums = stated.sum(axis=1)
        sound = (stated >= 0).all(axis=1) & (sums > 0) & (sums < np.inf)
        if not sound.all():
            raise self._blame(number, "gave no valid probabilities for the legal cards", rows[sound.argmin()])
        return np.asarray(stated / sums[:, None])

    def _beliefs_or_uniform(self, number: int, rows: Ints) -> Floats:
        player = self.players[number]
        if player.has_beliefs and not player.has_memory:
            return self._ask(number, self._beliefs, rows)
        return holding_probabilities(self.tables.views(rows=rows))

    def _cards(self, number: int, agent: Any, rows: Ints) -> Ints:
        player = self.players[number]
        answer = player.ask(
            agent, self.tables, self._rows_or_all(rows), player.recall, self._memories[number]
        )
        try:
            return checked_cards(answer, len(rows))
        except InvalidCardError as error:
            raise _BadAnswerError(error) from None

    def _probabilities(self, number: int, agent: Any, rows: Ints) -> Floats:
        player = self.players[number]
        observation = self.tables.observe(rows=rows, recall=player.recall)
        if player.has_memory:
            memory = self._memories[number].before_turn(agent, self.tables, rows)
            stated, _ = agent.probabilities(observation, memory)
        else:
            stated = agent.probabilities(observation)
        return _shaped("probabilities", stated, (len(rows), NUM_CARDS))

    def _beliefs(self, number: int, agent: Any, rows: Ints) -> Floats:
        observation = self.tables.observe(rows=rows, recall=self.players[number].recall)
        return _shaped("beliefs", agent.beliefs(observation), (len(rows), 3, NUM_CARDS))

    def _ask(self, number: int, question: _Question, rows: Ints) -> NDArray[Any]:
        """Put a question to the instances of a player that hold the seats on play."""
        player = self.players[number]
        if not player.keeps_state:
            return self._answer(number, player.agent(), question, rows)
        turn = self.tables.records["turn"][rows]
        parts = [
            self._answer(number, player.agent(seat), question, rows[turn == seat])
            for seat in np.unique(turn).tolist()
        ]
        return np.concatenate(parts)[np.argsort(np.argsort(turn, kind="stable"))]

    def _answer(self, number: int, agent: Any, question: _Question, rows: Ints) -> NDArray[Any]:
        player = self.players[number]
        self._watchdog.expect(f"{player.label} to play")
        try:
            return question(number, agent, rows)
        except _BadAnswerError as error:
            raise self._blame(
                number, f"gave a bad answer to a batch of {len(rows)}: {error}", rows[0]
            ) from None
        except (Exception, SystemExit) as error:
            if isinstance(error, WhistError) and player.concurrency:  # its server is at fault
                raise self._error(f"{player.label} failed: {error}") from error
            if len(rows) == 1:
                raise self._blame(number, f"raised {described(error)}", rows[0]) from error
            # Asking again row by row finds the position, where that repeats no turn and no paid request.
            for row in () if player.has_memory or player.concurrency else rows:
                try:
                    question(number, agent, np.array([row]))
                except (Exception, SystemExit) as again:
                    if type(again) is type(error):
                        raise self._blame(number, f"raised {described(again)}", row) from error
            what = f"raised {described(error)} on a batch of {len(rows)}, whose first position follows"
            raise self._blame(number, what, rows[0]) from error
        finally:
            self._watchdog.expect(None)

    def _check_cards(self, number: int, cards: Ints, rows: Ints) -> None:
        """An illegal card is an error only under `illegal_move="raise"`. Otherwise the tables handle it."""
        index = batch.first_fault(self.tables.records, rows, cards)
        if index < 0:
            return
        card, row = int(cards[index]), rows[index]
        if not 0 <= card < NUM_CARDS:
            raise self._blame(number, f"played {card}, but a card is an integer from 0 to 51", row) from None
        if self.tables.rules.illegal_move == "raise":
            reason = IllegalCardError(why_illegal(self.tables.records[row], card))
            raise self._blame(number, f"played an illegal card: {reason}", row) from reason

    def _error(self, message: str) -> WhistError:
        return MatchError(message) if self._evaluation else AgentError(message)

    def _blame(self, number: int, what: str, row: int) -> WhistError:
        played = " ".join(map(card_name, self.tables.plays(row))) or "nothing yet"
        return self._error(f"{self.players[number].label} {what}\n{self._position(row)}\n  played: {played}")

    def _position(self, row: int) -> str:
        return (
            f"  position: {self.place(row)}, {SEAT_NAMES[self.tables.turn[row]]} to play\n"
            f"  reset options: {self.tables.deal(row).options()}"
        )


class AnyPosition(ViewAgent):
    """Any player as an agent that answers about views, which need belong to no game in progress.

    Search and exact solving ask about such views. Those of one batch share their rule options.
    """

    def __init__(self, player: Player) -> None:
        player.check()
        self.player = player
        self._tables = Tables(1, 0, illegal_move="raise")

    def choose(self, views: Records) -> Ints:
        return self._referee(views).cards()

    def _probabilities(self, views: Records) -> Floats:
        return self._referee(views).probabilities()

    def beliefs(self, views: Records) -> Floats:
        """As for `Referee.beliefs`."""
        return self._referee(views).beliefs()

    def _referee(self, views: Records) -> Referee:
        if len(views) and (rules := rules_of(views[0])) != rules_of(self._tables.records[0]):
            self._tables = Tables(1, 0, illegal_move="raise", **rules)
        return _ViewReferee(unchecked_at(self._tables, views), self.player)


class _ViewReferee(Referee):
    def _position(self, row: int) -> str:
        hand = cards_in(int(self.tables.records["hands"][row, 0]))
        return f"  hand: {' '.join(map(card_name, hand))}"


class _BadAnswerError(Exception):
    """An agent returned something of the wrong type or shape."""


def generator_of(seed: Seed) -> np.random.Generator:
    """The generator that is given, or a new one from a seed."""
    if not isinstance(seed, np.random.Generator | None):
        seed = whole_number("seed", seed, 0)
    return np.random.default_rng(seed)


def described(error: BaseException) -> str:
    """The error and where it was raised, since the command line shows no traceback."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"


def _listed(agents: Any, seating: ArrayLike | None) -> tuple[list[Any], ArrayLike]:
    """The agents as a list, and the seating that indexes it."""
    listed = list(agents) if isinstance(agents, list | tuple) and not hasattr(agents, "act") else [agents]
    if seating is not None:
        return listed, seating
    if len(listed) == 1:
        listed *= 4
    if len(listed) != 4:
        raise InvalidInputError(f"give one agent, or one for each of the four seats, not {len(listed)}")
    is_seated = np.array([agent is not None for agent in listed])
    numbers = np.where(is_seated, is_seated.cumsum() - 1, CALLER)
    return [agent for agent in listed if agent is not None], numbers


def _checked_seating(seating: ArrayLike, tables: int, agents: int) -> Ints:
    numbers = as_array(seating)
    if numbers.dtype.kind not in "iu" or numbers.shape not in ((4,), (tables, 4)):
        raise InvalidInputError(
            f"a seating is int[4] or int[{tables}, 4], not {numbers.dtype}{list(numbers.shape)}"
        )
    if ((numbers < CALLER) | (numbers >= agents)).any():
        raise InvalidInputError(
            f"a seating holds -1 for your own seats, or the index of one of {agents} agents"
        )
    return np.broadcast_to(numbers, (tables, 4))


def _distinct(players: Sequence[Player]) -> list[Player]:
    return list({id(player): player for player in players}.values())


def _shaped(name: str, answer: Any, shape: tuple[int, ...]) -> Floats:
    values = as_array(answer, np.float32)
    if values.shape != shape:
        raise _BadAnswerError(f"its {name} have shape {values.shape}, not {shape}")
    return values


@kernel
def _players_on_play(tables: Records, seating: Ints) -> Ints:
    on_play = np.full(len(tables), _FINISHED)
    for row in range(len(tables)):
        if cards_left(tables[row]):
            on_play[row] = seating[row, tables[row].turn]
    return on_play


@kernel
def _largest_batch(tables: Records, seating: Ints, players: int) -> tuple[int, Ints]:
    """The player that is on play at the most tables, and those tables."""
    on_play = _players_on_play(tables, seating)
    counts = np.zeros(players + 1, np.int64)
    for number in on_play:
        if number >= 0:
            counts[number] += 1
    busiest = int(counts.argmax())
    return busiest, np.flatnonzero(on_play == busiest)
