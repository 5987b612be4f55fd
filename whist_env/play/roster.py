"""The agents that may sit at the table, and the one way to ask them a question."""

import importlib.util
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import TypeAlias, TypeVar

import numpy as np

from whist_env.agents.player import Player, SeatedPlayer
from whist_env.agents.referee import Referee
from whist_env.agents.solver import solver_available
from whist_env.agents.spec import BUILT_IN
from whist_env.cards import NUM_CARDS, SEAT_NAMES
from whist_env.engine.record import Records
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, WhistError
from whist_env.play import advice
from whist_env.play.worker import SolverQueue
from whist_env.rules import EPISODES

T = TypeVar("T")
Question: TypeAlias = Callable[[Referee], T]

_MENU = (
    "champion,aim=game",
    "champion",
    "search:champion,aim=game",
    "search:champion",
    "club",
    "novice",
    "heuristic",
    "random",
)
_MAX_MEMORIES = 64  # for each agent; one that was dropped is rebuilt by replaying its turns


class Roster:
    """The built-in agents and those in `names`. No other name is ever loaded."""

    def __init__(self, names: Iterable[str] = (), seed: int | None = None) -> None:
        names = tuple(names)
        self.menu = list(dict.fromkeys((*names, *_MENU, *_optional_agents())))
        fair = [name for name in BUILT_IN if name != "oracle"]
        self._agents = {name: TableAgent(name, seed) for name in (*self.menu, *fair)}
        self.seatable = list(self._agents)
        for name in names:
            self.agent(name)

    def agent(self, name: str) -> "TableAgent":
        """The agent of this name, ready to play. Games, hints and reviews all get the same one."""
        if name not in self._agents:
            raise AgentError(
                f"{name!r} cannot be seated. Choose from {'; '.join(self.menu)}. "
                "To add another, run whist play --agent NAME"
            )
        self._agents[name].load()
        return self._agents[name]

    def close(self) -> None:
        """End the agents' processes."""
        for agent in self._agents.values():
            agent.close()


class TableAgent:
    """Answers one question at a time, from any thread. One that `calls_solver` does so in a worker."""

    def __init__(self, name: str, seed: int | None = None) -> None:
        self.name, self._seed = name, seed
        self._loading, self._asking = threading.Lock(), threading.Lock()
        self._solver = SolverQueue()
        self._seats: _Seats | None = None

    def load(self) -> None:
        """Load and compile all that the agent needs, so that its first card is as quick as the rest."""
        with self._loading:
            if self._seats is None:
                player = Player.of(self.name)
                player.check()
                seats = _Seats(player, self._seed)
                if not player.traits.concurrency:  # a server's answers may cost money
                    for question in (advice.card, advice.hint):
                        self._ask(seats, question, question.__name__, Tables(1, seed=0).records)
                self._seats = seats

    def ask(self, question: Question[T], episode: Hashable, history: Records) -> T:
        """Put a question to the agent, as the seat that is on play.

        Args:
            question: One of the functions in `advice`.
            episode: Tells one run of questions from another, such as a game's cards from its hints.
                An agent with memory has one memory for each `episode` and seat.
            history: The position before each card of the episode, TABLE[n]. The last is the one asked about.

        Returns:
            What `question` returns.
        """
        assert self._seats is not None
        earlier = history[:-1]
        last_turns = earlier[(earlier["ply"] >= NUM_CARDS - 4) & (earlier["turn"] == history[-1]["turn"])]
        return self._ask(self._seats, question, episode, np.concatenate([last_turns, history[-1:]]))

    def warning(self) -> str | None:
        """Say so if some of the agent's cards were not its own choice, as may happen to a language model."""
        if self._seats is None or not (counters := self._seats.counters)["unusable"]:
            return None
        return (
            f"{self.name} has given no usable reply in {counters['unusable']} of {counters['decisions']} "
            "decisions. A random legal card was chosen for each."
        )

    def close(self) -> None:
        """End the agent's process, if it has one."""
        self._solver.close()

    def _ask(self, seats: "_Seats", question: Question[T], episode: Hashable, turns: Records) -> T:
        if (player := seats.seated.player).traits.calls_solver:
            answer: T = self._solver.call(_answer_in_worker, player, self._seed, question, episode, turns)
            return answer
        with self._asking:
            return seats.answer(question, episode, turns)


class _Seats:
    """A player's instances, and the referees that hold its memories."""

    def __init__(self, player: Player, seed: int | None) -> None:
        self.seated: SeatedPlayer = player.seat(seed)
        self.counters = Counter[str]()  # a copy, which can be read while the agent thinks
        self._referees: dict[Hashable, tuple[Referee, tuple[int, int]]] = {}

    def answer(self, question: Question[T], episode: Hashable, turns: Records) -> T:
        """`turns` has the seat's last turn in each earlier deal, and then the position asked about."""
        now = turns[-1]
        tables = Tables(
            1,
            0,
            episode=EPISODES[now["episode"]],
            honours=bool(now["honours"]),
            points_to_win=int(now["points_to_win"]),
            illegal_move="raise",
        ).at(turns[-1:])
        if self.seated.traits.has_memory:
            referee = self._caught_up((episode, int(now["turn"])), tables, turns)
            referee.tables = tables
        else:
            referee = _DiscreetReferee(tables, self.seated)
        answer = question(referee)
        self.counters = self.seated.counters()
        return answer

    def _caught_up(self, key: Hashable, tables: Tables, turns: Records) -> Referee:
        """A referee whose memory has been through the earlier deals. It replays the present one by itself."""
        moment = len(turns) - 1, int(turns[-1]["ply"])
        referee, reached = self._referees.pop(key, (None, moment))
        if referee is None or reached > moment:
            referee, reached = _DiscreetReferee(tables, self.seated), (0, 0)
        for deal in range(reached[0], moment[0]):
            referee.tables = tables.at(turns[deal : deal + 1])
            advice.card(referee)
        self._referees[key] = referee, moment
        if len(self._referees) > _MAX_MEMORIES:
            del self._referees[next(iter(self._referees))]
        return referee


class _DiscreetReferee(Referee):
    """The person reads its errors during a deal, so they leave out the hands that a match would print."""

    def _blame(self, number: int, what: str, row: int) -> WhistError:
        return AgentError(f"the agent {self.players[0].label} at {SEAT_NAMES[self.tables.turn[row]]} {what}")


def _optional_agents() -> list[str]:
    installed = {"pimc:20": solver_available(), "openspiel:ismcts": importlib.util.find_spec("pyspiel")}
    return [name for name, found in installed.items() if found]


_seats_in_worker = cache(_Seats)


def _answer_in_worker(
    player: Player, seed: int | None, question: Question[T], episode: Hashable, turns: Records
) -> T:
    return _seats_in_worker(player, seed).answer(question, episode, turns)
