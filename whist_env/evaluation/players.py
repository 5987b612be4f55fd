"""Who sits in a match: agents with their names, and how many deals to give them at a time."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from whist_env.agents.base import Agent, Pace
from whist_env.agents.loading import AgentLike, for_episode, load_agent
from whist_env.agents.referee import Referee
from whist_env.agents.watchdog import Watchdog
from whist_env.cards import NUM_RANKS
from whist_env.engine.record import Ints
from whist_env.errors import AgentError, MatchError, WhistError

SideLike: TypeAlias = AgentLike | Sequence[AgentLike]

OPEN_MARK = "(sees hidden cards)"


@dataclass(frozen=True)
class Player:
    """An agent's name, and the agent itself if it was given as an object."""

    name: str
    sees_hidden_cards: bool = False
    pace: Pace = Pace.FAST
    agent: Agent | None = field(default=None, compare=False, repr=False)
    needs_full_pack: bool = False

    @classmethod
    def of(cls, given: AgentLike) -> "Player":
        """Load an agent once, so that a bad name fails before any card is played."""
        if isinstance(given, str | os.PathLike):
            name, agent, kept = os.fspath(given), _load(os.fspath(given), 0), None
        else:
            agent = kept = load_agent(given)
            name = type(agent).__name__
        full_pack = getattr(agent, "needs_full_pack", False) is True
        return cls(name, _sees_hidden_cards(agent), _pace(agent), kept, full_pack)

    @property
    def label(self) -> str:
        """The name as every output shows it."""
        return label(printable(self.name), self.sees_hidden_cards)

    @property
    def portable(self) -> bool:
        """Whether another process can load this agent."""
        return self.agent is None and not self.name.startswith("__main__:")

    def check_pack(self, ranks: int) -> None:
        """Raise if the agent says that it cannot play this pack."""
        if self.needs_full_pack and ranks != NUM_RANKS:
            raise AgentError(f"{printable(self.name)} needs the full pack, and cannot play ranks={ranks}")

    def seat(self, seed: int, episode: str = "deal") -> Agent:
        """A fresh agent with this seed and the episode's aim, or else the object that was given."""
        return _load(self.name, seed, episode) if self.agent is None else self.agent


class MatchReferee(Referee):
    """Evaluation's referee, the only one that shows all hands to an agent that is marked as seeing them."""

    error = MatchError

    def _answer(self, agent: Agent, rows: Ints | None) -> Any:
        if _sees_hidden_cards(agent):
            return agent.act_open(self.tables.state(rows=rows))  # type: ignore[attr-defined]
        return super()._answer(agent, rows)


Side: TypeAlias = tuple[Player, Player]


def side_of(given: SideLike) -> Side:
    """A partnership from one agent, or from a pair of them."""
    if not isinstance(given, list | tuple) or isinstance(given, Agent):
        return (player := Player.of(given)), player  # type: ignore[arg-type]
    if len(given) != 2:
        raise AgentError(f"a side is one agent or a pair of partners, not {len(given)} agents")
    first, second = given
    same = first is second or (isinstance(first, str) and first == second)
    return (player := Player.of(first)), player if same else Player.of(second)


def side_label(side: Side) -> str:
    """`champion`, or `champion + heuristic` for a mixed partnership."""
    return " + ".join(dict.fromkeys(player.label for player in side))


def label(name: str, sees_hidden_cards: bool) -> str:
    """A name, marked if the agent is no honest player."""
    return f"{name} {OPEN_MARK}" if sees_hidden_cards else name


def printable(name: str) -> str:
    """A file's name may hold control codes or stray bytes. They are written as escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)


def _load(name: str, seed: int, episode: str = "deal") -> Agent:
    try:
        with Watchdog(f"{printable(name)} to load"):
            return load_agent(for_episode(name, episode), seed)
    except WhistError:
        raise
    except Exception as error:
        raise AgentError(f"cannot load {name!r}: {type(error).__name__}: {error}") from error


def _sees_hidden_cards(agent: Agent) -> bool:
    return getattr(agent, "sees_hidden_cards", False) is True


def _pace(agent: Agent) -> Pace:
    pace = getattr(agent, "pace", None)
    return pace if isinstance(pace, Pace) else Pace.UNKNOWN
