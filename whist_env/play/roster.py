"""The agents that may be seated."""

import importlib.util
import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeAlias, TypeVar

from whist_env.agents.base import Agent
from whist_env.agents.loading import BUILT_IN, for_episode, load_agent
from whist_env.agents.solver import solver_available
from whist_env.engine.record import Observation
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, WhistError
from whist_env.play import advice
from whist_env.play.worker import SolverQueue

T = TypeVar("T")
Question: TypeAlias = Callable[[Agent, Observation], T]

_MENU = ("champion", "search:champion", "club", "novice", "heuristic", "random")


class NamedAgent:
    """Answers one question at a time, from any thread. One that `calls_solver` does so in a worker."""

    def __init__(self, name: str, seed: int | None = None, episode: str = "deal") -> None:
        self.name, self._episode = name, episode
        self._seed = seed
        self._lock = threading.Lock()
        self._agent: Agent | None = None
        self._solver = SolverQueue()
        self._warm = False

    def ask(self, question: Question[T], observation: Observation) -> T:
        """The answer to one of the questions in `advice`."""
        with self._lock:
            if self._agent is None:
                self._agent = _load(self.name, self._seed, self._episode)
            if not getattr(self._agent, "calls_solver", False):
                return _ask(self.name, self._agent, question, observation)
        answer: T = self._solver.call(
            _ask_in_worker, self.name, self._seed, self._episode, question, observation
        )
        return answer

    def warm(self) -> None:
        """Load and compile all that the agent needs, so that its first card is as quick as the rest."""
        if not self._warm:
            observation = _first_observation()
            self.ask(advice.card, observation)
            self.ask(advice.hint, observation)
            self._warm = True

    def close(self) -> None:
        """End the agent's process, if it has one."""
        self._solver.close()


class Roster:
    """The built-in agents and those in `names`. No other name ever reaches `load_agent`."""

    def __init__(self, names: Iterable[str] = (), seed: int | None = None) -> None:
        names = tuple(names)
        self.menu = list(dict.fromkeys((*names, *_MENU, *_optional_agents())))
        fair = [name for name in BUILT_IN if name != "oracle"]
        self._players = {name: NamedAgent(name, seed) for name in (*self.menu, *fair)}
        self._for_games = {name: NamedAgent(name, seed, "game") for name in self._players}
        for name in names:
            self.player(name)

    def player(self, name: str, episode: str = "deal") -> NamedAgent:
        """The agent of this name, ready to play such an episode."""
        if name not in self._players:
            raise AgentError(
                f"{name!r} cannot be seated. Choose from {', '.join(self.menu)}; "
                "whist play --agent NAME adds to these"
            )
        player = (self._players if for_episode(name, episode) == name else self._for_games)[name]
        player.warm()
        return player

    def close(self) -> None:
        """End the agents' processes."""
        for player in (*self._players.values(), *self._for_games.values()):
            player.close()


def observation_at(tables: Tables, row: int = 0) -> Observation:
    """What the seat on play at one table sees, without a batch axis."""
    return {key: values[0] for key, values in tables.observe(rows=[row]).items()}


def _first_observation() -> Observation:
    return observation_at(Tables(1, seed=0))


def _optional_agents() -> list[str]:
    installed = {"pimc:20": solver_available(), "openspiel:ismcts": importlib.util.find_spec("pyspiel")}
    return [name for name, found in installed.items() if found]


def _load(name: str, seed: int | None, episode: str) -> Agent:
    agent = load_agent(for_episode(name, episode), seed)
    if getattr(agent, "sees_hidden_cards", False):
        raise AgentError(f"{name} sees hidden cards, so it cannot be seated or give hints")
    return agent


def _ask(name: str, agent: Agent, question: Question[T], observation: Observation) -> T:
    try:
        return question(agent, observation)
    except Exception as error:
        cause = error if isinstance(error, WhistError) else f"{type(error).__name__}: {error}"
        raise AgentError(f"the agent {name} failed: {cause}") from error


_load_once = cache(_load)


def _ask_in_worker(
    name: str, seed: int | None, episode: str, question: Question[T], observation: Observation
) -> T:
    return _ask(name, _load_once(name, seed, episode), question, observation)
