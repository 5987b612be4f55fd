"""The wrapper that every agent gets when it is loaded, so that all later code sees one interface."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from whist_env._support.checks import one_of
from whist_env.agents.base import Pace, ViewAgent
from whist_env.agents.memory import Memories
from whist_env.agents.spec import AgentLike, Spec, load_agent
from whist_env.agents.watchdog import Watchdog
from whist_env.cards import NUM_RANKS, Seat
from whist_env.engine.batch import recalled
from whist_env.engine.record import Ints
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError, WhistError
from whist_env.rules import RECALLS

# Asks an agent for its cards at some rows of the tables, or at all of them if the rows are None.
Ask: TypeAlias = Callable[[Any, Tables, Ints | None, str, Memories], Any]

OPEN_MARK = "(sees hidden cards)"
_FLAGS = ("sees_hidden_cards", "needs_full_pack", "calls_solver", "symmetric_suits")


@dataclass(unsafe_hash=True)
class Player:
    """An agent with its name, what it declares about itself, and its instances. `Player.of` makes one.

    A player that was given by name has a `spec`, and loads each instance when it is first needed. A user's
    named agent gets one instance for each seat, so that none is ever shown two hands of one deal. A player
    that was given as an object has that object as its only instance.

    The `Agent` protocol describes what an agent may declare.
    """

    name: str
    spec: Spec | None = field(compare=False, repr=False)
    given: Any = field(compare=False, repr=False)
    ask: Ask = field(repr=False)
    pace: Pace
    recall: str
    concurrency: int
    temperature: float | None
    details: Mapping[str, Any] = field(hash=False)
    sees_hidden_cards: bool
    needs_full_pack: bool
    calls_solver: bool
    symmetric_suits: bool
    stateless: bool
    has_memory: bool
    has_probabilities: bool
    has_beliefs: bool
    can_reseed: bool

    def __post_init__(self) -> None:
        self._seed: int | None = 0
        self._instances: dict[Seat, Any] = {} if self.spec else {0: self.given}
        self._closed_counters = Counter[str]()

    @classmethod
    def of(cls, given: "AgentLike | Spec | Player", name: str | None = None) -> "Player":
        """Wrap an agent. A name is loaded once now, so that a bad one fails before any card is played."""
        if isinstance(given, Player):
            return given
        if isinstance(given, str | os.PathLike):
            return cls.of(Spec.parse(given), name or os.fspath(given))
        if not isinstance(given, Spec):
            return cls(name or type(given).__name__, None, given, **_declarations(load_agent(given)))
        name = name or given.fixed_name
        agent = _load(given, name, 0)
        try:
            return cls(name, given, None, **_declarations(agent))
        finally:
            close_agents([agent])

    def copy(self, seed: int | None = 0) -> "Player":
        """The same player with a seed and instances of its own. An agent that is an object is shared."""
        player = replace(self)
        player.reseed(seed)
        return player

    @cached_property
    def label(self) -> str:
        """The name as every output shows it."""
        return label(printable(self.name), self.sees_hidden_cards)

    @property
    def portable(self) -> bool:
        """Whether another process may load this agent."""
        return self.spec is not None and "__main__:" not in self.spec.name and not self.concurrency

    @property
    def is_users(self) -> bool:
        """Whether it is a user's code, given by name."""
        return self.spec is not None and self.spec.runs_code

    @property
    def keeps_state(self) -> bool:
        """Whether it may keep anything between calls, and so needs an instance for each seat."""
        return self.is_users and not self.stateless

    def check(self, ranks: int = NUM_RANKS, open_hands: bool = False) -> None:
        """Raise if it cannot play this pack, or if it sees hidden cards where that is not allowed."""
        if self.sees_hidden_cards and not open_hands:
            raise AgentError(f"{printable(self.name)} sees hidden cards, so only evaluation can seat it")
        if self.needs_full_pack and ranks != NUM_RANKS:
            raise AgentError(f"{printable(self.name)} needs the full pack, and cannot play ranks={ranks}")

    def agent(self, seat: Seat = 0) -> Any:
        """The instance that plays this seat."""
        if not self.keeps_state:
            seat = 0
        if seat not in self._instances:
            assert self.spec
            self._instances[seat] = _load(self.spec, self.name, self._seed_at(seat))
        return self._instances[seat]

    def reseed(self, seed: int | None, reload: bool = False) -> None:
        """Seed the agent. With `reload`, one that keeps state and has no `reseed` method is loaded again."""
        self._seed = seed
        if self.can_reseed:
            for seat, agent in self._instances.items():
                agent.reseed(self._seed_at(seat))
        elif reload and self.keeps_state:
            self.close()

    def close(self) -> None:
        """Close the instances that this player loaded. If it is asked again, it loads new ones."""
        if self.spec is None:
            return
        self._closed_counters = self.counters()
        instances, self._instances = self._instances, {}
        close_agents(instances.values())

    def counters(self) -> Counter[str]:
        """The sum of the `counters` of all its instances so far, as plain Python numbers."""
        return summed([self._closed_counters, *map(_counters, self._instances.values())])

    def to_dict(self, counters: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """What a result records about the player, with the counters that belong to that result."""
        optional = {
            "weights": self.spec and self.spec.digest,
            "details": dict(self.details),
            "counters": dict(counters or {}),
        }
        return {
            "name": printable(self.name),
            "sees_hidden_cards": self.sees_hidden_cards,
            "recall": self.recall,
            **{key: value for key, value in optional.items() if value},
        }

    def _seed_at(self, seat: Seat) -> int | None:
        return None if self._seed is None else self._seed ^ seat


def _declarations(agent: Any) -> dict[str, Any]:
    """Read an agent's optional members. One of another type is the user's own, and declares nothing."""

    def declared(name: str, kind: Any, default: Any) -> Any:
        value = getattr(agent, name, None)
        return value if isinstance(value, kind) else default

    def has(method: str) -> bool:
        return callable(getattr(agent, method, None))

    kind = type(agent)
    recall = declared("recall", str, "deal")
    one_of(f"the recall of {kind.__name__}", recall, RECALLS)
    flags = {flag: declared(flag, bool, False) for flag in _FLAGS}
    # A user's subclass may add a cache, so it has to make this promise itself.
    stateless = getattr(agent, "stateless", False) if _is_ours(kind) else vars(kind).get("stateless")

    ask: Ask = _ask_with_observations
    if flags["sees_hidden_cards"]:
        ask = _ask_with_open_hands
    elif has("initial_memory"):
        ask = _ask_with_memory
    elif isinstance(agent, ViewAgent) and _is_ours(kind.act):
        ask = _ask_with_views

    return {
        "ask": ask,
        "pace": declared("pace", Pace, Pace.UNKNOWN),
        "recall": recall,
        "concurrency": max(int(declared("concurrency", Integral, 0)), 0),
        "temperature": declared("temperature", Real, None),
        "details": _plain(declared("details", Mapping, {})),
        **flags,
        "stateless": stateless is True,
        "has_memory": has("initial_memory"),
        "has_probabilities": has("probabilities"),
        "has_beliefs": has("beliefs") and declared("has_belief_head", bool, True),
        "can_reseed": has("reseed"),
    }


def _is_ours(definition: object) -> bool:
    return str(getattr(definition, "__module__", "")).startswith("whist_env.")


def _ask_with_observations(agent: Any, tables: Tables, rows: Ints | None, recall: str, _: Memories) -> Any:
    return agent.act(tables.observe(rows=rows, recall=recall))


def _ask_with_views(agent: Any, tables: Tables, rows: Ints | None, recall: str, _: Memories) -> Any:
    """A view holds just what the observation does, and is quicker to make and to read."""
    return agent.choose(recalled(tables.views(rows=rows), recall))


def _ask_with_memory(agent: Any, tables: Tables, rows: Ints | None, recall: str, memories: Memories) -> Any:
    return memories.cards(agent, tables, np.arange(len(tables)) if rows is None else rows)


def _ask_with_open_hands(agent: Any, tables: Tables, rows: Ints | None, recall: str, _: Memories) -> Any:
    return agent.act_open(tables.state(rows=rows))


def _load(spec: Spec, name: str, seed: int | None) -> Any:
    try:
        with Watchdog(f"{printable(name)} to load"):
            return spec.load(seed)
    except WhistError:
        raise
    except Exception as error:
        raise AgentError(f"cannot load {name!r}: {type(error).__name__}: {error}") from error


def close_agents(agents: Iterable[Any]) -> None:
    """Call `close` on each that has it. An error in one does not leave the others open."""
    with ExitStack() as stack:
        for agent in agents:
            if callable(close := getattr(agent, "close", None)):
                stack.callback(close)


def _counters(agent: Any) -> Counter[str]:
    counters = getattr(agent, "counters", None)
    if not isinstance(counters, Counter):
        return Counter()
    return Counter({key: count for key, count in _plain(counters).items() if isinstance(count, Real)})


def _plain(facts: Mapping[Any, Any]) -> dict[str, Any]:
    """A copy that JSON can hold. Arrays and tensors become numbers or lists, and other objects text."""

    def plain_value(value: Any) -> Any:
        if isinstance(value, Mapping):
            return _plain(value)
        if isinstance(value, list | tuple):
            return [plain_value(item) for item in value]
        if hasattr(value, "tolist"):
            return plain_value(value.tolist())
        return value if isinstance(value, str | int | float | None) else str(value)

    return {str(key): plain_value(value) for key, value in list(facts.items())}


def summed(counters: Iterable[Counter[str]]) -> Counter[str]:
    """The sum of some counters. Unlike `+`, it keeps counts of zero."""
    total = Counter[str]()
    for counter in counters:
        total.update(counter)
    return total


def label(name: str, sees_hidden_cards: bool) -> str:
    """A name, marked if the agent is not a fair player."""
    return f"{name} {OPEN_MARK}" if sees_hidden_cards else name


def printable(name: str) -> str:
    """A file's name may hold control codes or stray bytes. They are written as escapes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)
